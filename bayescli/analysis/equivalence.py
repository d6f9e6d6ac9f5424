"""Compares two graphs up to Markov equivalence. The number of differences is the structural Hamming distance."""

from __future__ import annotations

from typing import Literal

from bayescli import graph
from bayescli.errors import InputError
from bayescli.language.words import format_name
from bayescli.model.dynamic import Dynamic
from bayescli.model.network import Definition
from bayescli.tuples import NamedTuple


class ArcChange(NamedTuple):
    """Two variables that two equivalence classes join differently: `A -> B`, `A -- B` if open, or None if not at all.

    An arc is `reoriented` if one class settles its direction, and the other leaves it open.
    """

    change: Literal["missing", "extra", "reversed", "reoriented"]
    old: str | None
    new: str | None


def arc_changes(old: Definition, new: Definition) -> list[ArcChange]:
    """The differences between two completed partially directed graphs (Tsamardinos and others, 2006)."""
    before, after = _edges(old), _edges(new)
    changes = [ArcChange("missing", before[pair], None) for pair in sorted(before.keys() - after.keys())]
    changes += [ArcChange("extra", None, after[pair]) for pair in sorted(after.keys() - before.keys())]
    for pair in sorted(before.keys() & after.keys()):
        if before[pair] != after[pair]:
            is_open = " -- ".join(pair) in (before[pair], after[pair])
            changes.append(ArcChange("reoriented" if is_open else "reversed", before[pair], after[pair]))
    return changes


def _edges(model: Definition) -> dict[tuple[str, ...], str]:
    """For each pair of names that an arc joins, the edge of the equivalence class."""
    if not model.has_arcs:
        message = f"a file of `{model.kind}` has no arcs to compare"
        raise InputError("usage", message, "compare the whole models; or make a network of a joint table by `build`")
    if isinstance(model, Dynamic):
        message = "the arcs of a dynamic network cannot be compared alone"
        raise InputError("usage", message, "unroll it with `--steps N`")
    names, reversible = [format_name(each.name) for each in model.variables], graph.reversible_arcs(model.parents)
    edges = {}
    for child, parents in enumerate(model.parents):
        for parent in parents:
            pair = tuple(sorted([names[parent], names[child]]))
            edges[pair] = " -- ".join(pair) if (parent, child) in reversible else f"{names[parent]} -> {names[child]}"
    return edges
