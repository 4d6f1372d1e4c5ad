"""One set of images gives identical metrics in every label layout."""

import json
import shutil

import cv2
import numpy as np
import openpyxl
import pytest

from plateread import Box
from plateread.evaluate import benchmark, load_dataset
from plateread.synth import Generator

SIZE = (480, 320)
# The third label differs from the drawn text, and a fourth image is blank, so that there are misses.
SAMPLES = [("train", "KA 482 XT", "KA482XT"), ("valid", "MR 735 HE", "MR735HE"), ("test", "BN 916 TL", "BN916TZ")]
CLASS_NAMES = [*"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", "plate"]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    directory, samples = tmp_path_factory.mktemp("images"), []
    for seed, (split, drawn_text, text) in enumerate(SAMPLES):
        options = {"size": SIZE, "char_height": 24, "angles": (0, 0, 0), "light_text": False}
        drawn = Generator(style="long", severity=0).scene(seed, drawn_text, **options)
        cv2.imwrite(str(directory / f"{seed}.png"), drawn.image)
        samples.append((split, directory / f"{seed}.png", text, Box(*drawn.box)))
    cv2.imwrite(str(directory / "3.png"), drawn.image * 0)
    return [*samples, ("test", directory / "3.png", "ZZ123", Box(10, 20, 100, 30))]


def list_objects(text, box, content):
    """Return (class name, box, text attribute) triples."""
    step = box.width // len(text)
    characters = [(char, Box(box.x + i * step, box.y + 2, step, box.height - 4), "") for i, char in enumerate(text)]
    return [("plate", box, text if content == "texts" else ""), *characters[::-1] * (content == "characters")]


def write_file(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding)


def copy_images(root, samples, subdirectory=""):
    for split, path, _, _ in samples:
        (root / split / subdirectory).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / split / subdirectory)


def write_csv(root, samples, content):
    copy_images(root, samples)
    rows = [[f"{split}/{path.name}", text * (content == "texts"), *box] for split, path, text, box in samples]
    write_file(root / "labels.csv", "\n".join(["file,text,x,y,w,h", *(",".join(map(str, row)) for row in rows)]))


def write_workbook(root, samples, content):
    copy_images(root, samples)
    workbook = openpyxl.Workbook()
    for row in (["Plates"], [], ["Image", "Plate", "xmin", "ymin", "xmax", "ymax"]):
        workbook.active.append(row)
    for _, path, text, (x, y, width, height) in samples:
        workbook.active.append([path.name, text * (content == "texts"), x, y, x + width, y + height])
    workbook.save(root / "plates.xlsx")


def write_roboflow_csv(root, samples, content):
    copy_images(root, samples)
    for split in {sample[0] for sample in samples}:
        lines = [
            f"{path.name},480,320,{name},{x},{y},{x + width},{y + height},{attribute}\n"
            for sample_split, path, text, box in samples
            for name, (x, y, width, height), attribute in list_objects(text, box, content)
            if sample_split == split
        ]
        header = "filename,width,height,class,xmin,ymin,xmax,ymax,text\n"
        write_file(root / split / "_annotations.csv", "".join([header, *lines]), "utf-16")


def write_yolo(root, samples, content):
    copy_images(root, samples, "images")
    write_file(root / "data.yaml", f"train: ../train/images\nnames: {CLASS_NAMES}")
    for split, path, text, box in samples:
        lines = [
            f"{CLASS_NAMES.index(name)} {(x + width / 2) / SIZE[0]:.6f} {(y + height / 2) / SIZE[1]:.6f} "
            f"{width / SIZE[0]:.6f} {height / SIZE[1]:.6f} {attribute}\n"
            for name, (x, y, width, height), attribute in list_objects(text, box, content)
        ]
        write_file(root / split / "labels" / f"{path.stem}.txt", "".join(lines))


def write_coco(root, samples, content):
    copy_images(root, samples)
    categories = [{"id": i, "name": name, "supercategory": "project"} for i, name in enumerate(CLASS_NAMES)]
    for split in {sample[0] for sample in samples}:
        members = list(enumerate(sample for sample in samples if sample[0] == split))
        document = {
            "categories": [{"id": 99, "name": "project", "supercategory": "none"}, *categories],
            "images": [{"id": index, "file_name": sample[1].name} for index, sample in members],
            "annotations": [
                {"image_id": index, "category_id": CLASS_NAMES.index(name), "bbox": box, "attributes": {"text": text}}
                for index, sample in members
                for name, box, text in list_objects(*sample[2:], content)
            ],
        }
        write_file(root / split / "_annotations.coco.json", json.dumps(document))


def write_voc(root, samples, content):
    copy_images(root, samples, "JPEGImages")
    for split, path, text, box in samples:
        objects = "".join(
            f"<object><name>{name}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + width}</xmax>"
            f"<ymax>{y + height}</ymax></bndbox><attributes><attribute><name>text</name><value>{attribute}</value>"
            "</attribute></attributes></object>"
            for name, (x, y, width, height), attribute in list_objects(text, box, content)
        )
        write_file(root / split / "Annotations" / f"{path.stem}.xml", f"<annotation>{objects}</annotation>")


def write_openalpr(root, samples, content):
    copy_images(root, samples)
    for split, path, text, box in samples:
        cells = [path.name, *box, text * (content == "texts")]
        write_file(root / split / f"{path.stem}.txt", "\t".join(map(str, cells)))


def compute_metrics(directory, pipeline):
    summary = benchmark(directory, pipeline).summary()
    assert not any(summary["problems"].values())
    metrics = {key: value for key, value in summary["readers"][0].items() if not key.endswith("_ms")}
    return metrics | {"misses": [miss | {"file": miss["file"].split("/")[-1]} for miss in metrics["misses"]]}


@pytest.mark.parametrize("content", ["texts", "boxes", "characters"])
def test_every_layout_gives_identical_metrics(pipeline, samples, tmp_path, content):
    write_csv(tmp_path / "reference", samples, "boxes" if content == "boxes" else "texts")
    expected = compute_metrics(tmp_path / "reference", pipeline)
    assert (expected["detection_recall"], expected["accuracy"]) == (0.75, None if content == "boxes" else 0.5)
    writers = [write_roboflow_csv, write_yolo, write_coco, write_voc]
    for write_layout in writers + [write_workbook, write_openalpr] * (content != "characters"):
        write_layout(tmp_path / write_layout.__name__, samples, content)
        assert compute_metrics(tmp_path / write_layout.__name__, pipeline) == expected, write_layout.__name__


@pytest.mark.parametrize("layout", ["yolo", "coco", "pascal_voc"])
def test_datasets_exported_by_supervision(samples, tmp_path, layout):
    supervision = pytest.importorskip("supervision")

    annotations = {
        str(path): supervision.Detections(np.array([[x, y, x + width, y + height]], float), class_id=np.array([1]))
        for _, path, _, (x, y, width, height) in samples
    }
    exported = supervision.DetectionDataset(["car", "plate"], list(annotations), annotations)
    paths = {"yolo": ["labels", "data.yaml"], "coco": ["coco.json"], "pascal_voc": ["annotations"]}[layout]
    getattr(exported, f"as_{layout}")(*(str(tmp_path / name) for name in ["images", *paths]))
    boxes = [label.box for label in load_dataset(tmp_path).iter_labels()]
    # VOC coordinates are 1-based in some tools and 0-based in others, and are read as they are.
    np.testing.assert_allclose(boxes, [box for *_, box in samples], atol=int(layout == "pascal_voc"))
