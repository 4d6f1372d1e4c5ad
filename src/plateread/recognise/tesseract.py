"""Row recognition with the Tesseract OCR engine (Del Castillo Velarde and Velarde 2021)."""

import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from rapidfuzz.distance import Levenshtein

from plateread.errors import SettingsError
from plateread.geometry import Array
from plateread.recognise.base import Reading, SegmentingRecogniser
from plateread.recognise.tesseract_engine import ScoredText, run_tesseract
from plateread.recognise.typesetting import render_glyphs, render_plain_crop, render_row
from plateread.rectify.base import Row
from plateread.results import merge_homoglyphs
from plateread.segment.base import Glyph, compute_spans

_ALPHABET = string.digits + string.ascii_uppercase
_SYMBOL_SUBSTITUTIONS = str.maketrans("l|!][$€£¢§&¥", "11111SEECS8V")
_GLYPH_SETTINGS = ((0.6, 0.12, 0.77), (0.5, 0.14, 0.6), (0.68, 0.1, 0.65), (0.58, 0.2, 0.95))
"""The arguments of `render_glyphs` for each page."""
_ROW_SETTINGS = ((1.0, 0.8), (1.2, 0.9), (1.1, 0.65))
"""The arguments of `render_row` for each page. These pages do not share the segmenter's errors."""
_CONFUSIONS = {"O": "0D", "0": "OD", "I": "1", "1": "I", "S": "59", "5": "S", "G": "60", "6": "G0", "B": "8", "8": "B"}
_CONFUSIONS |= {"Z": "2", "2": "Z"}
"""For each output, the plate characters that Tesseract mistakes for it without lowering its confidence."""
_CONFUSION_PROBABILITY = 0.15
_CONFIDENCE_EXPONENT = 4  # Tesseract's confidences cluster near 1
_VOTE_EXPONENT = 2  # the majority is correct more often than its share of the votes
_ERROR_PROBABILITY = 0.01  # of a character on which all pages agree


class TesseractRecogniser(SegmentingRecogniser):
    """Recognise all the rows of a photo in one call of Tesseract 4.1 or later, through pytesseract.

    Parameters
    ----------
    timeout : float
        The maximum run time of one call, in seconds.
    language : str
        The name of Tesseract's model.
    program : str
        The executable's name on the PATH, or its path.
    preprocessing : {"typeset", "paper"}
        "typeset" renders each row as clean print in seven ways, and the results vote. "paper" passes the plain
        grey crop of the characters at 94×24 pixels.

    Raises
    ------
    SettingsError
        If `preprocessing` is unknown.

    Examples
    --------
    >>> TesseractRecogniser(preprocessing="paper", timeout=5)
    TesseractRecogniser(timeout=5, preprocessing='paper')
    """

    def __init__(
        self,
        timeout: float = 30.0,
        language: str = "eng",
        program: str = "tesseract",
        preprocessing: Literal["typeset", "paper"] = "typeset",
    ) -> None:
        if preprocessing not in ("typeset", "paper"):
            raise SettingsError(f"preprocessing must be 'typeset' or 'paper', got {preprocessing!r}")
        self.timeout = timeout
        self.language = language
        self.program = program
        self.preprocessing = preprocessing

    def recognise(self, rows: Sequence[Row]) -> list[Reading]:
        """Return one reading per row.

        Raises
        ------
        MissingDependencyError
            If `program` cannot be run, or is older than Tesseract 4.1.
        PlatereadError
            If Tesseract fails or exceeds `timeout`.
        """
        rendered = [self._render_pages(row) for row in rows]
        pages = [page for row_pages, _ in rendered for page in row_pages]
        results = iter(run_tesseract(pages, self.program, self.language, self.timeout) if pages else [])
        return [_vote_on_texts([next(results) for _ in row_pages], glyphs) for row_pages, glyphs in rendered]

    def _render_pages(self, row: Row) -> tuple[list[Array], list[Glyph]]:
        if self.preprocessing == "paper":
            return [render_plain_crop(row)], []
        glyphs = next(iter(self.segmenter.segment(row)), [])
        # Tesseract cannot reject a glyph, and would read a border or a band beside the row as a character.
        glyphs = [glyph for glyph in glyphs if 0 < compute_spans([glyph]).mean() < 1]
        pages = [render_row(row, *settings) for settings in _ROW_SETTINGS]
        return pages + [render_glyphs(glyphs, *settings) for settings in _GLYPH_SETTINGS if glyphs], glyphs


def _normalise_result(result: ScoredText) -> ScoredText:
    substituted = ((text.translate(_SYMBOL_SUBSTITUTIONS).upper(), confidence) for text, confidence in result)
    return [(text, confidence) for text, confidence in substituted if len(text) == 1 and text in _ALPHABET]


def _vote_on_texts(results: list[ScoredText], glyphs: list[Glyph]) -> Reading:
    """Align the results to their medoid and sum their votes. Tesseract's own character boxes are unreliable."""
    results = [_normalise_result(result) for result in results]
    texts = [merge_homoglyphs("".join(character for character, _ in result)) for result in results]
    medoid = min(texts, key=lambda text: sum(Levenshtein.distance(text, other) for other in texts))
    votes = np.zeros((len(medoid), len(_ALPHABET)))
    for result, text in zip(results, texts, strict=True):
        for block in Levenshtein.opcodes(medoid, text):
            aligned = zip(
                votes[block.src_start : block.src_end], result[block.dest_start : block.dest_end], strict=False
            )
            for position_votes, (character, confidence) in aligned:
                _add_vote(position_votes, character, confidence)
    votes **= _VOTE_EXPONENT
    probabilities = (1 - _ERROR_PROBABILITY) * votes / votes.sum(1, keepdims=True) + _ERROR_PROBABILITY / len(_ALPHABET)
    if glyphs and len(glyphs) == len(medoid):
        return Reading(_ALPHABET, probabilities, compute_spans(glyphs))
    return replace(Reading.from_text(medoid), alphabet=_ALPHABET, probabilities=probabilities)


def _add_vote(votes: Array, character: str, confidence: float) -> None:
    weight = confidence**_CONFIDENCE_EXPONENT
    votes += (1 - weight) / len(_ALPHABET)
    votes[_ALPHABET.index(character)] += weight
    for alternative in _CONFUSIONS.get(character, ""):
        votes[_ALPHABET.index(alternative)] += _CONFUSION_PROBABILITY * weight
