"""Tables IV and V of Del Castillo Velarde and Velarde with their Pareto charts, and fine-tuning on 100 crops.

It needs the train and report extras. The paper's models, if already in the work directory, are not trained again.
"""

import shutil
from functools import partial
from pathlib import Path

from common import create_parser, measure_milliseconds, print_header, print_row

import cv2
import numpy as np

from plateread import Pipeline
from plateread.evaluate import Dataset, benchmark, load_dataset
from plateread.evaluate.charts import render_pareto_chart
from plateread.evaluate.sets import list_latin_sets
from plateread.recognise import LineRecogniser, TesseractRecogniser
from plateread.results import normalise_text
from plateread.synth.lettering import create_canvas, fill_box, typeset_words
from plateread.synth.sampler import RandomSampler
from plateread.synth.texts import sample_text
from plateread.synth.typefaces import FontTypeface
from plateread.train import train_reader

TURKISH = [
    f"[0-8]# [ABCDEFGHIJKLMNOPRSTUVYZ]{{{letters}}} #{{{digits}}}"
    for letters, digits in ((1, 4), (2, 3), (2, 4), (3, 2))
]
CHINESE_STEPS, TURKISH_STEPS = 1500, 500  # for LPRNet
FOLDS = {"id-white-on-black": 3}  # its other 50 crops are too few to judge by once


def draw_turkish(directory: Path, count: int, seed: int, font: Path) -> Path:
    """Like the paper's set: frontal, clean, one typeface, 1025×218, then shrunk to 94×24 JPEGs."""
    if not directory.exists():
        directory.mkdir(parents=True)
        rng, face = RandomSampler(seed), FontTypeface(font)
        for number in range(count):
            text, plate = sample_text(rng, rng.choose(TURKISH)), create_canvas((218, 1025), (0, 0, 0))
            fill_box(plate, 8, 8, 1016, 209, (255, 255, 255))
            fill_box(plate, 8, 8, 100, 209, (160, 60, 0))
            typeset_words(face, "TR", 48).paint(plate, 20, 140, (255, 255, 255))
            line = typeset_words(face, text, 150)
            line = typeset_words(face, text, 150, min(820 / line.width, 1))
            line.paint(plate, 560 - line.width / 2, 34, (0, 0, 0))
            cv2.imwrite(
                str(directory / f"{normalise_text(text)}_{number}.jpg"),
                cv2.resize(plate, (94, 24), interpolation=cv2.INTER_AREA),
            )
    return directory


def load_or_train(path: Path, **settings) -> LineRecogniser:
    if not path.exists():
        train_reader(path, **settings)
    return LineRecogniser(path)


def run_paper(options) -> None:
    work, chinese = options.work, options.data / "crops" / "cn-lprnet"
    training_directory = draw_turkish(work / "tr-train", 10_000, 0, options.font)
    turkish = draw_turkish(work / "tr-test", 1000, 1, options.font)
    lprnet = partial(load_or_train, architecture="lprnet")
    training_options = {"folder": options.data / "crops" / "cn-train", "fonts": options.chinese_font, "region": "cn"}
    runs = [
        ("Chinese", "shipped", None),
        ("Chinese", "LPRNet", lprnet(work / "cn-lprnet.onnx", steps=CHINESE_STEPS, **training_options)),
        ("Chinese", "Tesseract", TesseractRecogniser()),
        ("Turkish", "shipped", None),
        ("Turkish", "fine-tuned", load_or_train(work / "tr.onnx", folder=training_directory)),
        ("Turkish", "LPRNet", lprnet(work / "tr-lprnet.onnx", steps=TURKISH_STEPS, folder=training_directory)),
        ("Turkish", "Tesseract", TesseractRecogniser()),
    ]
    print_header("Set", "Reader", "Accuracy, %", "Mean Levenshtein", "Misses: same length", "other length", "ms")
    for name, reader, recogniser in runs:
        directory, region = (chinese, "cn") if name == "Chinese" else (turkish, "tr")
        figures = benchmark(directory, Pipeline(region=region, recogniser=recogniser), crops=True).summary()
        counts = figures["misses_same_length"], figures["misses_different_length"]
        print_row(
            name,
            reader,
            100 * figures["accuracy"],
            f"{figures['mean_levenshtein']:.3f}",
            *counts,
            f"{figures['median_ms']:.2f}",
        )
        if chart := render_pareto_chart(figures, "png"):
            (work / f"pareto-{name}-{reader}.png".lower()).write_bytes(chart)


