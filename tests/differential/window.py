"""Draws the convolutions, the pools, Col2Im and MaxUnpool."""

import math
from dataclasses import dataclass

import numpy as np

from differential.draw import (
    Draw,
    allowed_types,
    chance,
    draw_size,
    draw_type,
    draw_values,
    integer,
    pick,
    tolerances,
)
from differential.linear import draw_kind, draw_tail
from harness import ORT, Const, node, op

REASON = "the peers lack most types and ranks, and differ from the specification on SAME padding"


@dataclass
class Axis:
    """`count` windows that slide over `size` pixels."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int = 0
    after: int = 0
    count: int = 0

    def span(self, count):
        return (count - 1) * self.stride + (self.kernel - 1) * self.dilation + 1

    def split_padding(self, total, auto_pad):
        total = max(total, 0)
        self.before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        self.after = total - self.before

    def positions(self):
        """[window, tap]"""
        starts = np.arange(self.count) * self.stride - self.before
        return starts[:, None] + np.arange(self.kernel) * self.dilation


def _draw_axes(rng, dilated=True, ranks=(1, 1, 2, 2, 2, 2, 3, 4)):
    rank, square = pick(rng, ranks), chance(rng, 0.4)
    axes = []
    for _ in range(rank):
        if not (square and axes):
            kernel = pick(rng, [1, 1, 2, 2, 3, 3, 3, 4, 5, 7] if rank < 3 else [1, 2, 3])
            stride = pick(rng, [1, 1, 1, 2, 2, 3, kernel])
            dilation = pick(rng, [1, 1, 1, 1, 2, 3]) if dilated else 1
        size = draw_size(rng, pick(rng, {1: [9, 40, 500], 2: [6, 12, 36]}.get(rank, [5])), empty=False)
        axes.append(Axis(size, kernel, stride, dilation))
    if rank < 4 and chance(rng, 0.2):  # wide enough for vectors to run along the rows
        axes[-1].size += 24
    return axes


def _attributes(axes, auto_pad=None):
    def listed(values, default):
        return values if set(values) != {default} else None

    pads = [axis.before for axis in axes] + [axis.after for axis in axes]
    return {
        "strides": listed([axis.stride for axis in axes], 1),
        "dilations": listed([axis.dilation for axis in axes], 1),
        **({"auto_pad": auto_pad} if auto_pad else {"pads": listed(pads, 0)}),
    }


def _draw_auto_pad(rng):
    return pick(rng, ["VALID", "SAME_UPPER", "SAME_LOWER"]) if chance(rng, 0.25) else None


def _slide(rng, axes, auto_pad=None, ceil_mode=False, pool=False):
    """Draws the padding, makes room for a window, and counts the windows."""
    style = pick(rng, ["none", "half", "half", "any"]) if not auto_pad else "none"
    for axis in axes:
        if auto_pad in ("SAME_UPPER", "SAME_LOWER"):
            axis.count = -(-axis.size // axis.stride)
            axis.split_padding(axis.span(axis.count) - axis.size, auto_pad)
            continue
        most = axis.kernel - 1 if pool else axis.span(1) + 1
        if style == "half":
            axis.before = axis.after = min(axis.span(1) // 2, most)
        elif style == "any":
            axis.before, axis.after = integer(rng, 0, most), integer(rng, 0, most)
        axis.size = max(axis.size, axis.span(1) - axis.before - axis.after)
        travel = axis.size + axis.before + axis.after - axis.span(1)
        axis.count = (-(-travel // axis.stride) if ceil_mode else travel // axis.stride) + 1
        axis.count -= bool(ceil_mode) and (axis.count - 1) * axis.stride >= axis.size + axis.before


def _taps(axes, padded=False):
    """The flat position of each [window, tap], and whether that is in the image, or in it or its padding."""
    flat, inside = np.zeros((1, 1), int), np.ones((1, 1), bool)
    for axis in axes:
        at = axis.positions()[None, :, None, :]
        low, high = (-axis.before, axis.size + axis.after) if padded else (0, axis.size)
        shape = (len(flat) * axis.count, flat.shape[1] * axis.kernel)
        flat = (flat[:, None, :, None] * axis.size + at).reshape(shape)
        inside = (inside[:, None, :, None] & (at >= low) & (at < high)).reshape(shape)
    return np.where(inside, flat, 0), inside


def _flat(x, leading=2):
    return x.reshape(*x.shape[:leading], math.prod(x.shape[leading:]))


def _windows(x, axes, outside=0.0):
    """[batch, channel, window, tap]"""
    flat, inside = _taps(axes)
    return np.where(inside, _flat(x.astype(np.float64))[:, :, flat], outside)


def _overlap(blocks, axes):
    """Adds [batch, channel, window, tap] into images."""
    flat, inside = _taps(axes)
    sizes = _each(axes, "size")
    image = np.zeros((*blocks.shape[:2], math.prod(sizes)), blocks.dtype)
    np.add.at(image, (slice(None), slice(None), flat[inside]), blocks[:, :, inside])
    return image.reshape(*blocks.shape[:2], *sizes)


def _each(axes, field):
    return [getattr(axis, field) for axis in axes]


def _in_groups(x, axis, groups):
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def _with_bias(y, bias):
    return y if bias is None else y + bias.astype(np.float64).reshape(-1, *[1] * (y.ndim - 2))


def _convolve(windows, w, bias, groups, axes):
    matrices = _in_groups(_flat(w.astype(np.float64)), 0, groups)
    y = np.einsum("ngcpk,gmck->ngmp", _in_groups(windows, 1, groups), matrices, optimize=True)
    return _with_bias(y.reshape(len(y), len(w), *_each(axes, "count")), bias)


def _judged(rng, model, dtype, outputs, peer_knows):
    """ONNX Runtime judges some of the draws that it can, and so keeps the formulas here honest."""
    if peer_knows and dtype == np.float32 and all(each.size for each in outputs) and chance(rng, 0.3):
        return Draw(model, trust=(ORT,), reason=REASON, **tolerances(dtype))
    outputs = [outputs[0].astype(dtype), *outputs[1:]]
    return Draw(model, oracle=outputs, reason=REASON, **tolerances(dtype))


def _draw_channels(rng):
    """The groups, and the inputs and outputs of each."""
    style = pick(rng, ["dense", "dense", "dense", "grouped", "depthwise"])
    if style == "depthwise":
        return integer(rng, 1, pick(rng, [8, 70])), 1, pick(rng, [1, 1, 1, 2, 5])
    most = [4, 20, 80] if style == "dense" else [3, 20]
    inputs, outputs = (integer(rng, 1, pick(rng, most)) for _ in range(2))
    return 1 if style == "dense" else integer(rng, 2, 4), inputs, outputs


def _draw_weights(rng, shape, depth, outputs, dtype):
    w = draw_values(rng, shape, dtype, -(depth**-0.5), depth**-0.5)
    return w, draw_values(rng, [outputs], dtype) if chance(rng, 0.6) else None


def _held(rng, *values):
    constant = chance(rng)
    return [Const(each) if constant and each is not None else each for each in values]


def _draw_layer(rng, axes, dtype):
    groups, inputs, outputs = _draw_channels(rng)
    kernel = _each(axes, "kernel")
    x = draw_values(rng, [draw_size(rng, 2), groups * inputs, *_each(axes, "size")], dtype)
    shape = [groups * outputs, inputs, *kernel]
    return x, *_draw_weights(rng, shape, math.prod(shape[1:]), shape[0], dtype), groups


def draw_conv(rng):
    (opset, dtype), axes, auto_pad = draw_kind(rng, "Conv"), _draw_axes(rng), _draw_auto_pad(rng)
    _slide(rng, axes, auto_pad)
    x, w, bias, groups = _draw_layer(rng, axes, dtype)
    attributes = _attributes(axes, auto_pad) | {"kernel_shape": w.shape[2:] if chance(rng) else None}
    model = op("Conv", x, *_held(rng, w, bias), group=groups, opset=opset, **attributes)
    return _judged(rng, model, dtype, [_convolve(_windows(x, axes), w, bias, groups, axes)], not auto_pad)


def draw_large_conv(rng):
    """With enough channels and pixels for Winograd's method to pay, and for many blocks."""
    rank, kernel = pick(rng, [1, 2, 2]), pick(rng, [2, 3, 3, 3, 5, 7])
    dilation = pick(rng, [1, 1, 1, 2, 3])
    kernels = [pick(rng, [kernel] * 4 + [1]) for _ in range(rank)]
    axes = [Axis(integer(rng, 4, 40 if rank == 2 else 900), each, 1, dilation) for each in kernels]
    _slide(rng, axes)
    inputs, outputs = (integer(rng, 8, pick(rng, [40, 140])) for _ in range(2))
    x = draw_values(rng, [pick(rng, [1, 1, 2]), inputs, *_each(axes, "size")])
    w, bias = _draw_weights(rng, [outputs, inputs, *kernels], inputs * math.prod(kernels), outputs, "f4")
    values = {"x": x, "w": Const(w)} | ({} if bias is None else {"bias": Const(bias)})
    first = node("Conv", values, "t0", **_attributes(axes))
    model = draw_tail(rng, first, values, [len(x), outputs, *_each(axes, "count")], 1)
    return Draw(model, atol=1e-4, trust=(ORT,), reason="onnx.reference is slow")


