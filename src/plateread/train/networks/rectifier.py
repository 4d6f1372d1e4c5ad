"""The network of `NetworkRectifier`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from plateread.rectify import windows
from plateread.train.networks.layers import Residual, Stem, build_convolution

_STRIDE, _CHANNELS = 8, 64
_END_COUNT = 2 * windows.QUAD_COUNT
_FREE_HEADS = 2  # attention maps that serve only the classifier


class RectifierNetwork(nn.Module):
    """Finds a plate and its rows in windows (n, 1, height, width).

    Returns quads (n, quads, 4, 2) in window pixels, and logits (n, logits); `rectify.windows` names both. Every cell
    predicts where each end of each quad lies, and an attention map for each end averages the predictions.
    """

    cell_centres: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Stem(16),
            build_convolution(16, 32, 3, 2),
            Residual(32),
            build_convolution(32, _CHANNELS, 3, 2),
            *(Residual(_CHANNELS, dilation) for dilation in ((1, 1), (1, 2), (2, 4), (1, 1))),
        )
        self.attention = nn.Linear(_CHANNELS, _FREE_HEADS + _END_COUNT)
        self.offset_weight = nn.Parameter(torch.randn(_END_COUNT, 4, _CHANNELS) * 0.02)
        self.offset_bias = nn.Parameter(torch.zeros(_END_COUNT, 4))
        summary_size = (_FREE_HEADS + 3) * _CHANNELS
        self.classifier = nn.Sequential(nn.Linear(summary_size, 96), nn.ReLU(), nn.Linear(96, windows.LOGIT_COUNT))
        ys, xs = (torch.arange(0.5, extent // _STRIDE) for extent in (windows.HEIGHT, windows.WIDTH))
        centres = torch.cartesian_prod(ys, xs).flip(1) * _STRIDE
        self.register_buffer("cell_centres", centres.repeat(1, 2), persistent=False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(pixels).flatten(2).transpose(1, 2)
        with torch.autocast(pixels.device.type, enabled=False):
            features = features.float()
            attention = functional.softmax(self.attention(features).transpose(1, 2), 2)
            attended = attention @ features
            # The offsets are linear, so they are computed once from the attended features instead of in every cell.
            offsets = (attended[:, _FREE_HEADS:, None] * self.offset_weight).sum(3) + self.offset_bias
            ends = attention[:, _FREE_HEADS:] @ self.cell_centres + offsets * _STRIDE
        # Each quad's ends hold (top left, bottom left) and (top right, bottom right).
        quads = ends.reshape(-1, windows.QUAD_COUNT, 4, 2)[:, :, [0, 2, 3, 1]]
        # The classifier sees the free heads, the plate's two ends, and the mean.
        summary = torch.cat([attended[:, : _FREE_HEADS + 2].flatten(1), features.mean(1)], 1)
        return quads, self.classifier(summary).float()
