"""Products that are large enough to be crossed on the CPUs where that pays, against float64 sums.

The bounds are those that a plain float32 sum keeps too, so the tests mean as much on any other CPU.
"""

import numpy as np
import pytest

from harness import Const, Model, node, op, rand

ROWS, DEPTH, COLUMNS = 23, 400, 200


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def spread(*shape, decades, seed=0):
    return np.float32(10 ** np.random.default_rng(seed).uniform(-decades, decades, shape))


def with_outliers(a):
    a[:, [3, 3 + DEPTH // 3, 77]] *= 1000
    return a


def without_some(b, axis):
    np.moveaxis(b, axis, 0)[::2] *= np.float32([0, 1e-40]).repeat(b.shape[axis] // 4)[:, None]
    return b


A, B, UNITS = normal(ROWS, DEPTH), normal(DEPTH, COLUMNS, seed=1), spread(DEPTH, decades=8)
HALVES = np.float32([1e6, 1]).repeat(DEPTH // 2)
OPERANDS = {
    "normal": (A, B),
    "all of one size": (np.sign(A), B),
    "mostly zeros": (np.maximum(A - 1, 0), B),
    "all positive": (abs(A), abs(B)),
    "far apart in size": (A * np.float32(1e9), B * np.float32(1e-7)),
    "rows of unlike sizes": (A * spread(ROWS, 1, decades=30), B),
    "columns of unlike sizes": (A, B * spread(COLUMNS, decades=6)),
    "features in unlike units": (A * UNITS, B / UNITS[:, None]),
    "outliers": (with_outliers(A.copy()), B),
    "dead inputs": (A, without_some(B.copy(), 0)),
    "blocks that must not mix": (A * HALVES, B * np.kron(np.eye(2, dtype="f"), np.ones((200, 100), "f"))),
    "one column that picks": (A * HALVES, np.column_stack([np.eye(DEPTH, dtype="f")[:, -1], B[:, 1:]])),
}


@pytest.mark.parametrize("name", OPERANDS)
def test_errors_stay_near_those_of_a_plain_sum(name):
    a, b = OPERANDS[name]
    (found,) = op("MatMul", a, Const(b)).run()
    plain = np.cumsum(a[:, :, None] * b, axis=1, dtype=np.float32)[:, -1]
    exact, typical = np.float64(a) @ b, np.float64(abs(a)) @ abs(b)
    ours, theirs = (abs(each - exact) / typical for each in (found, plain))
    assert np.linalg.norm(ours) < 3 * np.linalg.norm(theirs)
    assert ours.max() < DEPTH * 2.0**-24  # the textbook bound of a plain sum


def test_zeros_give_exactly_the_bias():
    a, bias = A.copy(), normal(COLUMNS)
    a[4] = 0
    (found,) = op("Gemm", a, Const(B * (np.arange(COLUMNS) != 9)), Const(bias)).run()
    assert (found[4] == bias).all()
    assert (found[:, 9] == bias[9]).all()


@pytest.mark.parametrize("where", ["input", "weights"])
def test_infinities_and_nan_come_out_as_in_a_plain_sum(where):
    a, b = A.copy(), B.copy()
    poisoned = a if where == "input" else b.T
    poisoned[[0, 4, 7, 7, 22], [0, 150, 399, 2, 5]] = np.inf, -np.inf, np.inf, np.inf, np.nan
    with np.errstate(invalid="ignore"):
        expected = np.float32(np.float64(a) @ b)
    op("MatMul", a, Const(b)).check(expected, atol=2e-4)


def test_a_row_gives_the_same_bits_in_any_batch():
    (whole,) = op("MatMul", A, Const(B)).run()
    for rows in slice(0, 1), slice(3, 5), slice(9, 23):
        assert (op("MatMul", A[rows], Const(B)).run()[0] == whole[rows]).all()


@pytest.mark.parametrize(
    ("x", "kernel", "attributes"),
    [
        ((2, 200, 9, 7), (1, 1), {}),
        ((1, 200, 9, 7), (1, 1), {"strides": [2, 2]}),
        ((1, 200, 5, 4), (1, 1), {"pads": [1, 0, 0, 2]}),
        ((2, 40, 23, 21), (3, 3), {"strides": [2, 2], "pads": [1, 1, 1, 1]}),
        ((1, 256, 37, 41), (3, 3), {"strides": [2, 1], "dilations": [1, 2]}),
        ((1, 64, 500), (5,), {"strides": [3]}),
    ],
)
def test_convolutions(x, kernel, attributes):
    w = rand(150, x[1], *kernel) / np.float32(np.sqrt(x[1] * np.prod(kernel)))
    op("Conv", rand(*x), Const(w), Const(rand(150)), **attributes).check(atol=1e-5)


def test_weights_with_a_reader_that_does_not_cross():
    nodes = [node("MatMul", "a b", "y"), node("Gemm", "a b", "z", alpha=2.0), node("Neg", "b", "w")]
    Model(nodes, {"a": A, "b": Const(B)}, "y z w").check(atol=3e-4)
