"""A sentence-transformers checkpoint of BERT or XLM-RoBERTa as a GGUF file, without PyTorch."""

import base64
import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors import SafetensorError, safe_open

from oxcart.core.cancellation import current_cancellation
from oxcart.core.errors import ModelError
from oxcart.core.events import Progress

_ROWS_AT_ONCE = 16_384


def convert_encoder(checkpoint: Path, target: Path, quantization: str) -> Iterator[Progress]:
    try:
        yield from _convert(checkpoint, target, quantization)
    except (LookupError, ValueError, SafetensorError, gguf.quants.QuantError) as error:
        raise ModelError(f"{checkpoint} cannot be converted ({error!r}). Give a GGUF file.") from error


def _convert(checkpoint: Path, target: Path, quantization: str) -> Iterator[Progress]:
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
        closing(gguf.GGUFWriter(target, "bert")) as writer,
        safe_open(checkpoint / "model.safetensors", "numpy") as tensors,
    ):
        _describe(writer, config, first_position)
        writer.add_pooling_type(gguf.PoolingType["CLS" if pooling["pooling_mode_cls_token"] else "MEAN"])
        _add_tokenizer(writer, tokenizer)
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
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any], first_position: int) -> None:
    writer.add_context_length(config["max_position_embeddings"] - first_position)
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_causal_attention(False)


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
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
