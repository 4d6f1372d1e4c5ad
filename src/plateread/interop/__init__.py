"""Results for other tools: flat tables for pandas, supervision's `Detections`, and notebook display."""

from plateread.interop.detections import convert_from_detections, convert_to_detections, extract_boxes
from plateread.interop.notebook import display_plates
from plateread.interop.records import flatten_results

__all__ = ["convert_from_detections", "convert_to_detections", "display_plates", "extract_boxes", "flatten_results"]
