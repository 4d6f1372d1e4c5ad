import contextlib
import json
import signal
import sqlite3
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT
from serve_helpers import (
    LOOPBACK,
    MOSQUITTO,
    MjpegCamera,
    WebhookReceiver,
    find_free_port,
    list_events,
    reserve_port,
    run_broker,
    run_serve_command,
    subscribe_to_all,
    wait_until,
)

requires_broker = pytest.mark.skipif(MOSQUITTO is None, reason="requires the mosquitto program")
SITE = 'watch_list = "list.csv"\nlog.path = "events.db"\n'
LONG_DEADLINE_SITE = SITE + "max_event_age_seconds = 60\n"


def format_webhook(url, trigger="all", extra=""):
    return f'[[webhooks]]\nurl = "{url}"\ntrigger = "{trigger}"\n{extra}\n'


def format_camera(name, source, extra=""):
    return f'[[cameras]]\nname = "{name}"\nsource = "{source}"\n{extra}\n'


def format_mqtt(port):
    return f'[mqtt]\nhost = "{LOOPBACK}"\nport = {port}\n'


def list_outcomes(site):
    return [outcome for event in site.log.iter_events() for outcome in event.deliveries.values()]


def test_triggers_select_events(start_site, create_event, exit_stack):
    receiver = exit_stack.enter_context(WebhookReceiver())
    site = start_site(
        LONG_DEADLINE_SITE
        + format_camera("gate", "missing.mp4")
        + format_webhook(f"{receiver.url}/listed", "listed", 'method = "GET"\ncameras = ["gate"]')
        + format_webhook(f"{receiver.url}/arrived", "arrived", 'headers = {X-Key = "k"}')
        + format_webhook(f"{receiver.url}/all")
    )
    for camera, event in (
        ("gate", create_event("KAPL2463")),
        ("gate", create_event(kind="departed")),
        ("yard", create_event()),
        ("gate", create_event()),
    ):
        site.handle_event(camera, event)
    wait_until(lambda: len(list_outcomes(site)) == 8)
    assert [len(event.deliveries) for event in site.log.iter_events()] == [3, 2, 1, 2]
    assert [method for method, path, _, _ in receiver.requests if path == "/listed"] == ["GET"]
    arrivals = [
        (headers["X-Key"], body["listed"]) for _, path, headers, body in receiver.requests if path == "/arrived"
    ]
    assert arrivals == [("k", False), ("k", True), ("k", True)]


@pytest.mark.parametrize(
    ("statuses", "request_count", "outcome"), [([503, 429], 3, "delivered"), ([404], 1, "failed"), ([307], 1, "failed")]
)
def test_only_transient_failures_are_retried(start_site, create_event, statuses, request_count, outcome):
    with WebhookReceiver(statuses) as receiver:
        site = start_site(LONG_DEADLINE_SITE + format_webhook(receiver.url))
        site.handle_event("gate", create_event())
        assert wait_until(lambda: list_outcomes(site)) == [outcome]
    (logged,) = site.log.iter_events()
    assert [headers["Idempotency-Key"] for _, _, headers, _ in receiver.requests] == [logged.id] * request_count


def test_old_events_are_logged_and_not_delivered(start_site, create_event):
    with WebhookReceiver() as receiver:
        site = start_site(SITE + format_webhook(receiver.url))
        site.handle_event("gate", create_event(age_seconds=6))
        site.handle_event("gate", create_event(unseen_seconds=6))
        wait_until(lambda: list_outcomes(site) == ["expired"] * 2)
    assert receiver.requests == []


def test_retries_stop_at_the_deadline(start_site, create_event):
    with WebhookReceiver([500] * 1000) as receiver:
        site = start_site(LONG_DEADLINE_SITE + format_webhook(receiver.url))
        site.handle_event("gate", create_event(age_seconds=58))
        assert wait_until(lambda: list_outcomes(site)) == ["expired"]
    assert site.statuses[-1].detail == "HTTP status 500"


def test_an_event_that_cannot_be_logged_is_not_delivered(start_site, create_event, tmp_path):
    with WebhookReceiver() as receiver:
        site = start_site(LONG_DEADLINE_SITE + format_webhook(receiver.url))
        with contextlib.closing(sqlite3.connect(tmp_path / "events.db")) as other_program:
            other_program.execute("BEGIN IMMEDIATE")
            site.handle_event("gate", create_event("LOST1"))
        assert "database is locked" in site.statuses[1].detail
        site.handle_event("gate", create_event("NEXT2"))
        wait_until(lambda: list_outcomes(site))
    assert [body["text"] for *_, body in receiver.requests] == ["NEXT2"]


