"""A sentence-transformers checkpoint of BERT with random weights."""

import json
import re

import numpy as np
from safetensors.numpy import save_file

WIDTH = 64
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]


def write_tiny_encoder(folder, text):
    """It knows the words of the text."""
    tokens = [*SPECIAL, *sorted(set(re.findall("[a-z]+", text.lower())))]
    config = {
        **dict.fromkeys(("hidden_size", "intermediate_size", "max_position_embeddings"), WIDTH),
        **dict.fromkeys(("num_attention_heads", "type_vocab_size"), 2),
        "model_type": "bert",
        "num_hidden_layers": 1,
        "layer_norm_eps": 1e-12,
    }
    tokenizer = {
        "added_tokens": [{"content": each, "special": True} for each in SPECIAL],
        "model": {"type": "WordPiece", "vocab": {token: at for at, token in enumerate(tokens)}},
    }
    pooling = {"pooling_mode_cls_token": False}
    (folder / "1_Pooling").mkdir(parents=True)
    for name, content in {"config": config, "tokenizer": tokenizer, "1_Pooling/config": pooling}.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    chance, layer = np.random.default_rng(0), "encoder.layer.0."
    tables = {"word": len(tokens), "position": WIDTH, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": chance.normal(size=(rows, WIDTH))
        for name, rows in tables.items()
    }
    for name in ("embeddings", f"{layer}attention.output", f"{layer}output"):
        weights |= {f"{name}.LayerNorm.weight": np.ones(WIDTH), f"{name}.LayerNorm.bias": np.zeros(WIDTH)}
    attention = ("self.query", "self.key", "self.value", "output.dense")
    for name in (*(f"attention.{each}" for each in attention), "intermediate.dense", "output.dense"):
        weights[f"{layer}{name}.weight"] = chance.normal(scale=0.02, size=(WIDTH, WIDTH))
        weights[f"{layer}{name}.bias"] = np.zeros(WIDTH)
    save_file({name: each.astype(np.float32) for name, each in weights.items()}, folder / "model.safetensors")
    return folder
