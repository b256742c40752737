"""Starts a study's folder from a shipped protocol, or from one's own."""

from __future__ import annotations

import os
import re
from pathlib import Path

from resbench.plan.rendering import Rendering
from resbench.problems import Problems, UsageError, suggest
from resbench.protocol.load import load_protocol
from resbench.protocol.schema import schema_text
from resbench.source.files import DiskFiles, place_of
from resbench.store.disk import copy_files

SIMPLEST = "starter"
_SCHEMA_FILE = "protocol.schema.json"
_SCHEMA_LINE = re.compile(rb"\A# yaml-language-server: \$schema=\S+")
_GIT_FILES = {
    ".gitignore": [".env", ".venv/", "runs/"],
    ".gitattributes": ["* text=auto eol=lf", "*.xlsx binary", "*.runs.jsonl merge=union"],
}


def _shipped_root() -> Path:
    package = Path(__file__).parent.parent
    return package / "shipped" if (package / "shipped").is_dir() else package.parent


def shipped_protocols() -> list[str]:
    """The names that `init --from` takes."""
    return sorted(path.stem for path in (_shipped_root() / "protocols").glob("*.yaml"))


def _files_of(source: str) -> DiskFiles:
    if source in shipped_protocols():
        return DiskFiles(_shipped_root() / "protocols" / f"{source}.yaml", root=_shipped_root())
    if Path(source).suffix or Path(source).name != source:
        return DiskFiles(Path(source))
    raise UsageError(f"there is no shipped protocol '{source}'; {suggest(source, shipped_protocols())}")


def init(folder: str | os.PathLike[str], source: str | os.PathLike[str] = SIMPLEST) -> Path:
    """Copies a protocol, by shipped name or by path, with its files but not its lock. Returns the new one's path."""
    target = Path(folder)
    files = _files_of(os.fspath(source))
    _read_every_file(files)
    schema_line = f"# yaml-language-server: $schema={'../' * files.entry.count('/')}{_SCHEMA_FILE}".encode()
    contents = {**files.contents, files.entry: _SCHEMA_LINE.sub(schema_line, files.contents[files.entry])}
    if target.exists() and not target.is_dir():
        raise place_of(target).refuse("this is a file, not a folder", "choose another name")
    for name, data in contents.items():
        if (target / name).exists() and (name == files.entry or (target / name).read_bytes() != data):
            raise place_of(target / name).refuse("this file exists, and is never overwritten", "choose another folder")
    copy_files({**contents, _SCHEMA_FILE: schema_text().encode()}, target)
    for name, lines in _GIT_FILES.items():
        _add_missing_lines(target / name, lines)
    return target / files.entry


def _read_every_file(files: DiskFiles) -> None:
    """A protocol that only this version refuses may be copied, so that the copy can be mended."""
    problems = Problems()
    protocol = load_protocol(files, problems)
    if len(problems):
        problems.raise_if_any()
    if any(turn.images for turn in protocol.turns):
        Rendering(protocol)  # which images are shown is known only then


def _add_missing_lines(path: Path, lines: list[str]) -> None:
    """They go first, because git lets a later line, which is the user's own, override an earlier one."""
    old = path.read_bytes() if path.exists() else b""
    if missing := [line for line in lines if line.encode() not in old.splitlines()]:
        path.write_bytes("".join(f"{line}\n" for line in missing).encode() + old)
