"""Results as COCO and YOLO annotations, for correction in a labelling tool."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from plateread.errors import SettingsError
from plateread.io.files import replace_atomically
from plateread.results import Result

_CLASS_NAME = "licence_plate"
_CLASS_FILE_NAME = "classes.txt"


def create_coco_document(results: Iterable[Result], relative_paths: Mapping[str, Path]) -> dict[str, Any]:
    """Return a COCO object-detection document. Each plate's text is its `text` attribute, as in CVAT.

    Parameters
    ----------
    results : iterable of Result
        Those with an error are omitted.
    relative_paths : mapping of str to Path
        The `file_name` of each result's source.
    """
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, result in enumerate((result for result in results if not result.error), 1):
        file_name, (width, height) = relative_paths[result.source].as_posix(), result.size
        images.append({"id": image_id, "file_name": file_name, "width": width, "height": height})
        for plate in result.plates:
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": 1,
                    "bbox": list(plate.box),
                    "area": plate.box.width * plate.box.height,
                    "segmentation": [],
                    "iscrowd": 0,
                    "score": plate.confidence,
                    "attributes": {"text": plate.text},
                }
            )
    categories = [{"id": 1, "name": _CLASS_NAME, "supercategory": ""}]
    return {"info": {}, "licenses": [], "categories": categories, "images": images, "annotations": annotations}


class YoloWriter:
    """Writes one label file for each image, and `classes.txt`.

    Parameters
    ----------
    directory : Path
        The output directory. It is created when the first label file is written.
    relative_paths : mapping of str to Path
        Each image's path under `directory`, whose suffix is replaced by ".txt".
    overwrite : bool
        Whether existing label files may be replaced.

    Raises
    ------
    SettingsError
        If two images would share a label file, or a label file exists and `overwrite` is false.
    """

    def __init__(self, directory: Path, relative_paths: Mapping[str, Path], overwrite: bool) -> None:
        self._class_path = directory / _CLASS_FILE_NAME
        self._has_written_classes = False
        self._label_paths = {
            source: directory / path.parent / f"{path.stem}.txt" for source, path in relative_paths.items()
        }
        owners = {self._class_path: "the class names"}
        for source, path in self._label_paths.items():
            if owners.setdefault(path, source) != source:
                raise SettingsError(f"{owners[path]} and {source} would share the label file {path}")
        if not overwrite and (existing := next((path for path in owners if path.exists()), None)):
            raise SettingsError(f"{existing} exists: choose another directory, or add --overwrite")

    def write_result(self, result: Result) -> None:
        """Write the label file of `result`, unless it has an error. It is empty if there are no plates."""
        if result.error:
            return
        path, (image_width, image_height) = self._label_paths[result.source], result.size
        path.parent.mkdir(parents=True, exist_ok=True)
        if not self._has_written_classes:
            with replace_atomically(self._class_path) as file:
                file.write(f"{_CLASS_NAME}\n".encode())
            self._has_written_classes = True
        with replace_atomically(path) as file:
            for x, y, width, height in (plate.box for plate in result.plates):
                centre = f"{(x + width / 2) / image_width:.6f} {(y + height / 2) / image_height:.6f}"
                file.write(f"0 {centre} {width / image_width:.6f} {height / image_height:.6f}\n".encode())
