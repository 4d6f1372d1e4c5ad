"""A custom detector that finds bright rectangles. Run: python custom_detector.py PHOTO"""

import sys

import cv2

from plateread import Photo, Pipeline
from plateread.detect import Candidate, Detector
from plateread.geometry import rectangle
from plateread.testing import check_stage


class BrightRectangleDetector(Detector):
    def __init__(self, brightness: int = 170) -> None:
        self.brightness = brightness

    def detect(self, photo: Photo) -> list[Candidate]:
        _, bright = cv2.threshold(photo.grey, self.brightness, 255, cv2.THRESH_BINARY)
        _, _, boxes, _ = cv2.connectedComponentsWithStats(bright)
        candidates = [
            Candidate(rectangle(x, y, width, height), score=float(area), whole_plate=True)
            for x, y, width, height, area in boxes[1:]
            if height > 12 and 1.5 < width / height < 7
        ]
        return sorted(candidates, key=lambda candidate: -candidate.score)


if __name__ == "__main__":
    check_stage(BrightRectangleDetector())
    for plate in Pipeline(detector=BrightRectangleDetector()).read(sys.argv[1]):
        print(plate.text, f"{plate.confidence:.2f}")
