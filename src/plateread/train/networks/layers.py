"""Layers that the networks share."""

from torch import Tensor, nn

Pair = int | tuple[int, int]


def build_convolution(
    in_channels: int, out_channels: int, kernel: Pair = 3, stride: Pair = 1, padding: Pair = 1, dilation: Pair = 1
) -> nn.Sequential:
    """Return a convolution, batch normalisation and ReLU."""
    convolution = nn.Conv2d(in_channels, out_channels, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


class Stem(nn.Sequential):
    """A first layer on one channel, with stride 2. Export rewrites it for speed."""

    def __init__(self, out_channels: int) -> None:
        super().__init__(*build_convolution(1, out_channels, 4, 2))


class Residual(nn.Module):
    """A 3×3 convolution, or a 1×3 one if `height` is 1, added to its input."""

    def __init__(self, channels: int, dilation: tuple[int, int] = (1, 1), height: int = 3) -> None:
        super().__init__()
        padding = (dilation[0] * (height // 2), dilation[1])
        self.body = build_convolution(channels, channels, (height, 3), 1, padding, dilation)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)
