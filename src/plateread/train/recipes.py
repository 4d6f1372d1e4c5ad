"""How a shipped network is trained: its data mix, its loss and its files. The locator's and the rectifier's."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from plateread.locate import network as locator
from plateread.locate.network_inputs import encode_brightness
from plateread.rectify import network as rectifier
from plateread.synth.sampler import RandomSampler
from plateread.synth.views import View
from plateread.train.data.base import GeneratedDataset
from plateread.train.data.loading import load_batches
from plateread.train.data.scenes import SceneDataset
from plateread.train.data.sources import Corpus, mix_streams
from plateread.train.data.windows import WindowDataset
from plateread.train.export import CALIBRATION_EXAMPLE_COUNT, export_network, load_weights
from plateread.train.losses.location import compute_location_loss, cut_context_windows, select_proposals
from plateread.train.losses.rectification import compute_rectification_loss
from plateread.train.networks.locator import LocatorNetworks
from plateread.train.networks.rectifier import RectifierNetwork
from plateread.train.trainer import Batch, Trainer


class Recipe(ABC):
    """A network, new at construction, with the way to train it on `corpus` and to write its files."""

    batch_size: ClassVar[int]
    step_count: ClassVar[int]
    model_files: ClassVar[dict[str, str]]
    """The submodule of `network` that each ONNX file holds."""
    network: nn.Module
    dataset: GeneratedDataset

    def __init__(self, corpus: Corpus, seed: int = 0) -> None:
        self.corpus, self.seed = corpus, seed

    def train_network(self, trainer: Trainer, worker_count: int, batch_size: int) -> None:
        _ = self.corpus.backgrounds  # computed before the workers fork, so that they share it
        batches = load_batches(self.dataset, batch_size, worker_count, trainer.device)
        trainer.fit(self.network, batches, self.compute_loss)

    def load_models(self, directory: Path) -> None:
        """Start from the float weights that the ONNX files in `directory` hold."""
        for name, attribute in self.model_files.items():
            metadata = {entry.key: entry.value for entry in onnx.load(directory / name).metadata_props}
            load_weights(self.network.get_submodule(attribute), metadata["weights"])

    @abstractmethod
    def compute_loss(self, network: nn.Module, batch: Batch) -> Tensor: ...

    @abstractmethod
    def export_models(self, output_directory: Path) -> None: ...

    def _generate_inputs(self, name: str, count: int = CALIBRATION_EXAMPLE_COUNT) -> Tensor:
        return torch.stack([torch.from_numpy(e[name]) for e in itertools.islice(self.dataset, count)]).float()


class LocatorRecipe(Recipe):
    batch_size, step_count = 24, 20_000
    model_files: ClassVar = {locator.PROPOSAL_FILE: "proposal", locator.CONTEXT_FILE: "context"}
    network: LocatorNetworks

    def __init__(self, corpus: Corpus, seed: int = 0) -> None:
        super().__init__(corpus, seed)
        self.network, self.dataset = LocatorNetworks(), SceneDataset(corpus, seed)

    def compute_loss(self, network: nn.Module, batch: Batch) -> Tensor:
        return compute_location_loss(self.network, batch)

    @torch.no_grad()
    def export_models(self, output_directory: Path) -> None:
        scenes = self._generate_inputs("scenes", CALIBRATION_EXAMPLE_COUNT // 3)
        halved = functional.avg_pool2d(scenes, 2)
        levels = encode_brightness(halved / 255)
        windows = cut_context_windows(scenes, halved, 2 * select_proposals(self.network.proposal(levels))[:, :3])
        for network, inputs, kind, name, axes in (
            (self.network.proposal, levels, locator.PROPOSAL_KIND, locator.PROPOSAL_FILE, (2, 3)),
            (self.network.context, windows, locator.CONTEXT_KIND, locator.CONTEXT_FILE, (0,)),
        ):
            export_network(network, list(inputs.numpy()), {"kind": kind}, output_directory / name, axes)


class RectifierRecipe(Recipe):
    batch_size, step_count = 96, 30_000
    model_files: ClassVar = {rectifier.MODEL_FILE: ""}

    def __init__(self, corpus: Corpus, seed: int = 0) -> None:
        super().__init__(corpus, seed)
        self.network, self.dataset = RectifierNetwork(), WindowDataset(self._iter_views, seed)

    def _iter_views(self, rng: RandomSampler) -> Iterator[View]:
        corpus, crops = self.corpus, [photo for photo in self.corpus.photos if photo.is_crop]
        streams = [
            (0.58, corpus.iter_synthetic_views(rng)),
            (0.14, corpus.iter_mounted_views(rng)),
            (0.06, corpus.iter_real_views(rng, corpus.scenes, need_text=False)),
            (0.02, corpus.iter_real_views(rng, crops, need_text=False)),
            (0.12, corpus.iter_distractor_views(rng)),
            (0.08, corpus.iter_real_negatives(rng)),
        ]
        return mix_streams(rng, streams)

    def compute_loss(self, network: nn.Module, batch: Batch) -> Tensor:
        return compute_rectification_loss(network, batch)

    def export_models(self, output_directory: Path) -> None:
        examples = list(self._generate_inputs("windows").numpy())
        export_network(self.network, examples, {"kind": rectifier.KIND}, output_directory / rectifier.MODEL_FILE)
