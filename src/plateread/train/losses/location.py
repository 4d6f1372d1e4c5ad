"""The loss of the locator's two networks. The second trains on the first one's current proposals."""

import torch
from torch import Tensor
from torch.nn import functional

from plateread.locate import network_inputs as inputs
from plateread.train.networks.locator import LocatorNetworks

_PROPOSAL_COUNT, _TRUTH_COUNT = 4, 1  # context windows for each scene
_MIN_TARGET_SIGMA = 4.0  # pixels
_UNLABELLED_PLATE_RATE = 0.03
"""The assumed share of real photos' plate-like regions that are unlabelled plates, which bounds their loss."""


def compute_location_loss(networks: LocatorNetworks, batch: dict[str, Tensor]) -> Tensor:
    """Return the loss on a batch of `SceneDataset`."""
    scenes, corners = _mirror_scenes(batch["scenes"].float(), batch["corners"])
    halved = functional.avg_pool2d(scenes, 2)
    predictions = networks.proposal(inputs.encode_brightness(halved / 255))
    with torch.autocast(scenes.device.type, enabled=False):
        boxes = _enclose_corners(corners)
        proposal_loss = _compute_proposal_loss(predictions, boxes / 2, batch["is_present"])
        with torch.no_grad():
            proposals = torch.cat([2 * select_proposals(predictions), _jitter_boxes(boxes[:, :_TRUTH_COUNT])], 1)
            windows = cut_context_windows(scenes, halved, proposals)
    logits, predicted_corners = networks.context(windows)
    logits, predicted_corners = logits.view(len(scenes), -1), predicted_corners.view(len(scenes), -1, 4, 2)
    return proposal_loss + _compute_context_loss(logits, predicted_corners, proposals, corners, batch)


def _mirror_scenes(scenes: Tensor, corners: Tensor) -> tuple[Tensor, Tensor]:
    """Mirror half of the scenes."""
    is_mirrored = torch.rand(len(scenes), 1, 1, 1, device=scenes.device) < 0.5
    mirrored = torch.stack([scenes.shape[3] - corners[..., 0], corners[..., 1]], 3)[:, :, [1, 0, 3, 2]]
    return torch.where(is_mirrored, scenes.flip(3), scenes), torch.where(is_mirrored, mirrored, corners)


def _enclose_corners(corners: Tensor) -> Tensor:
    """Return boxes (..., 4) as centre x, centre y, width and height."""
    low, high = corners.amin(-2), corners.amax(-2)
    return torch.cat([(low + high) / 2, (high - low).clamp(min=1)], -1)


def _get_cell_centres(predictions: Tensor) -> Tensor:
    ys, xs = (torch.arange(count, device=predictions.device) + 0.5 for count in predictions.shape[1:3])
    return torch.cartesian_prod(ys, xs).flip(1) * inputs.CELL_SIZE


def _compute_proposal_loss(predictions: Tensor, boxes: Tensor, is_present: Tensor) -> Tensor:
    """Return a focal loss against a Gaussian on each plate, plus the box error in the cells near its centre."""
    offsets = boxes[:, None, :, :2] - _get_cell_centres(predictions)[None, :, None]  # (n, cells, plates, 2)
    sigmas = (0.17 * boxes[:, None, :, 2:]).clamp(min=_MIN_TARGET_SIGMA)
    heat = (-0.5 * ((offsets / sigmas) ** 2).sum(3)).exp()
    heat = heat / heat.amax(1, keepdim=True).clamp(min=0.3)
    sizes = boxes[..., 2:].amax(2)
    scene_size = predictions.shape[1] * inputs.CELL_SIZE
    is_inside = ((boxes[..., :2] > 0) & (boxes[..., :2] < scene_size)).all(2)
    is_target = is_present & is_inside & (sizes >= inputs.MIN_PLATE_SIZE) & (sizes <= inputs.MAX_PLATE_SIZE)
    is_ignored = is_present & ~is_target & (sizes < 1.5 * inputs.MAX_PLATE_SIZE)
    targets, owners = (heat * is_target[:, None]).max(2)
    weights = ((heat * is_ignored[:, None]).amax(2) < 0.05) | (targets > 0.05)

    predictions = predictions.flatten(1, 2)
    errors = functional.binary_cross_entropy_with_logits(predictions[..., 0], targets, reduction="none")
    score_loss = (errors * (predictions[..., 0].sigmoid() - targets) ** 2 * weights).sum()
    target_offsets = offsets.gather(2, owners[..., None, None].expand(-1, -1, 1, 2))[:, :, 0]
    target_sizes = boxes[..., 2:].gather(1, owners[..., None].expand(-1, -1, 2))
    offset_errors = (predictions[..., 1:3] * inputs.CELL_SIZE - target_offsets).abs() / target_sizes.clamp(min=8)
    size_errors = (predictions[..., 3:] - (target_sizes / inputs.BOX_UNIT).log()).abs()
    box_weights = targets * (targets > 0.1)
    box_loss = ((2 * offset_errors + size_errors).sum(2) * box_weights).sum() / box_weights.sum().clamp(min=1)
    return 2 * score_loss / is_target.sum().clamp(min=1) + box_loss