def test_dead_peers_stop_nothing_else(start_site, serve_site, exit_stack, caplog):
    dead_port = exit_stack.enter_context(reserve_port())
    dead_url = f"http://admin:s3cret@{LOOPBACK}:{dead_port}/s3cret"
    sideways = cv2.rotate(cv2.imread(str(SAMPLE)), cv2.ROTATE_90_COUNTERCLOCKWISE)
    camera, receiver = exit_stack.enter_context(MjpegCamera(sideways)), exit_stack.enter_context(WebhookReceiver())
    with WebhookReceiver([None]) as unresponsive:
        site = start_site(
            LONG_DEADLINE_SITE
            + format_mqtt(dead_port)
            + format_camera("dead", dead_url)
            + format_camera("corner", camera.url, "rotation = 90\nroi = [0, 0, 60, 60]")
            + format_camera("gate", camera.url, 'rotation = 90\nregion = "de"')
            + "".join(map(format_webhook, (dead_url, unresponsive.url, receiver.url)))
        )
        client = serve_site(site)
        *_, body = wait_until(lambda: receiver.requests)[0]
        assert (body["camera"], body["text"], body["plate"]["region"]) == ("gate", SAMPLE_TEXT, "de")
        expected_errors = ["camera dead", f"webhook 1 ({LOOPBACK})", f"mqtt ({LOOPBACK})"]
        wait_until(lambda: [status.name for status in site.statuses if not status.is_ok] == expected_errors)
    assert client.get("/health").json() == {"status": "degraded"}
    assert {event.camera for event in site.log.iter_events()} == {"gate"}
    assert "s3cret" not in caplog.text + "".join(client.get(path).text for path in ("/", "/metrics", "/v1/status"))


def test_the_watch_list_reloads_and_survives_a_broken_edit(start_site, create_event, tmp_path, caplog):
    site, plate = start_site(SITE), create_event().sighting.plate
    (tmp_path / "list.csv").write_text("plate,name,valid until\nKAPL2468,Bob,01/02/2099\n")
    wait_until(lambda: "ambiguous" in caplog.text and "The last valid list stays in use" in caplog.text)
    assert (site.statuses[0].is_ok, site.watch_list.match_plate(plate).name[:3]) == (False, "Ada")
    (tmp_path / "list.csv").write_text("plate,name\n")
    wait_until(lambda: site.statuses[0].is_ok)
    assert site.watch_list.match_plate(plate) is None


@requires_broker
def test_a_broker_that_starts_late_gets_discovery_and_no_expired_event(start_site, create_event):
    port = find_free_port()
    with run_broker(port):
        site = start_site(LONG_DEADLINE_SITE + format_mqtt(port) + format_camera("Tor Süd", "missing.mp4"))
        wait_until(lambda: site.statuses[-1].is_ok)
    wait_until(lambda: not site.statuses[-1].is_ok)
    site.handle_event("Tor Süd", create_event("OLD1", age_seconds=59.5))
    assert wait_until(lambda: list_outcomes(site)) == ["expired"]

    with run_broker(port), subscribe_to_all(port) as (home_assistant, messages):

        def list_discoveries():
            return [
                json.loads(each.payload) for each in messages if each.topic == "homeassistant/device/plateread/config"
            ]

        site.handle_event("Tor Süd", create_event("NEW2"))
        assert [event["text"] for event in wait_until(lambda: list_events(messages))] == ["NEW2"]
        home_assistant.publish("homeassistant/status", "online")
        wait_until(lambda: len(list_discoveries()) == 2)
        components = list_discoveries()[0]["components"].values()
        assert list_discoveries()[0]["origin"]["name"] == "plateread"
        assert [each["platform"] for each in components] == ["event", "sensor", "binary_sensor"]
        assert all(each["unique_id"].isascii() for each in components)
        assert {each["state_topic"] for each in components} <= {message.topic for message in messages}


@requires_broker
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_every_published_event_is_in_the_log_after_a_signal(pipeline, tmp_path, exit_stack, signal_number):
    scene, port = cv2.imread(str(SAMPLE)), find_free_port()
    exit_stack.enter_context(run_broker(port))
    _, messages = exit_stack.enter_context(subscribe_to_all(port))
    camera = exit_stack.enter_context(MjpegCamera(np.zeros_like(scene)))
    (tmp_path / "list.csv").write_text("plate,name\nKA PL 2468,Ada\n")
    (tmp_path / "site.toml").write_text(LONG_DEADLINE_SITE + format_mqtt(port) + format_camera("gate", camera.url))
    with run_serve_command("--config", tmp_path / "site.toml", stderr=subprocess.PIPE, text=True) as (process, client):
        wait_until(lambda: client.get("/health").json() == {"status": "ok"})
        camera.show_image(scene)
        arrival = wait_until(lambda: list_events(messages))[0]
        process.send_signal(signal_number)
        assert SAMPLE_TEXT not in process.communicate(timeout=60)[1]
    wait_until(lambda: (messages[-1].topic, messages[-1].payload) == ("plateread/status", b"offline"))
    assert (arrival["event_type"], arrival["text"], arrival["match"]["name"]) == ("arrived", SAMPLE_TEXT, "Ada")
    assert "homeassistant/device/plateread/config" in {message.topic for message in messages}
    with contextlib.closing(sqlite3.connect(tmp_path / "events.db")) as connection:
        logged = connection.execute("SELECT id, kind FROM events ORDER BY time").fetchall()
    assert logged == [(event["id"], event["kind"]) for event in list_events(messages)]
    assert (process.returncode, len(logged)) == ((0, 2) if signal_number == signal.SIGTERM else (-signal.SIGKILL, 1))


def test_a_site_loads_the_fallback_locator_before_its_first_request():
    code = "import sys, plateread.serve.site as s; s.Site(s.SiteConfig()); print(*sys.modules)"
    assert "plateread.detect.grouping" in subprocess.check_output([sys.executable, "-c", code], text=True).split()
