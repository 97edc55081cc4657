"""Families of quantized graphs.

Rounding may tip a byte to its neighbour, and a later layer would magnify that. So a graph ends with the first
bytes that are made from inexact numbers.
"""

import math

import numpy as np
from graphs.floats import enlarge, pool, window
from graphs.stages import activate, finish_layer, residual, scale_channels, view
from onnx import TensorProto

from differential.draw import draw_values


def draw_code(g, dtype=None):
    """A scale and a zero point."""
    dtype = dtype or g.pick(np.uint8, np.int8)
    zero = g.pick(0, 3, 100) if dtype == np.int8 else g.pick(0, 128, 131, 255)
    return g.constant(g.pick(1 / 32, 1 / 32, 0.021, 0.05)), g.constant(
        g.pick(zero, -zero * (dtype == np.int8)), dtype
    )


def dequantized(g, shape, code=None):
    code = code or draw_code(g)
    if g.chance():
        return g.add("DequantizeLinear", g.add("QuantizeLinear", g.input(shape), *code), *code)
    return g.add("DequantizeLinear", g.input(shape, g.constants[code[1].name].value.dtype, -128, 256), *code)


def byte_weights(g, shape, axis):
    """Their value, and their scale for each channel or for all."""
    axis = g.usually(axis, 0, 1)
    dtype, count = g.pick(np.int8, np.uint8), [shape[axis]] if g.chance() else []
    scale = g.rng.uniform(0.5, 1, count) / 128 / math.sqrt(math.prod(shape) / shape[axis])
    zero = (
        draw_values(g.rng, count, dtype, 120, 136) if dtype == np.uint8 else np.full(count, g.pick(0, 0, 3))
    )
    codes = g.constant(draw_values(g.rng, shape, dtype, -128, 256), dtype)
    return g.add("DequantizeLinear", codes, g.constant(scale), g.constant(zero, dtype), axis=axis), scale


def draw_bias(g, channels, step):
    if g.chance() or step.size not in (1, channels):
        return g.weight([channels]) if g.chance() else None
    sums = g.constant(g.rng.integers(-3000, 3000, channels), np.int32)
    return g.add("DequantizeLinear", sums, g.constant(step * g.usually(1, 2)), axis=0)


