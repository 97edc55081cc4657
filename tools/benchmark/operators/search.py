"""Operators that sort and search."""

from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from ..cases import Case
from .make import Constant, Family, Size, floats, integers, op

# The axis, and a small and a large shape with their k.
RANKINGS = {
    "best": (-1, ((4, 100), 1), ((256, 1000), 1)),
    "classes": (-1, ((1, 1000), 5), ((256, 1000), 5)),
    "experts": (-1, ((16, 8), 2), ((4096, 64), 6)),
    "vocabulary": (-1, ((1, 4000), 40), ((4, 128000), 50)),
    "neighbours": (-1, ((32, 32), 8), ((512, 1024), 20)),
    "proposals": (-1, ((1, 2000), 100), ((1, 200000), 2000)),
    "sort": (-1, ((1, 300), 300), ((1, 50000), 50000)),
    "sort_rows": (-1, ((8, 32), 32), ((512, 128), 128)),
    "channels": (1, ((1, 16, 14, 14), 3), ((1, 21, 128, 128), 3)),
    "two_classes": (-1, ((100, 2), 1), ((100000, 2), 1)),
    "first_axis": (0, ((100, 8), 1), ((1000, 256), 1)),
}


def top_k(name: str, dtype: DTypeLike, size: Size, largest: int = 1) -> Case:
    axis, small, large = RANKINGS[name]
    shape, k = size(small, large)
    x = floats(*shape, low=-30000, high=30000, dtype=dtype)
    return op("TopK", x, Constant([k]), outputs=2, axis=axis, largest=largest)


def non_zero(share: float, dtype: DTypeLike, size: Size) -> Case:
    return op("NonZero", (floats(*size((32, 32), (512, 512)), low=0, high=1) < share).astype(dtype))


CASES: Family = {
    **{f"TopK/{name}": partial(top_k, name, "float32") for name in RANKINGS},
    **{f"TopK/classes/{t}": partial(top_k, "classes", t) for t in ("float64", "int32", "int64")},
    "TopK/smallest": partial(top_k, "neighbours", "float32", largest=0),
    "TopK/ascending": lambda size: op("TopK", np.sort(floats(size(1, 64), 1000)), Constant([10]), outputs=2),
    "Unique/labels": lambda size: op("Unique", integers(size(128, 100000)), outputs=4),
    "Unique/float32": lambda size: op("Unique", floats(size(128, 20000))),
    "Unique/unsorted": lambda size: op("Unique", integers(size(128, 50000), high=5000), outputs=4, sorted=0),
    "Unique/rows": lambda size: op("Unique", integers(size(64, 5000), 3, high=16), outputs=4, axis=0),
    "Unique/long_rows": lambda size: op("Unique", integers(*size((16, 32), (200, 500)), high=2), axis=0),
    "NonZero/sparse": partial(non_zero, 0.01, bool),
    "NonZero/half": partial(non_zero, 0.5, bool),
    "NonZero/float32": partial(non_zero, 0.1, "float32"),
    "NonZero/int64": partial(non_zero, 0.9, "int64"),
    "NonZero/image": lambda size: op("NonZero", floats(*size.image) > 1.5),
    "Compress/elements": lambda size: op(
        "Compress", floats(size(512, 500000)), floats(size(512, 500000)) > 0
    ),
    "Compress/rows": lambda size: op(
        "Compress", floats(size(100, 25200), 85), floats(size(100, 25200)) > 1.8, axis=0
    ),
    "Compress/columns": lambda size: op(
        "Compress", floats(*size.tokens), floats(size.tokens[-1]) > 0, axis=2
    ),
}
