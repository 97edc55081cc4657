"""The Gather and Scatter operators, OneHot, ReverseSequence and TensorScatter."""

import numpy as np
import pytest

from harness import Const, Model, node, op, rand

INF, NAN, MOST = np.inf, np.nan, 2**63 - 1
TABLE = rand(6, 5)


@pytest.mark.parametrize("indices", [4, [1, 3, 5], [-1, -2], [2, 2, 2], [[0, 1], [3, 4]]], ids=str)
def test_gather_with_evenly_spaced_constants_is_a_view(indices):
    nodes = [node("Gather", "x indices", "t"), node("Neg", "t", "y")]
    model = Model(nodes, {"x": TABLE, "indices": Const(indices)}).check(-TABLE[indices])
    assert len(model.kernels()) == 1


def test_scatter_with_evenly_spaced_constants_is_two_copies():
    places = np.stack(np.meshgrid([1, 3], [0, 1, 2], indexing="ij"), -1)
    assert op("ScatterND", TABLE, Const(places), rand(2, 3)).check().kernels() == ["copy_strided"] * 2


@pytest.mark.parametrize("axis", [0, 1])
def test_gather_of_many_indices(axis):
    x, indices = rand(300, 300), rand(700, dtype=np.int32, low=-300, high=300)
    op("Gather", x, indices, axis=axis).check(x.take(indices, axis))


def test_indices_may_change_between_runs():
    op("Gather", TABLE, [0, 1]).check(sets=[{"x1": [5, -6]}])


def test_scatter_leaves_its_input_alone():
    nodes = [node("Neg", "x", "t"), node("ScatterND", "t place row", "s"), node("Sub", "s t", "y")]
    Model(nodes, {"x": TABLE, "place": Const([[2]]), "row": rand(1, 5)}).check()


