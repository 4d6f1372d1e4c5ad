"""The PyTorch form of `WindowRecogniser`'s MLP, and its conversion to and from NumPy arrays."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from plateread.io.model_files import ModelPath, load_arrays, save_arrays
from plateread.recognise.strips import FIRST_CHARACTER
from plateread.recognise.window import CELL_SIZE, EDGE_UNIT, FEATURE_COUNT, MODEL_KIND, STRIP_SHAPE


class WindowNetwork(nn.Module):
    """An MLP on a sliding window of fixed features, and on their mean over the whole strip.

    Parameters
    ----------
    class_count : int
        The length of the alphabet, plus two for the blank and the hidden class.
    window_width : int
        In cells; an odd number.
    hidden_sizes : sequence of int
        The number of units in each hidden layer.

    Examples
    --------
    >>> logits, edges = WindowNetwork(41)(torch.zeros(2, 72, 36))
    >>> tuple(logits.shape), tuple(edges.shape)
    ((2, 36, 41), (2, 36, 2))
    """

    shape = STRIP_SHAPE

    def __init__(self, class_count: int, window_width: int = 9, hidden_sizes: Sequence[int] = (320, 256)) -> None:
        super().__init__()
        self.window_width = window_width
        sizes = (window_width * FEATURE_COUNT, *hidden_sizes)
        self.context = nn.Linear(FEATURE_COUNT, sizes[1], bias=False)
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in itertools.pairwise(sizes))
        self.classify = nn.Linear(sizes[-1], class_count)
        self.measure = nn.Linear(sizes[-1], 2)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Map features (n, 72, 36) to class logits (n, 36, class_count) and character edges (n, 36, 2) in pixels."""
        padded = functional.pad(features, (self.window_width // 2, self.window_width // 2))
        activations = padded.unfold(2, self.window_width, 1).permute(0, 2, 3, 1).flatten(2)
        activations = (self.layers[0](activations) + self.context(features.mean(2))[:, None]).relu()
        for layer in self.layers[1:]:
            activations = layer(activations).relu()
        centres = (torch.arange(features.shape[2], device=features.device)[:, None] + 0.5) * CELL_SIZE
        return self.classify(activations).float(), centres + self.measure(activations).float() * EDGE_UNIT


def export_window_network(network: WindowNetwork, alphabet: str, path: ModelPath) -> None:
    """Write a model file for `WindowRecogniser`, with float16 weights.

    Parameters
    ----------
    network : WindowNetwork
        The trained network, on any device. It is not modified.
    alphabet : str
        The characters of the classes that follow the blank and the hidden class.
    path : str or path-like
        The `.npz` file to write.

    Raises
    ------
    ValueError
        If the length of `alphabet` does not match the network's class count.
    """
    expected_length = network.classify.out_features - FIRST_CHARACTER
    if len(alphabet) != expected_length:
        raise ValueError(f"alphabet must have {expected_length} characters for this network, got {len(alphabet)}")
    state = {name: tensor.detach().float().cpu().numpy() for name, tensor in network.state_dict().items()}
    arrays = {"context": state["context.weight"].T}
    for index in range(len(network.layers)):
        arrays[f"w{index}"], arrays[f"b{index}"] = state[f"layers.{index}.weight"].T, state[f"layers.{index}.bias"]
    last = len(network.layers)
    arrays[f"w{last}"] = np.concatenate([state["classify.weight"], state["measure.weight"]]).T
    arrays[f"b{last}"] = np.concatenate([state["classify.bias"], state["measure.bias"]])
    weights = {name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}
    save_arrays(path, MODEL_KIND, weights | {"layers": last + 1, "alphabet": alphabet})


def load_window_weights(network: WindowNetwork, path: ModelPath) -> None:
    """Copy the weights of the model file at `path` into a `network` of the same shape."""
    arrays, last = load_arrays(path, MODEL_KIND), len(network.layers)
    state = {"context.weight": arrays["context"].T}
    for name, key in (("weight", "w"), ("bias", "b")):
        state |= {f"layers.{index}.{name}": arrays[f"{key}{index}"].T for index in range(last)}
        state[f"classify.{name}"], state[f"measure.{name}"] = np.split(arrays[f"{key}{last}"].T, [-2])
    network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
