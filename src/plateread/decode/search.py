"""Beam search for the most probable texts, given a recogniser's readings and a prior on texts."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from plateread.decode.formats import Formats
from plateread.decode.gaps import find_gaps
from plateread.decode.scripts import LATIN_REPERTOIRE, Repertoire, fold_text, get_token_kind
from plateread.recognise.base import UNKNOWN, Reading
from plateread.results import HOMOGLYPHS, Position, normalise_text

_BEAM_WIDTH, _HINTED_BEAM_WIDTH = 16, 96  # a region's formats can promote a text of much lower likelihood
_GAP_SWITCH_ODDS = 6.0
"""How much more probable a gap is between a letter and a digit than between two of one kind."""
_MIN_PROBABILITY = 0.004
"""A less probable token is never chosen, whatever the formats prefer."""
HOMOGLYPH_SHARE = 0.03
"""The fraction of a token's probability that goes to its homoglyph, since typefaces disagree about their shapes."""
_FORMATTED_NON_LATIN_ODDS = 30.0  # scales `Formats.compute_script_odds` to the odds of a typical Latin plate

Path = tuple[str, ...]
"""A folded token, or "", for each position."""


class Hypothesis(NamedTuple):
    """One text of a plate.

    Attributes
    ----------
    probability : float
    text : str
        Folded, from left to right.
    path : tuple of str
        The most probable choice of tokens that spells it.
    prior_odds : float
    is_latin : bool
    """

    probability: float
    text: str
    path: Path
    prior_odds: float
    is_latin: bool


def extract_positions(readings: Sequence[Reading]) -> list[Position]:
    """Convert a plate's readings to sparse distributions over normalised, folded tokens, row after row."""
    positions: list[Position] = []
    for row, reading in enumerate(readings):
        spans = reading.spans if reading.extents is None else np.concatenate([reading.spans, reading.extents], 1)
        positions += map(Position, _sparsify_reading(reading), itertools.repeat(row), spans.tolist())
    return positions


def search_texts(positions: Sequence[Position], formats: Formats) -> list[Hypothesis]:
    """Find the most probable texts. None mixes scripts in a way that no format does.

    Parameters
    ----------
    positions : sequence of Position
    formats : Formats

    Returns
    -------
    list of Hypothesis
        Sorted by descending probability. Paths that are outside the beam, or mix scripts, keep their probability,
        so the sum may be below 1.

    Examples
    --------
    >>> search_texts(extract_positions([Reading.from_text("K0T4017")]), Formats("br"))[0].text
    'KOT4017'
    """
    beam_width = _HINTED_BEAM_WIDTH if formats.has_hints else _BEAM_WIDTH
    distributions = [position.probabilities for position in positions]
    if "".join(itertools.chain(*distributions)).isascii():
        beam = _search_paths(distributions, beam_width)
        return sorted(_apply_prior(beam, positions, formats, is_latin=True), reverse=True)

    kinds = {get_token_kind(token) for token in itertools.chain(*distributions) if token} - LATIN_REPERTOIRE
    likelihoods: dict[Path, float] = {}
    for repertoire in formats.repertoires:
        if repertoire == LATIN_REPERTOIRE or repertoire & kinds:
            beam = _search_paths([_restrict_tokens(each, repertoire) for each in distributions], beam_width)
            for likelihood, path in beam:
                likelihoods.setdefault(path, likelihood)
    beams: dict[bool, list[tuple[float, Path]]] = defaultdict(list)
    for path, likelihood in likelihoods.items():
        beams[all(get_token_kind(token) in LATIN_REPERTOIRE for token in path if token)].append((likelihood, path))
    # Latin and non-Latin texts compete as two groups, and `Formats.compute_odds` acts only within the first.
    hypotheses: list[Hypothesis] = []
    for is_latin, beam in beams.items():
        weight = sum([p * formats.compute_script_odds("".join(path), is_latin) for p, path in beam])
        hypotheses += _apply_prior(sorted(beam, reverse=True), positions, formats, is_latin, weight)
    scale = min(sum(likelihoods.values()), 1) / max(sum([each.probability for each in hypotheses]), 1e-300)
    return sorted([each._replace(probability=each.probability * scale) for each in hypotheses], reverse=True)


@lru_cache(maxsize=4096)
def _normalise_token(token: str) -> str:
    return token if token == UNKNOWN else fold_text(normalise_text(token))


