"""The default recogniser: convolutional networks that read a whole row, the cheapest one first."""

from collections.abc import Sequence
from functools import cached_property

from plateread._core.calibration import load_calibration
from plateread.io.model_files import MODEL_DIRECTORY, ModelPath
from plateread.recognise.base import Reading, Recogniser
from plateread.recognise.line_model import KIND, LineModel
from plateread.recognise.pooling import pool_readings
from plateread.rectify.base import Row

MODEL_FILE, SMALL_MODEL_FILE, LATIN_MODEL_FILE = "recogniser.onnx", "recogniser-small.onnx", "recogniser-latin.onnx"

_MIN_LATIN_COMPLETENESS = 0.96  # the small network marks other scripts and stacks as hidden characters
_MIN_LATIN_LENGTH = 2.5  # expected characters; the Latin networks are unreliable on shorter rows
_FINAL_SMALL_CERTAINTY = 0.95
_FINAL_LATIN_CERTAINTY = 0.7  # of the two Latin networks' pooled reading
_SUFFICIENT_CERTAINTY = 0.6  # a pool with the general network needs no other margin above this
_RETRY_SCALE = (1.12, 1.08)  # of the row's width and height
_MIN_RETRY_COMPLETENESS = 0.3  # a less complete row is flipped or covered, which no retry changes
_MIN_RETRY_LENGTH = 2  # expected characters
_POOL_WEIGHTS = (1.0, 2.0)  # of the small or the general network, and of the larger Latin one
_MAX_OTHER_SCRIPT_COUNT = 0.1  # expected characters, in a row that the larger Latin network may read


class LineRecogniser(Recogniser):
    """Reads whole rows with a network trained with CTC, so it needs no segmenter.

    The shipped recogniser is a cascade. A small Latin network settles clear rows. A larger Latin network reads the
    doubtful ones, and the general network reads other scripts, stacked letters and whatever is still in doubt.

    Parameters
    ----------
    model : str or os.PathLike, optional
        A file written by `plateread train`. By default the shipped recogniser, which reads every built-in script.
    second_look : float, default 0.85
        A row whose least certain character has a lower probability is cut again with a wider margin, and the
        readings are pooled. With 0, no row is cut twice.

    Attributes
    ----------
    alphabet : tuple of str
        The model's tokens.
    metadata : dict of str to str
        The model file's metadata.

    Raises
    ------
    ModelError
        If `model` is missing, damaged, not a recogniser, or from a newer release.

    Examples
    --------
    >>> from plateread import Pipeline
    >>> Pipeline(recogniser=LineRecogniser(second_look=0)).read("examples/sample.jpg")[0].text
    'KAPL2468'
    """

    def __init__(self, model: ModelPath | None = None, second_look: float = 0.85) -> None:
        self.model = model
        self.second_look = second_look
        path = model or MODEL_DIRECTORY / MODEL_FILE
        self._model = LineModel(path)
        self._small_model = None if model else LineModel(MODEL_DIRECTORY / SMALL_MODEL_FILE)
        self.metadata, self.alphabet = self._model.metadata, self._model.alphabet
        self.calibration = load_calibration(KIND, path, self.metadata)
        self.patterns = self.metadata.get("patterns", "").splitlines()

    def recognise(self, rows: Sequence[Row]) -> list[Reading]:
        """Return one reading for each row."""
        return [self._recognise_row(row) for row in rows]

    def _recognise_row(self, row: Row) -> Reading:
        measure_certainty, line, latin = self._model.measure_certainty, self._model.cut_input(row), None
        if self._small_model and _is_latin_row(small := self._small_model.read_input(line)):
            if measure_certainty(small) >= _FINAL_SMALL_CERTAINTY:
                return small
            latin = self._latin_model.read_input(line)
            if measure_certainty(latin) >= self.second_look:
                pooled = pool_readings([small, latin], _POOL_WEIGHTS)
                if measure_certainty(pooled) >= _FINAL_LATIN_CERTAINTY:
                    return pooled
        general = self._model.read_input(line)
        is_final = measure_certainty(general) >= self.second_look or general.complete < _MIN_RETRY_COMPLETENESS
        if is_final and latin is None:
            return general
        if not self._suits_latin_network(general):
            return pool_readings([general, *self._read_wider(row, general, [self._model])])
        readings = [general, latin or self._latin_model.read_input(line)]
        pooled = pool_readings(readings, _POOL_WEIGHTS)
        if measure_certainty(pooled) >= _SUFFICIENT_CERTAINTY:
            return pooled
        wider = self._read_wider(row, pooled, [self._model, self._latin_model])
        return pool_readings(readings + wider, _POOL_WEIGHTS * 2) if wider else pooled

    def _read_wider(self, row: Row, doubtful: Reading, models: list[LineModel]) -> list[Reading]:
        """Return each model's reading of a wider cut of `row`, or none if `doubtful` does not resemble text."""
        if not self.second_look or doubtful.probabilities.sum() < _MIN_RETRY_LENGTH:
            return []
        line = self._model.cut_input(row, *_RETRY_SCALE)
        return [model.read_input(line) for model in models]

    @cached_property
    def _latin_model(self) -> LineModel:
        return LineModel(MODEL_DIRECTORY / LATIN_MODEL_FILE)

    def _suits_latin_network(self, general: Reading) -> bool:
        """Test for a Latin row with no stack. The larger Latin network would misread any other with confidence."""
        if self.model is not None or general.extents is not None:
            return False
        return bool(general.probabilities[:, len(self._latin_model.alphabet) :].sum() < _MAX_OTHER_SCRIPT_COUNT)


def _is_latin_row(small: Reading) -> bool:
    return small.complete > _MIN_LATIN_COMPLETENESS and bool(small.probabilities.sum() > _MIN_LATIN_LENGTH)
