"""The default locator: a small network proposes boxes at every scale, and a second judges each in its context."""

import math
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from plateread._core.calibration import load_calibration
from plateread._core.onnx_network import OnnxNetwork
from plateread._core.probability import compute_sigmoid
from plateread.errors import SettingsError
from plateread.geometry import Array, compute_overlap, measure_quad, rectangle, suppress_duplicates
from plateread.io.model_files import MODEL_DIRECTORY, ModelPath
from plateread.locate import network_inputs as inputs
from plateread.locate.base import Locator
from plateread.photo import Photo
from plateread.results import Location

PROPOSAL_KIND, PROPOSAL_FILE = "plate proposals", "locator-proposal.onnx"
CONTEXT_KIND, CONTEXT_FILE = "plate context", "locator-context.onnx"

_MIN_PROPOSAL_LOGIT, _MIN_COARSE_LOGIT = -2.0, -0.9
_MAX_OPTIONAL_LEVEL = 1
"""The finest level may be skipped if it is at most this one. The next one then shows every legible plate."""
_SURE_PROBABILITY, _POSSIBLE_PROBABILITY = 0.9, 0.2
_SMALL_PLATE_SIZE = 13  # pixels of the second level searched; beside such a plate there may be smaller ones
_BATCH_SIZE, _MIN_PLATES_TO_CONTINUE = 8, 2  # proposals
_MAX_BATCH_SCALE = 3
_DUPLICATE_IOU = 0.3
_SAME_PLATE_OVERLAP = 0.5
_MIN_PROBABILITY = 0.02
_MIN_COARSE_SIZE = 22  # pixels of a level; smaller plates are left to the level below, if that is searched
_MAX_LEVEL_PIXELS = (200_000, 1_000_000)
"""The largest photo that is searched at its own resolution, and the largest level that is searched otherwise."""
_MIN_LEVEL_SIDE = 36  # pixels, along the longer side
_SMALL_LEVEL_SIDE, _SMALL_LEVEL_PADDING = 96, 16  # pixels
_CLIPPED_LOG_SIZE = 1.3

Proposal = tuple[float, ...]
"""A logit, and the centre and size of a box."""
ScoredProposal = tuple[dict[str, float], Array]


