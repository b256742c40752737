"""One run's folder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Raw

from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Reply
from resbench.source.files import place_of
from resbench.store.chain import Chain
from resbench.store.disk import copy_files, locked
from resbench.store.events import Deviation, Event, decode_event
from resbench.store.ledger import Ledger
from resbench.store.manifest import MANIFEST, Manifest
from resbench.store.records import Record, decode_record, skim_record
from resbench.text import counted, shorten

LOCK_FILE = ".lock"
PROTOCOL_COPY = "protocol"
RECORDS = "records.jsonl"
JOURNAL = "journal.jsonl"
ABANDONED = "abandoned"  # holds earlier starts that observed nothing

_RESTORE = "restore the folder"


class RunFolder:
    """A run's files, and the ledger of what they say. Whatever is added is on disk before the ledger knows of it."""

    def __init__(self, path: Path, manifest: Manifest, plan: Plan) -> None:
        self.path = path
        self.manifest = manifest
        self.plan = plan
        seal = manifest.seal
        self.records = Chain(path / RECORDS, seal)
        self.journal = Chain(path / JOURNAL, seal)
        self.ledger = Ledger(plan)

    @staticmethod
    def create(path: Path, manifest: Manifest, plan: Plan) -> RunFolder:
        """Starts a run. The manifest comes last, so a folder without one holds no observation."""
        copy_files(plan.protocol.files.contents, path / PROTOCOL_COPY)
        folder = RunFolder(path, manifest, plan)
        manifest.write(path)
        folder.records.path.touch()
        return folder

    def read_journal(self) -> None:
        """Gives the ledger every event."""
        for event, _ in self.stored_events():
            self.ledger.add_event(event)

    def stored_records(self, with_bodies: bool = True) -> Iterator[tuple[Cell, Record]]:
        """Each record with its cell. The ledger is not told of them."""
        judges = {turn.name: turn.judge for turn in self.plan.protocol.turns}
        decode = decode_record if with_bodies else skim_record
        for line in self.records.lines():
            try:
                record = decode(line)
            except (ValueError, RecursionError) as error:
                raise _malformed(self.records, error) from None
            cell = self.plan.find(record.model, record.condition, record.scenario, record.repeat)
            if cell is None or record.turn not in judges:
                what = "cell" if cell is None else "turn"
                raise self.records.place(self.records.count).refuse(f"this {what} is not in the plan", _RESTORE)
            if record.format == 1 and (judge := judges[record.turn]):  # that format does not say who spoke
                record.role = "judge"
                record.participant = judge
            yield cell, record

    def stored_events(self) -> Iterator[tuple[Event, bytes]]:
        """Each event with its line. The ledger is not told of them."""
        for line in self.journal.lines():
            try:
                event = decode_event(line)
            except (ValueError, RecursionError) as error:
                raise _malformed(self.journal, error) from None
            yield event, line

    def shortfalls(self) -> Iterator[tuple[Chain, str]]:
        """Lines that the manifest had counted and that are gone from the end of a file."""
        for chain in (self.records, self.journal):
            name = chain.path.name
            lost = self.manifest.heads.get(name, {}).get("count", 0) - chain.count
            if lost > 0:
                yield chain, f"{counted(lost, 'line')} that had been recorded went missing from the end of {name}"

    def record(self, cell: Cell, record: Record, encoded: bytes | None = None) -> Reply | None:
        """Appends a record, whose JSON may be given too. Returns the reply that it adds to the cell, if it adds one."""
        self.records.append(Raw(encoded) if encoded else record)
        return self.ledger.add(cell, record)

    def log(self, event: Event) -> None:
        """Appends an event to the journal."""
        self.journal.append(event)
        self.ledger.add_event(event)

    def deviate(self, text: str) -> None:
        """Logs a deviation, unless the journal has it already."""
        if all(event.text != text for event in self.ledger.journal.of(Deviation)):
            self.log(Deviation(text=text))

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
        """Moves the run: in one step, unless that folder exists; then the manifest goes last."""
        if path.exists():
            for child in sorted(self.path.iterdir(), key=lambda child: child.name == MANIFEST):
                child.rename(path / child.name)
        else:
            self.path.rename(path)
        self.path = path
        for chain in (self.records, self.journal):
            chain.path = path / chain.path.name

    def is_stale(self) -> bool:
        """Whether another process has added to the run since it was read."""
        return self.records.is_stale() or self.journal.is_stale()

    def close(self) -> None:
        """Closes both logs."""
        self.records.close()
        self.journal.close()


def _malformed(chain: Chain, error: Exception) -> Exception:
    """The refusal of the line that was read last."""
    message = f"this is not in the form that resbench writes ({shorten(str(error), 100)})"
    return chain.place(chain.count).refuse(message, f"upgrade resbench if a later one wrote it, or {_RESTORE}")


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Keeps every other process out of a run's folder."""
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
