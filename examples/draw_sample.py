"""Draw sample.jpg, and the picture of its read in the README. Run: python draw_sample.py DIRECTORY"""

import sys
from pathlib import Path

from plateread import Pipeline
from plateread.output.pictures import annotate, save_picture
from plateread.synth import Generator

directory = Path(sys.argv[1])
scene = Generator(style="long", severity=0.2).scene(
    seed=1, text="KA PL 2468", size=(640, 400), char_height=25, angles=(16, 6, 1), centre=(330, 285)
)
save_picture(scene.image, directory / "sample.jpg")
save_picture(annotate(scene.image, Pipeline().read(directory / "sample.jpg")), directory / "sample-read.jpg")
