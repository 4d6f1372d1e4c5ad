import contextlib
import socket
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import cv2
import pytest
from helpers import SAMPLE
from serve_helpers import LOOPBACK, create_client, wait_until

from plateread import Sighting
from plateread.serve.app import build_server
from plateread.serve.config import load_site_config
from plateread.serve.site import Site
from plateread.video.events import Event


@pytest.fixture
def exit_stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start_site(tmp_path, exit_stack):
    """Return a function that starts a site from TOML text. list.csv beside it has the sample's plate."""
    (tmp_path / "list.csv").write_text("Plate,Name\nka-pl 2468,Ada <b>Lovelace</b>\n")

    def start(toml=""):
        (tmp_path / "site.toml").write_text(toml, "utf-8")
        return exit_stack.enter_context(Site(load_site_config(tmp_path / "site.toml")))

    return start


@pytest.fixture
def serve_site(exit_stack):
    """Return a function that serves a site on a thread, and returns an HTTP client."""

    def serve(site):
        listener, server = exit_stack.enter_context(socket.create_server((LOOPBACK, 0))), build_server(site)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        exit_stack.callback(thread.join)
        exit_stack.callback(setattr, server, "should_exit", True)
        wait_until(lambda: server.started)
        return exit_stack.enter_context(create_client(listener.getsockname()[1]))

    return serve


@pytest.fixture(scope="session")
def create_event(pipeline):
    """Return a function that builds a camera's event for the sample's plate, or for a clear read of `text`."""
    (plate,) = pipeline.read(SAMPLE)
    x, y, width, height = plate.box
    crop = cv2.imread(str(SAMPLE))[y : y + height, x : x + width]

    def create(text=plate.text, kind="arrived", age_seconds=0, unseen_seconds=0):
        sighting = Sighting(replace(plate, text=text, confidence=0.99), 0, 1, 5, crop)
        wall_time = datetime.now(UTC) - timedelta(seconds=age_seconds)
        return Event(kind=kind, track_id=1, sighting=sighting, timestamp=1 + unseen_seconds, wall_time=wall_time)

    return create
