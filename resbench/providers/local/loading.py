"""Loads a model from the Hugging Face Hub or a folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import logging
from transformers.utils.hub import cached_file, extract_commit_hash

from resbench.providers.local.jobs import LocalModelError
from resbench.providers.local.kernels import use_onednn


@dataclass(frozen=True)
class Loaded:
    """A model on its device, with what turns text and images into its input."""

    resolved: str  # its name, with the commit if it has one
    model: Any
    tokenizer: Any
    processor: Any  # None for a model that reads only text
    stops: list[int]  # the tokens that end a reply


def load(name: str, revision: str | None, dtype: str | None) -> Loaded:
    """Never runs code that comes with a model. The default precision is float32 on a CPU, else the model's own."""
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    device = _best_device()
    try:
        commit = None
        if not Path(name).is_dir():
            commit = extract_commit_hash(cached_file(name, "config.json", revision=revision), None)
        model, tokenizer, processor = _load_parts(name, commit or revision, dtype or _default_dtype(device))
    except Exception as error:  # the hub, the tokenizers and the weight formats share no error type
        at = f" at revision {revision}" if revision else ""
        cause = str(error).strip().partition("\n")[0]
        fix = (
            "name a text-generating model on the Hugging Face Hub (owner/name) or a folder that holds one. Its first "
            "use needs a network, a gated one needs HF_TOKEN, and one that brings its own code is never run"
        )
        raise LocalModelError(f"cannot load the model {name}{at} ({cause})", fix) from error
    stops = _stop_tokens(name, model, tokenizer)
    # A model's own defaults (sampling, repetition penalty) would be settings that the protocol never declared.
    model.generation_config = transformers.GenerationConfig(  # type: ignore[no-untyped-call]
        eos_token_id=stops, pad_token_id=stops[0]
    )
    use_onednn(model.to(device))
    return Loaded(f"{name}@{commit}" if commit else name, model, tokenizer, processor, stops)


def _load_parts(name: str, revision: str | None, dtype: str) -> tuple[Any, Any, Any]:
    source: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **source)
    sees = hasattr(config, "vision_config")
    model_class = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    # The weights come first: memory peaks while they are converted.
    model = model_class.from_pretrained(name, dtype=dtype, **source)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
    if not sees:
        return model, tokenizer, None
    try:
        processor = transformers.AutoProcessor.from_pretrained(name, **source)  # type: ignore[no-untyped-call]
    except ImportError:  # it needs torchvision, which a study without images can do without
        return model, tokenizer, None
    tokenizer.chat_template = processor.chat_template or tokenizer.chat_template
    return model, tokenizer, processor


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _default_dtype(device: str) -> str:
    return "float32" if device == "cpu" else "auto"


def _stop_tokens(name: str, model: Any, tokenizer: Any) -> list[int]:
    declared = model.generation_config.eos_token_id
    stops = {*(declared if isinstance(declared, list) else [declared]), tokenizer.eos_token_id} - {None}
    if not stops:
        raise LocalModelError(
            f"{name} has no token that ends a reply", "set eos_token_id in its generation_config.json"
        )
    return sorted(stops)
