import os

import numpy as np
import pytest
from helpers import ROOT, SAMPLE, SAMPLE_TEXT, OneTypeface, generate_crop, run_plateread, run_python, write_image

from plateread import ModelError, Pipeline, SettingsError
from plateread._core.onnx_network import NETWORK_FORMAT_VERSION, OnnxNetwork
from plateread.io.model_files import MODEL_DIRECTORY
from plateread.recognise import LineRecogniser
from plateread.synth import Generator, ReturningVehicles, TypeCase
from plateread.synth.sampler import RandomSampler
from plateread.synth.texts import sample_text

torch = pytest.importorskip("torch", reason="needs the train extra: make train-extra")

import onnx  # noqa: E402

from plateread.train import train_reader  # noqa: E402
from plateread.train.export import export_recogniser  # noqa: E402
from plateread.train.fine_tuning.checks import split_by_text  # noqa: E402
from plateread.train.networks.recognisers import LprNet, RecogniserNetwork  # noqa: E402
from plateread.train.optimiser import orthogonalise_matrix  # noqa: E402
from plateread.train.whole_plate import WholePlateNetwork  # noqa: E402

BASE = MODEL_DIRECTORY / "recogniser.onnx"
"""Named as a file, the shipped network runs without the Latin networks, as a trained one does."""


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def test_a_new_alphabet_is_learnt_from_a_font_across_an_interruption(tmp_path, latin_font):
    options = {"base": BASE, "fonts": [latin_font], "patterns": ["[ՃՔՖ]{2} ####"], "steps": 120}
    path, steps = tmp_path / "mine.onnx", []

    def interrupt(step, loss):
        if step == 105:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_reader(path, progress=interrupt, **options)
    assert not path.exists()
    outcome = train_reader(path, progress=lambda step, loss: steps.append(step), **options)
    own, others = outcome.checks
    assert (steps[0], list(tmp_path.iterdir())) == (101, [path])
    assert own.before == 0 and own.after > 0.85 and others.after > others.before - 0.03
    image = write_image(
        tmp_path / "plate.png",
        Generator(style="long", severity=0, case=TypeCase([latin_font], stroke_share=0)).crop(1, "ՃՖ 4827").image,
    )
    code = """
import sys; sys.modules["torch"] = None
from plateread.cli import main
main()
"""
    printed = run_python(code, "read", image, SAMPLE, "--model", path)
    assert "ՃՖ4827" in printed and SAMPLE_TEXT in printed


def test_training_on_photos_affects_only_plates_that_look_like_them(tmp_path):
    """The labels call every X a K, as a country with an odd typeface might."""
    rng, look = RandomSampler(0), {"style": "plain", "case": OneTypeface()}
    for seed in range(40):
        text = sample_text(rng, "[XXTE][XAH] ####")
        write_image(
            tmp_path / "crops" / f"{text.replace('X', 'K')}_{seed}.png", generate_crop(text, seed, **look).image
        )
    first, second = tmp_path / "first.onnx", tmp_path / "second.onnx"
    for path, base, steps in ((first, BASE, 120), (second, first, 1)):
        _, others = train_reader(path, folder=tmp_path / "crops", base=base, steps=steps).checks
        pipeline = Pipeline(recogniser=LineRecogniser(path))
        assert pipeline.read_crop(generate_crop("XA 4827", 99, **look).image).text == "KA4827"
        assert [pipeline.read_crop(generate_crop("7XPT 482", seed, "tall").image).text[1] for seed in range(5)] == [
            "X"
        ] * 5
        assert others.after >= others.before - 0.015


@pytest.mark.parametrize("shape", [(20, 60), (60, 20)])
def test_muon_evens_out_a_steps_singular_values(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape) * torch.logspace(-1, 0, shape[1])
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.allclose(left.T @ orthogonalise_matrix(matrix) @ right.T, torch.eye(20), atol=0.35)


