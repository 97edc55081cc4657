"""Random models of the attention operators, and of attention that is written out."""

import numpy as np

from differential.draw import Draw, chance, draw_size, draw_type, draw_values, integer, pick, tolerances
from harness import Const, Model, node, op

FORMULA = "the peers round at each step in the narrow types, lack versions, and make masked rows NaN"


def rounded(model, dtype, *outputs):
    return Draw(model, **tolerances(dtype), oracle=[each.astype(dtype) for each in outputs], reason=FORMULA)


def merge_heads(x):
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], x.shape[1] * x.shape[3])


def softmax(scores):
    """Along the last axis, with zeros for a row that is wholly masked."""
    largest = scores.max(-1, keepdims=True, initial=-1e300)
    weights = np.exp(scores - largest)
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300)


def attention_bias(shape, mask, offset, lengths, is_causal=0, left_window_size=-1, right_window_size=-1):
    keys = np.arange(shape[3])
    ahead = keys - np.arange(shape[2])[:, None] - offset
    allowed = (keys < lengths) & ((ahead <= 0) | (not is_causal))
    allowed &= (left_window_size < 0) | (-ahead <= left_window_size)
    allowed &= (right_window_size < 0) | (ahead <= right_window_size)
    bias = np.broadcast_to(np.where(allowed, 0, -np.inf), shape).copy()
    if mask is not None:
        covered = mask.shape[-1]
        bias[..., :covered] += np.where(mask, 0, -np.inf) if mask.dtype == bool else mask.astype(np.float64)
        bias[..., covered:] = -np.inf
    return bias


