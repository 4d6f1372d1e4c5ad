"""Results as one flat table."""

from collections.abc import Iterable
from typing import Any

from plateread.results import Plate, Result

_PLATE_COLUMNS = ("text", "confidence", "x", "y", "w", "h", "rows", "region", "min_character_confidence")


def flatten_results(results: Iterable[Result] | Result) -> list[dict[str, Any]]:
    """Return one record of scalars for each plate, and one for each image with no plate or with an error.

    Parameters
    ----------
    results : iterable of Result, or Result
        The output of `Pipeline.read_many`.

    Returns
    -------
    list of dict
        Records for ``pandas.DataFrame``, Polars or `csv.DictWriter`. Each has the keys ``file``, ``text``,
        ``confidence``, ``x``, ``y``, ``w``, ``h``, ``rows``, ``region``, ``min_character_confidence``,
        ``plate_count``, ``image_width``, ``image_height``, ``seconds`` and ``error``. Absent values are None.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> records = flatten_results(Pipeline().read_many(["examples/sample.jpg", "absent.jpg"]))
    >>> [(record["text"], record["plate_count"]) for record in records]
    [('KAPL2468', 1), (None, 0)]
    """
    return [
        {"file": result.source}
        | plate_fields
        | {
            "plate_count": len(result.plates),
            "image_width": result.size[0] or None,
            "image_height": result.size[1] or None,
            "seconds": result.seconds,
            "error": result.error,
        }
        for result in ([results] if isinstance(results, Result) else results)
        for plate_fields in list(map(_flatten_plate, result.plates)) or [dict.fromkeys(_PLATE_COLUMNS)]
    ]


def _flatten_plate(plate: Plate) -> dict[str, Any]:
    min_confidence = min((character.confidence for character in plate.characters), default=None)
    values = (plate.text, plate.confidence, *plate.box, " / ".join(plate.rows), plate.region, min_confidence)
    return dict(zip(_PLATE_COLUMNS, values, strict=True))
