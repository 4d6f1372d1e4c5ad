"""Muon for the inner convolutions, which learns more from each step than AdamW; AdamW for the rest."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

_DECAY, _MOMENTUM, _MAX_GRADIENT_NORM = 0.05, 0.95, 2.0
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 5
_CLASSIFIER_SCALE = 4.0
"""The factor on a recogniser's last layer's learning rate: each of several hundred classes is seen rarely."""
_ADAM_STEP = 0.2
"""The usual root mean square of AdamW's steps, which Muon's are scaled to so that they share a learning rate."""


class Optimiser:
    """Updates the parameters of `network` that are not frozen."""

    def __init__(self, network: nn.Module) -> None:
        self._parameters = [p for p in network.parameters() if p.requires_grad]
        classifiers = {p for name, p in network.named_parameters() if p.requires_grad and "classify." in name}
        others = [p for p in self._parameters if not _is_inner_kernel(p) and p not in classifiers]
        groups = [
            {
                "params": [p for p in self._parameters if p in classifiers],
                "weight_decay": 0.0,
                "scale": _CLASSIFIER_SCALE,
            },
            {"params": [p for p in others if p.ndim > 1], "weight_decay": _DECAY},
            {"params": [p for p in others if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self.parts = (
            torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True),
            _Muon([p for p in self._parameters if _is_inner_kernel(p) and p not in classifiers]),
        )

    def step(self, learning_rate: float) -> None:
        nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM, foreach=True)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = learning_rate * group.get("scale", 1)
            part.step()


class _Muon(torch.optim.Optimizer):
    """PyTorch's own always works in half precision, and emulating that can take over half of a step."""

    def __init__(self, kernels: Sequence[Tensor]) -> None:
        super().__init__(kernels, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            direction = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
            size = group["lr"] * _ADAM_STEP * math.sqrt(max(direction.shape))
            kernel.mul_(1 - group["lr"] * _DECAY).sub_(
                orthogonalise_matrix(direction).reshape(kernel.shape), alpha=size
            )


def orthogonalise_matrix(matrix: Tensor) -> Tensor:
    """Return a matrix with the same singular vectors, and singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise_matrix(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = (matrix / matrix.norm().clamp(min=1e-7)).to(torch.bfloat16 if matrix.is_cuda else matrix.dtype)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


def _is_inner_kernel(parameter: Tensor) -> bool:
    """Return whether `parameter` is a convolution or a wide dense layer between hidden layers."""
    return parameter.shape[1] > 4 if parameter.ndim == 4 else parameter.ndim == 2 and min(parameter.shape) >= 256
