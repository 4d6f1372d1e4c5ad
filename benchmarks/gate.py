"""The watch list and `plateread serve`. Servers, the broker and the camera run on loopback."""

import collections
import http.client
import json
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from common import create_parser, print_header, print_row

import cv2
import numpy as np
import psutil

from plateread import Pipeline, WatchList
from plateread.decode.patterns import DIGITS, LETTERS
from plateread.io.labels import iter_labelled_crops, load_dataset
from plateread.memory.keys import compute_key
from plateread.results import normalise_text
from plateread.synth import Generator
from plateread.synth.sampler import RandomSampler

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "tests"))

import serve_helpers  # noqa: E402

SAMPLE, SAMPLE_TEXT = ROOT / "examples" / "sample.jpg", "KAPL2468"
LARGE_LIST_LENGTH = 100_000
CLIENT_COUNT, LOAD_SECONDS = 32, 60
ARRIVAL_COUNT, EMPTY_SCENE_SECONDS = 10, 2
REQUEST_COUNT = 200


def compute_label_key(text: str) -> str:
    return compute_key(normalise_text(text))


def read_crops(directory: Path) -> list:
    pipeline = Pipeline()
    return [(text, pipeline.read_crop(crop)) for crop, text in iter_labelled_crops(load_dataset(directory), print)]


def sample_text(rng: RandomSampler) -> str:
    pattern = rng.choose(["@@ ### @@", "@@ @@ ####", "@@@ ####", "@@## @@@", "#### @@@"])
    return "".join(rng.choose({"@": LETTERS, "#": DIGITS}.get(symbol, " ")) for symbol in pattern)


def measure_residents(options) -> None:
    """List alternate plates of each set, and then the others, so that every crop is tried in both roles."""
    print_header("Set", "Crops", "Read exactly, %", "Listed and admitted, %", "Unlisted and admitted")
    for directory in (options.data / "crops" / "eu-mixed", *sorted(options.data.glob("scripts/crops/*"))):
        reads = read_crops(directory)
        texts = list({compute_label_key(text): text for text, _ in reads}.values())
        admitted_count = intruder_count = 0
        for listed in (texts[::2], texts[1::2]):
            watch_list, listed_keys = WatchList(listed), set(map(compute_label_key, listed))
            for text, plate in reads:
                if match := plate and watch_list.match_plate(plate):
                    admitted_count += compute_label_key(match.text) == compute_label_key(text)
                    intruder_count += compute_label_key(text) not in listed_keys
        exact = statistics.fmean(plate is not None and plate.text == text for text, plate in reads)
        print_row(directory.name, len(reads), 100 * exact, 100 * admitted_count / len(reads), intruder_count)


def measure_strangers(options) -> None:
    """Render a plate, and list it with one character replaced by another. O for 0 and I for 1 are no change."""
    pipeline, generator, rng = Pipeline(), Generator(style="long", severity=0), RandomSampler(1)
    admitted_count = misread_count = trial_count = 0
    while trial_count < options.strangers:
        text = sample_text(rng)
        index = rng.choose([index for index, char in enumerate(text) if char != " "])
        listed = text[:index] + rng.choose(DIGITS if text[index].isdigit() else LETTERS) + text[index + 1 :]
        if compute_label_key(listed) != compute_label_key(text):
            trial_count += 1
            plate = pipeline.read_crop(generator.crop(trial_count, text).image)
            if plate and WatchList([listed]).match_plate(plate):
                admitted_count += 1
                misread_count += compute_label_key(plate.text) == compute_label_key(listed)
    print_header("Legible strangers one character away", "Admitted", "Of those, misread as the listed plate")
    print_row(trial_count, admitted_count, misread_count)


def measure_large_list(options) -> None:
    reads, rng = read_crops(options.data / "crops" / "eu-mixed"), RandomSampler(2)
    texts = [text for text, _ in reads[::2]]
    texts += [sample_text(rng) for _ in range(LARGE_LIST_LENGTH - len(texts))]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "list.csv")
        path.write_text("plate,name,valid until\n" + "".join(f"{text},A name,2099-01-31\n" for text in texts), "utf-8")
        start = time.process_time()
        watch_list = WatchList.from_file(path)
        load_seconds = time.process_time() - start
    milliseconds = []
    for plate in (plate for _, plate in reads if plate):
        start = time.thread_time()
        watch_list.match_plate(plate)
        milliseconds.append(1000 * (time.thread_time() - start))
    print_header("Entries", "Loading, CPU s", "Median match, CPU ms", "Slowest match, CPU ms")
    print_row(len(watch_list), load_seconds, f"{statistics.median(milliseconds):.3f}", f"{max(milliseconds):.2f}")


