"""Base classes for recognisers that classify one character at a time."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from plateread._core.trainable import TrainableStage
from plateread.detect.base import Candidate
from plateread.errors import SettingsError
from plateread.geometry import Array
from plateread.io.images import ImageLike, load_image
from plateread.io.model_files import ModelPath
from plateread.photo import Photo
from plateread.recognise.base import Reading, SegmentingRecogniser
from plateread.rectify.base import Rectifier, Row
from plateread.results import normalise_text
from plateread.segment.base import Glyph, compute_spans

NOT_A_CHARACTER = ""
"""The label of a glyph that is clutter or a wrong segmentation."""

_MIN_GLYPH_PROBABILITY = 0.35
_OUTSIDE_ROW_PENALTY = 0.3  # probability
_DUPLICATE_IOU = 0.75
_MAX_OVERLAP = 0.15  # fraction of a glyph's width
_MIN_MATCH_IOU, _MAX_CLUTTER_IOU = 0.8, 0.68
_MATCH_PADDING = 3  # pixels; without it no glyph would match a thin character
_CONTEXT_SIZE = 3  # pixels


class GlyphRecogniser(SegmentingRecogniser):
    """Base class for recognisers of segmented glyphs. Set `alphabet` and override `classify`.

    Attributes
    ----------
    alphabet : str
        The characters that index the columns of `classify`.
    rejects_clutter : bool
        Whether `classify` gives low probabilities to non-characters. If so, glyphs are selected from the
        segmenter's hypotheses; otherwise the first hypothesis is used.
    max_segmentations : int or None
        With `rejects_clutter`, the number of hypotheses to select from, or None for all.
    """

    alphabet: str
    rejects_clutter: bool = False
    max_segmentations: int | None = None

    @abstractmethod
    def classify(self, glyphs: Sequence[Glyph]) -> Array:
        """Classify the glyphs of one row.

        Parameters
        ----------
        glyphs : sequence of Glyph
            At least one glyph.

        Returns
        -------
        ndarray, shape (len(glyphs), len(alphabet))
            Probabilities. One minus a row's sum is the probability that the glyph is not a character.
        """

    def recognise(self, rows: Sequence[Row]) -> list[Reading]:
        """Segment and classify each row, and return one reading per row."""
        return [self._recognise_row(row) for row in rows]

    def _recognise_row(self, row: Row) -> Reading:
        segmentations = self.segmenter.segment(row)
        glyphs = deduplicate_glyphs(segmentations[: self.max_segmentations if self.rejects_clutter else 1])
        if not glyphs:
            return Reading(self.alphabet, np.zeros((0, len(self.alphabet))), np.zeros((0, 2)))
        probabilities = self.classify(glyphs)
        spans = compute_spans(glyphs)
        if self.rejects_clutter:
            probabilities, spans = _select_glyphs(probabilities, spans)
        return Reading(self.alphabet, probabilities, spans)


class LearntGlyphRecogniser(TrainableStage, GlyphRecogniser):
    """Base class for glyph recognisers that can be fitted to a typeface, saved and loaded.

    Parameters
    ----------
    model : str or path-like, optional
        A file written by `save`. The default is the shipped model.

    Raises
    ------
    ModelError
        If `model` is missing, damaged or of another kind.
    """

    def __init__(self, model: ModelPath | None = None) -> None:
        self._load_model(model)

    @property
    def alphabet(self) -> str:  # type: ignore[override]
        """The characters that the model was fitted to."""
        return str(self.arrays["alphabet"])

    @abstractmethod
    def _learn(self, glyphs: Sequence[Glyph], classes: Array) -> dict[str, Array]:
        """Return the model's arrays. `classes` index the alphabet, and ``len(alphabet)`` is "not a character"."""

    def fit(self, examples: Iterable[tuple[ImageLike, str]], rectifier: Rectifier | None = None) -> Self:
        """Replace the model with one fitted to labelled crops.

        Parameters
        ----------
        examples : iterable of (image, str)
            Plate crops and their texts. A crop is skipped if its glyph count differs from its text's length.
        rectifier : Rectifier, optional
            Finds the rows in each crop. The default is ``ComponentRectifier()``.

        Returns
        -------
        Self
            This recogniser.

        Raises
        ------
        SettingsError
            If the usable crops hold fewer than two distinct characters.
        """
        from plateread.rectify.components import ComponentRectifier

        rectifier, labelled = rectifier or ComponentRectifier(), []
        for image, text in examples:
            photo = Photo(load_image(image))
            (layout,) = rectifier.rectify(photo, [Candidate(photo.corners, whole_plate=True, source="crop")])
            labelled += self._label_rows(layout.rows, normalise_text(text)) if layout else []
        return self.fit_glyphs([glyph for glyph, _ in labelled], [label for _, label in labelled])

    def fit_glyphs(self, glyphs: Sequence[Glyph], labels: Sequence[str]) -> Self:
        """Replace the model with one fitted to labelled glyphs.

        Parameters
        ----------
        glyphs : sequence of Glyph
            The training glyphs.
        labels : sequence of str
            Each glyph's character, or `NOT_A_CHARACTER`.

        Returns
        -------
        Self
            This recogniser.

        Raises
        ------
        SettingsError
            If `labels` holds fewer than two distinct characters.
        """
        alphabet = "".join(sorted(set(labels)))
        if len(alphabet) < 2:
            raise SettingsError(
                f"fit requires at least 2 character classes, got {len(alphabet)}; "
                "crops whose glyph count differs from their text's length are skipped"
            )
        classes = np.array([alphabet.index(label) if label else len(alphabet) for label in labels])
        # `_learn` runs on a copy that already has the new alphabet, so that a failure leaves this model intact.
        learner = copy.copy(self)
        learner.arrays = {"alphabet": np.array(alphabet)}
        self.arrays = learner.arrays | learner._learn(glyphs, classes)
        return self

    def _label_rows(self, rows: Sequence[Row], text: str) -> list[tuple[Glyph, str]]:
        row_segmentations = [self.segmenter.segment(row) for row in rows]
        if sum(len(segmentations[0]) for segmentations in row_segmentations) != len(text):
            return []
        labelled, characters = [], iter(text)
        for segmentations in row_segmentations:
            spans = np.array([(glyph.left, glyph.right) for glyph in segmentations[0]]).reshape(-1, 2)
            labelled += label_glyphs(deduplicate_glyphs(segmentations), spans, [next(characters) for _ in spans])
        return labelled


