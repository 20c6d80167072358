"""A safetensors checkpoint of SmolLM2 or SmolLM3 as a GGUF file, without PyTorch."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from oxcart.core.cancellation import current_cancellation
from oxcart.core.events import Progress

_FAMILIES = {"llama": ("llama", "smollm", "SmolLM2"), "smollm3": ("smollm3", "llama-bpe", "SmolLM3")}
"""By `model_type`: llama.cpp's architecture, its name for how text is split, and the model's name."""


def convert(checkpoint: Path, target: Path, quantization: str) -> Iterator[Progress]:
    config = json.loads((checkpoint / "config.json").read_bytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    architecture, splitter, title = _FAMILIES[config["model_type"]]
    with closing(gguf.GGUFWriter(target, architecture)) as writer, ExitStack() as opened:
        writer.add_name(title)
        _describe(writer, config)
        add_tokenizer(writer, checkpoint, splitter)
        files = sorted(checkpoint.glob("model*.safetensors"))
        shards = [opened.enter_context(safe_open(file, "numpy")) for file in files]
        sources = {source: shard for shard in shards for source in shard.keys()}  # noqa: SIM118  (no mapping)
        for done, (source, tensors) in enumerate(sources.items()):
            current_cancellation().check()
            yield Progress(f"Converting to {quantization}", done, len(sources))
            name = names.get_name(source, try_suffixes=(".weight",))
            assert name is not None, source
            weight = tensors.get_tensor(source).astype(np.float32)
            if heads := rotary_heads.get(source.split(".")[-2]):
                weight = _pair_rotary_halves(weight, heads)
            if weight.ndim == 1:
                writer.add_tensor(name, weight)
                continue
            # The embedding doubles as the output layer, where four bits cost too much accuracy.
            stored = gguf.GGMLQuantizationType["Q8_0" if "embed_tokens" in source else quantization]
            writer.add_tensor(name, gguf.quants.quantize(weight, stored), raw_dtype=stored)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()


def add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, splitter: str = "smollm") -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    added = tokenizer["added_tokens"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    kinds = {token["content"]: "CONTROL" if token["special"] else "USER_DEFINED" for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType[kinds.get(token, "NORMAL")] for token in tokens])
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer, quiet=True)
    writer.add_add_bos_token(False)


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _pair_rotary_halves(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Hugging Face stores each head's rotary halves apart; llama.cpp wants them in pairs."""
    rows, columns = weight.shape
    return weight.reshape(heads, 2, rows // heads // 2, columns).swapaxes(1, 2).reshape(rows, columns)
