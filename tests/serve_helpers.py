"""Real peers of the server, all on loopback: a camera, a webhook receiver, a broker and a subscriber."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import httpx
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

LOOPBACK = "127.0.0.1"
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")


def wait_until(predicate, timeout=90):
    """Return the predicate's first true result."""
    deadline = time.monotonic() + timeout
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def reserve_port():
    """Yield a port that refuses connections, and that no other program can take meanwhile."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


def find_free_port():
    with reserve_port() as port:
        return port


def wait_until_listening(process, port):
    def is_listening():
        assert process.poll() is None, f"{process.args} exited with status {process.returncode}"
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    wait_until(is_listening)


@contextlib.contextmanager
def run_process(arguments, port, **options):
    with subprocess.Popen(list(map(str, arguments)), **options) as process:
        try:
            wait_until_listening(process, port)
            yield process
        finally:
            process.kill()


def run_broker(port):
    """Without a configuration file, Mosquitto listens on loopback only."""
    return run_process([MOSQUITTO, "-p", port], port, stderr=subprocess.DEVNULL)


@contextlib.contextmanager
def run_serve_command(*arguments, **options):
    """Yield the process of `plateread serve`, and a client for it."""
    port = find_free_port()
    command = [sys.executable, "-m", "plateread", "serve", "--port", port, *arguments]
    with run_process(command, port, **options) as process, create_client(port) as client:
        client.get("/health")
        yield process, client


def create_client(port):
    return httpx.Client(base_url=f"http://{LOOPBACK}:{port}", timeout=90, trust_env=False)


@contextlib.contextmanager
def subscribe_to_all(port):
    """Yield an MQTT client, and a growing list of messages whose `timestamp` is `time.monotonic()`."""
    messages, subscribed = [], threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _client, _userdata, message: messages.append(message)
    client.connect(LOOPBACK, port)
    client.loop_start()
    try:
        wait_until(subscribed.is_set)
        yield client, messages
    finally:
        client.disconnect()
        client.loop_stop()


def list_events(messages):
    return [json.loads(message.payload) for message in list(messages) if message.topic.endswith("/event")]


class _LoopbackServer(ThreadingHTTPServer):
    def __init__(self):
        class Handler(BaseHTTPRequestHandler):
            do_GET = do_POST = lambda handler: self.handle_http(handler)

            def log_message(self, *_):
                pass

        super().__init__((LOOPBACK, 0), Handler)
        self.url, self.closed = f"http://{LOOPBACK}:{self.server_port}", threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.closed.set()
        self.shutdown()
        super().server_close()


class WebhookReceiver(_LoopbackServer):
    """Records requests. It answers with `statuses` in turn and then with 200; None means no answer."""

    def __init__(self, statuses=()):
        self.requests, self._statuses = [], iter(statuses)
        super().__init__()

    def handle_http(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        self.requests.append((handler.command, handler.path, handler.headers, json.loads(body or "null")))
        if (status := next(self._statuses, 200)) is None:
            self.closed.wait()
        else:
            handler.send_response(status)
            handler.send_header("Location", f"{self.url}/redirected")
            handler.end_headers()


class MjpegCamera(_LoopbackServer):
    """Streams the image last given to `show_image`. `changed_at` is when that image was first sent."""

    def __init__(self, image, fps=10):
        self._interval = 1 / fps
        self.show_image(image)
        super().__init__()

    def show_image(self, image):
        self._jpeg = cv2.imencode(".jpg", image)[1].tobytes()

    def handle_http(self, handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        handler.end_headers()
        previous = None
        with contextlib.suppress(OSError):
            while not self.closed.wait(self._interval):
                if (jpeg := self._jpeg) is not previous:
                    previous, self.changed_at = jpeg, time.monotonic()
                header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                handler.wfile.write(header + jpeg + b"\r\n")
