"""Lee and Choi's verifier: a multi-layer perceptron (MLP) on the layout and intensities of a character group."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

import numpy as np

from plateread._core import perceptron
from plateread._core.trainable import TrainableStage
from plateread.detect.base import BoxedImage, Candidate, Detector, convert_to_quads, is_on_plate
from plateread.detect.character_groups import CharacterGroupDetector
from plateread.errors import ModelError, SettingsError
from plateread.geometry import Array, Quad, compute_overlap
from plateread.io.images import load_image
from plateread.io.model_files import ModelPath
from plateread.photo import Photo
from plateread.verify.base import Verifier
from plateread.verify.paper_features import extract_paper_features

# A model file holds up to three MLPs, under these key prefixes. Files from version 0.2 hold only the first.
_FIRST_STAGE, _SECOND_STAGE, _PAPER = "", "second_", "paper_"
_MIN_SECOND_STAGE_PROBABILITY = 0.02
"""Groups below this first-stage probability skip the second stage, whose features are more expensive."""
_STAGE_WEIGHTS = (1 / 3, 2 / 3)
"""The weights of the two stages' log odds. The stages make different errors, so their mean beats the second."""
_EPSILON = 1e-7
_MAX_NEGATIVE_OVERLAP = 0.3  # fraction of the smaller of a candidate and a plate
_MIN_HARD_NEGATIVE_PROBABILITY = 0.002
_MIN_NEGATIVES_PER_POSITIVE = 2
_PAPER_SAMPLE_PRESENTATIONS = 500_000


class MlpVerifier(TrainableStage, Verifier):
    """Score character groups with an MLP, and pass on the scores of other detectors.

    A candidate without `characters` gets its own `score`. If any such score in a photo is outside [0, 1], the
    scores are only a ranking: those candidates all get `threshold`, and keep their detector's order.

    Parameters
    ----------
    model : str or path-like, optional
        A file written by `save`. The default is the shipped model.
    threshold : float
        The minimum probability of a candidate that is read.
    second_chance : float
        The minimum probability of a candidate that is read when no plate has been found.
    features : {"extended", "paper"}
        "extended" runs two MLPs in cascade, on layout, intensity and gradient features. "paper" runs one MLP on
        the paper's eleven features.

    Raises
    ------
    SettingsError
        If `features` is unknown.
    ModelError
        If `model` is missing, damaged or of another kind, or has no MLP for `features`.

    Examples
    --------
    >>> from plateread.geometry import rectangle
    >>> photo = Photo(load_image("examples/sample.jpg"))
    >>> max(MlpVerifier().verify(photo, CharacterGroupDetector().detect(photo))) > 0.9
    True
    >>> MlpVerifier().verify(photo, [Candidate(rectangle(0, 0, 90, 20), score=0.25)])
    [0.25]
    """

    kind = "verifier"
    supports_cropping = True

    def __init__(
        self,
        model: ModelPath | None = None,
        threshold: float = 0.15,
        second_chance: float = 0.002,
        features: Literal["extended", "paper"] = "extended",
    ) -> None:
        if features not in ("extended", "paper"):
            raise SettingsError(f"features must be 'extended' or 'paper', got {features!r}")
        self._load_model(model)
        if features == "paper" and not self._has_network(_PAPER):
            raise ModelError(f"{model} has no MLP for features='paper'; fit the verifier again")
        self.threshold = threshold
        self.second_chance = second_chance
        self.features = features

    def verify(self, photo: Photo, candidates: Sequence[Candidate]) -> Sequence[float]:
        """Return, for each candidate, the probability that it is on a plate."""
        groups = [candidate for candidate in candidates if candidate.characters is not None]
        scores = [float(candidate.score) for candidate in candidates if candidate.characters is None]
        if not all(0 <= score <= 1 for score in scores):
            scores = [self.threshold] * len(scores)
        group_scores, other_scores = iter(self._score_groups(photo, groups).tolist() if groups else []), iter(scores)
        return [next(other_scores if candidate.characters is None else group_scores) for candidate in candidates]

    def fit(self, examples: Iterable[BoxedImage], detector: Detector | None = None) -> Self:
        """Replace the model, for both values of `features`, with one fitted to labelled photos.

        Parameters
        ----------
        examples : iterable of (image, outlines)
            Each photo with the boxes (x, y, width, height) or corners of all its plates.
        detector : Detector, optional
            The source of the character groups. The default is ``CharacterGroupDetector()``.

        Returns
        -------
        MlpVerifier
            This verifier.

        Raises
        ------
        SettingsError
            If `detector` finds no character group on a plate, or none elsewhere.
        """
        from plateread.verify.features import extract_features
        from plateread.verify.orientations import extract_orientation_features

        detector, batches, labels = detector or CharacterGroupDetector(), [], list[int]()
        extractors = extract_features, extract_orientation_features, extract_paper_features
        for image, outlines in examples:
            photo = Photo(load_image(image))
            positives, negatives = _label_groups(detector.detect(photo), convert_to_quads(outlines))
            if groups := positives + negatives:
                batches.append([extract(photo, groups) for extract in extractors])
                labels += [1] * len(positives) + [0] * len(negatives)
        if len(set(labels)) < 2:
            raise SettingsError(
                "fit requires character groups both on and off the plates in examples, "
                f"got {labels.count(1)} on and {labels.count(0)} off"
            )
        self.arrays = _fit_networks(np.array(labels), *map(np.concatenate, zip(*batches, strict=True)))
        return self

    def _score_groups(self, photo: Photo, groups: list[Candidate]) -> Array:
        if self.features == "paper":
            return self._predict(_PAPER, extract_paper_features(photo, groups))
        # These modules import Numba, which a pipeline that never verifies a group must not pay for.
        from plateread.verify.features import extract_features
        from plateread.verify.orientations import extract_orientation_features

        features = extract_features(photo, groups)
        probabilities = self._predict(_FIRST_STAGE, features)
        indices = np.flatnonzero(probabilities >= _MIN_SECOND_STAGE_PROBABILITY)
        if len(indices) and self._has_network(_SECOND_STAGE):
            orientations = extract_orientation_features(photo, [groups[index] for index in indices])
            second = self._predict(_SECOND_STAGE, np.hstack([features[indices], orientations]))
            stages = np.column_stack([probabilities[indices], second]).clip(_EPSILON, 1 - _EPSILON)
            odds = ((stages / (1 - stages)) ** _STAGE_WEIGHTS).prod(1)
            probabilities[indices] = odds / (1 + odds)
        return probabilities

    def _has_network(self, prefix: str) -> bool:
        return f"{prefix}layers" in self.arrays

    def _predict(self, prefix: str, features: Array) -> Array:
        network = {key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)}
        return perceptron.predict(network, features)[:, 1]


