import dataclasses
import json
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT, OneTypeface, generate_crop, generate_scene, get_texts, run_python

import plateread
from plateread import Pipeline, Plate, SettingsError
from plateread.detect import Candidate, Detector, MorphologyDetector
from plateread.geometry import compute_bounding_box, compute_iou, rectangle
from plateread.locate import CascadeLocator
from plateread.segment import OtsuSegmenter
from plateread.verify import Verifier


def test_a_plate_has_its_box_corners_and_characters(pipeline):
    sample = generate_scene("KA 482 XT", angles=(20, 5, 4))
    (plate,) = pipeline.read(sample.image)
    assert (plate.text, plate.rows) == ("KA482XT", ("KA 482 XT",))
    assert 0.9 < plate.confidence <= min(c.confidence for c in plate.characters) <= 1
    assert compute_iou(plate.box, sample.box) > 0.75
    assert np.abs(plate.corners - sample.plate.corners).max() < 10
    for character, char, quad in zip(plate.characters, plate.text, sample.plate.rows[0].characters, strict=True):
        assert character.char == char
        assert compute_iou(character.box, compute_bounding_box(quad, sample.image.shape)) > 0.6


def test_alternatives_are_less_probable_and_all_add_up_to_at_most_one(pipeline):
    plates = [pipeline.read_crop(generate_crop(None, seed, severity=1, char_height=10).image) for seed in range(30)]
    ambiguous = [plate for plate in plates if plate and plate.alternatives]
    assert len(ambiguous) > 5
    for plate in ambiguous:
        probabilities = [plate.confidence, *(other.confidence for other in plate.alternatives)]
        assert probabilities == sorted(probabilities, reverse=True)
        assert sum(probabilities) <= 1 + 1e-6
        assert plate.text not in dict(plate.alternatives)


def test_results_are_immutable_and_survive_json(pipeline):
    (plate,) = pipeline.read(SAMPLE)
    assert Plate.from_dict(json.loads(json.dumps(plate.to_dict()))) == plate
    with pytest.raises(dataclasses.FrozenInstanceError):
        plate.text = "OTHER"


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3), (9, 9), (12, 4000), (480, 640, 3)])
def test_a_blank_or_tiny_image_has_no_plate(pipeline, shape):
    image = np.full(shape, 120, np.uint8)
    assert pipeline.read(image) == []
    assert pipeline.read_crop(image) is None


def test_a_region_of_interest_or_a_mask_selects_one_plate(pipeline):
    image = np.hstack([generate_scene("KA 482 XT").image, generate_scene("MR 735 HE", seed=4).image])
    mask = np.zeros(image.shape[:2], bool)
    mask[:, 640:] = True
    assert sorted(get_texts(pipeline.read(image))) == ["KA482XT", "MR735HE"]
    assert get_texts(pipeline.read(image, roi=(0, 0, 640, 480))) == ["KA482XT"]
    assert get_texts(pipeline.read(image, mask=mask)) == ["MR735HE"]
    with pytest.raises(SettingsError, match="mask's shape"):
        pipeline.read(image, mask=mask[:10])
    with pytest.raises(SettingsError, match="outside"):
        pipeline.read(image, roi=(5000, 0, 10, 10))


class FixedDetector(Detector):
    def __init__(self, *boxes):
        self.boxes = boxes

    def detect(self, photo):
        return [Candidate(rectangle(*box), whole_plate=True) for box in self.boxes]


def test_a_list_of_detectors_gives_the_plates_of_each_and_no_duplicates():
    left, right = generate_scene("KA 482 XT"), generate_scene("MR 735 HE", seed=4)
    image, right_box = np.hstack([left.image, right.image]), right.box._replace(x=right.box.x + 640)
    first, second = FixedDetector(left.box), FixedDetector(left.box, right_box, right_box)
    assert get_texts(Pipeline(detector=first).read(image)) == ["KA482XT"]
    explanation = Pipeline(detector=[first, second]).explain(image)
    assert sum(attempt.examined for attempt in explanation.attempts) == 4
    assert sorted(get_texts(explanation.plates)) == ["KA482XT", "MR735HE"]


