"""Generators for the operators that read or change shapes."""

import math

import numpy as np

from differential.draw import (
    Draw,
    chance,
    draw_axes,
    draw_opset,
    draw_shape,
    draw_tensor,
    draw_type,
    draw_values,
    integer,
    pick,
)
from harness import op


def draw_shape_of(rng):
    opset, x = draw_tensor(rng, "Shape")
    bounds = {name: integer(rng, -6, 6) for name in ("start", "end") if opset >= 15 and chance(rng)}
    model = op("Shape", x, opset=opset, **bounds)
    if min(bounds.values(), default=0) >= -x.ndim:
        return Draw(model)
    expected = np.array(x.shape[bounds.get("start") : bounds.get("end")], np.int64)
    return Draw(model, oracle=[expected], reason="onnx.reference does not clamp a bound below -rank")


def draw_size_of(rng):
    opset, x = draw_tensor(rng, "Size")
    return Draw(op("Size", x, opset=opset))


def draw_reshape(rng):
    opset, x = draw_tensor(rng, "Reshape")
    shape = [1] * integer(rng, x.size != 1, 4)
    for size in x.shape if shape else []:
        for factor in (2, size // 2) if size % 2 == 0 else (size,):
            shape[rng.integers(len(shape))] *= factor
    allowzero = opset >= 14 and (not x.size or chance(rng, 0.2))
    if not x.size and not allowzero:
        shape = list(x.shape)
    written = [
        0 if not allowzero and x.shape[i : i + 1] == (n,) and chance(rng) else n for i, n in enumerate(shape)
    ]
    if shape and x.size and chance(rng):
        written[rng.integers(len(shape))] = -1
    if opset < 5:
        model = op("Reshape", x, shape=written, opset=opset)
        return Draw(model, oracle=[x.reshape(shape)], reason="neither peer has the first version")
    return Draw(
        op("Reshape", x, np.array(written, np.int64), allowzero=1 if allowzero else None, opset=opset)
    )


def draw_flatten(rng):
    opset, x = draw_tensor(rng, "Flatten")
    axis = integer(rng, -x.ndim if opset >= 11 else 0, x.ndim)
    model = op("Flatten", x, axis=axis, opset=opset)
    if x.size:
        return Draw(model)
    expected = x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))
    return Draw(model, oracle=[expected], reason="onnx.reference cannot flatten an empty tensor")


def draw_squeezing(rng):
    name = pick(rng, ["Squeeze", "Unsqueeze"])
    opset, narrow = draw_tensor(rng, name, max_rank=3)
    count = integer(rng, 1, 3)
    axes = draw_axes(rng, narrow.ndim + count, count, negative=opset >= 11)
    wide = np.expand_dims(narrow, axes)
    x, y = (wide, narrow) if name == "Squeeze" else (narrow, wide)
    if name == "Squeeze" and chance(rng, 0.3):
        return Draw(op(name, x, opset=opset))
    if opset >= 13:
        return Draw(op(name, x, axes, opset=opset))
    model = op(name, x, axes=axes, opset=opset)
    return Draw(model, oracle=[y], reason="onnx.reference applies the old attribute's axes one by one")


def draw_expand(rng):
    opset = draw_opset(rng, "Expand")
    full = draw_shape(rng)
    own, target = ([1 if chance(rng, 0.3) else n for n in full[integer(rng, 0, 1) :]] for _ in range(2))
    x = draw_values(rng, own, draw_type(rng, "Expand", opset))
    model = op("Expand", x, np.array(target, np.int64), opset=opset)
    if x.dtype != object:
        return Draw(model)
    expected = np.broadcast_to(x, np.broadcast_shapes(own, target))
    return Draw(model, oracle=[expected], reason="onnx.reference expands by multiplying")


def draw_constant_of_shape(rng):
    opset = draw_opset(rng, "ConstantOfShape")
    value = (
        draw_values(rng, [1], draw_type(rng, "ConstantOfShape", opset, "T2")) if chance(rng, 0.9) else None
    )
    return Draw(op("ConstantOfShape", np.array(draw_shape(rng), np.int64), value=value, opset=opset))


GENERATORS = [
    draw_shape_of,
    draw_size_of,
    draw_reshape,
    draw_flatten,
    draw_squeezing,
    draw_expand,
    draw_constant_of_shape,
]
