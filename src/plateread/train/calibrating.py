"""Fitting a pipeline's two calibrations to its reads of labelled images.

Run ``python -m plateread.train.calibrating --help`` for the command.
"""

import argparse
import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.optimize import minimize
from scipy.special import expit

from plateread._core.calibration import METADATA_KEY, TABLE_PATH, Calibration
from plateread.config import STAGES, PipelineConfig
from plateread.decode.scripts import fold_text
from plateread.errors import LabelError, SettingsError
from plateread.evaluate import Label, load_dataset
from plateread.geometry import Array, Box, compute_overlap, rectangle
from plateread.io.files import replace_atomically
from plateread.io.images import load_image
from plateread.pipeline import Pipeline
from plateread.results import Plate, merge_homoglyphs
from plateread.train.degradations import DEGRADATIONS, Degradation

# Each curve's features, with the sign that their weights must have: 1, -1, or 0 for either.
PLATE_FEATURES = {
    **dict.fromkeys(("bias", "is_located", "is_non_latin"), 0),
    **dict.fromkeys(("rectifier_log_odds", "locator_log_odds", "verifier_log_odds", "character_log_odds"), 1),
    **dict.fromkeys(("distinct_characters", "format_log_odds"), 1),
    **dict.fromkeys(("is_alphabetic", "is_other_text", "is_unlisted_non_latin"), -1),
}
LOCATED_PLATE_FEATURES = PLATE_FEATURES | {"is_overlay": -1}
"""For a pipeline with a locator, which outweighs that feature on a real plate at the image's edge."""
TEXT_FEATURES = {
    **dict.fromkeys(("bias", "is_non_latin"), 0),
    **dict.fromkeys(("text_log_odds", "search_log_odds", "log_recogniser_complete", "log_rectifier_complete"), 1),
    **dict.fromkeys(
        ("bounded_search_log_odds", "log_numeric_complete", "format_log_odds", "bounded_missing_length"), 1
    ),
    **dict.fromkeys(("moderate_resolution", "gap_between_digits", "extra_gaps"), -1),
    **dict.fromkeys(("is_unlisted", "is_unlisted_non_latin", "low_resolution", "crowding"), -1),
    **dict.fromkeys(("wide_blank", "blank_between_digits", "uncovered_end", "skipped_presence", "chosen_absence"), -1),
}
# Weights are regularised towards these, which a feature keeps if the data has no example of it.
_PRIOR_WEIGHTS = {"rectifier_log_odds": 1, "locator_log_odds": 1, "text_log_odds": 1, "is_other_text": -6}
_PRIOR_WEIGHTS |= {"is_unlisted_non_latin": -2, "is_overlay": -7, "blank_between_digits": -3}
_REGULARISATION = 0.5
_MAX_SAME_PLATE_DISTANCE = 0.5  # edits per character
_MIN_SAME_PLATE_OVERLAP = 0.5
_UNLABELLED_PLATE_PROBABILITY = 0.6
_EMPTY_SCALES = (0.7, 1.0, 1.4)  # false reads are rare, so each photo with no plate is read at several sizes
_MAX_STACKED_HEIGHT = 0.7  # of the tallest character; some sets' labels omit stacked letters


class Example(NamedTuple):
    """One read, with its calibration features and its labels.

    Attributes
    ----------
    features : dict of str to float
    is_plate : bool or None
        None if it matches no label in a photo that has plates: it may be an unlabelled one.
    is_correct : bool or None
        None if the plate's text is not labelled.
    is_crop : bool
    """

    features: dict[str, float]
    is_plate: bool | None
    is_correct: bool | None
    is_crop: bool


def collect_examples(
    pipeline: Pipeline,
    directory: Path,
    crops: bool = False,
    degradations: Sequence[Degradation] = (),
    degraded_fraction: float = 1.0,
    max_images: int | None = None,
    workers: int = 1,
) -> list[Example]:
    """Read a labelled directory, and label every read, including those below the pipeline's `min_confidence`.

    Parameters
    ----------
    pipeline : Pipeline
    directory : Path
    crops : bool
        Whether the images are crops rather than photos.
    degradations : sequence of callable
        An image whose plate is found is read once more, after one of these, chosen at random with a fixed seed.
    degraded_fraction : float
        The fraction of images to which that applies. A higher one makes the confidences of clean reads lower too.
    max_images : int, optional
    workers : int
        The number of threads.

    Returns
    -------
    list of Example
    """
    images = [(name, labels) for name, labels in load_dataset(directory).images.items() if labels is not None][
        :max_images
    ]

    def collect_image(index: int) -> list[Example]:
        (name, labels), rng = images[index], np.random.default_rng(index)
        selected = degradations if rng.random() < degraded_fraction else ()
        return list(_iter_examples(pipeline, load_image(directory / name), labels, crops, selected, rng))

    with ThreadPoolExecutor(workers) as pool:
        return [example for examples in pool.map(collect_image, range(len(images))) for example in examples]


