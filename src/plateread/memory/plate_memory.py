"""Learning, matching and forgetting whole plates (after Russold, Nocker and Schöttle 2024)."""

import math
import threading
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from plateread.decode.tokens import get_token_class
from plateread.errors import ImageError, ModelError, SettingsError
from plateread.geometry import Array
from plateread.io.images import ImageLike
from plateread.io.model_files import ModelPath
from plateread.memory.appearance import compute_similarity, extract_appearance
from plateread.memory.base import Evidence, Rescorer
from plateread.memory.prototype_store import PrototypeStore
from plateread.memory.scoring import (
    MAX_TEXT_LENGTH,
    MIN_MATCH_CONFIDENCE,
    Alignment,
    align_key,
    apply_alignment,
    select_alignment,
)
from plateread.memory.shared_file import SharedFile
from plateread.rectify.base import Layout
from plateread.results import Plate, normalise_text

if TYPE_CHECKING:
    from plateread.pipeline import Pipeline

_NEAREST_COUNT, _SHORTLIST_LENGTH = 12, 3
# The odds of a stranger are 1 at the similarity of unrelated plates, and fall tenfold with each step above it.
_UNRELATED_SIMILARITY, _SIMILARITY_STEP, _MIN_STRANGER_ODDS = 0.2, 0.14, 0.012
_APPEARANCE_ONLY_SIMILARITY = 0.8
_MIN_ERASURE_INTERVAL_SECONDS = 60.0


@dataclass(frozen=True)
class Match:
    """A known plate's text, and the probability that it is the one in the image."""

    text: str
    confidence: float


class KnownPlate(NamedTuple):
    """A plate in the memory: its text, how many times it was learnt, and when last."""

    text: str
    times: int
    last_seen: datetime


