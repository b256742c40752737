"""Outside timestamps, from a real RFC 3161 signer on loopback."""

import base64
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import resbench
from tests.support.product import cli, need, results
from tests.trail.rewriting import edit_json, rechain
from tests.trail.study import replace_in
from tests.trail.timestamps import TimestampService, make_root


@pytest.fixture
def service(tmp_path_factory):
    need(shutil.which("openssl"), "openssl")
    with TimestampService(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture
def stamped(study, service):
    cli("freeze", study, "--stamp", service.url)
    cli("execute", study, "--out", "run", "--stamp", service.url)
    return study


def refusal(service):
    return cli("verify", "run", "--trust", service.root, code=1).err


def edit_lock_stamp(edit):
    edit_json("run/manifest.json", lambda manifest: edit(manifest["lock"]["stamps"][0]))
    rechain("run")


def test_stamps_show_offline_that_the_freeze_came_first(stamped, service):
    said = cli("verify", "run", "--trust", service.root).out
    assert said.startswith("Verified. Standing: preregistered.") and "The freeze came first" in said
    assert "The frozen protocol existed by 20" in said and "The last record existed by 20" in said
    assert [stamp["of"] for stamp in results("run")["preregistration"]["stamps"]] == ["lock", "records"]
    assert "existed by" in cli("verify", "study.lock", "--trust", service.root).out
    assert len(service.queries) == 2 and all(len(query) < 100 for query in service.queries)


def test_without_a_root_the_signer_is_not_vouched_for(stamped):
    found = resbench.verify("run")
    assert "--trust" in found.unchecked[0] and not any("existed by" in text for text in found.confirmed)


def test_nothing_is_sent_unasked_or_twice(stamped, service):
    for command in (
        ["freeze", stamped],
        ["execute", stamped, "--out", "run", "--stamp", service.url],
        ["verify", "run"],
    ):
        cli(*command)
    cli("execute", stamped, "--out", "second")
    assert len(service.queries) == 2


def test_openssl_reads_a_stored_stamp(stamped, service):
    [stamp] = json.loads(Path("study.lock").read_text())["stamps"]
    Path("message").write_bytes(stamp["message"].encode())
    Path("token").write_bytes(base64.b64decode(stamp["token"]))
    subprocess.run(
        ["openssl", "ts", "-verify", "-data", "message", "-in", "token", "-CAfile", service.root], check=True
    )


def test_a_wrong_root_fails(stamped, service):
    other = make_root(service.folder, "other")
    assert "not signed under the certificate" in cli("verify", "run", "--trust", other, code=1).err
    assert "not a certificate" in cli("verify", "run", "--trust", stamped, code=1).err


def test_an_altered_time_fails(stamped, service):
    edit_lock_stamp(lambda stamp: stamp.update(time="2001" + stamp["time"][4:]))
    assert "but its token says" in cli("verify", "run", code=1).err

    def backdate(stamp):
        token = base64.b64decode(stamp["token"])
        start = token.index(b"\x18\x0f20") + 2  # the token's own time
        stamp["token"] = base64.b64encode(token[:start] + b"2001" + token[start + 4 :]).decode()

    edit_lock_stamp(backdate)
    assert "was altered" in refusal(service)


def test_a_stamp_moved_to_an_edited_lock_fails(study, service):
    stamps = resbench.freeze(study, stamp=service.url).stamps
    Path("study.lock").unlink()
    replace_in(study, "high: 0.75", "high: 0.5")
    cli("freeze", study)
    cli("execute", study, "--out", "run")
    assert "no timestamp to check" in refusal(service)
    edit_json("run/manifest.json", lambda manifest: manifest["lock"].update(stamps=stamps))
    rechain("run")
    assert "is of other hashes" in refusal(service)


def test_a_reply_that_was_rewritten_after_the_stamp_fails(stamped, service):
    rechain("run", lambda lines: lines[-1].update(text="GREEN"))
    cli("report", "run")
    assert "journal.jsonl:1: the timestamp from" in refusal(service)


def test_a_run_dated_before_its_stamp_fails(stamped, service):
    edit_json("run/manifest.json", lambda manifest: manifest.update(started="2001-01-01T00:00:00.000Z"))
    rechain("run")
    assert "its lock's timestamp is later" in refusal(service)


def test_an_amendment_needs_a_stamp_of_its_own(study, service):
    cli("freeze", study)
    assert "Stamped at" in cli("freeze", study, "--stamp", service.url).out
    replace_in(study, "high: 0.75", "high: 0.5")
    cli("amend", study, "--reason", "A typo")
    found = resbench.verify("study.lock", trust=service.root)
    assert "before amendment 1 existed by" in found.confirmed[-1] and "has no timestamp" in found.unchecked[0]
    replace_in(study, "seed: 7", "seed: 8")
    cli("amend", study, "--reason", "Another", "--stamp", service.url)
    assert not resbench.verify("study.lock", trust=service.root).unchecked


@pytest.mark.parametrize("answer", ["nothing", "a page", "an old token"])
def test_a_service_that_fails_loses_nothing(study, server, service, answer):
    cli("freeze", study, "--stamp", service.url)
    lock = Path("study.lock").read_bytes()
    old = service.sign(service.queries[0])
    service.answer = lambda query: {"nothing": None, "a page": b"<html>", "an old token": old}[answer]
    assert "the lock was not written" in cli("freeze", study, "--stamp", service.url, code=1).err
    assert Path("study.lock").read_bytes() == lock
    assert "finished and safe" in cli("execute", study, "--out", "run", "--stamp", service.url, code=1).err
    calls = len(server.log)
    service.answer = service.sign
    cli("execute", study, "--out", "run", "--stamp", service.url)
    assert len(server.log) == calls and not resbench.verify("run", trust=service.root).unchecked


@pytest.mark.parametrize("url", ["", "stamps", "file:///token", "https://"])
def test_an_address_that_is_none_is_refused_before_anything_else(study, server, url):
    for command in ("freeze", "execute"):
        assert "RFC 3161" in cli(command, study, "--stamp", url, code=2).err
    assert not server.log and not Path("study.lock").exists()
