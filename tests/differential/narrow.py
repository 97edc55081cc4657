"""Random models with narrow weights."""

import numpy as np
from ml_dtypes import int4, uint4

from differential.draw import Draw, chance, draw_axis, draw_shape, draw_values, integer, pick
from harness import ORT, Const, Model, node, op

MICROSOFT = "com.microsoft"
ONLY_PEER = {"trust": (ORT,), "reason": "onnx.reference lacks com.microsoft"}


def draw_codes(rng, shape, dtype=np.uint8):
    return rng.integers(0, 256, shape).astype(dtype)


def draw_rows(rng, depth):
    rows = integer(rng, 1, pick(rng, [3, 12, 60]))
    return draw_values(rng, [*draw_shape(rng, 0, 1, 3, empty=False), rows, depth], np.float32, -1, 1)


def draw_matmul_nbits(rng):
    depth, columns = integer(rng, 1, pick(rng, [40, 1000])), integer(rng, 1, 140)
    bits, block = pick(rng, [2, 4, 8]), pick(rng, [16, 32, 64, 128, 256])
    blocks = -(-depth // block)
    codes = draw_codes(rng, [columns, blocks, block * bits // 8])
    scales = draw_values(rng, [columns, blocks], np.float32, -1, 1) / (1 << bits)
    zeros = draw_codes(rng, [columns, -(-blocks * bits // 8)]) if chance(rng) else None
    bias = draw_values(rng, [columns], np.float32, -1, 1) if chance(rng) else None
    weights = [None if each is None else Const(each) for each in (codes, scales, zeros, None, bias)]
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    model = op("MatMulNBits", draw_rows(rng, depth), *weights, domain=MICROSOFT, **sizes)
    return Draw(model, atol=1e-4, **ONLY_PEER)


def draw_dequantized_matmul(rng):
    depth, columns = integer(rng, 1, 200), integer(rng, 1, 140)
    dtype, block = pick(rng, [int4, uint4, np.int8, np.uint8]), pick(rng, [8, 16, 32, 48])
    blocks = [-(-depth // block), columns]
    weights = {
        "codes": draw_codes(rng, [depth, columns], dtype),
        "scales": draw_values(rng, blocks, np.float32, -1, 1) / 128,
    } | ({"zeros": draw_codes(rng, blocks, dtype)} if chance(rng) else {})
    nodes = [
        node("DequantizeLinear", list(weights), "b", axis=pick(rng, [0, -2]), block_size=block),
        node("MatMul", "a b", "y"),
    ]
    values = {"a": draw_rows(rng, depth)} | {name: Const(each) for name, each in weights.items()}
    return Draw(Model(nodes, values), atol=1e-4)


def draw_gather_block_quantized(rng):
    shape, dtype = draw_shape(rng, 2, 3, 40, empty=False), pick(rng, [int4, uint4])
    axes = {"gather_axis": draw_axis(rng, len(shape)), "quantize_axis": draw_axis(rng, len(shape))}
    blocks, size = list(shape), shape[axes["gather_axis"]]
    blocks[axes["quantize_axis"]] = -(-shape[axes["quantize_axis"]] // 16)
    inputs = [
        Const(draw_codes(rng, shape, dtype)),
        np.asarray(rng.integers(-size, size, draw_shape(rng, 0, 2)), pick(rng, [np.int32, np.int64])),
        Const(draw_values(rng, blocks, np.float32, -1, 1)),
        Const(draw_codes(rng, blocks, dtype)) if chance(rng) else None,
    ]
    return Draw(op("GatherBlockQuantized", *inputs, domain=MICROSOFT, block_size=16, **axes), **ONLY_PEER)


GENERATORS = [draw_matmul_nbits, draw_dequantized_matmul, draw_gather_block_quantized]
