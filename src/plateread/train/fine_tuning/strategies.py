"""The three ways to train a user's recogniser: from scratch, with distillation, and behind a gate."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from torch import Tensor, nn

from plateread._core.calibration import METADATA_KEY
from plateread.geometry import Array
from plateread.recognise import LineRecogniser
from plateread.recognise.strips import FIRST_CHARACTER, HIDDEN_CLASS
from plateread.synth.plates import draw_plate
from plateread.synth.sampler import RandomSampler
from plateread.synth.type_case import TypeCase
from plateread.synth.views import View
from plateread.train.data.base import ViewStream
from plateread.train.data.collage import iter_collages
from plateread.train.data.crops import Crop, create_crop_views, vary_views
from plateread.train.data.loading import load_batches
from plateread.train.data.sources import Corpus, mix_streams
from plateread.train.data.strips import StripDataset
from plateread.train.export import CALIBRATION_EXAMPLE_COUNT, export_recogniser, load_weights, pack_weights
from plateread.train.fine_tuning.charset import infer_patterns
from plateread.train.fine_tuning.gating import SHARED_LAYER_COUNT, GatedRecogniser
from plateread.train.losses.recognition import compute_distillation_loss, compute_recognition_loss
from plateread.train.networks.recognisers import ARCHITECTURES, LineNetwork, RecogniserNetwork
from plateread.train.trainer import Batch, Trainer

_SYNTHETIC_WEIGHT, _REAL_WEIGHT, _COLLAGE_WEIGHT = 0.6, 0.2, 0.4  # in the mix of new strips
_NEW_BATCH_SIZE = 28
_GATE_EXAMPLE_COUNT = 1200  # of each class
_WORKER_COUNT = 0  # generating a strip costs a small part of training on it
_CONTEXT_PROBABILITY = 0.15


def create_synthetic_stream(case: TypeCase, patterns: Sequence[str] = ()) -> ViewStream:
    """Return a stream of plates in `patterns`, or in any Latin format, drawn with the typefaces of `case`."""
    corpus = Corpus(case, partial(draw_plate, patterns=patterns))
    return partial(corpus.iter_synthetic_views, context_probability=_CONTEXT_PROBABILITY)


class ScratchStrategy:
    """Trains a new network, with a few plates of other formats among the user's.

    Parameters
    ----------
    base : LineRecogniser
        Finds the characters in real crops, and lends its weights if it has the same architecture.
    patterns : sequence of str
        The formats to store in the model.
    synthetic_views : callable or None
        Plates in the user's fonts and formats.
    """

    validation_share = 0.6
    """The share of the steps that run before the held-out photos are scored. Then those are trained on too."""
    learning_rate, general_batch_size = 2e-3, 20

    def __init__(
        self,
        base: LineRecogniser,
        architecture: str,
        alphabet: Sequence[str],
        patterns: Sequence[str],
        synthetic_views: ViewStream | None,
        seed: int,
    ) -> None:
        self.base, self.alphabet, self.patterns, self.synthetic_views = base, alphabet, patterns, synthetic_views
        self.network = build_network(base, architecture, len(alphabet))
        self.general_dataset = StripDataset(create_synthetic_stream(TypeCase()), alphabet, self.network.shape, seed)
        self.new_dataset, self.texts = self.general_dataset, list[str]()

    def train_network(self, crops: Sequence[Crop], trainer: Trainer) -> None:
        """Train on the synthetic plates and `crops`."""
        self.texts = [text for _, text in crops]
        views = partial(_mix_new_views, self.synthetic_views, create_crop_views(crops, self.base, self.alphabet))
        self.new_dataset = StripDataset(views, self.alphabet, self.network.shape, self.general_dataset.seed + 1)
        self._fit_network(replace(trainer, learning_rate=self.learning_rate))

    def export_model(self, path: Path) -> None:
        examples = [
            strip
            for dataset in (self.new_dataset, self.general_dataset)
            for strip in _generate_strips(dataset, CALIBRATION_EXAMPLE_COUNT // 2)
        ]
        patterns = dict.fromkeys([*self.patterns, *infer_patterns(self.texts), *self.base.patterns])
        metadata = {"patterns": "\n".join(patterns)}
        if METADATA_KEY in self.base.metadata:
            metadata[METADATA_KEY] = self.base.metadata[METADATA_KEY]
        self._write_model(path, examples, metadata)

    def _write_model(self, path: Path, examples: list[Array], metadata: dict[str, str]) -> None:
        export_recogniser(self.network, self.alphabet, examples, path, metadata)

    def _fit_network(self, trainer: Trainer) -> None:
        def iter_views(rng: RandomSampler) -> Iterator[View]:
            return mix_streams(rng, [(0.9, self.new_dataset.views(rng)), (0.1, self.general_dataset.views(rng))])

        dataset = StripDataset(iter_views, self.alphabet, self.network.shape, self.new_dataset.seed)
        batches = load_batches(dataset, _NEW_BATCH_SIZE + self.general_batch_size, _WORKER_COUNT, trainer.device)
        trainer.fit(self.network, batches, _compute_label_loss)


class DistillationStrategy(ScratchStrategy):
    """Trains the base further, and holds it to its earlier outputs on general plates.

    Those plates' labels would do less well: the network would drift towards their few typefaces.
    """

    learning_rate, general_batch_size, distillation_weight, distillation_interval = 6e-4, 16, 1.0, 1

    def _fit_network(self, trainer: Trainer) -> None:
        general_batches = load_batches(self.general_dataset, self.general_batch_size, 0, trainer.device)
        teacher, steps = self.general_network.to(trainer.device), itertools.count()

        def compute_loss(network: nn.Module, batch: Batch) -> Tensor:
            loss = _compute_label_loss(network, batch)
            if next(steps) % self.distillation_interval:
                return loss
            strips = next(general_batches)["strips"].to(trainer.device).float()
            return loss + self.distillation_weight * compute_distillation_loss(network(strips), teacher(strips))

        batches = load_batches(self.new_dataset, _NEW_BATCH_SIZE, _WORKER_COUNT, trainer.device)
        replace(trainer, freeze_statistics=True).fit(self.network, batches, compute_loss)
        teacher.cpu()

    @cached_property
    def general_network(self) -> LineNetwork:
        network = build_network(self.base, self.network.name, len(self.alphabet), general=True)
        return network.eval().requires_grad_(False)


class GatedStrategy(DistillationStrategy):
    """Lets the last layers follow the user's photos freely, since a gate keeps other plates away from them."""

    validation_share = 0.25
    learning_rate, general_batch_size, distillation_weight, distillation_interval = 8e-4, 8, 0.4, 4

    def _fit_network(self, trainer: Trainer) -> None:
        # Each run starts from the base: continuing from the validation run reads new photos less well.
        load_weights(self.network, self.base.metadata["weights"])
        self.network.body[:SHARED_LAYER_COUNT].requires_grad_(False)
        super()._fit_network(trainer)

    def _write_model(self, path: Path, examples: list[Array], metadata: dict[str, str]) -> None:
        own_strips = _generate_strips(self.new_dataset, _GATE_EXAMPLE_COUNT)
        gated = GatedRecogniser(self.general_network, self.network, own_strips, self._general_strips)
        metadata = metadata | {"general_weights": pack_weights(self.general_network.state_dict())}
        export_recogniser(self.network, self.alphabet, examples, path, metadata, gated)

    @cached_property
    def _general_strips(self) -> list[Array]:
        return _generate_strips(self.general_dataset, _GATE_EXAMPLE_COUNT)


