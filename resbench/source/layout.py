"""Where the rows are in a data file, and the rows themselves."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from resbench.text import Json, field_key

# Fields that resbench adds to a row.
ROW = "_row"
KEY = "_key"
FILE = "_file"


class Layout(Struct, frozen=True):
    """What a protocol says, or implies, about a data file."""

    id_field: str | None = None  # a field that names each row
    id_key: str = ""  # the protocol's key that gives `id_field`, for a message to point to
    needs: Collection[str] = ()  # other columns that the header must have
    reads: Collection[str] = ()  # columns that it probably has, which help to find it
    only: Collection[str] | None = None  # the columns to look at; the others may share a name, or hold dates
    columns: Sequence[str] = ()  # the names, for a file with no header
    sheet: str | None = None
    path: str | None = None
    is_format_1: bool = False  # the rows are those that format 1 read, as its hashes rest on them

    @property
    def required(self) -> list[str]:
        """The columns that a table's header must have."""
        names = [self.id_field, *self.needs] if self.id_field else self.needs
        return [field_key(name) for name in names]


class Row(NamedTuple):
    """The fields of a row, and the line on which it starts."""

    line: int
    fields: Json


Rows = Iterator[Row]
RawRow = tuple[int, list[str]]  # the line and the cells of a table's row, before its columns have names


class TableRow(dict[str, Any]):
    """A row whose columns answer to any letter case."""

    __slots__ = ()

    def __missing__(self, key: Any) -> Any:
        if isinstance(key, str) and field_key(key) != key:
            return self[field_key(key)]
        raise KeyError(key)
