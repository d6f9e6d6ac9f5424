"""Writes cases a column at a time: as an Arrow record batch, or as CSV, TSV or JSON lines.

Each distinct value is formatted once. Text and Markdown are for people, so their rows are handed on to `render`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from bayescli.arrays import Array, Bools, Codes, Floats
from bayescli.data.columns import Cells, Column, Results, States, TypedCell
from bayescli.data.delimited import Grid
from bayescli.model.variables import Variable, state_values
from bayescli.numeric import format_number
from bayescli.spreadsheet import as_text, json_string, quoted
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa

    from bayescli.data.records import Records

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_MOST_COMBINED = 2048  # texts for a run of neighbouring columns
_NOT_JSON = ("nan", "-nan", "inf", "-inf")

# Bytes for CSV, TSV and JSON; a record batch for Parquet; a list of rows for text and Markdown.
Piece = Any
# For each case an index into a list of texts; or no indices, and a text for each case.
_Formatted = tuple[Codes | None, list[str]]


class Filled(NamedTuple):
    """A column that was read, with its blanks filled in."""

    cells: Cells
    kind: str  # the Arrow type that holds it now; empty if that is still its own


class CaseTable(NamedTuple):
    """A chunk of cases to be written: the columns of any records that were read, and then new ones."""

    names: Sequence[str]  # of the new columns
    columns: Sequence[Column]
    records: Records | None = None
    filled: Mapping[int, Filled] = {}  # in place of the records' columns at these indices

    def all_names(self) -> list[str]:
        return [*(self.records.layout.columns if self.records else ()), *self.names]

    def all_columns(self) -> list[Column]:
        columns: list[Column] = [*(self.records.every_column() if self.records else ()), *self.columns]
        for index, filled in self.filled.items():
            columns[index] = filled.cells
        return columns


def filled_column(
    records: Records, index: int, variable: Variable, values: Array, is_filled: Bools, mark: str
) -> Filled:
    """A column with the states or numbers in `values` where `is_filled`, spelt as its other cells are."""
    layout, cells = records.layout, records.column(index)
    own = str(layout.schema.field(index).type) if layout.schema else ""
    is_typed = index in layout.typed or any(isinstance(text, TypedCell) for text in cells.texts)
    codes, kind = cells.codes.astype(np.intp), ""
    if variable.continuous:
        codes[is_filled] = len(cells.texts) + np.arange(is_filled.sum())
        texts, kind = [f"{value:.12g}" for value in values[is_filled].tolist()], "double"
        if not is_typed and (mark == "," or (not mark and layout.separator == ";")):
            texts = [text.replace(".", ",") for text in texts]
    else:
        codes[is_filled] = len(cells.texts) + values[is_filled].astype(np.intp)
        texts = [as_text(state) if layout.separator else state for state in variable.states]
        if is_typed and variable.true_state is not None:
            words = ["true", "false"] if own == "bool" or {"true", "false"} & {*cells.texts} else ["1", "0"]
            texts = words[::-1] if variable.true_state else words
        elif is_typed:
            is_typed = bool(state_values(texts)) and "+" not in "".join(texts)
            kind = "double" if "." in "".join(texts) else ""
        elif variable.true_state is not None:
            spellings = {variable.find_state(text.strip()): text for text in reversed(cells.texts)}
            texts = [spellings.get(state, text) for state, text in enumerate(texts)]
    texts = list(map(TypedCell, texts)) if is_typed else texts
    return Filled(Cells(codes, [*cells.texts, *texts]), kind if is_typed else "string")


def record_batch(table: CaseTable) -> pa.RecordBatch:
    """States are categories and numbers are doubles. Columns that came with a type keep it."""
    from bayescli.data import arrow

    records = table.records
    if records and records.layout.kind == "arrow":
        batch: pa.RecordBatch = records.data
        schema = records.layout.schema
        for index, (cells, kind) in table.filled.items():
            batch, schema = arrow.with_column(batch, schema, index, cells, kind)
        return arrow.joined(batch, schema, arrow.record_batch(table.names, table.columns))
    columns = table.all_columns()
    for index, column in enumerate(columns):
        is_text = index in table.filled and table.filled[index].kind == "string"
        if records and index in records.layout.typed and isinstance(column, Cells) and not is_text:
            columns[index] = np.array([float(text or "nan") for text in column.texts]).take(column.codes)
    return arrow.record_batch(table.all_names(), columns)


def render(format: str, table: CaseTable) -> Piece:
    """The rows of a chunk, with no header. This is a pure function, so any worker can run it."""
    if format == "parquet":
        return record_batch(table)
    if format in _SEPARATORS:
        return _delimited(_SEPARATORS[format], table)
    if format == "json":
        return _json_lines(table.all_names(), table.all_columns())
    return list(zip(*(_values(column, format) for column in table.all_columns()), strict=True))


def header(format: str, names: Sequence[str]) -> bytes:
    """The line of column names, in the formats that have one."""
    if format not in _SEPARATORS:
        return b""
    separator = _SEPARATORS[format]
    return (separator.join([quoted(as_text(name), separator) for name in names]) + "\n").encode(errors="replace")


def _delimited(separator: str, table: CaseTable) -> bytes:
    """CSV or TSV. Cells that came from delimited text go out as they came; other text is kept from being a formula."""
    records, columns = table.records, table.columns
    formatted: list[_Formatted] = []
    grid = records.data if records and records.layout.separator == separator else None
    if isinstance(grid, Grid) and b'"' not in grid.text and not table.filled:
        # The lines that were read are already as they should be written.
        formatted.append((None, grid.text.decode().replace("\n", separator + "\r").split("\r")[:-1]))
    else:
        columns = table.all_columns()
    is_verbatim = records is None or records.layout.kind == "delimited"
    blank = '""' if len(table.all_names()) == 1 else ""  # an empty line would not be a case
    blocks = list(_blocks(columns))
    ends = [separator] * (len(blocks) - 1) + ["\n"]
    for column, end in zip(blocks, ends, strict=True):
        if isinstance(column, list):
            formatted.append((None, [(line or blank) + end for line in _number_lines(column, separator)]))
        elif is_verbatim and isinstance(column, Cells):
            formatted.append(_format(column, "", end, blank, lambda text: quoted(text, separator)))
        else:
            formatted.append(_format(column, "", end, blank, lambda text: quoted(as_text(text), separator)))
    return _joined(formatted)


def _blocks(columns: Sequence[Column]) -> Iterator[Column | list[Floats]]:
    """The columns, with neighbouring ones of numbers in a list."""
    for _, neighbours in groupby(columns, type):
        run = list(neighbours)
        numbers = [column for column in run if isinstance(column, np.ndarray)]
        yield from [numbers] if numbers else run


def _number_lines(columns: Sequence[Floats], separator: str) -> list[str]:
    """A line for each row of some finite numbers, with the fewest digits that read back as each. NaN is a blank.

    orjson writes a whole matrix at once, many times as fast as `repr`.
    """
    matrix = np.add(np.column_stack(columns), 0.0, order="C")  # which turns -0 into 0
    text = str(memoryview(orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY))[2:-2], "ascii")
    text = text.replace("null", "") if np.isnan(matrix).any() else text
    return text.replace(",", separator).split(f"]{separator}[") if len(matrix) else []


def _json_lines(names: Sequence[str], columns: Sequence[Column]) -> bytes:
    """An object for each case. A value that came as a number or a truth goes out as one."""

    def escape(text: str) -> str:
        return text if isinstance(text, TypedCell) and text not in _NOT_JSON else json_string(text)

    starts = [f"{json_string(name)}: " for name in names]
    starts[0] = "{" + starts[0]
    ends = [", "] * (len(columns) - 1) + ["}\n"]
    parts = zip(columns, starts, ends, strict=True)
    return _joined([_format(column, start, end, "null", escape) for column, start, end in parts])


def _format(column: Column, start: str, end: str, blank: str, escape: Callable[[str], str]) -> _Formatted:
    """A column's cells as text, each between `start` and `end`."""
    if isinstance(column, Cells):
        return column.codes, [start + (escape(text) if text else blank) + end for text in column.texts]
    if isinstance(column, States):
        if len(column.codes) and column.codes.min() < 0:
            return _format(Cells(column.codes.astype(np.intp) + 1, ["", *column.names]), start, end, blank, escape)
        return _format(Cells(column.codes, column.names), start, end, blank, escape)
    if isinstance(column, Results):
        codes, texts = _format_numbers(column.values, start, end, blank)
        if column.tiny:
            codes, texts = None, _in_full(codes, texts)
            for case, number in column.tiny.items():
                texts[case] = start + format_number(number) + end
        return codes, texts
    # Unlike results, data keep every digit.
    return None, [f"{start}{text or blank}{end}" for text in _number_lines([column], ",")]


