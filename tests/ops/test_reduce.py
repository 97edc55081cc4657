"""The Reduce operators, ArgMax and ArgMin, the global pools, and the running totals."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from differential.reduce import REDUCERS
from harness import DYNAMIC, UNRANKED, Const, Model, node, op, rand

INF, NAN = np.inf, np.nan


def check_all(x, axes, reducers=REDUCERS, perm=None, rtol=2e-5, **attributes):
    """Holds the reducers, in one model, against NumPy in float64. `perm` transposes the input first."""
    perm = perm or list(range(x.ndim))
    nodes = [node("Transpose", "x", "t", perm=perm)]
    nodes += [node(f"Reduce{name}", "t axes", name, **attributes) for name in reducers]
    wide = x.astype(np.float64).transpose(perm)
    with np.errstate(all="ignore"):
        expected = [
            REDUCERS[name](wide, axis=tuple(axes), keepdims=True).astype(x.dtype) for name in reducers
        ]
    Model(nodes, {"x": x, "axes": Const(axes)}).check(*expected, rtol=rtol)


def near_one(*shape):
    """Factors whose product stays in range."""
    return np.exp(rand(*shape) / 50)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((37, 331), [1]),
        ((3, 9001), [-1]),
        ((70001,), [0]),
        ((301, 1100), [0]),
        ((5, 19, 101), [1]),
        ((2001, 3), [1]),
        ((9001, 3), [0]),
        ((7, 67, 2), [1]),
        ((301, 3, 2), [1]),
        ((5, 7, 9, 11), [0, 2]),
        ((3, 4, 5, 4, 3), [4, 0, 2]),
        ((50, 3, 2), [0, 2]),
        ((2, 1, 3, 1), [1, 3]),
        ((2,) * 12, [0, 2, 4, 6, 8, 10]),
    ],
)
def test_layouts(shape, axes):
    check_all(near_one(*shape), axes, rtol=1e-4)


@pytest.mark.parametrize(("shape", "axis"), [((3, 19, 45), 1), ((3, 19, 45), 2), ((1301, 3), 1)])
def test_float64_in_rows_and_columns(shape, axis):
    x = near_one(*shape).astype(np.float64)
    x.flat[::997] = NAN
    check_all(x, [axis], rtol=1e-13)


def test_columns_that_are_converted_in_blocks():
    x = rand(2, 70, 700, dtype=np.int32)
    check_all(x, [1], ["Max", "Sum"])


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int64, np.uint64])
def test_extremes_of_integers_at_any_length(dtype):
    bits = np.random.default_rng(0).bytes(3 * 50 * 8)
    x = np.frombuffer(bits, np.uint8 if dtype is bool else dtype)[:150].reshape(3, 50)
    x = x > [[250], [5], [255]] if dtype is bool else x
    given, nodes, expected = {}, [], []
    for length in 1, 7, 16, 17, 33, 50:
        part = given[f"x{length}"] = x[:, :length].copy()
        for name, axis in ("Max", 0), ("Min", 0), ("Max", 1), ("Min", 1):
            nodes.append(node(f"Reduce{name}", f"x{length} axis{axis}", f"{name}{axis}_{length}"))
            expected.append(REDUCERS[name](part, axis=(axis,), keepdims=True).astype(dtype))
    Model(nodes, given | {"axis0": Const([0]), "axis1": Const([1])}).check(*expected)


@pytest.mark.parametrize("axes", [[2, 3], [1], [0, 2]])
def test_channels_last(axes):
    check_all(near_one(2, 7, 5, 24), axes, perm=[0, 3, 1, 2])


def test_a_transposed_input_is_read_in_place():
    nodes = [node("Transpose", "x", "t", perm=[0, 3, 1, 2]), node("GlobalAveragePool", "t", "y")]
    assert Model(nodes, {"x": rand(1, 7, 7, 96)}).check().kernels() == ["reduce_axis"]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32])
@pytest.mark.parametrize("steps", [[1, 2, 1], [-1, 1, 3], [2, -1, -1]])
def test_sliced_and_broadcast_inputs(steps, dtype):
    x, far = rand(5, 40, 37, dtype=dtype), 1000
    nodes = [node("Slice", "x starts ends all steps", "s"), node("Expand", "s shape", "e")]
    nodes += [node("ReduceMax", "e", f"y{axis}", axes=[axis]) for axis in range(4)]
    lists = {"steps": steps, "all": [0, 1, 2], "shape": [3, 1, 1, 1]}
    lists |= {"starts": [-far * np.sign(s) for s in steps], "ends": [far * np.sign(s) for s in steps]}
    view = np.stack([x[tuple(slice(None, None, step) for step in steps)]] * 3)
    model = Model(nodes, {"x": x} | {name: Const(each) for name, each in lists.items()}, opset=13)
    model.check(*(view.max(axis, keepdims=True) for axis in range(4)))


@pytest.mark.parametrize(("shape", "axes"), [((1 << 21,), [0]), ((1 << 19, 3), [0]), ((20000, 70), [0])])
def test_long_sums_stay_accurate(shape, axes):
    check_all(np.full(shape, 0.1, np.float32), axes, ["Sum", "L2"], rtol=3e-6)


def test_bits_do_not_depend_on_threads():
    model = Model([node(f"Reduce{name}", "x", name) for name in ("Sum", "LogSumExp")], {"x": rand(500_001)})
    assert model.run("--threads", 1) == model.run("--threads", 2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("perm", [[0, 1], [1, 0]])
def test_log_sum_exp_at_the_extremes(perm, dtype):
    rows = [[1e4, 1e4, 0], [-1e4, -1e4, -INF], [-INF] * 3, [INF, 0, INF], [NAN, INF, 0], [-95, -99, -120]]
    x = np.array(rows * 7, dtype).transpose(perm).copy()
    check_all(x, [1], ["LogSumExp", "Max", "Min"], perm)


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("Sum", np.int64([2**60, 1, 2]), 2**60 + 3),
        ("Max", np.int64([2**60, 2**60 + 1]), 2**60 + 1),
        ("Min", np.uint64([2**63 + 1, 2**63, 2**64 - 1]), 2**63),
        ("Mean", np.int64([2**60, 2**60 + 2]), 2**60 + 1),
        ("Mean", np.uint64([2**63, 2]), 2**62 + 1),
        ("Mean", np.int8([-100, -101, -128]), -109),
        ("Mean", np.uint16([65535] * 9), 65535),
        ("Mean", np.float16([60000] * 9), 60000),
        ("Sum", np.float16([1] * 4096), 4096),
        ("Sum", np.int8([100, 100]), -56),
        ("L1", np.int16([-3, 4]), 7),
        ("L1", np.uint64([2**63, 4]), 2**63 + 4),
        ("L2", np.uint8([120, 160]), 200),
        ("L2", np.int32([-3 * 10**8, 4 * 10**8]), 5 * 10**8),
        ("Prod", np.int32([-3, 5, 7]), -105),
        ("SumSquare", np.uint32([3, 4]), 25),
        ("LogSum", np.int32([50, 60]), 4),
        ("LogSumExp", np.int64([1000, 1000, 1000]), 1001),
        ("Min", np.int16([5, -32768]), -32768),
        ("Max", np.array([False, True]), True),
        ("Min", np.array([False, True]), False),
        ("L2", np.float32(-3), 3),
        ("Sum", np.int32([]), 0),
        ("Prod", np.float16([]), 1),
        ("Mean", np.float32([]), NAN),
        ("LogSumExp", np.float64([]), -INF),
        ("Max", np.float32([]), -INF),
        ("Max", np.int8([]), -128),
        ("Min", np.int64([]), 2**63 - 1),
        ("Min", np.uint32([]), 2**32 - 1),
        ("Min", np.zeros(0, bool), True),
    ],
)
def test_types_and_identities(name, x, expected):
    op(f"Reduce{name}", x, keepdims=0).check(np.array(expected, x.dtype))


def test_no_axes_still_applies_the_elementwise_step():
    check_all(rand(3, 50, low=0.1), [], noop_with_empty_axes=1)
    op("ReduceL1", [-1.0, 2.0], noop_with_empty_axes=1).check([1.0, 2.0])


def test_axes_may_change_between_runs():
    op("ReduceSum", rand(3, 3, 3), [0], keepdims=0).check(sets=[{"x1": [2]}, {"x1": [-2]}, {"x1": [0]}])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8, np.int64, np.uint64])
@pytest.mark.parametrize(("shape", "axis"), [((35, 3), 1), ((19, 150), -1), ((2, 21, 70), 1), ((4, 1), 1)])
def test_positions_with_ties(shape, axis, dtype):
    x = rand(*shape, dtype=np.uint8, high=9).astype(dtype)
    if x.dtype.kind == "f":
        x.flat[::23] = NAN
    nodes, expected = [], []
    for name, find in ("ArgMax", np.argmax), ("ArgMin", np.argmin):
        nodes += [node(name, "x", f"{name}{i}", axis=axis, keepdims=0, select_last_index=i) for i in (0, 1)]
        expected += [find(x, axis), shape[axis] - 1 - find(np.flip(x, axis), axis)]
    Model(nodes, {"x": x}).check(*expected)


@pytest.mark.parametrize(("opset", "p"), [(1, 2.5), (2, 1), (2, 3), (22, 2)])
def test_global_norms(opset, p):
    x = rand(2, 3, 4, 5, 2)
    expected = (np.abs(x) ** p).sum((2, 3, 4), keepdims=True) ** (1 / p)
    op("GlobalLpPool", x, p=p, opset=opset).check(expected)


@pytest.mark.parametrize(("name", "running"), [("CumSum", np.cumsum), ("CumProd", np.cumprod)])
@pytest.mark.parametrize(("dtype", "axis"), [(np.float32, 0), (np.float64, 1), (np.int32, -1), (np.int64, 1)])
def test_running_totals(name, running, dtype, axis):
    x = rand(3, 7, 300, dtype=dtype)
    nodes, expected = [node("Transpose", "x", "t", perm=[1, 0, 2])], []
    for reverse in 0, 1:
        flip = (lambda a: np.flip(a, axis)) if reverse else (lambda a: a)
        inclusive = running(flip(x.swapaxes(0, 1)), axis, dtype)
        exclusive = np.roll(inclusive, 1, axis)
        np.moveaxis(exclusive, axis, 0)[0] = name == "CumProd"
        nodes += [node(name, "t axis", f"y{reverse}{i}", reverse=reverse, exclusive=i) for i in (0, 1)]
        expected += [flip(inclusive), flip(exclusive)]
    Model(nodes, {"x": x, "axis": np.int32(axis)}, opset=26).check(*expected)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (op("ReduceSum", rand(2, 3), [2]), "axis 2 is out of range"),
        (op("ReduceSum", rand(2, 3), [1, -1]), "twice"),
        (op("ReduceMax", rand(2, 3), axes=[1], opset=18), "an attribute before opset 18"),
        (op("ReduceSum", rand(2, 3), [1], opset=11), "an attribute before opset 13"),
        (op("ReduceMean", np.zeros((2, 0), np.int32), [1]), "no NaN"),
        (op("ReduceLogSum", np.int8([1])), "int8"),
        (op("ReduceLogSumExp", np.uint16([1])), "uint16"),
        (op("ArgMax", rand(0, 2)), "empty"),
        (op("ArgMin", rand(2), axis=1), "out of range"),
        (op("GlobalLpPool", rand(1, 2, 3), p=0), "positive"),
        (op("GlobalMaxPool", rand(3)), "at least rank 2"),
        (op("CumSum", rand(3), 1), "out of range"),
        (op("CumSum", rand(3), [0, 0]), "must be 1"),
    ],
)
def test_refusals(model, message):
    model.refuses(message)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (op("ReduceSum", rand(2, 3, 4), Const([-2]), dims="N,C,4"), ["N", 1, 4]),
        (op("ReduceSum", rand(2, 3, 4), Const([1]), keepdims=0, dims="N,C,4"), ["N", 4]),
        (op("ReduceSum", rand(2, 3), keepdims=0, dims=UNRANKED), []),
        (op("ReduceSum", rand(2, 3), keepdims=0, noop_with_empty_axes=1, dims="N,3"), ["N", 3]),
        (op("ReduceSum", rand(2, 1, 4), [0]), [None, 1, None]),
        (op("ReduceSum", rand(2, 3, 4), [0], keepdims=0), [None, None]),
        (op("ReduceSum", rand(2, 3), [0, 1]), [1, 1]),
        (op("ReduceSum", rand(2, 3), [0], keepdims=0, dims={"x1": DYNAMIC}), None),
        (op("ArgMax", rand(2, 3), keepdims=0, dims="N,M"), ["M"]),
        (op("GlobalMaxPool", rand(2, 3, 4), dims="N,C,L"), ["N", "C", 1]),
    ],
)
def test_shapes(model, shape):
    assert model.shapes()["y0"] == shape


@pytest.mark.parametrize(
    ("keepdims", "output", "shape"), [(0, [5, 7], [5, None, 7]), (1, [5, 1, 7], [5, None, 7])]
)
def test_an_output_gives_the_rank_and_kept_sizes_of_the_input(keepdims, output, shape):
    model = op("ReduceMean", rand(5, 2, 7), Const([-2]), keepdims=keepdims, dims=UNRANKED)
    model.proto.graph.output[0].CopyFrom(helper.make_tensor_value_info("y0", TensorProto.FLOAT, output))
    assert model.shapes()["x0"] == shape


@pytest.mark.parametrize(
    ("name", "size"), [("Prod", "3*N"), ("Sum", "N+3"), ("Min", "min(N,3)"), ("Max", "max(N,3)")]
)
def test_symbolic_elements_pass_on(name, size):
    nodes = [node("Shape", "x", "s"), node(f"Reduce{name}", "s", "n"), node("ConstantOfShape", "n", "y")]
    assert Model(nodes, {"x": rand(2, 3)}, dims="N,3").shapes()["y"] == [size]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("axis", [0, -1])
def test_running_log_sum_exp_neither_overflows_nor_makes_nan_of_infinities(axis, dtype):
    x = np.array([[-INF, -INF, 1, 2], [1000, 1000, -1000, INF], [-1000, -1001, INF, INF]], dtype)
    op("LogCumSumExp", x, axis=axis, opset=29).check(np.logaddexp.accumulate(x, axis))
