"""Quantizing, dequantizing, and the operators on bytes and on narrow weights."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import TensorProto, helper

from ..cases import Array, Case
from .make import Constant, Family, Size, floats, graph, integers, op, rounded

MICROSOFT = "com.microsoft"
INT4, FLOAT8 = map(helper.tensor_dtype_to_np_dtype, (TensorProto.INT4, TensorProto.FLOAT8E4M3FN))


def codes(*shape: int, dtype: DTypeLike = np.uint8) -> Array:
    """Signed bytes have seven bits, with which no peer's sums saturate."""
    low, high = {"uint8": (0, 256), "int4": (-8, 8)}.get(np.dtype(dtype).name, (-64, 64))
    return integers(*shape, low=low, high=high, dtype=dtype)


def coding(scale: float, dtype: DTypeLike = np.uint8, *shape: int) -> list[Constant]:
    """A scale and a zero point."""
    zero = np.full(shape, 120 if dtype == np.uint8 else 0).astype(dtype)
    return [Constant(floats(*shape, low=scale, high=1.2 * scale)), Constant(zero)]


def linear(name: str, size: Size, dtype: DTypeLike, real: DTypeLike = np.float32, **attributes: Any) -> Case:
    shape = size.image if attributes == {"axis": 1} else size.tokens
    axis, block = attributes.get("axis"), attributes.get("block_size")
    blocks = [length // (block or 1) if at == axis else length for at, length in enumerate(shape)]
    scale, zero = coding(0.02, dtype, *([] if axis is None else blocks if block else [shape[axis]]))
    x = floats(*shape, dtype=real) if name == "QuantizeLinear" else codes(*shape, dtype=dtype)
    return op(name, x, Constant(np.asarray(scale.array, real)), zero, **attributes)


def round_trip(size: Size, dtype: DTypeLike) -> Case:
    """For the types that no buffer can be bound to."""
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scale", "zero"], ["codes"]),
        helper.make_node("DequantizeLinear", ["codes", "scale", "zero"], ["y"]),
    ]
    scale, zero = coding(0.2, dtype)
    return graph(nodes, {"x": floats(*size.tokens), "scale": scale, "zero": zero}, ["y"])


def factors(size: Size, rows: int = 0, dtype: DTypeLike = np.uint8) -> tuple[Array, Array]:
    tokens, width = size((16, 128), (384, 768))
    return codes(rows or tokens, width, dtype=dtype), codes(width, width, dtype=np.int8)


def matmul_integer(size: Size, rows: int = 0, stored: bool = True, weights: DTypeLike = np.int8) -> Case:
    a, b = factors(size, rows)
    b = codes(*b.shape, dtype=weights)
    return op("MatMulInteger", a, Constant(b) if stored else b, coding(1)[1], coding(1, weights)[1])


def qlinear_matmul(a: Array, b: Array | Constant, weights: DTypeLike = np.int8) -> Case:
    return rounded(
        op("QLinearMatMul", a, *coding(0.02, a.dtype), b, *coding(0.01, weights), *coding(0.5, a.dtype))
    )


def qlinear_layer(size: Size, dtype: DTypeLike = np.uint8) -> Case:
    a, b = factors(size, dtype=dtype)
    return qlinear_matmul(a, Constant(b))


def qlinear_heads(size: Size) -> Case:
    heads, tokens, depth = size((4, 16, 32), (12, 384, 64))
    return qlinear_matmul(codes(heads, tokens, depth), codes(heads, depth, tokens), np.uint8)


def qgemm(size: Size) -> Case:
    a, b = factors(size)
    weights: list[Any] = [
        Constant(b),
        *coding(0.01, np.int8, len(b)),
        Constant(codes(len(b), dtype=np.int32)),
    ]
    return rounded(op("QGemm", a, *coding(0.02), *weights, *coding(0.5), domain=MICROSOFT, transB=1))


def to_float(size: Size) -> Case:
    a, b = factors(size)
    (a_scale, a_zero), (b_scale, b_zero) = coding(0.02), coding(0.01, np.int8)
    return op("MatMulIntegerToFloat", a, Constant(b), a_scale, b_scale, a_zero, b_zero, domain=MICROSOFT)


