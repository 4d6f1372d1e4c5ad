"""`train_reader`, which validates its arguments, chooses a strategy, and scores the result."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from plateread.decode.patterns import list_pattern_tokens, regions, resolve_regions
from plateread.decode.tokens import get_token_class
from plateread.errors import SettingsError
from plateread.io.labels import iter_labelled_crops, load_dataset
from plateread.io.model_files import ModelPath
from plateread.recognise import LineRecogniser
from plateread.results import normalise_text
from plateread.synth.type_case import TypeCase
from plateread.train.data.crops import convert_to_classes
from plateread.train.fine_tuning.charset import cover_alphabet, create_type_case
from plateread.train.fine_tuning.checks import Check, compare_recognisers, generate_crops, split_by_text
from plateread.train.fine_tuning.strategies import GatedStrategy, choose_strategy, create_synthetic_stream
from plateread.train.networks.recognisers import ARCHITECTURES, RecogniserNetwork
from plateread.train.trainer import ProgressCallback, Trainer


@dataclass(frozen=True)
class Outcome:
    """The result of `train_reader`.

    Attributes
    ----------
    path : Path
        The model file.
    alphabet : tuple of str
        The model's tokens.
    checks : list of Check
        Accuracy on held-out plates, before and after training.
    skipped : list of str
        The files that could not be used, each with the cause.
    """

    path: Path
    alphabet: tuple[str, ...]
    checks: list[Check]
    skipped: list[str]


def train_reader(
    output: ModelPath,
    *,
    fonts: Sequence[str | Path] = (),
    patterns: Sequence[str] = (),
    region: str | Iterable[str] | None = None,
    alphabet: str = "",
    folder: str | os.PathLike[str] | None = None,
    labels: str | os.PathLike[str] | None = None,
    base: ModelPath | None = None,
    architecture: str = RecogniserNetwork.name,
    steps: int = 1600,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Outcome:
    """Train a recogniser and write it as one file for `LineRecogniser`. The same call resumes an interrupted one.

    It uses a CUDA device if there is one.

    Parameters
    ----------
    output : str or os.PathLike
        The ONNX file to write.
    fonts : sequence of str or Path
        Font files to draw plates with, in the formats of `patterns` and `region`.
    patterns : sequence of str
        Plate formats, such as "@@ ####".
    region : str or iterable of str, optional
        Countries whose formats to add to `patterns`.
    alphabet : str
        Characters to add, besides those in the patterns and the labels.
    folder, labels : str or os.PathLike, optional
        Real plates, in any layout that `plateread.evaluate.load_dataset` reads.
    base : str or os.PathLike, optional
        The model to start from. By default the shipped recogniser.
    architecture : {"row-reader", "lprnet"}
        A base of another architecture contributes only its alphabet.
    steps : int, default 1600
    seed : int, default 0
    progress : callable, optional
        Called with each step's number and a moving average of the loss.

    Returns
    -------
    Outcome

    Raises
    ------
    SettingsError
        If there is nothing to train on, an argument is invalid, or no font has a required character.
    LabelError
        If the labels of `folder` cannot be read.

    Examples
    --------
    >>> train_reader("mine.onnx")
    Traceback (most recent call last):
    plateread.errors.SettingsError: there is nothing to train on: give fonts and patterns, a labelled directory, or both
    """
    path, skipped = Path(output), list[str]()
    formats = [patterns] if isinstance(patterns, str) else list(patterns)
    formats += [pattern for code in (resolve_regions(region) if region else []) for pattern in regions()[code]]
    if architecture not in ARCHITECTURES:
        raise SettingsError(f"unknown architecture {architecture!r}: choose {' or '.join(ARCHITECTURES)}")
    if steps < 1:
        raise SettingsError(f"steps must be at least 1, got {steps}")
    if not path.parent.is_dir():
        raise SettingsError(f"cannot write {path}: there is no directory {path.parent}")
    if not (fonts or formats or folder or alphabet):
        raise SettingsError("there is nothing to train on: give fonts and patterns, a labelled directory, or both")
    crops = list(iter_labelled_crops(load_dataset(folder, labels), skipped.append)) if folder else []
    training_crops, held_out_crops = split_by_text(crops)
    if folder and not training_crops:
        raise SettingsError(f"{folder} has no usable plates with a text")

    base_model, texts, added = LineRecogniser(base), [text for _, text in crops], normalise_text(alphabet)
    drawn_formats = cover_alphabet(formats, added) if fonts or not folder else formats
    required = [token for text in [added, *texts] for token in convert_to_classes(text, base_model.alphabet)]
    required += map(get_token_class, list_pattern_tokens(drawn_formats))
    tokens = tuple(dict.fromkeys([*base_model.alphabet, *sorted(required)]))
    strategy_class = choose_strategy(base_model, architecture, tokens, photos_only=bool(folder) and not fonts)
    is_drawn = (fonts or drawn_formats) and strategy_class is not GatedStrategy
    case = create_type_case(fonts, drawn_formats) if is_drawn else None

    stem = _name_scratch_files(path, base, architecture, fonts, drawn_formats, tokens, texts, steps, seed)
    trial_path, *checkpoints = (Path(f"{stem}.{suffix}") for suffix in ("trial", "first.checkpoint", "checkpoint"))
    # A resumed run must not see the same examples again.
    data_seed = seed + sum(checkpoint.stat().st_mtime_ns for checkpoint in checkpoints if checkpoint.exists())
    torch.manual_seed(seed)
    views = create_synthetic_stream(case, drawn_formats) if case else None
    strategy = strategy_class(base_model, architecture, tokens, formats, views, data_seed)
    checks, first_steps = [], round(strategy.validation_share * steps) if held_out_crops else 0
    if held_out_crops:
        strategy.train_network(training_crops, Trainer(first_steps, checkpoints[0], on_progress=progress))
        try:
            strategy.export_model(trial_path)
            checks = compare_recognisers(base_model, LineRecogniser(trial_path), {"Your photos": held_out_crops})
        finally:
            trial_path.unlink(missing_ok=True)
    on_progress = (lambda step, loss: progress(first_steps + step, loss)) if progress else None
    strategy.train_network(crops, Trainer(steps - first_steps, checkpoints[1], on_progress=on_progress))
    strategy.export_model(path)
    for checkpoint in checkpoints:
        checkpoint.unlink(missing_ok=True)
    generated = {"Plates in your fonts": generate_crops(case, drawn_formats)} if case else {}
    generated["Other plates"] = generate_crops(TypeCase())
    return Outcome(path, tokens, checks + compare_recognisers(base_model, LineRecogniser(path), generated), skipped)


def _name_scratch_files(path: Path, *settings: object) -> str:
    """Return a stem that depends on `settings`, so that only the same run resumes from its checkpoints."""
    return f"{path}.{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}"
