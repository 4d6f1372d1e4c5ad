"""Accuracy, false reads and calibration on real datasets, as Markdown tables for docs/benchmarks.md.

DATA is the directory that docs/benchmarks.md describes, or a clone of https://github.com/openalpr/benchmarks.
"""

import argparse
import dataclasses
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from common import create_parser, print_header, print_row

import cv2
import numpy as np

from plateread import Pipeline, Plate
from plateread.decode.patterns import regions
from plateread.evaluate import Dataset, Label, Scores, benchmark, load_dataset
from plateread.evaluate.characters import merge_variants
from plateread.geometry import compute_iou
from plateread.io.images import load_image
from plateread.synth import add_timestamp

LATIN_FAMILIES = ("scenes", "crops", "empty", "world/scenes", "world/crops")
SCRIPT_FAMILIES = ("scripts/scenes", "scripts/crops")
BOX_FAMILIES = ("street/boxes",)
HIGH_CONFIDENCE = 0.9


class BenchmarkSet(NamedTuple):
    name: str
    family: str
    dataset: Dataset
    region: str | None

    @property
    def is_crops(self) -> bool:
        return self.family.endswith("crops")


def load_set(options: argparse.Namespace, name: str, family: str, region: str) -> BenchmarkSet:
    dataset = load_dataset(options.data / name)
    dataset = dataclasses.replace(dataset, images=dict(list(dataset.images.items())[: options.limit]))
    return BenchmarkSet(name, family, dataset, region if region == "eu" or region in regions() else None)


def iter_sets(options: argparse.Namespace, *families: str) -> Iterator[BenchmarkSet]:
    """Yield the sets of these families, except the Chinese crops, of which one set is training data."""
    for family in families:
        for directory in sorted(options.data.glob(f"{family}/*/")):
            if family != "crops" or not directory.name.startswith("cn-"):
                yield load_set(options, f"{family}/{directory.name}", family, directory.name.split("-")[0])


def iter_openalpr_sets(options: argparse.Namespace) -> Iterator[BenchmarkSet]:
    for directory in sorted(options.data.glob("endtoend/*/")):
        if any(directory.glob("*.txt")):
            yield load_set(options, f"endtoend/{directory.name}", "scenes", directory.name)
    if (options.data / "seg_and_ocr").is_dir():
        yield load_set(options, "seg_and_ocr", "crops", "us")


def iter_latin_sets(options: argparse.Namespace) -> Iterator[BenchmarkSet]:
    yield from iter_sets(options, *LATIN_FAMILIES)
    yield from iter_openalpr_sets(options)


def iter_images(benchmark_set: BenchmarkSet) -> Iterator[tuple[np.ndarray, list[Label]]]:
    for name, labels in benchmark_set.dataset.images.items():
        yield load_image(benchmark_set.dataset.folder / name), labels or []


def format_percent(fraction: float | None) -> float | str:
    return "–" if fraction is None else 100 * fraction


def print_accuracy(title: str, sets: list[BenchmarkSet], create_pipeline: Callable[..., Pipeline] = Pipeline) -> None:
    """Print each set's accuracy, each family's mean, and the calibration over all sets."""
    if not sets:
        return
    print_header(
        *(title, "Images", "Right, %", "Strictly", "False reads per image", "Wrong at ≥ 0.9, %"),
        *("With region: right", "Strictly"),
    )
    pooled, by_family = Scores("all"), defaultdict(list)
    for benchmark_set in sets:
        pipelines = {"default": create_pipeline()}
        if benchmark_set.region:
            pipelines["region"] = create_pipeline(region=benchmark_set.region)
        result = benchmark(benchmark_set.dataset, pipelines, crops=benchmark_set.is_crops)
        readers, best_reads = result.summary()["readers"], result.scores[0].best_reads
        pooled.best_reads += best_reads
        error_count = sum(confidence >= HIGH_CONFIDENCE and not is_correct for confidence, is_correct in best_reads)
        accuracies = [reader[key] for reader in (readers[0], readers[-1]) for key in ("accuracy_merged", "accuracy")]
        if None not in accuracies:
            by_family[benchmark_set.family].append(accuracies)
        print_row(
            *(f"`{benchmark_set.name}`", readers[0]["images"], *map(format_percent, accuracies[:2])),
            *(f"{readers[0]['false_reads_per_image']:.2f}", 100 * error_count / readers[0]["images"]),
            *(map(format_percent, accuracies[2:]) if benchmark_set.region else ["–"] * 2),
        )
    for family, rows in by_family.items():
        if len(rows) > 1:
            means = (100 * np.mean(rows, axis=0)).tolist()
            print_row(f"**Mean of {family}**", "", *means[:2], "", "", *means[2:])
    if confident := [is_correct for confidence, is_correct in pooled.best_reads if confidence >= HIGH_CONFIDENCE]:
        print_header("Best reads with confidence ≥ 0.9, %", "Of those right, %", "Expected calibration error")
        calibration_error = f"{pooled.summary()['calibration_error']:.3f}"
        print_row(100 * len(confident) / len(pooled.best_reads), 100 * statistics.fmean(confident), calibration_error)


