"""A watch list that follows its file."""

from pathlib import Path

from plateread.errors import PlatereadError
from plateread.memory import WatchList
from plateread.memory.shared_file import read_file_signature
from plateread.serve.status import ComponentStatus


class WatchListFile:
    """Holds the last valid version of a watch list.

    Parameters
    ----------
    path : Path
        The file. It must be valid at first.

    Attributes
    ----------
    watch_list : WatchList
    status : ComponentStatus
        Has the error while the file on disk is invalid.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded_signature = self._polled_signature = read_file_signature(self._path)
        self.watch_list = WatchList.from_file(path)
        self.status = ComponentStatus("watch list")
        self._report_loaded()

    def poll_file(self) -> None:
        """Reload a changed file once it is the same in two consecutive polls, so never in the middle of a save."""
        previous_signature, self._polled_signature = self._polled_signature, read_file_signature(self._path)
        if self._polled_signature != previous_signature or self._polled_signature == self._loaded_signature:
            return
        self._loaded_signature = self._polled_signature
        try:
            self.watch_list = WatchList.from_file(self._path)
        except PlatereadError as error:
            self.status.update(False, f"{error}. The last valid list stays in use")
        else:
            self._report_loaded()

    def _report_loaded(self) -> None:
        self.status.update(True, f"{len(self.watch_list)} entries from {self._path.name}")
