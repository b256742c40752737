"""Finds what could tell a judge the condition: whatever the protocol computes from it."""

from __future__ import annotations

from collections.abc import Iterable

from resbench.expressions import Path
from resbench.protocol.presentation import Formula, Presentation, SetState, Turn

_FROM_THE_IDEAL = ("ideal", "correct", "margin")


class Leaks:
    """The state variables, loop items and readings that follow from the condition.

    A model's own words are not among them, since those are what a judge is there to read.
    """

    def __init__(self, presentation: Presentation) -> None:
        self._presentation = presentation
        self.variables: set[str] = set()
        self.loops: set[str] = set()  # whose items do
        self.readings: dict[str, set[str]] = {turn.name: set() for turn in presentation.turns}
        self.has_transcript = False
        while self._spread():
            pass

    def _spread(self) -> bool:
        """Follows every value one step further. Returns whether that found more."""
        before = self._size()
        presentation = self._presentation
        by_tools = [assignment for tool in presentation.tools.values() for assignment in tool.assignments]
        for assignment in [*presentation.state, *by_tools]:
            if self._leaks([assignment.value]):
                self.variables.add(assignment.variable)
        for _, item in presentation.items():
            if isinstance(item, SetState):
                self._follow_set(item)
            else:
                self._follow_turn(item)
        self.loops.update(name for name, loop in presentation.loops.items() if self._leaks([loop.each]))
        self.has_transcript = self.has_transcript or self._leaks([presentation.opening])
        return self._size() > before

    def _follow_set(self, item: SetState) -> None:
        for assignment in item.assignments:
            if self._leaks([assignment.value, item.when]):
                self.variables.add(assignment.variable)

    def _follow_turn(self, turn: Turn) -> None:
        readings = self.readings[turn.name]
        if self._leaks([turn.ideal]):
            readings.update(_FROM_THE_IDEAL)
        if self._leaks([turn.prefill]):
            readings.add("text")
        if turn.tools and self._leaks(tool.returns for tool in self._presentation.tools.values()):
            readings.add("calls")
        shown = [*turn.templates, turn.when, turn.reply]
        if any("options" in template.names for template in turn.templates):
            shown += turn.answer.expressions()
        speaker_leaks = turn.speaker is not None and not isinstance(turn.speaker, str)
        if not turn.judge and (speaker_leaks or readings & {"text", "calls"} or self._leaks(shown)):
            self.has_transcript = True

    def _size(self) -> int:
        return len(self.variables) + len(self.loops) + sum(map(len, self.readings.values())) + self.has_transcript

    def _leaks(self, parts: Iterable[Formula | None]) -> bool:
        return any(self._path_leaks(path) for part in parts if part for path in part.reads)

    def _path_leaks(self, path: Path) -> bool:
        name, *keys = path
        if name == "condition":
            return True
        if name == "cell" and keys:
            name, *keys = keys
            if name in self._presentation.loops:
                keys = keys[1:]
            elif name in self.readings:
                return self._has(self.readings[name], keys)
            elif name == "transcript":
                return self.has_transcript
        if name in self._presentation.loops:
            return self._round_leaks(name, keys)
        return name == "state" and self._has(self.variables, keys)

    def _round_leaks(self, loop: str, keys: list[str]) -> bool:
        while keys[:1] == ["previous"]:
            keys = keys[1:]
        if not keys:  # passed on whole, so anything in it may be read
            turns = self._presentation.loops[loop].turn_names
            return loop in self.loops or bool(self.variables) or any(self.readings[name] for name in turns)
        if keys[0] == "item":
            return loop in self.loops
        if keys[0] == "state":
            return self._has(self.variables, keys[1:])
        return self._has(self.readings.get(keys[0], set()), keys[1:])

    @staticmethod
    def _has(leaking: set[str], keys: list[str]) -> bool:
        return keys[0] in leaking if keys else bool(leaking)
