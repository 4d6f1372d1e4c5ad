import re
import socket

import pytest
from helpers import ROOT
from serve_helpers import LOOPBACK

from plateread import SettingsError
from plateread.serve.app import run_server
from plateread.serve.config import ServerConfig, SiteConfig, load_site_config, validate_access

CAMERA = '[[cameras]]\nname = "gate"\nsource = "gate.mp4"\n'
WEBHOOK = '[[webhooks]]\nurl = "http://user:s3cret@relay.invalid/open"\n'


@pytest.mark.parametrize(
    ("toml", "expected_message"),
    [
        (CAMERA + "rotaton = 90", "cameras[1].rotaton: unknown key (did you mean rotation?)"),
        (CAMERA + "rotation = 45", "cameras[1].rotation: Input should be 0, 90, 180 or 270"),
        (CAMERA + "roi = [0, 0, 0, 10]", "cameras[1].roi[3]: Input should be greater than 0"),
        (CAMERA + 'region = "xx"', "cameras[1].region: unknown region 'xx'"),
        (CAMERA + 'watch_list = "list.csv"', "cameras[1].watch_list: this key belongs in another table"),
        (CAMERA + CAMERA.replace("gate", "Gate"), "cameras[1].name: 'gate' is not distinct"),
        (WEBHOOK, "webhooks[1].trigger: Field required"),
        (WEBHOOK + 'trigger = "listed"', "webhooks[1].trigger: 'listed' requires the watch_list key"),
        (WEBHOOK + 'trigger = "all"\ncameras = ["yard"]', "webhooks[1].cameras: no camera is named 'yard'"),
        (WEBHOOK.replace("http", "ftp") + 'trigger = "all"', "webhooks[1].url: URL scheme"),
        ('[mqtt]\nhost = "broker.invalid"\ntopic = "a/#"', "mqtt.topic: "),
        ('[mqtt]\nhost = "broker.invalid"\npasword = "s3cret"', "mqtt.pasword: unknown key (did you mean password?)"),
        ("[log]\npath = 'a.db'\nretention_days = 0", "log.retention_days: Input should be greater than 0"),
        ("[pipeline]\nregon = 'de'", "pipeline: unknown pipeline setting 'regon'"),
        ("[server]\nport = ", "is not valid TOML"),
    ],
)
def test_errors_name_the_key_and_no_password(tmp_path, toml, expected_message):
    (tmp_path / "site.toml").write_text(toml)
    with pytest.raises(SettingsError, match=re.escape(expected_message)) as raised:
        load_site_config(tmp_path / "site.toml")
    assert "s3cret" not in str(raised.value)


def test_paths_are_relative_to_the_file(tmp_path):
    toml = 'watch_list = "a.csv"\nlog.path = "a.db"\npipeline = {memory = "a.npz", region = ["de", "at"]}\n' + CAMERA
    (tmp_path / "site.toml").write_text(toml, "utf-8-sig")
    config = load_site_config(tmp_path / "site.toml")
    paths = [config.watch_list, config.log.path, config.pipeline.memory, config.cameras[0].source]
    assert list(map(str, paths)) == [str(tmp_path / name) for name in ("a.csv", "a.db", "a.npz", "gate.mp4")]
    assert config.pipeline.region == ("de", "at")


def test_the_documented_site_files_are_valid(tmp_path):
    pages = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("gate.md", "server.md"))
    examples = re.findall(r"^```toml\n(.*?)^```", pages, re.DOTALL | re.MULTILINE)
    assert examples
    for example in examples:
        (tmp_path / "site.toml").write_text(example, "utf-8")
        assert load_site_config(tmp_path / "site.toml").cameras


def test_defaults_are_loopback_and_keep_nothing():
    config = SiteConfig()
    assert (config.server.host, config.log, config.mqtt, config.webhooks) == (LOOPBACK, None, None, [])


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "gate.invalid"])
def test_other_interfaces_require_a_token(host):
    with pytest.raises(SettingsError, match="requires a token"):
        validate_access(ServerConfig(host=host))
    validate_access(ServerConfig(host=host, token="x" * 16))


def test_the_server_does_not_start_with_a_weak_token_or_a_used_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(SettingsError, match="at least 16 characters"):
            run_server(SiteConfig(server=ServerConfig(port=port, token="short")))
        with pytest.raises(SettingsError, match=f"cannot listen on {LOOPBACK} port {port}"):
            run_server(SiteConfig(server=ServerConfig(port=port)))
