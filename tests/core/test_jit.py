"""Compiles a trivial kernel with a copy of the module, in a package of its own."""

import shutil

import pytest
from helpers import ROOT, run_python

KERNEL = """
from demo._core.jit import compile_function
from demo.helper import get_offset

@compile_function
def add_offset(value):
    return value + get_offset()
"""
HELPER = """
from demo._core.jit import compile_helper

@compile_helper
def get_offset():
    return {}
"""
PROGRAM = "from demo.kernel import add_offset; print(add_offset(1), len(add_offset.stats.cache_hits))"


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (tmp_path / "demo/_core").mkdir(parents=True)
    shutil.copy(ROOT / "src/plateread/_core/jit.py", tmp_path / "demo/_core")
    (tmp_path / "demo/kernel.py").write_text(KERNEL)
    (tmp_path / "demo/helper.py").write_text(HELPER.format(1))
    return tmp_path / "demo"


def test_the_cache_is_reused_unless_it_is_truncated_or_a_helper_changed(package):
    def run_program():
        return run_python(PROGRAM, cwd=package.parent).split()

    assert [run_program(), run_program()] == [["2", "0"], ["2", "1"]]
    (index_path,) = package.rglob("*.nbi")
    index_path.write_bytes(b"")
    assert run_program() == ["2", "0"]
    (package / "helper.py").write_text(HELPER.format(100))
    assert run_program() == ["101", "0"]
    assert len(list(package.rglob("*.nbi"))) == 1
