"""`plateread explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plateread.cli.console import validate_output_path
from plateread.cli.options import Crops, Mask, Overwrite, Roi, load_mask, parse_roi
from plateread.cli.pipeline_options import add_pipeline_options
from plateread.config import PipelineConfig
from plateread.output import pictures


@add_pipeline_options
def explain(
    config: PipelineConfig,
    file: Annotated[Path, Argument(help="An image.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="By default NAME-explained.png, in the working directory.")
    ] = None,
    overwrite: Overwrite = False,
    crops: Crops = False,
    roi: Roi = None,
    mask: Mask = None,
) -> None:
    """Draw every stage's output for one image, with the reason each candidate was dropped."""
    output = output or pictures.find_unused_path(Path(), f"{file.stem}-explained", ".png")
    validate_output_path(output, overwrite, [file, mask])
    pipeline = config.build_pipeline()
    explanation = (
        pipeline.explain_crop(file) if crops else pipeline.explain(file, roi=parse_roi(roi), mask=load_mask(mask))
    )
    explanation.save(output)
    print(f"{explanation}\nSaved {output}")
