"""Each stage alone on real photos, as Markdown tables for docs/stages.md."""

from pathlib import Path

from common import create_parser, iter_labelled_images, print_header, print_row

import cv2
import numpy as np

from plateread import Photo, Pipeline
from plateread.detect import Candidate, CharacterGroupDetector, ColourMixtureDetector, MorphologyDetector
from plateread.detect.base import is_on_plate
from plateread.evaluate import benchmark, iter_labelled_crops, load_dataset
from plateread.geometry import compute_overlap, measure_quad, rectangle
from plateread.recognise import (
    Ensemble,
    GradientRecogniser,
    HuMomentRecogniser,
    LineRecogniser,
    SkeletonRecogniser,
    TesseractRecogniser,
)
from plateread.rectify import ComponentRectifier, NetworkRectifier
from plateread.results import merge_homoglyphs
from plateread.segment import OtsuSegmenter
from plateread.verify import MlpVerifier

BOXED_SETS = ("scenes/eu-openalpr", "scenes/us-openalpr", "scenes/br-openalpr")
SECOND_BOXED_SETS = ("scenes/vn-two-row", "world/scenes/in-web")
PERCENTILES = (70, 80, 90, 95)
FOLD_COUNT = 10
MIN_WHOLE_WIDTH = 0.7  # fraction of the labelled box's width that its characters span
MIN_INSIDE_AREA = 0.8  # fraction of a candidate


def iter_boxed_photos(data_directory: Path, names=BOXED_SETS):
    for image, labels in iter_labelled_images(*(data_directory / name for name in names)):
        yield Photo(image), [rectangle(*label.box) for label in labels if label.box]


def load_crops(directory: Path):
    return list(iter_labelled_crops(load_dataset(directory), print))


def find_rows(rectifier, image):
    photo = Photo(image)
    (layout,) = rectifier.rectify(photo, [Candidate(photo.corners, whole_plate=True, source="crop")])
    return layout.rows if layout else ()


def spans_plate(candidate: Candidate, plate) -> bool:
    area, intersection = cv2.intersectConvexConvex(candidate.corners, plate)
    width = np.ptp(intersection[..., 0]) if area > 0 else 0
    return is_on_plate(candidate, plate) and width >= MIN_WHOLE_WIDTH * measure_quad(plate)[0]


def classify_localisation(candidates: list[Candidate], plate) -> str:
    """Grade the first candidate as Conci et al. do."""
    area = cv2.intersectConvexConvex(candidates[0].corners, plate)[0] if candidates else 0
    if area <= 0:
        return "incorrect"
    is_inside = area >= MIN_INSIDE_AREA * cv2.contourArea(candidates[0].corners)
    return "correct" if is_inside and spans_plate(candidates[0], plate) else "partial"


def measure_detectors(data_directory: Path) -> None:
    print_header("Detector, % of plates", "Found", "In the first 5", "Whole plate", "Correct", "Partial", "Incorrect")
    detectors = (
        CharacterGroupDetector(),
        CharacterGroupDetector(percentiles=PERCENTILES),
        MorphologyDetector(),
        ColourMixtureDetector(),
    )
    for detector in detectors:
        outcomes = []
        for photo, plates in iter_boxed_photos(data_directory):
            candidates = detector.detect(photo)
            for plate in plates:
                matches = [is_on_plate(candidate, plate) for candidate in candidates]
                is_whole = any(spans_plate(candidate, plate) for candidate in candidates)
                grades = np.equal(["correct", "partial", "incorrect"], classify_localisation(candidates, plate))
                outcomes.append([any(matches), any(matches[:5]), is_whole, *grades])
        print_row(f"`{detector}`", *100 * np.mean(outcomes, 0))


def measure_verifier(data_directory: Path) -> None:
    print_header("Verifier", "Sets", "Limit", "Found plates kept, %", "Other candidates dropped, %")
    detector, verifiers = CharacterGroupDetector(), (MlpVerifier(), MlpVerifier(features="paper"))
    for names in (BOXED_SETS, SECOND_BOXED_SETS):
        positives, negatives = [], []
        for photo, plates in iter_boxed_photos(data_directory, names):
            candidates = detector.detect(photo)
            scores = np.array([verifier.verify(photo, candidates) for verifier in verifiers]).T
            matches = ([is_on_plate(candidate, plate) for candidate in candidates] for plate in plates)
            positives += [scores[match].max(0) for match in matches if any(match)]
            negatives += [
                score
                for candidate, score in zip(candidates, scores, strict=True)
                if all(compute_overlap(candidate.corners, plate) < 0.3 for plate in plates)
            ]
        for index, verifier in enumerate(verifiers):
            for limit in (verifier.threshold, verifier.second_chance):
                kept, dropped = np.array(positives)[:, index] >= limit, np.array(negatives)[:, index] < limit
                print_row(f"`{verifier}`", ", ".join(names), str(limit), 100 * kept.mean(), 100 * dropped.mean())


