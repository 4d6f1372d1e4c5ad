"""One model file of `LineRecogniser`: from a row's strip to a `Reading`."""

import math
from dataclasses import replace
from typing import NamedTuple

from plateread._core.contrast import level_contrast
from plateread._core.onnx_network import OnnxNetwork
from plateread.geometry import Array, scale_parallelogram
from plateread.io.model_files import ModelPath
from plateread.recognise import stacks
from plateread.recognise.base import Reading
from plateread.recognise.ctc import collapse_ctc_frames
from plateread.recognise.strips import FIRST_CHARACTER, HIDDEN_CLASS, StripShape
from plateread.rectify.base import Row, Strip
from plateread.results import HOMOGLYPHS

KIND = "reader"

_MIN_STACK_PROBABILITY, _NEGLIGIBLE_PROBABILITY = 0.4, 0.01


class LineInput(NamedTuple):
    """A row, its strip, the strip's levelled pixels, and the factor by which the row was widened before the cut."""

    row: Row
    strip: Strip
    pixels: Array
    width_scale: float


class LineModel:
    """A network trained with CTC, and its alphabet. `path` is its ONNX file."""

    def __init__(self, path: ModelPath) -> None:
        self._network = OnnxNetwork(path, KIND)
        self.metadata = self._network.metadata
        # Format version 1 has one code point for each token, and no separator.
        tokens = self.metadata["alphabet"]
        self.alphabet = tuple(tokens if self._network.format_version == 1 else tokens.split(" "))
        self._shape = StripShape(int(self.metadata["width"]), int(self.metadata["height"]))
        indices = {token: index for index, token in enumerate(self.alphabet)}
        self._homoglyph_indices = {indices[a]: indices[b] for a, b in HOMOGLYPHS.items() if {a, b} <= indices.keys()}
        self._stack_indices = [indices[token] for token in stacks.STACK_TOKENS.values() if token in indices]

    def cut_input(self, row: Row, width_scale: float = 1, height_scale: float = 1) -> LineInput:
        """Cut `row`, scaled about its centre. Any model with the same input size can read the result."""
        is_scaled = (width_scale, height_scale) != (1, 1)
        scaled = replace(row, corners=scale_parallelogram(row.corners, width_scale, height_scale)) if is_scaled else row
        strip = self._shape.cut(scaled)
        return LineInput(row, strip, level_contrast(strip.pixels), width_scale)

    def read_input(self, line: LineInput) -> Reading:
        """Return the reading of `line`, with spans relative to its unscaled row."""
        positions, edges = collapse_ctc_frames(*self._network.run(line.pixels))
        spans = (line.strip.along_row(edges) - 0.5) * line.width_scale + 0.5
        complete = math.prod([1 - hidden for hidden in positions[:, HIDDEN_CLASS].tolist()])
        reading = Reading(self.alphabet, positions[:, FIRST_CHARACTER:], spans, complete)
        return self._expand_stacks(line.row, reading) if self._stack_indices else reading

    def measure_certainty(self, reading: Reading) -> float:
        """Return that of the least certain position. Doubt between homoglyphs is ignored: no retry would settle it."""
        certainty, probabilities = reading.complete, reading.probabilities
        for position, index, presence in zip(
            probabilities, probabilities.argmax(1).tolist(), probabilities.sum(1).tolist(), strict=True
        ):
            homoglyph = position.item(self._homoglyph_indices[index]) if index in self._homoglyph_indices else 0
            certainty = min(certainty, max(position.item(index) + homoglyph, 1 - presence))
        return certainty

    def _expand_stacks(self, row: Row, reading: Reading) -> Reading:
        """Replace each probable stack token with its characters. An improbable one counts as a hidden character."""
        presences = reading.probabilities[:, self._stack_indices].sum(1).tolist()
        for index, presence in reversed(list(enumerate(presences))):
            if presence > _MIN_STACK_PROBABILITY:
                # The network finds a stack more reliably than it counts its characters, so each size is read.
                options = (self._read_stack(row, reading.spans[index].tolist(), size) for size in stacks.STACK_TOKENS)
                characters = max(options, key=lambda probabilities: probabilities.max(1).mean())
                reading = stacks.replace_position(reading, index, characters * presence ** (1 / len(characters)))
            elif presence > _NEGLIGIBLE_PROBABILITY:
                reading = replace(reading, complete=reading.complete * (1 - presence))
        return reading

    def _read_stack(self, row: Row, span: list[float], size: int) -> Array:
        frames, _ = self._network.run(level_contrast(stacks.cut_stack(self._shape, row, span, size)))
        return stacks.select_cell_frames(self._shape, frames, size)
