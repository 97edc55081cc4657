"""Generators for the random operators, with parameters that leave nothing to chance."""

import numpy as np
from onnx import helper

from differential.draw import (
    Draw,
    chance,
    draw_opset,
    draw_shape,
    draw_size,
    draw_tensor,
    draw_type,
    integer,
    pick,
)
from harness import op

REASON = "only one result is possible"


def draw_constant_distribution(rng):
    name, like = pick(rng, ["RandomUniform", "RandomNormal"]), chance(rng)
    opset, x = draw_tensor(rng, f"{name}Like")
    dtype, value = draw_type(rng, name, opset, "T"), float(integer(rng, -9, 9))
    attributes = {"low": value, "high": value} if name == "RandomUniform" else {"mean": value, "scale": 0.0}
    attributes |= {"dtype": helper.np_dtype_to_tensor_dtype(dtype), "opset": opset}
    model = op(f"{name}Like", x, **attributes) if like else op(name, shape=list(x.shape), **attributes)
    return Draw(model, oracle=[np.full(x.shape, value, dtype)], reason=REASON)


def draw_bernoulli(rng):
    opset = draw_opset(rng, "Bernoulli")
    x = np.asarray(rng.integers(0, 2, draw_shape(rng))).astype(draw_type(rng, "Bernoulli", opset))
    dtype = draw_type(rng, "Bernoulli", opset, "T2")
    model = op("Bernoulli", x, dtype=helper.np_dtype_to_tensor_dtype(dtype), opset=opset)
    return Draw(model, oracle=[x.astype(dtype)], reason=REASON)


def draw_multinomial(rng):
    opset, classes, samples = draw_opset(rng, "Multinomial"), integer(rng, 1, 40), integer(rng, 1, 5)
    chosen = rng.integers(0, classes, [draw_size(rng), 1], np.int32)
    x = np.where(np.arange(classes) == chosen, 3, -np.inf).astype(draw_type(rng, "Multinomial", opset))
    model = op("Multinomial", x, sample_size=samples, opset=opset)
    return Draw(model, oracle=[chosen.repeat(samples, 1)], reason=REASON)


GENERATORS = [draw_constant_distribution, draw_bernoulli, draw_multinomial]
