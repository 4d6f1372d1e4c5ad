import contextlib
import csv
import io
import shutil
import sqlite3

import pytest
from helpers import SAMPLE, SAMPLE_TEXT

from plateread import SettingsError

SITE = 'watch_list = "list.csv"\n[log]\npath = "events.db"\n'
DAY_SECONDS = 86400


def read_log_files(directory):
    return b"".join(path.read_bytes() for path in directory.glob("events.db*"))


def test_nothing_is_stored_without_a_log(start_site, serve_site, create_event, tmp_path):
    site = start_site()
    site.handle_event("gate", create_event())
    client = serve_site(site)
    assert "No events are stored" in client.get("/").text
    assert client.get("/events.csv").status_code == 404
    assert sorted(path.name for path in tmp_path.iterdir()) == ["list.csv", "site.toml"]


def test_files_are_private_and_expired_events_are_erased(start_site, create_event, tmp_path):
    site = start_site(SITE + "retention_days = 2\ncrops = false")
    site.handle_event("gate", create_event("EXPIRED1", age_seconds=3 * DAY_SECONDS))
    site.handle_event("gate", create_event("RECENT2", age_seconds=DAY_SECONDS))
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("events.db*")} == {0o600}
    assert [(event.text, event.has_crop) for event in site.log.iter_events()] == [("RECENT2", False)]
    site.log.close()
    assert b"EXPIRED1" in read_log_files(tmp_path)
    reopened = start_site(SITE + "retention_days = 2")
    assert [event.text for event in reopened.log.iter_events()] == ["RECENT2"]
    assert b"EXPIRED1" not in read_log_files(tmp_path)


@pytest.mark.parametrize(
    ("script", "expected_message"),
    [("PRAGMA user_version = 2", "schema version 2"), ("PRAGMA application_id = 0", "not a plateread event log")],
)
def test_other_databases_are_refused_unchanged(start_site, tmp_path, script, expected_message):
    start_site(SITE).log.close()
    with contextlib.closing(sqlite3.connect(tmp_path / "events.db")) as connection:
        connection.executescript(script)
    content = (tmp_path / "events.db").read_bytes()
    with pytest.raises(SettingsError, match=expected_message):
        start_site(SITE)
    assert (tmp_path / "events.db").read_bytes() == content


def test_search_tolerates_one_wrong_character(start_site, create_event):
    site = start_site(SITE)
    for text in (SAMPLE_TEXT, "BNO1234", "۳۵ن۱۵۸۱۳"):
        site.handle_event("gate", create_event(text))
    for query, expected in {
        "ka-pl 2468": [SAMPLE_TEXT],
        "KAPL2463": [SAMPLE_TEXT],
        "KAP2468": [SAMPLE_TEXT],
        "pl2x68": [SAMPLE_TEXT],
        "lovelace": [SAMPLE_TEXT],
        "n01": ["BNO1234"],
        "35 ن 158": ["۳۵ن۱۵۸۱۳"],
        "KAPL2133": [],
        "%": [],
        "'": [],
    }.items():
        assert [event.text for event in site.log.iter_events(query)] == expected, query


def test_export_keeps_formulas_as_text(start_site, serve_site, create_event):
    site = start_site(SITE)
    site.handle_event("=1+1", create_event())
    site.handle_event("gate", create_event("BNO1234"))
    content = serve_site(site).get("/events.csv", params={"q": "kapl"}).content.decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(content))
    assert (row["camera"], row["text"], row["match_name"]) == ("'=1+1", SAMPLE_TEXT, "Ada <b>Lovelace</b>")


def test_the_page_shows_right_to_left_groups_in_the_order_of_the_plate(start_site, serve_site, create_event):
    site = start_site(SITE)
    site.handle_event("gate", create_event("157تونس8796"))
    assert 'dir="ltr">157تونس\N{LEFT-TO-RIGHT MARK}8796<' in serve_site(site).get("/").text


def test_the_page_works_in_a_browser_at_phone_width(start_site, serve_site, create_event, exit_stack):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("requires the chromium program")
    site = start_site('cameras = [{name = "yard", source = "missing.mp4"}]\n' + SITE)
    for text in (SAMPLE_TEXT, "BNO1234"):
        site.handle_event("gate", create_event(text))
    url = str(serve_site(site).base_url)
    browser = exit_stack.enter_context(playwright.sync_playwright()).chromium.launch(executable_path=chromium)
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.set_default_timeout(120_000)

    page.goto(url)
    assert "missing.mp4" in page.inner_text("#status")
    assert page.locator("#events .plate").all_inner_texts() == ["BNO1234", SAMPLE_TEXT]
    assert "Listed: Ada <b>Lovelace</b>" in page.inner_text("#events")
    assert page.evaluate("Promise.all([...document.images].map(i => i.decode().then(() => true)))") == [True, True]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_label("Plate or name").fill("kapl 2469")
    with page.expect_navigation():
        page.get_by_role("button", name="Search").click()
    assert page.locator("#events .plate").all_inner_texts() == [SAMPLE_TEXT]
    with page.expect_download() as download:
        page.get_by_text("Export CSV").click()
    assert len(download.value.path().read_text("utf-8").splitlines()) == 2

    page.get_by_label("Photo").set_input_files(SAMPLE)
    page.get_by_role("button", name="Read").click()
    assert page.inner_text("#result .plate") == SAMPLE_TEXT
    assert len(list(site.log.iter_events())) == 2
