"""Networks that read a row of text."""

import copy
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from plateread.recognise.strips import StripShape
from plateread.train.networks.layers import Residual, Stem, build_convolution

_EDGE_UNIT = 8  # pixels


class LineNetwork(nn.Module):
    """Reads strips (n, 1, height, width) as frames from left to right.

    Returns class logits (n, frames, classes), and edges (n, frames, 2): the left and right of the character at each
    frame, in strip pixels.
    """

    name: str
    shape: StripShape

    def __init__(self, body: nn.Sequential, feature_count: int, class_count: int) -> None:
        super().__init__()
        # These attribute names are keys in model files.
        self.body = body
        self.classify = nn.Linear(feature_count, class_count)
        self.measure = nn.Linear(feature_count, 2)

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        frames = self.body(strips).squeeze(2).transpose(1, 2)
        frame_count = int(frames.shape[1])
        centres = (torch.arange(frame_count, device=strips.device)[:, None] + 0.5) * (self.shape.width / frame_count)
        return self.classify(frames).float(), centres + self.measure(frames).float() * _EDGE_UNIT

    def copy_from_layer(self, first_index: int) -> Self:
        """Return a copy that starts at layer `first_index`, and so takes the previous layer's output."""
        suffix = copy.deepcopy(self)
        del suffix.body[:first_index]
        return suffix


class RecogniserNetwork(LineNetwork):
    """Six convolutions down to one row of frames, then three along it for context."""

    name = "row-reader"
    shape = StripShape(144, 32)

    def __init__(self, class_count: int) -> None:
        body = nn.Sequential(
            Stem(32),
            build_convolution(32, 64, 3, 2),
            Residual(64),
            build_convolution(64, 96, 3, (2, 1)),
            Residual(96),
            build_convolution(96, 192, (4, 1), 1, 0),
            *(Residual(192, (1, dilation), height=1) for dilation in (1, 2, 4)),
        )
        super().__init__(body, 192, class_count)


class SmallRecogniserNetwork(LineNetwork):
    """A third of `RecogniserNetwork`'s arithmetic, which is enough for a clear Latin row."""

    name = "small-row-reader"
    shape = RecogniserNetwork.shape

    def __init__(self, class_count: int) -> None:
        body = nn.Sequential(
            Stem(16),
            build_convolution(16, 32, 3, 2),
            build_convolution(32, 64, 3, (2, 1)),
            Residual(64),
            build_convolution(64, 128, (4, 1), 1, 0),
            *(Residual(128, (1, dilation), height=1) for dilation in (1, 2, 4)),
        )
        super().__init__(body, 128, class_count)


class _ChannelPooling(nn.Module):
    """LPRNet's pooling, which halves the width and keeps 64 evenly spaced channels."""

    def forward(self, features: Tensor) -> Tensor:
        return functional.max_pool2d(features[:, :: features.shape[1] // 64], 3, (1, 2), (0, 1))


def _build_small_basic_block(in_channels: int, out_channels: int) -> nn.Module:
    inner_channels = out_channels // 4
    return nn.Sequential(
        build_convolution(in_channels, inner_channels, 1, 1, 0),
        build_convolution(inner_channels, inner_channels, (3, 1), 1, (1, 0)),
        build_convolution(inner_channels, inner_channels, (1, 3), 1, (0, 1)),
        build_convolution(inner_channels, out_channels, 1, 1, 0),
    )


class LprNet(LineNetwork):
    """LPRNet, as in Tables I and II of Del Castillo Velarde and Velarde, on grey strips.

    The reference code divides features by their mean square over the whole batch. This one does not.
    """

    name = "lprnet"
    shape = StripShape(94, 24)

    def __init__(self, class_count: int) -> None:
        body = nn.Sequential(
            build_convolution(1, 64, 3, 1, (0, 1)),
            nn.MaxPool2d(3, 1, (0, 1)),
            _build_small_basic_block(64, 128),
            _ChannelPooling(),
            _build_small_basic_block(64, 256),
            _build_small_basic_block(256, 256),
            _ChannelPooling(),
            nn.Dropout(0.5),
            # The table does not say how the 16 rows become one. These two layers do it.
            build_convolution(64, 256, (4, 1), (4, 1), 0),
            nn.AvgPool2d((4, 1)),
            build_convolution(256, class_count, (1, 13), 1, (0, 6)),
        )
        super().__init__(body, class_count, class_count)


ARCHITECTURES: dict[str, type[RecogniserNetwork | LprNet]] = {
    network.name: network for network in (RecogniserNetwork, LprNet)
}
