"""Locators made of other locators."""

import itertools
from collections.abc import Iterator, Sequence

from plateread.errors import SettingsError
from plateread.locate.area import WHOLE_PHOTO, Area
from plateread.locate.base import Locator
from plateread.locate.observer import NULL_OBSERVER, Observer
from plateread.photo import Photo
from plateread.results import Location
from plateread.stage import validate_stage


class _CompositeLocator(Locator):
    def __init__(self, locators: Sequence[Locator]) -> None:
        self.locators: list[Locator] = [validate_stage(locator, Locator) for locator in locators]
        if not self.locators:
            raise SettingsError(f"{type(self).__name__} needs at least one locator")

    def locate_plates(self, photo: Photo) -> list[Location]:
        """Return the first pass's locations in `photo`."""
        return next(self.iter_passes(photo))


class UnionLocator(_CompositeLocator):
    """The locations of all its members. Duplicates are resolved after reading, in favour of the more confident read.

    Parameters
    ----------
    locators : sequence of Locator
    """

    def iter_passes(
        self, photo: Photo, area: Area = WHOLE_PHOTO, observer: Observer = NULL_OBSERVER
    ) -> Iterator[list[Location]]:
        """Yield all the members' first passes together, then all their second passes, and so on."""
        iterators = [locator.iter_passes(photo, area, observer) for locator in self.locators]
        for passes in itertools.zip_longest(*iterators, fillvalue=list[Location]()):
            yield sorted(itertools.chain(*passes), key=lambda location: -location.confidence)


class FallbackLocator(_CompositeLocator):
    """Its members in order: each runs only if those before it gave no confident plate.

    Parameters
    ----------
    locators : sequence of Locator
    """

    def iter_passes(
        self, photo: Photo, area: Area = WHOLE_PHOTO, observer: Observer = NULL_OBSERVER
    ) -> Iterator[list[Location]]:
        """Yield each member's passes in turn."""
        for locator in self.locators:
            yield from locator.iter_passes(photo, area, observer)
