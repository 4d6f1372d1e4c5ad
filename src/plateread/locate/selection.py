"""The choice of a pipeline's locator from its arguments."""

from collections.abc import Sequence

from plateread.detect.base import Detector
from plateread.errors import SettingsError
from plateread.locate.base import Locator
from plateread.locate.cascade import CascadeLocator
from plateread.locate.combinators import FallbackLocator, UnionLocator
from plateread.locate.network import NetworkLocator
from plateread.stage import validate_stage
from plateread.verify.base import Verifier


def select_locator(
    locator: Locator | Sequence[Locator] | None,
    detector: Detector | Sequence[Detector] | None,
    verifier: Verifier | None,
) -> Locator:
    """Return `locator`, the cascade of `detector` and `verifier`, or the default if all three are None."""
    if detector is not None or verifier is not None:
        if locator is not None:
            raise SettingsError("pass either locator, or detector and verifier; CascadeLocator makes a locator of them")
        return CascadeLocator(detector, verifier)
    if locator is None:
        return create_default_locator()
    selected: Locator = UnionLocator(locator) if isinstance(locator, list | tuple) else validate_stage(locator, Locator)
    return selected


def create_default_locator() -> Locator:
    """Create the locator of ``Pipeline()``."""
    return FallbackLocator([NetworkLocator(), CascadeLocator()])
