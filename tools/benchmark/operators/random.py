"""Operators that draw random numbers."""

from functools import partial

import numpy as np

from ..cases import Case
from .make import Constant, Family, Size, drawn, floats, op


def of_shape(name: str, size: Size) -> Case:
    return drawn(op(name, shape=size.tokens, opset=21))


def like(name: str, size: Size) -> Case:
    return drawn(op(name, floats(*size.tokens, low=0, high=1), opset=21))


CASES: Family = {
    **{name: partial(of_shape, name) for name in ("RandomUniform", "RandomNormal")},
    **{name: partial(like, name) for name in ("RandomUniformLike", "RandomNormalLike", "Bernoulli")},
    "Multinomial": lambda size: drawn(op("Multinomial", floats(*size((1, 256), (8, 50257))), opset=21)),
    "Multinomial/many": lambda size: drawn(
        op("Multinomial", floats(4, 100), sample_size=size(16, 10_000), opset=21)
    ),
    "Dropout/training": lambda size: drawn(
        op("Dropout", floats(*size.tokens), Constant(np.float32(0.1)), Constant(True))
    ),
}
