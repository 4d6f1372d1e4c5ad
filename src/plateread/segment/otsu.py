"""Segmentation by Otsu's threshold, erosion and connected components (Conci et al., section 3)."""

from dataclasses import replace

import cv2
import numpy as np

from plateread._core.quantiles import compute_median, compute_quantile
from plateread.geometry import Array
from plateread.rectify.base import Row, Strip
from plateread.rectify.ink import extract_ink
from plateread.segment.base import Glyph, Segmenter
from plateread.segment.boxes import MARGIN, TEXT_HEIGHT, find_component_boxes, find_valley_boxes, select_characters

_OTSU_FACTORS = (1.0, 1.25, 0.8, 1.5)
# In character heights.
_SIDE_MARGIN = 1.0
_MAX_STROKE_LENGTH = 1.2
_MIN_SLOPE_BASELINE = 1.5


class OtsuSegmenter(Segmenter):
    """Level the row between its top and bottom lines, and segment it at several thresholds around Otsu's.

    Examples
    --------
    >>> from plateread import Photo
    >>> corners = [[268, 269], [406, 277], [406, 302], [268, 294]]
    >>> row = Row(Photo(cv2.imread("examples/sample.jpg")), np.float32(corners))
    >>> len(OtsuSegmenter().segment(row)[0])
    8
    """

    def segment(self, row: Row) -> list[list[Glyph]]:
        """Return each threshold's glyphs without clutter, then with it, then single glyphs between ink minima."""
        strip = _level_strip(row.strip(TEXT_HEIGHT, _SIDE_MARGIN, MARGIN / TEXT_HEIGHT))
        ink, threshold = extract_ink(strip)
        # Cropping to the text's band disconnects bolts and frames.
        ink = ink[MARGIN:-MARGIN]
        masks = [(ink > int(threshold * factor)).view(np.uint8) for factor in _OTSU_FACTORS]
        masks.append(cv2.erode(masks[0], np.ones((1, 3), np.uint8)))
        text = strip.pixels[MARGIN:-MARGIN, TEXT_HEIGHT : max(ink.shape[1] - TEXT_HEIGHT, TEXT_HEIGHT + 1)]
        is_dark = strip.pixels < (compute_quantile(text, 0.15) + compute_quantile(text, 0.75)) / 2
        profile = ink.sum(0, dtype=np.int32)
        unfiltered, scored = [], []
        for mask in masks:
            _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask)
            boxes = find_component_boxes(labels, statistics, statistics[:, 0].argsort(kind="stable"), profile)
            glyphs = [Glyph(strip, x0, labels[y0:y1, x0:x1] == key) for x0, x1, y0, y1, key in boxes.tolist()]
            indices, score = select_characters(boxes, ink, is_dark, float(strip.text_width))
            unfiltered.append(glyphs)
            scored.append((score, [glyphs[index] for index in indices.tolist()]))
        filtered = [glyphs for _, glyphs in sorted(scored, key=lambda pair: -pair[0])]
        return [*filtered, *unfiltered, *([glyph] for glyph in _split_at_valleys(strip, ink, masks[0]))]


def _level_strip(strip: Strip) -> Strip:
    """Shear and scale the strip vertically so that the characters fill the band between its margins."""
    ink, threshold = extract_ink(strip)
    height, width = ink.shape
    mask = (ink > int(threshold)).view(np.uint8)
    mask -= cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((1, round(_MAX_STROKE_LENGTH * TEXT_HEIGHT) | 1), np.uint8))
    boxes = [
        (x + w / 2, y + h / 2, h)
        for x, y, w, h, _ in cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
        if 0.7 < h / TEXT_HEIGHT < 1.3 and 0.06 < w / TEXT_HEIGHT < 1.6 and 0 < strip.along_row(x + w / 2) < 1
    ]
    if len(boxes) < 3:
        return strip
    # The Theil-Sen estimator, which ignores a few outliers.
    slopes = [
        (y - y0) / (x - x0) for x0, y0, _ in boxes for x, y, _ in boxes if x - x0 > _MIN_SLOPE_BASELINE * TEXT_HEIGHT
    ]
    slope = compute_median(slopes or [0])
    middle = compute_median([y - slope * x for x, y, _ in boxes])
    scale = compute_median([h for _, _, h in boxes]) / TEXT_HEIGHT
    matrix = np.array([[1, 0, 0], [slope, scale, middle - scale * height / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(strip.pixels, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return replace(strip, pixels=pixels)


def _split_at_valleys(strip: Strip, ink: Array, mask: Array) -> list[Glyph]:
    profile = cv2.GaussianBlur(ink.mean(0, np.float32) + ink.max(0), (1, 5), 0).ravel()
    valleys = np.flatnonzero((profile[1:-1] <= profile[:-2]) & (profile[1:-1] < profile[2:])) + 1
    boxes = {(box[0], box[1]): box for box in find_valley_boxes(ink, valleys, mask.any(0)).tolist()}
    return [Glyph(strip, x0, ink[y0:y1, x0:x1] >= threshold) for x0, x1, y0, y1, threshold in boxes.values()]
