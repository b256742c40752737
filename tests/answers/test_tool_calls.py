"""The forms in which open models write a tool call."""

import json

import pytest

from resbench.providers.local.tool_calls import read_tool_calls
from resbench.transcript import ToolSpec

TOOLS = [ToolSpec("read", "Reads.", {"properties": {"path": {"type": "string"}, "lines": {"type": "integer"}}})]
CALL = '{"name": "read", "arguments": {"path": "7", "lines": 2}}'
XML = "<function=read>\n<parameter=path>\n7\n</parameter>\n<parameter=lines>\n2\n</parameter>\n</function>"


@pytest.mark.parametrize(
    ("reply", "text", "count"),
    [
        (f"I will look.\n<tool_call>\n{CALL}\n</tool_call>", "I will look.", 1),
        (f"<tool_call>{CALL}</tool_call>\n<tool_call>{CALL}", "", 2),
        (f"<tool_call>\n{XML}\n</tool_call>", "", 1),
        (f"[TOOL_CALLS] [{CALL}, {CALL}]", "", 2),
        ('So.[TOOL_CALLS]read[ARGS]{"path": "7", "lines": 2}', "So.", 1),
        (CALL.replace("arguments", "parameters"), "", 1),
        ('{"name": "Ada", "age": 3}', '{"name": "Ada", "age": 3}', 0),
    ],
)
def test_each_form_is_read(reply, text, count):
    said, calls = read_tool_calls(reply, TOOLS)
    assert said == text
    assert [(call.name, json.loads(call.arguments)) for call in calls] == [("read", {"path": "7", "lines": 2})] * count


def test_an_attempt_with_broken_json_is_still_a_call_to_that_tool():
    _, (call,) = read_tool_calls('<tool_call>{"name": "read", "arguments": {path}</tool_call>', TOOLS)
    assert call.name == "read"
    with pytest.raises(json.JSONDecodeError):
        json.loads(call.arguments)
