"""The state of a camera, a delivery target, the watch list or the event log."""

import logging

logger = logging.getLogger("plateread.serve")


class ComponentStatus:
    """A component's current state. Each change is logged once.

    Attributes
    ----------
    name : str
        For example "camera gate". It holds no credentials.
    is_ok : bool
        False while the component has an error, or has not connected yet.
    detail : str
        The state or the error, for display.
    """

    def __init__(self, name: str, detail: str = "connecting", is_ok: bool = False) -> None:
        self.name, self.detail, self.is_ok = name, detail, is_ok

    def update(self, is_ok: bool, detail: str) -> None:
        """Set the state."""
        if (is_ok, detail) != (self.is_ok, self.detail):
            self.is_ok, self.detail = is_ok, detail
            logger.log(logging.INFO if is_ok else logging.WARNING, "%s: %s", self.name, detail)
