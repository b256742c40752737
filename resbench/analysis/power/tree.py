"""Plays many conversations at once, by following each course of replies only the first time that it is drawn."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, filterfalse

import numpy as np
from scipy.special import ndtr, ndtri, owens_t

from resbench.analysis.effort import Effort
from resbench.analysis.power.behaviours import Behaviour, ReplyChances
from resbench.estimators.table import Floats, Ints
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, Reply
from resbench.plan.synthetic import no_answer

_NO_CELL = 0  # the node of a condition that a set lacks
_UNEXPLORED = -1
_EFFORT_OF_A_CALL = 60
_BELOW_ONE = 1 - 1e-9


@dataclass(slots=True)
class _Node:
    """A conversation at a call whose reply is left to chance, or at its end."""

    cell: Cell
    set_number: int
    replies: Replies
    conversation: Conversation | None  # the first child to be explored takes it over


@dataclass(frozen=True)
class Difficulty:
    """How hard each cell's scenario is, as a standard normal score, and how much that matters."""

    scores: Floats
    icc: float


class ReplyTree:
    """The conversations that one behaviour has led to so far. A node has an edge for each reply and for failure."""

    def __init__(self, plan: Plan, behaviour: Behaviour, failure_rate: float, effort: Effort) -> None:
        self._plan = plan
        self._behaviour = behaviour
        self._failure_rate = failure_rate
        self._effort = effort
        self.calls_played = 0
        self._nodes: list[_Node] = [_Node(plan.cell(0), 0, (), None)]
        self._failure_edges = array("q", [_UNEXPLORED])  # of each node; an end has none
        self._first_chances = array("d", [0])  # of each node's first reply, or 0 where scenarios do not differ
        self._edge_keys = array("d")  # the number of the edge's node, plus its cumulative chance
        self._edge_children = array("q")
        self._edge_sources: list[tuple[int, Reply]] = []

    def root(self, cell: Cell, set_number: int) -> int:
        """A new node at the start of this cell."""
        return self._add(_Node(cell, set_number, (), Conversation(self._plan, cell, with_prompts=False)))

    def conversation(self, end: int) -> Conversation:
        """The finished conversation at a node that `play` gave."""
        conversation = self._nodes[end].conversation
        assert conversation
        return conversation

    def play(self, roots: Ints, difficulty: Difficulty, random: np.random.RandomState) -> Ints:
        """The node at which each of these conversations ends."""
        nodes = roots.copy()
        active = np.flatnonzero(self._go_on(nodes))
        while len(active):
            here = nodes[active]
            if difficulty.icc:
                draws = self._correlated_draws(here, difficulty.scores[active], difficulty.icc, random)
            else:
                draws = random.random_sample(len(here))
            edges = np.searchsorted(np.array(self._edge_keys), here + np.minimum(draws, _BELOW_ONE), side="right")
            if self._failure_rate:
                fails = random.random_sample(len(here)) < self._failure_rate
                edges = np.where(fails, np.array(self._failure_edges)[here], edges)
            for edge in np.unique(edges[np.array(self._edge_children)[edges] == _UNEXPLORED]).tolist():
                self._edge_children[edge] = self._explore(edge)
            reached = np.array(self._edge_children)[edges]
            nodes[active] = reached
            active = active[self._go_on(reached)]
            self._effort.spend(30 + len(here) * (0.2 if difficulty.icc else 0.1))
        return nodes

    def _go_on(self, nodes: Ints) -> np.typing.NDArray[np.bool_]:
        """Whether each of these nodes has a call still to come."""
        return np.asarray(np.array(self._failure_edges)[nodes] != _UNEXPLORED)

    def _correlated_draws(self, nodes: Ints, scores: Floats, icc: float, random: np.random.RandomState) -> Floats:
        """Uniform draws that lean the same way within a scenario, as in a probit model with a random effect."""
        chances, places = np.unique(np.array(self._first_chances), return_inverse=True)
        shares = np.array([_latent_share(chance, icc) for chance in chances.tolist()])[places]
        shared = np.sqrt(shares)[nodes] * scores
        own = np.sqrt(1 - shares)[nodes] * random.standard_normal(len(nodes))
        return np.asarray(ndtr(shared + own))

    def _explore(self, edge: int) -> int:
        parent_number, reply = self._edge_sources[edge]
        parent = self._nodes[parent_number]
        conversation = parent.conversation
        parent.conversation = None
        if conversation is None:
            conversation = Conversation(self._plan, parent.cell, parent.replies, with_prompts=False)
            self._count_calls(len(parent.replies))
        conversation.add(reply)
        return self._add(_Node(parent.cell, parent.set_number, (*parent.replies, reply), conversation))

    def _add(self, node: _Node) -> int:
        """Plays on to the next call that is left to chance, and numbers the node."""
        choices = self._next_choice(node)
        number = len(self._nodes)
        self._nodes.append(node)
        if choices is None:
            self._failure_edges.append(_UNEXPLORED)
            self._first_chances.append(0)
            return number
        assert node.conversation and node.conversation.pending
        replies = [*choices.replies, no_answer(node.conversation.pending)]
        self._edge_keys.extend(number + min(chance, 1) for chance in [*accumulate(choices.chances[:-1]), 1, 1])
        self._edge_children.extend([_UNEXPLORED] * len(replies))
        self._edge_sources += [(number, reply) for reply in replies]
        self._failure_edges.append(len(self._edge_sources) - 1)
        self._first_chances.append(choices.chances[0] if choices.varies_by_scenario else 0)
        return number

    def _next_choice(self, node: _Node) -> ReplyChances | None:
        conversation = node.conversation
        assert conversation
        self._count_calls(1)
        while step := conversation.pending:
            if conversation.tries and not step.taken:
                reply = node.replies[-1]  # a chance is that of the last try, so a retry changes nothing
            else:
                choices = self._behaviour(conversation, step, node.set_number)
                self._effort.spend(8 * len(choices.replies))
                if len(choices.replies) > 1 or self._failure_rate:
                    return choices
                reply = choices.replies[0]
            conversation.add(reply)
            node.replies += (reply,)
            self._count_calls(1)
        return None

    def _count_calls(self, calls: int) -> None:
        self.calls_played += calls
        self._effort.spend(calls * _EFFORT_OF_A_CALL * (3 if self._plan.has_live_parts else 1))


