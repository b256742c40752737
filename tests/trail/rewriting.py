"""Edits a run's folder as someone would who knows how it is made."""

import json
from pathlib import Path

from resbench.store.chain import Chain
from resbench.store.manifest import Manifest
from tests.support.product import records


def edit_json(file, edit):
    value = json.loads(Path(file).read_text("utf-8"))
    edit(value)
    Path(file).write_text(json.dumps(value, indent=2), "utf-8")


def rechain(run, edit=None, file="records.jsonl"):
    """Writes the chains and their counts anew, after `edit` has changed the lines of one."""
    run = Path(run)
    manifest = Manifest.read(run)
    for name in ("records.jsonl", "journal.jsonl"):
        lines = records(run, name) if (run / name).exists() else []
        if edit and name == file:
            edit(lines)
        (run / name).write_bytes(b"")
        chain = Chain(run / name, manifest.seal)
        for line in lines:
            chain.append({key: value for key, value in line.items() if key != "hash"})
        chain.close()
        manifest.heads[name] = {"count": chain.count, "hash": chain.head}
    manifest.write(run)