def fit_calibrations(examples: Sequence[Example]) -> tuple[Calibration, Calibration]:
    """Fit the rectifier's calibration and the recogniser's.

    Parameters
    ----------
    examples : sequence of Example

    Returns
    -------
    plate_calibration, text_calibration : Calibration
        Assign them to the stages' `calibration`, or pass them to `save_calibration`. The first has no weights
        unless some reads in photos are not on a labelled plate.

    Raises
    ------
    LabelError
        If no read has a labelled text.
    """
    on_plates = [(each.features, each.is_correct) for each in examples if each.is_correct is not None]
    if not on_plates:
        raise LabelError("calibration needs reads of plates with labelled texts, but there were none")
    in_photos, plate = [each for each in examples if not each.is_crop], Calibration({})
    signs = LOCATED_PLATE_FEATURES if any(each.features["is_located"] for each in in_photos) else PLATE_FEATURES
    for iteration in range(0 if all(each.is_plate for each in in_photos) else 3):
        # After the first fit, a convincing read that matches no label is taken for an unlabelled plate, and left out.
        limit = _UNLABELLED_PLATE_PROBABILITY if iteration else 1
        known = [e for e in in_photos if e.is_plate is not None or plate.predict_probability(e.features) <= limit]
        plate = _fit_weights([(each.features, bool(each.is_plate)) for each in known], signs)
    return plate, _fit_weights(on_plates, TEXT_FEATURES)


def save_calibration(calibration: Calibration, stage_calibration: Calibration | None) -> Path:
    """Write `calibration` where `stage_calibration` was loaded from: an ONNX file's metadata, or the shipped table.

    Returns
    -------
    Path
        The file that was changed.

    Raises
    ------
    SettingsError
        If the stage does not load its calibration with `load_calibration`.
    """
    if stage_calibration is None or stage_calibration.key is None:
        raise SettingsError("the stage loads no calibration from a file: assign the weights to its calibration")
    if stage_calibration.model_path is None:
        path, table = TABLE_PATH, json.loads(TABLE_PATH.read_text("utf-8"))
        content = (json.dumps(table | {stage_calibration.key: calibration.weights}, indent=2) + "\n").encode()
    else:
        import onnx

        model = onnx.load(path := Path(stage_calibration.model_path))
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        onnx.helper.set_model_props(model, metadata | {METADATA_KEY: json.dumps(calibration.weights)})
        content = model.SerializeToString()
    with replace_atomically(path) as file:
        file.write(content)
    return path


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command with `arguments`, by default the process's."""
    parser = argparse.ArgumentParser(description="Fit the confidences of a pipeline to labelled directories.")
    parser.add_argument("--photos", nargs="+", type=Path, default=[], help="include some that show no plate")
    parser.add_argument("--crops", nargs="+", type=Path, default=[])
    parser.add_argument(
        "--degrade", nargs="?", type=float, const=0.3, default=0, help="the fraction of images to read again, degraded"
    )
    parser.add_argument("--max-images", type=int, help="per directory")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--write", action="store_true", help="store the weights where the stages load them")
    parser.add_argument("--classical", action="store_true")
    for name in ("model", *STAGES):
        parser.add_argument(f"--{name}", help="as in 'plateread read'")
    options = parser.parse_args(arguments)
    config = PipelineConfig(**{name: getattr(options, name) for name in ("classical", "model", *STAGES)})
    pipeline = config.build_pipeline()
    collect = partial(
        collect_examples,
        degradations=DEGRADATIONS,
        degraded_fraction=options.degrade,
        max_images=options.max_images,
        workers=options.workers,
    )
    directories = [(path, False) for path in options.photos] + [(path, True) for path in options.crops]
    examples = {path: collect(pipeline, path, crops) for path, crops in directories}
    fitted = fit_calibrations([example for each in examples.values() for example in each])
    print(f"{'text probability >= 0.9':32}{'reads':>6}  before: share, wrong  fitted: share, wrong")
    for path, each in examples.items():
        if labelled := [example for example in each if example.is_correct is not None]:
            before, after = (_summarise_fit(labelled, c) for c in (pipeline.recogniser.calibration, fitted[1]))
            print(f"{path.name:32}{len(labelled):6}{before:>22}{after:>22}")
    loaded = {"rectifier": pipeline.rectifier.calibration, "recogniser": pipeline.recogniser.calibration}
    for name, calibration in zip(loaded, fitted, strict=True):
        print(name, json.dumps(calibration.weights))
        if options.write and calibration.weights:
            print("Wrote", save_calibration(calibration, loaded[name]))


