"""An expression has the same value on its own, in a template, and in plain Jinja."""

import json
from dataclasses import dataclass
from fractions import Fraction

import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resbench.expressions import FORMAT_1_NUMBERS, EvaluationError, Expression, Shape, Template
from resbench.expressions.shapes import NUMBER, OPEN_ANSWER
from resbench.expressions.values import plain
from resbench.problems import Place

PLACE = Place("study.yaml")
SCOPE = {"s": {"a": 3, "b": -7, "list": [4, 1, 9], "word": " Yes", "x": 0.1}}


def formulas(leaves, operators):
    def compound(inner):
        comparison = st.builds("({} {} {})".format, inner, st.sampled_from(["<", "<=", "==", "!=", ">"]), inner)
        chain = st.builds("({} <= {} < {})".format, inner, inner, inner)
        test = st.one_of(comparison, chain, st.builds("({} in [{}, {}])".format, inner, inner, inner))
        logic = st.builds("({} {} {})".format, test, st.sampled_from(["and", "or", "and not"]), test)
        return st.one_of(
            st.builds("({} {} {})".format, inner, st.sampled_from(operators), inner),
            st.builds("({} if {} else {})".format, inner, st.one_of(test, logic), inner),
            st.builds("([{}, {}] | {})".format, inner, inner, st.sampled_from(["sum", "max", "first", "sort | last"])),
            st.builds("({} | {})".format, inner, st.sampled_from(["abs", "int", "round(1)", "default(2)"])),
            st.builds("min({}, {})".format, inner, inner),
            st.builds("(-{})".format, inner),
        )

    return st.recursive(st.sampled_from(leaves), compound, max_leaves=8)


WHOLE = ["0", "1", "2", "s.a", "s['b']", "s.list[1]", "(s.list | length)", "(s.word | trim | length)", "range(5)[-1]"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(formulas([*WHOLE, "s.x", "0.7", "2.675", "sqrt(0.49)"], ["+", "-", "*", "/", "//", "%"]))
def test_a_template_prints_the_value_of_the_expression(source):
    value = Expression(source, PLACE)(SCOPE)
    try:
        printed = Template(f"{{{{ {source} }}}}", PLACE).render(SCOPE)
    except EvaluationError as error:
        assert "divides by zero" in error.message  # a template stops where an expression gives null
    else:
        assert printed == str(plain(value))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(formulas([*WHOLE, "s.third"], ["+", "-", "*"]))
def test_an_expression_agrees_with_jinja_where_nothing_is_rounded(source):
    scope = {"s": {**SCOPE["s"], "third": Fraction(1, 3)}}
    expected = jinja2.Environment().compile_expression(source)(**scope, min=min)
    assert plain(Expression(source, PLACE)(scope)) == plain(expected)


FIELDS = [
    "s.text",
    "s.blank",
    "s.no",
    "s.n",
    "s.x",
    "s.gap",
    "s.gap.y",
    "s.absent",
    "s.list",
    "s.pairs",
    "s.list[0]",
    "a",
]


def templates():
    field = st.sampled_from(FIELDS)
    test = st.one_of(field, st.builds("{} {} {}".format, field, st.sampled_from(["==", "!=", "<", "in"]), field))
    test = st.one_of(test, st.builds("{} {} {}".format, test, st.sampled_from(["and", "or not"]), test))

    def statements(inner):
        return st.one_of(
            st.builds("{}{}".format, inner, inner),
            st.builds("{{% if {} %}}{}{{% elif {} %}}-{{% else %}}{}{{% endif %}}".format, test, inner, test, inner),
            st.builds("{{% for {} in {} %}}{}{{% endfor %}}".format, st.sampled_from(["a", "a, b", "s"]), field, inner),
        )

    return st.recursive(st.just(" t\r\n") | field.map("{{{{ {} }}}}".format), statements, max_leaves=4)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(templates())
def test_a_simple_template_renders_as_it_does_through_jinja(source):
    fields = {"text": "ab", "blank": "", "no": "no", "n": 0, "x": 0.5, "gap": None, "list": [2], "pairs": [["k", 1]]}

    def outcome(text):
        try:
            return Template(text, PLACE).render({"s": fields, "a": "outer"})
        except EvaluationError as error:
            return error.message

    assert outcome(source) == outcome(source + "{% set unused = 1 %}")  # only Jinja knows `set`


@pytest.mark.parametrize(
    ("source", "today", "format_1"),
    [
        ("1 / 3 * 3", "1.0", "0.9999999999999999"),
        ("[0.1, 0.2] | sum", "0.3", "0.30000000000000004"),
        ("2.675 | round(2)", "2.68", "2.67"),
        ("[1 / 4, 1] | join(' ') ~ '%.1f' % (1 / 2) ~ '{}'.format(1 / 2)", "0.25 10.50.5", "0.25 10.50.5"),
    ],
)
def test_an_old_lock_keeps_the_numbers_that_it_was_frozen_with(source, today, format_1):
    template = Template(f"{{{{ {source} }}}}", PLACE)
    assert template.render({}) == str(plain(Expression(source, PLACE)({}))) == today
    assert template.render({FORMAT_1_NUMBERS: True}) == format_1


@dataclass(slots=True)
class Round:
    number: int
    previous: "Round | None"
    _secret: str = "hidden"

    def method(self):
        return 1


ROUNDS = {"round": Round(2, Round(1, None)), "log": [Round(1, None)]}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("round.previous['number']", 1),
        ("round.previous.previous.number is none", True),
        ("round.previous.previous.previous.number | default(0)", 0),
        ("log | map(attribute='number') | list", [1]),
        ("(log | last).number + log(1)", 1),
    ],
)
def test_records_read_alike(source, expected):
    assert Expression(source, PLACE)(ROUNDS) == expected
    assert json.loads(Template(f"{{{{ ({source}) | tojson }}}}", PLACE).render(ROUNDS)) == expected


