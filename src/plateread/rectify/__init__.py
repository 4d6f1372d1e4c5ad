"""Rectifiers: the stages that convert candidates to upright rows of text."""

from typing import TYPE_CHECKING

from plateread._core.exports import create_lazy_getattr
from plateread.rectify.base import Layout, Rectifier, Row, Strip

if TYPE_CHECKING:
    from plateread.rectify.components import ComponentRectifier
    from plateread.rectify.network import NetworkRectifier
else:
    __getattr__ = create_lazy_getattr(__name__, {"ComponentRectifier": "components", "NetworkRectifier": "network"})

__all__ = ["ComponentRectifier", "Layout", "NetworkRectifier", "Rectifier", "Row", "Strip"]
