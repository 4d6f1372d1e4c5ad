import cv2
import numpy as np
import pytest
from helpers import generate_scene

from plateread import Location, Pipeline
from plateread.geometry import rectangle
from plateread.locate import Locator
from plateread.video.association import Trajectory, assign_pairs
from plateread.video.fusion import Patch, fuse_patches


def render_noisy_views(scale, noise, count):
    """Reduced grey frames of a plate at sub-pixel shifts, with its corners in each."""
    drawn, rng = (
        generate_scene("KA 482 XT", size=(480, 240), centre=(240, 120), char_height=20),
        np.random.default_rng(0),
    )
    grey = cv2.cvtColor(drawn.image, cv2.COLOR_BGR2GRAY)
    for shift in rng.integers(-8, 9, (count, 2)):
        reduced = cv2.resize(np.roll(grey, shift, (1, 0)), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        noisy = (reduced + rng.normal(0, noise, reduced.shape)).clip(0, 255).astype(np.uint8)
        yield noisy, ((drawn.plate.corners + shift) * scale).astype(np.float32)


def correlate_plates(first, second):
    x, y, width, height = cv2.boundingRect(first.corners)
    template = first.pixels[y : y + height, x : x + width]
    return cv2.matchTemplate(second.pixels, template, cv2.TM_CCOEFF_NORMED).max()


def test_the_fused_patch_is_closer_to_the_plate_than_one_view_despite_wrong_corners():
    truth, rng = fuse_patches([Patch.from_frame(*next(render_noisy_views(1, 0, 1)))]), np.random.default_rng(1)
    patches = [
        Patch.from_frame(grey, corners + rng.normal(0, 1, 2).astype(np.float32))
        for grey, corners in render_noisy_views(0.3, 15, 16)
    ]
    single_error, fused_error = (1 - correlate_plates(truth, fuse_patches(each)) for each in (patches[:1], patches))
    assert fused_error < 0.7 * single_error


def test_a_view_of_something_else_is_left_out():
    ((grey, corners),) = render_noisy_views(0.3, 0, 1)
    patch = Patch.from_frame(grey, corners)
    others = [Patch.from_frame(each, corners) for each in (np.zeros_like(grey), grey[::-1, ::-1] // 3 * 200)]
    assert np.array_equal(fuse_patches([patch, *others]).pixels, fuse_patches([patch]).pixels)


def test_a_plate_too_small_for_any_frame_is_read_and_placed_in_frame_coordinates():
    class GivenLocator(Locator):
        def locate_plates(self, photo):
            return [Location.from_corners(corners_by_frame[photo.grey.tobytes()] + 0.5, 0.95, photo.grey.shape)]

    frames, corners = zip(*render_noisy_views(0.2, 12, 24), strict=True)
    corners_by_frame = {frame.tobytes(): quad for frame, quad in zip(frames, corners, strict=True)}
    pipeline = Pipeline(locator=GivenLocator())
    best_single = max((p.confidence for f in frames for p in pipeline.read(f) if p.text == "KA482XT"), default=0)
    (sighting,) = pipeline.read_video(frames)
    assert (sighting.plate.text, sighting.frames) == ("KA482XT", 24)
    assert sighting.plate.confidence > best_single
    assert np.mean(sighting.plate.corners, 0) == pytest.approx(np.mean(corners, (0, 1)), abs=3)


def test_crossing_plates_keep_their_trajectories():
    rightward, leftward = Trajectory(0, rectangle(0, 0, 100, 20)), Trajectory(0, rectangle(200, 25, 100, 20))
    rightward.update_position(0.1, rectangle(80, 0, 100, 20))
    leftward.update_position(0.1, rectangle(120, 25, 100, 20))
    observed = [rectangle(40, 25, 100, 20), rectangle(160, 0, 100, 20), rectangle(900, 0, 100, 20)]
    assert assign_pairs([[each.compute_cost(0.2, quad) for quad in observed] for each in (rightward, leftward)]) == {
        1: 0,
        0: 1,
    }
