"""A protocol's expressions in words."""

from __future__ import annotations

from typing import Any

from jinja2 import nodes

from resbench.expressions import Expression, Path
from resbench.expressions.syntax import path_of, spell
from resbench.protocol.model import Protocol
from resbench.report.document import RichText, code, sentence
from resbench.text import as_text

_OPERATORS = {
    "eq": "is",
    "ne": "is not",
    "lt": "is below",
    "lteq": "is at most",
    "gt": "is above",
    "gteq": "is at least",
    "in": "is in",
    "notin": "is not in",
    "+": "plus",
    "-": "minus",
    "*": "times",
    "/": "divided by",
    "**": "to the power of",
}
# Functions and filters. `{}` is what they are applied to, and a second `{}` their argument.
_FUNCTIONS = {
    "min": "the least of {}",
    "max": "the greatest of {}",
    "abs": "the size of {}",
    "log": "the natural logarithm of {}",
    "exp": "e to the power of {}",
    "sqrt": "the square root of {}",
    "wordcount": "the number of words in {}",
    "sum": "the sum of {}",
    "first": "the first of {}",
    "last": "the last of {}",
    "lower": "{} in lower case",
    "shuffled": "{}, in a shuffled order",
    "float": "{}",
    "int": "{} as a whole number",
}
_FILTERS_WITH_AN_ARGUMENT = {"default": "{} (or {} if there is none)", "round": "{} to {} decimals"}
_CALLED = {"in": "was called", "notin": "was not called"}
_TESTS = {"none": "{} is null", "defined": "{} is defined", "odd": "{} is odd", "even": "{} is even"}
# Readings that are true or false: how each is said, denied, and named where it counts as a number.
_STATEMENTS = {
    "correct": ("{} is correct", "{} is not correct", "the correctness of {}"),
    "valid": ("{} is valid", "{} is not valid", "the validity of {}"),
    "answered": ("{} arrived", "{} did not arrive", "whether {} arrived"),
    "scripted": ("{} is scripted", "{} is not scripted", "whether {} is scripted"),
}
_READINGS = {
    "text": "the text of {}",
    "outcome": "the outcome of {}",
    "label": "the label in {}",
    "margin": "the margin of {}",
    "preferred": "the likeliest option for {}",
    "ideal": "the ideal for {}",
    "input_tokens": "the input tokens of {}",
    "output_tokens": "the output tokens of {}",
    "reasoning": "the reasoning behind {}",
    "called": "the list of tools called in {}",
    "calls": "the list of tool calls in {}",
    "mass": "the options' total probability for {}",
    "expected": "the expected value of {}",
}
_BY_OPTION = {"probs": "the probability of {} for {}", "logprobs": "the log-probability of {} for {}"}
_PARTS = {
    "low": "the lower bound of {}",
    "high": "the upper bound of {}",
    "p": "the p value of {}",
    "p_adjusted": "the Holm-adjusted p value of {}",
    "p_equivalent": "the p value of the equivalence test of {}",
    "equivalent": "{} is within its margin of equivalence",
    "se": "the standard error of {}",
    "n": "the n of {}",
}
_SAID, _DENIED, _AS_NUMBER = range(3)


