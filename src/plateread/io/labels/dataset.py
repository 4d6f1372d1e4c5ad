"""A directory's images with their labels, in whichever layout the labels have."""

import functools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from plateread.errors import LabelError, SettingsError
from plateread.io.directories import iter_image_files
from plateread.io.labels.coco import read_coco_labels
from plateread.io.labels.entries import Entry, Label, LabelSource
from plateread.io.labels.file_names import read_ccpd_labels, read_name_labels
from plateread.io.labels.image_index import ImageIndex
from plateread.io.labels.openalpr import read_openalpr_labels
from plateread.io.labels.table import read_table_labels
from plateread.io.labels.voc import read_voc_labels
from plateread.io.labels.yolo import YAML_SUFFIXES, read_yolo_labels
from plateread.io.tables import TABLE_SUFFIXES

_Readers = dict[str, Callable[[LabelSource], list[Entry]]]
# By priority: the layouts that always have texts precede those that may have only boxes.
_READERS: _Readers = {
    "csv": read_table_labels,
    "openalpr": read_openalpr_labels,
    "ccpd": read_ccpd_labels,
    "coco": read_coco_labels,
    "voc": read_voc_labels,
    "yolo": read_yolo_labels,
    "names": read_name_labels,
}
LAYOUTS = (*_READERS, "none")
"""The layout names that `load_dataset` accepts, in the order that it tries them."""
_LAYOUTS_BY_SUFFIX = {".json": ["coco"], ".xml": ["voc"], ".txt": ["openalpr", "csv"]}
_ANNOTATION_SUFFIXES = TABLE_SUFFIXES | {*_LAYOUTS_BY_SUFFIX, ".jsonl", ".ndjson", ".mat", ".parquet", ".tfrecord"}
_DOCUMENT_PREFIXES = ("readme", "license", "licence", "copying", "requirements", "todo")


@dataclass
class Dataset:
    """A directory's images and their labels.

    Attributes
    ----------
    folder : Path
        The directory of the images.
    layout : str
        The layout of the labels: one of `LAYOUTS`.
    images : dict of str to list of Label or None
        By path relative to `folder`: the image's plates, or None if it is unlabelled.
    missing : list of str
        The labelled files that do not exist.
    label_files : list of Path
        The annotation files that were read.
    unused : list of str
        A message for each annotation file, class or column that was not used.
    """

    folder: Path
    layout: str
    images: dict[str, list[Label] | None]
    missing: list[str] = field(default_factory=list)
    label_files: list[Path] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)

    @property
    def unlabelled(self) -> list[str]:
        """The images that the labels do not mention."""
        return [name for name, labels in self.images.items() if labels is None]

    @property
    def has_box_only_labels(self) -> bool:
        """Whether any plate has a box but no text."""
        return any(not label.text for label in self.iter_labels())

    def iter_labels(self) -> Iterator[Label]:
        """Yield the labels of all images."""
        for labels in self.images.values():
            yield from labels or ()


def load_dataset(folder: str | os.PathLike[str], labels: str | os.PathLike[str] | None = None) -> Dataset:
    """List the images under a directory, and read their labels.

    Parameters
    ----------
    folder : str or PathLike
        The directory, searched recursively, or a YOLO ``data.yaml`` in it.
    labels : str or PathLike, optional
        A layout name from `LAYOUTS`, an annotation file, or a directory of annotation files. By default, the
        first layout that matches the directory's files.

    Returns
    -------
    Dataset
        Its layout is ``"none"`` if no labels were found.

    Raises
    ------
    LabelError
        If there are no images, or the labels are malformed or ambiguous.
    SettingsError
        If `labels` is neither a layout name nor an existing path.

    Examples
    --------
    >>> load_dataset("examples", "names").images["sample.jpg"]
    [Label(text='SAMPLE', box=None)]
    """
    root = Path(folder)
    if root.suffix.lower() in YAML_SUFFIXES and root.is_file() and labels is None:
        root, labels = root.parent, root
    if not root.is_dir():
        raise LabelError(f"{folder} is not a directory")
    index = ImageIndex(root, (path.relative_to(root).as_posix() for path in iter_image_files(root)))
    if not index.names:
        raise LabelError(f"there are no images in {folder}")
    selection = None if labels is None else os.fspath(labels)
    if selection == "none":
        return Dataset(root, "none", dict.fromkeys(index.names))
    source, readers = _select_source(index, selection)
    for layout, read_labels in readers.items():
        if entries := read_labels(source):
            return _build_dataset(source, layout, entries)
    dataset = _build_dataset(source, "none", [])
    if selection is not None:
        is_shadowed = selection in LAYOUTS and Path(selection).exists()
        advice = [f"{selection} is a layout name, so write ./{selection} for the path"] * is_shadowed
        raise LabelError("; ".join([f"found no labels for {folder} in {selection}", *advice, *dataset.unused[:3]]))
    return dataset


