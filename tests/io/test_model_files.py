import numpy as np
import pytest

from plateread import ModelError
from plateread.io.model_files import load_arrays, load_versioned_arrays, save_arrays


def test_each_kind_has_its_own_format_version(tmp_path):
    save_arrays(tmp_path / "new.npz", "example", {"weights": [1, 2]}, version=2)
    version, arrays = load_versioned_arrays(tmp_path / "new.npz", "example", max_version=2)
    assert (version, arrays["weights"].tolist()) == (2, [1, 2])
    with pytest.raises(ModelError, match="format version 2; upgrade"):
        load_arrays(tmp_path / "new.npz", "example")


@pytest.mark.parametrize("replacement", [b"{'descr': '<f8 ", b"{'descr': (((((", b"{'descr': '\xff\xfe8'"])
def test_a_corrupt_array_header_raises_model_error(tmp_path, replacement):
    save_arrays(path := tmp_path / "model.npz", "example", {"weights": np.zeros(5000)})
    path.write_bytes(path.read_bytes().replace(b"{'descr': '<f8'", replacement))
    with pytest.raises(ModelError, match="damaged"):
        load_arrays(path, "example")
