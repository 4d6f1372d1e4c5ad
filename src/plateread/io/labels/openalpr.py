"""The text files of the OpenALPR benchmark."""

import re
from pathlib import Path

from plateread.errors import LabelError
from plateread.io.directories import SUFFIXES
from plateread.io.labels.entries import Entry, LabelSource, create_box, parse_number
from plateread.io.tables import read_text
from plateread.results import normalise_text

_IMAGE_SUFFIX = f"(?:{'|'.join(map(re.escape, sorted(SUFFIXES)))})"
# The file, then the delimiter that follows it, then the other fields.
_LINE = re.compile(rf'[\s"]*+(.+?{_IMAGE_SUFFIX})[ "]*([\t,; ])([\s"]*+-?\d.*)', re.IGNORECASE)


def read_openalpr_labels(source: LabelSource) -> list[Entry]:
    """Read lines of file, x, y, width, height and text. Lines that name no image are titles or notes."""
    entries = []
    for path in source.select_files(".txt"):
        if path.name == "_annotations.txt":  # Roboflow's Keras export: the same shape, with corners and a class
            continue
        try:
            lines = read_text(path).splitlines()
        except LabelError:
            continue
        if not any(map(_split_line, lines)):
            continue
        source.used.add(path)
        parsed = [entry for number, line in enumerate(lines, 1) if (entry := _parse_line(path, number, line))]
        prefix = source.get_prefix(path)
        for entry in parsed:
            # The benchmark has files whose line names another suffix than the image's.
            image = source.index.find_image(entry.file, prefix) or source.index.find_image(
                Path(entry.file).stem, prefix
            )
            entries.append(entry._replace(file=image or prefix + entry.file))
    return entries


def _split_line(line: str) -> list[str] | None:
    """Return the file, the box's four fields and the text, or None if the line has another form."""
    if not (match := _LINE.fullmatch(line)):
        return None
    box_fields = [field.strip('\t "') for field in match[3].split(match[2].strip(" ") or None, 4)]
    if len(box_fields) < 4 or not all(field.removeprefix("-")[:1].isdigit() for field in box_fields[:4]):
        return None
    return [match[1], *box_fields, ""][:6]


def _parse_line(path: Path, line_number: int, line: str) -> Entry | None:
    try:
        if fields := _split_line(line):
            file, *box_fields, text = fields
            return Entry(file, normalise_text(text), create_box(*(parse_number(field, ",.") for field in box_fields)))
        if re.search(_IMAGE_SUFFIX, line, re.IGNORECASE):
            raise ValueError(f"expected file, x, y, width, height and text, got {line!r}")
    except ValueError as error:
        raise LabelError(f"{path}, line {line_number}: {error}") from error
    return None
