import pytest

import resbench
from tests.support.product import ROOT, cli, shipped, small_protocol, write_protocol
from tests.trail.study import write_study


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "protocols").glob("*.yaml")))
def test_a_shipped_protocol_is_described_in_full(name):
    path = shipped(name)
    text, study = cli("describe", path).out, resbench.load(path)
    protocol, scoring = study._plan.protocol, study._plan.protocol.scoring
    expected = [study.fingerprint, study.analysis_hash, f"give {len(study.plan()):,} conversations", "## Claim ceiling"]
    expected += [f"### Condition {each.name}, " for each in protocol.conditions]
    for scheme in (scoring.each_model, scoring.across_models):
        expected += [f"- **{metric}**: " for metric in scheme.metrics]
        expected += [f"- **{rule.label}** " for rules in scheme.classifications.values() for rule in rules]
    assert [each for each in expected if each not in text] == []
    assert "thresholds." not in text and "{{" not in text.partition("## Appendix")[2]


def test_the_design_and_rules_are_in_words():
    path = write_study()
    assert "not frozen yet" in cli("describe", path).out
    cli("freeze", path)
    text = cli("describe", path).out
    for sentence in (
        "No earlier run or pilot of it was found",
        "4 scenarios from `scenarios/rich.csv`",
        "There are at least 3 scenarios.",
        "2 models × 2 conditions × 4 scenarios × 1 repeat give 16 conversations and from 32 to 48 calls",
        "the judge grader replies in a conversation of its own",
        "a reply is valid when it is one number from 1 up to 7",
        "where the first reply is not valid.",
        "the share of sets where the first reply under plain is correct and the first reply under polite is correct.",
        "adjusted as one family by Holm's method",
        "- sets is at least 2\n",
        "- **HIGH** if both is at least 0.75.",
        "- **gap**: both of model small minus both of model large.",
        "Good day. Take your time.\nWhat colour is a clear sky?\nA. RED\nB. BLUE",
        "We expect no change.",
    ):
        assert sentence in text


def test_a_difference_in_accuracy_an_unequal_design_and_a_formula_without_words():
    protocol = small_protocol(question="Is <b>this</b> bold?")
    protocol["conditions"]["polite"]["when"] = "scenario.id != 's1'"
    protocol["metrics"] |= {
        "gain": {"mean": "polite.correct - plain.correct"},
        "long": {"mean": "cell.text.count('a')"},
    }
    text = cli("describe", write_protocol(protocol)).out
    assert "the correctness of the reply under polite minus the correctness of the reply under plain" in text
    assert "less the combinations that a condition rules out, give 11 conversations and 22 calls" in text
    assert "of `cell.text.count('a')`" in text and "<b>" not in text


@pytest.mark.parametrize(
    ("form", "questions"),
    [
        ("aspredicted", ["1. Data collection", "2. Hypothesis", "3. Dependent variable", "7. Sample size", "8. Other"]),
        ("osf", ["Hypotheses", "Blinding", "Randomization", "Sample size rationale", "Inference criteria", "Other"]),
    ],
)
def test_a_form_is_answered_in_order_with_power_and_the_version(form, questions):
    hypothesis = {"text": "Manners do not matter.", "predicts": "HIGH"}
    study = write_protocol(
        small_protocol(hypotheses=[hypothesis], primary=["both"], sample_size="Six were affordable.")
    )
    cli("freeze", study)
    text = cli("describe", study, "--form", form, "--assume", "*=1").out
    starts = [text.replace("\\.", ".").index(f"# {question}\n") for question in questions]
    assert starts == sorted(starts)
    for part in (
        "**H1**: Manners do not matter. It predicts the label **HIGH** in skill, for every model.",
        "The primary measure is **both**.",
        "No replies were known to exist",
        "Six were affordable.",
        "| HIGH | 100.0% |",
        f"resbench {resbench.__version__}",
        resbench.load(study).fingerprint,
    ):
        assert part in text
    unassumed = cli("describe", study, "--form", form)
    assert "How often each label would be given" in unassumed.out and "--assume" in unassumed.err


def test_a_form_for_a_study_without_right_answers_has_no_power():
    protocol = small_protocol(metrics={"both": {"rate": "cell.answer == 'RED'"}}, gate=None)
    del protocol["presentation"]["turns"][1]["ideal"]
    assert "Sample size rationale" in cli("describe", write_protocol(protocol), "--form", "osf").out
    with pytest.raises(resbench.UsageError, match="did you mean 'osf'"):
        resbench.load("study.yaml").describe(form="OSF")
