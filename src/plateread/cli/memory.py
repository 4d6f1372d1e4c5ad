"""`plateread memory learn`, `list` and `forget`."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from plateread.cli.console import print_error, track_progress
from plateread.cli.options import Labels
from plateread.cli.pipeline_options import add_pipeline_options
from plateread.config import PipelineConfig
from plateread.errors import ImageError, SettingsError
from plateread.io.images import ImageLike
from plateread.memory import PlateMemory
from plateread.memory.shared_file import lock_file
from plateread.output.text import insert_direction_marks, pad_cell

app = Typer(
    help="Keep a file of known plates, which resolves doubtful reads.", no_args_is_help=True, rich_markup_mode=None
)
MemoryFile = Annotated[Path, Argument(help="The memory's file.")]


@app.command("learn")
@add_pipeline_options
def learn_plates(
    pipeline_config: PipelineConfig,
    file: MemoryFile,
    sources: Annotated[
        list[Path], Argument(metavar="CROP", help="Crops of one plate with --text, or labelled directories.")
    ],
    text: Annotated[str | None, Option(help="The confirmed text of the plate in the crops.")] = None,
    labels: Labels = None,
    max_age: Annotated[
        float | None,
        Option(metavar="DAYS", min=1e-3, max=1e6, help="From now on, erase plates not learnt for this long."),
    ] = None,
) -> None:
    """Add confirmed plates to a memory, which is created if it does not exist."""
    if any(source.is_dir() == (text is not None) for source in sources):
        raise SettingsError("give crops with --text, or labelled directories without it")
    if not file.parent.is_dir():
        raise SettingsError(f"cannot write {file}: there is no directory {file.parent}")
    errors: list[str] = []
    crops = (
        (crop for directory in sources for crop in _iter_named_crops(directory, labels, errors.append))
        if text is None
        else ((str(source), source, text) for source in sources)
    )
    pipeline, learnt_count = pipeline_config.build_pipeline(), 0
    with lock_file(file):  # of two commands that both create the file, the second would replace the first's
        memory = PlateMemory.load(file, pipeline=pipeline) if file.exists() else PlateMemory(pipeline=pipeline)
        if max_age:
            memory.max_age = timedelta(days=max_age)
        for name, crop, confirmed_text in track_progress(crops, "Learning"):
            try:
                memory.learn(crop, confirmed_text)
                learnt_count += 1
            except (ImageError, SettingsError) as error:
                errors.append(f"{name}: {str(error).removeprefix(f'{name}: ')}")
        memory.save(file)
    for message in errors:
        print_error(message)
    print(f"Learnt {learnt_count} crops; {file} holds {len(memory)} plates")
    raise Exit(int(bool(errors)))


def _iter_named_crops(
    directory: Path, labels: str | None, report_error: Callable[[str], None]
) -> Iterator[tuple[str, ImageLike, str]]:
    """Yield each labelled crop with its text, after the paths of the images that have this label."""
    from plateread.io.labels import iter_labelled_crops, load_dataset

    dataset = load_dataset(directory, labels)
    paths: dict[str, list[str]] = {}
    for name, image_labels in dataset.images.items():
        for label in image_labels or ():
            paths.setdefault(label.text, []).append(str(dataset.folder / name))
    for crop, text in iter_labelled_crops(dataset, report_error):
        yield " or ".join(paths[text][:3]), crop, text


@app.command("list")
def list_plates(file: MemoryFile) -> None:
    """Show the known plates."""
    memory = PlateMemory.load(file)
    print(f"{'PLATE':16}{'TIMES':8}LAST LEARNT")
    for known in memory:
        print(f"{pad_cell(insert_direction_marks(known.text), 16)}{known.times:<8}{known.last_seen:%Y-%m-%d %H:%M} UTC")


@app.command("forget")
def forget_plates(file: MemoryFile, texts: Annotated[list[str], Argument(metavar="TEXT")]) -> None:
    """Erase plates from a memory. The exit status is 1 if any was not in it."""
    memory = PlateMemory.load(file)
    unknown_texts = [text for text in texts if not memory.forget(text)]
    for text in unknown_texts:
        print_error(f"{text} is not in {file}")
    raise Exit(int(bool(unknown_texts)))