def _iter_examples(
    pipeline: Pipeline,
    image: Array,
    labels: Sequence[Label],
    is_crop: bool,
    degradations: Sequence[Degradation],
    rng: np.random.Generator,
) -> Iterator[Example]:
    if not labels:
        for scale in _EMPTY_SCALES:
            reads = _read_image(pipeline, cv2.resize(image, None, fx=scale, fy=scale), is_crop)
            yield from (Example(features, False, None, is_crop) for _, features in reads)
        return
    reads = _read_image(pipeline, image, is_crop)
    matches = [_match_label(plate, labels, is_crop) for plate, _ in reads]
    yield from (_label_read(*read, label, is_crop) for read, label in zip(reads, matches, strict=True))
    found = [(plate, label) for (plate, _), label in zip(reads, matches, strict=True) if label]
    if found and degradations:
        plate, label = max(found, key=lambda pair: pair[0].confidence)
        degraded = degradations[int(rng.integers(len(degradations)))](image, plate, rng)
        # The degraded text may be unrecognisable, so its label is matched by the box of the clean read.
        box = Box(*(round(value * degraded.shape[1] / image.shape[1]) for value in plate.box))
        for other, features in _read_image(pipeline, degraded, is_crop):
            yield _label_read(other, features, _match_label(other, [label._replace(box=box)], is_crop), is_crop)


def _read_image(pipeline: Pipeline, image: Array, is_crop: bool) -> list[tuple[Plate, dict[str, float]]]:
    records = (pipeline.explain_crop if is_crop else pipeline.explain)(image).attempts
    return [
        (record.plate, pipeline.decoder.extract_features(record.readings, record.geometry, record.scores))
        for record in records
        if record.plate and record.geometry and record.scores
    ]


def _match_label(plate: Plate, labels: Sequence[Label], is_crop: bool) -> Label | None:
    text = _fold_label(plate.text)
    distances = [Levenshtein.normalized_distance(text, _fold_label(label.text)) for label in labels]
    if is_crop or min(distances) <= _MAX_SAME_PLATE_DISTANCE:
        return labels[distances.index(min(distances))]
    overlaps = [compute_overlap(rectangle(*plate.box), rectangle(*each.box)) if each.box else 0 for each in labels]
    return labels[overlaps.index(max(overlaps))] if max(overlaps) >= _MIN_SAME_PLATE_OVERLAP else None


def _label_read(plate: Plate, features: dict[str, float], label: Label | None, is_crop: bool) -> Example:
    if label is None or not label.text:
        return Example(features, None if label is None else True, None, is_crop)
    min_height = _MAX_STACKED_HEIGHT * max(character.box.height for character in plate.characters)
    unstacked_text = "".join(character.char for character in plate.characters if character.box.height > min_height)
    return Example(features, True, _fold_label(label.text) in map(_fold_label, (plate.text, unstacked_text)), is_crop)


def _fold_label(text: str) -> str:
    """Remove the distinctions that labels do not keep: homoglyphs, and the scripts of digits."""
    return merge_homoglyphs("".join(str(unicodedata.digit(char, char)) for char in fold_text(text)))


def _fit_weights(examples: Sequence[tuple[Mapping[str, float], bool]], signs: Mapping[str, int]) -> Calibration:
    """Fit a logistic regression with sign constraints, which scikit-learn does not offer."""
    values = np.array([[features[name] for name in signs] for features, _ in examples], float)
    targets = np.array([target for _, target in examples], float)
    prior = np.array([_PRIOR_WEIGHTS.get(name, 0) for name in signs], float)

    def compute_loss(weights: Array) -> tuple[float, Array]:
        log_odds, offset = values @ weights, weights - prior
        loss = (np.logaddexp(0, log_odds) - targets * log_odds).sum() + _REGULARISATION * offset @ offset / 2
        return loss, values.T @ (expit(log_odds) - targets) + _REGULARISATION * offset

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs.values()]
    weights = minimize(compute_loss, prior, jac=True, bounds=bounds).x.round(3).tolist()
    return Calibration({name: weight for name, weight in zip(signs, weights, strict=True) if weight})


def _summarise_fit(examples: Sequence[Example], calibration: Calibration | None) -> str:
    calibration = calibration if calibration and calibration.weights else Calibration({"text_log_odds": 1})
    confident = [each.is_correct for each in examples if calibration.predict_probability(each.features) >= 0.9]
    return f"{len(confident) / len(examples):.1%}, {confident.count(False) / len(examples):5.1%}"


if __name__ == "__main__":
    main()
