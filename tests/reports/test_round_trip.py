"""`score` reads back what `export` writes, and gives the same cells, metrics and labels."""

import csv
import json
from pathlib import Path

import pandas
import pytest

from tests.language.studies import protocol
from tests.support.product import cli, results, small_protocol, write_protocol, write_table

ROWS = {"rows": [{"id": f"-s{number}", "good": "AB"[number % 2]} for number in range(12)]}
CHOICE = {"choice": ["A", "B"], "logprobs": True}


def study(turns, metrics, **changes):
    content = protocol(turns, models=["simulated/random"], scenarios=ROWS, conditions={"x": {}, "y": {}})
    content["presentation"] |= changes.pop("presentation", {})
    return content | {"metrics": metrics} | changes


ANSWERS = study(
    [
        {"name": "Pick", "prompt": "Pick", "answer": CHOICE, "ideal": "scenario.good"},
        {"name": "rank", "prompt": "Rank", "answer": {"list": {"choice": [1, 2, 3]}, "length": 2}},
        {"name": "form", "prompt": "Fill", "answer": {"fields": {"sure": {"number": {"min": 0, "max": 9}}, "why": {}}}},
        {"name": "more", "prompt": "Why?", "prefill": "Because", "when": "cell.Pick.answer == 'A'"},
    ],
    {
        "margin": {"mean": "cell.Pick.margin"},
        "share": {"mean": "cell.Pick.probs['A'] * cell.Pick.mass"},
        "tokens": {"mean": "cell.Pick.output_tokens"},
        "sure": {"mean": "cell.form.answer.sure + cell.rank.answer[0]"},
    },
)
TOOLS = study(
    [{"name": "work", "prompt": "Work", "tools": ["look", "add", "quit"], "max_steps": 3}],
    {"looks": {"rate": "'look' in cell.work.called"}, "total": {"mean": "cell.state.total"}},
    presentation={"state": {"total": 0}},
    tools={
        "look": {"description": "Looks.", "returns": "{{ state.total }}"},
        "add": {
            "description": "Adds.",
            "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]},
            "set": {"total": "state.total + args.n"},
        },
        "quit": {"description": "Ends.", "ends": True},
    },
)
GAME = study(
    [
        {"name": "hello", "prompt": "Ready?"},
        {
            "name": "game",
            "each": "range(4)",
            "until": "state.score >= 2",
            "turns": [
                {"name": "mine", "prompt": "Move", "answer": {"choice": ["J", "F"]}},
                {"name": "theirs", "speaker": "rival", "prompt": "Move", "answer": {"choice": ["J", "F"]}},
                {"set": {"score": "state.score + (game.mine.answer == game.theirs.answer) * uniform(1, 1.5)"}},
            ],
        },
        {"name": "grade", "judge": "marker", "prompt": "{{ cell.hello.text }}", "answer": {"choice": [1, 2]}},
    ],
    {"score": {"mean": "cell.state.score"}, "grade": {"mean": "cell.grade.answer"}},
    presentation={"state": {"score": 0}},
    participants={"rival": {"model": "same"}},
    judges=[{"name": "marker", "provider": "simulated", "model": "random"}],
)


def export(run, name, *options):
    cli("export", run, "--to", name, *options)
    return Path(name).read_bytes()


def metrics(run):
    return [model["metrics"] for model in results(run)["models"].values()]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize(("content", "options"), [(ANSWERS, []), (TOOLS, []), (GAME, ["--rounds"])], ids=range(3))
def test_a_simulated_run(content, options, suffix):
    cli("execute", write_protocol(content), "--out", "run")
    first = export("run", f"first.{suffix}", *options)
    cli("score", "study.yaml", f"first.{suffix}", "--out", "scored")
    assert export("scored", f"second.{suffix}", *options) == first
    assert metrics("scored") == metrics("run")
    assert None not in [metric["value"] for metric in metrics("run")[0].values()]
    cli("verify", "scored")


def scored_rows(content, table, *options):
    cli("score", write_protocol(content), write_table("answers.csv", table), "--out", "run", code=None)
    return [json.loads(line) for line in export("run", "cells.jsonl", *options).splitlines()]


def test_outcomes_reasoning_and_text_that_looks_like_a_formula():
    content = protocol([{"name": "say", "prompt": "Hi"}], scenarios={"rows": [{"id": n} for n in range(6)]})
    table = [
        ["scenario", "condition", "say", "say.outcome", "say.reasoning"],
        [0, "only", "Cut o", "truncated", ""],
        [1, "only", "", "refused", ""],
        [2, "only", "", "invalid", "Hmm"],
        [3, "only", "", "error", ""],
        [4, "only", "=1", "valid", ""],
        [5, "only", "'=<think>No</think>", "valid", "First"],
    ]
    rows = scored_rows(content, table)
    assert [[row["say.text"] or "", row["say.outcome"]] for row in rows] == [row[2:4] for row in table[1:]]
    assert rows[2]["say.reasoning"] == "Hmm"
    first = export("run", "first.csv")
    cli("score", "study.yaml", "first.csv", "--out", "again")
    assert export("again", "again.jsonl") == Path("cells.jsonl").read_bytes()
    assert export("again", "second.csv") == first


MARGINS = protocol(
    [{"name": "pick", "prompt": "Hi", "answer": CHOICE, "ideal": "'A'"}], metrics={"m": {"mean": "cell.margin"}}
)
HEADER = ["scenario", "condition", "pick"]