def _spread(rng, axes, auto_pad):
    """Makes the drawn sizes those of the input of a ConvTranspose. Returns its attributes."""
    sized, padded, adjusted, even = chance(rng, 0.15), chance(rng, 0.6), chance(rng, 0.3), chance(rng, 0.3)
    extras = []
    for axis in axes:
        axis.count, axis.stride = -(-axis.size // 2), min(axis.stride, 4)
        if even:
            axis.kernel, axis.dilation = axis.stride * integer(rng, 1, 2 if len(axes) < 3 else 1), 1
        extras.append(integer(rng, 0, max(axis.stride, axis.dilation) - 1) if adjusted else 0)
        full = axis.span(axis.count) + extras[-1]
        if sized or auto_pad in ("SAME_UPPER", "SAME_LOWER"):
            axis.size = (
                max(1, full + integer(rng, -4, axis.stride - 1)) if sized else axis.count * axis.stride
            )
            axis.split_padding(full - axis.size, auto_pad)
            continue
        if padded and not auto_pad:
            axis.before = integer(rng, 0, min(full - 1, axis.span(2)))
            axis.after = integer(rng, 0, min(full - 1 - axis.before, axis.span(2)))
        axis.size = full - axis.before - axis.after
    attributes = _attributes(axes, auto_pad) | {"output_padding": extras if adjusted else None}
    return attributes | ({"pads": None, "output_shape": _each(axes, "size")} if sized else {})


def draw_conv_transpose(rng):
    (opset, dtype), axes, auto_pad = draw_kind(rng, "ConvTranspose"), _draw_axes(rng), _draw_auto_pad(rng)
    attributes, (groups, inputs, outputs) = _spread(rng, axes, auto_pad), _draw_channels(rng)
    x = draw_values(rng, [draw_size(rng, 2), groups * inputs, *_each(axes, "count")], dtype)
    shape = [groups * inputs, outputs, *_each(axes, "kernel")]
    w, bias = _draw_weights(rng, shape, inputs * math.prod(shape[2:]), groups * outputs, dtype)
    pixels, matrices = (_in_groups(_flat(v.astype(np.float64)), i, groups) for v, i in [(x, 1), (w, 0)])
    blocks = np.einsum("ngcp,gcmk->ngmpk", pixels, matrices, optimize=True)
    y = _with_bias(_overlap(blocks.reshape(len(x), groups * outputs, *blocks.shape[3:]), axes), bias)
    model = op("ConvTranspose", x, *_held(rng, w, bias), group=groups, opset=opset, **attributes)
    # ONNX Runtime refuses an output that goes on past the last tap, or makes it shorter.
    covered = all(axis.before + axis.size <= axis.span(axis.count) for axis in axes)
    plain = covered and not attributes["output_padding"]
    return _judged(rng, model, dtype, [y], plain)


def draw_conv_layer(rng):
    axes, transposed = _draw_axes(rng, ranks=(1, 2, 2, 3)), chance(rng, 0.3)
    _slide(rng, axes)
    x, w, bias, groups = _draw_layer(rng, axes, np.float32)
    channels, sizes, batch = len(w), _each(axes, "count"), max(len(x), 1)
    inputs = [x.shape[1], *_each(axes, "size")]
    if transposed:
        for axis in axes:
            axis.after = min(axis.after, axis.span(axis.count) - 1)
            axis.before = min(axis.before, axis.span(axis.count) - 1 - axis.after)
        inputs, channels = [channels, *sizes], x.shape[1]
        sizes = [axis.span(axis.count) - axis.before - axis.after for axis in axes]
    values = {"x": draw_values(rng, [batch, *inputs]), "w": Const(w)}
    values |= {} if bias is None else {"bias": Const(draw_values(rng, [channels]))}
    first = node("ConvTranspose" if transposed else "Conv", values, "t0", group=groups, **_attributes(axes))
    model = draw_tail(rng, first, values, [batch, channels, *sizes], 1)
    return Draw(model, atol=2e-5, trust=(ORT,), reason="onnx.reference is slow, and wrong on some groups")


def _deformed_windows(x, offsets, mask, axes, groups):
    """[batch, channel, window, tap], each a sum over the pixels weighted by a hat function on each axis."""
    rank, (flat, _) = len(axes), _taps(axes)
    (count, taps), batch = flat.shape, len(x)
    offsets = offsets.astype(np.float64).reshape(batch, groups, taps, rank, count)
    weights = np.ones((batch, groups, taps, count, 1))
    if mask is not None:
        weights = mask.astype(np.float64).reshape(weights.shape)
    windows = np.unravel_index(np.arange(count), _each(axes, "count"))
    kernel = np.unravel_index(np.arange(taps), _each(axes, "kernel"))
    for i, axis in enumerate(axes):
        at = axis.positions()[windows[i][None, :], kernel[i][:, None]] + offsets[:, :, :, i]
        hat = np.maximum(0, 1 - np.abs(at[..., None] - np.arange(axis.size)))
        weights = _flat(weights[..., None] * hat[..., None, :], 4)
    samples = np.einsum("ngci,ngkpi->ngcpk", _in_groups(_flat(x.astype(np.float64)), 1, groups), weights)
    return samples.reshape(*x.shape[:2], count, taps)


def draw_deform_conv(rng):
    (opset, dtype), axes = draw_kind(rng, "DeformConv"), _draw_axes(rng, ranks=(1, 2, 2, 2, 3))
    for axis in axes:
        axis.size, axis.kernel = min(axis.size, 7), min(axis.kernel, 3)
    _slide(rng, axes, pool=True)
    x, w, bias, groups = _draw_layer(rng, axes, dtype)
    shared = pick(rng, [n for n in range(1, 5) if x.shape[1] % n == 0])
    samples, counts = shared * math.prod(w.shape[2:]), _each(axes, "count")
    offsets = draw_values(rng, [len(x), samples * len(axes), *counts], dtype)
    offsets = offsets.round() if chance(rng, 0.1) else offsets
    mask = draw_values(rng, [len(x), samples, *counts], dtype, 0, 1) if chance(rng) else None
    y = _convolve(_deformed_windows(x, offsets, mask, axes, shared), w, bias, groups, axes)
    attributes = _attributes(axes) | {"group": groups, "offset_group": shared}
    model = op("DeformConv", x, *_held(rng, w), offsets, bias, mask, opset=opset, **attributes)
    return _judged(rng, model, dtype, [y], len(axes) == 2)


def draw_col2im(rng):
    axes = _draw_axes(rng)
    _slide(rng, axes)
    dtype = draw_type(rng, "Col2Im", 18, among=[t for t in allowed_types("Col2Im", 18) if t.kind != "O"])
    batch, channels, (count, taps) = draw_size(rng, 2), draw_size(rng, 4), _taps(axes)[0].shape
    x = draw_values(rng, [batch, channels, taps, count], dtype)
    wide = dtype if dtype.kind in "biuc" else np.float64
    y = _overlap(x.astype(wide).swapaxes(2, 3), axes)
    x = x.reshape(batch, channels * taps, count)
    model = op("Col2Im", x, _each(axes, "size"), _each(axes, "kernel"), opset=18, **_attributes(axes))
    return _judged(rng, model, dtype, [y], len(axes) == 2)


def _draw_pool(rng, name, dilated_since, ceil_since):
    """The input, the axes, the arguments of `op`, and whether ONNX Runtime gets such windows right."""
    opset, dtype = draw_kind(rng, name)
    while True:  # the specification gives no value to a window that is all padding
        axes, auto_pad = _draw_axes(rng, opset >= dilated_since), _draw_auto_pad(rng)
        ceil_mode = 1 if opset >= ceil_since and not auto_pad and chance(rng, 0.3) else None
        _slide(rng, axes, auto_pad, ceil_mode, pool=True)
        if _taps(axes)[1].any(1).all():
            break
    channels = integer(rng, 1, pick(rng, [4, 20, 50]))
    x = draw_values(rng, [draw_size(rng, 2), channels, *_each(axes, "size")], dtype)
    attributes = _attributes(axes, auto_pad) | {"kernel_shape": _each(axes, "kernel"), "ceil_mode": ceil_mode}
    return (
        x,
        axes,
        attributes | {"opset": opset},
        len(axes) < 4 and not (auto_pad or ceil_mode) and opset >= 7,
    )


def _as_image(pooled, axes):
    return pooled.reshape(*pooled.shape[:2], *_each(axes, "count"))


def _planes(x):
    """The flat index where each channel of each image starts."""
    return np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], 1) * math.prod(x.shape[2:])


