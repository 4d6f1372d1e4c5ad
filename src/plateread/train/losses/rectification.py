"""The loss of the rectifier's network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from plateread.rectify import windows
from plateread.train.data.windows import UNKNOWN

# The recogniser can skip an emblem that a row includes, but cannot read a character that it omits.
_TOO_SHORT_COST, _TOO_LONG_COST, _VERTICAL_COST = 2.2, 0.6, 1.6
_BINARY_LOGITS = [windows.IS_PLATE, windows.LIGHT_TEXT, windows.PARTLY_HIDDEN]
_BINARY_WEIGHTS = (2.0, 1.0, 2.0)


def compute_rectification_loss(network: nn.Module, batch: dict[str, Tensor]) -> Tensor:
    """Return the mean loss on a batch of `WindowDataset`."""
    quads, logits = network(batch["windows"].float())
    error_x, error_y = (quads - batch["quads"]).unbind(3)
    costs = torch.where(error_x * error_x.new_tensor([1, -1, -1, 1]) > 0, _TOO_SHORT_COST, _TOO_LONG_COST)
    costs[:, windows.PLATE] = 1
    errors = (error_x.abs() * costs + _VERTICAL_COST * error_y.abs()).mean(2) / 2
    # The logarithm makes near misses count for more than hopeless cases.
    loss = 2 * (errors.log1p() * batch["quad_weights"]).sum()
    binary, (row_counts, flips) = batch["classes"][:, :3], batch["classes"][:, 3:].unbind(1)
    weights = (binary != UNKNOWN) * logits.new_tensor(_BINARY_WEIGHTS)
    loss += functional.binary_cross_entropy_with_logits(
        logits[:, _BINARY_LOGITS], binary.clamp(min=0).float(), weights, reduction="sum"
    )
    row_logits = logits[:, [windows.TWO_ROWS, windows.THREE_ROWS]]
    for relative_logits, targets in ((row_logits, row_counts), (logits[:, windows.FIRST_FLIP :], flips)):
        all_logits = functional.pad(relative_logits, (1, 0))
        loss += functional.cross_entropy(all_logits, targets, ignore_index=UNKNOWN, reduction="sum")
    return loss / len(logits)
