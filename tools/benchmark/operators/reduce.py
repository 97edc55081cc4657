"""Reductions and running totals, along each axis and in the common types. cases.py has more layouts."""

from functools import partial

import numpy as np

from ..cases import REDUCERS, Case
from .make import Constant, Family, Size, floats, op, sample

AXES = {"first": 0, "middle": 1, "last": 2}


def block(size: Size) -> tuple[int, ...]:
    return size((8, 12, 32), (48, 64, 200))


def reduction(name: str, dtype: str, axes: list[int], size: Size) -> Case:
    x = floats(*block(size), low=0.9, high=1.1, dtype=dtype) if "float" in dtype else None
    return op(name, sample(dtype, *block(size)) if x is None else x, Constant(axes))


def position(name: str, dtype: str, axis: int, size: Size) -> Case:
    return op(name, sample(dtype, *block(size)), axis=axis)


def running(dtype: str, axis: int, size: Size) -> Case:
    return op("CumSum", sample(dtype, *block(size)), Constant(axis))


def pool(name: str, size: Size) -> Case:
    return op(name, floats(*size((1, 64, 7, 7), (1, 256, 56, 56))), opset=21)


CASES: Family = {
    **{f"Reduce{name}": partial(reduction, f"Reduce{name}", "float32", [2]) for name in REDUCERS},
    **{
        f"{name}/{dtype}_{where}": partial(reduction, name, dtype, [AXES[where]])
        for name, types in {
            "ReduceSum": "float64 int64 int32",
            "ReduceMean": "float16",
            "ReduceMax": "float64 int64 int32 uint8",
        }.items()
        for dtype in types.split()
        for where in ("middle", "last")
    },
    "ReduceSum/first": partial(reduction, "ReduceSum", "float32", [0]),
    "ReduceSum/middle": partial(reduction, "ReduceSum", "float32", [1]),
    "ReduceSum/all": partial(reduction, "ReduceSum", "float32", [0, 1, 2]),
    "ReduceSum/float64_all": partial(reduction, "ReduceSum", "float64", [0, 1, 2]),
    "ReduceMin/int64_all": partial(reduction, "ReduceMin", "int64", [0, 1, 2]),
    "ReduceMax/bool": partial(reduction, "ReduceMax", "bool", [2]),
    "ReduceSumSquare/int64": partial(reduction, "ReduceSumSquare", "int64", [2]),
    "ReduceProd/float64": partial(reduction, "ReduceProd", "float64", [2]),
    "ReduceMax/int32_first": partial(reduction, "ReduceMax", "int32", [0]),
    "ReduceSum/int64_pairs": lambda size: op(
        "ReduceSum", sample("int64", size(256, 200_000), 2), Constant([1])
    ),
    "ReduceMean/float64_points": lambda size: op(
        "ReduceMean", sample("float64", size(256, 200_000), 3), Constant([1])
    ),
    "ReduceL2/float64": partial(reduction, "ReduceL2", "float64", [2]),
    "ReduceLogSumExp/float64": partial(reduction, "ReduceLogSumExp", "float64", [2]),
    "ArgMax": lambda size: op("ArgMax", floats(*size((1, 1000), (8, 50257))), axis=1),
    "ArgMax/classes": lambda size: op("ArgMax", floats(1, 21, *size((16, 16), (256, 256))), axis=1),
    "ArgMax/pairs": lambda size: op("ArgMax", floats(size(256, 200_000), 2), axis=1),
    **{f"ArgMax/{where}": partial(position, "ArgMax", "float32", axis) for where, axis in AXES.items()},
    **{f"ArgMax/{dtype}": partial(position, "ArgMax", dtype, 2) for dtype in ("float64", "int32", "uint8")},
    "ArgMax/float64_middle": partial(position, "ArgMax", "float64", 1),
    "ArgMin": partial(position, "ArgMin", "float32", 2),
    "CumSum": partial(running, "float32", 2),
    "CumSum/first": partial(running, "float32", 0),
    "CumSum/middle": partial(running, "float32", 1),
    **{f"CumSum/{dtype}": partial(running, dtype, 2) for dtype in ("float64", "int64", "int32")},
    "CumSum/int32_middle": partial(running, "int32", 1),
    "CumSum/points": lambda size: op("CumSum", floats(size(500, 100_000), 3), Constant(0)),
    "CumSum/backwards": lambda size: op(
        "CumSum", floats(size(1000, 500_000)), Constant(0), exclusive=1, reverse=1
    ),
    "CumProd": lambda size: op(
        "CumProd", floats(*block(size), low=0.9, high=1.1), Constant(np.int64(2)), opset=26
    ),
    **{name: partial(pool, name) for name in ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")},
    "GlobalLpPool/cubes": lambda size: op("GlobalLpPool", floats(*size.image), p=3, opset=21),
}
