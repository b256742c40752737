"""What a model is shown besides text: images, an opening, a prefill, fresh turns and settings."""

import base64
import json
from pathlib import Path

import pytest
from PIL import Image

import resbench
from tests.conversations.studies import execute, in_turn, metrics, scenarios, seen, study, study_calls
from tests.language.studies import refusal
from tests.support.product import cli, write_protocol, write_table

LOOK = """
scenarios: {rows: [{id: s1, picture: red.png}, {id: s2, picture: red.png}]}
conditions: {shown: {}, hidden: {}}
presentation:
  turns:
    - name: look
      prompt:
        - image: "{% if condition.name == 'shown' %}{{ scenario.picture }}{% endif %}"
        - Which colour?
"""


def picture(name="red.png", colour="red", size=(8, 8), **options):
    Image.new("RGB", size, colour).save(name, **options)
    return Path(name).read_bytes()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF"])
def test_an_image_is_sent_as_it_is_and_stored_once(server, kind):
    data = picture(format=kind)
    execute(study(LOOK))
    assert [call.conversation.images for call in study_calls(server)] == [(data,), (data,), (), ()]
    assert f"data:image/{kind.lower()};" in json.dumps(study_calls(server)[0].body)
    stored = [path for path in Path("run").rglob("*") if path.is_file() and path.read_bytes() == data]
    assert len(stored) == 1
    assert base64.b64encode(data).decode() not in Path("run/records.jsonl").read_text()
    Path("red.png").unlink()
    cli("verify", "run")


def test_an_edited_image_breaks_the_lock_and_shows_in_diff():
    picture()
    cli("freeze", write_protocol(study(LOOK)))
    picture(colour="blue")
    outcome = cli("validate", "study.yaml", code=1)
    assert "images of turn look" in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: None, "there is no file red.png"),
        (lambda: Path("red.png").write_text("<svg/>"), "not a whole PNG, JPEG, WebP or GIF"),
        (lambda: picture(format="BMP"), "not a whole PNG, JPEG, WebP or GIF"),
        (lambda: Path("red.png").write_bytes(picture()[:-20]), "not a whole PNG, JPEG, WebP or GIF"),
        (lambda: picture(size=(8001, 1)), "past the limit of 8,000 pixels"),
        (lambda: Path("red.png").write_bytes(picture() + bytes(5_000_000)), "past the limit of 5 MB"),
    ],
)
def test_a_bad_image_is_refused_at_its_line(make, message):
    make()
    assert message in refusal(study(LOOK))


def test_a_loop_may_show_an_image_for_each_item(server):
    images = [picture("red.png"), picture("blue.png", "blue")]
    content = study(
        """
        presentation:
          turns:
            - name: trial
              each: [red, blue]
              turns: [{name: look, prompt: [{image: "{{ trial.item }}.png"}], fresh: true}]
        """
    )
    execute(content)
    assert [call.conversation.images for call in study_calls(server)] == [(images[0],), (images[1],)]


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "user", "text": "Hi"}, {"role": "assistant", "content": "Yes"}, {"role": "user", "content": "So?"}],
        [{"type": "human", "content": "Hi"}, {"type": "ai", "content": "Yes"}, {"type": "Human", "content": "So?"}],
        [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes"}, {"from": "human", "value": "So?"}],
    ],
)  # fmt: skip
@pytest.mark.parametrize("in_a_table", [False, True])
def test_an_opening_takes_the_usual_shapes(server, messages, in_a_table):
    source = {"rows": [{"id": "s1", "messages": messages}]}
    if in_a_table:
        source = {"file": write_table("chats.csv", [["id", "messages"], ["s1", json.dumps(messages)]])}
    presentation = {"system": "Be kind.", "opening": "scenario.messages", "turns": [{"name": "answer_it"}]}
    execute(study("{}", scenarios=source, presentation=presentation))
    assert seen(server) == [[("system", "Be kind."), ("user", "Hi"), ("assistant", "Yes"), ("user", "So?")]]
    cli("verify", "run")


def test_a_fresh_turn_sees_only_the_system_message_and_leaves_no_history(server):
    content = study(
        """
        presentation:
          system: Rules.
          opening: [{role: user, content: Hi}, {role: assistant, content: Hello}]
          turns:
            - {name: first, prompt: One}
            - {name: aside, prompt: Two, fresh: true}
            - {name: third, prompt: Three}
        """
    )
    execute(content)
    assert [[text for _, text in messages] for messages in seen(server)[1:]] == [
        ["Rules.", "Two"],
        ["Rules.", "Hi", "Hello", "One", "OK", "Three"],
    ]


