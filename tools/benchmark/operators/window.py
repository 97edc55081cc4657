"""Convolutions and pools, and the operators that undo them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..cases import Case
from .make import Constant, Family, Size, floats, integers, op

Shape = tuple[int, ...]
Builder = Callable[[Size], Case]
IMAGES = (1, 16, 14, 14), (1, 64, 56, 56)
WIDE_IMAGES = (1, 16, 14, 14), (1, 64, 112, 112)
PHOTOS = (1, 3, 32, 32), (1, 3, 224, 224)
SIGNALS = (1, 16, 50), (1, 128, 1000)
VOLUMES = (1, 8, 6, 6, 6), (1, 32, 16, 28, 28)


def each_axis(rank: int, kernel: int, stride: int, pad: int, dilation: int) -> dict[str, Any]:
    lists = {"kernel_shape": [kernel] * rank, "strides": [stride] * rank, "pads": [pad] * 2 * rank}
    return lists | ({"dilations": [dilation] * rank} if dilation > 1 else {})


def conv(
    shapes: tuple[Shape, Shape],
    kernel: int,
    stride: int = 1,
    *,
    name: str = "Conv",
    dilation: int = 1,
    outputs: int | None = None,
    per_group: int | None = None,
    stored: bool = True,
    dtype: DTypeLike = np.float32,
    **attributes: Any,
) -> Builder:
    """`per_group` counts the inputs of a group. Weights that are not `stored` are inputs."""

    def build(size: Size) -> Case:
        x = floats(*size(*shapes), dtype=dtype)
        inputs, rank = x.shape[1], x.ndim - 2
        groups, results = inputs // (per_group or inputs), outputs or inputs
        sides = (results, inputs // groups) if name != "ConvTranspose" else (inputs, results // groups)
        weights = floats(*sides, *[kernel] * rank, dtype=dtype), floats(results, dtype=dtype)
        window = each_axis(rank, kernel, stride, (dilation * (kernel - 1) + 2 - stride) // 2, dilation)
        given = [Constant(each) if stored else each for each in weights]
        return op(name, x, *given, group=groups, **window, **attributes)

    return build


def transposed(shapes: tuple[Shape, Shape], kernel: int, stride: int, **more: Any) -> Builder:
    return conv(shapes, kernel, stride, name="ConvTranspose", **more)


def pool(
    name: str,
    shapes: tuple[Shape, Shape],
    kernel: int,
    stride: int,
    dilation: int = 1,
    dtype: DTypeLike = np.float32,
    **more: Any,
) -> Builder:
    window = each_axis(len(shapes[0]) - 2, kernel, stride, (kernel - 1) // 2, dilation)
    return lambda size: op(name, floats(*size(*shapes), low=0, high=100, dtype=dtype), **window, **more)


def deform_conv(size: Size, groups: int) -> Case:
    _, channels, *image = shape = size(*IMAGES)
    weights, bias = Constant(floats(channels, channels, 3, 3)), Constant(floats(channels))
    offsets, mask = floats(1, 18 * groups, *image), floats(1, 9 * groups, *image, low=0, high=1)
    return op("DeformConv", floats(*shape), weights, offsets, bias, mask, pads=[1] * 4, offset_group=groups)


def col2im(size: Size, kernel: int, stride: int) -> Case:
    channels, side, pad = size(8, 32), size(16, 96), (kernel - stride + 1) // 2
    columns = floats(1, channels * kernel**2, ((side + 2 * pad - kernel) // stride + 1) ** 2)
    shapes = Constant([side] * 2), Constant([kernel] * 2)
    return op("Col2Im", columns, *shapes, strides=[stride] * 2, pads=[pad] * 4)


def max_unpool(size: Size, spare: int | None) -> Case:
    """`spare` rows and columns were left over by the pool. With None, the output's shape is implied."""
    batch, channels, side, _ = shape = size(*IMAGES)
    full = 2 * side + (spare or 0)
    _, channel, row, column = np.indices(shape)
    indices = (channel * full + 2 * row + integers(*shape, high=2)) * full + 2 * column
    given = [] if spare is None else [Constant([batch, channels, full, full])]
    indices += integers(*shape, high=2)
    return op("MaxUnpool", floats(*shape), indices, *given, kernel_shape=[2, 2], strides=[2, 2])


