"""Draws and shuffles follow from the seed, and are independent of each other."""

import json
import statistics

import pytest

from resbench.expressions import DRAWS, POSITION, Draws, Expression, Position
from resbench.problems import Place
from tests.language.studies import prompts, protocol, refusal

ROWS = [{"id": f"s{number}", "item": number // 2} for number in range(600)]


def deriving(rows=ROWS, **derive):
    prompt = f"{{{{ [{', '.join(f'scenario.{name}' for name in derive)}] | tojson }}}}"
    return protocol([{"name": "pick", "prompt": prompt}], scenarios={"rows": rows, "derive": derive})


def columns(content):
    return list(zip(*map(json.loads, prompts(content)), strict=True))


def test_each_draw_has_its_distribution():
    content = deriving(a="chance(0.2)", b="pick([1, 2, 6])", c="uniform(10, 20)", d="normal(100, 15)")
    coin, picked, even, bell = columns(content)
    assert statistics.mean(coin) == pytest.approx(0.2, abs=0.05)
    assert set(picked) == {1, 2, 6} and statistics.mean(picked) == pytest.approx(3, abs=0.3)
    assert 10 < min(even) < 10.2 and 19.8 < max(even) < 20
    assert statistics.mean(bell) == pytest.approx(100, abs=2) and statistics.stdev(bell) == pytest.approx(15, abs=1.5)


def test_draws_are_independent_between_variables_and_within_an_expression():
    first, second, gap = columns(deriving(a="uniform(0, 1)", b="uniform(0, 1)", c="normal(0, 1) - normal(0, 1)"))
    assert abs(statistics.correlation(first, second)) < 0.12
    assert statistics.variance(gap) == pytest.approx(2, abs=0.4)


def test_a_draw_depends_on_the_seed_and_not_on_other_rows_conditions_or_repeats():
    (whole,) = columns(deriving(a="uniform(0, 1)"))
    (one,) = columns(deriving(ROWS[7:8], a="uniform(0, 1)") | {"repeats": 2, "conditions": {"x": {}, "y": {}}})
    assert one == (whole[7],) * 4
    assert columns(deriving(ROWS[7:8], a="uniform(0, 1)") | {"seed": 2}) != [(whole[7],)]


def test_a_key_shares_a_draw_between_rows():
    draw, order = columns(deriving(a="uniform(0, 1, key=scenario.item)", b="range(9) | shuffled(key=scenario.item)"))
    assert draw[::2] == draw[1::2] and len(set(draw)) == 300
    assert order[::2] == order[1::2] and order[0] != order[2]


def test_keep_last_leaves_the_last_in_place():
    (orders,) = columns(deriving(ROWS[:60], a="[1, 2, 3, 4] | shuffled(keep_last=1)"))
    assert {order[3] for order in orders} == {4} and len(set(map(tuple, orders))) == 6


def test_shuffles_in_state_differ_by_variable_round_and_site():
    def value(variable, round):
        scope = {POSITION: Position(1, 0, "s", 1), DRAWS: Draws(1, "s", 1, variable, round)}
        return Expression("[range(9) | shuffled, range(9) | shuffled]", Place("study.yaml"))(scope)

    orders = [*value("a", 1), *value("a", 2), *value("b", 1)]
    assert len(set(map(tuple, orders))) == 6
    assert value("a", 1) == orders[:2]


@pytest.mark.parametrize(
    "turn",
    [
        {"prompt": "{{ pick([1, 2]) }}"},
        {"prompt": "Hi", "when": "chance(0.5)"},
        {"prompt": "Hi", "ideal": "pick(['a'])"},
    ],
)
def test_a_draw_is_refused_elsewhere(turn):
    assert "works only in `derive`, `state` and `set`" in refusal(protocol([{"name": "pick", **turn}]))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("chance(30)", "from 0 to 1"),
        ("chance('0.3')", "`| float`"),
        ("pick('a', 'b')", "write pick(['a', 'b'])"),
        ("pick([])", "empty list"),
        ("uniform(5, 1)", "lower bound first"),
        ("normal(0, -1)", "not negative"),
        ("[1, 2] | shuffled(keep_last=3)", "from 0 to 2"),
        ("[1, 2] | shuffled(keep=1)", "keep_last"),
        ("range(10 ** 9)", "limit of 100,000"),
        ("range(2.5)", "whole numbers"),
    ],
)
def test_refusal(formula, words):
    assert words in refusal(deriving(ROWS[:1], a=formula))