def integer_layer(g):
    code, depth, channels = draw_code(g), g.pick(1, 3, 8, 33), g.pick(1, 4, 8, 19)
    step = g.constants[code[0].name].value
    if g.chance():
        x = dequantized(g, [g.size(2), depth, *(g.size(7, 1) for _ in range(g.pick(1, 2, 2)))], code)
        group, channels = (depth, depth) if g.chance(0.3) else (1, channels)
        attributes, sizes = window(g, x, [g.pick(1, 3)] * (x.rank - 2))
        weights, scale = byte_weights(g, [channels, depth // group, *attributes["kernel_shape"]], 0)
        bias, axis = draw_bias(g, channels, step * scale), 1
        y = g.add("Conv", x, weights, bias, shape=[x.shape[0], channels, *sizes], group=group, **attributes)
    else:
        x = dequantized(g, [*(g.size() for _ in range(g.pick(0, 1, 1, 2))), depth], code)
        shape, axis, flipped = [*x.shape[:-1], channels], -1, x.rank == 2 and g.chance()
        weights, scale = byte_weights(
            g, [channels, depth] if flipped else [depth, channels], int(not flipped)
        )
        if flipped:
            y = g.add("Gemm", x, weights, draw_bias(g, channels, step * scale), shape=shape, transB=1)
        else:
            y = g.add("MatMul", x, weights, shape=shape)
    for _ in range(g.integer(0, 2)):
        stage = g.pick(activate, activate, residual, scale_channels, view)
        y = stage(g, y, axis) if stage is scale_channels else stage(g, y)
    return g.add("QuantizeLinear", y, *draw_code(g)) if g.chance(0.7) else y


def dynamic_layer(g):
    depth, channels = g.pick(1, 8, 33), g.pick(1, 4, 19)
    x = g.input([*(g.size() for _ in range(g.integer(0, 2))), depth], specials=[])
    codes, scale, zero = g.add_many("DynamicQuantizeLinear", [x], [x.shape, [], []])
    weights = g.constant(draw_values(g.rng, [depth, channels], np.int8), np.int8)
    zeros = g.constant(draw_values(g.rng, g.pick([], [channels]), np.int8, -3, 3), np.int8)
    sums = g.add("MatMulInteger", codes, weights, zero, g.pick(None, zeros), shape=[*x.shape[:-1], channels])
    scale = g.add("Mul", scale, g.weight(g.pick([], [channels]), 0.01))
    return finish_layer(g, g.commute("Mul", g.add("Cast", sums, to=TensorProto.FLOAT), scale), -1)


def dynamic_convolution(g):
    x, channels = g.input([g.size(2), 3, g.size(7, 1), g.size(7, 1)], specials=[]), g.pick(1, 4, 19)
    codes, scale, zero = g.add_many("DynamicQuantizeLinear", [x], [x.shape, [], []])
    attributes, sizes = window(g, x, [3, 3])
    weights = g.constant(draw_values(g.rng, [channels, 3, *attributes["kernel_shape"]], np.int8), np.int8)
    sums = g.add("ConvInteger", codes, weights, zero, shape=[x.shape[0], channels, *sizes], **attributes)
    scale = g.add("Mul", scale, g.weight(g.usually(g.pick([], [channels, 1, 1]), sizes[-1:]), 0.01))
    return finish_layer(g, g.commute("Mul", g.add("Cast", sums, to=TensorProto.FLOAT), scale), 1)


def between_bytes(g):
    code, shape = draw_code(g), [g.size(2), g.pick(1, 3, 17), g.size(6, 1), g.size(6, 1)]
    x = dequantized(g, shape, code)
    for _ in range(g.integer(0, 3)):
        form = g.pick("function", "combine", "join", "average", pool, enlarge, view, view, activate)
        if form == "function":
            name = g.pick("Abs", "Neg", "Sqrt", "Erf", "Softsign", "Mul", "Sub")
            x = g.add(name, x, *[g.pick(0.7, -1)] * (name in ("Mul", "Sub")))
            g.tolerance = 3e-3 if name == "Sqrt" else g.tolerance
        elif form == "combine":
            x = g.commute(g.pick("Add", "Mul"), x, dequantized(g, [g.usually(size, 1) for size in x.shape]))
        elif form == "join":
            x = g.concat([x, dequantized(g, x.shape, g.pick(code, None))], g.integer(0, x.rank - 1))
        elif form in (view, activate):
            x = form(g, x)
        elif x.shape == shape:
            x = g.add("GlobalAveragePool", x, shape=[*shape[:2], 1, 1]) if form == "average" else form(g, x)
    return g.add("QuantizeLinear", x, *g.pick(code, draw_code(g)))


def contributed(g):
    dtype, shape = g.pick(np.uint8, np.int8), [g.size(2), g.size(5, 1), g.size(5, 1), g.pick(1, 3, 17)]
    operands = [(g.input(shape, dtype, -128, 256), *draw_code(g, dtype)) for _ in range(2)]
    name, code = (
        g.pick("Sigmoid", "LeakyRelu", "GlobalAveragePool", "AveragePool", "Concat"),
        draw_code(g, dtype),
    )
    attributes = {
        "LeakyRelu": {"alpha": 0.2},
        "GlobalAveragePool": {"channels_last": g.integer(0, 1)},
        "AveragePool": {
            "channels_last": g.integer(0, 1),
            "kernel_shape": [2, 2],
            "pads": [1, 0, 0, 1],
            "count_include_pad": int(g.integer(0, 3) > 0),
        },
        "Concat": {"axis": g.integer(-4, 3)},
    }.get(name, {})
    inputs = [*code, *operands[0], *operands[1]] if name == "Concat" else [*operands[0], *code]
    return g.add(f"QLinear{name}", *inputs, domain="com.microsoft", **attributes)


def narrow_weights(g):
    """docs/quantization.md lets an infinity come out as NaN here."""
    g.opset, depth, columns = max(g.opset, 21), g.pick(128, 144), g.pick(128, 131)
    x = g.input([*(g.size() for _ in range(g.integer(0, 2))), depth], specials=[np.nan])
    if g.chance():
        weights, _ = byte_weights(g, [depth, columns], 1)
    else:
        block = g.usually(g.pick(16, 32), 8)
        scales = g.constant(g.rng.uniform(0.5, 1, [-(-depth // block), columns]) / 1000)
        codes = g.constant(draw_values(g.rng, [depth, columns], np.int8), np.int8)
        weights = g.add("DequantizeLinear", codes, scales, axis=0, block_size=block)
    return finish_layer(g, g.add("MatMul", x, weights, shape=[*x.shape[:-1], columns]), -1)


FAMILIES = {
    integer_layer: 10,
    between_bytes: 9,
    dynamic_layer: 1,
    dynamic_convolution: 1,
    contributed: 2,
    narrow_weights: 2,
}
