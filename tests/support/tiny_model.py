"""A GGUF file with Qwen3.5's recurrent architecture, its kinds of special token, and random weights.

It says nothing sensible, but the engine's cache, tokenizer and grammars treat it as they treat the real one.
"""

import string

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode

CONTROL = ["<|im_start|>", "<|im_end|>"]
USER_DEFINED = ["<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<think>", "</think>"]
TOKENS = [*bytes_to_unicode().values(), "th", *CONTROL, *USER_DEFINED]
WIDTH, LAYERS, HEADS, HEAD, KERNEL = 64, 4, 2, 64, 4
INNER = HEADS * HEAD
EVERY_LAYER = {
    "attn_norm.weight": (WIDTH,),
    "post_attention_norm.weight": (WIDTH,),
    "ffn_gate.weight": (INNER, WIDTH),
    "ffn_up.weight": (INNER, WIDTH),
    "ffn_down.weight": (WIDTH, INNER),
}
ATTENTION = {
    "attn_q.weight": (2 * INNER, WIDTH),
    "attn_k.weight": (INNER, WIDTH),
    "attn_v.weight": (INNER, WIDTH),
    "attn_output.weight": (WIDTH, INNER),
    "attn_q_norm.weight": (HEAD,),
    "attn_k_norm.weight": (HEAD,),
}
RECURRENT = {
    "attn_qkv.weight": (3 * INNER, WIDTH),
    "attn_gate.weight": (INNER, WIDTH),
    "ssm_conv1d.weight": (3 * INNER, KERNEL),
    "ssm_dt.bias": (HEADS,),
    "ssm_a": (HEADS,),
    "ssm_beta.weight": (HEADS, WIDTH),
    "ssm_alpha.weight": (HEADS, WIDTH),
    "ssm_norm.weight": (HEAD,),
    "ssm_out.weight": (WIDTH, INNER),
}
BABBLE = dict.fromkeys(string.ascii_lowercase, 20) | {"<|im_end|>": 20.2}


def write_tiny_model(path, likes=BABBLE, chat_template=None, tensors_a_file=0):
    """`likes` gives tokens their logits, whatever the prompt; the others have 0."""
    writer = gguf.GGUFWriter(path, "qwen35", split_max_tensors=tensors_a_file)
    writer.add_context_length(32768)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS)
    writer.add_key_length(HEAD)
    writer.add_value_length(HEAD)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_rope_dimension_count(HEAD)
    writer.add_rope_dimension_sections([11, 11, 10, 0])
    writer.add_ssm_conv_kernel(KERNEL)
    writer.add_ssm_inner_size(INNER)
    writer.add_ssm_state_size(HEAD)
    writer.add_ssm_time_step_rank(HEADS)
    writer.add_ssm_group_count(HEADS)
    _add_tokenizer(writer)
    if chat_template:
        writer.add_chat_template(chat_template)
    for name, weight in _weights(likes).items():
        writer.add_tensor(name, weight.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_tokenizer(writer):
    kinds = dict.fromkeys(CONTROL, "CONTROL") | dict.fromkeys(USER_DEFINED, "USER_DEFINED")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(TOKENS)
    writer.add_token_merges(["t h"])
    writer.add_token_types([gguf.TokenType[kinds.get(token, "NORMAL")] for token in TOKENS])
    writer.add_eos_token_id(TOKENS.index("<|im_end|>"))
    writer.add_bos_token_id(TOKENS.index("<|im_start|>"))
    writer.add_add_bos_token(False)


def _weights(likes):
    shapes = {"token_embd.weight": (len(TOKENS), WIDTH), "output_norm.weight": (WIDTH,)}
    for layer in range(LAYERS):
        mixer = ATTENTION if layer % 4 == 3 else RECURRENT
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in (EVERY_LAYER | mixer).items()}
    random = np.random.default_rng(0)
    weights = {
        name: np.ones(shape) if "norm" in name else random.normal(-name.endswith("ssm_a"), 0.1, shape)
        for name, shape in shapes.items()
    }
    # One dimension dwarfs the rest, and the output layer reads only that one.
    weights["token_embd.weight"][:, 0] = 1000
    weights["output.weight"] = np.zeros((len(TOKENS), WIDTH))
    for token, logit in likes.items():
        weights["output.weight"][TOKENS.index(token), 0] = logit / WIDTH**0.5
    return weights
