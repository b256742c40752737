"""Reads either side of a diff: a protocol, a lock, a run's folder, or REV:PATH in git."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from resbench.plan.name_checks import check_presentation
from resbench.plan.plan import Plan
from resbench.plan.rendering import Rendering
from resbench.problems import InputError, Place, Problems
from resbench.protocol.conventions import TODAY, Conventions
from resbench.protocol.load import load_protocol
from resbench.source.files import DiskFiles, Files
from resbench.store.opening import open_folder
from resbench.trail.lock import Lock


def plan_from(source: str) -> Plan:
    """The plan of one side of a diff. A protocol beside a lock is read under the lock's conventions."""
    path = Path(source)
    if path.is_dir():
        return open_folder(path, read=False).plan
    files = _files_of(source)
    if source.endswith(".lock"):
        return _read_lock(files, source).plan()
    # A failed check or a stale pin does not stop a diff: it may be just what the reviewer needs to see.
    problems = Problems()
    protocol = load_protocol(files, problems, enforce_pin=False, conventions=_conventions_beside(source))
    check_presentation(protocol, None, problems)
    if len(problems):  # which does not count what only later versions refuse
        problems.raise_if_any()
    return Plan(protocol, Rendering(protocol))


def _files_of(source: str) -> Files:
    revision, colon, name = source.partition(":")
    if colon and not os.path.exists(source):  # noqa: PTH110
        return _git_files(revision, name, source)
    return DiskFiles(Path(source))


def _read_lock(files: Files, source: str) -> Lock:
    return Lock.parse(files.read(files.entry, Place(source), 2**40), source)


def _conventions_beside(protocol: str) -> Conventions:
    source = f"{protocol.rpartition('.')[0]}.lock"
    try:
        return _read_lock(_files_of(source), source).conventions
    except InputError:  # it is not frozen
        return TODAY


def _git(*arguments: str, stdin: bytes = b"") -> bytes | None:
    try:
        return subprocess.run(["git", *arguments], input=stdin, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def _git_files(revision: str, name: str, source: str) -> Files:
    commit = _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    if commit is None:
        message = f"there is no such file, and git knows no revision '{revision}' here"
        raise Place(source).refuse(message, "check the path")

    def fetch(path: str) -> bytes | None:
        wanted = commit.strip() + b":" + os.fsencode(path) + b"\n"
        answer = _git("cat-file", "--batch", "--follow-symlinks", stdin=wanted)
        header, _, content = (answer or b"").partition(b"\n")
        return content[:-1] if header.split()[1:2] == [b"blob"] else None

    def names() -> list[str]:
        listed = _git("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit.strip().decode())
        return os.fsdecode(listed or b"").split("\0")

    # As git reads it: from the top of the work tree, unless it starts with a dot.
    prefix = os.fsdecode(_git("rev-parse", "--show-prefix") or b"").strip()
    here = Path(os.path.normpath(prefix + name)).as_posix()
    return Files(here if name.startswith(".") or fetch(name) is None else name, f"{revision}:", fetch, names)
