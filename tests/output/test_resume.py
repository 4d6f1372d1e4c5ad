import pytest
from helpers import SAMPLE

from plateread import Result, SettingsError
from plateread.decode.formats import Formats
from plateread.output.formats import CsvFormat, JsonLinesFormat, OpenAlprFormat, TableFormat
from plateread.output.resume import open_results_file

pytestmark = pytest.mark.parametrize(
    "line_format",
    [TableFormat(), JsonLinesFormat(), CsvFormat(), OpenAlprFormat(Formats())],
    ids=lambda line_format: type(line_format).__name__,
)


def resume_run(path, line_format, results):
    """Return the sources that were written."""
    with open_results_file(path, line_format, {}) as results_file:
        results_file.resume(result.source for result in results)
        remaining = [result for result in results if not results_file.has_record(result.source)]
        for result in remaining:
            results_file.write_result(result)
    return [result.source for result in remaining]


def test_truncation_at_any_offset_gives_one_complete_record_for_each_image(
    pipeline, tmp_path, monkeypatch, line_format
):
    monkeypatch.setattr("time.time", lambda: 0)
    monkeypatch.setattr("os.fsync", lambda _: None)
    plates, path = tuple(pipeline.read(SAMPLE)), tmp_path / "out"
    results = [Result("=ö,\n1.jpg", plates), Result("b.jpg", plates * 3), Result("c\udcff.jpg")]
    resume_run(path, line_format, results)
    expected = path.read_bytes()
    assert resume_run(path, line_format, results) == []
    line_ends = [index + 1 for index, byte in enumerate(expected) if byte == ord("\n")]
    for size in [*range(0, len(expected), len(expected) // 40), *line_ends, *(end - 1 for end in line_ends)]:
        path.write_bytes(expected[:size])
        resume_run(path, line_format, results)
        assert path.read_bytes() == expected


def test_a_failure_is_retried_only_if_its_image_is_an_input(tmp_path, line_format):
    path = tmp_path / "out"
    resume_run(path, line_format, [Result("a.jpg", error="bad"), Result("b.jpg", error="bad"), Result("c.jpg")])
    assert resume_run(path, line_format, [Result("a.jpg"), Result("c.jpg")]) == ["a.jpg"]
    lines = path.read_text().removeprefix(line_format.header).splitlines()
    assert list(map(line_format.parse_line, lines)) == [("b.jpg", True), ("c.jpg", False), ("a.jpg", False)]


@pytest.mark.parametrize("content", ["my notes\nunfinished", '{"a": 1}', '{"source": "a"}\n', '{"version":1}', "[1]"])
def test_another_kind_of_file_is_unchanged(tmp_path, line_format, content):
    (path := tmp_path / "notes").write_text(content)
    with pytest.raises(SettingsError, match="cannot resume"):
        resume_run(path, line_format, [Result("a.jpg")])
    assert [each.read_text() for each in tmp_path.iterdir()] == [content]
