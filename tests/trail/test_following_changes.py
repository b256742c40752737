"""The trail as its author reads it while a protocol changes."""

import resbench
from tests.support.product import cli, small_protocol, write_protocol


def test_the_api_takes_its_own_objects():
    study = resbench.load(write_protocol(small_protocol()))
    lock = resbench.freeze(study)
    assert repr(lock) == f"<Lock study.lock, frozen on {lock.record['frozen'][:10]}, 0 amendments>"
    run = resbench.execute(study, models="simulated/ideal", out="run")
    assert resbench.verify(run).standing == "simulated"
    assert "1 model added: ideal" in map(str, resbench.diff(study, run))
    assert not resbench.diff(lock, study)
    swept = resbench.power(study, assume={"*": 0.9}, scenarios=30, simulations=10)["sweep"]
    assert [each["scenarios"] for each in swept] == [30]


def test_a_protocol_alone_is_compared_with_its_lock_and_a_new_design_explains_the_hash():
    path = write_protocol(small_protocol())
    assert "not frozen" in cli("diff", path, code=1).err
    cli("freeze", path)
    assert "both sides" in cli("diff", "study.lock", code=2).err
    printed = cli("diff", write_protocol(small_protocol(7))).out
    assert "1 scenario added: s6" in printed
    assert "The analysis hash changed with the design" in printed
    assert "analysis hash" not in cli("diff", write_protocol(small_protocol(seed=8))).out


def test_an_amendment_lists_a_parser_that_steers_once():
    protocol = small_protocol()
    setup, pick = protocol["presentation"]["turns"]
    setup["answer"] = {"choice": ["OK", "NO"]}
    pick["prompt"] += " {{ cell.setup.answer }}"
    cli("freeze", write_protocol(protocol))
    setup["answer"]["anywhere"] = True
    (amendment,) = resbench.amend(write_protocol(protocol), "Replies had more words").amendments
    assert [each.partition(" (")[0] for each in amendment["changes"]] == [
        "parser of turn setup, anywhere: default → true"
    ]
    assert amendment["prompts_changed"]


def test_describe_gives_derived_fields_their_formulas_and_leaves_dates_alone():
    protocol = small_protocol(notes="2027-01-02 is a date.", question="1. Why?")
    protocol["scenarios"]["derive"] = {"quiet": "scenario.word | lower"}
    text = cli("describe", write_protocol(protocol)).out
    assert "with the fields id, word." in text
    assert "- **quiet**: `scenario.word | lower`" in text
    assert "\n2027-01-02 is a date." in text
    assert "\n1\\. Why?" in text
