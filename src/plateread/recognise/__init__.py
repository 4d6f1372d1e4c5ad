"""Recognisers: the stages that convert rows to character probabilities."""

from typing import TYPE_CHECKING

from plateread._core.exports import create_lazy_getattr
from plateread.recognise.base import Reading, Recogniser
from plateread.recognise.ensemble import Ensemble

if TYPE_CHECKING:
    from plateread.recognise.glyphs import GlyphRecogniser
    from plateread.recognise.gradient import GradientRecogniser
    from plateread.recognise.line import LineRecogniser
    from plateread.recognise.moments import HuMomentRecogniser
    from plateread.recognise.skeleton import SkeletonRecogniser
    from plateread.recognise.tesseract import TesseractRecogniser
    from plateread.recognise.window import WindowRecogniser
else:
    __getattr__ = create_lazy_getattr(
        __name__,
        {
            "GlyphRecogniser": "glyphs",
            "GradientRecogniser": "gradient",
            "LineRecogniser": "line",
            "HuMomentRecogniser": "moments",
            "SkeletonRecogniser": "skeleton",
            "TesseractRecogniser": "tesseract",
            "WindowRecogniser": "window",
        },
    )

__all__ = [
    "Ensemble",
    "GlyphRecogniser",
    "GradientRecogniser",
    "HuMomentRecogniser",
    "LineRecogniser",
    "Reading",
    "Recogniser",
    "SkeletonRecogniser",
    "TesseractRecogniser",
    "WindowRecogniser",
]
