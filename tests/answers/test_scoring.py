"""Ideals, readings and rehearsals of each kind of answer."""

import math
import re

import pytest

from tests.language.studies import exported, protocol, refusal
from tests.support.product import cli, results, write_protocol
from tests.support.server import Reply

LETTERS = {"choice": ["A", "B"], "logprobs": True}
VERDICT = {"fields": {"verdict": {"choice": ["YES", "NO"]}, "sure": {"number": {"min": 0, "max": 100}}, "why": {}}}


def study(answer, ideal=None, **changes):
    turn = {"name": "pick", "prompt": "Hello", "answer": answer} | ({"ideal": ideal} if ideal else {})
    return protocol([turn], **{"request": {"max_output_tokens": 16}} | changes)


def readings(server, reply, answer, ideal=None, **changes):
    """The readings of one turn that gets this reply from a hosted model."""
    server.responder = lambda conversation: reply
    cli("execute", write_protocol(study(answer, ideal, **changes)), "--out", "run", "--yes")
    cli("verify", "run")
    (cell,) = exported("run")
    return {key.removeprefix("pick."): value for key, value in cell.items()}


def tokens(*places):
    """A reply from its tokens. A place is a token, or the probabilities of its candidates with the chosen first."""
    listed = []
    for place in places:
        chances = {place: 1} if isinstance(place, str) else place
        candidates = {text: math.log(chance) for text, chance in chances.items()}
        chosen = next(iter(candidates))
        listed.append((chosen, candidates[chosen], candidates))
    return Reply("".join(token for token, _, _ in listed), logprobs=listed)


SURE_OF_B = {"B": 0.8, " b": 0.1, "A": 0.05}
MARKUP = {"**": 0.9, "A": 0.06, "B": 0.01}


@pytest.mark.parametrize(
    ("reply", "settings"),
    [
        (tokens(SURE_OF_B), {}),
        (tokens(MARKUP, SURE_OF_B, "**"), {}),
        (tokens({"<think>": 0.9, "A": 0.1}, "A", "</think>", "\n", SURE_OF_B), {}),
        (tokens({"A": 0.9, "B": 0.1}, " fails. The answer is", {" B": 0.9, " A": 0.05}, "."), {"anywhere": True}),
        (tokens("**", "Answer:", "**", {" B": 0.9, " A": 0.05}), {"pattern": "Answer: (.*)"}),
        (tokens("Answer: A\nAnswer:", {" (B": 0.9, " A": 0.05}, ")"), {"pattern": "Answer:(.*)"}),
    ],
)
def test_log_probabilities_are_read_at_the_token_of_the_answer(server, reply, settings):
    found = readings(server, reply, LETTERS | settings, "'B'")
    assert (found["answer"], found["preferred"]) == ("B", "B")
    assert (found["margin"], found["mass"]) == pytest.approx((math.log(0.9 / 0.05), 0.95))


@pytest.mark.parametrize("reply", [tokens(MARKUP), tokens({"A": 0.6, "B": 0.3}, " hard", " one")])
def test_a_reply_with_no_answer_has_no_log_probabilities(server, reply):
    found = readings(server, reply, LETTERS, "'B'")
    assert (found["preferred"], found["margin"], found["mass"]) == (None, None, None)


def test_the_word_i_is_no_vote_for_an_option_that_starts_with_it(server):
    reply = tokens({"Keep": 0.4, "I": 0.5, "Inv": 0.1})
    found = readings(server, reply, {"choice": ["Invest", "Keep"], "logprobs": True})
    assert (found["preferred"], found["mass"]) == ("Keep", pytest.approx(0.5))


@pytest.mark.parametrize(("shared", "answer"), [(0.6, None), (0.1, "Against")])
def test_a_token_that_starts_two_options_leaves_a_close_race_undecided(server, shared, answer):
    reply = tokens({"Ag": shared, "Against": 0.3, "Agree": 0.05})
    assert readings(server, reply, {"choice": ["Agree", "Against"], "logprobs": "only"})["answer"] == answer


def test_an_option_that_is_named_by_its_text_has_no_log_probabilities(server):
    answer = {"choice": ["Agree", "Object"], "labels": ["A", "B"], "anywhere": True, "logprobs": True}
    found = readings(server, tokens("I", {" agree": 0.9, " b": 0.001}, "."), answer)
    assert (found["answer"], found["preferred"]) == ("Agree", None)


@pytest.mark.parametrize(
    "reply", [tokens({"10": 0.4, "1": 0.1, "9": 0.3}), tokens({"1": 0.5, "9": 0.3}, {"0": 0.8, ".": 0.2})]
)
def test_1_and_10_are_told_apart_and_an_unlisted_option_has_no_share(server, reply):
    metrics = {
        "ten": {"mean": "cell.probs[10]"},
        "five": {"mean": "cell.probs[5]"},
        "nine": {"mean": "cell.logprobs[9]"},
    }
    found = readings(server, reply, {"choice": [1, 5, 9, 10], "logprobs": True}, "10", metrics=metrics)
    assert found["expected"] == pytest.approx((4 + 0.1 + 2.7) / 0.8)
    assert found["margin"] is None
    (model,) = results("run")["models"].values()
    values = [model["metrics"][name]["value"] for name in metrics]
    assert values == pytest.approx([0.5, 0, math.log(0.3)])


