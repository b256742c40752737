"""The hashes change with the meaning, and only with it."""

import csv
import io
import json
import os

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import resbench
from resbench.plan.build import stored_plan
from resbench.plan.identity import hashes_of
from resbench.protocol.conventions import FORMAT_1
from resbench.source.files import DiskFiles
from tests.support.product import small_protocol, start, write_protocol
from tests.trail.study import EDITS, FILES, LAYOUT, PROTOCOL, TABLE, edited, write_study

# Locks and runs hold such hashes. A change here needs a new format, with the old one still read.
PINNED = {
    "fingerprint": "58b39b49c593be998538cd4c3ffbcfb6ca848779af249eeedc195f75baf33582",
    "analysis_hash": "7283ef1743cb9ce95843e71a213ae73800575875615aa7dd7fb82b5ebcdcf543",
    "prose_hash": "903721a4cf02571996c650e9f0625fdb832d575cca060f0e26c1b692521f0891",
}
PINNED_IN_FORMAT_1 = {
    "fingerprint": "17690fd830667a2f9b982c2291fe5d425ff47875f24d3619e95038ac50fa651c",
    "analysis_hash": "ed1d340237509314b4a3ff79eef32364b433eadd6b76ab23c350b8ba2dd0d899",
    "prose_hash": "724d03b4f33511ddf11dd6884b7159e3d86c4d3a934fd15565b5c2b649a09f54",
}
ORDER_HAS_MEANING = ("conditions", "factors", "cross", "derive", "properties")


def hashes(path):
    return hashes_of(resbench.load(path)._plan)


def changed(old, new):
    return "".join(key[0] for key in old if old[key] != new[key])


def shuffled(value, random, key=""):
    if isinstance(value, list):
        return [shuffled(item, random) for item in value]
    if not isinstance(value, dict):
        return value
    keys = list(value) if key in ORDER_HAS_MEANING else random.sample(list(value), len(value))
    return {name: shuffled(value[name], random, name) for name in keys}


def rewritten(protocol, random):
    style = {"default_flow_style": random.choice([None, True, False]), "indent": random.randint(2, 6)}
    return yaml.safe_dump(shuffled(protocol, random), sort_keys=False, width=random.randint(30, 200), **style)


