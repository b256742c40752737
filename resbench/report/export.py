"""Writes tidy rows as CSV or JSON lines."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from resbench.analysis.rows import TidyRows
from resbench.problems import UsageError
from resbench.source.files import place_of
from resbench.store.columns import escaped
from resbench.store.disk import replacing
from resbench.text import compact_json
from resbench.workers import map_in_workers, parts_of

_CHUNK = 100  # cells, whose rows are in memory together
_OWN_STARTS = (b"position,model,condition,scenario,repeat,", b'{"position":')
_readable_json = json.JSONEncoder(ensure_ascii=False).encode


def check_destination(path: Path) -> None:
    """Refuses a file of another kind, and one that holds anything but an earlier export."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise UsageError(f"cannot export to {path.name}; name a .csv or .jsonl file")
    if path.is_dir():
        raise place_of(path).refuse("this is a folder", "name a .csv or .jsonl file")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(100)
        if start and not start.startswith(_OWN_STARTS):
            raise place_of(path).refuse("this file is not an earlier export, so it is kept", "choose another name")


def export_rows(rows: TidyRows, path: Path) -> int:
    """Writes the rows, and returns their number."""
    is_csv = path.suffix.lower() == ".csv"
    start, end = ("", "\r\n") if is_csv else ('{"position":', "}\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    rows_at = rows.in_form(_as_csv if is_csv else _as_json)

    def text_of(positions: range) -> tuple[str, int]:
        lines = [f"{start}{position}{''.join(spans)}{end}" for position, spans in rows_at(positions)]
        return "".join(lines), len(lines)

    cells = len(rows.positions)
    count = 0
    with replacing(path) as file:
        if is_csv:
            file.write(",".join(map(_csv_cell, rows.columns)) + end)
        for text, written in map_in_workers(text_of, parts_of(cells, _CHUNK), cells):
            file.write(text)
            count += written
    return count


def _as_json(names: Sequence[str], values: Sequence[Any]) -> str:
    return "," + compact_json(dict(zip(names, values, strict=True)))[1:-1] if names else ""


def _as_csv(names: Sequence[str], values: Sequence[Any]) -> str:
    return "," + ",".join(map(_csv_cell, values)) if names else ""


def _csv_cell(value: Any) -> str:
    if value is None:
        return ""
    if type(value) is bool:
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        return str(value)
    text = escaped(value) if isinstance(value, str) else _readable_json(value)
    if '"' in text or "," in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text
