"""Random nodes of the transformer operators of com.microsoft, which only ONNX Runtime can check."""

import numpy as np

from differential.draw import Draw, chance, draw_axis, draw_shape, draw_values, integer, pick, tolerances
from differential.narrow import MICROSOFT, ONLY_PEER
from harness import op


def microsoft(name, *inputs, domain=MICROSOFT, dtype=np.float32, **options):
    return Draw(op(name, *inputs, domain=domain, **options), **tolerances(dtype, 3), **ONLY_PEER)


def perhaps(rng, value, probability=0.5):
    return value if chance(rng, probability) else None


def draw_float_type(rng):
    return pick(rng, [np.float32, np.float32, np.float16])


def draw_length(rng):
    """Now and then of several tiles."""
    return integer(rng, 1, pick(rng, [1, 6, 6, 40, 150]))


def draw_gelu(rng):
    name = pick(rng, ["Gelu", "FastGelu", "BiasGelu", "QuickGelu"])
    x = draw_values(rng, draw_shape(rng, 1, empty=False), low=-6, high=6)
    biased = name == "BiasGelu" or (name == "FastGelu" and chance(rng))
    alpha = perhaps(rng, rng.uniform(-2, 2)) if name == "QuickGelu" else None
    return microsoft(name, x, *[draw_values(rng, x.shape[-1:])] * biased, alpha=alpha)


def draw_epsilon(rng):
    return pick(rng, [1e-3, 0.1])


def draw_simplified_normalization(rng):
    x = draw_values(rng, draw_shape(rng, 1, empty=False), draw_float_type(rng))
    axis = draw_axis(rng, x.ndim)
    scale, options = draw_values(rng, x.shape[axis:], x.dtype), {"axis": axis, "epsilon": draw_epsilon(rng)}
    return microsoft("SimplifiedLayerNormalization", x, scale, domain="", dtype=x.dtype, **options)


def draw_skip_normalization(rng):
    shape = [*draw_shape(rng, 1, 2, empty=False), integer(rng, 8, 70)]
    dtype, simplified = draw_float_type(rng), chance(rng)
    skip = pick(rng, [shape, [1, *shape[1:]], shape[1:]]) if len(shape) == 3 else shape
    gamma, *rest = (draw_values(rng, shape[-1:], dtype) for _ in range(2 if simplified else 3))
    return microsoft(
        "SkipSimplifiedLayerNormalization" if simplified else "SkipLayerNormalization",
        *(draw_values(rng, each, dtype) for each in (shape, skip)),
        gamma,
        *(perhaps(rng, each) for each in rest),
        dtype=dtype,
        epsilon=draw_epsilon(rng),
        outputs=pick(rng, [["y"], ["y", "", "", "sum"]]),
    )


def draw_embed_normalization(rng):
    batch, tokens, width = integer(rng, 1, 3), draw_length(rng), integer(rng, 8, 70)
    words, positions, segments = (draw_values(rng, [rows, width]) for rows in (9, tokens + 2, 2))
    segmented = chance(rng)
    return microsoft(
        "EmbedLayerNormalization",
        draw_values(rng, [batch, tokens], np.int32, 0, len(words)),
        draw_values(rng, [batch, tokens], np.int32, 0, len(segments)) if segmented else None,
        words,
        positions,
        segments if segmented else None,
        *draw_values(rng, [2, width]),
        perhaps(rng, np.int32(np.arange(tokens) < rng.integers(tokens + 1, size=[batch, 1]))),
        perhaps(rng, draw_values(rng, [pick(rng, [1, batch]), tokens], np.int32, 0, len(positions))),
        epsilon=draw_epsilon(rng),
        outputs=integer(rng, 2, 3),
    )


