import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from plateread import Box, LabelError
from plateread.io.labels import Label, iter_labelled_crops, load_dataset
from plateread.io.labels.characters import CharacterBox, assemble_labels

BOX = Box(100, 50, 200, 50)
YOLO_BOX = "0.5 0.375 0.5 0.25"


def create_coco(file_name, class_name="plate", **fields):
    return {
        "images": [{"id": 7, "file_name": file_name}],
        "categories": [{"id": 1, "name": class_name}],
        "annotations": [{"id": 1, "image_id": 7, "category_id": 1, "bbox": BOX} | fields],
    }


def create_voc(class_name, extra="", file_name="stale.jpg"):
    box = "<bndbox><xmin>100</xmin><ymin>50</ymin><xmax>300</xmax><ymax>100</ymax></bndbox>"
    element = f"<object><name>{class_name}</name>{box}{extra}</object>"
    return f"<annotation><filename>{file_name}</filename>{element}</annotation>"


@pytest.mark.parametrize(
    ("files", "layout", "text"),
    [
        ({"a.txt": f"0 {YOLO_BOX}"}, "yolo", ""),
        ({"a.txt": f"0 {YOLO_BOX} 0.93\r\n".encode("utf-16")}, "yolo", ""),
        ({"a.txt": f"0 {YOLO_BOX} 0123456"}, "yolo", "0123456"),
        ({"a.txt": "0 0.25 0.26 0.74 0.25 0.75 0.5 0.26 0.49"}, "yolo", ""),
        ({"a.txt": f"0 .5 .5 1 1\n1 {YOLO_BOX}", "classes.txt": "car\nLicense_Plate\n"}, "yolo", ""),
        ({"a.txt": f"0 {YOLO_BOX}", "data.yaml": "names: ['0']"}, "yolo", ""),
        ({"a.txt": f"1 {YOLO_BOX}", "plates.yml": "names:\n  0: AB12\n  1: 007"}, "yolo", "007"),
        ({"x.json": create_coco("C:\\data\\A.JPG", attributes={"Text": "ab 12", "occluded": False})}, "coco", "AB12"),
        ({"x.json": create_coco("a.jpg", "word", utf8_string="AB12")}, "coco", "AB12"),
        ({"x.json": create_coco("a.jpg", "number-plate")}, "coco", ""),
        ({"a.xml": create_voc("licence")}, "voc", ""),
        ({"a.xml": create_voc("KA19TR02")}, "voc", "KA19TR02"),
        ({"other.xml": create_voc("plate", "<text>AB12</text>", "a.jpg")}, "voc", "AB12"),
        ({"a.txt": "a.jpeg\t100\t50\t200\t50\tAB12\n", "README.txt": "Photos from 2014."}, "openalpr", "AB12"),
    ],
)
def test_layout_variants(create_directory, files, layout, text):
    dataset = load_dataset(create_directory(["a.jpg"], files))
    assert (dataset.layout, dataset.images, dataset.missing) == (layout, {"a.jpg": [Label(text, BOX)]}, [])
    assert [note for note in dataset.unused if "'car'" not in note] == []


@pytest.mark.parametrize("pattern", ["{split}/{kind}", "{kind}/{split}"])
def test_yolo_splits_with_equal_file_names(create_directory, pattern):
    def format_path(split, kind, name=""):
        return f"{pattern.format(split=split, kind=kind)}/{name}"

    names = [format_path(split, "images", name) for split in ("train", "val", "test") for name in ("1.jpg", "2.jpg")]
    files = {format_path("train", "labels", "1.txt"): "", format_path("val", "labels", "1.txt"): f"1 {YOLO_BOX}"}
    directory = create_directory(names, files | {"data.yaml": "names: [car, plate]"})
    expected = dict(zip(names, [[], [], [Label("", BOX)], [], None, None], strict=True))
    assert load_dataset(directory).images == load_dataset(directory / "data.yaml").images == expected
    assert load_dataset(directory / format_path("val", "images")).images == {"1.jpg": [Label("", BOX)], "2.jpg": []}


def test_coco_splits_with_equal_file_names(create_directory):
    files = {f"annotations/instances_{split}.json": create_coco("1.jpg", text=split) for split in ("train", "val")}
    dataset = load_dataset(create_directory(["train/1.jpg", "val/1.jpg"], files))
    assert dataset.images == {"train/1.jpg": [Label("TRAIN", BOX)], "val/1.jpg": [Label("VAL", BOX)]}


