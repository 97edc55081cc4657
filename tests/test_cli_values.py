"""Values going into and out of `onnx-run MODEL`, through a model whose output is its input."""

import csv
import json
import resource
import signal

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

from harness import Default, Maybe, Model, cli, node, rand, to_proto

NUMPY_TYPES = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
NUMPY_TYPES += ["float16", "float32", "float64"]
ALL_TYPES = [helper.tensor_dtype_to_np_dtype(each) for each in TensorProto.DataType.values() if each]
AWKWARD_STRINGS = np.array(["", 'a,"b"', "two\nlines", "naïve ☃", "\x1b[31m"], object)


@pytest.fixture
def echo(tmp_path):
    """Saves a model that takes a value like this one, and gives its path."""
    return lambda like, dims=None: Model([], {"x": like}, outputs="x", dims=dims).save(tmp_path)


def result(*arguments):
    return json.loads(cli(*arguments, "--json").stdout)["outputs"][0]


def extremes(dtype):
    if dtype == "bool":
        return np.array([[True, False]])
    if "int" in dtype:
        return np.array([[np.iinfo(dtype).min, np.iinfo(dtype).max]], dtype)
    limits = np.finfo(dtype)
    return np.array([[limits.max, limits.smallest_subnormal, 1 / 3], [np.nan, -np.inf, -0.0]], dtype)


ARRAYS = [
    *map(extremes, NUMPY_TYPES),
    np.array([1 + 2j, 0.1 - 3j], np.complex64),
    np.array(2.5, np.float32),
    np.zeros((2, 0, 3), np.float32),
    AWKWARD_STRINGS.astype(str),
]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: f"{array.dtype}{array.shape}")
def test_npy_files_pass_through_unchanged(tmp_path, echo, array):
    np.save(tmp_path / "x.npy", array)
    cli(echo(array), "-i", tmp_path / "x.npy", "-o", tmp_path / "new/folder")
    copy = np.load(tmp_path / "new/folder/output_0.npy")
    np.testing.assert_array_equal(copy, array, strict=array.dtype.kind != "U")


def test_an_input_may_come_through_a_pipe(tmp_path, echo):
    array = np.arange(50_000)
    (tmp_path / "x.json").symlink_to("/dev/stdin")
    cli(echo(array), "-i", tmp_path / "x.json", "-o", tmp_path / "out", input=json.dumps(array.tolist()))
    np.testing.assert_array_equal(np.load(tmp_path / "out/output_0.npy"), array)


CONTAINERS = [
    [rand(2), rand(3, 1)],
    {"a": 1.5, 'b"': -2.0},
    {3: 0.25, -1: 4.0},
    [{1: 0.5}, {1: 0.75}],
    Maybe(rand(2)),
    Maybe(None, like=rand(2)),
    Maybe([rand(2)]),
]
VALUES = [
    *(np.ones((2, 1)).astype(dtype) for dtype in ALL_TYPES if dtype.kind != "O"),
    *(array for array in ARRAYS if array.dtype != np.uint64),
    *CONTAINERS,
]


@pytest.mark.parametrize(
    "value", VALUES, ids=lambda value: str(getattr(value, "dtype", type(value).__name__))
)
def test_every_kind_of_value_survives_json_and_pb(tmp_path, echo, value):
    model, data = echo(value), tmp_path / "test_data_set_0"
    data.mkdir()
    (tmp_path / "data.json").write_text('{"rtol": 0, "atol": 0}')
    (data / "input_0.pb").write_bytes(to_proto(value).SerializeToString())
    assert cli(model, "--data", data, "-o", tmp_path, "--format", "json").stdout.startswith("x: ")
    cli(model, "-i", tmp_path / "output_0.json", "-o", data, "--format", "pb")
    cli("test", tmp_path)


@pytest.mark.parametrize(
    ("like", "dims", "literal", "data"),
    [
        (rand(1, 3), None, "[1, 2.5, 1e-3]", [[1, 2.5, 0.001]]),
        (rand(1, 2), "N,2", "x=[1, 2]", [[1, 2]]),
        (rand(), None, "-0.1", -0.1),
        (rand(2), None, '["NaN", "-Infinity"]', ["NaN", "-Infinity"]),
        (rand(1), None, "[100000000000000000000]", [1e20]),
        ([0, 0], None, "[9007199254740993, 2.0]", [9007199254740993, 2]),
        (np.zeros(1, np.uint64), None, '["18446744073709551615"]', [2**64 - 1]),
        ([True, True], None, "[false, 1]", [False, True]),
        (["", ""], None, '["a=b", "é"]', ["a=b", "é"]),
    ],
)
def test_literals_take_the_type_of_the_input(echo, like, dims, literal, data):
    assert result(echo(like, dims), "-i", literal)["data"] == data


