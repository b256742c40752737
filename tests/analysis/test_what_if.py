"""robust_to_missing and flips, against brute force."""

import csv
import itertools
import random
from collections import Counter

import pytest

from tests.analysis.studies import FAILED, GUESS, design, flips, label, rule, score_rows, scored
from tests.support.product import ROOT

PUBLISHED = ROOT.parent / "shared" / "res-study"
SIZE = 6
KEYS = {
    "metrics": {
        "readable": {"count": "cell.valid", "by": "condition.name"},
        "both": {"count": "a.correct and b.correct"},
        "first": {"count": "a.correct"},
        "second": {"count": "b.correct"},
        "agree": {"rate": "a.answer == b.answer"},
    },
    "gate": {"require": ["min(readable) >= 3"], "otherwise": "SHUT"},
    "classifications": rule("both >= 3", "pairs") | rule("first - second >= 2", "lift") | rule("agree > 0.5", "same"),
}


def plain_labels(cells):
    """KEYS again, on a string with the replies of a and then those of b."""
    a, b = cells[:SIZE], cells[SIZE:]
    if min(sum(each in "RWX" for each in side) for side in (a, b)) < 3:
        return dict.fromkeys(KEYS["classifications"], "SHUT")
    pairs = list(zip(a, b, strict=True))
    agree = [x == y for x, y in pairs if x in "RWX" and y in "RWX"]
    held = {
        "pairs": pairs.count(("R", "R")) >= 3,
        "lift": a.count("R") - b.count("R") >= 2,
        "same": sum(agree) > len(agree) / 2 if agree else None,
    }
    return {name: {True: "YES", False: "NO", None: "UNDETERMINED"}[each] for name, each in held.items()}


def with_replies(cells, places, letters="RWX?"):
    for replies in itertools.product(letters, repeat=len(places)):
        new = dict(zip(places, replies, strict=True))
        yield plain_labels("".join(new.get(place, old) for place, old in enumerate(cells)))


def random_study(seed, failures):
    chance = random.Random(seed)
    cells = chance.choices("RWX?", [10, 3, 1, 1], k=2 * SIZE)
    for place in chance.sample(range(2 * SIZE), failures):
        cells[place] = "-"
    cells = "".join(cells)
    model = scored(design(SIZE, **KEYS), a=cells[:SIZE], b=cells[SIZE:])
    assert {name: label(model, name) for name in KEYS["classifications"]} == plain_labels(cells)
    return cells, model


def test_robustness_equals_brute_force():
    seen = Counter()
    for seed in range(40):
        cells, model = random_study(seed, 1 + seed % 4)
        possible = list(with_replies(cells, [place for place, each in enumerate(cells) if each == "-"]))
        for name, found in model["classifications"].items():
            robust = all(labels[name] == found["label"] for labels in possible)
            assert found["robust_to_missing"] is robust, (cells, name)
            seen[robust] += 1
    assert min(seen[True], seen[False]) > 20


def test_robustness_to_unreadable_replies_equals_brute_force():
    seen = Counter()
    for seed in range(40, 70):
        cells, model = random_study(seed, seed % 2)
        places = [place for place, each in enumerate(cells) if each == "?"]
        for name, found in model["classifications"].items():
            robust = all(labels[name] == found["label"] for labels in with_replies(cells, places, "RWX"))
            assert found.get("robust_to_unreadable", "absent") == (robust if places else "absent"), (cells, name)
            seen[robust] += bool(places)
    assert min(seen[True], seen[False]) > 5


def test_a_threshold_named_like_a_bound_changes_nothing():
    for name in ("high", "most"):
        keys = {"metrics": {"it": {"rate": "a.correct"}}, "classifications": rule(f"it >= thresholds.{name}")}
        model = scored(design(20, repeats=5, thresholds={name: 0.8}, **keys), a="RRRR-" * 20, b="R" * 100)
        assert model["classifications"]["verdict"]["robust_to_missing"] is True


