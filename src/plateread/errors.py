"""The exceptions that plateread raises."""


class PlatereadError(Exception):
    """The base class of all of plateread's exceptions."""


class ImageError(PlatereadError):
    """An image or a video cannot be read."""


class ModelError(PlatereadError):
    """A model or memory file is missing, corrupt or from a newer release."""


class SettingsError(PlatereadError, ValueError):
    """An argument is invalid: for example an unknown region, a malformed pattern or incompatible stages."""


class StageError(SettingsError):
    """A stage returned a value that violates its contract. The message names the stage and the value."""


class LabelError(PlatereadError):
    """The labels of a directory are malformed or ambiguous."""


class MissingDependencyError(PlatereadError):
    """An optional package or program is not installed. The message says how to install it."""
