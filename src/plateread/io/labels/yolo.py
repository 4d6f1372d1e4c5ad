"""YOLO text files, with class names from ``data.yaml`` or a list."""

import functools
import posixpath
import re
from pathlib import Path

from plateread.errors import ImageError, LabelError
from plateread.geometry import Box
from plateread.io.images import load_image
from plateread.io.labels.entries import Entry, LabelSource, create_box, enclose_points, parse_number
from plateread.io.labels.objects import AnnotatedObject, convert_objects
from plateread.io.tables import read_text
from plateread.results import normalise_text

YAML_SUFFIXES = (".yaml", ".yml")
_CLASS_LISTS = ("classes.txt", "*.names", "_darknet.labels")
_LINE = re.compile(r"^\s*\d+(\.0*)?([ \t]+-?[\d.,]+(e[-+]?\d+)?){4}", re.IGNORECASE | re.MULTILINE)
_CONFIDENCE = re.compile(r"0|1|[01]?\.\d+(e-\d+)?")
_MAX_PARENT_LEVELS = 2  # from the directory test/labels up to data.yaml
_MAX_COORDINATE = 1.5  # in image sizes; exporters let boxes cross the border
_UNREADABLE_IMAGE_SIZE = (1000, 1000)  # pixels; lets the plates of a damaged image count as misses
_TRANSPOSING_ORIENTATIONS = (5, 6, 7, 8)


def read_yolo_labels(source: LabelSource, class_file: Path | None = None) -> list[Entry]:
    """Read every YOLO file of `source`: boxes, oriented boxes or polygons.

    An image with no file has no plate, provided that another image of its directory has a file.
    """
    paths = {source.get_relative_name(path): path for path in source.select_files(".txt")}
    contents = {name: _read_candidate(path) for name, path in paths.items()}
    if not any(content and _LINE.search(content) for content in contents.values()) and not source.is_explicit:
        return []
    find_class_names = functools.cache(functools.partial(_find_class_names, source=source, class_file=class_file))
    images: dict[str, list[AnnotatedObject]] = {}
    class_names: set[str] = set()
    for name, image in source.index.match_sidecars(list(paths)).items():
        path, content = paths[name], contents[name]
        if image is None and not (content and _LINE.search(content)):
            continue
        names = find_class_names(path.parent)
        class_names |= set(names.values())
        size = _read_image_size(source.index.directory / image) if image else _UNREADABLE_IMAGE_SIZE
        objects = _parse_file(path, read_text(path) if content is None else content, size, names)
        if images.setdefault(image or name, objects) != objects:
            raise LabelError(f"{path} and another text file label {image} differently")
        source.used.add(path)
    labelled_directories = set(map(posixpath.dirname, images))
    backgrounds = [name for name in source.index.names if posixpath.dirname(name) in labelled_directories]
    return convert_objects({name: [] for name in backgrounds} | images, source.notes, class_names)


def _read_candidate(path: Path) -> str | None:
    try:
        return read_text(path)
    except LabelError:
        return None


def _find_class_names(directory: Path, source: LabelSource, class_file: Path | None) -> dict[int, str]:
    """Return the class names of the nearest file that declares them; empty if there is none."""
    level_count = len(directory.relative_to(source.directory).parts) + _MAX_PARENT_LEVELS
    directories = [directory, *directory.resolve().parents[:level_count]]
    patterns = ["data.yaml", *(f"*{suffix}" for suffix in YAML_SUFFIXES), *_CLASS_LISTS]
    nearby = (path for parent in directories for pattern in patterns for path in sorted(parent.glob(pattern)))
    for path in [class_file] if class_file else nearby:
        # An unrelated YAML file in a parent directory is not an error.
        is_required = path == class_file or path.name == "data.yaml"
        if names := _read_class_names(path, is_required):
            source.used.add(path)
            return names
    return {}


def _read_class_names(path: Path, is_required: bool) -> dict[int, str]:
    import yaml

    if path.suffix.lower() not in YAML_SUFFIXES:
        return dict(enumerate(map(str.strip, read_text(path).strip().splitlines())))
    try:
        # BaseLoader keeps every scalar as text: the class "007" is not 7, nor "NO" False.
        document = yaml.load(read_text(path), yaml.BaseLoader)
        names = document.get("names") if isinstance(document, dict) else None
        if not isinstance(names, list | dict):
            raise ValueError("expected 'names' with a list or a mapping of class names")
        return {
            int(index): str(name) for index, name in (names.items() if isinstance(names, dict) else enumerate(names))
        }
    except (yaml.YAMLError, ValueError, LabelError) as error:
        if is_required:
            raise LabelError(f"{path}: {' '.join(str(error).split())}") from error
        return {}


def _read_image_size(path: Path) -> tuple[int, int]:
    """Return the upright width and height, from the header alone where Pillow can read it."""
    from PIL import ExifTags, Image

    try:
        with Image.open(path) as image:
            # The base method reads no pixels, where PNG's override decodes them all.
            orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
            return (image.height, image.width) if orientation in _TRANSPOSING_ORIENTATIONS else image.size
    except Exception:  # each decoder has its own exception types
        try:
            height, width = load_image(path).shape[:2]
        except ImageError:
            return _UNREADABLE_IMAGE_SIZE
        return width, height


def _parse_file(path: Path, content: str, size: tuple[int, int], names: dict[int, str]) -> list[AnnotatedObject]:
    objects = []
    for line_number, line in enumerate(content.splitlines(), 1):
        try:
            if line.strip():
                objects.append(_parse_line(line.split(), size, names))
        except ValueError as error:
            raise LabelError(f"{path}, line {line_number}: {error}") from error
    return objects


def _parse_line(fields: list[str], size: tuple[int, int], names: dict[int, str]) -> AnnotatedObject:
    if len(fields) < 5:
        raise ValueError(f"expected class, x centre, y centre, width and height, got {' '.join(fields)!r}")
    class_index, *coordinates = fields
    # An even field count means a trailing confidence or text.
    extra = coordinates.pop() if len(coordinates) % 2 else ""
    index = int(parse_number(class_index))
    if index not in (names or [0]):
        raise ValueError(f"class {index} has no name: list it under 'names' in data.yaml")
    box = _scale_box([parse_number(value, "") for value in coordinates], *size)
    return AnnotatedObject(
        names.get(index, "plate"), box, "" if _CONFIDENCE.fullmatch(extra) else normalise_text(extra)
    )


def _scale_box(values: list[float], width: int, height: int) -> Box:
    if max(map(abs, values)) > _MAX_COORDINATE:
        raise ValueError(f"expected coordinates from 0 to 1, got {values}")
    xs, ys = [value * width for value in values[::2]], [value * height for value in values[1::2]]
    if len(xs) > 2:
        return enclose_points(xs, ys)
    return create_box(xs[0] - xs[1] / 2, ys[0] - ys[1] / 2, xs[1], ys[1])
