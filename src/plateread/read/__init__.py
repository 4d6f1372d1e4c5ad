"""The stages from the rectifier to the rescorer, composed as one: from locations to records of plates."""

from plateread.read.reader import PlateReader
from plateread.read.records import PlateRecord, select_accepted

__all__ = ["PlateReader", "PlateRecord", "select_accepted"]
