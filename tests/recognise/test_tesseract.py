import os
import shutil
import tempfile

import numpy as np
import pytest
from helpers import OneTypeface, decode_greedily, generate_crop, generate_scene, get_true_row
from rapidfuzz.distance import Levenshtein

from plateread import MissingDependencyError, Pipeline, PlatereadError, SettingsError
from plateread.recognise import TesseractRecogniser
from plateread.recognise.tesseract import _vote_on_texts
from plateread.recognise.typesetting import render_glyphs, render_plain_crop
from plateread.segment import OtsuSegmenter

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs the tesseract program")


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@needs_tesseract
def test_a_batch_is_one_call_that_changes_no_global_state_and_leaves_no_file(monkeypatch, tmp_path):
    import pytesseract

    monkeypatch.delenv("OMP_THREAD_LIMIT", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    log = f'[ "$1" = --version ] || echo "$OMP_THREAD_LIMIT" $(ls -ld "$(dirname "$1")" | cut -c1-10) >> {tmp_path}/log'
    program = write_script(tmp_path / "wrapper", f'{log}\nexec tesseract "$@"')
    expected = ["KA482XT", "HE735MR", "P3947"]
    readings = TesseractRecogniser(program=program).recognise([get_true_row(generate_crop(text)) for text in expected])
    assert [decode_greedily(reading) for reading in readings] == expected
    assert len({round(value, 4) for reading in readings for value in reading.probabilities.max(1)}) > 3
    assert (tmp_path / "log").read_text() == "1 drwx------\n"
    assert "OMP_THREAD_LIMIT" not in os.environ
    assert (pytesseract.pytesseract.tesseract_cmd, pytesseract.pytesseract.environ) == ("tesseract", os.environ)
    assert not os.listdir(tempfile.gettempdir())  # noqa: PTH208


@needs_tesseract
def test_clear_plates_with_confusable_characters_pass_the_default_confidence():
    pipeline = Pipeline(recogniser=TesseractRecogniser())
    for text in ("BS 528 GZ", "SG 6852 B"):
        plates = pipeline.read(generate_scene(text, case=OneTypeface()).image)
        assert [plate.text for plate in plates] == [text.replace(" ", "")]


@needs_tesseract
def test_the_papers_preprocessing_reads_most_characters_of_clear_crops():
    expected = ["KA 482 XT", "HE 735 MR", "WN 296 FU", "34 PL 7243"]
    rows = [get_true_row(generate_crop(text, case=OneTypeface())) for text in expected]
    assert render_plain_crop(rows[0]).shape == (24, 94)
    predicted = "".join(map(decode_greedily, TesseractRecogniser(preprocessing="paper").recognise(rows)))
    assert Levenshtein.normalized_similarity(predicted, "".join(expected).replace(" ", "")) >= 0.85


def test_a_wide_gap_is_typeset_as_a_word_space():
    def measure_gaps(text):
        glyphs = OtsuSegmenter().segment(get_true_row(generate_crop(text, style="plain", case=OneTypeface())))[0]
        steps = np.diff(np.flatnonzero(render_glyphs(glyphs, 0.6, 0.12, 0.77).min(0) < 128))
        return (steps[steps > 1] > 16).tolist()

    assert measure_gaps("HEB 838") == [False, False, True, False, False]
    assert measure_gaps("HEB838") == [False] * 5


def test_votes_are_aligned_across_insertions_and_deletions():
    texts = ["KA-482", "KA482", "KXA482", "A482", "KA4B2", ""]
    assert decode_greedily(_vote_on_texts([[(character, 0.99) for character in text] for text in texts], [])) == "KA482"
    assert decode_greedily(_vote_on_texts([[], [("-", 0.9)]], [])) == ""


@needs_tesseract
@pytest.mark.parametrize(
    ("settings", "message"), [({"language": "elvish"}, "language 'elvish'"), ({"timeout": 0.001}, r"timeout=0\.001")]
)
def test_a_failed_call_names_its_cause(settings, message):
    with pytest.raises(PlatereadError, match=message):
        TesseractRecogniser(**settings).recognise([get_true_row(generate_crop())])


@pytest.mark.parametrize("body", ["echo tesseract 4.0.0", "echo tesseract 3.04.01", "echo hello", "exit 1"])
def test_a_program_other_than_tesseract_4_1_or_later_is_rejected(tmp_path, body):
    with pytest.raises(MissingDependencyError, match=r"must be Tesseract 4\.1 or later"):
        TesseractRecogniser(program=write_script(tmp_path / "old", body)).recognise([get_true_row(generate_crop())])


def test_a_missing_program_gives_installation_commands(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingDependencyError, match="apt install tesseract-ocr"):
        TesseractRecogniser().recognise([get_true_row(generate_crop())])


def test_unknown_preprocessing_is_rejected():
    with pytest.raises(SettingsError, match="preprocessing must be"):
        TesseractRecogniser(preprocessing="none")
