"""Builds what a turn sends, from the names that it can read at that point of the conversation."""

from __future__ import annotations

from collections.abc import Mapping

from resbench.expressions import EvaluationError, Expression, Template
from resbench.expressions.values import show
from resbench.plan.exchange import Exchange, Extras
from resbench.plan.images import Images
from resbench.plan.steps import TurnError, live_step, render_prompt, text_of, value_of, with_options
from resbench.problems import suggest
from resbench.protocol.presentation import Settings, Tool, Turn
from resbench.text import Json
from resbench.transcript import Image, Text


def compose(exchange: Exchange, scope: Json, tools: Mapping[str, Tool], images: Images, with_prompt: bool) -> str:
    """Fills in the exchange's step, prompt and extras. Returns its scripted reply, or ''. Raises `TurnError`."""
    turn = exchange.step.turn
    if turn.is_scored_late:
        exchange.step = live_step(turn, scope)
    if turn.tools:
        exchange.step = exchange.step._replace(tools=offered_tools(turn.tools, scope, tools))
    scope = with_options(scope, turn, exchange.step.space)
    parts = None
    if with_prompt and turn.prompt:
        exchange.prompt = render_prompt(exchange.step, scope)
    elif with_prompt:
        parts = _parts(turn, scope, images)
        exchange.prompt = "\n".join(part.text for part in parts if isinstance(part, Text))
    if not turn.is_plain:
        prefill = text_of(turn.prefill, scope) if turn.prefill else ""
        exchange.extras = Extras(parts, prefill, settings_in(turn.settings, scope))
    return text_of(turn.reply, scope) if turn.reply else ""


def _parts(turn: Turn, scope: Json, images: Images) -> tuple[Text | Image, ...]:
    """A piece that renders empty is left out, so that a condition can do without it."""
    parts: list[Text | Image] = []
    for piece in turn.pieces:
        if isinstance(piece, Template):
            if text := text_of(piece, scope):
                parts.append(Text(text))
        elif path := text_of(piece.template, scope):
            parts.append(images.at(path))
    if turn.pieces and not parts:
        error = EvaluationError("the prompt is empty", "give it text, or leave the turn out with `when`")
        raise TurnError(turn, turn.templates[0], error)
    return tuple(parts)


def offered_tools(expression: Expression, scope: Json, tools: Mapping[str, Tool]) -> tuple[Tool, ...]:
    """The tools that a turn's `tools` names. Raises `TurnError`."""
    names = value_of(expression, scope)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        error = EvaluationError(f"{show(names)} is not a list of tools' names", "give a list, or [] for no tools")
        raise TurnError(None, expression, error)
    for name in names:
        if name not in tools:
            raise TurnError(None, expression, EvaluationError(f"there is no tool '{name}'", suggest(name, tools)))
    return tuple(tools[name] for name in dict.fromkeys(names))


def settings_in(settings: Settings, scope: Json) -> Json:
    """The settings' values, nested as in a request. One that is null is left out."""
    found: Json = {}
    for (*outer, key), expression in settings.items():
        value = value_of(expression, scope)
        if value is None:
            continue
        holder = found
        for name in outer:
            holder = holder.setdefault(name, {})
        holder[key] = value
    return found


def laid_over(shared: Json, settings: Json) -> Json:
    """Both kinds of settings together. Mappings are merged, so `reasoning.effort` keeps `reasoning.summary`."""
    merged = dict(shared)
    for key, value in settings.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            value = laid_over(merged[key], value)
        merged[key] = value
    return merged
