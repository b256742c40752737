"""Runs the tool calls in a reply. Nothing here runs code: a tool's effects are the protocol's expressions."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from resbench.expressions import EvaluationError
from resbench.expressions.guards import search
from resbench.plan.state import NullAssignment, State
from resbench.plan.steps import TurnError, text_of
from resbench.protocol.presentation import Tool
from resbench.text import Json, compact_json, shorten
from resbench.transcript import ToolCall, ToolResult

if TYPE_CHECKING:
    from jsonschema import ValidationError

# Models are shown these texts, and `verify` expects them in stored requests. They come from no library, and stay.
DONE = "Done."
_UNKNOWN = "Error: there is no tool named {name}. The tools are: {known}."
_MALFORMED = "Error: the arguments are not a JSON object."
_MISSING = "Error: the argument {name} is missing."
_BREACH = "Error: {name} does not meet the schema's {keyword}: {wanted}."
_UNUSABLE = "Error: the tool cannot use these arguments."
_AFTER_THE_END = "Not run, because the turn had ended."
CUT_OFF = "Not run, because the reply was not finished."
NOT_OFFERED = "Error: there are no tools."

_DECODER = json.JSONDecoder(parse_constant=int)  # so that NaN raises


class Arguments(dict[str, Any]):
    """A call's arguments, as metrics read them. One that the model left out is null."""

    def __missing__(self, name: str) -> None:
        return None


class ToolRun(NamedTuple):
    """One tool call, and what came of it."""

    call: ToolCall
    text: str  # what the model is told
    valid: bool
    was_run: bool = True
    ends: bool = False
    failure: TurnError | NullAssignment | None = None  # why the tool's own `set` or `returns` failed

    @property
    def problem(self) -> str:
        """The failure in words, or ''."""
        return str(self.failure or "")

    def reading(self) -> Json:
        """Its item in `.calls`."""
        return {
            "name": self.call.name,
            "args": Arguments(_parse(self.call.arguments) or {}),
            "valid": self.valid,
            "result": self.text if self.was_run else None,
        }

    def result(self) -> ToolResult:
        """Its part of the next request."""
        return ToolResult(self.call.id, self.call.name, self.text, is_error=not self.valid)


def run_calls(
    calls: Sequence[ToolCall], tools: Sequence[Tool], state: State, scope: Json
) -> tuple[tuple[ToolRun, ...], State]:
    """Runs the calls in order. Raises `TurnError` where the protocol is at fault, and not the arguments."""
    by_name = {tool.name: tool for tool in tools}
    runs = []
    has_ended = False
    for call in calls:
        tool = by_name.get(call.name)
        if tool is None:
            fault = _UNKNOWN.format(name=shorten(call.name), known=", ".join(by_name))
        else:
            fault = _fault_in(call.arguments, tool)
        if has_ended:
            run = ToolRun(call, _AFTER_THE_END, valid=not fault, was_run=False)
        elif tool and not fault:
            run, state = _run(call, tool, state, {**scope, "args": _parse(call.arguments)})
        else:
            run = ToolRun(call, fault, valid=False)
        runs.append(run)
        has_ended = has_ended or run.ends
    return tuple(runs), state


def _run(call: ToolCall, tool: Tool, state: State, scope: Json) -> tuple[ToolRun, State]:
    try:
        changed = state.after(tool.assignments, scope)
        shown = {**scope, "state": changed.values} if changed.values else scope
        text = text_of(tool.returns, shown) if tool.returns else DONE
    except (TurnError, NullAssignment) as failure:
        if not any("args" in effect.names for effect in tool.effects()):
            raise
        return ToolRun(call, _UNUSABLE, valid=False, failure=failure.with_traceback(None)), state
    return ToolRun(call, text, valid=True, ends=tool.ends), changed


def _parse(arguments: str) -> Json | None:
    try:
        parsed = _DECODER.decode(arguments or "{}")
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


@lru_cache(maxsize=256)  # models repeat their calls, and a schema is slow to apply
def _fault_in(written: str, tool: Tool) -> str:
    """What the model is told is wrong with these arguments, or ''."""
    arguments = _parse(written)
    if arguments is None:
        return _MALFORMED
    try:
        faults = [_describe(error) for error in _validator(tool).iter_errors(arguments)]
    except (EvaluationError, RecursionError, OverflowError):
        return _UNUSABLE
    return min(faults, default="")


def _describe(error: Any) -> str:
    path = list(map(str, error.absolute_path))
    if error.validator == "required":
        absent = next(name for name in error.validator_value if name not in error.instance)
        return _MISSING.format(name=".".join([*path, absent]))
    name = f"the argument {shorten('.'.join(path))}" if path else "the call"
    return _BREACH.format(name=name, keyword=error.validator, wanted=compact_json(error.validator_value))


@lru_cache(maxsize=1024)
def _validator(tool: Tool) -> Any:
    from jsonschema import Draft202012Validator, ValidationError, validators
    from referencing import Registry

    def pattern(validator: Any, wanted: str, value: Any, schema: Any) -> Iterator[ValidationError]:
        """The library's own has no time limit."""
        if isinstance(value, str) and not search(wanted, value):
            yield ValidationError("")

    guarded: Any = validators.extend(Draft202012Validator, {"pattern": pattern})  # type: ignore[no-untyped-call]
    return guarded(tool.parameters, registry=Registry())  # an empty registry fetches no reference
