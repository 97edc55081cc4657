"""Generators for the operators that move elements by indices, and for those that search for indices."""

import math

import numpy as np

from differential.draw import (
    Draw,
    chance,
    draw_axis,
    draw_opset,
    draw_shape,
    draw_size,
    draw_tensor,
    draw_type,
    draw_values,
    integer,
    pick,
    tolerances,
)
from differential.movement import by_numpy, zeros
from harness import op

REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def draw_positions(rng, count, size, distinct=False):
    """A list of positions below `size`, often evenly spaced, as those can become strides."""
    step = integer(rng, int(distinct), 3)
    if chance(rng, 0.4) and (count - 1) * step < size:
        first = integer(rng, 0, size - 1 - max(count - 1, 0) * step)
        return (first + step * np.arange(count))[:: pick(rng, [1, -1])]
    return rng.choice(size, count, replace=not distinct)


def as_written(rng, positions, sizes, negative=True, dtypes=(np.int32, np.int64)):
    back = rng.random(np.shape(positions)) < (pick(rng, [0, 0.5]) if negative else 0)
    return np.asarray(positions - back * sizes, pick(rng, dtypes))


def draw_gather(rng):
    opset, x = draw_tensor(rng, "Gather", min_rank=1, empty=False)
    axis, shape = draw_axis(rng, x.ndim), draw_shape(rng, max_rank=2, largest=3)
    positions = draw_positions(rng, math.prod(shape), x.shape[axis]).reshape(shape)
    model = op("Gather", x, as_written(rng, positions, x.shape[axis], opset >= 11), axis=axis, opset=opset)
    return by_numpy(model, np.asarray(x.take(positions, axis), x.dtype))


def draw_element_places(rng, x, distinct):
    """An axis, positions along it, and the NumPy index that they come to."""
    axis = draw_axis(rng, x.ndim)
    shape = [size if chance(rng, 0.7) else draw_size(rng, size) for size in x.shape]
    shape[axis] = draw_size(rng, x.shape[axis] if distinct else 7)
    positions, same = np.zeros(shape, np.int64), chance(rng, 0.3)
    lines = np.moveaxis(positions, axis, -1)
    for line in [...] if same else np.ndindex(lines.shape[:-1]):
        lines[line] = draw_positions(rng, shape[axis], x.shape[axis], distinct)
    places = list(np.indices(shape))
    places[axis] = positions
    return axis, positions, tuple(places)


def draw_gather_elements(rng):
    opset, x = draw_tensor(rng, "GatherElements", min_rank=1, empty=False)
    axis, positions, places = draw_element_places(rng, x, distinct=False)
    model = op("GatherElements", x, as_written(rng, positions, x.shape[axis]), axis=axis, opset=opset)
    return by_numpy(model, x[places])


def draw_tuples(rng, sizes, shape, distinct=False):
    positions = draw_positions(rng, math.prod(shape), math.prod(sizes), distinct)
    tuples = np.stack(np.unravel_index(positions, sizes), -1).reshape(*shape, len(sizes))
    return as_written(rng, tuples, np.array(sizes), dtypes=[np.int64])


def draw_gather_nd(rng):
    opset, x = draw_tensor(rng, "GatherND", min_rank=1, empty=False)
    batch = integer(rng, 0, x.ndim - 1) if opset >= 12 else 0
    shape = [*x.shape[:batch], *draw_shape(rng, max_rank=2, largest=3)]
    tuples = draw_tuples(rng, x.shape[batch : integer(rng, batch + 1, x.ndim)], shape)
    y = np.asarray(x[(*np.indices(shape)[:batch], *np.moveaxis(tuples, -1, 0))], x.dtype)
    return by_numpy(op("GatherND", x, tuples, batch_dims=batch or None, opset=opset), y)


def draw_reduction(rng, x, opset):
    names = list(REDUCTIONS)[
        : 0 if opset < 16 or x.dtype == object else 2 if opset < 18 or x.dtype.kind == "c" else 4
    ]
    return pick(rng, [None, *names])


def scattered(model, x, places, updates, reduction):
    y = x.astype(np.float32 if x.dtype.name in ("float16", "bfloat16") else x.dtype)
    if reduction:
        REDUCTIONS[reduction].at(y, places, updates.astype(y.dtype))
    else:
        y[places] = updates[()]
    with np.errstate(over="ignore"):
        y = y.astype(x.dtype)
    return Draw(model, oracle=[y], reason="each peer lacks some reductions", **tolerances(x.dtype))


def draw_scatter_elements(rng):
    name = "Scatter" if chance(rng, 0.1) else "ScatterElements"
    opset, x = draw_tensor(rng, name, min_rank=1, empty=False)
    reduction = draw_reduction(rng, x, opset)
    axis, positions, places = draw_element_places(rng, x, distinct=not reduction)
    indices, updates = as_written(rng, positions, x.shape[axis]), draw_values(rng, positions.shape, x.dtype)
    model = op(name, x, indices, updates, axis=axis, reduction=reduction, opset=opset)
    return scattered(model, x, places, updates, reduction)


def draw_scatter_nd(rng):
    opset, x = draw_tensor(rng, "ScatterND", min_rank=1, empty=False)
    reduction, components = draw_reduction(rng, x, opset), integer(rng, 1, x.ndim)
    shape, room = draw_shape(rng, max_rank=2, largest=3), math.prod(x.shape[:components])
    shape = shape if reduction or math.prod(shape) <= room else [room]
    tuples = draw_tuples(rng, x.shape[:components], shape, distinct=not reduction)
    updates = draw_values(rng, [*shape, *x.shape[components:]], x.dtype)
    model = op("ScatterND", x, tuples, updates, reduction=reduction, opset=opset)
    return scattered(model, x, tuple(np.moveaxis(tuples, -1, 0)), updates, reduction)


