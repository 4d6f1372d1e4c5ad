"""Covering the plates in images irreversibly."""

from plateread.redact.fill import fill_plates
from plateread.redact.photos import find_redaction_quads, redact_image

__all__ = ["fill_plates", "find_redaction_quads", "redact_image"]
