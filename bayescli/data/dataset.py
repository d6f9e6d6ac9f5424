"""Opens a table of cases, from a file, a pipe or a data frame, as a stream of chunks that any worker can parse.

with open_dataset(path, known=names) as dataset:
    encoder = Encoder(dataset.layout, variables)
    for chunk in dataset.chunks(encoder.numeric):
        cases = encoder.encode(chunk)
"""

from __future__ import annotations

import os
import re
import select
import stat
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import BufferedIOBase, BytesIO, RawIOBase
from operator import attrgetter
from typing import IO, TYPE_CHECKING, Any, TypeVar

from bayescli.data.delimited import whole_records
from bayescli.data.header import Opening, choose_header, column_name, no_known_column
from bayescli.data.layout import Blocks, Chunk, Layout, ReadOptions
from bayescli.data.numerals import with_decimal_mark
from bayescli.engine.pool import Resources, run_with_progress
from bayescli.errors import InputError
from bayescli.model.names import Names
from bayescli.text import Decoder, not_text

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")

CHUNK_BYTES = 2**21
DEFAULT_OPTIONS = ReadOptions()
_BLOCK_BYTES = 2**20  # that are read at once
_LEAST_SHARE = 2**19  # of a small file, for one core
_NARROW_COLUMNS = 16
_CELL_BYTES = 4  # about what a cell would take as text
_LEAST_ROWS = 256  # in a chunk that is not text
_GZIP = b"\x1f\x8b"
_WORKBOOKS = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_PARQUET = re.compile(rb"PAR1[\x00-\x08\x0e-\x1f]")  # text could have a first column named PAR1


