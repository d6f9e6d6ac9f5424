"""Finds a table's header, below any title or comments, and with it the separator."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from bayescli import limits
from bayescli.data.layout import Blocks
from bayescli.errors import InputError, LimitError, listing, suggest
from bayescli.model.names import Names
from bayescli.spreadsheet import from_text
from bayescli.text import not_text
from bayescli.tuples import NamedTuple

_SEPARATORS = ",\t;|"
_MOST_TITLES = 100


class Header(NamedTuple):
    """A row, read as if it were the header."""

    names: tuple[str, ...]
    known: int  # how many of its names are those looked for
    comment: bool
    line: int  # its last
    separator: str = ""
    end: int = 0  # the offset of the text after it
    titles: int = 0  # the rows above it that hold anything

    @property
    def wide(self) -> bool:
        """A title fills only its first cell."""
        return any(self.names[1:])


def as_header(cells: Sequence[str], known: Names, line: int) -> Header:
    names = tuple([column_name(cell, known) for cell in cells])
    hits = len({known.find(name) for name in names} - {None})
    return Header(names, hits, cells[0].startswith("#") and known.find(cells[0]) is None, line)


def column_name(cell: str, known: Names) -> str:
    """A header's cell with no padding or protective apostrophe, unless a known name has them."""
    forms = from_text(cell), cell, from_text(cell.strip()), cell.strip().lstrip("#").strip()
    return next((form for form in forms if known.find(form) is not None), forms[2])


def choose_header(rows: Iterable[Header], name: str, known: Names) -> Header:
    """The first row that names a known column.

    Only a comment or a lone cell gives way to a better row after it, so a case never displaces a header.
    Where no names are known, the header is the first row of several cells, or else the first of all.
    """
    best: Header | None = None
    seen: list[Header] = []
    titles = 0
    for row in rows:
        seen.append(row)
        if best and (row.known, not row.comment, row.wide) <= (best.known, not best.comment, best.wide):
            if not (row.comment and best.comment):
                break
        elif row.known or (not known.exact and row.wide and not row.comment):
            best = row
            if row.wide and not row.comment:
                break
        elif not row.comment and (titles := titles + 1) > _MOST_TITLES:
            break
    plain = [row for row in seen if not row.comment]
    if not best and plain and not known.exact:
        best = plain[0]
    if not best:
        raise no_known_column(name, max((row.names for row in plain), key=len, default=()), known)
    above = seen[: seen.index(best)]
    if above and _heads(above[-1], best):
        raise no_known_column(name, above[-1].names, known)
    return best._replace(titles=len(above))


def _heads(upper: Header, lower: Header) -> bool:
    """Whether a row is the real header, and the row under it a case that happens to hold a variable's name."""
    same_shape = upper.separator == lower.separator and len(upper.names) == len(lower.names)
    return same_shape and upper.line + 1 == lower.line and upper.wide and all(upper.names[1:]) and not upper.comment


def no_known_column(name: str, found: Sequence[str], known: Names) -> InputError:
    if not found:
        return InputError("cases", f"{name} has no header and no cases", "start it with a line of column names")
    if len(known.exact) == 1:
        (wanted,) = known.exact
        return InputError("cases", f"{name} has no column `{wanted}`", suggest(wanted, found, "columns"))
    message = f"no column of {name} is named after a variable: it has {listing(cell[:40] for cell in found)}"
    return InputError("cases", message, f"start it with a header that names some of {listing(known.exact)}")


class Opening:
    """The first lines of a stream of text, which are kept so that the stream can go on from any of them."""

    def __init__(self, blocks: Blocks, name: str) -> None:
        self._blocks, self._name, self._data = blocks, name, bytearray()

    def first_line(self) -> bytes:
        """The first that is not blank, or nothing."""
        start = 0
        while (line := self._line(start)).isspace():
            start += len(line)
        return line

    def rows(self, known: Names) -> Iterator[Header]:
        """Each row that holds anything, split at whichever separator gives the most known names, or the most cells."""
        number = end = 0
        while line := self._line(end):
            # A spreadsheet's heading may wrap within its quotes.
            while _ends_within_quotes(line) and line.count(b"\n") < 20 and (more := self._line(end + len(line))):
                line += more
            number, end = number + line.count(b"\n"), end + len(line)
            if b"\0" in line:
                raise not_text(self._name)
            if (text := line.decode()).strip(f"{_SEPARATORS} \n"):
                splits = [as_header(_split(text, s), known, number)._replace(separator=s, end=end) for s in _SEPARATORS]
                yield max(splits, key=lambda row: (row.known, len(row.names)))

    def stream_from(self, offset: int) -> Blocks:
        return chain([bytes(self._data[offset:])], self._blocks)

    def _line(self, start: int) -> bytes:
        while not (end := self._data.find(b"\n", start) + 1):
            if len(self._data) > limits.CASE_BYTES:
                message = f"{self._name} has no header and first row within the limit of {limits.CASE_BYTES >> 20} MB"
                raise LimitError("case-size", message, "start it with a line of column names, and shorten its rows")
            if (block := next(self._blocks, None)) is None:
                return b""
            self._data += block
        return bytes(self._data[start:end])


def _ends_within_quotes(line: bytes) -> bool:
    before = line.replace(b'""', b"").rpartition(b'"')[0]
    return line.count(b'"') % 2 == 1 and not line.startswith(b"#") and before[-1:] in _SEPARATORS.encode()


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
