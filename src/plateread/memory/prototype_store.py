"""The table of known plates, and its file format."""

import math
import time
from typing import NamedTuple, Self

import numpy as np

from plateread.errors import ModelError
from plateread.geometry import Array
from plateread.io.model_files import ModelPath, load_arrays, save_arrays
from plateread.memory.appearance import APPEARANCE_SHAPE, SIGNATURE_LENGTH, compute_signatures

_KIND = "plate memory"
_OWNER_ONLY = 0o600
_AVERAGING_COUNT = 8
"""A prototype is the mean of about this many latest sightings, so it follows dirt and the seasons."""
_RECORD = np.dtype([("prototype", np.uint8, APPEARANCE_SHAPE), ("count", np.int64), ("last_seen", np.float64)])
_SIGNATURE_BATCH_SIZE = 2000


class Snapshot(NamedTuple):
    """The state of a store, without features: each text's sighting count and last time, and the maximum age."""

    versions: dict[str, tuple[int, float]]
    max_age_seconds: float


class PrototypeStore:
    """For each plate: a running prototype, how often and when it was learnt, and the recogniser's last read.

    Attributes
    ----------
    texts, read_texts : list of str
        The confirmed and the recognised text of each record.
    indices : dict of str to int
        The index of each confirmed text.
    records : ndarray
        Structured, with spare capacity after the first ``len(texts)`` rows. Times are Unix timestamps.
    max_age_seconds : float
        Infinite if nothing expires.
    """

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.read_texts: list[str] = []
        self.indices: dict[str, int] = {}
        self.records = np.zeros(0, _RECORD)
        self.max_age_seconds = math.inf
        self._signatures = np.zeros((0, SIGNATURE_LENGTH), np.float32)
        self._oldest_timestamp = math.inf

    def add_sightings(self, text: str, appearance: Array, read_text: str, timestamp: float, count: int = 1) -> None:
        """Average `count` sightings with this mean `appearance` into the record of `text`, which may be new."""
        index = self.indices.setdefault(text, len(self.texts))
        if index == len(self.texts):
            self.texts.append(text)
            self.read_texts.append(read_text)
            if index == len(self.records):
                added_capacity = index // 4 + 64
                self.records = np.concatenate([self.records, np.zeros(added_capacity, _RECORD)])
                self._signatures = np.pad(self._signatures, ((0, added_capacity), (0, 0)))
        prototype, previous_count, last_seen = self.records[index]
        weight = min(count / min(previous_count + count, _AVERAGING_COUNT), 1)
        prototype = np.rint((1 - weight) * prototype + weight * appearance)
        self.records[index] = prototype, previous_count + count, max(last_seen, timestamp)
        self._signatures[index], self.read_texts[index] = compute_signatures(prototype), read_text
        self._oldest_timestamp = min(self._oldest_timestamp, timestamp)

    def remove_text(self, text: str) -> bool:
        """Erase the record of `text`, and return whether there was one."""
        index = self.indices.pop(text, None)
        if index is None:
            return False
        last = len(self.texts) - 1
        self.records[index], self._signatures[index] = self.records[last], self._signatures[last]
        self.records[last], self._signatures[last] = 0, 0
        last_text, last_read_text = self.texts.pop(), self.read_texts.pop()
        if index != last:
            self.texts[index], self.read_texts[index], self.indices[last_text] = last_text, last_read_text, index
        return True

    def remove_expired(self, max_age_seconds: float = math.inf) -> int:
        """Erase the records older than `max_age_seconds` or the store's own limit, and return their number."""
        cutoff = time.time() - min(max_age_seconds, self.max_age_seconds)
        if self._oldest_timestamp >= cutoff:
            return 0
        expired = [self.texts[index] for index in np.flatnonzero(self.records["last_seen"][: len(self.texts)] < cutoff)]
        for text in expired:
            self.remove_text(text)
        self._oldest_timestamp = float(self.records["last_seen"][: len(self.texts)].min(initial=math.inf))
        return len(expired)

    def find_nearest(self, appearance: Array, count: int) -> list[int]:
        """Return the indices of the `count` prototypes most similar to `appearance`, in any order."""
        scores = self._signatures[: len(self.texts)] @ compute_signatures(appearance)
        return list(range(len(scores))) if len(scores) <= count else np.argpartition(scores, -count)[-count:].tolist()

    def take_snapshot(self) -> Snapshot:
        """Record the current state, as the base of a later `merge_changes`."""
        versions = zip(self.records["count"].tolist(), self.records["last_seen"].tolist(), strict=True)
        return Snapshot(dict(zip(self.texts, versions, strict=False)), self.max_age_seconds)

    def merge_changes(self, base: Snapshot, other: "PrototypeStore") -> None:
        """Apply the changes that led from `base` to `other`, and keep this store's own. A removal takes priority."""
        own_versions, other_versions = self.take_snapshot().versions, other.take_snapshot().versions
        cutoff = time.time() - other.max_age_seconds
        for text in base.versions.keys() - other_versions.keys():
            # A plate that only expired in the file stays if it has been learnt again here.
            if base.versions[text][1] >= cutoff or own_versions.get(text) == base.versions[text]:
                self.remove_text(text)
        for text, (count, last_seen) in other_versions.items() - base.versions.items():
            if text not in own_versions or own_versions[text] == base.versions.get(text):
                self.remove_text(text)
            else:
                count = max(count - base.versions.get(text, (0,))[0], 1)
            index = other.indices[text]
            self.add_sightings(text, other.records["prototype"][index], other.read_texts[index], last_seen, count)
        if self.max_age_seconds == base.max_age_seconds:
            self.max_age_seconds = other.max_age_seconds

    def save(self, path: ModelPath) -> None:
        """Write the file atomically, readable by its owner alone."""
        arrays = {
            "texts": np.array(self.texts, str),
            "reads_as": np.array(self.read_texts, str),
            "records": self.records[: len(self.texts)],
            "max_age": np.array(self.max_age_seconds),
        }
        save_arrays(path, _KIND, arrays, _OWNER_ONLY)

    @classmethod
    def load(cls, path: ModelPath) -> Self:
        """Read a file, with its expired records. Raise `ModelError` if it is missing or damaged."""
        arrays, store = load_arrays(path, _KIND), cls()
        if (
            arrays.keys() != {"texts", "reads_as", "records", "max_age"}
            or arrays["records"].dtype != _RECORD
            or not arrays["texts"].shape == arrays["reads_as"].shape == arrays["records"].shape
        ):
            raise ModelError(f"{path} is damaged: its arrays are not those of a plate memory")
        store.texts, store.read_texts = arrays["texts"].tolist(), arrays["reads_as"].tolist()
        store.records, store.max_age_seconds = arrays["records"], float(arrays["max_age"])
        store.indices = {text: index for index, text in enumerate(store.texts)}
        batches = np.array_split(store.records["prototype"], len(store.texts) // _SIGNATURE_BATCH_SIZE + 1)
        store._signatures = np.concatenate([compute_signatures(batch) for batch in batches])
        store._oldest_timestamp = float(store.records["last_seen"].min(initial=math.inf))
        return store
