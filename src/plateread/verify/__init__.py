"""Verifiers: the stages that select the candidates to read."""

from typing import TYPE_CHECKING

from plateread._core.exports import create_lazy_getattr
from plateread.verify.base import Verifier

if TYPE_CHECKING:
    from plateread.verify.mlp import MlpVerifier
else:
    __getattr__ = create_lazy_getattr(__name__, {"MlpVerifier": "mlp"})

__all__ = ["MlpVerifier", "Verifier"]
