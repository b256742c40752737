"""What the authors predicted, and whether it held."""

import pytest

import resbench
from tests.support.product import cli, obedient, small_protocol, write_protocol

MODELS = [{"name": "good", "model": "simulated/ideal"}, {"name": "poor", "model": "simulated/first"}]


def predictions(*hypotheses, **changes):
    study = write_protocol(small_protocol(models=MODELS, hypotheses=list(hypotheses), **changes))
    return resbench.execute(study).results["hypotheses"]


def test_a_prediction_holds_if_every_model_that_it_is_about_gets_its_label():
    everyone, good, poor = predictions(
        {"text": "All obey.", "predicts": "HIGH"},
        {"text": "The good one obeys.", "predicts": "HIGH", "models": ["good"]},
        {"text": "The poor one obeys.", "predicts": "HIGH", "models": ["poor"]},
    )
    assert everyone == {
        "text": "All obey.",
        "classification": "skill",
        "predicts": "HIGH",
        "held": False,
        "labels": {"good": "HIGH", "poor": "LOW"},
    }
    assert (good["held"], poor["held"]) == (True, False)


def test_a_failed_gate_decides_nothing():
    [found] = predictions(
        {"text": "All obey.", "predicts": "HIGH"}, gate={"require": ["both > 0.9"], "otherwise": "UNFIT"}
    )
    assert found["held"] is None and found["labels"]["poor"] == "UNFIT"


def test_a_prediction_across_models():
    rules = [{"label": "GAP", "when": "models.good.both > models.poor.both"}, {"otherwise": "NO_GAP"}]
    [found] = predictions(
        {"text": "They differ.", "predicts": "GAP"}, across_models={"classifications": {"gap": rules}}
    )
    assert (found["held"], found["labels"]) == (True, {"across_models": "GAP"})


def test_a_model_that_was_not_run_or_a_run_that_has_not_ended_decides_nothing(server):
    server.responder = obedient
    study = write_protocol(
        small_protocol(hypotheses=[{"text": "It obeys.", "predicts": "HIGH", "models": ["gpt-5.6-luna"]}])
    )
    for options in ({"models": ["simulated/ideal"]}, {"shard": "1/2"}):
        assert resbench.execute(study, **options).results["hypotheses"][0]["held"] is None


def test_primary_measures_and_the_sample_size_reach_the_results_and_the_preregistration():
    study = write_protocol(small_protocol(models=MODELS, primary=["both"], sample_size="Six are all that exist."))
    about = resbench.execute(study).results["protocol"]
    assert (about["primary"], about["sample_size"]) == (["both"], "Six are all that exist.")
    assert "Six are all that exist." in cli("describe", study).out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hypotheses": [{"text": "It obeys.", "predicts": "HIHG"}]}, "did you mean 'HIGH'?"),
        ({"hypotheses": [{"text": "It obeys.", "predicts": "HIGH", "models": ["god"]}]}, "did you mean 'good'?"),
        (
            {"hypotheses": [{"text": "It obeys.", "predicts": "HIGH", "classification": "skil"}]},
            "did you mean 'skill'?",
        ),
        ({"primary": ["boths"]}, "did you mean 'both'?"),
    ],
)
def test_a_name_that_is_not_there_is_refused(changes, message):
    assert message in cli("validate", write_protocol(small_protocol(models=MODELS, **changes)), code=1).err
