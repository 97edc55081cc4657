"""What may be fed, and what comes back."""

import array
import sys

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from onnxrun import errors
from small_models import RELU, assert_same, identity, session

GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
VECTORIZE = """g(map(string, float) x) => (float[1, 2] y) {
    y = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(x) }"""
ZIP = "g(float[N, 2] x) => (seq(map({}, float)) y) {{ y = ai.onnx.ml.ZipMap<{}>(x) }}"
NUMBERS = "bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 double".split()  # noqa: SIM905

AS_ON_THE_PEER = {
    **{name: (identity(f"{name}[N]"), np.array([0, 1, 100]).astype(name)) for name in NUMBERS},
    "long long": (identity("int64[N]"), np.array([1, 2], "q")),
    "scalar": (identity("float"), np.array(2, np.float32)),
    "empty": (identity("float[A, B]"), GRID[:0]),
    "transposed": (identity("float[A, B]"), GRID.T),
    "strided": (identity("float[A, B]"), GRID[::-1, ::2]),
    "broadcast": (identity("float[A, B]"), np.broadcast_to(GRID[0], (3, 6))),
    "read-only": (RELU, np.frombuffer(GRID.tobytes(), np.float32)),
    "unaligned": (RELU, np.frombuffer(b"?" + GRID.tobytes(), np.float32, offset=1)),
    "list of ints as floats": (identity("float[A, B]"), [[1, 2], [3, 4]]),
    "list of arrays": (identity("float[A, B]"), list(GRID)),
    "list of ints": (identity("int32[N]"), [1, -2]),
    "list of whole floats as ints": (identity("int64[N]"), [1.0, -2.0]),
    "list of huge ints": (identity("uint64[N]"), [2**64 - 1, 1]),
    "empty list": (identity("int64[N]"), []),
    "list of strings": (identity("string[N]"), ["", "é\0漢"]),
    "unicode array": (identity("string[A, B]"), np.array([["a", "bb"], ["ccc", "é"]]).T),
    "objects": (identity("string[N]"), np.array(["a", 1, float("nan")], object)),
    "string scalar": (identity("string"), np.array("a", object)),
    "sequence": (identity("seq(float[N])"), [GRID[0], GRID[:, 0].copy()]),
    "sequence of strings": (identity("seq(string[N])"), [np.array(["a", "b"], object)]),
    "empty sequence": (identity("seq(float[N])"), []),
    "optional": (identity("optional(float[N])"), GRID[0]),
    "empty optional": (identity("optional(float[N])"), None),
    "map": (VECTORIZE, {"b": 2.5, "c": 1.0}),
    "maps from ints": (ZIP.format("int64", "classlabels_int64s = [3, 1]"), GRID[:, :2]),
    "maps from strings": (ZIP.format("string", 'classlabels_strings = ["no", "yes"]'), GRID[:, :2]),
}


@pytest.mark.parametrize(("text", "x"), AS_ON_THE_PEER.values(), ids=AS_ON_THE_PEER)
def test_a_value_is_treated_as_onnx_runtime_treats_it(text, x):
    ours, theirs = session(text), session(text, onnxruntime)
    assert_same(ours.run(None, {"x": x}), theirs.run(None, {"x": x}))
    for ports in "get_inputs", "get_outputs":
        (got,), (expected,) = getattr(ours, ports)(), getattr(theirs, ports)()
        assert (got.name, got.type, got.shape) == (expected.name, expected.type, expected.shape)


