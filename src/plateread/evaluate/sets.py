"""The directory of real datasets that docs/benchmarks.md describes."""

from pathlib import Path


def list_latin_sets(data: Path, *families: str) -> list[Path]:
    """Return the datasets under `data` in these families, such as ``"scenes"``, without the Chinese ones."""
    return [path for family in families for path in sorted(data.glob(f"{family}/*")) if not path.name.startswith("cn-")]
