"""Locators: the stages that find plates, with probabilities."""

from plateread.locate.area import Area
from plateread.locate.base import Locator
from plateread.locate.boxes import BoxLocator
from plateread.locate.cascade import CascadeLocator
from plateread.locate.combinators import FallbackLocator, UnionLocator
from plateread.locate.network import NetworkLocator

__all__ = ["Area", "BoxLocator", "CascadeLocator", "FallbackLocator", "Locator", "NetworkLocator", "UnionLocator"]
