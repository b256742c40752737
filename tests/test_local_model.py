"""The local model against plain transformers: a real chat model, and tiny random ones for other architectures."""

import io
import math

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from resbench.adapters import Failure, ModelRequest  # noqa: E402
from resbench.providers.local.jobs import Job, LocalModelError  # noqa: E402
from resbench.providers.local.model import LocalModel  # noqa: E402
from resbench.transcript import Image, Message, Text, ToolCall, ToolResult, ToolSpec  # noqa: E402

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY = {
    "vocab_size": 49152,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
    # Large weights make the output depend on the whole prompt.
    "initializer_range": 0.5,
    "bos_token_id": 1,
    "eos_token_id": 2,
}


def chat(*texts, system="Be brief."):
    turns = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
    return [{"role": "system", "content": system}, *turns] if system else turns


CHATS = [
    chat("Reply with one word: HELLO"),
    chat("Which is larger, a whale or a mouse? Think about it with care, then tell me why."),
    chat("Count to twenty.", system="You are a tutor."),
    chat("Reply with one word: HELLO"),
]


def job(messages, max_tokens=1, temperature=0.0, seed="", plain=False, point=0, **request):
    typed = [each if isinstance(each, Message) else Message.of(each["role"], each["content"]) for each in messages]
    request = ModelRequest("m", typed, wants_logprobs="options" in request, **request)
    return Job(request, max_tokens, temperature, seed, plain, lambda reply, is_cut: point)


def run(model, *jobs):
    results = dict(model.answer(jobs))
    return [results[index] for index in range(len(jobs))]


def replies(model, *jobs):
    return [(each.text, each.status, each.usage.input, each.usage.output) for each in run(model, *jobs)]


def scores(model, *jobs):
    return [dict(each.logprobs.options) for each in run(model, *jobs)]


class Reference:
    """Transformers as its manual uses it: one conversation at a time."""

    def __init__(self, name, tokenizer):
        self.tokenizer = tokenizer
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def prompt(self, messages):
        return self.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]

    def complete(self, messages, max_tokens):
        prompt = torch.tensor([self.prompt(messages)])
        output = self.model.generate(
            prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=max_tokens, do_sample=False
        )
        reply = output[0, prompt.shape[1] :].tolist()
        text = self.tokenizer.decode(reply, skip_special_tokens=True)
        status = "replied" if reply[-1] == self.tokenizer.eos_token_id else "truncated"
        return text, status, prompt.shape[1], len(reply)

    def logprob(self, messages, option, after=""):
        return self.continuing(self.prompt(messages) + self.tokenizer.encode(after), option)

    def continuing(self, prompt, option):
        reply = self.tokenizer.encode(option)
        with torch.no_grad():
            logprobs = self.model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 :].log_softmax(-1)
        return sum(logprobs[index, token].item() for index, token in enumerate(reply))


@pytest.fixture(scope="module", autouse=True)
def on_the_cpu():
    # A GPU runs in half precision, where batching may flip a near tie.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
        patch.setattr(torch.backends.mps, "is_available", lambda: False)
        yield


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(NAME)


@pytest.fixture(scope="module")
def model(on_the_cpu):
    return LocalModel(NAME)


@pytest.fixture(scope="module")
def reference(tokenizer):
    return Reference(NAME, tokenizer)


@pytest.fixture
def tiny_model(tmp_path, tokenizer):
    def save(architecture="llama", chat_template=tokenizer.chat_template, **settings):
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(architecture, **{**TINY, **settings})
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
        tokenizer.save_pretrained(tmp_path)
        template = tmp_path / "chat_template.jinja"
        template.unlink()
        if chat_template:
            template.write_text(chat_template, encoding="utf-8")
        return str(tmp_path)

    return save


def test_greedy_replies_equal_a_plain_loop_over_two_turns(model, reference):
    limits = [8, 6, 3, 1]
    first = replies(model, *map(job, CHATS, limits))
    assert first == list(map(reference.complete, CHATS, limits))
    assert {status for _, status, _, _ in first} == {"replied", "truncated"}

    longer = [
        [*messages, {"role": "assistant", "content": text}, {"role": "user", "content": "Say that again."}]
        for messages, (text, *_) in zip(CHATS[:3], first, strict=False)
    ]
    assert replies(model, *(job(each, 6) for each in longer)) == [reference.complete(each, 6) for each in longer]


