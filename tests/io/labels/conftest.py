import json

import pytest
from PIL import Image


@pytest.fixture
def create_directory(tmp_path):
    """Return a function that writes 400×200 images and annotation files, and returns their directory."""

    def write_files(image_names, files=()):
        for name in [*image_names, *files]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        for name in image_names:
            Image.new("L", (400, 200)).save(tmp_path / name)
        for name, content in dict(files).items():
            content = json.dumps(content) if isinstance(content, dict | list) else content
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write_files