class PlateMemory(Rescorer):
    """Known plates, each as its text and a running mean of its features.

    It can be shared between threads, and several processes can share its file. It holds no pixels, but plate
    numbers and the times at which they were seen are still personal data.

    Parameters
    ----------
    max_age : timedelta, optional
        A plate that has not been learnt for this long is erased. By default nothing expires.
    pipeline : Pipeline, optional
        Reads the crops given to `learn` and `match`. By default ``Pipeline()``, created by the first such call.
        Rescoring does not use it.

    Examples
    --------
    >>> import cv2
    >>> from plateread import Pipeline
    >>> x, y, width, height = Pipeline().read("examples/sample.jpg")[0].box
    >>> crop = cv2.imread("examples/sample.jpg")[y : y + height, x : x + width]
    >>> memory = PlateMemory(max_age=timedelta(days=90))
    >>> memory.learn(crop, "KA PL 2468")
    >>> memory.match(crop).text
    'KAPL2468'
    """

    def __init__(self, max_age: timedelta | None = None, *, pipeline: "Pipeline | None" = None) -> None:
        self.pipeline = pipeline
        self._store, self._lock = PrototypeStore(), threading.RLock()
        self._files: dict[Path, SharedFile] = {}
        self._current_file: SharedFile | None = None
        self._is_erasure_pending, self._next_erasure_time = False, 0.0
        self.max_age = max_age

    @property
    def max_age(self) -> timedelta | None:
        """The maximum age. Raising it does not restore plates that have expired."""
        seconds = self._store.max_age_seconds
        return timedelta(seconds=seconds) if math.isfinite(seconds) else None

    @max_age.setter
    def max_age(self, max_age: timedelta | None) -> None:
        if max_age is not None and not (isinstance(max_age, timedelta) and max_age > timedelta(0)):
            raise SettingsError(f"max_age must be a positive timedelta, not {max_age!r}")
        with self._lock:
            self._refresh_store().max_age_seconds = max_age.total_seconds() if max_age else math.inf

    def learn(self, crop: ImageLike, text: str, when: datetime | None = None) -> None:
        """Add a sighting of a plate whose text has been confirmed.

        Parameters
        ----------
        crop : ImageLike
            An image that shows little but the plate.
        text : str
            The confirmed text, with any letter case and separators.
        when : datetime, optional
            The time of the sighting. By default now.

        Raises
        ------
        SettingsError
            If `text` has no letters or digits, or more than 20.
        ImageError
            If `crop` is unreadable or blank.
        """
        normalised = normalise_text(text)
        if not 0 < len(normalised) <= MAX_TEXT_LENGTH:
            raise SettingsError(f"a plate's text needs 1 to {MAX_TEXT_LENGTH} letters and digits, not {text[:60]!r}")
        plate, appearance = self._read_crop(crop)
        if appearance is None or not appearance.any():
            raise ImageError("the crop is blank, or has no row of text")
        read_text = (plate.changed_from or plate.text) if plate else ""
        with self._lock:
            timestamp = when.timestamp() if when else time.time()
            self._refresh_store().add_sightings(normalised, appearance, read_text, timestamp)

    def match(self, crop: ImageLike) -> Match | None:
        """Find the known plate that a crop shows.

        Parameters
        ----------
        crop : ImageLike
            An image that shows little but the plate.

        Returns
        -------
        Match or None
            None for a stranger.
        """
        plate, appearance = self._read_crop(crop)
        alignment = None if appearance is None else self._find_alignment(plate, appearance)
        return Match(alignment.key, alignment.probability) if alignment else None

    def extract_features(self, layout: Layout) -> Array:
        """Compute the plate's appearance. See `Rescorer.extract_features`."""
        return extract_appearance(layout)

    def rescore_plate(self, plate: Plate, evidence: Evidence) -> Plate:
        """Confirm a read, or correct one whose confidence is below 0.9. See `Rescorer.rescore_plate`."""
        if evidence.features is None:
            return plate
        return apply_alignment(plate, self._find_alignment(plate, evidence.features), evidence)

    def forget(self, text: str) -> bool:
        """Erase a plate from the memory, and at once from the file last saved or loaded.

        Parameters
        ----------
        text : str
            The plate, with any letter case and separators.

        Returns
        -------
        bool
            Whether the plate was known.
        """
        with self._lock:
            was_known = self._refresh_store().remove_text(normalise_text(text))
            if self._current_file:
                was_known |= self._current_file.erase_records([normalise_text(text)])
            return was_known

    def expire(self, max_age: timedelta) -> int:
        """Erase old plates once. The file follows at the next `save`.

        Parameters
        ----------
        max_age : timedelta
            Plates not learnt for this long are erased.

        Returns
        -------
        int
            The number of plates erased.
        """
        with self._lock:
            return self._refresh_store().remove_expired(max_age.total_seconds())

    def save(self, path: ModelPath) -> None:
        """Write the memory to a file that only its owner can read. An interruption leaves the previous file whole.

        Parameters
        ----------
        path : str or PathLike
            If this memory has loaded or saved that file before, the plates that other processes have since
            learnt are kept, and those that they have forgotten stay forgotten. Any other file is replaced.
        """
        with self._lock:
            self._refresh_store()
            target = Path(path).resolve()
            file = self._files.get(target) or SharedFile(target)
            file.save_store(self._store)
            self._current_file = self._files[target] = file

    @classmethod
    def load(cls, path: ModelPath, *, pipeline: "Pipeline | None" = None) -> Self:
        """Open a saved memory, and erase its expired plates from the file.

        The memory follows the changes that other processes make to the file.

        Parameters
        ----------
        path : str or PathLike
            A file written by `save`.
        pipeline : Pipeline, optional
            As for the constructor.

        Returns
        -------
        PlateMemory

        Raises
        ------
        ModelError
            If the file is missing, damaged or from a newer release.
        """
        memory, file = cls(pipeline=pipeline), SharedFile(Path(path).resolve())
        memory._store, memory._current_file, memory._files[file.path] = file.load_store(), file, file
        memory._refresh_store()
        return memory

    def __len__(self) -> int:
        with self._lock:
            return len(self._refresh_store().texts)

    def __contains__(self, text: str) -> bool:
        with self._lock:
            return normalise_text(text) in self._refresh_store().indices

    def __iter__(self) -> Iterator[KnownPlate]:
        with self._lock:
            versions = sorted(self._refresh_store().take_snapshot().versions.items())
        return (KnownPlate(text, count, datetime.fromtimestamp(seen, UTC)) for text, (count, seen) in versions)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    def _refresh_store(self) -> PrototypeStore:
        """Apply other processes' changes and expiry. The caller holds the lock."""
        file = self._current_file
        try:
            if file:
                file.pull_changes(self._store)
        except ModelError as error:
            warnings.warn(f"the plate memory keeps its last valid state: {error}", stacklevel=1)
        self._is_erasure_pending |= self._store.remove_expired() > 0
        # Rewriting a large file for every expiring plate would stall reading.
        if file and self._is_erasure_pending and time.time() >= self._next_erasure_time:
            self._is_erasure_pending, self._next_erasure_time = False, time.time() + _MIN_ERASURE_INTERVAL_SECONDS
            try:
                file.erase_records()
            except (OSError, ModelError) as error:
                warnings.warn(f"cannot erase the expired plates from {file.path}: {error}", stacklevel=1)
        return self._store

    def _read_crop(self, crop: ImageLike) -> tuple[Plate | None, Array | None]:
        if self.pipeline is None:
            from plateread.pipeline import Pipeline

            self.pipeline = Pipeline()
        explanation = self.pipeline.explain_crop(crop)
        record = next((each for each in (*explanation.accepted, *explanation.attempts) if each.layout), None)
        return (record.plate, extract_appearance(record.layout)) if record and record.layout else (None, None)

    def _build_shortlist(self, read_texts: list[str], appearance: Array) -> list[tuple[str, str, Array]]:
        """Return the text, last read and prototype of the plates closest to the read."""
        from rapidfuzz.distance import Levenshtein

        with self._lock:
            store = self._refresh_store()
            indices = {store.indices[text] for text in read_texts if text in store.indices}
            indices.update(store.find_nearest(appearance, _NEAREST_COUNT))
            distances = sorted(
                (
                    0
                    if store.read_texts[index] == read_texts[0]
                    else Levenshtein.distance(store.texts[index], read_texts[0]),
                    index,
                )
                for index in indices
            )
            return [
                (store.texts[index], store.read_texts[index], store.records["prototype"][index].copy())
                for distance, index in distances[:_SHORTLIST_LENGTH]
                if distance <= min(distances[0][0] + 2, 0.6 * len(store.texts[index]))
            ]

    def _find_alignment(self, plate: Plate | None, appearance: Array) -> Alignment | None:
        """Return the best known plate. It has no characters if it was matched by appearance alone."""
        read_texts = [plate.changed_from or plate.text, *(each.text for each in plate.alternatives)] if plate else [""]
        alignments = []
        for text, last_read_text, prototype in self._build_shortlist(read_texts, appearance):
            mean_similarity, min_similarity = compute_similarity(appearance, prototype)
            step_count = ((mean_similarity + min_similarity) / 2 - _UNRELATED_SIMILARITY) / _SIMILARITY_STEP
            stranger_odds = min(max(10**-step_count, _MIN_STRANGER_ODDS), 1)
            alignment = align_key(_fold_scripts(text), plate.positions if plate else (), stranger_odds, _fold_scripts)
            is_usual_misread = alignment.probability < MIN_MATCH_CONFIDENCE and last_read_text in read_texts
            if is_usual_misread and min_similarity > _APPEARANCE_ONLY_SIMILARITY:
                alignment = Alignment(text, min_similarity)
            alignments.append(alignment._replace(key=text))
        return select_alignment(alignments)


def _fold_scripts(text: str) -> str:
    return text if text.isascii() else "".join(map(get_token_class, text))
