import os

import cv2
import numpy as np
from helpers import run_python
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_opening

from plateread.detect.bits import WORD_BITS
from plateread.detect.labelling import AREA, RUN_COUNT, label_regions


def pack_masks(*masks):
    return np.packbits(masks, axis=2, bitorder="little").view(np.uint64)


def label_with_opencv(mask):
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)[2][1:]
    return [[x, y, x + w, y + h, area] for x, y, w, h, area in stats.tolist()]


@given(
    st.integers(0, 10**6),
    st.integers(1, 200),
    st.integers(1, 4),
    st.integers(0, 255),
    st.sampled_from([1, 3, 7]),
    st.sampled_from([2, 8, 256]),
)
def test_regions_agree_with_opencv(seed, height, word_count, threshold, blur, max_run_length):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, word_count * WORD_BITS), np.uint8)
    light = cv2.equalizeHist(cv2.blur(pixels, (blur, blur))) > threshold
    too_long = np.ones((1, max_run_length + 1), bool)
    expected = [row for mask in (light, ~light) for row in label_with_opencv(mask & ~binary_opening(mask, too_long))]
    assert sorted(label_regions(pack_masks(light, ~light), max_run_length, 1, 10**6)[:, : AREA + 1].tolist()) == sorted(
        expected
    )


def test_long_runs_are_discarded_and_adjacent_regions_retained():
    mask = np.zeros((30, WORD_BITS), bool)
    mask[4:6, 2:60] = mask[6:20, 10:13] = mask[6:20, 30:33] = mask[24:27, 5:8] = True
    regions = label_regions(pack_masks(mask), 20, 5, 25)
    assert regions[:, : AREA + 1].tolist() == [[10, 6, 13, 20, 42], [30, 6, 33, 20, 42]]
    assert regions[:, RUN_COUNT].tolist() == [14, 14]


def test_worst_case_patterns_pass_bounds_checks(tmp_path):
    code = """
import numpy as np
from plateread import Pipeline
from plateread.detect.labelling import label_regions
ys, xs = np.indices((203, 257))
board = ((xs + ys) % 2 * 255).astype(np.uint8)
print(len(label_regions(np.packbits(board[None, :, :256], axis=2, bitorder="little").view(np.uint64), 99, 1, 99)))
noise = np.random.default_rng(0).integers(0, 256, xs.shape)
bars = [(xs % dx < dx // 2) * (ys % dy > 0) * 255 for dx in (2, 4, 9) for dy in (8, 12, 300)]
print(sum(len(Pipeline().read(image.astype(np.uint8))) for image in (board, noise, *bars)))
"""
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python(code, env=environment).split() == [str(203 * 128), "0"]
