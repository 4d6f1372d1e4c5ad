import numpy as np
import pytest
from helpers import OneTypeface, decode_greedily, generate_crop, generate_scene, get_true_row, write_image
from rapidfuzz.distance import Levenshtein

from plateread import Photo
from plateread.detect import CharacterGroupDetector
from plateread.detect.base import is_on_plate

pytest.importorskip("torch", reason="plateread.train needs the train extra")

from plateread.train import classical


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    """Generated stand-ins for the boxed training sets."""
    root = tmp_path_factory.mktemp("data")
    for name in ("boxes/ro-dashcam", "train/open-images", "train/cn-ccpd", "train/tr-photos"):
        drawn = generate_scene(seed=len(name), size=(400, 300), char_height=18)
        write_image(root / name / "car.png", drawn.image)
        (root / name / "labels.csv").write_text(f"file,text,x,y,w,h\ncar.png,,{','.join(map(str, drawn.box))}\n")
    return root


def test_the_built_verifier_ranks_the_plate_first(data_directory):
    drawn = generate_scene(seed=99)
    candidates = CharacterGroupDetector().detect(photo := Photo(drawn.image))[::-1]
    probabilities = classical.build_verifier(data_directory, OneTypeface(), 0.03).verify(photo, candidates)
    assert is_on_plate(candidates[np.argmax(probabilities)], drawn.plate.corners)


def test_the_built_colour_detector_finds_the_plate(data_directory):
    drawn = generate_scene(seed=99)
    candidates = classical.build_colour_detector(data_directory, OneTypeface(), 0.02).detect(Photo(drawn.image))
    assert any(is_on_plate(candidate, drawn.plate.corners) for candidate in candidates)


@pytest.mark.parametrize(
    ("build", "effort"),
    [
        (classical.build_skeleton_recogniser, 0.016),
        (classical.build_moment_recogniser, 0.016),
        (classical.build_gradient_recogniser, 0.006),
    ],
)
def test_built_glyph_recognisers_read_most_characters(data_directory, build, effort):
    (reading,) = build(data_directory, OneTypeface(), effort).recognise(
        [get_true_row(generate_crop(case=OneTypeface()))]
    )
    assert Levenshtein.distance(decode_greedily(reading), "KA482XT") <= 2
