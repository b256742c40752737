"""Studies on a real open model: in this process, and behind llama.cpp, Ollama and `transformers serve`."""

import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.runs.steps import assert_perfect, errors, finish, pause, study
from tests.support import llama
from tests.support.processes import free_port, serving
from tests.support.product import need, records

ESSAY = "Write a long story about the sea."
CAPITAL = "What is the capital of France?"
CITIES = {"choice": ["Paris", "Rome"]}


def single_study(model, turns, rows=({"id": "only"},), presentation=None, **changes):
    """A study with one condition and no rules."""
    study(
        models=[model],
        scenarios={"rows": list(rows)},
        conditions={"plain": {}},
        presentation={"turns": turns} | (presentation or {}),
        **dict.fromkeys(("request", "thresholds", "gate", "classifications")),
        **{"metrics": {"completion": {"rate": "complete"}}} | changes,
    )


def on_llama(api, **settings):
    request = {"max_tokens": 40, "temperature": 0} | settings
    return {"provider": "llamacpp", "model": llama.MODEL, "api": api, "request": request}


@pytest.fixture(scope="module")
def llama_url():
    need(llama.AVAILABLE, "llama-server, gguf and the extra `local`")
    with llama.llama_server("--threads", 1) as url:  # its threads spin, which is very slow on a busy machine
        yield url


@pytest.mark.parametrize(
    ("api", "limit"), [("responses", "max_output_tokens"), ("chat", "max_tokens"), ("messages", "max_tokens")]
)
def test_a_study_on_llama_server(llama_url, monkeypatch, api, limit):
    monkeypatch.setenv("RESBENCH_LLAMACPP_BASE_URL", llama_url)
    changes = {
        "models": [{"provider": "llamacpp", "model": llama.MODEL, "api": api}],
        "request": {limit: 24, "temperature": 0},
        "conditions": {"plain": {"tone": "What is the capital of France?"}, "polite": {"tone": ESSAY}},
        "turns": lambda turns: [
            turns[0] | {"prompt": "{{ condition.tone }}"},
            turns[1] | {"prompt": "What is the capital of Spain?"},
        ],
    }
    if api == "responses":
        study(size=1, chained=True, **changes)
        assert "history: resend" in pause()["fix"]
    study(size=1, **changes)
    assert errors(finish()) == 0
    found = {(record["condition"], record["turn"]): record for record in records("run")}
    assert (found["plain", "setup"]["status"], found["polite", "setup"]["status"]) == ("replied", "truncated")
    assert found["plain", "pick"]["usage"]["input"] > found["plain", "setup"]["usage"]["input"]


@pytest.mark.parametrize("api", ["chat", "messages"])
def test_llama_server_continues_a_prefill(llama_url, monkeypatch, api):
    monkeypatch.setenv("RESBENCH_LLAMACPP_BASE_URL", llama_url)
    turn = {"name": "city", "prompt": CAPITAL, "prefill": "It is not Rome. The capital of France is"}
    single_study(on_llama(api, max_tokens=3), [turn | {"answer": CITIES | {"truncated": "parse"}, "ideal": "'Paris'"}])
    assert_perfect(finish())


def test_llama_server_scores_options_as_a_base_model(llama_url, monkeypatch):
    monkeypatch.setenv("RESBENCH_LLAMACPP_BASE_URL", llama_url)
    turn = {"name": "city", "prompt": "The capital of {{ scenario.id }} is", "ideal": "scenario.city"}
    rows = [{"id": "France", "city": "Paris"}, {"id": "Italy", "city": "Rome"}]
    single_study(on_llama("completion"), [turn | {"answer": CITIES | {"logprobs": "only"}}], rows)
    assert_perfect(finish())


def test_llama_server_follows_an_enforced_schema(llama_url, monkeypatch):
    monkeypatch.setenv("RESBENCH_LLAMACPP_BASE_URL", llama_url)
    answer = {"fields": {"city": CITIES}, "enforce": True}
    single_study(
        on_llama("chat"), [{"name": "city", "prompt": CAPITAL, "answer": answer, "ideal": "{'city': 'Paris'}"}]
    )
    assert_perfect(finish())


@pytest.fixture(scope="module")
def llama_with_tools():
    need(llama.AVAILABLE, "llama-server, gguf and the extra `local`")
    template = Path(llama.__file__).with_name("tools.jinja")
    with llama.llama_server("--threads", 1, "--jinja", "--chat-template-file", template, slots=1) as url:
        yield url


