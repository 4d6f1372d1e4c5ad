"""Running readers on a dataset."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from plateread.errors import ImageError, LabelError
from plateread.evaluate.attribution import attribute_miss
from plateread.evaluate.metrics import Miss, Read, Scores
from plateread.evaluate.significance import compare_outcomes
from plateread.geometry import Array
from plateread.io.images import load_image
from plateread.io.labels import Dataset, Label, load_dataset, read_label_table
from plateread.io.labels.image_index import ImageIndex
from plateread.pipeline import Pipeline

PathLike = str | os.PathLike[str]


@dataclass(repr=False)
class Benchmark:
    """Every reader's scores on one dataset. A notebook displays it with pictures of the misses.

    Attributes
    ----------
    dataset : Dataset
        The images and labels.
    scores : list of Scores
        One for each pipeline, then one for each table of predictions.
    unreadable : dict of str to str
        The error message for each image that could not be decoded. Its plates count as missed.
    unmatched_predictions : list of str
        The files that a table of predictions names but the dataset lacks.
    """

    dataset: Dataset
    scores: list[Scores]
    unreadable: dict[str, str] = field(default_factory=dict)
    unmatched_predictions: list[str] = field(default_factory=list)

    def summary(self, precision: float = 0.99) -> dict[str, Any]:
        """Return every metric as JSON-serialisable values.

        Parameters
        ----------
        precision : float
            The target for ``accepted_unseen``.

        Returns
        -------
        dict
            ``readers`` has each reader's metrics, which are also at the top level if there is only one reader.
            ``comparisons`` compares each other reader with the first. ``problems`` lists the unusable files.
        """
        readers = [scores.summary(precision) for scores in self.scores]
        problems = {
            "labels_without_image": self.dataset.missing,
            "images_without_label": self.dataset.unlabelled if self.dataset.layout != "none" else [],
            "unreadable_images": list(self.unreadable.values()),
            "predictions_without_image": self.unmatched_predictions,
            "unused_annotations": self.dataset.unused,
        }
        comparisons = [
            {"name": other.name, "baseline": baseline.name} | compare_outcomes(baseline.outcomes, other.outcomes)
            for baseline in self.scores[:1]
            for other in self.scores[1:]
            if baseline.outcomes
        ]
        return (readers[0] if len(readers) == 1 else {}) | {
            "folder": str(self.dataset.folder),
            "labels": self.dataset.layout,
            "problems": problems,
            "readers": readers,
            "comparisons": comparisons,
        }

    def __repr__(self) -> str:
        names = [scores.name for scores in self.scores]
        return f"<Benchmark of {names} on {len(self.dataset.images)} images in {self.dataset.folder}>"

    def _repr_html_(self) -> str:
        from plateread.evaluate.html import render_benchmark

        return render_benchmark(self)


def benchmark(
    dataset: Dataset | PathLike,
    pipelines: Pipeline | Mapping[str, Pipeline] | None = None,
    predictions: Mapping[str, PathLike] | None = None,
    crops: bool = False,
    progress: Callable[[Iterable[str]], Iterable[str]] = iter,
) -> Benchmark:
    """Score pipelines, and other readers' recorded predictions, on a dataset.

    If any plate has a box but no text, the detection metrics come from `Pipeline.locate_plates`.

    Parameters
    ----------
    dataset : Dataset, str or PathLike
        The dataset, or a directory for `load_dataset`.
    pipelines : Pipeline or mapping of str to Pipeline, optional
        One pipeline, or several by name. By default ``Pipeline()``.
    predictions : mapping of str to PathLike, optional
        By name, tables with the columns ``file``, ``text`` and optionally ``confidence`` and a box.
    crops : bool
        Whether each image is a single plate, to be read with `Pipeline.read_crop`.
    progress : callable
        Wraps the images' names, for example in a progress bar.

    Returns
    -------
    Benchmark

    Raises
    ------
    LabelError
        If the labels or predictions are malformed or ambiguous.

    Examples
    --------
    >>> from pathlib import Path
    >>> dataset = Dataset(Path("examples"), "csv", {"sample.jpg": [Label("KAPL2468")]})
    >>> benchmark(dataset).summary()["accuracy"]
    1.0
    """
    dataset = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    named = pipelines if isinstance(pipelines, Mapping) else {"plateread": pipelines or Pipeline()}
    runs = [(Scores(name), pipeline) for name, pipeline in named.items()]
    result = Benchmark(dataset, [scores for scores, _ in runs])
    for name, path in (predictions or {}).items():
        result.scores.append(_score_predictions(result, name, path))
    locate = dataset.has_box_only_labels
    for file in progress(dataset.images) if runs else ():
        labels = dataset.images[file]
        try:
            pixels = load_image(dataset.folder / file)
        except ImageError as error:
            result.unreadable[file] = str(error)
            for scores, _ in runs:
                scores.misses += [Miss(file, *miss, "unreadable image") for miss in scores.add_image(file, labels, [])]
            continue
        for scores, pipeline in runs:
            if not scores.seconds:  # keeps the loading of models and compiled code out of the timings
                _score_image(Scores("warm-up"), pipeline, file, pixels, labels, crops, locate)
            _score_image(scores, pipeline, file, pixels, labels, crops, locate)
    return result


def _score_image(
    scores: Scores, pipeline: Pipeline, file: str, pixels: Array, labels: list[Label] | None, crops: bool, locate: bool
) -> None:
    start = time.perf_counter()
    explanation = pipeline.explain_crop(pixels) if crops else pipeline.explain(pixels)
    scores.seconds.append(time.perf_counter() - start)
    scores.stage_seconds.update(explanation.seconds)
    locations = None
    if locate:
        start = time.perf_counter()
        locations = [Read("", location.confidence, location.box) for location in pipeline.locate_plates(pixels)]
        scores.locate_seconds.append(time.perf_counter() - start)
    reads = [Read(plate.text, plate.confidence, plate.box) for plate in explanation.plates]
    for label, read in scores.add_image(file, labels, reads, locations):
        scores.misses.append(Miss(file, label, read, attribute_miss(explanation, label, crops)))


def _score_predictions(result: Benchmark, name: str, path: PathLike) -> Scores:
    images, entries = result.dataset.images, read_label_table(path)
    confidences = [entry.confidence for entry in entries if entry.confidence is not None]
    if invalid := [confidence for confidence in confidences if not 0 <= confidence <= 100]:
        raise LabelError(f"{path}: confidences must be from 0 to 1 or from 0 to 100, got {invalid[0]:g}")
    scale = 100 if max(confidences, default=0) > 1 else 1
    index = ImageIndex(result.dataset.folder, images)
    detections: dict[str, list[Read]] = {file: [] for file in images}
    for entry in entries:
        if (file := index.find_image(entry.file)) is None:
            result.unmatched_predictions.append(entry.file)
        elif entry.text or entry.box:
            detections[file].append(Read(entry.text, entry.confidence and entry.confidence / scale, entry.box))
    scores = Scores(name)
    has_boxes = any(entry.box for entry in entries)
    for file, labels in images.items():
        reads = [read for read in detections[file] if read.text]
        if labels and not has_boxes:  # a reader that gives no boxes has no detection metrics
            labels = [Label(label.text) for label in labels]
        scores.misses += [
            Miss(file, *miss, "unknown") for miss in scores.add_image(file, labels, reads, detections[file])
        ]
    return scores
