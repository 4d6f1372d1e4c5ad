"""The datasets' targets, the losses' optima, and the loading of batches."""

import itertools
from collections import Counter

import cv2
import numpy as np
import pytest
from helpers import generate_scene, generate_stacked_crop

from plateread import Photo
from plateread.detect import CharacterGroupDetector
from plateread.geometry import compute_overlap
from plateread.io.model_files import MODEL_DIRECTORY
from plateread.recognise import LineRecogniser
from plateread.recognise.stacks import STACK_TOKENS
from plateread.recognise.strips import BLANK, FIRST_CHARACTER, HIDDEN_CLASS, StripShape
from plateread.rectify import NetworkRectifier, windows
from plateread.synth import TypeCase
from plateread.synth.plates import draw_plate
from plateread.synth.views import View

torch = pytest.importorskip("torch", reason="needs the train extra: make train-extra")

from plateread.train.data.loading import ReplayBuffer, load_batches  # noqa: E402
from plateread.train.data.real_photos import Annotator  # noqa: E402
from plateread.train.data.sources import Corpus  # noqa: E402
from plateread.train.data.strips import StripDataset  # noqa: E402
from plateread.train.data.windows import WindowDataset  # noqa: E402
from plateread.train.losses.recognition import compute_recognition_loss, restrict_prediction  # noqa: E402
from plateread.train.recipes import LocatorRecipe  # noqa: E402
from plateread.train.recogniser_recipes import SmallRecogniserRecipe, WindowRecipe  # noqa: E402
from plateread.train.trainer import Trainer  # noqa: E402

CPU = torch.device("cpu")


def repeat_scene(drawn):
    view = View(Photo(drawn.image).grey, drawn.plate)
    return lambda rng: itertools.repeat(view)


def test_strip_labels_are_the_text_or_mark_it_hidden():
    dataset = StripDataset(repeat_scene(generate_scene("AB 12", style="plain")), "AB1", StripShape())
    labels = [tuple(example["labels"][example["labels"] > 0]) for example in itertools.islice(dataset, 200)]
    a, b, one = range(FIRST_CHARACTER, FIRST_CHARACTER + 3)
    assert labels.count((a, b, one, HIDDEN_CLASS)) > 170  # "2" is not in the alphabet
    assert (HIDDEN_CLASS,) in labels  # flipped


def test_row_targets_lie_on_the_text_in_every_orientation():
    drawn = generate_scene("HHHH/HHHH", style="two-row", char_height=30)
    examples = list(itertools.islice(WindowDataset(repeat_scene(drawn)), 150))
    assert {int(example["classes"][4]) for example in examples} == {0, 1, 2, 3}
    for example in examples:
        top, bottom = example["quads"][list(windows.ROW_SLOTS[2])]
        assert top[:, 1].mean() < bottom[:, 1].mean()
        assert cv2.contourArea(top, oriented=True) > 0
        assert compute_overlap(top, example["quads"][windows.PLATE]) > 0.5 or example["classes"][2]


def test_a_stack_is_one_token_in_its_row_and_its_letters_in_a_strip_of_their_own():
    alphabet = (*"0123456789DH", *STACK_TOKENS.values())
    dataset = StripDataset(repeat_scene(generate_stacked_crop("7 DH 2945")), alphabet, StripShape())
    texts = Counter(
        "".join(alphabet[label - FIRST_CHARACTER] for label in example["labels"] if label >= FIRST_CHARACTER)
        for example in itertools.islice(dataset, 100)
    )
    assert {text for text, _ in texts.most_common(2)} == {f"7{STACK_TOKENS[2]}2945", "DH"}


def test_characters_with_one_centre_get_consecutive_frames():
    labels, edges = torch.tensor([[2, 3, 0]]), torch.tensor([[[16.0, 20], [16, 20], [0, 0]]])

    def measure_loss(frames):
        classes = torch.full((1, 36), BLANK)
        classes[0, frames] = labels[0, :2]
        predicted_edges = edges[:, [0] * 5 + [1] * 31]
        logits = 30.0 * torch.nn.functional.one_hot(classes, 4)
        return float(compute_recognition_loss((logits, predicted_edges), labels, edges, 144))

    assert measure_loss([4, 5]) < 0.3
    assert measure_loss([14, 15]) > 10


def test_workers_generate_different_examples():
    dataset = StripDataset(repeat_scene(generate_scene()), "KA", StripShape())
    first, second = itertools.islice(load_batches(dataset, 2, 2, CPU), 2)
    assert not torch.equal(first["strips"], second["strips"])


def test_replay_keeps_the_newest_examples_and_raises_a_workers_error():
    def generate_chunks():
        yield from ({"index": torch.full((4,), index)} for index in range(10))
        raise ValueError("worker failed")

    buffer = ReplayBuffer(generate_chunks(), CPU, max_bytes=3 * 4 * 8)
    with pytest.raises(ValueError, match="worker failed"):
        list(buffer.iter_batches(2))
    assert buffer.example_count == 40
    assert set(buffer._storage["index"].tolist()) == {7, 8, 9}


def test_the_locator_trains_on_annotated_photos_and_its_files_load_again(tmp_path):
    torch.manual_seed(0)
    annotator, drawn = Annotator(NetworkRectifier(), LineRecogniser()), [generate_scene(seed=seed) for seed in range(3)]
    photos = [annotator.annotate_photo(each.image, [(each.box, "")], CharacterGroupDetector()) for each in drawn]
    assert {photo.plates[0].truth.text for photo in photos} - {""} == {"KA482XT"}  # a doubtful text is left empty
    corpus = Corpus(TypeCase(), draw_plate, photos)
    recipe = LocatorRecipe(corpus)
    batch = next(load_batches(recipe.dataset, 4, 0, CPU))
    loss_before = recipe.compute_loss(recipe.network, batch).item()
    Trainer(25, tmp_path / "checkpoint", 5e-3, device=CPU).fit(
        recipe.network, itertools.repeat(batch), recipe.compute_loss
    )
    assert recipe.compute_loss(recipe.network.train(), batch).item() < 0.7 * loss_before

    recipe.network.eval()
    recipe.export_models(tmp_path)
    loaded = LocatorRecipe(corpus)
    loaded.load_models(tmp_path)
    for expected, actual in zip(recipe.network.parameters(), loaded.network.parameters(), strict=True):
        np.testing.assert_allclose(actual.detach(), expected.detach(), atol=2e-3, rtol=2e-3)


def test_a_restricted_prediction_hides_the_other_classes():
    logits, _ = restrict_prediction((torch.tensor([[[0.1, 0.2, 0.3, 0.15, 0.25]]]).log(), torch.zeros(1, 1, 2)), 3)
    np.testing.assert_allclose(logits.exp(), [[[0.1, 0.6, 0.3]]], rtol=1e-5)


@pytest.mark.parametrize("recipe_class", [SmallRecogniserRecipe, WindowRecipe])
def test_the_shipped_latin_networks_fit_their_recipes_far_better_than_new_ones(recipe_class):
    torch.manual_seed(0)
    recipe = recipe_class(Corpus(TypeCase(), draw_plate))
    recipe.dataset.views = recipe.corpus.iter_synthetic_views
    batch = next(load_batches(recipe.dataset, 16, 0, CPU))
    new_loss = recipe.compute_loss(recipe.network, batch).item()
    recipe.load_models(MODEL_DIRECTORY)
    assert recipe.compute_loss(recipe.network.eval(), batch).item() < 0.2 * new_loss
