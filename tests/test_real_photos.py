"""Floors a little under the figures in docs/benchmarks.md, to catch a change that harms real photos."""

import pytest

from plateread import Pipeline
from plateread.evaluate import benchmark
from plateread.io.labels import iter_labelled_crops, load_dataset, read_label_table
from plateread.results import merge_homoglyphs


@pytest.mark.parametrize(
    ("name", "min_accuracy"),
    [
        ("scenes/eu-openalpr", 0.96),
        ("scenes/br-openalpr", 0.93),
        ("scenes/us-openalpr", 0.85),
        ("scenes/hr-zemris", 0.93),
        ("scenes/us-oblique", 0.72),
        ("scenes/vn-two-row", 0.9),
        ("crops/eu-mixed", 0.94),
        ("crops/br-roadside", 0.83),
        ("crops/id-white-on-black", 0.76),
    ],
)
def test_accuracy(pipeline, real_data, name, min_accuracy):
    assert (
        benchmark(real_data / name, pipeline, crops=name.startswith("crops")).summary()["accuracy_merged"]
        >= min_accuracy
    )


def test_us_crops(pipeline, real_data):
    """The labels omit stacked letters, so a read matches with or without them."""
    matches = []
    for crop, text in iter_labelled_crops(load_dataset(real_data / "crops/us-states"), print):
        characters = plate.characters if (plate := pipeline.read_crop(crop)) else ()
        min_height = 0.7 * max((character.box.height for character in characters), default=0)
        reads = ("".join(c.char for c in characters if c.box.height > height) for height in (0, min_height))
        matches.append(merge_homoglyphs(text) in map(merge_homoglyphs, reads))
    assert sum(matches) >= 0.9 * len(matches)


@pytest.mark.parametrize("name", ["signs", "clutter"])
def test_few_false_reads(pipeline, real_data, name):
    assert benchmark(real_data / "empty" / name, pipeline).summary()["false_reads_per_image"] <= 0.05


def test_the_classical_pipeline(real_data):
    assert benchmark(real_data / "scenes/eu-openalpr", Pipeline.classical()).summary()["accuracy_merged"] >= 0.9


def test_chinese_crops(real_data):
    assert benchmark(real_data / "crops/cn-lprnet", Pipeline(region="cn"), crops=True).summary()["accuracy"] >= 0.9


def test_video_clips(pipeline, real_data):
    directory = real_data / "video/nl-clips"
    labels = list(read_label_table(directory / "labels.csv"))
    seen = {
        file: [merge_homoglyphs(s.plate.text) for s in pipeline.read_video(directory / file)]
        for file in {e.file for e in labels}
    }
    counts = [seen[entry.file].count(merge_homoglyphs(entry.text)) for entry in labels]
    assert max(counts) == 1
    assert counts.count(0) <= 1
