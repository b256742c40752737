"""Slips that would give a wrong prompt and no error, each beside the form that is right."""

import pytest
import yaml

import resbench
from tests.language.studies import prompts, protocol, refusal
from tests.support.product import write_protocol

ROWS = [
    {"id": name, "flag": flag, "meta": {"flag": flag}, "parts": [{"role": "user", "flag": flag}], "l": [1, 2]}
    for name, flag in (("a", "ja"), ("b", "nein"), ("c", ""))
]


def showing(prompt, rows=ROWS, **changes):
    conditions = {"x": {"field": "flag", "on": "oui"}, "y": {"field": "flag", "on": ""}}
    content = protocol([{"name": "pick", "prompt": f"Hi {prompt}"}], scenarios={"rows": rows}, conditions=conditions)
    return content | changes


def new_refusal(content):
    """The message of the one problem, which must not keep an older run from opening."""
    with pytest.raises(resbench.InputError) as raised:
        resbench.load(write_protocol(content))
    (problem,) = raised.value.problems
    assert problem.since
    return str(problem)


@pytest.mark.parametrize(
    "prompt",
    [
        "{% if scenario.flag %}!{% endif %}",
        "{{ '!' if repeat > 0 and not scenario.flag else '' }}",
        "{% if scenario.flag | trim | lower %}!{% endif %}",
        "{% if scenario.flag | default('') %}!{% endif %}",
        "{% if scenario.flag.strip() %}!{% endif %}",
        "{% set on = scenario.flag %}{% if on %}!{% endif %}",
        "{% if scenario.flag %}{{ scenario.flag == 'ja' }}{% endif %}",
        "{{ scenario.flag and '!' }}",
        "{% if scenario.meta.flag %}!{% endif %}",
        "{% if scenario[condition.field] %}!{% endif %}",
        "{% for part in scenario.parts if part.flag %}{{ part.role }}{% endfor %}",
        "{{ scenario.parts | selectattr('flag') | list | length }}",
        "{% if condition.on %}!{% endif %}",
        "{% macro mark(on) %}{% if not on %}!{% endif %}{% endmacro %}{{ mark(scenario.flag) }}",
        "{% macro mark(on) %}{{ '!' if on }}{% endmacro %}{{ mark(on=scenario.flag) }}",
    ],
)
def test_a_bare_test_of_text_that_is_never_printed(prompt):
    assert "is text, but is used as true or false" in new_refusal(showing(prompt))


@pytest.mark.parametrize(
    "printing",
    [
        "{{ scenario.flag }}",
        "{{ 'a' ~ scenario.flag | upper }}",
        "{% set f = scenario.flag %}{{ f }}",
        "{{ scenario[condition.field] }}",
        "{% macro say(text) %}{% if text %}{{ text }}{% endif %}{% endmacro %}{{ say(scenario.flag) }}",
    ],
)
def test_a_bare_test_is_allowed_where_any_template_prints_the_field(printing):
    content = showing("{% if scenario.flag %}!{% endif %}")
    content["presentation"]["system"] = printing
    assert prompts(content)[:3] == ["Hi !", "Hi !", "Hi"]


@pytest.mark.parametrize(
    "printed",
    [
        "scenario.parts",
        "'a' ~ scenario.parts",
        "scenario.parts | join(' ')",
        "scenario.parts[:1]",
        "scenario.parts | string",
        "scenario.parts | trim",
        "'%s' | format(scenario.parts)",
    ],
)
def test_a_list_of_mappings_is_not_printed_as_python_text(printed):
    assert "list of mappings" in new_refusal(showing(f"{{{{ {printed} }}}}"))


def test_a_message_is_not_printed_as_python_text():
    rows = [{"id": "a", "input": [{"role": "user", "content": "Hello"}]}]
    assert "is a message" in new_refusal(showing("{% for each in scenario.input %}{{ each }}{% endfor %}", rows))


def test_a_misspelt_item_cannot_be_counted():
    rows = [{"id": "a", "tags": ["red", "blue"]}]
    assert "did you mean 'blue'" in new_refusal(showing("{{ scenario.tags.count('bleu') }}", rows))
    assert prompts(showing("{{ scenario.tags.count('blue') }}", rows))[0] == "Hi 1"


def test_a_null_that_would_be_printed_is_named():
    rows = [{"id": "a", "hint": None}]
    with pytest.raises(resbench.InputError, match=r"null for scenario\.hint"):
        resbench.load(write_protocol(showing("{{ scenario.id }} {{ scenario.hint }}", rows)))