def post_image(connection: http.client.HTTPConnection, data: bytes) -> tuple[int, dict]:
    """Send a multipart request to Plate Recognizer's endpoint, through a client that itself costs little."""
    head = b'--boundary\r\nContent-Disposition: form-data; name="upload"; filename="car.jpg"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=boundary"}
    connection.request("POST", "/v1/plate-reader/", head + data + b"\r\n--boundary--\r\n", headers)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def measure_overhead(options) -> None:
    """The server's main thread does everything but decode and read, so its CPU time is the cost of HTTP."""
    print_header("Upload", "kB", "Decoding and reading, ms", "Median round trip less that, ms", "HTTP's CPU, ms")
    with serve_helpers.run_serve_command() as (process, client):
        connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port)

        def get_main_thread_seconds():
            thread = next(thread for thread in psutil.Process(process.pid).threads() if thread.id == process.pid)
            return thread.user_time + thread.system_time

        for size in ((640, 400), (1920, 1200), (4000, 2500)):
            data = cv2.imencode(".jpg", cv2.resize(cv2.imread(str(SAMPLE)), size))[1].tobytes()
            read_times, overheads, start_cpu = [], [], get_main_thread_seconds()
            for _ in range(REQUEST_COUNT):
                start = time.perf_counter()
                read_times.append(post_image(connection, data)[1]["processing_time"])
                overheads.append(1000 * (time.perf_counter() - start) - read_times[-1])
            cpu_milliseconds = 1000 * (get_main_thread_seconds() - start_cpu) / REQUEST_COUNT
            medians = map(statistics.median, (read_times, overheads))
            print_row("{}×{}".format(*size), len(data) // 1000, *medians, cpu_milliseconds)


def measure_load(options) -> None:
    """Each client sends its own plate, so that a response delivered to the wrong client is detected."""
    pipeline, generator, rng = Pipeline(), Generator(style="long", severity=0), RandomSampler(3)
    images = [generator.scene(seed, sample_text(rng), char_height=24).image for seed in range(CLIENT_COUNT)]
    uploads = [cv2.imencode(".jpg", image)[1].tobytes() for image in images]
    expected_texts = [[plate.text.lower() for plate in pipeline.read(data)] for data in uploads]
    outcomes, resident_megabytes = [], []

    def run_client(url, data, expected, deadline):
        connection = http.client.HTTPConnection(url.host, url.port, timeout=30)
        while time.monotonic() < deadline:
            try:
                status, body = post_image(connection, data)
            except (OSError, http.client.HTTPException, ValueError):
                outcomes.append("other")
                connection.close()
                continue
            is_right = status == 200 and [result["plate"] for result in body["results"]] == expected
            outcomes.append("right" if is_right else "503" if status == 503 else "other")
            time.sleep(0.05 if status == 503 else 0)

    with serve_helpers.run_serve_command() as (process, client):
        deadline = time.monotonic() + LOAD_SECONDS
        threads = [
            threading.Thread(target=run_client, args=(client.base_url, data, expected, deadline))
            for data, expected in zip(uploads, expected_texts, strict=True)
        ]
        for thread in threads:
            thread.start()
        for _ in range(6):
            time.sleep(LOAD_SECONDS / 6)
            resident_megabytes.append(psutil.Process(process.pid).memory_info().rss // 2**20)
        for thread in threads:
            thread.join()
    counts = collections.Counter(outcomes)
    print_header(f"{CLIENT_COUNT} clients: right answers", "503", "Anything else", "Resident MB, every 10 s")
    print_row(counts["right"], counts["503"], counts["other"], ", ".join(map(str, resident_megabytes)))


def measure_latency(options) -> None:
    """From the first frame with the plate leaving the camera, to the subscriber's receipt of `arrived`."""
    scene, broker_port, seconds = cv2.imread(str(SAMPLE)), serve_helpers.find_free_port(), []
    empty_scene = np.full_like(scene, 120)
    with (
        tempfile.TemporaryDirectory() as directory,
        serve_helpers.MjpegCamera(empty_scene, fps=25) as camera,
        serve_helpers.run_broker(broker_port),
        serve_helpers.subscribe_to_all(broker_port) as (_, messages),
    ):
        path = Path(directory, "site.toml")
        path.write_text(
            f'log.path = "events.db"\nmqtt = {{host = "{serve_helpers.LOOPBACK}", port = {broker_port}}}\n'
            f'cameras = [{{name = "gate", source = "{camera.url}"}}]'
        )
        with serve_helpers.run_serve_command("--config", path) as (_, client):
            serve_helpers.wait_until(lambda: client.get("/health").json()["status"] == "ok")
            for _ in range(ARRIVAL_COUNT):
                time.sleep(EMPTY_SCENE_SECONDS)
                messages.clear()
                camera.show_image(scene)
                (event,) = serve_helpers.wait_until(lambda: serve_helpers.list_events(messages))
                assert (event["kind"], event["text"]) == ("arrived", SAMPLE_TEXT)
                seconds.append(messages[0].timestamp - camera.changed_at)
                camera.show_image(empty_scene)
                serve_helpers.wait_until(lambda: len(serve_helpers.list_events(messages)) == 2)
    print_header("Arrivals", "Median latency, s", "Maximum, s")
    print_row(len(seconds), f"{statistics.median(seconds):.2f}", f"{max(seconds):.2f}")


PARTS = {
    "residents": measure_residents,
    "strangers": measure_strangers,
    "large-list": measure_large_list,
    "overhead": measure_overhead,
    "latency": measure_latency,
    "load": measure_load,
}

if __name__ == "__main__":
    parser = create_parser(__doc__, list(PARTS))
    parser.add_argument("--strangers", type=int, default=10_000, help="the number of generated strangers")
    arguments = parser.parse_args()
    for part_name in arguments.only:
        PARTS[part_name](arguments)
