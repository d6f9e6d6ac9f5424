"""Parses a chunk of any kind of table into columns of cells."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayescli.arrays import Codes
from bayescli.data.columns import Cells, coded
from bayescli.data.delimited import Grid, split
from bayescli.data.layout import Chunk, Layout
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa


class Records(NamedTuple):
    """The cases of a chunk. A column is parsed when it is first asked for."""

    layout: Layout
    data: Grid | pa.RecordBatch | list[list[str]]  # with nothing in it but the cases
    lines: Codes  # on which each case starts
    columns: dict[int, Cells]  # those parsed so far, by their indices in the layout
    empty: Codes = np.zeros(0, np.intp)  # the lines of the rows that hold nothing at all
    skipped: int = 0  # empty rows and comments, which could have been meant as cases

    def read(self, indices: Iterable[int]) -> list[Cells]:
        """The columns at some indices. Several at once are quicker than one by one."""
        indices = list(indices)
        new = [index for index in dict.fromkeys(indices) if index not in self.columns]
        if isinstance(self.data, Grid):
            self.columns.update(zip(new, self.data.columns(new), strict=True))
        elif isinstance(self.data, list):
            self.columns.update({index: coded(row[index] for row in self.data) for index in new})
        else:
            from bayescli.data.arrow import cells_of

            self.columns.update({index: cells_of(self.data.column(index)) for index in new})
        return [self.columns[index] for index in indices]

    def column(self, index: int) -> Cells:
        return self.columns.get(index) or self.read([index])[0]

    def every_column(self) -> list[Cells]:
        return self.read(range(len(self.layout.columns)))

    def head(self, count: int) -> Records:
        """The first few cases."""
        if count == len(self.lines):
            return self
        data = self.data.head(count) if isinstance(self.data, Grid) else self.data[:count]
        return Records(self.layout, data, self.lines[:count], {})


def parse(layout: Layout, chunk: Chunk) -> Records:
    """A chunk's cases. This is a pure function, so any worker can run it."""
    if layout.kind == "delimited":
        grid, lines, empty, skipped = split(layout, chunk.data, chunk.line)
        return Records(layout, grid, lines, {}, empty, skipped)
    if layout.kind == "arrow":
        return Records(layout, chunk.data, chunk.line + np.arange(chunk.size), {})
    if layout.kind == "json":
        from bayescli.data.json_lines import read_row

        rows = [read_row(layout, line, number) for number, line in enumerate(chunk.data.splitlines(), chunk.line)]
    else:
        rows = [row if "".join(row).strip() else None for row in chunk.data]
    lines, is_empty = chunk.line + np.arange(len(rows)), np.array([row is None for row in rows], bool)
    skipped = int(is_empty.sum()) if layout.kind == "workbook" else 0
    return Records(layout, [row for row in rows if row is not None], lines[~is_empty], {}, lines[is_empty], skipped)


def blank_records(layout: Layout, count: int, column: int | None, texts: Sequence[str]) -> Records:
    """Cases to add to a table, in which every cell is blank but for these texts in one column."""
    if layout.kind == "arrow":
        from bayescli.data.arrow import blank_batch

        return Records(layout, blank_batch(layout.schema, count, column, texts), np.zeros(count, np.intp), {})
    rows = [[text if index == column else "" for index in range(len(layout.columns))] for text in texts]
    return Records(layout, rows, np.zeros(count, np.intp), {})
