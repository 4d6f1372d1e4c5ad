"""Known plates: a memory that learns returning vehicles, and a watch list read from a spreadsheet."""

from plateread.memory.base import Evidence, Rescorer
from plateread.memory.plate_memory import Match, PlateMemory
from plateread.memory.watch_list import WatchList, WatchListMatch
from plateread.memory.watch_list_entries import WatchListEntry

__all__ = ["Evidence", "Match", "PlateMemory", "Rescorer", "WatchList", "WatchListEntry", "WatchListMatch"]
