"""Draws MatMul and Gemm, alone and before the operators that are fused into them."""

import numpy as np

from differential.draw import (
    Draw,
    chance,
    draw_opset,
    draw_shape,
    draw_size,
    draw_type,
    draw_values,
    integer,
    pick,
    tolerances,
)
from harness import Const, Model, node, op

REASON = "the peers lack types, sum narrow floats in their own precision, and take integers through floats"


def _draw_sizes(rng):
    """Rows, depth and columns, each on either side of the edges of tiles, panels and blocks."""
    return [draw_size(rng, pick(rng, [4, 4, 20, 70, 70, 300])) for _ in range(3)]


def draw_kind(rng, name):
    """An opset and a type, which is mostly float32, since that has the most paths."""
    opset = draw_opset(rng, name)
    return opset, np.dtype(np.float32) if chance(rng, 0.7) else draw_type(rng, name, opset)


def _draw_factor(rng, shape, dtype, depth):
    if dtype.kind in "iu":
        return draw_values(rng, shape, dtype)
    return draw_values(rng, shape, dtype, -(max(depth, 1) ** -0.25), max(depth, 1) ** -0.25)


def _wide(x):
    return x if x.dtype.kind in "iu" else x.astype(np.float64)


def _held(rng, value):
    return Const(value) if value is not None and chance(rng) else value


def _narrowed(rng, shape):
    """A shape that broadcasts to the given one."""
    return [1 if chance(rng, 0.3) else size for size in shape[integer(rng, 0, len(shape)) :]]


def draw_matmul(rng):
    (opset, dtype), (rows, depth, columns) = draw_kind(rng, "MatMul"), _draw_sizes(rng)
    batch = draw_shape(rng, 0, 3, 3) if rows * columns < 3000 else []
    shapes = [*_narrowed(rng, batch), rows, depth], [*_narrowed(rng, batch), depth, columns]
    a, b = (_draw_factor(rng, [depth] if chance(rng, 0.1) else shape, dtype, depth) for shape in shapes)
    y = np.asarray(_wide(a) @ _wide(b)).astype(dtype)
    return Draw(op("MatMul", a, _held(rng, b), opset=opset), oracle=[y], reason=REASON, **tolerances(dtype))


def draw_gemm(rng):
    (opset, dtype), (rows, depth, columns) = draw_kind(rng, "Gemm"), _draw_sizes(rng)
    a, b = (_draw_factor(rng, shape, dtype, depth) for shape in ([rows, depth], [depth, columns]))
    broadcast = opset >= 7 or chance(rng)
    c = draw_values(rng, _narrowed(rng, [rows, columns]) if broadcast else [rows, columns], dtype)
    c = None if opset >= 11 and chance(rng, 0.3) else c
    alpha, beta = (pick(rng, [1, 1, 0, 2] + [-0.5] * (dtype.kind not in "iu")) for _ in range(2))
    y = alpha * (_wide(a) @ _wide(b)) + (0 if c is None else beta * _wide(c))
    attributes = {"transA": integer(rng, 0, 1), "transB": integer(rng, 0, 1), "opset": opset}
    attributes |= {
        "alpha": float(alpha),
        "beta": float(beta),
        "broadcast": int(broadcast) if opset < 7 else None,
    }
    a, b = a.T if attributes["transA"] else a, b.T if attributes["transB"] else b
    model = op("Gemm", a, _held(rng, b), _held(rng, c), **attributes)
    return Draw(model, oracle=[y.astype(dtype)], reason=REASON, **tolerances(dtype))


def draw_tail(rng, first, values, shape, channel_axis):
    """A float32 model of a node whose output, t0, has this shape, and of what networks put after a layer."""
    nodes, per_channel = [first], [shape[channel_axis]] + [1] * (len(shape) - 1 - channel_axis)
    for i in range(integer(rng, 1, 4)):
        name = pick(rng, ["Add", "Add", "Mul", "Sub", "Relu", "Sigmoid", "LeakyRelu", "BatchNormalization"])
        operands = []
        if name in ("Add", "Mul", "Sub"):
            sizes = pick(rng, [per_channel, per_channel, shape, shape, _narrowed(rng, shape)])
            operands = [_held(rng, draw_values(rng, sizes, low=-1, high=1))]
        elif name == "BatchNormalization":
            operands = [Const(draw_values(rng, shape[1:2], low=0.5, high=1)) for _ in range(4)]
        names = [f"operand{i}_{j}" for j in range(len(operands))]
        values = values | dict(zip(names, operands, strict=True))
        order = -1 if len(operands) == 1 and chance(rng) else 1
        nodes.append(node(name, [f"t{i}", *names][::order], f"t{i + 1}"))
    return Model(nodes, values)


def draw_dense_layer(rng):
    rows, depth, columns = (max(size, 1) for size in _draw_sizes(rng))
    outer = [*draw_shape(rng, 0, 1, 3, empty=False), rows]
    a, b = (_draw_factor(rng, shape, np.dtype("f4"), depth) for shape in ([*outer, depth], [depth, columns]))
    first = node("Gemm" if len(outer) == 1 and chance(rng) else "MatMul", "a b", "t0")
    return Draw(draw_tail(rng, first, {"a": a, "b": Const(b)}, [*outer, columns], len(outer)), atol=1e-5)


GENERATORS = [draw_matmul, draw_gemm, draw_dense_layer]
