"""Whichever key of the language is edited, a hash changes and `diff` says what did."""

import json
import re
from pathlib import Path

import openpyxl
import pytest
import yaml

import resbench
from resbench.plan.identity import hashes_of
from resbench.protocol.schema import schema_text
from resbench.trail.diff.sources import plan_from
from tests.support.product import write_protocol
from tests.trail.every_key import BASE, CASES, FILES, IMAGES, NO_MEANING, NOT_FROZEN, SHEETS
from tests.trail.study import png


def keys_in(schema, owner=""):
    """Each as OWNER/KEY, where the owner is the definition or the key that holds it. A test under `if` adds none."""
    if isinstance(schema, list):
        for each in schema:
            yield from keys_in(each, owner)
    elif isinstance(schema, dict):
        for word, value in schema.items():
            if word == "properties":
                for key, inner in value.items():
                    yield f"{owner}/{key}".lstrip("/")
                    yield from keys_in(inner, key)
            elif word == "$defs":
                for name, inner in value.items():
                    yield from keys_in(inner, name)
            elif word != "if":
                yield from keys_in(value, owner)


def write_sides(case):
    for name, text in FILES.items():
        Path(name).write_text(text)
    for name, shade in IMAGES.items():
        Path(name).write_bytes(png(shade))
    if "xlsx" in case:
        book = openpyxl.Workbook()
        for name, rows in SHEETS.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save("book.xlsx")
    for side, name in enumerate(("old.yaml", "new.yaml"), 1):
        changes = yaml.safe_load(re.sub(r"<<(.*?)\|(.*?)>>", rf"\{side}", case)) or {}
        protocol = {key: value for key, value in (yaml.safe_load(BASE) | changes).items() if value is not None}
        write_protocol(json.dumps(protocol), name)


def test_every_key_of_the_schema_has_a_case():
    assert set(keys_in(json.loads(schema_text()))) == CASES.keys() | NO_MEANING


@pytest.mark.parametrize("key", CASES)
def test_an_edit_changes_a_hash_and_diff_names_it(key):
    write_sides(CASES[key])
    assert (hashes_of(plan_from("old.yaml")) == hashes_of(plan_from("new.yaml"))) == (key in NOT_FROZEN)
    changes = [str(change) for change in resbench.diff("old.yaml", "new.yaml")]
    assert changes and not any("cannot name" in change for change in changes)


@pytest.mark.parametrize("key", ["image/image", "tables/file", "template/file"])
def test_an_edit_inside_a_file_is_noticed_too(key):
    write_sides(CASES[key])
    resbench.freeze("old.yaml")
    for suffix in ("png", "csv", "txt"):
        Path(f"b.{suffix}").replace(f"a.{suffix}")
    with pytest.raises(resbench.InputError, match="changed since the freeze"):
        resbench.load("old.yaml")