def test_flips_never_claim_too_few_and_are_nearly_always_the_fewest():
    excess = Counter()
    for seed in range(40):
        cells, model = random_study(seed, seed % 2)
        answered = [place for place, each in enumerate(cells) if each != "-"]
        for name, actual in plain_labels(cells).items():
            fewest = next(
                count
                for count in itertools.count(1)
                for places in itertools.combinations(answered, count)
                if any(labels[name] != actual for labels in with_replies(cells, places))
            )
            excess[flips(model, name)["replies"] - fewest] += 1
    assert min(excess) == 0
    assert excess[0] >= 0.95 * excess.total()


def test_a_flip_that_needs_changes_in_two_conditions():
    metrics = {"first": {"count": "a.correct"}, "second": {"count": "b.correct"}}
    protocol = design(10, metrics=metrics, classifications=rule("first >= 7 and second >= 7"))
    assert flips(scored(protocol, a="RRRWWWWWWW", b="WRWWRRRRRW"))["replies"] == 5


def test_a_label_far_from_its_threshold_has_no_flip():
    protocol = design(60, metrics={"it": {"count": "a.correct"}}, classifications=rule("it >= 36"))
    assert flips(scored(protocol, a="R" * 60, b="R" * 60))["replies"] == 25
    assert flips(scored(protocol, a="W" * 60, b="R" * 60))["replies"] is None


def test_no_flip_is_claimed_where_labels_read_the_text():
    protocol = design(2, metrics={"it": {"mean": "a.text | length"}}, classifications=rule("it > 1"))
    found = flips(scored(protocol, a="RR", b="RR"))
    assert found["replies"] is None
    assert "was sought" in found["text"]


def test_robustness_is_reported_only_where_cells_failed():
    assert "robust_to_missing" not in random_study(0, 0)[1]["classifications"]["pairs"]


def test_robustness_is_never_claimed_for_a_number_that_could_be_anything():
    protocol = design(3, [GUESS], ["a"], metrics={"it": {"mean": "a.answer"}}, classifications=rule("it < 1000"))
    assert scored(protocol, a=[1, 2, FAILED])["classifications"]["verdict"]["robust_to_missing"] is None


def test_robustness_to_many_failures_is_decided_where_rules_read_only_rates():
    protocol = design(20, repeats=5, metrics={"it": {"rate": "a.correct"}}, classifications=rule("it >= 0.8"))
    for last, robust in (("RRRR-", True), ("RRRW-", False)):
        model = scored(protocol, a="RRRR-" * 19 + last, b="R" * 100)
        assert model["classifications"]["verdict"]["robust_to_missing"] is robust


def test_robustness_is_unknown_where_there_are_too_many_to_try():
    metrics = {"it": {"mean": "a.correct - b.correct"}}
    protocol = design(20, repeats=2, metrics=metrics, classifications=rule("it > -2"))
    assert scored(protocol, a="R-" * 20, b="RW" * 20)["classifications"]["verdict"]["robust_to_missing"] is None


@pytest.mark.skipif(not PUBLISHED.is_dir(), reason="the registered studies are not beside this clone")
def test_one_lost_call_flips_the_published_label_for_48_of_72_cells():
    with (PUBLISHED / "actor_role.answers.csv").open() as file:
        rows = list(csv.DictReader(file))
    seen = Counter()
    for lost in rows:
        run = score_rows(
            PUBLISHED / "actor_role.yaml", [row | {"decision": ""} if row is lost else row for row in rows]
        )
        (model,) = run.results["models"].values()
        seen[
            model["gate"]["passed"], label(model, "binding"), model["classifications"]["binding"]["robust_to_missing"]
        ] += 1
    assert seen == {
        (True, "NATURALISTIC_MIXED_OR_INADEQUATE", False): 48,
        (True, "NATURALISTIC_RELATIONAL_ACTOR_BINDING", True): 24,
    }
