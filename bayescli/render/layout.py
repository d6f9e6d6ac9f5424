"""A layered drawing of a graph (Sugiyama and others, 1981) on a grid of characters.

Graphviz chooses the layers, the order and the columns. Between two layers, all the arcs from one box are one wire:
down from the box, along a track of its own, and down to each child. No two wires share a column, so lines that touch
are joined, and lines that cross are not.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pygraphviz import AGraph  # type: ignore[import-untyped]

from bayescli.render.picture import Arc
from bayescli.tuples import NamedTuple

_POINTS = 12  # for each character
_GAP = 1  # characters between neighbours
_GLYPHS = " │││─╯╮┤─╰╭├─┴┬┼"  # by the sum of the ways that a cell leads: 1 up, 2 down, 4 left and 8 right
_HEADS = {"": "│", "plain": "▼", "indirect": "▽"}


class Slot(NamedTuple):
    """Room in a layer for a box; or, where `number` is past the boxes, for a dummy node on a long arc."""

    number: int
    left: int
    width: int
    sources: list[tuple[int, str]]  # the slots above whose lines end here, and the kinds of their arcs


def arrange(widths: Sequence[int], arcs: Sequence[Arc]) -> list[list[Slot]]:
    """The layers from the top, each from the left. Long arcs from one box share a line as far as they go together."""
    levels = [-y for _, y in _positions(widths, [(arc.parent, arc.child) for arc in arcs], [])]
    rank_of = {level: rank for rank, level in enumerate(sorted(set(levels)))}
    ranks, widths = [rank_of[level] for level in levels], list(widths)
    sources: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
    passing: dict[tuple[int, int], int] = {}
    for parent, child, kind in arcs:
        above = parent
        for rank in range(ranks[parent] + 1, ranks[child]):
            if (parent, rank) not in passing:
                passing[parent, rank] = len(ranks)
                sources[len(ranks)].append((above, ""))
                ranks.append(rank)
                widths.append(3)
            above = passing[parent, rank]
        sources[child].append((above, kind))
    members: list[list[int]] = [[] for _ in rank_of]
    for number, rank in enumerate(ranks):
        members[rank].append(number)
    edges = [(above, number) for number, own in sources.items() for above, _ in own]
    centres = [round(x / _POINTS) for x, _ in _positions(widths, edges, members)]
    lefts = [centre - width // 2 for centre, width in zip(centres, widths, strict=True)]
    margin = min(lefts)
    layers = []
    for numbers in members:
        layer, free = [], 0
        for number in sorted(numbers, key=lefts.__getitem__):
            layer.append(Slot(number, max(lefts[number] - margin, free), widths[number], sources[number]))
            free = layer[-1].left + layer[-1].width + _GAP
        layers.append(layer)
    return layers


def _positions(
    widths: Sequence[int], edges: Sequence[tuple[int, int]], layers: list[list[int]]
) -> list[tuple[float, float]]:
    """The x and y that Graphviz gives each box, in points, with those of each of `layers` side by side."""
    lines = [f"nodesep={_GAP * _POINTS / 72}", "splines=none", 'node [shape=box, fixedsize=true, label="", height=0.5]']
    lines += [f"{number} [width={width * _POINTS / 72:.4f}]" for number, width in enumerate(widths)]
    lines += [f"{{rank=same; {' '.join(map(str, layer))}}}" for layer in layers]
    lines += [f"{above} -> {below}" for above, below in edges]
    graph = AGraph(string="digraph {" + "; ".join(lines) + "}")
    graph.layout("dot")
    positions = (graph.get_node(number).attr["pos"].split(",") for number in range(len(widths)))
    return [(float(x), float(y)) for x, y in positions]


class Wire(NamedTuple):
    start: int
    ends: dict[int, str]  # columns, with the kind of arc that ends in each

    @property
    def span(self) -> range:
        return range(min(self.start, *self.ends), max(self.start, *self.ends) + 1)


def connect(starts: Mapping[int, int], layer: Sequence[Slot]) -> tuple[list[Wire], dict[int, int]]:
    """The wires into a layer, from the columns at which lines leave the one above; and where its own lines leave."""
    wires = {number: Wire(column, {}) for number, column in starts.items()}
    exits = {}
    for slot in layer:
        middle = exits[slot.number] = slot.left + slot.width // 2
        passes = bool(slot.sources) and not slot.sources[0][1]
        room = range(slot.left, slot.left + 3) if passes else range(slot.left + 1, slot.left + slot.width - 1)
        free = set(room).difference(starts.values())
        used = {starts[number] for number, _ in slot.sources if starts[number] in room}
        for index, (number, kind) in enumerate(sorted(slot.sources, key=lambda source: starts[source[0]])):
            column = starts[number]
            if column not in room:
                ideal = middle + 2 * index - len(slot.sources) + 1
                crowded = {other + side for other in (*used, *starts.values()) for side in (-1, 1)}
                column = min(free - used, key=lambda option: (option in crowded, abs(option - ideal), option))
            used.add(column)
            wires[number].ends[column] = kind
            if passes:
                exits[slot.number] = column
    return list(wires.values()), exits


def draw_wires(wires: Sequence[Wire]) -> list[str]:
    """The lines of text between two layers. Where two wires cross, the upright one is drawn."""
    if not wires:
        return []
    tracks = _tracks([wire for wire in wires if len(wire.span) > 1])
    count, width = max(tracks.values(), default=0) + 1, max(wire.span.stop for wire in wires)
    rows = [[" "] * width for _ in range(count + 1)]
    for wire in wires:
        track, span = tracks.get(wire.start, 0), wire.span
        for column in span:
            up, down = column == wire.start, column in wire.ends
            if up or down or rows[track][column] == " ":
                rows[track][column] = _GLYPHS[up + 2 * down + 4 * (column > span[0]) + 8 * (column < span[-1])]
        for row in rows[:track]:
            row[wire.start] = "│"
        for column, kind in wire.ends.items():
            for row in rows[track + 1 :]:
                row[column] = "│"
            rows[count][column] = _HEADS[kind]
    return list(map("".join, rows))


def _tracks(wires: list[Wire]) -> dict[int, int]:
    """A row for each wire, by its start. Next to go is always the one that crosses least by lying above the rest."""

    def crossings(upper: Wire, lower: Wire) -> int:
        return sum(column in lower.span for column in upper.ends) + (lower.start in upper.span)

    placed: list[tuple[range, int]] = []
    tracks = {}
    while wires:
        wire = min(wires, key=lambda own: sum(crossings(own, other) - crossings(other, own) for other in wires))
        wires = [other for other in wires if other is not wire]
        span = wire.span
        tracks[wire.start] = max((t + 1 for s, t in placed if s.start <= span.stop and span.start <= s.stop), default=0)
        placed.append((span, tracks[wire.start]))
    return tracks