@pytest.mark.parametrize(
    ("reduction", "dtype", "first", "updates", "expected"),
    [
        pytest.param("add", np.int8, 100, [100, 100], 44, id="integers wrap"),
        pytest.param("add", np.bool_, True, [True], True, id="a sum of bools is their or"),
        pytest.param("add", np.float16, 2048, [1, 1], 2050, id="halves are rounded once"),
        pytest.param("max", np.float32, 1, [NAN, 2], NAN, id="max keeps NaN"),
        pytest.param("min", np.uint64, 2**63, [5], 5, id="unsigned order"),
        pytest.param("mean", np.float32, 1, [1, 3], 5 / 3, id="the mean counts the data"),
        pytest.param("mean", np.int32, -1, [-2], -2, id="the mean rounds down"),
        pytest.param("mean", np.int64, MOST, [MOST, MOST - 3], MOST - 1, id="the mean of large integers"),
        pytest.param("mean", np.float64, 1.5e308, [1.5e308, 0], 1e308, id="the mean of large reals"),
        pytest.param("mean", np.float32, INF, [1, -INF], NAN, id="the mean of both infinities"),
    ],
)
def test_scatter_reductions(reduction, dtype, first, updates, expected):
    data, updates = np.array([first, 1], dtype), np.array(updates, dtype)
    model = op("ScatterElements", data, [0] * len(updates), updates, reduction=reduction, opset=29)
    model.check(np.array([expected, 1], dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_scatter_reduces_many_rows_and_elements_in_any_thread(dtype):
    data, updates = rand(300, 37, dtype=dtype), rand(300, 37, dtype=dtype, seed=1)
    rows, columns = rand(300, 1, dtype=np.int64), rand(300, 37, dtype=np.int32, low=-37, high=37)
    nodes, expected = [], []
    for name, function in {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}.items():
        nodes.append(node("ScatterND", "data rows updates", f"{name}_rows", reduction=name))
        nodes.append(node("ScatterElements", "data columns updates", name, axis=1, reduction=name))
        for places in rows[:, 0], (np.arange(300)[:, None], columns):
            expected.append(data.copy())
            function.at(expected[-1], places, updates)
    Model(nodes, {"data": data, "rows": rows, "columns": columns, "updates": updates}).check(*expected)


def test_tuples_may_be_int32_from_opset_29():
    op("GatherND", TABLE, np.int32([[1, -1]]), opset=29).check(TABLE[1, -1:])
    op("GatherND", TABLE, np.int32([[1, -1]]), opset=28).refuses("int32")


@pytest.mark.parametrize(
    ("indices", "opset", "expected"),
    [
        pytest.param(
            [-1, 2, -3], 11, [[0, 1], [0, 0], [0, 0]], id="negative counts back, and outside is off"
        ),
        pytest.param([-1], 9, [[0, 0]], id="negative is outside at first"),
        pytest.param([1.9, -0.5], 11, [[0, 1], [1, 0]], id="reals are truncated"),
        pytest.param(np.uint64([2**64 - 1]), 11, [[0, 0]], id="a large unsigned index is not negative"),
    ],
)
def test_one_hot(indices, opset, expected):
    op("OneHot", indices, 2, [0, 1], opset=opset).check(np.array(expected))


def test_reverse_sequence_of_a_large_batch():
    op("ReverseSequence", rand(90, 40, 33), rand(40, dtype=np.int64, low=1, high=91)).check()


@pytest.mark.parametrize(("start", "expected"), [(2, [8, 0, 7]), (MOST, [0, 7, 8]), (-1, [8, 0, 7])])
def test_a_circular_cache_wraps(start, expected):
    op("TensorScatter", [[0, 0, 0]], [[7, 8]], [start], axis=1, mode="circular", opset=24).check([expected])


def test_symbolic_shapes():
    assert op("OneHot", [[1]], Const(5), [0, 1], axis=1, dims={"x0": "N,T"}).shapes()["y0"] == ["N", 5, "T"]
    assert op("ReverseSequence", TABLE, [1] * 5, dims={"x0": "T,?"}).shapes()["y0"] == ["T", 5]


@pytest.mark.parametrize("given", [Const, np.array])
@pytest.mark.parametrize(
    ("name", "indices", "updates"),
    [
        ("Gather", [6], []),
        ("Gather", [-7], []),
        ("Gather", [-MOST - 1], []),
        ("GatherElements", [[6]], []),
        ("GatherND", [[0, 5]], []),
        ("ScatterElements", [[-7]], [rand(1, 1)]),
        ("ScatterND", [[1, MOST]], [rand(1)]),
        ("ReverseSequence", [0, 0, 7, 0, 0], []),
        ("ReverseSequence", [0, 0, -1, 0, 0], []),
    ],
)
def test_refuses_an_index_out_of_range(name, indices, updates, given):
    op(name, TABLE, given(indices), *updates).refuses(name, "out of range")


@pytest.mark.parametrize("start", [-1, 2, MOST])
def test_a_linear_cache_refuses_to_wrap(start):
    op("TensorScatter", [[0, 0, 0]], [[7, 8]], [start], axis=1, opset=24).refuses("out of range")


REFUSALS = {
    "the data is empty": op("ScatterND", rand(0, 3), [[0]], rand(1, 3)),
    "out of range": op("Gather", rand(0, 2), [0]),
    "the data has only 5": op("GatherElements", TABLE, [[0] * 6]),
    "a tuple has 3 indices": op("GatherND", TABLE, [[0, 0, 0]]),
    "ScatterND": op("ScatterND", TABLE, [[0]], rand(1, 4)),
    "no meaning for string": op("ScatterElements", ["a"], [0], ["b"], reduction="add"),
    "the depth is -1": op("OneHot", [0], -1, [0, 1]),
    "OneHot": op("OneHot", [0], 2, [0, 1, 2]),
    "one must be 0 and the other 1": op("ReverseSequence", TABLE, [1] * 6, batch_axis=0),
    "the batch axis": op("TensorScatter", TABLE, TABLE, opset=24),
    "longer than the cache": op("TensorScatter", TABLE, rand(6, 6), axis=1, opset=24),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_refuses(words):
    REFUSALS[words].refuses(words)
