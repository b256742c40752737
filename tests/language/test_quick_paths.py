"""The quick ways to render a template and to read JSON lines give what the general ways give."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resbench.expressions import EvaluationError, Template
from resbench.problems import InputError, Place
from resbench.source.json_files import json_lines

FIELDS = st.sampled_from(["a", "b", "row.text", "row['x\"); 1/0 #']", "row.items", "pair[0]", "missing", "nothing"])
TESTS = st.recursive(
    FIELDS | st.builds("{} {} {}".format, FIELDS, st.sampled_from(["==", "!=", "<", "in"]), FIELDS | st.just("'a'")),
    lambda test: st.builds("not {}".format, test) | st.builds("({} or {})".format, test, test),
    max_leaves=3,
)
TEMPLATES = st.recursive(
    st.sampled_from(["", "text ", "'''\"\\\n", "\n    pieces = 1\n"]) | st.builds("{{{{ {} }}}}".format, FIELDS),
    lambda body: st.one_of(
        st.builds(str.__add__, body, body),
        st.builds("{{% if {} %}}{}{{% elif {} %}}{}{{% else %}}{}{{% endif %}}".format, TESTS, body, TESTS, body, body),
        st.builds("{{% for {} in pairs %}}{}{{% endfor %}}".format, st.sampled_from(["a, b", "pair", "a"]), body),
    ),
    max_leaves=6,
)
SCOPE = {
    "a": "a",
    "b": 0.5,
    "row": {"text": "{{ a }}", 'x"); 1/0 #': "odd", "items": 3},
    "pair": ["p", "q"],
    "pairs": [["k", 1], ["l", True]],
    "nothing": None,
}


def rendered(source):
    try:
        return Template(source, Place("test")).render(SCOPE)
    except EvaluationError as error:
        return error.message


@given(st.lists(TEMPLATES, min_size=5, max_size=5))
def test_a_template_gives_the_same_text_or_error_as_when_only_jinja_can_render_it(sources):
    for source in sources:
        assert rendered(source) == rendered("{% set unused = 1 %}{{ '' }}" + source)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda value: st.lists(value, max_size=3) | st.dictionaries(st.text(max_size=3), value, max_size=3),
)


@given(VALUES, st.booleans())
def test_a_line_of_json_gives_the_value_that_was_written(value, is_ascii):
    (item,) = json_lines(json.dumps({"v": value}, ensure_ascii=is_ascii).encode(), "rows.jsonl")
    assert repr(item.value) == repr({"v": value})


@pytest.mark.parametrize(
    "line", ['{"a": 1, "a": 2}', '{"b": [{"a": "", "\\u0061": ""}]}', '{"a": 1, "a": "\\u0022\\u0022"}']
)
def test_a_repeated_key_is_refused_however_it_is_written(line):
    with pytest.raises(InputError, match="duplicate key 'a'"):
        list(json_lines(line.encode(), "rows.jsonl"))
