"""manifest.json: what a run is, and how far it had got when it last stopped."""

from __future__ import annotations

import platform
import subprocess
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from resbench import version
from resbench.plan.identity import hashes_of, pinned_conventions
from resbench.plan.overrides import Overrides
from resbench.plan.plan import Plan, Shard
from resbench.protocol.conventions import Conventions
from resbench.source.files import DiskFiles, Files, display_path, place_of
from resbench.store.disk import file_hashes, json_text, read_json, write_text
from resbench.text import Json, canonical_json, sha256, shorten, utc_now

FORMAT = 2
MANIFEST = "manifest.json"
REGISTERED = ("preregistered", "amended", "replication")  # the standings of a run that kept to a lock

_PROGRESS = ("updated", "endpoints", "max_cost", "heads")  # these change as the run goes on, so they are not sealed
_LIBRARIES = ("jinja2", "numpy", "scipy", "regex")  # those that can touch a number
_OVERRIDES = "departures"  # their key since format 1
_RESTORE = "restore the file from a backup"


@dataclass
class Manifest:
    """The keys of manifest.json that this version knows.

    It is sealed and written as it was stored, so a key may be added with a default and old runs still open.
    """

    stored: Json = field(repr=False)
    format: int
    run: str
    protocol: str
    started: str
    standing: str
    fingerprint: str
    analysis_hash: str
    prose_hash: str
    entry: str  # the protocol's file, below protocol/
    files: dict[str, str]
    stored_overrides: Json
    shard: tuple[int, int] | None
    lock: Json | None
    earlier_runs: list[Json]
    versions: dict[str, str]
    git: Json | None
    conventions: Json | None = None
    cells_seen: float = 0  # the share of its cells that earlier runs had drawn between them
    updated: str = ""
    endpoints: dict[str, Json] = field(default_factory=dict)
    max_cost: float | None = None
    heads: dict[str, Json] = field(default_factory=dict)

    @staticmethod
    def begin(plan: Plan, overrides: Overrides, shard: Shard | None, lock: Json | None) -> Manifest:
        """The manifest of a new run, which has no standing yet."""
        files = plan.protocol.files
        stored = {
            "format": FORMAT,
            "run": uuid.uuid4().hex,
            "protocol": plan.protocol.id,
            "started": utc_now(),
            "standing": "",
            **hashes_of(plan),
            "conventions": pinned_conventions(plan.protocol),
            "entry": files.entry,
            "files": file_hashes(files.contents),
            _OVERRIDES: overrides.as_stored(),
            "shard": list(shard) if shard else None,
            "lock": lock,
            "earlier_runs": [],
            "versions": current_versions(),
            "git": _git_state(files),
        }
        return _from_stored(stored)

    @staticmethod
    def read(folder: Path) -> Manifest:
        """The manifest of a run's folder."""
        path = folder / MANIFEST
        place = place_of(path)
        if not path.is_file():
            raise place.refuse("this is not a run's folder", _likely_folder(folder))
        stored = read_json(path, _RESTORE)
        if stored.get("format") not in range(1, FORMAT + 1):
            raise place.refuse(f"format {stored.get('format')} is not one that this resbench reads", "upgrade resbench")
        try:
            return _from_stored(stored)
        except msgspec.ValidationError as error:
            message = f"this is not in the form that resbench writes ({shorten(str(error), 100)})"
            raise place.refuse(message, _RESTORE) from None

    def write(self, folder: Path) -> None:
        """Replaces manifest.json in one step."""
        self.updated = utc_now()
        progress = {key: getattr(self, key) for key in _PROGRESS}
        write_text(folder / MANIFEST, [json_text(self.stored | progress)], durable=True)

    def with_keys(self, **keys: Any) -> Manifest:
        """A copy with these keys changed, and so with another seal."""
        return _from_stored(self.stored | keys)

    @property
    def seal(self) -> str:
        """Starts the hash chains, so that an edit to the standing or the hashes breaks them."""
        sealed = {key: value for key, value in self.stored.items() if key not in _PROGRESS}
        return sha256(canonical_json(sealed).encode())

    @property
    def own_shard(self) -> Shard | None:
        """The shard that the run is, if it is one."""
        return Shard(*self.shard) if self.shard else None

    @property
    def version(self) -> str:
        """The version of resbench that began the run."""
        return self.versions["resbench"]

    @property
    def pinned(self) -> Conventions:
        """The conventions that its protocol is read under."""
        return Conventions.from_stored(self.conventions)

    @property
    def overrides(self) -> Overrides:
        """What the command changed in the protocol."""
        return Overrides.from_stored(self.stored_overrides)


def current_versions() -> dict[str, str]:
    """The versions of resbench, of Python, and of the libraries that can touch a number."""
    from importlib import metadata

    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"resbench": version.__version__, "python": platform.python_version(), **libraries}


def _from_stored(stored: Json) -> Manifest:
    return msgspec.convert(stored | {"stored": stored, "stored_overrides": stored.get(_OVERRIDES)}, Manifest)


def _likely_folder(folder: Path) -> str:
    inside = sorted(folder.glob(f"*/{MANIFEST}")) or sorted(folder.glob(f"*/*/{MANIFEST}"))
    if inside:
        return f"did you mean {display_path(inside[-1].parent)}?"
    return "give the folder that `execute` named"


def _git_state(files: Files) -> Json | None:
    if not isinstance(files, DiskFiles) or not (files.root / ".git").exists():
        return None

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(files.root), *arguments]
        return subprocess.run(command, capture_output=True, check=True, timeout=30).stdout.decode(errors="replace")

    try:
        changed = git("status", "--porcelain", "--", *files.contents)
        return {"commit": git("rev-parse", "HEAD").strip(), "uncommitted": bool(changed)}
    except (OSError, subprocess.SubprocessError):  # no git, or no commit yet
        return None
