"""Pascal VOC XML files."""

from pathlib import Path
from xml.etree import ElementTree

from plateread.errors import LabelError
from plateread.io.labels.entries import Entry, LabelSource, create_box, parse_number
from plateread.io.labels.objects import AnnotatedObject, convert_objects, find_text


def read_voc_labels(source: LabelSource) -> list[Entry]:
    """Read every VOC file of `source`. A text is taken from an object's child element, attribute or class name."""
    documents: dict[str, tuple[Path, str, list[AnnotatedObject]]] = {}
    for path in source.select_files(".xml"):
        try:
            root = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
            source.reject_file(path, f"invalid XML ({error})")
            continue
        if root.tag != "annotation":
            continue
        try:
            objects = [_parse_object(element) for element in root.iterfind("object")]
        except ValueError as error:
            raise LabelError(f"{path}: {error}") from error
        documents[source.get_relative_name(path)] = path, root.findtext("filename", "").strip(), objects
        source.used.add(path)
    images: dict[str, list[AnnotatedObject]] = {}
    # The annotation file's own name comes first, since <filename> is stale once images have been renamed.
    for relative_name, image in source.index.match_sidecars(list(documents)).items():
        path, written, objects = documents[relative_name]
        name = image or source.index.find_image(written, source.get_prefix(path)) or relative_name
        if images.setdefault(name, objects) != objects:
            raise LabelError(f"{path} and another XML file label {name} differently")
    return convert_objects(images, source.notes)


def _parse_object(element: ElementTree.Element) -> AnnotatedObject:
    sides = {tag: element.findtext(f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")}
    if missing := [tag for tag, text in sides.items() if text is None]:
        raise ValueError(f"an <object> has no <bndbox> with <{missing[0]}>")
    left, top, right, bottom = (parse_number(text or "") for text in sides.values())
    attributes = {child.tag: child.text for child in element} | {
        attribute.findtext("name", ""): attribute.findtext("value")
        for attribute in element.iterfind("attributes/attribute")
    }
    box = create_box(left, top, right - left, bottom - top)
    return AnnotatedObject(element.findtext("name", "").strip(), box, find_text(attributes))
