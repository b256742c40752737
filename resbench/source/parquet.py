"""Parquet files, read into the values that JSON has."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from typing import Any

from resbench.problems import Place
from resbench.source.files import MAX_DATA, MB
from resbench.source.json_files import Item

_MAX_ROWS = 10_000_000


def parquet_rows(data: bytes, file: str) -> Iterator[Item]:
    """Each row, with its number as its line. Columns of bytes, such as embedded images, are left out."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise Place(file).refuse("Parquet files need an extra", "run: pip install 'resbench[parquet]'") from None
    try:
        source = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        _refuse_size(source.metadata, file)
        rows = (row for batch in source.iter_batches(1024) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield Item(number, None, _as_json(row))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        message = f"this is not a Parquet file, or it is damaged ({error})"
        raise Place(file).refuse(message, "save or download it again") from None


def _refuse_size(metadata: Any, file: str) -> None:
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    if size > MAX_DATA or metadata.num_rows > _MAX_ROWS:
        message = f"unpacked, the file is past the limit of {MAX_DATA // MB} MB or {_MAX_ROWS:,} rows"
        raise Place(file).refuse(message, "save only the rows and columns that the study needs")


def _as_json(value: Any) -> Any:
    if isinstance(value, str | int) or value is None:
        return value
    if isinstance(value, dict):
        return {key: _as_json(each) for key, each in value.items() if not isinstance(each, bytes)}
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None  # pandas writes a gap as NaN
    if isinstance(value, date | time):
        return value.isoformat()
    return None if isinstance(value, bytes) else str(value)