def _select_source(index: ImageIndex, selection: str | None) -> tuple[LabelSource, _Readers]:
    if selection is None or selection in _READERS:
        source = _scan_directory(_find_annotation_directory(index.directory), index)
        source.is_explicit = selection in ("names", "yolo")
        return source, {selection: _READERS[selection]} if selection else _READERS
    path = Path(selection)
    if path.is_dir():
        return _scan_directory(path, index), {
            name: _READERS[name] for name in _READERS if name not in ("ccpd", "names")
        }
    if not path.is_file():
        raise SettingsError(f"labels must be a file, a directory or one of {', '.join(LAYOUTS)}, got {selection!r}")
    if path.suffix.lower() in YAML_SUFFIXES:
        is_inside = index.directory.resolve().is_relative_to(path.parent.resolve())
        source = _scan_directory(_find_annotation_directory(index.directory) if is_inside else path.parent, index)
        source.is_explicit = True
        return source, {"yolo": functools.partial(read_yolo_labels, class_file=path)}
    directory = index.directory if path.is_relative_to(index.directory) else path.parent
    layouts = _LAYOUTS_BY_SUFFIX.get(path.suffix.lower(), ["csv"])
    return LabelSource(directory, [path], index, is_explicit=True), {layout: _READERS[layout] for layout in layouts}


def _find_annotation_directory(root: Path) -> Path:
    """Return the sibling that holds the annotations if `root` is a YOLO or VOC image directory, else `root`."""
    directory = root.resolve()
    siblings = [directory.with_name("Annotations")] if directory.name == "JPEGImages" else []
    for parent in (directory, directory.parent):
        if parent.name == "images":
            siblings.append(parent.with_name("labels") / directory.relative_to(parent))
    sibling = next((path for path in siblings if path.is_dir()), None)
    return sibling if sibling and not _list_annotation_files(root) else root


def _list_annotation_files(directory: Path) -> list[Path]:
    paths = []
    visited = set()
    for parent, subdirectories, names in os.walk(directory, followlinks=True):
        visited.add(Path(parent).resolve())
        subdirectories[:] = [
            name for name in subdirectories if not name.startswith(".") and Path(parent, name).resolve() not in visited
        ]
        candidates = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        paths += [path for path in candidates if path.suffix.lower() in _ANNOTATION_SUFFIXES and path.is_file()]
    return sorted(paths)


def _scan_directory(directory: Path, index: ImageIndex) -> LabelSource:
    return LabelSource(directory, _list_annotation_files(directory), index)


def _build_dataset(source: LabelSource, layout: str, entries: list[Entry]) -> Dataset:
    images: dict[str, list[Label] | None] = dict.fromkeys(source.index.names)
    for file, text, box, _ in entries:
        if file in images:
            labels = images[file] = images[file] or []
            if (text or box) and Label(text, box) not in labels:
                labels.append(Label(text, box))
    missing = list(dict.fromkeys(entry.file for entry in entries if entry.file not in images))
    used = {path.resolve() for path in source.used}
    reason = "not in a supported layout" if layout in ("none", "names") else f"not part of the {layout} labels"
    unused = [
        f"{path}: {reason}"
        for path in source.files
        if path not in source.used
        and path.resolve() not in used
        and not path.name.lower().startswith(_DOCUMENT_PREFIXES)
    ]
    return Dataset(source.index.directory, layout, images, missing, sorted(source.used), source.notes + unused)
