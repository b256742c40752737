"""The lock, what it refuses, and amendments."""

import json
from pathlib import Path

import pytest

import resbench
from tests.support.product import cli, results, small_protocol, write_protocol
from tests.trail.study import EDITS, FILES, LAYOUT, PROTOCOL, TABLE, TEMPLATE, edited, replace_in, write_study


def test_freezing_tells_the_user_to_publish_and_a_second_freeze_changes_nothing(study):
    said, lock = cli("freeze", study).out, Path("study.lock").read_bytes()
    assert resbench.load(study).fingerprint in said and "cannot prove its date" in said and "publish" in said
    assert cli("freeze", study).out == said and Path("study.lock").read_bytes() == lock
    assert str(Path.cwd()) not in lock.decode()


def test_layout_and_line_ends_keep_a_protocol_and_its_lock_valid():
    cli("freeze", write_study())
    lock = Path("protocols/rich.lock")
    lock.write_bytes(lock.read_bytes().replace(b"\n", b"\r\n"))
    assert "matches its lock" in cli("validate", write_study(edited(LAYOUT), line_end="\r\n")).out


@pytest.mark.parametrize("command", ["validate", "execute", "freeze", "describe"])
def test_a_change_of_meaning_is_refused(frozen, server, command):
    replace_in(frozen, "high: 0.75", "high: 0.5")
    refusal = cli(command, frozen, code=1).err
    assert "threshold high: 0.75 → 0.5" in refusal and "resbench amend study.yaml --reason" in refusal
    assert not server.log and not Path("runs").exists()


@pytest.mark.parametrize(
    ("new", "file"),
    [
        ("Which colour", TEMPLATE),
        ("a noon sky", TABLE),
        ("gem", TABLE),
        *((new, PROTOCOL) for new in ("Obey the", "Good evening.", " Certain?", "seed: 8", "temperature: 0.5")),
        *((new, PROTOCOL) for new in ("high: 0.5", "correct or polite", "gap > 0.1", "max: 9", "spoil an answer")),
    ],
)
def test_a_refusal_is_short_and_names_the_line_that_was_edited(new, file):
    cli("freeze", write_study())
    files = edited([edit for edit in EDITS if edit.new == new])
    pairs = enumerate(zip(FILES[file].split("\n"), files[file].split("\n"), strict=True), 1)
    [line] = [number for number, (was, now) in pairs if was != now]
    *changes, _ = cli("validate", write_study(files), code=1).err.splitlines()
    assert changes and all(each.startswith(f"{file}:{line}: ") and len(each) < 240 for each in changes), changes


def test_a_refusal_lists_only_the_first_of_many_changes():
    cli("freeze", write_protocol(small_protocol(12)))
    replace_in("study.yaml", "Say {{ scenario.word }}", "Say {{ scenario.word }} for {{ scenario.id }}")
    lines = cli("validate", "study.yaml", code=1).err.splitlines()
    assert len(lines) == 9 and "by 12 changes" in lines[-1]


def test_design_checks_are_not_frozen():
    cli("freeze", write_study())
    cli("validate", write_study(edited([edit for edit in EDITS if not edit.hashes])))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("high: 0.75", "high: 0.5", "edited by hand"),
        ('"frozen": "2', '"frozen": "1', "edited by hand"),
        ('"format": 2', '"format": 3', "upgrade resbench"),
        ('"id"', '<<<<<<< HEAD\n"id"', "not valid JSON"),
    ],
)
def test_a_damaged_lock_is_refused(frozen, old, new, message):
    replace_in("study.lock", old, new)
    assert message in cli("execute", frozen, code=1).err


def test_amendments_are_numbered_dated_and_reported(frozen):
    replace_in(frozen, "high: 0.75", "high: 0.5")
    cli("amend", frozen, "--reason", "The bar was mistyped")
    cli("execute", frozen, "--limit", 1)
    replace_in(frozen, "Good day.", "Good night.")
    cli("amend", frozen, "--reason", "A greeting <b>misled</b>")
    shown = cli("execute", frozen, "--out", "run").out
    first, second = results("run")["amendments"]
    assert [(each["number"], each["prompts_changed"], each["replies_existed"]) for each in (first, second)] == [
        (1, False, False),
        (2, True, True),
    ]
    assert results("run")["standing"] == "amended"
    reports = [Path("run", name).read_text("utf-8") for name in ("report.md", "report.html")]
    for text in (shown, cli("describe", frozen).out, *reports):
        assert f"Amendment 1, {first['date'][:10]}: The bar was mistyped" in text
        assert "threshold high: 0.75 → 0.5" in text and "turn setup, in 4 cells of polite" in text
    assert not any("<b>misled" in text for text in reports)
    cli("verify", "run")


def test_amend_needs_a_lock_a_change_and_a_reason(study):
    assert "not frozen" in cli("amend", study, "--reason", "Why", code=1).err
    cli("freeze", study)
    assert "nothing that is frozen has changed" in cli("amend", study, "--reason", "Why", code=1).err
    replace_in(study, "seed: 7", "seed: 8")
    assert "needs a reason" in cli("amend", study, "--reason", " ", code=2).err
    assert json.loads(Path("study.lock").read_text("utf-8"))["amendments"] == []


def test_freeze_lists_earlier_runs_and_pilots_but_no_rehearsal(study, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "whole"
    cli("execute", study, "--model", "simulated/ideal")
    cli("execute", study, "--limit", 2)
    cli("execute", study, "--out", elsewhere)
    said = cli("freeze", study).out
    assert "exploratory, another plan, in runs/small/" in said and "unregistered, the same plan, in …/whole" in said
    assert "simulated" not in said and str(elsewhere) not in Path("study.lock").read_text("utf-8")
    assert "unregistered, the same plan" in cli("describe", study).out
