"""Random models of the quantization operators."""

import ml_dtypes
import numpy as np

from differential.draw import (
    Draw,
    chance,
    draw_axis,
    draw_opset,
    draw_shape,
    draw_size,
    draw_type,
    draw_values,
    integer,
    pick,
)
from differential.image import draw_resize
from differential.window import draw_average_pool, draw_global_pool
from harness import REFERENCE, Const, Model, node, op

EXACT = {"rtol": 0, "atol": 0}
BYTES = [np.dtype(np.int8), np.dtype(np.uint8)]
FORMULA = "the peers lack types and opsets, saturate sums of pairs, and round in other places"


def exactly(model, *outputs):
    return Draw(model, **EXACT, oracle=[np.asarray(each) for each in outputs], reason=FORMULA)


def draw_codes(rng, shape, dtype):
    return draw_values(rng, shape, dtype, *((-(2**20), 2**20) if "int" in dtype.name else (-4, 4)))


def saturate(x, dtype):
    limits = (ml_dtypes.iinfo if "int" in dtype.name else ml_dtypes.finfo)(dtype)
    return np.clip(x, float(limits.min), float(limits.max)).astype(dtype)


def draw_granularity(rng, shape, opset):
    """Attributes, the shape of a scale, and a function that spreads one over the tensor, in float32."""
    if not shape or opset < 13 or chance(rng, 0.3):
        return {}, [], np.float32
    axis = draw_axis(rng, len(shape))
    if opset < 21 or chance(rng):
        trailing = [1] * (len(shape) - 1 - axis % len(shape))
        return {"axis": axis}, [shape[axis]], lambda p: np.float32(p).reshape(len(p), *trailing)
    block, blocks = integer(rng, 1, 8), list(shape)
    blocks[axis] = -(-shape[axis] // block)
    return (
        {"axis": axis, "block_size": block},
        blocks,
        lambda p: np.float32(p).take(np.arange(shape[axis]) // block, axis),
    )


def draw_scale(rng, shape, dtype=np.float32):
    """Often a power of two, so that ties occur."""
    return draw_values(rng, shape, dtype, 0.01, 1) if chance(rng) else np.full(shape, 0.5, dtype)


def draw_linear_operands(rng, name, constraint):
    opset, shape = draw_opset(rng, name), draw_shape(rng)
    options, own, spread = draw_granularity(rng, shape, opset)
    coded = draw_type(rng, name, opset, constraint(opset))
    real = pick(rng, [np.float32, np.float32, np.float16, ml_dtypes.bfloat16]) if opset >= 19 else np.float32
    zero = draw_codes(rng, own, coded) if "int" in coded.name and coded != np.int32 else np.zeros(own, coded)
    return shape, draw_scale(rng, own, real), zero, spread, options | {"opset": opset}


def draw_quantize_linear(rng):
    shape, scale, zero, spread, options = draw_linear_operands(
        rng, "QuantizeLinear", lambda v: "T3" if v >= 23 else "T2"
    )
    x = np.asarray(draw_values(rng, shape, np.int32, -300, 300) / pick(rng, [4, 64])).astype(scale.dtype)
    quotient = np.float32((np.float32(x) / spread(scale)).astype(scale.dtype))
    y = np.rint(quotient) + spread(zero) if "int" in zero.dtype.name else quotient
    return exactly(op("QuantizeLinear", x, scale, zero, **options), saturate(y, zero.dtype))


def draw_dequantize_linear(rng):
    shape, scale, zero, spread, options = draw_linear_operands(rng, "DequantizeLinear", lambda _: None)
    x, zero = draw_codes(rng, shape, zero.dtype), pick(rng, [zero, None])
    y = (np.float32(x) - (0 if zero is None else spread(zero))) * spread(scale)
    with np.errstate(over="ignore"):
        return exactly(op("DequantizeLinear", x, scale, zero, **options), y.astype(scale.dtype))


def draw_dynamic_quantize_linear(rng):
    low = pick(rng, [-5, -2, 0.5])
    x = draw_values(rng, draw_shape(rng, empty=False), np.float32, low, low + 4)
    return Draw(op("DynamicQuantizeLinear", x, outputs=3), rtol=1e-6, atol=0)


def requantized(rng, name, operands, sums, shapes, bias=(), **options):
    """The scaled form of an integer product. `shapes` broadcast the factors' scales to the sums."""
    a, b, a_zero, b_zero = operands
    a_scale, b_scale = draw_scale(rng, a_zero.shape), draw_scale(rng, b_zero.shape)
    scale, zero = np.float32(pick(rng, [16, 77.7, 3000])), draw_codes(rng, [], pick(rng, BYTES))
    factor = a_scale.reshape(shapes[0]) * b_scale.reshape(shapes[1]) / scale
    model = op(name, a, a_scale, a_zero, b, b_scale, b_zero, scale, zero, *bias, **options)
    return exactly(model, saturate(np.rint(np.float32(sums) * factor) + np.float32(zero), zero.dtype))


def draw_integer_matmul(rng):
    batch, rows, columns = draw_shape(rng, max_rank=2, largest=3), draw_size(rng, 9), draw_size(rng, 70)
    depth = integer(rng, 200, 800) if chance(rng, 0.2) else draw_size(rng, 20)
    shapes = [*batch, rows, depth], [*batch[integer(rng, 0, len(batch)) :], depth, columns]
    a, b = (draw_codes(rng, shape, pick(rng, BYTES)) for shape in shapes)
    a_zero = draw_codes(rng, pick(rng, [[], [*batch, rows, 1]]), a.dtype)
    b_zero = draw_codes(
        rng, pick(rng, [[], [*b.shape[:-2], 1, columns] if b.ndim > 2 else [columns]]), b.dtype
    )
    sums = (np.int32(a) - a_zero) @ (np.int32(b) - b_zero)
    if chance(rng):
        return exactly(op("MatMulInteger", a, b, a_zero, b_zero), sums)
    return requantized(rng, "QLinearMatMul", (a, b, a_zero, b_zero), sums, (a_zero.shape, b_zero.shape))


def draw_integer_conv(rng):
    rank, groups = pick(rng, [1, 2, 2, 2, 3]), pick(rng, [1, 1, 2, 5])
    inputs, outputs = pick(rng, [1, 1, 3, 8, 70]), groups * pick(rng, [1, 2, 9])
    kernel = [integer(rng, 1, 3) for _ in range(rank)]
    x = draw_codes(
        rng,
        [integer(rng, 1, 2), groups * inputs, *(size + integer(rng, 0, 4) for size in kernel)],
        pick(rng, BYTES),
    )
    w = draw_codes(rng, [outputs, inputs, *kernel], pick(rng, BYTES))
    x_zero, w_zero = draw_codes(rng, [], x.dtype), draw_codes(rng, pick(rng, [[], [outputs]]), w.dtype)
    options = {
        "group": groups,
        "pads": rng.integers(2, size=2 * rank).tolist(),
        "strides": rng.integers(1, 3, rank).tolist(),
    }
    centered = op(
        "Conv", np.float64(x) - x_zero, np.float64(w) - w_zero.reshape(-1, 1, *[1] * rank), **options
    )
    sums = np.int32(REFERENCE(centered.proto, centered.feeds)[0])
    if chance(rng):
        return exactly(op("ConvInteger", x, w, x_zero, w_zero, **options), sums)
    bias, channels = draw_values(rng, [outputs], np.int32, -9999, 9999), [-1, *[1] * rank]
    sums += bias.reshape(channels)
    return requantized(rng, "QLinearConv", (x, w, x_zero, w_zero), sums, ([], channels), [bias], **options)


def draw_blend_of_bytes(rng):
    """A float32 draw between codes. Rounding its input moves a result by less than a step."""
    while True:
        draw = pick(rng, [draw_resize, draw_resize, draw_average_pool, draw_global_pool])(rng)
        opset, feeds = draw.model.proto.opset_import[0].version, dict(draw.model.feeds)
        if opset >= 10 and isinstance(draw.oracle, list) and feeds["x0"].dtype == np.float32:
            break
    x_type, y_type = pick(rng, BYTES), pick(rng, BYTES)
    x_zero, y_zero = np.array(np.iinfo(x_type).min + 128, x_type), draw_codes(rng, [], y_type)
    x_step, y_step = np.float32(2 / 127), np.float32(rng.uniform(0.05, 0.1))
    feeds["x"] = saturate(np.rint(feeds.pop("x0") / x_step) + x_zero, x_type)
    codes = {"x_step": x_step, "x_zero": x_zero, "y_step": y_step, "y_zero": y_zero}
    nodes = [
        node("DequantizeLinear", "x x_step x_zero", "x0"),
        *draw.model.proto.graph.node,
        node("QuantizeLinear", "y0 y_step y_zero", "bytes"),
        node("Cast", "bytes", "y", to=1),  # as integers would have to match exactly
    ]
    model = Model(nodes, feeds | {name: Const(each) for name, each in codes.items()}, opset=opset)
    y = saturate(np.rint(draw.oracle[0] / y_step) + y_zero, y_type)
    return Draw(model, 0, 1, oracle=[np.float32(y)], reason=FORMULA)


def draw_pack(rng):
    """The stream of a row is one of Python's integers."""
    radix, group = pick(
        rng, [(2 ** integer(rng, 1, 8), 1), (3, 5), (3, 15), (255, 3), (7, 22), (integer(rng, 2, 256), 7)]
    )
    bits = group == 1 and radix.bit_length() - 1
    word, width = np.dtype(pick(rng, ["<u1", "<u4"])), (radix**group - 1).bit_length()
    codes = draw_values(rng, draw_shape(rng, min_rank=1, max_rank=3, largest=9), np.uint8, 0, radix)
    axis, count = draw_axis(rng, codes.ndim), codes.shape[-1]
    words = np.zeros([*codes.shape[:-1], -(-width * -(-count // group) // (8 * word.itemsize))], word)
    for row in np.ndindex(codes.shape[:-1]):
        stream = sum(
            int(code) * radix ** (i % group) << i // group * width for i, code in enumerate(codes[row])
        )
        words[row] = np.frombuffer(stream.to_bytes(words[row].nbytes, "little"), word)
    codes, words = np.moveaxis(codes, -1, axis), np.moveaxis(words, -1, axis)
    options = ({"bits": bits} if bits else {"radix": radix, "group_size": group}) | {
        "axis": axis,
        "opset": 29,
    }
    if chance(rng):
        return exactly(op("Unpack", words, count, **options), codes)
    return exactly(op("Pack", codes, output_type=12 if word.itemsize == 4 else None, **options), words)


GENERATORS = [
    draw_quantize_linear,
    draw_dequantize_linear,
    draw_dynamic_quantize_linear,
    draw_integer_matmul,
    draw_integer_conv,
    draw_blend_of_bytes,
    draw_pack,
]
