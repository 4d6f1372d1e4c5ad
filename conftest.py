"""Configuration of the doctests under src/."""

from importlib.util import find_spec

collect_ignore = [] if find_spec("torch") else ["src/plateread/train"]
