"""A benchmark as one self-contained web page."""

import base64
import os
from importlib import resources
from typing import Any

from plateread.errors import MissingDependencyError
from plateread.evaluate.formatting import format_unlabelled_reads
from plateread.evaluate.html import render_gallery, render_summary
from plateread.evaluate.runner import Benchmark
from plateread.io.files import replace_atomically

try:
    import jinja2

    from plateread.evaluate.charts import render_pareto_chart, render_reliability_chart
except ImportError as error:
    raise MissingDependencyError("the report requires the report extra: pip install jinja2 matplotlib") from error

_MAX_GALLERY_SIZE = 120  # misses for each reader


def write_report(result: Benchmark, path: str | os.PathLike[str], precision: float = 0.99) -> None:
    """Write a page with the metrics, charts, confusion matrix and misses of each reader.

    The page embeds pictures of the missed plates, so it is personal data.

    Parameters
    ----------
    result : Benchmark
        What `benchmark` returned.
    path : str or PathLike
        The HTML file, which is replaced atomically.
    precision : float
        The target for ``accepted_unseen``.
    """
    summary = result.summary(precision)
    readers = [
        reader
        | {
            "charts": list(filter(None, (render_pareto_chart(reader), render_reliability_chart(reader)))),
            "matrix": _build_matrix(reader["confusion"]),
            "gallery": render_gallery(result.dataset.folder, scores.misses[:_MAX_GALLERY_SIZE]),
            "unlabelled_reads": format_unlabelled_reads(reader),
        }
        for reader, scores in zip(summary["readers"], result.scores, strict=True)
    ]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    page = template.render(
        directory=summary["folder"], summary=render_summary(summary), readers=readers, gallery_size=_MAX_GALLERY_SIZE
    )
    with replace_atomically(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _build_matrix(confusion: list[dict[str, Any]]) -> dict[str, Any]:
    counts = {(cell["truth"], cell["read"]): cell["count"] for cell in confusion}
    return {"chars": sorted({char for pair in counts for char in pair}), "counts": counts}
