"""Cuts delimited text into whole records, and those into columns of cells.

The work is done on offsets, in numpy, and only a column's distinct texts ever become strings. That is as quick as
Arrow's reader, whose import alone takes longer than reading 20,000 cases.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from bayescli import limits
from bayescli.arrays import Array, Bools, Codes
from bayescli.data.columns import Cells, coded
from bayescli.data.layout import Blocks, Chunk, Layout
from bayescli.errors import InputError, LimitError, counted
from bayescli.spreadsheet import quoted
from bayescli.tuples import NamedTuple

_QUOTE, _NEWLINE = b'"\n'
_QUOTE_REMEDY = 'close it; within quotes, write " as ""'
_BLOCK_CELLS = 2**16  # that are encoded at once, as many as stay in the processor's cache
_LONGEST_HASHED = 64  # bytes
_PADDING = np.array([2**64 - 256**count for count in range(9)], np.uint64)  # past so many bytes; UTF-8 has no 0xFF
_ONES = np.uint64(0x0101010101010101)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # the multiplier of Fibonacci hashing


class Grid(NamedTuple):
    """Records of delimited text, each as wide as the header."""

    text: bytes
    edges: Codes  # (columns + 1) x records: the offset just before each cell, and last that of the line feed

    def head(self, count: int) -> Grid:
        return Grid(self.text[: self.edges[-1, count - 1] + 1 if count else 0], self.edges[:, :count])

    def columns(self, indices: Sequence[int]) -> Iterator[Cells]:
        """Dictionary encoding of the columns at some indices."""
        count, padded = self.edges.shape[1], self.text + bytes(_LONGEST_HASHED)
        step = max(1, _BLOCK_CELLS // max(1, count))
        for first in range(0, len(indices), step):
            block = np.array(indices[first : first + step])
            starts = self.edges[block].astype(np.intp) + 1
            ends = self.edges[block + 1]
            codes, models = _equal_cells(padded, starts, ends - starts)
            texts = _texts(padded, starts.take(models), ends.take(models))
            bounds = np.searchsorted(models, np.arange(len(block) + 1) * count).tolist()
            for column, (start, end) in zip(codes, pairwise(bounds), strict=True):
                yield _unquoted(column - start, texts[start:end])


def _equal_cells(data: bytes, starts: Codes, lengths: Codes) -> tuple[Codes, Codes]:
    """Groups equal cells by a hash table for each row of `starts`. Returns each cell's group, and one cell of each.

    A cell that differs from the one that holds its slot, or is very long, is a group by itself.
    """
    count = -(-min(lengths.max(initial=1), _LONGEST_HASHED) // 8)  # of the words of eight bytes in a key
    windows = np.ndarray(len(data) - _LONGEST_HASHED, f"V{8 * count}", data, strides=(1,))  # one at every offset
    words = windows[starts].view("<u8").reshape(*starts.shape, count)
    keys: list[Array] = [words[..., n] | _PADDING.take(lengths - 8 * n, mode="clip") for n in range(count)]
    hashes = keys[0] * _GOLDEN
    for key in keys[1:]:
        hashes ^= key
        hashes *= _GOLDEN
    bits = starts.shape[1].bit_length()
    slots = (hashes >> np.uint64(64 - bits)).view(np.int64)
    slots += (np.arange(len(starts)) << bits)[:, None]
    cells, table = np.arange(starts.size).reshape(starts.shape), np.empty(len(starts) << bits, np.intp)
    table[slots] = cells
    holders = table.take(slots)
    is_alone = lengths >= _LONGEST_HASHED
    for key in keys:
        is_alone |= key.take(holders) != key
    np.copyto(holders, cells, where=is_alone)
    models = np.flatnonzero(holders == cells)
    groups = np.empty(starts.size, np.int32)
    groups[models] = np.arange(len(models))
    return groups.take(holders), models


def _texts(data: bytes, starts: Codes, ends: Codes) -> list[str]:
    """The strings between some offsets. Gathered and decoded together, they take half the time."""
    lengths = ends + 1 - starts
    bounds = lengths.cumsum()
    gathered = np.frombuffer(data, np.uint8).take(np.arange(lengths.sum()) + (ends + 1 - bounds).repeat(lengths))
    gathered[bounds - 1] = ord("\r")  # which the decoder has taken out of the text
    return str(gathered.data, "utf-8").split("\r")[:-1]


def _unquoted(codes: Codes, texts: list[str]) -> Cells:
    """A column without its quotes, and with each text only once."""
    if '"' in "".join(texts):
        texts = [_without_quotes(text) if text.startswith('"') else text for text in texts]
    if len(set(texts)) == len(texts):
        return Cells(codes, texts)
    distinct = coded(texts)
    return Cells(distinct.codes.take(codes), distinct.texts)


def _without_quotes(cell: str) -> str:
    if cell.count('"') == 2:  # nearly always, and several times quicker
        return cell.replace('"', "")
    return re.sub(r'\A"([^"]*(?:""[^"]*)*)"', lambda found: found[1].replace('""', '"'), cell)


def whole_records(blocks: Blocks, separator: str, name: str, line: int, size: int) -> Iterator[Chunk]:
    """Chunks of about `size` bytes, or less where a pipe pauses. With no separator, a line is a record."""
    held: list[bytes] = []
    count, enough, paused = 0, size, False
    for block in chain(_at_most(size // 2 + 1, blocks), [b""]):
        held.append(block)
        count += len(block)
        if block and count < enough:
            continue
        data = b"".join(held)
        end = _last_end(data, separator)
        if end or not (block or paused):
            paused = not block
            yield Chunk(data[:end], line, end, paused)
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8, end) == _NEWLINE))
        held, count = [data[end:]], len(data) - end
        enough = max(size, 2 * count)  # so that a long record is not searched again for every block
        if count > limits.CASE_BYTES:
            message = f"{name}:{line}: this case is longer than the limit of {limits.CASE_BYTES >> 20} MB"
            raise LimitError("case-size", message, "look for a quote that is never closed")
    if count:
        raise InputError("cases", f"{name}:{line}: a quote is never closed", _QUOTE_REMEDY)


def _at_most(size: int, blocks: Blocks) -> Blocks:
    for block in blocks:
        yield from (block[start : start + size] for start in range(0, len(block) or 1, size))


def _last_end(data: bytes, separator: str) -> int:
    """The offset just past the last whole record, or 0."""
    end = data.rfind(b"\n")
    if separator and b'"' in data:
        is_within = _within_quotes(data, separator)
        while end >= 0 and is_within[end]:
            end = data.rfind(b"\n", 0, end)
    return end + 1


def _within_quotes(data: bytes, separator: str) -> Bools:
    """Which bytes lie within a quoted cell."""
    text = np.frombuffer(data, np.uint8)
    is_quote = text == _QUOTE
    is_within = _running_parity(is_quote)
    starts_cell = is_quote | (text == ord(separator)) | (text == _NEWLINE)
    if ((is_quote & is_within)[1:] & ~starts_cell[:-1]).any():
        # A quote within a cell, as in 5" disk, opens nothing, so counting them will not do.
        is_within[:] = False
        for cell in _quoted_cells(data, separator):
            is_within[cell.start() : cell.end()] = True
    return is_within


def _running_parity(flags: Bools) -> Bools:
    """`np.logical_xor.accumulate`, but eight flags at a time. Multiplying a word by 1, 1, ... sums up its bytes."""
    sums = np.append(flags, np.zeros(-len(flags) % 8, bool)).view("<u8") * _ONES
    sums[1:] ^= np.bitwise_xor.accumulate(sums[:-1] >> np.uint64(56)) * _ONES
    return np.asarray(sums & _ONES).view(bool)[: len(flags)]


def _quoted_cells(data: bytes, separator: str) -> Iterator[re.Match[bytes]]:
    """A match for each quoted cell. The closing quote is optional, so that nothing backtracks."""
    return re.finditer(rb'"(?<![^%b\n]")[^"]*(?:""[^"]*)*"?' % separator.encode(), data)


def _refuse_stray_quote(layout: Layout, record: bytes, line: int) -> None:
    """Stops at a record of several lines that is really several cases, run together by a quote that is just text."""
    separator = layout.separator.encode()
    whole_rows = all(row.count(separator) == len(layout.columns) - 1 for row in record.split(b"\n") if row)
    for cell in _quoted_cells(record, layout.separator):
        if b"\n" not in cell[0]:
            continue
        closes_mid_cell = record[cell.end() :].lstrip(b" ")[:1] not in (b"", separator)
        ditto_mark = cell[0][1:2] in (separator, b"\n")
        # Commas and semicolons are common in prose, so there whole rows could be chance.
        if closes_mid_cell or (whole_rows and (ditto_mark or separator in b"\t|")):
            last = line + record.count(b"\n")
            message = f"{layout.place(line)}: a quote runs on to line {last}, which would make one case of several"
            raise InputError("cases", message, _QUOTE_REMEDY)


def split(layout: Layout, data: bytes, first_line: int) -> tuple[Grid, Codes, Codes, int]:
    """Finds the cells of some records, and drops those records that are empty or are comments.

    Returns the rest; the line on which each starts; the lines of the empty ones; and how many of those dropped
    could have been meant as cases.
    """
    separator, width, text = layout.separator, len(layout.columns), np.frombuffer(data, np.uint8)
    is_end = text == _NEWLINE
    newlines = np.flatnonzero(is_end)
    is_end |= text == ord(separator)
    if b'"' in data:
        is_end &= ~_within_quotes(data, separator)
    marks, ends = np.flatnonzero(is_end), newlines[is_end[newlines]]  # of the cells, and of the records
    starts = np.append(0, ends + 1)[:-1]
    lines, last_lines = first_line + np.searchsorted(newlines, [starts, ends])
    for record in np.flatnonzero(last_lines > lines).tolist():
        _refuse_stray_quote(layout, data[starts[record] : ends[record]], int(lines[record]))

    filler = f"{separator} \t\n".encode()
    suspects = np.flatnonzero(np.isin(text[starts], list(filler)) & np.isin(text[ends - 1], list(filler)))
    spans = zip(suspects.tolist(), starts[suspects].tolist(), ends[suspects].tolist(), strict=True)
    empty = [record for record, start, end in spans if not data[start:end].strip(filler)]
    widths = np.diff(np.searchsorted(marks, ends), prepend=-1)
    if not empty and (widths == width).all():
        edges = np.empty((width + 1, len(ends)), np.int32)
        edges[0], edges[1:] = starts - 1, marks.reshape(-1, width).T
        return Grid(data, edges), lines, lines[:0], 0

    records = [data[start : end + 1] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    for record in empty:
        records[record] = b""
    for record in np.setdiff1d(np.flatnonzero(widths != width), empty).tolist():
        records[record] = _mended(layout, records[record][:-1].decode(), int(lines[record])).encode()
    kept = lines[[bool(record) for record in records]]
    blank_lines = int((widths[empty] == 1).sum()) if width > 1 else 0
    return split(layout, b"".join(records), first_line)[0], kept, lines[empty], len(lines) - len(kept) - blank_lines


def _mended(layout: Layout, record: str, line: int) -> str:
    """A record of the wrong width without its spare separators, or nothing for a comment. A ragged row is refused."""
    separator, width = layout.separator, len(layout.columns)
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.CASE_BYTES))
    for is_padded in (False, True):
        cells = next(csv.reader([record], delimiter=separator, skipinitialspace=is_padded))
        if not any(layout.columns[len(cells) :]) and not "".join(cells[width:]).strip():
            cells = (cells + [""] * width)[:width]
            if not "".join(cells).strip(f"{separator} \t"):  # it had quotes, so it is a case
                return separator.join(['""'] * width) + "\n"
            return separator.join([quoted(cell, separator) for cell in cells]) + "\n"
    if _is_comment(record, separator):
        return ""
    raise _ragged(layout.place(line), len(cells), width, separator)


def _is_comment(record: str, separator: str) -> bool:
    """Whether a record is a comment, as `# the end` is, or a Markdown fence. `#2,false` is a case that lacks a cell."""
    if "\n" in record or not re.match(r"#(?! ?\d)|```", record):
        return False
    return record.startswith("# ") or separator not in record


def _ragged(place: str, count: int, width: int, separator: str) -> InputError:
    mark = "a tab" if separator == "\t" else f"`{separator}`"
    message = f"{place}: this row has {counted(count, 'cell')}, and the header has {width}"
    if count > width:
        return InputError("ragged", message, f"put quotes around a cell that holds {mark}")
    return InputError("ragged", message, f"put {mark} between every two cells, even blank ones")