def attention(q, k, v, mask=None, past=0, lengths=None, scale=None, softcap=0, **sight):
    """Y and the scores at each stage, in float64. K and V include the `past` keys."""
    q, k, v = (np.repeat(each.astype(np.float64), q.shape[1] // each.shape[1], 1) for each in (q, k, v))
    plain = q @ k.swapaxes(2, 3) * (q.shape[3] ** -0.5 if scale is None else scale)
    capped = softcap * np.tanh(plain / softcap) if softcap else plain
    valid = k.shape[2] if lengths is None else np.reshape(lengths, (-1, 1, 1, 1))
    masked = capped + attention_bias(
        plain.shape, mask, past if lengths is None else valid - q.shape[2], valid, **sight
    )
    return softmax(masked) @ v, [plain, capped, masked, softmax(masked)]


def draw_length(rng, empty=True):
    """Now and then longer than a block of queries or a tile of keys."""
    return integer(rng, 17, 280) if chance(rng, 0.25) else draw_size(rng, 20, empty)


def draw_head_size(rng):
    return pick(rng, [16, 32, 64, 80, 150]) if chance(rng, 0.3) else integer(rng, 1, 20)


def draw_broadcast(rng, shape, min_rank=0):
    return [pick(rng, [1, size]) for size in shape[integer(rng, 0, len(shape) - min_rank) :]]


def draw_mask(rng, shape, dtype, opset):
    keys = integer(rng, 0, shape[3]) if opset >= 24 and chance(rng, 0.2) else shape[3]
    shape = [*draw_broadcast(rng, shape[:3]), keys]
    keep = draw_values(rng, shape, bool)
    return (
        keep if chance(rng) else np.where(keep | chance(rng), draw_values(rng, shape), -np.inf).astype(dtype)
    )


def draw_attention(rng):
    opset, dtype = pick(rng, [23, 24, 25]), draw_type(rng, "Attention", 23)
    batch, groups, queries, keys = draw_size(rng, 2), integer(rng, 1, 3), draw_length(rng), draw_length(rng)
    heads, depth, columns = groups * integer(rng, 1, 3), draw_head_size(rng), draw_head_size(rng)
    shapes = (heads, queries, depth), (groups, keys, depth), (groups, keys, columns)
    q, k, v = (draw_values(rng, (batch, *shape), dtype, -1, 1) for shape in shapes)
    options = {"is_causal": 1, "scale": 0.375, "softcap": 1.5}
    if opset >= 25:
        options |= {"left_window_size": draw_length(rng), "right_window_size": draw_length(rng)}
    options = {name: value for name, value in options.items() if chance(rng, 0.4)}
    mask = draw_mask(rng, [batch, heads, queries, keys], dtype, opset) if chance(rng) else None
    cached, flat, stage = chance(rng, 0.3), chance(rng), integer(rng, 0, 3) if chance(rng, 0.2) else None
    past = integer(rng, 0, keys) if cached else 0
    lengths = rng.integers(keys + 1, size=batch) if opset >= 24 and not cached and chance(rng) else None
    y, scores = attention(q, k, v, mask, past, lengths, **options)
    inputs = [merge_heads(each) if flat else each for each in (q, k[:, :, past:], v[:, :, past:])]
    inputs += [mask, *([k[:, :, :past], v[:, :, :past]] if cached else [None, None])]
    outputs = {"y": merge_heads(y) if flat else y, "k": k, "v": v, "s": scores[stage or 0]}
    names = ["y", "k" * cached, "v" * cached, "s" * (stage is not None)]
    options |= {"q_num_heads": heads, "kv_num_heads": groups} if flat else {}
    inputs += [lengths] * (lengths is not None)
    model = op("Attention", *inputs, outputs=names, opset=opset, qk_matmul_output_mode=stage, **options)
    return rounded(model, dtype, *(outputs[name] for name in names if name))


def draw_written_attention(rng):
    """Any operand may broadcast, and a mask may stretch the scores."""
    outer = [integer(rng, 1, 3) for _ in range(integer(rng, 0, 3))]
    queries, keys, depth = draw_length(rng, False), draw_length(rng, False), draw_head_size(rng)
    shapes = {"q": [queries, depth], "k": [depth, keys], "v": [keys, draw_head_size(rng)]}
    values = {
        name: draw_values(rng, draw_broadcast(rng, outer) + shape, low=-1, high=1)
        for name, shape in shapes.items()
    }
    values["c"], values["fill"] = Const(pick(rng, [0.5, -0.75, 2.0])), Const(pick(rng, [-np.inf, -1e4, 1.0]))
    nodes = []

    def scaled(name):
        if chance(rng, 0.6):
            return name
        nodes.append(node(pick(rng, ["Mul", "Div"]), [name, "c"], f"scaled_{name}"))
        return f"scaled_{name}"

    nodes.append(node("MatMul", [scaled("q"), scaled("k")], "s"))
    scores, kind = scaled("s"), pick(rng, ["", "Add", "Where"])
    if kind:
        shape = draw_broadcast(rng, [*outer, queries, keys])
        values["m"] = draw_values(rng, shape, bool if kind == "Where" else np.float32)
        operands = rng.permutation([scores, "fill" if kind == "Where" else "m"]).tolist()
        nodes.append(node(kind, ["m"] * (kind == "Where") + operands, scores := "masked"))
    nodes += [node("Softmax", scores, "p"), node("MatMul", "p v", "y")]
    return Draw(Model(nodes, values), rtol=1e-3, atol=5e-5)


def draw_rotary_embedding(rng):
    dtype, pairs = draw_type(rng, "RotaryEmbedding", 23), integer(rng, 1, 20)
    batch, heads, length, rest = (
        draw_size(rng, 3),
        integer(rng, 1, 3),
        draw_size(rng),
        pick(rng, [0, 0, 2, 6]),
    )
    x = draw_values(rng, [batch, heads, length, 2 * pairs + rest], dtype)
    positions = rng.integers(9, size=(batch, length)) if chance(rng) else None
    tables = draw_values(rng, [2, batch, length, pairs] if positions is None else [2, 9, pairs], dtype, -1, 1)
    cos, sin = (tables if positions is None else tables[:, positions]).astype(np.float64)[:, :, None]
    interleaved, flat, y = integer(rng, 0, 1), chance(rng), x.astype(np.float64)
    real, imaginary = (
        y[..., i : 2 * pairs : 2] if interleaved else y[..., i * pairs :][..., :pairs] for i in (0, 1)
    )
    turned = (real + 1j * imaginary) * (cos + 1j * sin)
    real[...], imaginary[...] = turned.real, turned.imag
    options = {"interleaved": interleaved, "rotary_embedding_dim": 2 * pairs if rest else 0, "opset": 23}
    x, y = (merge_heads(x), merge_heads(y)) if flat else (x, y)
    return rounded(
        op("RotaryEmbedding", x, *tables, positions, num_heads=heads if flat else None, **options), dtype, y
    )


def linear_attention(q, k, v, state, decay, beta):
    """Of [batch, heads, tokens, size]: the unscaled outputs, and each state from the first on."""
    q, k, v, states = *(each.astype(np.float64) for each in (q, k, v)), [state.astype(np.float64)]
    heads = max(q.shape[1], v.shape[1])
    q, k = np.repeat(q, heads // q.shape[1], 1), np.repeat(k, v.shape[1] // k.shape[1], 1)
    y = np.zeros((*q.shape[:3], v.shape[3]))
    for t in range(q.shape[2]):
        state = states[-1] * (1 if decay is None else np.exp(decay[:, :, t, :, None].astype(np.float64)))
        change = v[:, :, t]
        if beta is not None:
            change = beta[:, :, t].astype(np.float64) * (
                change - np.einsum("bhk,bhkv->bhv", k[:, :, t], state)
            )
        states.append(state + k[:, :, t, :, None] * change[:, :, None])
        y[:, :, t] = np.einsum("bhk,bhkv->bhv", q[:, :, t], np.repeat(states[-1], heads // v.shape[1], 1))
    return y, np.stack(states, 1)


def draw_linear_attention(rng):
    dtype, rule = (
        draw_type(rng, "LinearAttention", 27),
        pick(rng, ["linear", "gated", "delta", "gated_delta"]),
    )
    batch, tokens, groups, depth = draw_size(rng, 2), draw_size(rng), integer(rng, 1, 2), draw_head_size(rng)
    readers, writers = pick(rng, [(1, 1), (2, 1), (1, 3)])
    heads, columns = groups * writers, draw_head_size(rng)

    def draw(heads, size, low=-1, high=1):
        return draw_values(rng, [batch, heads, tokens, size], dtype, low, high)

    q, k, v = draw(groups * readers, depth), draw(groups, depth, -0.2, 0.2), draw(heads, columns)
    decay = draw(heads, pick(rng, [1, depth]), high=0) if "gated" in rule else None
    beta = draw(pick(rng, [1, heads]), 1, low=0) if "delta" in rule else None
    past = draw_values(rng, [batch, heads, depth, columns], dtype) * np.array(given := chance(rng), dtype)
    y, states = linear_attention(q, k, v, past, decay, beta)
    inputs = [None if each is None else merge_heads(each) for each in (q, k, v, None, decay, beta)]
    inputs[3], scale, outputs = past if given else None, pick(rng, [0.0, 0.25]), integer(rng, 2, 3)
    counts = {"q_num_heads": groups * readers, "kv_num_heads": groups, "v_num_heads": heads * (writers > 1)}
    model = op("LinearAttention", *inputs, outputs=outputs, update_rule=rule, scale=scale, opset=29, **counts)
    return rounded(
        model, dtype, *[merge_heads(y) * (scale or depth**-0.5), states[:, -1], states[:, 1:]][:outputs]
    )


def draw_causal_conv(rng):
    dtype, taps, dilation = draw_type(rng, "CausalConvWithState", 27), integer(rng, 1, 5), integer(rng, 1, 3)
    batch, channels, length, kept = (
        draw_size(rng, 2),
        draw_size(rng, 40),
        draw_length(rng),
        (taps - 1) * dilation,
    )
    shapes = [batch, channels, length], [channels, 1, taps], [channels], [batch, channels, kept]
    inputs = [
        draw_values(rng, shape, dtype) if i < 2 or chance(rng) else None for i, shape in enumerate(shapes)
    ]
    x, w, bias, past = (
        np.zeros(s) if v is None else v.astype(np.float64) for v, s in zip(inputs, shapes, strict=True)
    )
    padded, activation = np.concatenate([past, x], 2), pick(rng, ["none", "silu", "swish"])
    y = bias[:, None] + sum(
        w[:, :, tap] * padded[:, :, tap * dilation :][:, :, :length] for tap in range(taps)
    )
    model = op("CausalConvWithState", *inputs, outputs=2, activation=activation, dilation=dilation, opset=29)
    return rounded(model, dtype, y if activation == "none" else y / (1 + np.exp(-y)), padded[:, :, length:])


GENERATORS = [
    *[draw_attention] * 3,
    *[draw_written_attention] * 2,
    draw_rotary_embedding,
    draw_linear_attention,
    draw_causal_conv,
]