class Phrases:
    """Says the expressions of one protocol in words. Call it with an expression."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._conditions = {each.name for each in protocol.conditions}
        self._turns = {turn.name for turn in protocol.turns}
        self._loops = protocol.presentation.loops

    def __call__(self, expression: Expression) -> RichText:
        """A formula with no plain wording stays a formula."""
        words = self.words(expression)
        if words is None or (words == expression.source and not words.isidentifier()):
            return code(expression.source)
        return words

    def words(self, expression: Expression) -> str | None:
        """The expression as a phrase. None if some part of it has no plain wording."""
        try:
            return self._say(expression.tree)
        except LookupError:
            return None

    def clause(self, lead: str, expression: Expression | None, end: str = "") -> RichText:
        """Nothing, where the protocol has no such expression."""
        return sentence(lead, self(expression), end) if expression else ""

    def _say(self, node: nodes.Node, within: nodes.Node | None = None) -> str:
        """Raises LookupError for syntax that has no wording."""
        if path := _path_of(node):
            if isinstance(within, nodes.And | nodes.Or):
                return self._name(path) + ("" if _is_a_statement(path) else " is true")
            return self._name(path, _AS_NUMBER if isinstance(within, nodes.BinExpr) else _SAID)
        if isinstance(node, nodes.Compare | nodes.BinExpr | nodes.CondExpr | nodes.Test):
            text = self._compound(node)
            return text if _is_clear(node, within) else f"({text})"
        if isinstance(node, nodes.Const):
            return as_text(node.value)
        if isinstance(node, nodes.Neg):
            return f"-{self._say(node.node, node)}"
        if isinstance(node, nodes.Not):
            return self._denial(node.node)
        if isinstance(node, nodes.List | nodes.Tuple):
            return f"({', '.join(self._say(item, node) for item in node.items)})"
        if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name):
            return _FUNCTIONS[node.node.name].format(" and ".join(self._say(each, node) for each in node.args))
        if isinstance(node, nodes.Filter) and node.node and node.name == "length":
            counted = self._say(node.node, node)
            is_a_list = counted.startswith("the list of ")
            return counted.replace("list", "number", 1) if is_a_list else f"the length of {counted}"
        if isinstance(node, nodes.Filter) and node.node and not node.kwargs and len(node.args) < 2:
            wording = _FILTERS_WITH_AN_ARGUMENT if node.args else _FUNCTIONS
            return wording[node.name].format(*(self._say(each, node) for each in (node.node, *node.args)))
        if isinstance(node, nodes.Getitem) and path_of(node.node) == ("scenario",):
            return f"the scenario's field that is named by {self._say(node.arg, node)}"
        raise LookupError(type(node).__name__)

    def _compound(self, node: nodes.Compare | nodes.BinExpr | nodes.CondExpr | nodes.Test) -> str:
        if isinstance(node, nodes.Compare):
            path = _path_of(node.ops[0].expr)
            if path and path[-1] == "called" and len(node.ops) == 1 and (reply := self._reply(path[:-1])):
                return f"{self._say(node.expr, node)} {_CALLED[node.ops[0].op]} in {reply}"
            sides = [self._say(side, node) for side in (node.expr, *(operand.expr for operand in node.ops))]
            steps = zip(sides, node.ops, sides[1:], strict=False)
            return " and ".join(f"{left} {_OPERATORS[operand.op]} {right}" for left, operand, right in steps)
        if isinstance(node, nodes.BinExpr):
            operator = node.operator if isinstance(node, nodes.And | nodes.Or) else _OPERATORS[node.operator]
            return f"{self._say(node.left, node)} {operator} {self._say(node.right, node)}"
        if isinstance(node, nodes.CondExpr):
            otherwise = f", and otherwise {self._say(node.expr2, node)}" if node.expr2 else ""
            return f"{self._say(node.expr1, node)} if {self._say(node.test)}{otherwise}"
        if node.name == "matching" and len(node.args) == 1 and isinstance(node.args[0], nodes.Const):
            return f"{self._say(node.node, node)} matches the pattern ‘{node.args[0].value}’"
        return _TESTS[node.name].format(self._say(node.node, node))

    def _denial(self, node: nodes.Node) -> str:
        path = _path_of(node)
        if path and path[-1] in _STATEMENTS and self._reply(path[:-1]):
            return self._name(path, _DENIED)
        if path and not _is_a_statement(path):
            return f"{self._name(path)} is false"
        if isinstance(node, nodes.Test) and node.name in _TESTS:
            return _TESTS[node.name].replace(" is ", " is not ").format(self._say(node.node, node))
        return f"not ({self._say(node)})"

    def _name(self, path: Path, form: int = _SAID) -> str:
        owner, *keys = path
        if owner == "thresholds" and keys:
            return as_text(self._protocol.scoring.thresholds[keys[0]])
        if owner == "tables" and len(keys) == 1:
            return f"the table ‘{keys[0]}’"
        if path == ("complete",):
            return "every conversation was answered"
        if path == ("condition", "name"):
            return "the condition"
        if owner in ("scenario", "condition") and len(keys) == 1:
            return f"the {owner}'s ‘{keys[0]}’"
        if owner == "models" and len(keys) > 1:
            return f"{self._name(tuple(keys[1:]), form)} of model {keys[0]}"
        if owner == "cell" or owner in self._conditions or owner in self._loops:
            return self._reading(path, form) or self._of_a_cell(path) or spell(path)
        if keys and keys[-1] in _PARTS:
            return _PARTS[keys[-1]].format(spell(path[:-1]))
        return spell(path)

    def _reading(self, path: Path, form: int) -> str | None:
        last = path[-1]
        if reply := self._reply(path[:-1]):
            if last in _STATEMENTS:
                return _STATEMENTS[last][form].format(reply)
            if last in _READINGS:
                return _READINGS[last].format(reply)
            if last == "answer":
                return str(self._reply(path[:-1], noun="answer"))
        if len(path) > 2 and (reply := self._reply(path[:-2])):
            if path[-2] == "answer" and isinstance(last, str):
                return f"the field ‘{last}’ of {reply}"
            if path[-2] in _BY_OPTION:
                return _BY_OPTION[path[-2]].format(as_text(last), reply)
        return None

    def _reply(self, path: Path, noun: str = "reply") -> str | None:
        """Words for a path that leads to a turn's result, or to a cell, which stands for its last."""
        if not path or not (path[0] == "cell" or path[0] in self._conditions or path[0] in self._loops):
            return None
        owner, *keys = path
        if keys and keys[-1] in self._turns:
            noun = f"answer to ‘{keys.pop()}’" if noun == "answer" else f"{keys.pop()} {noun}"
        when = self._round(path[: len(keys) + 1])
        if when is None:
            return None
        return f"the {noun}{when}{self._under(owner)}"

    def _round(self, path: Path) -> str | None:
        """Which round a path leads to. Empty for a cell or the current round, and None for anything else."""
        owner, *keys = path
        if not keys:
            return ""
        if owner in self._loops:
            return " in the round before" if keys == ["previous"] else None
        if len(keys) == 2 and keys[0] in self._loops and isinstance(keys[1], int) and keys[1] >= -1:
            return " in the last round" if keys[1] == -1 else f" in round {keys[1] + 1}"
        return None

    def _under(self, owner: Any) -> str:
        return f" under {owner}" if owner in self._conditions else ""

    def _of_a_cell(self, path: Path) -> str | None:
        owner, *keys = path
        if owner in self._loops:
            if len(keys) == 2 and keys[0] in ("item", "state"):
                return f"the {'item' if keys[0] == 'item' else 'round'}'s ‘{keys[1]}’"
            return f"the round's {keys[0]}" if keys in (["number"], ["item"]) else None
        if keys == ["system"]:
            return "the system message"
        if keys[1:] == ["prompt"]:
            return f"the {keys[0]} prompt"
        if len(keys) == 2 and keys[0] == "state":
            return f"the final ‘{keys[1]}’{self._under(owner)}"
        if len(keys) == 1 and keys[0] in self._loops:
            return f"the list of rounds{self._under(owner)}"
        return None


