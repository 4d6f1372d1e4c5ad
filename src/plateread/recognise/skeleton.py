"""Glyph recognition by the topology of skeletons (Conci et al., section 4.1)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from plateread._core import perceptron
from plateread.errors import SettingsError
from plateread.geometry import Array
from plateread.io.model_files import ModelPath
from plateread.recognise.glyphs import LearntGlyphRecogniser, measure_context
from plateread.recognise.topology import CELLS, HEIGHT, WIDTH, Topology, extract_topology, get_cells
from plateread.segment.base import Glyph

# The paper's Table 1, by hole count and extremity cells. It prints "BE" for the foot of 7, here BL.
_TABLE_ROWS = {
    (0, "TL TR"): "UVW",
    (0, "TL TR BL BR"): "HKNX",
    (0, "TL TR BM"): "TY",
    (0, "TL BR"): "LZ2",
    (0, "TL BL"): "7",
    (0, "TL CM BL"): "3",
    (0, "TM BM"): "I",
    (0, "TR CM"): "G",
    (0, "TR CM BR"): "1",
    (0, "TR CR BL"): "F",
    (0, "TR CR BR"): "E",
    (0, "TR CL BL"): "5",
    (0, "TR BL"): "JS",
    (0, "TR BR"): "C",
    (0, "BL BR"): "M",
    (1, ""): "DO0",
    (1, "TR"): "6",
    (1, "TR BR"): "4",
    (1, "BL"): "P9",
    (1, "BL BR"): "AR",
    (1, "BM BR"): "Q",
    (2, ""): "B8",
}
_TABLE = {character: entry for entry, characters in _TABLE_ROWS.items() for character in characters}
_TABLE_ALPHABET = "".join(sorted(_TABLE))
_TABLE_HOLES = np.array([_TABLE[character][0] for character in _TABLE_ALPHABET])
_TABLE_CELLS = np.array([[cell in _TABLE[character][1] for cell in CELLS] for character in _TABLE_ALPHABET])
_HOLE_COST = 2  # in mismatched cells
_TABLE_TEMPERATURE = 0.4  # in mismatched cells
_GRID_ROWS, _GRID_COLUMNS = 5, 3
_DIRECTION_COUNT = 4


class SkeletonRecogniser(LearntGlyphRecogniser):
    """Classify glyphs by the holes, end points, junctions, acute angles and chain code of their skeletons.

    Parameters
    ----------
    model : str or path-like, optional
        A file written by `save`. The default is the shipped model.
    classifier : {"fitted", "table"}
        "fitted" uses the model, an MLP on those features and on the distance to each entry of the paper's
        Table 1. "table" uses that distance alone, so characters that share an entry tie.

    Raises
    ------
    SettingsError
        If `classifier` is unknown.
    ModelError
        If `model` is missing, damaged or of another kind.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> Pipeline(recogniser=SkeletonRecogniser()).read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    kind = "skeleton"
    max_segmentations = 5

    def __init__(self, model: ModelPath | None = None, classifier: Literal["fitted", "table"] = "fitted") -> None:
        if classifier not in ("fitted", "table"):
            raise SettingsError(f"classifier must be 'fitted' or 'table', got {classifier!r}")
        super().__init__(model)
        self.classifier = classifier

    @property
    def alphabet(self) -> str:  # type: ignore[override]
        """The characters that index the columns of `classify`."""
        return _TABLE_ALPHABET if self.classifier == "table" else super().alphabet

    @property
    def rejects_clutter(self) -> bool:  # type: ignore[override]
        """Whether the classifier has a class for non-characters."""
        return self.classifier == "fitted" and "layers" in self.arrays

    def classify(self, glyphs: Sequence[Glyph]) -> Array:
        """Return probabilities of shape (len(glyphs), len(alphabet))."""
        if self.rejects_clutter:
            return perceptron.predict(self.arrays, _extract_features(glyphs))[:, : len(self.alphabet)]
        topologies = [extract_topology(glyph.mask) for glyph in glyphs]
        if self.classifier == "table":
            return perceptron.compute_softmax(
                -np.array(list(map(_compute_table_distances, topologies))) / _TABLE_TEMPERATURE
            )
        # Files from version 0.2 hold a Bernoulli naive Bayes model.
        indicators, rates = np.array(list(map(_compute_indicators, topologies)), float), self.arrays["rates"]
        return perceptron.compute_softmax(indicators @ np.log(rates).T + (1 - indicators) @ np.log(1 - rates).T)

    def _learn(self, glyphs: Sequence[Glyph], classes: Array) -> dict[str, Array]:
        return perceptron.fit(_extract_features(glyphs), classes, (128, 64), 15, penalty=0.02)


def _compute_table_distances(topology: Topology) -> Array:
    """Count the mismatches with each entry of Table 1. An acute angle can stand for a listed extremity."""
    end_cells, angle_cells = get_cells(topology.ends), get_cells(topology.acute_angles)
    has_end, has_angle = np.array([(cell in end_cells, cell in angle_cells) for cell in CELLS]).T
    mismatches = np.where(_TABLE_CELLS, ~(has_end | has_angle), has_end)
    return mismatches.sum(1) + _HOLE_COST * np.abs(_TABLE_HOLES - len(topology.holes))


def _compute_indicators(topology: Topology) -> list[bool]:
    """Return a flag for each hole count, for a hole in each third of the height, and for an end in each cell."""
    hole_rows = ["T" if y < 0.44 else "B" if y > 0.6 else "C" for y in topology.holes[:, 1] / HEIGHT]
    end_cells = get_cells(topology.ends)
    return (
        [min(len(hole_rows), 2) == count for count in range(3)]
        + [row in hole_rows for row in "TCB"]
        + [cell in end_cells for cell in CELLS]
    )


def _compute_grid_weights(points: Array) -> Array:
    """Distribute each point bilinearly over the grid's nodes. The shape is (len(points), node_count)."""
    xs, ys = ((points - 1) / (WIDTH - 1, HEIGHT - 1) * (_GRID_COLUMNS - 1, _GRID_ROWS - 1)).T
    column_weights = np.maximum(1 - np.abs(xs[:, None, None] - np.arange(_GRID_COLUMNS)), 0)
    row_weights = np.maximum(1 - np.abs(ys[:, None] - np.arange(_GRID_ROWS)), 0)[..., None]
    return (row_weights * column_weights).reshape(len(points), _GRID_ROWS * _GRID_COLUMNS)


def _extract_features(glyphs: Sequence[Glyph]) -> Array:
    return np.array([_extract_glyph_features(glyph) for glyph in glyphs], np.float32)


def _extract_glyph_features(glyph: Glyph) -> Array:
    topology = extract_topology(glyph.mask)
    landmarks = topology.holes, topology.ends, topology.junctions, topology.acute_angles
    kinds = np.repeat(np.arange(len(landmarks)), [len(points) for points in landmarks])
    landmark_maps = (kinds == np.arange(len(landmarks))[:, None]) @ _compute_grid_weights(np.vstack(landmarks))
    dx, dy = topology.directions.T
    bins = np.arctan2(dy, dx) * _DIRECTION_COUNT / np.pi - np.arange(_DIRECTION_COUNT)[:, None]
    bin_weights = np.maximum(np.abs(bins % _DIRECTION_COUNT - _DIRECTION_COUNT / 2) - (_DIRECTION_COUNT / 2 - 1), 0)
    direction_maps = np.sqrt(bin_weights @ _compute_grid_weights(topology.chain))
    distances = np.minimum(_compute_table_distances(topology), 4)
    return np.concatenate([landmark_maps.ravel(), direction_maps.ravel(), distances, measure_context(glyph)])
