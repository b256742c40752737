"""Which files a protocol may name, and the limits that need big files."""

import hashlib
import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.language.studies import planned, prompts, protocol, refusal
from tests.support.product import cli


def naming(path):
    return protocol([{"name": "pick", "prompt": {"file": path}}])


def write(name, text="Hello"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_the_root_is_the_work_tree_or_the_folder_or_the_parent_of_protocols():
    write("study/text.j2")
    assert prompts(naming("../text.j2"), "study/protocols/a.yaml") == ["Hello"]
    assert "outside the study's root" in refusal(naming("../text.j2"), "study/drafts/a.yaml")
    Path("study/.git").mkdir()
    assert prompts(naming("../text.j2"), "study/drafts/a.yaml") == ["Hello"]


def test_a_study_may_itself_lie_in_a_hidden_folder():
    write(".cache/study/text.j2")
    assert prompts(naming("text.j2"), ".cache/study/a.yaml") == ["Hello"]


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("../outside.j2", "outside the study's root"),
        ("../absent.j2", "outside the study's root"),
        (".hidden", "hidden file"),
        ("link.j2", "there is no file"),
    ],
)
def test_links_are_resolved_before_a_path_is_judged(target, words):
    write("outside.j2")
    write("study/.hidden")
    Path("study/link.j2").symlink_to(target)
    assert words in refusal(naming("link.j2"), "study/a.yaml")


def test_a_linked_folder_is_followed_only_inside_the_root():
    write("outside/text.j2")
    write("study/inside/text.j2")
    Path("study/near").symlink_to("inside")
    Path("study/far").symlink_to("../outside")
    assert prompts(naming("near/text.j2"), "study/a.yaml") == ["Hello"]
    assert "outside the study's root" in refusal(naming("far/text.j2"), "study/a.yaml")


def test_a_pinned_file_matches_after_a_crlf_checkout_but_not_after_an_edit():
    original = b"id,text\na,one\n"
    content = protocol(scenarios={"file": "items.csv", "sha256": hashlib.sha256(original).hexdigest().upper()})
    for same in (original, original.replace(b"\n", b"\r\n")):
        Path("items.csv").write_bytes(same)
        assert len(planned(content)) == 1
    Path("items.csv").write_bytes(b"id,text\r\na,two\r\n")
    assert "pin " + hashlib.sha256(b"id,text\na,two\n").hexdigest() in refusal(content)


def test_a_protocol_or_template_past_1_mb():
    assert "limit of 1 MB" in refusal(protocol(notes="x" * 1_000_000))
    write("text.j2", "x" * 1_000_000)
    assert len(prompts(naming("text.j2"))[0]) == 1_000_000
    write("text.j2", "x" * 1_000_001)
    assert "text.j2 is past the limit of 1 MB" in refusal(naming("text.j2"))


def test_a_message_past_1_mb_from_a_scenario():
    write("items.csv", "id,text\na," + "x" * 1_000_001)
    content = protocol([{"name": "pick", "prompt": "{{ scenario.text }}"}], scenarios={"file": "items.csv"})
    assert "limit of 1 MB" in refusal(content)


def test_a_scenario_file_past_500_mb():
    with Path("items.csv").open("wb") as sparse:
        sparse.truncate(500_000_001)
    assert "items.csv is past the limit of 500 MB" in refusal(protocol(scenarios={"file": "items.csv"}))


def test_100_turns_and_1000_conditions_are_the_most():
    turns = [{"name": f"t{number}", "prompt": "Hi"} for number in range(101)]
    assert len(planned(protocol(turns[:100]))[0]["turns"]) == 100
    assert "outside its limit; make it a list of at most 100" in refusal(protocol(turns))
    factors = {name: list(range(10)) for name in "abc"}
    assert len(planned(protocol(factors=factors, conditions=None))) == 1000
    assert "1,001 conditions are past the limit of 1,000" in refusal(protocol(factors=factors))


def test_the_schema_is_valid_and_describes_every_key():
    schema = json.loads(cli("schema").out)
    Draft202012Validator.check_schema(schema)
    assert schema["$schema"] == "https://json-schema.org/draft/2020-12/schema"

    def keys(part):
        for name, child in part.items() if isinstance(part, dict) else ():
            yield from child.items() if name == "properties" else ()
            yield from keys(child)

    described = [(name, bool(key.get("description"))) for name, key in keys(schema)]
    assert len(described) > 80
    assert [name for name, has in described if not has] == []


@pytest.mark.parametrize("doubled", ["[scenario.v{0}, scenario.v{0}]", "scenario"])
def test_derived_fields_cannot_double_without_end(doubled):
    derive = {f"v{number + 1}": doubled.format(number) for number in range(60)}
    assert "limit of 1 MB" in refusal(protocol(scenarios={"rows": [{"id": 1, "v0": "a" * 100}], "derive": derive}))


def test_json_nested_past_50_levels():
    write("items.jsonl", '{"id": 1, "x": ' + "[" * 500 + "]" * 500 + "}")
    assert "items.jsonl:1: this is nested past the limit of 50" in refusal(protocol(scenarios={"file": "items.jsonl"}))
