import pickle
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import pytest
from typer.testing import CliRunner

from plateread import ModelError, PlateMemory
from plateread.cli import app
from plateread.memory.prototype_store import PrototypeStore
from plateread.results import normalise_text
from plateread.synth import ReturningVehicles

STREAM = ReturningVehicles(plates=6, cycles=1)
IMAGES = {normalise_text(text): STREAM.picture(text) for text in sorted(STREAM.plates)}
FIRST, SECOND, THIRD, FOURTH, *_ = IMAGES


@pytest.fixture
def path(tmp_path, pipeline):
    """A memory of FIRST and SECOND, which expire after 30 days. FIRST was learnt 20 days ago."""
    memory = PlateMemory(timedelta(30), pipeline=pipeline)
    memory.learn(IMAGES[FIRST], FIRST, datetime.now(UTC) - timedelta(20))
    memory.learn(IMAGES[SECOND], SECOND)
    memory.save(tmp_path / "plates")
    return tmp_path / "plates"


@pytest.fixture
def advance_clock(monkeypatch):
    now = time.time()
    return lambda days: monkeypatch.setattr(time, "time", lambda: now + days * 86400)


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def count_sightings(path):
    """Read the file without erasing anything."""
    return {text: count for text, (count, _) in PrototypeStore.load(path).take_snapshot().versions.items()}


def test_the_file_is_private_and_forgetting_reaches_it(path):
    loaded = pickle.loads(pickle.dumps(PlateMemory.load(path)))
    assert FIRST.encode("utf-32-le") in path.read_bytes()
    assert (loaded.forget(FIRST.lower()), loaded.forget(FIRST)) == (True, False)
    assert FIRST.encode("utf-32-le") not in path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    for memory in (loaded, PlateMemory.load(path)):
        assert memory.match(IMAGES[FIRST]) is None
        assert memory.match(IMAGES[SECOND]).text == SECOND


def test_saving_keeps_what_another_process_learnt_and_forgot(path):
    running, other = PlateMemory.load(path), PlateMemory.load(path)
    for text in (FIRST, SECOND, THIRD):
        running.learn(IMAGES[text], text)
    running.save(path.with_name("backup"))
    for text in (SECOND, FOURTH):
        other.learn(IMAGES[text], text)
    other.save(path)
    assert run_command("memory", "forget", path, FIRST).exit_code == 0
    for _ in range(2):
        running.save(path)
        assert count_sightings(path) == {SECOND: 3, THIRD: 1, FOURTH: 1}
    assert running.match(IMAGES[FOURTH]).text == FOURTH


def test_a_running_memory_follows_its_file_and_may_learn_a_forgotten_plate_again(path):
    running = PlateMemory.load(path)
    PlateMemory.load(path).forget(FIRST)
    assert running.match(IMAGES[FIRST]) is None
    running.learn(IMAGES[FIRST], FIRST)
    running.save(path)
    assert count_sightings(path) == {FIRST: 1, SECOND: 1}


def test_concurrent_writers_lose_nothing(path, pipeline):
    def learn_and_save(text):
        memory = PlateMemory.load(path, pipeline=pipeline)
        for _ in range(5):
            memory.learn(IMAGES[text], text)
            memory.save(path)

    with ThreadPoolExecutor(6) as executor:
        list(executor.map(learn_and_save, IMAGES))
    assert count_sightings(path) == dict.fromkeys(IMAGES, 5) | {FIRST: 6, SECOND: 6}


@pytest.mark.parametrize(
    "command",
    [
        "memory list plates",
        "memory forget plates NOBODY",
        "read crop.png --crops --memory plates",
        f"memory learn plates crop.png --text {SECOND} --max-age 365",
    ],
)
def test_every_command_erases_expired_plates(path, advance_clock, monkeypatch, command):
    monkeypatch.chdir(path.parent)
    cv2.imwrite("crop.png", IMAGES[SECOND])
    advance_clock(15)
    run_command(*command.split())
    assert list(count_sightings(path)) == [SECOND]


def test_a_running_memory_erases_expired_plates_for_good(path, advance_clock):
    running = PlateMemory.load(path)
    advance_clock(15)
    running.max_age = timedelta(365)
    assert (FIRST in running, list(count_sightings(path))) == (False, [SECOND])
    running.save(path)
    assert PlateMemory.load(path).max_age == timedelta(365)


def test_a_plate_learnt_again_survives_its_expiry_in_the_file(path, advance_clock):
    running = PlateMemory.load(path)
    running.learn(IMAGES[FIRST], FIRST)
    advance_clock(15)
    assert FIRST not in PlateMemory.load(path)
    running.save(path)
    assert count_sightings(path).keys() == {FIRST, SECOND}


def test_expire_reaches_the_file_at_the_next_save(path):
    memory = PlateMemory.load(path)
    assert memory.expire(timedelta(10)) == 1
    memory.save(path)
    assert list(count_sightings(path)) == [SECOND]


def test_a_process_killed_while_saving_leaves_the_previous_file_whole(path):
    code = """
import os, signal, sys, numpy
from plateread import PlateMemory
def write_partially(file, **arrays):
    file.write(b"PK"); file.flush(); os.kill(os.getpid(), signal.SIGKILL)
numpy.savez = write_partially
PlateMemory().save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -signal.SIGKILL
    assert len(list(path.parent.glob(".*.part"))) == 1
    loaded = PlateMemory.load(path)
    assert len(loaded) == 2
    loaded.forget(FIRST)
    assert list(path.parent.glob(".*.part")) == []


def test_a_file_written_by_release_0_2_1_opens_whole(tmp_path):
    """The file was written by commit 7a966d8, and must never be regenerated."""
    path = shutil.copy(Path(__file__).with_name("release-0.2.1.npz"), tmp_path)
    for _ in range(2):
        memory = PlateMemory.load(path)
        assert memory.max_age == timedelta(36500)
        assert list(memory) == [
            (text, count, datetime(2026, 3, count, 12, tzinfo=UTC))
            for text, count in (("BNEF2847", 3), ("HDRS5916", 2), ("MÜKL7302", 1))
        ]
        assert memory.match(Path(__file__).with_name("release-0.2.1-sighting.jpg")).text == "HDRS5916"
        memory.save(path)


def test_a_running_memory_survives_damage_to_its_file(path):
    running, content = PlateMemory.load(path), path.read_bytes()
    path.write_text("junk")
    with pytest.warns(UserWarning, match="last valid state"):
        assert FIRST in running
    path.write_bytes(content)
    running.forget(FIRST)
    assert list(count_sightings(path)) == [SECOND]


def test_a_damaged_file_is_refused(tmp_path):
    (tmp_path / "junk").write_text("junk")
    with pytest.raises(ModelError, match="damaged"):
        PlateMemory.load(tmp_path / "junk")


def test_an_overlong_label_is_named_and_the_other_crops_are_learnt(tmp_path):
    for name, text in (("a.png", FIRST), ("b.png", SECOND), ("c.png", THIRD)):
        cv2.imwrite(str(tmp_path / name), IMAGES[text])
    (tmp_path / "labels.csv").write_text(f"file,text\na.png,{FIRST}\nb.png,{'X7' * 11}\nc.png,{THIRD}\n", "utf-8")
    result = run_command("memory", "learn", tmp_path / "plates", tmp_path)
    assert (result.exit_code, count_sightings(tmp_path / "plates")) == (1, {FIRST: 1, THIRD: 1})
    assert "b.png: a plate's text needs 1 to 20 letters and digits" in result.stderr
