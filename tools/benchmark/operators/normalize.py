"""Softmax, the normalizations with channels first and last, and the losses."""

from functools import partial
from typing import Any

import numpy as np
from onnx import helper

from ..cases import Case
from .make import Constant, Family, Size, floats, graph, integers, op

MICROSOFT = "com.microsoft"
# The weights that each takes for a channel, and its attributes.
OF_IMAGES: dict[str, tuple[int, dict[str, Any]]] = {
    "BatchNormalization": (4, {}),
    "InstanceNormalization": (2, {}),
    "GroupNormalization": (2, {"num_groups": 8}),
    "MeanVarianceNormalization": (0, {}),
    "LRN": (0, {"size": 5}),
}


def weights(count: int, length: int, dtype: str = "float32") -> list[Constant]:
    return [Constant(floats(length, low=0.5, dtype=dtype)) for _ in range(count)]


def softmax(name: str, dtype: str, axis: int, size: Size) -> Case:
    return op(name, floats(*size((4, 16, 16), (12, 197, 197)), dtype=dtype), axis=axis)


def of_image(name: str, dtype: str, size: Size) -> Case:
    count, attributes = OF_IMAGES[name]
    return op(name, floats(*size.image, dtype=dtype), *weights(count, size.image[1], dtype), **attributes)


def channels_last(name: str, size: Size) -> Case:
    count, attributes = OF_IMAGES[name]
    batch, channels, *plane = size.image
    stored = {f"w{index}": each for index, each in enumerate(weights(count, channels))}
    nodes = [
        helper.make_node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node(name, ["planes", *stored], ["normal"], **attributes),
        helper.make_node("Transpose", ["normal"], ["y"], perm=[0, 2, 3, 1]),
    ]
    return graph(nodes, {"x": floats(batch, *plane, channels), **stored}, ["y"])


def of_tokens(name: str, inputs: int, count: int, dtype: str, size: Size, **more: Any) -> Case:
    given = [floats(*size.tokens, dtype=dtype) for _ in range(inputs)]
    return op(name, *given, *weights(count, size.tokens[-1], dtype), **more)


def embedding(size: Size) -> Case:
    batch, tokens, width = size.tokens
    ids = [integers(batch, tokens, high=high, dtype=np.int32) for high in (2000, 2)]
    tables = [Constant(floats(rows, width)) for rows in (2000, 512, 2)]
    return op("EmbedLayerNormalization", *ids, *tables, *weights(2, width), outputs=2, domain=MICROSOFT)


def quantized_embedding(size: Size) -> Case:
    batch, tokens, width = size.tokens
    ids = [integers(batch, tokens, high=high, dtype=np.int32) for high in (2000, 2)]
    shapes = [(2000, width), (512, width), (2, width), (width,), (width,)]
    tables = [Constant(integers(*shape, high=256, dtype=np.uint8)) for shape in shapes]
    scales, zeros = [Constant(np.float32(0.01))] * 5, [Constant(np.uint8(128))] * 5
    return op("QEmbedLayerNormalization", *ids, *tables, None, *scales, *zeros, outputs=2, domain=MICROSOFT)


def loss(name: str, pixels: bool, size: Size) -> Case:
    shape = (2, 21, *size((8, 8), (128, 128))) if pixels else size((16, 10), (512, 1000))
    return op(name, floats(*shape), integers(shape[0], *shape[2:], high=shape[1]))


CASES: Family = {
    **{name: partial(softmax, name, "float32", 2) for name in ("Softmax", "LogSoftmax", "Hardmax")},
    **{
        f"{name}/middle": partial(softmax, name, "float32", 1)
        for name in ("Softmax", "LogSoftmax", "Hardmax")
    },
    "Softmax/first": partial(softmax, "Softmax", "float32", 0),
    **{f"Softmax/{dtype}": partial(softmax, "Softmax", dtype, 2) for dtype in ("float64", "float16")},
    "Softmax/vocabulary": lambda size: op("Softmax", floats(*size((1, 1000), (8, 50257)))),
    "Softmax/pairs": lambda size: op("Softmax", floats(size(256, 200_000), 2)),
    "Softmax/digits": lambda size: op("Softmax", floats(size(32, 50_000), 10)),
    "Softmax/classes": lambda size: op("Softmax", floats(1, 21, *size((16, 16), (256, 256))), axis=1),
    **{name: partial(of_image, name, "float32") for name in OF_IMAGES},
    **{f"{name}/channels_last": partial(channels_last, name) for name in OF_IMAGES},
    "BatchNormalization/float64": partial(of_image, "BatchNormalization", "float64"),
    "BatchNormalization/features": lambda size: op(
        "BatchNormalization", floats(size(8, 2048), 256), *weights(4, 256)
    ),
    "InstanceNormalization/float16": partial(of_image, "InstanceNormalization", "float16"),
    "LayerNormalization": partial(of_tokens, "LayerNormalization", 1, 2, "float32"),
    **{
        f"LayerNormalization/{dtype}": partial(of_tokens, "LayerNormalization", 1, 2, dtype)
        for dtype in ("float64", "float16")
    },
    "LayerNormalization/narrow": lambda size: op(
        "LayerNormalization", floats(size(64, 16384), 24), *weights(2, 24)
    ),
    **{
        name: partial(of_tokens, name, 1, 1, "float32")
        for name in ("RMSNormalization", "SimplifiedLayerNormalization")
    },
    **{
        name: partial(of_tokens, name, 2, count, "float32", domain=MICROSOFT)
        for name, count in [("SkipLayerNormalization", 3), ("SkipSimplifiedLayerNormalization", 1)]
    },
    "EmbedLayerNormalization": embedding,
    "QEmbedLayerNormalization": quantized_embedding,
    "LpNormalization": partial(of_tokens, "LpNormalization", 1, 0, "float32", opset=21),
    "LpNormalization/channels": lambda size: op("LpNormalization", floats(*size.image), axis=1, opset=21),
    **{
        name + "/pixels" * pixels: partial(loss, name, pixels)
        for name in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
        for pixels in (False, True)
    },
}
