"""The rows of one or more files in one list, each with where it came from."""

from __future__ import annotations

import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from resbench.problems import Place
from resbench.source.layout import ROW, Rows, TableRow
from resbench.text import Json

MAX_ROWS = 2_000_000


class Origins(Struct, frozen=True):
    """Where each of some rows is written."""

    files: Sequence[str] = ()
    lines: Sequence[int] = ()
    items: Sequence[int] = ()  # its number in its file, from 1

    def place(self, number: int) -> Place:
        """The file and line of a row."""
        return Place(self.files[number], self.lines[number])

    def item(self, number: int) -> str:
        """Names the row where its line would not find it, as in JSON that is all on one. Otherwise empty."""
        neighbours = list(self.lines[max(number - 1, 0) : number + 2])
        if self.files[number].lower().endswith(".json") and neighbours.count(self.lines[number]) > 1:
            return f"item {self.items[number]:,}"
        return ""

    def subset(self, numbers: Sequence[int]) -> Origins:
        """The origins of the rows with these numbers."""
        return Origins(
            files=[self.files[number] for number in numbers],
            lines=[self.lines[number] for number in numbers],
            items=[self.items[number] for number in numbers],
        )

    def spans(self) -> Iterator[slice]:
        """The rows of each file."""
        start = 0
        for _, rows in itertools.groupby(self.files):
            end = start + len(list(rows))
            yield slice(start, end)
            start = end


def gather(sources: Iterable[tuple[Rows, str]], noun: str, is_numbered: bool) -> tuple[list[Json], Origins]:
    """The rows of these files. If `is_numbered`, each gets `_row`. `noun` is what a message calls them."""
    rows: list[Json] = []
    files = []
    lines = array("L")
    items = array("L")
    for found, file in sources:
        start = len(rows)
        for item, (line, fields) in enumerate(found, 1):
            rows.append(fields)
            files.append(file)
            lines.append(line)
            items.append(item)
            if is_numbered:
                fields.setdefault(ROW, len(rows))
            if len(rows) > MAX_ROWS:
                raise Place(file, line).refuse(f"the {noun} are past the limit of {MAX_ROWS:,}", "use fewer")
        if len(rows) == start:
            raise Place(file).refuse(f"there are no {noun}", "add at least one row")
        if isinstance(rows[start], TableRow) != isinstance(rows[0], TableRow):
            message = "these files mix tables, whose values are text, with files whose values have types"
            raise Place(file).refuse(message, "save them all in one kind")
    return rows, Origins(files, lines, items)
