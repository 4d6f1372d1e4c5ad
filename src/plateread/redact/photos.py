"""Choosing what to cover in a photo."""

from typing import TYPE_CHECKING

import numpy as np

from plateread.geometry import Array, Quad
from plateread.io.images import ImageLike, load_image
from plateread.locate.area import WHOLE_PHOTO
from plateread.photo import Photo
from plateread.read.locations import collect_estimates
from plateread.redact.fill import fill_plates

if TYPE_CHECKING:
    from plateread.pipeline import Pipeline

# A missed plate costs more than a covered sign, so this is far below the threshold for reporting a location.
MIN_PLATE_PROBABILITY = 0.05


def find_redaction_quads(pipeline: "Pipeline", image: ImageLike) -> list[Quad]:
    """Find everything in an image that may be a plate, whether or not it is legible.

    Parameters
    ----------
    pipeline : Pipeline
        Its `min_confidence` is ignored.
    image : path, bytes, binary file object, ndarray, PIL image or Photo

    Returns
    -------
    list of ndarray, each of shape (4, 2)
        The corners of the locations and of the plates read, in pixels. They may overlap.
    """
    photo = image if isinstance(image, Photo) else Photo(load_image(image))
    estimates = collect_estimates(
        photo, pipeline.locator, pipeline.reader, WHOLE_PHOTO, MIN_PLATE_PROBABILITY, run_all_passes=True
    )
    return [np.array(estimate.corners, np.float32) for estimate in estimates]


def redact_image(pipeline: "Pipeline", image: ImageLike) -> Array:
    """Return a copy of an image with every plate covered. This implements `Pipeline.redact_plates`.

    Parameters
    ----------
    pipeline : Pipeline
    image : path, bytes, binary file object, ndarray, PIL image or Photo

    Returns
    -------
    ndarray of uint8, of shape (height, width) or (height, width, 3)
        Upright grey or BGR pixels.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> pipeline = Pipeline()
    >>> pipeline.read(redact_image(pipeline, "examples/sample.jpg"))
    []
    """
    pixels = load_image(image)
    return fill_plates(pixels, find_redaction_quads(pipeline, pixels))
