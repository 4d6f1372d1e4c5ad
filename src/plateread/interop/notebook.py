"""The HTML that notebooks display for plates, results and explanations."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from plateread.errors import ImageError
from plateread.geometry import Array, compute_bounding_box, rectangle, scale_parallelogram
from plateread.interop.markup import escape_html, render_image, render_text
from plateread.io.images import ImageLike, load_image
from plateread.output.pictures import annotate
from plateread.results import Plate, Result

if TYPE_CHECKING:
    from plateread.explain.explanation import Explanation

# In pixels.
_PHOTO_SIZE = (800, 600)
_EXPLANATION_SIZE = (1280, 4000)
_PLATE_WIDTH, _PLATE_HEIGHT = 260, 130
_CROP_SCALE = (1.1, 1.3)  # of the box's width and height
_CONFIDENCE_COLOURS = ((0.9, "#1c2530"), (0.5, "#b36b00"), (0.0, "#d02b20"))  # by minimum confidence


@dataclass(frozen=True)
class Display:
    """An HTML fragment that a notebook renders when it is a cell's value."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html


def display_plates(image: ImageLike, plates: Sequence[Plate]) -> Display:
    """Return an annotated image with a crop of each plate, for a notebook.

    A `Plate` holds no pixels, so this is the way to see it on an image that is in memory.

    Parameters
    ----------
    image : ImageLike
        The image that was read.
    plates : sequence of Plate
        Its plates.

    Returns
    -------
    Display

    Examples
    --------
    >>> from plateread import Pipeline
    >>> display_plates("examples/sample.jpg", Pipeline().read("examples/sample.jpg")).html.count("image/jpeg")
    2
    """
    return Display(_render_plates(plates, load_image(image)))


def render_plate(plate: Plate, pixels: Array | None = None) -> str:
    """Return a diagram of the plate's characters, coloured by confidence, and its crop if `pixels` is given."""
    details = [f"<b>{render_text(plate.text)}</b> confidence {plate.confidence:.3f}"]
    details.append("{2}×{3} px at ({0}, {1})".format(*plate.box))
    if plate.characters:
        weakest = min(plate.characters, key=lambda character: character.confidence)
        details.append(f"least confident: {render_text(weakest.char)} {weakest.confidence:.3f}")
    if plate.alternatives:
        alternatives = (f"{render_text(text)} {confidence:.3f}" for text, confidence in plate.alternatives)
        details.append(f"alternatives: {', '.join(alternatives)}")
    crop = ""
    if pixels is not None:
        area = scale_parallelogram(rectangle(*plate.box), *_CROP_SCALE)
        x, y, width, height = compute_bounding_box(area, pixels.shape)
        crop = render_image(pixels[y : y + height, x : x + width], (_PLATE_WIDTH, _PLATE_HEIGHT), "Crop", enlarge=True)
    style = "display:flex;flex-wrap:wrap;gap:1em;align-items:center;margin:.5em 0"
    return f'<div style="{style}">{crop}{_render_diagram(plate)}<div>{"<br>".join(details)}</div></div>'


def render_result(result: Result) -> str:
    """Return a result's plates, on its image if `result.source` is a file that still has the recorded size."""
    body = f"<p>Error: {render_text(result.error)}</p>" if result.error else None
    return (
        f"<div><b>{render_text(result.source)}</b>{body or _render_plates(result.plates, _reload_image(result))}</div>"
    )


def render_explanation(explanation: "Explanation") -> str:
    """Return the picture of every stage's output, and the outcome of each candidate."""
    picture = render_image(explanation.draw_picture(), _EXPLANATION_SIZE, "The output of each stage")
    lines = "\n".join(map(escape_html, str(explanation).splitlines()))
    return f"<div>{picture}<pre>{lines}</pre></div>"


def _reload_image(result: Result) -> Array | None:
    try:
        pixels = load_image(result.source) if Path(result.source).is_file() else None
    except (ImageError, OSError):
        return None
    return pixels if pixels is not None and pixels.shape[1::-1] == tuple(result.size) else None


def _render_plates(plates: Sequence[Plate], pixels: Array | None) -> str:
    photo = "" if pixels is None else render_image(annotate(pixels, plates), _PHOTO_SIZE, "Annotated image")
    return f"<div>{photo}</div>" + ("".join(render_plate(plate, pixels) for plate in plates) or "<p>No plate</p>")


def _render_diagram(plate: Plate) -> str:
    """Draw each character at its own box, which keeps the plate's order in right-to-left scripts."""
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in plate.corners)
    x, y, width, height = plate.box
    shapes = [f'<polygon points="{points}" fill="#f7f7f2" stroke="#55616e" stroke-width="{height / 40:.2f}"/>']
    for character in plate.characters:
        box = character.box
        colour = next(colour for minimum, colour in _CONFIDENCE_COLOURS if character.confidence >= minimum)
        font_size = min(1.1 * box.height, 2 * box.width if len(character.char) > 1 else height)
        shapes.append(
            f'<text x="{box.x + box.width / 2}" y="{box.y + box.height / 2}" dy=".35em" font-size="{font_size:.1f}" '
            f'fill="{colour}">{escape_html(character.char)}</text>'
        )
    scale = min(_PLATE_WIDTH / max(width, 1), _PLATE_HEIGHT / max(height, 1))
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{x - 1} {y - 1} {width + 2} {height + 2}" '
        f'width="{width * scale:.0f}" height="{height * scale:.0f}" font-family="monospace" text-anchor="middle">'
        f"{''.join(shapes)}</svg>"
    )
    data = base64.b64encode(svg.encode()).decode()
    return f'<img alt="{escape_html(plate.text)}" src="data:image/svg+xml;base64,{data}">'
