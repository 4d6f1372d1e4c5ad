"""A recogniser that applies what it learnt from a user's photos only to plates that look like theirs."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from plateread.geometry import Array
from plateread.train.networks.recognisers import LineNetwork

SHARED_LAYER_COUNT = 5
"""The layers that still see the strip's height. They do most of the arithmetic, so both networks share them."""
_SECTION_COUNT, _BATCH_SIZE = 4, 50
_INVERSE_REGULARISATION = 0.003  # scikit-learn's C: the gate has more weights than a user has plates
_MAX_TUNED_WEIGHT = 0.8
"""The general network always keeps some weight, for the characters that the user's photos seldom show."""


class GatedRecogniser(nn.Module):
    """Blends two networks' outputs by how much a strip resembles the user's own.

    Parameters
    ----------
    general, tuned : LineNetwork
        The network before and after training, with identical shared layers.
    own_strips, other_strips : list of ndarray, each of shape (1, height, width)
        The user's plates and general ones, to which the gate is fitted.
    """

    def __init__(
        self, general: LineNetwork, tuned: LineNetwork, own_strips: list[Array], other_strips: list[Array]
    ) -> None:
        super().__init__()
        self.body = general.body[:SHARED_LAYER_COUNT]
        self.heads = nn.ModuleList(network.copy_from_layer(SHARED_LAYER_COUNT) for network in (general, tuned))
        batches = torch.from_numpy(np.stack(own_strips + other_strips)).float().split(_BATCH_SIZE)
        with torch.no_grad():
            styles = torch.cat([_summarise_style(self.body(batch)) for batch in batches])
        self.gate = _fit_gate(styles.numpy(), np.arange(len(styles)) < len(own_strips))

    def forward(self, strips: Tensor) -> tuple[Tensor, ...]:
        features = self.body(strips)
        weight = _MAX_TUNED_WEIGHT * self.gate(_summarise_style(features)).sigmoid()[..., None]
        general, tuned = (head(features) for head in self.heads)
        return tuple(old + weight * (new - old) for old, new in zip(general, tuned, strict=True))


def _summarise_style(features: Tensor) -> Tensor:
    """Return the mean features at each height and in each section of the row: typeface and layout, but not text."""
    by_section = features.mean(2).unflatten(2, (_SECTION_COUNT, -1)).mean(3)
    return torch.cat([features.mean(3).flatten(1), by_section.flatten(1)], 1)


def _fit_gate(styles: Array, is_own: Array) -> nn.Linear:
    scaler = StandardScaler().fit(styles)
    model = LogisticRegression(C=_INVERSE_REGULARISATION, class_weight="balanced", max_iter=300)
    model.fit(scaler.transform(styles), is_own)
    gate, weights = nn.Linear(styles.shape[1], 1), model.coef_ / scaler.scale_
    gate.load_state_dict(
        {"weight": torch.tensor(weights), "bias": torch.tensor(model.intercept_ - weights @ scaler.mean_)}
    )
    return gate
