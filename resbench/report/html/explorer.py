"""The data behind the page's grid, conversations and lists of units. assets/data.js reads what is packed here."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from functools import partial

from resbench.expressions.values import plain
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.protocol.model import Protocol
from resbench.report.cells import MARKS, CellIndex, turn_mark
from resbench.report.html.packing import Pack
from resbench.report.numbers import figure
from resbench.report.passages import Scene, facts_of, scenes
from resbench.report.retried import RetriedReplies
from resbench.report.run_report import RunReport
from resbench.text import Json, shorten

# A block of conversations is opened whole, so it must be small enough to open at once.
_MOST_CELLS_IN_A_BLOCK = 5000
_MOST_CHARACTERS_IN_A_BLOCK = 1_000_000
BITS = {**MARKS, "excluded": 2 * max(MARKS.values())}


class Account:
    """A cell's turns. A text of the cell's script is given by its position there, so that cells can share accounts."""

    def __init__(self, conversation: Conversation, retried: RetriedReplies) -> None:
        self.size = 0  # roughly, in characters
        script = script_of(conversation.plan, conversation.cell)
        self.turns = [self._turn(scene, script) for scene in scenes(conversation, retried)]

    def _turn(self, scene: Scene, script: Sequence[str | None]) -> Json:
        slot = scene.exchange.step.turn.number + 1 if scene.exchange else 0
        passages: list[tuple[str, str, str | int]] = []
        self.size += 200
        for kind, caption, text in scene.passages:
            if kind in ("system", "prompt") and text == script[slot]:
                passages.append((kind, caption, slot))
            else:
                passages.append((kind, caption, text))
                self.size += len(text)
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
    """Consecutive cells, with each of their texts, scripts and accounts once."""

    def __init__(self) -> None:
        self.size = 0
        self.account_of: list[int] = []
        self._script_of: list[int] = []
        self._texts: dict[str | None, int] = {}
        self._scripts: dict[tuple[str | None, ...], int] = {}
        self._accounts: dict[Account | None, int] = {}

    def add(self, account: Account | None, script: tuple[str | None, ...]) -> None:
        if account not in self._accounts:
            self._accounts[account] = len(self._accounts)
            self.size += account.size if account else 0
        if script not in self._scripts:
            self._scripts[script] = len(self._scripts)
            for text in script:
                if text not in self._texts:
                    self._texts[text] = len(self._texts)
                    self.size += len(text or "")
        self.account_of.append(self._accounts[account])
        self._script_of.append(self._scripts[script])

    def pack(self, number: int) -> Pack:
        contents = {
            "texts": list(self._texts),
            "scripts": [[self._texts[text] for text in script] for script in self._scripts],
            "accounts": [account.turns if account else [] for account in self._accounts],
            "scriptOf": self._script_of,
            "accountOf": self.account_of,
        }
        return Pack.of(f"block-{number}", contents)


class Explorer:
    """Packs a run's cells. Its index is whole once `blocks` has been read to the end."""

    def __init__(self, report: RunReport) -> None:
        self.index = CellIndex(report.plan, report.replies, partial(Account, retried=report.retried))
        self._plan = report.plan
        self._block_starts = [0]

    def blocks(self) -> Iterator[Pack]:
        """Every conversation, a block at a time."""
        block = _Block()
        for cell, account in self.index.scan():
            if len(block.account_of) == _MOST_CELLS_IN_A_BLOCK or block.size > _MOST_CHARACTERS_IN_A_BLOCK:
                yield block.pack(len(self._block_starts) - 1)
                self._block_starts.append(self._block_starts[-1] + len(block.account_of))
                block = _Block()
            block.add(account, script_of(self._plan, cell) if account else ())
        yield block.pack(len(self._block_starts) - 1)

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
