"""Operators that ONNX Runtime does not have yet. NumPy checks them, and they have a time but no ratio."""

import io
from typing import Any

import numpy as np
from onnx import helper
from PIL import Image

from ..cases import Array, Case
from .make import Family, Size, floats, integers, type_of

OPSETS = {"": 29, "ai.onnx.preview": 1}


def known(name: str, inputs: list[Array], y: Array, domain: str = "", **attributes: Any) -> Case:
    given = {f"x{index}": array for index, array in enumerate(inputs)}
    graph = helper.make_graph(
        [helper.make_node(name, [*given], ["y"], domain=domain, **attributes)],
        "operator",
        [helper.make_value_info(port, type_of(array)) for port, array in given.items()],
        [helper.make_value_info("y", type_of(y))],
    )
    imports = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
    return Case(helper.make_model(graph, opset_imports=imports), given, [y], 0, 1e-3 * float(np.abs(y).max()))


def unary(name: str, function: Any, size: Size, **attributes: Any) -> Case:
    x = floats(*size.tokens, low=-0.5)
    return known(name, [x], function(x), **attributes)


def gated(name: str, gate: Any, size: Size, **attributes: Any) -> Case:
    a, b = floats(*size.tokens), floats(*size.tokens)
    return known(name, [a, b], a * gate(a) * b, **attributes)


def nibbles(size: Size) -> tuple[Array, Array]:
    codes = integers(*size((16, 128), (768, 3072)), high=16, dtype=np.uint8)
    return codes, codes[:, ::2] | codes[:, 1::2] << 4


def pack(size: Size) -> Case:
    codes, packed = nibbles(size)
    return known("Pack", [codes], packed, bits=4, axis=1)


def unpack(size: Size) -> Case:
    codes, packed = nibbles(size)
    return known("Unpack", [packed, np.array(codes.shape[1])], codes, bits=4, axis=1)


def dequantize_packed(size: Size) -> Case:
    """A block of q8_0 is a float16 scale and 32 bytes."""
    shape = size((16, 128), (768, 3072))
    codes = integers(shape[0] * shape[1] // 32, 32, low=-127, high=128, dtype=np.int8)
    scales = floats(len(codes), 1, dtype=np.float16)
    blocks = np.hstack([scales.view(np.uint8), codes.view(np.uint8)]).ravel()
    y = (codes * scales.astype(np.float32)).reshape(shape)
    return known("DequantizePacked", [blocks], y, format="gguf:q8_0", shape=shape)


def grouped_product(size: Size) -> Case:
    """Each token goes to two of eight experts."""
    tokens, width = size((4, 64), (128, 512))
    x, weights, chosen = floats(tokens, width), floats(8, width, width), integers(tokens, 2, high=8)
    y = (x @ weights)[chosen, np.arange(tokens)[:, None]]
    return known("GroupedMatMul", [x, weights, chosen], y)


def flex_attention(size: Size) -> Case:
    q, k, v = (floats(*size((1, 4, 16, 64), (1, 12, 384, 64))) for _ in range(3))
    weights = np.exp(q @ k.swapaxes(2, 3) / 8)
    return known("FlexAttention", [q, k, v], weights / weights.sum(3, keepdims=True) @ v, "ai.onnx.preview")


def decode_image(size: Size) -> Case:
    picture, file = (
        Image.fromarray(integers(8, 8, 3, high=256, dtype=np.uint8)).resize(size((32, 32), (500, 375))),
        io.BytesIO(),
    )
    picture.save(file, "PNG")
    return known("ImageDecoder", [np.frombuffer(file.getvalue(), np.uint8)], np.asarray(picture))


CASES: Family = {
    "Expm1": lambda size: unary("Expm1", np.expm1, size),
    "Log1p": lambda size: unary("Log1p", np.log1p, size),
    "LogCumSumExp": lambda size: unary("LogCumSumExp", lambda x: np.logaddexp.accumulate(x, 2), size, axis=2),
    "SwiGLU": lambda size: gated("SwiGLU", lambda a: 1 / (1 + np.exp(-a)), size),
    "GeGLU": lambda size: gated(
        "GeGLU", lambda a: (1 + np.tanh(0.79788456 * (a + 0.044715 * a**3))) / 2, size, approximate="tanh"
    ),
    "Pack": pack,
    "Unpack": unpack,
    "DequantizePacked": dequantize_packed,
    "GroupedMatMul": grouped_product,
    "FlexAttention": flex_attention,
    "ImageDecoder": decode_image,
}
