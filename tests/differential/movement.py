"""Generators for the operators that move elements to places that follow from shapes and attributes."""

import numpy as np
from onnx import helper

from differential.draw import (
    Draw,
    chance,
    draw_axes,
    draw_axis,
    draw_opset,
    draw_shape,
    draw_size,
    draw_tensor,
    draw_type,
    draw_values,
    integer,
    pick,
)
from harness import op


def zeros(shape, dtype):
    return np.full(shape, "", object) if dtype == np.dtype(object) else np.zeros(shape, dtype)


def by_numpy(model, *outputs):
    return Draw(model, oracle=list(outputs), reason="each peer lacks some versions, types or empty tensors")


def index_list(numbers, dtype=np.int64):
    return np.array(numbers, dtype)


def padded(x, amounts, mode, fill):
    """`amounts` has a pair for each axis. Negative ones crop, and cropping comes first."""
    for axis, (front, back) in enumerate(amounts):
        kept = np.arange(max(-front, 0), x.shape[axis] - max(-back, 0))
        widths = max(front, 0), max(back, 0)
        if mode != "constant":
            x = x.take(np.pad(kept, widths, mode), axis)
            continue
        margins = [np.broadcast_to(fill, (*x.shape[:axis], n, *x.shape[axis + 1 :])) for n in widths]
        x = np.concatenate([margins[0], x.take(kept, axis), margins[1]], axis)
    return x


def draw_amounts(rng, size, least_left):
    front = integer(rng, least_left - size, 0) if chance(rng, 0.15) else pick(rng, [0, 0, 1, 2, 3, 13])
    left = size + min(front, 0)
    return front, integer(rng, least_left - left, 0) if chance(rng, 0.15) else pick(rng, [0, 0, 1, 2, 3, 13])


def draw_pad(rng):
    mode = pick(rng, ["constant", "constant", "reflect", "edge", "wrap"])
    opset = draw_opset(rng, "Pad", low=19 if mode == "wrap" else 1)
    x = draw_values(rng, draw_shape(rng, 1, empty=mode == "constant"), draw_type(rng, "Pad", opset))
    axes = draw_axes(rng, x.ndim) if opset >= 18 and chance(rng) else None
    listed = range(x.ndim) if axes is None else axes
    amounts = [(0, 0)] * x.ndim
    for axis in listed:
        amounts[axis] = draw_amounts(rng, x.shape[axis], int(mode != "constant"))
    pads = [amounts[axis][side] for side in (0, 1) for axis in listed]
    value = draw_values(rng, [], x.dtype) if chance(rng) or "e8m0" in x.dtype.name else None
    if opset >= 11:
        axes = axes and index_list(axes, pick(rng, [np.int32, np.int64]))
        model = op("Pad", x, index_list(pads), value, axes, mode=mode, opset=opset)
    else:
        number = None if value is None else float(np.float32(value))
        value = np.array(number or 0, x.dtype)
        attributes = {"pads" if opset > 1 else "paddings": pads, "value": number}
        model = op("Pad", x, mode=mode, opset=opset, **attributes)
    return by_numpy(model, padded(x, amounts, mode, zeros([], x.dtype) if value is None else value))


def draw_center_crop_pad(rng):
    opset, x = draw_tensor(rng, "CenterCropPad", min_rank=1)
    axes = draw_axes(rng, x.ndim) if chance(rng) else None
    sizes, amounts = [], [(0, 0)] * x.ndim
    for axis in axes or range(x.ndim):
        sizes.append(draw_size(rng, 9))
        front = int((sizes[-1] - x.shape[axis]) / 2)
        amounts[axis] = front, sizes[-1] - x.shape[axis] - front
    model = op("CenterCropPad", x, index_list(sizes, pick(rng, [np.int32, np.int64])), axes=axes, opset=opset)
    return by_numpy(model, padded(x, amounts, "constant", zeros([], x.dtype)))


def sliced_positions(size, start, end, step):
    """As the specification clamps, which going backwards is not as Python does."""
    start, end = (bound + size if bound < 0 else bound for bound in (start, end))
    last = size if step > 0 else size - 1
    start, end = min(max(start, 0), last), min(max(end, 0 if step > 0 else -1), last)
    return index_list(range(start, end, step))


def draw_slice(rng):
    opset, x = draw_tensor(rng, "Slice", min_rank=1, largest=8)
    dtype = pick(rng, [np.int32, np.int64]) if opset >= 10 else np.int64
    extremes = [int(np.iinfo(dtype).min), int(np.iinfo(dtype).max), -1000, 1000]
    axes = draw_axes(rng, x.ndim, negative=opset >= 11) if chance(rng, 0.7) else None
    listed = axes or range(integer(rng, 1, x.ndim))
    stepped = opset >= 10 and chance(rng, 0.7)
    y, spans = x, []
    for axis in listed:
        size = x.shape[axis]
        step = pick(rng, [1, 1, 2, 3, -1, -1, -2, -3, pick(rng, extremes)]) if stepped else 1
        for _ in range(4):
            bounds = [
                pick(rng, extremes) if chance(rng, 0.2) else integer(rng, -size - 1, size + 1) for _ in "se"
            ]
            if (positions := sliced_positions(size, *bounds, step)).size:
                break
        y = y.take(positions, axis)
        spans.append((*bounds, step))
    starts, ends, steps = map(list, zip(*spans, strict=True))
    if opset < 10:
        return by_numpy(op("Slice", x, starts=starts, ends=ends, axes=axes, opset=opset), y)
    lists = [each and index_list(each, dtype) for each in (starts, ends, axes, steps if stepped else None)]
    return by_numpy(op("Slice", x, *lists, opset=opset), y)


