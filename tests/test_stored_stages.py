"""Stages saved by version 0.2.1 give the outputs that it recorded in expected.npz."""

from pathlib import Path

import numpy as np
import pytest

from plateread import ModelError, Photo
from plateread.detect import CharacterGroupDetector, ColourMixtureDetector
from plateread.recognise import GradientRecogniser, HuMomentRecogniser, SkeletonRecogniser
from plateread.rectify.base import Strip
from plateread.segment import Glyph
from plateread.verify import MlpVerifier

DIRECTORY = Path(__file__).parent / "fitted-stages-0.2.1"


@pytest.fixture(scope="module")
def expected():
    with np.load(DIRECTORY / "expected.npz") as archive:
        return dict(archive)


def test_a_stored_verifier_gives_the_same_probabilities(expected):
    photo = Photo(expected["image"])
    probabilities = MlpVerifier(DIRECTORY / "verifier.npz").verify(photo, CharacterGroupDetector().detect(photo))
    np.testing.assert_allclose(probabilities, expected["verifier"], atol=1e-4)


def test_a_stored_colour_model_gives_the_same_candidates(expected):
    candidates = ColourMixtureDetector(DIRECTORY / "colour-mixture.npz").detect(Photo(expected["image"]))
    np.testing.assert_allclose([candidate.corners for candidate in candidates], expected["colour_mixture"], atol=1e-3)


@pytest.mark.parametrize(
    ("stage_class", "rejects_clutter"),
    [(SkeletonRecogniser, False), (HuMomentRecogniser, False), (GradientRecogniser, True)],
)
def test_a_stored_glyph_recogniser_gives_the_same_probabilities(expected, stage_class, rejects_clutter):
    strip = Strip(expected["strip"], *expected["text_size"].tolist())
    glyphs = [Glyph(strip, left, expected[f"mask_{index}"]) for index, left in enumerate(expected["lefts"].tolist())]
    stage = stage_class.load(DIRECTORY / f"{stage_class.kind}.npz")
    np.testing.assert_allclose(stage.classify(glyphs), expected[stage.kind], atol=1e-4)
    assert stage.rejects_clutter == rejects_clutter


@pytest.mark.parametrize("stage_class", [MlpVerifier, HuMomentRecogniser])
def test_features_that_a_stored_model_lacks_are_rejected(stage_class):
    with pytest.raises(ModelError, match=r"features='paper'; fit .* again"):
        stage_class(DIRECTORY / f"{stage_class.kind}.npz", features="paper")
