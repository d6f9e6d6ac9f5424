"""Reads a sheet of a workbook into memory, as rows of cells."""

import posixpath
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import IO
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile

import python_calamine as calamine

from bayescli import limits
from bayescli.data.columns import TypedCell, cell_text
from bayescli.data.header import Header, as_header, choose_header
from bayescli.errors import InputError, LimitError, suggest
from bayescli.model.names import Names

_FILLED_CELL = rb'<c r="%b%b"[^>/]*><[vif]'  # with a pattern for its column, and one for its row


def read_sheet(file: IO[bytes], name: str, sheet: str | None, known: Names) -> tuple[Header, list[list[str]]]:
    """The header of the sheet with that name, or else of the first that is not hidden; and the rows below it."""
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        shown = [each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible]
        sheet = sheet or next(iter(shown or book.sheet_names), "")
        if (index := Names(book.sheet_names).find(sheet)) is None:
            raise InputError("cases", f"{name} has no sheet `{sheet}`", suggest(sheet, book.sheet_names, "sheets"))
        _require_room(name, *_xlsx_extent(file, index))
        try:
            found = book.get_sheet_by_index(index, load_merged_cells=True)
            merged = found.merged_cell_ranges
        except calamine.MergedCellsNotSupported:  # in OpenDocument
            found, merged = book.get_sheet_by_index(index, load_merged_cells=False), []
    except calamine.CalamineError as error:
        message = f"{name} is an archive, or a workbook that cannot be read: {error}"
        raise InputError("file", message, "save the cases as .xlsx with no password, or as CSV") from None
    _require_room(name, found.total_height + 1, width := found.total_width + 1)
    values = found.to_python(skip_empty_area=False, preserve_errors=True)  # so #DIV/0! is text, as it is in CSV
    rows = [list(map(cell_text, row)) for row in values]
    margin = next((index for index, column in enumerate(zip(*rows, strict=True)) if any(column)), 0)
    rows = [row[margin:] for row in rows]
    filled = (as_header(row, known, line) for line, row in enumerate(rows, 1) if "".join(row).strip())
    header = choose_header(filled, f"{name} (--sheet {sheet})" if len(shown) > 1 else name, known)
    # Each cell of a merged block has the block's value. Titles stay in one cell.
    for (top, left), (bottom, right) in merged:
        if header.line <= top < len(rows) and margin <= left < width:
            block = slice(left - margin, right - margin + 1)
            for row in rows[top : bottom + 1]:
                row[block] = [rows[top][block.start]] * len(row[block])
    return header, rows[header.line :]


def _require_room(name: str, height: int, width: int) -> None:
    if height * width > limits.SHEET_CELLS:
        message = f"{name} has {height:,} rows by {width:,} columns, over the limit of {limits.SHEET_CELLS:,} cells"
        raise LimitError("sheet-size", message, "delete any stray cells far from the table, or save it as CSV")


def _xlsx_extent(file: IO[bytes], index: int) -> tuple[int, int]:
    """The rows and columns that a sheet's values span; or zeros, if it declares a small range or is not .xlsx.

    calamine allocates the whole rectangle before it tells its size, and aborts the process if it cannot.
    """
    height, width, block = 0, 0, b""
    with suppress(BadZipFile, LookupError, ParseError, zlib.error), ZipFile(file) as archive:
        sheet = fromstring(archive.read("xl/workbook.xml")).findall("{*}sheets/{*}sheet")[index]
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = [link.attrib["Target"] for link in links if link.get("Id") in sheet.attrib.values()]
        with archive.open(posixpath.join("/xl", targets[0])[1:]) as xml:
            while more := xml.read(2**20):
                block = block[-512:] + more  # so that no cell is cut in two
                declared = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', block[:4096])
                if declared and int(declared[2]) * _column_number(declared[1]) <= limits.SHEET_CELLS:
                    break
                # The declared range takes in cells that have only a format, so look for those with a value.
                if last := re.match(rb"(?s).*" + _FILLED_CELL % (rb"[A-Z]+", rb"(\d+)"), block):
                    columns = set(re.findall(_FILLED_CELL % (rb"([A-Z]+)", rb"\d+"), block))
                    height, width = int(last[1]), max(width, *map(_column_number, columns))
    return height, width


def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def number_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    """The indices of the columns in which every cell is a number or is empty."""

    def fits(text: str) -> bool:
        return not text or (isinstance(text, TypedCell) and text[-1].isdigit())

    return [index for index, column in enumerate(zip(*rows, strict=True)) if all(map(fits, column))]