@pytest.mark.parametrize("create_pipeline", [Pipeline, Pipeline.classical])
def test_every_plate_of_a_crowded_photo_is_read(create_pipeline):
    image, expected = np.full((720, 1280, 3), 90, np.uint8), set()
    for index in range(25):
        sample = generate_crop(f"KA {index // 5 + 2}{index % 5 + 2}8 XT", case=OneTypeface(), char_height=24)
        y, x = 20 + index // 5 * 140, 20 + index % 5 * 250
        image[y : y + sample.image.shape[0], x : x + sample.image.shape[1]] = sample.image
        expected.add(sample.text)
    assert set(get_texts(create_pipeline().read(image))) == expected


def test_read_many_takes_an_array_as_one_image(pipeline):
    assert [get_texts(result.plates) for result in pipeline.read_many(generate_scene("KA 482 XT").image)] == [
        ["KA482XT"]
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"segmenter": OtsuSegmenter()}, "cannot use a segmenter"),
        ({"detector": MorphologyDetector}, "instance of Detector"),
        ({"detector": []}, "instance of Detector"),
        ({"locator": CascadeLocator(), "detector": MorphologyDetector()}, "either locator"),
        ({"memory": "plates.npz"}, "instance of Rescorer"),
        ({"min_confidence": 80}, "from 0 to 1"),
    ],
)
def test_incompatible_arguments_are_rejected(options, message):
    with pytest.raises(SettingsError, match=message):
        Pipeline(**options)


def test_an_explanation_gives_the_reason_for_every_dropped_candidate(tmp_path):
    class RejectingVerifier(Verifier):
        def verify(self, photo, candidates):
            return [0.0] * len(candidates)

    assert "the verifier rejected it" in str(Pipeline(verifier=RejectingVerifier()).explain(SAMPLE))
    explanation = Pipeline(min_confidence=1).explain(SAMPLE)
    assert explanation.plates == []
    assert all(attempt.reason for attempt in explanation.attempts)
    assert (SAMPLE_TEXT, "confidence below 1") in [(a.plate.text, a.reason) for a in explanation.attempts if a.plate]
    assert explanation.attempts[0].plate.text == SAMPLE_TEXT
    ratios = [a.rejection.score / a.rejection.threshold for a in explanation.attempts if a.rejection.threshold]
    assert ratios == sorted(ratios, reverse=True)
    assert "threshold 1)" in str(explanation).splitlines()[1]
    explanation.save(tmp_path / "why.png")
    assert plateread.io.images.load_image(tmp_path / "why.png").shape[1] == 1280


@pytest.mark.parametrize("create_pipeline", [Pipeline, Pipeline.classical])
def test_a_pickled_copy_and_eight_threads_read_the_same(create_pipeline):
    original = create_pipeline(region="de")
    images = [generate_scene(None, seed).image for seed in range(8)]
    expected = [original.read(image) for image in images]
    assert sum(map(len, expected)) >= 6
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(pickle.loads(pickle.dumps(original)).read, images * 3)) == expected * 3


@pytest.mark.parametrize(("factory", "absent"), [("Pipeline", set()), ("Pipeline.classical", {"onnxruntime"})])
def test_reading_loads_nothing_heavy_and_opens_no_connection(pipeline, factory, absent):
    code = f"""
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit("connected"))
from plateread import Pipeline
print({factory}().read(sys.argv[1])[0].text, *sys.modules)
"""
    text, *modules = run_python(code, SAMPLE).split()
    heavy = {"torch", "sklearn", "skimage", "plateread.synth", "plateread.train", "plateread.evaluate"}
    assert text == SAMPLE_TEXT
    assert not (heavy | absent) & set(modules)


def test_it_reads_where_no_directory_is_writable(tmp_path):
    """Files occupy the paths of the cache directories, which blocks root too."""
    copy = shutil.copytree(
        Path(plateread.__file__).parent, tmp_path / "plateread", ignore=shutil.ignore_patterns("__pycache__")
    )
    for directory in [copy, *(path for path in copy.iterdir() if path.is_dir())]:
        (directory / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    code = "import sys, plateread; print(plateread.__file__, plateread.Pipeline().read(sys.argv[1])[0].text)"
    assert run_python(code, SAMPLE, env=environment).split() == [str(copy / "__init__.py"), SAMPLE_TEXT]
