"""Several recognisers combined as one."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from plateread.errors import SettingsError
from plateread.recognise.base import Reading, Recogniser
from plateread.recognise.pooling import pool_readings
from plateread.rectify.base import Row
from plateread.stage import call_stage, validate_stage

if TYPE_CHECKING:
    from plateread.segment.base import Segmenter


class Ensemble(Recogniser):
    """The weighted mean of several recognisers' probabilities. A member that reads no character abstains.

    Parameters
    ----------
    recognisers : sequence of Recogniser, optional
        By default `SkeletonRecogniser` and `HuMomentRecogniser`, as in Conci et al.
    weights : sequence of float, optional
        One positive weight per recogniser. By default equal.

    Raises
    ------
    SettingsError
        If `recognisers` is empty or `weights` does not match it.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> from plateread.recognise import GradientRecogniser, LineRecogniser
    >>> ensemble = Ensemble([LineRecogniser(), GradientRecogniser()], weights=[2, 1])
    >>> Pipeline(recogniser=ensemble).read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    def __init__(self, recognisers: Sequence[Recogniser] | None = None, weights: Sequence[float] | None = None) -> None:
        if recognisers is None:
            from plateread.recognise.moments import HuMomentRecogniser
            from plateread.recognise.skeleton import SkeletonRecogniser

            recognisers = [SkeletonRecogniser(), HuMomentRecogniser()]
        self.recognisers: list[Recogniser] = [validate_stage(member, Recogniser) for member in recognisers]
        self.weights = weights
        self.patterns = [pattern for member in self.recognisers for pattern in member.patterns]
        if not self.recognisers:
            raise SettingsError("an ensemble needs at least one recogniser")
        if weights is not None and (len(weights) != len(self.recognisers) or min(weights) <= 0):
            raise SettingsError(f"an ensemble needs one positive weight for each recogniser, got {weights}")

    def recognise(self, rows: Sequence[Row]) -> list[Reading]:
        """Read `rows` with every member, and pool the readings of each row."""
        outputs = [call_stage(each.recognise, rows, item_type=Reading, count=len(rows)) for each in self.recognisers]
        return [self._pool_row(readings) for readings in zip(*outputs, strict=True)]

    def with_segmenter(self, segmenter: "Segmenter") -> Recogniser:
        """Return a copy in which every member that can use `segmenter` does."""
        members = list(self.recognisers)
        for index, member in enumerate(members):
            with contextlib.suppress(SettingsError):
                members[index] = member.with_segmenter(segmenter)
        return super().with_segmenter(segmenter) if members == self.recognisers else Ensemble(members, self.weights)

    def _pool_row(self, readings: Sequence[Reading]) -> Reading:
        voters = [i for i, reading in enumerate(readings) if (reading.probabilities.sum(1) > 0.5).any()] or [0]
        weights = None if self.weights is None else [self.weights[i] for i in voters]
        return pool_readings([readings[i] for i in voters], weights)