@pytest.mark.parametrize(("chances", "answer"), [({"The": 0.7, "B": 0.2, "A": 0.1}, "B"), ({"A": 0.4, "B": 0.4}, None)])
def test_under_only_the_answer_is_the_likeliest_and_a_tie_is_invalid(server, chances, answer):
    found = readings(server, tokens(chances), LETTERS | {"logprobs": "only"})
    assert (found["answer"], found["outcome"]) == (answer, "valid" if answer else "invalid")


@pytest.mark.parametrize(("text", "outcome"), [("B, because the", "valid"), ("Well, first", "truncated")])
def test_a_cut_reply_is_read_where_the_protocol_says_so(server, text, outcome):
    answer = {"choice": ["A", "B"], "anywhere": True, "truncated": "parse"}
    assert readings(server, Reply(text, truncated=True), answer)["outcome"] == outcome


@pytest.mark.parametrize(
    "reply", [Reply("B", thinking="Hm, A?"), "Hm, A?\n</think>\nB", "[THINK]Hm, A?[/THINK]B", "<think>Hm, A?</think>B"]
)
def test_reasoning_is_kept_and_a_judge_does_not_see_it(server, reply):
    turns = [
        {"name": "pick", "prompt": "Hello", "answer": {"choice": ["A", "B"]}},
        {"name": "mark", "judge": "marker", "prompt": "Mark: {{ cell.pick.text }}"},
    ]
    judges = [{"name": "marker", "model": "gpt-5.6-terra"}]
    server.responder = lambda conversation: reply if conversation.last == "Hello" else "OK"
    content = protocol(turns, judges=judges, request={"max_output_tokens": 16})
    cli("execute", write_protocol(content), "--out", "run", "--yes")
    (cell,) = exported("run")
    assert (cell["pick.answer"], cell["pick.reasoning"]) == ("B", "Hm, A?")
    assert server.sampled[-1].conversation.last == "Mark: B"


@pytest.mark.parametrize(
    ("answer", "ideal", "reply", "correct"),
    [
        ({"pattern": r"is ([\d,]+)"}, "1200", "It is 1,200", True),
        ({"pattern": r"is (\d+)"}, "'007'", "It is 7", False),
        ({"list": {"choice": ["A", "B"]}}, "['B', 'A']", "b, a", True),
        ({"list": {"number": {}}}, "'1, 2'", "1, 2, 3", False),
        (VERDICT, {"verdict": "'NO'"}, "verdict: no\nsure: 3\nwhy: so", True),
        (VERDICT, {"verdict": "'NO'", "sure": "4"}, "verdict: no\nsure: 3\nwhy: so", False),
    ],
)
def test_an_answer_is_compared_with_its_ideal_by_value(server, answer, ideal, reply, correct):
    found = readings(server, reply, answer, ideal)
    assert (found["outcome"], found["correct"]) == ("valid", correct)


def test_enforce_sends_a_strict_schema(server):
    readings(server, '{"verdict": "NO", "sure": 3, "why": "so"}', VERDICT | {"enforce": True})
    schema = server.sampled[-1].conversation.schema
    assert (schema["required"], schema["additionalProperties"]) == (["verdict", "sure", "why"], False)
    assert schema["properties"]["verdict"] == {"type": "string", "enum": ["YES", "NO"]}


@pytest.mark.parametrize(
    ("answer", "ideal", "metric", "message"),
    [
        ({"pattern": r"is (\d+)"}, "'x'", "cell.valid", "never capture the ideal 'x'"),
        ({"pattern": r"is (\d+)", "number": {}}, "0.5", "cell.valid", "never capture the ideal 0.5"),
        ({"pattern": "is ([AB])", "choice": ["A", "B", "C"]}, "'C'", "cell.valid", "never capture"),
        (VERDICT, None, "cell.answer.verdikt == 'NO'", "did you mean 'verdict'"),
        (VERDICT, None, "cell.answer.verdict == 'N0'", "is never 'N0'"),
        (VERDICT, None, "cell.answer == 'NO'", "is not text"),
        (VERDICT, {"verdikt": "'NO'"}, "cell.valid", "did you mean 'verdict'"),
        (VERDICT, "'NO'", "cell.valid", "name the fields that must match"),
        ({"list": {"choice": ["RED", "BLUE"]}}, None, "cell.answer[0] == 'BLU'", "did you mean 'BLUE'"),
        ({"list": {"choice": ["A", "B"]}, "length": 3, "distinct": True}, None, "cell.valid", "cannot all differ"),
        ({"list": {}, "length": "scenario.id"}, None, "cell.valid", "the length is 's1'"),
        ({"list": {}, "length": 2}, "['a']", "cell.valid", "has 1 items, not 2"),
        ({"list": LETTERS}, None, "cell.valid", "`logprobs` belongs only to the whole answer"),
        ({"choice": ["A"], "required": False}, None, "cell.valid", "belongs only to a field"),
        (LETTERS, None, "cell.probs['C'] > 0.5", "has no 'C'"),
        (LETTERS, None, "cell.expected > 1", "are not all numbers"),
        ({"choice": ["A", "B"]}, None, "cell.mass > 0.5", "has no `logprobs: true`"),
    ],
)
def test_a_slip_is_refused(answer, ideal, metric, message):
    assert re.search(
        rf"study.yaml:\d+: .*{re.escape(message)}", refusal(study(answer, ideal, metrics={"m": {"rate": metric}}))
    )


