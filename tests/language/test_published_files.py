"""Stimulus files as they are published: nested, keyed, headerless, in parts, filtered and sampled."""

import json
from collections import Counter
from pathlib import Path

import pandas
import pytest

from tests.language.studies import planned, prompts, protocol, refusal
from tests.support.product import cli, write_protocol, write_table

ITEMS = [{"text": "one"}, {"text": "two"}]
ROWS = [{"id": f"s{n}", "text": "x", "kind": "aab"[n % 3], "side": n % 2, "n": str(n)} for n in range(36)]


def reading(prompt="{{ scenario.text }}", **scenarios):
    return protocol([{"name": "pick", "prompt": prompt}], scenarios=scenarios)


def shown(content):
    return [(cell["scenario"], cell["turns"][0]["prompt"]) for cell in planned(content)]


def saved(name, text):
    Path(name).write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
    return name


QUALTRICS = 'ResponseId,text\nResponse ID,"Say, please"\n"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"\n'
FILES = {
    "nested.json": ({"canary": "x", "data": {"examples": ITEMS}, "after": 1}, {"path": "data.examples"}),
    "nested.yaml": ({"data": [{"examples": ITEMS}]}, {"path": "data.0.examples"}),
    "lines.json": ('{"text": "one"}\n{"text": "two"}\n', {}),
    "bare.json": (["one", "two"], {"columns": ["text"]}),
    "pairs.jsonl": ('[1, "one"]\n[0, "two"]', {"columns": ["label", "text"]}),
    "headerless.tsv": ("a, b, c\t\tone\nd, e, f\t*\ttwo\n", {"columns": ["source", "note", "text"]}),
    "headerless.csv": ("1;one\n0;two", {"columns": ["label", "text"]}),
    "spaced.csv": ('"a, b", one\nc, two', {"columns": ["label", "text"]}),
    "has-that-header.csv": ("Label,Text\n1,one\n0,two", {"columns": ["label", "text"]}),
    "words.txt": ("one\n\ntwo\n", {"columns": ["text"]}),
    "one-column.csv": ("text\none\ntwo\n", {}),
    "unnamed-index.csv": (",text\n0,one\n1,two\n", {}),
    "titled.csv": ("Items, version 2\n\nnote;text;more\na;one;\nb;two;\n", {}),
    "qualtrics.csv": (QUALTRICS + "R_1,one\nR_2,two\n", {}),
    "legacy.csv": (f"V1,text\nResponseID,Say\nR_{'a' * 15},one\nR_{'b' * 15},two\n", {}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_gives_the_same_scenarios(name):
    content, keys = FILES[name]
    assert shown(reading(file=saved(name, content), id="_row", **keys)) == [("1", "one"), ("2", "two")]


def test_an_object_keyed_by_id():
    file = saved("keyed.json", {"q7": ITEMS[0], "q1": ITEMS[1]})
    assert shown(reading(file=file, id="_key")) == [("q7", "one"), ("q1", "two")]
    assert "add `id: _key`" in refusal(reading(file=file))


def test_parquet_keeps_types_lists_and_gaps():
    table = {"id": [7, 8], "options": [["a", "b"], ["c"]], "x": [0.5, None], "image": [b"1", b"2"]}
    pandas.DataFrame(table).to_parquet("items.parquet")
    prompt = "{{ scenario.options | join }} {{ scenario.x | default(0) + scenario.id }}"
    assert shown(reading(prompt, file="items.parquet")) == [("7", "ab 7.5"), ("8", "c 8")]
    assert "not a Parquet file" in refusal(reading(file=saved("text.parquet", "id\n1")))


def test_several_files_with_a_derived_id():
    files = [saved("en.csv", "n,text\n1,one\n"), saved("de.csv", "n;text\n1;eins\n")]
    content = reading(
        "{{ scenario._row }} {{ scenario.text }}", file=files, id="k", derive={"k": "scenario._file[:2] ~ scenario.n"}
    )
    assert shown(content) == [("en1", "1 one"), ("de1", "2 eins")]
    assert "de.csv:2: duplicate id '1' (first on line 2 of en.csv)" in refusal(reading(file=files, id="n"))
    assert "mix tables" in refusal(reading(file=[files[0], saved("b.json", ITEMS)], id="_row"))


def test_a_pattern_of_files_for_scenarios_and_for_a_table():
    Path("parts").mkdir()
    for name in ("p10", "p2", ".hidden", "~$open"):
        saved(f"parts/{name}.csv", f"id,text\n{name},x\n")
    prompt = "{{ scenario._file }} {{ tables.t | map(attribute='id') | join }}"
    content = reading(prompt, file="parts/*.csv") | {"tables": {"t": {"file": ["parts/p1*", "parts/p2.csv"]}}}
    assert prompts(content) == ["parts/p2.csv p10p2", "parts/p10.csv p10p2"]
    assert "no file fits parts/*.tsv" in refusal(reading(file="parts/*.tsv"))
    assert "would be read twice" in refusal(reading(file=["parts/*.csv", "./parts/p2.csv"]))


def test_where_comes_after_the_rows_are_numbered_and_before_fields_that_it_does_not_read():
    file = saved("items.csv", "label,n\n0,n/a\n1,4\n1,5\n")
    derive = {"good": "scenario.label == '1'", "text": "scenario.n | int * 2"}
    assert shown(reading(file=file, id="_row", where="scenario.good", derive=derive)) == [("2", "8"), ("3", "10")]


def sampled(rows=ROWS, seed=1, **keys):
    return [name for name, _ in shown(reading(rows=rows, **keys) | {"seed": seed})]


def test_a_sample_is_seeded_nested_and_in_the_order_of_the_file():
    ten = sampled(sample=10)
    assert ten == [row["id"] for row in ROWS if row["id"] in ten] != sampled(seed=2, sample=10)
    assert ten == sampled(ROWS[::-1], sample=10)[::-1] != [row["id"] for row in ROWS[:10]]
    assert set(sampled(sample=4)) < set(ten)


@pytest.mark.parametrize("size", [2, 6, 12])
def test_a_balanced_sample_after_where(size):
    kept = sampled(where="scenario.n | int > 5", sample=size, balance=["kind", "side"])
    rows = [row for row in ROWS[6:] if row["id"] in kept]
    for field in ("kind", "side"):
        assert list(Counter(row[field] for row in rows).values()) == [size // 2] * 2


@pytest.mark.parametrize(
    ("name", "content", "keys", "words"),
    [
        ("a.csv", "text,label\none,1\n", {}, "add `id: _row` beside `file`"),
        ("a.jsonl", '{"text": "one"}', {}, "add `id: _row`"),
        ("a.tsv", "gj04\t1\tWe ran.\ngj04\t0\tRan we.\n", {}, "add `columns: [name1, name2, name3]` and `id: _row`"),
        ("a.tsv", "gj04\t1\tWe ran.\ngj04\t0\tRan we.\n", {"id": "_row"}, "add `columns: [name1, name2, name3]`"),
        ("a.csv", "cat\ndog\ntext\nbird\n", {"id": "_row"}, "a.csv:"),
        ("a.tsv", "a\t1\tb\n", {"id": "_row", "columns": ["n", "text"]}, "has 3 columns, but `columns` names 2"),
        ("a.csv", "kind,text\n1,b\n", {"id": "_row", "columns": ["label", "text"]}, "looks like a header"),
        ("a.csv", "id,text,n\na,x,1\nb,y,2\nTotal,,3\n", {}, "a.csv:4: this row looks like a row of totals"),
        ("a.csv", "text,n\nx,1\ny,2\nSum,3\n", {"id": "_row"}, "a.csv:4: this row looks like a row of totals"),
        ("a.csv", "text,n\n,kg\nx,1\ny,2\n", {"id": "_row"}, "a.csv:2: this row looks like a row of units"),
        ("a.csv", "Items,\nx,1\ny,2\n", {"id": "_row", "columns": ["text", "n"]}, "looks like a title"),
        ("a.json", {"canary": "x", "examples": ITEMS}, {}, "add `path: examples`"),
        ("a.json", {"examples": ITEMS}, {"path": "example"}, "did you mean 'examples'"),
        ("a.json", '[{"id": 1}, {"id": 2}, {"id": 3,}]', {}, "in item 3, at column 33"),
        ("a.json", '[{"id": 1}, {"id": 2} {"id": 3}]', {}, "',' is missing after item 2"),
        ("a.json", [{"id": 1}, {"id": 2}, {"id": 1}], {}, "duplicate id '1' in item 3 (first in item 1)"),
        ("a.json", [{"id": 1, "text": "a"}, {"id": 2}], {}, "(a.json:1, item 2)"),
        ("a.json", '{"a": {"text": "x"}, "a": {"text": "y"}}', {"id": "_key"}, "'a' of item 2 is repeated"),
        ("a.json", ROWS, {"where": "scenario.kind == 'c'"}, "is never 'c'"),
        ("a.json", ROWS, {"where": "scenario.side > 1"}, "no scenario passes"),
        ("a.json", ROWS, {"sample": 37}, "only 36 scenarios"),
        ("a.json", ROWS, {"sample": 30, "balance": ["kind"]}, "needs 15 with kind 'b', but that has 12"),
        ("a.json", ROWS, {"sample": 4, "balance": ["kinds"]}, "did you mean 'kind'"),
    ],
)
def test_a_refusal_says_what_to_write(name, content, keys, words):
    assert words in refusal(reading(file=saved(name, content), **keys))


def test_a_word_that_happens_to_be_total_is_a_scenario_and_a_real_total_can_be_left_out():
    assert prompts(reading(file=saved("a.csv", "text,n\nx,1\ny,2\ntotal,7\n"), id="_row"))[-1] == "total"
    assert prompts(
        reading(file=saved("a.csv", "text,n\nx,1\ny,2\nTotal,3\n"), id="_row", where="scenario._row < 3")
    ) == ["x", "y"]


def with_tables(prompt, **changes):
    write_table("ratings.csv", [["Ratings"], ["Item", "Mean"], ["7", "4.5"], ["q8", "2"]])
    tables = {
        "human": {"file": "ratings.csv", "key": "item"},
        "all": {"file": "ratings.csv"},
        "earlier": {"file": saved("results.json", {"models": {"m": {"rate": 0.25}}})},
    }
    rows = {"rows": [{"id": 7}], "derive": {"mean": "tables.human[scenario.id].mean | float"}}
    return reading(prompt, **rows) | {"tables": tables} | changes


def test_tables_are_read_in_derive_templates_and_checks():
    prompt = (
        "{{ scenario.mean }} {{ tables.human['q8'].Mean }} {{ tables.all | length }} {{ tables.earlier.models.m.rate }}"
    )
    checks = [{"every": "scenario.id in tables.human"}]
    assert prompts(with_tables(prompt, checks=checks)) == ["4.5 2 2 0.25"]


@pytest.mark.parametrize(
    ("read", "words"),
    [
        ("tables.humans", "did you mean 'human'"),
        ("tables.human[scenario.id].maen", "did you mean 'mean'"),
        ("tables.human.q9.mean", "has no 'q9'"),
        ("tables.earlier.models.m.rat", "did you mean 'rate'"),
        ("tables.all", "list of mappings"),
    ],
)
def test_a_slip_in_a_table_is_refused(read, words):
    assert words in refusal(with_tables(f"{{{{ {read} }}}}"))


@pytest.mark.parametrize(("key", "words"), [("7 ", "a.csv:3: duplicate key '7'"), ("", "a.csv:3: this row has no key")])
def test_a_repeated_or_missing_key_is_refused(key, words):
    tables = {"t": {"file": saved("a.csv", f"item,mean\n7,1\n{key},2\n"), "key": "item"}}
    assert words in refusal(protocol(tables=tables))


def test_tables_may_be_a_name_where_there_are_none():
    content = protocol(conditions={"tables": {}}, checks=[{"every": "tables.prompt == 'Hello'"}])
    assert prompts(content) == ["Hello"]
    assert "reserved" in refusal(with_tables("Hi", conditions={"tables": {}}))


def test_a_factor_from_a_file():
    factors = {"wording": {"file": saved("w.csv", "Name,Ask\nkind,Please\ncurt,Now\n"), "id": "name"}, "n": [1]}
    turns = [{"name": "pick", "prompt": "{{ condition.name }} {{ condition.wording }} {{ condition.ask }}"}]
    assert prompts(protocol(turns, factors=factors, conditions=None)) == ["kind_1 kind Please", "curt_1 curt Now"]
    assert prompts(protocol(factors={"source": {"file": {}, "web": {}}}, conditions=None)) == ["Hello"] * 2


def test_copies_must_differ():
    generate = {"cross": {"door": ["l", "r"]}, "copies": 2}
    assert shown(reading("{{ scenario.copy }}", generate=generate))[:3] == [("l_1", "1"), ("l_2", "2"), ("r_1", "1")]
    assert len(set(prompts(reading(generate={"copies": 5}, derive={"text": "uniform(0, 1)"})))) == 5
    assert "'l_1' and 'l_2' are shown alike" in refusal(reading("{{ scenario.door }}", generate=generate))


def test_a_check_may_name_conditions():
    turns = [{"name": "pick", "prompt": "{{ condition.word }} {{ scenario.id }}"}]
    conditions = {"a": {"word": "Hot"}, "b": {"word": "Icy"}, "c": {"word": "Tepid", "when": "scenario.side == 1"}}
    content = protocol(turns, scenarios={"rows": ROWS[:2]}, conditions=conditions)
    alike = "{}.pick.prompt | length == a.prompt | length"
    assert len(prompts(content | {"checks": [{"every": alike.format("b")}]})) == 5
    assert "1 scenario, first for scenario 's1'" in refusal(content | {"checks": [{"every": alike.format("c")}]})
    assert "1 cell, first for condition 'c'" in refusal(content | {"checks": [{"every": alike.format("cell")}]})


def test_a_count_by_a_list_misses_no_combination():
    checks = [{"count": True, "by": ["scenario.kind", "scenario.side"], "at_least": 1}]
    assert len(prompts(reading(rows=ROWS[:6]) | {"checks": checks})) == 6
    assert "the count is 0 in 'b' × '1'" in refusal(reading(rows=ROWS[:5]) | {"checks": checks})


def test_a_check_reads_the_rounds_of_a_loop():
    loop = {"name": "game", "each": "[4, 5]", "turns": [{"name": "ask", "prompt": "Item {{ game.item }}"}]}
    content = protocol([loop], checks=[{"every": "cell.game | map(attribute='ask.prompt') | join == 'Item 4Item 5'"}])
    assert planned(content)
    assert "fails" in refusal(content | {"checks": [{"every": "cell.game[1].ask.prompt == 'Item 4'"}]})


def test_a_frozen_pattern_of_files_is_read_from_the_lock_and_from_a_run():
    saved("a1.csv", "id,text\na,x\n")
    study = write_protocol(reading(file="a*.csv") | {"models": ["simulated/random"]})
    cli("freeze", study)
    cli("execute", study, "--out", "run")
    saved("a2.csv", "id,text\nb,y\n")
    cli("verify", "run")
    cli("validate", study, code=1)
    assert "scenario" in cli("diff", study, code=None).out


def test_rows_may_be_selected_from_a_table_that_is_larger_than_a_message():
    write_table("names.csv", [["name", "group"], *([f"{n:0500}", n % 2] for n in range(5000))])
    derive = {"text": "pick(tables.names | selectattr('group', 'eq', '1') | map(attribute='name')) | int % 2"}
    assert prompts(reading(rows=[{"id": 1}], derive=derive) | {"tables": {"names": {"file": "names.csv"}}}) == ["1"]
