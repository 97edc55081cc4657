"""Fourier transforms, and the windows and filters that go with them."""

from functools import partial
from typing import Any

import numpy as np

from ..cases import Case
from .make import Constant, Family, Size, floats, op


def transform(length: int, parts: int, size: Size, dtype: str = "float32", **attributes: Any) -> Case:
    return op("DFT", floats(size(1, 32), length, parts, dtype=dtype), **attributes)


def frames(length: int, step: int, size: Size) -> Case:
    signal = floats(1, length + step * size(1, 100), 1)
    return op("STFT", signal, Constant(step), Constant(floats(length)), Constant(length))


def window(name: str, size: Size) -> Case:
    return op(name, np.array(size(400, 4096)))


def mel_filters(size: Size) -> Case:
    counts = [np.array(count) for count in (size(40, 128), size(400, 2048), 16000)]
    return op("MelWeightMatrix", *counts, *(np.array(edge, np.float32) for edge in (20, 7600)))


CASES: Family = {
    "DFT": partial(transform, 1024, 2),
    "DFT/real": partial(transform, 512, 1, onesided=1),
    "DFT/inverse": partial(transform, 512, 2, inverse=1),
    "DFT/float64": partial(transform, 1024, 2, dtype="float64"),
    "DFT/odd": partial(transform, 441, 1),
    "DFT/prime": partial(transform, 257, 2),
    "DFT/short": lambda size: op("DFT", floats(size(16, 4096), 8, 2)),
    "DFT/columns": lambda size: op("DFT", floats(1, *size((16, 16), (256, 256)), 2), None, Constant(1)),
    "STFT": partial(frames, 512, 128),
    "STFT/speech": partial(frames, 400, 160),
    **{name: partial(window, name) for name in ("HannWindow", "HammingWindow", "BlackmanWindow")},
    "MelWeightMatrix": mel_filters,
}
