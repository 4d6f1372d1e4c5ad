"""The time and memory of everything that users call, on generated inputs from 320×240 to 12 megapixels.

speed.py runs all of this too. On its own it needs no photos and no peer.
"""

import os
import shutil
import statistics
import tempfile
import tracemalloc
from pathlib import Path

from common import create_parser, measure_milliseconds, measure_process, print_header, print_row

import cv2
import numpy as np

from plateread import Pipeline, PlateMemory
from plateread.config import STAGES, get_stage_class
from plateread.evaluate import benchmark
from plateread.results import normalise_text
from plateread.segment import OtsuSegmenter
from plateread.synth import Generator, ReturningVehicles, TypeCase
from plateread.synth.sampler import RandomSampler
from plateread.synth.surroundings import draw_clutter

SIZES = [(320, 240), (1264, 948), (4000, 3000)]
SEED, REPEATS = 7000, 9
PROSE = "The 47 QUICK brown foxes, AB 123 CD, jump over 9 lazy dogs again"


def run_command(*values: object) -> tuple[float, int]:
    return measure_process("from plateread.cli import main; main()", *values)


def generate_images(width: int, height: int) -> dict[str, np.ndarray]:
    def repeat_tile(tile: np.ndarray) -> np.ndarray:
        return np.tile(tile, (height // len(tile) + 1, width // tile.shape[1] + 1, 1))[:height, :width].copy()

    rng, page = RandomSampler(SEED), np.full((240, 640, 3), 255, np.uint8)
    for line in range(12):
        cv2.putText(page, PROSE, (3, 16 + 20 * line), 0, 0.6, (0, 0, 0))
    clutter = repeat_tile(np.hstack([draw_clutter(rng, TypeCase(), 480, 480) for _ in range(3)]))
    ordinary = Generator().scene(SEED, size=(width, height)).image
    ordinary[: height // 4] = clutter[: height // 4]
    return {
        "empty": np.full((height, width, 3), 110, np.uint8),
        "ordinary": ordinary,
        "cluttered": clutter,
        "noise": rng.generator.integers(0, 256, (height, width, 3), np.uint8),
        "checkerboard": repeat_tile(np.kron(np.eye(2), np.full((10, 6), 255)).astype(np.uint8)[..., None].repeat(3, 2)),
        "page of text": repeat_tile(page),
    }


def measure_median(call, *arguments) -> float:
    return statistics.median(measure_milliseconds(call, *arguments) for _ in range(REPEATS))


def measure_sizes(directory: Path) -> None:
    sets = [generate_images(*size) for size in SIZES]
    print_header("Median ms", *(f"{width}×{height}" for width, height in SIZES))
    for name, pipeline, kinds in (
        ("`read`", Pipeline(), sets[0]),
        ("`classical().read`", Pipeline.classical(), ["ordinary", "cluttered"]),
    ):
        for kind in kinds:
            print_row(f"{name}, {kind}", *(measure_median(pipeline.read, each[kind]) for each in sets))
    paths = [directory / f"{i}.jpg" for i in range(len(sets))]
    for path, each in zip(paths, sets, strict=True):
        cv2.imwrite(str(path), each["ordinary"])
    pipeline = Pipeline()
    print_row("`read` of a JPEG file", *(measure_median(pipeline.read, path) for path in paths))
    crop = Generator().crop(SEED).image
    print_row(
        "`read_crop`, as wide", *(measure_median(pipeline.read_crop, cv2.resize(crop, (w, w // 4))) for w, _ in SIZES)
    )
    runs = [run_command("read", path) for path in paths]
    print_row("`plateread read`, new process", *(round(1000 * seconds) for seconds, _ in runs))
    print_row("its peak MB", *(peak for _, peak in runs))


def measure_stages(_: Path) -> None:
    """Each stage's own time on the ordinary picture, in place of the default one."""
    photos = [generate_images(*size)["ordinary"] for size in SIZES]
    steps = {
        "locator": "locate",
        "detector": "detect",
        "verifier": "verify",
        "rectifier": "rectify",
        "recogniser": "recognise",
    }
    print_header("Stage, median ms a photo", *(f"{width}×{height}" for width, height in SIZES))
    for kind, step in steps.items():
        for stage in (get_stage_class(kind, name) for name in STAGES[kind]):
            if stage.__name__ == "CascadeLocator":
                continue  # its detector and verifier have their own rows
            pipeline = Pipeline(**{kind: stage()})
            times = [[1000 * pipeline.explain(photo).seconds[step] for _ in range(5)] for photo in photos]
            print_row(f"`{stage.__name__}`", *map(statistics.median, times))
    rows = [Pipeline().explain(photo).accepted[0].layout.rows[0] for photo in photos]
    print_row("`OtsuSegmenter`, one row", *(measure_median(OtsuSegmenter().segment, each) for each in rows))


def measure_memory(directory: Path) -> None:
    """The large memory is filled with 100,000 distinct texts from the stored features of 1,000 sightings."""
    vehicles, known, path = ReturningVehicles(seed=SEED), PlateMemory(), directory / "known.npz"
    for text in vehicles.plates:
        known.learn(vehicles.picture(text), text)
    sightings = [(vehicles.picture(text, 1), text) for text in vehicles.plates[:200]]
    print_header("`PlateMemory` of", "Learn, ms", "Match, ms", "Peak MB while loading", "File, MB")
    for count in (1000, 100_000):
        store = known._store
        for i, text in enumerate(map(normalise_text, ReturningVehicles(count - len(known), 1, seed=2).plates)):
            store.add_sightings(text, np.roll(store.records["prototype"][i % 1000], i // 1000 + 1, 0), text, 0)
        known.save(path)
        tracemalloc.start()
        known = PlateMemory.load(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        matching = statistics.median(measure_milliseconds(known.match, picture) for picture, _ in sightings)
        learning = statistics.median(measure_milliseconds(known.learn, *pair) for pair in sightings)
        print_row(f"{len(known):,} plates", learning, matching, round(peak / 1e6), path.stat().st_size / 1e6)


def measure_directories(directory: Path) -> None:
    seconds, _ = run_command("synth", directory / "small", "--count", 1000, "--seed", SEED)
    for copy in range(10):
        shutil.copytree(directory / "small", directory / "large" / str(copy), copy_function=os.link)
    pipeline, files = Pipeline(), sorted((directory / "small").glob("*.jpg"))
    pipeline.read(files[0])
    calls = {
        "`read` in a loop": lambda: [pipeline.read(file) and None for file in files],
        "`read_many`": lambda: sum(1 for _ in pipeline.read_many(files)),
        "`read_many`, two workers": lambda: sum(1 for _ in pipeline.read_many(files, 2)),
        "`benchmark`": lambda: benchmark(directory / "small", pipeline).summary(),
    }
    runs = [[measure_milliseconds(call) for call in calls.values()] for _ in range(3)]
    print_header("1,000 JPEG files of 640×480", "ms a file")
    for name, times in zip(calls, zip(*runs, strict=True), strict=True):
        print_row(name, f"{statistics.median(times) / 1000:.2f}")
    print_row("`plateread synth`", seconds)
    print_header("Command", "1,000 files: s", "peak MB", "10,000 files: s", "peak MB")
    output_options = ("-o", directory / "out.csv", "--overwrite")
    for words, extra in (("read", output_options), ("read --workers 2", output_options), ("bench", ())):
        small, large = (run_command(*words.split(), directory / size, *extra) for size in ("small", "large"))
        print_row(f"`plateread {words}`", *small, *large)


PARTS = {"sizes": measure_sizes, "stages": measure_stages, "memory": measure_memory, "directories": measure_directories}


def run_part(name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[name](Path(scratch))


if __name__ == "__main__":
    for chosen in create_parser(__doc__, list(PARTS), data=False).parse_args().only:
        run_part(chosen)
