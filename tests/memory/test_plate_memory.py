from pathlib import Path

import numpy as np
import pytest
from helpers import generate_crop, generate_scene

from plateread import ImageError, Pipeline, PlateMemory, SettingsError
from plateread.memory.scoring import align_key
from plateread.results import Position, normalise_text
from plateread.synth import ReturningVehicles

STREAM = ReturningVehicles(plates=30, cycles=1)


@pytest.fixture(scope="module")
def memory(pipeline):
    memory = PlateMemory(pipeline=pipeline)
    for text in STREAM.plates:
        memory.learn(STREAM.picture(text), text)
    return memory


def create_positions(*distributions):
    return [Position({each: 1.0} if isinstance(each, str) else each, 0, (0, 1)) for each in distributions]


def test_returning_plates_are_matched_and_strangers_are_not(memory):
    assert len(memory) == 30
    matched_texts = [memory.match(STREAM.picture(text, 1)).text for text in STREAM.plates]
    assert matched_texts == list(map(normalise_text, STREAM.plates))
    neighbours = [text[:-1] + str((int(text[-1]) + 1) % 10) for text in STREAM.plates]
    strangers = ReturningVehicles(plates=20, seed=1).plates + neighbours
    assert [memory.match(STREAM.picture(text)) for text in strangers] == [None] * 50
    assert PlateMemory().match(STREAM.picture("AB CD 1234")) is None


def test_doubtful_reads_are_corrected_and_record_the_change(pipeline, memory):
    damaged, pipeline_with_memory = ReturningVehicles(plates=30, damage=0.85), Pipeline(memory=memory)
    changed_count = 0
    for text in damaged.plates:
        for image in (damaged.picture(text, occasion) for occasion in (1, 2, 3)):
            if (plate := pipeline_with_memory.read_crop(image)) and plate.changed_from:
                changed_count += 1
                assert (plate.text, plate.changed_from) == (normalise_text(text), pipeline.read_crop(image).text)
                assert "".join(each.char for each in plate.characters) == normalise_text("".join(plate.rows))
                assert normalise_text("".join(plate.rows)) == plate.text
    assert changed_count >= 8
    assert len(memory) == 30


def test_a_clear_read_is_not_changed_even_if_its_image_was_learnt_under_another_text():
    memory = PlateMemory()
    memory.learn(generate_crop("KA 482 XT").image, "KA 483 XT")
    (plate,) = Pipeline(memory=memory).read(generate_scene("KA 482 XT").image)
    assert (plate.text, plate.changed_from) == ("KA482XT", None)


def test_a_plate_that_is_always_misread_is_matched_by_appearance():
    memory = PlateMemory()
    memory.learn(STREAM.picture("KA XT 4820"), "ΚΛ ΧΤ 4820")
    assert memory.match(STREAM.picture("KA XT 4820", 1)).text == "ΚΛΧΤ4820"


def test_the_memory_uses_only_the_stages_that_it_is_given(memory, tmp_path, monkeypatch):
    memory.save(tmp_path / "plates")
    classical = Pipeline.classical()
    loaded = PlateMemory.load(tmp_path / "plates", pipeline=classical)
    pipeline_with_memory = Pipeline.classical(memory=PlateMemory.load(tmp_path / "plates"))
    monkeypatch.setattr(Pipeline, "__init__", lambda *_, **__: pytest.fail("another pipeline was created"))
    image = generate_crop("KA 482 XT").image
    loaded.learn(image, "KA 482 XT")
    assert loaded.match(image).text == pipeline_with_memory.read_crop(image).text == "KA482XT"


def test_alignment_resolves_doubt_but_not_a_clear_difference():
    doubtful = create_positions("A", {"8": 0.7, "B": 0.3}, "1")
    assert align_key("AB1", doubtful, 0.01).probability == pytest.approx(0.3 / (0.3 + 0.007))
    for clear in ("A81", "AB", "AB11"):
        assert align_key("AB1", create_positions(*clear), 0.01).probability == 0
    alignment = align_key("AB1", create_positions("A", {"X": 0.5, "": 0.5}, "B", "1"), 0.01)
    assert [each.char for each in alignment.characters] == ["A", "B", "1"]
    assert alignment.probability == pytest.approx(0.5 / 0.505)


@pytest.mark.parametrize("tokens", [["1", "تونس", "8"], ["बा", "२", "च"]])
def test_alignment_keeps_tokens_of_several_code_points(tokens):
    alignment = align_key("".join(tokens), create_positions(*tokens), 0.01)
    assert ([each.char for each in alignment.characters], alignment.probability) == (tokens, 1)


def test_a_file_from_earlier_networks_still_matches_by_appearance():
    """The file is a fixture of format version 1, and must never be regenerated."""
    stored = PlateMemory.load(Path(__file__).with_name("format-1.npz"))
    assert [known.text for known in stored] == ["KAXT4820", "ΜΛΗΣ7351"]
    assert stored.match(Path(__file__).with_name("format-1-sighting.png")).text == "ΜΛΗΣ7351"


def test_invalid_input_is_refused():
    with pytest.raises(SettingsError, match="letters and digits"):
        PlateMemory().learn(generate_crop().image, " - ")
    with pytest.raises(ImageError, match="blank"):
        PlateMemory().learn(np.zeros((40, 160), np.uint8), "AB123")
