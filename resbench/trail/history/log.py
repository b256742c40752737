"""NAME.runs.jsonl: a line for each run of a frozen protocol, which is published with the study."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from resbench.source.files import place_of
from resbench.text import Json, compact_json


class _Entry(msgspec.Struct):
    """The form of a line that makes a run count."""

    run: str
    started: str
    standing: str
    fingerprint: str
    analysis_hash: str
    folder: str
    shard: tuple[int, int] | None = None
    prompts_seen: float = 0
    cells_seen: float = 0


class _Withdrawal(msgspec.Struct):
    """The form of a line that takes a run back."""

    run: str
    withdrawn: str


class RunLog:
    """The log beside one protocol. Git may merge its lines in any order, so their order means nothing."""

    def __init__(self, protocol: Path) -> None:
        self._path = protocol.with_suffix(".runs.jsonl")

    def entries(self) -> list[Json]:
        """The runs that count."""
        withdrawn = self.withdrawn()
        return [line for line in self._lines() if line["run"] not in withdrawn and "withdrawn" not in line]

    def withdrawn(self) -> set[str]:
        """The runs that observed nothing, and were not resumed since."""
        balance: Counter[str] = Counter()
        for line in self._lines():
            balance[line["run"]] += -1 if "withdrawn" in line else 1
        return {run for run, count in balance.items() if count <= 0}

    def add(self, entry: Json) -> None:
        """Makes a run count, unless it does already."""
        if all(each["run"] != entry["run"] for each in self.entries()):
            self._append(entry)

    def withdraw(self, run: str) -> None:
        """Takes back a run that observed nothing."""
        if [line["run"] for line in self._lines()] == [run]:
            self._path.unlink()
        elif any(entry["run"] == run for entry in self.entries()):
            self._append({"run": run, "withdrawn": "nothing was observed"})

    def _append(self, line: Json) -> None:
        with self._path.open("a+b") as log:
            log.seek(max(log.tell() - 1, 0))
            if log.read(1) not in (b"", b"\n"):  # an editor may have dropped the last line end
                log.write(b"\n")
            log.write(compact_json(line).encode() + b"\n")

    def _lines(self) -> Iterator[Json]:
        if not self._path.exists():
            return
        for number, text in enumerate(self._path.read_bytes().splitlines(), 1):
            if not text.strip():
                continue
            line = _parse(text)
            if line is None:
                raise place_of(self._path, number).refuse("this line of the run log is damaged", "restore it from git")
            yield line


def _parse(text: bytes) -> Json | None:
    try:
        line: Json = json.loads(text)
        msgspec.convert(line, _Withdrawal if "withdrawn" in line else _Entry)
    except (ValueError, TypeError):
        return None
    return {"shard": None} | line
