"""Lazy package exports (PEP 562), so that a stage's dependencies load only when the stage is used."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def create_lazy_getattr(package: str, module_names: Mapping[str, str]) -> Callable[[str], Any]:
    """Create the ``__getattr__`` of `package`. `module_names` maps each exported name to its submodule."""

    def get_attribute(name: str) -> Any:
        if name not in module_names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{module_names[name]}"), name)

    return get_attribute