def deduplicate_glyphs(segmentations: list[list[Glyph]]) -> list[Glyph]:
    """Merge a segmenter's hypotheses into one list.

    Parameters
    ----------
    segmentations : list of list of Glyph
        The output of `Segmenter.segment`.

    Returns
    -------
    list of Glyph
        The first glyph with each pair of left and right edges, sorted by right edge.
    """
    by_edges = {(glyph.right, glyph.left): glyph for glyphs in reversed(segmentations) for glyph in glyphs}
    return [by_edges[edges] for edges in sorted(by_edges)]


def label_glyphs(glyphs: list[Glyph], spans: Array, characters: Sequence[str]) -> list[tuple[Glyph, str]]:
    """Label glyphs by their overlap with the true characters.

    Parameters
    ----------
    glyphs : list of Glyph
        Glyphs of one row.
    spans : ndarray, shape (len(characters), 2)
        Each character's left and right edge, in the pixels of the glyphs' strip.
    characters : sequence of str
        The row's text.

    Returns
    -------
    list of (Glyph, str)
        Each glyph with its character or `NOT_A_CHARACTER`. Glyphs with an ambiguous overlap are omitted.
    """
    if not glyphs or not len(spans):
        return []
    padding = np.array([-_MATCH_PADDING, _MATCH_PADDING])
    ious = _compute_span_ious(np.array([(glyph.left, glyph.right) for glyph in glyphs]) + padding, spans + padding)
    return [
        (glyph, characters[iou.argmax()] if iou.max() > _MIN_MATCH_IOU else NOT_A_CHARACTER)
        for glyph, iou in zip(glyphs, ious, strict=True)
        if not _MAX_CLUTTER_IOU < iou.max() <= _MIN_MATCH_IOU
    ]


def measure_context(glyph: Glyph) -> Array:
    """Measure what a size-normalised mask loses: its proportions, and whether its ink continues outside it.

    Parameters
    ----------
    glyph : Glyph
        The glyph.

    Returns
    -------
    ndarray, shape (7,)
        The aspect ratio, the height in text heights, the fill ratio, and the relative darkness, from 0 to 1, of
        the strip left of, right of, above and below the glyph.
    """
    (height, width), pixels = glyph.mask.shape, glyph.strip.pixels
    margin = max(round((len(pixels) - glyph.strip.text_height) / 2), 0)
    band = pixels[margin : len(pixels) - margin]
    left = band[:, max(glyph.left - _CONTEXT_SIZE, 0) : glyph.left]
    right = band[:, glyph.right : glyph.right + _CONTEXT_SIZE]
    columns = pixels[:, glyph.left : glyph.right]
    above = columns[max(margin - 2 * _CONTEXT_SIZE, 0) : margin]
    below = columns[len(band) + margin :][: 2 * _CONTEXT_SIZE]
    # The lightest line of each side is the best available separation.
    sides = [side.min(0).max() if side.size else 255 for side in (left, right, above.T, below.T)]
    darkest = int(columns.min())
    lightest = int(band[:, max(glyph.left - _CONTEXT_SIZE, 0) : glyph.right + _CONTEXT_SIZE].max())
    darkness = (lightest - np.array(sides, float)) / max(lightest - darkest, 1)
    return np.array([width / height, height / glyph.strip.text_height, glyph.mask.mean(), *darkness.clip(0, 1)])


def _compute_span_ious(first: Array, second: Array) -> Array:
    """Return the intersection over union of each (left, right) in `first` with each in `second`."""
    intersections = np.minimum(first[:, 1:], second[:, 1]) - np.maximum(first[:, :1], second[:, 0])
    return intersections.clip(0) / (np.maximum(first[:, 1:], second[:, 1]) - np.minimum(first[:, :1], second[:, 0]))


def _select_glyphs(probabilities: Array, spans: Array) -> tuple[Array, Array]:
    """Select the best non-overlapping glyphs by dynamic programming, and average each with its near duplicates."""
    widths, presence = spans[:, 1] - spans[:, 0], probabilities.sum(1)
    penalties = _MIN_GLYPH_PROBABILITY + _OUTSIDE_ROW_PENALTY * (np.abs(spans.mean(1) - 0.5) > 0.5)
    gains = ((presence + probabilities.max(1)) / 2 - penalties) * np.sqrt(widths)
    best: list[tuple[float, list[int]]] = [(0.0, [])]
    for i, (left, width) in enumerate(zip(spans[:, 0], widths, strict=True)):
        total, selected = best[min(int(np.searchsorted(spans[:, 1], left + _MAX_OVERLAP * width, "right")), i)]
        best.append(max(best[-1], (total + gains[i], [*selected, i])))
    selected = best[-1][1]
    weights = (_compute_span_ious(spans[selected], spans) > _DUPLICATE_IOU) * presence**2
    averaged = weights @ probabilities
    return averaged * (presence[selected] / averaged.sum(1))[:, None], spans[selected]
