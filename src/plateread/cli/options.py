"""Options that several commands share, other than those that configure a pipeline."""

from pathlib import Path
from typing import Annotated

from typer import Option

from plateread.errors import SettingsError
from plateread.geometry import Array
from plateread.io.images import load_image
from plateread.photo import Photo

FORMAT = Option("--format", help="By default inferred from the output's suffix, otherwise table.")
Labels = Annotated[
    str | None, Option(help="A label file or directory, or the name of a label layout. By default it is detected.")
]
Roi = Annotated[str | None, Option(metavar="X,Y,W,H", help="Read only plates centred in this box.")]
Mask = Annotated[Path | None, Option(help="An image: read only plates centred where it is white.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing output files.")]
Crops = Annotated[bool, Option("--crops", help="Each image is a crop of one plate.")]
WatchListPath = Annotated[
    Path | None, Option("--watch-list", metavar="FILE", help="Match each plate against this table of known plates.")
]


def parse_roi(text: str | None) -> tuple[int, ...] | None:
    """Parse the value of --roi."""
    if text is None:
        return None
    parts = [part.strip() for part in text.split(",")]
    if len(parts) != 4 or not all(part.isdecimal() for part in parts):
        raise SettingsError(f"--roi takes four whole numbers, X,Y,W,H, not {text!r}")
    return tuple(map(int, parts))


def load_mask(path: Path | None) -> Array | None:
    """Load the image of --mask as booleans: true where it exceeds half of its maximum."""
    if path is None:
        return None
    grey = Photo(load_image(path)).grey
    return grey > grey.max() // 2
