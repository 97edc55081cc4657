"""Operators that move elements."""

import numpy as np

from .make import Constant, Family, floats, integers, op

CASES: Family = {
    "Transpose/to_channels_last": lambda size: op("Transpose", floats(*size.image), perm=[0, 2, 3, 1]),
    "Transpose/pixels_to_planes": lambda size: op(
        "Transpose", integers(*size((32, 32), (480, 640)), 3, dtype=np.uint8), perm=[2, 0, 1]
    ),
    "Pad/constant": lambda size: op("Pad", floats(*size.image), Constant([0, 0, 1, 1, 0, 0, 1, 1])),
}
