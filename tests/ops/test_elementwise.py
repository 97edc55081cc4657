"""The elementwise operators, at the edges that random draws seldom reach."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from differential.elementwise import FUNCTIONS, evaluate
from harness import Const, Model, node, op, rand

INF, NAN = np.inf, np.nan
LOW, HIGH = -(2**63), 2**63 - 1
FLOATS = [np.float16, bfloat16, np.float32, np.float64]


def named(value):
    return value.proto.graph.node[0].op_type if isinstance(value, Model) else ""


@pytest.mark.parametrize(("dtype", "rtol"), list(zip(FLOATS, [1e-3, 8e-3, 2e-5, 1e-12], strict=True)))
def test_each_function_follows_its_formula_on_special_values(dtype, rtol):
    x = np.array([0, -0.0, 1e-3, -1e-3, 0.5, -0.5, 1, -1, 2.5, -2.5, 9, -9, 100, -100, INF, NAN], dtype)
    functions = FUNCTIONS | {"Expm1": np.expm1, "Log1p": np.log1p}
    if dtype == bfloat16:
        del functions["Shrink"]  # its schema lacks the type
    model = Model([node(name, "x", name) for name in functions], {"x": x}, opset=29)
    model.check(*(evaluate(formula, x) for formula in functions.values()), rtol=rtol, atol=rtol * 1e-3)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (op("Add", np.int8([127, -128]), np.int8([1, -1])), np.int8([-128, 127])),
        (op("Sub", np.uint64([0]), np.uint64([1])), np.uint64([2**64 - 1])),
        (op("Mul", [HIGH, 2**53 + 1], [2, 1]), [-2, 2**53 + 1]),
        (op("Div", [7, -7, 7, LOW], [2, 2, -2, -1]), [3, -3, -3, LOW]),
        (op("Div", np.uint64([2**64 - 1]), np.uint64([2])), np.uint64([HIGH])),
        (op("Mod", [7, -7, 7, LOW], [3, 3, -3, -1]), [1, 2, -2, 0]),
        (op("Mod", [7, -7, 7, LOW], [3, 3, -3, -1], fmod=1), [1, -1, 1, 0]),
        (op("Neg", [LOW]), [LOW]),
        (op("Abs", np.int8([-128, -1])), np.int8([-128, 1])),
        (op("Pow", [3, 2, -1, 2], [39, 64, -3, -1]), [3**39, 0, -1, 0]),
        (op("Less", [2**53, HIGH], [2**53 + 1, LOW]), [True, False]),
        (op("Greater", np.uint64([2**63]), np.uint64([1])), [True]),
        (op("Max", np.uint64([2**63]), np.uint64([1])), np.uint64([2**63])),
        (op("Clip", [LOW, HIGH], None, HIGH - 1), [LOW, HIGH - 1]),
        (op("BitShift", np.uint8([129] * 3), np.uint8([1, 8, 200]), direction="LEFT"), np.uint8([2, 0, 0])),
        (op("BitShift", [-8, -8, -8, 8], [1, 64, -1, -1], direction="RIGHT", opset=28), [-4, -1, -1, 0]),
        (op("BitShift", np.int8([65, 1]), np.int8([1, -1]), direction="LEFT", opset=28), np.int8([-126, 0])),
    ],
    ids=named,
)
def test_integers_are_exact_and_wrap(model, expected):
    model.check(expected)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (op("Max", [NAN, 1], [1, NAN]), [NAN, NAN]),
        (op("Min", [NAN, 1], [1, NAN]), [NAN, NAN]),
        (op("GreaterOrEqual", [NAN, 1, INF], [1, NAN, INF]), [False, False, True]),
        (op("Equal", [NAN, 0], [NAN, -0.0]), [False, True]),
        (op("Equal", ["a", "", "ab"], ["a"]), [True, False, False]),
        (op("Where", [True, False], [1, NAN], [INF, 2]), [1.0, 2.0]),
        (op("Div", [1.0, -1, 0], 0.0), [INF, -INF, NAN]),
        (op("Mod", [5.5, -5.5, 5.5, -1], [2, 2, -2, INF], opset=28), [1.5, 0.5, -0.5, INF]),
        (op("Pow", [-INF, -1, 0], Const(0.5)), [INF, NAN, 0]),
        (op("Pow", [2.0**64, 0], Const(-2.0)), [2.0**-128, INF]),
        (op("Round", [0.5, 1.5, -2.5, 2.0**23 + 1]), [0, 2, -2, 2.0**23 + 1]),
        (op("Clip", [NAN, 0, 9], 5.0, 2.0), [NAN, 2, 2]),
        (op("Clip", [NAN, 0, 9], Const(5.0), Const(2.0)), [NAN, 2, 2]),
        (op("Clip", np.float64([NAN, 0, 9]), np.float64(5), np.float64(2)), np.float64([NAN, 2, 2])),
        (op("Clip", np.float64([0, 9]), np.float64(NAN), np.float64(2)), np.float64([NAN, NAN])),
        (op("Mean", *[np.float16([60000])] * 3), np.float16([60000])),
        (op("Sum", *np.float16([[2048], [1], [1]])), np.float16([2050])),
    ],
    ids=named,
)
def test_floats_at_their_edges(model, expected):
    model.check(expected, rtol=0, atol=0)


def test_old_opsets_align_the_second_input_at_an_axis():
    x, channels = rand(2, 3, 3), rand(3)
    op("Sub", x, channels, broadcast=1, axis=1, opset=6).check(x - channels[:, None])
    op("Sub", x, channels, broadcast=1, opset=6).check(x - channels)
    op("PRelu", x, channels, opset=6).check(np.where(x < 0, x * channels[:, None], x))
    op("PRelu", x, channels, opset=7).check(np.where(x < 0, x * channels, x))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8, np.int64])
@pytest.mark.parametrize("other", [(), (301,), (257, 1), (2, 1, 301)], ids=str)
def test_large_broadcasts(dtype, other):
    a, b = rand(257, 301, dtype=dtype), rand(*other, dtype=dtype)
    nodes = [
        node("Sub", "b a", "difference"),
        node("Less", "a b", "less"),
        node("Where", "less a b", "least"),
    ]
    Model(nodes, {"a": a, "b": b}).check(b - a, np.minimum(a, b), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64])
def test_integer_loops_over_the_whole_range(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    a, b = np.random.default_rng(0).integers(low, high, (2, 5003), dtype, endpoint=True)
    a[:6], b[:6] = [low, low, high, 0, 1, high], [~dtype(0), low, high, 1, 1, low]
    b[b == 0] = 3
    given = {"a": a, "b": b, "low": Const(dtype(2)), "high": Const(dtype(high - 9))}
    with np.errstate(over="ignore"):
        results = {
            ("Add", "a b"): a + b, ("Sub", "a b"): a - b, ("Mul", "a b"): a * b, ("Mod", "a b"): a % b,
            ("Max", "a b"): np.maximum(a, b), ("Min", "a b"): np.minimum(a, b), ("Less", "a b"): a < b,
            ("GreaterOrEqual", "a b"): a >= b, ("Equal", "a b"): a == b, ("BitwiseXor", "a b"): a ^ b,
            ("BitwiseNot", "a"): ~a, ("Abs", "a"): abs(a), ("Sign", "a"): np.sign(a),
            ("Clip", "a low high"): a.clip(2, high - 9),
        }  # fmt: skip
        if low:
            results |= {("Neg", "a"): -a, ("Relu", "a"): a.clip(0)}
    Model([node(name, inputs, name) for name, inputs in results], given).check(*results.values())


def test_float32_remainders_are_exact():
    a = np.float32([5.5, -5.5, 2**24, 3e38, 1, -6, 0.3, 1e-45, 7, INF, 2**27 + 16])
    b = np.float32([2, 2, 0.1, 1.1, INF, 3, 0.1, 1e38, 0, 1, 0.75])
    with np.errstate(invalid="ignore"):
        op("Mod", a, b, fmod=1).check(np.fmod(a, b), rtol=0, atol=0)


def test_powers_that_float32_holds_are_exact():
    a, b = np.float32([2, -3, 10, 0, -0.5, 49, 7]), np.float32([23, 7, 6, 0, -9, 0.5, 1])
    op("Pow", a, b).check(np.float32([2**23, -(3**7), 1e6, 1, -512, 7, 7]), rtol=0, atol=0)


def test_chains_read_inputs_that_are_one_number_in_each_row():
    x, column, single = rand(3, 300), rand(3, 1, seed=1), rand(seed=2)
    nodes = [
        node("Expand", "column shape", "spread"),
        node("Neg", "spread", "negated"),
        node("Sub", "single negated", "y"),
        node("Mul", "spread single", "product"),
        node("Sub", "product x", "difference"),
        node("Div", "difference column", "z"),
    ]
    model = Model(nodes, {"x": x, "column": column, "single": single, "shape": Const([3, 300])})
    model.check(np.broadcast_to(single + column, x.shape), (column * single - x) / column)


def test_a_broadcast_between_short_axes():
    a, b = rand(301, 3, 4), rand(301, 1, 4)
    op("Sub", a, b).check(a - b)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (op("Div", [1, 1], [1, 0]), "by zero"),
        (op("Div", Const([1]), Const([0])), "by zero"),
        (op("Mod", np.uint8([1]), np.uint8([0])), "by zero"),
        (op("Pow", [0], [-1]), "by zero"),
        (op("Mod", [1.0], [1.0]), "fmod must be 1"),
        (op("Mod", [1], [1], fmod=2), "must be 0 or 1"),
        (op("BitShift", np.uint8([1]), np.uint8([1]), direction="UP"), "'UP'"),
        (op("BitShift", [1], [1], direction="LEFT"), "int64"),
        (op("Gelu", [1.0], approximate="fast"), "'fast'"),
        (op("Add", rand(2, 3), rand(3), opset=6), "rank"),
        (op("Add", rand(2, 3), rand(3), broadcast=1, axis=2, opset=6), "does not fit"),
        (op("Add", rand(3), rand(3), broadcast=1), "only before opset 7"),
        (op("Sum", rand(3), rand(1), opset=6), "must be equal"),
        (op("PRelu", rand(3), rand(2, 3)), "does not broadcast"),
        (op("Clip", rand(3), rand(3)), "must be 1"),
        (op("Dropout", rand(3), 1.0, True), "below 1"),
    ],
    ids=named,
)
def test_refusals(model, message):
    model.refuses(message)


@pytest.mark.parametrize(
    ("name", "operand", "size"),
    [("Add", 1, "N+1"), ("Mul", 2, "2*N"), ("Div", 2, "N/2"), ("Min", 8, "min(N,8)"), ("Pow", 2, None)],
)
def test_sizes_stay_symbolic_through_arithmetic(name, operand, size):
    nodes = [node("Shape", "x", "n"), node(name, "n k", "m"), node("ConstantOfShape", "m", "y")]
    assert Model(nodes, {"x": rand(3), "k": Const(operand)}, dims="N").shapes()["y"] == [size]
