import pytest
from helpers import SAMPLE, SAMPLE_TEXT

from plateread import PipelineConfig, SettingsError
from plateread.recognise import Ensemble
from plateread.rectify import ComponentRectifier


def test_a_mapping_builds_the_pipeline_that_it_describes():
    mapping = {"Region": ["at", "DE"], "min-confidence": 0.5, "classical": True, "recogniser": "line + gradient"}
    config = PipelineConfig.from_mapping(mapping)
    pipeline = config.build_pipeline()
    assert hash(config) == hash(PipelineConfig.from_mapping(mapping))
    assert (type(pipeline.rectifier), type(pipeline.recogniser)) == (ComponentRectifier, Ensemble)
    assert pipeline.min_confidence == 0.5
    assert [(plate.text, plate.region) for plate in pipeline.read(SAMPLE)] == [(SAMPLE_TEXT, "de")]
    assert PipelineConfig(region="at, de").build_pipeline().formats.countries == ["at", "de"]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"regoin": "de"}, "'regoin'; expected one of: region"),
        ({"region": "de", "REGION": "at"}, "'region' is given twice"),
        ({"region": [49]}, "region must be a string or a list of strings"),
        ({"min_confidence": "high"}, "min_confidence must be a number, got 'high'"),
        ({"min_confidence": True}, "min_confidence must be a number"),
        ({"min_confidence": 80}, "min_confidence must be a probability"),
        ({"classical": "no"}, "classical must be true or false"),
        ({"detector": "yolo"}, "unknown detector 'yolo'"),
        ({"detector": "no_such_module:Detector"}, "cannot create the detector"),
        ({"model": "a.onnx", "classical": True}, "model is a file for the line recogniser"),
    ],
)
def test_an_invalid_setting_is_named(mapping, message):
    with pytest.raises(SettingsError, match=message):
        PipelineConfig.from_mapping(mapping).build_pipeline()
