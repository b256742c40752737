"""The keys that name a data file, which `scenarios`, `tables` and `factors` share."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from resbench.problems import Problems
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

    def read(self, path: Node) -> tuple[bytes, str]:
        """The bytes of the file at this path, and its name in messages."""
        name = self.files.locate(path.value, self.beside, path.place)
        return self.files.read(name, path.place, MAX_DATA), self.files.display(name)

    def rows(self, path: Node, layout: Layout) -> tuple[Rows, str]:
        """The rows of the file at this path, and its name in messages."""
        data, file = self.read(path)
        return read_rows(data, file, layout, self.problems), file

    def layout(self, node: Node, id_key: str, id_field: str | None, reads: Collection[str] = ()) -> Layout:
        """The layout that the keys beside `file` describe."""
        return Layout(
            id_field=None if id_field in (ROW, KEY, FILE) else id_field,
            id_key=id_key,
            reads=[name for name in reads if name not in (ROW, KEY, FILE)],
            columns=node.value_of("columns", ()),
            sheet=node.value_of("sheet"),
            path=node.value_of("path"),
            keeps_survey_headers=self.conventions.hash_format == 1,
        )
