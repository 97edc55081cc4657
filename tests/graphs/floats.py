"""Families of graphs in floating point."""

import math

import numpy as np
from graphs.graph import SPECIALS, compute, least
from graphs.stages import activate, arithmetic, finish_layer, go_on, linear, scale_channels
from onnx import TensorProto

from harness import node, subgraph


def mixture(g):
    shape = [*(g.size() for _ in range(g.integer(0, 3))), g.pick(g.size(), 1, 4, 19, 40)]
    return go_on(g, go_on(g, g.pick(activate, linear, arithmetic)(g, g.input(shape))))


def window(g, x, kernel, pads=None, plain=False):
    """The attributes of a window that fits x, and the sizes of its result."""
    sizes, count = x.shape[2:], x.rank - 2
    strides, dilations = ([1 if plain else g.pick(1, 1, 1, 2) for _ in sizes] for _ in range(2))
    spans = [(width - 1) * dilation + 1 for width, dilation in zip(kernel, dilations, strict=True)]
    pads = pads or [g.integer(0, width - 1) for width in kernel * 2]
    results = []
    for axis, size in enumerate(sizes):
        if least(size) + pads[axis] + pads[axis + count] < spans[axis] or least(size) < dilations[axis]:
            return window(g, x, [1] * count, plain=True)
        slack = pads[axis] + pads[axis + count] - spans[axis]
        results.append(
            compute(lambda n, slack, stride: (n + slack) // stride + 1, size, slack, strides[axis])
        )
    return {"kernel_shape": kernel, "strides": strides, "dilations": dilations, "pads": pads}, results


def convolve(g, x, channels=None, width=None, depthwise=None, same=False):
    group = x.shape[1] if (g.chance(0.3) if depthwise is None else depthwise) else 1
    channels = group if group > 1 else channels or g.pick(1, 3, 8, 16, 20)
    kernel = [width or g.pick(1, 2, 3, 3) for _ in x.shape[2:]]
    attributes, sizes = window(g, x, kernel, [size // 2 for size in kernel * 2] if same else None, same)
    shape = [channels, x.shape[1] // group, *attributes["kernel_shape"]]
    weights = g.weight(shape, 1.5 / math.sqrt(math.prod(shape[1:])), specials=SPECIALS)
    bias = g.weight([channels]) if g.chance() else None
    return g.add("Conv", x, weights, bias, shape=[x.shape[0], channels, *sizes], group=group, **attributes)


def convolution_layer(g, x):
    return finish_layer(g, convolve(g, x), 1) if isinstance(x.shape[1], int) else x


def padded_layer(g, x):
    before, after = ([g.usually(0, 1), 0, *(g.integer(0, 2) for _ in x.shape[2:])] for _ in range(2))
    shape = [compute(lambda *sizes: sum(sizes), *each) for each in zip(x.shape, before, after, strict=True)]
    mode = g.usually("constant", "edge") if least(x.shape[0]) else "constant"
    padded = g.add("Pad", x, g.ints(*before, *after), g.usually(g.pick(None, 0), 1), shape=shape, mode=mode)
    return convolution_layer(g, padded)


def transposed_layer(g, x):
    if not isinstance(x.shape[1], int):
        return x
    group, each, width, stride = g.pick(1, 1, x.shape[1]), g.pick(1, 2, 5), g.pick(1, 2, 3), g.pick(1, 2)
    weights = g.weight([x.shape[1], each, *[width] * (x.rank - 2)], 0.5 / math.sqrt(x.shape[1]))
    sizes = [compute(lambda n: (n - 1) * stride + width, size) for size in x.shape[2:]]
    shape, strides = [x.shape[0], group * each, *sizes], [stride] * (x.rank - 2)
    return finish_layer(g, g.add("ConvTranspose", x, weights, shape=shape, group=group, strides=strides), 1)


def pool(g, x, name=None):
    attributes, sizes = window(g, x, [g.pick(2, 3)] * (x.rank - 2))
    name = name or g.pick("MaxPool", "AveragePool")
    if name == "AveragePool":
        attributes, sizes = window(g, x, attributes["kernel_shape"], plain=True)
        attributes |= {"dilations": None, "count_include_pad": g.integer(0, 1)}
    return g.add(name, x, shape=[*x.shape[:2], *sizes], **attributes)


def enlarge(g, x):
    shape = [*x.shape[:2], *(compute(lambda n: 2 * n, size) for size in x.shape[2:])]
    scales = g.constant([1, 1, *[2] * (x.rank - 2)])
    return g.add("Resize", x, None, scales, shape=shape, mode=g.pick("nearest", "linear"))


def join_layers(g, x):
    """Producers that can write straight into a Concat's result, and some that cannot."""
    if not isinstance(x.shape[1], int):
        return x
    parts = [convolve(g, x, width=g.pick(1, 3), same=True) for _ in range(g.integer(1, 3))]
    parts = [activate(g, part) if g.chance() else part for part in parts]
    parts.insert(g.integer(0, len(parts)), g.pick(x, parts[0], g.input(x.shape)))
    y = g.concat(parts, 1)
    return g.concat([y, g.pick(y, activate(g, y))], g.integer(0, x.rank - 1)) if g.chance(0.3) else y


def image(g):
    x = g.input([g.size(2), g.pick(1, 3, 4, 16), *(g.size(9, 1) for _ in range(g.pick(1, 2, 2, 2)))])
    for _ in range(g.integer(1, 3)):
        stages = [convolution_layer] * 2 + [padded_layer, transposed_layer, pool, enlarge, join_layers]
        x = g.pick(*stages)(g, x)
    return go_on(g, x, 1)


def large_image(g):
    """For pipelines, with results that are too large to stay in cache."""
    rows = compute(lambda n: 52 + n, g.size(12))
    x = convolve(g, g.input([g.pick(1, 1, 2), 3, rows, g.integer(40, 44)]), 24, 1, False)
    for _ in range(g.integer(1, 3)):
        x = g.pick(activate, scale_channels, arithmetic)(g, x) if g.chance() else x
        form = g.pick("depthwise", "pointwise", "pool", "block", "join")
        if form == "join":
            x = g.concat(
                [convolve(g, x, width=3, depthwise=True, same=True), activate(g, x)], g.pick(1, 1, 2)
            )
        elif form == "block":
            x = g.commute("Add", convolve(g, x, width=3, depthwise=True, same=True), x)
        else:
            x = (
                pool(g, x)
                if form == "pool"
                else convolve(g, x, 8, *((3, True), (1, False))[form == "pointwise"])
            )
    return x


def winograd(g):
    x = g.input([1, 48, compute(lambda n: 12 + n, g.size(4)), 14])
    y = finish_layer(g, convolve(g, x, 48, 3, False, same=True), 1)
    return g.concat([y, y], 1) if g.chance(0.2) else y


def large_product(g):
    """For the crossed product, whose rows may differ widely in size."""
    x = g.input([*[g.size(2)] * g.integer(0, 1), g.size(24), g.integer(96, 140)])
    if g.chance(0.3):
        x = g.add("Mul", x, g.constant(10.0 ** g.rng.integers(-30, 1, x.shape[-1])))
    return linear(g, g.add("Relu", x) if g.chance() else x, g.integer(128, 150))


def rotate(g, x):
    size, half = x.shape[3], x.shape[3] // 2
    shape = [g.pick(1, x.shape[0]), g.usually(1, x.shape[1]), g.usually(x.shape[2], 1), half]
    angles = g.input(shape)
    angles = g.concat([angles, g.usually(angles, None) or g.input(shape)], -1)
    low, high = g.slice(x, 3, 0, half), g.slice(x, -1, g.pick(half, -half), size)
    turned = g.concat([g.add("Neg", g.usually(high, low)), g.usually(low, high)], -1)
    sines, cosines = (g.add(name, angles) for name in ("Sin", "Cos"))
    return g.commute("Add", g.commute("Mul", turned, sines), g.commute("Mul", x, cosines))


def repeat_heads(g, x, repeats):
    batch, heads, _, size = x.shape
    axis = g.usually(2, 1)
    spread = g.add("Unsqueeze", x, g.ints(axis))
    spread = g.add("Expand", spread, g.ints(*(repeats if each == axis else 1 for each in range(5))))
    sizes = g.concat([g.size_of(x, 0), g.ints(heads * repeats), g.size_of(x, 2), g.ints(size)], 0)
    return g.add("Reshape", spread, sizes, shape=[batch, heads * repeats, *x.shape[2:]], allowzero=1)


def mask(g, scores):
    shape = [g.pick(size, size, 1) for size in scores.shape[g.integer(0, scores.rank - 1) :]]
    fill = g.pick(-np.inf, -30, float(np.finfo(np.float32).min))
    if g.chance():
        return g.add(
            "Where", g.input(shape, bool), *g.pick((scores, fill), (fill, scores)), shape=scores.shape
        )
    hidden = g.add("Where", g.input(shape, bool), fill, 0) if g.chance() else g.input(shape)
    return g.commute("Add", scores, hidden)


def attention(g):
    def scaled(x):
        return g.add(g.pick("Mul", "Div"), x, g.usually(g.pick(0.5, 2), -1)) if g.chance(0.4) else x

    g.opset = max(g.opset, 18)
    batch, heads, repeats, keys, size = g.size(2), g.pick(1, 2), g.pick(1, 1, 2), g.size(20), g.pick(2, 4, 18)
    q = g.input([g.usually(batch, 1), heads * repeats, g.size(9), size])
    k, v = g.input([batch, heads, keys, size]), g.input([g.usually(batch, 1), heads, keys, g.pick(size, 3)])
    if g.chance(0.4):
        q, k = rotate(g, q), rotate(g, k)
    if repeats > 1:
        k, v = repeat_heads(g, k, repeats), repeat_heads(g, v, repeats)
    shape = [batch, *q.shape[1:3], keys]
    scores = scaled(g.add("MatMul", scaled(q), scaled(g.transpose(k, [0, 1, 3, 2])), shape=shape))
    for _ in range(g.pick(0, 1, 1, 2, 3)):
        scores = mask(g, scores)
    weights = g.add("Softmax", scores, axis=g.usually(g.pick(-1, 3), 2))
    if g.chance(0.3):
        weights = g.add("Where", g.add("IsNaN", weights), g.usually(0, 1), weights)
    return go_on(g, g.add("MatMul", weights, v, shape=[*shape[:3], v.shape[3]]), 1)


def folded_attention(g):
    """With the heads in the batch, but for where the mask is added."""
    batch, heads, queries, keys = (g.integer(1, 3) for _ in range(4))
    shape, unfolded = (
        [batch * heads, queries, keys],
        g.usually([batch, heads, queries, keys], [heads, batch, keys, queries]),
    )
    scores = g.add("MatMul", g.input([shape[0], queries, 4]), g.input([shape[0], 4, keys]), shape=shape)
    scores = mask(g, g.add("Reshape", scores, g.ints(*unfolded), shape=unfolded))
    scores = g.add("Reshape", scores, g.ints(g.usually(shape[0], -1), queries, keys), shape=shape)
    return g.add("MatMul", g.add("Softmax", scores), g.input([shape[0], keys, 5]), shape=[*shape[:2], 5])


def flex_attention(g):
    def modifier():
        """None, or one that does nothing, works on its own, or reads an outer value."""
        x, y = g.name(), g.name()
        return g.pick(
            None,
            subgraph([x], [x]),
            subgraph([x], [y], node("Tanh", [x], [y])),
            subgraph([x], [y], node("Mul", [x, g.input([keys]).name], [y])),
        )

    batch, groups, keys, size = g.size(2), g.pick(1, 2), g.size(9), g.pick(2, 18)
    q = g.input([batch, groups * g.pick(1, 3), g.size(5), size])
    k, v = g.input([batch, groups, keys, size]), g.input([batch, groups, keys, 3])
    attributes = {"score_mod": modifier(), "prob_mod": modifier(), "scale": g.pick(None, 0.5)}
    y = g.add("FlexAttention", q, k, v, shape=[*q.shape[:3], 3], domain="ai.onnx.preview", **attributes)
    return go_on(g, y, 1)


def table(g):
    rows, columns, shape = g.integer(1, 9), g.pick(1, 4, 9), [g.size() for _ in range(g.integer(0, 2))]
    weights = g.weight([rows, columns])
    if g.chance():
        y = g.add("Gather", weights, g.input(shape, np.int64, -rows, rows), shape=[*shape, columns])
    else:
        index_type = g.pick(np.int64, np.int32)
        classes = g.constant(
            g.usually(np.arange(rows), np.arange(rows) + 1, np.arange(rows)[::-1]), index_type
        )
        hot = g.commute("Equal", g.input([*shape, g.usually(1, rows)], index_type, -3, rows + 3), classes)
        y = g.add("MatMul", g.add("Cast", hot, to=TensorProto.FLOAT), weights, shape=[*shape, columns])
    for _ in range(g.integer(1, 3)):
        y = g.pick(activate, arithmetic)(g, y)
    return y


def halves(g):
    g.tolerance, half = 1e-2, np.float16
    depth, columns = g.pick((5, 7), (5, 7), (130, 128))
    shape, weights = [g.size(), columns], g.weight([depth, columns], depth**-0.5, half)
    if g.chance(0.3):
        wide = g.add("Cast", weights, to=TensorProto.FLOAT)
        return finish_layer(g, g.add("MatMul", g.input([shape[0], depth]), wide, shape=shape), -1)
    y = g.add("MatMul", g.input([shape[0], depth], half), weights, shape=shape)
    for _ in range(g.integer(0, 3)):
        name = g.pick("Add", "Mul", "Max", "Relu", "Tanh", "Softmax", "Neg", "Identity")
        y = g.add(name, y, *[g.weight([columns], dtype=half)] * (name in ("Add", "Mul", "Max")))
    return g.add("Cast", y, to=TensorProto.FLOAT) if g.chance() else y


# Each with its share of the draws. Those that take long have a small one.
FAMILIES = {
    mixture: 28,
    image: 22,
    attention: 10,
    folded_attention: 2,
    flex_attention: 2,
    table: 4,
    halves: 3,
    large_product: 3,
    large_image: 2,
    winograd: 1,
}
