import json
import shutil
from pathlib import Path

import pytest

from resbench.text import sha256
from tests.support import faults
from tests.support.product import cli, records, results, small_protocol, start, write_protocol
from tests.trail.rewriting import edit_json, rechain
from tests.trail.study import FILES, PROTOCOL, replace_in, write_study

RUN, RECORDS = Path("run"), Path("run/records.jsonl")


@pytest.fixture
def run(frozen):
    cli("execute", frozen, "--out", RUN, "--concurrency", 1)


def refusal():
    return cli("verify", RUN, code=1).err


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def test_a_run_verifies_alone_moved_and_read_only(run, server, tmp_path_factory, monkeypatch):
    moved = Path(shutil.move(RUN, tmp_path_factory.mktemp("reviewer") / "é dossier"))
    lock = json.loads(Path("study.lock").read_text("utf-8"))
    for path in Path().glob("study.*"):
        path.unlink()
    before, calls = snapshot(moved), len(server.log)
    for path in before:
        path.chmod(0o555)
    monkeypatch.chdir(moved)
    found = cli("verify", ".", "--json").json
    assert found["verified"] and found["standing"] == "preregistered" and not found["unchecked"]
    assert found["hashes"]["fingerprint"] == lock["fingerprint"]
    assert found["hashes"]["last_record"] == records(moved)[-1]["hash"]
    assert snapshot(moved) == before and len(server.log) == calls


def test_a_crlf_checkout_verifies(run):
    for path in filter(Path.is_file, RUN.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("verify", RUN).out.startswith("Verified. ")


def test_a_chained_run_with_reactions_judges_retries_and_failures_verifies(server):
    server.responder = lambda conversation: "4" if "Rate" in conversation.last else "A"
    server.inject(faults.SERVER_ERROR, when=lambda conversation: "rust" in conversation.last, times=1)
    server.inject(faults.POLICY_BLOCK, when=lambda conversation: "Go slowly" in conversation.last)
    protocol = FILES[PROTOCOL].replace("  turns:", "  history: previous_response_id\n  turns:")
    protocol = "\n".join(line for line in protocol.split("\n") if "json_schema" not in line)
    write_study(FILES | {PROTOCOL: protocol + "retries: {attempts: 2, invalid: true}\n"})
    cli("execute", PROTOCOL, "--out", RUN)
    assert {"replied", "failed", "error"} <= {record["status"] for record in records(RUN)}
    assert "16 of 16 planned cells are recorded" in cli("verify", RUN).out


@pytest.mark.parametrize("line", [1, 8, 16])
@pytest.mark.parametrize("damage", ["edited", "deleted", "cut short"])
def test_an_edited_or_deleted_record_is_located(run, line, damage):
    lines = RECORDS.read_text().splitlines(keepends=True)
    assert len(lines) == 16
    text = lines[line - 1]
    lines[line - 1] = {"edited": text.replace('"text":"', '"text":"not '), "deleted": "", "cut short": text[:50]}[
        damage
    ]
    RECORDS.write_text("".join(lines))
    assert f"{RECORDS}:{line}: " in refusal()


def reword(lines):
    lines[3]["request"]["input"][-1]["content"] += " please"


def mend_a_reply(lines):
    lines[1]["text"] = "GREEN"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (reword, "request/input/3/content is not what the plan renders"),
        (lambda lines: lines[0]["request"].update(temperature=0), "request/temperature is not what the plan renders"),
        (lambda lines: lines[0].update(text="Fine"), "records.jsonl:2: "),
        (lambda lines: lines.append(lines[1]), "turn 'pick' is recorded twice"),
        (lambda lines: lines.pop(), "1 planned cell not recorded in full"),
        (lambda lines: lines.pop(2), "out of order"),
        (lambda lines: lines[4].update(scenario="s9"), "records.jsonl:5: this cell is not in the plan"),
        (lambda lines: lines[4].pop("status"), "records.jsonl:5: "),
        (mend_a_reply, "results.json:"),
    ],
)
def test_records_that_were_chained_anew_must_still_fit_the_plan_and_results(run, edit, message):
    rechain(RUN, edit)
    assert message in refusal()


def test_a_thorough_forgery_shows_only_against_the_published_hash(run):
    published = cli("verify", RUN, "--json").json["hashes"]
    rechain(RUN, mend_a_reply)
    cli("report", RUN)
    assert cli("verify", RUN, "--json").json["hashes"]["last_record"] != published["last_record"]


@pytest.mark.parametrize("name", ["results.json", "report.md", "report.html"])
def test_an_edited_label_is_located(run, name):
    text = (RUN / name).read_text("utf-8")
    replace_in(RUN / name, "HIGH", "LOW")
    line = text.count("\n", 0, text.index("HIGH")) + 1
    assert refusal().startswith(f"{RUN / name}:{line}: ")
    cli("report", RUN)
    cli("verify", RUN)
    (RUN / name).unlink()
    assert refusal().startswith(f"{RUN / name}:1: ")


