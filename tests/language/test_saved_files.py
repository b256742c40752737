"""Scenario and answer files as people save them."""

import datetime
import json
from pathlib import Path

import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.language.studies import planned, prompts, protocol, refusal, scored
from tests.support.product import cli, results, write_protocol, write_table

TABLE = [["id", "the_text"], ["007", 'Señor said "go", then; left'], ["b", " 二\nlines\t"]]
EXPECTED = ['007[Señor said "go", then; left]', "b[ 二\nlines\t]"]
CLEAN = 'id,the_text\n007,"Señor said ""go"", then; left"\nb," 二\nlines\t"\n'
OBJECTS = [dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)
SAVED = {
    "clean.csv": CLEAN,
    "byte-order-mark.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no-last-line-end.CSV": CLEAN[:-1],
    "semicolons.csv": 'sep=;\nid;the_text\n007;"Señor said ""go"", then; left"\nb;" 二\nlines\t"\n',
    "tabs.csv": 'id\tthe_text\n007\tSeñor said "go", then; left\nb\t" 二\nlines\t"\n',
    "title.csv": "My items, version 2\n\n" + CLEAN,
    "title-like-a-column.csv": "ID,\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("\nb", "\n\n,\nb") + ",\n\n",
    "empty-columns.csv": CLEAN.replace("text\n", "text,,\n").replace('"\n', '",,\n'),
    "header-spelling.csv": CLEAN.replace("id,the_text", " ID ,The Text"),
    "space-after-comma.csv": 'id, the_text\n007, "Señor said ""go"", then; left"\nb, " 二\nlines\t"\n',
    "windows.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "windows.json": "\ufeff" + json.dumps(OBJECTS, indent=2).replace("\n", "\r\n"),
    "windows.yaml": "\ufeff" + yaml.safe_dump(OBJECTS, allow_unicode=True).replace("\n", "\r\n"),
}


def reading(file, **keys):
    turns = [{"name": "pick", "prompt": "{{ scenario.id }}[{{ scenario.the_text }}]"}]
    return protocol(turns, scenarios={"file": file, **keys})


@pytest.mark.parametrize("name", SAVED)
def test_each_gives_the_plan_of_the_clean_file(name):
    Path(name).write_bytes(SAVED[name].encode())
    assert prompts(reading(name)) == EXPECTED


