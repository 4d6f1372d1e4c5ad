import base64
import http.client
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import pytest
from helpers import SAMPLE, SAMPLE_TEXT
from prometheus_client.parser import text_string_to_metric_families
from serve_helpers import WebhookReceiver, wait_until

from plateread import Alternative, Pipeline
from plateread.serve.responses import ReadResult, format_plate_recognizer

IMAGE = SAMPLE.read_bytes()
UPLOAD = {"upload": ("car.jpg", IMAGE)}
TOKEN = "0123456789abcdef"


@pytest.fixture
def client(start_site, serve_site):
    return serve_site(start_site('watch_list = "list.csv"\nserver.max_upload_mb = 0.5'))


def read_metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return next(s.value for family in families for s in family.samples if (s.name, s.labels) == (name, labels))


def test_native_api_returns_the_pipelines_plates_for_every_encoding(client, pipeline):
    (expected,) = pipeline.read(SAMPLE)
    encoded = {"upload": (None, "data:image/jpeg;base64," + base64.b64encode(IMAGE).decode())}
    for request in ({"content": IMAGE}, {"files": UPLOAD}, {"files": encoded}):
        body = client.post("/v1/read", **request).json()
        (plate,) = body["plates"]
        assert plate.pop("match")["name"] == "Ada <b>Lovelace</b>"
        assert (plate["text"], plate["box"], body["size"]) == (SAMPLE_TEXT, list(expected.box), [640, 400])
    assert client.post("/v1/read?region=de", content=IMAGE).json()["plates"][0]["region"] == "de"
    assert read_metric(client, "plateread_read_seconds_count") == 4
    assert client.get("/v1/statistics/").json()["usage"]["calls"] == 4


def test_plate_recognizer_api_has_every_field_that_clients_index(client, pipeline):
    x, y, width, height = pipeline.read(SAMPLE)[0].box
    form = {"regions": ["None", "us-ca", "de"], "camera_id": "drive", "mmc": "true", "config": "{}"}
    for path in ("/v1/plate-reader", "/v1/plate-reader/"):
        body = client.post(path, files=UPLOAD, data=form, headers={"Authorization": "Token anything"}).json()
        (result,) = body["results"]
        assert result["plate"] == result["candidates"][0]["plate"] == SAMPLE_TEXT.lower()
        assert result["box"] == {"xmin": x, "ymin": y, "xmax": x + width, "ymax": y + height}
        assert 0.5 < result["score"] <= result["dscore"] <= 1
        assert (result["vehicle"]["type"], result["orientation"][0]["orientation"]) == ("Unknown", "Unknown")
        assert result["region"]["code"].islower()
        assert body["usage"]["max_calls"] > body["usage"]["calls"] > 0
        assert body["camera_id"] == "drive"


def test_unlikely_texts_are_not_candidates(create_event):
    alternatives = (Alternative("KAPL2463", 0.3), Alternative("KAPL2466", 0.01))
    plate = replace(create_event().sighting.plate, confidence=0.6, alternatives=alternatives)
    (result,) = format_plate_recognizer(ReadResult([plate], (640, 400), 1, 1), None, 1)["results"]
    assert [candidate["plate"] for candidate in result["candidates"]] == ["kapl2468", "kapl2463"]


def test_pyzm_reads_a_plate(start_site, serve_site):
    alpr = pytest.importorskip("pyzm.ml.backends.alpr")
    client = serve_site(start_site(f'server.token = "{TOKEN}"'))
    url = str(client.base_url.join("/v1"))
    config = alpr.ModelConfig(type="alpr", alpr_service="plate_recognizer", alpr_url=url, alpr_key=TOKEN)
    (detection,) = alpr.AlprBackend(config).detect(cv2.imread(str(SAMPLE)))
    assert detection.label == f"alpr:{SAMPLE_TEXT.lower()}"


def test_codeproject_api(client, pipeline):
    x, y, width, height = pipeline.read(SAMPLE)[0].box
    for path in ("/v1/vision/alpr", "/v1/image/alpr"):
        body = client.post(path, files=UPLOAD).json()
        (found,) = body["predictions"]
        assert (body["success"], body["count"], found["label"]) == (True, 1, f"Plate: {SAMPLE_TEXT}")
        assert [found[key] for key in ("x_min", "y_min", "x_max", "y_max")] == [x, y, x + width, y + height]


