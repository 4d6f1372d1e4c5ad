"""MkDocs hooks that add the README, as the index, and the linked files outside docs/ to the site."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parent.parent
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#]+")
_EXTRA_PAGES = ("README.md", "CHANGELOG.md")


def _resolve_link(page_path: Path, link: str) -> Path:
    return (page_path.parent / link).resolve()


def _get_site_path(path: Path) -> str:
    name = path.relative_to(ROOT).as_posix()
    if name == "README.md":
        return "index.md"
    return name.removeprefix("docs/") + ("" if path.suffix else ".txt")


def on_files(files, config):
    pages = [ROOT / name for name in _EXTRA_PAGES]
    targets = {
        _resolve_link(page, link)
        for page in [*pages, *ROOT.glob("docs/**/*.md")]
        for link in _RELATIVE_LINK.findall(page.read_text("utf-8"))
    }
    for path in sorted({*pages, *targets}):
        if path.is_file() and not path.is_relative_to(ROOT / "docs"):
            files.append(File.generated(config, _get_site_path(path), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, page, **_):
    """Convert links that are relative to the page's path in the repository to its path in the site."""

    def convert_link(match):
        target = _get_site_path(_resolve_link(Path(page.file.abs_src_path), match[0]))
        return posixpath.relpath(target, posixpath.dirname(page.file.src_uri) or ".")

    return _RELATIVE_LINK.sub(convert_link, markdown)
