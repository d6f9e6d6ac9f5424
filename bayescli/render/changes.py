"""How the differences between two models are written out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bayescli.errors import printable
from bayescli.numeric import format_for_people, format_number
from bayescli.render.output import Output
from bayescli.render.terminal import Screen

if TYPE_CHECKING:
    from bayescli.analysis.changes import Change
    from bayescli.analysis.equivalence import ArcChange

_HEADINGS = {
    "model": "Model",
    "variable": "Variables",
    "states": "States",
    "description": "Descriptions",
    "arc": "Arcs",
    "parameter": "Parameters",
    "row": "Rows",
    "initial": "Initial rows",
    "fact": "Facts",
    "check": "Checks",
    "scenario": "Scenarios",
    "output": "Outputs",
    "marginal": "Marginals that moved",
    "result": "Checks that moved",
}
_SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_COLOURS = {"+": "green", "-": "red", "~": "yellow", "@": "cyan"}
_MOST_MARGINALS = 20
_ALIGNED = 40  # characters; a changed item that is longer does not push the others' values aside


def write_changes(output: Output, changes: Sequence[Change]) -> None:
    """Writes the differences between two models. For a program, no difference is no output."""
    if output.format == "text":
        output.write(_format_changes(changes, output.screen))
    elif changes:
        rows = [(change.action, change.kind, change.item, change.old, change.new) for change in changes]
        output.table(["change", "kind", "item", "old", "new"], rows)


def _format_changes(changes: Sequence[Change], screen: Screen) -> str:
    """The differences between two models for people, under a heading for each kind."""
    sections = []
    for kind, heading in _HEADINGS.items():
        own = [change for change in changes if change.kind == kind]
        if not own:
            continue
        shown = own[:_MOST_MARGINALS] if kind == "marginal" else own
        width = max((len(change.item) for change in shown if len(change.item) <= _ALIGNED), default=0)
        lines = [screen.styled(heading, "bold")]
        for change in shown:
            line = f"{_SIGNS[change.action]} {change.item:<{width}}  {_old_and_new(change)}"
            lines.append(_signed(line.rstrip(), screen))
        if len(shown) < len(own):
            lines.append(screen.styled(f"  and {len(own) - len(shown):,} more, which --format tsv lists", "dim"))
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections) or "The model is the same.\n"


def format_text_diff(old: str, new: str, screen: Screen) -> str:
    """A unified diff of two texts, without the names of the files."""
    from difflib import unified_diff

    lines = list(unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
    return "".join(_signed(line, screen) + "\n" for line in lines)


def _signed(line: str, screen: Screen) -> str:
    """A line of a diff, in the colour of the sign that it starts with."""
    return screen.styled(printable(line), _COLOURS.get(line[0], "none"))


def _old_and_new(change: Change) -> str:
    """The sides that a change has. Numbers get more digits where a few would look the same."""
    sides = [side for side in (change.old, change.new) if side is not None]
    texts = [side if isinstance(side, str) else format_for_people(side) for side in sides]
    if len(set(texts)) < len(texts):
        texts = [side if isinstance(side, str) else format_number(side) for side in sides]
    return " → ".join(texts)


def write_arc_changes(output: Output, changes: Sequence[ArcChange]) -> None:
    """A row for each change, and then their number. CSV has the rows alone, so that it stays one table."""
    if changes or output.format == "csv":
        output.table(["change", "old", "new"], changes, header=output.format != "tsv")
    if output.format == "json":
        output.record({"distance": len(changes)})
    elif output.format != "csv":
        gap = [""] if changes and output.format != "tsv" else []
        output.lines([*gap, f"distance {len(changes)}"])
