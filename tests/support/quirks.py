"""How compatible servers depart from OpenAI. A quirk is a fault (see `faults`); a personality is a few of them."""

from collections import Counter
from dataclasses import replace
from functools import partial, reduce

from tests.support import faults
from tests.support.calls import RESPONSES, SYSTEM_ROLES, Message, count_input


def together(*parts):
    """One fault that applies all of these, the first outermost."""

    def combined(call, proceed):
        return reduce(lambda inner, part: partial(part, proceed=inner), reversed(parts), proceed)(call)

    return combined


def ignores(*settings):
    def quirk(call, proceed):
        call.settings = {name: value for name, value in call.settings.items() if name not in settings}
        return proceed(call)

    return quirk


def rejects(*settings, error=faults.unsupported):
    """Refuse a request that has any of these settings, with the fault `error(setting)`."""

    def quirk(call, proceed):
        found = [name for name in settings if call.settings.get(name) is not None]
        return error(found[0])(call, proceed) if found else proceed(call)

    return quirk


def rejects_chaining(error):
    return rejects("previous_response_id", error=lambda _: error)


def lenient(call, proceed):
    """Accepts unknown settings and small output limits, which OpenAI refuses."""
    call.strict = False
    return proceed(call)


def no_responses(call, proceed):
    return faults.NOT_FOUND(call) if call.endpoint == RESPONSES else proceed(call)


def pretends_to_chain(call, proceed):
    """Ignores `previous_response_id` but echoes it, so that only the token count tells."""
    call.inherited = ()
    return proceed(call)


def drops_system_when_chaining(call, proceed):
    call.inherited = call.inherited and _without_system(call.inherited)
    return proceed(call)


def drops_system(call, proceed):
    call.instructions, call.sent = (), _without_system(call.sent)
    return drops_system_when_chaining(call, proceed)


def adds_default_system(call, proceed):
    """As many chat templates do when there is no system message. Its tokens can mask one that was dropped."""
    if call.conversation.system is None:
        call.instructions = (Message("system", "You are a small model that answers whatever it is asked."),)
    return proceed(call)


def needs_item_type(call, proceed):
    items = call.settings.get("input")
    if isinstance(items, list) and any(item.get("role") == "assistant" and "type" not in item for item in items):
        return faults.Error(400, "Cannot determine type of 'item'", 400)(call)
    return proceed(call)


def hides_truncation(call, proceed):
    """In Responses only: the real servers do report it in Chat Completions."""
    answer = proceed(call)
    if call.reply and call.reply.truncated and call.endpoint == RESPONSES:
        answer.body |= {"status": "completed", "incomplete_details": None}
        for item in answer.body["output"]:
            item["status"] = "completed"
    return answer


def fits_context(tokens):
    """As Ollama does, drops the oldest messages but the system's until the conversation fits."""

    def quirk(call, proceed):
        while count_input(call.sent) > tokens and len(_without_system(call.sent)) > 1:
            oldest = call.sent.index(_without_system(call.sent)[0])
            call.sent = call.sent[:oldest] + call.sent[oldest + 1 :]
        return proceed(call)

    return quirk


def late_parents(misses=1):
    """Each parent response is "not found" the first `misses` times that it is named."""
    asked = Counter()

    def quirk(call, proceed):
        asked[call.parent] += 1
        return faults.PARENT_NOT_FOUND(call) if call.parent and asked[call.parent] <= misses else proceed(call)

    return quirk


def _without_system(messages):
    return tuple(message for message in messages if message.role not in SYSTEM_ROLES)


def _unknown_to_gemini(setting):
    return faults.listed_error(400, f'Invalid JSON payload received. Unknown name "{setting}": Cannot find field.')


ignores_chaining = together(ignores("previous_response_id"), pretends_to_chain)  # and echoes null
ignores_logprobs = ignores("logprobs", "top_logprobs", "include")
ignores_output_limit = ignores("max_output_tokens", "max_completion_tokens", "max_tokens")

ZERO_DATA_RETENTION = together(rejects_chaining(faults.ZERO_DATA_RETENTION), ignores("store"))
OLLAMA = together(lenient, ignores_chaining, hides_truncation, ignores("max_completion_tokens"))
VLLM = together(lenient, rejects_chaining(replace(faults.PARENT_NOT_FOUND, status=404, code=404)))
VLLM_WITH_STORE = together(lenient, drops_system_when_chaining)
LLAMA_CPP = together(
    lenient,
    rejects_chaining(faults.Error(400, "llama.cpp does not support 'previous_response_id'.", 400)),
    needs_item_type,
    hides_truncation,
    adds_default_system,
)
OPENROUTER = together(
    lenient, rejects_chaining(faults.Error(400, "This API is stateless: omit previous_response_id.", "invalid_prompt"))
)
# The Chat Completions APIs of these two:
ANTHROPIC = together(lenient, no_responses, ignores_logprobs)
GEMINI = together(lenient, no_responses, rejects("store", "seed", "logprobs", error=_unknown_to_gemini))
