from pathlib import Path

import pytest
from helpers import ROOT, SAMPLE
from hypothesis import settings

from plateread import Pipeline

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def pipeline():
    warm_pipeline = Pipeline()
    warm_pipeline.read(SAMPLE)  # compiles, so that processes started later find the cache warm
    return warm_pipeline


@pytest.fixture(scope="session")
def real_data():
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("needs the real photo sets in ../shared/data")
    return directory


def _find_font(name, package):
    return next(Path("/usr/share/fonts").rglob(name), None) or pytest.skip(f"needs {package}")


@pytest.fixture(scope="session")
def latin_font():
    return _find_font("DejaVuSans-Bold.ttf", "fonts-dejavu-core")


@pytest.fixture(scope="session")
def asian_font():
    return _find_font("NotoSansCJK-Bold.ttc", "fonts-noto-cjk")
