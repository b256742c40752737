"""The data behind the page's grid, conversations and lists of units. assets/data.js reads what is packed here."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from resbench.analysis.cells import CellMemo
from resbench.expressions.values import plain
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.protocol.model import Protocol
from resbench.report.cells import MARKS, Account, CellIndex, account_of, cells_in, row_parts, turn_mark
from resbench.report.html.packing import Pack
from resbench.report.numbers import figure
from resbench.report.passages import Scene, facts_of, scenes
from resbench.report.retried import RetriedReplies
from resbench.report.run_report import RunReport
from resbench.store.encoding import encode_line
from resbench.text import Json, shorten
from resbench.workers import map_in_workers

_MOST_CHARACTERS_IN_A_BLOCK = 1_500_000  # a block of conversations is opened whole, and must open at once
BITS = {**MARKS, "excluded": 2 * max(MARKS.values())}


class _ShownCell(NamedTuple):
    """A cell, as the grid and the viewer show it."""

    account: Account
    turns: bytes  # as JSON


def _show(conversation: Conversation, retried: RetriedReplies) -> _ShownCell:
    script = script_of(conversation.plan, conversation.cell)
    turns = [_turn(scene, script) for scene in scenes(conversation, retried)]
    return _ShownCell(account_of(conversation), encode_line(turns))


def _turn(scene: Scene, script: Sequence[str | None]) -> Json:
    """A text of the cell's script is given by its position there, so that cells can share their turns."""
    position = scene.exchange.step.turn.number + 1 if scene.exchange else 0
    passages = []
    for kind, caption, text in scene.passages:
        is_in_script = kind in ("system", "prompt") and text == script[position]
        passages.append((kind, caption, position if is_in_script else text))
    turn: Json = {"title": scene.title, "role": scene.role, "passages": passages, "facts": []}
    if scene.exchange:
        turn["mark"] = turn_mark(scene.exchange.result)
        turn["facts"] = list(facts_of(scene.exchange.result))
    return turn


def scenario_notes(protocol: Protocol) -> list[str]:
    """For each scenario, the fields that the measures and exclusions read. No other is shown: it may be private."""
    scoring = protocol.scoring
    expressions = [*scoring.exclude.values(), *(each for metric in scoring.metrics for each in metric.expressions())]
    paths = (path for expression in expressions for path in expression.reads)
    names = dict.fromkeys(str(path[1]) for path in paths if path[0] == "scenario" and len(path) > 1)
    keys = {name: protocol.scenarios.key(name) for name in names if name != "id"}
    if not keys:
        return []
    notes = []
    for row in protocol.scenarios.rows:
        fields = [f"{name}: {shorten(figure(plain(row[key])), 80)}" for name, key in keys.items() if key in row]
        notes.append(" · ".join(fields))
    return notes


def script_of(plan: Plan, cell: Cell) -> tuple[str | None, ...]:
    """The cell's system message, then the prompt of each turn that reads no reply."""
    script = plan.script(cell)
    return (script.system, *script.prompts)


class _Block:
    """Consecutive cells, with each of their texts, scripts and turns once."""

    def __init__(self) -> None:
        self.size = 0  # roughly, in characters
        self._texts: dict[str | None, int] = {}
        self._scripts: dict[tuple[int, ...], int] = {}
        self._turns: dict[bytes, int] = {}
        self._script_of: list[int] = []
        self._turns_of: list[int] = []

    def add(self, turns: bytes, script: tuple[str | None, ...]) -> None:
        numbers = []
        for text in script:
            number = self._texts.get(text)
            if number is None:
                number = self._texts[text] = len(self._texts)
                self.size += len(text or "")
            numbers.append(number)
        if turns not in self._turns:
            self._turns[turns] = len(self._turns)
            self.size += len(turns)
        self._script_of.append(self._scripts.setdefault(tuple(numbers), len(self._scripts)))
        self._turns_of.append(self._turns[turns])

    def pack(self) -> tuple[Pack, int]:
        """Its pack, as yet unnamed, and how many cells that has."""
        contents = {
            "texts": list(self._texts),
            "scripts": list(self._scripts),
            "scriptOf": self._script_of,
            "accountOf": self._turns_of,
        }
        raw = b'%s,"accounts":[%s]}' % (encode_line(contents)[:-1], b",".join(self._turns))
        return Pack.of_json("", raw), len(self._script_of)


class Explorer:
    """Packs a run's cells. Its index is whole once `blocks` has been read to the end."""

    def __init__(self, report: RunReport) -> None:
        self.index = CellIndex(report.plan)
        self._plan = report.plan
        self._memo = CellMemo(report.plan, report.replies, partial(_show, retried=report.retried))
        # With long replies, workers would add half as much memory again.
        self._size = 0 if report.replies.are_spilled else report.plan.size
        self._block_starts: list[int] = []

    def blocks(self) -> Iterator[Pack]:
        """Every conversation, a block at a time."""
        start = 0
        for packs, accounts in map_in_workers(self._pack, row_parts(self._plan), self._size):
            self.index.extend(accounts)
            for pack, cells in packs:
                yield replace(pack, name=f"block-{len(self._block_starts)}")
                self._block_starts.append(start)
                start += cells

    def _pack(self, rows: range) -> tuple[list[tuple[Pack, int]], list[Account | None]]:
        """The blocks and the accounts of these rows' cells."""
        packs = []
        accounts = []
        block = _Block()
        for cell, shown in cells_in(self._plan, rows, self._memo):
            if block.size > _MOST_CHARACTERS_IN_A_BLOCK:
                packs.append(block.pack())
                block = _Block()
            if shown:
                block.add(shown.turns, script_of(self._plan, cell))
            else:
                block.add(b"[]", ())
            accounts.append(shown.account if shown else None)
        return [*packs, block.pack()], accounts

    def images(self) -> Iterator[Pack]:
        """Each image of the study, as an address that holds it."""
        for image in self._plan.images.values():
            yield Pack.of(
                f"image-{image.sha256}", f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"
            )

    def index_pack(self, excluded: dict[int, str], metrics: Sequence[Json]) -> Pack:
        """All that the grid needs. `excluded` gives a row's reasons, and `metrics` are those that list their units."""
        protocol = self._plan.protocol
        contents = {
            "scenarios": protocol.scenarios.ids,
            "scenarioNotes": scenario_notes(protocol),
            "repeats": protocol.repeats,
            "models": [model.name for model in protocol.models],
            "conditions": [condition.name for condition in protocol.conditions],
            "readings": list(self.index.readings),
            "summaries": list(self.index.summaries),
            "summaryOf": self.index.summary_of.tolist(),
            "blockStarts": self._block_starts,
            "bits": BITS,
            "excluded": excluded,
            "metrics": metrics,
        }
        return Pack.of("index", contents)
