"""Detectors: the stages that propose candidate regions."""

from typing import TYPE_CHECKING

from plateread._core.exports import create_lazy_getattr
from plateread.detect.base import Candidate, Detector
from plateread.detect.pooled import PooledDetector

if TYPE_CHECKING:
    from plateread.detect.character_groups import CharacterGroupDetector
    from plateread.detect.colour_mixture import ColourMixtureDetector
    from plateread.detect.morphology import MorphologyDetector
else:
    __getattr__ = create_lazy_getattr(
        __name__,
        {
            "CharacterGroupDetector": "character_groups",
            "ColourMixtureDetector": "colour_mixture",
            "MorphologyDetector": "morphology",
        },
    )

__all__ = [
    "Candidate",
    "CharacterGroupDetector",
    "ColourMixtureDetector",
    "Detector",
    "MorphologyDetector",
    "PooledDetector",
]