@pytest.mark.parametrize("source", ["round._secret", "round['_secret']", "round.method", "round.__class__"])
def test_a_record_shows_only_its_public_fields(source):
    with pytest.raises(EvaluationError):
        Expression(source, PLACE)(ROUNDS)
    with pytest.raises(EvaluationError):
        Template(f"{{{{ {source} }}}}", PLACE).render(ROUNDS)


def game():
    turn = {"answer": Shape.one_of(["J", "F"]), "called": Shape.list_of(Shape.one_of(["submit"])), "free": OPEN_ANSWER}
    fields = {"number": NUMBER, "mine": Shape(turn, sealed=True)}
    fields["previous"] = Shape(fields, sealed=True, nullable=True)
    one = Shape(fields, sealed=True)
    return Shape({"round": one, "cell": Shape({"round": Shape.list_of(one)}, sealed=True)})


@pytest.mark.parametrize(
    ("source", "slip"),
    [
        ("round.previous.previous.mine.answer == 'J'", ("answer", "answr")),
        ("round.previous is none or round.previous.mine.answer == 'J'", ("'J'", "'j'")),
        ("cell.round[0].mine.answer", ("mine", "mien")),
        ("cell.round[-1].mine.answer", ("mine", "mien")),
        ("(cell.round[1:] | last).number", ("number", "numbr")),
        ("cell.round | map(attribute='mine.answer') | select('eq', 'J') | list | length", ("'J'", "'X'")),
        ("cell.round | selectattr('mine.answer', 'in', ['F']) | list | length", ("answer", "answr")),
        ("cell.round | sum(attribute='number')", ("number", "numbr")),
        ("'submit' in round.mine.called", ("submit", "sumbit")),
        ("round.mine.answer | lower == 'j'", ("answer", "free")),
        ("round.mine.answer in ['J']", ("answer", "free")),
    ],
)
def test_a_slip_is_found_inside_lists_and_records(source, slip):
    for kind, text in ((Expression, source), (Template, f"{{{{ {source} }}}}")):
        assert kind(text, PLACE).check(game()) == []
        assert len(kind(text.replace(*slip), PLACE).check(game())) == 1


def test_a_template_follows_loop_variables_and_aliases():
    source = "{% for r in cell.round %}{% set p = r.previous %}{% if p %}{{ p.mine.answer }}{% endif %}{% endfor %}"
    assert Template(source, PLACE).check(game()) == []
    (problem,) = Template(source.replace("answer", "anser"), PLACE).check(game())
    assert problem.fix == "did you mean 'answer'?"
