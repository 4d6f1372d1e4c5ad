"""Rebuilds the shipped models. Run it again to resume; `make models` gathers the fonts first."""

import argparse
import math
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import torch

from plateread.detect import CharacterGroupDetector
from plateread.io.images import load_image
from plateread.io.labels import iter_labelled_crops, load_dataset
from plateread.io.model_files import MODEL_DIRECTORY
from plateread.locate import NetworkLocator
from plateread.recognise import LineRecogniser
from plateread.rectify import NetworkRectifier
from plateread.synth.training_mix import draw_training_plate, load_training_type_case
from plateread.synth.type_case import TypeCase
from plateread.train import calibrating, classical
from plateread.train.data.real_photos import Annotator, RealPhoto
from plateread.train.data.sources import Corpus
from plateread.train.locator_calibration import fit_locator_calibration
from plateread.train.recipes import LocatorRecipe, Recipe, RectifierRecipe
from plateread.train.recogniser_recipes import RecogniserRecipe, SmallRecogniserRecipe, WindowRecipe
from plateread.train.trainer import Trainer

CROP_SETS = ("train/id-motorcycles", "crops/cn-train")
"""The only sets of crops whose licences allow training."""

_RECIPES: dict[str, type[Recipe]] = {
    "locator": LocatorRecipe,
    "rectifier": RectifierRecipe,
    "recogniser": RecogniserRecipe,
    "small-recogniser": SmallRecogniserRecipe,
    "window": WindowRecipe,
}
_CLASSICAL_BUILDERS = {
    "verifier": classical.build_verifier,
    "colour-mixture": classical.build_colour_detector,
    "skeleton": classical.build_skeleton_recogniser,
    "moments": classical.build_moment_recogniser,
    "gradient": classical.build_gradient_recogniser,
}
STEPS = (*_RECIPES, *_CLASSICAL_BUILDERS, "calibration")
_CALIBRATION_PHOTOS = ("scenes/*", "empty/*", "world/scenes/in-web", "scripts/scenes/*")
_CALIBRATION_CROPS = ("crops/*", "scripts/crops/*")
_EXCLUDED_SETS = ("cn-train", "cn-lprnet")
_MAX_CALIBRATION_IMAGES = 150  # of each set
_MIN_PHOTO_SHARE = 0.05
_REPORT_INTERVAL = 500  # steps


class ModelBuilder:
    """Builds the models one at a time, from the command line's `options`."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options

    def run_step(self, name: str) -> None:
        options = self.options
        if name in _RECIPES:
            self._train_recipe(name, _RECIPES[name](self._corpus))
        elif name in _CLASSICAL_BUILDERS:
            stage = _CLASSICAL_BUILDERS[name](options.data, self._case, options.effort)
            stage.save(options.out / f"{name}.npz")
        else:
            self._fit_calibrations()

    def _fit_calibrations(self) -> None:
        """Fit the installed models' confidences. With another `--out`, the weights are only printed."""
        options = self.options
        photos, crops = (
            [
                str(path)
                for pattern in patterns
                for path in sorted(options.data.glob(pattern))
                if path.name not in _EXCLUDED_SETS
            ]
            for patterns in (_CALIBRATION_PHOTOS, _CALIBRATION_CROPS)
        )
        max_images, locator = max(round(_MAX_CALIBRATION_IMAGES * options.effort), 5), NetworkLocator()
        calibration = fit_locator_calibration(locator, list(map(Path, photos)), max_images)
        print("NetworkLocator", calibration.weights)
        arguments = ["--photos", *photos, "--crops", *crops, "--degrade", "--max-images", str(max_images)]
        arguments += ["--workers", str(options.workers)]
        if options.out == MODEL_DIRECTORY:
            calibrating.save_calibration(calibration, locator.calibration)
            arguments.append("--write")
        for pipeline_arguments in ([], ["--classical"]):
            calibrating.main(arguments + pipeline_arguments)

    def _train_recipe(self, name: str, recipe: Recipe) -> None:
        options = self.options
        step_count = max(round(recipe.step_count * options.effort), 1)
        if options.resume_from:
            recipe.load_models(options.resume_from)
        report: Callable[[int, float], None] = partial(_print_progress, name, step_count)
        trainer = Trainer(step_count, options.work / f"{name}.checkpoint", on_progress=report)
        recipe.train_network(trainer, options.workers, round(recipe.batch_size * options.batch_scale))
        recipe.export_models(options.out)

    @cached_property
    def _case(self) -> TypeCase:
        return load_training_type_case(self.options.work / "fonts")

    @cached_property
    def _corpus(self) -> Corpus:
        """The shipped rectifier and recogniser fill in the rows and characters that the real sets' labels lack."""
        annotator, detector = Annotator(NetworkRectifier(), LineRecogniser()), CharacterGroupDetector()
        stride = math.ceil(1 / min(max(self.options.effort, _MIN_PHOTO_SHARE), 1))
        photos: list[RealPhoto] = []
        for name in classical.PHOTO_SETS:
            dataset = load_dataset(self.options.data / name)
            for file, labels in list(dataset.images.items())[::stride]:
                boxes = [(label.box, label.text) for label in labels or () if label.box]
                photos.append(annotator.annotate_photo(load_image(dataset.folder / file), boxes, detector))
        for name in CROP_SETS:
            crops = list(iter_labelled_crops(load_dataset(self.options.data / name), print))
            photos += [annotator.annotate_crop(image, text) for image, text in crops[::stride]]
        return Corpus(self._case, draw_training_plate, photos)


def _print_progress(name: str, step_count: int, step: int, loss: float) -> None:
    if step % _REPORT_INTERVAL == 0 or step == step_count:
        print(f"{name}: step {step} of {step_count}, loss {loss:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the sets that docs/models.md and docs/benchmarks.md list")
    parser.add_argument("work", type=Path, help="holds the fonts directory; checkpoints are written here")
    parser.add_argument("--only", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the examples and the training steps")
    parser.add_argument("--workers", type=int, default=1, help="processes that generate examples")
    parser.add_argument("--batch-scale", type=float, default=1.0, help="scales the batch sizes; 8 suits a GPU")
    parser.add_argument("--resume-from", type=Path, help="start the networks from the models in this directory")
    parser.add_argument("--out", type=Path, default=MODEL_DIRECTORY, help="where to write the models")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    builder = ModelBuilder(options)
    for step in options.only:
        print(f"Building: {step}", flush=True)
        builder.run_step(step)


if __name__ == "__main__":
    main()
