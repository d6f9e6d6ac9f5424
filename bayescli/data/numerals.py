"""Numbers written as text, and the one decimal mark that a whole table has.

`0,5` shows its mark. `1,250` is *ambiguous*: it is a number under either mark, but not the same one.
The mark depends only on the order of the cells, and never on where a chunk ends.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from math import isfinite, nan

import numpy as np

from bayescli.arrays import Codes, Floats
from bayescli.data.columns import Cells, TypedCell
from bayescli.data.layout import Chunk, Layout
from bayescli.data.records import parse
from bayescli.errors import InputError
from bayescli.tuples import NamedTuple

_LOOKAHEAD = 10_000  # lines after an ambiguous number, within which another must show the mark
_OTHER = {".": ",", ",": "."}
_NUMERALS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
        rf"|[1-9]\d{{0,2}}([{other}' \xa0\u202f’])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?)",
        re.ASCII,
    )
    for mark, other in _OTHER.items()
}
_AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d{0,2}[,.]\d{3}", re.ASCII)
_REMEDY = "say which mark the file has, with --decimal point or --decimal comma"


def spelling(text: str, mark: str) -> str | None:
    """A number as Python spells it, if the text is one under this decimal mark."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if not (found := _NUMERALS[mark].fullmatch(text)):
        return None
    return (text.replace(found[1], "") if found[1] else text).replace(",", ".")


def given_mark(layout: Layout) -> str:
    return {"point": ".", "comma": ",", None: ""}[layout.options.decimal]


def _customary_mark(layout: Layout) -> str:
    """The mark that goes with a kind of file. Tabs and workbooks are used with both."""
    if layout.kind in ("json", "arrow"):
        return "."
    return {",": ".", ";": ","}.get(layout.separator, "")


def shown_mark(text: str, layout: Layout) -> str:
    """The decimal mark that a cell shows, if any. `1.250` shows a point only where points are customary."""
    if isinstance(text, TypedCell) or ("." not in text and "," not in text):
        return ""
    marks = [mark for mark in _OTHER if spelling(text, mark)]
    if len(marks) == 2:
        return "." if "." in text and _customary_mark(layout) == "." else ""
    return marks[0] if marks else ""


def _is_ambiguous(text: str) -> bool:
    return not isinstance(text, TypedCell) and bool(_AMBIGUOUS.fullmatch(text.strip()))


class _Clue(NamedTuple):
    line: int
    column: int
    text: str
    mark: str  # none, if the number is ambiguous


def with_decimal_mark(layout: Layout, chunks: Iterable[Chunk], numeric: Collection[int]) -> Iterator[Chunk]:
    """The chunks, each told the mark of the first number in the `numeric` columns to show one.

    Chunks from an ambiguous number onwards are held back until then.
    """
    mark = given_mark(layout)
    held: list[Chunk] = []
    doubt: _Clue | None = None
    for chunk in chunks:
        held.append(chunk)
        if numeric and not mark:
            clues = sorted(_clues(layout, chunk, numeric))
            doubt = doubt or next((clue for clue in clues if not clue.mark), None)
            shown = next((clue for clue in clues if clue.mark), None)
            if doubt and (shown or chunk).line > doubt.line + _LOOKAHEAD:
                break
            mark = shown.mark if shown else ""
        if mark or not doubt:
            yield from (each._replace(decimal_mark=mark) for each in held)
            held.clear()
    if doubt and not mark:
        raise _ambiguity(layout, doubt.line, doubt.text)


def _clues(layout: Layout, chunk: Chunk, numeric: Collection[int]) -> Iterator[_Clue]:
    """In each column, the first ambiguous number and the first that shows a mark."""
    records, blanks = parse(layout, chunk), layout.blanks
    for column, cells in zip(numeric, records.read(numeric), strict=True):
        if not _has_marks(cells.texts):
            continue
        ambiguous = False
        for case, code in enumerate(cells.codes.tolist()):
            if (text := cells.texts[code]).strip() in blanks:
                continue
            if mark := shown_mark(text, layout):
                yield _Clue(int(records.lines[case]), column, text, mark)
                break
            if not ambiguous and (ambiguous := _is_ambiguous(text)):
                yield _Clue(int(records.lines[case]), column, text, "")


