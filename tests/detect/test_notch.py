import os
import shutil

import cv2
import numpy as np
from helpers import ROOT, run_python
from hypothesis import given
from hypothesis import strategies as st

from plateread import Photo
from plateread.detect.notch import threshold_by_deviation, threshold_by_percentile


def compute_masks(grey, thresholds):
    """Return the dark and light masks, each (thresholds, height, width)."""
    words = threshold_by_deviation(Photo(grey), 0, thresholds)
    return np.unpackbits(words.view(np.uint8), axis=3, bitorder="little").astype(bool)


def test_masks_are_invariant_to_illumination():
    strokes = np.tile(np.arange(256) % 8 < 2, (40, 1))
    light = np.where(np.arange(40) < 20, 1.0, 0.15)[:, None]
    dark, _ = compute_masks((np.where(strokes, 60, 220) * light).astype(np.uint8), [0.6])
    for rows in (slice(0, 12), slice(28, 40)):
        assert np.array_equal(dark[0, rows, 8:-8], strokes[rows, 8:-8])


def test_horizontal_lines_and_smooth_shading_give_empty_masks():
    ys, xs = np.indices((80, 200))
    assert not compute_masks((xs + (ys % 6 < 2) * 50).astype(np.uint8), [0.2]).any()


@given(st.integers(0, 10**6), st.integers(4, 70), st.integers(4, 200))
def test_masks_are_nested_disjoint_and_within_the_image(seed, height, width):
    grey = cv2.blur(np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8), (1, 5))
    masks = compute_masks(grey, [0.2, 0.6, 1.1])
    assert not (masks[:, 1:] & ~masks[:, :-1]).any()
    assert not (masks[0] & masks[1]).any()
    assert not masks[..., width:].any()


def test_percentile_masks_hold_the_requested_fractions_despite_shading():
    noise = np.random.default_rng(0).normal(0, 20, (120, 150))
    grey = (noise + np.linspace(70, 180, 150)).clip(0, 255).astype(np.uint8)
    words = threshold_by_percentile(Photo(grey), 0, [70, 90], window_size=15)
    dark, light = np.unpackbits(words.view(np.uint8), axis=3, bitorder="little").astype(bool)
    for masks in (dark, light):
        for columns in (slice(0, 75), slice(75, 150)):
            np.testing.assert_allclose(masks[..., columns].mean((1, 2)), [0.3, 0.1], atol=0.02)
        assert not masks[..., 150:].any()
    assert noise[dark[1, :, :150]].max() < 0 < noise[light[1, :, :150]].min()


def test_a_changed_helper_module_invalidates_the_compiled_cache(tmp_path):
    package = shutil.copytree(
        ROOT / "src" / "plateread", tmp_path / "plateread", ignore=shutil.ignore_patterns("__pycache__", "models")
    )
    code = """
import numpy as np
from plateread import Photo
from plateread.detect.notch import threshold_by_deviation
stripes = np.tile(np.arange(64) % 8 < 2, (8, 1)).astype(np.uint8) * 200
print(threshold_by_deviation(Photo(stripes), 0, [0.5])[1, 0, 4, 0])
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_OPT": "0"}
    before = int(run_python(code, env=environment, cwd=tmp_path))
    helpers = package / "detect" / "bits.py"
    helpers.write_text(helpers.read_text().replace('icmp_unsigned(">"', 'icmp_unsigned("<="'))
    assert int(run_python(code, env=environment, cwd=tmp_path)) == before ^ (2**64 - 1)
