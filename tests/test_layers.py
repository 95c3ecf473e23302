"""Imports point one way, and `core` stands without the dashboard."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "progress", "stats"},
    {"units", "comparison"},
    {"storage"},
    {"requests", "tables"},
    {"audio", "text"},
    {"models", "corpora", "synthesis", "edits"},
    {"ask"},
    {"explain", "training", "recognition"},
    {"prioritize", "benchmark", "audit", "stress", "scan"},
    {"repair"},
    {"report"},
    {"jobs"},
    {"cli", "api"},
    {"__main__", "__init__"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    """(part of core, dotted name imported), with relative names made absolute."""
    for path in (ROOT / "core").rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                base = parts[: -node.level] if node.level else ("absolute",)
                yield from (
                    (parts[1], (*base, *(node.module or name.name).split("."))) for name in node.names
                )
            elif isinstance(node, ast.Import):
                yield from ((parts[1], ("absolute", *name.name.split("."))) for name in node.names)


def test_no_part_imports_a_higher_one():
    pairs = {(part, name[1]) for part, name in imports() if name[0] == "core"}
    assert ("explain", "models") in pairs
    assert [(part, other) for part, other in pairs if LEVELS[other] > LEVELS[part]] == []


def test_core_imports_neither_the_dashboard_nor_itself_by_name():
    assert {name[1] for _, name in imports() if name[0] == "absolute"} & {
        "streamlit",
        "pages",
        "core",
    } == set()


def module_imports():
    """Each module of `core` and `pages`, with those that it imports, within functions or for types too."""
    files = [path for top in ("core", "pages") for path in (ROOT / top).rglob("*.py")]
    places = {path: path.relative_to(ROOT).with_suffix("").parts for path in files}
    graph = {".".join(parts).removesuffix(".__init__"): set() for parts in places.values()}
    for (path, parts), (module, imported) in zip(places.items(), graph.items(), strict=True):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                base = ".".join(filter(None, [*parts[: -node.level], node.module]))
                imported |= {
                    name if (name := f"{base}.{each.name}") in graph else base for each in node.names
                }
            elif isinstance(node, ast.Import):
                imported |= {each.name for each in node.names}
        imported &= graph.keys() - {module}
    return graph


def test_no_modules_import_each_other_in_a_circle():
    graph = module_imports()
    assert "core.api.words" in graph["core.api.explain"] and "core.errors" in graph["pages.widgets.messages"]
    TopologicalSorter(graph).prepare()  # raises, and names the modules


def test_help_loads_no_heavy_library():
    code = (
        "import sys, core.cli.main; print(sorted({'torch', 'sklearn', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[]"
