"""Accuracy, latency, CPU time and memory of `read_video` and `stream_events`. See docs/video.md."""

import itertools
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from common import create_parser, iter_labelled_images, print_header, print_row

import av
import cv2
import numpy as np

from plateread import Pipeline
from plateread.io.labels import read_label_table
from plateread.results import merge_homoglyphs
from plateread.video.sources import read_frames

FPS = 25
CLIP_FPS, CLIP_STEP = 12, 3
CAMERA_SIZE = (1920, 1080)
CROSSING_FRAME_COUNT, EMPTY_FRAME_COUNT = 75, 50
LEGIBLE_CONFIDENCE = 0.9
CAR_STEP = 4  # every fourth photo makes a pass


def load_clips(data: Path) -> dict[Path, list[str]]:
    directory, clips = data / "video" / "nl-clips", defaultdict(list)
    for entry in read_label_table(directory / "labels.csv"):
        clips[directory / entry.file].append(merge_homoglyphs(entry.text))
    return clips


def count_sightings(labels: list[str], sightings) -> np.ndarray:
    """Plates, plates read, plates reported twice, and other sightings."""
    texts = [merge_homoglyphs(sighting.plate.text) for sighting in sightings]
    counts = [texts.count(label) for label in labels]
    return np.array([len(labels), np.count_nonzero(counts), sum(n > 1 for n in counts), len(texts) - sum(counts)])


def measure_clips(pipeline: Pipeline, data: Path) -> None:
    print_header("nl-clips: plates", "Read", "Reported twice", "Other sightings")
    print_row(*sum(count_sightings(labels, pipeline.read_video(path)) for path, labels in load_clips(data).items()))


def measure_char_height(pipeline: Pipeline, frames: list[np.ndarray], labels: list[str]) -> float:
    """The median height in pixels of the rows that read as one of `labels`."""
    heights = [
        np.linalg.norm(record.layout.rows[0].corners[3] - record.layout.rows[0].corners[0])
        for frame in frames[::CLIP_STEP]
        for record in pipeline.explain(frame).accepted
        if merge_homoglyphs(record.plate.text) in labels
    ]
    return float(np.median(heights))


def reduce_frame(frame: np.ndarray, scale: float) -> np.ndarray:
    reduced = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", reduced, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], cv2.IMREAD_COLOR)


def measure_small_plates(pipeline: Pipeline, data: Path) -> None:
    """Each clip counts three times, once for each choice of every third frame."""
    totals = defaultdict(int)
    for path, labels in load_clips(data).items():
        frames = [frame.pixels for frame in read_frames(path)]
        char_height = measure_char_height(pipeline, frames, labels)
        for height, first in itertools.product((6, 5, 4), range(CLIP_STEP)):
            reduced = [reduce_frame(frame, height / char_height) for frame in frames[first::CLIP_STEP]]
            totals[height] += count_sightings(labels, pipeline.read_video(reduced, fps=CLIP_FPS / CLIP_STEP))
    print_header("Character height, px", "Plates", "Read, %", "Reported twice", "Other sightings")
    for height, (plate_count, read_count, *errors) in totals.items():
        print_row(height, plate_count, 100 * read_count / plate_count, *errors)


def load_cars(data: Path) -> Iterator[tuple[np.ndarray, str, tuple[int, ...]]]:
    for image, labels in iter_labelled_images(*(data / "scenes" / f"{code}-openalpr" for code in ("eu", "br", "us"))):
        if len(labels) == 1 and labels[0].box and labels[0].text:
            yield image, merge_homoglyphs(labels[0].text), labels[0].box


def render_camera_frames(data: Path, car_count: int) -> Iterator[np.ndarray]:
    """A street photo, which photos of cars cross one at a time for 60% of the frames."""
    street = cv2.resize(cv2.imread(str(min((data / "street/boxes/in-highway").glob("*.jpg")))), CAMERA_SIZE)
    for image, _, _ in itertools.islice(load_cars(data), car_count):
        car = cv2.resize(image, None, fx=640 / image.shape[1], fy=640 / image.shape[1])
        for x in np.linspace(-car.shape[1], CAMERA_SIZE[0], CROSSING_FRAME_COUNT):
            shift = np.array([[1, 0, x], [0, 1, CAMERA_SIZE[1] - car.shape[0] - 40]])
            yield cv2.warpAffine(car, shift, CAMERA_SIZE, street.copy(), borderMode=cv2.BORDER_TRANSPARENT)
        yield from itertools.repeat(street, EMPTY_FRAME_COUNT)


