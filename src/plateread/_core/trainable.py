"""Saving and loading of the stages whose model is a set of arrays."""

from functools import cached_property
from typing import ClassVar, Self

from plateread.geometry import Array
from plateread.io.model_files import MODEL_DIRECTORY, ModelPath, load_arrays, save_arrays


class TrainableStage:
    """Mixin for a stage whose `fit` assigns `self.arrays`.

    Attributes
    ----------
    kind : str
        The kind of its model files, and the stem of the shipped one.
    model : str or os.PathLike or None
        The file that was loaded, or None for the shipped model.
    """

    kind: ClassVar[str]
    model: ModelPath | None

    def _load_model(self, model: ModelPath | None) -> None:
        self.model = model
        if model is not None:
            self.arrays = load_arrays(model, self.kind)

    @cached_property
    def arrays(self) -> dict[str, Array]:
        """The model's parameters by name. The shipped model is loaded on first use."""
        return load_arrays(MODEL_DIRECTORY / f"{self.kind}.npz", self.kind)

    def save(self, path: ModelPath) -> None:
        """Write the model atomically.

        Parameters
        ----------
        path : str or os.PathLike
            The output file, a NumPy archive.
        """
        save_arrays(path, self.kind, self.arrays)

    @classmethod
    def load(cls, path: ModelPath) -> Self:
        """Create a stage from a file that `save` wrote.

        Parameters
        ----------
        path : str or os.PathLike

        Raises
        ------
        ModelError
            If the file is missing or corrupt, or belongs to another stage or a newer release.
        """
        stage = cls()
        stage._load_model(path)
        return stage
