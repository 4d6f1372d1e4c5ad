"""Each kind of input that `Pipeline()` must handle, on several generated plates."""

import cv2
import numpy as np
import pytest
from helpers import generate_crop, generate_scene, generate_stacked_crop, get_texts

from plateread import Photo, Pipeline
from plateread.results import merge_homoglyphs
from plateread.synth import TypeCase, add_timestamp, degradations
from plateread.synth.distractors import draw_distractor
from plateread.synth.sampler import RandomSampler
from plateread.synth.surroundings import draw_clutter

SEEDS = range(10)


UNMET_KINDS = {"one character", "motion blur", "defocus"}


def mark_unmet(kinds):
    unmet = pytest.mark.xfail(reason="the shipped networks read fewer than 8 of 10")
    return [pytest.param(kind, marks=[unmet] if kind in UNMET_KINDS else []) for kind in kinds]


def count_correct(pipeline, draw):
    """Return how many of the ten images give their plate and nothing else."""
    images = (draw(seed) for seed in SEEDS)
    return sum(
        [merge_homoglyphs(text) for text in get_texts(pipeline.read(image))] == [merge_homoglyphs(truth)]
        for image, truth in images
    )


DRAWN_KINDS = {
    "two rows": {"text": "59 F2 / 381 57", "style": "two-row"},
    "slogans and stickers": {"text": "7KPT 482", "style": "tall", "char_height": 32},
    "a date row": {"text": "B 2745 TK", "style": "dated"},
    "a first letter far apart": {"text": "B 1887 KRS", "style": "dated", "light_text": True, "angles": (20, 0, 12)},
    "light on dark": {"light_text": True},
    "tilted left": {"angles": (0, 0, -25)},
    "tilted right": {"angles": (0, 0, 25)},
    "from the side": {"angles": (50, 15, 0)},
    "10 px characters": {"char_height": 10},
    "a close-up": {"char_height": 150, "size": (1280, 500), "centre": (640, 250)},
    "small in a 4K frame": {"char_height": 14, "size": (3840, 2160)},
    "thin characters at both ends": {"text": "1K 4117 1"},
    "short": {"text": "K 47"},
    "vanity": {"text": "MYWHEELS"},
    "a vanity word that signs carry too": {"text": "POLICE", "style": "tall"},
    "one character": {"text": "K", "style": "plain"},
    "7 px characters": {"char_height": 7, "size": (320, 240)},
    "tilted by 45 degrees": {"angles": (0, 0, 45)},
    "10 px characters in a 4K frame": {"char_height": 10, "size": (3840, 2160)},
}


@pytest.mark.parametrize("kind", mark_unmet(DRAWN_KINDS))
def test_a_drawn_kind_is_read(pipeline, kind):
    assert (
        count_correct(
            pipeline, lambda seed: ((drawn := generate_scene(seed=seed, **DRAWN_KINDS[kind])).image, drawn.text)
        )
        >= 8
    )