def _path_of(node: nodes.Node) -> Path | None:
    """As `path_of`, but through a negative index too."""
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Neg) and isinstance(node.arg.node, nodes.Const):
        parent = _path_of(node.node)
        return (*parent, -node.arg.node.value) if parent and isinstance(node.arg.node.value, int) else None
    if isinstance(node, nodes.Getattr):
        parent = _path_of(node.node)
        return (*parent, node.attr) if parent else None
    return path_of(node)


def _is_a_statement(path: Path) -> bool:
    """Whether its words say something, and do not only name it."""
    return path == ("complete",) or path[-1] in (*_STATEMENTS, "equivalent")


def _is_clear(node: nodes.Node, within: nodes.Node | None) -> bool:
    """Whether a compound needs no brackets where it stands."""
    if within is None:
        return True
    if isinstance(node, nodes.And | nodes.Or):
        return type(within) is type(node)
    if isinstance(node, nodes.Compare) and len(node.ops) > 1:
        return isinstance(within, nodes.And)
    if isinstance(node, nodes.Compare | nodes.Test):
        return isinstance(within, nodes.And | nodes.Or)
    if isinstance(node, nodes.Add | nodes.Sub) and isinstance(within, nodes.Add | nodes.Sub):
        return node is within.left
    return isinstance(node, nodes.BinExpr) and isinstance(within, nodes.Compare)
