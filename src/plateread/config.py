"""A pipeline's settings as plain data, for command lines and configuration files."""

import difflib
import importlib
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from plateread import recognise
from plateread.errors import SettingsError
from plateread.pipeline import Pipeline

STAGES: dict[str, dict[str, str]] = {
    "locator": {"network": "NetworkLocator", "cascade": "CascadeLocator"},
    "detector": {
        "character-groups": "CharacterGroupDetector",
        "morphology": "MorphologyDetector",
        "colour-mixture": "ColourMixtureDetector",
    },
    "verifier": {"mlp": "MlpVerifier"},
    "rectifier": {"network": "NetworkRectifier", "components": "ComponentRectifier"},
    "segmenter": {"otsu": "OtsuSegmenter"},
    "recogniser": {
        "line": "LineRecogniser",
        "window": "WindowRecogniser",
        "gradient": "GradientRecogniser",
        "skeleton": "SkeletonRecogniser",
        "moments": "HuMomentRecogniser",
        "tesseract": "TesseractRecogniser",
        "ensemble": "Ensemble",
    },
}
"""For each kind of stage, the class name of each built-in one, by its short name."""
COMBINABLE_STAGES = ("locator", "detector", "recogniser")
_PACKAGES = dict(zip(STAGES, ("locate", "detect", "verify", "rectify", "segment", "recognise"), strict=True))
_PATH_FIELDS = ("model", "memory")
_FIELD_TYPES: dict[str, tuple[Any, str]] = {
    "region": (str | list | tuple | None, "a string or a list of strings"),
    "patterns": (str | list | tuple | None, "a string or a list of strings"),
    "min_confidence": (float | int | None, "a number"),
    "classical": (bool, "true or false"),
    **dict.fromkeys(_PATH_FIELDS, (str | os.PathLike | None, "a path")),
    **dict.fromkeys(STAGES, (str | None, "the name of a stage")),
}


@dataclass(frozen=True)
class PipelineConfig:
    """The settings from which the commands and the server build a `Pipeline`.

    Attributes
    ----------
    region : str or sequence of str, optional
        ISO 3166 codes or "eu". A string may list several, separated by commas.
    patterns : str or sequence of str, optional
    min_confidence : float, optional
    classical : bool
        Whether the defaults are those of `Pipeline.classical`.
    model : path, optional
        A file written by ``plateread train``.
    memory : path, optional
        A file written by `PlateMemory.save`.
    locator, detector, verifier, rectifier, segmenter, recogniser : str, optional
        A short name from `STAGES`, or "module:Class". Join several locators, detectors or recognisers with "+".

    Raises
    ------
    SettingsError
        If a value has the wrong type. The message names the key.

    Examples
    --------
    >>> config = PipelineConfig.from_mapping({"region": "de", "min-confidence": 0.5})
    >>> config.build_pipeline().read("examples/sample.jpg")[0].region
    'de'
    """

    region: str | Sequence[str] | None = None
    patterns: str | Sequence[str] | None = None
    min_confidence: float | None = None
    classical: bool = False
    model: Path | None = None
    memory: Path | None = None
    locator: str | None = None
    detector: str | None = None
    verifier: str | None = None
    rectifier: str | None = None
    segmenter: str | None = None
    recogniser: str | None = None

    def __post_init__(self) -> None:
        for key, (expected_type, description) in _FIELD_TYPES.items():
            value = getattr(self, key)
            items = value if isinstance(value, list | tuple) else ()
            is_valid = isinstance(value, expected_type) and isinstance(value, bool) == (expected_type is bool)
            if not is_valid or not all(isinstance(item, str) for item in items):
                raise SettingsError(f"{key} must be {description}, got {value!r}")
            if isinstance(value, list):
                object.__setattr__(self, key, tuple(value))
            elif key in _PATH_FIELDS and value is not None:
                object.__setattr__(self, key, Path(value) if value else None)

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> Self:
        """Create a configuration from a parsed table, such as one of a TOML file.

        Parameters
        ----------
        mapping : mapping of str
            Keys are the attributes' names, in any letter case, with "_" or "-".

        Returns
        -------
        PipelineConfig

        Raises
        ------
        SettingsError
            If a key is unknown or repeated, or a value has the wrong type.
        """
        names, values = [field.name for field in fields(cls)], {}
        for key, value in mapping.items():
            name = str(key).strip().lower().replace("-", "_")
            if name not in names:
                suggestions = ", ".join(difflib.get_close_matches(name, names) or names)
                raise SettingsError(f"unknown pipeline setting {key!r}; expected one of: {suggestions}")
            if name in values:
                raise SettingsError(f"the pipeline setting {name!r} is given twice")
            values[name] = value
        return cls(**values)

    def build_pipeline(self) -> Pipeline:
        """Create the stages and the pipeline.

        Returns
        -------
        Pipeline

        Raises
        ------
        SettingsError
            If a stage, a region or a pattern is unknown or invalid.
        ModelError
            If `model` or `memory` cannot be loaded.
        """
        options: dict[str, Any] = {kind: _create_stage(kind, name) for kind in STAGES if (name := getattr(self, kind))}
        if self.model:
            if self.classical or self.recogniser not in (None, "line"):
                raise SettingsError("model is a file for the line recogniser, so it cannot be used with another one")
            options["recogniser"] = recognise.LineRecogniser(self.model)
        if self.memory:
            from plateread.memory import PlateMemory

            options["memory"] = PlateMemory.load(self.memory)
        region = self.region.split(",") if self.region and isinstance(self.region, str) else self.region
        create_pipeline = Pipeline.classical if self.classical else Pipeline
        return create_pipeline(
            region=region or None, patterns=self.patterns or (), min_confidence=self.min_confidence, **options
        )


def get_stage_class(kind: str, name: str) -> Any:
    """Return the built-in stage class of this `kind` whose short name or class name is `name`.

    Examples
    --------
    >>> get_stage_class("verifier", "mlp").__name__
    'MlpVerifier'
    """
    class_names = STAGES[kind] | {class_name.lower(): class_name for class_name in STAGES[kind].values()}
    if name.lower() not in class_names:
        raise SettingsError(f"unknown {kind} {name!r}: choose {', '.join(STAGES[kind])}, or give module:Class")
    return getattr(importlib.import_module(f"plateread.{_PACKAGES[kind]}"), class_names[name.lower()])


def _create_stage(kind: str, name: str) -> Any:
    if "+" in name and kind in COMBINABLE_STAGES:
        members = [_create_stage(kind, part) for part in name.split("+")]
        return recognise.Ensemble(members) if kind == "recogniser" else members
    if ":" not in name:
        return get_stage_class(kind, name.strip())()
    module_name, _, class_name = name.strip().rpartition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return getattr(importlib.import_module(module_name), class_name)()
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise SettingsError(f"cannot create the {kind} {name!r}: {error}") from error
