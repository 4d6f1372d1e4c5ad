"""The charts of a benchmark report."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure

_MAX_PARETO_BARS = 24
_BLUE, _ORANGE = "#4878a8", "#d9822b"


def render_pareto_chart(reader: dict[str, Any], image_format: str = "svg") -> bytes | None:
    """Plot the false-positive and false-negative characters of `Scores.summary`; None if there are none.

    In SVG the characters remain text, so the viewer's fonts draw every script.
    """
    if not any(reader["pareto"]["all"].values()):
        return None
    figure = Figure((11, 5.6), layout="constrained")
    for axes_row, (scope, tables) in zip(figure.subplots(2, 2), reader["pareto"].items(), strict=True):
        for axes, (error_type, table) in zip(axes_row, tables.items(), strict=True):
            rows = table[:_MAX_PARETO_BARS]
            axes.bar(range(len(rows)), [row["count"] for row in rows], color=_BLUE)
            axes.set_xticks(range(len(rows)), [row["char"] for row in rows])
            title = f"{error_type.removesuffix('s').capitalize()} characters, {scope} misses".replace("_", "-")
            axes.set(title=title, ylabel="errors", ylim=(0, None if rows else 1))
            axes.yaxis.get_major_locator().set_params(integer=True)
            cumulative_axes = axes.twinx()
            cumulative_axes.plot([100 * row["cumulative"] for row in rows], ".-", color=_ORANGE)
            cumulative_axes.set(ylim=(0, 105), ylabel="cumulative %")
    return _encode_figure(figure, image_format)


def render_reliability_chart(reader: dict[str, Any], image_format: str = "svg") -> bytes | None:
    """Plot accuracy against confidence from `Scores.summary`; None without confidences or labelled texts."""
    bins = reader["reliability"]
    if not (bins and reader["plates"]):
        return None
    figure = Figure((4.6, 4), layout="constrained")
    axes = figure.subplots()
    points = [(row["confidence"], row["accuracy"]) for row in bins]
    axes.plot([0, 1], [0, 1], "--", color="grey")
    axes.plot(*zip(*points, strict=True), "o-", color=_BLUE)
    for row, point in zip(bins, points, strict=True):
        axes.annotate(str(row["count"]), point, (4, -12), textcoords="offset points", size=8)
    axes.set(title="Reliability (with each bin's count)", xlabel="confidence", ylabel="accuracy")
    return _encode_figure(figure, image_format)


def _encode_figure(figure: Figure, image_format: str) -> bytes:
    buffer = io.BytesIO()
    # Matplotlib warns of glyphs that its own font lacks, even when it does not draw them.
    with warnings.catch_warnings(action="ignore"), matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(buffer, format=image_format, dpi=100)
    return buffer.getvalue()