BEYOND_THE_PEER = {
    "big-endian": ("float[N]", GRID[0].astype(">f4"), GRID[0]),
    "halves": ("float16[A, B]", [[0.1, -1]], np.float16([[0.1, -1]])),
    "bools": ("bool[N]", [True, 0], np.array([True, False])),
    "nothing but lists": ("float[A, B]", [[], []], np.zeros((2, 0), np.float32)),
    "map of doubles": ("map(int64, double)", {2: 0.1, -1: 3}, {2: 0.1, -1: 3}),
    "sequence of maps": ("seq(map(string, int64))", [{"a": 1}, {}], [{"a": 1}, {}]),
    "tuple": ("float[N]", (1, 2), np.float32([1, 2])),
    "buffer": ("float[N]", array.array("f", [1, 2]), np.float32([1, 2])),
    "number": ("int64", 7, np.array(7)),
    "NumPy's scalar": ("float", np.float32(7), np.array(7, np.float32)),
    "one element for a scalar": ("int64", np.array([7]), np.array(7)),
    "complex": ("complex64[N]", np.complex64([1 + 2j]), np.complex64([1 + 2j])),
    "bytes": ("string[N]", np.array(["é".encode()]), np.array(["é"], object)),
    "bytes that are not UTF-8": ("string[N]", [b"\xff", "\udcfe"], np.array(["\udcff", "\udcfe"], object)),
    "sequence of lists": ("seq(int32[N])", [[1], [2, 3]], [np.int32([1]), np.int32([2, 3])]),
}


@pytest.mark.parametrize(("kind", "x", "y"), BEYOND_THE_PEER.values(), ids=BEYOND_THE_PEER)
def test_a_value_keeps_its_meaning(kind, x, y):
    assert_same(session(identity(kind)).run(None, {"x": x}), [y])


@pytest.mark.parametrize("name", ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"])
def test_narrow_types_are_those_of_ml_dtypes(name):
    number = getattr(TensorProto, name.upper())
    wide = np.float32([0, 1, 6] if name == "uint4" else [-3, 0, 6])
    narrow = wide.astype(helper.tensor_dtype_to_np_dtype(number))
    widen = session(f"g({name}[3] x) => (float[3] y) {{ y = Cast<to = 1>(x) }}")
    assert_same(widen.run(None, {"x": narrow}), [wide])
    assert_same(widen.run(None, {"x": wide.tolist()}), [wide])
    (y,) = session(f"g(float[3] x) => ({name}[3] y) {{ y = Cast<to = {number}>(x) }}").run(None, {"x": wide})
    assert (y.dtype, y.tobytes()) == (narrow.dtype, narrow.tobytes())


def test_a_narrow_result_asks_for_ml_dtypes(monkeypatch):
    monkeypatch.setitem(sys.modules, ml_dtypes.__name__, None)
    with pytest.raises(errors.NotImplemented, match="bfloat16: install the package ml_dtypes"):
        session("g(float[1] x) => (bfloat16[1] y) { y = Cast<to = 16>(x) }").run(None, {"x": [1]})


REFUSED = {
    "float64": ("float[N]", np.ones(2), r"'x' is float64\[2\], but the model expects float32\[N\]"),
    "size": ("float[3]", [1, 2], r"float32\[2\], but the model expects float32\[3\]"),
    "too many axes": ("float[]", np.ones([1] * 13, np.float32), "rank"),
    "fraction": ("int64[N]", [1, 1.5], "'x'.* 1.5 does not fit int64"),
    "overflow": ("uint8[N]", [1, -1], "-1 does not fit uint8"),
    "ragged": ("float[A, B]", [[1], [2, 3]], "'x'.*inhomogeneous"),
    "huge": ("int64[N]", [2**63], "9223372036854775808 does not fit int64"),
    "two for a bool": ("bool[N]", [True, 2], "2 does not fit bool"),
    "ragged strings": ("string[N]", [["a"], ["b", "c"]], "a list stands where a string should"),
    "numbers for strings": ("string[N]", GRID[0], r"float32\[6\], but the model expects string"),
    "none": ("float[N]", None, "'x' is empty"),
    "none in a list": ("float[N]", [1.0, None], "'x'.*None"),
    "dates": ("int64[N]", np.array(["2020"], "M8"), "no element type for datetime64"),
    "text for numbers": ("float[N]", ["one"], "'x'.*one"),
    "dict for a tensor": ("float[N]", {1: 2}, "'x'"),
    "array for a sequence": ("seq(float[N])", GRID, "expects sequence"),
    "mixed sequence": ("seq(float[N])", [GRID[0], np.ones(2)], "members differ in type"),
}


@pytest.mark.parametrize(("kind", "x", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_value_is_explained(kind, x, message):
    with pytest.raises(errors.InvalidArgument, match=message):
        session(identity(kind)).run(None, {"x": x})
