"""Fitting `NetworkLocator`'s probabilities to photos with boxes, and to photos with no plate."""

from collections.abc import Sequence
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from plateread._core.calibration import Calibration
from plateread.geometry import compute_overlap, rectangle
from plateread.io.images import load_photo
from plateread.io.labels import load_dataset
from plateread.locate import NetworkLocator

_MIN_PLATE_OVERLAP = 0.6
_UNLABELLED_PLATE_PROBABILITY = 0.4


def fit_locator_calibration(locator: NetworkLocator, directories: Sequence[Path], max_images: int) -> Calibration:
    """Fit to the first `max_images` of each directory. Photos whose plates have no boxes are skipped.

    Most photos label only their main plate. So after a first fit, a convincing proposal beside a labelled plate is
    taken for an unlabelled one, and left out.
    """
    known: list[tuple[dict[str, float], bool]] = []
    unlabelled: list[dict[str, float]] = []
    for directory in directories:
        for name, labels in list(load_dataset(directory).images.items())[:max_images]:
            plates = [rectangle(*label.box) for label in labels or () if label.box]
            if len(plates) < len(labels or ()):
                continue
            proposals = locator.score_proposals(load_photo(directory / name))
            others = [f for f, quad in proposals if not any(compute_overlap(quad, plate) for plate in plates)]
            if plates:
                unlabelled += others
            else:
                known += [(features, False) for features in others]
            # Only the best proposal on a plate survives suppression.
            for plate in plates:
                on_plate = [f for f, quad in proposals if compute_overlap(quad, plate) > _MIN_PLATE_OVERLAP]
                known += [(max(on_plate, key=lambda f: sum(f.values())), True)] if on_plate else []
    first = _fit_weights(known + [(features, False) for features in unlabelled])
    negatives = [f for f in unlabelled if first.predict_probability(f) < _UNLABELLED_PLATE_PROBABILITY]
    return _fit_weights(known + [(features, False) for features in negatives])


def _fit_weights(examples: Sequence[tuple[dict[str, float], bool]]) -> Calibration:
    names = list(examples[0][0])
    model = LogisticRegression(C=10, fit_intercept=False, max_iter=1000)
    model.fit([[features[name] for name in names] for features, _ in examples], [target for _, target in examples])
    return Calibration(dict(zip(names, model.coef_[0].round(3).tolist(), strict=True)))
