"""A picture in each of its forms: DOT and the images that Graphviz makes of it, Mermaid, and text."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from itertools import pairwise
from math import sqrt
from textwrap import shorten, wrap

from bayescli import limits
from bayescli.errors import LimitError
from bayescli.render.picture import Belief, Node, Picture
from bayescli.render.terminal import Screen, bar_length
from bayescli.tuples import NamedTuple

DIRECTIONS = ("TB", "LR", "BT", "RL")
FORMS = ("text", "svg", "png", "pdf", "dot", "mermaid")


class _Colours(NamedTuple):
    heading: str
    border: str
    bar: str


_COLOURS = {  # by a node's mark
    "": _Colours("#dfeaf7", "#7f9cc0", "#3f7fca"),
    "observed": _Colours("#fde5b4", "#c98a12", "#e3a008"),
    "evidence": _Colours("#fdf3dc", "#c98a12", "#e3a008"),
    "set": _Colours("#ead9f7", "#8b55b5", "#9b5fd0"),
}
_UTILITY = _Colours("#dcf2e3", "#4f9d69", "#4f9d69")
_FRAMES = {"chance": ' STYLE="ROUNDED"', "decision": ' BORDER="3"'}
_MERMAID_SHAPES = {"": "[{}]", "chance": "([{}])", "decision": "[{}]", "utility": "{{{}}}"}
_INK, _FAINT, _RULE, _TRACK = "#1f2933", "#616e7c", "#cbd2d9", "#edf0f3"
_FONT = "Helvetica,Arial,sans-serif"
_MERMAID_ARCS = {"plain": "-->", "cut": "-. cut .-x", "indirect": "-.->"}
_DOT_ARCS = {
    "plain": "",
    "cut": ' [style=dashed, color="#b9a0cf", arrowhead=tee]',
    "indirect": " [style=dotted, arrowhead=empty]",
}
_BAR_POINTS = 64
_MOST_PIXELS, _LONGEST_SIDE = 40e6, 30_000  # the second is near all that a PNG can be drawn on
_EASY_ARCS = 200  # with more, Graphviz is told to settle for a rougher layout


def draw(picture: Picture, form: str, screen: Screen | None = None) -> bytes:
    """The contents of a file in one of `FORMS`. Those that are text are in UTF-8; "text" itself suits the screen."""
    if form == "text":
        from bayescli.render.text_picture import text_picture

        return text_picture(picture, screen or Screen()).encode()
    if form == "mermaid":
        return _mermaid(picture).encode()
    if form == "dot":
        return _dot(picture).encode()
    return _image(picture, form)


def _dot(picture: Picture) -> str:
    """The picture in the DOT language, each node an HTML-like table."""
    effort = ", nslimit=2, nslimit1=2, mclimit=0.3, splines=line" if len(picture.arcs) > _EASY_ARCS else ""
    lines = [
        f'graph [fontname="{_FONT}", fontcolor="{_INK}", bgcolor=white, pad=0.2, nodesep=0.3, ranksep=0.45{effort}]',
        f'node [fontname="{_FONT}", fontcolor="{_INK}", fontsize=11, shape=plain]',
        f'edge [color="{_FAINT}", arrowsize=0.7]',
    ]
    placed = _is_placed(picture)
    if placed:  # the boxes keep their places relative to each other, moved apart until none overlaps
        splines = "line" if effort else "true"
        lines.append(f'graph [layout=neato, inputscale=72, overlap=scalexy, sep="+14", splines={splines}]')
    elif picture.direction:
        lines.append(f"graph [rankdir={picture.direction}]")
    caption = [f"<B>{_dot_text(line)}</B>" for line in wrap(picture.title, 80)]
    if picture.given:
        caption += map(_dot_text, wrap(f"given {picture.given}", 80))
    if caption:
        lines.append(f"graph [labelloc=t, fontsize=13, label=<{'<BR/>'.join(caption)}<BR/> >]")
    lines += [f"n{index} [{_dot_node(node)}]" for index, node in enumerate(picture.nodes)]
    if columns := picture.columns():
        lines.append(f"graph [rankdir={picture.direction or 'LR'}, nodesep=0.45]")
        lines += ["{rank=same; " + "; ".join(f"n{index}" for index in column) + "}" for column in columns]
        lines += [f"n{left[0]} -> n{right[0]} [style=invis]" for left, right in pairwise(columns)]
    lines += [f"n{arc.parent} -> n{arc.child}{_DOT_ARCS[arc.kind]}" for arc in picture.arcs]
    for index, node in enumerate(picture.nodes):
        if placed and node.position:
            lines.append(f'n{index} [pos="{node.position[0]:f},{-node.position[1]:f}!"]')
    return "digraph network {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _is_placed(picture: Picture) -> bool:
    """Whether the file gives every node a place of its own, and no direction was asked for."""
    positions = {node.position for node in picture.nodes}
    is_free = not picture.direction and not picture.columns()
    return is_free and None not in positions and 1 < len(positions) == len(picture.nodes)


@contextmanager
def _fontconfig_silenced() -> Iterator[None]:
    """The font library that comes with pygraphviz warns, from C, of every system setting that is newer than itself."""
    if sys.__stderr__ is None:  # as under pythonw
        yield
        return
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


@_fontconfig_silenced()
def _image(picture: Picture, form: str) -> bytes:
    """The picture as "svg", "png" or "pdf"."""
    from pygraphviz import AGraph  # type: ignore[import-untyped]

    if len(picture.nodes) > limits.DRAWN_VARIABLES or len(picture.arcs) > limits.DRAWN_ARCS:
        message = (
            f"the picture has {len(picture.nodes):,} variables and {len(picture.arcs):,} arcs, "
            f"and the limits are {limits.DRAWN_VARIABLES:,} and {limits.DRAWN_ARCS:,}"
        )
        raise LimitError("picture-size", message, "draw a part with --over, or use --to text or --to dot")
    graph = AGraph(string=_dot(picture))
    layout = "neato" if _is_placed(picture) else "dot"
    if form == "png":
        graph.layout(layout)
        width, height = (float(points) / 72 + 1 for points in graph.graph_attr["bb"].split(",")[2:])  # in inches
        dpi = min(144, sqrt(_MOST_PIXELS / width / height), _LONGEST_SIDE / max(width, height))
        graph.graph_attr["dpi"] = f"{dpi:.2f}"
    drawn: bytes = graph.draw(format=form, prog=None if graph.has_layout else layout)
    # A viewer would show the titles, which are our numbers for the nodes, as tooltips.
    return re.sub(rb"<title>[^<]*</title>\n", b"", drawn) if form == "svg" else drawn


def _dot_text(text: str) -> str:
    """Graphviz reads entities in a label, and then its own escapes, such as \\N for the node's name."""
    return escape(text).replace("\\", "\\\\").replace("]", "&#93;")


