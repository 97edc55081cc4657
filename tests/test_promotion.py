"""Loaded graphs stay strictly typed, and their errors suggest the Cast that promotion would choose."""

import numpy as np
import pytest

from harness import Const, op, rand


def typed(*names):
    return [rand(2, dtype=name) for name in names]


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (op("Add", *typed("float16", "float32")), "would Cast input 0 to float32"),
        (op("Mul", *typed("uint8", "int8")), "would Cast input 0 to int16 and input 1 to int16"),
        (op("Add", *typed("bool", "float32")), "would Cast input 0 to float32"),
        (
            op("Max", *typed("uint64", "int8", "float16")),
            "would Cast input 0 to float16 and input 1 to float16",
        ),
        (op("Where", *typed("bool", "float64", "int64")), "would Cast input 2 to float64"),
        (op("Reshape", rand(2), Const(np.int32([2]))), "would Cast input 1 to int64"),
    ],
)
def test_a_type_error_suggests_the_cast(model, advice):
    model.refuses(advice)