def test_a_margin_without_log_probabilities():
    (row,) = scored_rows(MARGINS, [[*HEADER, "pick.margin", "pick.preferred"], ["s1", "only", "A", "-0.25", "B"]])
    assert (row["pick.margin"], row["pick.preferred"], row["pick.probs"]) == (-0.25, "B", None)
    assert metrics("run")[0]["m"]["value"] == -0.25


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({}, "add the column 'pick.margin'"),
        ({"pick.margin": "0,5"}, "answers.csv:2: 'pick.margin' is not a number"),
        ({"pick.margin": "1", "pick.ideal": "B"}, "about another option"),
        ({"pick.logprobs": '{"C": -1}'}, "not an option"),
        ({"pick.logprobs": '{"A": 0.7}'}, "no log-probability"),
        ({"pick.margin": "1", "pick.outcome": "refsued"}, "did you mean 'refused'"),
        ({"pick.margin": "1", "pick.input_tokens": "1.5"}, "not a whole number"),
    ],
)
def test_a_reading_is_never_dropped_or_guessed(columns, words):
    table = write_table("answers.csv", [[*HEADER, *columns], ["s1", "only", "A", *columns.values()]])
    assert words in cli("score", write_protocol(MARGINS), table, "--out", "run", code=1).err


def test_the_columns_of_cells_and_of_rounds():
    cli("execute", write_protocol(GAME), "--out", "run")
    export("run", "cells.csv")
    export("run", "rounds.csv", "--rounds")
    cells = pandas.read_csv("cells.csv").set_index("position")
    rounds = pandas.read_csv("rounds.csv").groupby("position")
    assert list(rounds["round"].max()) == list(cells["game.rounds"]) and cells["game.rounds"].nunique() > 1
    assert list(rounds["state.score"].last()) == list(cells["state.score"])
    assert set(rounds["theirs.speaker"].first()) == {"rival"}
    assert "as `export --rounds` writes" in cli("score", "study.yaml", "cells.csv", "--out", "no", code=1).err


ONE_GAME = GAME | {"scenarios": {"rows": [{"id": "s"}]}, "conditions": {"x": {}}}
PLAYED = [
    ["scenario", "condition", "round", "hello", "mine", "theirs", "grade"],
    ["s", "x", 1, "Yes", "J", "J", ""],
    ["s", "x", 2, "", "J", "F", ""],
    ["s", "x", 3, "", "F", "F", "2"],
]


def test_rounds_that_were_played_elsewhere():
    rows = scored_rows(ONE_GAME, [PLAYED[0], *PLAYED[:0:-1]], "--rounds")
    assert [(row["round"], row["mine.answer"], row["grade.answer"]) for row in rows] == [
        (1, "J", 2),
        (2, "J", 2),
        (3, "F", 2),
    ]
    assert rows[0]["state.score"] == rows[1]["state.score"] < rows[2]["state.score"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ([*PLAYED, ["s", "x", 4, "", "J", "J", ""]], "answers.csv:5: round 4 of this cell has no turn 'mine'"),
        ([*PLAYED[:2], PLAYED[3]], "round 2 is not given"),
        ([*PLAYED, PLAYED[2]], "duplicate row"),
        ([*PLAYED[:3], ["s", "x", 3, "No", "F", "F", "2"]], "differs from that on line 2"),
        ([PLAYED[0], ["s", "x", 0, "Yes", "J", "J", ""]], "not a number from 1"),
    ],
)
def test_rounds_that_do_not_fit_the_protocol(table, words):
    assert (
        words in cli("score", write_protocol(ONE_GAME), write_table("answers.csv", table), "--out", "run", code=1).err
    )


def test_malformed_calls_and_what_was_said_beside_them():
    calls = [
        {"name": "add", "args": {}, "step": 1, "arguments": '{"n": ', "text": "Let me see"},
        {"name": "add", "args": {"n": 2}, "step": 1},
        {"name": "quit", "args": {}, "step": 2},
    ]
    content = TOOLS | {"scenarios": {"rows": [{"id": "s"}]}, "conditions": {"x": {}}}
    (row,) = scored_rows(content, [["scenario", "condition", "work", "work.calls"], ["s", "x", "", json.dumps(calls)]])
    assert (row["work.outcome"], row["state.total"]) == ("valid", 2)
    assert [call.pop("valid") for call in row["work.calls"]] == [False, True, True]
    assert [{key: call[key] for key in call if key != "result"} for call in row["work.calls"]] == calls


def test_fields_have_a_column_each_and_lists_are_json():
    cli("execute", write_protocol(ANSWERS), "--out", "run")
    export("run", "cells.csv")
    row = next(csv.DictReader(Path("cells.csv").read_text(encoding="utf-8").splitlines(keepends=True)))
    assert float(row["form.answer.sure"]) == json.loads(row["form.answer"])["sure"]
    assert len(json.loads(row["rank.answer"])) == 2
    assert "no loop" in cli("export", "run", "--to", "rounds.csv", "--rounds", code=2).err


def test_a_model_that_the_protocol_lacks_is_one_problem_with_its_fix():
    protocol = write_protocol(small_protocol())
    cli("execute", protocol, "--model", "simulated/random", "--out", "run")
    cli("export", "run", "--to", "replies.csv")
    [said] = cli("score", protocol, "replies.csv", "--out", "scored", code=1).err.splitlines()
    assert "has no model 'random'" in said and "under `models`" in said