def test_errors_have_each_apis_format(client):
    junk = {"upload": ("car.jpg", b"junk")}
    responses = [client.post(path, files=junk) for path in ("/v1/read", "/v1/plate-reader/", "/v1/image/alpr")]
    assert all(response.status_code == 400 and "not an image" in response.json()["error"] for response in responses)
    assert (responses[1].json()["results"], responses[2].json()["success"]) == ([], False)
    assert "unknown region 'xx'" in client.post("/v1/read?region=xx", content=IMAGE).json()["error"]
    assert client.post("/v1/read?crop=maybe", content=IMAGE).json()["error"].startswith("crop: ")
    malformed = client.post("/v1/read", content=b"junk", headers={"Content-Type": "multipart/form-data; boundary=x"})
    assert malformed.status_code == 400
    assert read_metric(client, "plateread_requests_total", status="400") == 6


def test_urls_and_paths_in_requests_are_never_opened(client):
    with WebhookReceiver() as receiver:
        for field, value in (("upload_url", receiver.url), ("upload", receiver.url), ("upload", str(SAMPLE))):
            assert client.post("/v1/plate-reader/", files={field: (None, value)}).status_code == 400
        assert client.post("/v1/read", content=str(SAMPLE)).status_code == 400
        assert receiver.requests == []


def send_headers_only(client, content_length):
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port, timeout=60)
    connection.request("POST", "/v1/read", headers={"Content-Length": str(content_length)})
    with connection.sock:
        return connection.getresponse().status


def test_large_uploads_are_refused_before_they_are_received(client):
    assert send_headers_only(client, 500_001) == 413
    chunked = client.post("/v1/read", content=(bytes(100_000) for _ in range(6)))
    assert (chunked.status_code, chunked.json()["error"]) == (413, "the upload exceeds the limit of 0.5 MB")


def test_a_stalled_upload_releases_its_slot(start_site, serve_site):
    client = serve_site(start_site("server = {workers = 1, queue_size = 0, upload_timeout_seconds = 0.2}"))
    assert send_headers_only(client, 1000) == 408
    assert read_metric(client, "plateread_pending_requests") == 0


def test_a_full_queue_gives_503_and_recovers(start_site, serve_site, monkeypatch):
    client, released = serve_site(start_site("server = {workers = 1, queue_size = 1}")), threading.Event()
    read = Pipeline.read
    monkeypatch.setattr(Pipeline, "read", lambda *arguments: released.wait(60) and read(*arguments))
    with ThreadPoolExecutor() as executor:
        pending = [executor.submit(client.post, "/v1/read", content=IMAGE) for _ in range(2)]
        wait_until(lambda: read_metric(client, "plateread_pending_requests") == 2)
        refused = client.post("/v1/read", content=IMAGE)
        released.set()
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    responses = [*(future.result() for future in pending), client.post("/v1/read", content=IMAGE)]
    assert [response.json()["plates"][0]["text"] for response in responses] == [SAMPLE_TEXT] * 3


def test_other_hosts_and_origins_are_refused(client):
    origin = str(client.base_url).rstrip("/")
    for headers, expected_status in (
        ({"Host": "localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Origin": origin}, 200),
        ({"Host": "other.invalid"}, 403),
        ({"Host": "127.0.0.1.other.invalid"}, 403),
        ({"Host": "other.invalid", "Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1"}, 403),
        ({"Origin": "null"}, 403),
    ):
        assert client.get("/", headers=headers).status_code == expected_status, headers


def test_a_token_protects_everything_but_health(start_site, serve_site):
    client = serve_site(start_site(f'server.token = "{TOKEN}"\nlog.path = "events.db"'))
    assert client.get("/health").json() == {"status": "ok"}
    for path in ("/", "/events.csv", "/metrics", "/v1/status", "/docs", "/openapi.json"):
        for refused in ("", "Token", f"Token {TOKEN[:-1]}", "Basic !"):
            assert client.get(path, headers={"Authorization": refused}).status_code == 401
        assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
        assert client.get(path, auth=("anyone", TOKEN), headers={"Host": "gate.invalid"}).status_code == 200
    assert client.post("/v1/read", content=IMAGE).status_code == 401


def test_the_api_reference_lists_every_endpoint(client):
    paths, page = client.get("/openapi.json").json()["paths"], client.get("/docs").text
    assert {"/v1/read", "/v1/plate-reader", "/v1/vision/alpr", "/health", "/metrics"} <= paths.keys()
    assert all(f" {path}</code>" in page for path in paths)
