"""Converting object-detection annotations to plate labels, by the meaning of their classes."""

import enum
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from plateread.errors import LabelError
from plateread.geometry import Box
from plateread.io.labels.characters import CharacterBox, assemble_labels
from plateread.io.labels.entries import TEXT_FIELD_NAMES, Entry, Label
from plateread.results import normalise_text

_PLATE_CLASS = re.compile(
    r".*(plate|licen[cs]e|registration|placa|plaka|plaque|kennzeichen|kenteken|matr[ií]cula|targa|车牌|번호판|номер).*"
    r"|lp|plat|plat.?nomor|bien.?so"
)
_VEHICLE_CLASS = re.compile(r"(car|vehicle|truck|lorry|van|bus|motorcycle|motorbike|bike|bicycle|person|face)(e?s)?")
_MIN_TEXT_LENGTH = 3  # characters
_MIN_CHARACTER_CLASSES = 3  # fewer one-character classes are more probably class indices
_TEXT_FIELD_KEYS = [normalise_text(name) for name in TEXT_FIELD_NAMES]


class AnnotatedObject(NamedTuple):
    """One box of a detection dataset, with its class name and its text attribute, if any."""

    class_name: str
    box: Box
    text: str = ""


class ClassRole(enum.Enum):
    """What a class name denotes."""

    PLATE = enum.auto()
    TEXT = enum.auto()
    CHARACTER = enum.auto()
    VEHICLE = enum.auto()
    UNKNOWN = enum.auto()


def classify_name(class_name: str) -> ClassRole:
    """Return what a class name denotes, regardless of the dataset's other classes."""
    name, text = class_name.strip().casefold(), normalise_text(class_name)
    if _PLATE_CLASS.fullmatch(name):
        return ClassRole.PLATE
    if _VEHICLE_CLASS.fullmatch(name):
        return ClassRole.VEHICLE
    has_digit = any(map(str.isdigit, text))
    if len(text) == 1 or (text and not has_digit and not any(map(str.isascii, text))):  # a word such as تونس too
        return ClassRole.CHARACTER
    is_text = has_digit and len(text) >= _MIN_TEXT_LENGTH and not name.startswith(("class", "object", "label"))
    return ClassRole.TEXT if is_text else ClassRole.UNKNOWN


def find_text(attributes: Mapping[str, object]) -> str:
    """Return the normalised value of the attribute that holds the plate's text, or ``""``."""
    values = {normalise_text(name): value for name, value in attributes.items() if type(value) in (str, int)}
    return next((normalise_text(str(values[key])) for key in _TEXT_FIELD_KEYS if key in values), "")


def convert_objects(
    images: Mapping[str, list[AnnotatedObject]], notes: list[str], declared_classes: Iterable[str] = ()
) -> list[Entry]:
    """Return the plates of each image, or one empty entry for an image with none.

    Parameters
    ----------
    images : mapping of str to list of AnnotatedObject
        The objects of each annotated image.
    notes : list of str
        Receives a message for each class that is not used.
    declared_classes : iterable of str
        The dataset's class names, including those with no instance.

    Raises
    ------
    LabelError
        If no class denotes a plate, a plate's text or a character.
    """
    objects = [item for items in images.values() for item in items]
    used_classes = {item.class_name for item in objects}
    roles = _assign_roles(used_classes | set(declared_classes), {item.class_name for item in objects if item.text})
    unused = sorted(name for name in used_classes if roles[name] in (ClassRole.VEHICLE, ClassRole.UNKNOWN))
    if unused and set(roles.values()) <= {ClassRole.VEHICLE, ClassRole.UNKNOWN}:
        raise LabelError(f"none of the classes {unused} denotes a plate or a character: name the plates' class 'plate'")
    notes += [f"class {name!r}: not a plate, a plate's text or a character" for name in unused]
    return [
        Entry(file, *label) for file, items in images.items() for label in _convert_image(items, roles) or [Label("")]
    ]


def _assign_roles(class_names: Collection[str], classes_with_text: Collection[str]) -> dict[str, ClassRole]:
    roles = {name: classify_name(name) for name in class_names}
    if list(roles.values()).count(ClassRole.CHARACTER) < _MIN_CHARACTER_CLASSES:
        roles |= {name: ClassRole.UNKNOWN for name, role in roles.items() if role is ClassRole.CHARACTER}
    unknown = [name for name, role in roles.items() if role is ClassRole.UNKNOWN]
    other_roles = set(roles.values()) - {ClassRole.UNKNOWN, ClassRole.VEHICLE}
    if other_roles == {ClassRole.TEXT}:  # vanity plates, among classes that are texts
        return roles | dict.fromkeys(unknown, ClassRole.TEXT)
    is_only_class = len(unknown) == 1 and not other_roles
    return roles | {name: ClassRole.PLATE for name in unknown if is_only_class or name in classes_with_text}


def _convert_image(objects: list[AnnotatedObject], roles: Mapping[str, ClassRole]) -> list[Label]:
    plates, characters = [], []
    has_characters = any(roles[item.class_name] is ClassRole.CHARACTER for item in objects)
    for class_name, box, text in objects:
        role = roles[class_name]
        if role is ClassRole.PLATE:
            plates.append(Label(text, box))
        elif role is ClassRole.TEXT:
            plates.append(Label(text or normalise_text(class_name), box))
        elif role is ClassRole.CHARACTER:
            characters.append(CharacterBox(normalise_text(class_name), box))
        elif role is ClassRole.UNKNOWN and has_characters:
            characters.append(CharacterBox(None, box))
    return assemble_labels(plates, characters) if characters else plates
