"""The recogniser's contract, and the character distributions that it returns."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from plateread._core.calibration import Calibration
from plateread.errors import SettingsError, StageError
from plateread.geometry import Array
from plateread.rectify.base import Row
from plateread.stage import Stage, find_wrapped_calibration

if TYPE_CHECKING:
    from plateread.segment import Segmenter

UNKNOWN = "\ufffd"
"""The token for a character that is present but not identified. It is never output, and it lowers the confidence."""


@dataclass(frozen=True, eq=False)
class Reading:
    """A recogniser's output for one row: a distribution over tokens at each position, from left to right.

    Attributes
    ----------
    alphabet : sequence of str
        The tokens. Each may have several code points. A str is a sequence of one-character tokens.
    probabilities : array_like, shape (positions, len(alphabet))
        One minus a position's sum is the probability that there is no character.
    spans : array_like, shape (positions, 2)
        Left and right, as fractions of the row's length.
    complete : float
        The probability that no character is occluded, truncated or outside the alphabet.
    extents : array_like, shape (positions, 2), or None
        Top and bottom, as fractions of the row's height. Stacked letters are consecutive positions, top first.
    has_measured_spans : bool
        False if `spans` is only an even spacing, so that readings must be aligned by their tokens.

    Raises
    ------
    StageError
        If the shapes disagree, or `complete` is not a probability.
    """

    alphabet: Sequence[str]
    probabilities: Array
    spans: Array
    complete: float = 1.0
    extents: Array | None = None
    has_measured_spans: bool = True

    def __post_init__(self) -> None:
        count = len(self.probabilities)
        for name, column_count in (("probabilities", len(self.alphabet)), ("spans", 2), ("extents", 2)):
            if (value := getattr(self, name)) is None or getattr(value, "shape", None) == (count, column_count):
                continue
            array = np.asarray(value, float)
            if array.shape != (count, column_count) and (count or array.size):
                raise StageError(f"{name} must have shape ({count}, {column_count}), got {array.shape}")
            object.__setattr__(self, name, array.reshape(count, column_count))
        if not 0 <= self.complete <= 1.001:
            raise StageError(f"complete must be in [0, 1], got {self.complete}")

    @classmethod
    def from_text(cls, text: Sequence[str], confidences: Sequence[float] | float | None = None) -> Self:
        """Create a reading for an engine that returns only its best text.

        Parameters
        ----------
        text : str or sequence of str
            The tokens. The decoder converts them to upper case and drops separators.
        confidences : sequence of float, or float, optional
            For each token, the probability that it is correct; or one probability for the whole text. The
            remainder stands for another character, not for a missing one. By default 1.

        Returns
        -------
        Reading

        Raises
        ------
        StageError
            If `confidences` has the wrong length, or a value outside [0, 1].

        Examples
        --------
        >>> Reading.from_text("AB", [1, 0.75]).probabilities.tolist()
        [[1.0, 0.0, 0.0], [0.0, 0.75, 0.25]]
        """
        count, values = len(text), np.asarray(1 if confidences is None else confidences, float)
        if values.shape not in ((), (count,)):
            raise StageError(f"expected {count} confidences for {text!r}, got {confidences}")
        if not ((values >= 0) & (values <= 1)).all():
            raise StageError(f"confidences must be in [0, 1], got {confidences}")
        if values.ndim == 0:
            values = values ** (1 / max(count, 1))
        alphabet = (*sorted(set(text) - {UNKNOWN}), UNKNOWN)
        probabilities = np.zeros((count, len(alphabet)))
        probabilities[:, -1] = 1 - values
        probabilities[range(count), [alphabet.index(token) for token in text]] += values
        edges = np.linspace(0, 1, count + 1)
        return cls(alphabet, probabilities, np.column_stack([edges[:-1], edges[1:]]), has_measured_spans=False)


class Recogniser(Stage, ABC):
    """The stage that reads rows. Override `recognise`.

    Attributes
    ----------
    patterns : sequence of str
        The formats of its training plates, if any. The decoder adds them to its prior.
    """

    patterns: Sequence[str] = ()

    @cached_property
    def calibration(self) -> Calibration | None:
        """The weights of the text probability. By default those of the recognisers that this one wraps, if any."""
        return find_wrapped_calibration(self, Recogniser)

    @abstractmethod
    def recognise(self, rows: Sequence[Row]) -> list[Reading]:
        """Read rows of text.

        Parameters
        ----------
        rows : sequence of Row

        Returns
        -------
        list of Reading
            One per row, independent of the other rows.
        """

    def with_segmenter(self, segmenter: "Segmenter") -> "Recogniser":
        """Return a copy that uses `segmenter`, or raise `SettingsError` if the recogniser cannot use one."""
        raise SettingsError(
            f"{type(self).__name__} reads whole rows and cannot use a segmenter: "
            "omit it, or choose a recogniser of single characters such as GradientRecogniser"
        )


class SegmentingRecogniser(Recogniser):
    """A recogniser that first segments each row into glyphs."""

    @cached_property
    def segmenter(self) -> "Segmenter":
        """The segmenter: `OtsuSegmenter`, unless `with_segmenter` or an assignment replaced it."""
        from plateread.segment import OtsuSegmenter

        return OtsuSegmenter()

    def with_segmenter(self, segmenter: "Segmenter") -> Self:
        """Return a copy that uses `segmenter`."""
        other = copy.copy(self)
        other.segmenter = segmenter
        return other
