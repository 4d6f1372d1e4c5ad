import numpy as np
import pytest

from plateread.io.model_files import load_arrays
from plateread.recognise.window import extract_window_features, predict_frames

torch = pytest.importorskip("torch")

from plateread.train.networks.window import WindowNetwork, export_window_network, load_window_weights  # noqa: E402


def test_exported_arrays_reproduce_the_network(tmp_path):
    torch.manual_seed(0)
    strips = np.random.default_rng(0).integers(0, 256, (4, 32, 144), np.uint8)
    features = torch.from_numpy(np.array([extract_window_features(strip) for strip in strips]))
    network = WindowNetwork(5)
    logits, expected_edges = network.eval()(features)
    export_window_network(network, "ABC", tmp_path / "window.npz")
    probabilities, edges = predict_frames(load_arrays(tmp_path / "window.npz", "window"), features[0].numpy())
    np.testing.assert_allclose(probabilities, logits[0].softmax(1).detach(), atol=2e-3)
    np.testing.assert_allclose(edges, expected_edges[0].detach(), atol=0.05)


def test_an_exported_file_loads_into_another_network(tmp_path):
    original, loaded, features = WindowNetwork(5), WindowNetwork(5), torch.rand(2, 72, 36)
    export_window_network(original, "ABC", tmp_path / "window.npz")
    load_window_weights(loaded, tmp_path / "window.npz")
    torch.testing.assert_close(loaded(features), original(features), atol=0.01, rtol=0)


def test_export_rejects_an_alphabet_of_the_wrong_length(tmp_path):
    with pytest.raises(ValueError, match="must have 3 characters for this network, got 2"):
        export_window_network(WindowNetwork(5), "AB", tmp_path / "window.npz")
