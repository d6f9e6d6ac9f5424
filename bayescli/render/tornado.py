"""How a sensitivity analysis is written out: as a table, or for people as a tornado chart in text."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from textwrap import wrap
from typing import TYPE_CHECKING

from bayescli.errors import printable
from bayescli.numeric import format_for_people, widen
from bayescli.render.cells import Cell, format_legibly
from bayescli.render.output import Output
from bayescli.render.tables import write_table
from bayescli.render.terminal import Screen, in_columns

if TYPE_CHECKING:
    from bayescli.analysis.sensitivity import Sensitivity
    from bayescli.arrays import Array

CHARTED = 10  # entries in a tornado chart, unless more are asked for

_ENTRY_COLUMNS = ("entry", "value", "derivative", "low", "high")
_PAGE = 2**13  # rows
_LEAST_CHART, _MOST_CHART, _LEAST_NAME = 17, 41, 16  # cells


def write_sensitivity(output: Output, result: Sensitivity, charted: int = CHARTED) -> None:
    """Writes the entries as a table; or for people, the first few as a tornado chart, and the policy's flips."""
    if output.format == "text":
        output.write(_tornado_chart(result, charted, output.screen))
        if result.flips:
            output.lines(["", *_flip_lines(result, charted)])
        return

    *numbers, elasticities, _ = result.columns
    table: list[Sequence[Cell] | Array] = [result.names, *numbers]
    for side in zip(*result.flips, strict=True):
        table.append([flip and flip.value for flip in side] + [None] * (len(result.names) - len(side)))
    table.append(elasticities)
    columns = [*_ENTRY_COLUMNS, *(("flips_below", "flips_above") if result.flips else ()), "elasticity"]
    pages = ([column[start : start + _PAGE] for column in table] for start in range(0, len(result.names), _PAGE))
    write_table(output.stream, output.format, columns, pages, title=result.query)


def _flip_lines(result: Sensitivity, top: int) -> list[str]:
    lines = []
    for entry, (value, choice) in result.nearest_flips()[:top]:
        change = f"{entry.name} {'rises above' if value > entry.value else 'falls below'} {format_legibly(value)}"
        given = f" given {choice.given}" if choice and choice.given else ""
        lines.append(f"  {change}: {choice.decision}={choice.choice}{given}" if choice else f"  {change}")
    return ["The best policy changes if", *lines] if lines else ["No change to one of these alters the best policy."]


def _tornado_chart(result: Sensitivity, top: int, screen: Screen) -> str:
    """A table of the first entries, each with a bar around the answer if there is room for one."""
    title = screen.styled(f"{printable(result.query)} = {format_for_people(result.answer)}", "bold")
    entries = [entry for entry in result.assumptions(top) if entry.derivative]
    if not entries:
        return f"{title}\n\nNo entry moves this answer.\n"
    rows = [list(_ENTRY_COLUMNS)]
    for entry in entries:
        numbers = entry.value, entry.derivative, entry.low, entry.high
        rows.append([printable(entry.name), *("" if each is None else format_legibly(each) for each in numbers)])
    longest_name, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    room = screen.width - sum(widths) - 2 * len(_ENTRY_COLUMNS)
    name_width = min(longest_name, max(room - _LEAST_CHART, _LEAST_NAME))
    half = (min(room - name_width, _MOST_CHART) - 1) // 2
    bars, legend = [""] * len(rows), []
    if half >= _LEAST_CHART // 4 and (widest := abs(widen(entries[0].swing))):
        lengths = [ceil(round(abs(widen(entry.swing)) / widest * half, 6)) for entry in entries]
        sides = [(" " * (half - length), screen.styled("█" * length, "cyan")) for length in lengths]
        bars = [f"±{format_legibly(widest, 3)}".center(2 * half + 1), *(f"{gap}{bar}┃{bar}" for gap, bar in sides)]
        legend.append("█ the answer as the entry, or its odds, moves by a tenth")
    wrapped = []
    for (name, *cells), bar in zip(rows, bars, strict=True):
        *above, last = wrap(name, name_width, subsequent_indent="  ", break_on_hyphens=False)
        wrapped += [*([line, *[""] * len(_ENTRY_COLUMNS)] for line in above), [last, *cells, bar]]
    lines = in_columns(wrapped)
    lines[0] = screen.styled(lines[0], "bold")
    is_cut = len(entries) == top or (len(result.names) < result.total and result.columns[1, -1] != 0)
    legend.append(f"{len(entries):,} of {result.total:,} entries")
    if len(entries) < result.total:
        legend[-1] += "; --top lists more" if is_cut else "; the rest repeat these, or have no effect"
    return "\n".join([title, "", *lines, "", *(screen.styled(line, "dim") for line in legend), ""])