def draw_concat(rng):
    opset, x = draw_tensor(rng, "Concat", min_rank=1)
    axis, shape = draw_axis(rng, x.ndim, negative=opset >= 11), list(x.shape)
    parts = [x]
    for _ in range(integer(rng, 0, 4)):
        shape[axis] = draw_size(rng)
        parts.append(draw_values(rng, shape, x.dtype))
    return by_numpy(op("Concat", *parts, axis=axis, opset=opset), np.concatenate(parts, axis))


def draw_split(rng):
    opset, shape = draw_opset(rng, "Split"), draw_shape(rng, 1)
    axis, count = draw_axis(rng, len(shape), negative=opset >= 11), integer(rng, 1, 4)
    sizes = [draw_size(rng) for _ in range(count)] if (listed := chance(rng)) else [draw_size(rng)] * count
    if not listed and opset >= 18 and count > 1 and sizes[0] > 1:
        sizes[-1] -= integer(rng, 0, min(count, sizes[0]) - 1)
    shape[axis] = sum(sizes)
    x = draw_values(rng, shape, draw_type(rng, "Split", opset))
    inputs = [sizes] if listed and opset >= 13 else []
    attributes = {"split": sizes} if listed and opset < 13 else {}
    attributes |= {"num_outputs": count} if not listed and opset >= 18 else {}
    model = op("Split", x, *inputs, outputs=count, axis=axis, opset=opset, **attributes)
    return by_numpy(model, *np.split(x, np.cumsum(sizes)[:-1], axis))


def draw_transpose(rng):
    opset, x = draw_tensor(rng, "Transpose", max_rank=pick(rng, [2, 3, 5]), largest=pick(rng, [3, 5, 9]))
    perm = rng.permutation(x.ndim).tolist() if x.ndim and chance(rng, 0.8) else None
    return Draw(op("Transpose", x, perm=perm, opset=opset))


def draw_tile(rng):
    opset, x = draw_tensor(rng, "Tile", min_rank=1)
    if opset >= 6:
        repeats = [draw_size(rng, 3) for _ in x.shape]
        return Draw(op("Tile", x, repeats, opset=opset))
    axis, count = draw_axis(rng, x.ndim, negative=False), integer(rng, 1, 5)
    model = op("Tile", x, np.array(count, x.dtype), np.array(axis, x.dtype), opset=opset)
    return by_numpy(model, np.concatenate([x] * count, axis))


def draw_blocks(rng):
    name = pick(rng, ["DepthToSpace", "SpaceToDepth"])
    opset, size = draw_opset(rng, name), integer(rng, 1, 4)
    batch, channels, height, width = draw_shape(rng, 4, 4)
    deep, wide = [batch, channels * size**2, height, width], [batch, channels, height * size, width * size]
    x = draw_values(rng, deep if name == "DepthToSpace" else wide, draw_type(rng, name, opset))
    mode = pick(rng, ["DCR", "CRD", None]) if name == "DepthToSpace" and opset >= 11 else None
    return Draw(op(name, x, blocksize=size, mode=mode, opset=opset))


def draw_eye_like(rng):
    opset, x = draw_tensor(rng, "EyeLike", min_rank=2, max_rank=2)
    dtype, k = draw_type(rng, "EyeLike", opset, "T2") if chance(rng) else None, integer(rng, -7, 7)
    number = None if dtype is None else helper.np_dtype_to_tensor_dtype(dtype)
    model = op("EyeLike", x, k=k, dtype=number, opset=opset)
    return by_numpy(model, np.eye(*x.shape, k).astype(x.dtype if dtype is None else dtype))


def draw_trilu(rng):
    opset, x = draw_tensor(rng, "Trilu", min_rank=2)
    k, upper = integer(rng, -7, 7) if chance(rng, 0.8) else None, pick(rng, [0, 1, None])
    kept = (np.tril if upper == 0 else np.triu)(np.ones(x.shape, bool), k or 0)
    return by_numpy(op("Trilu", x, k, upper=upper, opset=opset), np.where(kept, x, zeros([], x.dtype)))


def draw_range(rng):
    opset = draw_opset(rng, "Range")
    dtype = draw_type(rng, "Range", opset)
    unit = 1 if dtype.kind == "i" else 0.25  # so that no element is rounded
    delta = integer(rng, 1, 5) * pick(rng, [1, -1])
    start, limit = integer(rng, -60, 60), integer(rng, -60, 60)
    model = op("Range", *(np.array(n * unit, dtype) for n in (start, limit, delta)), opset=opset)
    return by_numpy(model, (np.arange(start, limit, delta) * unit).astype(dtype))


GENERATORS = [
    *[draw_pad, draw_slice] * 4,
    draw_center_crop_pad,
    draw_concat,
    draw_split,
    draw_transpose,
    draw_tile,
    draw_blocks,
    draw_eye_like,
    draw_trilu,
    draw_range,
]