def choose_strategy(
    base: LineRecogniser, architecture: str, alphabet: Sequence[str], photos_only: bool
) -> type[ScratchStrategy]:
    """A gate suits photos alone: fitted to synthetic plates, it might close on the real ones."""
    if base.metadata["architecture"] != architecture:
        return ScratchStrategy
    can_gate = photos_only and len(alphabet) == len(base.alphabet) and architecture == RecogniserNetwork.name
    return GatedStrategy if can_gate else DistillationStrategy


def build_network(base: LineRecogniser, architecture: str, token_count: int, general: bool = False) -> LineNetwork:
    """Return a network for `token_count` tokens, with the weights of `base` if it has the same architecture.

    A gated base has two sets of weights: its latest, and with `general` those for other plates.
    """
    network = ARCHITECTURES[architecture](FIRST_CHARACTER + token_count)
    if base.metadata["architecture"] != architecture:
        return network
    load_weights(
        network, base.metadata["general_weights" if general and "general_weights" in base.metadata else "weights"]
    )
    # The base takes a new token for an unknown character, so the token starts as a less probable copy of that class.
    old_count, weight, bias = FIRST_CHARACTER + len(base.alphabet), network.classify.weight, network.classify.bias
    weight.data[old_count:] = weight.data[HIDDEN_CLASS]
    bias.data[old_count:] = bias.data[HIDDEN_CLASS] - math.log(2 + token_count - len(base.alphabet))
    return network


def _compute_label_loss(network: nn.Module, batch: Batch) -> Tensor:
    strips = batch["strips"].float()
    return compute_recognition_loss(network(strips), batch["labels"], batch["edges"], strips.shape[3])


def _generate_strips(dataset: StripDataset, count: int) -> list[Array]:
    return [example["strips"] for example in itertools.islice(dataset, count)]


def _mix_new_views(synthetic_views: ViewStream | None, real_views: list[View], rng: RandomSampler) -> Iterator[View]:
    streams = [(_SYNTHETIC_WEIGHT, synthetic_views(rng))] if synthetic_views else []
    if real_views:
        streams.append((_REAL_WEIGHT, vary_views(rng, rng.iter_choices(real_views))))
        streams.append((_COLLAGE_WEIGHT, vary_views(rng, iter_collages(rng, real_views))))
    return mix_streams(rng, streams)
