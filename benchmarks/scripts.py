"""Measure the scripts that have no real photos on held-out fonts, and the guess at each plate's country."""

from pathlib import Path

from common import create_parser, iter_labelled_images, print_header, print_row

import numpy as np

from plateread import Pipeline
from plateread.decode.countries import load_countries
from plateread.results import merge_homoglyphs
from plateread.synth import Generator, Scene, TypeCase
from plateread.synth.sampler import RandomSampler
from plateread.synth.texts import sample_text
from plateread.synth.training_fonts import HELD_OUT_ALPHABET, load_training_type_case

CONFIDENT = 0.9
COUNTRIES_WITHOUT_PHOTOS = ("jp", "th", "bd", "np", "sa", "mn")
PATTERNS = {
    "Accented Latin": "[ČŠŽÅØ]@ #### @@",
    "Georgian letters (never trained)": f"[{HELD_OUT_ALPHABET}]{{2,3}} ####",
}
COUNTRY_SET_PATTERNS = ("*/br-*", "*/hr-*", "*/vn-*", "crops/id-*", "world/*/in-*", "world/*/uz-*", "scripts/*/*")


def print_read_rates(name: str, pipeline: Pipeline, crops: list[Scene]) -> None:
    plates = [pipeline.read_crop(crop.image) for crop in crops]
    correct = np.array(
        [
            plate is not None and merge_homoglyphs(plate.text) == merge_homoglyphs(crop.text)
            for plate, crop in zip(plates, crops, strict=True)
        ]
    )
    confident = np.array([plate is not None and plate.confidence >= CONFIDENT for plate in plates])
    print_row(name, len(crops), 100 * correct.mean(), 100 * (confident & ~correct).mean())


def measure_held_out_fonts(pipeline: Pipeline, case: TypeCase, count: int) -> None:
    print_header("Synthetic crops, held-out fonts", "Plates", "Correct, %", f"Wrong at {CONFIDENT} or more, %")
    for code in COUNTRIES_WITHOUT_PHOTOS:
        crops = [Generator(code, case=case).crop(seed) for seed in range(count)]
        print_read_rates(load_countries()[code].name, pipeline, crops)
    for name, pattern in PATTERNS.items():
        generator = Generator(style="long", case=case)
        crops = [generator.crop(seed, sample_text(RandomSampler(seed), pattern)) for seed in range(count)]
        print_read_rates(name, pipeline, crops)


def measure_first_country(pipeline: Pipeline, data_directory: Path) -> None:
    print_header("Set", "Correct reads", "First country correct, %")
    accuracies = []
    for directory in (path for pattern in COUNTRY_SET_PATTERNS for path in sorted(data_directory.glob(pattern))):
        name, hits = directory.relative_to(data_directory), []
        for image, labels in iter_labelled_images(directory):
            expected_texts = {merge_homoglyphs(label.text) for label in labels}
            plates = [pipeline.read_crop(image)] if "crops" in name.parts else pipeline.read(image)
            hits += [
                bool(plate.countries) and plate.countries[0][0] == directory.name[:2]
                for plate in plates
                if plate and merge_homoglyphs(plate.text) in expected_texts
            ]
        accuracies.append(100 * sum(hits) / max(len(hits), 1))
        print_row(name, len(hits), accuracies[-1])
    print_row("Mean", "", float(np.mean(accuracies)))


def main() -> None:
    parser = create_parser(__doc__, ["fonts", "countries"])
    parser.add_argument("--fonts", type=Path, default=Path("build/fonts"), help="the output of tools/gather-fonts")
    parser.add_argument("--count", type=int, default=200, help="synthetic plates for each script")
    options, pipeline = parser.parse_args(), Pipeline()
    if "fonts" in options.only:
        measure_held_out_fonts(pipeline, load_training_type_case(options.fonts, held_out=True), options.count)
    if "countries" in options.only:
        measure_first_country(pipeline, options.data)


if __name__ == "__main__":
    main()