def draw_max_pool(rng):
    x, axes, attributes, plain = _draw_pool(rng, "MaxPool", 10, 10)
    windows, sizes = _windows(x, axes, -np.inf), _each(axes, "size")
    outputs = [_as_image(windows.max(-1), axes)]
    if attributes["opset"] >= 8 and chance(rng, 0.3):
        flat, attributes["storage_order"] = _taps(axes)[0], integer(rng, 0, 1)
        at = flat[np.arange(len(flat)), windows.argmax(-1)]
        at = np.ravel_multi_index(np.unravel_index(at, sizes), sizes, order="CF"[attributes["storage_order"]])
        outputs.append(_as_image(at + _planes(x), axes))
    return _judged(rng, op("MaxPool", x, outputs=len(outputs), **attributes), x.dtype, outputs, plain)


def draw_average_pool(rng):
    x, axes, attributes, plain = _draw_pool(rng, "AveragePool", 19, 10)
    padded = integer(rng, 0, 1) if attributes["opset"] >= 7 else None
    y = _as_image(_windows(x, axes).sum(-1) / _taps(axes, padded)[1].sum(-1), axes)
    return _judged(rng, op("AveragePool", x, count_include_pad=padded, **attributes), x.dtype, [y], plain)


def _draw_power(rng, opset):
    return pick(rng, [None, 1, 2, 3] if opset >= 2 else [None, 1.0, 2.5])


