"""Operators that sample images, and those of detectors."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..cases import Array, Case
from .make import Constant, Family, Size, floats, integers, op

Shape = tuple[int, ...]
Builder = Callable[[Size], Case]
FEATURES = (1, 16, 14, 14), (1, 64, 56, 56)
PHOTOS = (1, 3, 32, 32), (1, 3, 360, 480)
PIXELS = (1, 32, 32, 3), (1, 360, 480, 3)
VOLUMES = (1, 4, 6, 6, 6), (1, 8, 24, 32, 32)
FILTERS: dict[str, dict[str, Any]] = {mode: {"mode": mode} for mode in ("nearest", "linear", "cubic")}
ANTIALIASED = {f"{mode}_antialias": {"mode": mode, "antialias": 1} for mode in ("linear", "cubic")}


def resize(
    shapes: tuple[Shape, Shape], scale: float, dtype: DTypeLike = np.float32, **attributes: Any
) -> Builder:
    def build(size: Size) -> Case:
        x = floats(*size(*shapes), low=64, high=192, dtype=dtype)  # ONNX Runtime clamps between passes
        axes = range(1, 3) if shapes is PIXELS else range(2, x.ndim)
        sizes = [int(side * scale) if axis in axes else side for axis, side in enumerate(x.shape)]
        case = op("Resize", x, None, None, Constant(sizes), **attributes)
        return case if x.dtype.kind == "f" else replace(case, atol=1)  # ONNX Runtime truncates

    return build


def warp(batch: int, *sides: int) -> Array:
    """A grid that moves each pixel a little, as optical flow does."""
    still = np.stack(np.meshgrid(*[np.linspace(-1, 1, side) for side in sides], indexing="ij")[::-1], -1)
    return np.asarray(still + floats(batch, *still.shape, low=-0.05, high=0.05), np.float32)


def grid_sample(shapes: tuple[Shape, Shape], **attributes: Any) -> Builder:
    return lambda size: op("GridSample", floats(*size(*shapes)), warp(1, *size(*shapes)[2:]), **attributes)


def boxes(count: int, side: float) -> Array:
    corners = floats(count, 2, low=0, high=0.7 * side)
    return np.hstack([corners, corners + floats(count, 2, low=0.05 * side, high=0.3 * side)])


def roi_align(size: Size, **attributes: Any) -> Case:
    count, x = size(4, 100), floats(*size((1, 16, 14, 14), (1, 256, 50, 50)))
    regions = boxes(count, x.shape[2]), integers(count, high=1)
    return op("RoiAlign", x, *regions, output_height=7, output_width=7, opset=16, **attributes)


def max_roi_pool(size: Size) -> Case:
    count, x = size(4, 100), floats(*size((1, 16, 14, 14), (1, 256, 50, 50)))
    return op(
        "MaxRoiPool", x, np.insert(boxes(count, x.shape[2]), 0, 0, axis=1), pooled_shape=[7, 7], opset=21
    )


def suppression(count: int, classes: int, limit: int, least_score: float) -> Case:
    """Most scores are low, as a detector's are."""
    scores = floats(1, classes, count, low=0, high=1) ** (8 * classes)
    limits = Constant([limit]), Constant(np.float32(0.5)), Constant(np.float32(least_score))
    return op("NonMaxSuppression", boxes(count, 640)[None], scores, *limits)


CASES: Family = {
    "Resize": resize(FEATURES, 2),
    "Resize/linear": resize(FEATURES, 2, mode="linear"),
    "Resize/cubic": resize(FEATURES, 2, mode="cubic"),
    "Resize/linear_down": resize(FEATURES, 0.5, mode="linear"),
    "Resize/align_corners": resize(
        ((1, 2, 8, 8), (1, 21, 33, 33)), 8, mode="linear", coordinate_transformation_mode="align_corners"
    ),
    "Resize/float16": resize(FEATURES, 2, np.float16),
    "Resize/int32": resize(FEATURES, 2, np.int32, mode="linear"),
    "Resize/1d": resize(((1, 16, 50), (1, 128, 1000)), 4),
    "Resize/3d": resize(VOLUMES, 2, mode="linear"),
    **{
        f"Resize/{dtype}_{layout}_{way}_{name}": resize(shapes, scale, dtype, **attributes)
        for dtype in ("float32", "uint8")
        for layout, shapes in (("planes", PHOTOS), ("pixels", PIXELS))
        for way, scale, filters in (("up", 1.6, FILTERS), ("down", 0.45, FILTERS | ANTIALIASED))
        for name, attributes in filters.items()
        if (dtype, name) != ("uint8", "cubic")  # neither peer computes that in good time
    },
    "Upsample": lambda size: op(
        "Upsample", floats(*size(*FEATURES)), Constant(np.array([1, 1, 2, 2], np.float32)), opset=9
    ),
    "GridSample": grid_sample(FEATURES),
    "GridSample/nearest": grid_sample(FEATURES, mode="nearest"),
    "GridSample/cubic": grid_sample(FEATURES, mode="cubic"),
    "GridSample/photo": grid_sample(PHOTOS),
    "GridSample/photo_border": grid_sample(PHOTOS, padding_mode="border", align_corners=1),
    "GridSample/photo_nearest": grid_sample(PHOTOS, mode="nearest", padding_mode="reflection"),
    "GridSample/one_channel": grid_sample(((1, 1, 28, 28), (1, 1, 480, 640))),
    "GridSample/3d": grid_sample(VOLUMES),
    "AffineGrid": lambda size: op("AffineGrid", floats(1, 2, 3), Constant(size(*PHOTOS))),
    "AffineGrid/3d": lambda size: op("AffineGrid", floats(1, 3, 4), Constant(size(*VOLUMES))),
    "RoiAlign": lambda size: roi_align(size, sampling_ratio=2),
    "RoiAlign/adaptive": roi_align,
    "RoiAlign/max": lambda size: roi_align(size, sampling_ratio=1, mode="max"),
    "MaxRoiPool": max_roi_pool,
    "NonMaxSuppression": lambda size: suppression(size(100, 8400), size(2, 80), 100, 0.25),
    "NonMaxSuppression/proposals": lambda size: suppression(size(100, 6000), 1, 1000, 0),
}