def test_a_real_tool_call(llama_with_tools, monkeypatch):
    monkeypatch.setenv("RESBENCH_LLAMACPP_BASE_URL", llama_with_tools)
    examples = []
    for city in ("Oslo", "Lima", "Cairo", "Delhi"):
        call = json.dumps({"name": "weather", "arguments": {"city": city}})
        examples.append({"role": "user", "content": f"What is the weather in {city}?"})
        examples.append({"role": "assistant", "content": f"<tool_call>\n{call}\n</tool_call>"})
    weather = {
        "description": "Gives the weather in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
        "returns": "It is raining in {{ args.city }}.",
    }
    single_study(
        on_llama("messages", max_tokens=40),
        [{"name": "ask", "prompt": "What is the weather in Paris?", "tools": ["weather"], "max_steps": 2}],
        [{"id": "only", "examples": examples}],
        {"opening": "scenario.examples"},
        tools={"weather": weather},
        metrics={"told": {"rate": "'It is raining in Paris.' in cell.ask.calls | map(attribute='result') | list"}},
    )
    assert finish()["models"][llama.MODEL]["metrics"]["told"]["value"] == 1
    called, answered = records("run")
    assert "It is raining in Paris." in str(answered["request"])
    assert answered["usage"]["input"] > called["usage"]["input"]


def test_ollama_dropping_old_messages_is_caught_and_a_larger_context_resumes(monkeypatch, tmp_path_factory):
    need(llama.HAS_OLLAMA, "ollama, gguf and the extra `local`")
    story = " ".join(f"Then the {animal} sat down by the door." for animal in ("cat", "dog", "hen", "fox") * 4)
    prompts = {"a": f"{story} {CAPITAL}", "b": CAPITAL, "c": f"{story} {story} {CAPITAL}"}
    turns = [{"name": name, "prompt": text, "answer": {"truncated": "parse"}} for name, text in prompts.items()]
    single_study({"provider": "ollama", "model": "small", "request": {"max_tokens": 12, "temperature": 0}}, turns)
    folder = tmp_path_factory.mktemp("ollama")
    with llama.ollama_server(folder, context=400) as url:
        monkeypatch.setenv("RESBENCH_OLLAMA_BASE_URL", url)
        why = pause()
    assert (why["cause"], "OLLAMA_CONTEXT_LENGTH" in why["fix"]) == ("context", True)
    assert [record["turn"] for record in records("run") if record["status"] != "failed"] == ["a", "b"]
    with llama.ollama_server(folder, context=2048) as url:
        monkeypatch.setenv("RESBENCH_OLLAMA_BASE_URL", url)
        assert errors(finish()) == 0
    assert records("run")[-1]["usage"]["input"] > 400


def test_a_real_image_under_transformers_serve(monkeypatch, tmp_path_factory):
    need(all(map(find_spec, ("torch", "transformers", "fastapi", "uvicorn", "accelerate"))), "transformers serve")
    from huggingface_hub import snapshot_download
    from PIL import Image

    # Left to its default the model cuts every image into 17 tiles, which takes minutes on a CPU.
    source = snapshot_download("HuggingFaceTB/SmolVLM-256M-Instruct", ignore_patterns=["onnx/*"])
    model = tmp_path_factory.mktemp("vision") / "model"
    shutil.copytree(source, model, copy_function=os.symlink)
    settings = model / "preprocessor_config.json"
    whole = json.loads(settings.read_bytes()) | {"do_image_splitting": False}
    settings.unlink()
    settings.write_text(json.dumps(whole))

    for colour in ("red", "blue"):
        Image.new("RGB", (64, 64), colour).save(f"{colour}.png")
    prompt = [{"image": "{{ scenario.id }}.png"}, "What colour is this image? Answer in one word."]
    turn = {"name": "look", "prompt": prompt, "answer": {"choice": ["red", "blue"]}, "ideal": "scenario.id"}
    request = {"max_tokens": 8, "temperature": 0}
    single_study({"provider": "lab", "model": str(model), "request": request}, [turn], [{"id": "red"}, {"id": "blue"}])
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", model, "--host", "127.0.0.1", "--port", port]
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with serving([*command, "--device", "cpu", "--dtype", "float32"], port, "/health", env) as url:
        monkeypatch.setenv("RESBENCH_LAB_BASE_URL", url)
        assert_perfect(finish("--concurrency", 1))


def test_a_study_in_this_process_with_logprobs_and_a_revision():
    need(find_spec("torch") and find_spec("transformers"), "the extra `local`")
    from huggingface_hub import snapshot_download

    commit = Path(snapshot_download(llama.MODEL, allow_patterns=["config.json"])).name
    study(
        size=2,
        models=[{"provider": "local", "model": llama.MODEL, "revision": commit}],
        request={"max_output_tokens": 4},
        turns=lambda turns: [turns[1] | {"answer": {"choice": ["RED", "BLUE"], "logprobs": True}}],
        metrics={"completion": {"rate": "complete"}, "both": {"rate": "plain.pick.margin > 0"}},
    )
    outcome = finish()
    assert outcome["models"][llama.MODEL]["metrics"]["both"]["n"] == 2
    assert outcome["usage"]["cost"] == 0
    for record in records("run"):
        assert record["resolved_model"] == f"{llama.MODEL}@{commit}"
        assert dict(record["logprobs"]["options"]).keys() == {"RED", "BLUE"}


def test_a_local_model_that_cannot_be_loaded_leaves_no_folder():
    need(find_spec("torch") and find_spec("transformers"), "the extra `local`")
    Path("empty").mkdir()
    study()
    assert pause("--model", "local/./empty")["cause"] == "model"
    assert not Path("run").exists()
