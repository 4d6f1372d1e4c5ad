"""Generated images with known texts, and functions that run the command line."""

import subprocess
import sys
from pathlib import Path

import cv2

from plateread import Photo
from plateread.decode.layouts import GroupLayout, PlateLayout
from plateread.recognise import Reading
from plateread.rectify import Row
from plateread.synth import Generator, TypeCase
from plateread.synth.country_plates import assemble_country_plate
from plateread.synth.sampler import RandomSampler
from plateread.synth.scenes import Scene
from plateread.synth.typefaces import get_stroke_typeface
from plateread.synth.typesetting import Typesetter

ROOT = Path(__file__).parent.parent
SAMPLE, SAMPLE_TEXT = ROOT / "examples" / "sample.jpg", "KAPL2468"
ALPHABET = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class OneTypeface(TypeCase):
    """One plain typeface, for the stages that are not designed to read every typeface."""

    def sample_plate_typeface(self, rng):
        return get_stroke_typeface(3)


def generate_scene(text="KA 482 XT", seed=1, style="long", case=None, **options):
    options = {"char_height": 24, "angles": (0, 0, 0), "light_text": False} | options
    return Generator(style=style, severity=0, case=case).scene(seed, text, **options)


def generate_crop(text="KA 482 XT", seed=1, style="long", severity=0, case=None, **options):
    return Generator(style=style, severity=severity, case=case).crop(seed, text, **{"light_text": False} | options)


def generate_stacked_crop(text, seed=1):
    """Draw a plate whose second group of characters is stacked."""
    rng, case = RandomSampler(seed), OneTypeface()
    layout = PlateLayout(
        [GroupLayout(), GroupLayout(0.15, stretch=0.65, stacked=True), GroupLayout(0.15)], above=0.4, below=0.4
    )
    rows = Typesetter(rng, case, layout, warp=0).typeset_rows(list(text))
    return Scene(*assemble_country_plate(rng, case, layout, rows))


def get_true_row(sample):
    return Row(Photo(sample.image), sample.plate.rows[0].corners, sample.plate.light_text)


def get_texts(plates):
    return [plate.text for plate in plates]


def create_reading(*positions, complete=1.0):
    """Create a reading. Each position is a token, or a dictionary of tokens and their probabilities."""
    distributions = [{position: 1.0} if isinstance(position, str) else position for position in positions]
    alphabet = tuple(dict.fromkeys([*ALPHABET, *(token for each in distributions for token in each)]))
    probabilities = [[each.get(token, 0.0) for token in alphabet] for each in distributions]
    return Reading(alphabet, probabilities, Reading.from_text("x" * len(positions)).spans, complete)


def decode_greedily(row_reading):
    return "".join(row_reading.alphabet[row.argmax()] for row in row_reading.probabilities if row.sum() > 0.5)


def write_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())
    return path


def build_command(*arguments):
    return [sys.executable, "-m", "plateread", *map(str, arguments)]


def run_plateread(*arguments, **options):
    return subprocess.run(build_command(*arguments), **{"capture_output": True, "text": True} | options)


def run_python(code, *arguments, **options):
    """Run `code` in a new process, and return its standard output."""
    process = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert process.returncode == 0, process.stderr
    return process.stdout
