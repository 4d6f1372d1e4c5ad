"""The HTML fragments of a benchmark, shared by the report and by notebooks."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2

from plateread.errors import ImageError
from plateread.evaluate.formatting import format_file_lists, format_metric_rows
from plateread.evaluate.metrics import Miss
from plateread.geometry import compute_bounding_box, rectangle, scale_parallelogram
from plateread.interop.markup import render_image, render_table, render_text
from plateread.io.images import load_image
from plateread.output.pictures import AMBER

if TYPE_CHECKING:
    from plateread.evaluate.runner import Benchmark

_NOTEBOOK_MISS_COUNT = 12
_NOTEBOOK_LINE_COUNT = 50
_THUMBNAIL_SIZE = (260, 130)  # pixels
_TEXT_CONTEXT, _BOX_CONTEXT = (1.3, 1.6), (3.0, 5.0)  # of the box's width and height


def render_benchmark(result: "Benchmark") -> str:
    """Return the metrics, comparisons, problems and first misses of a benchmark, for a notebook."""
    galleries = [
        f"<h4>{render_text(scores.name)}: {min(len(scores.misses), _NOTEBOOK_MISS_COUNT)} of {len(scores.misses)} "
        f"misses</h4>{render_gallery(result.dataset.folder, scores.misses[:_NOTEBOOK_MISS_COUNT])}"
        for scores in result.scores
        if scores.misses
    ]
    return f"<div>{render_summary(result.summary(), _NOTEBOOK_LINE_COUNT)}{''.join(galleries)}</div>"


def render_summary(summary: dict[str, Any], max_line_count: int | None = None) -> str:
    """Return the table of metrics, followed by the lists of comparisons and problems."""
    header = [f"Labels: {summary['labels']}", *(reader["name"] for reader in summary["readers"])]
    parts = [render_table(header, format_metric_rows(summary["readers"]))]
    for heading, lines in format_file_lists(summary).items():
        shown = lines[:max_line_count]
        shown += [f"and {len(lines) - len(shown)} more"] * (len(shown) < len(lines))
        items = "".join(f"<li>{render_text(line)}</li>" for line in shown)
        parts.append(
            f"<details><summary>{render_text(heading)}</summary><ul>{items}</ul></details>"
            if lines
            else f"<p>{render_text(heading)}</p>"
        )
    return "".join(parts)


def render_gallery(directory: Path, misses: Sequence[Miss]) -> str:
    """Return a captioned thumbnail of each miss, from the images in `directory`."""
    figures = "".join(
        f'<figure style="margin:0;overflow-wrap:anywhere">{_render_thumbnail(directory, miss)}'
        f"<figcaption>{_render_caption(miss)}</figcaption></figure>"
        for miss in misses
    )
    return f'<div style="display:grid;gap:1em;grid-template-columns:repeat(auto-fill,260px)">{figures}</div>'


def _render_caption(miss: Miss) -> str:
    file, label, read, lost_by = miss
    outcome = f"<b>{render_text(label.text)}</b> read as <b>{render_text(read.text if read else 'nothing')}</b>"
    if not label.text and label.box:
        outcome = "Not located: {2}×{3} px at ({0}, {1})".format(*label.box)
    confidence = f" ({read.confidence:.2f})" if read and read.confidence is not None else ""
    return f"{outcome}{confidence}<br><small>{render_text(file)}; lost by: {render_text(lost_by)}</small>"


def _render_thumbnail(directory: Path, miss: Miss) -> str:
    try:
        pixels = load_image(directory / miss.file)
    except ImageError:
        return ""
    if box := miss.label.box or (miss.read.box if miss.read and miss.lost_by != "not found" else None):
        area = scale_parallelogram(rectangle(*box), *(_TEXT_CONTEXT if miss.label.text else _BOX_CONTEXT))
        x, y, width, height = compute_bounding_box(area, pixels.shape)
        pixels = pixels[y : y + height, x : x + width].copy()
        if not miss.label.text:
            pixels = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
            cv2.rectangle(pixels, (box.x - x, box.y - y, box.width, box.height), AMBER, 1 + width // _THUMBNAIL_SIZE[0])
    return render_image(pixels, _THUMBNAIL_SIZE, f"Missed plate in {miss.file}", enlarge=True)
