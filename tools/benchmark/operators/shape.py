"""Operators that change, read or fill a shape."""

import numpy as np
from onnx import numpy_helper

from .make import Constant, Family, floats, integers, op

CASES: Family = {
    "Reshape": lambda size: op("Reshape", floats(*size.tokens), Constant([0, 0, -1, 64])),
    "Flatten": lambda size: op("Flatten", floats(*size.image)),
    "Squeeze": lambda size: op("Squeeze", floats(*size.image), Constant([0])),
    "Unsqueeze": lambda size: op("Unsqueeze", floats(*size.tokens), Constant([1])),
    "Shape": lambda size: op("Shape", floats(*size.image)),
    "Size": lambda size: op("Size", floats(*size.image)),
    "Expand/rows": lambda size: op("Expand", floats(size.tokens[-1]), Constant(size.tokens)),
    "Expand/columns": lambda size: op("Expand", floats(*size.tokens[:2], 1), Constant(size.tokens)),
    "Expand/pairs": lambda size: op("Expand", floats(*size.image, 1), Constant([2])),
    "Expand/indices": lambda size: op("Expand", integers(size(100, 25200), 1), Constant([4])),
    "Expand/colour": lambda size: op("Expand", floats(3), Constant([size(1024, 480 * 640), 3])),
    "Expand/mask": lambda size: op(
        "Expand", floats(2, 1, 1, size(16, 384)) > 0, Constant(size([4, 16, 16], [12, 384, 384]))
    ),
    "ConstantOfShape": lambda size: op("ConstantOfShape", np.array(size.image)),
    "ConstantOfShape/int64": lambda size: op(
        "ConstantOfShape", np.array(size.tokens), value=numpy_helper.from_array(np.array([1]))
    ),
    "Range/int64": lambda size: op("Range", *map(np.array, (0, size(128, 100000), 1))),
    "Range/int32": lambda size: op("Range", *(np.array(x, np.int32) for x in (0, size(128, 100000), 1))),
    "Range/float32": lambda size: op("Range", *(np.array(x, np.float32) for x in (0, size(64, 50000), 0.5))),
}
