"""Parquet, a row group at a time, with the label names that Hugging Face stores in it."""

import json
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa
from pyarrow import compute, parquet

from syngraph.data.table import Cell, Row, Table, as_cell, cell_text
from syngraph.errors import InputError
from syngraph.io.formats.raw_file import RawFile
from syngraph.io.formats.rows import Rows
from syngraph.utils.limits import check_expansion

_BATCH_ROWS = 1_024


def read_parquet(file: RawFile) -> Table:
    rows = _header_and_rows(file)
    columns = tuple(cell_text(name).strip() for name in next(rows))
    return Table(file.name, "Parquet", columns, Rows.spill(rows))


def _header_and_rows(file: RawFile) -> Iterator[Row]:
    try:
        with file.open() as stream:
            reader = _open(file, stream)
            classes = _class_names(reader.schema_arrow.metadata or {})
            yield tuple(_flattened(reader.schema_arrow.empty_table()).column_names)
            for batch in _batches(file, reader):
                columns = zip(batch.schema.names, batch.columns, strict=True)
                yield from zip(*(_cells(x, classes.get(name)) for name, x in columns), strict=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError, RecursionError) as error:
        cause = str(error).partition("\n")[0].rstrip(". ")
        raise InputError(
            f"{file.name} is a damaged Parquet file: {cause}. Copy it again."
        ) from None


def _open(file: RawFile, stream: BinaryIO) -> parquet.ParquetFile:
    metadata = parquet.read_metadata(stream)
    # Not by column: pyarrow ends the process when asked about a damaged one.
    size = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    cells = metadata.num_rows * metadata.num_columns
    check_expansion(file.name, file.disk_size, size=size, cells=cells)
    # A string that many rows repeat is stored once. It stays so until its copies are counted.
    columns = [column.path for column in metadata.schema]
    return parquet.ParquetFile(stream, read_dictionary=columns, pre_buffer=False)


def _batches(file: RawFile, reader: parquet.ParquetFile) -> Iterator[pa.RecordBatch]:
    size = 0
    for group in range(reader.num_row_groups):
        table = reader.read_row_group(group, use_threads=False)
        table.validate(full=True)
        size += sum(_decoded_size(chunk) for column in table.columns for chunk in column.chunks)
        check_expansion(file.name, file.disk_size, size=size)
        yield from _flattened(table).to_batches(_BATCH_ROWS)


def _flattened(table: pa.Table) -> pa.Table:
    """Each field of a struct becomes a column, ``outer.inner``."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _cells(column: pa.Array, classes: list[str] | None) -> list[Cell]:
    if pa.types.is_float32(column.type):  # Widened directly, 0.1 would read 0.10000000149.
        column = column.cast("str").cast("double")
    if (coarser := _in_microseconds(column.type)) != column.type:
        column = column.cast(coarser, safe=False)
    return [as_cell(x if classes is None else _class_name(x, classes)) for x in column.to_pylist()]


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    """pandas writes times in nanoseconds, which Python's own types cannot hold."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_in_microseconds(kind.value_type)) if "[ns" in str(kind) else kind
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_in_microseconds(field.type)) for field in kind)
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


def _decoded_size(array: pa.Array) -> int:
    if pa.types.is_struct(array.type):
        return sum(map(_decoded_size, array.flatten()))
    if pa.types.is_nested(array.type):
        return _decoded_size(array.values)
    if pa.types.is_dictionary(array.type):
        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return int(compute.sum(lengths).as_py() or 0)
    return int(array.nbytes)


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Hugging Face's ``datasets`` stores a label as a number, and keeps the names beside it."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        kinds = {name: kind.get("feature", kind) for name, kind in features.items()}
        return {name: list(kind["names"]) for name, kind in kinds.items() if "names" in kind}
    except (KeyError, TypeError, ValueError, AttributeError):
        return {}


def _class_name(value: object, names: list[str]) -> object:
    if isinstance(value, list):
        return [_class_name(each, names) for each in value]
    return names[value] if isinstance(value, int) and 0 <= value < len(names) else None  # -1: none.
