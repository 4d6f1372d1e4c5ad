"""`plateread synth`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plateread.cli.console import track_progress
from plateread.cli.options import Crops
from plateread.errors import SettingsError
from plateread.output.pictures import save_picture
from plateread.output.text import format_csv_line


def synth(
    output_directory: Annotated[Path, Argument(help="A new or empty directory.")],
    count: Annotated[int, Option("--count", "-n", min=1)] = 100,
    seed: Annotated[int, Option(min=0)] = 0,
    crops: Crops = False,
    region: Annotated[str | None, Option(help="ISO 3166 codes, English names or eu, with commas.")] = None,
    style: Annotated[str | None, Option(help="plain, long, tall, headed, dated, two-row or chinese.")] = None,
    severity: Annotated[float, Option(min=0, max=1, help="Of blur, noise and compression.")] = 0.4,
    font: Annotated[
        list[Path] | None,
        Option(help="Draw with this font file. Repeatable. Scripts other than Latin and Korean need one."),
    ] = None,
) -> None:
    """Write a directory of generated images with their labels.csv."""
    from plateread.synth import Generator, TypeCase

    if output_directory.exists() and any(output_directory.iterdir()):
        raise SettingsError(f"{output_directory} is not empty: choose a new directory")
    generator = Generator(region.split(",") if region else None, style, severity, TypeCase(font or (), stroke_share=0))
    draw = generator.crop if crops else generator.scene
    draw(seed << 32)  # Invalid settings raise here, before anything is written.
    output_directory.mkdir(parents=True, exist_ok=True)
    with (output_directory / "labels.csv").open("w", encoding="utf-8", newline="") as labels:
        labels.write("file,text,x,y,w,h\n")
        for index in track_progress(range(count), "Drawing"):
            scene, name = draw(seed << 32 | index), f"{index:05}.jpg"
            save_picture(scene.image, output_directory / name)
            labels.write(format_csv_line([name, scene.text, *scene.box]))
    print(f"Wrote {count} pictures and labels.csv to {output_directory}")
