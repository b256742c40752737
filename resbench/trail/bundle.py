"""One archive of a run, for a repository such as OSF or Zenodo."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from resbench.problems import InputError, Problem
from resbench.report.outputs import DATA_FOLDER
from resbench.source.files import display_path, place_of
from resbench.store.folder import JOURNAL, PROTOCOL_COPY, RECORDS
from resbench.store.manifest import MANIFEST
from resbench.trail.verify.findings import Verification

_PATTERNS = (
    *(MANIFEST, RECORDS, JOURNAL, "results.json", "results-*.json", "report.md", "report.html"),
    *(f"{PROTOCOL_COPY}/**/*", "reanalysis-*/**/*", f"{DATA_FOLDER}/**/*"),
)
_README = "README.md"
_DATE = (1980, 1, 1, 0, 0, 0)  # of every file, so that one run always gives the same bytes
_AGAIN = "download it again, or make it with `resbench bundle`"

_GUIDE = """\
# A resbench run

Open `report.html` in a browser to read the results.

| File | Holds |
| --- | --- |
| `report.html`, `report.md` | the report |
| `results.json` | its figures and labels, for programs |
| `protocol/` | the protocol that ran, with every file that it names |
| `records.jsonl` | every request and reply |
| `journal.jsonl` | everything else that happened to the run |
| `manifest.json` | the run's standing, its lock, and the versions that made it |

To check it, install resbench and give this archive to `resbench verify`, which needs no key and no network. It prints
these hashes, to compare with those that the authors published:

"""


def write_bundle(run: Path, to: Path, verification: Verification) -> None:
    """Writes the archive. Only the run's own files go in, so a stray note or key in its folder is never published."""
    draft = to.with_name(f".{to.name}.{os.getpid()}.tmp")
    hashes = "".join(f"- {key.replace('_', ' ')}: `{value}`\n" for key, value in verification.hashes.items())
    try:
        with zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(_entry(_README), _GUIDE + hashes)
            for path in _files_of(run):
                entry = _entry(path.relative_to(run).as_posix())
                entry.file_size = path.stat().st_size
                with path.open("rb") as source, archive.open(entry, "w") as target:
                    shutil.copyfileobj(source, target)
        draft.replace(to)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """The run in a temporary folder. A problem that is raised about its files names them inside the archive."""
    with tempfile.TemporaryDirectory(prefix="resbench-") as name:
        folder = Path(name).resolve()
        _extract(archive, folder)
        inside = sorted(folder.glob(MANIFEST)) or sorted(folder.glob(f"*/{MANIFEST}"))
        if len(inside) != 1:
            raise place_of(archive).refuse("this archive does not hold one run", _AGAIN)
        try:
            yield inside[0].parent
        except InputError as error:
            raise InputError(_inside(problem, folder, archive) for problem in error.problems) from None


def _files_of(run: Path) -> list[Path]:
    files = []
    for pattern in _PATTERNS:
        for path in run.glob(pattern):
            is_hidden = any(part.startswith(".") for part in path.relative_to(run).parts)
            if path.is_file() and not is_hidden:
                files.append(path)
    return sorted(files)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, _DATE)
    entry.compress_type = zipfile.ZIP_DEFLATED
    entry.external_attr = 0o100644 << 16
    return entry


def _extract(archive: Path, folder: Path) -> None:
    """zipfile keeps every name inside the folder, makes no links, and stops each file at its stated size."""
    place = place_of(archive)
    try:
        with zipfile.ZipFile(archive) as opened:
            size = sum(entry.file_size for entry in opened.infolist())
            if size > shutil.disk_usage(folder).free // 2:
                message = f"it unpacks to {size / 1e9:,.1f} GB, more than half the free space for temporary files"
                raise place.refuse(message, "unpack it on a larger disk, and verify the folder")
            opened.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise place.refuse("this is not a run's folder, a lock or a whole zip archive", _AGAIN) from None


def _inside(problem: Problem, folder: Path, archive: Path) -> Problem:
    file = problem.file.replace(display_path(folder) + os.sep, f"{display_path(archive)}#")
    return replace(problem, file=file)
