"""Imports point one way, and start-up stays light."""

import ast
import os
import re
import subprocess
import sys
import typing
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import bayescli

PACKAGE = Path(bayescli.__file__).parent
LAYERS = [
    {"dseparation", "errors", "graph", "limits", "numeric", "arrays", "spelling", "spreadsheet", "text", "tuples"},
    {"language", "engine", "bundled"},
    {"model"},
    {"validation"},
    {"formats"},
    {"data"},
    {"inference"},
    {"analysis", "learning"},
    {"render"},
    {"api"},
    {"cli"},
    {"__init__", "__main__"},
]
HEAVY = {"numpy", "rich", "jsonschema", "pyarrow", "dataclasses", "importlib.metadata", "concurrent.futures"}
HEAVY |= {"json", "difflib", "click"}
# Our own modules that the home query imports, by package. Each costs every small query time, so add to them sparingly.
AT_START_UP = {
    "": "errors graph limits numeric text tuples",
    "api": "base listener questions",
    "cli": "command commands.questions main messages options shared",
    "engine": "elimination engine kernel ordering planner pool problem",
    "formats": "files yaml_reader yaml_tree",
    "inference": "answers exact factors solver",
    "language": "arithmetic parser scanner syntax words",
    "model": "binding cpds events logic names network questions transforms variables",
    "render": "cells output",
    "validation": "cpts distributions draft rows statements validator",
}


def layer(name):
    return next(place for place, names in enumerate(LAYERS) if name in names)


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_point_one_way_and_only_the_command_line_prints(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "bayescli":
            for name in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                assert name in (own, "__version__") or layer(name) < layer(own) or layer(name) == 0
        if isinstance(node, ast.Name | ast.Attribute) and own != "cli":
            assert ast.unparse(node) not in ("print", "sys.stdout", "sys.stderr", "click")


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions, and those for the type checker, count too."""
    paths = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    imports = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                names = {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
                imports[module] |= names & paths.keys()
    assert set(TopologicalSorter(imports).static_order()) == set(paths)


@pytest.mark.parametrize("terminal", [False, True])
def test_a_small_query_imports_nothing_heavy(folder, terminal):
    reader, writer = os.openpty() if terminal else os.pipe()
    command = [sys.executable, "-v", "-m", "bayescli", "query", "home.yaml", "P(~B | ~D)"]
    log = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, check=True).stderr
    assert os.read(reader, 100).strip() == (b"P(~B | ~D) = 0.683314" if terminal else b"0.683314415437")
    os.close(reader)
    os.close(writer)
    imported = set(re.findall(r"(?m)^import '([\w.]+)'", log))
    assert not imported & HEAVY
    own = {name for name in imported if PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py").is_file()}
    assert own == start_up_modules()


def start_up_modules():
    prefixes = {package: f"bayescli.{package}".rstrip(".") for package in AT_START_UP}
    return {f"{prefixes[package]}.{name}" for package, names in AT_START_UP.items() for name in names.split()}


@pytest.mark.parametrize("module", sorted(start_up_modules() - {"bayescli.limits", "bayescli.tuples"}))
def test_start_up_neither_evaluates_annotations_nor_defines_standard_named_tuples(module):
    names = vars(import_module(module))
    assert "annotations" in names
    assert names.get("NamedTuple") is not typing.NamedTuple


def test_a_module_with_records_postpones_its_annotations():
    """From Python 3.14 on, `tuples` could not otherwise read a record's fields."""
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert "from bayescli.tuples import" not in text or "from __future__ import annotations" in text, path
