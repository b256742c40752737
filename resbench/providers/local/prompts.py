"""Turns a request into a local model's input, keeping the text of its messages as data, and tokens back into text."""

from __future__ import annotations

import io
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from resbench.adapters.apis.completion import plain_text
from resbench.answers.reasoning import CLOSING_TAGS, OPENING_TAGS
from resbench.providers.local import tool_calls
from resbench.providers.local.chat import ChatTemplate
from resbench.providers.local.jobs import Job, LocalModelError
from resbench.providers.local.loading import Loaded
from resbench.text import Json, canonical_json
from resbench.transcript import Image

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_TAKES_NO_SPACE = tuple(' \n\t([{"*`')
_MARK = uuid.uuid4().hex  # a text that no message holds


@dataclass(frozen=True)
class Prompt:
    """A request as the model sees it."""

    marked: str  # its text, with marks around whatever in a message looks like a control token
    tokens: list[int]
    gap: str  # what stands between it and an option
    tensors: dict[str, Any] = field(default_factory=dict)  # the model's other inputs, where there are images

    @property
    def text(self) -> str:
        """Its text."""
        return self.marked.replace(_MARK, "")


class Codec:
    """A model's tokenizer, chat template and image processor."""

    def __init__(self, loaded: Loaded) -> None:
        self._name = loaded.resolved.partition("@")[0]
        self._tokenizer = tokenizer = loaded.tokenizer
        self._processor = loaded.processor
        self._templates: dict[str, ChatTemplate] = {}
        controls = {number: token.content for number, token in tokenizer.added_tokens_decoder.items() if token.special}
        longest_first = sorted(controls.values(), key=len, reverse=True)
        self._control = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
        meaningful = " ".join([*OPENING_TAGS, *CLOSING_TAGS, *tool_calls.MARKS])
        self._unwritten = {number for number, text in controls.items() if text not in meaningful}

    def prompt(self, job: Job) -> Prompt:
        """Everything up to the first token that the model is to choose, the prefill included."""
        request = job.request
        if job.is_plain_text:
            marked = self._protect(plain_text(request))
            return Prompt(marked, self._plain_tokens(marked), _gap_after(marked))
        template = self._template(request.settings.get("chat_template_kwargs") or {})
        marked = template.render(request, self._protect)
        gap = template.gap
        if request.prefill:
            marked += gap + self._protect(request.prefill)
            gap = _gap_after(marked)
        images = [part for message in request.messages for part in message.parts if isinstance(part, Image)]
        if not images:
            return Prompt(marked, self._encode(marked), gap)
        tensors = self._process(marked, images, request.settings.get("processor_kwargs") or {})
        return Prompt(marked, tensors.pop("input_ids")[0].tolist(), gap, tensors)

    def options(self, prompt: Prompt, written: str, options: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        """The tokens of a prompt with the start of its reply, and the tokens of each option at that place."""
        kept = written.rstrip(" ")  # a space belongs to the token after it
        gap = written[len(kept) :] if written else prompt.gap
        before = prompt.marked + kept
        (lead,) = self._following(prompt.marked, [kept]) if kept else ([],)
        return prompt.tokens + lead, self._following(before, [gap + self._protect(option) for option in options])

    def decode(self, tokens: Sequence[int]) -> str:
        """The text of a reply. Of the control tokens it keeps those that mark reasoning and tool calls."""
        written = [token for token in tokens if token not in self._unwritten]
        return str(self._tokenizer.decode(written, clean_up_tokenization_spaces=False))

    def _template(self, arguments: Json) -> ChatTemplate:
        key = canonical_json(arguments)
        if key not in self._templates:
            self._templates[key] = ChatTemplate(self._name, self._tokenizer, arguments, self._processor is not None)
        return self._templates[key]

    def _plain_tokens(self, marked: str) -> list[int]:
        """Text starts with the start token if the tokenizer puts one there, and an empty text always does."""
        start = self._tokenizer.bos_token_id
        if not marked:
            return [self._tokenizer.eos_token_id if start is None else start]
        has_start = self._tokenizer.encode("text")[0] == start
        return [start] * has_start + self._encode(marked)

    def _process(self, marked: str, images: Sequence[Image], arguments: Json) -> dict[str, Any]:
        if self._processor is None:
            fix = "use a vision model; some of those also need the package torchvision"
            raise LocalModelError(f"{self._name} cannot read images", fix)
        import PIL.Image
        import PIL.ImageOps

        for argument in arguments:
            if not hasattr(self._processor.image_processor, argument):
                message = f"the image processor of {self._name} has no setting '{argument}'"
                raise LocalModelError(message, "correct it, or remove it from `processor_kwargs`")
        pictures = []
        for image in images:
            picture = PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(image.data))).convert("RGBA")
            pictures.append(
                PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
            )
        # A processor takes one text, so a message's <image> is kept from being one by a space of no width.
        text = re.sub(f"{_MARK}(.)(.*?){_MARK}", "\\1\u200b\\2", marked, flags=re.DOTALL)
        inputs = self._processor(
            text=[text], images=[pictures], add_special_tokens=False, return_tensors="pt", **arguments
        )
        return dict(inputs)

    def _following(self, before: str, texts: Sequence[str]) -> list[list[int]]:
        """The tokens of each text in its place, since some tokenizers put a space before text that stands alone."""
        known = self._encode(before)
        following = []
        for text in texts:
            whole = self._encode(before + text)
            keeps_its_tokens = len(whole) > len(known) and whole[: len(known)] == known
            following.append(whole[len(known) :] if keeps_its_tokens else self._encode(text))
        return following

    def _protect(self, text: str) -> str:
        """Puts marks around strings such as <|im_end|>, to tell them from the template's own."""
        return self._control.sub(rf"{_MARK}\g<0>{_MARK}", _LONE_SURROGATE.sub("\ufffd", text))

    def _encode(self, marked: str) -> list[int]:
        tokens: list[int] = []
        for index, piece in enumerate(marked.split(_MARK)):
            is_protected = index % 2 == 1
            tokens += self._tokenizer.encode(piece, add_special_tokens=False, split_special_tokens=is_protected)
        return tokens


def _gap_after(text: str) -> str:
    return "" if text.endswith(_TAKES_NO_SPACE) else " "
