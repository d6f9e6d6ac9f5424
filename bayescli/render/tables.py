"""Tables for programs and documents (TSV, CSV, JSON and Markdown).

Files of cases, which come as columns of numpy arrays, are written by `data.writing`. The two escape text alike, through
`spreadsheet`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, TextIO, cast

from bayescli.errors import printable
from bayescli.render.cells import PAGE_ROWS, Cell, Json, format_cell
from bayescli.spreadsheet import as_text, json_string, quoted
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    from bayescli.arrays import Array


def format_json(value: Json, exact: bool = False) -> str:
    """A value as one line of JSON. `json.dumps` will not do, since some numbers lie below the range of a double."""
    if value is None:
        return "null"
    if isinstance(value, str):
        return json_string(value)
    if isinstance(value, Mapping):
        fields = (f"{json_string(name)}: {format_json(item, exact)}" for name, item in value.items())
        return "{" + ", ".join(fields) + "}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(format_json(item, exact) for item in value) + "]"
    text = format_cell(value, exact)
    return json_string(text) if exact and isinstance(value, Fraction) else text


def _csv_text(text: str) -> str:
    return quoted(as_text(printable(text)))


def markdown_text(text: str) -> str:
    """Text with a backslash before every sign that Markdown could read as markup."""
    return re.sub(r"[\\`*\[\]<>|~&$!#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(text))


class _Dialect(NamedTuple):
    """How a format writes one row."""

    start: str
    separator: str
    end: str
    escape: Callable[[str], str]
    between: str = ""  # two rows


_DIALECTS = {
    "tsv": _Dialect("", "\t", "\n", printable),
    "csv": _Dialect("", ",", "\n", _csv_text),
    "json": _Dialect("[", ", ", "]", json_string, between=", "),
    "markdown": _Dialect("| ", " | ", " |\n", markdown_text),
}


def write_table(
    stream: TextIO,
    format: str,
    columns: Sequence[str],
    pages: Iterable[Iterable[Sequence[Cell] | Array]],
    *,
    exact: bool = False,
    title: str = "",
    header: bool = True,
) -> None:
    """Streams a table a page at a time, so that it need not fit in memory. JSON and Markdown show the title.

    A page is some rows, as its columns. In a column that is an array of numbers, NaN is a blank.
    """
    dialect = _DIALECTS[format]
    format_other = format_json if format == "json" else format_cell
    escape = lru_cache(8 * PAGE_ROWS)(dialect.escape)  # escaping is most of the work, and cells repeat

    def texts_of_array(numbers: Array) -> list[str]:
        import numpy as np

        known = numbers == numbers
        ordered, which = np.sort(numbers[known]), np.full(len(numbers), -1)  # np.unique has a slow import
        distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
        which[known] = np.searchsorted(distinct, numbers[known])
        texts: list[str] = np.array([*texts_of(distinct.tolist()), *texts_of([None])], object)[which].tolist()
        return texts

    def texts_of(column: Sequence[Cell] | Array) -> Iterable[str]:
        if not isinstance(column, Sequence):
            return texts_of_array(column)
        types = set(map(type, column))
        if types == {float}:
            # As `format_cell` would, but in one call for all the distinct numbers.
            distinct = tuple(set(column))
            texts = dict(zip(distinct, ("%.12g " * len(distinct) % distinct).split(), strict=True))
            texts[0.0] = "0"  # and not -0
            return map(texts.__getitem__, column)
        if types == {str}:
            names = cast(Sequence[str], column)
            return names if format == "tsv" and "".join(names).isprintable() else map(escape, names)
        return [escape(cell) if isinstance(cell, str) else format_other(cell, exact) for cell in column]

    def lines(page: Iterable[Sequence[Cell] | Array]) -> str:
        texts = zip(*map(texts_of, page), strict=True)
        between = dialect.end + dialect.between + dialect.start
        return dialect.start + between.join(map(dialect.separator.join, texts)) + dialect.end

    if format == "json":
        query = f'"query": {json_string(title)}, ' if title else ""
        stream.write(f'{{{query}"columns": {lines(zip(columns))}, "rows": [')
    elif header and format == "markdown":
        caption = f"{markdown_text(title)}\n\n" if title else ""
        stream.write(caption + lines((name, "---") for name in columns))
    elif header:
        stream.write(lines(zip(columns)))
    for index, page in enumerate(pages):
        stream.write((dialect.between if index else "") + lines(page))
    if format == "json":
        stream.write("]}\n")
