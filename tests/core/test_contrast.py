import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from plateread._core.contrast import level_contrast


def by_the_formula(pixels):
    detail = pixels - uniform_filter(pixels.astype(float), 25, mode="mirror")
    return detail / (uniform_filter(np.abs(detail), 25, mode="mirror") + 1.5)


@pytest.mark.parametrize("shape", [(48, 128), (32, 144), (24, 94), (5, 3), (1, 1), (30, 2000)])
def test_levelling_matches_the_formula_at_any_size_and_the_greatest_contrast(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for pixels in (noise, (noise > 127) * np.uint8(255), noise[::-1, ::-1]):
        np.testing.assert_allclose(level_contrast(pixels), by_the_formula(pixels), atol=1e-5)


def test_exposure_drops_out():
    bars = np.tile(np.array([0, 0, 0, 1, 1], np.uint8), (32, 30))
    assert np.array_equal(level_contrast(bars * 100), level_contrast(bars * 100 + 150))
    np.testing.assert_allclose(level_contrast(bars * 100), level_contrast(bars * 200), rtol=0.02)
    assert not level_contrast(np.full((32, 144), 255, np.uint8)).any()
