"""Decoding: from character probabilities to a text, under a prior on plate formats."""
