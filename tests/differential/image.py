"""Random models of Resize and the other image operators."""

from fractions import Fraction
from math import ceil, floor

import numpy as np

from differential.draw import (
    Draw,
    chance,
    draw_axes,
    draw_opset,
    draw_shape,
    draw_size,
    draw_type,
    draw_values,
    integer,
    pick,
    tolerances,
)
from harness import op

HALF = Fraction(1, 2)
ROUNDINGS = {
    "round_prefer_floor": lambda x: ceil(x - HALF),
    "round_prefer_ceil": lambda x: floor(x + HALF),
    "floor": floor,
    "ceil": ceil,
}
TRANSFORMATIONS = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]
SCALES = [
    Fraction(text) for text in ["1", "1", "2", "2", "3", "1/2", "1/3", "3/2", "7/10", "5/4", "11/5", "1/8"]
]
FLOATS = [np.float16, np.float32, np.float64]


def source_of(transformation, x, old, new, scale, region, unrounded):
    """The specification's formulas, in exact arithmetic."""
    start, end = region
    if transformation == "tf_crop_and_resize":
        return (start + (end - start) * (Fraction(x, new - 1) if new > 1 else HALF)) * (old - 1)
    if transformation == "align_corners":
        return Fraction(x * (old - 1)) / (unrounded - 1) if x else 0
    if transformation == "half_pixel_symmetric":
        return old * HALF * (1 - new / (old * scale)) + (x + HALF) / scale - HALF
    if transformation == "pytorch_half_pixel" and new == 1:
        return 0
    before, after = {"asymmetric": (0, 0), "tf_half_pixel_for_nn": (HALF, 0)}.get(
        transformation, (HALF, HALF)
    )
    return (x + before) / scale - after


def weights_at(source, old, scale, attributes):
    """The weight of each position of the input."""
    weights = np.zeros(old)
    if attributes["mode"] == "nearest":
        weights[np.clip(ROUNDINGS[attributes["nearest_mode"]](source), 0, old - 1)] = 1
        return weights
    squeeze, a = float(min(scale, 1)) if attributes.get("antialias") else 1, attributes["cubic_coeff_a"]
    positions = floor(source) + np.arange(-ceil(2 / squeeze), ceil(2 / squeeze) + 2)
    if attributes["exclude_outside"]:
        positions = positions[(positions >= 0) & (positions < old)]
    d = abs(positions - float(source)) * squeeze
    cubic = np.where(d <= 1, (a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d**3 - 5 * d**2 + 8 * d - 4) * (d < 2))
    np.add.at(
        weights, positions.clip(0, old - 1), cubic if attributes["mode"] == "cubic" else (1 - d).clip(0)
    )
    return weights / weights.sum()


def resize_axis(x, axis, new, scale, region, unrounded, attributes):
    old, transformation = x.shape[axis], attributes["coordinate_transformation_mode"]
    if (new, scale, region) == (old, 1, (0, 1)):
        return x
    x = np.moveaxis(x, axis, -1)
    y = np.full((*x.shape[:-1], new), attributes["extrapolation_value"]).astype(x.dtype)
    for position in range(new):
        source = source_of(transformation, position, old, new, scale, region, unrounded)
        if transformation != "tf_crop_and_resize" or 0 <= source <= old - 1:
            weights = weights_at(source, old, scale, attributes)
            y[..., position] = x[..., weights.argmax()] if attributes["mode"] == "nearest" else x @ weights
    return np.moveaxis(y, -1, axis)


def draw_resize_attributes(rng, opset):
    extra = {11: ["tf_half_pixel_for_nn"], 19: ["half_pixel_symmetric"] * 2}.get(opset, [])
    mode = pick(rng, ["nearest", "linear", "cubic"])
    return {
        "mode": mode,
        "coordinate_transformation_mode": pick(rng, TRANSFORMATIONS + extra),
        "nearest_mode": pick(rng, ROUNDINGS),
        "cubic_coeff_a": pick(rng, [-0.75, -0.5]),
        "exclude_outside": int("tf_half_pixel_for_nn" not in extra and chance(rng, 0.3)),
        "extrapolation_value": pick(rng, [0.0, 7.0]),
        "antialias": integer(rng, 0, 1) if opset >= 18 and mode != "nearest" else None,
    }


