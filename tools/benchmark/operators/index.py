"""Operators that pick places by indices."""

from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from ..cases import Array, Case
from .make import Constant, Family, Size, floats, integers, op

REDUCTIONS = ["add", "mul", "max", "min"]


def shuffled(shape: tuple[int, ...], axis: int) -> Array:
    """Indices of which none comes twice along the axis."""
    return np.argsort(floats(*shape), axis)


def gather_elements(axis: int, dtype: DTypeLike, index_type: DTypeLike, size: Size) -> Case:
    shape = size((16, 128), (512, 768))
    indices = integers(*shape, high=shape[axis], dtype=index_type)
    return op("GatherElements", integers(*shape, dtype=dtype), indices, axis=axis)


def scatter_elements(axis: int, reduction: str, dtype: DTypeLike, size: Size) -> Case:
    shape = size((16, 128), (512, 768))
    data, updates = (integers(*shape, dtype=dtype) for _ in range(2))
    return op("ScatterElements", data, shuffled(shape, axis), updates, axis=axis, reduction=reduction)


def scatter_rows(reduction: str, dtype: DTypeLike, size: Size) -> Case:
    """As a graph network sends messages along its edges."""
    nodes, edges, features = size((32, 100, 16), (2708, 10556, 64))
    data, updates = (integers(rows, features, high=3, dtype=dtype) for rows in (nodes, edges))
    return op("ScatterND", data, integers(edges, 1, high=nodes), updates, reduction=reduction)


def points(size: Size) -> tuple[Array, Array]:
    """A square, and a quarter of its places."""
    side = size(32, 512)
    places = shuffled((side * side,), 0)[: side * side // 4]
    return floats(side, side), np.stack(np.divmod(places, side), axis=-1)


def scatter_points(reduction: str, size: Size) -> Case:
    square, places = points(size)
    return op("ScatterND", square, places, floats(len(places)), reduction=reduction)


def look_up(rows: int, row: tuple[int, ...], count: int, dtype: DTypeLike = np.float32) -> Case:
    return op("Gather", Constant(integers(rows, *row, dtype=dtype)), integers(count, high=rows))


def one_hot(axis: int, size: Size) -> Case:
    count, depth = size((32, 10), (1024, 1000))
    return op("OneHot", integers(count, high=depth), Constant(depth), Constant(floats(2)), axis=axis)


def reverse_sequence(batch_axis: int, size: Size) -> Case:
    shape = size((8, 8, 32), (64, 64, 256))
    lengths = integers(shape[0], low=1, high=shape[0])
    return op("ReverseSequence", floats(*shape), lengths, batch_axis=batch_axis, time_axis=1 - batch_axis)


CASES: Family = {
    "Gather/embedding": lambda size: look_up(size(100, 8000), size((64,), (768,)), size(16, 512)),
    "Gather/boxes": lambda size: look_up(size(100, 25200), (4,), size(50, 25200)),
    "Gather/elements": lambda size: look_up(size(100, 50000), (), size(256, 300000), np.int64),
    "Gather/palette": lambda size: look_up(256, (3,), size(1024, 480 * 640), np.uint8),
    "Gather/last_axis": lambda size: op("Gather", floats(*size.tokens), integers(size(64, 384)), axis=-1),
    "Gather/channels": lambda size: op("Gather", floats(*size.image), integers(16, high=16), axis=1),
    "Gather/one_column": lambda size: op("Gather", floats(size(100, 100000), 6), Constant(4), axis=1),
    "Gather/few_columns": lambda size: op(
        "Gather", floats(size(100, 100000), 4), np.array([1, 0, 3]), axis=1
    ),
    "GatherElements/last_axis": partial(gather_elements, 1, "float32", "int64"),
    "GatherElements/first_axis": partial(gather_elements, 0, "float32", "int64"),
    "GatherElements/int32_indices": partial(gather_elements, 1, "float16", "int32"),
    "GatherElements/int64": partial(gather_elements, 1, "int64", "int64"),
    "GatherElements/labels": lambda size: op(
        "GatherElements", floats(size(32, 50000), 10), integers(size(32, 50000), 1, high=10), axis=1
    ),
    "GatherND/points": lambda size: op("GatherND", *points(size)),
    "GatherND/batched_rows": lambda size: op(
        "GatherND", floats(*size.tokens), integers(*size.tokens[:2], 1, high=size.tokens[1]), batch_dims=1
    ),
    "Scatter": lambda size: op(
        "Scatter",
        floats(*size.tokens),
        integers(*size.tokens[:2], 1),
        floats(*size.tokens[:2], 1),
        axis=2,
        opset=10,
    ),
    **{f"ScatterElements/{r}": partial(scatter_elements, 1, r, "float32") for r in ("none", *REDUCTIONS)},
    "ScatterElements/first_axis": partial(scatter_elements, 0, "none", "float32"),
    **{f"ScatterElements/add/{t}": partial(scatter_elements, 0, "add", t) for t in ("int32", "int64")},
    **{f"ScatterND/{r}": partial(scatter_rows, r, "float32") for r in REDUCTIONS},
    **{f"ScatterND/add/{t}": partial(scatter_rows, "add", t) for t in ("float64", "int32")},
    "ScatterND/rows": lambda size: op(
        "ScatterND", floats(size(32, 2048), 256), shuffled((size(8, 512), 1), 0), floats(size(8, 512), 256)
    ),
    **{f"ScatterND/points/{r}": partial(scatter_points, r) for r in ("none", "add")},
    "TensorScatter": lambda size: op(
        "TensorScatter", floats(2, 4, size(16, 1024), 64), floats(2, 4, 1, 64), integers(2, high=16)
    ),
    "OneHot": partial(one_hot, -1),
    "OneHot/first_axis": partial(one_hot, 0),
    "ReverseSequence/time_major": partial(reverse_sequence, 1),
    "ReverseSequence/batch_major": partial(reverse_sequence, 0),
}
