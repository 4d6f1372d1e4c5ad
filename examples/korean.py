"""Train on an alphabet from a font alone: Korean plates such as 12가 3456. It needs the train extra.

Run: python korean.py FONT OUTPUT.onnx [STEPS]
"""

import sys

from plateread import Pipeline
from plateread.recognise import LineRecogniser
from plateread.synth import Generator, TypeCase
from plateread.train import train_reader

SYLLABLES = "가나다라마거너더러머버서어저고노도로모보소오조구누두루무부수우주바사아자배허하호"
PATTERN = f"#{{2,3}}[{SYLLABLES}] ####"

font, output, *steps = sys.argv[1:]
outcome = train_reader(output, fonts=[font], patterns=[PATTERN], steps=int(steps[0]) if steps else 1200)
for check in outcome.checks:
    print(f"{check.name}: {check.before:.0%} before, {check.after:.0%} after")

pipeline = Pipeline(recogniser=LineRecogniser(output))
scene = Generator(style="long", case=TypeCase([font], stroke_share=0)).scene(seed=1, text="12가 3456")
print("Drawn: 12가3456. Read:", *(plate.text for plate in pipeline.read(scene.image)))
