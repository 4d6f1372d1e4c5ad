"""Conversions between probabilities and log-odds."""

import math


def compute_sigmoid(log_odds: float) -> float:
    """Convert log-odds to a probability, without overflow at any magnitude."""
    return 0.5 + math.tanh(log_odds / 2) / 2


def compute_log_odds(probability: float, margin: float = 1e-3) -> float:
    """Convert a probability to log-odds, after clipping it to [`margin`, 1 - `margin`]."""
    probability = min(max(probability, margin), 1 - margin)
    return math.log(probability / (1 - probability))
