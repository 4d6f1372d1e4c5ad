import random

import Levenshtein
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plateread import Box
from plateread.evaluate import Label, Scores
from plateread.evaluate.detection import DetectionScores
from plateread.evaluate.metrics import Read
from plateread.evaluate.significance import compare_outcomes, compute_mcnemar_p_value, compute_wilson_interval

TEXTS = st.text("AB0O1皖", min_size=1, max_size=9)


def score_pairs(*pairs):
    scores = Scores("test")
    for expected, actual, *confidence in pairs:
        scores.add_image("file", [Label(expected)], [Read(actual, *confidence)] if actual else [])
    return scores


def get_counts(table):
    return [(row["char"], row["count"]) for row in table]


def test_text_metrics_against_a_worked_example():
    summary = score_pairs(
        ("AB12", "AB12"), ("AO12", "A012"), ("OB34", "0834"), ("XY567", "XY67"), ("KP9", "KPT9"), ("ZZ1", "")
    ).summary()
    assert (summary["accuracy"], summary["accuracy_merged"]) == pytest.approx((1 / 6, 2 / 6))
    assert (summary["misses_same_length"], summary["misses_different_length"]) == (2, 3)
    assert (summary["mean_levenshtein"], summary["character_accuracy"]) == pytest.approx((8 / 6, 15 / 23))
    same_length, all_misses = summary["pareto"]["same_length"], summary["pareto"]["all"]
    assert get_counts(same_length["false_positives"]) == [("0", 2), ("8", 1)]
    assert get_counts(same_length["false_negatives"]) == [("O", 2), ("B", 1)]
    assert [row["cumulative"] for row in same_length["false_positives"]] == pytest.approx([2 / 3, 1])
    assert get_counts(all_misses["false_positives"]) == [("0", 2), ("8", 1), ("T", 1)]
    assert get_counts(all_misses["false_negatives"]) == [("O", 2), ("5", 1), ("B", 1)]


@given(TEXTS, TEXTS)
def test_distances_agree_with_python_levenshtein(expected, actual):
    assert score_pairs((expected, actual)).summary()["mean_levenshtein"] == Levenshtein.distance(expected, actual)


def test_a_character_includes_its_combining_marks():
    summary = score_pairs(("ঢাকা১২", "ঢাক১২"), ("กี่12", "12")).summary()
    assert (summary["misses_same_length"], summary["mean_levenshtein"]) == (1, 1)
    assert summary["character_accuracy"] == pytest.approx(5 / 7)
    assert get_counts(summary["pareto"]["all"]["false_negatives"]) == [("কা", 1), ("กี่", 1)]


def test_digits_and_identical_glyphs_are_equal_in_the_merged_accuracy_only():
    summary = score_pairs(("35ن158", "۳۵ن۱۵۸"), ("أ١١٢", "أ١١١"), ("А123ВС", "A123BC")).summary()
    assert (summary["accuracy"], summary["accuracy_merged"]) == (0, 2 / 3)


def test_wilson_interval():
    assert compute_wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert compute_wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


@pytest.mark.parametrize(("counts", "expected"), [((0, 0), 1), ((3, 4), 1), ((1, 9), 22 / 1024), ((16, 6), 0.0524788)])
def test_mcnemar_p_value(counts, expected):
    assert compute_mcnemar_p_value(*counts) == pytest.approx(expected)


def test_comparison_lists_discordant_images():
    baseline, other = Scores("baseline"), Scores("other")
    for file, labels, first, second in [("a", ["A1"], "A1", "A1"), ("b", ["B1"], "81", "B1"), ("c", [], "", "STOP")]:
        for scores, text in ((baseline, first), (other, second)):
            scores.add_image(file, list(map(Label, labels)), [Read(text)] if text else [])
    assert compare_outcomes(baseline.outcomes, other.outcomes) == {"fixed": ["b"], "broken": ["c"], "p_value": 1}


def test_calibration_error_and_acceptance_threshold():
    scores = score_pairs(*[("A1", "A1", 0.95)] * 6, ("A1", "A1", 0.65), ("A1", "B1", 0.65), *[("A1", "B1", 0.25)] * 2)
    assert scores.summary()["calibration_error"] == pytest.approx(0.6 * 0.05 + 0.2 * 0.15 + 0.2 * 0.25)
    accepted = map(scores.find_threshold, (0.99, 0.85))
    assert [(row["threshold"], row["share"]) for row in accepted] == [(0.95, 0.6), (0.65, 0.8)]


def test_several_plates_and_boxes():
    scores, left, right = Scores("test"), Box(0, 0, 100, 20), Box(300, 0, 100, 20)
    reads = [Read("CD35", 0.5, right), Read("AB12", 0.9, Box(5, 0, 100, 20)), Read("STOP", 0.3, Box(0, 200, 50, 20))]
    misses = scores.add_image("a", [Label("AB12", left), Label("CD34", right)], reads)
    assert misses == [(Label("CD34", right), reads[0])]
    scores.add_image("b", [], [])
    keys = ("detection_recall", "detection_precision", "average_precision", "false_reads_per_image")
    assert [scores.summary()[key] for key in keys] == pytest.approx([1, 2 / 3, 1, 1])


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_agrees_with_pycocotools(seed):
    coco, cocoeval = pytest.importorskip("pycocotools.coco"), pytest.importorskip("pycocotools.cocoeval")
    rng, scores, annotations, detections = random.Random(seed), DetectionScores(0.5), [], []
    for image_id in range(30):
        expected = [Box(150 * index, 0, 100, 30) for index in range(rng.randrange(4))]
        actual = [(Box(150 * rng.randrange(3) + rng.randrange(50), 0, 100, 30), rng.random()) for _ in range(3)]
        scores.add_image(expected, actual)
        common = {"image_id": image_id, "category_id": 1}
        annotations += [common | {"bbox": list(box), "area": 3000, "iscrowd": 0} for box in expected]
        detections += [common | {"bbox": list(box), "score": confidence} for box, confidence in actual]
    truth = coco.COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": image_id} for image_id in range(30)],
        "categories": [{"id": 1}],
        "annotations": [annotation | {"id": index} for index, annotation in enumerate(annotations, 1)],
    }
    truth.createIndex()
    evaluation = cocoeval.COCOeval(truth, truth.loadRes(detections), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert 0 < scores.compute_average_precision() == pytest.approx(evaluation.stats[1])
