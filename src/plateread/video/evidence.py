"""What a track's frames show of its text, and the one plate that they add up to."""

from collections import Counter
from dataclasses import replace

import numpy as np

from plateread.geometry import Array, compute_bounding_box, measure_quad, scale_parallelogram
from plateread.photo import Photo
from plateread.read import PlateReader
from plateread.recognise.base import Reading
from plateread.recognise.pooling import pool_readings
from plateread.results import CLEAR_CONFIDENCE, Location, Plate, merge_homoglyphs
from plateread.video.frames import Frame
from plateread.video.fusion import FUSED_PLATE_WIDTH, Patch, fuse_patches
from plateread.video.observation import Observation

_MAX_READ_COUNT = 16
_MAX_PATCH_COUNT = 24
_MIN_PATCH_COUNT, _MIN_LARGE_PATCH_COUNT = 3, 8
"""Fusing a large plate only removes noise, which takes more crops."""
_MIN_QUALITY_GAIN = 1.1  # over the worst of `_MAX_PATCH_COUNT` crops, for a new one to replace it
_MIN_READ_SPACING_SECONDS = 0.1
"""Reads of one text that are closer in time are the same evidence, and only the best is kept."""
_FUSION_GROWTH, _ILLEGIBLE_FUSION_GROWTH = 2, 4
"""Crops are fused again when their number has grown by this factor, which bounds the cost for each frame."""
_MAX_FUSION_INTERVAL = 50  # crops
_FINAL_FUSION_CONFIDENCE = 0.8  # a last fusion does not change the text of a better read
_CROP_SCALE = (1.1, 1.2)
ILLEGIBLE_CONFIDENCE = 0.05


def compute_legibility(plate: Plate | None) -> float:
    """Return the confidence of `plate` without the doubt between O and 0 or I and 1, which no frame would settle."""
    if plate is None:
        return 0.0
    text = merge_homoglyphs(plate.text)
    return plate.confidence + sum(each.confidence for each in plate.alternatives if merge_homoglyphs(each.text) == text)


