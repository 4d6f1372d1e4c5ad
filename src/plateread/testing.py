"""Validation of a custom stage against the contract on which the pipeline relies."""

import copy
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from plateread.detect import Candidate, CharacterGroupDetector, Detector
from plateread.geometry import Array, Quad, coerce_quad, is_clockwise, rectangle
from plateread.locate import Locator
from plateread.photo import Photo
from plateread.recognise import Reading, Recogniser
from plateread.rectify import Layout, Rectifier, Row
from plateread.results import Location
from plateread.segment import Glyph, Segmenter
from plateread.stage import call_stage
from plateread.synth import Generator
from plateread.verify import Verifier


def check_stage(stage: object) -> None:
    """Validate a stage's types, shapes, ranges, determinism and pickling, but not its accuracy.

    It runs the stage on a generated scene and on blank, noisy, grey and tiny images.

    Parameters
    ----------
    stage : Locator, Detector, Verifier, Rectifier, Segmenter or Recogniser

    Raises
    ------
    AssertionError
        If the stage violates its contract. The message names the violation and the image.

    Examples
    --------
    >>> from plateread.verify import MlpVerifier
    >>> check_stage(MlpVerifier())
    """
    check = next((check for base_class, check in _CHECKS.items() if isinstance(stage, base_class)), None)
    if check is None:
        raise AssertionError(f"{stage!r} is not an instance of a stage's base class")
    clone = _clone_stage(stage)
    for name, pixels, corners in _iter_samples():
        photo = Photo(pixels.copy())
        grey, row = photo.grey.copy(), Row(photo, corners)
        try:
            output, clone_output = check(stage, row), check(clone, row)
        except Exception as error:
            raise AssertionError(f"{stage!r} on {name}: {error!r}") from error
        _require(np.array_equal(photo.pixels, pixels) and np.array_equal(photo.grey, grey), f"{stage!r} changed {name}")
        _require(_are_close(output, clone_output), f"{stage!r} gave two different results for {name}")


def _clone_stage(stage: object) -> object:
    try:
        try:
            return pickle.loads(pickle.dumps(stage))
        except (pickle.PicklingError, AttributeError):
            # A class defined inside a function cannot be pickled by name; clusters send those by value.
            if "<locals>" not in type(stage).__qualname__:
                raise
            return copy.deepcopy(stage)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AssertionError(
            f"{stage!r} cannot be pickled: {error}. If it holds a session or another handle, define __reduce__ to "
            "return its class and its constructor's arguments"
        ) from error


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _are_close(first: list[Any], second: list[Any], tolerance: float = 1e-8) -> bool:
    if list(map(np.shape, first)) != list(map(np.shape, second)):
        return False
    return all(np.allclose(a, b, atol=tolerance) for a, b in zip(first, second, strict=True))


def _iter_samples() -> Iterator[tuple[str, Array, Quad]]:
    scene = Generator(style="long", severity=0).scene(1, "AB 123 CD", light_text=False)
    corners = scene.plate.rows[0].corners
    yield "a colour scene", scene.image, corners
    yield "a grey scene", Photo(scene.image).grey, corners
    yield "a blank image", np.zeros_like(scene.image), corners
    yield "noise", np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8), rectangle(30, 50, 90, 16)
    yield "a tiny image", scene.image[:9, :13].copy(), rectangle(2, 3, 8, 2)


def _check_clockwise(corners: Any) -> Array:
    _require(is_clockwise(quad := coerce_quad(corners)), "corners must run clockwise from the top left")
    return quad


def _create_candidates(row: Row) -> list[Candidate]:
    return [
        *CharacterGroupDetector().detect(row.photo)[:3],
        Candidate(row.corners),
        Candidate(row.photo.corners, whole_plate=True, source="crop"),
    ]


def _check_locator(stage: Locator, row: Row) -> list[Any]:
    locations = call_stage(stage.locate_plates, row.photo, item_type=Location)
    return [_check_clockwise(location.corners) for location in locations]


def _check_detector(stage: Detector, row: Row) -> list[Any]:
    candidates = call_stage(stage.detect, row.photo, item_type=Candidate)
    _require(np.isfinite([candidate.score for candidate in candidates]).all(), "scores must be finite")
    return [_check_clockwise(candidate.corners) for candidate in candidates]


def _check_verifier(stage: Verifier, row: Row) -> list[Any]:
    call_stage(stage.verify, row.photo, [], item_type=object, count=0)
    candidates = _create_candidates(row)
    scores: list[Any] = call_stage(stage.verify, row.photo, candidates, item_type=object, count=len(candidates))
    _require(all(0 <= score <= 1 for score in scores), f"scores must be in [0, 1], got {scores}")
    return list(map(float, scores))


def _check_rectifier(stage: Rectifier, row: Row) -> list[Any]:
    call_stage(stage.rectify, row.photo, [], item_type=Layout, count=0)
    candidates = _create_candidates(row)
    layouts = call_stage(stage.rectify, row.photo, candidates, item_type=Layout | None, count=len(candidates))
    return [corners for each in layouts if each for corners in (each.corners, *each.geometry.row_corners)]


def _check_segmenter(stage: Segmenter, row: Row) -> list[Any]:
    segmentations = call_stage(stage.segment, row, item_type=list)
    for glyphs in segmentations:
        _require(all(isinstance(glyph, Glyph) for glyph in glyphs), "each segmentation must be a list of Glyph")
        _require(all(g.mask.ndim == 2 and g.mask.any() for g in glyphs), "each mask must be 2-D and not all zero")
        _require(all(0 <= g.left < g.right <= g.strip.pixels.shape[1] for g in glyphs), "glyphs must lie in the strip")
        _require([g.left for g in glyphs] == sorted(g.left for g in glyphs), "glyphs must run from left to right")
    return [[glyph.left for glyph in glyphs] for glyphs in segmentations]


def _check_recogniser(stage: Recogniser, row: Row) -> list[Any]:
    call_stage(stage.recognise, [], item_type=Reading, count=0)
    (alone,) = call_stage(stage.recognise, [row], item_type=Reading, count=1)
    readings = call_stage(stage.recognise, [Row(row.photo, row.photo.corners), row], item_type=Reading, count=2)
    for reading in readings:
        _require(len(set(reading.alphabet)) == len(reading.alphabet), "the alphabet must not repeat a token")
        is_distribution = (reading.probabilities >= 0).all() and (reading.probabilities.sum(1) <= 1.001).all()
        _require(is_distribution, "probabilities must not be negative or sum to over 1")
        _require(np.isfinite(reading.spans).all(), "spans must be finite")
    is_independent = _are_close([alone.probabilities], [readings[1].probabilities], tolerance=0.02)
    _require(is_independent, "a row's reading must not depend on the other rows in the call")
    return [alone.probabilities]


_CHECKS: dict[type, Callable[[Any, Row], list[Any]]] = {
    Locator: _check_locator,
    Detector: _check_detector,
    Verifier: _check_verifier,
    Rectifier: _check_rectifier,
    Segmenter: _check_segmenter,
    Recogniser: _check_recogniser,
}