@pytest.mark.parametrize(
    ("like", "literal", "message"),
    [
        (np.zeros(2, np.uint8), "[1, 256]", "256 at [1] does not fit in uint8"),
        ([0], "[1.5]", "1.5 at [0] is not an integer"),
        ([0], "[9007199254740993.0]", "not an integer"),
        ([True], "[2]", "2 at [0] does not fit in bool"),
        (rand(1), "[1e39]", "1e+39 at [0] does not fit in float32"),
        (np.zeros(1, helper.tensor_dtype_to_np_dtype(TensorProto.FLOAT8E4M3FN)), "[500]", "does not fit"),
        (rand(2, 2), "[[1, 2], [3]]", "ragged"),
        (rand(2), "[1, null]", "expected a number at [1], not null"),
        (rand(2), '[1, "1,5"]', "expected a number at [1]"),
        (rand(2), "[1, 2", "line 1"),
        (rand(1, 2), "[1, 2, 3]", "float32[3]"),
        (rand(2), "z=[1, 2]", "no input 'z'; it takes 'x' float32[2]"),
        (rand(2), "absent.npy", "'absent.npy' is neither a file nor a JSON literal"),
        (rand(2), "[" * 20 + "]" * 20, "nested"),
    ],
)
def test_a_literal_that_would_be_misread_is_refused(echo, like, literal, message):
    assert message in cli(echo(like), "-i", literal, code=1).stderr


def test_a_json_file_may_be_saved_by_notepad(tmp_path, echo):
    (tmp_path / "X.JSON").write_bytes(b"\xef\xbb\xbf[1,\r\n 2]\r\n")
    assert result(echo(rand(2)), "-i", tmp_path / "X.JSON")["data"] == [1, 2]


def test_numpy_defaults_convert(tmp_path, echo):
    np.save(tmp_path / "x.npy", [0.1, 3.0])
    assert result(echo(rand(1, 2)), "-i", tmp_path / "x.npy")["data"] == [[0.1, 3]]
    assert "0.1 at [0] does not fit in int64" in cli(echo([1, 2]), "-i", tmp_path / "x.npy", code=1).stderr


@pytest.mark.parametrize(
    ("array", "keep", "message"),
    [
        (rand(2, 3).T, None, "Fortran"),
        (rand(3, 2).astype(">f4"), None, "big-endian"),
        (np.array([{}], object), None, "objects"),
        (rand(3, 2), -1, "cut short"),
        (rand(3, 2), 30, "cut short"),
        (rand(3, 2), 0, "not a .npy file"),
    ],
)
def test_an_npy_file_that_would_be_misread_is_refused(tmp_path, echo, array, keep, message):
    path = tmp_path / "x.npy"
    np.save(path, array)
    path.write_bytes(path.read_bytes()[:keep])
    assert message in cli(echo(rand(3, 2)), "-i", path, code=1).stderr


PIXELS = rand(5, 7, 3, dtype=np.uint8, high=256)
PLANES = PIXELS.transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("dtype", "dims", "flags", "expected"),
    [
        ("float32", "N,3,H,W", "", PLANES[None] / 255),
        ("float32", "?,?,?,?", "--scale 2/255 --mean 1", PLANES[None] / 127.5 - 1),
        ("float32", "3,5,7", "--scale 1", PLANES),
        ("uint8", "1,5,7,3", "", PIXELS[None]),
        ("float32", "H,W,3", "--imagenet", (PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
    ],
)
def test_an_image_is_laid_out_as_the_input_asks(tmp_path, echo, dtype, dims, flags, expected):
    Image.fromarray(PIXELS).save(tmp_path / "x.png")
    done = cli(echo(expected.astype(dtype), dims), "-i", tmp_path / "x.png", "-o", tmp_path, *flags.split())
    assert "7x5 RGB" in done.stderr
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "dims", "shape", "pixel"),
    [
        ("RGB", (200, 100, 50), "png", "1,1,8,8", (1, 1, 8, 8), 0.299 * 200 + 0.587 * 100 + 0.114 * 50),
        ("L", 90, "jpg", "1,3,10,W", (1, 3, 10, 20), 90),
        ("L", 90, "pgm", "N,6,6", (1, 6, 6), 90),
        ("RGBA", (0, 0, 0, 0), "png", "1,3,H,W", (1, 3, 20, 40), 255),
    ],
)
def test_an_image_is_resized_and_recoloured(tmp_path, echo, mode, colour, suffix, dims, shape, pixel):
    Image.new(mode, (40, 20), colour).save(tmp_path / f"x.{suffix}")
    cli(echo(rand(*shape), dims), "-i", tmp_path / f"x.{suffix}", "--scale", 1, "-o", tmp_path)
    output = np.load(tmp_path / "output_0.npy")
    assert output.shape == shape
    np.testing.assert_allclose(output, pixel, atol=1)


