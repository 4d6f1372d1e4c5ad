"""How each shipped recogniser is trained: the general one, and the two Latin ones that it then teaches."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn

from plateread.io.model_files import MODEL_DIRECTORY
from plateread.recognise import line, window
from plateread.recognise.stacks import STACK_TOKENS
from plateread.recognise.strips import FIRST_CHARACTER, HIDDEN_CLASS
from plateread.synth.sampler import RandomSampler
from plateread.synth.training_mix import draw_accented_plate, draw_generic_plate, list_training_tokens
from plateread.synth.views import View
from plateread.train.data.sources import Corpus, mix_streams
from plateread.train.data.strips import StripDataset
from plateread.train.export import export_recogniser
from plateread.train.losses.recognition import compute_distillation_loss, compute_recognition_loss, restrict_prediction
from plateread.train.networks.recognisers import LineNetwork, RecogniserNetwork, SmallRecogniserNetwork
from plateread.train.networks.window import WindowNetwork, export_window_network, load_window_weights
from plateread.train.recipes import Recipe
from plateread.train.trainer import Batch

_LATIN_TOKEN_COUNT = 39  # 0-9, A-Z, Ä, Ö and Ü, which start the general alphabet
_LATIN_CLASS_COUNT = FIRST_CHARACTER + _LATIN_TOKEN_COUNT
_STRIP_CONTEXT_PROBABILITY = 0.15
_DISTILLATION_WEIGHT = 0.25


class RecogniserRecipe(Recipe):
    batch_size, step_count = 128, 30_000
    model_files: ClassVar = {line.MODEL_FILE: ""}
    network: RecogniserNetwork

    def __init__(self, corpus: Corpus, seed: int = 0) -> None:
        super().__init__(corpus, seed)
        self.alphabet = (*list_training_tokens(), *STACK_TOKENS.values())
        self.network = RecogniserNetwork(FIRST_CHARACTER + len(self.alphabet))
        self.dataset = StripDataset(self._iter_views, self.alphabet, self.network.shape, seed)

    def _iter_views(self, rng: RandomSampler) -> Iterator[View]:
        corpus = self.corpus
        streams = [
            (0.91, corpus.iter_synthetic_views(rng, _STRIP_CONTEXT_PROBABILITY)),
            (0.045, corpus.iter_real_views(rng, corpus.select_photos(is_latin=True), need_text=True)),
            (0.03, corpus.iter_real_views(rng, corpus.select_photos(is_latin=False), need_text=True)),
            (0.025, corpus.iter_clutter_views(rng)),
        ]
        return mix_streams(rng, streams)

    def compute_loss(self, network: nn.Module, batch: Batch) -> Tensor:
        prediction = network(batch["strips"].float())
        return compute_recognition_loss(prediction, batch["labels"], batch["edges"], self.network.shape.width)

    def export_models(self, output_directory: Path) -> None:
        examples = list(self._generate_inputs("strips").numpy())
        export_recogniser(self.network, self.alphabet, examples, output_directory / line.MODEL_FILE)


class _LatinRecipe(Recipe):
    """A network with little capacity, which learns from the labels and from the installed general recogniser.

    It sees few other scripts and adverse conditions, and labels each character outside its alphabet as hidden.
    """

    def __init__(self, corpus: Corpus, seed: int = 0) -> None:
        super().__init__(corpus, seed)
        self._general = RecogniserRecipe(corpus)
        self.alphabet = self._general.alphabet[:_LATIN_TOKEN_COUNT]
        self.dataset: StripDataset = StripDataset(
            self._iter_views, self._general.alphabet, RecogniserNetwork.shape, seed
        )

    def _iter_views(self, rng: RandomSampler) -> Iterator[View]:
        corpus, latin_corpus = self.corpus, replace(self.corpus, draw_plate=draw_generic_plate)
        accented_corpus = replace(corpus, draw_plate=draw_accented_plate)
        streams = [
            (0.36, latin_corpus.iter_synthetic_views(rng, _STRIP_CONTEXT_PROBABILITY, adverse_probability=0.1)),
            (0.39, corpus.iter_synthetic_views(rng, _STRIP_CONTEXT_PROBABILITY, adverse_probability=0.1)),
            # Without these, the network drops a caron with confidence instead of marking the letter as hidden.
            (0.1, accented_corpus.iter_synthetic_views(rng, _STRIP_CONTEXT_PROBABILITY, adverse_probability=0.05)),
            (0.095, corpus.iter_real_views(rng, corpus.select_photos(is_latin=True), need_text=True)),
            (0.025, corpus.iter_real_views(rng, corpus.select_photos(is_latin=False), need_text=True)),
            (0.03, corpus.iter_clutter_views(rng)),
        ]
        return mix_streams(rng, streams)

    @cached_property
    def _teacher(self) -> LineNetwork:
        self._general.load_models(MODEL_DIRECTORY)
        return self._general.network.eval().requires_grad_(False)

    @abstractmethod
    def _select_inputs(self, batch: Batch) -> Tensor: ...

    def compute_loss(self, network: nn.Module, batch: Batch) -> Tensor:
        prediction, strips = network(self._select_inputs(batch).float()), batch["strips"].float()
        labels = torch.where(batch["labels"] < _LATIN_CLASS_COUNT, batch["labels"], HIDDEN_CLASS)
        label_loss = compute_recognition_loss(prediction, labels, batch["edges"], strips.shape[3])
        target = restrict_prediction(self._teacher.to(strips.device)(strips), _LATIN_CLASS_COUNT)
        return label_loss + _DISTILLATION_WEIGHT * compute_distillation_loss(prediction, target)


class SmallRecogniserRecipe(_LatinRecipe):
    batch_size, step_count = 96, 30_000
    model_files: ClassVar = {line.SMALL_MODEL_FILE: ""}
    network: SmallRecogniserNetwork

    def __init__(self, corpus: Corpus, seed: int = 0) -> None:
        super().__init__(corpus, seed)
        self.network = SmallRecogniserNetwork(_LATIN_CLASS_COUNT)

    def _select_inputs(self, batch: Batch) -> Tensor:
        return batch["strips"]

    def export_models(self, output_directory: Path) -> None:
        examples = list(self._generate_inputs("strips").numpy())
        export_recogniser(self.network, self.alphabet, examples, output_directory / line.SMALL_MODEL_FILE)


class WindowRecipe(_LatinRecipe):
    batch_size, step_count = 128, 20_000
    network: WindowNetwork

    def __init__(self, corpus: Corpus, seed: int = 0) -> None:
        super().__init__(corpus, seed)
        self.network = WindowNetwork(_LATIN_CLASS_COUNT)
        self.dataset.extract_features = window.extract_window_features

    def _select_inputs(self, batch: Batch) -> Tensor:
        return batch["features"]

    def load_models(self, directory: Path) -> None:
        load_window_weights(self.network, directory / window.MODEL_FILE)

    def export_models(self, output_directory: Path) -> None:
        export_window_network(self.network, "".join(self.alphabet), output_directory / window.MODEL_FILE)
