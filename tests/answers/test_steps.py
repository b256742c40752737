"""`.steps` counts the model calls of a turn with tools."""

import pytest

from tests.conversations.studies import in_turn, metrics
from tests.language.studies import protocol, refusal
from tests.support.product import cli, results, write_protocol
from tests.support.server import Reply

TOOLS = {"look": {"description": "Looks.", "returns": "Nothing."}}
METRICS = {"steps": {"mean": "cell.work.steps"}}


@pytest.mark.parametrize("looks", [0, 2])
def test_each_model_call_is_a_step(server, looks):
    server.responder = in_turn(*[Reply(calls=[("look", {})])] * looks, "Done.")
    turn = {"name": "work", "prompt": "Go.", "tools": ["look"], "max_steps": 5}
    cli("execute", write_protocol(protocol([turn], tools=TOOLS, metrics=METRICS)), "--out", "run", "--yes")
    assert metrics(results("run")) == {"steps": looks + 1}


def test_a_turn_without_tools_has_no_steps():
    assert "has no `tools`" in refusal(protocol([{"name": "work", "prompt": "Go."}], metrics=METRICS))