class NetworkLocator(Locator):
    """Finds plates, legible or not, by their appearance and by the vehicle around them.

    A fully convolutional network proposes boxes on the levels of the image pyramid. A second network looks at each
    proposal and its surroundings at a higher resolution, and gives the plate's corners and probability.

    Parameters
    ----------
    model_directory : str or os.PathLike, optional
        A directory with `locator-proposal.onnx` and `locator-context.onnx`. By default the shipped models.
    first_level : int, optional
        How many times the image is halved before the search. Plates down to about ``10 * 2**first_level`` pixels
        wide are found, and each level costs a quarter of the one before. By default 0 up to 0.2 megapixels, 1 up to
        4 megapixels, and 2 up to 16; and up to 4 megapixels that level is skipped if the others show a plate
        for certain, and no small one.

    Raises
    ------
    ModelError
        If a model file is missing or damaged.
    SettingsError
        If `first_level` is negative.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> locations = Pipeline(locator=NetworkLocator()).locate_plates("examples/sample.jpg")
    >>> len(locations), locations[0].confidence > 0.9
    (1, True)
    """

    supports_cropping = True

    def __init__(self, model_directory: ModelPath | None = None, first_level: int | None = None) -> None:
        if first_level is not None and first_level < 0:
            raise SettingsError(f"first_level must be at least 0, got {first_level}")
        self.model_directory, self.first_level = model_directory, first_level
        directory = Path(model_directory or MODEL_DIRECTORY)
        self._proposal_network = OnnxNetwork(directory / PROPOSAL_FILE, PROPOSAL_KIND)
        self._context_network = OnnxNetwork(directory / CONTEXT_FILE, CONTEXT_KIND)
        self.calibration = load_calibration(CONTEXT_KIND, directory / CONTEXT_FILE, self._context_network.metadata)

    def locate_plates(self, photo: Photo) -> list[Location]:
        """Return the locations with a probability of at least 0.02, most probable first."""
        scored = [(self._predict_probability(features), quad) for features, quad in self.score_proposals(photo)]
        found = sorted((pair for pair in scored if pair[0] >= _MIN_PROBABILITY), key=lambda pair: -pair[0])
        kept = suppress_duplicates(found, lambda a, b: compute_overlap(a[1], b[1]) > _SAME_PLATE_OVERLAP)
        return [Location.from_corners(quad, probability, photo.shape) for probability, quad in kept]

    def score_proposals(self, photo: Photo) -> list[ScoredProposal]:
        """Return the calibration features and the corners of each proposal that the second network judged."""
        first_level = self._choose_first_level(photo)
        last_level = max(int(math.log2(max(photo.width, photo.height) / _MIN_LEVEL_SIDE)), first_level)
        sample = photo.level(min(first_level + 1, last_level))
        table, fill = inputs.encode_brightness(inputs.compute_stretch_table(sample)), cv2.mean(sample)[0]
        search_level = partial(self._search_level, photo, table, fill)
        coarse_boxes = [search_level(level) for level in range(first_level + 1, last_level + 1)]
        judge_proposals = partial(self._judge_proposals, photo, {})
        if coarse_boxes and self.first_level is None and first_level <= _MAX_OPTIONAL_LEVEL:
            scored = judge_proposals(_merge_levels(coarse_boxes, first_level + 1, _MIN_COARSE_LOGIT))
            if self._is_search_complete(scored, first_level + 1):
                return scored
        proposals = _merge_levels([search_level(first_level), *coarse_boxes], first_level, _MIN_PROPOSAL_LOGIT)
        return judge_proposals(proposals)

    def _is_search_complete(self, scored: list[ScoredProposal], level: int) -> bool:
        """Test for a sure plate, and none so small on `level` that a finer one might show more."""
        has_sure_plate = False
        for features, corners in scored:
            probability = self._predict_probability(features)
            if probability > _POSSIBLE_PROBABILITY and max(measure_quad(corners)) < _SMALL_PLATE_SIZE << level:
                return False
            has_sure_plate |= probability > _SURE_PROBABILITY
        return has_sure_plate

    def _judge_proposals(
        self, photo: Photo, cache: dict[Proposal, ScoredProposal], proposals: list[Proposal]
    ) -> list[ScoredProposal]:
        scored: list[ScoredProposal] = []
        min_count = _BATCH_SIZE * min(photo.candidate_limit_scale, _MAX_BATCH_SCALE)
        # Another batch follows for as long as the last one held several plates, so a car park's are all judged.
        for start in range(0, len(proposals), _BATCH_SIZE):
            boxes = proposals[start : start + _BATCH_SIZE]
            if new_boxes := [box for box in boxes if box not in cache]:
                cache.update(zip(new_boxes, self._judge_boxes(photo, new_boxes), strict=True))
            batch = [cache[box] for box in boxes]
            scored += batch
            plate_count = sum(self._predict_probability(features) > 0.5 for features, _ in batch)
            if plate_count < _MIN_PLATES_TO_CONTINUE and len(scored) >= min_count:
                break
        return scored

    def _predict_probability(self, features: dict[str, float]) -> float:
        if self.calibration.weights:
            return self.calibration.predict_probability(features)
        return compute_sigmoid(features["context_log_odds"])

    def _choose_first_level(self, photo: Photo) -> int:
        pixel_count = photo.source_pixel_count
        if self.first_level is not None:
            return self.first_level
        if pixel_count <= _MAX_LEVEL_PIXELS[0]:
            return 0
        return max(math.ceil(math.log(pixel_count / _MAX_LEVEL_PIXELS[1], 4)), 1)

    def _search_level(self, photo: Photo, table: Array, fill: float, level: int) -> Array:
        """Return (logit, centre x, centre y, width, height) of each proposal, in the pixels of `level`."""
        grey = photo.level(level)
        # A plate that fills a small level needs some margin to have edges.
        margin = _SMALL_LEVEL_PADDING if max(grey.shape) < _SMALL_LEVEL_SIDE else 0
        bottom, right = (margin + -extent % inputs.CELL_SIZE for extent in grey.shape)
        padded = cv2.copyMakeBorder(grey, margin, bottom, margin, right, cv2.BORDER_CONSTANT, value=fill)
        ((predictions,),) = self._proposal_network.run_batch(cv2.LUT(padded, table)[None, None])
        rows, columns = (predictions[..., 0] > _MIN_PROPOSAL_LOGIT).nonzero()
        boxes = predictions[rows, columns]
        boxes[:, 1] = (boxes[:, 1] + columns + 0.5) * inputs.CELL_SIZE - margin
        boxes[:, 2] = (boxes[:, 2] + rows + 0.5) * inputs.CELL_SIZE - margin
        boxes[:, 3:] = np.exp(np.minimum(boxes[:, 3:], _CLIPPED_LOG_SIZE)) * inputs.BOX_UNIT
        return boxes

    def _judge_boxes(self, photo: Photo, proposals: list[Proposal]) -> list[ScoredProposal]:
        windows = np.array([_cut_window(photo, x, y, max(width, height)) for _, x, y, width, height in proposals])
        logits, corners = self._context_network.run_batch(windows[:, None])
        return [
            (
                {"bias": 1.0, "context_log_odds": logit, "proposal_log_odds": proposal_logit},
                quad * max(width, height) + np.array([x, y], np.float32),
            )
            for (proposal_logit, x, y, width, height), (logit,), quad in zip(
                proposals, logits.tolist(), corners, strict=True
            )
        ]


def _merge_levels(level_boxes: list[Array], first_level: int, min_logit: float) -> list[Proposal]:
    """Return the distinct proposals of consecutive levels, in the photo's pixels, highest logit first."""
    scaled = []
    for level, boxes in enumerate(level_boxes, first_level):
        min_size = _MIN_COARSE_SIZE if level > first_level else 0
        scaled.append(boxes[boxes[:, 3:].max(1) >= min_size] * (1, *[1 << level] * 4))
    boxes = np.concatenate(scaled)
    corner_boxes = np.column_stack([boxes[:, 1:3] - boxes[:, 3:] / 2, boxes[:, 3:]])
    kept = cv2.dnn.NMSBoxes(corner_boxes, boxes[:, 0] - min_logit, 0, _DUPLICATE_IOU)
    return list(map(tuple, boxes[list(kept)].tolist()))


def _cut_window(photo: Photo, x: float, y: float, plate_size: float) -> Array:
    scale = plate_size / inputs.WINDOW_PLATE_SIZE
    width, height = scale * inputs.WINDOW_WIDTH, scale * inputs.WINDOW_HEIGHT
    outline = rectangle(x - width / 2, y - height / 2, width, height)
    pixels = photo.cut(outline, inputs.WINDOW_WIDTH, inputs.WINDOW_HEIGHT)
    mean, deviation = (value.item() for value in cv2.meanStdDev(pixels))
    return (pixels - np.float32(mean)) * np.float32(1 / (deviation + inputs.WINDOW_NOISE_FLOOR))
