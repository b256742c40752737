"""What an expression or a template means apart from its layout, as JSON that hashes are made of.

The nodes and their fields are listed here, and not asked of Jinja, so that a Jinja release changes no hash.
"""

from __future__ import annotations

from typing import Any

from jinja2 import nodes

from resbench.expressions.expression import Expression
from resbench.expressions.sandbox import ENVIRONMENT
from resbench.expressions.template import Template

_BINARY = ("left", "right")
_ARGUMENTS = ("args", "kwargs", "dyn_args", "dyn_kwargs")

# Stored hashes rest on these names and this order. An entry may be added, but never changed.
_FIELDS = {
    "Template": ("body",),
    "Output": ("nodes",),
    "For": ("target", "iter", "body", "else_", "test", "recursive"),
    "If": ("test", "body", "elif_", "else_"),
    "Macro": ("name", "args", "defaults", "body"),
    "CallBlock": ("call", "args", "defaults", "body"),
    "FilterBlock": ("body", "filter"),
    "With": ("targets", "values", "body"),
    "Block": ("name", "body", "scoped", "required"),
    "Assign": ("target", "node"),
    "AssignBlock": ("target", "filter", "body"),
    "Scope": ("body",),
    "ScopedEvalContextModifier": ("options", "body"),
    "ExprStmt": ("node",),
    "Continue": (),
    "Break": (),
    "Name": ("name", "ctx"),
    "NSRef": ("name", "attr"),
    "Const": ("value",),
    "Tuple": ("items", "ctx"),
    "List": ("items",),
    "Dict": ("items",),
    "Pair": ("key", "value"),
    "Keyword": ("key", "value"),
    "CondExpr": ("test", "expr1", "expr2"),
    "Filter": ("node", "name", *_ARGUMENTS),
    "Test": ("node", "name", *_ARGUMENTS),
    "Call": ("node", *_ARGUMENTS),
    "Getitem": ("node", "arg", "ctx"),
    "Getattr": ("node", "attr", "ctx"),
    "Slice": ("start", "stop", "step"),
    "Concat": ("nodes",),
    "Compare": ("expr", "ops"),
    "Operand": ("op", "expr"),
    "Add": _BINARY,
    "Sub": _BINARY,
    "Mul": _BINARY,
    "Div": _BINARY,
    "FloorDiv": _BINARY,
    "Mod": _BINARY,
    "Pow": _BINARY,
    "And": _BINARY,
    "Or": _BINARY,
    "Not": ("node",),
    "Neg": ("node",),
    "Pos": ("node",),
}


def canonical(part: Expression | Template | None) -> Any:
    """The syntax tree as nested lists, each a node's name and then its fields. None for a part that is absent.

    3 and 3.0 stay apart, because they print differently, except where one is compared with something directly.
    """
    if part is None:
        return None
    if isinstance(part, Expression):
        return _form(part.tree)
    return _without_outer_space(_form(ENVIRONMENT.parse(part.source)))


def _form(node: Any) -> Any:
    if isinstance(node, list):
        return _forms(node)
    if not isinstance(node, nodes.Node):
        return node
    if isinstance(node, nodes.TemplateData):
        return node.data
    kind = type(node).__name__
    fields = {name: _form(getattr(node, name)) for name in _FIELDS[kind]}
    if isinstance(node, nodes.Compare | nodes.Operand):
        fields["expr"] = _as_compared(fields["expr"])
    return [kind, *fields.values()]


def _forms(items: list[Any]) -> list[Any]:
    """Pieces of text that only a comment parts are joined."""
    forms: list[Any] = []
    for item in items:
        if isinstance(item, nodes.TemplateData) and forms and isinstance(forms[-1], str):
            forms[-1] += item.data
        else:
            forms.append(_form(item))
    return forms


def _as_compared(form: Any) -> Any:
    """`x > 3` and `x > 3.0` mean the same."""
    match form:
        case ["Const", float(number)] if number.is_integer():
            return ["Const", int(number)]
        case ["Neg" | "Pos" as sign, operand]:
            return [sign, _as_compared(operand)]
    return form


def _without_outer_space(template: list[Any]) -> list[Any]:
    """A message is stripped at both ends, so white space there is layout."""
    kind, body = template
    for end, strip in ((0, str.lstrip), (-1, str.rstrip)):
        if not body or body[end][0] != "Output":
            continue
        pieces = body[end][1]
        if pieces and isinstance(pieces[end], str):
            pieces[end] = strip(pieces[end])
            if not pieces[end]:
                del pieces[end]
    return [kind, [node for node in body if node != ["Output", []]]]