def _has_marks(texts: Sequence[str]) -> bool:
    numbers = [text for text in texts if not isinstance(text, TypedCell)]
    written = "".join(numbers)
    if ".." in written or "<" in written or ">" in written:  # the names of bins
        written = "".join([text for text in numbers if ".." not in text and "<" not in text and ">" not in text])
    return "." in written or "," in written


def _ambiguity(layout: Layout, line: int, text: str) -> InputError:
    message = f"{layout.place(line)}: `{text.strip()}` could have a decimal mark or a thousands separator"
    return InputError("decimal", message, _REMEDY)


def read_numbers(cells: Cells, lines: Codes, layout: Layout, mark: str) -> tuple[Floats, Codes]:
    """A column as numbers, with NaN for a blank; and the cases that hold something else, which are NaN too.

    Unless the user gave the mark, a number that casts doubt on it stops the reading.
    """
    table = _plain_numbers(cells.texts, layout) if mark != "," else None
    if table is not None:
        return _by_case(table, cells, layout)
    mark = mark or "."
    table = np.array([_number(text, mark) for text in cells.texts], np.float64)
    values, wrong = _by_case(table, cells, layout)
    if not given_mark(layout):
        for case in wrong.tolist():
            if shown_mark(text := cells.text(case), layout) == _OTHER[mark]:
                usual = "points" if mark == "." else "commas"
                message = f"{layout.place(lines[case])}: `{text.strip()}` follows numbers that have decimal {usual}"
                raise InputError("decimal", message, f"correct it, or {_REMEDY}")
        # One stray `98,5` is too little to make `100.250` a thousand times larger, unless the separator agrees.
        if mark != _customary_mark(layout):
            for case in cells.where(lambda text: mark not in text and _is_ambiguous(text)).tolist():
                if not np.isnan(values[case]):
                    raise _ambiguity(layout, lines[case], cells.text(case))
    return values, wrong


def loose_numbers(cells: Cells, layout: Layout) -> tuple[Floats, Codes]:
    """As `read_numbers`, but with each cell read by itself: for finding out which columns hold numbers."""
    mark = given_mark(layout)
    table = _plain_numbers(cells.texts, layout) if mark != "," else None
    if table is None:
        table = np.array([_number(text, mark or shown_mark(text, layout) or _own_mark(text)) for text in cells.texts])
    return _by_case(table, cells, layout)


def _own_mark(text: str) -> str:
    return "," if "," in text else "."


def _plain_numbers(texts: Sequence[str], layout: Layout) -> Floats | None:
    """The quick way, for a column that Python reads just as `spelling` would with a decimal point."""
    blanks, written = layout.blanks, "".join(texts)
    if written.isascii() and "_" not in written:
        with suppress(ValueError):
            return np.array([nan if text in blanks else float(text) for text in texts], np.float64)
    return None


def _number(text: str, mark: str) -> float:
    spelt = spelling(text, "." if isinstance(text, TypedCell) else mark)
    return float(spelt) if spelt else nan


def _by_case(table: Floats, cells: Cells, layout: Layout) -> tuple[Floats, Codes]:
    """From the number of each distinct text to that of each case, and the cases that are neither that nor blank."""
    blanks, wrong = layout.blanks, np.zeros(len(table), bool)
    for code in np.flatnonzero(~np.isfinite(table)).tolist():
        table[code], wrong[code] = nan, cells.texts[code].strip() not in blanks
    if layout.options.na:  # a code such as -999 is blank however it is spelt
        codes = [_number(text, given_mark(layout) or _own_mark(text)) for text in layout.options.na]
        table[np.isin(table, list(filter(isfinite, codes)))] = nan
        table[[text.strip() in blanks for text in cells.texts]] = nan
    return table.take(cells.codes), np.flatnonzero(wrong.take(cells.codes))
