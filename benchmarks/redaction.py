"""How many labelled plates plateread or fast-alpr can still read after redaction, and how much else is covered."""

from pathlib import Path

from common import create_parser, iter_labelled_images, print_header, print_row

import cv2
import numpy as np
from peer import load_fast_alpr

from plateread import Pipeline
from plateread.redact.fill import FILL_VALUE
from plateread.results import merge_homoglyphs, normalise_text

MIN_COVERED_FRACTION = 0.95  # of a labelled box, which is upright and so includes some of the vehicle


def measure_dataset(directory: Path, pipeline: Pipeline, peer, stride: int) -> np.ndarray:
    """Return the counts of texts, texts still read, boxes, boxes covered and images, and the summed covered area."""
    totals = np.zeros(6)
    for pixels, labels in list(iter_labelled_images(directory))[::stride]:
        pixels = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
        redacted = pipeline.redact_plates(pixels)
        texts = [merge_homoglyphs(label.text) for label in labels if label.text]
        reads = [plate.text for plate in pipeline.read(redacted)] if texts else []
        reads += [result.ocr.text for result in peer.predict(redacted) if result.ocr] if texts else []
        reads = {merge_homoglyphs(normalise_text(text)) for text in reads}
        is_filled = (redacted == FILL_VALUE).all(axis=2)
        boxes = [label.box for label in labels if label.box]
        fractions = [is_filled[max(y, 0) : y + h, max(x, 0) : x + w].mean() for x, y, w, h in boxes]
        covered_count = sum(fraction >= MIN_COVERED_FRACTION for fraction in fractions)
        changed_fraction = (redacted != pixels).any(axis=2).mean()
        totals += len(texts), sum(text in reads for text in texts), len(boxes), covered_count, 1, changed_fraction
    return totals


def print_totals(name: str, totals: np.ndarray) -> None:
    text_count, read_count, box_count, covered_count, image_count = totals[:5].astype(int)
    still_read, covered = f"{read_count} of {text_count}", f"{covered_count} of {box_count}"
    print_row(name, still_read, covered, 100 * totals[5] / image_count)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("models", type=Path, help="the directory of fast-alpr's model files")
    parser.add_argument("--stride", type=int, default=1, help="use every n-th image")
    options = parser.parse_args()
    pipeline, peer = Pipeline(), load_fast_alpr(options.models)
    print_header("Set", "Plates still read", "Boxes covered", "Image area covered, %")
    directories = sorted([*options.data.glob("scenes/*/"), *options.data.glob("world/scenes/*/")])
    totals = np.zeros(6)
    for directory in directories:
        totals += (dataset_totals := measure_dataset(directory, pipeline, peer, options.stride))
        print_totals(directory.name, dataset_totals)
    print_totals("All", totals)
    for directory in sorted([*options.data.glob("street/boxes/*/"), *options.data.glob("empty/*/")]):
        print_totals(directory.name, measure_dataset(directory, pipeline, peer, options.stride))


if __name__ == "__main__":
    main()