def draw_rotary_embedding(rng):
    batch, heads, tokens, pairs = (
        integer(rng, 1, 3),
        integer(rng, 1, 4),
        draw_length(rng),
        integer(rng, 1, 40),
    )
    dtype, spare, rows = draw_float_type(rng), pick(rng, [0, 0, 2, 6]), tokens + integer(rng, 0, 5)
    size = 2 * pairs + spare
    x = draw_values(rng, pick(rng, [[batch, tokens, heads * size], [batch, heads, tokens, size]]), dtype)
    offset, each = rng.integers(rows - tokens + 1, size=1), rng.integers(rows, size=[batch, tokens])
    options = {"num_heads": heads, "rotary_embedding_dim": 2 * pairs} if spare or chance(rng) else {}
    inputs = x, pick(rng, [offset, each]), *draw_values(rng, [2, rows, pairs], dtype, -1, 1)
    return microsoft("RotaryEmbedding", *inputs, dtype=dtype, interleaved=integer(rng, 0, 1), **options)


def draw_padding(rng, batch, queries, keys):
    """Each query sees the first key, as a row with none is all rounding."""
    mask = np.int32(rng.random([batch, queries, keys]) < 0.7)
    mask[..., 0] = 1
    return pick(rng, [None, None, draw_values(rng, [batch], np.int32, 1, keys + 1), mask[:, 0], mask])


def draw_score_bias(rng, batch, heads, queries, keys, dtype=np.float32):
    return perhaps(
        rng, draw_values(rng, [pick(rng, [1, batch]), pick(rng, [1, heads]), queries, keys], dtype), 0.3
    )


def draw_scoring(rng, heads, causal):
    return {
        "num_heads": heads,
        "scale": perhaps(rng, rng.uniform(0.05, 0.5)),
        "mask_filter_value": perhaps(rng, rng.uniform(-5, -1), 0.2),
        "unidirectional": int(causal),
    }


def draw_multi_head_attention(rng):
    batch, heads, queries, size = (
        integer(rng, 1, 3),
        integer(rng, 1, 4),
        draw_length(rng),
        integer(rng, 1, 40),
    )
    crossing = chance(rng, 0.4)
    in_heads = crossing and chance(rng)
    keys, past = (draw_length(rng), 0) if crossing else (queries, pick(rng, [0, draw_length(rng)]))
    sizes = size, size, integer(rng, 1, 40) if crossing and not in_heads else size
    return microsoft(
        "MultiHeadAttention",
        draw_values(rng, [batch, queries, heads * size]),
        *(
            draw_values(rng, [batch, heads, keys, each] if in_heads else [batch, keys, heads * each])
            for each in sizes[1:]
        ),
        None if in_heads else perhaps(rng, draw_values(rng, [heads * sum(sizes)])),
        draw_padding(rng, batch, queries, past + keys),
        draw_score_bias(rng, batch, heads, queries, past + keys),
        *(draw_values(rng, [2, batch, heads, past, size]) if past else []),
        outputs=3 if past or (not crossing and chance(rng)) else 1,
        **draw_scoring(rng, heads, not crossing and chance(rng)),
    )


def draw_projected_attention(rng):
    batch, heads, tokens, size = integer(rng, 1, 3), integer(rng, 1, 4), draw_length(rng), integer(rng, 1, 24)
    width, past = integer(rng, 1, 40), pick(rng, [0, draw_length(rng)])
    widths = [heads * each for each in (size, size, size if past else integer(rng, 1, 24))]
    return microsoft(
        "Attention",
        draw_values(rng, [batch, tokens, width]),
        draw_values(rng, [width, sum(widths)]) / np.float32(width**0.5),
        draw_values(rng, [sum(widths)]),
        draw_padding(rng, batch, tokens, past + tokens),
        draw_values(rng, [2, batch, heads, past, size]) if past else None,
        None if past else draw_score_bias(rng, batch, heads, tokens, tokens),
        outputs=2 if past else 1,
        qkv_hidden_sizes=None if past else widths,
        **draw_scoring(rng, heads, chance(rng)),
    )


def draw_bytes(rng, shape, dtype):
    """Of seven bits, as ONNX Runtime saturates the sums of larger ones on some CPUs."""
    return draw_values(rng, shape, dtype, -64, 64)


def draw_steps(rng, shape):
    return draw_values(rng, shape, low=0.004, high=0.02)


