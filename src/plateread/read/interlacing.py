"""Stills from interlaced video, in which a moving plate's odd and even rows show it in two positions."""

import cv2

from plateread.photo import Photo

_SAMPLE_STEP = 4  # pixels along a row
_TILE_SIZE = 16  # samples of one field
_MIN_COMBING = 6.0  # grey levels, averaged over a tile
_MIN_COMBING_RATIO = 1.5


def extract_field_photo(photo: Photo) -> Photo | None:
    """Return the even rows of `photo` at its full size, or None if no region is combed.

    In a progressive image, adjacent rows differ less than rows two apart. Where the fields disagree, they differ more.
    """
    samples = photo.grey[:, ::_SAMPLE_STEP].copy()
    even, odd = samples[0:-2:2], samples[1:-1:2]
    tile_counts = [max(side // _TILE_SIZE, 1) for side in even.shape[::-1]]
    between_fields, within_field = (
        cv2.resize(cv2.absdiff(even, other), tile_counts, interpolation=cv2.INTER_AREA)
        for other in (odd, samples[2::2])
    )
    if (between_fields - _MIN_COMBING_RATIO * within_field).max() < _MIN_COMBING:
        return None
    return Photo(cv2.resize(photo.grey[::2], (photo.width, photo.height)))
