import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plateread._core.quantiles import compute_quantile


@given(st.lists(st.integers(0, 255), min_size=1), st.floats(0, 1))
def test_quantiles_agree_with_numpy(values, fraction):
    assert compute_quantile(np.array(values, np.uint8), fraction) == pytest.approx(np.quantile(values, fraction))
