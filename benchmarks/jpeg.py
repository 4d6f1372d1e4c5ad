"""CPU time to read large JPEG files, decoding included, beside cv2.imread followed by plateread or fast-alpr.

The files are real photos of at least 720p, enlarged and cropped to each size. Noise stands in for the fine detail that
enlargement cannot add, because decoding time grows with the file size.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from common import create_parser, print_header, print_row

import cv2
import numpy as np
from peer import load_fast_alpr

from plateread import Pipeline
from plateread.io.directories import iter_image_files
from plateread.io.images import load_image, load_photo

SIZES = {"1080p": (1920, 1080), "4K": (3840, 2160), "12 megapixels": (4000, 3000)}
DATASETS = ("scenes/us-openalpr", "scenes/br-openalpr", "street/boxes/in-highway", "street/boxes/cn-pku-crossings")
JPEG_QUALITY, NOISE_SIGMA = 90, 2.0
REPEAT_COUNT = 3


def iter_photos(data: Path, count_per_dataset: int) -> Iterator[np.ndarray]:
    for name in DATASETS:
        images = (cv2.imread(str(path)) for path in iter_image_files(data / name))
        yield from islice((image for image in images if image.shape[1] >= 1280), count_per_dataset)


def write_enlarged(pixels: np.ndarray, width: int, height: int, path: Path) -> None:
    scale = max(width / pixels.shape[1], height / pixels.shape[0])
    enlarged = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    top, left = (enlarged.shape[0] - height) // 2, (enlarged.shape[1] - width) // 2
    noise = NOISE_SIGMA * np.random.default_rng(0).standard_normal((height, width, 1), np.float32)
    noisy = (enlarged[top : top + height, left : left + width] + noise).clip(0, 255).astype(np.uint8)
    cv2.imwrite(str(path), noisy, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])


def measure_cpu_milliseconds(function: Callable[[str], object], path: Path) -> float:
    durations = []
    for _ in range(REPEAT_COUNT):
        start = time.process_time()
        function(str(path))
        durations.append(time.process_time() - start)
    return 1000 * min(durations)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("models", type=Path, help="the directory of fast-alpr's model files")
    parser.add_argument("--count", type=int, default=6, help="the number of photos from each dataset")
    options = parser.parse_args()
    pipeline, peer = Pipeline(), load_fast_alpr(options.models)
    functions = {
        "cv2.imread": cv2.imread,
        "load_photo": load_photo,
        "imread, then read": lambda path: pipeline.read(cv2.imread(path)),
        "read(path)": pipeline.read,
        "imread, then fast-alpr": lambda path: peer.predict(cv2.imread(path)),
    }
    print_header("Size", "MB", *(f"{name}, ms" for name in functions), "Speed ratio", "Same texts as from the array")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "photo.jpg"
        for name, size in SIZES.items():
            rows = []
            for pixels in iter_photos(options.data, options.count):
                write_enlarged(pixels, *size, path)
                texts = [{plate.text for plate in pipeline.read(image)} for image in (path, load_image(path))]
                durations = [measure_cpu_milliseconds(function, path) for function in functions.values()]
                rows.append([path.stat().st_size / 1e6, *durations, texts[0] == texts[1]])
            *means, same_fraction = np.mean(rows, axis=0)
            print_row(
                name, *means, f"{means[-1] / means[-2]:.2f}", f"{round(same_fraction * len(rows))} of {len(rows)}"
            )


if __name__ == "__main__":
    main()