@given(st.lists(st.text('ab ,;|\t"\né', max_size=8), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_text_is_never_altered(texts, mark):
    write_table("items.csv", [TABLE[0], *enumerate(texts)], delimiter=mark)
    assert prompts(reading("items.csv")) == [f"{number}[{text}]" for number, text in enumerate(texts)]


def test_quotes_in_tab_separated_text():
    Path("typed.tsv").write_text('id\tthe_text\na\t"Go," she said\n')
    assert prompts(reading("typed.tsv")) == ['a["Go," she said]']
    write_table("saved.tsv", [TABLE[0], ["a", 'He left.\n"Go," she said']], delimiter="\t")
    assert prompts(reading("saved.tsv")) == ['a[He left.\n"Go," she said]']


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_as_the_cause(encoding):
    Path("items.csv").write_text("id,the_text\na,Señor\n", encoding=encoding)
    assert "not UTF-8 text; save it as UTF-8" in refusal(reading("items.csv"))


def test_a_no_break_space_in_yaml_is_named_as_the_cause():
    assert "no-break space" in refusal("resbench:\u00a01\nid: study\n")


def test_an_ideal_may_have_a_stray_space_or_a_decomposed_accent():
    write_table("items.csv", [["id", "truth"], ["a", "Oui "], ["b", "E\u0301gal"], ["c", "2.0"]])
    turn = {"name": "pick", "prompt": "Hi", "answer": {"choice": ["Oui", "Égal", 2]}, "ideal": "scenario.truth"}
    cells = planned(protocol([turn], scenarios={"file": "items.csv"}))
    assert [cell["turns"][0]["ideal"] for cell in cells] == ["Oui", "Égal", 2]


def test_the_one_column_of_a_list_of_words_loses_no_word_that_is_its_name():
    Path("words.csv").write_text("word\nhouse\nword\ntree\n")
    content = protocol(
        [{"name": "pick", "prompt": "{{ scenario.word }}"}], scenarios={"file": "words.csv", "id": "word"}
    )
    assert "words.csv:3: this row repeats the header" in refusal(content)


def workbook(rows, shown=None, merge=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if shown:
        book.active["B2"].number_format = shown
    if merge:
        book.active.merge_cells(merge)
    book.create_sheet("Notes").append(["Read me"])
    book.save("items.xlsx")
    return "items.xlsx"


def test_a_workbook_with_a_merged_title_and_a_second_sheet():
    assert prompts(reading(workbook([["My items"], [], *TABLE, []], merge="A1:B2"))) == EXPECTED


@pytest.mark.parametrize(
    ("value", "shown", "text"),
    [
        (7, "000", "007"),
        (3.0, "General", "3"),
        (0.1 + 0.2, "General", "0.3"),
        (0.125, "0.00", "0.13"),
        (-1200, "#,##0", "-1,200"),
        (0.25, "0%", "25%"),
        (False, "General", "FALSE"),
        (datetime.datetime(2026, 3, 4), "yyyy-mm-dd", "2026-03-04"),
    ],
)
def test_a_workbook_cell_reads_as_it_is_shown(value, shown, text):
    assert prompts(reading(workbook([TABLE[0], ["a", value]], shown))) == [f"a[{text}]"]


def test_what_a_workbook_does_not_settle_is_refused():
    assert "B2 is a date" in refusal(reading(workbook([TABLE[0], ["a", datetime.date(2026, 1, 2)]], "d-mmm")))
    assert "formula in B2 has no result" in refusal(reading(workbook([TABLE[0], ["a", "=1+1"]])))
    titled = [["My items"], [], *TABLE[:2], [], ["b", "=B4"]]
    assert "items.xlsx:6: the formula in B6 has no result" in refusal(reading(workbook(titled)))
    assert "items.xlsx:2: the cells B2:B3 are merged" in refusal(reading(workbook(TABLE, merge="B2:B3")))
    assert "did you mean 'Sheet'" in refusal(reading(workbook(TABLE), sheet="Shet"))


TWO_TURNS = protocol(
    [
        {"name": "setup", "prompt": "Hi", "when": "condition.name == 'long'"},
        {"name": "pick", "prompt": "Pick", "answer": {"choice": ["RED", "BLUE"]}},
    ],
    scenarios={"rows": [{"id": "007"}]},
    conditions={"short": {}, "long": {}},
)
HEADER = ["model", "scenario", "condition", "setup", "pick"]
SHORT, LONG = ["gpt-5.6-luna", "007", "short", "", "red"], ["gpt-5.6-luna", "007", "long", "Hello", " Blue.\n"]


def test_answers_keep_their_text_and_other_columns_are_ignored():
    header = ["Model ", "SCENARIO", "Condition", "Setup", "Pick", "Repeat", "note", "note"]
    table = [["Answers"], header, [*SHORT, "1.0", "a", "b"], [*LONG, 1, datetime.datetime(2026, 1, 2, 3), ""]]
    for file in (write_table("answers.csv", table, delimiter=";"), workbook(table)):
        cells = {cell["condition"]: (cell["pick.answer"], cell["pick.text"]) for cell in scored(TWO_TURNS, file)}
        assert cells == {"short": ("RED", "red"), "long": ("BLUE", " Blue.\n")}


def test_an_empty_turn_is_a_failed_call_and_a_missing_row_is_still_to_run():
    cells = scored(TWO_TURNS, write_table("answers.csv", [HEADER, SHORT, [*LONG[:3], "", ""]]))
    outcomes = {cell["condition"]: (cell["setup.outcome"], cell["pick.outcome"]) for cell in cells}
    assert outcomes["long"] == ("error", "skipped")
    cli("score", "study.yaml", write_table("answers.csv", [HEADER, SHORT]), "--out", "part", code=None)
    assert results("part")["status"] == "incomplete"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ([HEADER, SHORT, LONG, SHORT], "answers.csv:5: duplicate row (first on line 2)"),
        ([HEADER, [SHORT[0], "7", *SHORT[2:]]], "dropped the zeros of '007'"),
        ([HEADER, [*SHORT[:2], "shrot", *SHORT[3:]]], "did you mean 'short'"),
        ([HEADER, ["other", *SHORT[1:]]], "no model 'other'"),
        ([HEADER, [*SHORT[:3], "Hello", "red"]], "this cell has no turn 'setup'"),
        ([[*HEADER[:4], "pik"], SHORT], "no column for the turn 'pick'"),
        ([[*HEADER, "repeat"], [*SHORT, "2"]], "no repeat '2'"),
        ([HEADER], "there are no replies"),
    ],
)
def test_an_answer_file_that_does_not_fit_the_plan_is_refused(table, words):
    outcome = cli("score", write_protocol(TWO_TURNS), write_table("answers.csv", table), "--out", "run", code=1)
    assert words in outcome.out + outcome.err
    assert not Path("run").exists()
