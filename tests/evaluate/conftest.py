import cv2
import pytest

from plateread.synth import Generator


@pytest.fixture(scope="session")
def drawn_scene():
    """A clear scene with the plate KA482XT."""
    options = {"size": (640, 400), "char_height": 24, "angles": (0, 0, 0), "light_text": False}
    return Generator(style="long", severity=0).scene(1, "KA 482 XT", **options)


@pytest.fixture
def write_dataset(drawn_scene, tmp_path):
    """Return a function that writes copies of the scene, blank images and a label table, in which {box} is replaced."""

    def write_files(table, scenes=(), blanks=()):
        for name in [*scenes, *blanks]:
            pixels = drawn_scene.image if name in scenes else drawn_scene.image * 0
            (tmp_path / name).write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
        if table:
            (tmp_path / "labels.csv").write_text(table.format(box=",".join(map(str, drawn_scene.box))), "utf-8")
        return tmp_path

    return write_files
