"""Results as a Parquet file, in which columns that came from Parquet keep their exact types."""

import json
from collections.abc import Iterable
from typing import IO, Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from natmal._support.progress import note
from natmal.errors import InputError
from natmal.readers.tables.cells import Cell, ErrorCell, FormattedFloat, FormattedInt, written
from natmal.readers.tables.parquet_tables import ArrowBatch, python_values
from natmal.readers.tables.table import distinct_names
from natmal.writers.results import Result, Schema

Values: TypeAlias = pa.Array | list[Cell]
_MIXED = (pa.ArrowException, OverflowError, UnicodeError)
_PLAIN_TYPES: dict[type, type] = {FormattedInt: int, FormattedFloat: float, ErrorCell: str}


def _columns_of(schema: Schema, result: Result) -> list[Values]:
    return schema.columns_of(result, result.rows.batch.columns if isinstance(result.rows, ArrowBatch) else None)


def _has_empty_object(kind: pa.DataType) -> bool:
    """Parquet has no type for ``{}``."""
    if pa.types.is_struct(kind) and not kind.num_fields:
        return True
    return any(_has_empty_object(kind.field(at).type) for at in range(kind.num_fields))


def _type_of(values: Values) -> pa.DataType | None:
    """The one type that holds all the values, if there is one."""
    if not isinstance(values, list):
        return values.type
    types = {_PLAIN_TYPES.get(kind, kind) for kind in set(map(type, values))} - {type(None)}
    if len(types) > 1 and types != {int, float}:  # Arrow would take a number among dates for a date
        return None
    for kind in (None, pa.uint64()) if types == {int} else (None,):
        try:
            return pa.array(values, kind).type
        except _MIXED:
            continue
    return None


def _common_type(kinds: list[pa.DataType | None]) -> pa.DataType | None:
    if any(kind is None for kind in kinds):
        return None
    try:
        schemas = [pa.schema([("column", kind)]) for kind in kinds]
        common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None
    return None if _has_empty_object(common) else common


def _array(values: Values, kind: pa.DataType | None) -> pa.Array:
    if kind is not None and not isinstance(values, list) and values.type == kind:
        return values
    cells = values if isinstance(values, list) else python_values(values)
    if kind is not None:
        return pa.array(cells, kind)
    return pa.array(
        [None if cell is None else written(cell).encode(errors="backslashreplace") for cell in cells], "string"
    )


def _pandas_description(result: Result) -> dict[str, Any]:
    """What pandas recorded of the frame that it wrote as the rows' file, with our names for the columns."""
    metadata = result.rows.batch.schema.metadata if isinstance(result.rows, ArrowBatch) else None
    try:
        description = json.loads((metadata or {})[b"pandas"])
        for column in description["columns"]:
            if name := result.renamed.get(column["field_name"]):
                column.update(name=name, field_name=name)
    except (KeyError, TypeError, ValueError):  # not from pandas, or damaged
        return {}
    return description


def _metadata(descriptions: list[dict[str, Any]]) -> dict[str, str]:
    """pandas restores its index and its nullable types from this. It holds only if all the files' columns agree.

    Other programs' metadata is left behind: Spark's, for one, would hide the added columns.
    """
    first = descriptions[0] if descriptions else {}
    if first and all(each.get("columns") == first["columns"] for each in descriptions):
        return {"pandas": json.dumps(first)}
    return {}


def write_parquet(stream: IO[bytes], schema: Schema, results: Iterable[Result]) -> None:
    """A column whose values have no one type holds them as text. The results are gone through twice."""
    names = distinct_names(schema.names)
    found: list[list[pa.DataType | None]] = [[] for _ in names]
    descriptions = []
    for result in results:
        descriptions.append(_pandas_description(result))
        for kinds, values in zip(found, _columns_of(schema, result), strict=True):
            kinds.append(_type_of(values))
    types = [*map(_common_type, found)]
    if mixed := [repr(name) for name, kind in zip(names, types, strict=True) if kind is None]:
        note(f"Parquet has no one type for the values of {', '.join(mixed)}, which are written as text")
    fields = pa.schema([(name, pa.string() if kind is None else kind) for name, kind in zip(names, types, strict=True)])
    fields = fields.with_metadata(_metadata(descriptions))
    try:
        with pq.ParquetWriter(stream, fields) as writer:
            for result in results:
                arrays = [*map(_array, _columns_of(schema, result), types)]
                writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=fields))
    except _MIXED as error:
        raise InputError(f"The table cannot be written as Parquet ({error}); write a .jsonl file") from error