def _format_numbers(numbers: Floats, start: str, end: str, blank: str) -> _Formatted:
    """Numbers to twelve digits, formatted by one call for the whole column."""
    codes: Codes | None = None
    # Formatting a number costs several times as much as sorting it, and posteriors often repeat.
    if len(set(numbers[:512].tolist())) < 500:
        numbers, codes = np.unique(numbers, return_inverse=True)
    template = f"{start.replace('%', '%%')}%.12g{end}\0"
    texts = (template * len(numbers) % tuple((numbers + 0.0).tolist())).split("\0")[:-1]
    for index in np.flatnonzero(np.isnan(numbers)).tolist():
        texts[index] = start + blank + end
    return codes, texts


def _joined(columns: Sequence[_Formatted]) -> bytes:
    """The rows of some formatted columns, as UTF-8."""
    runs = list(_combined(columns))
    count = len(runs[0][1] if runs[0][0] is None else runs[0][0])
    parts = [""] * (count * len(runs))
    for index, (codes, texts) in enumerate(runs):
        parts[index :: len(runs)] = _in_full(codes, texts)
    return "".join(parts).encode(errors="replace")


def _in_full(codes: Codes | None, texts: list[str]) -> list[str]:
    """A text for each case."""
    return texts if codes is None else np.array(texts, object).take(codes).tolist()


def _combined(columns: Sequence[_Formatted]) -> Iterator[_Formatted]:
    """Merges neighbouring columns that have few values, since the cost of a row is the number of its parts."""
    codes, texts = columns[0]
    for more_codes, more in columns[1:]:
        if codes is None or more_codes is None or len(texts) * len(more) > min(_MOST_COMBINED, len(codes) // 8):
            yield codes, texts
            codes, texts = more_codes, more
        else:
            codes = codes.astype(np.int16, copy=False) * len(more) + more_codes.astype(np.int16, copy=False)
            texts = [first + second for first in texts for second in more]
    yield codes, texts


def _values(column: Column, format: str) -> list[Any]:
    """A column as Python values, for a table that people read."""
    if isinstance(column, States | Cells):
        codes, texts = column
        return _in_full(codes, [*texts, ""])
    if isinstance(column, Results):
        return [column.tiny.get(case, value) for case, value in enumerate(_values(column.values, "text"))]
    convert = float if format == "text" else repr  # numbers are rounded only for people
    return ["" if number != number else convert(number) for number in column.tolist()]