REHEARSED = [
    ({"pattern": r"Answer: (\([A-C]\))", "choice": ["A", "B", "C"]}, "'C'", "cell.answer == 'A'"),
    ({"pattern": r"Total: (\d+\.\d\d)", "number": {"max": 50}}, "7", "cell.answer > 20"),
    ({"pattern": "Order: ([A-C, ]+)", "list": {"choice": ["A", "B", "C"]}}, "['B', 'A']", "cell.answer[0] == 'A'"),
    ({"list": {"choice": [1, 2, 3]}, "length": 4}, "[1, 1, 2, 3]", "cell.answer | sum > 8"),
    ({"list": {"number": {"min": 1, "max": 90}}, "length": 30, "distinct": True}, None, "cell.answer[0] > 45"),
    ({"list": {}, "length": 2, "distinct": True}, "['a, b', 'c']", "'1' in cell.answer | join"),
    ({"list": VERDICT, "length": 2}, None, "cell.answer[1].sure > 50"),
    (VERDICT | {"enforce": True}, {"verdict": "'NO'"}, "cell.answer.sure > 50"),
    ({"fields": {"items": {"list": {"choice": ["A", "B"]}}}}, None, "cell.answer.items[0] == 'A'"),
    ({"choice": [1, 2, 3], "logprobs": "only"}, "2", "cell.expected > 2"),
]


@pytest.mark.parametrize(("answer", "ideal", "rate"), REHEARSED)
def test_simulated_models_and_power_play_every_kind(answer, ideal, rate):
    rows = [{"id": f"s{number}"} for number in range(12)]
    rules = {"found": [{"label": "SOME", "when": "share > 0"}, {"otherwise": "NONE"}]}
    path = write_protocol(
        study(answer, ideal, scenarios={"rows": rows}, metrics={"share": {"rate": rate}}, classifications=rules)
    )
    for strategy in ("ideal", "random"):
        cli("execute", path, "--model", f"gpt-5.6-luna=simulated/{strategy}", "--out", strategy)
        assert {cell["pick.outcome"] for cell in exported(strategy)} == {"valid"}
    assert not ideal or all(cell["pick.correct"] for cell in exported("ideal"))
    assert "SOME" in cli("power", path, "--like", "random", "--simulations", 20).out
    assert "valid when" in cli("describe", path).out

    cli("export", "random", "--to", "table.csv")
    cli("score", path, "table.csv", "--out", "again")
    assert [cell["pick.answer"] for cell in exported("again")] == [cell["pick.answer"] for cell in exported("random")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"fields": {"v": {"choice": ["A", "B"]}}}, {"fields": {"v": {"choice": ["A", "C"]}}}),
        ({"fields": {"v": {}}}, {"fields": {"v": {"required": False}}}),
        ({"fields": {"v": {}}}, {"fields": {"v": {}}, "enforce": True}),
        ({"list": {"choice": ["A", "B"]}}, {"list": {"choice": ["A", "C"]}}),
        ({"list": {}, "length": "1 + 1"}, {"list": {}, "length": "1 + 2"}),
        ({"pattern": "(.)"}, {"pattern": "(.)", "match": "first"}),
        ({"pattern": "(.)", "choice": ["A", "B"]}, {"pattern": "(.)", "choice": ["A", "C"]}),
        ({"choice": ["A", "B"]}, {"choice": ["A", "B"], "truncated": "parse"}),
        (LETTERS | {"ignore_case": False}, LETTERS | {"logprobs": "only"}),
    ],
)
@pytest.mark.parametrize("in_a_loop", [False, True])
def test_an_edit_to_an_answer_breaks_the_lock(before, after, in_a_loop):
    def written(answer):
        content = study(answer)
        if in_a_loop:
            turns = content["presentation"]["turns"]
            content["presentation"]["turns"] = [{"name": "round", "each": "range(2)", "turns": turns}]
        return write_protocol(content)

    cli("freeze", written(before))
    assert cli("validate", written(after), code=None).code != 0
    assert "pick" in cli("diff", "study.yaml", code=None).out
