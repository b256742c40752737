"""YAML without its surprises, and with the line of every value."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from resbench.problems import FoldedPlace, Place, Problems
from resbench.text import shorten, unix_lines

MAX_DEPTH = 50
MAX_NODES = 100_000

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None, "~": None}
_QUOTE_BRACES = "put text that starts with {{ in quotes"
_SYNTAX_FIX = "check the indentation, and put text in quotes if it has ': ' or starts with a brace, bracket or quote"


@dataclass
class Node:
    """A value and where it was written."""

    value: Any
    place: Place  # of its key, if it has one
    text_place: Place  # of its first line of text
    children: dict[Any, Node] = field(default_factory=dict)
    spelling: str = ""  # of a scalar, as it is written
    size: int = 1  # in nodes, after aliases
    depth: int = 1

    def __getitem__(self, key: Any) -> Node:
        return self.children[key]

    def __iter__(self) -> Iterator[Node]:
        return iter(self.children.values())

    def get(self, key: str) -> Node | None:
        """The child at this key, if there is one."""
        return self.children.get(key)

    def at(self, path: Iterable[Any]) -> Node:
        """The node that these keys and indices lead to."""
        node = self
        for key in path:
            node = node[key]
        return node

    def as_list(self) -> list[Node]:
        """The items of a list, or else this node alone."""
        return list(self) if isinstance(self.value, list) else [self]

    def value_of(self, key: str, default: Any = None) -> Any:
        """The value of an optional child."""
        return self.children[key].value if key in self.children else default

    def entries(self, key: str) -> dict[Any, Node]:
        """The children of an optional child."""
        return self.children[key].children if key in self.children else {}

    def put(self, key: str, child: Node) -> None:
        """Adds a child to a mapping."""
        self.children[key] = child
        self.value[key] = child.value

    def drop(self, key: str) -> Node:
        """Removes a child, and returns it."""
        del self.value[key]
        return self.children.pop(key)


def read_yaml(text: str, file: str, problems: Problems) -> Node:
    """The file's one document. Problems that leave the rest readable go to `problems`; the others are raised."""
    text = unix_lines(text)
    try:
        return _Reader(text, file, problems).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        # An unclosed quote or bracket is noticed far below the line that needs mending.
        if error.context_mark and re.search("flow|quoted|simple key", error.context or ""):
            mark = error.context_mark
        line = mark.line if mark else 0
        near = text.split("\n")[max(line - 1, 0) : line + 1]
        fix = _SYNTAX_FIX
        if "\t" in "".join(near[-1:]):
            fix = "indent with spaces, not tabs"
        elif re.search("(^ *|[:-])\u00a0", "\n".join(near), re.MULTILINE):
            fix = "replace the no-break space in this line or the one above with a plain space"
        raise Place(file, line + 1).refuse(f"this is not valid YAML ({error.problem})", fix) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise Place(file, line).refuse("the file has a control character", "remove it, or save as UTF-8") from None


class _Reader:
    """Builds nodes from the parser's events, so that no tag or implicit type of PyYAML's comes into play."""

    def __init__(self, text: str, file: str, problems: Problems) -> None:
        self._events = yaml.parse(text, Loader=yaml.CSafeLoader)
        self._lines = text.split("\n")
        self._file = file
        self._problems = problems
        self._anchors: dict[str, Node] = {}
        self._count = 0

    def document(self) -> Node:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            raise Place(self._file).refuse("the file is empty", "fill it in; `resbench init` writes an example")
        root = self._node(next(self._events), 1)
        next(self._events)
        if not isinstance(event := next(self._events), yaml.StreamEndEvent):
            raise self._place(event).refuse("a second YAML document starts here", "remove the `---` line")
        return root

    def _place(self, event: Any) -> Place:
        return Place(self._file, event.start_mark.line + 1)

    def _node(self, event: Any, depth: int) -> Node:
        place = self._place(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise place.refuse(f"*{event.anchor} names no finished anchor", "put text that starts with * in quotes")
            node = replace(self._anchors[event.anchor])  # a copy, as it gets the place of its own key
            self._check_limits(node.size, depth + node.depth - 1, place)
            return node
        if event.tag:
            raise place.refuse(f"the tag {event.tag} is not allowed", "write the value out, or put it in quotes")
        self._check_limits(1, depth, place)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, place)
        else:
            before = self._count
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = self._sequence(place, depth) if is_list else self._mapping(place, depth)
            node.size = self._count - before + 1
            node.depth = 1 + max((child.depth for child in node), default=0)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _check_limits(self, nodes: int, depth: int, place: Place) -> None:
        self._count += nodes
        if depth > MAX_DEPTH:
            raise place.refuse(f"the YAML is nested past the limit of {MAX_DEPTH} levels", "flatten it")
        if self._count > MAX_NODES:
            raise place.refuse(
                f"the YAML is past the limit of {MAX_NODES:,} nodes after aliases",
                "use fewer aliases, and keep large material in a .jsonl or .csv file",
            )

    def _scalar(self, event: Any, place: Place) -> Node:
        text: str = event.value
        value: Any = text
        if not event.style:
            if not text:
                value = None
            elif text in _WORDS:
                value = _WORDS[text]
            elif _INTEGER.fullmatch(text):
                value = int(text)
            elif _DECIMAL.fullmatch(text) and math.isfinite(float(text)):
                value = float(text)
            elif cut := re.match(r" (#\d\S*)", self._rest_of_line(event.end_mark)):
                self._problems.add(place, f"'{cut[1]}' starts a comment, which cuts the text", "put the text in quotes")
        text_place = place.below(1) if event.style in ("|", ">") else place
        if event.style != "|":
            text_place = FoldedPlace(*text_place)
        return Node(value, place, text_place, spelling=text)

    def _rest_of_line(self, mark: Any) -> str:
        return "".join(self._lines[mark.line : mark.line + 1])[mark.column : mark.column + 20]

    def _sequence(self, place: Place, depth: int) -> Node:
        node = Node([], place, place)
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            child = self._node(event, depth + 1)
            if child.value is None and not child.spelling:
                raise child.place.refuse("this list item is empty", "fill it in or remove the dash")
            node.children[len(node.value)] = child
            node.value.append(child.value)
        return node

    def _mapping(self, place: Place, depth: int) -> Node:
        node = Node({}, place, place)
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if isinstance(event, yaml.CollectionStartEvent) or (key := self._node(event, depth + 1)).children:
                raise self._place(event).refuse("YAML reads a list or mapping as a key here", _QUOTE_BRACES)
            name = key.spelling
            child = self._node(next(self._events), depth + 1)
            child.place = key.place
            if name == "<<":
                raise key.place.refuse("merge keys (<<) are not allowed", "write the keys out")
            if name in node.children:
                first = node[name].place.line
                self._problems.add(key.place, f"duplicate key '{name}' (first on line {first})", "remove or rename one")
            elif child.value is None and not child.spelling:
                fix = "give it one ('' or {} if it is to be empty), or put text that has a comma in quotes"
                self._problems.add(key.place, f"'{shorten(name)}' has no value", fix)
            else:
                node.put(name, child)
        return node
