"""The import order that docs/architecture.md describes."""

import ast
import graphlib

from helpers import ROOT

PACKAGE = ROOT / "src" / "plateread"
# A module may import from its own package, and from those on earlier lines.
LAYERS = [
    "errors",
    "geometry",
    "photo results stage",
    "io _core",
    "detect",
    "verify",
    "locate rectify",
    "segment",
    "recognise",
    "decode",
    "memory output",
    "read",
    "explain",
    "pipeline",
    "config batch redact interop",
    "video synth",
    "evaluate serve testing",
    "train",
    "cli",
    "__init__ __main__",
]
RANKS = {name: rank for rank, line in enumerate(LAYERS) for name in line.split()}
# Methods that delegate to a later layer, and import it only when they are called.
DELEGATIONS = {
    "results": {"decode", "interop"},
    "explain": {"interop"},
    "pipeline": {"batch", "redact", "video"},
    "memory": {"pipeline"},
}


def iter_imports(node, is_deferred=False):
    """Yield each plateread module that `node` imports at run time, and whether it does so inside a function."""
    if isinstance(node, ast.ImportFrom) and node.module.startswith("plateread"):
        for alias in node.names:
            path = PACKAGE.parent.joinpath(*node.module.split("."), alias.name)
            is_module = path.is_dir() or path.with_suffix(".py").is_file()
            yield f"{node.module}.{alias.name}" if is_module else node.module, is_deferred
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from iter_imports(child, is_deferred or isinstance(node, ast.FunctionDef))


IMPORTS = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): list(iter_imports(ast.parse(path.read_bytes())))
    for path in PACKAGE.rglob("*.py")
}


def test_no_module_imports_from_a_later_layer():
    assert ("plateread.read.reader", False) in IMPORTS["plateread.pipeline"]
    violations = []
    for module, imports in IMPORTS.items():
        for imported, is_deferred in imports:
            source, target = module.split(".")[1], f"{imported}.__init__".split(".")[1]
            if RANKS[target] > RANKS[source] and not (is_deferred and target in DELEGATIONS.get(source, ())):
                violations.append(f"{module} imports {imported}")
    assert violations == []


def test_module_level_imports_have_no_cycle():
    graph = {module: [name for name, is_deferred in imports if not is_deferred] for module, imports in IMPORTS.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(IMPORTS)


def test_the_package_root_has_at_most_eight_public_modules():
    assert 0 < len(list(PACKAGE.glob("[!_]*.py"))) <= 8