class TrackEvidence:
    """The best reads and crops of one plate, in bounded memory.

    Attributes
    ----------
    text : str
        The text with the most votes, or an empty string if none was read.
    confirmed_fused_text : str
        The text of the last two fusions if they agree, or an empty string.
    crop : ndarray or None
        The BGR pixels of the best frame.
    """

    def __init__(self, reader: PlateReader) -> None:
        self._reader = reader
        self.text = ""
        self.confirmed_fused_text = ""
        self.crop: Array | None = None
        self._frame_shape: tuple[int, ...] = ()
        self._last_corners: Array = np.zeros(0)
        self._reads: list[Observation] = []
        self._votes: dict[str, float] = {}
        self._clear_counts: Counter[str] = Counter()
        self._patches: list[tuple[float, Patch]] = []
        self._patch_count = self._fused_patch_count = 0
        self._fused_read: Observation | None = None
        self._plate: Plate | None = None
        self._is_stale = False

    @property
    def best_confidence(self) -> float:
        """The confidence of the best single read of `text`."""
        return self._reads[0].confidence if self._reads else 0.0

    @property
    def clear_count(self) -> int:
        """The number of frames that showed `text` clearly."""
        return self._clear_counts[self.text]

    def add_observation(self, observation: Observation, frame: Frame | None) -> None:
        """Add `observation`, and its pixels if `frame`, in which it was made, is given."""
        if observation.text:
            self._add_vote(observation)
        # A followed plate is a new view too if it has moved, since the pixel grid then samples it differently.
        is_new_view = observation.is_new_read or not np.array_equal(observation.corners, self._last_corners)
        self._last_corners = observation.corners
        if frame is None or not (is_new_view or self.crop is None):
            return
        grey = frame.photo.grey
        self._frame_shape = grey.shape
        if self.crop is None or (self._reads and self._reads[0] is observation):
            box = compute_bounding_box(scale_parallelogram(observation.corners, *_CROP_SCALE), grey.shape)
            self.crop = frame.cut_crop(box)
        if self.best_confidence < CLEAR_CONFIDENCE:
            self._add_patch(observation, grey)

    def compute_plate(self, is_final: bool = False) -> Plate | None:
        """Return the plate that all the evidence shows. With `is_final`, the newest crops are fused too."""
        if self._is_stale:
            self._plate, self._is_stale = self._decode_reads(), False
        if self._is_fusion_due(is_final):
            previous, self._fused_read = self._fused_read, self._read_fused_patches()
            is_repeated = previous and self._fused_read and previous.text == self._fused_read.text
            self.confirmed_fused_text = previous.text if previous and is_repeated else ""
            self._fused_patch_count = self._patch_count
            self._plate = self._decode_reads()
        return self._plate

    def _is_fusion_due(self, is_final: bool) -> bool:
        count, fused_count = self._patch_count, self._fused_patch_count
        if count < max(fused_count + 1, _MIN_PATCH_COUNT) or self.best_confidence >= CLEAR_CONFIDENCE:
            return False
        if is_final:
            return self.best_confidence < _FINAL_FUSION_CONFIDENCE
        if not fused_count:
            return count >= _MIN_LARGE_PATCH_COUNT or measure_quad(self._patches[0][1].corners)[0] < FUSED_PLATE_WIDTH
        is_legible = self._fused_read and self._fused_read.confidence >= ILLEGIBLE_CONFIDENCE
        growth = _FUSION_GROWTH if is_legible else _ILLEGIBLE_FUSION_GROWTH
        return count >= min(growth * fused_count, fused_count + _MAX_FUSION_INTERVAL)

    def _add_patch(self, observation: Observation, grey: Array) -> None:
        quality = observation.probability * measure_quad(observation.corners)[0]
        if len(self._patches) < _MAX_PATCH_COUNT or quality > _MIN_QUALITY_GAIN * self._patches[-1][0]:
            self._patches.append((quality, Patch.from_frame(grey, observation.corners)))
            self._patches = sorted(self._patches, key=lambda entry: -entry[0])[:_MAX_PATCH_COUNT]
            self._patch_count += 1

    def _add_vote(self, observation: Observation) -> None:
        text, votes = observation.text, self._votes
        votes[text] = votes.get(text, 0.0) + observation.confidence**2
        self._clear_counts[text] += compute_legibility(observation.record.plate) >= CLEAR_CONFIDENCE
        if len(votes) > 4 * _MAX_READ_COUNT:
            kept = {*sorted(votes, key=votes.__getitem__)[-_MAX_READ_COUNT:], text, *(r.text for r in self._reads)}
            self._votes = votes = {each: votes[each] for each in votes if each in kept}
            self._clear_counts = Counter({each: self._clear_counts[each] for each in votes})
        leading_text = max(votes, key=votes.__getitem__)
        if leading_text == self.text and not observation.is_new_read:
            return
        self.text, self._is_stale = leading_text, True
        ranked = sorted([*self._reads, observation], key=lambda read: (read.text != leading_text, -read.confidence))
        self._reads = []
        for read in ranked[:_MAX_READ_COUNT]:
            if not any(_is_same_evidence(read, other) for other in self._reads):
                self._reads.append(read)

    def _read_fused_patches(self) -> Observation | None:
        fused = fuse_patches([patch for _, patch in self._patches])
        quality, anchor = self._patches[0]
        probability = quality / measure_quad(anchor.corners)[0]
        location = Location.from_corners(fused.corners, min(probability, 1.0), fused.pixels.shape)
        (record,) = self._reader.read_locations(Photo(fused.pixels), [location], min_confidence=0)
        corners = anchor.corners + anchor.offset
        read = Observation(0.0, corners, probability, record.drop_pixels(), None, 0.0, fused.offset, fused.scale)
        return read if read.text else None

    def _decode_reads(self) -> Plate | None:
        plates = []
        if self._reads:
            plates.append(self._pool_reads())
        if self._fused_read and self._fused_read.record.plate and self.best_confidence < CLEAR_CONFIDENCE:
            plates.append(self._fused_read.map_plate(self._fused_read.record.plate, self._frame_shape))
        return max(filter(None, plates), key=compute_legibility, default=None)

    def _pool_reads(self) -> Plate | None:
        anchor = self._reads[0]
        shape = len(anchor.record.readings), len(anchor.text)
        reads = [read for read in self._reads if (len(read.record.readings), len(read.text)) == shape]
        if len(reads) == 1:
            plate = anchor.record.plate
        else:
            # A mean, not a product: frames share their errors, so many alike prove no more than one.
            counts = Counter(read.text for read in reads)
            weights = [read.confidence**2 * self._votes[read.text] / counts[read.text] + 1e-9 for read in reads]
            readings = [
                pool_readings([_align_reading(row, rows[0]) for row in rows], weights)
                for rows in zip(*(read.record.readings for read in reads), strict=True)
            ]
            plate = self._reader.decode_readings(readings, anchor.record)
        return plate and anchor.map_plate(plate, self._frame_shape)


def _is_same_evidence(first: Observation, second: Observation) -> bool:
    return first.text == second.text and abs(first.read_timestamp - second.read_timestamp) < _MIN_READ_SPACING_SECONDS


def _align_reading(reading: Reading, anchor: Reading) -> Reading:
    """Stretch `reading` so that its first and last characters lie on those of `anchor`."""
    centres, targets = (each.spans[each.probabilities.sum(1) > 0.5].mean(1) for each in (reading, anchor))
    if len(centres) != len(targets) or len(centres) < 2 or centres[-1] <= centres[0]:
        return reading
    stretch = (targets[-1] - targets[0]) / (centres[-1] - centres[0])
    return replace(reading, spans=targets[0] + (reading.spans - centres[0]) * stretch)
