"""The trace of one read: each stage's output, and the reason why each candidate was dropped."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from plateread.geometry import Array
from plateread.locate.base import convert_to_candidate
from plateread.locate.observer import Observer, Rejection
from plateread.photo import Photo
from plateread.read.records import PlateRecord, select_accepted, select_plates
from plateread.results import Location, Plate

MAX_LISTED_REJECTIONS = 20


@dataclass(frozen=True, eq=False)
class Explanation:
    """The trace of one read. ``str()`` lists the candidates, and `save` draws them.

    Attributes
    ----------
    photo : Photo
    attempts : tuple of PlateRecord
        Every candidate: the accepted ones, then those nearest to the threshold that they missed, then the rest.
    seconds : mapping of str to float
        The time spent in each stage.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> explanation = Pipeline().explain("examples/sample.jpg")
    >>> explanation.attempts[0].plate.text, explanation.attempts[0].reason
    ('KAPL2468', None)
    """

    photo: Photo
    attempts: tuple[PlateRecord, ...]
    seconds: Mapping[str, float]

    @property
    def accepted(self) -> list[PlateRecord]:
        """The records of the returned plates, sorted by descending confidence."""
        return select_accepted(self.attempts)

    @property
    def plates(self) -> list[Plate]:
        """The result of the read."""
        return select_plates(self.attempts)

    def draw_picture(self) -> Array:
        """Draw every stage's output as one BGR array."""
        from plateread.explain.drawing import draw_records

        return draw_records(self.photo, self.attempts, *self._split_listing())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one picture of every stage's output to `path`, in the format of its extension."""
        from plateread.output.pictures import save_picture

        save_picture(self.draw_picture(), path)

    def __str__(self) -> str:
        listed_count, notes = self._split_listing()
        lines = [f"{number:3}. {record}" for number, record in enumerate(self.attempts[:listed_count], 1)]
        return "\n".join([f"{len(self.attempts)} candidates, {len(self.plates)} plates", *lines, *notes])

    def _repr_html_(self) -> str:
        from plateread.interop.notebook import render_explanation

        return render_explanation(self)

    def _split_listing(self) -> tuple[int, list[str]]:
        """Return how many attempts are listed individually, and summary lines for the rest."""
        listed_count = len(self.accepted) + MAX_LISTED_REJECTIONS
        counts = Counter(record.reason for record in self.attempts[listed_count:])
        return listed_count, [f"{count} more: {reason}" for reason, count in counts.items()]


class Tracer(Observer):
    """The observer that collects an `Explanation` of one read of `photo`."""

    def __init__(self, photo: Photo) -> None:
        self._photo = photo
        self._rejections: list[tuple[Location, Rejection]] = []
        self._seconds: dict[str, float] = defaultdict(float)
        self._last_time = time.perf_counter()

    def record_time(self, stage_name: str) -> None:
        """Attribute the time since the previous call to `stage_name`."""
        now = time.perf_counter()
        self._seconds[stage_name] += now - self._last_time
        self._last_time = now

    def record_rejections(self, rejections: Iterable[tuple[Location, Rejection]]) -> None:
        """Store `rejections`, and exclude the time that this takes from the stages' times."""
        start = time.perf_counter()
        self._rejections += rejections
        self._last_time += time.perf_counter() - start

    def build_explanation(self, records: Sequence[PlateRecord]) -> Explanation:
        """Combine the reader's `records` with the locations that never reached it."""
        examined = {record.location for record in records}
        unexamined = [
            PlateRecord(location, convert_to_candidate(location), rejection=rejection, examined=False)
            for location, rejection in self._rejections
            if location not in examined
        ]
        attempts = sorted([*records, *unexamined], key=_compute_rank, reverse=True)
        return Explanation(self._photo, tuple(attempts), self._seconds)


def _compute_rank(record: PlateRecord) -> tuple[int, float]:
    if record.rejection is None:
        return 2, record.confidence
    _, score, threshold = record.rejection
    return (1, score / threshold) if score is not None and threshold else (0, record.confidence)
