"""manifest.json: what a run is, and how far it had got when it last stopped."""

from __future__ import annotations

import platform
import subprocess
import uuid
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from resbench.model_spec import ModelSpec
from resbench.plan.hashes import prose_hash
from resbench.plan.overrides import Overrides
from resbench.plan.plan import Plan, Shard
from resbench.source.files import DiskFiles, display_path, place_of
from resbench.store.disk import file_hashes, json_text, read_json, write_text
from resbench.text import Json, canonical_json, sha256, utc_now
from resbench.version import __version__

FORMAT = 1
MANIFEST = "manifest.json"

_PROGRESS = ("updated", "endpoints", "max_cost", "heads")


@dataclass
class Manifest:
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
    departures: Json
    shard: list[int] | None
    lock: Json | None
    earlier_runs: list[Json]
    versions: dict[str, str]
    git: Json | None
    updated: str = ""
    endpoints: dict[str, Json] = field(default_factory=dict)
    max_cost: float | None = None
    heads: dict[str, Json] = field(default_factory=dict)

    @staticmethod
    def begin(plan: Plan, departures: Overrides, standing: str) -> Manifest:
        files = plan.protocol.files
        return Manifest(
            format=FORMAT,
            run=uuid.uuid4().hex,
            protocol=plan.protocol.id,
            started=utc_now(),
            standing=standing,
            fingerprint=plan.fingerprint,
            analysis_hash=plan.analysis_hash,
            prose_hash=prose_hash(plan.protocol),
            entry=files.entry,
            files=file_hashes(files.contents),
            departures=asdict(departures),
            shard=None,
            lock=None,
            earlier_runs=[],
            versions={"resbench": __version__, "python": platform.python_version()},
            git=_git_state(files) if isinstance(files, DiskFiles) else None,
        )

    @staticmethod
    def read(folder: Path) -> Manifest:
        place = place_of(folder / MANIFEST)
        if not (folder / MANIFEST).is_file():
            inside = sorted(folder.glob(f"*/{MANIFEST}")) or sorted(folder.glob(f"*/*/{MANIFEST}"))
            fix = (
                f"did you mean {display_path(inside[-1].parent)}?" if inside else "give the folder that `execute` named"
            )
            raise place.refuse("this is not a run's folder", fix)
        stored = read_json(folder / MANIFEST, "restore it from a backup")
        if stored.get("format") != FORMAT:
            raise place.refuse(f"format {stored.get('format')} is not one that this resbench reads", "upgrade resbench")
        if odd := stored.keys() ^ {each.name for each in fields(Manifest)}:
            raise place.refuse(f"the key '{min(odd)}' was added or removed", "restore the file from a backup")
        return Manifest(**stored)

    def write(self, folder: Path) -> None:
        self.updated = utc_now()
        write_text(folder / MANIFEST, [json_text(asdict(self))], durable=True)

    @property
    def seal(self) -> str:
        """Starts the hash chains, so that an edit to the standing or the hashes breaks them."""
        return sha256(
            canonical_json({key: value for key, value in vars(self).items() if key not in _PROGRESS}).encode()
        )

    @property
    def own_shard(self) -> Shard | None:
        return Shard(*self.shard) if self.shard else None

    def stored_departures(self) -> Overrides:
        models, judges = (
            tuple(ModelSpec(**model) for model in self.departures[key] or ()) or None for key in ("models", "judges")
        )
        return Overrides(models, judges, self.departures["limit"], tuple(self.departures["notes"]))


def _git_state(files: DiskFiles) -> Json | None:
    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(files.root), *arguments]
        return subprocess.run(command, capture_output=True, check=True, timeout=30).stdout.decode(errors="replace")

    if not (files.root / ".git").exists():
        return None
    try:
        changed = git("status", "--porcelain", "--", *files.contents)
        return {"commit": git("rev-parse", "HEAD").strip(), "uncommitted": bool(changed)}
    except (OSError, subprocess.SubprocessError):  # no git, or no commit yet
        return None