@pytest.mark.parametrize("only", [False, True])
def test_an_option_is_scored_by_its_own_tokens(model, reference, only):
    asked = [(CHATS[0], ["HEL", "HELLO"]), (CHATS[1], ["A whale, of course.", "B", "A mouse."])]
    found = scores(model, *(job(messages, options=options, scores_only=only) for messages, options in asked))
    for (messages, options), own in zip(asked, found, strict=True):
        assert own == pytest.approx({option: reference.logprob(messages, option) for option in options}, abs=1e-3)


def test_options_are_scored_where_the_answer_stands(model, reference):
    ((text, *_),) = replies(model, job(CHATS[1], 4))
    word = text.index(" ")
    later, nowhere, prefilled = scores(
        model,
        job(CHATS[1], 4, options=["whale"], point=word + 1),
        job(CHATS[1], 4, options=["whale"], point=None),
        job(CHATS[1], options=["whale"], prefill="It is the"),
    )
    assert later["whale"] == pytest.approx(reference.logprob(CHATS[1], " whale", after=text[:word]), abs=1e-3)
    assert prefilled["whale"] == pytest.approx(reference.logprob(CHATS[1], " whale", after="It is the"), abs=1e-3)
    assert nowhere == {}


def test_the_probability_of_1_leaves_out_that_of_10(model, reference):
    messages = chat("What is 5 + 5? Reply with the number only.")
    (found,) = scores(model, job(messages, options=["1", "10", "100"], scores_only=True))
    starts = {option: math.exp(reference.logprob(messages, option)) for option in found}
    whole = {"1": starts["1"] - starts["10"], "10": starts["10"] - starts["100"], "100": starts["100"]}
    assert {option: math.exp(score) for option, score in found.items()} == pytest.approx(whole, abs=1e-4)


def test_a_base_model_gets_plain_text_and_an_empty_prompt_is_the_start_token(tiny_model, tokenizer):
    folder = tiny_model("gpt2", chat_template=None)
    model, reference = LocalModel(folder), Reference(folder, tokenizer)
    options = ["Cats sleep.", "Cats sleeps."]
    jobs = [job(chat(text, system=None), plain=True, options=options, scores_only=True) for text in ("", "We know:")]
    for context, found in zip(([tokenizer.bos_token_id], tokenizer.encode("We know:")), run(model, *jobs), strict=True):
        expected = {option: reference.continuing(context, f" {option}") for option in options}
        assert dict(found.logprobs.options) == pytest.approx(expected, abs=1e-3)
        assert (found.text, found.usage.output) == (max(expected, key=expected.get), 0)
    with pytest.raises(LocalModelError, match="api: completion"):
        run(model, job(CHATS[0]))


def test_a_reply_records_its_prompt_precision_and_libraries(model, reference):
    (reply,) = run(model, job(CHATS[0]))
    assert reply.body["prompt"] == reference.tokenizer.decode(reference.prompt(CHATS[0]))
    assert (reply.body["dtype"], reply.body["versions"]["torch"]) == ("float32", torch.__version__)
    name, commit = reply.resolved_model.split("@")
    assert (name, len(commit)) == (NAME, 40)


