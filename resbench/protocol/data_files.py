"""The keys that name a data file, which `scenarios`, `tables` and `factors` share."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from resbench.problems import Place, Problems
from resbench.protocol.conventions import Conventions
from resbench.source.files import MAX_DATA, Files
from resbench.source.layout import FILE, KEY, ROW, Layout, Rows
from resbench.source.rows import read_rows
from resbench.source.strict_yaml import Node


@dataclass(frozen=True)
class DataFiles:
    """Reads the files that one protocol names."""

    files: Files
    beside: str  # the protocol
    conventions: Conventions
    problems: Problems

    def read(self, path: str, place: Place) -> tuple[bytes, str]:
        """The bytes of the file at this path, and its name in messages."""
        name = self.files.locate(path, self.beside, place)
        return self.files.read(name, place, MAX_DATA), self.files.display(name)

    def rows(self, node: Node, layout: Layout) -> Iterator[tuple[Rows, str]]:
        """For each file that a path, a pattern or a list of them names: its rows, and its name in messages."""
        for path, place in self._paths(node).items():
            data, file = self.read(path, place)
            rows = read_rows(data, file, layout, self.problems)
            yield (rows if is_one_file(node) else _with_file(rows, path)), file

    def _paths(self, node: Node) -> dict[str, Place]:
        paths = {}
        for each in node.as_list():
            found = self.files.matching(each.value, self.beside, each.place) if "*" in each.value else [each.value]
            for path in map(posixpath.normpath, found):
                if path in paths:
                    raise each.place.refuse(f"{path} would be read twice", "name each file once")
                paths[path] = each.place
        return paths

    def layout(self, node: Node, id_key: str, id_field: str | None, reads: Collection[str] = ()) -> Layout:
        """The layout that the keys beside `file` describe."""
        return Layout(
            id_field=None if id_field in (ROW, KEY, FILE) else id_field,
            id_key=id_key,
            reads=[name for name in reads if name not in (ROW, KEY, FILE)],
            columns=node.value_of("columns", ()),
            sheet=node.value_of("sheet"),
            path=node.value_of("path"),
            is_format_1=self.conventions.is_format_1,
        )


def is_one_file(node: Node) -> bool:
    """Whether a `file` is one path, and not a list or a pattern."""
    return isinstance(node.value, str) and "*" not in node.value


def _with_file(rows: Rows, path: str) -> Rows:
    for row in rows:
        row.fields[FILE] = path
        yield row
