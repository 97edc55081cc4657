"""Operators that move elements. ONNX Runtime has no Pack or Unpack."""

from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from ..cases import Case
from .make import Constant, Family, Size, floats, integers, op

WIDTHS = ["uint8", "float16", "float32", "int64"]
END = 1 << 40

# The permutation, and a small and a large shape.
TRANSPOSITIONS = {
    "matrix": ([1, 0], (48, 64), (768, 1024)),
    "to_channels_last": ([0, 2, 3, 1], (1, 16, 14, 14), (1, 64, 112, 112)),
    "to_channels_first": ([0, 3, 1, 2], (1, 14, 14, 16), (1, 112, 112, 64)),
    "pixels_to_planes": ([2, 0, 1], (32, 32, 3), (480, 640, 3)),
    "planes_to_pixels": ([1, 2, 0], (3, 32, 32), (3, 480, 640)),
}
OTHER_TRANSPOSITIONS = {
    "heads": ([0, 2, 1, 3], (1, 16, 4, 32), (2, 384, 12, 64)),
    "keys": ([0, 2, 3, 1], (1, 16, 4, 32), (2, 384, 12, 64)),
    "reversed": ([3, 2, 1, 0], (8, 6, 5, 5), (256, 256, 3, 3)),
    "anchors": ([0, 1, 3, 4, 2], (1, 3, 6, 10, 10), (1, 3, 85, 80, 80)),
    "boxes": ([0, 2, 1], (1, 100, 4), (8, 25200, 4)),
    "five_columns": ([1, 0], (200, 5), (100000, 5)),
    "last_layer": ([0, 2, 3, 1], (1, 64, 7, 7), (8, 2048, 7, 7)),
    "complex": ([0, 2, 1, 3], (1, 33, 10, 2), (1, 257, 600, 2)),
    "windows": ([0, 1, 3, 2, 4, 5], (1, 2, 4, 2, 4, 16), (1, 8, 7, 8, 7, 96)),
}
# The starts, ends, axes and steps.
SLICES = {
    "channels": ([2], [10], [1], [1]),
    "crop": ([1, 1], [-1, -1], [2, 3], [1, 1]),
    "every_second": ([0, 1], [END, END], [2, 3], [2, 2]),
    "every_fourth": ([0], [END], [3], [4]),
    "mirror": ([-1], [-END], [3], [-1]),
}


def transpose(name: str, dtype: DTypeLike, size: Size) -> Case:
    permutation, small, large = (TRANSPOSITIONS | OTHER_TRANSPOSITIONS)[name]
    return op("Transpose", integers(*size(small, large), dtype=dtype), perm=permutation)


def slice_image(name: str, dtype: DTypeLike, size: Size) -> Case:
    return op("Slice", integers(*size.image, dtype=dtype), *map(Constant, SLICES[name]))


def pad(mode: str, margin: int, dtype: DTypeLike, size: Size) -> Case:
    return op("Pad", integers(*size.image, dtype=dtype), Constant([0, 0, margin, margin] * 2), mode=mode)


def photo(size: Size) -> tuple[int, ...]:
    return size((32, 32, 3), (480, 640, 3))


CASES: Family = {
    **{f"Transpose/{name}/{t}": partial(transpose, name, t) for name in TRANSPOSITIONS for t in WIDTHS},
    **{f"Transpose/{name}": partial(transpose, name, "float32") for name in OTHER_TRANSPOSITIONS},
    **{f"Slice/{name}": partial(slice_image, name, "float32") for name in SLICES},
    **{f"Slice/{name}/uint8": partial(slice_image, name, "uint8") for name in ("every_second", "mirror")},
    "Slice/bgr": lambda size: op(
        "Slice", integers(*photo(size), dtype=np.uint8), *map(Constant, ([-1], [-END], [2], [-1]))
    ),
    "Slice/boxes": lambda size: op("Slice", floats(size(100, 25200), 85), *map(Constant, ([0], [4], [1]))),
    "Pad/constant": partial(pad, "constant", 1, "float32"),
    **{f"Pad/{mode}": partial(pad, mode, 3, "float32") for mode in ("reflect", "edge", "wrap")},
    "Pad/reflect/uint8": partial(pad, "reflect", 3, "uint8"),
    "Pad/letterbox": lambda size: op(
        "Pad", integers(*photo(size), dtype=np.uint8), Constant([8, 2, 0] * 2), Constant(np.uint8(114))
    ),
    "Pad/last_axis": lambda size: op("Pad", floats(*photo(size)), Constant([0, 0, 0, 0, 0, 1])),
    "CenterCropPad": lambda size: op(
        "CenterCropPad", floats(*photo(size)), Constant(size([24, 40], [512, 512])), axes=[0, 1]
    ),
    "Concat/channels": lambda size: op("Concat", floats(*size.image), floats(*size.image), axis=1),
    "Concat/features": lambda size: op("Concat", floats(*size.tokens), floats(*size.tokens), axis=-1),
    "Concat/columns": lambda size: op("Concat", *(floats(size(100, 100000), 1) for _ in range(4)), axis=1),
    "Concat/many": lambda size: op("Concat", *(integers(size(1, 128), 32) for _ in range(32)), axis=0),
    "Split/channels": lambda size: op("Split", floats(*size.image), outputs=2, num_outputs=2, axis=1),
    "Split/features": lambda size: op("Split", floats(*size.tokens), outputs=4, num_outputs=4, axis=-1),
    "Split/columns": lambda size: op("Split", floats(size(100, 100000), 4), outputs=4, num_outputs=4, axis=1),
    "Tile/batch": lambda size: op("Tile", floats(*size.tokens), Constant([4, 1, 1])),
    "Tile/inner": lambda size: op("Tile", floats(size(64, 16384), 4), Constant([1, 8])),
    "Tile/every_axis": lambda size: op("Tile", integers(*size((4, 5, 5), (16, 40, 40))), Constant([2, 3, 3])),
    "DepthToSpace/DCR": lambda size: op("DepthToSpace", floats(*size.image), blocksize=2),
    "DepthToSpace/CRD": lambda size: op("DepthToSpace", floats(*size.image), blocksize=4, mode="CRD"),
    "SpaceToDepth": lambda size: op("SpaceToDepth", floats(*size.image), blocksize=2),
    "Trilu": lambda size: op("Trilu", floats(*size((2, 16, 16), (4, 512, 512))), upper=0),
    "EyeLike": lambda size: op("EyeLike", floats(*size((16, 16), (1024, 1024)))),
    "Identity": lambda size: op("Identity", floats(*size.image)),
}
