"""A model's calibration: logistic regression weights on the features of `decode.features`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from plateread._core.probability import compute_sigmoid
from plateread.errors import ModelError
from plateread.io.model_files import MODEL_DIRECTORY, ModelPath

TABLE_PATH = MODEL_DIRECTORY / "calibration.json"
METADATA_KEY = "calibration"


@dataclass(frozen=True)
class Calibration:
    """Weights by feature name. A feature without a weight is ignored, so new features leave old models unchanged.

    Attributes
    ----------
    weights : mapping of str to float
    key : str or None
        The model's entry in ``models/calibration.json``.
    model_path : path or None
        The ONNX file whose metadata overrides that entry.
    """

    weights: Mapping[str, float]
    key: str | None = field(default=None, compare=False)
    model_path: ModelPath | None = field(default=None, compare=False)

    def predict_probability(self, features: Mapping[str, float]) -> float:
        """Apply the weights to `features`."""
        return compute_sigmoid(sum([weight * features.get(name, 0) for name, weight in self.weights.items()]))


def load_calibration(
    key: str, model_path: ModelPath | None = None, metadata: Mapping[str, str] | None = None
) -> Calibration:
    """Load a model's calibration from its ONNX `metadata`, or else from entry `key` of the shipped table.

    A key that is not in the table yet has no weights, and the decoder then uses the stage's raw probabilities.
    """
    if not metadata or METADATA_KEY not in metadata:
        return Calibration(_load_table().get(key, {}), key, model_path)
    try:
        weights = {name: float(weight) for name, weight in json.loads(metadata[METADATA_KEY]).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"{model_path} has invalid {METADATA_KEY!r} metadata") from error
    return Calibration(weights, key, model_path)


@cache
def _load_table() -> dict[str, dict[str, float]]:
    return dict(json.loads(TABLE_PATH.read_text("utf-8")))
