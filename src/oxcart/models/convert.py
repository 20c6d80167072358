"""A safetensors checkpoint of SmolLM2, SmolLM3 or a BERT encoder as a GGUF file, without PyTorch."""

import base64
import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ModelError
from oxcart.core.events import Progress

_ROWS_AT_ONCE = 16_384
_FAMILIES = {"llama": ("llama", "smollm", "SmolLM2"), "smollm3": ("smollm3", "llama-bpe", "SmolLM3")}
"""By `model_type`: llama.cpp's architecture, its name for how text is split, and the model's name."""


def convert(checkpoint: Path, target: Path, quantization: str) -> Iterator[Progress]:
    config = json.loads((checkpoint / "config.json").read_bytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    architecture, splitter, title = _FAMILIES[config["model_type"]]
    with _writing(target, architecture, config) as writer, ExitStack() as opened:
        writer.add_name(title)
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
        writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
        _add_tokenizer(writer, checkpoint, splitter)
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


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, splitter: str) -> None:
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


@contextmanager
def _writing(
    target: Path, architecture: str, config: dict[str, Any], unused_positions: int = 0
) -> Iterator[gguf.GGUFWriter]:
    with closing(gguf.GGUFWriter(target, architecture)) as writer:
        writer.add_context_length(config["max_position_embeddings"] - unused_positions)
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(config["num_attention_heads"])
        yield writer
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()


def _pair_rotary_halves(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Hugging Face stores each head's rotary halves apart; llama.cpp wants them in pairs."""
    rows, columns = weight.shape
    return weight.reshape(heads, 2, rows // heads // 2, columns).swapaxes(1, 2).reshape(rows, columns)


def convert_encoder(checkpoint: Path, target: Path, quantization: str) -> Iterator[Progress]:
    try:
        yield from _convert_encoder(checkpoint, target, quantization)
    except (LookupError, ValueError, SafetensorError, gguf.quants.QuantError) as error:
        raise ModelError(f"{checkpoint} cannot be converted ({error!r}). Give a GGUF file.") from error


def _convert_encoder(checkpoint: Path, target: Path, quantization: str) -> Iterator[Progress]:
    config = json.loads((checkpoint / "config.json").read_bytes())
    if config.get("model_type") not in ("bert", "xlm-roberta"):
        raise ModelError(f"A model of type {config.get('model_type')} cannot be converted. Give a GGUF file.")
    pooling = json.loads((checkpoint / "1_Pooling/config.json").read_bytes())
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    # RoBERTa counts positions from after its padding token's id.
    first_position = config["pad_token_id"] + 1 if config["model_type"] == "xlm-roberta" else 0
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    stored = gguf.GGMLQuantizationType[quantization]
    with (
        _writing(target, "bert", config, first_position) as writer,
        safe_open(checkpoint / "model.safetensors", "numpy") as tensors,
    ):
        writer.add_layer_norm_eps(config["layer_norm_eps"])
        writer.add_token_type_count(config["type_vocab_size"])
        writer.add_causal_attention(False)
        writer.add_pooling_type(gguf.PoolingType["CLS" if pooling["pooling_mode_cls_token"] else "MEAN"])
        _add_encoder_tokenizer(writer, tokenizer)
        sources = tensors.keys()
        for done, source in enumerate(sources):
            current_cancellation().check()
            yield Progress(f"Converting to {quantization}", done, len(sources))
            name = names.get_name(source, try_suffixes=(".weight", ".bias"))
            if name is None or source.startswith("pooler."):
                continue
            weight = tensors.get_tensor(source)
            if name.startswith("position_embd"):
                weight = weight[first_position:]
            elif name == "token_embd.weight":
                weight = weight[: len(tokenizer["model"]["vocab"])]
            if weight.ndim == 1 or name.startswith(("position_embd", "token_types")):
                writer.add_tensor(name, weight.astype(np.float32))
                continue
            parts = np.split(weight, range(_ROWS_AT_ONCE, len(weight), _ROWS_AT_ONCE))
            quantized = [gguf.quants.quantize(part.astype(np.float32), stored) for part in parts]
            writer.add_tensor(name, np.concatenate(quantized), raw_dtype=stored)


def _add_encoder_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    if tokenizer["model"].get("type") == "Unigram":
        tokens, (start, end, unknown) = [token for token, _ in vocabulary], ("<s>", "</s>", "<unk>")
        normalizers = tokenizer["normalizer"].get("normalizers", [tokenizer["normalizer"]])
        writer.add_tokenizer_model("t5")
        writer.add_token_scores([score for _, score in vocabulary])
        writer.add_precompiled_charsmap(base64.b64decode(normalizers[0]["precompiled_charsmap"]))
        writer.add_add_space_prefix(True)
        writer.add_remove_extra_whitespaces(True)
    else:
        # WordPiece marks what continues a word, and llama.cpp what starts one.
        tokens = [
            token if token in special else token[2:] if token.startswith("##") else f"▁{token}"
            for token in sorted(vocabulary, key=vocabulary.get)
        ]
        start, end, unknown = "[CLS]", "[SEP]", "[UNK]"
        writer.add_tokenizer_model("bert")
    writer.add_token_list(tokens)
    kinds = dict.fromkeys(special, "CONTROL") | {unknown: "UNKNOWN"}
    writer.add_token_types([gguf.TokenType[kinds.get(token, "NORMAL")] for token in tokens])
    writer.add_bos_token_id(tokens.index(start))
    writer.add_eos_token_id(tokens.index(end))
    writer.add_sep_token_id(tokens.index(end))
    writer.add_unk_token_id(tokens.index(unknown))
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