CASES: Family = {
    "Conv": conv(IMAGES, 3),
    "Conv/float16": conv(IMAGES, 3, dtype=np.float16),
    "Conv/pointwise": conv(IMAGES, 1),
    "FusedConv": conv(IMAGES, 3, name="FusedConv", domain="com.microsoft", activation="Relu"),
    "Conv/strided": conv(IMAGES, 3, 2),
    "Conv/dilated": conv(IMAGES, 3, dilation=4),
    "Conv/5x5": conv(IMAGES, 5),
    "Conv/stem": conv(PHOTOS, 7, 2, outputs=64),
    "Conv/patches": conv(PHOTOS, 16, 16, outputs=192),
    "Conv/to_one_channel": conv(WIDE_IMAGES, 3, outputs=1),
    "Conv/pointwise_to_three": conv(WIDE_IMAGES, 1, outputs=3),
    "Conv/one_channel": conv(((1, 1, 28, 28), (1, 1, 480, 640)), 5),
    "Conv/batch": conv(((4, 16, 7, 7), (32, 64, 7, 7)), 3),
    "Conv/grouped": conv(((1, 16, 14, 14), (1, 128, 56, 56)), 3, per_group=4),
    "Conv/grouped_pointwise": conv(IMAGES, 1, per_group=8),
    "Conv/depthwise": conv(WIDE_IMAGES, 3, per_group=1),
    "Conv/depthwise_strided": conv(WIDE_IMAGES, 3, 2, per_group=1),
    "Conv/depthwise_dilated": conv(IMAGES, 3, dilation=2, per_group=1),
    "Conv/depthwise_7x7": conv(IMAGES, 7, per_group=1),
    "Conv/depthwise_blur": conv(PHOTOS, 11, per_group=1),
    "Conv/given_weights": conv(IMAGES, 3, stored=False),
    "Conv/given_weights_deep": conv(((1, 32, 7, 7), (1, 256, 14, 14)), 3, stored=False),
    "Conv/given_weights_depthwise": conv(IMAGES, 5, per_group=1, stored=False),
    "Conv/1d": conv(SIGNALS, 3),
    "Conv/1d_dilated": conv(SIGNALS, 3, dilation=8),
    "Conv/1d_depthwise": conv(SIGNALS, 31, per_group=1),
    "Conv/1d_waveform": conv(((1, 1, 512), (1, 1, 16000)), 10, 5, outputs=128),
    "Conv/1d_filter": conv(((1, 1, 512), (1, 1, 160000)), 63),
    "Conv/3d": conv(VOLUMES, 3),
    "Conv/3d_strided": conv(VOLUMES, 3, 2),
    "Conv/3d_depthwise": conv(VOLUMES, 3, per_group=1),
    "ConvTranspose": transposed(IMAGES, 4, 2),
    "ConvTranspose/2x2": transposed(IMAGES, 2, 2),
    "ConvTranspose/2x2_deep": transposed(((1, 64, 7, 7), (1, 256, 28, 28)), 2, 2, outputs=128),
    "ConvTranspose/2x2_to_one_channel": transposed(WIDE_IMAGES, 2, 2, outputs=1),
    "ConvTranspose/3x3": transposed(IMAGES, 3, 2, output_padding=[1, 1]),
    "ConvTranspose/to_three_channels": transposed(IMAGES, 4, 2, outputs=3),
    "ConvTranspose/unstrided": transposed(IMAGES, 3, 1),
    "ConvTranspose/from_one_pixel": lambda size: op(
        "ConvTranspose", floats(size(1, 8), 100, 1, 1), Constant(floats(100, size(32, 512), 4, 4))
    ),
    "ConvTranspose/depthwise": transposed(IMAGES, 4, 2, per_group=1),
    "ConvTranspose/given_weights": transposed(IMAGES, 4, 2, stored=False),
    "ConvTranspose/1d": transposed(SIGNALS, 16, 8, outputs=32),
    "ConvTranspose/3d": transposed(VOLUMES, 2, 2, outputs=16),
    "DeformConv": lambda size: deform_conv(size, 1),
    "DeformConv/offset_groups": lambda size: deform_conv(size, 8),
    **{
        name + variant: pool(name, *window)
        for name in ("MaxPool", "AveragePool", "LpPool")
        for variant, window in {
            "": (WIDE_IMAGES, 3, 2),
            "/2x2": (WIDE_IMAGES, 2, 2),
            "/unstrided": (IMAGES, 5, 1),
            "/1d": (SIGNALS, 3, 2),
            "/3d": (VOLUMES, 2, 2),
            "/photo": (PHOTOS, 3, 1),
        }.items()
    },
    "MaxPool/dilated": pool("MaxPool", IMAGES, 3, 1, dilation=2),
    "MaxPool/13x13": pool("MaxPool", ((1, 16, 13, 13), (1, 256, 20, 20)), 13, 1),
    "MaxPool/heat_map": pool("MaxPool", ((1, 1, 32, 32), (1, 1, 480, 640)), 9, 1),
    "MaxPool/indices": pool("MaxPool", WIDE_IMAGES, 2, 2, outputs=2),
    "MaxPool/indices_3x3": pool("MaxPool", WIDE_IMAGES, 3, 2, outputs=2),
    **{
        f"MaxPool/{dtype}": pool("MaxPool", WIDE_IMAGES, 3, 2, dtype=dtype)
        for dtype in ("uint8", "int8", "float16", "float64")
    },
    "AveragePool/7x7": pool("AveragePool", IMAGES, 7, 7, count_include_pad=1),
    "LpPool/power_3": pool("LpPool", IMAGES, 2, 2, p=3),
    "Col2Im": lambda size: col2im(size, 3, 1),
    "Col2Im/strided": lambda size: col2im(size, 4, 2),
    "Col2Im/patches": lambda size: col2im(size, 8, 8),
    "MaxUnpool": lambda size: max_unpool(size, None),
    "MaxUnpool/output_shape": lambda size: max_unpool(size, 1),
}
