"""Videos with known content, and servers for them on loopback."""

import contextlib
import functools
import http.server
import shutil
import subprocess
import threading

import numpy as np
import pytest
from helpers import generate_scene

from plateread.video.video_writer import VideoWriter

ROAD = np.full((240, 480, 3), 100, np.uint8)
requires_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")


@functools.cache
def render_car(text):
    return generate_scene(text, size=(480, 240), centre=(200, 150), char_height=20).image


def render_pass(text, frame_count=12, step=6):
    return [np.roll(render_car(text), step * index, axis=1) for index in range(frame_count)]


def list_texts(sightings):
    return [sighting.plate.text for sighting in sightings]


def write_video(path, frames, fps=25):
    with path.open("wb") as file, VideoWriter(file, path.suffix) as writer:
        for index, frame in enumerate(frames):
            writer.write_frame(index / fps, frame)
    return path


def run_ffmpeg(*arguments):
    """Strings are split into words, and the last argument, the output, is returned."""
    words = [word for each in arguments for word in (each.split() if isinstance(each, str) else [each])]
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *words], check=True)
    return arguments[-1]


@contextlib.contextmanager
def serve_http(respond):
    """Yield the address of a server that calls `respond(handler, request_index)` for each request."""
    request_indices = iter(range(10_000))

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(ConnectionError):
                respond(self, next(request_indices))

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def send_video(handler, path, seconds=0, has_length=False):
    """Send the file at `path`, spread over `seconds`."""
    data = path.read_bytes()
    handler.send_response(200)
    if has_length:
        handler.send_header("Content-Length", str(len(data)))
    handler.end_headers()
    for chunk in np.array_split(np.frombuffer(data, np.uint8), 50):
        handler.wfile.write(chunk.tobytes())
        threading.Event().wait(seconds / 50)
