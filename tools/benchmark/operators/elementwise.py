"""Elementwise operators in the common types and broadcasts, and casts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from ..cases import Case
from .make import Constant, Family, Size, floats, integers, op, sample

# Those that are not in the default domain.
DOMAINS: dict[str, dict[str, Any]] = {
    name: {"domain": "com.microsoft"} for name in ("BiasGelu", "FastGelu", "QuickGelu")
}

# The range of the input, where it is not the usual one.
RANGES = {
    **dict.fromkeys(["Acos", "Asin", "Atanh"], (-0.99, 0.99)),
    **dict.fromkeys(["Acosh", "Log", "Reciprocal", "Sqrt"], (1, 50)),
    "Tan": (-1.5, 1.5),
}

# The first type of an operator gives the case that is named after it.
UNARY = {
    "Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Dropout Elu FastGelu Gelu HardSigmoid": "float32",
    "HardSwish IsInf LeakyRelu Mish QuickGelu Reciprocal Round Selu Shrink Sinh Softplus Softsign": "float32",
    "Swish Tan ThresholdedRelu": "float32",
    "Erf": "float32 float16",
    "Exp Floor IsNaN Log Sin Sqrt Tanh": "float32 float64",
    "Sigmoid": "float32 float64 float16",
    "Abs Neg Relu": "float32 float64 int8",
    "Sign": "float32 int64",
    "Not": "bool",
    "BitwiseNot": "int32 uint8",
}
BINARY = {
    "Add Div Max": "float32 float64 float16 int64 int32 uint8",
    "Mul": "float32 float64 int64 uint8",
    "Sub Min Mean Sum": "float32",
    "Equal": "float32 int64 int32 bool",
    "Less": "float32 float64 float16 int64 uint8",
    "Greater GreaterOrEqual LessOrEqual": "float32",
    "Mod": "int64 int32 uint8",
    "And Or Xor": "bool",
    "BitwiseAnd": "int32 int64 uint8",
    "BitwiseOr BitwiseXor": "int32",
}

# The shapes of two inputs.
BROADCASTS: dict[str, Callable[[Size], tuple[tuple[int, ...], tuple[int, ...]]]] = {
    "scalar": lambda size: (size.tokens, ()),
    "row": lambda size: (size.tokens, size.tokens[-1:]),
    "column": lambda size: (size.tokens, (*size.tokens[:-1], 1)),
    "channel": lambda size: (size.image, (size.image[1], 1, 1)),
    "maps": lambda size: ((1, size(64, 2048), 7, 7), (size(64, 2048), 1, 1)),
    "outer": lambda size: ((size(32, 768), 1), (size(32, 768),)),
    "pixel": lambda size: ((*size((32, 32), (480, 640)), 3), (3,)),
    "alpha": lambda size: ((*size((32, 32), (480, 640)), 3), (*size((32, 32), (480, 640)), 1)),
    "box_pairs": lambda size: ((size(20, 500), 1, 2), (size(20, 500), 2)),
    "anchors": lambda size: ((size(400, 25200), 3, 4), (size(400, 25200), 1, 4)),
}
CASTS = (
    "float32-float16 float16-float32 float32-float64 float64-float32 float32-int64 int64-float32 "
    "float32-int32 int32-float32 float32-uint8 uint8-float32 float32-bool bool-float32 int64-int32 "
    "int32-int64 int64-bool bool-int64 float64-int64 int64-float16 uint8-float16"
)


def unary(name: str, dtype: str, size: Size) -> Case:
    low, high = RANGES.get(name, (-4, 4))
    x = floats(*size.tokens, low=low, high=high, dtype=dtype)
    return op(name, x if "float" in dtype else sample(dtype, *size.tokens), **DOMAINS.get(name, {}))


def binary(name: str, dtype: str, size: Size, **attributes: Any) -> Case:
    return op(name, sample(dtype, *size.tokens), sample(dtype, *size.tokens), **attributes)


def in_each_type(table: dict[str, str], build: Callable[[str, str, Size], Case]) -> Family:
    return {
        f"{name}/{dtype}" if index else name: partial(build, name, dtype)
        for names, types in table.items()
        for name in names.split()
        for index, dtype in enumerate(types.split())
    }


def broadcast(name: str, dtype: str, kind: str, size: Size) -> Case:
    return op(name, *(sample(dtype, *shape) for shape in BROADCASTS[kind](size)))


def where(dtype: str, size: Size) -> Case:
    return op("Where", *(sample(each, *size.tokens) for each in ("bool", dtype, dtype)))


def masked(size: Size) -> Case:
    tokens = size(16, 256)
    return op("Where", sample("bool", tokens, tokens), floats(12, tokens, tokens), Constant(np.float32(-9)))


def clip(dtype: str, size: Size) -> Case:
    return op("Clip", sample(dtype, *size.tokens), *(Constant(np.array(end, dtype)) for end in (1, 6)))


def power(dtype: str, exponent: float, size: Size) -> Case:
    base = floats(*size.tokens, low=0.1, high=9, dtype=dtype)
    return op("Pow", base, Constant(np.array(exponent, dtype)))


def cast(pair: str, size: Size) -> Case:
    source, goal = pair.split("-")
    x = floats(*size.tokens, low=0, high=200, dtype=source) if "float" in source else None
    to = helper.np_dtype_to_tensor_dtype(np.dtype(goal))
    return op("Cast", sample(source, *size.tokens) if x is None else x, to=to)


def shift(dtype: str, direction: str, size: Size) -> Case:
    counts = integers(*size.tokens, high=8, dtype=dtype)
    return op("BitShift", sample(dtype, *size.tokens), counts, direction=direction)


CASES: Family = {
    **in_each_type(UNARY, unary),
    **in_each_type(BINARY, binary),
    **{f"Mul/{kind}": partial(broadcast, "Mul", "float32", kind) for kind in BROADCASTS},
    **{
        f"{name}/{dtype}_{kind}": partial(broadcast, name, dtype, kind)
        for name, dtype, kind in [
            ("Add", "int64", "scalar"),
            ("Add", "int64", "outer"),
            ("Div", "int64", "scalar"),
            ("Mod", "int64", "scalar"),
            ("Sub", "float64", "column"),
            ("Mul", "float16", "channel"),
            ("Mul", "uint8", "alpha"),
            ("Greater", "float32", "scalar"),
            ("Equal", "int64", "outer"),
            ("And", "bool", "column"),
            ("PRelu", "float32", "channel"),
        ]
    },
    "PRelu": partial(broadcast, "PRelu", "float32", "row"),
    "BiasGelu": lambda size: op(
        "BiasGelu", floats(*size.tokens), floats(size.tokens[-1]), **DOMAINS["BiasGelu"]
    ),
    "Gelu/tanh": lambda size: op("Gelu", floats(*size.tokens), approximate="tanh"),
    "Sum/four": lambda size: op("Sum", *(floats(*size.tokens) for _ in range(4))),
    "Mod/float32": partial(binary, "Mod", "float32", fmod=1),
    "BitShift": partial(shift, "uint32", "RIGHT"),
    "BitShift/uint8": partial(shift, "uint8", "LEFT"),
    "Clip": partial(clip, "float32"),
    **{f"Clip/{dtype}": partial(clip, dtype) for dtype in ("float64", "int64", "uint8")},
    "Pow": lambda size: op("Pow", floats(*size.tokens, low=0.1, high=9), floats(*size.tokens)),
    "Pow/square": partial(power, "float32", 2),
    "Pow/gamma": partial(power, "float32", 2.2),
    "Pow/float64_square": partial(power, "float64", 2),
    "Pow/float64_gamma": partial(power, "float64", 2.2),
    "Pow/int64_square": partial(power, "int64", 2),
    "Where": partial(where, "float32"),
    **{f"Where/{dtype}": partial(where, dtype) for dtype in ("int64", "uint8")},
    "Where/mask": masked,
    **{f"Cast/{pair}": partial(cast, pair) for pair in CASTS.split()},
    "Cast": partial(cast, "int8-float32"),
    "CastLike": lambda size: op("CastLike", floats(*size.tokens), floats(1, dtype=np.float16)),
    "BitCast": lambda size: op("BitCast", floats(*size.tokens), to=TensorProto.INT32, opset=26),
}
