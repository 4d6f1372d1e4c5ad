"""`plateread train`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plateread.cli.console import print_error, validate_output_path
from plateread.cli.options import Labels, Overwrite


def train(
    output: Annotated[Path, Argument(help="The model to write, such as mine.onnx.")],
    font: Annotated[list[Path] | None, Option(help="A font file to draw plates with. Repeatable.")] = None,
    pattern: Annotated[list[str] | None, Option(help="A format of the plates, such as '@@ ####'. Repeatable.")] = None,
    region: Annotated[str | None, Option(help="Use these countries' formats: ISO 3166 codes, with commas.")] = None,
    alphabet: Annotated[str, Option(help="Characters to add, besides those in the patterns and labels.")] = "",
    folder: Annotated[Path | None, Option(help="Labelled crops, or photos with boxes.")] = None,
    labels: Labels = None,
    base: Annotated[Path | None, Option(help="The model to start from; by default the shipped recogniser.")] = None,
    architecture: Annotated[str, Option(help="row-reader, or lprnet, which starts from nothing.")] = "row-reader",
    steps: Annotated[int, Option(min=1)] = 1600,
    seed: Annotated[int, Option(min=0)] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train the recogniser on new typefaces, characters or cameras. Run it again to resume after an interruption."""
    from plateread.train import train_reader

    validate_output_path(output, overwrite, [*(font or ()), base, Path(labels) if labels else None])

    def print_progress(step: int, loss: float) -> None:
        if sys.stderr.isatty() or step % max(steps // 10, 1) == 0:
            line_end = "\r" if sys.stderr.isatty() and step < steps else "\n"
            print(f"Step {step} of {steps}, loss {loss:.3f}", end=line_end, file=sys.stderr, flush=True)

    outcome = train_reader(
        output,
        fonts=font or (),
        patterns=pattern or (),
        region=region.split(",") if region else None,
        alphabet=alphabet,
        folder=folder,
        labels=labels,
        base=base,
        architecture=architecture,
        steps=steps,
        seed=seed,
        progress=print_progress,
    )
    for problem in outcome.skipped:
        print_error(f"skipped {problem}")
    for check in outcome.checks:
        print(f"{check.name} ({check.plates} held out): {check.before:.1%} right before, {check.after:.1%} after")
    print(f"Wrote {output}")
