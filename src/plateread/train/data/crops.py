"""Views of a user's labelled crops."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from plateread.decode.tokens import compose_text, get_token_class, split_tokens
from plateread.geometry import Array, measure_quad
from plateread.photo import Photo
from plateread.recognise import Recogniser
from plateread.rectify import NetworkRectifier
from plateread.synth import camera
from plateread.synth.sampler import RandomSampler
from plateread.synth.views import View
from plateread.train.data.real_photos import label_rows, measure_clarity

Crop = tuple[Array, str]

_MAX_CHAR_HEIGHT = 30  # pixels


def convert_to_classes(text: str, alphabet: Sequence[str]) -> list[str]:
    """Return the recogniser classes of a plate's `text` from left to right. `alphabet` supplies whole-word tokens."""
    tokens = split_tokens(text, [token for token in alphabet if len(token) > 1])
    classes = [token if token in alphabet else get_token_class(token) for token in tokens]
    # Egyptian letters come first in the text, but stand right to left after the number.
    letter_count = next((index for index, token in enumerate(classes) if token.isdigit()), 0)
    reordered = classes[letter_count:] + classes[:letter_count][::-1]
    return reordered if compose_text(reordered) == text else classes


def create_crop_views(crops: Iterable[Crop], recogniser: Recogniser, alphabet: Sequence[str]) -> list[View]:
    """Return views with their rows where the shipped rectifier finds them, as it will in use.

    Labels give neither the row breaks nor the characters' positions, so the readings of `recogniser` decide those.
    """
    rectifier, views = NetworkRectifier(), []
    for image, text in crops:
        photo = Photo(image)
        layout = rectifier.rectify_crop(photo)
        truth = label_rows(layout, recogniser.recognise(layout.rows), convert_to_classes(text, alphabet))
        scale = min(_MAX_CHAR_HEIGHT / measure_quad(layout.rows[-1].corners)[1], 1)
        size = (max(round(photo.width * scale), 1), max(round(photo.height * scale), 1))
        pixels = cv2.resize(photo.grey, size, interpolation=cv2.INTER_AREA)
        views.append(View(pixels, truth.transform(np.diag([scale, scale, 1.0]))))
    return views


def vary_views(rng: RandomSampler, views: Iterator[View]) -> Iterator[View]:
    """Yield each view as it is, or with more camera damage."""
    for view in views:
        assert view.truth
        if rng.sample_bool(0.6):
            row = view.truth.rows[-1].corners
            severity = measure_clarity(view.pixels, row) * rng.choose([0.6, 1.0])
            view = replace(view, pixels=camera.simulate_camera(rng, view.pixels, measure_quad(row)[1], severity))
        yield view
