"""The `tables` key: reference data that templates, checks, metrics and rules can read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from resbench.expressions import Expression, Shape, Template
from resbench.expressions.shapes import ANYTHING, shape_of_rows, shape_of_values
from resbench.expressions.values import TextKeyed
from resbench.problems import Place, Problems
from resbench.protocol.data_files import DataFiles, is_one_file
from resbench.protocol.gathering import gather
from resbench.protocol.identities import identify
from resbench.protocol.stray_rows import stray_rows
from resbench.source.layout import ROW, TableRow
from resbench.source.rows import DOCUMENT_SUFFIXES, read_document
from resbench.source.strict_yaml import Node
from resbench.text import Json, compact_json, field_key, listing, sha256

TABLES = "tables"


class Table(Struct, frozen=True, dict=True):
    """A list of rows, rows by their key, or the value in a .json or .yaml file."""

    name: str
    file: str
    value: Any
    shape: Shape
    place: Place

    @cached_property
    def digest(self) -> str:
        """A hash of what can be read from it, whatever the file's line ends, separators or indentation."""
        return sha256(compact_json(self.value).encode())


class Tables(Struct, frozen=True, dict=True):
    """A protocol's tables. Where it has none, it may use `tables` as a name of its own."""

    by_name: Mapping[str, Table] = {}

    @cached_property
    def scope(self) -> Json:
        """What to add to the scope of an expression."""
        return {TABLES: {name: table.value for name, table in self.by_name.items()}} if self.by_name else {}

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """What to add to the names that an expression is checked against."""
        return {TABLES: Shape({name: table.shape for name, table in self.by_name.items()})} if self.by_name else {}

    def digests(self, parts: Iterable[Expression | Template] | None = None) -> dict[str, str]:
        """The digest of each table that these parts may read, or of every table."""
        paths = {path[:2] for part in parts or () for path in part.reads}
        everything = parts is None or (TABLES,) in paths
        return {name: table.digest for name, table in self.by_name.items() if everything or (TABLES, name) in paths}


def load_tables(root: Node, data: DataFiles, unreadable: Problems) -> Tables:
    """Reads `tables`. One that cannot be read has a stand-in, so that the other names can still be checked."""
    tables = {}
    for name, node in root.entries(TABLES).items():
        tables[name] = Table(name, "", None, ANYTHING, node.place)
        with unreadable.gathering():
            tables[name] = _table(name, node, data)
    for key in ("conditions", "metrics", "classifications"):
        if tables and (clash := root.entries(key).get(TABLES)):
            unreadable.add(clash.place, f"the name '{TABLES}' is reserved where there are tables", "choose another")
    return Tables(tables)


def _table(name: str, node: Node, data: DataFiles) -> Table:
    origin = f"{TABLES}.{name}"
    key = node.value_of("key")
    path = node["file"]
    if is_one_file(path) and path.value.lower().endswith(DOCUMENT_SUFFIXES) and not (key or node.get("columns")):
        content, file = data.read(path.value, path.place)
        value = read_document(content, file, node.value_of("path"), data.problems)
        return Table(name, file, value, shape_of_values(lambda: [value], origin, typos_only=True), node.place)
    rows, keys, file = read_named_rows(node, "key", key, data)
    row = shape_of_rows(rows, f"{origin}[]", any_case=isinstance(rows[0], TableRow))
    if key is None:
        return Table(name, file, rows, Shape.list_of(row), node.place)
    shape = Shape(dict.fromkeys(keys, row), items=row)
    return Table(name, file, TextKeyed(zip(keys, rows, strict=True)), shape, node.place)


def read_named_rows(node: Node, key: str, column: str | None, data: DataFiles) -> tuple[list[Json], list[str], str]:
    """The rows of the files that a node names, their values in the column (if any), and the files' names."""
    sources = data.rows(node["file"], data.layout(node, key, column))
    rows, origins = gather(sources, "rows", is_numbered=column == ROW)
    for place, message in stray_rows(rows, origins, list(rows[0]), has_header=not node.get("columns")):
        raise place.refuse(message, "remove it")
    file = listing(dict.fromkeys(origins.files), 3)
    if column is None:
        return rows, [], file
    column = field_key(column) if isinstance(rows[0], TableRow) else column
    return rows, identify(rows, origins, column, "row", key), file