def select_proposals(predictions: Tensor) -> Tensor:
    """Return the boxes of each scene's highest local maxima."""
    logits = predictions[..., 0] + 0.3 * torch.randn_like(predictions[..., 0])
    is_peak = logits == functional.max_pool2d(logits, 3, 1, 1)
    indices = torch.where(is_peak, logits, -torch.inf).flatten(1).topk(_PROPOSAL_COUNT).indices
    chosen = predictions.flatten(1, 2).gather(1, indices[..., None].expand(-1, -1, 5))
    centres = _get_cell_centres(predictions)[indices] + chosen[..., 1:3] * inputs.CELL_SIZE
    return _jitter_boxes(torch.cat([centres, chosen[..., 3:].clamp(-2.5, 1.2).exp() * inputs.BOX_UNIT], 2), 0.04)


def _jitter_boxes(boxes: Tensor, sigma: float = 0.12) -> Tensor:
    noise, sizes = torch.randn_like(boxes) * sigma, boxes[..., 2:]
    return torch.cat([boxes[..., :2] + noise[..., :2] * sizes, sizes * (1.4 * noise[..., 2:3]).exp()], 2)


def cut_context_windows(scenes: Tensor, halved: Tensor, proposals: Tensor) -> Tensor:
    """Return standardised windows (n * proposals, 1, height, width), sampled as `Photo.cut` samples them."""
    ys, xs = (
        torch.arange(extent, device=scenes.device) + 0.5 - extent / 2
        for extent in (inputs.WINDOW_HEIGHT, inputs.WINDOW_WIDTH)
    )
    scales = proposals[..., 2:].amax(2)[..., None, None] / inputs.WINDOW_PLATE_SIZE
    points = proposals[:, :, None, :2] + torch.cartesian_prod(ys, xs).flip(1) * scales
    grid, mean = points * (2 / scenes.shape[3]) - 1, halved.mean((2, 3), keepdim=True)
    fine, coarse = (functional.grid_sample(level - mean, grid, align_corners=False)[:, 0] for level in (scenes, halved))
    windows = torch.where(scales[..., 0] > 1.7, coarse, fine).view(-1, 1, inputs.WINDOW_HEIGHT, inputs.WINDOW_WIDTH)
    deviation, mean = torch.std_mean(windows, (2, 3), keepdim=True)
    return (windows - mean) / (deviation + inputs.WINDOW_NOISE_FLOOR)


def _compute_context_loss(
    logits: Tensor, predicted_corners: Tensor, proposals: Tensor, corners: Tensor, batch: dict[str, Tensor]
) -> Tensor:
    boxes, sizes = _enclose_corners(corners)[:, None], proposals[..., 2:].amax(2, keepdim=True)
    plate_sizes = boxes[..., 2:].amax(3)
    margins = torch.maximum(boxes[..., 2:], 0.3 * plate_sizes[..., None])
    distances = ((proposals[:, :, None, :2] - boxes[..., :2]).abs() / margins).amax(3)  # 0.5 is the plate's edge
    distances = torch.where(batch["is_present"][:, None], distances, torch.inf)
    size_errors = (sizes / plate_sizes).log().abs()
    owners = (distances + 0.5 * size_errors).argmin(2, keepdim=True)
    is_positive = ((distances < 0.42) & (size_errors < 0.5)).gather(2, owners)[..., 0]
    is_negative = ~((distances < 0.75) & (size_errors < 0.9)).any(2) & (sizes[..., 0] > 8)
    is_positive &= sizes[..., 0] > 1.6 * inputs.MIN_PLATE_SIZE

    noise_rates = batch["is_real"][:, None] * _UNLABELLED_PLATE_RATE + 1e-5
    negative_losses = -(noise_rates + (1 - noise_rates) * (-logits).sigmoid()).log()
    score_loss = (functional.softplus(-logits) * is_positive + negative_losses * is_negative).sum()

    targets = corners.gather(1, owners[..., None].expand(-1, -1, 4, 2))
    targets = (targets - proposals[:, :, None, :2]) / sizes[..., None]
    corner_errors = (predicted_corners - targets).abs().mean((2, 3))
    box_errors = (_enclose_corners(predicted_corners) - _enclose_corners(targets)).abs().mean(2)
    is_exact = batch["is_exact"].gather(1, owners[..., 0])
    shape_errors = torch.where(is_exact, corner_errors, 0.3 * box_errors)
    return (score_loss + 12 * (shape_errors * is_positive).sum()) / is_positive.sum().clamp(min=1)