def draw_quantized_attention(rng):
    batch, heads, tokens, size = integer(rng, 1, 3), integer(rng, 1, 4), draw_length(rng), integer(rng, 1, 24)
    width, past, dtype = integer(rng, 1, 40), pick(rng, [0, draw_length(rng)]), pick(rng, [np.int8, np.uint8])
    columns = pick(rng, [[], [3 * heads * size]])
    return microsoft(
        "QAttention",
        draw_bytes(rng, [batch, tokens, width], np.uint8),
        draw_bytes(rng, [width, 3 * heads * size], dtype),
        draw_values(rng, [3 * heads * size]),
        draw_steps(rng, []),
        draw_steps(rng, columns),
        draw_padding(rng, batch, tokens, past + tokens),
        perhaps(rng, draw_bytes(rng, [], np.uint8)),
        perhaps(rng, draw_bytes(rng, columns, dtype)),
        draw_values(rng, [2, batch, heads, past, size]) if past else None,
        outputs=2 if past else 1,
        **draw_scoring(rng, heads, chance(rng)),
    )


def draw_quantized_embed_normalization(rng):
    batch, tokens, width = integer(rng, 1, 3), draw_length(rng), integer(rng, 8, 70)
    dtype, segmented = pick(rng, [np.int8, np.uint8]), chance(rng)
    shapes = [[9, width], [tokens + 2, width], [2, width] if segmented else None, [width], [width]]
    return microsoft(
        "QEmbedLayerNormalization",
        draw_values(rng, [batch, tokens], np.int32, 0, 9),
        draw_values(rng, [batch, tokens], np.int32, 0, 2) if segmented else None,
        *(shape and draw_bytes(rng, shape, dtype) for shape in shapes),
        perhaps(rng, np.int32(np.arange(tokens) < rng.integers(tokens + 1, size=[batch, 1]))),
        *(shape and draw_steps(rng, []) for shape in shapes),
        *(shape and draw_bytes(rng, [], dtype) for shape in shapes),
        epsilon=draw_epsilon(rng),
        outputs=2,
    )


def draw_group_query_attention(rng):
    """A prompt, a further part of one, or a token for sequences of different lengths. Padding is zero."""
    groups, repeats, size, dtype = (
        integer(rng, 1, 3),
        integer(rng, 1, 3),
        pick(rng, [16, 32, 48]),
        draw_float_type(rng),
    )
    tokens, longest = pick(rng, [1, draw_length(rng)]), pick(rng, [0, draw_length(rng), draw_length(rng)])
    batch, heads, total = (
        1 if tokens > 1 and longest else integer(rng, 1, 3),
        groups * repeats,
        longest + tokens,
    )
    pasts = np.array([longest, *rng.integers(longest + 1, size=batch - 1)])
    caches = draw_values(rng, [2, batch, groups, pick(rng, [longest, total, total + 5]), size], dtype)
    caches *= np.arange(caches.shape[3])[:, None] < pasts[:, None, None, None]
    new = [draw_values(rng, [batch, tokens, count * size], dtype, -1, 1) for count in (heads, groups, groups)]
    rotates = chance(rng)
    angles = draw_values(rng, [2, total + 5, pick(rng, [8, size // 2])], dtype, -1, 1)
    return microsoft(
        "GroupQueryAttention",
        *pick(rng, [new, [np.concatenate(new, -1), None, None]]),
        *caches,
        np.int32(pasts + tokens - 1),
        np.int32(total),
        *(angles if rotates else [None, None]),
        perhaps(rng, rng.integers(total, size=[batch, tokens]), 0.3) if rotates and longest else None,
        draw_score_bias(rng, batch, heads, tokens, total, dtype),
        dtype=dtype,
        outputs=3,
        num_heads=heads,
        kv_num_heads=groups,
        do_rotary=int(rotates),
        rotary_interleaved=integer(rng, 0, 1),
        scale=perhaps(rng, rng.uniform(0.05, 0.5)),
        softcap=perhaps(rng, rng.uniform(0.5, 5), 0.3),
        local_window_size=perhaps(rng, integer(rng, 1, total + 1), 0.3),
    )


GENERATORS = [
    draw_gelu,
    draw_simplified_normalization,
    draw_skip_normalization,
    draw_embed_normalization,
    draw_rotary_embedding,
    draw_multi_head_attention,
    draw_projected_attention,
    draw_quantized_attention,
    draw_quantized_embed_normalization,
    draw_group_query_attention,
]
