"""Draws DFT, STFT, the windows and MelWeightMatrix."""

import numpy as np
from onnx import helper

from differential.draw import (
    Draw,
    chance,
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

REASON = "the peers compute in the type of the input, and numpy.fft in float64"


def _draw_length(rng):
    return (
        pick(rng, [1, 2, 16, 64, 400, 512]) if chance(rng, 0.3) else integer(rng, 1, pick(rng, [12, 80, 300]))
    )


def _draw_index_type(rng):
    return pick(rng, [np.int32, np.int64])


def _as_numbers(x):
    x = x.astype(np.float64)
    return x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0]


def _as_parts(y, dtype):
    return np.stack([y.real, y.imag] if np.iscomplexobj(y) else [y], -1).astype(dtype)


def draw_dft(rng):
    opset, shape = draw_opset(rng, "DFT"), draw_shape(rng, 2, 4, 3)
    dtype, inverse, onesided = draw_type(rng, "DFT", opset), chance(rng), chance(rng)
    axis = integer(rng, 0, len(shape) - 1) if chance(rng, 0.7) else None
    at = axis if axis is not None else 1 if opset < 20 else len(shape) - 1
    shape[at] = _draw_length(rng) + (inverse and onesided)
    x = draw_values(rng, [*shape, 1 + (inverse if onesided else chance(rng))], dtype)
    length = _draw_index_type(rng)(_draw_length(rng)) if chance(rng, 0.4) else None
    transform = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
    y = _as_parts(transform(_as_numbers(x), length, at), dtype)
    axis = axis - x.ndim if axis is not None and chance(rng) else axis
    inputs, attributes = ([length], {"axis": axis}) if opset < 20 else ([length, axis], {})
    model = op("DFT", x, *inputs, inverse=int(inverse), onesided=int(onesided), opset=opset, **attributes)
    return Draw(model, oracle=[y], reason=REASON, **tolerances(dtype))


def draw_stft(rng):
    dtype, index, onesided = draw_type(rng, "STFT", 17), _draw_index_type(rng), pick(rng, [None, 0, 1])
    length, step = _draw_length(rng), integer(rng, 1, pick(rng, [4, 100]))
    window = draw_values(rng, [length], dtype) if chance(rng) else None
    stated = index(length) if chance(rng, 0.7) else None
    samples = length + (0 if window is None and stated is None else integer(rng, 0, 5 * step))
    x = draw_values(rng, [draw_size(rng, 3), samples, 1 + (onesided == 0 and chance(rng))], dtype)
    frames = np.lib.stride_tricks.sliding_window_view(_as_numbers(x), length, 1)[:, ::step]
    frames = frames if window is None else frames * window.astype(np.float64)
    y = _as_parts(np.fft.fft(frames) if onesided == 0 else np.fft.rfft(frames), dtype)
    model = op("STFT", x, index(step), window, stated, onesided=onesided, opset=17)
    return Draw(model, oracle=[y], reason=REASON, **tolerances(dtype))


def draw_window(rng):
    name, dtype = pick(rng, ["HannWindow", "HammingWindow", "BlackmanWindow"]), pick(rng, ["f2", "f4", "f8"])
    attributes = {"output_datatype": helper.np_dtype_to_tensor_dtype(np.dtype(dtype))}
    size = _draw_index_type(rng)(_draw_length(rng) + 1)
    model = op(name, size, periodic=pick(rng, [None, 0, 1]), opset=17, **attributes)
    return Draw(model, **tolerances(dtype))


def draw_mel_weight_matrix(rng):
    index, rate = _draw_index_type(rng), pick(rng, [8000, 16000, 44100])
    edges = np.float32([pick(rng, [0, rng.uniform(0, 300)]), pick(rng, [rate / 2, rng.uniform(1000, 4000)])])
    counts = integer(rng, 1, 40), _draw_length(rng) * 2, rate
    return Draw(op("MelWeightMatrix", *map(index, counts), *edges, opset=17))


GENERATORS = [draw_dft, draw_dft, draw_stft, draw_window, draw_mel_weight_matrix]