def test_the_command_trains_lprnet_on_a_directory_under_a_thread_limit(tmp_path):
    for seed in range(10):
        write_image(tmp_path / "crops" / f"K{seed}A482_{seed}.png", generate_crop(f"K{seed}A 482", seed).image)
    limited = os.environ | {"OMP_THREAD_LIMIT": "1", "OMP_NUM_THREADS": "2"}
    options = ["--folder", "crops", "--architecture", "lprnet", "--steps", 2]
    done = run_plateread("train", "mine.onnx", *options, cwd=tmp_path, env=limited)
    assert "Your photos (2 held out)" in done.stdout
    reader = LineRecogniser(tmp_path / "mine.onnx")
    assert (reader.metadata["architecture"], reader.patterns) == (
        "lprnet",
        ["@#@###", "@#@4##", "@#@48#", "@#@482", "@#A###", "K#@###"],
    )


def test_the_korean_example_runs(tmp_path, asian_font):
    assert "before" in run_python((ROOT / "examples" / "korean.py").read_text(), asian_font, tmp_path / "kr.onnx", 2)
    assert "가" in LineRecogniser(tmp_path / "kr.onnx").alphabet


def test_lprnet_reads_a_crop_the_same_whatever_else_is_in_the_batch():
    network = LprNet(10).eval()
    batch = torch.randn(3, 1, 24, 94) * torch.tensor([1, 9, 0.1])[:, None, None, None]
    assert torch.allclose(network(batch)[0][0], network(batch[:1])[0][0], atol=1e-5)


def test_a_font_that_lacks_a_character_is_named(tmp_path, latin_font):
    with pytest.raises(SettingsError, match=r"DejaVuSans-Bold.ttf cannot draw 가 \(U\+AC00\)"):
        train_reader(tmp_path / "mine.onnx", fonts=[latin_font], alphabet="가")


def test_all_images_of_a_plate_go_to_one_split():
    training, held_out = (
        {text for _, text in side} for side in split_by_text([(None, f"AB{i % 20}") for i in range(100)])
    )
    assert (len(training), len(held_out), training & held_out) == (16, 4, set())


@pytest.mark.parametrize("architecture", [RecogniserNetwork, LprNet])
def test_an_exported_recogniser_gives_the_networks_answers(tmp_path, architecture):
    torch.manual_seed(0)
    network, shape = architecture(4), architecture.shape
    strips = torch.randn(8, 1, shape.height, shape.width)
    for _ in range(30):
        network(strips)  # settles the batch statistics
    export_recogniser(network, "AB", list(strips.numpy()), tmp_path / "mine.onnx")
    exported, _ = OnnxNetwork(tmp_path / "mine.onnx", "reader").run(strips[0, 0].numpy())
    exact = network.eval()(strips[:1])[0][0].softmax(1).detach().numpy()
    assert np.corrcoef(exported.ravel(), exact.ravel())[0, 1] > 0.95


def test_a_recogniser_whose_file_lists_no_formats_opens_and_trains_further(tmp_path):
    model = onnx.load(MODEL_DIRECTORY / "recogniser.onnx")
    onnx.helper.set_model_props(model, {p.key: p.value for p in model.metadata_props if p.key != "patterns"})
    onnx.save(model, tmp_path / "base.onnx")
    train_reader(tmp_path / "mine.onnx", base=tmp_path / "base.onnx", patterns="@@ ###", steps=1)
    reader = LineRecogniser(tmp_path / "mine.onnx")
    assert reader.patterns == ["@@ ###"]
    assert Pipeline(recogniser=reader).read(SAMPLE)[0].text == SAMPLE_TEXT


def test_a_recogniser_from_a_newer_release_is_refused(tmp_path):
    model = onnx.load(MODEL_DIRECTORY / "recogniser.onnx")
    onnx.helper.set_model_props(model, {"kind": "reader", "format_version": str(NETWORK_FORMAT_VERSION + 1)})
    onnx.save(model, tmp_path / "new.onnx")
    with pytest.raises(ModelError, match="upgrade plateread"):
        Pipeline(recogniser=LineRecogniser(tmp_path / "new.onnx"))


def test_the_papers_network_grows_and_learns():
    stream, network = ReturningVehicles(plates=4), WholePlateNetwork()
    for cycle, count in enumerate([2, 4, 4, 4, 4, 4]):
        network.learn([stream.picture(text, cycle) for text in stream.plates[:count]], stream.plates[:count])
        assert len(network.plates) == count
    assert (
        np.mean(np.equal(network.predict([stream.picture(text, 9) for text in stream.plates]), stream.plates)) >= 0.75
    )
