"""The method of Russold, Nocker and Schöttle (2024): one output for each known plate, retrained every cycle."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from plateread.geometry import Array
from plateread.train.threads import respect_thread_limit

_WIDTH, _HEIGHT = 300, 64  # pixels
_FEATURE_COUNT = 512
_FILTER_COUNT = 16
"""Table 1 gives no filter counts, but its 512 flattened values fix the last layer's at 16."""
_BATCH_SIZE = 32


def preprocess_image(image: Array) -> Array:
    """Apply the paper's section 5.4: resize, convert to grey, blur, deskew, crop, sharpen and resize.

    Parameters
    ----------
    image : ndarray of uint8, shape (height, width, 3)
        A BGR image of a plate with a margin.

    Returns
    -------
    ndarray of float32, shape (64, 300)
        With zero mean and about unit variance.
    """
    grey = cv2.cvtColor(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)
    grey = cv2.GaussianBlur(grey, (5, 5), 0)
    black_hat = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((21, 21), np.uint8))
    _, foreground = cv2.threshold(black_hat, 0, 255, cv2.THRESH_OTSU)
    corners = cv2.boxPoints(cv2.minAreaRect(cv2.findNonZero(cv2.medianBlur(foreground, 3))))
    left, right = np.split(corners[np.argsort(corners[:, 0])], 2)
    source = np.array([left[left[:, 1].argmin()], right[right[:, 1].argmin()], left[left[:, 1].argmax()]])
    target = np.array([[0, 0], [2 * _WIDTH, 0], [0, 2 * _HEIGHT]], np.float32)
    deskewed = cv2.warpAffine(grey, cv2.getAffineTransform(source, target), (2 * _WIDTH, 2 * _HEIGHT))
    sharpened = cv2.addWeighted(deskewed, 2, cv2.GaussianBlur(deskewed, (0, 0), 2), -1, 0)
    resized = cv2.resize(sharpened, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA).astype(np.float32)
    # The paper does not state its input scaling. Without centring, the accuracy stays at chance level.
    return (resized - resized.mean()) / (resized.std() + 1)


class WholePlateNetwork:
    """The network of the paper's Table 1. It has no class for strangers: every image gets a known plate.

    Parameters
    ----------
    epochs : int
        The number of passes over each cycle's images.
    seed : int
        Seeds PyTorch's global generator.

    Attributes
    ----------
    plates : list of str
        The text of each output.
    """

    def __init__(self, epochs: int = 10, seed: int = 0) -> None:
        respect_thread_limit()
        torch.manual_seed(seed)
        self.epochs = epochs
        self.plates: list[str] = []
        layers = [
            layer
            for channel_count in (1, *[_FILTER_COUNT] * 3)
            for layer in (nn.Conv2d(channel_count, _FILTER_COUNT, 3), nn.ReLU(), nn.MaxPool2d(2))
        ]
        self._backbone = nn.Sequential(*layers, nn.Flatten(), nn.Linear(_FEATURE_COUNT, _FEATURE_COUNT), nn.ReLU())
        for layer in self._backbone:
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:  # as in Keras, which the paper used
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)
        # Channels-last convolutions and pooling suit PyTorch's CPU kernels.
        self._backbone.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._weights, self._biases = torch.zeros(0, _FEATURE_COUNT), torch.zeros(0)
        self._optimiser = torch.optim.Adam(self._backbone.parameters())

    def predict(self, images: Sequence[Array]) -> list[str]:
        """Return the likeliest known plate for each BGR image in `images`."""
        with torch.no_grad():
            return [self.plates[index] for index in self._compute_logits(_build_batch(images)).argmax(1)]

    def learn(self, images: Sequence[Array], texts: Sequence[str]) -> None:
        """Run one cycle: add outputs with zero weights for new plates, then train on this cycle's images alone.

        Parameters
        ----------
        images : sequence of ndarray
            BGR images, as for `preprocess_image`.
        texts : sequence of str
            The text of each image.
        """
        if new_texts := [text for text in dict.fromkeys(texts) if text not in self.plates]:
            self.plates += new_texts
            self._weights = functional.pad(self._weights.detach(), (0, 0, 0, len(new_texts))).requires_grad_()
            self._biases = functional.pad(self._biases.detach(), (0, len(new_texts))).requires_grad_()
            self._optimiser = torch.optim.Adam([*self._backbone.parameters(), self._weights, self._biases])
        inputs, targets = _build_batch(images), torch.tensor([self.plates.index(text) for text in texts])
        for _ in range(self.epochs):
            for indices in torch.randperm(len(inputs)).split(_BATCH_SIZE):
                self._optimiser.zero_grad()
                functional.cross_entropy(self._compute_logits(inputs[indices]), targets[indices]).backward()
                self._optimiser.step()

    def _compute_logits(self, inputs: Tensor) -> Tensor:
        return functional.linear(self._backbone(inputs), self._weights, self._biases)


def _build_batch(images: Sequence[Array]) -> Tensor:
    return torch.from_numpy(np.array([preprocess_image(image) for image in images]))[:, None]
