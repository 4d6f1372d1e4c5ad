"""The options that configure a pipeline, shared by the commands that read."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from plateread.config import COMBINABLE_STAGES, STAGES, PipelineConfig


def _describe_stage_option(kind: str) -> Any:
    suffix = " Join several with +." if kind in COMBINABLE_STAGES else ""
    return Annotated[
        str | None, Option(help=f"{', '.join(STAGES[kind])}, or module:Class.{suffix}", show_default=False)
    ]


_ANNOTATIONS: dict[str, Any] = {
    "region": Annotated[str | None, Option(help="ISO 3166 codes or eu, with commas: a hint about the format.")],
    "patterns": Annotated[
        list[str] | None, Option("--pattern", help="A format of your own, such as '@@ ####'. Repeatable.")
    ],
    "min_confidence": Annotated[float | None, Option(help="Omit less confident plates.")],
    "classical": Annotated[bool, Option("--classical", help="Use no convolutional network.")],
    "model": Annotated[Path | None, Option(help="A recogniser written by 'plateread train'.")],
    "memory": Annotated[Path | None, Option(help="A file of known plates, from 'plateread memory learn'.")],
    **{kind: _describe_stage_option(kind) for kind in STAGES},
}


def add_pipeline_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the `PipelineConfig` parameter of `command` with one command-line option per field."""
    parameters = inspect.signature(command).parameters.values()
    (config_name,) = (p.name for p in parameters if p.annotation is PipelineConfig)
    exposed = [p for p in parameters if p.name != config_name] + [
        inspect.Parameter(f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default, annotation=_ANNOTATIONS[f.name])
        for f in fields(PipelineConfig)
    ]

    @functools.wraps(command)
    def run_command(**values: Any) -> None:
        config = PipelineConfig(**{name: values.pop(name) for name in _ANNOTATIONS})
        command(**{config_name: config}, **values)

    run_command.__signature__ = inspect.Signature(exposed)  # type: ignore[attr-defined]
    run_command.__annotations__ = {p.name: p.annotation for p in exposed}
    return run_command
