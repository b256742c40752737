import json
import shutil
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import resbench
from tests.support.product import cli, shipped, small_protocol, write_protocol
from tests.trail.study import EDITS, FILES, LAYOUT, TEMPLATE, edited, replace_in, write_study


def lines(old, new):
    return [str(change) for change in resbench.diff(old, new)]


def diff_after(edits, line_end="\n"):
    return resbench.diff(write_study(FILES, "old"), write_study(edited(edits), "new", line_end))


@pytest.mark.parametrize("edit", EDITS, ids=str)
def test_each_edit_is_named_under_the_right_head(edit):
    diff = diff_after([edit])
    text = "\n".join(map(str, diff))
    assert edit.says in text and "cannot name" not in text
    assert bool(diff.sees) == ("f" in edit.hashes)
    assert bool(diff.prose) == (edit.hashes in ("", "p"))
    if edit.hashes != "fa":
        assert bool(diff.scored) == (edit.hashes == "a")


@given(
    st.lists(st.sampled_from(EDITS), max_size=3, unique_by=lambda edit: edit.old),
    st.lists(st.sampled_from(LAYOUT), max_size=3, unique=True),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_diff_is_silent_exactly_when_no_hash_or_prose_changed(edits, layout, line_end):
    try:
        diff = diff_after([*edits, *layout], line_end)
    except (AssertionError, resbench.InputError):  # two edits to one place
        assume(False)
    assert bool(diff) == bool(edits)
    assert bool(diff.sees) == (len(set(diff.fingerprints)) == 2) == any("f" in edit.hashes for edit in edits)
    assert not diff.scored or any("a" in edit.hashes for edit in edits)
    assert diff.scored or not any(edit.hashes == "a" for edit in edits)
    assert "cannot name" not in str([*map(str, diff), *lines("new/protocols/rich.yaml", "old/protocols/rich.yaml")])


def test_showing_one_more_field_is_no_change_of_scoring():
    assert not diff_after([edit for edit in EDITS if "scenario.source" in edit.new]).scored


def test_cells_that_changed_alike_are_one_group():
    protocol = shipped("actor_role")
    cli("freeze", protocol)
    protocol.write_text(protocol.read_text("utf-8").replace("Choose on ROWAN's", "Decide on ROWAN's"), "utf-8")
    [change] = cli("diff", "protocols/actor_role.lock", protocol, "--json").json["sees"]
    assert change["summary"] == "turn decision, in 36 cells of role_match and role_mismatch"
    assert "[-Choose-]{+Decide+} on ROWAN's behalf" in change["diff"]


def test_many_different_changes_stay_short_and_count_every_cell():
    old, new = small_protocol(100), small_protocol(100)
    new["presentation"]["turns"][1]["prompt"] += " for {{ scenario.id }}"
    changes = resbench.diff(write_protocol(old, "old.yaml"), write_protocol(new, "new.yaml")).sees
    assert len(changes) == 21 and sum(change.cells for change in changes) == 200


def test_a_change_at_the_end_of_a_long_field_or_list_shows():
    for name, last in (("old.yaml", "TEAL"), ("new.yaml", "PINK")):
        protocol = small_protocol(scenarios={"rows": [{"id": "s", "word": "RED", "memo": "so " * 500 + last}]})
        protocol["presentation"]["turns"][1]["answer"]["choice"] = ["RED", *"abcdefghijk", last]
        write_protocol(protocol, name)
    assert ["[-TEAL-]{+PINK+}" in line for line in lines("old.yaml", "new.yaml")] == [True, True]


@pytest.mark.parametrize(("old", "new"), [(1, True), (1, 1.0), (1, "1"), (None, "")])
def test_values_that_python_takes_for_equal_or_empty_are_told_apart(old, new):
    for name, value in (("old.yaml", old), ("new.yaml", new)):
        write_protocol(small_protocol(scenarios={"rows": [{"id": "s", "word": "RED", "memo": value}]}), name)
    [line] = lines("old.yaml", "new.yaml")
    assert line.startswith("field memo of scenario s: ") and "{+" in line


def test_cells_and_turns_that_come_and_go():
    old, new = small_protocol(), small_protocol()
    new["conditions"]["polite"]["when"] = "scenario.id != 's1'"
    new["presentation"]["turns"][0]["when"] = "condition.name == 'polite'"
    found = "\n".join(lines(write_protocol(old, "old.yaml"), write_protocol(new, "new.yaml")))
    assert "no longer run, in 1 cell of polite, scenario s1" in found
    assert "turn setup, in 6 cells of plain: [-Hello." in found


def test_every_kind_of_side_in_every_format(frozen, commit):
    cli("execute", frozen, "--out", "run")
    commit()
    replace_in(frozen, "high: 0.75", "high: 0.5")
    replace_in(frozen, "Good day.", "<b>Hi</b> \\e[31m.")
    sides = ["study.lock", "run", "HEAD:study.yaml", "HEAD:study.lock", "HEAD:./study.yaml"]
    for old in sides:
        assert cli("diff", old, "run").out == "No change in meaning.\n"
        terminal, markdown, text = (
            cli("diff", old, frozen, "--format", form).out for form in ("terminal", "markdown", "json")
        )
        for output in (terminal, markdown):
            assert "turn setup, in 4 cells of polite" in output and "threshold high: 0.75 → 0.5" in output
        assert "### How it is scored" in markdown and "```text\n[-Good day-]{+<b>" in markdown
        found = json.loads(text)
        assert found["changed"] and found["sees"][0]["cells"] == 4 and found["scored"][0]["feeds"] == ["HIGH", "LOW"]
        assert "threshold high: 0.5 → 0.75" in cli("diff", frozen, old).out


def test_a_revision_is_read_with_its_own_templates_from_any_folder(commit, monkeypatch):
    write_study()
    commit()
    replace_in(TEMPLATE, "What", "Which")
    monkeypatch.chdir("protocols")
    for old in ("HEAD:protocols/rich.yaml", "HEAD:./rich.yaml", "HEAD:rich.yaml"):
        [line] = lines(old, "rich.yaml")
        assert "[-What-]{+Which+}" in line


def test_a_lock_needs_no_other_file():
    cli("freeze", write_study(FILES, "old"))
    shutil.move("old/protocols/rich.lock", ".")
    shutil.rmtree("old")
    assert not resbench.diff("rich.lock", write_study(FILES, "new"))


def test_a_stale_pin_does_not_hide_the_change():
    protocol = shipped("actor_role")
    cli("freeze", protocol)
    replace_in("scenarios/res.jsonl", "By default", "As a rule")
    assert "[-By default-]{+As a rule+}" in cli("diff", "protocols/actor_role.lock", protocol).out


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("missing.yaml", "there is no file missing.yaml"),
        ("nowhere:study.yaml", "git knows no revision 'nowhere'"),
        ("HEAD:missing.yaml", "there is no file HEAD:missing.yaml"),
        ("other.lock", "not a lock that resbench wrote"),
        (".", "not a run's folder"),
    ],
)
def test_a_side_that_cannot_be_read(commit, side, message):
    study = write_protocol(small_protocol())
    Path("other.lock").write_text("{}")
    commit()
    assert message in cli("diff", side, study, code=1).err