def write_camera_video(path: Path, frames: Iterator[np.ndarray]) -> None:
    """H.264 as a camera sends it: no B-frames, and a keyframe every two seconds."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "23", "bf": "0", "g": "50"})
        stream.codec_context.width, stream.codec_context.height = CAMERA_SIZE
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode())


def count_decoded_frames(path: Path) -> int:
    with av.open(str(path)) as container:
        return sum(1 for _ in container.decode(video=0))


def measure_camera(pipeline: Pipeline, data: Path, car_count: int = 6) -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "camera.mp4"
        write_camera_video(path, render_camera_frames(data, car_count))
        decoding_seconds, total_seconds = [], []
        for _ in range(3):
            start = time.process_time()
            frame_count = count_decoded_frames(path)
            middle = time.process_time()
            sightings = list(pipeline.read_video(path))
            decoding_seconds.append(middle - start)
            total_seconds.append(time.process_time() - middle)
    decoding, total = (1000 * min(seconds) / frame_count for seconds in (decoding_seconds, total_seconds))
    labels = [text for _, text, _ in itertools.islice(load_cars(data), car_count)]
    print_header("1080p: decoding, CPU ms a frame", "`read_video`", "Ratio", "Cameras a core", "Cars", "Read")
    ratio, camera_count = f"{total / decoding:.2f}", 1000 / FPS / total
    print_row(f"{decoding:.2f}", f"{total:.2f}", ratio, camera_count, *count_sightings(labels, sightings)[:2])


def render_pass(image: np.ndarray, box: tuple[int, ...], is_approach: bool) -> list[np.ndarray]:
    """The plate grows from 30 to 150 px wide, or crosses the frame from side to side at 110 px."""
    x, y, width, height = box
    frames = []
    for progress in np.linspace(0, 1, 40):
        plate_width = 1 / np.interp(progress, [0, 1], [1 / 30, 1 / 150]) if is_approach else 110
        centre = (200 + 80 * progress, 100 + 80 * progress) if is_approach else (600 * progress - 60, 150)
        scale = plate_width / width
        scaled = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        shift = [[1, 0, centre[0] - scale * (x + width / 2)], [0, 1, centre[1] - scale * (y + height / 2)]]
        frames.append(reduce_frame(cv2.warpAffine(scaled, np.array(shift), (480, 270), borderValue=(90,) * 3), 1))
    return frames


def find_legible_index(pipeline: Pipeline, frames: list[np.ndarray], label: str) -> int | None:
    """The first frame in which `read` alone returns `label` with confidence."""
    for index, frame in enumerate(frames):
        plates = pipeline.read(frame)
        if any(merge_homoglyphs(each.text) == label and each.confidence >= LEGIBLE_CONFIDENCE for each in plates):
            return index
    return None


def measure_events(pipeline: Pipeline, data: Path) -> None:
    print_header(
        "Pass", "Legible plates", "Arrived", "Delay: median, s", "95th percentile", "Within 0.3 s, %", "Arrivals",
        "Contradicted", "Corrected",
    )  # fmt: skip
    for name in ("approach", "crossing"):
        delays, legible_count, arrival_count, contradiction_count, correction_count = [], 0, 0, 0, 0
        for image, label, box in itertools.islice(load_cars(data), 0, None, CAR_STEP):
            frames = render_pass(image, box, name == "approach")
            arrivals, final_texts, departed_passes = {}, {}, set()
            for event in pipeline.stream_events(frames, fps=FPS):
                text = merge_homoglyphs(event.sighting.plate.text)
                if event.kind == "arrived":
                    arrivals[event.track_id] = event.timestamp, text
                    correction_count += (event.sighting.start, event.sighting.frames) in departed_passes
                else:
                    final_texts[event.track_id] = text
                    departed_passes.add((event.sighting.start, event.sighting.frames))
            arrival_count += len(arrivals)
            contradiction_count += sum(text != final_texts[track_id] for track_id, (_, text) in arrivals.items())
            if (index := find_legible_index(pipeline, frames, label)) is not None:
                legible_count += 1
                delays += [timestamp - index / FPS for timestamp, text in arrivals.values() if text == label][:1]
        percentiles = (f"{value:.2f}" for value in (statistics.median(delays), np.percentile(delays, 95)))
        timely = 100 * sum(delay <= 0.3 for delay in delays) / legible_count
        print_row(
            name, legible_count, len(delays), *percentiles, timely, arrival_count, contradiction_count, correction_count
        )


def measure_memory(pipeline: Pipeline, data: Path, frame_count: int = 100_000) -> None:
    """Ten cars cross in turn for 40% of the frames, and every tenth pass ends with the car parked for 20 s."""
    passes = [render_pass(image, box, False) for image, _, box in itertools.islice(load_cars(data), 10)]
    road = np.full_like(passes[0][0], 90)
    passes[0] = passes[0][:20] + passes[0][20:21] * 20 * FPS
    frames = itertools.cycle([frame for each in passes for frame in each + [road] * 60])
    resident_megabytes = []

    def sample_memory() -> Iterator[np.ndarray]:
        for index in range(1, frame_count + 1):
            yield next(frames)
            if index % (frame_count // 5) == 0:
                resident_megabytes.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20)

    event_count = sum(1 for _ in pipeline.stream_events(sample_memory()))
    print_header("Events", *(f"MB at frame {frame_count * step // 5}" for step in range(1, 6)))
    print_row(event_count, *resident_megabytes)


PARTS = {
    "clips": measure_clips,
    "small": measure_small_plates,
    "camera": measure_camera,
    "events": measure_events,
    "memory": measure_memory,
}

if __name__ == "__main__":
    options = create_parser(__doc__, list(PARTS)).parse_args()
    for part in options.only:
        PARTS[part](Pipeline(), options.data)