def draw_resize(rng):
    opset = draw_opset(rng, "Resize", low=11)
    attributes = draw_resize_attributes(rng, opset)
    nearest = attributes["mode"] == "nearest"
    dtype = draw_type(
        rng, "Resize", opset, among=[*FLOATS, np.complex64] + [np.uint8, np.int64, bool] * nearest
    )
    by_scales = chance(rng)
    x = draw_values(rng, draw_shape(rng, min_rank=1, largest=8, empty=by_scales), dtype)
    axes = draw_axes(rng, x.ndim) if opset >= 18 and chance(rng) else None
    olds = [x.shape[axis] for axis in axes or range(x.ndim)]
    roi = sizes = None
    regions = [(0, 1)] * len(olds)
    if attributes["coordinate_transformation_mode"] == "tf_crop_and_resize":
        regions = [(Fraction(integer(rng, -2, 10), 8), Fraction(integer(rng, -2, 10), 8)) for _ in olds]
        roi = np.array(regions, pick(rng, FLOATS)).T.ravel()
    if by_scales:
        scales = [pick(rng, SCALES) for _ in olds]
        lengths = [old * scale for old, scale in zip(olds, scales, strict=True)]
    else:
        lengths = sizes = [old if chance(rng, 0.3) else draw_size(rng, 12) for old in olds]
        scales = [Fraction(new, old) for old, new in zip(olds, sizes, strict=True)]
        if opset >= 18 and max(olds) <= 8 and chance(rng, 0.3):
            attributes["keep_aspect_ratio_policy"], choose = pick(
                rng, [("not_larger", min), ("not_smaller", max)]
            )
            scales = [choose(scales)] * len(olds)
            lengths = [floor(old * scales[0] + HALF) for old in olds]
    y = x if nearest else x.astype(np.result_type(dtype, np.float64))
    for axis, length, scale, region in zip(axes or range(x.ndim), lengths, scales, regions, strict=True):
        y = resize_axis(y, axis, floor(length), scale, region, length, attributes)
    model = op(
        "Resize",
        x,
        roi,
        np.float32(scales) if by_scales else None,
        sizes,
        axes=axes,
        opset=opset,
        **attributes,
    )
    reason = (
        "both peers round coordinates before they break ties, and each departs from the text at a length of 1"
    )
    return Draw(model, **tolerances(dtype), oracle=[y.astype(dtype)], reason=reason)


def draw_resize_for_peers(rng):
    """Keeps to images, and to scales that a float holds, where the peers are right."""
    opset = draw_opset(rng, "Resize", low=11)
    attributes = draw_resize_attributes(rng, opset)
    x = draw_values(rng, [integer(rng, 1, 2), pick(rng, [1, 3, 20]), integer(rng, 4, 9), integer(rng, 4, 9)])
    scales = np.float32([1, 1, pick(rng, [0.5, 1.5, 2, 4]), pick(rng, [0.5, 0.75, 2])])
    roi = np.float32([0, 0, 0.125, -0.25, 1, 1, 1.25, 0.75])
    sizes = (scales * x.shape).astype(np.int64)
    if attributes["mode"] == "nearest":  # onnx.reference would weigh its one neighbour by 0 at the edge
        attributes.pop("exclude_outside", None)
    no_scales = np.float32([]) if opset < 13 else None
    return Draw(op("Resize", x, roi, no_scales, sizes, opset=opset, **attributes), **tolerances(x.dtype))


def draw_upsample(rng):
    name, opset = pick(rng, [("Upsample", 7), ("Upsample", 9), ("Resize", 10)])
    x = draw_values(rng, draw_shape(rng, 4, 4, empty=False))
    scales = [1.0, 1.0, *(pick(rng, [1.0, 2.0, 2.5, 3.0] + [0.75] * (opset == 10)) for _ in range(2))]
    inputs, attributes = ([], {"scales": scales}) if opset == 7 else ([scales], {})
    model = op(name, x, *inputs, mode=pick(rng, ["nearest", "linear"]), opset=opset, **attributes)
    return Draw(model, **tolerances(x.dtype))


