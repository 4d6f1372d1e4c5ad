"""The probability that a read shows a known plate, and not a stranger's that differs where the read is doubtful."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from plateread.decode.decoder import MAX_ALTERNATIVES, DecodedCharacter
from plateread.memory.base import Evidence
from plateread.results import CLEAR_CONFIDENCE, Alternative, Plate, Position

MIN_MATCH_CONFIDENCE = 0.5
MAX_TEXT_LENGTH = 20  # code points
_MAX_ODDS = 1e4
_BEAM_WIDTH = 48

TokenFolder = Callable[[str], str]
"""Maps texts that count as equal to one key. The key of a concatenation is the concatenation of the keys."""


class Alignment(NamedTuple):
    """A key that a read can spell, its probability, and the characters that spell it."""

    key: str
    probability: float
    characters: tuple[DecodedCharacter, ...] = ()


def compute_posterior(probability: float, stranger_odds: float) -> float:
    """Weigh a known character of this `probability` against any other, which has prior odds `stranger_odds`."""
    probability = min(probability, 1.0)
    return probability / (probability + stranger_odds * (1 - probability))


def _fold_position(position: Position, stranger_odds: float, fold: TokenFolder) -> dict[str, tuple[float, str]]:
    """Map each key at a position to its posterior and its likeliest token."""
    totals: dict[str, tuple[float, str]] = {}
    for token, probability in sorted(position.probabilities.items(), key=lambda item: -item[1]):
        total, likeliest = totals.get(key := fold(token), (0.0, token))
        totals[key] = total + probability, likeliest
    return {key: (compute_posterior(total, stranger_odds), token) for key, (total, token) in totals.items()} or {
        "": (1.0, "")
    }


def list_candidate_keys(
    positions: Sequence[Position], stranger_odds: float, fold: TokenFolder, min_probability: float
) -> list[str]:
    """List the keys to which `align_key` would give at least `min_probability`, without knowing any plate."""
    beam = [(1.0, "")]
    for position in positions:
        options = _fold_position(position, stranger_odds, fold).items()
        beam = [(p * q, prefix + key) for p, prefix in beam for key, (q, _) in options if p * q >= min_probability]
        if len(beam) > _BEAM_WIDTH:
            beam = sorted(beam, reverse=True)[:_BEAM_WIDTH]
    return list(dict.fromkeys(key for _, key in beam))


def align_key(key: str, positions: Sequence[Position], stranger_odds: float, fold: TokenFolder = str) -> Alignment:
    """Find the likeliest way in which a read spells a known text.

    Parameters
    ----------
    key : str
        The known text, after `fold`.
    positions : sequence of Position
        The tokens' probabilities, in text order. A token may have several code points.
    stranger_odds : float
        The prior odds of a vehicle whose plate differs from the known one at a given position. They stay far
        above those of a random plate, so that a clear character always outweighs the known text.
    fold : callable, optional
        Maps a token to its key.

    Returns
    -------
    Alignment
        Its probability is 0 if the read cannot spell `key`.

    Examples
    --------
    >>> positions = [Position({"A": 1.0}, 0, (0, 0.5)), Position({"8": 0.75, "B": 0.25}, 0, (0.5, 1))]
    >>> round(align_key("AB", positions, stranger_odds=0.1).probability, 3)
    0.769
    """
    # By the length of the prefix of `key` that has been spelt.
    paths: dict[int, tuple[float, tuple[DecodedCharacter, ...]]] = {0: (1.0, ())}
    for position in positions:
        previous, paths = paths, {}
        for token_key, (posterior, token) in _fold_position(position, stranger_odds, fold).items():
            for length, (probability, characters) in previous.items():
                end = length + len(token_key)
                if key.startswith(token_key, length) and probability * posterior > paths.get(end, (0.0,))[0]:
                    added = (DecodedCharacter(token, posterior, position.row, position.span),) if token else ()
                    paths[end] = probability * posterior, characters + added
    return Alignment(key, *paths.get(len(key), (0.0, ())))


def select_alignment(alignments: Sequence[Alignment]) -> Alignment | None:
    """Let known plates compete with each other as well as with strangers. Return None if none is likely enough."""
    odds = [each.probability / max(1 - each.probability, 1 / _MAX_ODDS) for each in alignments]
    if not odds or (confidence := max(odds) / (1 + sum(odds))) < MIN_MATCH_CONFIDENCE:
        return None
    return alignments[odds.index(max(odds))]._replace(probability=confidence)


def apply_alignment(plate: Plate, alignment: Alignment | None, evidence: Evidence) -> Plate:
    """Raise a plate's confidence if a known plate agrees with it, or replace its text if it was in doubt."""
    if alignment is None or not alignment.characters or alignment.probability <= plate.confidence:
        return plate
    rescored = evidence.assemble(alignment.characters, alignment.probability, ())
    is_changed = rescored.text != plate.text
    if is_changed and plate.confidence >= CLEAR_CONFIDENCE:
        return plate
    others = [each for each in ((plate.text, plate.confidence), *plate.alternatives) if each[0] != rescored.text]
    scale = min((1 - alignment.probability) / max(sum(confidence for _, confidence in others), 1e-9), 1)
    return replace(
        rescored,
        alternatives=tuple(Alternative(text, confidence * scale) for text, confidence in others[:MAX_ALTERNATIVES]),
        changed_from=plate.text if is_changed else None,
    )
