"""One run's folder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from resbench.plan.plan import Cell, Plan
from resbench.source.files import place_of
from resbench.store.chain import Chain
from resbench.store.disk import copy_files, locked
from resbench.store.ledger import Ledger
from resbench.store.manifest import MANIFEST, Manifest
from resbench.text import Json, counted, utc_now

LOCK_FILE = ".lock"
PROTOCOL_COPY = "protocol"
RECORDS = "records.jsonl"
JOURNAL = "journal.jsonl"
ABANDONED = "abandoned"  # holds earlier starts that observed nothing


class RunFolder:
    """Whatever is appended here is on disk before the ledger knows of it."""

    def __init__(self, path: Path, manifest: Manifest, plan: Plan) -> None:
        self.path, self.manifest, self.plan = path, manifest, plan
        self.records = Chain(path / RECORDS, manifest.seal)
        self.journal = Chain(path / JOURNAL, manifest.seal)
        self.ledger = Ledger(plan)

    @staticmethod
    def create(path: Path, manifest: Manifest, plan: Plan) -> RunFolder:
        """The manifest comes last: a folder without one holds no observation."""
        copy_files(plan.protocol.files.contents, path / PROTOCOL_COPY)
        folder = RunFolder(path, manifest, plan)
        manifest.write(path)
        folder.records.path.touch()
        return folder

    def read(self) -> None:
        for cell, record in self.read_records():
            self.ledger.add(cell, record)
        self.read_journal()

    def read_records(self) -> Iterator[tuple[Cell, Json]]:
        for record in self.records.read():
            cell = self.plan.find(record["model"], record["condition"], record["scenario"], record["repeat"])
            if cell is None:
                raise self.records.place(self.records.count).refuse(
                    "this cell is not in the plan", "restore the folder"
                )
            yield cell, record

    def read_journal(self) -> None:
        for event in self.journal.read():
            self.ledger.add_event(event)

    def shortfalls(self) -> Iterator[tuple[Chain, str]]:
        """Lines that the manifest had counted and that are gone from the end of a file."""
        for chain in (self.records, self.journal):
            if (lost := self.manifest.heads.get(chain.path.name, {}).get("count", 0) - chain.count) > 0:
                yield (
                    chain,
                    f"{counted(lost, 'line')} that had been recorded went missing from the end of {chain.path.name}",
                )

    def record(self, cell: Cell, fields: Json) -> None:
        record = {**self.plan.names(cell), **fields}
        self.records.append(record)
        self.ledger.add(cell, record)

    def log(self, event: str, /, **fields: object) -> None:
        entry: Json = {"event": event, "at": utc_now(), **fields}
        self.journal.append(entry)
        self.ledger.add_event(entry)

    def deviate(self, text: str) -> None:
        if all(event["text"] != text for event in self.ledger.events_of("deviation")):
            self.log("deviation", text=text)

    def checkpoint(self) -> None:
        """Counts the lines in the manifest, so that losing the last ones shows too."""
        for _, text in list(self.shortfalls()):
            self.deviate(f"{text}.")
        heads = {}
        for chain in (self.records, self.journal):
            chain.sync()
            heads[chain.path.name] = {"count": chain.count, "hash": chain.head}
        if heads != self.manifest.heads:
            self.manifest.heads = heads
            self.manifest.write(self.path)

    def move_to(self, path: Path) -> None:
        """In one step, unless that folder exists; then the manifest goes last."""
        if path.exists():
            for child in sorted(self.path.iterdir(), key=lambda child: child.name == MANIFEST):
                child.rename(path / child.name)
        else:
            self.path.rename(path)
        self.path = path
        for chain in (self.records, self.journal):
            chain.path = path / chain.path.name

    def is_stale(self) -> bool:
        return self.records.is_stale() or self.journal.is_stale()

    def close(self) -> None:
        self.records.close()
        self.journal.close()


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """One process at a time."""
    with locked(path / LOCK_FILE, wait=False, busy=place_of(path / MANIFEST)):
        yield


def refuse_foreign_files(path: Path) -> None:
    """A new run goes into a folder that is empty, apart from what a start that died early left."""
    place = place_of(path)
    if not (nearest := next(each for each in (path, *path.parents) if each.exists())).is_dir():
        raise place_of(nearest).refuse("this is a file, not a folder", "give --out a new folder")
    names = {each.name for each in path.glob("*") if not each.name.startswith(".")}
    if names - ({PROTOCOL_COPY, ABANDONED} if (path / LOCK_FILE).exists() else set()):
        what = "a run" if MANIFEST in names else "other files"
        raise place.refuse(f"this folder already holds {what}, and nothing is overwritten", "give --out a new folder")
