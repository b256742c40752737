"""The loopback server's model: one responder behind every API, with a limit, a cache and stored responses."""

from dataclasses import replace

from tests.support import faults
from tests.support.apis import anthropic, gemini, openai
from tests.support.calls import CHAT, COMPLETION, GEMINI, MESSAGES, RESPONSES, Answer, Reply, count_input, tokens_of

APIS = {
    RESPONSES: openai.Responses(),
    CHAT: openai.Chat(),
    COMPLETION: openai.Completion(),
    MESSAGES: anthropic.Messages(),
    GEMINI: gemini.Gemini(),
}


class ModelApi:
    def __init__(self, respond):
        self._respond = respond
        self._prefixes = set()
        self.stored = {}  # response id: its conversation, reply included

    def read(self, call):
        """Work out the conversation that a faithful server would show the model."""
        call.settings = dict(call.body)
        APIS[call.endpoint].read(call)
        if call.parent:
            call.inherited = self.stored.get(call.parent)

    def answer(self, call):
        api = APIS[call.endpoint]
        if error := _objection(call, api):
            return error(call)
        conversation = call.conversation
        reply = self._respond(conversation)
        reply, call.output_tokens = _fit(reply if isinstance(reply, Reply) else Reply(reply), api.limit(call))
        call.reply, call.input_tokens = reply, count_input(conversation.messages)
        if isinstance(reply.usage, tuple):
            call.input_tokens, call.output_tokens = reply.usage
        body = api.write(call, min(self._cached_tokens(conversation), call.input_tokens))
        if call.endpoint == RESPONSES and body["store"]:
            # `instructions` never carry over.
            self.stored[body["id"]] = (*call.inherited, *call.sent, *openai.messages_in(body["output"]))
        return Answer(200, body)

    def _cached_tokens(self, conversation):
        """The longest run of opening messages seen before, if it has 1,024 tokens, in steps of 128."""
        cached = 0
        for end in range(1, len(conversation.messages) + 1):
            prefix = conversation.messages[:end]
            if (size := count_input(prefix)) >= 1024:
                if (conversation.model, prefix) in self._prefixes:
                    cached = size // 128 * 128
                self._prefixes.add((conversation.model, prefix))
        return cached


def _objection(call, api):
    """The error that the service would give this request, if any."""
    if not call.model or not call.sent:
        return faults.Error(400, "A model and a message are required.", "missing_required_parameter")
    if not isinstance(api.limit(call), int | None):
        return faults.invalid_type()
    if call.strict and (error := api.objection(call)):
        return error
    return faults.PARENT_NOT_FOUND if call.inherited is None else None


def _fit(reply, limit):
    """The reply within the output limit, and the tokens that it bills."""
    tokens = tokens_of(reply.refusal or reply.text)
    reply = replace(reply, reasoning=reply.reasoning or len(tokens_of(reply.thinking)))
    before = reply.reasoning + len(reply.calls) + sum(len(tokens_of(text)) for text in reply.commentary)
    if limit is None or (before + len(tokens) <= limit and not reply.truncated):
        return reply, before + len(tokens)
    text = reply.text and ("".join(tokens[: max(limit - before, 0)]) or None)
    return replace(reply, text=text, truncated=True, reasoning=min(reply.reasoning, limit)), limit
