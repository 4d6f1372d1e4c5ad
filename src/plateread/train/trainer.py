"""The training loop that every network shares."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from plateread.io.files import replace_atomically
from plateread.train.optimiser import Optimiser
from plateread.train.threads import respect_thread_limit

Batch = dict[str, Tensor]
ProgressCallback = Callable[[int, float], None]
"""Called with the step that has been reached and a moving average of the loss."""

_CHECKPOINT_INTERVAL = 100  # steps
_DECAY_SHARE = 0.6  # of the run, over which the learning rate falls to nearly zero


def get_default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True)
class Trainer:
    """Trains a network in place, and resumes from `checkpoint` if that exists.

    Attributes
    ----------
    step_count, max_seconds
        The run ends at whichever comes first; the learning rate's schedule follows the nearer.
    freeze_statistics
        Keep batch normalisation's statistics, so that a narrow new dataset does not shift them.
    """

    step_count: int
    checkpoint: Path
    learning_rate: float = 2e-3
    max_seconds: float = math.inf
    freeze_statistics: bool = False
    on_progress: ProgressCallback | None = None
    device: torch.device = field(default_factory=get_default_device)

    def fit(self, network: nn.Module, batches: Iterable[Batch], compute_loss: Callable[[Any, Batch], Tensor]) -> None:
        """Minimise `compute_loss(network, batch)`. The network ends on the CPU, in evaluation mode."""
        respect_thread_limit()
        network.to(self.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        for layer in network.modules():
            if self.freeze_statistics and isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        optimiser = Optimiser(network)
        step, mean_loss = self._load_checkpoint(network, optimiser), math.nan
        progress = step / max(self.step_count, 1)
        # Half precision is faster only on hardware with instructions for it.
        use_half = self.device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
        start_time = time.monotonic()
        batch_iterator = iter(batches)
        while step < self.step_count and progress < 1:
            batch = {name: value.to(self.device) for name, value in next(batch_iterator).items()}
            with torch.autocast(self.device.type, torch.bfloat16, enabled=use_half):
                loss = compute_loss(network, batch)
            network.zero_grad()
            loss.backward()
            step, now = step + 1, time.monotonic()
            progress = max(step / self.step_count, (now - start_time) / self.max_seconds)
            warm_up, decay = step / min(200, self.step_count / 10), max(1 - progress, 0) / _DECAY_SHARE + 0.005
            optimiser.step(self.learning_rate * min(warm_up, 1, decay))
            if step % _CHECKPOINT_INTERVAL == 0 or progress >= 1:
                self._save_checkpoint(network, optimiser, step)
            if self.on_progress:
                mean_loss = loss.item() if math.isnan(mean_loss) else 0.99 * mean_loss + 0.01 * loss.item()
                self.on_progress(step, mean_loss)
        network.cpu().eval()

    def _load_checkpoint(self, network: nn.Module, optimiser: Optimiser) -> int:
        if not self.checkpoint.exists():
            return 0
        saved = torch.load(self.checkpoint, self.device)
        network.load_state_dict(saved["network"])
        for part, state in zip(optimiser.parts, saved["optimisers"], strict=True):
            part.load_state_dict(state)
        return int(saved["step"])

    def _save_checkpoint(self, network: nn.Module, optimiser: Optimiser, step: int) -> None:
        states = [part.state_dict() for part in optimiser.parts]
        with replace_atomically(self.checkpoint) as file:
            torch.save({"network": network.state_dict(), "optimisers": states, "step": step}, file)
