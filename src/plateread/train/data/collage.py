"""Collages: new plates pasted together from the characters of a few real ones.

A network soon memorises a hundred plates. Their shuffled characters can only be recognised by their shapes.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from plateread.geometry import Array, rectangle
from plateread.photo import Photo
from plateread.rectify import Row
from plateread.synth.sampler import RandomSampler
from plateread.synth.truth import PlateTruth, RowTruth
from plateread.synth.views import View
from plateread.train.data.strips import measure_edges

_TEXT_HEIGHT = 26  # pixels
_SIDE_MARGIN, _TOP_MARGIN, _CHARACTER_MARGIN = 1.6, 0.5, 0.08  # character heights
_REPLACE_PROBABILITY, _ERASE_PROBABILITY = 0.6, 0.3  # shares of the characters, and of the rows
_UNIFORM_PROBABILITY = 0.3
_BACKGROUND_PERCENTILE = 75  # percentile of the tones around a character


class _UprightRow(NamedTuple):
    """A row upright and dark on light, each character's left and right, and its grey levels' mean and deviation."""

    tokens: tuple[str, ...]
    pixels: Array
    spans: Array
    mean: float
    deviation: float

    def get_columns(self, index: int) -> slice:
        left, right = self.spans[index]
        margin = _CHARACTER_MARGIN * _TEXT_HEIGHT
        start = max(round(left - margin), 0)
        return slice(start, max(round(right + margin), start + 3))


def _iter_upright_rows(view: View) -> Iterator[_UprightRow]:
    assert view.truth
    for row in view.truth.rows:
        if len(row.characters):
            in_photo = Row(Photo(view.pixels), row.corners, view.truth.light_text)
            strip = in_photo.strip(_TEXT_HEIGHT, _SIDE_MARGIN, _TOP_MARGIN)
            spans = measure_edges(row.characters, row.corners, strip)
            spans = spans.clip(0, strip.pixels.shape[1] - 4)
            top, side = (round(margin * _TEXT_HEIGHT) for margin in (_TOP_MARGIN, _SIDE_MARGIN))
            text_area = strip.pixels[top:-top, side : 1 - side]
            yield _UprightRow(row.tokens, strip.pixels, spans, float(text_area.mean()), float(text_area.std()) + 1)


def iter_collages(rng: RandomSampler, views: Sequence[View]) -> Iterator[View]:
    """Yield real rows with most characters replaced by others of their kind, so that formats hold apart from gaps.

    Views whose characters' positions are unknown are yielded unchanged.
    """
    rows = [row for view in views for row in _iter_upright_rows(view)]
    if not rows:
        yield from rng.iter_choices(views)
    by_char: dict[str, list[tuple[_UprightRow, int]]] = defaultdict(list)
    by_role: dict[tuple[bool, bool], list[str]] = defaultdict(list)
    for row in rows:
        for index, char in enumerate(row.tokens):
            by_char[char].append((row, index))
            by_role[char.isdigit(), index == 0].append(char)
    distinct = {role: sorted(set(chars)) for role, chars in by_role.items()}
    while True:
        host = rng.choose(rows)
        pixels, text = host.pixels.astype(np.float32), list(host.tokens)
        for index, char in enumerate(host.tokens):
            if rng.sample_bool(_REPLACE_PROBABILITY):
                choices = distinct if rng.sample_bool(_UNIFORM_PROBABILITY) else by_role
                donor, donor_index = rng.choose(by_char[rng.choose(choices[char.isdigit(), index == 0])])
                text[index] = (
                    donor.tokens[donor_index] if _paste_character(pixels, host, index, donor, donor_index) else char
                )
        if len(text) > 3 and rng.sample_bool(_ERASE_PROBABILITY):
            # Otherwise the recogniser learns where characters usually are, and finds them in a short plate's gaps.
            start = rng.sample_int(1, len(text) - 2)
            for index in range(start, min(start + rng.sample_int(1, 2), len(text) - 1)):
                _erase_character(pixels, host, index)
                text[index] = ""
        top, spans = _TOP_MARGIN * _TEXT_HEIGHT, itertools.compress(host.spans, text)
        characters = np.array([rectangle(left, top, right - left, _TEXT_HEIGHT) for left, right in spans])
        corners = characters[[0, -1, -1, 0], range(4)]
        truth = PlateTruth((RowTruth("".join(text), corners, characters, tuple(filter(None, text))),), corners, False)
        yield View(pixels.clip(0, 255).astype(np.uint8), truth)


def _paste_character(pixels: Array, host: _UprightRow, index: int, donor: _UprightRow, donor_index: int) -> bool:
    """Paste a character in the host's tones, unless it is far too wide or too thin for the position."""
    target, glyph = pixels[:, host.get_columns(index)], donor.pixels[:, donor.get_columns(donor_index)]
    width_ratio = np.median(np.diff(host.spans)) / np.median(np.diff(donor.spans))
    if not 0.72 < target.shape[1] / (glyph.shape[1] * width_ratio) < 1.4:
        return False
    glyph = (cv2.resize(glyph, target.shape[::-1]) - np.float32(donor.mean)) * (
        host.deviation / donor.deviation
    ) + host.mean
    _blend_patch(target, glyph)
    return True


def _erase_character(pixels: Array, host: _UprightRow, index: int) -> None:
    """Paint a character out with the ground's tone at each height."""
    columns = host.get_columns(index)
    nearby = host.pixels[:, max(columns.start - _TEXT_HEIGHT, 0) : columns.stop + _TEXT_HEIGHT]
    _blend_patch(
        pixels[:, columns], cv2.blur(np.percentile(nearby, _BACKGROUND_PERCENTILE, axis=1, keepdims=True), (1, 7))
    )


def _blend_patch(target: Array, patch: Array) -> None:
    ys, xs = (np.minimum(np.arange(extent), np.arange(extent)[::-1]) + 1.0 for extent in target.shape)
    opacity = np.outer(((ys - 0.6 * _TOP_MARGIN * _TEXT_HEIGHT) / 3).clip(0, 1), (xs / 2).clip(0, 1))
    target += opacity * (patch - target)