def dynamic_matmul(size: Size, rows: int = 0) -> Case:
    a, b = factors(size, rows)
    return op(
        "DynamicQuantizeMatMul", floats(*a.shape), Constant(b), *coding(0.01, np.int8), domain=MICROSOFT
    )


def conv(size: Size, name: str, side: int, depthwise: bool = False, dtype: DTypeLike = np.uint8) -> Case:
    channels, pixels = size((16, 14), (128, 56))
    x = codes(1, channels, pixels, pixels, dtype=dtype)
    w = Constant(codes(channels, 1 if depthwise else channels, side, side, dtype=np.int8))
    window: dict[str, Any] = {"pads": [side // 2] * 4, "group": channels if depthwise else 1}
    if name == "ConvInteger":
        return op(name, x, w, coding(1)[1], **window)
    inputs: list[Any] = [x, *coding(0.02, dtype), w, *coding(0.01, np.int8, channels), *coding(0.5, dtype)]
    return rounded(op(name, *inputs, Constant(codes(channels, dtype=np.int32)), **window))


def on_bytes(name: str, *operands: Array, result: float = 0.03, **attributes: Any) -> Case:
    dtype = operands[0].dtype
    inputs: list[Any] = [part for operand in operands for part in (operand, *coding(0.02, dtype))]
    return rounded(op(name, *inputs, *coding(result, dtype), domain=MICROSOFT, **attributes))


def softmax(size: Size) -> Case:
    names = ["x", "x_scale", "x_zero", "y_scale", "y_zero"]
    node = helper.make_node("QLinearSoftmax", names, ["y"], domain=MICROSOFT, axis=-1, opset=13)
    given: list[Array | Constant] = [
        codes(*size.tokens),
        *coding(0.1),
        Constant(np.float32(1 / 256)),
        Constant(np.uint8(0)),
    ]
    return rounded(graph([node], dict(zip(names, given, strict=True)), ["y"]))


def operand(size: Size) -> list[Any]:
    return [codes(*size.image), *coding(0.02)]


def nbits(
    size: Size,
    rows: int,
    bits: int = 4,
    block: int = 32,
    zeros: bool = False,
    real: DTypeLike = np.float32,
    **hints: Any,
) -> Case:
    side = size(128, 2048 if rows < 16 else 1024)
    blocks = side // block
    return op(
        "MatMulNBits",
        floats(1, rows, side, dtype=real),
        Constant(codes(side, blocks, block * bits // 8)),
        Constant(floats(side, blocks, low=0.01, high=0.02, dtype=real)),
        *([Constant(codes(side, blocks * bits // 8))] if zeros else []),
        domain=MICROSOFT,
        K=side,
        N=side,
        bits=bits,
        block_size=block,
        **hints,
    )


def gather_blocks(size: Size) -> Case:
    words, width, tokens = size((256, 128, 16), (8192, 768, 384))
    table, scales = codes(words, width, dtype=INT4), floats(words, width // 32)
    inputs = Constant(table), integers(tokens, high=words), Constant(scales)
    return op("GatherBlockQuantized", *inputs, domain=MICROSOFT, block_size=32)


CODINGS: dict[str, dict[str, Any]] = {
    "": {"dtype": np.uint8},
    "/int8": {"dtype": np.int8},
    "/int16": {"dtype": np.int16},
    "/float16": {"dtype": np.int8, "real": np.float16},
    "/channels": {"dtype": np.int8, "axis": 1},
    "/last_axis": {"dtype": np.uint8, "axis": 2},
    "/blocks": {"dtype": np.int8, "axis": 2, "block_size": 32},
    "/blocks_of_rows": {"dtype": np.int8, "axis": 1, "block_size": 16},
}

CASES: Family = {
    **{
        name + variant: partial(linear, name, **options)
        for name in ("QuantizeLinear", "DequantizeLinear")
        for variant, options in CODINGS.items()
    },
    "DequantizeLinear/int32": partial(linear, "DequantizeLinear", dtype=np.int32),
    "QuantizeLinear/int4_and_back": lambda size: round_trip(size, INT4),
    "QuantizeLinear/float8_and_back": lambda size: round_trip(size, FLOAT8),
    "DynamicQuantizeLinear": lambda size: op("DynamicQuantizeLinear", floats(*size.tokens), outputs=3),
    "MatMulInteger": matmul_integer,
    "MatMulInteger/one_row": partial(matmul_integer, rows=1),
    "MatMulInteger/unsigned": partial(matmul_integer, weights=np.uint8),
    "MatMulInteger/variable": partial(matmul_integer, stored=False),
    "QLinearMatMul": qlinear_layer,
    "QLinearMatMul/int8": partial(qlinear_layer, dtype=np.int8),
    "QLinearMatMul/heads": qlinear_heads,
    "QGemm": qgemm,
    "MatMulIntegerToFloat": to_float,
    "DynamicQuantizeMatMul": dynamic_matmul,
    "DynamicQuantizeMatMul/one_row": partial(dynamic_matmul, rows=1),
    "ConvInteger": partial(conv, name="ConvInteger", side=3),
    "QLinearConv": partial(conv, name="QLinearConv", side=3),
    "QLinearConv/int8": partial(conv, name="QLinearConv", side=3, dtype=np.int8),
    "QLinearConv/pointwise": partial(conv, name="QLinearConv", side=1),
    "QLinearConv/depthwise": partial(conv, name="QLinearConv", side=3, depthwise=True),
    "QLinearAdd": lambda size: on_bytes("QLinearAdd", codes(*size.image), codes(*size.image)),
    "QLinearAdd/int8": lambda size: on_bytes(
        "QLinearAdd", *(codes(*size.image, dtype=np.int8) for _ in "ab")
    ),
    "QLinearMul": lambda size: on_bytes("QLinearMul", codes(*size.image), codes(*size.image)),
    "QLinearMul/channels": lambda size: on_bytes(
        "QLinearMul", codes(*size.image), codes(*size.image[:2], 1, 1)
    ),
    "QLinearSigmoid": lambda size: on_bytes("QLinearSigmoid", codes(*size.image), result=1 / 128),
    "QLinearLeakyRelu": lambda size: on_bytes("QLinearLeakyRelu", codes(*size.image), alpha=0.1),
    "QLinearSoftmax": softmax,
    "QLinearGlobalAveragePool": lambda size: on_bytes(
        "QLinearGlobalAveragePool", codes(*size((1, 64, 7, 7), (8, 2048, 7, 7)))
    ),
    "QLinearGlobalAveragePool/channels_last": lambda size: on_bytes(
        "QLinearGlobalAveragePool", codes(*size((1, 7, 7, 64), (8, 7, 7, 2048))), channels_last=1
    ),
    "QLinearAveragePool": lambda size: on_bytes(
        "QLinearAveragePool", codes(*size.image), kernel_shape=[2, 2], strides=[2, 2]
    ),
    "QLinearConcat": lambda size: rounded(
        op("QLinearConcat", *coding(0.03), *operand(size), *operand(size), domain=MICROSOFT, axis=1)
    ),
    "QLinearWhere": lambda size: rounded(
        op(
            "QLinearWhere",
            floats(*size.image) > 0,
            *operand(size),
            *operand(size),
            *coding(0.03),
            domain=MICROSOFT,
        )
    ),
    "MatMulNBits": partial(nbits, rows=1),
    "MatMulNBits/few_rows": partial(nbits, rows=8),
    "MatMulNBits/prompt": partial(nbits, rows=128),
    "MatMulNBits/zero_points": partial(nbits, rows=1, block=64, zeros=True),
    "MatMulNBits/float16": partial(nbits, rows=1, real=np.float16),
    "MatMulNBits/level4": partial(nbits, rows=1, accuracy_level=4),
    "MatMulNBits/level4_prompt": partial(nbits, rows=128, block=128, accuracy_level=4),
    "MatMulNBits/level4_bytes": partial(nbits, rows=1, bits=8, accuracy_level=4),
    "GatherBlockQuantized": gather_blocks,
}
