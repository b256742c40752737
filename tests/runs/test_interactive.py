"""Tool loops, rounds, partners and images keep every promise of a run."""

import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

import resbench
from resbench.store.opening import open_folder
from tests.runs.steps import EXECUTE, finish, pause
from tests.support import faults
from tests.support.product import cli, records, start, write_protocol
from tests.support.server import Reply

KILLS = int(os.environ.get("RESBENCH_TESTS_KILLS", "3"))

GAME = """
resbench: 1
id: game
models: [gpt-5.6-luna]
request: {max_output_tokens: 200}
seed: 5
scenarios: {rows: [{id: a}, {id: b}, {id: c}, {id: d}]}
conditions: {only: {}}
participants:
  rival: {model: other, system: You are the rival.}
tools:
  dig:
    description: Digs for gold.
    set: {gold: "state.gold + pick([1, 10, 100])"}
    returns: "You have {{ state.gold }}."
presentation:
  history: HISTORY
  state: {gold: 0}
  turns:
    - name: round
      each: range(3)
      turns:
        - name: mine
          prompt: "Game {{ scenario.id }}, round {{ round.number }}, gold {{ state.gold }}."
          tools: [dig]
          answer: {choice: [J, F]}
        - name: theirs
          speaker: rival
          prompt: "Game {{ scenario.id }}, round {{ round.number }}: they chose {{ round.mine.answer }}."
          answer: {choice: [J, F]}
        - set: {gold: "state.gold + (uniform(0, 1) if round.mine.answer == round.theirs.answer else 0)"}
metrics:
  finished: {rate: complete}
"""
CALLS = 4 * 3 * 4


def game(history="resend"):
    return write_protocol(GAME.replace("HISTORY", history))


def in_game(seen):
    return any("Game " in text for _, text in seen.messages)


def player(seen):
    """Digs twice in each round. Its move depends on all that it has seen."""
    roles = [message.role for message in seen.messages]
    if seen.tools and roles.count("tool") < 2 * seen.turn:
        return Reply(calls=(("dig", {}),), thinking="Once more.")
    return random.Random(str(seen.messages)).choice("JF")


@pytest.fixture(autouse=True)
def playing(server):
    server.responder = player
    server.batches.finish_after_polls = 1


def conversations(server):
    seen = [call.conversation for call in server.sampled]
    return Counter((each.model, each.messages) for each in seen if in_game(each))


def places(run="run"):
    replies = [record for record in records(run) if record["status"] == "replied"]
    return Counter((each["scenario"], each["round"], each["turn"], each.get("step")) for each in replies)


def gold(outcome):
    """What each cell ended with."""
    folder = open_folder(Path(outcome["folder"]))
    return [folder.ledger.replies.conversation(cell).results["state"]["gold"] for cell in folder.plan.cells()]


@pytest.mark.parametrize("history", ["resend", "previous_response_id"])
def test_kills_within_tool_loops_and_rounds_change_no_state_or_draw(server, history):
    game(history)
    undisturbed = finish(out="calm")
    expected = conversations(server)
    server.log.clear()
    server.latency = 0.01
    dice = random.Random(history)
    for _ in range(KILLS):
        target = conversations(server).total() + dice.randint(3, CALLS // (KILLS + 1))
        with start(*EXECUTE, "--concurrency", 2) as process:
            server.wait_until(lambda t=target: conversations(server).total() >= t or process.poll() is not None)
            time.sleep(dice.uniform(0, 0.015))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    outcome = finish()
    assert (gold(outcome), outcome["deviations"]) == (gold(undisturbed), [])
    assert conversations(server).keys() == expected.keys()
    assert conversations(server).total() <= CALLS + 2 * KILLS
    assert Counter(places().values()) == {1: CALLS}


def test_a_pause_at_every_call_of_a_cell_gives_the_same_conversation(server):
    write_protocol(GAME.replace("HISTORY", "resend").replace(", {id: b}, {id: c}, {id: d}", ""))
    undisturbed = finish(out="calm")
    for _ in range(CALLS // 4 - 1):
        with server.inject(faults.NO_QUOTA, when=in_game, after=1):
            pause()
    assert gold(finish()) == gold(undisturbed)
    assert set(conversations(server).values()) == {2}


def test_batches_and_shards_give_a_direct_runs_conversations(server):
    game()
    direct = finish(out="direct")
    assert gold(finish("--batch")) == gold(direct)
    for number in (1, 2):
        cli("execute", "study.yaml", "--yes", "--shard", f"{number}/2", "--out", f"shard{number}")
    assert gold(cli("merge", "shard1", "shard2", "--out", "merged", "--json").json) == gold(direct)
    cli("verify", "merged")
    assert Counter(conversations(server).values()) == {3: CALLS}


def test_a_partners_failures_are_its_own(server):
    game()
    with server.inject(faults.MODEL_NOT_FOUND, when=lambda seen: seen.model == "other"):
        assert pause()["message"].startswith("partner rival at ")
    with server.inject(faults.unsupported("max_output_tokens"), when=lambda seen: seen.model == "other"):
        assert "--request rival:max_output_tokens=" in pause()["fix"]
    server.inject(faults.POLICY_BLOCK, when=lambda seen: seen.model == "other" and "Game a, round 2" in seen.last)
    finish()
    [error] = [record for record in records("run") if record["status"] == "error"]
    assert (error["role"], error["participant"], error["round"]) == ("partner", "rival", 2)


def test_the_estimate_has_the_least_and_the_most_of_each_participant(server):
    subject, rival = resbench.load(game()).plan().estimates
    assert (subject.least_calls, subject.calls, rival.least_calls, rival.calls) == (12, 120, 12, 12)
    assert 0 < subject.least_cost < subject.cost / 10
    assert rival.least_cost == pytest.approx(rival.cost)


def test_tool_calls_are_recorded_although_none_was_offered(server):
    game()
    server.responder = lambda seen: Reply("J", calls=(("escape", {"to": "x"}),)) if seen.model == "other" else "J"
    finish()
    parts = [record["parts"][-1] for record in records("run") if record["turn"] == "theirs"]
    assert {(part["type"], part["name"]) for part in parts} == {("tool_call", "escape")}


@pytest.mark.parametrize("model", ["gpt-5.6-luna", "anthropic/claude", "google/gemini"])
def test_an_image_is_stored_once(server, monkeypatch, model):
    for name, value in (server.env("anthropic") | server.env("google")).items():
        monkeypatch.setenv(name, value)
    picture = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;" + bytes(100_000)
    Path("dot.gif").write_bytes(picture)
    prompt = '"Game {{ scenario.id }}, round {{ round.number }}, gold {{ state.gold }}."'
    write_protocol(GAME.replace("HISTORY", "resend").replace(prompt, f"[{{image: dot.gif}}, {prompt}]"))
    finish("--model", model)
    assert max(len(call.conversation.images) for call in server.calls) == 3
    assert Path("run/records.jsonl").stat().st_size < len(picture)
    assert [path.name for path in Path("run").rglob("*") if path.is_file() and path.read_bytes() == picture] == [
        "dot.gif"
    ]
