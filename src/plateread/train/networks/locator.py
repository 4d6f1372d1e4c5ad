"""The two networks of `NetworkLocator`."""

import torch
from torch import Tensor, nn

from plateread.locate import network_inputs
from plateread.train.networks.layers import Residual, Stem, build_convolution

_BACKGROUND_LOGIT = -4.0


class ProposalNetwork(nn.Module):
    """Maps pyramid levels (n, 1, height, width) to one prediction for each 8×8 cell: (n, rows, columns, 5).

    A prediction is a logit, the box centre's offset from the cell's centre in cells, and the logarithm of the box's
    width and height in units of `network_inputs.BOX_UNIT`. Height and width must be multiples of 8.
    """

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(32, 5)
        self.head.bias = nn.Parameter(torch.tensor([_BACKGROUND_LOGIT, 0, 0, 0, -0.8]))
        self.body = nn.Sequential(
            build_convolution(4, 16, (6, 3), (4, 1)),
            build_convolution(16, 32, 3, 2),
            *(Residual(32, (dilation, dilation)) for dilation in (1, 2, 3)),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        # Four adjacent pixels become the channels: ONNX Runtime has no fast 8-bit kernel for one channel.
        folded = pixels.reshape(-1, pixels.shape[2], pixels.shape[3] // 4, 4).permute(0, 3, 1, 2)
        return self.head(self.body(folded).permute(0, 2, 3, 1)).float()


class ContextNetwork(nn.Module):
    """Maps windows (n, 1, height, width) around proposals to logits (n, 1) and plate corners (n, 4, 2).

    Corners are relative to the window's centre, in units of the proposal's longer side.
    """

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Stem(16),
            build_convolution(16, 32, 3, 2),
            build_convolution(32, 48, 3, 2),
            Residual(48),
            build_convolution(48, 64, 3, 2),
            Residual(64),
            build_convolution(64, 160, (network_inputs.WINDOW_HEIGHT // 16, network_inputs.WINDOW_WIDTH // 16), 1, 0),
        )
        self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(160, 1))
        self.regressor = nn.Linear(160, 8)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(windows).flatten(1)
        with torch.autocast(windows.device.type, enabled=False):
            return self.classifier(features.float()), self.regressor(features.float()).reshape(-1, 4, 2) / 4


class LocatorNetworks(nn.Module):
    """Both networks, trained together so that the second always sees the first one's current false positives."""

    def __init__(self) -> None:
        super().__init__()
        self.proposal = ProposalNetwork()
        self.context = ContextNetwork()