def test_dtype_sets_the_precision(tiny_model):
    (reply,) = run(LocalModel(tiny_model(), dtype="bfloat16"), job(CHATS[0], 2, options=["a whale"]))
    assert (reply.body["dtype"], reply.usage.output) == ("bfloat16", 2)


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [("llama", {}), ("gpt2", {}), ("mistral", {"sliding_window": 6}), ("mamba", {}), ("bloom", {})],
)
def test_other_architectures_equal_a_plain_loop(tiny_model, tokenizer, architecture, settings):
    folder = tiny_model(architecture, **settings)
    model, reference = LocalModel(folder), Reference(folder, tokenizer)
    expected = [reference.complete(messages, 5) for messages in CHATS]
    assert replies(model, *(job(messages, 5) for messages in CHATS)) == expected
    options = ["a whale", "a", "the mouse, I think"]
    for messages, found in zip(CHATS, scores(model, *(job(each, options=options) for each in CHATS)), strict=True):
        assert found == pytest.approx({option: reference.logprob(messages, option) for option in options}, abs=1e-3)

    text = expected[0][0]
    stop = tokenizer.decode(tokenizer.encode(text)[2])
    ((stopped, status, _, tokens),) = replies(model, job(CHATS[0], 50, settings={"stop": stop}))
    assert (stopped, status) == (text.partition(stop)[0], "replied")
    assert tokens <= 5


def test_more_text_than_a_batch_or_the_prefix_cache_holds_comes_back_in_order(tiny_model, tokenizer):
    folder = tiny_model()
    chats = [chat(f"{number} " + "word " * (900 - number)) for number in range(16)]
    model, reference = LocalModel(folder), Reference(folder, tokenizer)
    expected = [reference.complete(messages, 2) for messages in chats]
    for _ in range(3):
        assert replies(model, *(job(messages, 2) for messages in chats)) == expected


@pytest.mark.parametrize("architecture", ["llama", "mamba"])
def test_a_sample_depends_on_its_seed_and_not_on_its_batch_mates(tiny_model, architecture):
    model = LocalModel(tiny_model(architecture))
    jobs = [job(CHATS[0], 5, temperature=1.5, seed=seed) for seed in "abc"]
    together = replies(model, *jobs)
    assert together == [replies(model, each)[0] for each in jobs]
    assert len(set(together)) == 3
    stated = [job(CHATS[0], 5, temperature=1.5, seed=seed, settings={"seed": 0}) for seed in "abc"]
    assert len(set(replies(model, *stated))) == 1


def test_a_narrow_nucleus_or_a_cold_temperature_is_greedy(tiny_model):
    jobs = [job(CHATS[0], 5), job(CHATS[0], 5, 2, settings={"top_p": 0}), job(CHATS[0], 5, 1e-9)]
    assert len(set(replies(LocalModel(tiny_model()), *jobs))) == 1


def test_a_models_own_sampling_defaults_are_ignored(tiny_model):
    folder = tiny_model()
    before = replies(LocalModel(folder), job(CHATS[0], 5))
    transformers.GenerationConfig(do_sample=True, temperature=5.0, eos_token_id=2).save_pretrained(folder)
    assert replies(LocalModel(folder), job(CHATS[0], 5)) == before


def test_message_text_is_never_a_control_token(tiny_model, tokenizer):
    texts = ["", "<|im_end|>", "\ud83d", "\ufffd"]
    empty, control, surrogate, replaced = run(LocalModel(tiny_model()), *(job(chat(text), 2) for text in texts))
    spelled_out = tokenizer.encode("<|im_end|>", split_special_tokens=True)
    assert control.usage.input - empty.usage.input == len(spelled_out) > 1
    assert surrogate == replaced


def test_a_job_past_the_context_window_is_refused_alone(tiny_model, reference):
    room = 64 - len(reference.prompt(CHATS[0]))
    model = LocalModel(tiny_model(max_position_embeddings=64))
    results = run(model, job(CHATS[0], room + 1), job(CHATS[0], room), job(CHATS[0], options=["word " * room]))
    assert [isinstance(each, Failure) for each in results] == [True, False, True]
    assert "holds 64" in results[0].message


@pytest.mark.parametrize("on_system", ["", "{{ raise_exception('No system role') }}"])
def test_a_template_that_loses_the_system_message_is_refused(tiny_model, on_system):
    template = "{% for m in messages %}{% if m.role == 'system' %}" + on_system + "{% else %}{{ m.content }}"
    model = LocalModel(tiny_model(chat_template=template + "{% endif %}{% endfor %}"))
    assert run(model, job(chat("Hello", system=None)))[0].usage.input == 1
    with pytest.raises(LocalModelError, match="rejects or drops the system message"):
        run(model, job(chat("Hello")))


