"""Labelled images: a vehicle with a plate, or a crop of the plate alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from plateread.errors import SettingsError
from plateread.geometry import Array, Box, compute_bounding_box
from plateread.synth import camera
from plateread.synth.decor import generate_smooth_noise
from plateread.synth.distractors import generate_caption
from plateread.synth.lettering import create_canvas, fill_box, mix_colours, typeset_words
from plateread.synth.plates import CHAR_HEIGHT, draw_plate
from plateread.synth.sampler import Colour, RandomSampler
from plateread.synth.styles import STYLES
from plateread.synth.surroundings import draw_backdrop
from plateread.synth.texts import GENERIC_FORMATS, sample_word
from plateread.synth.truth import PlateTruth
from plateread.synth.type_case import TypeCase


@dataclass(frozen=True, eq=False)
class Scene:
    """A BGR `image` and the exact label of its `plate`, with that label's `text` and upright `box`."""

    image: Array
    plate: PlateTruth

    @property
    def text(self) -> str:
        return self.plate.text

    @property
    def box(self) -> Box:
        return compute_bounding_box(self.plate.corners, self.image.shape)


@dataclass(frozen=True)
class Generator:
    """Draws scenes and crops. The same seed and arguments always give the same image.

    Parameters
    ----------
    region : str or sequence of str, optional
        The countries whose formats and layouts the plates follow. By default any Latin format.
    style : str, optional
        A key of `synth.styles.STYLES`. By default any.
    severity : float, default 0.4
        The camera's damage, from 0 (none) to 1 (often hard to read).
    case : TypeCase, optional
        The typefaces. By default the stroke typeface, which needs no font file.

    Examples
    --------
    >>> scene = Generator(style="long").scene(seed=7, text="AB 123 CD")
    >>> scene.text, scene.image.shape
    ('AB123CD', (480, 640, 3))
    """

    region: str | Sequence[str] | None = None
    style: str | None = None
    severity: float = 0.4
    case: TypeCase | None = None

    def scene(
        self,
        seed: int,
        text: str | None = None,
        size: tuple[int, int] = (640, 480),
        char_height: float | None = None,
        angles: tuple[float, float, float] | None = None,
        centre: tuple[float, float] | None = None,
        light_text: bool | None = None,
    ) -> Scene:
        """Draw a vehicle on a road. Every omitted parameter is chosen at random.

        Parameters
        ----------
        seed : int
        text : str, optional
            With spaces for gaps, and "/" for row breaks.
        size : tuple of int, default (640, 480)
            The image's width and height in pixels.
        char_height : float, optional
            In pixels.
        angles : tuple of float, optional
            The camera's yaw, pitch and roll, in degrees.
        centre : tuple of float, optional
            The plate's centre (x, y) in pixels.
        light_text : bool, optional
            Whether the text is lighter than its background.

        Returns
        -------
        Scene

        Raises
        ------
        SettingsError
            If the region or the style is unknown, or no typeface has a character of `text`.
        """
        rng, (width, height) = RandomSampler([seed, 1]), size
        case = self.case or TypeCase()
        plate, truth = self._draw_plate(rng, text, light_text)
        vehicle, left, top = draw_vehicle(rng, case, plate)
        char_height = char_height or max(min(size) * rng.sample_float(0.035, 0.06), 14)
        angles = angles or (rng.sample_normal(14), rng.sample_normal(7), rng.sample_normal(3))
        matrix = camera.compute_view_matrix(vehicle.shape, char_height / CHAR_HEIGHT, *angles)
        truth = truth.transform(matrix @ camera.translate_matrix(np.eye(3), left, top))
        centre = centre or (width * rng.sample_float(0.38, 0.62), height * rng.sample_float(0.55, 0.7))
        x, y = centre - truth.corners.mean(0)
        image = camera.project_image(_draw_street(rng, height, width), vehicle, camera.translate_matrix(matrix, x, y))
        image = camera.simulate_camera(rng, image, char_height, self.severity)
        return Scene(image, truth.transform(camera.translate_matrix(np.eye(3), x, y)))

    def crop(
        self, seed: int, text: str | None = None, char_height: float = 28, light_text: bool | None = None
    ) -> Scene:
        """Draw a plate with a small margin. The parameters and errors are those of `scene`."""
        rng = RandomSampler([seed, 2])
        plate, truth = self._draw_plate(rng, text, light_text)
        angles = (rng.sample_normal(spread * self.severity) for spread in (25, 15, 6))
        matrix = camera.compute_view_matrix(plate.shape, char_height / CHAR_HEIGHT, *angles)
        corners, margin = truth.transform(matrix).corners, char_height * rng.sample_float(0.05, 0.3)
        matrix = camera.translate_matrix(matrix, *(margin - corners.min(0)))
        width, height = np.ceil(np.ptp(corners, axis=0) + 2 * margin).astype(int)
        image = camera.project_image(draw_backdrop(rng, height, width), plate, matrix)
        return Scene(camera.simulate_camera(rng, image, char_height, self.severity), truth.transform(matrix))

    def _draw_plate(self, rng: RandomSampler, text: str | None, light_text: bool | None) -> tuple[Array, PlateTruth]:
        if self.style is not None and self.style not in STYLES:
            raise SettingsError(f"unknown style {self.style!r}; choose from {', '.join(STYLES)}")
        patterns = () if self.region else rng.choose(GENERIC_FORMATS)[:2]
        return draw_plate(rng, self.case or TypeCase(), text, self.style, patterns, light_text, self.region or None)


