"""The plate memory on the stream of Russold, Nocker and Schöttle, beside their network, and on real clips."""

import copy
import itertools
import statistics
from pathlib import Path

from common import create_parser, print_header, print_row

import numpy as np

from plateread import Pipeline, PlateMemory
from plateread.decode.patterns import DIGITS, LETTERS
from plateread.evaluate import Scores
from plateread.geometry import compute_bounding_box, scale_parallelogram
from plateread.io.labels import read_label_table
from plateread.results import merge_homoglyphs, normalise_text
from plateread.synth import ReturningVehicles
from plateread.synth.sampler import RandomSampler
from plateread.synth.typefaces import FontTypeface
from plateread.video.sources import read_frames

DAMAGE = 0.9
STREAM_SIZES = {"small": {"plates": 100, "cycles": 100}, "full": {"plates": 1000, "cycles": 183}}
CONVERGED_CYCLE = 86
"""The cycle from which the paper reports its converged accuracy."""


def create_stream(options, **settings) -> ReturningVehicles:
    return ReturningVehicles(typeface=FontTypeface(options.font) if options.font else None, **settings)


def create_memory(vehicles: ReturningVehicles, sighting_count: int = 1) -> PlateMemory:
    memory = PlateMemory()
    for occasion, text in itertools.product(range(sighting_count), vehicles.plates):
        memory.learn(vehicles.picture(text, occasion), text)
    return memory


def iter_memory_cycles(vehicles: ReturningVehicles):
    """Predict and then learn each cycle. Yield, for each plate seen before, whether it was identified."""
    memory = PlateMemory()
    for cycle in range(vehicles.appearances.shape[1]):
        sightings = list(vehicles.cycle(cycle))
        outcomes = {
            text: getattr(memory.match(image), "text", None) == text for text, image in sightings if text in memory
        }
        for text, image in sightings:
            memory.learn(image, text)
        yield outcomes


def iter_network_cycles(vehicles: ReturningVehicles):
    """As `iter_memory_cycles`, for the paper's network."""
    import torch

    from plateread.train.whole_plate import WholePlateNetwork

    torch.set_flush_denormal(True)  # a converged network has subnormal gradients, which processors handle slowly
    network = WholePlateNetwork()
    for cycle in range(vehicles.appearances.shape[1]):
        texts, images = zip(*vehicles.cycle(cycle), strict=True)
        predictions = dict(zip(texts, network.predict(images), strict=True)) if cycle else {}
        outcomes = {text: predicted == text for text, predicted in predictions.items() if text in network.plates}
        network.learn(images, texts)
        yield outcomes


METHODS = {"PlateMemory": iter_memory_cycles, "The paper's network": iter_network_cycles}


def tabulate_outcomes(vehicles: ReturningVehicles, cycles) -> np.ndarray:
    """Return a (plates, cycles) array: 1 if identified, 0 if not, and NaN if the plate was absent or new."""
    texts = list(map(normalise_text, vehicles.plates))
    return np.array([[outcomes.get(text, np.nan) for text in texts] for outcomes in cycles], float).T