def count_misses(dataset: Dataset | Path, recogniser: LineRecogniser, crops: bool) -> tuple[int, int]:
    """Return the number of missed plates, and the number of plates."""
    figures = benchmark(dataset, Pipeline(recogniser=recogniser), crops=crops).summary()
    return len(figures["misses"]), figures["plates"]


def split_fold(whole: Dataset, fold: int, directory: Path) -> Dataset:
    """Copy 100 crops to the directory, and return those of other plates. Each fold leaves out different ones."""
    text_of = {file: labels[0].text for file, labels in whole.images.items()}
    order = list(np.random.default_rng(0).permutation(sorted(set(text_of.values()))))
    files = sorted(text_of, key=lambda file: order.index(text_of[file]))
    selected = np.roll(files, -fold * (len(files) - 100))[:100]
    directory.mkdir(parents=True, exist_ok=True)
    for number, file in enumerate(selected):
        shutil.copyfile(whole.folder / file, directory / f"{text_of[file]}_{number}.jpg")
    seen = {text_of[file] for file in selected}
    return Dataset(whole.folder, "csv", {file: whole.images[file] for file in files if text_of[file] not in seen})


def run_fine_tuning(options) -> None:
    print_header("On 100 of", "Seed", "Seconds", "Its other crops", "Misses before", "after", "Largest loss elsewhere")
    runs = [(name, seed, fold) for name in options.sets for seed in options.seeds for fold in range(FOLDS.get(name, 1))]
    sets = list_latin_sets(options.data, "scenes", "crops")
    shipped = {each: count_misses(each, LineRecogniser(), each.parent.name == "crops") for each in sets}
    for name, seed, fold in runs:
        directory = options.work / f"{name}-{seed}-{fold}"
        model = directory.with_suffix(".onnx")
        rest = split_fold(load_dataset(options.data / "crops" / name), fold, directory)
        seconds = measure_milliseconds(partial(train_reader, model, folder=directory, seed=seed)) / 1000
        readers, losses = (LineRecogniser(), LineRecogniser(model)), []
        for other, (before, count) in shipped.items():
            if other.name != name:
                after, _ = count_misses(other, readers[1], other.parent.name == "crops")
                losses.append((100 * (after - before) / count, after - before, other.name))
        worst = "{:.1f} points: {} in `{}`".format(*max(losses))
        missed = (count_misses(rest, each, True)[0] for each in readers)
        print_row(f"`{name}`", seed, round(seconds), len(rest.images), *missed, worst)


if __name__ == "__main__":
    parts = {"paper": run_paper, "fine_tune": run_fine_tuning}
    parser = create_parser(__doc__, list(parts))
    parser.add_argument("work", type=Path, help="for the drawn plates, the models and the charts")
    parser.add_argument(
        "--font", type=Path, help="for the Turkish plates; the figures used Liberation Sans Narrow Bold"
    )
    parser.add_argument("--chinese-font", type=Path, nargs="+", default=[])
    parser.add_argument("--sets", nargs="+", default=["id-white-on-black", "br-roadside"], help="to fine-tune on")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="to fine-tune with, one run each")
    selected = parser.parse_args()
    if "paper" in selected.only and not (selected.font and selected.chinese_font):
        parser.error("the paper's tables need --font and --chinese-font")
    for part in selected.only:
        parts[part](selected)
