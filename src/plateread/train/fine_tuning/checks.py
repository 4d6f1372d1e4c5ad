"""Held-out plates, and a recogniser's accuracy on them before and after training."""

import statistics
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from plateread.pipeline import Pipeline
from plateread.recognise import Recogniser
from plateread.synth.sampler import RandomSampler
from plateread.synth.scenes import Generator
from plateread.synth.texts import sample_plate_text
from plateread.synth.type_case import TypeCase
from plateread.train.data.crops import Crop

_HELD_OUT_INTERVAL = 5  # one text in this many
_MAX_CHECK_SIZE = 200


class Check(NamedTuple):
    """The accuracy, from 0 to 1, on a named set of held-out plates, before and after training."""

    name: str
    plates: int
    before: float
    after: float


def split_by_text(crops: list[Crop]) -> tuple[list[Crop], list[Crop]]:
    """Return training crops and held-out crops. All the images of one plate go to the same list."""
    texts = sorted({text for _, text in crops}, key=lambda text: zlib.crc32(text.encode()))
    held_out = set(texts[: min(len(texts) // _HELD_OUT_INTERVAL, _MAX_CHECK_SIZE)])
    return [crop for crop in crops if crop[1] not in held_out], [crop for crop in crops if crop[1] in held_out]


def generate_crops(case: TypeCase, patterns: Sequence[str] = ()) -> list[Crop]:
    rng, generator = RandomSampler(99), Generator(case=case, severity=0.7)
    scenes = (
        generator.crop(seed, sample_plate_text(rng, patterns) if patterns else None) for seed in range(_MAX_CHECK_SIZE)
    )
    return [(scene.image, scene.text) for scene in scenes]


def compare_recognisers(before: Recogniser, after: Recogniser, sets: Mapping[str, list[Crop]]) -> list[Check]:
    return [
        Check(name, len(crops), _measure_accuracy(before, crops), _measure_accuracy(after, crops))
        for name, crops in sets.items()
        if crops
    ]


def _measure_accuracy(recogniser: Recogniser, crops: list[Crop]) -> float:
    pipeline = Pipeline(recogniser=recogniser)
    reads = ((pipeline.read_crop(image), text) for image, text in crops)
    return statistics.fmean(plate is not None and plate.text == text for plate, text in reads)
