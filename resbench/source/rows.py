"""Reads a data file of any supported kind into rows, each with its line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from resbench.problems import InputError, Place, Problems, suggest
from resbench.source.files import decode
from resbench.source.json_files import Item, JsonFile, json_lines
from resbench.source.layout import KEY, Layout, Row, Rows
from resbench.source.parquet import parquet_rows
from resbench.source.strict_yaml import Node, read_yaml
from resbench.source.tables import TABLE_SUFFIXES, read_table

_YAML = (".yaml", ".yml")
DOCUMENT_SUFFIXES = (".json", *_YAML)  # of the files that may hold any value


def read_rows(data: bytes, file: str, layout: Layout, problems: Problems) -> Rows:
    """The rows of a table, a list, an object keyed by id, or JSON lines."""
    name = file.lower()
    if layout.path and not name.endswith(DOCUMENT_SUFFIXES):
        raise Place(file).refuse("`path` is for a .json or .yaml file", "remove it")
    if name.endswith(TABLE_SUFFIXES):
        return read_table(data, file, layout)
    if name.endswith((".jsonl", ".ndjson")):
        items = json_lines(data, file)
    elif name.endswith(".json"):
        items = JsonFile(data, file).items(layout.path)
    elif name.endswith(_YAML):
        items = _yaml_items(_yaml_node(data, file, layout.path, problems), layout)
    elif name.endswith(".parquet"):
        items = parquet_rows(data, file)
    else:
        fix = "save it as .jsonl, .json, .csv, .tsv, .xlsx, .parquet or .yaml"
        raise Place(file).refuse("this kind of file is not read", fix)
    return _rows(items, file, layout)


def inline_rows(node: Node, layout: Layout) -> Rows:
    """Rows that are written in the protocol."""
    return _rows(_yaml_items(node, layout), node.place.file, layout)


def read_document(data: bytes, file: str, path: str | None, problems: Problems) -> Any:
    """The value in a .json or .yaml file, whatever its form."""
    if file.lower().endswith(_YAML):
        return _yaml_node(data, file, path, problems).value
    return JsonFile(data, file).value(path)


def _yaml_node(data: bytes, file: str, path: str | None, problems: Problems) -> Node:
    node = read_yaml(decode(data, file), file, problems)
    if not path:
        return node
    for step in path.split("."):
        children = {str(key): child for key, child in node.children.items()}
        if step not in children:
            raise node.place.refuse(f"`path` leads to '{step}', which is not here", suggest(step, children))
        node = children[step]
    return node


def _yaml_items(node: Node, layout: Layout) -> Iterator[Item]:
    if not isinstance(node.value, list | dict):
        raise node.place.refuse("the scenarios are not a list", "start each scenario with `- `")
    for key, child in node.children.items():
        value = child.value
        if isinstance(value, dict):
            value = dict(value)  # an alias shares its mapping, and a row gains fields
            if layout.id_field and isinstance(value.get(layout.id_field), float):
                value[layout.id_field] = child[layout.id_field].spelling  # the id 1.10 is not 1.1
        yield Item(child.place.line, key if isinstance(key, str) else None, value)


def _rows(items: Iterator[Item], file: str, layout: Layout) -> Rows:
    for number, item in enumerate(items, 1):
        fields = item.value
        if layout.columns:
            fields = _named(item, number, file, layout)
        elif not isinstance(fields, dict):
            raise _not_a_mapping(item, number, items, file, layout)
        if item.key is not None:
            fields[KEY] = item.key
        yield Row(item.line, fields)


def _named(item: Item, number: int, file: str, layout: Layout) -> dict[str, Any]:
    """A bare value, or a list of them, under the names in `columns`."""
    place = Place(file, item.line)
    if isinstance(item.value, dict):
        raise place.refuse(f"item {number:,} already names its fields", "remove `columns`")
    values = item.value if isinstance(item.value, list) and len(layout.columns) > 1 else [item.value]
    if len(values) != len(layout.columns):
        message = f"item {number:,} has {len(values)} of the {len(layout.columns)} values that `columns` names"
        raise place.refuse(message, "give each item one value for each name")
    return dict(zip(layout.columns, values, strict=True))


def _not_a_mapping(item: Item, number: int, later: Iterable[Item], file: str, layout: Layout) -> InputError:
    place = Place(file, item.line)
    if item.key is not None:
        for each in (item, *later):
            if (inner := _list_of_rows(each.value)) is not None:
                path = ".".join(filter(None, (layout.path, each.key, *inner)))
                return place.refuse("the rows are inside an object", f"add `path: {path}` beside `file`")
        fix = "write a list, as [{…}, {…}], or name each key's bare value with `columns: [text]` beside `file`"
        return place.refuse(f"this is not a list of rows, and '{item.key}' is not a mapping of fields", fix)
    fix = 'write it as {"id": "a", …}'
    if number == 1:
        fix += ", or name bare values with `columns: [text]` beside `file`"
    return place.refuse(f"item {number:,} is not a mapping of fields", fix)


def _list_of_rows(value: Any) -> list[str] | None:
    """The keys that lead to the first list of mappings in a value."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return []
    if not isinstance(value, dict):
        return None
    for key, child in value.items():
        if (inner := _list_of_rows(child)) is not None:
            return [key, *inner]
    return None