def test_a_list_of_mappings_in_only_some_rows():
    rows = [{"id": "a", "input": "Text"}, {"id": "b", "input": [{"role": "user"}]}]
    assert "list of mappings" in new_refusal(showing("{{ scenario.input }}", rows))
    assert prompts(showing("{{ scenario.input | tojson }}", rows))[1] == 'Hi [{"role": "user"}]'


@pytest.mark.parametrize(
    "last", ["All of the above", "none of the above.", "D) None of the answers above", "以上都不对"]
)
@pytest.mark.parametrize("order", ["shuffled", "rotated"])
def test_an_option_that_points_upward_stays_last(last, order):
    rows = [{"id": f"s{number}", "l": ["x", "y", "z" if number < 5 else last]} for number in range(9)]

    def uses(order):
        turn = {"name": "pick", "prompt": "Hi {{ options | last }}", "answer": {"choice": f"scenario.l | {order}"}}
        yield protocol([turn], scenarios={"rows": rows})
        yield showing(f"{{% set l = scenario.l %}}{{{{ l | {order} | last }}}}", rows)
        yield showing("{{ scenario.m | last }}", scenarios={"rows": rows, "derive": {"m": f"scenario.l | {order}"}})

    for content in uses(order):
        assert f"out of last place; write {order}(keep_last=1)" in new_refusal(content)
    for content in uses(f"{order}(keep_last=1)"):
        assert prompts(content)[5:9] == [f"Hi {last}"] * 4


@pytest.mark.parametrize("text", ["All rates above 5%", "Prices rose above all of the previous peaks", "None"])
def test_other_options_may_move(text):
    assert prompts(showing("{{ scenario.l | shuffled | length }}", [{"id": "a", "l": ["x", text]}]))[0] == "Hi 2"


def test_two_shuffles_that_would_get_one_order():
    def deriving(**derive):
        return showing("{{ scenario.a }}", scenarios={"rows": ROWS, "derive": derive})

    assert "would get the same order" in new_refusal(deriving(a="scenario.l | shuffled", b="[3, 4] | shuffled"))
    assert "would get the same order" in new_refusal(deriving(a="(scenario.l | shuffled) + ([3, 4] | shuffled)"))
    assert prompts(deriving(a="scenario.l | shuffled", b="[3, 4] | shuffled(key=[scenario.id, 'b'])"))
    assert prompts(deriving(a="scenario.l | shuffled if scenario.id == 'a' else [3, 4] | shuffled"))


@pytest.mark.parametrize(
    "broken",
    [
        {"scenarios": {"rows": ROWS, "sample": "many"}},
        {"scenarios": None},
        {"conditions": {"x": {"on": "a", "when": []}, "y": 3}},
        {"factors": {"size": 3}},
        {"judges": 3},
        {
            "metrics": {
                "good": {"rate": "cell.vaild"},
                "bad": {"rate": "cell.valid", "level": 95},
                "v": {"value": "bad"},
            }
        },
        {"metrics": {"good": {"rate": "cell.vaild"}, "bad": {}, "v": {"value": "bad"}}},
        {"checks": [{"every": []}, {"every": "true"}]},
    ],
    ids=str,
)
def test_a_breach_of_the_schema_hides_no_other_problem_and_makes_none(broken):
    content = showing("{{ repaet }} {{ scenario.flag }} {{ condition.on }}", metrics={"good": {"rate": "cell.vaild"}})
    content = {key: value for key, value in (content | broken).items() if value is not None}
    lines = refusal(content).splitlines()
    assert sum("did you mean 'repeat'" in line or "did you mean 'valid'" in line for line in lines) == 2, lines
    assert len(lines) == (4 if "conditions" in broken else 3), lines


def test_a_breach_hides_no_typo_on_its_own_line():
    text = yaml.safe_dump(showing("{{ scenario.flga }}"), default_flow_style=True, width=10**6, sort_keys=False)
    assert "did you mean 'flag'" in refusal(text.replace("name: pick", "name: pick, fresh: often"))


def test_a_broken_answer_hides_no_slip_in_the_prompt_and_makes_none():
    turn = {"name": "pick", "prompt": "{{ options }} {{ scenario.flga }}", "answer": {"choice": 5}}
    content = protocol([turn], scenarios={"rows": ROWS}, metrics={"m": {"mean": "cell.answer == 2"}})
    assert [("'choice' must be" in line, "flga" in line) for line in refusal(content).splitlines()] == [
        (False, True),
        (True, False),
    ]
