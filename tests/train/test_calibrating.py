import numpy as np
import pytest
from helpers import generate_crop, generate_scene, write_image

from plateread import LabelError, Pipeline
from plateread.recognise import Reading, Recogniser

pytest.importorskip("torch", reason="needs the train extra")

from plateread.train.calibrating import (
    PLATE_FEATURES,
    TEXT_FEATURES,
    Example,
    collect_examples,
    fit_calibrations,
    main,
)
from plateread.train.degradations import occlude_character


class OverconfidentRecogniser(Recogniser):
    def recognise(self, rows):
        return [Reading.from_text("KA482XT") for _ in rows]


def write_dataset(directory, samples):
    for index, sample in enumerate(samples):
        write_image(directory / f"{index}.png", sample.image)
    (directory / "labels.csv").write_text("file,text\n" + "".join(f"{i}.png,{s.text}\n" for i, s in enumerate(samples)))
    return directory


def test_the_fit_recovers_the_weights_that_generated_the_examples():
    rng, examples = np.random.default_rng(0), []
    for score, blank, plate_draw, text_draw in zip(*rng.uniform(0, 1, (4, 4000)), strict=True):
        features = dict.fromkeys([*PLATE_FEATURES, *TEXT_FEATURES], 0.0)
        features |= {"bias": 1, "rectifier_log_odds": 8 * score - 4, "wide_blank": blank}
        is_plate = plate_draw < 1 / (1 + np.exp(1 - 0.5 * features["rectifier_log_odds"]))
        examples.append(Example(features, is_plate, text_draw < 1 / (1 + np.exp(4 * blank - 2)), False))
    plate, text = fit_calibrations(examples)
    assert [plate.weights["bias"], plate.weights["rectifier_log_odds"]] == pytest.approx([-1, 0.5], abs=0.15)
    assert [text.weights["bias"], text.weights["wide_blank"]] == pytest.approx([2, -4], abs=0.3)
    with pytest.raises(LabelError, match="labelled texts"):
        fit_calibrations([])


def test_an_overconfident_recogniser_gets_its_measured_accuracy(tmp_path):
    samples = [generate_crop("KA 482 XT" if seed % 2 else "MR 735 HE", seed) for seed in range(12)]
    pipeline = Pipeline(recogniser=OverconfidentRecogniser())
    assert pipeline.read_crop(samples[0].image).confidence > 0.8
    examples = collect_examples(pipeline, write_dataset(tmp_path, samples), crops=True)
    pipeline.recogniser.calibration = fit_calibrations(examples)[1]
    assert np.mean([pipeline.read_crop(sample.image).confidence for sample in samples]) == pytest.approx(0.5, abs=0.1)


def test_degraded_copies_are_labelled_by_the_clean_read(pipeline, tmp_path):
    directory = write_dataset(tmp_path, [generate_scene("KA 482 XT", seed) for seed in range(6)])
    clean, both = (collect_examples(pipeline, directory, degradations=each) for each in ((), [occlude_character]))
    assert [example.is_correct for example in clean if example.is_plate] == [True] * 6
    assert False in [example.is_correct for example in both if example.is_plate]


def test_the_command_reports_each_directory(tmp_path, capsys):
    main(["--crops", str(write_dataset(tmp_path, [generate_crop(None, seed) for seed in range(8)])), "--degrade", "1"])
    assert capsys.readouterr().out.splitlines()[1].split()[:2] == [tmp_path.name, "16"]
