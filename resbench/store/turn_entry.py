"""Turns the columns of one turn in a row back into the replies that gave them."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any

from resbench.answers.reasoning import split_reasoning
from resbench.logprobs import Logprobs
from resbench.plan.readings import Reply
from resbench.plan.steps import Step
from resbench.problems import InputError, suggest
from resbench.protocol.presentation import Turn
from resbench.protocol.reading_names import OUTCOMES
from resbench.store.columns import FROM_LOGPROBS
from resbench.store.reply_table import TextRow, whole
from resbench.text import as_text, compact_json, field_key, shorten
from resbench.transcript import Part, Reasoning, Text, ToolCall

_UNANSWERED = ("error", "skipped", "omitted")


class TurnEntry:
    """What a row says of one turn."""

    def __init__(self, turn: Turn, row: TextRow) -> None:
        self.row = row
        self._turn = turn
        self._name = field_key(turn.name)
        self.text = row.cells.get(self._name, self.get("text"))
        self.outcome = self.get("outcome").strip().lower()
        if self.outcome and self.outcome not in OUTCOMES:
            raise self._refuse("outcome", "is not an outcome", suggest(self.outcome, OUTCOMES))

    def has(self, reading: str) -> bool:
        """Whether the table has a column for this reading."""
        return f"{self._name}.{reading}" in self.row.cells

    def get(self, reading: str) -> str:
        """The text in that column, if any."""
        return self.row.cells.get(f"{self._name}.{reading}", "")

    @property
    def is_in_table(self) -> bool:
        """Whether the table has a column for the reply."""
        return self._name in self.row.cells or self.has("text")

    @property
    def is_answered(self) -> bool:
        """Whether there was a reply, even an empty one."""
        if self.outcome:
            return self.outcome not in _UNANSWERED
        return any(text.strip() for text in (self.text, *map(self.get, ("calls", "logprobs", "preferred"))))

    @property
    def is_still_to_run(self) -> bool:
        """Whether it is a turn that an unfinished run had not reached."""
        return self.has("outcome") and not self.outcome and not self.is_answered

    def replies(self, step: Step, prefill: str) -> Iterator[Reply]:
        """One reply or, in a tool loop, one for each step. The last has the turn's text, reasoning and tokens."""
        steps = self._steps()
        if not steps or not self._ends_in_calls(step, steps):
            steps.append(("", []))
        spent = 0 if self._tokens("input") is not None or self._tokens("output") is not None else None
        for said, calls in steps[:-1]:
            yield Reply(step.turn.number, "replied", said, spent, spent, parts=_parts("", said, calls))
        text = self.text
        if len(steps) == 1 and self._name not in self.row.cells:
            text = text.removeprefix(prefill)  # `.text` starts with it
        yield Reply(
            turn=step.turn.number,
            status=self.outcome if self.outcome in ("refused", "truncated") else "replied",
            text=text,
            input_tokens=self._tokens("input") or spent,
            output_tokens=self._tokens("output") or spent,
            logprobs=self._logprobs(step),
            parts=_parts(self._reasoning_apart(), text, steps[-1][1]),
        )

    def _ends_in_calls(self, step: Step, steps: list[tuple[str, list[ToolCall]]]) -> bool:
        """Whether the last step that made calls was the turn's last."""
        last = self._json("calls", list)[-len(steps[-1][1]) :]
        ending = {tool.name for tool in step.tools if tool.ends}
        was_cut = any("result" in call and call["result"] is None for call in last)
        has_ended = any(call["name"] in ending and call.get("valid", True) for call in last)
        return was_cut or has_ended or self.outcome == "out_of_steps" or len(steps) >= step.turn.max_steps

    def _steps(self) -> list[tuple[str, list[ToolCall]]]:
        """The text and the calls of each step that made calls. A call that names no step has one of its own."""
        steps: list[tuple[str, list[ToolCall]]] = []
        previous = None
        for number, call in enumerate(self._json("calls", list), 1):
            if not isinstance(call, dict) or not isinstance(call.get("name"), str):
                raise self._refuse("calls", "has a call with no name", 'write [{"name": "…", "args": {…}}]')
            if call.get("step") is None or call["step"] != previous:
                steps.append((str(call.get("text", "")), []))
            previous = call.get("step")
            arguments = str(call["arguments"]) if "arguments" in call else compact_json(call.get("args", {}))
            steps[-1][1].append(ToolCall(f"call_{number}", call["name"], arguments))
        return steps

    def _reasoning_apart(self) -> str:
        """The reasoning that is not in the text too."""
        inline = split_reasoning(self.text)[0]
        reasoning = self.get("reasoning")
        return reasoning.removesuffix(inline).removesuffix("\n\n") if inline else reasoning

    def _tokens(self, side: str) -> int | None:
        text = whole(self.get(f"{side}_tokens"))
        if text and not (text.isdecimal() and len(text) < 16):
            raise self._refuse(f"{side}_tokens", "is not a whole number", "write plain digits")
        return int(text) if text else None

    def _logprobs(self, step: Step) -> Logprobs | None:
        answer = step.turn.answer
        if not answer.logprobs:
            return None
        if scores := self._json("logprobs", dict):
            spellings = dict(zip(step.options, answer.spellings(step.space), strict=True))
            listed = {self._option("logprobs", key, step): score for key, score in scores.items() if score is not None}
            if not all(type(score) in (int, float) and -math.inf < score < 1e-6 for score in listed.values()):
                raise self._refuse("logprobs", "has a value that is no log-probability", "give numbers up to 0")
            return Logprobs(options=tuple((spellings[option], score) for option, score in listed.items()))
        stated: dict[str, Any] = {
            name: self._number(name) for name in FROM_LOGPROBS if name != "preferred" and self.get(name).strip()
        }
        if "margin" in stated and self.get("ideal") and self._option("ideal", self.get("ideal"), step) != step.ideal:
            raise self._refuse(
                "ideal", "is not the protocol's, so the margin is about another option", "add `.logprobs`"
            )
        if self.get("preferred").strip():
            stated["preferred"] = self._option("preferred", self.get("preferred"), step)
        return Logprobs(stated=tuple(stated.items())) if stated else None

    def _option(self, reading: str, text: str, step: Step) -> Any:
        options = {as_text(option): option for option in step.options}
        for spelling in (text, text.strip(), text.strip().lower(), whole(text)):  # as a spreadsheet has TRUE, or 1.0
            if spelling in options:
                return options[spelling]
        raise self._refuse(reading, f"has '{shorten(text)}', which is not an option", suggest(text, options))

    def _number(self, reading: str) -> float:
        try:
            number = float(self.get(reading))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self._refuse(reading, "is not a number", "write it with a decimal point, as -0.5, or leave it empty")
        return number

    def _json(self, reading: str, kind: type) -> Any:
        if not self.get(reading).strip():
            return kind()
        try:
            value = json.loads(self.get(reading))
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, kind):
            wanted = "list" if kind is list else "object"
            raise self._refuse(reading, f"is not a JSON {wanted}", "write it as `export` does")
        return value

    def _refuse(self, reading: str, message: str, fix: str) -> InputError:
        return self.row.place.refuse(f"'{self._turn.name}.{reading}' {message}", fix)


def _parts(reasoning: str, text: str, calls: list[ToolCall]) -> tuple[Part, ...] | None:
    if not reasoning and not calls:
        return None
    parts: list[Part] = [Reasoning(reasoning)] if reasoning else []
    if text:
        parts.append(Text(text))
    return (*parts, *calls)