@cache
def _latent_share(chance: float, icc: float) -> float:
    """The correlation of two normal scores whose tests against one threshold, passed with this chance, correlate so."""
    if not 0 < chance < 1:
        return 0
    wanted = (1 - icc) * chance * (1 - chance)  # that the first passes and the second fails
    slopes = np.linspace(0, 1, 1001)
    slope = float(np.interp(wanted, 2 * owens_t(ndtri(chance), slopes), slopes))
    return (1 - slope**2) / (1 + slope**2)


class SetPlayer:
    """Plays one model's sets, and scores each distinct course of a set once."""

    def __init__(
        self,
        tree: ReplyTree,
        sets: Sequence[Sequence[Cell]],
        kinds: Ints,
        conditions: int,
        score: Callable[[Sequence[Conversation]], Sequence[int]],
    ) -> None:
        """`kinds` has, for each set, the first that nothing in the simulation can tell from it."""
        self.tree = tree
        self._sets = sets
        self._kinds = kinds
        self._score = score
        self._roots = np.full((len(sets), conditions), _NO_CELL)
        self._is_rooted = np.zeros(len(sets), dtype=bool)
        self._numbers: dict[bytes, int] = {}  # of each course's line in `_patterns`
        self._patterns = array("q")

    def play(self, picks: Ints, difficulty: Difficulty, random: np.random.RandomState) -> Ints:
        """For each of these sets, its pattern in each source of rows."""
        kinds = self._kinds[picks]
        for kind in np.unique(kinds[~self._is_rooted[kinds]]).tolist():
            self._is_rooted[kind] = True
            for cell in self._sets[kind]:
                self._roots[kind, cell.condition] = self.tree.root(cell, kind)
        ends = self.tree.play(self._roots[kinds].ravel(), difficulty, random)
        courses = ends.view(f"V{ends.itemsize * self._roots.shape[1]}").tolist()  # each set's ends, as bytes
        for course in filterfalse(self._numbers.__contains__, courses):
            self._score_course(course)
        numbers = np.fromiter(map(self._numbers.__getitem__, courses), np.int64, len(courses))
        return np.array(self._patterns).reshape(len(self._numbers), -1).take(numbers, axis=0)

    def _score_course(self, course: bytes) -> None:
        ends = np.frombuffer(course, dtype=np.int64).tolist()
        self._patterns.extend(self._score([self.tree.conversation(end) for end in ends if end != _NO_CELL]))
        self._numbers[course] = len(self._numbers)
