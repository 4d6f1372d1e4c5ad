"""A benchmark's summary as text, for the terminal and for HTML."""

import unicodedata
from typing import Any

_TOP_CHARACTER_COUNT = 5
_LEFT_TO_RIGHT_MARK = "\u200e"


def format_metric_rows(readers: list[dict[str, Any]]) -> list[list[str]]:
    """Return a row for each metric that some reader has: its title, then each reader's value."""
    columns = [_format_column(reader) for reader in readers]
    titles = dict.fromkeys(title for column in columns for title in column)
    return [
        [title, *(column.get(title) or "–" for column in columns)]
        for title in titles
        if any(column.get(title) for column in columns)
    ]


def format_file_lists(summary: dict[str, Any]) -> dict[str, list[str]]:
    """Return the comparisons and problems of `summary`, as headings with their lines."""
    lists: dict[str, list[str]] = {}
    for comparison in summary["comparisons"]:
        name, fixed, broken = comparison["name"], comparison["fixed"], comparison["broken"]
        heading = f"{name} against {comparison['baseline']}: fixed {len(fixed)}, broke {len(broken)}"
        lists[f"{heading}; McNemar's p = {comparison['p_value']:.3g}"] = []
        lists |= {f"{verb} by {name}:": files for verb, files in (("Fixed", fixed), ("Broken", broken)) if files}
    for key, lines in summary["problems"].items():
        if lines:
            lists[f"{key.replace('_', ' ').capitalize()}: {len(lines)}"] = lines
    return lists


def format_unlabelled_reads(reader: dict[str, Any]) -> list[str]:
    """Return a line with the reads of each unlabelled image."""
    return [
        f"{file}: {', '.join(map(_terminate_direction, texts)) or 'no plate'}"
        for file, texts in reader["unlabelled_reads"].items()
    ]


def _terminate_direction(text: str) -> str:
    # Without the mark, the punctuation and numbers after right-to-left text are displayed before it.
    is_right_to_left = any(unicodedata.bidirectional(char) in ("R", "AL", "AN") for char in text)
    return text + _LEFT_TO_RIGHT_MARK * is_right_to_left


def _format_percent(value: float | None, bounds: tuple[float, float] | None = None) -> str | None:
    return None if value is None else f"{value:.1%}" + (f" ({bounds[0]:.1%} to {bounds[1]:.1%})" if bounds else "")


def _format_number(value: float | None, digit_count: int) -> str | None:
    return None if value is None else f"{value:.{digit_count}f}"


def _format_top_characters(table: list[dict[str, Any]]) -> str | None:
    return ", ".join(f"{_terminate_direction(row['char'])} ({row['count']})" for row in table[:_TOP_CHARACTER_COUNT])


def _format_column(reader: dict[str, Any]) -> dict[str, str | None]:
    has_texts, accepted = reader["plates"] > 0, reader["accepted_unseen"]
    is_box_only = reader["boxes"] > 0 and not has_texts
    threshold = "" if accepted["threshold"] is None else f" (confidence ≥ {accepted['threshold']:.3f})"
    accepted_share = None if accepted["share"] is None or is_box_only else f"{accepted['share']:.1%}{threshold}"
    return {
        "Images": str(reader["images"]),
        "Labelled plates": None if is_box_only else str(reader["plates"]),
        "Labelled boxes": str(reader["boxes"]) if reader["boxes"] else None,
        "Plates returned": str(reader["reads"]),
        "Accuracy (95% interval)": _format_percent(reader["accuracy"], reader["accuracy_interval"]),
        "  with O=0 and I=1": _format_percent(reader["accuracy_merged"], reader["accuracy_merged_interval"]),
        "Misses of the same length": str(reader["misses_same_length"]) if has_texts else None,
        "Misses of another length": str(reader["misses_different_length"]) if has_texts else None,
        "Mean Levenshtein distance": _format_number(reader["mean_levenshtein"], 3),
        "Character accuracy": _format_percent(reader["character_accuracy"]),
        "False-positive characters": _format_top_characters(reader["pareto"]["all"]["false_positives"]),
        "False-negative characters": _format_top_characters(reader["pareto"]["all"]["false_negatives"]),
        "Detection recall": _format_percent(reader["detection_recall"]),
        "Detection precision": _format_percent(reader["detection_precision"]),
        "Average precision, IoU 0.4": _format_percent(reader["average_precision"]),
        "  at IoU 0.5": _format_percent(reader["average_precision_50"]),
        "False reads per image": None if is_box_only else _format_number(reader["false_reads_per_image"], 3),
        "Misses lost by": ", ".join(f"{stage} {count}" for stage, count in reader["lost_by"].items()),
        "Calibration error": None if is_box_only else _format_number(reader["calibration_error"], 3),
        f"Accepted unseen at {accepted['precision']:.1%}": accepted_share,
        "Median ms to locate": _format_number(reader["median_locate_ms"], 2),
        "Median ms to read": _format_number(reader["median_ms"], 2),
    } | {f"  mean ms to {stage}": _format_number(duration, 2) for stage, duration in reader["stage_ms"].items()}