def test_yolo_coordinates_refer_to_the_upright_image(create_directory):
    directory, exif = create_directory([], {"a.txt": f"0 {YOLO_BOX}"}), Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (200, 400)).save(directory / "a.jpg", exif=exif)
    assert load_dataset(directory).images == {"a.jpg": [Label("", BOX)]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": f"0 {YOLO_BOX}\n2 {YOLO_BOX}"}, "a.txt, line 2: class 2 has no name"),
        ({"a.txt": "0 200 75 200 50"}, "from 0 to 1"),
        ({"a.txt": f"0 {YOLO_BOX}\n0 0.5"}, "line 2: expected class"),
        ({"a.txt": f"0 {YOLO_BOX}", "data.yaml": "names: [a"}, "data.yaml"),
        ({"a.txt": f"0 {YOLO_BOX}\n1 {YOLO_BOX}", "data.yaml": "names: ['0', '1']"}, "none of the classes"),
        ({"x.json": create_coco("a.jpg", "car")}, r"none of the classes \['car'\]"),
        ({"x.json": create_coco("a.jpg", bbox=[1, 2])}, "x.json: .* has the bbox"),
        ({"x.json": create_coco("a.jpg", image_id=8)}, "missing key or id 8"),
        ({"x.json": create_coco("a.jpg", text="A"), "y.json": create_coco("a.jpg", text="B")}, "differently"),
        ({"a.txt": "a.jpg\t1,200\t10\t100\t20\tAB1"}, "line 1: '1,200' could have a thousands"),
        ({"a.xml": create_voc("plate").replace("<xmin>100</xmin>", "")}, "a.xml: .*<xmin>"),
    ],
)
def test_malformed_annotations_name_the_cause(create_directory, files, message):
    with pytest.raises(LabelError, match=message):
        load_dataset(create_directory(["a.jpg"], files))


def test_unusable_annotation_files_are_listed(create_directory):
    files = {"a.xml": "<annotation>", "createml.json": [{"image": "a.jpg"}], "gt.mat": b"\0", "notes.txt": "AB12"}
    dataset = load_dataset(create_directory(["a.jpg"], files))
    assert dataset.layout == "none"
    assert [note.split(":")[0] for note in dataset.unused] == [str(dataset.folder / name) for name in files]
    with pytest.raises(LabelError, match=r"a\.xml: invalid XML"):
        next(iter_labelled_crops(dataset, print))


def create_row(texts, x, y, slope=0.0):
    return [CharacterBox(text, Box(x + 14 * i, round(y + 14 * i * slope), 12, 20)) for i, text in enumerate(texts)]


@given(st.floats(-0.4, 0.4), st.randoms(use_true_random=False))
def test_characters_are_ordered_by_plate_row_and_column(slope, rng):
    characters = create_row("59B1", 107, 100 + 7 * slope, slope) + create_row("01554", 100, 126, slope)
    characters += create_row("KAPL2468", 500, 300, slope)
    rng.shuffle(characters)
    assert sorted(label.text for label in assemble_labels([], characters)) == ["59B101554", "KAPL2468"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [("١٢٣جبا", "ابج١٢٣"), (["7", "9", "تونس", "6"], "79تونس6"), ("۳۵ن۱۵۸", "۳۵ن۱۵۸"), (["1", None, "2"], "")],
)
def test_character_order_in_right_to_left_scripts_and_unknown_classes(texts, expected):
    assert assemble_labels([Label("", BOX)], create_row(texts, 110, 60)) == [Label(expected, BOX)]


def test_openalpr_crop_table(create_directory):
    files = {"groundtruth.csv": "ak1.png,ak,FUW999\n", "results.csv": "ak1.png,ak,FUW99\n"}
    dataset = load_dataset(create_directory(["usimages/ak1.png"], files))
    assert dataset.images == {"usimages/ak1.png": [Label("FUW999")]}


def test_ccpd_names(create_directory):
    name = "025-95_113-154&383_386&473-386&473_177&454_154&383_363&402-0_0_22_27_27_33_16-37-15.jpg"
    assert load_dataset(create_directory([name])).images == {name: [Label("皖AY339S", Box(154, 383, 232, 90))]}


def test_texts_as_file_names(create_directory):
    names = ["AB123CD_2.jpg", "ab 123 cd (3).png", "0123456.jpg", "AB123CD_jpg.rf.0f3a.jpg"]
    assert [label.text for label in load_dataset(create_directory(names)).iter_labels()] == [
        "0123456",
        *["AB123CD"] * 3,
    ]


@pytest.mark.parametrize(
    "stems",
    [["IMG_0001", "IMG_0002"], ["DSC01234"], ["eu10", "eu11", "eu12"], ["0001", "0002"], ["0042c69bc8"], ["front"]],
)
def test_camera_file_names_are_not_texts(create_directory, stems):
    assert load_dataset(create_directory([f"{stem}.jpg" for stem in stems])).layout == "none"
