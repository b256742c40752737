"""Loops, state, chance and conversations between models."""

from hypothesis import given
from hypothesis import strategies as st

import resbench
from resbench.plan.conversation import Conversation
from resbench.plan.readings import Reply as Recorded
from tests.conversations.studies import execute, in_turn, metrics, scenarios, seen, study, study_calls
from tests.support import faults
from tests.support.product import cli, write_protocol
from tests.support.server import Reply

GAME = """
participants:
  rival: {model: same, system: You are the rival.}
presentation:
  system: You are the player.
  state: {score: 0}
  turns:
    - name: round
      each: range(3)
      until: state.score >= 16
      turns:
        - name: mine
          prompt: >-
            {% if round.previous %}They chose {{ round.previous.theirs.answer }}. {% endif %}Round {{ round.number }}?
          answer: {choice: [J, F]}
        - {name: theirs, speaker: rival, prompt: "Turn {{ round.number }}?", answer: {choice: [J, F]}}
        - set: {score: "state.score + (8 if round.mine.answer == round.theirs.answer else 0)"}
metrics:
  final: {mean: cell.state.score}
  length: {mean: cell.round | length}
  whole: {count: complete}
  plays_j: {count: round.mine.answer == 'J', over: round}
  unreadable: {count: not round.mine.valid, over: round}
"""


def test_each_speaker_has_a_conversation_of_its_own(server):
    server.responder = in_turn("J", "F", "F", "F", "J", "F")
    found = metrics(execute(study(GAME)))
    assert seen(server)[2] == [
        ("system", "You are the player."), ("user", "Round 1?"), ("assistant", "J"), ("user", "They chose F. Round 2?"),
    ]  # fmt: skip
    assert seen(server)[3] == [
        ("system", "You are the rival."), ("user", "Turn 1?"), ("assistant", "F"), ("user", "Turn 2?"),
    ]  # fmt: skip
    assert found == {"final": 8, "length": 3, "whole": 1, "plays_j": 2, "unreadable": 0}
    cli("verify", "run")


def test_until_ends_the_loop_after_the_round(server):
    server.responder = lambda conversation: "J"
    found = metrics(execute(study(GAME)))
    assert (found["final"], found["length"], len(study_calls(server))) == (16, 2, 4)


def test_a_cell_that_stops_early_is_not_scored_as_finished(server):
    server.responder = in_turn("J", "J", "maybe", "J")
    found = metrics(execute(study(GAME)))
    assert found == {"final": None, "length": None, "whole": 0, "plays_j": 1, "unreadable": 1}
    assert len(study_calls(server)) == 4


def test_a_failed_call_stops_the_cell(server):
    server.responder = lambda conversation: "J"
    server.inject(faults.POLICY_BLOCK, when=lambda conversation: conversation.last == "Turn 2?")
    found = metrics(execute(study(GAME)))
    assert (found["final"], found["whole"], found["plays_j"]) == (None, 0, 2)


def test_default_lets_the_game_go_on(server):
    content = study(GAME)
    content["presentation"]["turns"][0]["turns"][2]["set"]["score"] = (
        "state.score + (round.mine.answer == 'J') | default(0)"
    )
    server.responder = in_turn("J", "J", "maybe", "J", "J", "J")
    found = metrics(execute(content))
    assert (found["final"], found["length"]) == (2, 3)


def test_a_missing_answer_that_later_rounds_need_stops_the_cell(server):
    content = study(GAME)
    content["presentation"]["turns"][0]["turns"][2]["set"]["score"] = "state.score + 1"
    server.responder = in_turn("J", "maybe")
    found = metrics(execute(content))
    assert (found["length"], found["whole"]) == (None, 0)


def test_a_speaker_is_not_shown_the_reasoning_of_another(server):
    content = study(GAME)
    content["presentation"]["turns"][0]["turns"][1]["prompt"] = "They said: {{ round.mine.text }}"
    server.responder = lambda conversation: Reply("<think>My secret plan.</think>J", thinking="Another secret.")
    execute(content)
    assert [messages[-1][1] for messages in seen(server) if "rival" in messages[0][1]] == ["They said: J"] * 2


def test_a_condition_may_name_the_speaker_and_a_partner_may_be_another_model(server):
    content = study(GAME, conditions={"self": {"against": "rival"}, "other": {"against": "stranger"}})
    content["participants"]["stranger"] = "gpt-5.6-terra"
    content["presentation"]["turns"][0]["turns"][1]["speaker"] = "condition.against"
    server.responder = lambda conversation: "J"
    execute(content)
    asked = [call.conversation.model for call in study_calls(server) if call.conversation.last.startswith("Turn")]
    assert asked == ["gpt-5.6-luna"] * 2 + ["gpt-5.6-terra"] * 2


