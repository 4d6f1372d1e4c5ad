"""Seeded random sampling of scalars, choices and colours."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")
Colour = tuple[float, float, float]


class RandomSampler:
    """A NumPy `generator`, with methods that are faster than its own for single values."""

    def __init__(self, seed: int | Sequence[int]) -> None:
        self.generator = np.random.default_rng(seed)
        self._sample_unit = self.generator.random

    def sample_bool(self, probability: float) -> bool:
        return self._sample_unit() < probability

    def sample_float(self, low: float, high: float) -> float:
        return low + (high - low) * self._sample_unit()

    def sample_log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self._sample_unit())

    def sample_int(self, low: int, high: int) -> int:
        """Return an integer from `low` to `high`, both included."""
        return low + int((high - low + 1) * self._sample_unit())

    def sample_normal(self, sigma: float) -> float:
        return float(self.generator.standard_normal()) * sigma

    def choose(self, options: Sequence[T]) -> T:
        return options[int(len(options) * self._sample_unit())]

    def iter_choices(self, options: Sequence[T]) -> Iterator[T]:
        while True:
            yield self.choose(options)

    def choose_skewed(self, options: Sequence[T]) -> T:
        return options[int(len(options) * self._sample_unit() ** 1.8)]

    def sample_colour(self, low: float = 0, high: float = 255, tint: float = 60) -> Colour:
        """Return a BGR colour with a brightness from `low` to `high`, each channel within `tint` of it."""
        grey = self.sample_float(low, high)
        blue, green, red = (min(max(grey + self.sample_float(-tint, tint), 0), 255) for _ in range(3))
        return blue, green, red