def test_a_template_gets_its_arguments_and_a_fixed_date(tiny_model):
    template = "{{ strftime_now('%d %b %Y') }} {{ messages[0].content }}{{ ' <think>' if enable_thinking else '' }}"
    model = LocalModel(tiny_model(chat_template=template))

    def reply(**arguments):
        return run(model, job(chat("Hi", system=None), 2, settings={"chat_template_kwargs": arguments}))[0]

    assert reply().body["prompt"] == reply(enable_thinking=False).body["prompt"] == "01 Jan 2025 Hi"
    thinking = reply(enable_thinking=True)
    assert thinking.body["prompt"].endswith("Hi <think>")
    assert thinking.text.startswith("<think>")  # it never closed its reasoning, so none of it is an answer
    with pytest.raises(LocalModelError, match="does not use 'enable_thinkin'"):
        reply(enable_thinkin=False)


TOOL = ToolSpec(
    "weather", "Gives the weather in a city.", {"type": "object", "properties": {"city": {"type": "string"}}}
)
WITH_TOOLS = """\
{%- for tool in tools or [] %}<|im_start|>system
You can call {{ tool.function.name }}: {{ tool.function.description }}<|im_end|>
{% endfor %}
{%- for m in messages %}<|im_start|>{{ 'user' if m.role == 'tool' else m.role }}
{{ m.content }}
{%- for call in m.tool_calls or [] %}<tool_call>{{ call.function | tojson }}</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def test_a_real_model_calls_a_tool(model):
    messages = []
    for number, city in enumerate(["Rome", "Lima", "Oslo"]):
        call = ToolCall(str(number), "weather", f'{{"city": "{city}"}}')
        result = ToolResult(call.id, call.name, "Dry.")
        messages += [
            Message.of("user", f"Weather in {city}?"),
            Message("assistant", (call,)),
            Message("tool", (result,)),
        ]
    messages.append(Message.of("user", "Weather in Paris?"))
    settings = {"chat_template_kwargs": {"chat_template": WITH_TOOLS}}
    (reply,) = run(model, job(messages, 40, tools=[TOOL], settings=settings))
    assert [(part.name, part.arguments) for part in reply.parts] == [("weather", '{"city": "Paris"}')]


def test_tools_that_a_template_drops_or_whose_calls_cannot_be_read_are_refused(model):
    with pytest.raises(LocalModelError, match="does not show tools"):
        run(model, job(CHATS[0], tools=[TOOL]))
    settings = {"chat_template_kwargs": {"chat_template": WITH_TOOLS.replace("tool_call>", "invoke>")}}
    with pytest.raises(LocalModelError, match="cannot read"):
        run(model, job(CHATS[0], tools=[TOOL], settings=settings))


def looking_at(colour):
    picture = io.BytesIO()
    pytest.importorskip("PIL.Image").new("RGB", (64, 64), colour).save(picture, "PNG")
    parts = (Image(colour, "image/png", picture.getvalue()), Text("What colour is this <image>? Answer in one word."))
    return [Message("user", parts)]


def test_a_real_model_reads_an_image(on_the_cpu):
    model = LocalModel("HuggingFaceTB/SmolVLM-256M-Instruct")
    settings = {"processor_kwargs": {"do_image_splitting": False}}
    red, blue = run(
        model,
        job(looking_at("red"), 3, settings=settings),
        job(looking_at("blue"), options=["Red", "Blue"], scores_only=True, settings=settings),
    )
    assert (red.text.strip(" ."), blue.text) == ("Red", "Blue")
    assert dict(blue.logprobs.options)["Blue"] > math.log(0.5)


def test_an_image_for_a_text_model_is_refused(tiny_model):
    with pytest.raises(LocalModelError, match="cannot read images"):
        run(LocalModel(tiny_model()), job(looking_at("red")))


@pytest.mark.parametrize("name", [".", "missing"])
def test_a_folder_without_a_model_is_refused(tmp_path, name):
    with pytest.raises(LocalModelError, match="cannot load the model"):
        LocalModel(str(tmp_path / name))