def compute_plate_accuracies(outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of test images and the accuracy in % of each plate that has any."""
    image_counts = np.isfinite(outcomes).sum(1)
    return image_counts[image_counts > 0], 100 * np.nanmean(outcomes[image_counts > 0], 1)


def plot_per_plate(results: dict[str, np.ndarray], path: Path) -> None:
    """Draw the paper's Figure 6 (sorted accuracy per plate) and Figure 7 (against the number of images)."""
    from matplotlib.figure import Figure
    from scipy.stats import pearsonr

    figure = Figure((9, 3.6), layout="constrained")
    ranked_axes, scatter_axes = figure.subplots(1, 2, sharey=True)
    print_header("Accuracy per plate, %", "Mean ± SD, all cycles", f"From cycle {CONVERGED_CYCLE}", "Pearson's r (p)")
    for index, (name, outcomes) in enumerate(results.items()):
        colour, cells = f"C{index}", []
        for start, style in ((0, "-"), (CONVERGED_CYCLE, "--")):
            _, accuracies = compute_plate_accuracies(outcomes[:, start:])
            label = f"{name}, from cycle {start}" if start else f"{name}, all cycles"
            ranked_axes.plot(np.sort(accuracies)[::-1], style, color=colour, label=label)
            cells.append(f"{accuracies.mean():.1f} ± {accuracies.std():.1f}")
        image_counts, accuracies = compute_plate_accuracies(outcomes)
        scatter_axes.scatter(image_counts + 1, accuracies, 8, colour, alpha=0.5)  # the first image is only learnt
        grid = np.arange(image_counts.min(), image_counts.max() + 1)
        for degree, style in ((1, "-"), (2, ":")):
            fit = np.polynomial.Polynomial.fit(image_counts, accuracies, degree)
            scatter_axes.plot(grid + 1, fit(grid), style, color=colour, label=f"{name}, degree {degree} fit")
        correlation = pearsonr(image_counts, accuracies) if accuracies.std() else None
        print_row(name, *cells, "{:.2f} ({:.2g})".format(*correlation) if correlation else "undefined")
    ranked_axes.set(xlabel="plates, by descending accuracy", ylabel="accuracy per plate, %")
    scatter_axes.set(xlabel="images of the plate")
    for axes in (ranked_axes, scatter_axes):
        axes.legend(fontsize="x-small")
    figure.savefig(path)


def measure_protocol(options) -> None:
    from matplotlib.figure import Figure

    vehicles = create_stream(options, **STREAM_SIZES[options.stream])
    names = ["PlateMemory"] if options.skip_network else METHODS
    results = {name: tabulate_outcomes(vehicles, METHODS[name](vehicles)) for name in names}
    axes = Figure((7, 3.2), layout="constrained").subplots()
    print_header("Plates seen before, % right", "All cycles", "Cycles 1 to 10", "Last 20", "The oldest plates in those")
    for name, outcomes in results.items():
        parts = outcomes, outcomes[:, 1:11], outcomes[:, -20:], outcomes[vehicles.appearances[:, 0], -20:]
        print_row(name, *(f"{100 * np.nanmean(part):.2f}" for part in parts))
        axes.plot(range(1, outcomes.shape[1]), 100 * np.nanmean(outcomes[:, 1:], 0), label=name)
    axes.set(xlabel="cycle", ylabel="plates seen before, % right")
    axes.legend()
    axes.figure.savefig(options.charts / "accuracy-by-cycle.png")
    plot_per_plate(results, options.charts / "accuracy-by-plate.png")


def measure_strangers(options) -> None:
    vehicles, rng = create_stream(options), RandomSampler(1)
    memory, error_counts, trial_count = create_memory(vehicles), [0, 0], 0
    pipeline = Pipeline(memory=memory)
    while trial_count < 10_000:
        known, index = rng.choose(vehicles.plates), rng.choose([0, 1, 3, 4, 6, 7, 8, 9])
        text = known[:index] + rng.choose(DIGITS if index > 5 else LETTERS + "ÄÖÜ") + known[index + 1 :]
        if text not in memory:
            image, trial_count = vehicles.picture(text, trial_count), trial_count + 1
            for method, result in enumerate((memory.match(image), pipeline.read_crop(image))):
                error_counts[method] += getattr(result, "text", None) == normalise_text(known)
    print_header("Strangers one character away", "Taken for the known plate by `match`", "By the pipeline")
    print_row(trial_count, *error_counts)


def measure_damaged(options) -> None:
    vehicles, strangers = create_stream(options, damage=DAMAGE), create_stream(options, damage=DAMAGE, seed=1).plates
    pipelines = {
        "Recogniser alone": Pipeline(region="de"),
        "With the memory": Pipeline(region="de", memory=create_memory(vehicles, 2)),
    }
    texts = vehicles.plates * 4 + strangers
    all_scores = [Scores(name) for name in pipelines]
    for occasion, text in enumerate(texts, 10):
        image = vehicles.picture(text, occasion)
        for scores, pipeline in zip(all_scores, pipelines.values(), strict=True):
            plate = pipeline.read_crop(image)
            scores.best_reads.append((plate.confidence, plate.text == normalise_text(text)) if plate else (0, False))
    print_header(f"{len(texts)} damaged images, a fifth strangers", "Right, %", "Need review at 99% precision, %")
    for scores in all_scores:
        accuracy = statistics.fmean(is_right for _, is_right in scores.best_reads)
        print_row(scores.name, 100 * accuracy, 100 - 100 * scores.find_threshold(0.99)["share"])


def collect_clip_crops(directory: Path) -> dict[str, list[np.ndarray]]:
    """Cut a crop wherever the pipeline's read of a frame is within two edits of a label."""
    from rapidfuzz.distance import Levenshtein

    pipeline, crops = Pipeline(), {}
    for entry in read_label_table(directory / "labels.csv"):
        frames = (frame.pixels for frame in read_frames(directory / entry.file))
        for frame, plate in ((pixels, plate) for pixels in frames for plate in pipeline.read(pixels)):
            if Levenshtein.distance(merge_homoglyphs(plate.text), merge_homoglyphs(entry.text)) <= 2:
                area = scale_parallelogram(np.array(plate.corners), 1.1, 1.3)
                x, y, width, height = compute_bounding_box(area, frame.shape)
                crops.setdefault(entry.text, []).append(frame[y : y + height, x : x + width].copy())
    return crops


def measure_clips(options) -> None:
    crops_by_text, memory = collect_clip_crops(options.data / "video" / "nl-clips"), PlateMemory()
    for text, crops in crops_by_text.items():
        for crop in crops[: min(5, len(crops) // 2)]:
            memory.learn(crop, text)
    results, stranger_match_count = [], 0
    for text, crops in crops_by_text.items():
        without_plate = copy.deepcopy(memory)
        without_plate.forget(text)
        for crop in crops[-min(10, len(crops) // 2) :]:
            results.append((text, getattr(memory.match(crop), "text", None)))
            stranger_match_count += without_plate.match(crop) is not None
    print_header("nl-clips: plates", "Last frames", "Matched", "Matched to another", "Matched once forgotten")
    right_count = sum(matched == expected for expected, matched in results)
    wrong_count = sum(matched not in (expected, None) for expected, matched in results)
    print_row(len(crops_by_text), len(results), right_count, wrong_count, stranger_match_count)


PARTS = {
    "protocol": measure_protocol,
    "strangers": measure_strangers,
    "damaged": measure_damaged,
    "clips": measure_clips,
}

if __name__ == "__main__":
    parser = create_parser(__doc__, list(PARTS))
    parser.add_argument("--font", type=Path, help="FE-Schrift, as in the paper; by default a stroke typeface")
    parser.add_argument("--stream", choices=STREAM_SIZES, default="small", help="'full' is the paper's size")
    parser.add_argument("--skip-network", action="store_true", help="run the protocol with the memory alone")
    parser.add_argument("--charts", type=Path, default=Path(), help="the output directory of the charts")
    arguments = parser.parse_args()
    for part_name in arguments.only:
        PARTS[part_name](arguments)
