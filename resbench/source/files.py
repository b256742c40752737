"""Where a protocol's files come from, and which files it may name."""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from resbench.problems import Place, closest

MB = 1_000_000
MAX_DATA = 500 * MB  # of a file of scenarios, a table or replies

_UNLISTED = re.compile(r"(^|/)(\.|~\$)")  # hidden, or the lock file of an open workbook


class Files:
    """A study's files, named from its root. It keeps what was read, so a copy is exactly what was validated."""

    def __init__(
        self, entry: str, label: str, fetch: Callable[[str], bytes | None], names: Callable[[], Iterable[str]]
    ) -> None:
        """`fetch` gives a file's bytes, and `names` the names of them all. `label` goes before a name in messages."""
        self.entry = entry  # the protocol itself
        self.contents: dict[str, bytes] = {}
        self._label = label
        self._fetch = fetch
        self._names = names

    def display(self, name: str) -> str:
        """A file's name as a message gives it."""
        return f"{self._label}{name}"

    def locate(self, reference: str, beside: str, place: Place) -> str:
        """The name of the file that a path leads to from the file `beside`. It must be inside the study."""
        if "\\" in reference or "\0" in reference:
            raise place.refuse(f"the path '{reference}' has a backslash or a null", "separate folders with /")
        name = posixpath.normpath(posixpath.join(posixpath.dirname(beside), reference))
        _check_inside_root(PurePosixPath(name), reference, place)
        return name

    def matching(self, pattern: str, beside: str, place: Place) -> list[str]:
        """The paths from `beside` that fit a pattern, in which * is any part of a name. File 2 comes before 10."""
        whole = self.locate(pattern, beside, place)
        wildcards = "*".join(map(glob.escape, re.split(r"\*+", whole)))
        names = [name for name in self._candidates(wildcards) if _fits(name, wildcards)]
        paths = [posixpath.relpath(name, posixpath.dirname(beside) or ".") for name in names if name != self.entry]
        if not paths:
            raise place.refuse(
                f"no file fits {self.display(whole)}", "check the path, which is relative to the protocol"
            )
        return sorted(paths, key=_natural_order)

    def _candidates(self, wildcards: str) -> Iterable[str]:
        return self._names()

    def read(self, name: str, place: Place, limit: int) -> bytes:
        """A file's bytes. `place` is where the protocol names it."""
        if name not in self.contents:
            self.contents[name] = self._load(name, place, limit)
        self._check_size(len(self.contents[name]), name, place, limit)
        return self.contents[name]

    def text(self, name: str, place: Place, limit: int = MB) -> str:
        """A file's text."""
        return decode(self.read(name, place, limit), self.display(name))

    def _load(self, name: str, place: Place, limit: int) -> bytes:
        if (data := self._fetch(name)) is None:
            raise place.refuse(f"there is no file {self.display(name)}", "check the path")
        return data

    def _check_size(self, size: int, name: str, place: Place, limit: int) -> None:
        if size > limit:
            raise place.refuse(f"{self.display(name)} is past the limit of {limit // MB} MB", "make it smaller")


class DiskFiles(Files):
    """The files of a study on disk."""

    def __init__(self, protocol: Path, root: Path | None = None) -> None:
        self.path = Path(os.path.realpath(protocol))
        self.root = root.resolve() if root else study_root(self.path)
        super().__init__(Path(os.path.relpath(self.path, self.root)).as_posix(), "", lambda name: None, tuple)

    def display(self, name: str) -> str:
        """A file's path from the working folder."""
        return display_path(self.root / name)

    def _candidates(self, wildcards: str) -> Iterable[str]:
        return [path.relative_to(self.root).as_posix() for path in self.root.glob(wildcards) if path.is_file()]

    def _load(self, name: str, place: Place, limit: int) -> bytes:
        path = self.root / name
        try:
            if name != self.entry:
                target = Path(os.path.relpath(os.path.realpath(path), self.root))
                _check_inside_root(PurePosixPath(target.as_posix()), name, place)
            if not path.is_file():
                raise place.refuse(f"there is no file {self.display(name)}", self._fix_for_missing(name))
            self._check_size(path.stat().st_size, name, place, limit)
            return path.read_bytes()
        except OSError as error:
            raise place.refuse(f"{self.display(name)} cannot be read ({error.strerror})", "check the file") from None

    def _fix_for_missing(self, name: str) -> str:
        path = self.root / name
        siblings = [sibling.name for sibling in path.parent.glob("*") if sibling.is_file()]
        if match := closest(path.name, siblings):
            return f"did you mean '{match}'?"
        return "check the path" if name == self.entry else "check the path, which is relative to the protocol file"


def _fits(name: str, wildcards: str) -> bool:
    return name.count("/") == wildcards.count("/") and fnmatchcase(name, wildcards) and not _UNLISTED.search(name)


def _natural_order(path: str) -> tuple[list[str], str]:
    return [part.zfill(40) if part.isdecimal() else part for part in re.split(r"(\d+)", path)], path


def _check_inside_root(path: PurePosixPath, reference: str, place: Place) -> None:
    if path.is_absolute() or path.parts[:1] == ("..",):
        raise place.refuse(f"'{reference}' leads outside the study's root", "move it inside, and use a relative path")
    if any(part.startswith(".") for part in path.parts):
        raise place.refuse(f"'{reference}' leads to a hidden file or folder", "rename it without the leading dot")


def study_root(protocol: Path) -> Path:
    """The folder that a protocol's paths may not leave."""
    for folder in protocol.parents:
        if (folder / ".git").exists():
            return folder
    return protocol.parent.parent if protocol.parent.name == "protocols" else protocol.parent


def display_path(path: Path) -> str:
    """A path as a message gives it: from the working folder, if it is inside."""
    path = path.absolute()
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else str(path)


def place_of(path: Path, line: int = 1) -> Place:
    """A line of a file on disk."""
    return Place(display_path(path), line)


def decode(data: bytes, file: str) -> str:
    """The text of a UTF-8 file, without its byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Place(file, data.count(b"\n", 0, error.start) + 1).refuse(
            "the file is not UTF-8 text", "save it as UTF-8 (in Excel: 'CSV UTF-8')"
        ) from None