def draw_tensor_scatter(rng):
    opset, cache = draw_tensor(rng, "TensorScatter", min_rank=2, empty=False)
    axis, mode, shape = integer(rng, 1, cache.ndim - 1), pick(rng, ["linear", "circular"]), list(cache.shape)
    room, shape[axis] = shape[axis], draw_size(rng, shape[axis])
    starts = rng.integers(0, room - shape[axis] + 1 if mode == "linear" else 3 * room, shape[0])
    update, given, y = draw_values(rng, shape, cache.dtype), chance(rng, 0.8), cache.copy()
    for entry, start in enumerate(starts * given):
        steps = (start + np.arange(shape[axis])) % room
        np.moveaxis(y, axis, 1)[entry, steps] = np.moveaxis(update, axis, 1)[entry]
    axis -= cache.ndim * chance(rng)
    return by_numpy(
        op("TensorScatter", cache, update, starts if given else None, axis=axis, mode=mode, opset=opset), y
    )


def draw_reverse_sequence(rng):
    opset, x = draw_tensor(rng, "ReverseSequence", min_rank=2)
    batch = integer(rng, 0, 1)
    lengths = rng.integers(0, x.shape[1 - batch] + 1, x.shape[batch])
    y = x.copy()
    for entry, length in zip(np.moveaxis(y, batch, 0), lengths, strict=True):
        entry[:length] = entry[:length][::-1]
    return by_numpy(op("ReverseSequence", x, lengths, batch_axis=batch, time_axis=1 - batch, opset=opset), y)


def draw_one_hot(rng):
    opset, depth = draw_opset(rng, "OneHot"), integer(rng, 1, 8)
    index_type, depth_type, value_type = (draw_type(rng, "OneHot", opset, f"T{n}") for n in (1, 2, 3))
    indices = draw_values(rng, draw_shape(rng, max_rank=3), index_type, -depth - 2, depth + 2)
    values, axis = draw_values(rng, [2], value_type), draw_axis(rng, indices.ndim + 1)
    wholes = indices.astype(np.int64)[..., None]
    hot = (wholes == np.arange(depth)) | ((wholes == np.arange(-depth, 0)) & (opset >= 11))
    written = np.full(pick(rng, [(), (1,)]), depth, depth_type)
    model = op("OneHot", indices, written, values, axis=axis, opset=opset)
    return by_numpy(model, values[np.moveaxis(hot, -1, axis).astype(int)])


def draw_compress(rng):
    opset, x = draw_tensor(rng, "Compress", min_rank=1)
    axis = draw_axis(rng, x.ndim, negative=opset >= 11) if chance(rng, 0.7) else None
    size = x.size if axis is None else x.shape[axis]
    condition = draw_values(rng, [size if chance(rng) else integer(rng, 0, size)], bool)
    return Draw(op("Compress", x, condition, axis=axis, opset=opset))


def draw_non_zero(rng):
    opset, x = draw_tensor(rng, "NonZero", min_rank=1)
    zero = zeros([], x.dtype)
    x = np.where(rng.random(x.shape) < rng.random(), x, zero)
    return by_numpy(op("NonZero", x, opset=opset), np.array(np.nonzero(x != zero)))


def with_repeats(rng, x):
    return rng.choice(x.ravel()[: pick(rng, [2, 3, 20, x.size])], x.shape) if x.size else x


def draw_unique(rng):
    opset, x = draw_tensor(rng, "Unique", min_rank=1, largest=pick(rng, [2, 6]))
    x, axis = with_repeats(rng, x), draw_axis(rng, x.ndim) if chance(rng) else None
    slices = x.ravel() if axis is None else np.moveaxis(x, axis, 0)
    keys = [
        tuple((each.real, each.imag) if isinstance(each, complex) else each for each in part.ravel().tolist())
        for part in slices[:, None]
    ]
    order = pick(rng, [0, 1])
    kept = sorted(set(keys)) if order else list(dict.fromkeys(keys))
    lists = [map(keys.index, kept), map(kept.index, keys), map(keys.count, kept)]
    lists = [np.fromiter(each, np.int64) for each in lists]
    results = dict(zip(["y", "firsts", "inverse", "counts"], [x.take(lists[0], axis), *lists], strict=True))
    names = [name if name == "y" or chance(rng, 0.7) else "" for name in results]
    model = op("Unique", x, outputs=names, axis=axis, sorted=order, opset=opset)
    return by_numpy(model, *(results[name] for name in names if name))


def draw_top_k(rng):
    opset, shape = draw_opset(rng, "TopK"), draw_shape(rng, 1, 3)
    axis = draw_axis(rng, len(shape), negative=opset >= 11)
    shape[axis] = integer(rng, 1, pick(rng, [6, 60, 600]))
    x = with_repeats(rng, draw_values(rng, shape, draw_type(rng, "TopK", opset)))
    k, largest = integer(rng, 1, min(shape[axis], pick(rng, [5, 100, 600]))), opset < 11 or chance(rng)
    order = np.argsort(x.astype(np.float64) * (-1 if largest else 1), axis, "stable").take(range(k), axis)
    inputs, attributes = ([[k]], {"largest": None if largest else 0}) if opset >= 10 else ([], {"k": k})
    model = op("TopK", x, *inputs, outputs=2, axis=axis, opset=opset, **attributes)
    return by_numpy(model, np.take_along_axis(x, order, axis), order)


GENERATORS = [
    draw_gather,
    draw_gather_elements,
    draw_gather_nd,
    draw_scatter_elements,
    draw_scatter_nd,
    draw_tensor_scatter,
    draw_reverse_sequence,
    draw_one_hot,
    draw_compress,
    draw_non_zero,
    draw_unique,
    draw_top_k,
]