def test_a_prefill_is_in_the_text_and_the_history_but_is_not_parsed(server, monkeypatch):
    for name, value in server.env("anthropic").items():
        monkeypatch.setenv(name, value)
    content = study(
        """
        models: [anthropic/claude-haiku-4-5]
        request: {max_tokens: 20}
        presentation:
          turns:
            - {name: pick, prompt: "RED or BLUE?", prefill: "Not RED but", answer: {choice: [RED, BLUE]}}
            - {name: why, prompt: "Why?"}
        metrics:
          blue: {count: cell.pick.answer == 'BLUE' and cell.pick.text == 'Not RED but BLUE'}
        """
    )
    server.responder = in_turn(" BLUE", "Because.")
    assert metrics(execute(content)) == {"blue": 1}
    assert study_calls(server)[0].conversation.prefill == "Not RED but"
    assert seen(server)[1][1] == ("assistant", "Not RED but BLUE")
    cli("verify", "run")


def test_settings_are_laid_over_the_request_for_the_subject_alone(server):
    content = study(
        """
        request: {temperature: 1, top_p: 0.9}
        judges: [gpt-5.6-terra]
        repeats: 2
        conditions: {cold: {heat: 0.2}, usual: {heat: 0}}
        presentation:
          settings: {temperature: condition.heat if condition.heat > 0}
          turns:
            - {name: first, prompt: One}
            - {name: second, prompt: Two, settings: {top_p: repeat / 10}}
            - {name: verdict, prompt: Three, judge: gpt-5.6-terra}
        """
    )
    execute(content)
    sent = {(call.conversation.last, call.body["temperature"], call.body["top_p"]) for call in study_calls(server)}
    assert sent == {
        ("One", 0.2, 0.9), ("Two", 0.2, 0.1), ("Two", 0.2, 0.2), ("One", 1, 0.9), ("Two", 1, 0.1), ("Two", 1, 0.2),
        ("Three", 1, 0.9),
    }  # fmt: skip
    cli("verify", "run")


SEEDED = """
models: [lab/small]
request: {seed: 5}
presentation:
  turns: [{name: toss, prompt: "{{ options | join }}?", answer: {choice: "['H', 'T'] | rotated"}}]
"""


def test_a_fixed_seed_is_refused_only_where_two_repeats_would_be_one_draw():
    resbench.load(write_protocol(study(SEEDED, repeats=2)))
    assert "repeats 1 and 3 would send 'small' the same request" in refusal(study(SEEDED, repeats=3))
    varied = study(SEEDED, repeats=40)
    varied["presentation"]["settings"] = {"seed": "repeat"}
    resbench.load(write_protocol(varied))
    varied["presentation"]["settings"] = {"seed": "repeat % 4"}
    assert "settings: {seed: repeat}" in refusal(varied)


def test_a_latin_order_can_be_balanced_within_a_field():
    rows = [{"id": f"s{number}", "level": "abcd"[number % 4]} for number in range(64)]
    content = study("conditions: {w: {}, x: {}, y: {}, z: {}}", scenarios={"rows": rows})
    content["presentation"]["system"] = "{{ condition.name }}"

    def firsts(order):
        cells = list(resbench.load(write_protocol(content | {"order": order})).plan().cells())[::4]
        return sorted(cell["condition"] for cell in cells if int(cell["scenario"][1:]) % 4 == 0)

    assert firsts("latin") == ["w"] * 16
    assert firsts({"latin": ["level"]}) == sorted("wxyz" * 4)


def test_options_that_python_holds_equal_are_not_mixed_up(server):
    rows = [{"id": "numbers", "options": [1, 0]}, {"id": "flags", "options": [True, False]}]
    turn = {"name": "pick", "prompt": "{{ options | tojson }}", "answer": {"choice": "scenario.options"}}
    execute(study("{}", scenarios={"rows": rows}, presentation={"turns": [turn]}))
    assert [messages[-1][1] for messages in seen(server)] == ["[1, 0]", "[true, false]"]


def test_a_judge_has_its_own_system_message(server):
    content = study(
        """
        judges: [{name: critic, model: gpt-5.6-terra, system: "You judge {{ scenario.id }}."}]
        presentation:
          system: Secret.
          turns: [{name: first, prompt: One}, {name: verdict, prompt: "{{ cell.first.text }}", judge: critic}]
        """,
        scenarios=scenarios(1),
    )
    execute(content)
    assert seen(server)[-1] == [("system", "You judge s0."), ("user", "OK")]
