"""Seeded synthetic plates, crops and scenes, with exact labels."""

from plateread.synth.returning import ReturningVehicles
from plateread.synth.scenes import Generator, Scene, add_timestamp
from plateread.synth.type_case import TypeCase

__all__ = ["Generator", "ReturningVehicles", "Scene", "TypeCase", "add_timestamp"]