def _label_groups(candidates: list[Candidate], plates: list[Quad]) -> tuple[list[Candidate], list[Candidate]]:
    """Return each plate's highest-ranked group, and the groups off every plate. Plate fragments are in neither."""
    groups = [candidate for candidate in candidates if candidate.characters is not None]
    matches = [next((group for group in groups if is_on_plate(group, plate)), None) for plate in plates]
    negatives = [
        group
        for group in groups
        if all(compute_overlap(group.corners, plate) < _MAX_NEGATIVE_OVERLAP for plate in plates)
    ]
    return [match for match in matches if match is not None], negatives


def _fit_networks(labels: Array, features: Array, orientations: Array, paper_features: Array) -> dict[str, Array]:
    """Fit the three MLPs. The second stage sees the positives and the first stage's hard negatives."""
    first_stage = perceptron.fit(features, labels, (48, 16), 9, penalty=0.02)
    priorities = perceptron.predict(first_stage, features)[:, 1] + labels
    min_count = (1 + _MIN_NEGATIVES_PER_POSITIVE) * labels.sum()
    hard = np.argsort(-priorities)[: max((priorities >= _MIN_HARD_NEGATIVE_PROBABILITY).sum(), min_count)]
    # Eleven features separate the classes weakly, so a small set underfits in the default number of updates.
    paper_epochs = max(9, min(_PAPER_SAMPLE_PRESENTATIONS // len(labels), 500))
    networks = {
        _FIRST_STAGE: first_stage,
        _SECOND_STAGE: perceptron.fit(np.hstack([features[hard], orientations[hard]]), labels[hard], (96, 32), 12, 0.1),
        _PAPER: perceptron.fit(paper_features, labels, (32, 16), paper_epochs, penalty=0.001),
    }
    return {prefix + key: array for prefix, network in networks.items() for key, array in network.items()}
