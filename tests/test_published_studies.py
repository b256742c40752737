"""The two RES studies give their published values from their recorded replies, which are not ours to ship."""

import csv
import json

import pytest

from tests.support.product import ROOT, cli, results

STUDIES = ROOT.parent / "shared" / "res-study"
CALLS = {"holdout": 216, "actor_role": 144}

pytestmark = [
    pytest.mark.skipif(not STUDIES.is_dir(), reason="the registered studies are not beside this clone"),
    pytest.mark.parametrize("name", CALLS),
]


def assert_published(name, found):
    def compare(published, ours, where):
        if not isinstance(published, dict):
            assert ours == published, where
            return
        for key, value in published.items():
            compare(value, ours[key], f"{where}/{key}")

    compare(json.loads((STUDIES / f"{name}.published.json").read_text()), found, name)


def test_score_gives_every_published_value(name):
    cli("score", STUDIES / f"{name}.yaml", STUDIES / f"{name}.answers.csv", "--out", "run")
    assert_published(name, results("run"))
    assert results("run")["standing"] == "imported"


@pytest.mark.parametrize("options", [["--concurrency", 1], []], ids=["one at a time", "default"])
def test_execute_gives_them_over_http(name, options, server):
    protocol = STUDIES / f"{name}.yaml"
    cells = [json.loads(line) for line in cli("plan", protocol, "--json").out.splitlines()]
    with (STUDIES / f"{name}.answers.csv").open() as file:
        rows = list(csv.DictReader(file))
    keys = ("model", "scenario", "condition")
    assert [[cell[key] for key in keys] for cell in cells] == [[row[key] for key in keys] for row in rows]
    replies, published_order = {}, []
    for cell, row in zip(cells, rows, strict=True):
        seen = (cell["model"], cell["system"])
        for turn in cell["turns"]:
            seen += (turn["prompt"],)
            replies[seen] = row[turn["name"]]
            published_order.append(seen)

    def key(conversation):
        return conversation.model, *(text for role, text in conversation.messages if role != "assistant")

    server.responder = lambda conversation: replies.get(key(conversation), "OK")
    cli("execute", protocol, "--out", "run", *options)

    assert_published(name, results("run"))
    study_calls = [call for call in server.calls if key(call.conversation) in replies]
    assert len(study_calls) == CALLS[name]
    order = list if options else sorted
    assert order(key(call.conversation) for call in study_calls) == order(published_order)
    for call in study_calls:
        body = dict(call.body)
        roles = [item["role"] for item in body.pop("input")]
        assert roles == (["user"] if body.pop("previous_response_id", None) else ["system", "user"])
        assert body == {"model": call.conversation.model, "reasoning": {"effort": "none"}, "max_output_tokens": 16}
        assert call.headers["User-Agent"].startswith("resbench/")
    cli("verify", "run")
