"""Cutting labelled plates out of a dataset's images."""

from collections.abc import Callable, Iterator

from plateread.errors import ImageError, LabelError
from plateread.geometry import Array, compute_bounding_box, rectangle, scale_parallelogram
from plateread.io.images import load_image
from plateread.io.labels.dataset import Dataset

_CROP_SCALE = (1.08, 1.2)  # of the box's width and height


def iter_labelled_crops(dataset: Dataset, report: Callable[[str], None]) -> Iterator[tuple[Array, str]]:
    """Yield the pixels and text of each plate that has a text.

    Parameters
    ----------
    dataset : Dataset
        The labelled images.
    report : callable
        Called with a message for each image that is missing, unlabelled or unreadable.

    Yields
    ------
    crop : ndarray of uint8, shape (height, width) or (height, width, 3)
        The label's box with a margin, or the whole image if the label has no box.
    text : str
        The normalised text.

    Raises
    ------
    LabelError
        If the dataset has no plate texts.
    """
    if dataset.layout == "none":
        raise LabelError("; ".join([f"found no labels for {dataset.folder}", *dataset.unused[:3]]))
    if dataset.has_box_only_labels and not any(label.text for label in dataset.iter_labels()):
        raise LabelError(f"the {dataset.layout} labels of {dataset.folder} have boxes but no texts")
    for name in dataset.missing:
        report(f"{dataset.folder / name}: labelled, but the image does not exist")
    for name, labels in dataset.images.items():
        path = dataset.folder / name
        try:
            if labels is None:
                raise ImageError(f"{path}: it has no label")
            if len(labels) > 1 and not all(label.box for label in labels):
                raise ImageError(f"{path}: it has several plates but no boxes")
            pixels = load_image(path)
        except ImageError as error:
            report(str(error))
            continue
        for text, box in labels:
            if text and box:
                area = scale_parallelogram(rectangle(*box), *_CROP_SCALE)
                x, y, width, height = compute_bounding_box(area, pixels.shape)
                yield pixels[y : y + height, x : x + width].copy(), text
            elif text:
                yield pixels, text