def _dot_node(node: Node) -> str:
    """In an influence diagram a utility is a diamond, a decision a heavy box, and a chance variable a round one."""
    if node.role != "utility" or node.table:  # a diamond round a table would be huge
        return f"label=<{_box(node)}>"
    lines = [f"<B>{_dot_text(node.name)}</B>", *(_dot_text(f"{belief.label} {belief.text}") for belief in node.beliefs)]
    style = f'shape=diamond, style=filled, fillcolor="{_UTILITY.heading}", color="{_UTILITY.border}", margin=0.03'
    return f"{style}, label=<{'<BR/>'.join(lines)}>"


def _box(node: Node) -> str:
    colours = _UTILITY if node.role == "utility" else _COLOURS[node.mark]
    small = wrap(shorten(node.description, 90, placeholder="…"), 30)
    if node.mark:
        small.append(f"({node.mark})")
    lines = [f'<FONT POINT-SIZE="9" COLOR="{_FAINT}">{_dot_text(line)}</FONT>' for line in small]
    heading = "<BR/>".join([f"<B>{_dot_text(node.name)}</B>", *lines])
    fill = "" if node.role == "chance" else f' BGCOLOR="{colours.heading}"'  # it would cover round corners
    rows = [f'<TR><TD{fill} CELLPADDING="5">{heading}</TD></TR>']
    if node.beliefs:
        beliefs = _borderless("".join(_row(belief, colours.bar) for belief in node.beliefs), 'CELLPADDING="2"')
        rows.append(f'<TR><TD CELLPADDING="3">{beliefs}</TD></TR>')
    if node.table:
        rows.append(f'<TR><TD CELLPADDING="5">{_dot_table(node.table)}</TD></TR>')
    frame = f'COLOR="{colours.border}"{_FRAMES.get(node.role, "")}'
    return f'<TABLE {frame} BGCOLOR="white" CELLBORDER="0" CELLSPACING="0">{"".join(rows)}</TABLE>'


