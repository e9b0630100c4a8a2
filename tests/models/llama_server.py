"""llama.cpp's server on a loopback port, running SmolLM2-360M-Instruct.

As a script, it serves until interrupted, for `evalkit judge wiki`: python tests/models/llama_server.py 8080
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
START_SECONDS = 300


def convert(target):
    """Write the publisher's safetensors to `target`, as the GGUF file that llama.cpp reads."""
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    def document(name):
        return json.loads(Path(hf_hub_download(MODEL, name)).read_text(encoding="utf-8"))

    config, tokenizer = document("config.json"), document("tokenizer.json")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in special else "NORMAL"] for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(document("tokenizer_config.json")["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        weights = (tensor.float() if tensor.ndim == 1 else tensor.half()).numpy()
        count = heads.get(name.split(".")[-2])
        if count:  # llama.cpp rotates neighbours, transformers halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextlib.contextmanager
def serving(port, *flags):
    """Run the server for the length of a `with` block, and give its URL."""
    program = shutil.which(os.environ.get("LLAMA_SERVER", "llama-server"))
    assert program, "Install llama.cpp, and put llama-server on PATH or name it in LLAMA_SERVER."
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        weights = Path(folder, "model.gguf")
        convert(weights)
        command = [program, "-m", weights, "--alias", MODEL, "--port", str(port), "-c", "2048", "-np", "1"]
        with subprocess.Popen([*command, *flags], stdout=log, stderr=log) as server:
            try:
                deadline = time.monotonic() + START_SECONDS
                while not is_ready(url):
                    assert server.poll() is None and time.monotonic() < deadline, Path(log.name).read_text()
                    time.sleep(0.2)
                yield url
            finally:
                server.kill()


def is_ready(url):
    """Say whether the server has loaded its model."""
    with contextlib.suppress(requests.ConnectionError):
        return requests.get(f"{url}/health", timeout=30).ok
    return False


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt), serving(*sys.argv[1:]) as address:
        print(f"{MODEL} is at {address}", flush=True)
        while True:
            time.sleep(60)
