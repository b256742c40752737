"""Each test makes a lock and runs, pretends that resbench or a library was then upgraded, and opens them again."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest
from jinja2 import nodes

import resbench
from resbench import version
from resbench.adapters import adapter_for
from resbench.methods import MethodChange
from resbench.plan import readings
from resbench.protocol import conventions
from resbench.report.results import labels_of
from resbench.store import manifest
from tests.support import faults
from tests.support.product import cli, obedient, records, results, small_protocol, write_protocol
from tests.trail.rewriting import edit_json, rechain

LATER = "99.0"


@pytest.fixture
def kept(server):
    """A frozen study whose second turn reacts to the first, with a finished run and a paused one."""
    server.responder = obedient
    protocol = small_protocol(4)
    protocol["presentation"]["turns"][1] |= {
        "when": "cell.setup.valid",
        "prompt": "You said {{ cell.setup.answer | lower }}. Say {{ scenario.word }}",
    }
    study = write_protocol(protocol)
    cli("freeze", study)
    cli("execute", study, "--out", "finished")
    with server.inject(faults.NO_QUOTA, after=5):
        cli("execute", study, "--out", "paused", "--concurrency", 1, code=3)
    return study


def assert_all_survives(study):
    first = results("finished")
    assert "matches its lock" in cli("validate", study).out
    cli("verify", "finished")
    cli("report", "finished")
    assert (labels_of(results("finished")), results("finished")["standing"]) == (labels_of(first), "preregistered")
    cli("execute", study, "--out", "paused")
    assert sum(record["status"] == "replied" for record in records("paused")) == 16
    for run in ("finished", "paused"):
        cli("verify", run)


def test_a_new_version(kept, monkeypatch):
    first = Path("finished/results.json").read_bytes()
    before = version.__version__
    monkeypatch.setattr(version, "__version__", LATER)
    assert_all_survives(kept)
    assert Path(f"finished/results-{before}.json").read_bytes() == first and not results("finished")["reanalyses"]


def test_a_new_field_on_every_jinja_node(kept, monkeypatch):
    build = nodes.Node.__init__

    def with_the_new_field(node, *fields, **attributes):
        build(node, *fields, *[None] * bool(fields and type(node) in kinds), **attributes)

    kinds = (nodes.Name, nodes.Getattr, nodes.Filter, nodes.Compare, nodes.Const)
    for kind in kinds:
        monkeypatch.setattr(kind, "fields", (*kind.fields, "added"))
    monkeypatch.setattr(nodes.Node, "__init__", with_the_new_field)
    assert_all_survives(kept)


def test_a_new_field_on_the_manifest(kept, monkeypatch):
    later = dataclasses.make_dataclass("Manifest", [("added", int, 0)], bases=(manifest.Manifest,))
    monkeypatch.setattr(manifest, "Manifest", later)
    assert later.read(Path("finished")).added == 0
    assert_all_survives(kept)


def test_a_key_that_a_later_version_stored_is_kept_and_sealed(kept):
    edit_json("paused/manifest.json", lambda stored: stored.update(added={"by": LATER}))
    assert "hash chain breaks" in cli("report", "paused", code=1).err
    rechain("paused")
    assert_all_survives(kept)
    assert json.loads(Path("paused/manifest.json").read_text())["added"] == {"by": LATER}


def test_a_new_key_of_a_parser(kept, monkeypatch):
    """A parser's fields are not what is hashed."""
    kind = type(resbench.load(kept)._plan.protocol.turns[1].answer)
    added = dataclasses.make_dataclass("Added", [("strictness", int, 0)], frozen=True)
    monkeypatch.setattr(kind, "__dataclass_fields__", kind.__dataclass_fields__ | added.__dataclass_fields__)
    monkeypatch.setattr(kind, "strictness", 0, raising=False)
    assert_all_survives(kept)


def test_a_changed_provider_default(kept, server, monkeypatch):
    unfrozen = write_protocol(kept.read_text(), "elsewhere/study.yaml")
    fingerprint = resbench.load(unfrozen).fingerprint
    service_of = conventions.service_of
    monkeypatch.setattr(conventions, "service_of", lambda name: dataclasses.replace(service_of(name), api="chat"))
    assert resbench.diff(kept, "finished").sees == []
    assert_all_survives(kept)
    assert all("input" in record["request"] for record in records("paused"))
    write_protocol(kept.read_text().replace("max_output_tokens", "max_completion_tokens"), unfrozen)
    assert (
        resbench.load(unfrozen)._plan.protocol.models[0].api == "chat"
        and fingerprint == resbench.load(kept).fingerprint
    )


def test_a_new_key_in_the_request(kept, monkeypatch):
    adapter = type(adapter_for("responses"))
    encode = adapter.encode
    monkeypatch.setattr(adapter, "encode", lambda self, request: encode(self, request) | {"truncation": "disabled"})
    assert_all_survives(kept)
    assert "truncation" in records("paused")[-1]["request"] and "truncation" not in records("paused")[0]["request"]


def test_a_changed_parser_alters_no_label_and_no_course(kept, server, monkeypatch):
    before = version.__version__
    monkeypatch.setattr(version, "__version__", LATER)
    parser = type(resbench.load(kept)._plan.protocol.turns[0].answer)
    monkeypatch.setattr(parser, "parse", lambda *arguments, **keywords: None)
    monkeypatch.setattr(readings, "changes_used", lambda protocol: [MethodChange(LATER, "Nothing is an answer.")])
    calls = len(server.log)
    run = resbench.execute(kept, out="finished")
    assert len(server.log) == calls and run.labels == {"gpt-5.6-luna": {"skill": "HIGH"}}
    assert run.results["changed_methods"] == ["Nothing is an answer."]
    assert any(f"resbench {before} can confirm" in text for text in resbench.verify("finished").unconfirmed)


def test_a_run_from_a_later_format_asks_for_an_upgrade(kept):
    shutil.copytree("finished", "later")
    edit_json("later/manifest.json", lambda stored: stored.update(format=manifest.FORMAT + 1))
    assert "upgrade resbench" in cli("verify", "later", code=1).err


def test_locks_and_runs_name_the_versions_that_made_them(kept):
    for versions in (
        json.loads(Path("study.lock").read_text())["versions"],
        results("finished")["provenance"]["run_by"],
    ):
        assert (
            versions["resbench"] == resbench.__version__ and {"python", "jinja2", "numpy", "scipy"} <= versions.keys()
        )