def _dot_table(table: Sequence[Sequence[str]]) -> str:
    rows = []
    for index, row in enumerate(table):
        shade = "" if index else f' BGCOLOR="{_TRACK}"'
        cells = (f'<TD{shade}><FONT POINT-SIZE="10">{_dot_text(cell) or " "}</FONT></TD>' for cell in row)
        rows.append(f"<TR>{''.join(cells)}</TR>")
    return _borderless("".join(rows), f'CELLBORDER="1" CELLPADDING="3" COLOR="{_RULE}"')


def _row(belief: Belief, fill: str) -> str:
    cells = f'<TD ALIGN="LEFT">{_dot_text(belief.label)}</TD><TD ALIGN="RIGHT" WIDTH="46">{_dot_text(belief.text)}</TD>'
    if belief.probability is None:
        return f"<TR>{cells}</TR>"
    filled = bar_length(belief.probability, _BAR_POINTS)
    parts = "".join(
        f'<TD FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="9" BGCOLOR="{colour}"></TD>'
        for width, colour in ((filled, fill), (_BAR_POINTS - filled, _TRACK))
        if width
    )
    bar = _borderless(f"<TR>{parts}</TR>", f'CELLPADDING="0" FIXEDSIZE="TRUE" WIDTH="{_BAR_POINTS}" HEIGHT="9"')
    return f"<TR>{cells}<TD>{bar}</TD></TR>"


def _borderless(rows: str, attributes: str) -> str:
    return f'<TABLE BORDER="0" CELLSPACING="0" {attributes}>{rows}</TABLE>'


def _mermaid(picture: Picture) -> str:
    """The picture as a Mermaid flowchart, which Markdown viewers draw."""
    lines = []
    for index, node in enumerate(picture.nodes):
        mark, style = (f" ({node.mark})", f":::{node.mark}") if node.mark else ("", "")
        rows = [f"<b>{_mermaid_text(node.name)}</b>{mark}"]
        rows += [_mermaid_text(f"{belief.label} {belief.text}") for belief in node.beliefs]
        rows += [_mermaid_text(" · ".join(row)) for row in node.table]
        shape = _MERMAID_SHAPES[node.role].format(f'"{"<br>".join(rows)}"')
        lines.append(f"n{index}{shape}{style}")
    lines += [f"n{arc.parent} {_MERMAID_ARCS[arc.kind]} n{arc.child}" for arc in picture.arcs]
    for mark, colours in _COLOURS.items():
        if mark and any(node.mark == mark for node in picture.nodes):
            lines.append(f"classDef {mark} fill:{colours.heading},stroke:{colours.border},color:{_INK}")
    return "\n  ".join([f"flowchart {picture.direction or ('LR' if picture.columns() else 'TD')}", *lines]) + "\n"


def _mermaid_text(text: str) -> str:
    """A label is read as HTML and as Markdown, so any sign that could mean something is written by its number."""
    return re.sub(r"[!-$&-,/:-@\[-^`{-~]|(?<![^\W_])_|_(?![^\W_])|%(?=%)", lambda sign: f"#{ord(sign[0])};", text)
