"""Labels that are encoded in the images' file names."""

import re
from pathlib import Path

from plateread.errors import LabelError
from plateread.geometry import Box
from plateread.io.labels.entries import Entry, LabelSource
from plateread.results import normalise_text

_CCPD_NAME = re.compile(r"[^-]+-\d+_\d+-(\d+)[&,_](\d+)_(\d+)[&,_](\d+)-[^-]+-(\d+(?:_\d+){6,7})-\d+-\d+")
_CCPD_PROVINCES = "皖沪津渝冀晋蒙辽吉黑苏浙京闽赣鲁豫鄂湘粤桂琼川贵云藏陕甘青宁新警学O"
_CCPD_SYMBOLS = "ABCDEFGHJKLMNPQRSTUVWXYZ0123456789O"
_COPY_SUFFIX = re.compile(r"(_\d+|\s*\(\d+\))?(_[a-zA-Z]+\.rf\.[0-9a-f]+)?$")  # a counter, then Roboflow's hash
_GENERIC_NAME = re.compile(
    r"(IMG|IMAGE|DSC[FN]?|DJI|PXL|GOPR|PIC|PHOTO|FRAME|SCENE|CROP|CARS?|PLATE|SAMPLE|TEST)\d*|[0-9A-F]{10,}"
)


def read_ccpd_labels(source: LabelSource) -> list[Entry]:
    """Decode the box and text in each CCPD file name."""
    entries = []
    for name in source.index.names:
        if match := _CCPD_NAME.fullmatch(Path(name).stem):
            left, top, right, bottom = map(int, match.groups()[:4])
            province, *symbols = map(int, match[5].split("_"))
            if province >= len(_CCPD_PROVINCES) or max(symbols) >= len(_CCPD_SYMBOLS):
                raise LabelError(f"{name} has a character index that CCPD does not define")
            text = _CCPD_PROVINCES[province] + "".join(_CCPD_SYMBOLS[index] for index in symbols)
            entries.append(Entry(name, text, Box(left, top, right - left, bottom - top)))
    return entries


def read_name_labels(source: LabelSource) -> list[Entry]:
    """Take file names as plate texts: all if `source` is explicit, otherwise only if most resemble plates."""
    texts = {name: normalise_text(_COPY_SUFFIX.sub("", Path(name).stem, 1)) for name in source.index.names}
    if source.is_explicit:
        return [Entry(name, text) for name, text in texts.items()]
    plausible = {
        name: text for name, text in texts.items() if 2 <= len(text) <= 10 and not _GENERIC_NAME.fullmatch(text)
    }
    alphanumeric = [text for text in plausible.values() if len(text) >= 4 and not text.isalpha() and not text.isdigit()]
    is_counter = len(set(alphanumeric)) > 2 and len({text.rstrip("0123456789") for text in alphanumeric}) == 1
    if is_counter or len(alphanumeric) <= len(texts) / 2:
        return []
    return [Entry(name, text) for name, text in plausible.items()]
