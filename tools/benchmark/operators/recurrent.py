"""LSTM, GRU and RNN."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..cases import Case
from .make import Constant, Family, Size, floats, integers, op

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}


def layer(
    name: str,
    size: Size,
    times: int = 0,
    batched: bool = False,
    ragged: bool = False,
    stored: bool = True,
    dtype: DTypeLike = np.float32,
    **attributes: Any,
) -> Case:
    times, hidden, batch = times or size(16, 100), size(32, 256), size(4, 16) if batched else 1
    directions, rows = 1 + (attributes.get("direction") == "bidirectional"), GATES[name] * hidden
    shapes, bound = [(rows, hidden), (rows, hidden), (2 * rows,)], hidden**-0.5
    weights = [floats(directions, *shape, low=-bound, high=bound, dtype=dtype) for shape in shapes]
    return op(
        name,
        floats(times, batch, hidden, dtype=dtype),
        *(Constant(weight) if stored else weight for weight in weights),
        np.linspace(times, times // 4, batch).astype(np.int32)[np.arange(batch) * 5 % batch]
        if ragged
        else None,
        floats(directions, batch, hidden, dtype=dtype),
        outputs=2,
        hidden_size=hidden,
        **attributes,
    )


def quantized_lstm(size: Size) -> Case:
    """The expected result is that of the dequantized weights, which rounding X and the state only nears."""
    times, hidden = size((16, 32), (100, 256))
    x, scale = floats(times, 1, hidden), np.array([hidden**-0.5 / 64], np.float32)
    codes = [integers(1, hidden, 4 * hidden, low=-64, high=64, dtype=np.int8) for _ in "wr"]
    exact = op("LSTM", x, *(Constant(code.swapaxes(1, 2) * scale) for code in codes), hidden_size=hidden)
    inputs = [x, *map(Constant, codes), *[None] * 5, *[Constant(scale), Constant(np.zeros(1, np.int8))] * 2]
    case = op("DynamicQuantizeLSTM", *inputs, domain="com.microsoft", hidden_size=hidden)
    return replace(case, expected=exact.expected)


VARIANTS: dict[str, dict[str, Any]] = {
    "": {},
    "/batch": {"batched": True},
    "/both_directions": {"direction": "bidirectional"},
    "/one_step": {"times": 1},
    "/lengths": {"batched": True, "ragged": True, "direction": "bidirectional"},
}

CASES: Family = {
    **{
        name + variant: partial(layer, name, **options)
        for name in GATES
        for variant, options in VARIANTS.items()
    },
    "GRU/linear_before_reset": partial(layer, "GRU", linear_before_reset=1),
    "LSTM/clipped": partial(layer, "LSTM", clip=3.0),
    "LSTM/float16": partial(layer, "LSTM", dtype=np.float16),
    "LSTM/variable_weights": partial(layer, "LSTM", stored=False),
    "LSTM/variable_weights_one_step": partial(layer, "LSTM", stored=False, times=1),
    "DynamicQuantizeLSTM": quantized_lstm,
}