def add_timestamp(image: Array, seed: int = 0) -> Array:
    """Return a copy of the BGR `image` with a camera's caption along its top or bottom edge."""
    rng, stamped = RandomSampler([seed, 3]), image.copy()
    line = typeset_words(
        TypeCase().sample_small_print_typeface(rng), generate_caption(rng), max(image.shape[0] / 28, 11)
    )
    top = rng.choose([line.height / 2, image.shape[0] - 1.5 * line.height])
    line.paint(stamped, 9, top + 1, (0, 0, 0))
    line.paint(stamped, 8, top, (255, 255, 255))
    return stamped


def _draw_street(rng: RandomSampler, height: int, width: int) -> Array:
    road = rng.sample_colour(70, 130, 5)
    street = create_canvas((height, width), road)
    horizon = max(round(height * rng.sample_float(0.15, 0.35)), 1)
    street[:horizon] = draw_backdrop(rng, horizon, width)
    for end in (-0.1, 1.1):
        ends = (round(width * (0.25 + end / 2)), horizon), (round(width * end), height)
        cv2.line(street, *ends, mix_colours(road, (255, 255, 255), 0.6), max(width // 120, 1), cv2.LINE_AA)
    patches = 1 + 0.08 * generate_smooth_noise(rng, street.shape, 12, 16)
    return (street * patches[..., None]).clip(0, 255).astype(np.uint8)


def draw_vehicle(rng: RandomSampler, case: TypeCase, plate: Array) -> tuple[Array, int, int]:
    """Return a BGR image of the back of a van with `plate` on it, and the plate's left and top in pixels."""
    unit = CHAR_HEIGHT
    width, height = max(19 * unit, plate.shape[1] + 8 * unit), 14 * unit
    paint, dark = rng.sample_colour(40, 220, 70), (22, 22, 22)
    shading = np.linspace(1.1, 0.75, height, dtype=np.float32)[:, None, None]
    body = (create_canvas((height, width), paint) * shading).clip(0, 255).astype(np.uint8)

    def draw_panel(left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        """Draw a panel and its mirror image. Coordinates are in character heights."""
        fill_box(body, left * unit, top * unit, right * unit, bottom * unit, colour)
        fill_box(body, width - right * unit, top * unit, width - left * unit, bottom * unit, colour)

    middle = width / unit / 2
    draw_panel(1.5, 1, middle, 5, mix_colours(dark, (150, 120, 90), rng.sample_float(0.1, 0.5)))
    draw_panel(0.3, 6.5, 3, 8.3, (35, 30, 170))
    draw_panel(0.3, 7.7, 3, 8.3, (60, 150, 230))
    draw_panel(0, 11.2, middle, 14, mix_colours(paint, dark, 0.7))
    draw_panel(0, 12.8, middle, 14, dark)
    badge = typeset_words(case.sample_small_print_typeface(rng), sample_word(rng)[:6], unit * 0.45, 1.4)
    badge.paint(body, 3.5 * unit, 5.7 * unit, (215, 215, 215))
    left, top = (width - plate.shape[1]) // 2, round(10.6 * unit) - plate.shape[0]
    body[top : top + plate.shape[0], left : left + plate.shape[1]] = plate
    return body, left, top
