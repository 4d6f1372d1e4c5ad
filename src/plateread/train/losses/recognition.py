"""Losses for networks that read a row as frames."""

import torch
from torch import Tensor
from torch.nn import functional

from plateread.recognise.strips import BLANK, HIDDEN_CLASS

_IGNORED = -100
_FRAME_WEIGHT, _EDGE_WEIGHT = 0.25, 0.015
_OUTLIER_LOSS = 10.0
"""A strip with this CTC loss has half the weight. Such strips are mostly illegible, and their gradients are noise."""
_TEMPERATURE = 2.0

Prediction = tuple[Tensor, Tensor]
"""Class logits (n, frames, classes) and edges (n, frames, 2)."""


def compute_recognition_loss(prediction: Prediction, labels: Tensor, edges: Tensor, strip_width: int) -> Tensor:
    """Return the CTC loss, plus the errors in each character's frame and edges where `edges` is not NaN."""
    logits, predicted_edges = prediction
    batch_size, frame_count, _ = logits.shape
    log_probabilities = logits.log_softmax(2)
    lengths = (labels != BLANK).sum(1)
    sequence_losses = functional.ctc_loss(
        log_probabilities.transpose(0, 1),
        labels,
        torch.full((batch_size,), frame_count),
        lengths.cpu(),
        blank=BLANK,
        reduction="none",
        zero_infinity=True,
    )
    is_known = ~edges[:, :1, 0].isnan()
    edges = edges.nan_to_num()
    owners, is_centre = _assign_frames(labels, edges.mean(2) * (frame_count / strip_width), frame_count)
    has_owner = (owners >= 0) & is_known
    owners = owners.clamp(min=0)
    targets = torch.where(is_centre, labels.gather(1, owners), torch.where(has_owner, _IGNORED, BLANK))
    targets = torch.where(is_known, targets, _IGNORED)
    frame_losses = functional.nll_loss(log_probabilities.flatten(0, 1), targets.flatten(), reduction="none")
    target_edges = edges.gather(1, owners[..., None].expand(-1, -1, 2))
    edge_errors = (predicted_edges - target_edges).abs().sum(2) * has_owner
    losses = sequence_losses + (_FRAME_WEIGHT * frame_losses.view_as(targets) + _EDGE_WEIGHT * edge_errors).sum(1)
    return (losses / (1 + sequence_losses.detach() / _OUTLIER_LOSS)).mean()


def _assign_frames(labels: Tensor, centres: Tensor, frame_count: int) -> tuple[Tensor, Tensor]:
    """Return for each frame the index of its character or -1, and whether it is that character's main frame.

    A character has the frame of its centre and, optionally, the next nearest. Crowded characters may share a frame,
    so each is pushed at least one frame past the one before it, or two if they are the same class.
    """
    steps = 1 + (labels == labels.roll(1, 1)).long()
    min_offsets = steps.cumsum(1) - steps[:, :1]
    nearest = (centres.long() - min_offsets).cummax(1).values + min_offsets
    second = torch.where(centres % 1 < 0.5, nearest - 1, nearest + 1)
    frames = torch.arange(frame_count, device=labels.device)[None, :, None]
    is_label = (labels != BLANK)[:, None]
    ranks, owners = ((2 * (frames == nearest[:, None]) + (frames == second[:, None])) * is_label).max(2)
    return torch.where(ranks > 0, owners, -1), ranks == 2


def restrict_prediction(prediction: Prediction, class_count: int) -> Prediction:
    """Keep the first `class_count` classes, and add the probability of the others to the hidden class."""
    logits, edges = prediction
    restricted = logits[..., :class_count].clone()
    restricted[..., HIDDEN_CLASS] = logits[..., HIDDEN_CLASS].logaddexp(logits[..., class_count:].logsumexp(2))
    return restricted, edges


def compute_distillation_loss(student: Prediction, teacher: Prediction) -> Tensor:
    """Return the divergence of `student` from `teacher`, softened so that the runners-up count too."""
    new, old = (functional.log_softmax(logits / _TEMPERATURE, 2) for logits in (student[0], teacher[0].detach()))
    divergence = functional.kl_div(new, old, reduction="batchmean", log_target=True) * _TEMPERATURE**2
    is_character = 1 - teacher[0].detach().softmax(2)[..., BLANK, None]
    return divergence + _EDGE_WEIGHT * ((student[1] - teacher[1].detach()).abs() * is_character).sum() / len(new)
