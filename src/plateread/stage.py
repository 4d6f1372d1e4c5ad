"""The base class of all stages, and the helpers that enforce their contracts."""

import inspect
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from plateread.errors import SettingsError, StageError

if TYPE_CHECKING:
    from plateread._core.calibration import Calibration

T = TypeVar("T")


class Stage:
    """A step of the pipeline. Its parameters are constructor arguments, stored as attributes of the same name."""

    def __repr__(self) -> str:
        parameters = inspect.signature(type(self)).parameters.values()
        non_default = [
            f"{p.name}={getattr(self, p.name)!r}"
            for p in parameters
            if hasattr(self, p.name) and repr(getattr(self, p.name)) != repr(p.default)
        ]
        return f"{type(self).__name__}({', '.join(non_default)})"


def validate_stage(stage: Any, base_class: type) -> Any:
    """Return `stage`, or raise `SettingsError` if it is not an instance of `base_class`."""
    if not isinstance(stage, base_class):
        raise SettingsError(f"expected an instance of {base_class.__name__}, got {stage!r}")
    return stage


def validate_probability(value: float | None, name: str) -> float | None:
    """Return `value`, or raise `SettingsError` if the argument `name` is neither None nor in [0, 1]."""
    if value is not None and not 0 <= value <= 1:
        raise SettingsError(f"{name} must be a probability from 0 to 1, got {value}")
    return value


def call_stage(
    method: Callable[..., Iterable[T]], *arguments: Any, item_type: Any, count: int | None = None
) -> list[T]:
    """Call a stage's method and validate the list that it returns.

    Parameters
    ----------
    method : callable
        A bound method of the stage.
    *arguments
        The method's arguments.
    item_type : type
        The expected type of each item.
    count : int, optional
        The expected number of items.

    Returns
    -------
    list

    Raises
    ------
    StageError
        If the result has the wrong type or length, or a value's constructor rejected it.
    """
    try:
        output = method(*arguments)
        if not hasattr(output, "__iter__"):
            raise StageError(f"expected a list, got {output!r}")
        items = list(output)
        if count is not None and len(items) != count:
            raise StageError(f"expected one result for each of {count} inputs, got {len(items)}")
        for item in items:
            if not isinstance(item, item_type):
                raise StageError(f"expected a list of {getattr(item_type, '__name__', item_type)}, got item {item!r}")
    except StageError as error:
        raise StageError(f"{type(getattr(method, '__self__', method)).__name__}.{method.__name__}: {error}") from error
    return items


def find_wrapped_calibration(stage: Stage, base_class: Any) -> "Calibration | None":
    """Return the calibration shared by the `base_class` instances among the attributes of `stage`, if there is one."""
    values = [
        item for value in vars(stage).values() for item in (value if isinstance(value, list | tuple) else [value])
    ]
    calibrations = [value.calibration for value in values if isinstance(value, base_class)]
    return calibrations[0] if calibrations and calibrations.count(calibrations[0]) == len(calibrations) else None
