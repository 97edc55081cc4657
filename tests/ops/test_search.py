"""TopK, Unique, NonZero and Compress."""

import numpy as np
import pytest

from harness import Const, Model, node, op, rand

INF, NAN = np.inf, np.nan
ORDERS = {
    "random": lambda x: x,
    "ascending": np.sort,
    "descending": lambda x: -np.sort(x),
    "few values": lambda x: np.round(3 * x),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("k", [1, 48, 49, 700, 3001])
def test_top_k_of_long_rows(order, k):
    x = ORDERS[order](rand(9, 3001))
    for largest in 0, 1:
        indices = np.argsort(-x if largest else x, kind="stable")[:, :k]
        op("TopK", x, Const([k]), outputs=2, largest=largest).check(
            np.take_along_axis(x, indices, 1), indices
        )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(("largest", "expected"), [(1, [41, 44, 43, 0]), (0, [42, 0, 1, 2])])
def test_top_k_puts_nan_above_all_and_ties_the_zeros(dtype, largest, expected):
    x = np.array([0.0, -0.0] * 20 + [0.0, -NAN, -INF, INF, NAN] + [0.0] * 30, dtype)
    op("TopK", x, [4], outputs=2, largest=largest).check(x[expected], expected)


@pytest.mark.parametrize("x", [np.int64([2**62, -(2**63), 2**62 + 1]), np.uint64([2**63, 1, 2**63 + 1])])
def test_top_k_tells_large_integers_apart(x):
    op("TopK", x, [3], outputs=2).check(x[[2, 0, 1]], [2, 0, 1])


NEAR = rand(5, 700, dtype=np.int64, low=-40, high=40)
ALIKE_AS_FLOAT32 = {
    "int32": (NEAR + 2**30).astype(np.int32),
    "int64": NEAR - 2**60,
    "float64": 1 + NEAR * 1e-12,
    "beyond its range": NEAR * 1e300,
    "bytes": NEAR.astype(np.int8),
    "mostly masked": np.where(NEAR > 38, NEAR, -INF).astype(np.float32),
    "mostly NaN": np.where(NEAR > 30, NEAR, NAN).astype(np.float32),
}


@pytest.mark.parametrize("kind", ALIKE_AS_FLOAT32)
def test_top_k_is_exact_where_its_sieve_sees_ties(kind):
    x = ALIKE_AS_FLOAT32[kind]
    nodes, values, expected = [], {"x": x}, []
    order = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    for i, (k, largest) in enumerate([(1, 0), (1, 1), (7, 0), (7, 1), (90, 0), (90, 1)]):
        nodes.append(node("TopK", f"x k{i}", f"values{i} indices{i}", largest=largest))
        values[f"k{i}"] = Const([k])
        indices = np.argsort(-order if largest else order, kind="stable")[:, :k]
        expected += [np.take_along_axis(x, indices, 1), indices]
    Model(nodes, values).check(*expected, rtol=0, atol=0)


def test_top_k_of_none():
    op("TopK", rand(2, 3), [0], outputs=2).check(rand(2, 0), rand(2, 0, dtype=np.int64))


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float32])
def test_unique_of_many(axis, dtype):
    x = rand(3000, 3, dtype=np.int64, low=-5, high=5).astype(dtype)
    values, firsts, inverse, counts = np.unique(x, True, True, True, axis)
    op("Unique", x, outputs=4, axis=axis).check(values, firsts, inverse.ravel(), counts)


def test_unique_has_one_nan_and_one_zero():
    model = op("Unique", [NAN, 0.0, -NAN, -0.0, -1.0], outputs=4)
    model.check([-1.0, 0.0, NAN], [4, 1, 0], [2, 1, 2, 1, 0], [1, 2, 2])


def test_unique_strings_in_the_order_that_they_come():
    op("Unique", ["b", "ab", "", "b", "a"], outputs=2, sorted=0).check(["b", "ab", "", "a"], [0, 1, 2, 4])


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        pytest.param([0.0, -0.0, NAN, 1e-45], [[2, 3]], id="only the zeros are zero"),
        pytest.param(np.complex64([0, 1j, 1]), [[1, 2]], id="either part counts"),
        pytest.param([2**32, 0], [[0]], id="high bits count"),
        pytest.param(1.0, np.zeros((0, 1), np.int64), id="a scalar has no coordinates"),
        pytest.param(rand(2, 0), np.zeros((2, 0), np.int64), id="empty"),
    ],
)
def test_non_zero(x, expected):
    op("NonZero", x).check(expected)


def test_what_follows_non_zero_takes_each_size():
    nodes = [
        node("NonZero", "x", "found"),
        node("Transpose", "found", "places"),
        node("GatherND", "x places", "y"),
    ]
    sets = [{"x": np.maximum(rand(30, 7), 0) * factor} for factor in (0, 1)]
    Model(nodes, {"x": rand(30, 7)}).check(sets=sets)


@pytest.mark.parametrize("given", [Const, np.array])
@pytest.mark.parametrize("condition", [[False, True], [True, False, True, False, False], [False]], ids=str)
def test_compress_takes_a_condition_of_another_length(condition, given):
    op("Compress", rand(2, 3), given(condition), axis=1).check(np.compress(condition, rand(2, 3), 1))


def test_symbolic_shapes():
    x, dims = rand(2, 3), {"x0": "N,C"}
    assert op("TopK", x, Const([2]), outputs=2, dims=dims).shapes()["y1"] == ["N", 2]
    assert op("NonZero", x, dims=dims).shapes()["y0"] == [2, None]
    assert op("Compress", x, Const([True, True]), axis=1, dims=dims).shapes()["y0"] == ["N", 2]
    shapes = op("Unique", x, outputs=3, axis=0, dims=dims).shapes()
    assert [shapes[name] for name in ("y0", "y1", "y2")] == [[None, "C"], [None], ["N"]]


REFUSALS = {
    "k is 4, but axis 1 has size 3": op("TopK", rand(2, 3), [4], outputs=2),
    "k is -1": op("TopK", rand(2, 3), [-1], outputs=2),
    "axis": op("Unique", rand(2, 3), axis=2),
    "true beyond the 2 slices": op("Compress", rand(2, 3), [False, False, True], axis=0),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refuses(words):
    REFUSALS[words].refuses(words)
