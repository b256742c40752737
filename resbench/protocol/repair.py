"""Cuts the parts that break the schema out of a protocol, so that the rest can still be checked."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from resbench.problems import Place, Problem
from resbench.source.strict_yaml import Node

_STAND_INS: dict[str, Any] = {
    "resbench": 1,
    "id": "unnamed",
    "seed": 0,
    "models": ["simulated/ideal"],
    "scenarios": {"rows": [{"id": "unread"}]},
    "conditions": {"unread": {}},
    "presentation": {"turns": [{"name": "unread", "prompt": "unread"}]},
}
# Names that a key gives to the rest of the protocol, beside those that are written in it.
_GIVES = {
    "answer": ("options", "label", "preferred", "margin", "expected", "mass", "probs", "logprobs", "value", "ideal"),
    "ideal": ("correct", "margin"),
    "presentation": ("cell",),
    "turns": ("cell",),
    "conditions": ("condition",),
    "factors": ("condition",),
    "holm": ("p_adjusted",),
    "repeats": ("unit", "repeat"),
}
_QUOTED = re.compile(r"'[^']*'|`[^`]*`|\w+(?:\.\w+)+")


@dataclass
class Damage:
    """What was cut out of a protocol."""

    sections: set[str] = field(default_factory=set)  # the top-level keys that lost something
    names: set[str] = field(default_factory=set)  # that the rest of the protocol may now miss
    places: set[Place] = field(default_factory=set)  # of what lost a part

    def follows_on(self, problem: Problem) -> bool:
        """Whether a problem may be due only to what was cut. If it is real, it shows once that is mended."""
        is_typo = problem.fix.startswith("did you mean")
        if not is_typo and Place(problem.file, problem.line) in self.places:
            return True
        words = {word for quoted in _QUOTED.findall(problem.message) for word in re.findall(r"\w+", quoted)}
        if self.sections & {"conditions", "factors"}:
            words.update(level for word in list(words) for level in word.split("_"))
        return not self.names.isdisjoint(words)

    def cut(self, root: Node, paths: Sequence[tuple[Any, ...]]) -> None:
        """Removes the nodes at these paths."""
        trails = [_trail(root, path) for path in paths]
        for path, trail in zip(paths, trails, strict=True):
            self._note(root, path, trail)
        for *_, parent, node in trails:
            _remove(parent, node)

    def stand_in(self, root: Node, key: str) -> None:
        """Fills a key that a protocol must have."""
        self._note(root, (key,), [root])
        root.put(key, _node(_STAND_INS[key], root.place))
        self.places.add(root.place)

    def _note(self, root: Node, path: tuple[Any, ...], trail: list[Node]) -> None:
        """Records what goes missing with the node at a path. `trail` has the nodes from the root down to it."""
        self.sections.add(path[0])
        keys = [key for key in path if isinstance(key, str)]
        self.names.update(keys[-1:], _GIVES.get(keys[-1], ()))
        if "answer" in keys:
            self.names.update(["answer", *_GIVES["answer"]])
        if path[0] in ("metrics", "classifications", "across_models", "tables"):
            self.names.update(keys[1:])
        if keys[-1] in ("presentation", "turns"):
            self.names.update(root.entries("conditions"), _words(root.value_of("factors", {})))
        if len(trail) > 1:
            self.names.update(_words(trail[-1].value))
            self.places.update(node.place for node in trail[2:][-2:])


def _trail(root: Node, path: tuple[Any, ...]) -> list[Node]:
    trail = [root]
    for key in path:
        trail.append(trail[-1][key])
    return trail


def _remove(parent: Node, node: Node) -> None:
    key = next((key for key, child in parent.children.items() if child is node), None)
    if key is None:
        return  # it had two problems
    parent.drop(key)
    if isinstance(parent.value, list):
        children = list(parent)
        parent.children.clear()
        parent.children.update(enumerate(children))


def _words(value: Any) -> Iterator[str]:
    """The keys in a value, and its texts that could be names."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _words(item)
    else:
        yield str(value)


def _node(value: Any, place: Place) -> Node:
    if isinstance(value, dict):
        children = {key: _node(each, place) for key, each in value.items()}
        return Node({key: child.value for key, child in children.items()}, place, place, children)
    if isinstance(value, list):
        items = [_node(each, place) for each in value]
        return Node([item.value for item in items], place, place, dict(enumerate(items)))
    return Node(value, place, place, spelling=str(value))