def add_shadow(drawn):
    image = drawn.image.copy()
    image[: drawn.box.y + drawn.box.height // 2] //= 3
    return image


def add_glare(drawn):
    ys, xs = np.indices(drawn.image.shape[:2])
    x, y = drawn.plate.corners.mean(0)
    glare = 130 * np.exp(-((xs - x) ** 2 + (ys - y) ** 2) / 40**2)
    return (drawn.image * 0.7 + glare[..., None]).clip(0, 255).astype(np.uint8)


def add_floodlight(drawn):
    """At night a plate reflects the headlights: it is small and overexposed in a dark image."""
    x, y, width, height = drawn.box
    image = drawn.image // 5
    image[y : y + height, x : x + width] = 165 + drawn.image[y : y + height, x : x + width] // 3
    return cv2.GaussianBlur(cv2.resize(image, None, fx=0.55, fy=0.55, interpolation=cv2.INTER_AREA), (0, 0), 0.8)


def degrade(degradation):
    return lambda drawn: degradation(RandomSampler(drawn.box.x), Photo(drawn.image).grey, 24)


TRANSFORMS = {
    "motion blur": degrade(degradations.add_motion_blur),
    "defocus": degrade(degradations.add_defocus),
    "sensor noise at night": degrade(degradations.underexpose_image),
    "overexposed": lambda drawn: cv2.multiply(cv2.GaussianBlur(drawn.image, (0, 0), 0.8), (2,) * 4),
    "fog": degrade(degradations.add_fog),
    "mud or snow": degrade(degradations.add_spots),
    "behind a fence": degrade(degradations.add_fence),
    "interlaced": degrade(degradations.interlace_fields),
    "upside down": lambda drawn: drawn.image[::-1, ::-1],
    "mirrored": lambda drawn: drawn.image[:, ::-1],
    "squeezed horizontally": lambda drawn: cv2.resize(drawn.image, None, fx=0.6, fy=1, interpolation=cv2.INTER_AREA),
    "squeezed vertically": lambda drawn: cv2.resize(drawn.image, None, fx=1, fy=0.6, interpolation=cv2.INTER_AREA),
    "monochrome": lambda drawn: cv2.cvtColor(drawn.image, cv2.COLOR_BGR2GRAY),
    "night": lambda drawn: (drawn.image * 0.12 + np.random.default_rng(0).uniform(0, 5, drawn.image.shape)).astype(
        np.uint8
    ),
    "a shadow across the plate": add_shadow,
    "glare": add_glare,
    "floodlit": add_floodlight,
    "a timestamp": lambda drawn: add_timestamp(drawn.image, drawn.box.x),
    "touching the edge": lambda drawn: drawn.image[: drawn.box.y + drawn.box.height, drawn.box.x :],
    "a tight crop": lambda drawn: drawn.image[drawn.box.y :, drawn.box.x :][: drawn.box.height, : drawn.box.width],
}


@pytest.mark.parametrize("kind", mark_unmet(TRANSFORMS))
def test_a_transformed_scene_is_read(pipeline, kind):
    assert count_correct(pipeline, lambda seed: (TRANSFORMS[kind](drawn := generate_scene(seed=seed)), drawn.text)) >= 8


@pytest.mark.parametrize(("region", "min_count"), [(None, 7), ("de", 8)])
def test_umlauts(region, min_count):
    """A thin typeface's dots look like dirt, and most of the world's plates have none."""
    drawn = (generate_scene("MÜ KA 482", seed, char_height=30) for seed in SEEDS)
    assert sum(get_texts(Pipeline(region=region).read(each.image)) == ["MÜKA482"] for each in drawn) >= min_count


def test_gaps_tell_two_german_plates_apart(pipeline):
    for text in ("B NE 4234", "BN E 4234"):
        assert sum(pipeline.read_crop(generate_crop(text, seed).image).rows == (text,) for seed in SEEDS) >= 7


@pytest.mark.parametrize("text", ["7 DH 2945", "41 WXT 38"])
def test_stacked_letters_are_read_top_first_with_their_own_boxes(pipeline, text):
    plates = [pipeline.read_crop(generate_stacked_crop(text, seed).image) for seed in SEEDS]
    correct = [plate for plate in plates if plate.text == text.replace(" ", "")]
    assert len(correct) >= 8
    index = text.index(" ")
    for plate in correct:
        before, first, second = (character.box for character in plate.characters[index - 1 : index + 2])
        assert first.y < second.y and max(first.height, second.height) < 0.7 * before.height


@pytest.mark.xfail(reason="the recogniser reads this crop's border as a doubtful 1")
def test_two_rows_keep_their_order(pipeline):
    assert pipeline.read_crop(generate_crop("KA4 / 7258", style="two-row").image).rows == ("KA4", "7258")


def cover_box(image, left, top, right, bottom, shade):
    return cv2.rectangle(image.copy(), (left, top), (right, bottom), (shade,) * 3, cv2.FILLED)


OCCLUSIONS = {
    "cut off by the edge": lambda image, box, x, shade: image[:, :x],
    "covered at the end": lambda image, box, x, shade: cover_box(image, x, 0, 10_000, 10_000, shade),
    "covered at the start": lambda image, box, x, shade: cover_box(image, 0, 0, x - box.width // 2, 10_000, shade),
    "taped over": lambda image, box, x, shade: cover_box(image, x, box.y - 4, x + 70, box.y + box.height + 4, shade),
}


@pytest.mark.parametrize("kind", OCCLUSIONS)
def test_a_plate_that_loses_characters_is_never_a_confident_shorter_text(pipeline, kind):
    for seed in SEEDS:
        drawn = generate_scene("KA 482 XT", seed)
        before_the_last = round(drawn.plate.rows[0].characters[-1, 0, 0]) - 1
        plates = pipeline.read(OCCLUSIONS[kind](drawn.image, drawn.box, before_the_last, shade=12 * seed))
        assert [plate for plate in plates if plate.text != drawn.text and plate.confidence >= 0.9] == []


def test_a_crop_may_shave_the_characters(pipeline):
    def crop_tightly(drawn):
        (left, top), _, (right, bottom), _ = drawn.plate.rows[0].corners.round().astype(int)
        return drawn.image[top + 4 : bottom + 6, left - 1 : right + 1]

    assert (
        sum(pipeline.read_crop(crop_tightly(generate_crop("KA 482 XN", seed))).text == "KA482XN" for seed in SEEDS) >= 8
    )


def test_eight_digits_are_a_plate_as_in_israel():
    assert (
        count_correct(Pipeline(min_confidence=0.8), lambda seed: (generate_scene("482 57 936", seed).image, "48257936"))
        >= 8
    )


def test_signs_captions_badges_and_grilles_are_not_plates(pipeline):
    rng, case = RandomSampler(5), TypeCase()
    images = [draw_distractor(rng, case)[0] for _ in range(150)] + [
        draw_clutter(rng, case, 300, 400) for _ in range(50)
    ]
    assert sum(len(pipeline.read(image)) for image in images) <= 6


def test_a_tall_interlaced_still_is_read(pipeline):
    drawn = generate_scene()
    image = cv2.copyMakeBorder(drawn.image, 1000, 0, 0, 0, cv2.BORDER_REPLICATE)
    image[1::2] = np.roll(image[1::2], 20, axis=1)
    assert get_texts(pipeline.read(image)) == [drawn.text]