def measure_latin_sets(options: argparse.Namespace) -> None:
    print_accuracy("Set", list(iter_latin_sets(options)))


def measure_classical(options: argparse.Namespace) -> None:
    print_accuracy("Classical pipeline", list(iter_latin_sets(options)), Pipeline.classical)


def measure_scripts(options: argparse.Namespace) -> None:
    chinese = [load_set(options, "crops/cn-lprnet", "crops", "cn") for _ in options.data.glob("crops/cn-lprnet")]
    print_accuracy("Other scripts", [*iter_sets(options, *SCRIPT_FAMILIES), *chinese])


def measure_boxes(options: argparse.Namespace) -> None:
    if sets := list(iter_sets(options, *BOX_FAMILIES)):
        print_header("`locate_plates`", "Boxes", "Recall, %", "Precision, %", "AP at IoU 0.4, %", "AP at IoU 0.5, %")
    for benchmark_set in sets:
        summary = benchmark(benchmark_set.dataset).summary()
        keys = ("detection_recall", "detection_precision", "average_precision", "average_precision_50")
        print_row(f"`{benchmark_set.name}`", summary["boxes"], *(format_percent(summary[key]) for key in keys))


def rotate_image(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    padded = cv2.copyMakeBorder(image, height // 4, height // 4, width // 8, width // 8, cv2.BORDER_CONSTANT)
    size = padded.shape[1::-1]
    return cv2.warpAffine(padded, cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 20, 1), size)


def measure_transforms(options: argparse.Namespace) -> None:
    if not (options.data / "scenes/hr-zemris").is_dir():
        return
    transforms = {
        "Unchanged": lambda image: image,
        "Inverted": lambda image: ~image,
        "Rotated by 20°": rotate_image,
        "Scaled to 60% width": lambda image: cv2.resize(image, None, fx=0.6, fy=1, interpolation=cv2.INTER_AREA),
        "Scaled by 4": lambda image: cv2.resize(image, None, fx=4, fy=4),
        "With a timestamp": lambda image: add_timestamp(image, int(image.sum())),
    }
    pipeline, images = Pipeline(), list(iter_images(load_set(options, "scenes/hr-zemris", "scenes", "hr")))
    print_header("`hr-zemris`", "Right, %", "False reads per image")
    for name, transform in transforms.items():
        scores = Scores(name)
        for index, (image, labels) in enumerate(images):
            scores.add_image(str(index), labels, pipeline.read(transform(image)))
        summary = scores.summary()
        print_row(name, 100 * summary["accuracy_merged"], f"{summary['false_reads_per_image']:.2f}")


def occlude_end(image: np.ndarray, plate: Plate, seed: int) -> dict[str, np.ndarray]:
    """Return copies of `image` in which the plate's last one or two characters are hidden, by method."""
    edge, (x, y, width, height) = plate.characters[-1 - seed % 2].box.x, plate.box
    filled, taped, textured = image.copy(), image.copy(), image.copy()
    filled[:, edge:] = seed * 37 % 200
    taped[max(y - height // 5, 0) : y + height * 6 // 5, edge : x + width + height // 2] = seed * 37 % 256
    textured[:, edge:] = np.roll(image, len(image) // 2, axis=0)[:, edge:]
    return {
        "Cut off by the photo's edge": image[:, :edge],
        "Behind a flat grey": filled,
        "Taped over": taped,
        "Behind another part of the photo": textured,
    }


def measure_occlusion(options: argparse.Namespace) -> None:
    pipeline, confidences = Pipeline(), defaultdict(list)
    sets = [benchmark_set for benchmark_set in iter_latin_sets(options) if benchmark_set.family == "scenes"]
    for seed, (image, labels) in enumerate(item for benchmark_set in sets for item in iter_images(benchmark_set)):
        expected = {merge_variants(label.text) for label in labels[:1]}
        for plate in pipeline.read(image):
            if len(plate.rows) == 1 and len(plate.text) > 4 and merge_variants(plate.text) in expected:
                for name, occluded in occlude_end(image, plate, seed).items():
                    reads = [read for read in pipeline.read(occluded) if compute_iou(read.box, plate.box) > 0.3]
                    confidences[name].append(max((read.confidence for read in reads), default=0))
    print_header("Last characters hidden", "Plates", "Returned with confidence ≥ 0.9, %", "≥ 0.5, %")
    for name, values in confidences.items():
        print_row(name, len(values), *(100 * float(np.mean(np.array(values) >= minimum)) for minimum in (0.9, 0.5)))


PARTS = {
    "sets": measure_latin_sets,
    "scripts": measure_scripts,
    "boxes": measure_boxes,
    "classical": measure_classical,
    "transforms": measure_transforms,
    "occlusion": measure_occlusion,
}


def main() -> None:
    parser = create_parser(__doc__, list(PARTS))
    parser.add_argument("--limit", type=int, help="use only the first LIMIT images of each set")
    options = parser.parse_args()
    if not any((options.data / name).is_dir() for name in (*LATIN_FAMILIES, "scripts", "street", "endtoend")):
        parser.error(f"{options.data} has no dataset directory, such as scenes/ or endtoend/")
    for name in options.only:
        PARTS[name](options)


if __name__ == "__main__":
    main()
