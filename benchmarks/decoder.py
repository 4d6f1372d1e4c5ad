"""The decoder's country accuracy and CPU time. Run: python benchmarks/decoder.py DIRECTORY...

Each directory is a labelled set whose name starts with its country's code, as in `hr-zemris`. A directory under
one named `crops` holds crops.
"""

import statistics
import sys
import time
from pathlib import Path

import common  # noqa: F401

from plateread import Pipeline
from plateread.evaluate import load_dataset
from plateread.results import CLEAR_CONFIDENCE, merge_homoglyphs

REPEAT_COUNT = 10


def iter_correct_records(pipeline, directory):
    explain = pipeline.explain_crop if "crops" in directory.parts else pipeline.explain
    for name, labels in load_dataset(directory).images.items():
        expected = {merge_homoglyphs(label.text) for label in labels or ()}
        for record in explain(directory / name).accepted:
            if merge_homoglyphs(record.plate.text) in expected:
                yield record.drop_pixels()


def measure_decoding(decoder, record):
    start = time.process_time()
    for _ in range(REPEAT_COUNT):
        decoder.decode_plate(record.readings, record.geometry, record.scores)
    return 1000 * (time.process_time() - start) / REPEAT_COUNT


if __name__ == "__main__":
    pipeline = Pipeline()
    print("| Set | Correct reads | First country right, % | Decoding a clear plate, ms |\n|---|---|---|---|")
    for directory in map(Path, sys.argv[1:]):
        records = list(iter_correct_records(pipeline, directory))
        matches = [[code for code, _ in each.plate.countries[:1]] == [directory.name[:2]] for each in records]
        times = [measure_decoding(pipeline.decoder, each) for each in records if each.confidence >= CLEAR_CONFIDENCE]
        accuracy, milliseconds = 100 * statistics.mean(matches or [0]), statistics.median(times or [float("nan")])
        print(f"| {directory.name} | {len(records)} | {accuracy:.0f} | {milliseconds:.2f} |", flush=True)