def test_an_image_that_does_not_suit_is_refused(tmp_path, echo):
    path = tmp_path / "x.png"
    Image.fromarray(PIXELS).save(path)
    assert "does not take an image" in cli(echo(rand(1, 784)), "-i", path, code=1).stderr
    assert "1 channel" in cli(echo(rand(1, 1, 4, 4)), "-i", path, "--imagenet", code=1).stderr
    path.write_bytes(path.read_bytes()[:60])
    assert "damaged" in cli(echo(rand(1, 3, 4, 4)), "-i", path, code=1).stderr


def test_csv_has_a_row_for_each_run_of_the_last_axis(tmp_path, echo):
    def rows(like, value):
        cli(echo(like), "-i", json.dumps(value), "-o", tmp_path, "--format", "csv")
        with open(tmp_path / "output_0.csv", newline="", encoding="utf-8") as file:
            return list(csv.reader(file))

    assert rows(rand(1, 2, 2), [[0.1, 2], [3, -4]]) == [["0.1", "2"], ["3", "-4"]]
    assert rows(AWKWARD_STRINGS, list(AWKWARD_STRINGS)) == [list(AWKWARD_STRINGS)]
    assert rows([{"a": 0.0}], [{"a": 1, "b": 2}, {"a": 3, "b": 4}]) == [["a", "b"], ["1", "2"], ["3", "4"]]


def test_the_summary_shows_small_values_whole_and_large_ones_in_brief(echo):
    assert cli(echo(rand(2, 2)), "-i", "[[1, 2], [3, 4.5]]").stdout == "x: float32[2,2]\n  1  2\n  3  4.5\n"
    large = cli(echo(rand(101)), "-i", json.dumps([*range(100), "NaN"])).stdout
    assert "min 0, max 99 at [99], mean 49.5, 1 NaN" in large
    assert cli(echo([""]), "-i", r'["é\u001b[2J"]').stdout == 'x: string[1]\n  "é\\x1b[2J"\n'


def test_top_ranks_each_row(echo):
    arguments = [echo(rand(2, 3, 1)), "-i", "[[[1], [3], [2]], [[5], [5], [9]]]", "--top", 2]
    assert cli(*arguments).stdout.endswith("  row 0\n    1: 3\n    2: 2\n  row 1\n    2: 9\n    0: 5\n")
    assert result(*arguments)["top"][1] == [{"index": 2, "value": 9}, {"index": 0, "value": 5}]


def test_a_file_is_written_whole_or_not_at_all(tmp_path, echo):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    out = tmp_path / "out"
    out.mkdir()
    (out / "output_0.npy").write_text("earlier")
    done = cli(echo(rand(5000)), "--random", "-o", out, code=1, preexec_fn=limit_file_size)
    assert "cannot write" in done.stderr
    assert "holds only a tensor" in cli(echo([rand(1)]), "-i", "[[1]]", "-o", out, code=1).stderr
    assert [path.read_text() for path in out.iterdir()] == ["earlier"]


def test_inputs_bind_by_name_and_then_in_order(tmp_path):
    nodes = [node("Sub", "a b=c", "t"), node("Mul", "t scale", "y")]
    model = Model(nodes, {"a": 0.0, "b=c": 0.0, "scale": Default(1.0)}).save(tmp_path)
    (tmp_path / "b.pb").write_bytes(to_proto(2.0, "b=c").SerializeToString())
    for inputs, difference in [
        (["5", "2"], 3),
        (["2", "a=5"], 3),
        (["b=c=2", "5", "scale=10"], 30),
        ([tmp_path / "b.pb", "5"], 3),
    ]:
        assert result(model, *(f"--input={each}" for each in inputs))["data"] == difference
    assert "missing input 'b=c' float32[]" in cli(model, "-i", "5", code=1).stderr
    assert "given twice" in cli(model, "-i", "a=5", "-i", "a=6", code=1).stderr
    assert "no input is left" in cli(model, "-i", "1", "-i", "2", "-i", "3", code=1).stderr


def test_random_inputs_are_seeded_and_announced(echo):
    arguments = [echo(rand(1, 3), "N,3"), "--random", "--dim", "N=2"]
    assert "filled 'x' with seeded values, as float32[2,3]" in cli(*arguments).stderr
    assert result(*arguments) == result(*arguments)
    assert len(np.unique(result(*arguments)["data"])) == 6
