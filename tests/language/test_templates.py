"""Ordinary Jinja works, and data is never rendered."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.language.studies import prompts, protocol, refusal

ROW = {"id": "s1", "items": ["b", "a"], "values": "mine", "pairs": {"x": 1, "items": 2}, "price": 1.1, "gap": None}


def rendering(source, *rows):
    return protocol([{"name": "pick", "prompt": source}], scenarios={"rows": list(rows or [ROW])})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("  Hi\r\nthere \n\n", "Hi\nthere"),
        ("a\n  {% if true %}\nb\n  {% endif %}\nc", "a\nb\nc"),
        ("{{ '<b> & \"' }}", '<b> & "'),
        ("{{ scenario.items | join }} {{ scenario.values }}", "ba mine"),
        ("{% for key, value in scenario.pairs.items() %}{{ key }}={{ value }} {% endfor %}", "x=1 items=2"),
        ("{% for x in scenario.items %}{{ loop.index }}.{{ x }}{{ ', ' if not loop.last }}{% endfor %}", "1.b, 2.a"),
        ("{% for x in scenario.items if x != 'a' %}{{ loop.cycle(x, '-') }}{% else %}none{% endfor %}", "b"),
        ("{% macro item(x, mark='-') %}{{ mark }}{{ x }}{% endmacro %}{{ item(1) }}{{ item(2, mark='*') }}", "-1*2"),
        ("{% macro box() %}[{{ caller() }}]{% endmacro %}{% call box() %}in{% endcall %}", "[in]"),
        ("{% set first, last = scenario.items %}{{ last ~ first }}", "ab"),
        ("{% set text %}one {{ repeat }}{% endset %}{{ text | upper }}", "ONE 1"),
        ("{% set t = namespace(n=0) %}{% for x in range(4) %}{% set t.n = t.n + x %}{% endfor %}{{ t.n }}", "6"),
        ("{% with word = scenario.values %}{{ word.title() }}{% endwith %}", "Mine"),
        ("{% filter upper %}loud{% endfilter %}", "LOUD"),
        ("{% raw %}{{ kept }}{% endraw %}{# gone #}", "{{ kept }}"),
        ('Reply as {"answer": {"a": 1}}', 'Reply as {"answer": {"a": 1}}'),
        ("{{ 'Cost: ${:,.2f}'.format(1200) }} {{ '%.1f%%' | format(2) }} {{ '%s!' % 'x' }}", "Cost: $1,200.00 2.0% x!"),
        ("{{ scenario.price * 3 }} {{ 7 // 2 }} {{ 1 / 4 }} {{ 3 - 1 }}", "3.3 3 0.25 2"),
        ("{{ scenario.gap | default('none') }}{% if scenario.gap is none %}!{% endif %}", "none!"),
        ("{{ {'a': 'one'}[scenario.items[1]] }} {{ scenario.pairs.get('y', 0) }}", "one 0"),
        ("{{ scenario.items | map('upper') | reject('eq', 'B') | list | tojson }}", '["A"]'),
        ("{{ [{'n': 2}, {'n': 1}] | sort(attribute='n') | map(attribute='n') | join(' < ') }}", "1 < 2"),
        ("{{ 'a b c' | wordwrap(3) | indent(2) }} {{ ', '.join(scenario.items) }}", "a b\n  c b, a"),
    ],
)
def test_ordinary_jinja(source, expected):
    assert prompts(rendering(source)) == [expected]


@pytest.mark.parametrize(
    "printed",
    ["scenario.gap", "scenario.gap | lower", "'a' ~ scenario.gap", "['a', scenario.gap] | join", "'%s' % scenario.gap"],
)
def test_a_null_never_reaches_a_prompt_as_text(printed):
    assert "would print a null" in refusal(rendering(f"Say {{{{ {printed} }}}}"))


def test_a_row_without_the_field_items_does_not_have_it():
    source = "{{ 'yes' if scenario.items is defined else 'no' }}"
    assert prompts(rendering(source, {"id": "a", "items": [1]}, {"id": "b"})) == ["yes", "no"]


def test_a_template_file_may_be_saved_on_windows():
    Path("prompt.j2").write_bytes("\ufeffSeñor\r\n{% if true %}\r\nHi\r\n{% endif %}\r\n".encode())
    assert prompts(rendering({"file": "prompt.j2"})) == ["Señor\nHi"]


@given(
    st.lists(st.sampled_from(["{{ 1 }}", "{% if", "{#", "<&>", "\\n", "\n", " ", "é", "😀", "%s", "{}"])).map("".join)
)
def test_data_is_never_rendered(text):
    assert prompts(rendering("[{{ scenario.text }}]", {"id": "a", "text": text})) == [f"[{text}]"]


def test_deeply_nested_lookups_are_checked_at_once():
    source = "{{ " + "scenario.next[" * 30 + "0" + "]" * 30 + " | string" + " | join" * 30 + " }}"
    assert prompts(rendering(source, {"id": "a", "next": [0]})) == ["0"]
