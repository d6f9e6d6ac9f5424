"""Columns to and from Arrow's record batches, which data frames and Parquet files are read and written in.

Arrays are made from buffers, since `pyarrow.array` and `to_numpy` import pandas wherever it is installed.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bayescli.arrays import Codes, Floats
from bayescli.data.columns import Cells, Column, Results, States, TypedCell
from bayescli.errors import InputError

_ROW_GROUP_BYTES = 2**25


def frame_table(frame: object) -> pa.Table:
    """An Arrow table from a pandas, polars or pyarrow frame, or from a dict of columns."""
    try:
        if hasattr(frame, "__arrow_c_stream__"):
            return pa.RecordBatchReader.from_stream(frame).read_all()
        return pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError) as error:
        remedy = "give a path, or a data frame in which each column has one type"
        raise InputError("cases", f"cannot read these cases: {error}", remedy) from None


def open_parquet(file: IO[bytes], name: str) -> tuple[pa.Schema, int, Callable[[int], Iterator[pa.RecordBatch]]]:
    """A Parquet file's schema, its number of rows, and a function that gives those so many at a time.

    Text is left dictionary-encoded, whatever the schema says.
    """
    from pyarrow.parquet import ParquetFile

    def batches(rows: int) -> Iterator[pa.RecordBatch]:
        with _reading(name):
            yield from source.iter_batches(rows, use_threads=False)

    with _reading(name):
        schema = ParquetFile(file).schema_arrow
        texts = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
        source = ParquetFile(file, read_dictionary=texts, pre_buffer=False, buffer_size=2**16)
    return schema, source.metadata.num_rows, batches


def blank_batch(
    schema: pa.Schema, count: int = 0, column: int | None = None, texts: Sequence[str] = ()
) -> pa.RecordBatch:
    """Rows of nulls, but for one column that may be given as text."""
    arrays = [pa.nulls(count, field.type) for field in schema]
    if column is not None:
        kind = schema.field(column).type
        values = _strings(texts).cast(kind.value_type if pa.types.is_dictionary(kind) else kind)
        arrays[column] = (values.dictionary_encode() if pa.types.is_dictionary(kind) else values).cast(kind)
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError("file", f"{name} is a damaged Parquet file: {error}", "get a fresh copy") from None


def is_typed(kind: pa.DataType) -> bool:
    """Whether values of this type are numbers or truths."""
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind.value_type if pa.types.is_dictionary(kind) else kind) for test in tests)


def cells_of(array: pa.Array) -> Cells:
    """A column of any type as text, in which a null is a blank."""
    if pa.types.is_dictionary(array.type):
        coded = array
        if len(array.dictionary) > len(array) // 8:  # a batch carries the dictionary of its whole row group
            return cells_of(_plain(array.dictionary).take(array.indices))
    else:
        try:
            coded = _plain(array).dictionary_encode()
        except pa.ArrowNotImplementedError:  # lists and records
            return Cells(np.arange(len(array)), _texts(array))
    indices = coded.indices.cast(pa.int32())
    codes = np.frombuffer(indices.buffers()[1] or b"", np.int32, len(indices), 4 * indices.offset)
    texts = _texts(coded.dictionary)
    if indices.null_count:
        codes = np.where(np.from_dlpack(indices.is_null().cast(pa.int8())), len(texts), codes)
        texts.append("")
    return Cells(codes, texts)


def doubles(batch: pa.RecordBatch, column: int) -> tuple[Floats, Codes]:
    """A column of doubles, with NaN for a null; and the cases that are infinite, which are NaN too."""
    array = batch.column(column)
    values = np.frombuffer(array.buffers()[1] or b"", np.float64, len(array), 8 * array.offset)
    values = np.where(np.from_dlpack(array.is_null().cast(pa.int8())), np.nan, values) if array.null_count else values
    return np.where(np.isinf(values), np.nan, values), np.flatnonzero(np.isinf(values))


def _plain(array: pa.Array) -> pa.Array:
    """The array with its string views as strings. polars holds text as views, which few of Arrow's functions take."""
    return array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array


def _texts(values: pa.Array) -> list[str]:
    try:
        texts = [text or "" for text in values.cast(pa.string()).to_pylist()]
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return ["" if value is None else str(value) for value in values.to_pylist()]
    return list(map(TypedCell, texts)) if is_typed(values.type) else texts


def record_batch(names: Sequence[str], columns: Sequence[Column]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([_array(column) for column in columns], names=list(names))


def joined(batch: pa.RecordBatch, schema: pa.Schema, more: pa.RecordBatch) -> pa.RecordBatch:
    """A batch with more columns. Its own get the types and metadata of `schema`, which hold a pandas index."""
    fields = pa.schema([*schema, *more.schema], schema.metadata)
    return pa.RecordBatch.from_arrays([*batch.columns, *more.columns], schema=fields)


def with_column(
    batch: pa.RecordBatch, schema: pa.Schema, index: int, cells: Cells, kind: str
) -> tuple[pa.RecordBatch, pa.Schema]:
    """A batch and its schema, with one column replaced by cells of the type `kind`, or else of the type that it had."""
    field = schema.field(index)
    if kind and pa.type_for_alias(kind) != field.type:
        field = field.with_type(pa.type_for_alias(kind))
        if notes := schema.pandas_metadata:  # or pandas would force the column back to its old type
            notes["columns"] = [each for each in notes["columns"] if each["field_name"] != field.name]
            schema = schema.with_metadata({**schema.metadata, b"pandas": json.dumps(notes)})
    return batch.set_column(index, field, _array(cells).cast(field.type)), schema.set(index, field)


def _array(column: Column) -> pa.Array:
    if isinstance(column, Results):
        return _array(column.values)
    if isinstance(column, States):
        indices = _with_nulls(pa.int32(), column.codes.astype(np.int32), column.codes >= 0)
        return pa.DictionaryArray.from_arrays(indices, _strings(column.names))
    if isinstance(column, Cells):
        filled = np.array([bool(text) for text in column.texts], bool)[column.codes]
        return _strings(column.texts).take(_with_nulls(pa.int32(), column.codes.astype(np.int32), filled))
    return _with_nulls(pa.float64(), np.ascontiguousarray(column, np.float64), ~np.isnan(column))


def _with_nulls(kind: pa.DataType, values: NDArray[Any], valid: NDArray[np.bool_]) -> pa.Array:
    bits = None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [bits, pa.py_buffer(values)])


def _strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def write_parquet(file: IO[bytes], batches: Iterable[pa.RecordBatch]) -> None:
    """Writes one or more batches, all of one schema, as a Parquet file."""
    from pyarrow.parquet import ParquetWriter

    batches = iter(batches)
    group = [next(batches)]
    with ParquetWriter(file, group[0].schema) as writer:
        # The writer keeps a note of every row group to the end, so small batches are gathered into larger groups.
        for batch in batches:
            if sum(each.nbytes for each in group) > _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group = []
            group.append(batch)
        writer.write_table(pa.Table.from_batches(group))