def draw_grid_sample(rng):
    opset = draw_opset(rng, "GridSample")
    rank = integer(rng, 1, 3) if opset >= 20 else 2
    mode = pick(rng, ["linear", "nearest", "cubic"] if opset >= 20 else ["bilinear", "nearest", "bicubic"])
    padding = pick(rng, ["zeros", "border", "reflection"])
    # onnx.reference, the only peer for the other ranks, clamps a cubic's centre as well as its taps.
    reach = 1 if (mode, padding) == ("cubic", "border") and rank != 2 else 3
    batch, sizes = integer(rng, 1, 2), [integer(rng, 2, 4) for _ in range(rank)]
    x = draw_values(rng, [batch, draw_size(rng, 3, empty=False), *sizes])
    grid = draw_values(rng, [batch, *(integer(rng, 1, 3) for _ in sizes), rank], low=-reach, high=reach)
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": integer(rng, 0, 1)}
    return Draw(op("GridSample", x, grid, opset=opset, **attributes), **tolerances(x.dtype))


def draw_affine_grid(rng):
    rank, batch, align_corners = integer(rng, 2, 3), integer(rng, 1, 3), integer(rng, 0, 1)
    size = [batch, 1, *(integer(rng, 1 + align_corners, 5) for _ in range(rank))]
    theta = draw_values(rng, [batch, rank, rank + 1])
    return Draw(
        op("AffineGrid", theta, size, align_corners=align_corners, opset=20), **tolerances(theta.dtype)
    )


def draw_regions(rng):
    """An image, the corners of regions, and the image of each."""
    x, count = draw_values(rng, draw_shape(rng, 4, 4, empty=False)), integer(rng, 1, 4)
    corners = np.sort(draw_values(rng, [count, 2, 2], low=-4, high=12), 1).reshape(count, 4)
    return x, corners, draw_values(rng, [count], np.int64, 0, len(x))


def draw_roi_align(rng):
    opset = draw_opset(rng, "RoiAlign", high=16)
    attributes = {
        "mode": pick(rng, ["avg", "max"]),
        "output_height": integer(rng, 1, 3),
        "output_width": integer(rng, 1, 3),
        "sampling_ratio": integer(rng, 0, 2),
        "spatial_scale": pick(rng, [1.0, 0.5, 1.7]),
        "coordinate_transformation_mode": pick(rng, [None] + ["output_half_pixel"] * (opset >= 16)),
    }
    return Draw(op("RoiAlign", *draw_regions(rng), opset=opset, **attributes), **tolerances(np.float32))


def draw_max_roi_pool(rng):
    x, corners, images = draw_regions(rng)
    regions = np.column_stack([images, corners]).astype(np.float32)
    shape, scale = [integer(rng, 1, 7), integer(rng, 1, 7)], pick(rng, [1.0, 0.5, 1.7])
    return Draw(op("MaxRoiPool", x, regions, pooled_shape=shape, spatial_scale=scale))


def draw_non_max_suppression(rng):
    batch, count = integer(rng, 1, 2), draw_size(rng, 60)
    boxes = draw_values(rng, [batch, count, 4], low=-1, high=6).round(pick(rng, [0, 3]))
    scores = draw_values(rng, [batch, integer(rng, 1, 3), count]).round(1)
    limits = [[integer(rng, 0, 40)], [pick(rng, [0.0, 0.25, 0.5, 1.0])], [0.5]][: integer(rng, 1, 3)]
    opset = draw_opset(rng, "NonMaxSuppression")
    return Draw(
        op("NonMaxSuppression", boxes, scores, *limits, center_point_box=integer(rng, 0, 1), opset=opset)
    )


GENERATORS = [
    *[draw_resize] * 4,
    draw_resize_for_peers,
    draw_upsample,
    draw_grid_sample,
    draw_affine_grid,
    draw_roi_align,
    draw_max_roi_pool,
    draw_non_max_suppression,
]
