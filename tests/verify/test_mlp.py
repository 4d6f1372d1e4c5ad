import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT, generate_scene

from plateread import Photo, Pipeline, SettingsError
from plateread.detect import Candidate, CharacterGroupDetector, Detector, MorphologyDetector
from plateread.geometry import rectangle
from plateread.synth import TypeCase
from plateread.synth.sampler import RandomSampler
from plateread.synth.surroundings import draw_clutter
from plateread.verify import MlpVerifier
from plateread.verify.features import extract_features
from plateread.verify.orientations import extract_orientation_features
from plateread.verify.paper_features import extract_paper_features


def verify_image(verifier, image):
    return verifier.verify(photo := Photo(image), CharacterGroupDetector().detect(photo))


def draw_bars(lefts, tops, light_text=False):
    """Return a photo of 10×20 bars, and their group."""
    image = np.full((60, 120), 40 if light_text else 200, np.uint8)
    for x, y in zip(lefts, tops, strict=True):
        image[y : y + 20, x : x + 10] = 200 if light_text else 40
    characters = np.array([[x + 5, y + 10, 10, 20, 1, 1, 1] for x, y in zip(lefts, tops, strict=True)], np.float32)
    return Photo(image), [Candidate(rectangle(lefts[0], 20, lefts[-1] + 10 - lefts[0], 20), 1, characters, light_text)]


def test_shipped_and_refitted_verifiers_keep_plates_and_drop_clutter(tmp_path):
    rng, path = RandomSampler(1), tmp_path / "verifier.npz"
    clutter = [draw_clutter(rng, TypeCase(), 300, 400) for _ in range(40)]
    examples = [(drawn.image, [drawn.box]) for drawn in (generate_scene(None, seed) for seed in range(40))]
    MlpVerifier().fit(examples + [(image, []) for image in clutter[:30]]).save(path)
    images = [generate_scene(seed=seed).image for seed in range(50, 55)]
    for verifier in (MlpVerifier(), MlpVerifier.load(path)):
        assert all(max(verify_image(verifier, image)) > 0.5 for image in images)
    for features, min_kept_count in (("extended", 5), ("paper", 4)):
        for verifier in (MlpVerifier(features=features), MlpVerifier(path, features=features)):
            assert sum(max(verify_image(verifier, image)) > verifier.threshold for image in images) >= min_kept_count
            probabilities = np.concatenate([verify_image(verifier, image) for image in clutter[30:]])
            assert np.mean(probabilities < verifier.threshold) > 0.85


def test_fit_rejects_a_detector_without_character_groups():
    drawn = generate_scene()
    with pytest.raises(SettingsError, match="got 0 on and 0 off"):
        MlpVerifier().fit([(drawn.image, [drawn.box])], MorphologyDetector())


def test_unknown_features_are_rejected():
    with pytest.raises(SettingsError, match="features must be"):
        MlpVerifier(features="all")


def test_layout_and_intensity_features_of_evenly_spaced_bars():
    (features,) = extract_features(*draw_bars([10, 30, 50, 70], [20] * 4))
    np.testing.assert_allclose(features[:11], [1, 0, 1, 0, 0, 0, 200, 0, 40, 0, 0], atol=1e-3)


@pytest.mark.parametrize(("light_text", "intensities"), [(False, [200, 0, 40, 0, 0]), (True, [40, 0, 200, 0, 1])])
def test_paper_features_use_the_four_central_characters(light_text, intensities):
    (features,) = extract_paper_features(*draw_bars([2, 20, 34, 62, 90, 105], [20, 20, 25, 25, 20, 20], light_text))
    np.testing.assert_allclose(features, [14 / 80, 28 / 80, 28 / 80, 0.2, 0, -0.2, *intensities], atol=1e-3)


def test_orientation_features_of_bars_are_horizontal_gradients_in_either_polarity():
    dark, light = (extract_orientation_features(*draw_bars([30, 50, 70], [20] * 3, each))[0] for each in (False, True))
    np.testing.assert_allclose(dark, light, atol=1e-3)
    means = dark[:80].reshape(10, 8)
    assert (means[4:6, :2] > 1).all()
    assert not means[4:6, 2:].any()
    assert not means[[0, 9]].any()


@pytest.mark.parametrize(
    ("scores", "expected"), [([0.999, 0.001], [0.999, 0.001]), ([5200, 0.5], [0.15, 0.15]), ([-1, -2], [0.15, 0.15])]
)
def test_other_detectors_scores_are_probabilities_only_within_the_unit_interval(scores, expected):
    photo, (group,) = draw_bars([10, 30, 50, 70], [20] * 4)
    first, second = (Candidate(group.corners, score) for score in scores)
    probabilities = MlpVerifier().verify(photo, [first, group, second])
    assert probabilities == [expected[0], *MlpVerifier().verify(photo, [group]), expected[1]]


class FixedDetector(Detector):
    def __init__(self, corners, score):
        self.corners, self.score = corners, score

    def detect(self, photo):
        return [Candidate(self.corners, self.score, whole_plate=True)]


def test_a_detectors_score_decides_whether_its_candidate_is_read(pipeline):
    corners = rectangle(*pipeline.read(SAMPLE)[0].box)
    high, low = (Pipeline(detector=FixedDetector(corners, score)).explain(SAMPLE) for score in (0.999, 0.001))
    assert [plate.text for plate in high.plates] == [SAMPLE_TEXT]
    assert low.attempts[0].reason == "the verifier rejected it"
