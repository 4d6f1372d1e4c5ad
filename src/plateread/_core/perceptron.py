"""A small multi-layer perceptron: fitted with scikit-learn, stored as arrays, evaluated with NumPy."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from plateread._core.blas import limit_blas_threads
from plateread.geometry import Array

_MIN_SAMPLE_PASSES, _MAX_EPOCHS = 100_000, 200
_MIN_WEIGHT = 1e-8


def compute_softmax(logits: Array) -> Array:
    """Convert `logits` (n, classes) to probabilities that sum to 1 in each row."""
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def compute_logits(arrays: Mapping[str, Array], features: Array) -> Array:
    """Evaluate the layers ``w0, b0, w1, ...`` of `arrays` on `features` (n, inputs), with ReLU between them."""
    with limit_blas_threads():
        for layer in range(int(arrays["layers"])):
            features = (np.maximum(features, 0) if layer else features) @ arrays[f"w{layer}"] + arrays[f"b{layer}"]
    return features


def predict(arrays: Mapping[str, Array], features: Array) -> Array:
    """Return class probabilities (n, classes) for `features` (n, inputs)."""
    return compute_softmax(compute_logits(arrays, features))


def fit(features: Array, classes: Array, hidden: Sequence[int], epochs: int, penalty: float) -> dict[str, Array]:
    """Train a classifier, and fold the standardisation of its inputs into the first layer.

    Parameters
    ----------
    features : array, shape (n, inputs)
    classes : int array, shape (n,)
        Consecutive class indices from 0.
    hidden : sequence of int
        The sizes of the hidden layers.
    epochs : int
        The number of epochs. Small datasets get more, to reach enough updates.
    penalty : float
        The L2 regularisation strength.

    Returns
    -------
    dict of str to array
        The model for `predict`.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    mean, std = features.mean(0), features.std(0) + np.float32(1e-2)
    scaled = (features - mean) / std
    epochs = max(epochs, min(_MIN_SAMPLE_PASSES // len(features), _MAX_EPOCHS))
    model = MLPClassifier(tuple(hidden), alpha=penalty, max_iter=epochs, random_state=0, warm_start=True)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        model.fit(scaled, classes)
        model.set_params(learning_rate_init=1e-4, max_iter=epochs // 3).fit(scaled, classes)
    weights, biases = list(model.coefs_), list(model.intercepts_)
    weights[0], biases[0] = weights[0] / std[:, None], biases[0] - (mean / std) @ weights[0]
    if model.n_outputs_ == 1:
        weights[-1], biases[-1] = np.pad(weights[-1], ((0, 0), (1, 0))), np.pad(biases[-1], (1, 0))
    # Weight decay leaves subnormal weights, which make multiplication very slow.
    arrays = {f"w{i}": np.where(np.abs(w) < _MIN_WEIGHT, 0, w) for i, w in enumerate(weights)}
    return arrays | {f"b{i}": b for i, b in enumerate(biases)} | {"layers": np.array(len(weights))}
