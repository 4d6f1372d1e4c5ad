import pickle

import numpy as np
import pytest

from plateread import ModelError
from plateread._core.onnx_network import OnnxNetwork
from plateread.io.model_files import MODEL_DIRECTORY

RECOGNISER_PATH = MODEL_DIRECTORY / "recogniser.onnx"


def test_bound_buffers_give_the_same_outputs_as_run_batch_and_do_not_alias():
    network = OnnxNetwork(RECOGNISER_PATH, "reader")
    shape = network._session.get_inputs()[0].shape[2:]
    images = np.random.default_rng(0).normal(size=(3, *shape)).astype(np.float32)
    results = [network.run(images[0]), network.run(images[1]), pickle.loads(pickle.dumps(network)).run(images[2])]
    for image, outputs in zip(images, results, strict=True):
        for output, expected in zip(outputs, network.run_batch(image[None, None]), strict=True):
            np.testing.assert_allclose(output, expected[0], atol=1e-4)


def test_another_kind_is_rejected():
    with pytest.raises(ModelError, match="not a plateread locator file"):
        OnnxNetwork(RECOGNISER_PATH, "locator")


@pytest.mark.parametrize("field", [b"format_version", b"images"])
def test_invalid_utf8_in_a_model_raises_model_error(tmp_path, capsys, field):
    (path := tmp_path / "corrupt.onnx").write_bytes(RECOGNISER_PATH.read_bytes().replace(field, b"\xff" + field[1:], 1))
    with pytest.raises(ModelError, match="damaged"):
        OnnxNetwork(path, "reader")
    assert capsys.readouterr().out == ""
