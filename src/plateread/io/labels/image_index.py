"""Matching the file names in annotations to a directory's images."""

import codecs
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from plateread.errors import LabelError
from plateread.io.directories import SUFFIXES

# Directories that separate images from annotations, and so do not identify an image.
_STRUCTURAL_DIRECTORY = re.compile(r"(jpeg)?images?|imgs?|labels?|annotations?|anns?|xmls?")
# plateread's own CSV output escapes the unprintable characters in file names.
_ESCAPE_SEQUENCE = re.compile(r"\\([nrt]|x[0-9a-f]{2}|u[0-9a-f]{4})")


class ImageIndex:
    """Resolves names written with another machine's directories, letter case or Unicode normalisation.

    Parameters
    ----------
    directory : Path
        The dataset's directory.
    names : iterable of str
        The images' paths relative to `directory`, with forward slashes.
    """

    def __init__(self, directory: Path, names: Iterable[str]) -> None:
        self.directory = directory
        self.names = list(names)
        self._exact = set(self.names)
        self._by_stem: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for name in self.names:
            parts = _split_path(name)
            self._by_stem[posixpath.splitext(parts[-1])[0]][name] = parts

    def find_image(self, written: str, prefix: str = "", hint: str = "") -> str | None:
        """Return the image whose path ends with the written path, or the reverse; None if there is none.

        Parameters
        ----------
        written : str
            A relative or absolute path, with or without the image's suffix.
        prefix : str
            The subdirectory of the annotation file, with its trailing slash.
        hint : str
            Among equal matches, prefer the image whose directory's name occurs in this text.

        Raises
        ------
        LabelError
            If several images match equally well.
        """
        unescaped = _ESCAPE_SEQUENCE.sub(lambda match: codecs.decode(match[0], "unicode_escape"), written)
        return self._match_path(written, prefix, hint) or self._match_path(unescaped, prefix, hint)

    def _match_path(self, written: str, prefix: str, hint: str) -> str | None:
        for path in (prefix + written, prefix + written.replace("\\", "/")):
            if (name := posixpath.normpath(path)) in self._exact:
                return name
        *directories, file_name = _split_path(written)
        stem, suffix = posixpath.splitext(file_name)
        has_suffix = suffix in SUFFIXES
        candidates = {
            name: parts[:-1]
            for name, parts in self._by_stem.get(stem if has_suffix else file_name, {}).items()
            if parts[-1] == file_name or not has_suffix
        }
        # An annotation file in train/ or train/labels/ describes only the images under train/.
        scope = _drop_structural(_split_path(prefix))
        candidates = {
            name: parts for name, parts in candidates.items() if _drop_structural(parts)[: len(scope)] == scope
        }
        return _select_match(written, candidates, directories, hint.casefold())

    def match_sidecars(self, names: Sequence[str]) -> dict[str, str | None]:
        """Return the image for each one-per-image annotation file: ``a/labels/1.txt`` describes ``a/images/1.jpg``."""
        paths = {name: _split_path(posixpath.splitext(name)[0]) for name in names}
        stem_counts = Counter(parts[-1] for parts in paths.values())
        matches = {}
        for name, (*directories, stem) in paths.items():
            candidates = {image: _drop_structural(parts[:-1]) for image, parts in self._by_stem.get(stem, {}).items()}
            if len(candidates) == stem_counts[stem] == 1:
                matches[name] = next(iter(candidates), None)
            else:
                matches[name] = _select_match(name, candidates, _drop_structural(directories), "")
        return matches


def _split_path(path: str) -> list[str]:
    canonical = unicodedata.normalize("NFC", path).casefold()
    return [part for part in re.split(r"[\\/]+", canonical) if part not in ("", ".", "..")] or [""]


def _drop_structural(directories: list[str]) -> list[str]:
    return [name for name in directories if name and not _STRUCTURAL_DIRECTORY.fullmatch(name)]


def _select_match(written: str, candidates: dict[str, list[str]], directories: list[str], hint: str) -> str | None:
    ranks = {
        name: (min(len(parts), len(directories)), any(part in hint for part in parts), -len(parts))
        for name, parts in candidates.items()
        if all(map(str.__eq__, reversed(parts), reversed(directories)))  # a/1.jpg is not b/1.jpg
    }
    top_rank = max(ranks.values(), default=None)
    best = [name for name, rank in ranks.items() if rank == top_rank]
    if len(best) > 1:
        raise LabelError(f"{written!r} could be {best[0]} or {best[1]}: give its path from the dataset's directory")
    return best[0] if best else None
