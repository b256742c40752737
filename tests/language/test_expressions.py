"""Null, exactness, truth and conversions."""

import itertools
import random
from fractions import Fraction

import pytest

from tests.language.studies import prompts, protocol, refusal

ROW = {"id": "s1", "gap": None, "n": "3", "big": "1,200", "flag": "FALSE", "x": 0.1, "items": ["b", "a"]}


def deriving(*formulas):
    derive = {f"v{number}": formula for number, formula in enumerate(formulas)}
    prompt = " ".join(f"{{{{ scenario.{name} | tojson }}}}" for name in derive)
    return protocol([{"name": "pick", "prompt": prompt}], scenarios={"rows": [ROW], "derive": derive})


def values(*formulas):
    return prompts(deriving(*formulas))[0]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("14/20 - 10/20 >= 0.2", "true"),
        ("scenario.x + 0.2 == 0.3", "true"),
        ("[0.1, 0.1, 0.1] | sum == 0.3", "true"),
        ("1/3 * 3 == 1", "true"),
        ("1/5 in [0.2]", "true"),
        ("[1/5] == [0.2]", "true"),
        ("2 ** -1", "0.5"),
        ("true - false", "1"),
        ("range(1, 8 / 2)", "[1, 2, 3]"),
        ("sqrt(0.0049) == 0.07", "true"),
        ("exp(log(5)) | round(9)", "5.0"),
        ("[log(0), sqrt(-1), exp(scenario.gap), range(scenario.gap)]", "[null, null, null, null]"),
        ("1/0", "null"),
        ("1 % 0", "null"),
        ("-scenario.gap + 1", "null"),
        ("scenario.gap >= 0", "null"),
        ("scenario.gap != 0", "null"),
        ("scenario.gap in [1]", "null"),
        ("1 not in [2, scenario.gap]", "null"),
        ("1 in [1, scenario.gap]", "true"),
        ("2 < 1 < scenario.gap", "false"),
        ("min(1, scenario.gap)", "null"),
        ("max([])", "null"),
        ("abs(scenario.gap)", "null"),
        ("1 if scenario.gap else 2", "null"),
        ("scenario.gap ~ 'a'", "null"),
        ("scenario.gap | upper", "null"),
        ("scenario.gap | default(4)", "4"),
        ("scenario.gap is none", "true"),
        ("scenario.n | int + 1", "4"),
        ("scenario.big | replace(',', '') | int", "1200"),
        ("scenario.flag == 'FALSE'", "true"),
        ("scenario.items | sort | first", '"a"'),
        ("'Price: {}'.format(3)", '"Price: 3"'),
        ("scenario.id is matching('^s[0-9]$')", "true"),
    ],
)
def test_value(formula, expected):
    assert values(formula) == expected


def test_and_or_and_not_are_three_valued():
    order = ["false", "null", "true"]
    written = {"false": "false", "null": "scenario.gap", "true": "true"}
    for word, pick in (("and", min), ("or", max)):
        pairs = list(itertools.product(order, repeat=2))
        found = values(*(f"{written[left]} {word} {written[right]}" for left, right in pairs))
        assert found.split() == [pick(pair, key=order.index) for pair in pairs]
    assert values(*(f"not {written[each]}" for each in order)).split() == order[::-1]


def test_rounding_never_decides_a_tie():
    chance, formulas, expected = random.Random(1), [], []
    for _ in range(200):
        total = chance.choice([10, 20, 25, 50, 100])
        first, second = chance.randint(0, total), chance.randint(0, total)
        threshold = Fraction(first - second + chance.choice([-1, 0, 0, 1]), total)
        formulas.append(f"{first}/{total} - {second}/{total} >= {float(threshold)}")
        expected.append(str(Fraction(first - second, total) >= threshold).lower())
    assert values(*formulas).split() == expected


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("scenario.big | int", "not a whole number"),
        ("'2.5' | int", "not a whole number"),
        ("scenario.big | float", "not a number"),
        ("'nan' | float", "not a number"),
        ("(''.zfill(900000) ~ 'x') | float", "not a number"),
        ("[scenario.big] | map('int') | list", "not a whole number"),
        ("1 if scenario.flag else 2", "used as true or false"),
        ("not scenario.flag | lower", "used as true or false"),
        ("2 and true", "used as true or false"),
        ("scenario.n + scenario.n", "arithmetic on text"),
        ("scenario.n + 1", "arithmetic on text"),
        ("scenario.n < '10'", "alphabetical order"),
        ("max(scenario.n, '10')", "alphabetical order"),
        ("scenario.n | trim ~ '' == 3", "only one is text"),
        ("scenario.items[5]", "has no item 5"),
        ("[] | first", "found nothing"),
        ("(-1) ** 0.5", "root of a negative"),
        ("1e999", "too large"),
        ("len(3)", "cannot be called"),
        ("+".join(["1"] * 500), "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_refusal(formula, words):
    assert words in refusal(deriving(formula))
