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

import openpyxl
from openpyxl.utils import column_index_from_string

from resbench.problems import InputError, Place
from resbench.source.files import MAX_DATA, MB
from resbench.source.layout import RawRow
from resbench.text import unix_lines

_FORMULA = re.compile(r"<(?:\w+:)?f[\s>/]")
_PLAIN_NUMBER_FORMAT = re.compile(r"(?P<thousands>#,##)?(?P<whole>0+)(?:\.(?P<places>0+))?(?P<percent>%?)")
_MERGED = re.compile(r'mergeCell ref="(([A-Z]+)(\d+):[A-Z]+(\d+))"')


class Workbook:
    """An .xlsx file. `sheets` has the names of its sheets."""

    def __init__(self, data: bytes, file: str) -> None:
        self._data = data
        self._file = file
        with self._reading():
            self._archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(part.file_size for part in self._archive.infolist()) > MAX_DATA:
                message = f"unpacked, the workbook is past the limit of {MAX_DATA // MB} MB"
                raise Place(file).refuse(message, "make it smaller")
            self._values = self._open(data_only=True)
        self.sheets = [sheet.title for sheet in self._values.worksheets]

    def _open(self, data_only: bool) -> Any:
        """The workbook, with the results of its formulas or with the formulas themselves."""
        book = openpyxl.load_workbook(io.BytesIO(self._data), read_only=True, data_only=data_only)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record too small a range
        return book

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

    def top(self, sheet: str, count: int) -> list[RawRow]:
        """Roughly the text of the first rows, to look for a header."""
        rows = []
        with self._reading():
            for line, values in enumerate(self._values[sheet].iter_rows(max_row=count, values_only=True), 1):
                rows.append((line, ["" if value is None else str(value) for value in values]))
        return rows

    def rows(self, sheet: str, first: int, ignored: set[int]) -> list[RawRow]:
        """The rows from line `first` on. The cells of the `ignored` columns come out empty, whatever they hold."""
        rows = []
        with self._reading():
            xml = self._sheet_xml(sheet)  # a sheet that is opened read-only lists neither formulas nor merged cells
            self._refuse_merged(xml, first, ignored)
            formulas = self._formula_cells(sheet) if _FORMULA.search(xml) else set()
            for line, cells in enumerate(self._values[sheet].iter_rows(min_row=first), first):
                place = Place(self._file, line)
                texts = []
                for column, cell in enumerate(cells):
                    texts.append("" if column in ignored else _cell_text(cell, (line, column) in formulas, place))
                rows.append((line, texts))
        return rows

    def _formula_cells(self, sheet: str) -> set[tuple[int, int]]:
        """The line and column of each formula. To find them takes a second pass over the sheet."""
        found = set()
        for line, cells in enumerate(self._open(data_only=False)[sheet].iter_rows(), 1):
            for column, cell in enumerate(cells):
                if cell.data_type == "f":
                    found.add((line, column))
        return found

    def _refuse_merged(self, xml: str, header: int, ignored: set[int]) -> None:
        """Cells merged down a column look filled in every row, but only the first holds the value."""
        for span, column, top, bottom in _MERGED.findall(xml):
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


def _cell_text(cell: Any, is_formula: bool, place: Place) -> str:
    """What the spreadsheet shows, or a refusal where that depends on its locale."""
    value = cell.value
    if cell.data_type == "e" or (value is None and is_formula and cell.data_type == "n"):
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
        if number_format := _PLAIN_NUMBER_FORMAT.fullmatch(shown):
            return _formatted(value, number_format)
    raise place.refuse(
        f"{cell.coordinate} is a date or number shown as '{shown}', so its text depends on the computer",
        "format the column as text and retype it, or save as CSV UTF-8",
    )


def _formatted(value: float, number_format: re.Match[str]) -> str:
    """A number in a format such as 000, #,##0.00 or 0%. A spreadsheet rounds a half away from zero."""
    places = len(number_format["places"] or "")
    percent = number_format["percent"]
    thousands = "," if number_format["thousands"] else ""
    number = Decimal(f"{value:.15g}") * (100 if percent else 1)
    number = number.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    width = len(number_format["whole"]) + places + bool(places) + (number < 0)
    return f"{number:0{width}{thousands}.{places}f}{percent}"