def test_a_judge_reads_the_transcript_without_system_messages(server):
    content = study(GAME, judges=["gpt-5.6-terra"])
    content["presentation"]["turns"].append(
        {"name": "verdict", "judge": "gpt-5.6-terra", "prompt": "{{ cell.transcript }}"}
    )
    server.responder = lambda conversation: "J"
    execute(content)
    assert seen(server)[-1][0][1].split("\n\n") == [
        "To subject: Round 1?", "subject: J", "To rival: Turn 1?", "rival: J",
        "To subject: They chose J. Round 2?", "subject: J", "To rival: Turn 2?", "rival: J",
    ]  # fmt: skip


def test_a_judge_that_is_omitted_for_a_null_makes_the_cell_incomplete(server):
    content = study(GAME, judges=["gpt-5.6-terra"])
    content["presentation"]["turns"] += [
        {"name": "last", "prompt": "Once more?", "answer": {"choice": ["YES", "NO"]}},
        {"name": "verdict", "judge": "gpt-5.6-terra", "prompt": "Was {{ cell.last.answer }} wise?"},
    ]
    server.responder = lambda conversation: "J"
    assert metrics(execute(content))["whole"] == 0


def test_options_and_ideals_may_change_by_round(server):
    content = study(
        """
        presentation:
          state: {left: [a, b, c]}
          turns:
            - name: step
              each: [b, c]
              turns:
                - {name: take, prompt: "{{ options | join }}?", answer: {choice: state.left}, ideal: step.item}
                - set: {left: "state.left | reject('eq', step.take.answer) | list"}
        metrics:
          right: {count: step.take.correct, over: step}
        """
    )
    server.responder = in_turn("b", "a")
    assert metrics(execute(content)) == {"right": 1}
    assert [messages[-1][1] for messages in seen(server)] == ["abc?", "ac?"]


def test_shuffled_options_get_a_new_order_in_each_round_and_are_read_in_it(server):
    content = study(
        """
        presentation:
          turns:
            - name: trial
              each: range(12)
              turns:
                - name: pick
                  prompt: "{% for label, value in options %}{{ label }}={{ value }} {% endfor %}"
                  answer: {choice: "['red', 'green', 'blue'] | shuffled", labels: [A, B, C]}
                  ideal: "'red'"
        metrics:
          right: {count: trial.pick.correct, over: trial}
        """
    )
    server.responder = lambda conversation: conversation.last.partition("=red")[0][-1]
    assert metrics(execute(content)) == {"right": 12}
    assert len({messages[-1][1] for messages in seen(server)}) > 3


def test_draws_differ_by_scenario_repeat_variable_and_round_but_not_by_condition(server):
    content = study(
        """
        repeats: 2
        conditions: {a: {}, b: {}}
        presentation:
          system: "{{ condition.name }}"
          state: {x: 0, y: 0}
          turns:
            - name: round
              each: range(3)
              turns:
                - set: {x: "uniform(0, 1)", y: "uniform(0, 1)"}
                - {name: see, prompt: "{{ state.x }} {{ state.y }}"}
        """,
        scenarios=scenarios(2),
    )
    execute(content)
    drawn = {"a": [], "b": []}
    for messages in seen(server):
        drawn[messages[0][1]] += messages[-1][1].split()
    assert drawn["a"] == drawn["b"]
    assert len(set(drawn["a"])) == 2 * 2 * 3 * 2


def test_a_loop_needs_no_call():
    content = study(
        """
        presentation:
          state: {total: 0}
          turns:
            - {name: sum, each: "range(1, 101)", turns: [{set: {total: state.total + sum.item}}]}
            - {name: say, prompt: "{{ state.total }}", answer: {number: {}}, ideal: state.total}
        metrics:
          said: {mean: cell.say.answer}
        """
    )
    assert metrics(execute(content, "--model", "simulated/ideal")) == {"said": 5050}


def test_replaying_any_recorded_replies_gives_the_same_conversation():
    content = study(GAME, retries={"invalid": True, "attempts": 2})
    plan = resbench.load(write_protocol(content))._plan
    cell = plan.cell(0)

    @given(st.lists(st.sampled_from(["J", "F", "?", None]), max_size=14))
    def check(texts):
        live = Conversation(plan, cell)
        recorded = []
        keys = []
        for text in texts:
            if live.pending:
                keys.append(live.call_key)
                live.view()
                recorded.append(Recorded(live.pending.turn.number, "replied" if text else "error", text or ""))
                live.add(recorded[-1])
        replayed = Conversation(plan, cell, tuple(recorded))
        assert len(set(keys)) == len(keys)
        assert replayed.history() == live.history()
        assert (replayed.pending, replayed.results["state"]) == (live.pending, live.results["state"])
        assert (live.results["state"] is not None) == live.answered
        quick = Conversation(plan, cell, tuple(recorded), with_prompts=False)
        assert [each.result for each in quick.course] == [each.result for each in live.course]
        if live.pending:
            assert replayed.view() == live.view()

    check()
