"""Jinja's parser, with resbench's own checks and evaluation."""

from resbench.expressions.chance import DRAWS, POSITION, Draws, Position
from resbench.expressions.expression import Expression
from resbench.expressions.shapes import Shape
from resbench.expressions.syntax import Path
from resbench.expressions.template import Template
from resbench.expressions.values import FORMAT_1_NUMBERS, EvaluationError, Scope, Wrapped

__all__ = [
    "DRAWS",
    "FORMAT_1_NUMBERS",
    "POSITION",
    "Draws",
    "EvaluationError",
    "Expression",
    "Path",
    "Position",
    "Scope",
    "Shape",
    "Template",
    "Wrapped",
]
