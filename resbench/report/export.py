"""Writes tidy rows as CSV or JSON lines."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from resbench.problems import UsageError
from resbench.source.files import place_of
from resbench.store.disk import replacing
from resbench.text import Json, compact_json

_FORMULA = re.compile(r"\s*(?![-+]\d+(\.\d+)?\Z)[=+\-@＝＋－＠]|[\t\r]")
_OWN_STARTS = (b"position,model,condition,scenario,repeat,", b'{"position":')


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise UsageError(f"cannot export to {path.name}; name a .csv or .jsonl file")
    if path.is_dir():
        raise place_of(path).refuse("this is a folder", "name a .csv or .jsonl file")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(100)
        if start and not start.startswith(_OWN_STARTS):
            raise place_of(path).refuse("this file is not an earlier export, so it is kept", "choose another name")


def export_rows(rows: Iterable[Json], path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    count = 0
    with replacing(path) as file:
        writer = csv.writer(file) if path.suffix.lower() == ".csv" else None
        for count, row in enumerate(rows, 1):
            if writer is None:
                file.write(compact_json(row) + "\n")
                continue
            if count == 1:
                writer.writerow(row)
            writer.writerow(map(_csv_cell, row.values()))
    return count


def _csv_cell(value: Any) -> Any:
    if type(value) is str:
        # A spreadsheet would run a formula, and pandas would end the text at a null.
        return ("'" + value if _FORMULA.match(value) else value).replace("\0", "\\x00")
    if type(value) is bool:
        return "TRUE" if value else "FALSE"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
