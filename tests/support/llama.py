"""Real third-party servers for the tests: llama.cpp's `llama-server` and Ollama on loopback, with a small open model.

with llama_server() as url:  # http://127.0.0.1:PORT/v1; it serves one model, whatever name is asked for
    ...

Skip such a test unless `AVAILABLE`, or `HAS_OLLAMA`.
"""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from tests.support.processes import free_port, serving

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
AVAILABLE = bool(shutil.which("llama-server")) and all(map(find_spec, ("gguf", "torch", "transformers")))
HAS_OLLAMA = AVAILABLE and bool(shutil.which("ollama"))


def convert(source, target):
    """Write the Llama-shaped Hugging Face model in the folder `source` as a 16-bit GGUF file."""
    import gguf
    from safetensors.torch import load_file

    config, tokenizer, chat = (
        json.loads((source / f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in load_file(source / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates adjacent rows of a head; transformers rotates its two halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        weights = weights.half() if weights.ndim == 2 else weights.float()
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def model_file():
    """The model as GGUF, converted once per machine."""
    from huggingface_hub import snapshot_download

    target = Path(tempfile.gettempdir()) / f"resbench-tests-{MODEL.split('/')[1]}.gguf"
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            source = snapshot_download(MODEL, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"])
            convert(Path(source), target.with_suffix(".part"))
            target.with_suffix(".part").replace(target)
    return target


@contextmanager
def llama_server(*options, slots=4, context=2048):
    """Yield the base URL of a running server with `slots` parallel conversations of `context` tokens each."""
    command = ["llama-server", "--model", model_file(), "--alias", MODEL, "--offline", "--host", "127.0.0.1"]
    port = free_port()
    command += ["--port", port, "--parallel", slots, "--ctx-size", slots * context, *options]
    # The server also takes its options and a key from LLAMA_* variables.
    env = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    with serving(command, port, "/health", env) as url:
        yield url


@contextmanager
def ollama_server(folder, context):
    """Yield the base URL of an Ollama that keeps its files in `folder`, and has the model as "small"."""
    port = free_port()
    env = {name: value for name, value in os.environ.items() if not name.startswith("OLLAMA_")}
    env |= {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    env["OLLAMA_CONTEXT_LENGTH"] = str(context)
    recipe = folder / "Modelfile"
    recipe.write_text(f"FROM {model_file()}\nPARAMETER num_thread 1\n")
    with serving(["ollama", "serve"], port, "/api/version", env) as url:
        subprocess.run(["ollama", "create", "small", "--file", recipe], env=env, check=True, capture_output=True)
        yield url
