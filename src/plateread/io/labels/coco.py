"""COCO JSON files."""

import json
from pathlib import Path
from typing import Any

from plateread.errors import LabelError
from plateread.io.labels.entries import Entry, LabelSource, create_box
from plateread.io.labels.objects import AnnotatedObject, convert_objects, find_text
from plateread.io.tables import read_text


def read_coco_labels(source: LabelSource) -> list[Entry]:
    """Read every COCO file of `source`. A text is taken from an annotation or from its ``attributes``."""
    images: dict[str, list[AnnotatedObject]] = {}
    origins: dict[str, Path] = {}
    class_names: set[str] = set()
    for path in source.select_files(".json"):
        try:
            document = json.loads(read_text(path))
        except (ValueError, RecursionError, LabelError) as error:
            source.reject_file(path, f"invalid JSON ({error})")
            continue
        if not (isinstance(document, dict) and {"images", "annotations"} <= document.keys()):
            continue
        source.used.add(path)
        prefix = source.get_prefix(path)
        try:
            parsed = _parse_images(document)
            class_names |= _get_class_names(document)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"missing key or id {error}" if isinstance(error, KeyError) else error
            raise LabelError(f"{path}: invalid COCO annotations: {cause}") from error
        for written, objects in parsed:
            name = source.index.find_image(written, prefix, path.stem) or prefix + written
            if origins.setdefault(name, path) != path and images[name] != objects:
                raise LabelError(f"{origins[name]} and {path} label {name} differently: pass one of them as the labels")
            images[name] = objects if origins[name] != path else images.get(name, []) + objects
    return convert_objects(images, source.notes, class_names)


def _parse_images(document: dict[str, Any]) -> list[tuple[str, list[AnnotatedObject]]]:
    class_names = {category["id"]: str(category["name"]) for category in document.get("categories", ())}
    objects: dict[Any, list[AnnotatedObject]] = {image["id"]: [] for image in document["images"]}
    if len(objects) != len(document["images"]):
        raise ValueError("several images have the same id")
    for annotation in document["annotations"]:
        class_name = class_names[annotation["category_id"]] if class_names else "plate"
        try:
            box = create_box(*map(float, annotation["bbox"]))
        except (TypeError, ValueError) as error:
            raise ValueError(f"annotation {annotation.get('id')} has the bbox {annotation['bbox']}: {error}") from error
        text = find_text(annotation) or find_text(annotation.get("attributes") or {})
        objects[annotation["image_id"]].append(AnnotatedObject(class_name, box, text))
    return [(str(image["file_name"]), objects[image["id"]]) for image in document["images"]]


def _get_class_names(document: dict[str, Any]) -> set[str]:
    # Roboflow lists the project's name as a category that is the parent of the real ones.
    categories = document.get("categories", ())
    parents = {category.get("supercategory") for category in categories}
    return {str(category["name"]) for category in categories if category["name"] not in parents}
