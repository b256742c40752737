"""Writing files so that a crash leaves the old or the new, and locking them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from resbench.problems import Place
from resbench.source.files import display_path, place_of
from resbench.text import Json, sha256


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[IO[str]]:
    """A file to write that takes the place of `path` once it is whole. With `durable`, it outlives a power cut."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Deletes the half-written files that a killed process left. Hold the folder's lock."""
    for draft in folder.glob(".*.tmp"):
        draft.unlink(missing_ok=True)


def write_text(path: Path, chunks: Iterable[str], durable: bool = False) -> None:
    """Replaces a file with this text."""
    with replacing(path, durable) as file:
        file.writelines(chunks)


def json_text(value: Any) -> str:
    """A value as indented JSON."""
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def read_json(path: Path, fix: str) -> Json:
    """The JSON object in a file. Anything else is refused, with this fix."""
    try:
        return parse_json(path.read_bytes(), display_path(path), fix)
    except OSError as error:
        raise place_of(path).refuse(f"it cannot be read ({error.strerror})", fix) from None


def parse_json(data: bytes, file: str, fix: str) -> Json:
    """The JSON object in a file's bytes. Anything else is refused, with this fix."""
    try:
        value = json.loads(data)
    except ValueError as error:
        raise Place(file, getattr(error, "lineno", 1)).refuse("this is not valid JSON", fix) from None
    if not isinstance(value, dict):
        raise Place(file).refuse("this is not a file that resbench wrote", fix)
    return value


def copy_files(contents: Mapping[str, bytes], folder: Path) -> dict[str, str]:
    """Writes files below a folder, and returns their hashes."""
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return file_hashes(contents)


def file_hashes(contents: Mapping[str, bytes]) -> dict[str, str]:
    """The hash of each file, by name. A checkout that turned LF into CRLF still matches."""
    return {name: sha256(data.replace(b"\r\n", b"\n")) for name, data in sorted(contents.items())}


@contextmanager
def locked(path: Path, wait: bool, busy: Place) -> Iterator[None]:
    """Holds a lock file. The operating system releases it when its process dies, however it dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(path, timeout=60 if wait else 0)
    try:
        lock.acquire()
    except Timeout:
        raise busy.refuse("another resbench process is working on this", "wait for it to finish, or stop it") from None
    try:
        yield
    finally:
        lock.release()