@pytest.mark.parametrize(("name", "remark"), [("size", " (can affect MIXED, ALIKE)"), ("unread", "")])
def test_a_variable_of_a_model_is_listed_once_with_the_labels_that_read_it(name, remark):
    across = {
        "metrics": {"sizes": {"mean": "model.size"}},
        "classifications": {"kinds": [{"label": "MIXED", "when": "sizes > 1"}, {"otherwise": "ALIKE"}]},
    }
    for file, changed in (("old.yaml", {}), ("new.yaml", {name: 3})):
        variables = {"size": 1, "unread": 1}
        models = [{"model": "a", "variables": variables | changed}, {"model": "b", "variables": variables}]
        write_protocol(small_protocol(models=models, across_models=across), file)
    assert lines("old.yaml", "new.yaml") == [f"model a, variable {name}: 1 → 3{remark}"]


def test_a_large_diff_counts_every_changed_cell():
    Path("rows.csv").write_text("id,word\n" + "".join(f"s{number},RED\n" for number in range(10_001)))
    protocol = small_protocol(scenarios={"file": "rows.csv"})
    write_protocol(protocol, "old.yaml")
    protocol["conditions"]["polite"]["tone"] = "Good night."
    (change,) = resbench.diff("old.yaml", write_protocol(protocol, "new.yaml"))
    assert change.summary == "turn setup, in 10,001 cells of polite"
    assert str(change).endswith("Good [-day-]{+night+}. This is s0. Say OK")