def _norm(values, p):
    return (np.abs(values) ** (p or 2)).sum(-1) ** (1 / (p or 2))


def draw_lp_pool(rng):
    x, axes, attributes, plain = _draw_pool(rng, "LpPool", 18, 18)
    p = _draw_power(rng, attributes["opset"])
    y = _as_image(_norm(_windows(x, axes), p), axes)
    return _judged(rng, op("LpPool", x, p=p, **attributes), x.dtype, [y], plain and attributes["opset"] < 22)


def draw_global_pool(rng):
    name = pick(rng, ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
    (opset, dtype), sizes = draw_kind(rng, name), _each(_draw_axes(rng), "size")
    x = draw_values(rng, [draw_size(rng, 3), draw_size(rng, pick(rng, [4, 70])), *sizes], dtype)
    pixels, p = _flat(x.astype(np.float64)), _draw_power(rng, opset) if "Lp" in name else None
    y = _norm(pixels, p) if "Lp" in name else pixels.max(-1) if "Max" in name else pixels.mean(-1)
    y = y.reshape(*y.shape, *[1] * len(sizes))
    return _judged(rng, op(name, x, p=p, opset=opset), dtype, [y], "Lp" not in name)


def draw_max_unpool(rng):
    (opset, dtype), axes = draw_kind(rng, "MaxUnpool"), _draw_axes(rng, dilated=False)
    _slide(rng, axes, pool=True)
    implied = [axis.span(axis.count) - axis.before - axis.after for axis in axes]
    sized = min(implied) < 1 or chance(rng)
    shape = [draw_size(rng, 2), draw_size(rng, 3), *(_each(axes, "size") if sized else implied)]
    x = draw_values(rng, [*shape[:2], *_each(axes, "count")], dtype)
    y = np.zeros(shape, dtype)
    indices = rng.integers(0, max(y.size, 1), x.shape)
    if sized:  # only the indices of a real pool have one meaning in every release of ONNX
        flat, inside = _taps(axes)
        at = flat[np.arange(len(flat)), (rng.random((*shape[:2], *flat.shape)) + inside).argmax(-1)]
        indices = _as_image(at + _planes(y), axes)
    for index, value in zip(indices.flat, x.flat, strict=True):
        y.flat[index] = value
    attributes = _attributes(axes) | {"kernel_shape": _each(axes, "kernel")}
    model = op("MaxUnpool", x, indices, *[shape] * sized, opset=opset, **attributes)
    return _judged(rng, model, dtype, [y], len(axes) < 4 and opset < 22 and not attributes["pads"])


GENERATORS = [
    *[draw_conv] * 3,
    *[draw_conv_transpose] * 2,
    draw_conv_layer,
    draw_large_conv,
    draw_deform_conv,
    draw_col2im,
    draw_max_pool,
    draw_average_pool,
    draw_lp_pool,
    draw_global_pool,
    draw_max_unpool,
]