def with_columns_shuffled(table, random):
    rows, text = list(csv.reader(io.StringIO(table.removeprefix("\ufeff")))), io.StringIO()
    order = random.sample(range(len(rows[0])), len(rows[0]))
    writer = csv.writer(text, lineterminator="\n", quoting=random.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    writer.writerows([row[column] for column in order] for row in rows)
    return text.getvalue()


@pytest.mark.parametrize("hash_seed", ["0", "4242"])
def test_pinned_hashes_in_a_fresh_process(hash_seed):
    process = start("freeze", write_study(), "--json", env=os.environ | {"PYTHONHASHSEED": hash_seed})
    lock = json.loads(process.communicate()[0])
    assert {key: lock[key] for key in PINNED} == PINNED


def test_pinned_hashes_of_format_1():
    assert hashes_of(stored_plan(DiskFiles(write_study()), FORMAT_1)) == PINNED_IN_FORMAT_1


def test_a_number_that_is_printed_keeps_its_decimals_and_one_that_is_compared_does_not():
    def hashed(prompt, when):
        protocol = small_protocol()
        first, second = protocol["presentation"]["turns"]
        first["answer"] = {"number": {}}
        second |= {"prompt": f"Say {{{{ cell.setup.answer * {prompt} }}}}", "when": f"cell.setup.answer > {when}"}
        return hashes(write_protocol(protocol))

    assert changed(hashed("3", "1"), hashed("3.0", "1")) == "f"
    assert changed(hashed("3", "1"), hashed("3", "1.0")) == ""


@pytest.mark.parametrize("edit", LAYOUT, ids=str)
def test_each_change_of_layout_keeps_the_hashes(edit):
    assert hashes(write_study(edited([edit]))) == PINNED


@given(
    st.lists(st.sampled_from(LAYOUT), unique=True), st.sampled_from(["\n", "\r\n"]), st.randoms(use_true_random=True)
)
def test_no_mix_of_layout_key_order_and_line_ends_changes_a_hash(edits, line_end, random):
    files = edited(edits)
    if random.random() < 0.7:
        files[PROTOCOL] = rewritten(yaml.safe_load(files[PROTOCOL]), random)
        files[TABLE] = with_columns_shuffled(files[TABLE], random)
    assert hashes(write_study(files, line_end=line_end)) == PINNED


@pytest.mark.parametrize("edit", EDITS, ids=str)
def test_each_change_of_meaning_changes_the_right_hashes(edit):
    assert changed(PINNED, hashes(write_study(edited([edit])))) == edit.hashes


@given(
    st.sampled_from(["Follow the", "Hello", "Rate this", "Sure", "What colour", "open sea", "Think of iron", "Fast"]),
    st.integers(1, 3),
    st.characters(categories=["L", "N", "So"], max_codepoint=0x1FAFF) | st.sampled_from(" .!"),
)
def test_any_character_in_any_prompt_changes_the_fingerprint_alone(text, position, character):
    files = {name: each.replace(text, text[:position] + character + text[position:]) for name, each in FILES.items()}
    assert changed(PINNED, hashes(write_study(files))) == "f"


@given(st.floats(0, 1).filter(lambda value: value != 0.75))
def test_any_other_threshold_changes_the_analysis_hash_alone(value):
    protocol = yaml.safe_load(FILES[PROTOCOL])
    protocol["thresholds"]["high"] = value
    assert changed(PINNED, hashes(write_study(FILES | {PROTOCOL: yaml.safe_dump(protocol, sort_keys=False)}))) == "a"


@given(st.randoms(use_true_random=True))
def test_rows_hash_alike_inline_and_in_a_file_in_any_key_order(random):
    rows = [{"id": f"s{n}", "word": "RED", "about": {"size": n, "tags": ["a", "b"]}} for n in range(3)]
    inline = hashes(write_protocol(small_protocol(scenarios={"rows": rows})))
    write_protocol("".join(json.dumps(shuffled(row, random)) + "\n" for row in rows), "rows.jsonl")
    assert hashes(write_protocol(rewritten(small_protocol(scenarios={"file": "rows.jsonl"}), random))) == inline


def test_generated_scenarios_hash_as_the_rows_that_they_give():
    def generated(**keys):
        cross = {"word": ["RED", "BLUE"], "size": [1, 2, 3]}
        return hashes(write_protocol(small_protocol(scenarios={"generate": {"cross": cross} | keys})))

    whole = generated()
    rows = [dict(row) for row in resbench.load("study.yaml")._plan.protocol.scenarios.rows]
    assert hashes(write_protocol(small_protocol(scenarios={"rows": rows}))) == whole
    others = [generated(sample=4), generated(sample=2), generated(cross={"word": ["RED", "BLUE"], "size": [1, 2, 4]})]
    assert len({each["fingerprint"] for each in (whole, *others)}) == 4


@pytest.mark.parametrize(("retries", "expected"), [({"invalid": False}, "a"), ({"invalid": True}, "fa")])
def test_a_parser_is_in_the_fingerprint_only_where_it_decides_on_a_retry(retries, expected):
    protocol = small_protocol(retries=retries)
    before = hashes(write_protocol(protocol))
    protocol["presentation"]["turns"][1]["answer"]["anywhere"] = True
    assert changed(before, hashes(write_protocol(protocol))) == expected


def test_the_ideal_of_a_reacting_turn_can_be_mended_without_a_new_run():
    protocol = small_protocol()
    turn = protocol["presentation"]["turns"][1]
    turn["prompt"] = "You said {{ cell.setup.text }}. Say RED"
    before = hashes(write_protocol(protocol))
    turn["ideal"] = "'RED'"
    assert changed(before, hashes(write_protocol(protocol))) == "a"
