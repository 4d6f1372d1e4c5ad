"""Escaped HTML fragments that need no style sheet, script or network request."""

import base64
import html
from collections.abc import Iterable

import cv2

from plateread.geometry import Array
from plateread.output.text import escape_unprintable

_CELL_STYLE = "text-align:left;padding-right:1.5em;white-space:pre-wrap"


def escape_html(text: str) -> str:
    """Escape `text` for an element's content or a quoted attribute."""
    return html.escape(escape_unprintable(text))


def render_text(text: str) -> str:
    """Escape `text`, and isolate it so that right-to-left characters do not reorder their surroundings."""
    return f"<bdi>{escape_html(text)}</bdi>"


def render_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Return a table of plain-text cells."""

    def render_row(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f'<{tag} style="{_CELL_STYLE}">{escape_html(cell)}</{tag}>' for cell in cells) + "</tr>"

    body = "".join(render_row(row, "td") for row in rows)
    return f"<table><thead>{render_row(header, 'th')}</thead><tbody>{body}</tbody></table>"


def render_image(pixels: Array, max_size: tuple[int, int], description: str, enlarge: bool = False) -> str:
    """Return an ``<img>`` that embeds grey or BGR `pixels` as JPEG, scaled to fit `max_size` (width, height)."""
    height, width = pixels.shape[:2]
    scale = min(max_size[0] / width, max_size[1] / height)
    if scale < 1 or enlarge:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    data = base64.b64encode(cv2.imencode(".jpg", pixels)[1].tobytes()).decode()
    return f'<img alt="{escape_html(description)}" style="max-width:100%" src="data:image/jpeg;base64,{data}">'
