"""Plate detection by groups of characters (Lee and Choi 2010)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from plateread.detect.base import Candidate, Detector
from plateread.errors import SettingsError
from plateread.geometry import Array
from plateread.photo import Photo

# In pixels, at each pyramid level.
_MIN_HEIGHT, _MAX_HEIGHT = 7, 52
_MAX_RUN_LENGTH = 22
_PERCENTILE_WINDOW_SIZE = 25


class _LevelGroups(NamedTuple):
    """The group and member tables of one polarity at one pyramid level, in full-resolution pixels."""

    groups: Array
    members: Array
    light_text: bool


class CharacterGroupDetector(Detector):
    """Detect rows of character-like regions, light or dark, at every scale.

    Parameters
    ----------
    thresholds : sequence of float
        Ascending binarisation thresholds, in local mean absolute deviations from the local mean.
    min_characters : int
        The minimum number of characters in a group.
    max_candidates : int
        The maximum number of groups in an image of up to one megapixel. The limit grows with larger images.
    percentiles : sequence of float, optional
        The paper's thresholds, used instead of `thresholds`: percentiles of the notch-filtered image's
        histogram, such as ``(70, 80, 90, 95)``. Dark characters use 100 minus each value.

    Raises
    ------
    SettingsError
        If `percentiles` is empty or has a value outside [50, 100).

    Examples
    --------
    >>> from plateread.io.images import load_image
    >>> candidate = CharacterGroupDetector().detect(Photo(load_image("examples/sample.jpg")))[0]
    >>> len(candidate.characters), candidate.light_text
    (8, False)
    """

    supports_cropping = True

    def __init__(
        self,
        thresholds: Sequence[float] = (0.22, 0.62, 1.12),
        min_characters: int = 3,
        max_candidates: int = 80,
        percentiles: Sequence[float] | None = None,
    ) -> None:
        if percentiles is not None and not (len(percentiles) and all(50 <= value < 100 for value in percentiles)):
            raise SettingsError(f"percentiles must be one or more values in [50, 100), got {percentiles!r}")
        self.thresholds = thresholds
        self.min_characters = min_characters
        self.max_candidates = max_candidates
        self.percentiles = percentiles

    def detect(self, photo: Photo) -> list[Candidate]:
        """Return the groups in `photo` by descending score, each with its character table and polarity."""
        from plateread.detect import grouping

        max_count = round(self.max_candidates * photo.candidate_limit_scale)
        levels = list(self._iter_level_groups(photo))
        if not levels:
            return []
        groups = np.concatenate([level.groups for level in levels])
        sources = np.repeat(np.arange(len(levels)), [len(level.groups) for level in levels])
        polarities = np.array([level.light_text for level in levels])[sources]
        order = np.argsort(-groups[:, grouping.SCORE], kind="stable")
        kept = grouping.suppress_duplicate_groups(groups, polarities, order, max_count)
        groups, candidates = groups[kept], []
        quads, headers = groups[:, grouping.CORNERS :].reshape(-1, 4, 2), groups[:, : grouping.CORNERS].tolist()
        for quad, (first, count, score), source in zip(quads, headers, sources[kept].tolist(), strict=True):
            _, members, light_text = levels[source]
            candidates.append(Candidate(quad, score, members[int(first) : int(first + count)], light_text))
        return candidates

    def _iter_level_groups(self, photo: Photo) -> Iterator[_LevelGroups]:
        # These modules import Numba, which a pipeline that never calls this detector must not pay for.
        from plateread.detect import bits, grouping, labelling, notch

        level = 0
        while min(photo.height, photo.width) >> level > _MIN_HEIGHT + 2:
            if self.percentiles is None:
                polarity_masks = notch.threshold_by_deviation(photo, level, self.thresholds)
            else:
                percentiles = sorted(self.percentiles)
                polarity_masks = notch.threshold_by_percentile(photo, level, percentiles, _PERCENTILE_WINDOW_SIZE)
            for light_text, masks in zip((False, True), polarity_masks, strict=True):
                regions = labelling.label_regions(masks, _MAX_RUN_LENGTH, _MIN_HEIGHT, _MAX_HEIGHT)
                characters = grouping.select_characters(regions, masks.shape[1], masks.shape[2] * bits.WORD_BITS)
                groups, members = grouping.chain_characters(*characters, max(self.min_characters, 2), 1 << level)
                if len(groups):
                    yield _LevelGroups(groups, members, light_text)
            level += 1
