"""A custom recogniser that matches templates. Run: python custom_recogniser.py PHOTO"""

import string
import sys

import cv2
import numpy as np

from plateread import Pipeline
from plateread.recognise import GlyphRecogniser
from plateread.synth.typefaces import StrokeTypeface
from plateread.testing import check_stage


def compute_thumbnail(mask: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    ink = (mask[y : y + height, x : x + width] > 0).astype(np.float32)
    return cv2.resize(ink, (12, 18), interpolation=cv2.INTER_AREA).ravel()


class TemplateRecogniser(GlyphRecogniser):
    alphabet = string.digits + string.ascii_uppercase

    def __init__(self) -> None:
        typefaces = [StrokeTypeface(seed) for seed in range(30)]
        self.templates = np.array([[compute_thumbnail(f.glyph(c)) for f in typefaces] for c in self.alphabet])

    def classify(self, glyphs):
        distances = np.array([((self.templates - compute_thumbnail(g.mask)) ** 2).sum(2).min(1) for g in glyphs])
        odds = np.exp((distances.min(1, keepdims=True) - distances) / 2)
        return odds / odds.sum(1, keepdims=True)


if __name__ == "__main__":
    check_stage(TemplateRecogniser())
    for plate in Pipeline(recogniser=TemplateRecogniser()).read(sys.argv[1]):
        print(plate.text, f"{plate.confidence:.2f}")
