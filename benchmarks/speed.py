"""plateread beside fast-alpr 0.4.0: CPU time, one thread each, alternately in one run. Then every interface.

It needs `pip install 'fast-alpr[onnx]==0.4.0'`, and a directory with that project's YOLOv9 detector, its
recogniser and the recogniser's configuration.
"""

import compileall
import statistics
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from common import create_parser, iter_labelled_images, measure_process, print_header, print_row

import cv2
import interfaces
from peer import load_fast_alpr

import plateread
from plateread import Pipeline
from plateread.evaluate.sets import list_latin_sets

REPEAT_COUNT = 3


def measure_cpu_milliseconds(function, argument) -> float:
    start = time.process_time()
    function(argument)
    return 1000 * (time.process_time() - start)


def time_alternately(inputs: Iterable, ours, theirs) -> list[list[float]]:
    """Return the median time of `ours` and of `theirs` on each input."""
    times = []
    for each in inputs:
        runs = [[measure_cpu_milliseconds(read, each) for read in (ours, theirs)] for _ in range(REPEAT_COUNT)]
        times.append([statistics.median(column) for column in zip(*runs, strict=True)])
    return times


def print_comparison(name: str, times: Sequence[Sequence[float]]) -> None:
    ours, theirs = (statistics.fmean(column) for column in zip(*times, strict=True))
    print_row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}")


def load_images(options, *directories: Path) -> list:
    return [image for image, _ in iter_labelled_images(*directories)][:: options.stride]


def compare_sets(options, title: str, directories: list[Path], ours, theirs) -> None:
    print_header(title, "plateread, mean ms", "fast-alpr, mean ms", "Times faster")
    all_times = []
    for directory in directories:
        times = time_alternately(load_images(options, directory), ours, theirs)
        print_comparison(directory.name, times)
        all_times += times
    print_comparison("All", all_times)


def measure_scenes(options) -> None:
    directories, peer = list_latin_sets(options.data, "scenes"), load_fast_alpr(options.models)
    compare_sets(options, "`read`", directories, Pipeline().read, peer.predict)


def measure_classical(options) -> None:
    directories, peer = list_latin_sets(options.data, "scenes"), load_fast_alpr(options.models)
    compare_sets(options, "`classical().read`", directories, Pipeline.classical().read, peer.predict)


def measure_crops(options) -> None:
    directories, peer = list_latin_sets(options.data, "crops"), load_fast_alpr(options.models)
    compare_sets(options, "`read_crop`", directories, Pipeline().read_crop, peer.ocr.predict)


def load_720p_images(options) -> list:
    images = load_images(options, options.data / "scenes" / "us-openalpr")
    return [image for image in images if image.shape[:2] == (720, 1280)]


def measure_locator(options) -> None:
    print_header("`locate_plates`", "plateread, mean ms", "fast-alpr's detector, mean ms", "Times faster")
    detector = load_fast_alpr(options.models).detector
    print_comparison("720p", time_alternately(load_720p_images(options), Pipeline().locate_plates, detector.predict))


def measure_start(options) -> None:
    # An installed package has its bytecode, as fast-alpr does; an editable one may not.
    compileall.compile_dir(Path(plateread.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as directory:
        path, empty_path = str(Path(directory, "720p.jpg")), str(Path(directory, "empty.jpg"))
        cv2.imwrite(path, load_720p_images(options)[0])
        cv2.imwrite(empty_path, interfaces.generate_images(1280, 720)["cluttered"])
        # The clock stops at the result: neither waits for the interpreter to shut down.
        stop = "; import os; atexit._run_exitfuncs(); sys.stdout.flush(); os._exit(0)"
        ours = "from plateread import Pipeline; Pipeline().read(sys.argv[1])" + stop
        theirs = "import pathlib, peer; peer.load_fast_alpr(pathlib.Path(sys.argv[2])).predict(sys.argv[1])" + stop
        commands = {
            "plateread": lambda: measure_process(ours, path),
            "fast-alpr": lambda: measure_process(theirs, path, options.models, PYTHONPATH=str(Path(__file__).parent)),
            "plateread, no plate in the photo": lambda: measure_process(ours, empty_path),
        }
        runs = [[command() for command in commands.values()] for _ in range(7)]
        print_header("New process to first result, one 720p photo", "Seconds", "Peak MB")
        for name, results in zip(commands, zip(*runs, strict=True), strict=True):
            seconds, peak = map(statistics.median, zip(*results, strict=True))
            print_row(name, f"{seconds:.2f}", round(peak))
        for name, image in (("first run after installing", path), ("the same, no plate in the photo", empty_path)):
            print_row(f"plateread, {name}", *measure_process(ours, image, NUMBA_CACHE_DIR=directory))


PARTS = {
    "scenes": measure_scenes,
    "classical": measure_classical,
    "crops": measure_crops,
    "locate": measure_locator,
    "start": measure_start,
}

if __name__ == "__main__":
    parser = create_parser(__doc__, [*PARTS, *interfaces.PARTS])
    parser.add_argument("models", type=Path, help="the directory with fast-alpr's model files")
    parser.add_argument("--stride", type=int, default=1, help="time only every nth image of each set")
    arguments = parser.parse_args()
    for part in arguments.only:
        if part in PARTS:
            PARTS[part](arguments)
        else:
            interfaces.run_part(part)