class Dataset:
    """A table of cases, in memory or streamed. `size` is the sum of its chunks' sizes, if that is known."""

    layout: Layout
    size: int | None

    def __init__(
        self, source: object, options: ReadOptions, known: Names, chunk_bytes: int, reread: bool, cleanup: ExitStack
    ) -> None:
        self._options, self._known, self._chunk_bytes, self._cleanup = options, known, chunk_bytes, cleanup
        self._restart: Callable[[], Iterable[Chunk]]  # which settles the layout, and gives the chunks from the start
        if isinstance(source, str | os.PathLike):
            self._name = "<stdin>" if source == "-" else os.fsdecode(source)
            with _reading(self._name):
                file: IO[bytes] = sys.stdin.buffer if source == "-" else cleanup.enter_context(open(source, "rb"))  # noqa: SIM115
                if reread and _file_size(file) is None:
                    file = self._spooled(b"", file)
                self._restart = partial(self._read_file, file, None if _file_size(file) is None else file.tell())
        else:
            from bayescli.data.arrow import frame_table

            self._name, table = "the data frame", frame_table(source)
            self._restart = partial(self._read_arrow, table.schema, len(table), table.to_batches)
        with _reading(self._name):
            self._unread = [self._restart()]
        self.layout.refuse_repeats()
        if known.exact and all(known.find(column) is None for column in self.layout.columns):
            raise no_known_column(self._name, self.layout.columns, known)
        if options.sheet is not None and self.layout.kind != "workbook":
            raise InputError("usage", f"{self._name} is not a workbook, so has no sheets", "leave out --sheet")

    def chunks(self, numeric: Collection[int] = ()) -> Iterator[Chunk]:
        """One pass over the table, in at least one chunk. The decimal mark is settled by the columns in `numeric`."""
        chunks = self._unread.pop() if self._unread else self._restart()
        return with_decimal_mark(self.layout, chunks, [index for index in numeric if index not in self.layout.typed])

    def _read_file(self, file: Any, start: int | None) -> Iterable[Chunk]:
        """Reads a file of any kind. Its contents say which, whatever its name."""
        if start is not None:
            file.seek(start)
        size, block = _file_size(file), _first_block(file)
        patience = self._options.patience if size is None else None  # only a pipe can pause
        if block.startswith(_GZIP):
            from gzip import GzipFile

            file = GzipFile(fileobj=_Rejoined(block, file), mode="rb")
            size, block, patience = None, _first_block(file), None
        if size:  # even a small file is shared among the cores
            self._chunk_bytes = min(self._chunk_bytes, max(_LEAST_SHARE, size // 4 + 1))
        if not (_PARQUET.match(block) or block.startswith(_WORKBOOKS)):
            self.size = size
            return self._read_text(_text_blocks(block, file, self._name, patience))
        if size:
            file.seek(0)
        else:  # these are read from their ends, which a pipe does not allow
            file = self._spooled(block, file)
        if block.startswith(_WORKBOOKS):
            return self._read_workbook(file)
        from bayescli.data.arrow import open_parquet

        return self._read_arrow(*open_parquet(file, self._name))

    def _read_text(self, blocks: Blocks) -> Iterator[Chunk]:
        """Reads JSON lines or delimited text."""
        name, opening = self._name, Opening(blocks, self._name)
        if re.match(rb'\s*(\[\s*)?\{\s*("|$)|\s*\[\s*$', first := opening.first_line()):
            from bayescli.data.json_lines import read_object

            self.layout, line, offset = Layout(name, "json", tuple(read_object(first, name)), self._options), 1, 0
        else:
            header = choose_header(opening.rows(self._known), name, self._known)
            self.layout = Layout(name, "delimited", header.names, self._options, header.separator, header.titles)
            line, offset = header.line + 1, header.end
        # A chunk costs some work for each column, however few its rows, so those of a wide table are longer.
        longest = min(2 * CHUNK_BYTES, max(CHUNK_BYTES, (self.size or 0) // 2 + 1))
        length = max(self._chunk_bytes, min(self._chunk_bytes * (len(self.layout.columns) // _NARROW_COLUMNS), longest))
        return whole_records(opening.stream_from(offset), self.layout.separator, name, line, length)

    def _read_workbook(self, file: IO[bytes]) -> list[Chunk]:
        from bayescli.data.workbook import number_columns, read_sheet

        header, rows = read_sheet(file, self._name, self._options.sheet, self._known)
        self.layout = Layout(self._name, "workbook", header.names, self._options, "", header.titles)
        self.layout, self.size = self.layout._replace(typed=number_columns(rows)), len(rows)
        step = self._chunk_rows()
        starts = range(0, len(rows) + 1, step)
        chunks = [Chunk(part := rows[start : start + step], header.line + 1 + start, len(part)) for start in starts]
        self._restart = lambda: chunks
        return chunks

    def _read_arrow(
        self, schema: pa.Schema, count: int, batches: Callable[[int], Iterable[pa.RecordBatch]]
    ) -> Iterator[Chunk]:
        """`batches` gives the `count` rows, so many at a time."""
        from bayescli.data.arrow import blank_batch, is_typed

        def chunks() -> Iterator[Chunk]:
            row = 1
            for batch in batches(self._chunk_rows()) if count else [blank_batch(schema)]:
                yield Chunk(batch, row, len(batch))
                row += len(batch)

        columns = tuple([column_name(heading, self._known) for heading in schema.names])
        typed = {index for index, field in enumerate(schema) if is_typed(field.type)}
        self.layout, self.size = Layout(self._name, "arrow", columns, self._options, schema=schema, typed=typed), count
        return chunks()

    def _chunk_rows(self) -> int:
        return max(_LEAST_ROWS, self._chunk_bytes // _CELL_BYTES // max(1, len(self.layout.columns)))

    def _spooled(self, block: bytes, rest: IO[bytes]) -> IO[bytes]:
        """A temporary copy of a pipe. It has no name, so nothing is left behind."""
        from shutil import copyfileobj
        from tempfile import TemporaryFile

        copy = self._cleanup.enter_context(TemporaryFile())  # noqa: SIM115
        copy.write(block)
        copyfileobj(rest, copy)
        copy.seek(0)
        return copy


@contextmanager
def open_dataset(
    source: object,
    options: ReadOptions = DEFAULT_OPTIONS,
    known: Iterable[str] = (),
    chunk_bytes: int | None = None,
    reread: bool = False,
) -> Iterator[Dataset]:
    """Opens the cases at a path, on standard input (`-`), or in any data frame that Arrow can take.

    `known` holds names of which the header must have at least one, if there are any. They tell it from a title.
    With `reread` a pipe is copied to a temporary file, so that it too can be passed over more than once.
    """
    with ExitStack() as cleanup:
        yield Dataset(source, options, Names(known), chunk_bytes or CHUNK_BYTES, reread, cleanup)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Turns the failures of reading a file into messages."""
    try:
        yield
    except UnicodeError:
        raise not_text(name) from None
    except (OSError, EOFError, zlib.error) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError("file", f"cannot read {name}: {reason}", "check the path") from None
        raise InputError("file", f"{name} is a damaged gzip file: {error}", "get a fresh copy") from None


def _file_size(file: IO[bytes]) -> int | None:
    """The size of a regular file, or None for a pipe or a terminal."""
    with suppress(OSError):
        status = os.fstat(file.fileno())
        return status.st_size if stat.S_ISREG(status.st_mode) else None
    return None


def _first_block(file: BufferedIOBase) -> bytes:
    """Enough of a file to tell its format and its encoding, however slowly a pipe gives it."""
    block = b""
    while (len(block) < 4 or block == b"PAR1") and (more := file.read1(_BLOCK_BYTES)):
        block += more
    return block


class _Rejoined(RawIOBase):
    """A pipe with its first block put back."""

    def __init__(self, block: bytes, rest: BufferedIOBase) -> None:
        self._block, self._rest = BytesIO(block), rest

    def readinto(self, buffer: Any) -> int:
        return self._block.readinto(buffer) or self._rest.readinto1(buffer)


def _text_blocks(block: bytes, rest: BufferedIOBase, name: str, patience: float | None) -> Blocks:
    """The text of a file that starts with `block`, as UTF-8 in which every line ends with a line feed."""
    decoder, last = Decoder(block), "\n"
    with _reading(name):
        while block:
            if text := decoder.decode(block):
                last = text[-1]
                yield text.encode()
            if patience is not None and not _has_more(rest, patience):
                yield b""
            block = rest.read1(_BLOCK_BYTES)
        text = decoder.decode(b"", final=True)
        yield (text if (last + text).endswith("\n") else text + "\n").encode()


def _has_more(file: BufferedIOBase, seconds: float) -> bool:
    with suppress(OSError):  # Windows can ask this only of sockets
        return bool(select.select([file], [], [], seconds)[0])
    return False


def map_chunks(
    label: str,
    task: Callable[[Chunk], T],
    dataset: Dataset,
    resources: Resources,
    numeric: Collection[int] = (),
    streams: bool = False,
) -> Iterator[T]:
    """One pass over a dataset, in parallel and under a progress bar: the task's result for each chunk, in order.

    With `streams`, no result is held back while a pipe pauses.
    """
    size, pauses = attrgetter("size"), attrgetter("pauses") if streams else None
    return run_with_progress(label, dataset.size, task, dataset.chunks(numeric), resources, size, pauses)
