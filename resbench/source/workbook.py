"""The sheets of an .xlsx file, as the text that a spreadsheet would show."""

from __future__ import annotations

import io
import posixpath
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any
from xml.etree import ElementTree

from resbench.problems import InputError, Place
from resbench.source.files import MB
from resbench.text import unix_lines

_MERGED = re.compile(r'mergeCell ref="(([A-Z]+)(\d+):[A-Z]+(\d+))"')


class Workbook:
    """An .xlsx file. `sheets` has the names of its sheets."""

    def __init__(self, data: bytes, file: str, limit: int) -> None:
        import openpyxl

        self._file = file
        with self._reading():
            self._archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(part.file_size for part in self._archive.infolist()) > limit:
                message = f"unpacked, the workbook is past the limit of {limit // MB} MB"
                raise Place(file).refuse(message, "make it smaller")
            self._values = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            self._formulas = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
            for sheet in (*self._values.worksheets, *self._formulas.worksheets):
                sheet.reset_dimensions()  # some programs record too small a range
        self.sheets = [sheet.title for sheet in self._values.worksheets]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except InputError:
            raise
        except Exception:  # a damaged file can fail anywhere in the ZIP, XML or workbook layers
            fix = "save it again as .xlsx or CSV UTF-8"
            raise Place(self._file).refuse("this is not an .xlsx workbook, or it is damaged", fix) from None

    def top(self, sheet: str, rows: int) -> list[tuple[int, list[str]]]:
        """Roughly the text of the first rows, to look for a header."""
        with self._reading():
            values = self._values[sheet].iter_rows(max_row=rows, values_only=True)
            return [
                (line, ["" if value is None else str(value) for value in row]) for line, row in enumerate(values, 1)
            ]

    def lines(self, sheet: str, first: int, ignored: set[int]) -> list[tuple[int, list[str]]]:
        """The cells of the `ignored` columns come out empty, whatever they hold."""
        lines = []
        with self._reading():
            self._refuse_merged(sheet, first, ignored)
            formulas = self._formulas[sheet].iter_rows(min_row=first, values_only=True)
            for line, row in enumerate(zip(self._values[sheet].iter_rows(min_row=first), formulas, strict=True), first):
                place = Place(self._file, line)
                pairs = enumerate(zip(*row, strict=True))
                lines.append((line, ["" if at in ignored else _cell_text(*pair, place) for at, pair in pairs]))
        return lines

    def _refuse_merged(self, sheet: str, header: int, ignored: set[int]) -> None:
        """Cells merged down a column look filled in every row, but only the first holds the value."""
        from openpyxl.utils import column_index_from_string

        # A sheet that is opened read-only does not list its merged cells.
        for span, column, top, bottom in _MERGED.findall(self._sheet_xml(sheet)):
            if header < int(top) < int(bottom) and column_index_from_string(column) - 1 not in ignored:
                raise Place(self._file, int(top)).refuse(f"the cells {span} are merged", "unmerge them and fill each")

    def _sheet_xml(self, sheet: str) -> str:
        parts = {posixpath.basename(name): name for name in self._archive.namelist()}
        book = ElementTree.fromstring(self._archive.read(parts["workbook.xml"]))
        links = ElementTree.fromstring(self._archive.read(parts["workbook.xml.rels"]))
        entry = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        name = posixpath.join("/", posixpath.dirname(parts["workbook.xml"]), target)
        return self._archive.read(posixpath.normpath(name).lstrip("/")).decode(errors="replace")


def _cell_text(cell: Any, written: Any, place: Place) -> str:
    """What the spreadsheet shows, or a refusal where that depends on its locale."""
    value = cell.value
    if cell.data_type == "e" or (value is None and written is not None and cell.data_type == "n"):
        raise place.refuse(f"the formula in {cell.coordinate} has no result", "mend it, and save from the spreadsheet")
    if value is None or isinstance(value, str):
        return unix_lines((value or "").replace("_x000D_", "\r"))
    if isinstance(value, bool):
        return str(value).upper()
    shown = cell.number_format
    if isinstance(value, datetime) and shown.lower().replace("\\", "") == "yyyy-mm-dd":
        return value.date().isoformat()
    if isinstance(value, int | float):
        if shown in ("General", "@"):
            return f"{value:.15g}"
        if digits := re.fullmatch(r"(#,##)?(0+)(?:\.(0+))?(%?)", shown):
            places = len(digits[3] or "")
            number = Decimal(f"{value:.15g}") * (100 if digits[4] else 1)
            number = number.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
            width = len(digits[2]) + places + bool(places) + (number < 0)
            return f"{number:0{width}{',' if digits[1] else ''}.{places}f}{digits[4]}"
    raise place.refuse(
        f"{cell.coordinate} is a date or number shown as '{shown}', so its text depends on the computer",
        "format the column as text and retype it, or save as CSV UTF-8",
    )