def test_claiming_that_another_version_wrote_the_reports_excuses_nothing(run):
    edit_json(RUN / "results.json", lambda value: value["provenance"].update(scored_by="0.0.1"))
    replace_in(RUN / "report.md", "100.0%", "99.0%")
    assert "scored_by" in refusal() and "report.md:" in refusal()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("report.md", "Cells behind it", "Cells that count", None),
        ("results.json", '"format": 1', '"format": 1, "older_key": 3', None),
        ("results.json", '"label": "HIGH"', '"label": "LOW"', "classifications/skill/label"),
        ("results.json", '"correct": 4', '"correct": 3', "conditions/plain/correct"),
        ("results.json", '"models": {', '"others": {', "models is null"),
    ],
)
def test_a_later_version_checks_all_but_the_wording_and_says_so(run, monkeypatch, name, old, new, message):
    monkeypatch.setattr("resbench.version.__version__", "99.0")
    replace_in(RUN / name, old, new)
    assert message in refusal() if message else cli("verify", RUN).out.startswith("Verified in part.")


@pytest.mark.parametrize(
    "change",
    [
        *({"standing": "replication"}, {"started": "2001"}, {"fingerprint": "0"}, {"lock": None}, {"extra": 1}),
        *({"heads": {}}, {"heads": 3}, {"entry": 3}, {"files": {}}, {"departures": {}}),
    ],
    ids=str,
)
def test_an_edited_manifest_fails(run, change):
    edit_json(RUN / "manifest.json", lambda value: value.update(change))
    assert "manifest" in refusal()


@pytest.mark.parametrize("earned", ["unregistered", "replication", "exploratory", "simulated"])
def test_a_standing_that_was_raised_and_chained_anew_fails(study, earned):
    if earned != "unregistered":
        cli("freeze", study)
    if earned == "replication":
        cli("execute", study)
    options = {"exploratory": ["--limit", 4], "simulated": ["--model", "simulated/ideal"]}.get(earned, [])
    cli("execute", study, "--out", RUN, *options)
    edit_json(RUN / "manifest.json", lambda value: value.update(standing="preregistered"))
    rechain(RUN)
    cli("report", RUN)
    assert f"earlier runs make it {earned}" in refusal()


def test_an_edited_protocol_copy_fails_even_with_its_new_hash_entered(run):
    copy = RUN / "protocol/study.yaml"
    replace_in(copy, "high: 0.75", "high: 0.5")
    assert refusal().startswith(f"{copy}:1: ")
    edit_json(RUN / "manifest.json", lambda value: value["files"].update({copy.name: sha256(copy.read_bytes())}))
    assert "does not give these hashes" in refusal()


def test_a_removed_peek_fails(frozen, server):
    with server.inject(faults.NO_QUOTA, after=9):
        cli("execute", frozen, "--out", RUN, "--concurrency", 1, code=3)
    assert "not recorded in full" in refusal()
    cli("report", RUN, "--peek")
    cli("execute", frozen, "--out", RUN)
    assert "Interim results were looked at" in cli("verify", RUN).out
    journal = RUN / "journal.jsonl"
    lines = journal.read_text().splitlines(keepends=True)
    [line] = [number for number, text in enumerate(lines, 1) if '"peek"' in text]
    journal.write_text("".join(lines[: line - 1] + lines[line:]))
    assert f"{journal}:{line}: " in refusal()
    journal.unlink()
    assert f"{journal}:1: " in refusal()


@pytest.mark.parametrize("repeated", [False, True])
def test_shards_and_their_merge_verify_with_the_weakest_standing(frozen, repeated):
    if repeated:
        cli("execute", frozen, "--shard", "2/2", "--out", "hidden")
    for number in (1, 2):
        cli("execute", frozen, "--shard", f"{number}/2", "--out", f"part{number}")
        assert "4 of 4 planned cells" in cli("verify", f"part{number}").out
    cli("merge", "part1", "part2", "--out", RUN)
    assert cli("verify", RUN, "--json").json["standing"] == ("replication" if repeated else "preregistered")


def test_a_closed_run_verifies_with_its_deviation(frozen, server):
    with server.inject(faults.NO_QUOTA, after=9):
        cli("execute", frozen, "--out", RUN, "--concurrency", 1, code=3)
    cli("report", RUN, "--close")
    assert results(RUN)["status"] == "closed" and "The run was closed" in cli("verify", RUN).out


@pytest.mark.parametrize("line", [0, 1, 14, 15])
@pytest.mark.parametrize("part", ["text", "setting", "hash"])
def test_every_request_is_checked_and_not_only_the_first_of_its_turn(run, line, part):
    def forge(lines):
        record = lines[line]
        if part == "text":
            record["request"]["input"][-1]["content"] = lines[line - 2]["request"]["input"][-1]["content"] + "!"
        elif part == "setting":
            record["request"]["max_output_tokens"] = 17
        else:
            record["request_hash"] = "0" * 32

    rechain(RUN, forge)
    assert f"{RECORDS}:{line + 1}: " in refusal()


def test_a_large_run_is_checked_in_two_processes_with_the_same_outcome():
    write_protocol(small_protocol(100, models=["simulated/ideal"]), "large.yaml")
    cli("execute", "large.yaml", "--out", RUN)
    rechain(RUN, lambda lines: [line.update(body="padding " * 2000) for line in lines])
    cli("report", RUN)
    assert RECORDS.stat().st_size > 5_000_000 and start("verify", RUN).communicate()[0].startswith("Verified. ")
    rechain(RUN, lambda lines: lines[-1]["request"].update(temperature=0))
    assert start("verify", RUN).communicate()[1].startswith(f"{RECORDS}:400: ")
