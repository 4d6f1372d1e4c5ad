"""The posterior distribution of a plate's country."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from plateread.decode.countries import load_countries
from plateread.decode.formats import compute_country_prior, compute_unformatted_probability, load_world_index
from plateread.decode.patterns import GAP, ROW_BREAK
from plateread.decode.scripts import convert_to_visual, fold_text
from plateread.decode.tokens import infer_script

_MIN_PROBABILITY = 0.01
_UNLISTED_SHARE = 0.02  # of the prior: countries and formats that are not in the table
_SEPARATOR_LIKELIHOODS = {
    # The separator that was read, given the one in the format.
    None: {None: 0.95, GAP: 0.045, ROW_BREAK: 0.005},
    GAP: {None: 0.25, GAP: 0.73, ROW_BREAK: 0.02},
    ROW_BREAK: {None: 0.15, GAP: 0.65, ROW_BREAK: 0.2},
}
_UNLISTED_SEPARATOR_LIKELIHOODS = {None: 0.8, GAP: 0.17, ROW_BREAK: 0.03}


def estimate_countries(rows: Sequence[str]) -> tuple[tuple[str, float], ...]:
    """Estimate a plate's country from its format, gaps, script and district code.

    Parameters
    ----------
    rows : sequence of str
        As in `Plate.rows`.

    Returns
    -------
    tuple of (str, float)
        ISO 3166 codes with their probabilities, most probable first. Those below 0.01 are omitted, and the sum
        leaves a share for unlisted countries. It is empty for Latin text in no listed format.

    Examples
    --------
    >>> estimate_countries(["ZG 1234 AB"])[0][0], estimate_countries(["52무 3666"])[0][0]
    ('hr', 'kr')
    """
    text = "".join(rows).replace(GAP, "")
    visual, countries = convert_to_visual(text), load_countries()
    # A text in another reading order has its gaps elsewhere, and its script identifies it without them.
    separators = _find_separators(rows) if visual == fold_text(text) else []
    weights: dict[str, float] = defaultdict(float)
    for template in load_world_index().iter_matches(visual):
        likelihoods = (_SEPARATOR_LIKELIHOODS[template.separators.get(i)][s] for i, s in enumerate(separators, 1))
        ratio = countries[template.region].compute_district_ratio(text) if template.has_district_list else 1
        weights[template.region] += template.text_probability * math.prod(likelihoods) * ratio
    script = infer_script(text)
    unlisted = 0.0
    if script == "latin":
        unlisted = _UNLISTED_SHARE * _compute_unlisted_likelihood(text, separators)
    elif not weights:
        weights = {code: compute_country_prior(code) for code, country in countries.items() if country.script == script}
    total = sum(weights.values()) + unlisted
    ranked = sorted(weights.items(), key=lambda item: -item[1])
    return tuple((code, weight / total) for code, weight in ranked if weight >= _MIN_PROBABILITY * total)


def _find_separators(rows: Sequence[str]) -> list[str | None]:
    """List what lies between each pair of consecutive code points."""
    between = re.findall(f"[^{GAP}{ROW_BREAK}]([{GAP}{ROW_BREAK}]?)", ROW_BREAK.join(rows))
    return [separator or None for separator in between[:-1]]


def _compute_unlisted_likelihood(text: str, separators: Sequence[str | None]) -> float:
    return compute_unformatted_probability(text) * math.prod(_UNLISTED_SEPARATOR_LIKELIHOODS[s] for s in separators)
