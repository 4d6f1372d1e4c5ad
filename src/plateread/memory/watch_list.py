"""Matching reads against a list of plates."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Self

from plateread.memory.base import Evidence, Rescorer
from plateread.memory.keys import compute_key
from plateread.memory.scoring import (
    Alignment,
    align_key,
    apply_alignment,
    compute_posterior,
    list_candidate_keys,
    select_alignment,
)
from plateread.memory.watch_list_entries import WatchListEntry, read_entries
from plateread.results import CLEAR_CONFIDENCE, Plate, Position, normalise_text

STRANGER_ODDS = 0.15
"""The prior odds of a stranger whose plate differs from a listed one at a given position. A single doubtful
character therefore needs a probability of 0.13."""
_MIN_CANDIDATE_PROBABILITY = 0.2


@dataclass(frozen=True, slots=True)
class WatchListMatch:
    """The entry that a plate matches.

    Attributes
    ----------
    text : str
        The listed plate, in upper case and without separators.
    name : str
        The entry's name, or "".
    confidence : float
        The probability, from 0.5 to 1, that the vehicle is this one and not a stranger with a similar plate.
    """

    text: str
    name: str
    confidence: float

    def to_dict(self) -> dict[str, Any]:
        """Convert to a dictionary for JSON."""
        return asdict(self)


class WatchList(Rescorer):
    """An immutable list of plates. It can be pickled, and shared between threads.

    Parameters
    ----------
    entries : iterable of str or WatchListEntry
        A plate may occur several times, with different periods of validity.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> (plate,) = Pipeline().read("examples/sample.jpg")
    >>> WatchList([WatchListEntry("ka-pl 2468", "Ada")]).match_plate(plate).name
    'Ada'
    >>> WatchList(["KA PL 2463"]).match_plate(plate) is None
    True
    """

    def __init__(self, entries: Iterable[str | WatchListEntry] = ()) -> None:
        given = [entries] if isinstance(entries, str) else entries
        self._entries = [WatchListEntry(entry) if isinstance(entry, str) else entry for entry in given]
        self._index: dict[str, list[WatchListEntry]] = {}
        for entry in self._entries:
            for key in entry.keys:
                self._index.setdefault(key, []).append(entry)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read a CSV file or a workbook.

        Parameters
        ----------
        path : str or PathLike
            A table with a plate column, and optional name, valid-from and valid-until columns.
            docs/watch-list.md lists the headers and the date formats.

        Returns
        -------
        WatchList

        Raises
        ------
        LabelError
            If the file is unreadable, or a row is invalid or ambiguous. The message names the row.
        """
        return cls(read_entries(path))

    def match_plate(self, plate: Plate, when: datetime | None = None) -> WatchListMatch | None:
        """Find the entry that a read shows.

        A doubtful character is resolved in favour of the list. A read with a confidence of 0.9 or more matches
        only its own text, with O equal to 0 and I equal to 1.

        Parameters
        ----------
        plate : Plate
            A result of the pipeline.
        when : datetime, optional
            The time at which the entry must be valid. By default now.

        Returns
        -------
        WatchListMatch or None
            None for a stranger.
        """
        when = when or datetime.now()
        if (alignment := self._find_alignment(plate, when)) is None:
            return None
        entries = self._get_valid_entries(alignment.key, when)
        # Of entries that differ only in homoglyphs, the one spelt as it was read is preferred.
        entry = max(entries, key=lambda entry: normalise_text(entry.text) == plate.text)
        return WatchListMatch(normalise_text(entry.text), entry.name, alignment.probability)

    def rescore_plate(self, plate: Plate, evidence: Evidence) -> Plate:
        """Replace a doubtful read by the listed plate that it matches now. See `Rescorer.rescore_plate`."""
        return apply_alignment(plate, self._find_alignment(plate, datetime.now()), evidence)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[WatchListEntry]:
        return iter(self._entries)

    def __repr__(self) -> str:
        return f"<WatchList of {len(self)} entries>"

    def _get_valid_entries(self, key: str, when: datetime) -> list[WatchListEntry]:
        return [entry for entry in self._index[key] if entry.is_valid_at(when)]

    def _find_alignment(self, plate: Plate, when: datetime) -> Alignment | None:
        positions, read_key = plate.positions or _rebuild_positions(plate), compute_key(plate.text)
        keys = {read_key: None}
        if plate.confidence < CLEAR_CONFIDENCE:
            keys |= dict.fromkeys(
                list_candidate_keys(positions, STRANGER_ODDS, compute_key, _MIN_CANDIDATE_PROBABILITY)
            )
        # The doubt that no character accounts for, such as a covered end, counts as one more position.
        character_confidence = math.prod(max(each.probabilities.values(), default=1) for each in positions)
        completeness = compute_posterior(plate.confidence / max(character_confidence, 1e-9), STRANGER_ODDS)
        alignments = []
        for key in keys:
            # An expired entry still competes, so that its vehicle is not taken for a valid neighbour's.
            if key in self._index:
                alignment = align_key(key, positions, STRANGER_ODDS, compute_key)
                min_probability = plate.confidence if key == read_key else 0.0
                probability = max(alignment.probability * completeness, min_probability)
                alignments.append(alignment._replace(probability=probability))
        best = select_alignment(alignments)
        return best if best and self._get_valid_entries(best.key, when) else None


def _rebuild_positions(plate: Plate) -> Sequence[Position]:
    """`Plate.from_dict` has no positions, but its alternatives give the rivals of the doubtful characters."""
    positions, start = [], 0
    for character in plate.characters:
        end = start + len(character.char)
        probabilities = {character.char: character.confidence}
        for text, confidence in plate.alternatives:
            if len(text) == len(plate.text) and (token := text[start:end]) != character.char:
                probabilities[token] = probabilities.get(token, 0.0) + confidence
        positions.append(Position(probabilities, 0, (0.0, 1.0)))
        start = end
    return positions
