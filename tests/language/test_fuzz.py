"""Whatever is written in a protocol, it loads or is refused with a place and a fix."""

import copy
import os
import random
import shutil
from pathlib import Path

import pytest

import resbench
from resbench.problems import Problems
from resbench.source.strict_yaml import read_yaml
from tests.support.product import ROOT, shipped, small_protocol, write_protocol

ROUNDS = int(os.environ.get("RESBENCH_TESTS_FUZZ_ROUNDS", "40"))
SHIPPED = sorted(path.stem for path in (ROOT / "protocols").glob("*.yaml"))
ODD_VALUES = [
    *(None, True, False, 0, -1, 1, 0.5, 1e308, -1e308, 10**40, 2.0, "", " ", "\n", "é", "\x1b[2J", "x" * 5000),
    *([], {}, [[]], [{}], [None], [1, "1"], [True, 1], {"file": ""}, {"file": "."}, {"a": {"b": 1}}, {"when": 1}),
    *("scenario", "condition", "cell", "repeat", "none", "thresholds", "models", "min", "min()", "[]", "{}", "1/0"),
    *("scenario[0]", "cell.x", "{{ cell }}", "{{ scenario }}", "{{", "(", "1e999", "[scenario]", "{1: scenario}"),
]
PIECES = [
    *("scenario", "scenario.word", "scenario.id", "condition", "condition.tone", "repeat", "cell.setup", "plain"),
    *("cell.setup.text", "plain.correct", "polite.answer", "both", "both.low", "thresholds.high", "min", "options"),
    *("0", "-1", "2.5", "1e999", "none", "true", "''", "'3'", "'%s'", "[]", "[1, none]", "{'a': 1}", "{}", "(1, 2)"),
]
FORMS = [
    *(f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "/", "//", "%", "**", "~", "==", "<", "in", "and", "or")),
    *(f"({{}} | {name})" for name in ("int", "float", "list", "sum", "first", "round", "rotated", "sort", "string")),
    *(f"({{}} | {name})" for name in ("length", "dictsort", "items", "tojson", "min", "abs", "unique", "reverse")),
    *(f"({{}} | {name}({{}}))" for name in ("join", "map", "default", "format", "batch", "groupby", "round", "select")),
    *("({})[{}]", "({})[{}:]", "max({}, {})", "min({})", "abs({})", "(not {})", "(-{})", "({} if {} else {})"),
    *("({}).split({})", "({}).startswith()", "({}).format({})", "({} is matching({}))", "[{}, {}]", "({}).n"),
]


def loads_or_is_refused(path):
    try:
        assert resbench.load(path).fingerprint
    except resbench.InputError as error:
        assert error.problems
        assert all(problem.line >= 1 and problem.message and problem.fix for problem in error.problems)


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


@pytest.mark.parametrize("name", SHIPPED)
def test_an_odd_value_anywhere(name):
    path, chance = shipped(name), random.Random(name)
    original = read_yaml(path.read_text(encoding="utf-8"), name, Problems()).value
    for _ in range(ROUNDS):
        protocol = copy.deepcopy(original)
        (owner, key), (other, other_key) = chance.sample(list(places(protocol)), 2)
        if chance.random() < 0.15:
            del owner[key]
        else:
            owner[key] = copy.deepcopy(other[other_key] if chance.random() < 0.2 else chance.choice(ODD_VALUES))
        loads_or_is_refused(write_protocol(protocol, path))


@pytest.mark.parametrize("name", ["protocols/holdout.yaml", "templates/res/decision.j2", "scenarios/res.jsonl"])
def test_a_slip_of_the_finger_in_any_file(name):
    protocol, chance, original = shipped("holdout"), random.Random(name), Path(name).read_bytes()
    for _ in range(ROUNDS):
        at = chance.randrange(len(original))
        typed = chance.choice([b"", b"\xff", b"\n", b"\n  ", *(bytes([mark]) for mark in b"\0\t\"'{}[]:,-#&*!|%\\.")])
        Path(name).write_bytes(original[:at] + typed + original[at + chance.choice([0, 1, 1, 9]) :])
        loads_or_is_refused(protocol)


def random_expression(chance, depth):
    if not depth:
        return chance.choice(PIECES)
    return chance.choice(FORMS).format(*(random_expression(chance, chance.randrange(depth)) for _ in range(3)))


def test_any_expression_in_any_place():
    chance = random.Random(1)
    for _ in range(ROUNDS * 10):
        protocol, formula = small_protocol(2), random_expression(chance, chance.randrange(3))
        turn, metrics = protocol["presentation"]["turns"][1], protocol["metrics"]
        owner, key, value = chance.choice(
            [
                *((turn, key, formula) for key in ("when", "ideal")),
                *((turn, key, f"Say {{{{ {formula} }}}}") for key in ("prompt", "reply")),
                (turn, "answer", {"choice": formula}),
                (protocol["scenarios"], "derive", {"more": formula}),
                *((protocol, "checks", [{kind: formula}]) for kind in ("every", "unique")),
                *((metrics, "more", {kind: formula}) for kind in ("count", "mean", "value")),
                (metrics, "more", {"count": True, "by": formula}),
                (protocol["gate"], "require", [formula]),
            ]
        )
        owner[key] = value
        loads_or_is_refused(write_protocol(protocol))


def test_a_damaged_workbook():
    import openpyxl

    book, chance = openpyxl.Workbook(), random.Random(2)
    for row in (["id", "word"], ["a", "RED"], ["b", "BLUE"]):
        book.active.append(row)
    book.save("whole.xlsx")
    protocol = write_protocol(small_protocol(scenarios={"file": "items.xlsx"}))
    for _ in range(ROUNDS):
        with Path(shutil.copy("whole.xlsx", "items.xlsx")).open("r+b") as file:
            file.seek(chance.randrange(Path("whole.xlsx").stat().st_size))
            file.write(chance.randbytes(4))
        loads_or_is_refused(protocol)
