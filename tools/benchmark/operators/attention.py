"""Attention of every kind, over a prompt and for one more token, and the operators around it."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..cases import Array, Case
from .make import Constant, Family, Size, floats, integers, op

MICROSOFT = "com.microsoft"


def prompt(size: Size) -> tuple[int, int, int]:
    """Heads, tokens, and the size of a head."""
    return size((4, 16, 32), (12, 384, 64))


def cache(size: Size) -> tuple[int, int, int]:
    return size((4, 63, 32), (32, 1023, 64))


def in_heads(size: Size, dtype: DTypeLike = np.float32) -> list[Array]:
    return [floats(1, *prompt(size), dtype=dtype) for _ in "qkv"]


def in_rows(size: Size) -> list[Array]:
    heads, tokens, depth = prompt(size)
    return [floats(1, tokens, heads * depth) for _ in "qkv"]


def padding(size: Size, dtype: DTypeLike) -> Array:
    tokens = prompt(size)[1]
    return (np.arange(tokens) < tokens * 3 // 4).astype(dtype)[None]


def decode(size: Size, share: int = 1, tokens: int = 1) -> Case:
    """`share` heads of queries read each head of keys."""
    heads, length, depth = cache(size)
    new, past = ([floats(1, heads // share, count, depth) for _ in "kv"] for count in (tokens, length))
    return op("Attention", floats(1, heads, tokens, depth), *new, None, *past, outputs=3)


def cross(size: Size, share: int = 1) -> Case:
    heads, length, depth = cache(size)
    return op(
        "Attention", floats(1, heads, 1, depth), *(floats(1, heads // share, length, depth) for _ in "kv")
    )


def with_scores(size: Size, mode: int) -> Case:
    heads, tokens, depth = prompt(size)
    past = [floats(1, heads, 8, depth) for _ in "kv"]
    mask = floats(tokens, tokens + 8)
    return op("Attention", *in_heads(size), mask, *past, outputs=4, qk_matmul_output_mode=mode)


def multi_head(size: Size, *others: Array | Constant | None, **attributes: Any) -> Case:
    heads = prompt(size)[0]
    return op("MultiHeadAttention", *in_rows(size), *others, domain=MICROSOFT, num_heads=heads, **attributes)


def multi_head_decode(size: Size) -> Case:
    heads, length, depth = cache(size)
    new, past = [floats(1, 1, heads * depth) for _ in "qkv"], [floats(1, heads, length, depth) for _ in "kv"]
    return op(
        "MultiHeadAttention", *new, None, None, None, *past, outputs=3, domain=MICROSOFT, num_heads=heads
    )


def angles(positions: int, depth: int) -> list[Constant]:
    turned = floats(positions, depth // 2)
    return [Constant(np.cos(turned)), Constant(np.sin(turned))]


def group_query(size: Size, decoding: bool, do_rotary: int = 0) -> Case:
    heads, length, depth = cache(size) if decoding else prompt(size)
    tokens, total, groups = 1 if decoding else length, length + decoding, heads // 4
    return op(
        "GroupQueryAttention",
        *(floats(1, tokens, count * depth) for count in (heads, groups, groups)),
        *(floats(1, groups, length, depth) if decoding else None for _ in "kv"),
        np.array([total - 1], np.int32),
        Constant(np.array(total, np.int32)),
        *(angles(total, depth) if do_rotary else []),
        outputs=3,
        domain=MICROSOFT,
        num_heads=heads,
        kv_num_heads=groups,
        do_rotary=do_rotary,
    )


def projected(size: Size, quantized: bool) -> Case:
    heads, tokens, depth = prompt(size)
    width, mask = heads * depth, padding(size, np.int32)
    bias = Constant(floats(3 * width))
    if not quantized:
        weights = Constant(floats(width, 3 * width, low=-0.05, high=0.05))
        return op(
            "Attention", floats(1, tokens, width), weights, bias, mask, domain=MICROSOFT, num_heads=heads
        )
    return op(
        "QAttention",
        integers(1, tokens, width, high=256, dtype=np.uint8),
        Constant(integers(width, 3 * width, low=-64, high=64, dtype=np.int8)),
        bias,
        np.array(0.02, np.float32),
        Constant(np.float32(0.001)),
        mask,
        np.array(128, np.uint8),
        domain=MICROSOFT,
        num_heads=heads,
    )


def rotary(size: Size, dtype: DTypeLike = np.float32, **attributes: Any) -> Case:
    _, tokens, depth = prompt(size)
    tables = angles(tokens, attributes.get("rotary_embedding_dim", depth))
    x = (in_rows if "num_heads" in attributes else in_heads)(size)[0].astype(dtype)
    tables = [Constant(np.asarray(table.array, dtype)) for table in tables]
    return op("RotaryEmbedding", x, *tables, np.arange(tokens)[None], **attributes)


def linear_attention(size: Size, tokens: int) -> Case:
    heads, depth = size((4, 32), (16, 128))
    return op(
        "LinearAttention",
        *(floats(1, tokens, heads * depth, low=-0.1, high=0.1) for _ in "qkv"),
        floats(1, heads, depth, depth),
        floats(1, tokens, heads, low=-1, high=0),
        floats(1, tokens, heads, low=0, high=1),
        outputs=2,
        opset=27,
        q_num_heads=heads,
        kv_num_heads=heads,
    )


def causal_conv(size: Size, tokens: int) -> Case:
    channels = size(128, 4096)
    x, past = floats(1, channels, tokens), floats(1, channels, 3)
    weights, bias = Constant(floats(channels, 1, 4)), Constant(floats(channels))
    return op("CausalConvWithState", x, weights, bias, past, outputs=2, opset=27, activation="silu")


CASES: Family = {
    "Attention": lambda size: op("Attention", *in_heads(size)),
    "Attention/causal": lambda size: op("Attention", *in_heads(size), is_causal=1),
    "Attention/softcap": lambda size: op("Attention", *in_heads(size), softcap=30.0),
    "Attention/float16": lambda size: op("Attention", *in_heads(size, np.float16)),
    "Attention/rows": lambda size: op(
        "Attention", *in_rows(size), q_num_heads=prompt(size)[0], kv_num_heads=prompt(size)[0]
    ),
    "Attention/boolean_mask": lambda size: op(
        "Attention", *in_heads(size), padding(size, bool).repeat(prompt(size)[1], 0)
    ),
    "Attention/mask_of_each_head": lambda size: op(
        "Attention", *in_heads(size), floats(1, *prompt(size)[:2], prompt(size)[1])
    ),
    "Attention/windows": lambda size: op("Attention", *(floats(size(2, 64), 3, 49, 32) for _ in "qkv")),
    "Attention/decode": decode,
    "Attention/decode_grouped": lambda size: decode(size, share=4),
    "Attention/decode_five_tokens": lambda size: decode(size, share=4, tokens=5),
    "Attention/cross_one_token": cross,
    "Attention/cross_one_token_grouped": lambda size: cross(size, share=4),
    "Attention/scores": lambda size: with_scores(size, 0),
    "Attention/probabilities": lambda size: with_scores(size, 3),
    "MultiHeadAttention": multi_head,
    "MultiHeadAttention/biased_padded": lambda size: multi_head(
        size, Constant(floats(3 * in_rows(size)[0].shape[2])), padding(size, np.int32)
    ),
    "MultiHeadAttention/decode": multi_head_decode,
    "GroupQueryAttention": lambda size: group_query(size, False),
    "GroupQueryAttention/decode": lambda size: group_query(size, True),
    "GroupQueryAttention/decode_rotary": lambda size: group_query(size, True, do_rotary=1),
    "Attention/microsoft": lambda size: projected(size, False),
    "QAttention": lambda size: projected(size, True),
    "RotaryEmbedding": rotary,
    "RotaryEmbedding/interleaved": lambda size: rotary(size, interleaved=1),
    "RotaryEmbedding/partial_rows": lambda size: rotary(
        size, num_heads=prompt(size)[0], rotary_embedding_dim=16
    ),
    "RotaryEmbedding/float16": lambda size: rotary(size, np.float16),
    "RotaryEmbedding/microsoft": lambda size: op(
        "RotaryEmbedding", in_rows(size)[0], np.array([0]), *angles(*prompt(size)[1:]), domain=MICROSOFT
    ),
    "LinearAttention": lambda size: linear_attention(size, size(16, 128)),
    "LinearAttention/decode": lambda size: linear_attention(size, 1),
    "CausalConvWithState": lambda size: causal_conv(size, size(16, 128)),
    "CausalConvWithState/decode": lambda size: causal_conv(size, 1),
}