def measure_segmenter(data_directory: Path) -> None:
    print_header("OtsuSegmenter after", "Correct character count, %", *BOXED_SETS)
    segmenter, sets = OtsuSegmenter(), [load_crops(data_directory / name) for name in BOXED_SETS]
    for rectifier in (NetworkRectifier(), ComponentRectifier()):
        outcomes = [
            [
                sum(len(segmenter.segment(row)[0]) for row in find_rows(rectifier, image)) == len(text)
                for image, text in crops
            ]
            for crops in sets
        ]
        print_row(f"`{type(rectifier).__name__}`", *(100 * np.mean(each) for each in (np.hstack(outcomes), *outcomes)))


def measure_typeface(data_directory: Path) -> None:
    """Cross-validate on the Brazilian plates, whose first three characters are letters and the rest digits."""
    crops, rectifier = load_crops(data_directory / "scenes" / "br-openalpr"), ComponentRectifier()
    segmented = [
        (OtsuSegmenter().segment(row)[0], text) for image, text in crops for row in find_rows(rectifier, image)
    ]
    plates = [(glyphs, text) for glyphs, text in segmented if len(glyphs) == len(text)]
    table, outcomes = SkeletonRecogniser(classifier="table"), {}
    for fold in range(FOLD_COUNT):
        training = [
            pair for i, plate in enumerate(plates) if i % FOLD_COUNT != fold for pair in zip(*plate, strict=True)
        ]
        skeleton, moments, invariants = (
            stage.fit_glyphs(*zip(*training, strict=True))
            for stage in (SkeletonRecogniser(), HuMomentRecogniser(), HuMomentRecogniser(features="paper"))
        )
        for stages in ([table], [invariants], [table, invariants], [skeleton], [moments], [skeleton, moments]):
            for glyphs, text in plates[fold::FOLD_COUNT]:
                scores = np.zeros((len(text), len(table.alphabet)))
                for stage in stages:
                    scores[:, [table.alphabet.index(character) for character in stage.alphabet]] += stage.classify(
                        glyphs
                    )
                is_allowed = np.char.isdigit(list(table.alphabet)) == (np.arange(len(text)) >= 3)[:, None]
                predicted = "".join(table.alphabet[index] for index in np.where(is_allowed, scores, -1).argmax(1))
                matches = map(str.__eq__, merge_homoglyphs(predicted), merge_homoglyphs(text))
                outcomes.setdefault(" and ".join(f"`{stage}`" for stage in stages), []).extend(matches)
    print_header(f"One typeface, {len(plates)} of {len(crops)} plates segmented", "Characters right, %")
    for name, matches in outcomes.items():
        print_row(name, 100 * np.mean(matches))


def print_recogniser_table(data_directory: Path, recognisers) -> None:
    print_header("Recogniser, as shipped", "Plates right in eu-mixed, %", "Characters right, %")
    for recogniser in recognisers:
        summary = benchmark(
            data_directory / "crops" / "eu-mixed", Pipeline(recogniser=recogniser), crops=True
        ).summary()
        print_row(f"`{recogniser}`", 100 * summary["accuracy_merged"], 100 * summary["character_accuracy"])


def measure_recognisers(data_directory: Path) -> None:
    shipped = LineRecogniser(), GradientRecogniser(), Ensemble(), SkeletonRecogniser(), HuMomentRecogniser()
    paper = SkeletonRecogniser(classifier="table"), HuMomentRecogniser(features="paper")
    print_recogniser_table(data_directory, shipped + paper)


def measure_tesseract(data_directory: Path) -> None:
    print_recogniser_table(data_directory, [TesseractRecogniser(), TesseractRecogniser(preprocessing="paper")])


if __name__ == "__main__":
    parts = {
        "detectors": measure_detectors,
        "verifier": measure_verifier,
        "segmenter": measure_segmenter,
        "typeface": measure_typeface,
        "recognisers": measure_recognisers,
        "tesseract": measure_tesseract,
    }
    options = create_parser(__doc__, list(parts)).parse_args()
    for name in options.only:
        parts[name](options.data)
