"""A server that drops part of a conversation is caught by its own count, and no faithful one is."""

import pytest

from tests.runs.steps import APIS, CHAT, assert_perfect, finish, in_study, pause, replies, study
from tests.support import quirks
from tests.support.calls import count_input
from tests.support.product import obedient, records, small_protocol
from tests.support.server import Reply


def long_study(words=120, system=True, **changes):
    def turns(usual):
        return [*({"name": f"t{n}", "prompt": f"{'some word ' * (words // 2)}Say {n}"} for n in range(4)), usual[1]]

    presentation = small_protocol()["presentation"]
    if not system:
        del presentation["system"]
    return study(size=1, turns=turns, presentation=presentation, **changes)


def with_usage(change):
    def quirk(call, proceed):
        answer = proceed(call)
        change(call, answer.body["usage"])
        return answer

    return quirk


@pytest.mark.parametrize("system", [True, False])
@pytest.mark.parametrize("options", [(), ("--batch",)])
def test_dropped_messages_pause_and_their_replies_never_count(server, system, options):
    long_study(system=system, **CHAT)
    server.batches.finish_after_polls = 1
    with server.inject(quirks.fits_context(300)):
        for _ in range(2):
            why = pause(*options)
            assert (why["cause"], "OLLAMA_CONTEXT_LENGTH" in why["fix"]) == ("context", True)
            assert {record["turn"] for record in replies()} <= {"t0", "t1"}
    assert_perfect(finish(*options))


def test_one_prompt_that_is_cut_pauses(server):
    long_study(words=2000, system=False, **CHAT)
    server.responder = lambda seen: Reply(obedient(seen), usage=(min(count_input(seen.messages), 1024), 1))
    assert pause()["cause"] == "context"
    assert not replies()


def leaves_out_the_cache(call, usage):
    if call.conversation.turn > 1:
        cached = count_input(call.conversation.messages[:-1])
        name = "input_tokens" if "input_tokens" in usage else "prompt_tokens"
        usage[name] -= cached
        usage["total_tokens"] -= cached
        usage[f"{name}_details"] = {"cached_tokens": cached}


@pytest.mark.parametrize("api", APIS)
def test_cached_tokens_that_are_counted_apart_raise_no_alarm(server, api):
    long_study(**APIS[api])
    server.inject(with_usage(leaves_out_the_cache))
    assert_perfect(finish())
    assert len(records("run")) == 10


@pytest.mark.parametrize("api", APIS)
def test_reasoning_that_is_counted_once_and_then_stripped_raises_no_alarm(server, api):
    long_study(words=60, **APIS[api] | {"request": {}})

    def respond(seen):
        kept = 500 if seen.turn == 2 and in_study(seen) else 0
        return Reply(obedient(seen), usage=(count_input(seen.messages) + kept, 501))

    server.responder = respond
    assert_perfect(finish())
    assert len(records("run")) == 10


def test_reasoning_in_the_text_that_a_template_strips_raises_no_alarm(server):
    long_study(**CHAT | {"request": {}})

    def respond(seen):
        shown = [message._replace(text=message.text.split("</think>")[-1]) for message in seen.messages]
        return Reply(f"<think>{'so then ' * 200}</think>{obedient(seen)}", usage=(count_input(shown), 402))

    server.responder = respond
    assert_perfect(finish())


@pytest.mark.parametrize("system", [True, False])
@pytest.mark.parametrize("count", ["constant", "none", "uncached"])
def test_counts_that_mean_nothing_raise_no_alarm(server, system, count):
    long_study(system=system, **CHAT)
    cache = set()

    def respond(seen):
        fresh = [message for message in seen.messages if message not in cache]
        cache.update(fresh)
        return Reply(
            obedient(seen), usage={"constant": (10, 1), "none": None, "uncached": (count_input(fresh), 1)}[count]
        )

    server.responder = respond
    assert_perfect(finish())
