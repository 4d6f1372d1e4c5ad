"""The base class of the datasets, and the augmentations that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from torch.utils.data import IterableDataset, get_worker_info

from plateread.geometry import Array, Quad, measure_quad
from plateread.synth.augmentations import add_blemish, bend_view, crop_view_tightly, occlude_view
from plateread.synth.sampler import RandomSampler
from plateread.synth.views import View

Example = dict[str, Array]
ViewStream = Callable[[RandomSampler], Iterator[View]]


class GeneratedDataset(IterableDataset[Example], ABC):
    """An endless dataset. Each worker of a `DataLoader` generates different examples from `seed`."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def __iter__(self) -> Iterator[Example]:
        worker = get_worker_info()
        return self.generate_examples(RandomSampler([self.seed, worker.id + 1 if worker else 0]))

    @abstractmethod
    def generate_examples(self, rng: RandomSampler) -> Iterator[Example]:
        """Yield examples whose arrays have fixed shapes."""


def jitter_quad(rng: RandomSampler, quad: Quad, along: float, across: float, slant: float) -> Quad:
    """Return `quad` as an imperfect stage might report it. The standard deviations are in heights of the quad."""
    width, height = measure_quad(quad)
    right, down = (quad[1] - quad[0]) * (height / width), quad[3] - quad[0]
    along = min(along, 0.15 * width / height)
    sigmas = (along, along, slant / 2, across, across, across)
    start, end, lean, top, bottom, tilt = (rng.generator.standard_normal(6).clip(-2.5, 2.5) * sigmas).tolist()
    offsets = [
        [start + lean, top + tilt],
        [end + lean, top - tilt],
        [end - lean, bottom - tilt],
        [start - lean, bottom + tilt],
    ]
    return quad + np.array(offsets, np.float32) @ np.array([right, down], np.float32)


def augment_view(rng: RandomSampler, view: View, occlusion_probability: float) -> View:
    """Sometimes blemish, bend, occlude or tightly crop a plate whose characters' quads are known."""
    if view.truth is None or not all(len(row.characters) for row in view.truth.rows):
        return view
    if rng.sample_bool(0.08):
        view = add_blemish(rng, view)
    if rng.sample_bool(0.12):
        view = bend_view(rng, view)
    if len(view.truth.text if view.truth else "") > 2 and rng.sample_bool(occlusion_probability):
        return occlude_view(rng, view)
    return crop_view_tightly(rng, view) if rng.sample_bool(0.12) else view