def _sparsify_reading(reading: Reading) -> list[dict[str, float]]:
    probabilities, alphabet, token_count = reading.probabilities, reading.alphabet, len(reading.alphabet)
    totals = np.add.reduce(probabilities, 1).tolist()
    distributions = [{"": 1 - total} if total < 1 - _MIN_PROBABILITY else {} for total in totals]
    values = probabilities.ravel()
    (indices,) = (values > _MIN_PROBABILITY).nonzero()
    for index, p in zip(indices.tolist(), values[indices].tolist(), strict=True):
        token, distribution = _normalise_token(alphabet[index % token_count]), distributions[index // token_count]
        if token in HOMOGLYPHS and p * HOMOGLYPH_SHARE > _MIN_PROBABILITY:
            distribution[HOMOGLYPHS[token]] = distribution.get(HOMOGLYPHS[token], 0) + p * HOMOGLYPH_SHARE
            p *= 1 - HOMOGLYPH_SHARE
        if token != UNKNOWN:
            distribution[token] = distribution.get(token, 0) + p
    return distributions


def _restrict_tokens(distribution: dict[str, float], repertoire: Repertoire) -> dict[str, float]:
    return {token: p for token, p in distribution.items() if not token or get_token_kind(token) in repertoire}


def _search_paths(distributions: Sequence[dict[str, float]], beam_width: int) -> list[tuple[float, Path]]:
    """Return the most likely paths, most likely first."""
    beam: list[tuple[float, Path]] = [(1.0, ())]
    # Runs of unambiguous positions are appended to the paths in one step.
    run: Path = ()
    run_likelihood = 1.0
    for distribution in distributions:
        if len(distribution) > 1:
            steps = [(p, (*run, token)) for token, p in distribution.items()]
            beam, run = [(likelihood * p, path + suffix) for likelihood, path in beam for p, suffix in steps], ()
            if len(beam) > beam_width:
                beam = sorted(beam, reverse=True)[:beam_width]
        else:
            ((token, p),) = distribution.items() or [("", _MIN_PROBABILITY)]
            run, run_likelihood = (*run, token), run_likelihood * p
    return sorted([(likelihood * run_likelihood, path + run) for likelihood, path in beam], reverse=True)


def _apply_prior(
    beam: list[tuple[float, Path]],
    positions: Sequence[Position],
    formats: Formats,
    is_latin: bool,
    total: float | None = None,
) -> list[Hypothesis]:
    """Merge the paths by text, and divide `total`, by default their likelihood, by posterior probability."""
    likelihoods: dict[str, float] = {}
    paths: dict[str, Path] = {}
    for likelihood, path in beam:
        text = "".join(path)
        likelihoods[text] = likelihoods.get(text, 0.0) + likelihood
        paths.setdefault(text, path)
    if is_latin:
        priors = [formats.compute_odds(text) if text else 1.0 for text in paths]
        if len(paths) > 1:
            priors = list(map(float.__mul__, priors, _compute_gap_odds(positions, list(paths.values()))))
    else:
        priors = [_FORMATTED_NON_LATIN_ODDS * formats.compute_script_odds(text, False) for text in paths]
    weights = list(map(float.__mul__, priors, likelihoods.values()))
    scale = (min(sum(likelihoods.values()), 1) if total is None else total) / max(sum(weights), 1e-300)
    return [
        Hypothesis(weight * scale, text, path, prior, is_latin)
        for weight, (text, path), prior in zip(weights, paths.items(), priors, strict=True)
    ]


def _compute_gap_odds(positions: Sequence[Position], paths: list[Path]) -> list[float]:
    """Score each path, up to 1, by how many of the first path's gaps separate a letter from a digit."""
    gaps: list[tuple[int, int]] = []
    for row in range(positions[-1].row + 1):
        indices = [index for index, token in enumerate(paths[0]) if token and positions[index].row == row]
        has_gap = find_gaps([positions[index].span for index in indices])
        gaps += itertools.compress(itertools.pairwise(indices), has_gap[1:])
    switch_counts = [sum([p[a].isdigit() != p[b].isdigit() for a, b in gaps if p[a] and p[b]]) for p in paths]
    max_count = max(switch_counts)
    return [_GAP_SWITCH_ODDS ** (count - max_count) for count in switch_counts]
