"""fast-alpr on one thread, from model files on disk."""

from pathlib import Path

import onnxruntime
from fast_alpr import ALPR
from fast_alpr.default_ocr import DefaultOCR
from open_image_models.detection.core.yolo_v9.inference import YoloV9Detector


def load_fast_alpr(models: Path) -> ALPR:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    settings = {"providers": ["CPUExecutionProvider"], "sess_options": options}
    detector = YoloV9Detector(next(models.glob("yolo*.onnx")), ["License Plate"], conf_thresh=0.4, **settings)
    reader = DefaultOCR(
        None, model_path=next(models.glob("cct*.onnx")), config_path=next(models.glob("*.yaml")), **settings
    )
    return ALPR(detector=detector, ocr=reader)
