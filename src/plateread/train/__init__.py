"""Training recognisers, and rebuilding the shipped models. It needs the train extra; reading never imports it."""

from typing import TYPE_CHECKING, Any

from plateread.errors import MissingDependencyError

if TYPE_CHECKING:
    from plateread.train.fine_tuning.run import Outcome, train_reader
else:

    def __getattr__(name: str) -> Any:
        """Import PyTorch only for these names: calibration and the classical stages train without it."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            import plateread.train.fine_tuning.run as module
        except ModuleNotFoundError as error:
            raise MissingDependencyError(
                f"training needs the train extra ({error}): pip install torch onnx fonttools"
            ) from error
        return getattr(module, name)


__all__ = ["Outcome", "train_reader"]
