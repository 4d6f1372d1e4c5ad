"""The stream of returning vehicles of Russold, Nocker and Schöttle (section 4), drawn on demand."""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from plateread.decode.patterns import GAP
from plateread.geometry import Array
from plateread.results import normalise_text
from plateread.synth.lettering import typeset_line
from plateread.synth.sampler import RandomSampler
from plateread.synth.texts import sample_text
from plateread.synth.typefaces import CAP_HEIGHT, StrokeTypeface, Typeface

PATTERN = "[A-ZÄÖÜ]{2} [A-ZÄÖÜ]{2} ####"
WIDTH, HEIGHT = 1130, 340
_CHAR_HEIGHT, _CHAR_WIDTH = 165, 92  # pixels
_MAX_ROTATION_DEGREES, _MAX_BLUR_PIXELS, _NOISE_GREY_LEVELS = 2.0, 2.0, 60.0
_IMPULSE_NOISE_COUNT = 3000


class ReturningVehicles:
    """German-style plates, each of which appears in each cycle with some probability.

    Parameters
    ----------
    plates, cycles : int
        The numbers of distinct plates and of cycles.
    probability : float
        That a plate appears in a cycle.
    seed : int
    typeface : Typeface, optional
        The paper uses FE-Schrift. By default a stroke typeface.
    damage : float
        Extra blur and noise, from 0 (as in the paper) to 1 (few plates are legible).

    Attributes
    ----------
    plates : list of str
        The texts, with their gaps.
    appearances : ndarray of bool, shape (plates, cycles)

    Examples
    --------
    >>> text, image = next(ReturningVehicles(plates=20).cycle(0))
    >>> len(text), image.shape
    (8, (340, 1130, 3))
    """

    def __init__(
        self,
        plates: int = 1000,
        cycles: int = 183,
        probability: float = 0.25,
        seed: int = 0,
        typeface: Typeface | None = None,
        damage: float = 0.0,
    ) -> None:
        rng = RandomSampler([seed, 4])
        texts: dict[str, None] = {}
        while len(texts) < plates:
            texts[sample_text(rng, PATTERN)] = None
        self.plates = list(texts)
        self.appearances = rng.generator.random((plates, cycles)) < probability
        self._seed, self._damage, self._typeface = seed, damage, typeface or StrokeTypeface(1)
        # Each picture takes its noise from a different offset in one larger field.
        self._noise = (rng.generator.standard_normal((2 * HEIGHT, 2 * WIDTH), np.float32) * _NOISE_GREY_LEVELS).astype(
            np.int16
        )

    def cycle(self, number: int) -> Iterator[tuple[str, Array]]:
        """Yield the normalised text and a BGR image of each plate that appears in a cycle."""
        for i in np.flatnonzero(self.appearances[:, number]):
            yield normalise_text(self.plates[i]), self.picture(self.plates[i], number)

    def picture(self, text: str, occasion: int = 0) -> Array:
        """Return a BGR image of any text. `occasion` seeds its rotation, lighting and noise."""
        rng = RandomSampler([self._seed, occasion, *text.encode()])
        rotation = cv2.getRotationMatrix2D(
            (WIDTH / 2, HEIGHT / 2), rng.sample_float(-_MAX_ROTATION_DEGREES, _MAX_ROTATION_DEGREES), 1
        )
        picture = cv2.warpAffine(_draw_clean_plate(self._typeface, text), rotation, (WIDTH, HEIGHT), borderValue=(128,))
        picture = cv2.GaussianBlur(picture, (0, 0), rng.sample_float(0.1, _MAX_BLUR_PIXELS))
        if self._damage:
            picture = self._degrade_image(rng, picture)
        light = cv2.resize(rng.generator.uniform(130, 255, (2, 3)).astype(np.uint8), (WIDTH, HEIGHT))
        y, x = rng.sample_int(0, HEIGHT), rng.sample_int(0, WIDTH)
        lit = cv2.multiply(picture, light, scale=1 / 255)
        picture = cv2.add(lit, self._noise[y : y + HEIGHT, x : x + WIDTH], dtype=cv2.CV_8U)
        picture.flat[rng.generator.integers(0, picture.size, _IMPULSE_NOISE_COUNT)] = (
            rng.generator.integers(0, 2, _IMPULSE_NOISE_COUNT) * 255
        )
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)

    def _degrade_image(self, rng: RandomSampler, picture: Array) -> Array:
        small = cv2.resize(picture, None, fx=0.1, fy=0.1, interpolation=cv2.INTER_AREA).astype(np.float32)
        small = cv2.GaussianBlur(small, (0, 0), 0.3 + 2.2 * self._damage * rng.sample_float(0.3, 1))
        small += rng.generator.standard_normal(small.shape, np.float32) * 22 * self._damage
        return cv2.resize(small.clip(0, 255).astype(np.uint8), (WIDTH, HEIGHT))


@lru_cache(maxsize=8)
def _draw_clean_plate(typeface: Typeface, text: str) -> Array:
    cell = typeface.glyph("H").shape[1]
    stretch = _CHAR_WIDTH / _CHAR_HEIGHT * CAP_HEIGHT / cell
    line = typeset_line(
        [0.3 if char == GAP else typeface.glyph(char) for char in text], _CHAR_HEIGHT, stretch, 0.1, cell
    )
    picture = np.full((HEIGHT, WIDTH), 128, np.uint8)
    cv2.rectangle(picture, (10, 45), (WIDTH - 10, HEIGHT - 45), (255,), cv2.FILLED)
    cv2.rectangle(picture, (14, 49), (WIDTH - 14, HEIGHT - 49), (0,), 8)
    mask = cv2.resize(line.mask, (min(line.width, WIDTH - 100), len(line.mask)))
    y, x = (HEIGHT - mask.shape[0]) // 2, (WIDTH - mask.shape[1]) // 2
    picture[y : y + mask.shape[0], x : x + mask.shape[1]] &= ~mask
    return picture
