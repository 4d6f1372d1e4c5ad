import io
import itertools
import os
import signal
import threading
from contextlib import closing

import numpy as np
import psutil
import pytest
from helpers import SAMPLE, SAMPLE_TEXT, generate_scene, get_texts, write_image
from PIL import Image

from plateread import Result
from plateread.batch.runner import read_all
from plateread.io.directories import expand_sources
from plateread.io.images import load_image


def create_images(*widths):
    return [np.zeros((10, width), np.uint8) for width in widths]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_directory_is_read_in_order_despite_a_corrupt_file_a_link_cycle_and_a_fifo(pipeline, tmp_path, workers):
    write_image(tmp_path / "a" / "deep" / "1.JPG", generate_scene("KA 482 XT").image)
    (tmp_path / "b.jpg").write_bytes(b"")
    write_image(tmp_path / "c.png", generate_scene("MR 735 HE").image)
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "d.jpg")
    with SAMPLE.open("rb") as file:
        *results, file_result = pipeline.read_many([tmp_path, file], workers)
    assert [(os.path.relpath(result.source, tmp_path), get_texts(result.plates)) for result in results] == [
        ("a/deep/1.JPG", ["KA482XT"]),
        ("b.jpg", []),
        ("c.png", ["MR735HE"]),
    ]
    assert (file_result.source, get_texts(file_result.plates)) == ("#3", [SAMPLE_TEXT])
    assert [result.error for result in results] == [None, f"{tmp_path / 'b.jpg'}: the file is empty", None]
    assert [Result.from_dict(result.to_dict()) for result in results] == results


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.jpg", ["[a].jpg", "a.jpg"]),
        ("*", ["[a].jpg", "a.jpg", "sub/b.jpg"]),
        ("**", ["[a].jpg", "a.jpg", "sub/b.jpg"]),
        ("**/b.*", ["sub/b.jpg"]),
        ("*.dat", ["c.dat"]),
        ("[a].jpg", ["[a].jpg"]),
        ("*.png", ["*.png"]),
    ],
)
def test_glob_patterns(tmp_path, pattern, expected):
    (tmp_path / "sub").mkdir()
    for name in ("a.jpg", "[a].jpg", "sub/b.jpg", "c.dat", ".hidden.jpg"):
        (tmp_path / name).touch()
    assert [os.path.relpath(path, tmp_path) for path in expand_sources(f"{tmp_path}/{pattern}")] == expected


def test_a_single_image_is_not_iterated():
    pixels = load_image(SAMPLE)
    for image in (pixels, pixels[..., 0], Image.open(SAMPLE), io.BytesIO(SAMPLE.read_bytes()), bytearray(b"abc")):
        assert [each is image for each in expand_sources(image)] == [True]
    assert [each.shape for each in expand_sources(np.stack([pixels] * 2))] == [pixels.shape] * 2


@pytest.mark.parametrize("workers", [1, 2])
def test_an_infinite_source_is_read_lazily_and_closing_leaves_no_thread_or_process(workers):
    counter = itertools.count()
    threads, children = set(threading.enumerate()), set(psutil.Process().children())
    with closing(read_all(lambda photo: [], (SAMPLE for _ in counter), workers)) as results:
        assert [result.size for result in itertools.islice(results, 3)] == [(640, 400)] * 3
    assert next(counter) <= 3 + 4 * workers
    assert set(threading.enumerate()) <= threads
    assert set(psutil.Process().children()) <= children


def test_a_reused_buffer_is_read_with_the_content_that_it_had():
    def iter_frames(buffer):
        for value in range(200):
            buffer[:] = value
            yield buffer

    results = read_all(lambda photo: [photo.grey[0, 0]], iter_frames(np.empty((400, 400), np.uint8)), 2)
    assert [result.plates[0] for result in results] == list(range(200))


def test_a_crash_is_retried_and_a_second_crash_is_that_images_error(tmp_path):
    def read(photo):
        print("a stage may print")
        if photo.width == 13 or (photo.width == 11 and not (tmp_path / "crashed").exists()):
            if photo.width == 11:
                (tmp_path / "crashed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return []

    results = list(read_all(read, create_images(10, 11, 12, 13, 14), 2))
    assert [result.size[0] for result in results] == [10, 11, 12, 0, 14]
    assert results[3].error == "#3: its worker process died in all 2 attempts (exit status -9)"


def test_an_exception_in_a_worker_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(read_all(lambda photo: 1 / 0, create_images(10), 2))
