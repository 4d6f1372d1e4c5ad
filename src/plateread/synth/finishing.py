"""The steps that all plates share: painting the rows, then the border, bolts, wear and holder."""

from dataclasses import replace

import cv2
import numpy as np

from plateread.geometry import Array, rectangle
from plateread.synth import texts
from plateread.synth.decor import Decorator
from plateread.synth.lettering import Line, compute_brightness, fill_box, mix_colours
from plateread.synth.truth import PlateTruth, RowTruth
from plateread.synth.typesetting import CHAR_HEIGHT, TypesetRow


def paint_row(decor: Decorator, row: TypesetRow, left: float, top: float) -> RowTruth:
    """Paint a row with its dividers and small print, with its text's top left at (`left`, `top`) pixels."""
    line = row.line
    for (start, end), divider in zip(line.gaps, row.dividers, strict=True):
        decor.draw_separator((left + start, top, left + end, top + line.height), divider)
    for text, (x0, y0, x1, y1) in row.labels:
        decor.draw_label(text, (left + x0, top + y0, left + x1, top + y1), decor.ink)
    _paint_line(decor, line, left, top)
    extents = row.extents or [(0.0, line.height)] * len(row.tokens)
    quads = [
        rectangle(left + x0, top + y0, x1 - x0, y1 - y0) for (x0, x1), (y0, y1) in zip(line.spans, extents, strict=True)
    ]
    return RowTruth("".join(row.tokens), rectangle(left, top, line.width, line.height), np.array(quads), row.tokens)


def _paint_line(decor: Decorator, line: Line, x: float, top: float) -> None:
    """Paint the number, often with the shadow and shine of embossing."""
    rng = decor.rng
    if rng.sample_bool(0.35):
        dx, dy = rng.sample_float(-1.6, 1.6), rng.sample_float(-1.6, 1.6)
        line.paint(decor.canvas, x + dx, top + dy, (0, 0, 0), rng.sample_float(0.15, 0.55))
        line.paint(decor.canvas, x - dx, top - dy, (255, 255, 255), rng.sample_float(0.1, 0.7))
    if rng.sample_bool(0.3):
        soft = cv2.GaussianBlur(line.mask, (0, 0), 0.9)
        cut = rng.sample_float(45, 150)
        line = replace(line, mask=cv2.addWeighted(soft, 3, soft, 0, 128 - 3 * cut))
    line.paint(decor.canvas, x, top, decor.ink)


def add_border_and_wear(decor: Decorator, text_top: float, text_bottom: float) -> None:
    """Randomly add a border, bolts and dirt. `text_top` and `text_bottom` are in pixels."""
    rng, (height, width) = decor.rng, decor.canvas.shape[:2]
    if rng.sample_bool(0.65):
        inset = rng.sample_int(0, 2)
        corner = (width - 1 - inset, height - 1 - inset)
        cv2.rectangle(decor.canvas, (inset, inset), corner, decor.ink, rng.choose([1, 1, 2]), cv2.LINE_AA)
    if rng.sample_bool(0.55):
        inset, radius = width * rng.sample_float(0.03, 0.3), rng.sample_float(1.5, 3.2)
        levels = [[text_top / 2], [text_top / 2, (text_bottom + height) / 2], [height / 2], [text_top], [text_bottom]]
        for y in rng.choose(levels):
            decor.draw_bolt(inset, y, radius)
            decor.draw_bolt(width - inset, y, radius)
    if rng.sample_bool(0.3):
        decor.draw_wear()


def mount_plate(decor: Decorator, truth: PlateTruth, overlap_factor: float = 1.0) -> tuple[Array, PlateTruth]:
    """Put the plate in a holder, which may carry a dealer's name and overlap the plate's margins.

    `overlap_factor` scales the probability of that overlap.
    """
    rng, (height, width) = decor.rng, decor.canvas.shape[:2]
    if rng.sample_bool(0.45):
        return decor.canvas, truth
    colour = rng.choose([rng.sample_colour(5, 50, 5)] * 2 + [rng.sample_colour(60, 255, 10)])
    rim, foot = rng.sample_int(1, 5), rng.choose([0, 0, 7, 10, 13, 16])
    canvas = cv2.copyMakeBorder(decor.canvas, rim, rim + foot, rim, rim, cv2.BORDER_CONSTANT, value=colour)
    contrast = mix_colours(colour, (255, 255, 255) if compute_brightness(colour) < 128 else (0, 0, 0), 0.8)
    holder, start = Decorator(rng, decor.case, canvas, colour, contrast), float(rim + height)
    if rng.sample_bool(overlap_factor * (0.6 if truth.rows[0].corners[0, 1] > 0.4 * CHAR_HEIGHT else 0.2)):
        start = rng.sample_float(truth.rows[-1].corners[2, 1] + rim, start)
        fill_box(canvas, 0, start, width + 2 * rim, canvas.shape[0], colour)
        brow = rim + rng.sample_float(0, truth.rows[0].corners[0, 1])
        fill_box(canvas, 0, 0, width + 2 * rim, brow, colour)
        holder.draw_words(texts.sample_phrase(rng, 2), (rim + 4.0, max(brow - 19, 2), width - 4.0, brow - 2), contrast)
    area = (rim + 4.0, max(start + 2, canvas.shape[0] - 20.0), width - 4.0, canvas.shape[0] - 2.0)
    holder.draw_words(texts.sample_phrase(rng, 4), area, contrast)
    return canvas, truth.transform(np.array([[1, 0, rim], [0, 1, rim], [0, 0, 1]], float))
