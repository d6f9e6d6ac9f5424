"""A picture in characters: the fullest one that fits the width."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from textwrap import wrap

from rich.cells import cell_len, chop_cells

from bayescli.render.layout import arrange, connect, draw_wires
from bayescli.render.picture import Arc, Node, Picture
from bayescli.render.terminal import Screen, bar, in_columns

_MOST_BOXES, _MOST_ARCS = 60, 100  # past these, lines cannot be followed by eye however wide the screen is
_BOX_BAR, _LIST_BAR, _GUTTER = 8, 20, 5  # cells; the last is between the steps of a dynamic network
_FRAMES = {"": "┌┐└┘─│", "chance": "╭╮╰╯─│", "decision": "┏┓┗┛━┃", "utility": "╱╲╲╱─│"}  # by a node's role
_TEES = {"─": "┬", "━": "┯", "═": "╤"}  # where a line leaves an edge
_COLOURS = {"": "cyan", "observed": "yellow", "evidence": "yellow", "set": "magenta"}

_Spot = tuple[int, int]  # a row and a column
_Canvas = dict[_Spot, str]  # pieces of text, by where each starts


def text_picture(picture: Picture, screen: Screen) -> str:
    """Boxes with beliefs; or else boxes with names, over a list of the beliefs; or else a list with parents too."""
    nodes, arcs = picture.nodes, [arc for arc in picture.arcs if arc.kind != "cut"]
    caption = [screen.styled(line, "bold") for line in wrap(picture.title, screen.width)]
    if picture.given:
        caption += wrap(f"given {picture.given}", screen.width)
    legend = ["▽ by way of variables that are not shown"] if any(arc.kind == "indirect" for arc in arcs) else []
    terse, as_one = [node._replace(description="") for node in nodes], [list(range(len(nodes)))]
    layouts = filter(None, (picture.columns(), as_one))
    tries = (_drawing(own, arcs, steps, screen) for steps in layouts for own in (nodes, terse))
    if drawing := next(filter(None, tries), None):
        parts = [caption, drawing, legend]
    elif drawing := _drawing([node._replace(beliefs=()) for node in terse], arcs, as_one, screen):
        parts = [caption, drawing, legend, list(_listing([node for node in terse if node.beliefs], [], screen))]
    else:
        parts = [caption, list(_listing(terse, arcs, screen))]
    for node in nodes:
        if node.table:
            parts.append([screen.styled(node.name, "bold"), *("  " + line for line in in_columns(node.table))])
    return "\n\n".join("\n".join(line.rstrip() for line in part) for part in parts if part) + "\n"


def _drawing(nodes: Sequence[Node], arcs: Sequence[Arc], steps: Sequence[Sequence[int]], screen: Screen) -> list[str]:
    """The lines of a layered drawing of each step, side by side; or none, if they do not fit.

    An arc from one step to another is an arrow where its boxes face each other, and is otherwise listed below.
    """
    canvas: _Canvas = {}
    headings: dict[int, _Spot] = {}
    margin, across = 0, list(arcs)
    for step in steps:
        numbers = {index: number for number, index in enumerate(step)}
        own = [Arc(numbers[p], numbers[c], kind) for p, c, kind in arcs if p in numbers and c in numbers]
        if len(step) > _MOST_BOXES or len(own) > _MOST_ARCS:
            return []
        across = [arc for arc in across if arc.parent not in numbers or arc.child not in numbers]
        boxes = [_box(nodes[index], sum(arc.child == numbers[index] for arc in own), screen) for index in step]
        headings |= {step[number]: spot for number, spot in _paint(canvas, margin, boxes, own).items()}
        margin = max(column + _width(text) for (_, column), text in canvas.items()) + _GUTTER
        if margin - _GUTTER > screen.width:
            return []
    listed = []
    for parent, child, kind in across:
        (row, left), (child_row, right) = headings[parent], headings[child]
        left += _width(canvas[row, left])
        if row == child_row and left < right and not any((row, column) in canvas for column in range(left, right)):
            canvas[row, left] = "─" * (right - left - 1) + ("▷" if kind == "indirect" else "▶")
        else:
            listed.append(f"{nodes[parent].name}\0→\0{nodes[child].name}")  # which `wrap` does not part
    lines = [""] * (max(canvas)[0] + 1)
    for (row, column), text in sorted(canvas.items()):
        lines[row] = _padded(lines[row], column) + text
    below = [line.replace("\0", " ") for line in wrap(f"and {', '.join(listed)}", screen.width)]
    return [*lines, "", *below] if listed else lines


def _paint(canvas: _Canvas, margin: int, boxes: Sequence[list[str]], arcs: Sequence[Arc]) -> dict[int, _Spot]:
    """Puts boxes and their wires on the canvas, to the right of a margin, and returns where each heading is."""
    layers = arrange([len(box[0]) for box in boxes], arcs)
    top, headings = 0, {}
    starts: dict[int, int] = {}  # the column at which a wire leaves each box or dummy node
    for layer, below in zip(layers, [*layers[1:], []], strict=True):
        wires, exits = connect(starts, layer)
        for line in draw_wires(wires):
            canvas[top, margin] = line.rstrip()
            top += 1
        starts = {number: exits[number] for slot in below for number, _ in slot.sources}
        height = max(len(boxes[slot.number]) for slot in layer if slot.number < len(boxes))
        for number, left, _, _ in layer:
            lines = list(boxes[number]) if number < len(boxes) else []
            if number in starts:
                canvas |= {(top + row, margin + starts[number]): "│" for row in range(len(lines), height)}
            if lines:
                headings[number] = top + 1, margin + left
                if number in starts:
                    edge, at = lines[-1], starts[number] - left
                    lines[-1] = edge[:at] + _TEES[edge[at]] + edge[at + 1 :]
            canvas |= {(row, margin + left): line for row, line in enumerate(lines, top)}
        top += height
    return headings


def _box(node: Node, arrivals: int, screen: Screen) -> list[str]:
    *corners, edge, side = tuple("╔╗╚╝═║" if node.mark else _FRAMES[node.role])
    small = [screen.styled(line, "dim") for line in wrap(node.description, 24, max_lines=2, placeholder="…")]
    rows = [_heading(node, screen), *small, *_beliefs(node, *_label_widths([node]), _BOX_BAR, screen)]
    # An odd width has a middle. Each arriving arc needs a column, even if every other one is taken by a passing line.
    inner = max(2 * arrivals - 1, *map(_width, rows)) | 1
    rule = edge * (inner + 2)
    return [rule.join(corners[:2]), *(f"{side} {_padded(row, inner)} {side}" for row in rows), rule.join(corners[2:])]


def _heading(node: Node, screen: Screen) -> str:
    words = [word for word in (node.role, node.mark) if word not in ("", "chance")]
    mark = f" ({', '.join(words)})" if words else ""
    return screen.styled(node.name, "bold") + screen.styled(mark, _COLOURS[node.mark])


def _label_widths(nodes: Sequence[Node]) -> tuple[int, int]:
    beliefs = [belief for node in nodes for belief in node.beliefs]
    return max((cell_len(b.label) for b in beliefs), default=0), max((len(b.text) for b in beliefs), default=0)


def _beliefs(node: Node, label_cells: int, text_cells: int, bar_cells: int, screen: Screen) -> Iterator[str]:
    for label, number, probability in node.beliefs:
        *above, last = chop_cells(label, label_cells)
        line = f"{_padded(last, label_cells)} {number:>{text_cells}}"
        if probability is not None and bar_cells > 0:
            line += " " + _padded(screen.styled(bar(probability, bar_cells), _COLOURS[node.mark]), bar_cells)
        yield from (*above, line)


def _listing(nodes: Sequence[Node], arcs: Sequence[Arc], screen: Screen) -> Iterator[str]:
    """The nodes as a list, each with its parents and its beliefs."""
    parents: list[list[str]] = [[] for _ in nodes]
    for arc in arcs:
        parents[arc.child].append(nodes[arc.parent].name + (" (indirectly)" if arc.kind == "indirect" else ""))
    label_cells, text_cells = _label_widths(nodes)
    label_cells = max(min(label_cells, 32, screen.width - text_cells - 3), 2)
    bar_cells = min(_LIST_BAR, screen.width - label_cells - text_cells - 4)
    for node, names in zip(nodes, parents, strict=True):
        line = _heading(node, screen)
        for index, name in enumerate(names):
            word = ("← " if index == 0 else "") + name + ("," if index < len(names) - 1 else "")
            if _width(f"{line} {word}") > screen.width:
                yield line
                line = "   "
            line += " " + screen.styled(word, "dim")
        yield line
        yield from (f"  {row}" for row in _beliefs(node, label_cells, text_cells, bar_cells, screen))


def _width(text: str) -> int:
    """The cells that text fills on a terminal, where its colours fill none."""
    return cell_len(re.sub(r"\x1b\[[0-9;]*m", "", text))


def _padded(text: str, cells: int) -> str:
    return text + " " * (cells - _width(text))
