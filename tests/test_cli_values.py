"""Values going into and out of `onnx-run MODEL`, through a model whose output is its input."""

import csv
import io
import json
import resource
import signal

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import Default, Maybe, Model, cli, node, rand, to_proto

NUMPY_TYPES = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
NUMPY_TYPES += ["float16", "float32", "float64"]
ALL_TYPES = [helper.tensor_dtype_to_np_dtype(each) for each in TensorProto.DataType.values() if each]
AWKWARD_STRINGS = np.array(["", 'a,"b"', "two\nlines", "naïve ☃", "\x1b[31m"], object)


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
        (rand(2), "[1, NaN]", "near 'NaN'; write it in quotes"),
        (rand(2), "[1, 2,]", "line 1, column 7"),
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
    path, model = tmp_path / "X.JSON", echo(rand(2))
    path.write_bytes(b"\xef\xbb\xbf[1,\r\n 2]\r\n")
    assert result(model, "-i", path)["data"] == [1, 2]
    path.write_text("[1, 2]", "utf-16")
    assert "line 1: the byte 0xFF is not valid in UTF-8" in cli(model, "-i", path, code=1).stderr
    assert result(model, "-i", path, "--encoding", "utf-16")["data"] == [1, 2]


def test_numpy_defaults_convert(tmp_path, echo):
    np.save(tmp_path / "x.npy", [0.1, 3.0])
    assert result(echo(rand(1, 2)), "-i", tmp_path / "x.npy")["data"] == [[0.1, 3]]
    assert "0.1 at [0] does not fit in int64" in cli(echo([1, 2]), "-i", tmp_path / "x.npy", code=1).stderr


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("dtype", ["f2", "f8", "i4", "c8", "U9"])
def test_npy_files_may_have_either_byte_order_and_fortran_order(tmp_path, echo, order, dtype):
    array = (
        np.arange(24).reshape(2, 3, 4).astype(dtype)
        if dtype != "c8"
        else rand(2, 3, 4) * np.complex64(1 + 2j)
    )
    np.save(tmp_path / "x.npy", np.asfortranarray(array.astype(order + dtype)))
    cli(echo(array), "-i", tmp_path / "x.npy", "-o", tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), array)


@pytest.fixture
def subtract(tmp_path):
    return Model([node("Sub", "left right", "y")], {"left": rand(2), "right": rand(2)}).save(tmp_path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_file_feeds_inputs_by_name_or_in_order(tmp_path, subtract, save):
    path = tmp_path / "x.npz"
    save(path, right=[1, 2], left=[10.0, 20.0], truth=[0])
    assert result(subtract, "-i", path)["data"] == [9, 18]
    assert "left out 'truth'" in cli(subtract, "-i", path).stderr
    assert result(subtract, "-i", f"right={path}", "-i", "[0, 0]")["data"] == [-1, -2]
    save(path, [5, 5], [1, 2])
    assert result(subtract, "-i", path)["data"] == [4, 3]
    save(path, left=[1, 2], rihgt=[1, 2])
    assert "did you mean 'right'?" in cli(subtract, "-i", path, code=1).stderr


def test_a_damaged_npz_file_is_refused(tmp_path, echo):
    path, model = tmp_path / "x.npz", echo(rand(100))
    np.savez(path, x=rand(100))
    data = path.read_bytes()
    path.write_bytes(data[:300] + b"\xff" + data[301:])
    assert "damaged" in cli(model, "-i", path, code=1).stderr
    path.write_bytes(data[:300])
    assert "cut short" in cli(model, "-i", path, code=1).stderr


def test_an_npz_file_cannot_expand_without_bound(tmp_path, echo):
    path, model = tmp_path / "x.npz", echo(rand(1), "N")
    np.savez_compressed(path, x=np.zeros(5000, np.float32), unused=np.zeros(5000, np.float32))
    cli(model, "-i", path, "--limit", "expanded_bytes=40K")
    assert "`expanded_bytes`" in cli(model, "-i", path, "--limit", "expanded_bytes=30K", code=1).stderr
    for stated, message in (2**31, "`expanded_bytes`"), (200, "damaged"), (30000, "damaged"):
        data = bytearray(path.read_bytes())
        at = data.index(b"PK\1\2") + 24  # the first member's size in the directory
        data[at : at + 4] = stated.to_bytes(4, "little")
        (tmp_path / "false.npz").write_bytes(data)
        assert message in cli(model, "-i", tmp_path / "false.npz", code=1).stderr


def test_a_json_object_feeds_inputs_by_name(subtract):
    assert result(subtract, "-i", '{"right": [1, 2], "left": [5, 5]}')["data"] == [4, 3]
    assert "did you mean 'left'?" in cli(subtract, "-i", '{"right": [1, 2], "Left": [5, 5]}', code=1).stderr
    assert "did you mean 'right'?" in cli(subtract, "-i", "rigth=[1, 2]", code=1).stderr


def test_one_run_may_be_piped_into_another(tmp_path, subtract, echo):
    printed = cli(subtract, "-i", "[5, 5]", "-i", "[1, 2]", "--json").stdout
    assert cli(echo(rand(2)), "-i", "-", input=printed).stdout == "x: float32[2]\n  4  3\n"


@pytest.mark.parametrize("kind", ["npy", "npz", "json", "csv", "pb", "raw"])
@pytest.mark.parametrize("piped", [False, True])
def test_stdin_may_hold_any_format(tmp_path, echo, kind, piped):
    array, stream = np.float32([[1.5, 2], [3, 4]]), io.BytesIO()
    {
        "npy": lambda: np.save(stream, array),
        "npz": lambda: np.savez(stream, array),
        "json": lambda: stream.write(json.dumps(array.tolist()).encode()),
        "csv": lambda: np.savetxt(stream, array, delimiter=","),
        "pb": lambda: stream.write(to_proto(array).SerializeToString()),
        "raw": lambda: stream.write(array.tobytes()),
    }[kind]()
    (tmp_path / "data").write_bytes(stream.getvalue())
    arguments = [echo(array, "N,2"), "-i", "-", "--json", *["--input-format", kind] * (kind in ("pb", "raw"))]
    with open(tmp_path / "data", "rb") as file:
        given = {"input": file.read().decode("latin-1"), "encoding": "latin-1"} if piped else {"stdin": file}
        assert json.loads(cli(*arguments, **given).stdout)["outputs"][0]["data"] == array.tolist()


def test_raw_bytes_take_the_type_and_shape_of_the_input(tmp_path, echo):
    array, path = rand(3, 2, dtype=np.int16), tmp_path / "x.bin"
    path.write_bytes(array.tobytes())
    assert result(echo(array, "N,2"), "-i", path, "-o", tmp_path, "--format", "raw")["data"] == array.tolist()
    assert (tmp_path / "output_0.raw").read_bytes() == array.tobytes()
    assert result(echo(array, "N,T"), "-i", path)["shape"] == [1, 6]
    assert "12 bytes do not make a int16[N,4]" in cli(echo(array, "N,4"), "-i", path, code=1).stderr
    assert "--shape" in cli(echo(array[None], "N,H,W"), "-i", path, code=1).stderr
    assert "--input-format" in cli(echo(array), "-i", path.rename(tmp_path / "x.dat"), code=1).stderr


def test_doubles_are_printed_with_the_fewest_digits_that_read_back(tmp_path, echo):
    short = [
        float(f"{x:.{1 + i % 16}g}")
        for i, x in enumerate(10 ** np.random.default_rng(0).uniform(-9, 17, 3000))
    ]
    array = np.array([*short, 1e-7, 999999999999998.9, 1e15, 0.1 + 0.2, -0.5])
    np.save(tmp_path / "x.npy", array)
    cli(echo(array), "-i", tmp_path / "x.npy", "-o", tmp_path, "--format", "csv")
    for text, value in zip((tmp_path / "output_0.csv").read_text().strip().split(","), array, strict=True):
        assert text == next(form for digits in (15, 16, 17) if float(form := f"{value:.{digits}g}") == value)


def test_floats_are_printed_with_the_fewest_digits_that_read_back(tmp_path, echo):
    bits = np.random.default_rng(0).integers(0, 0x7F800000, 3000, np.uint32)
    short = [0.1, 1e-4, 1e-5, 999999, 1e6, 1234567, 16777216, 0.001, 100, 99999.99, 0.00009999999]
    array = np.concatenate([bits.view(np.float32), rand(3000), rand(3000) * 1e4, np.float32(short)])
    np.save(tmp_path / "x.npy", array)
    cli(echo(array), "-i", tmp_path / "x.npy", "-o", tmp_path, "--format", "csv")
    for text, value in zip((tmp_path / "output_0.csv").read_text().strip().split(","), array, strict=True):
        forms = (f"{float(value):.{digits}g}" for digits in range(6, 10))
        assert text == next(form for form in forms if np.float32(form) == value)


@pytest.mark.parametrize(
    ("array", "keep", "message"),
    [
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


def test_an_npy_header_is_any_python_dict(tmp_path, echo):
    def read(header, code=0):
        start = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode()
        (tmp_path / "x.npy").write_bytes(start + np.float32([1, 2, 3, 4]).tobytes())
        return cli(echo(rand(2, 2)), "-i", tmp_path / "x.npy", code=code)

    assert "1  3\n  2  4" in read('{"shape":(2,\t2L),"fortran_order" :True,"descr":"f4"}\n').stdout
    assert "which order" in read("{'shape': (2, 2), 'descr': '<f4'}\n", code=1).stderr


def test_any_byte_but_zero_is_true_in_an_npy_file(tmp_path, echo):
    np.save(tmp_path / "x.npy", np.uint8([0, 1, 7]).view(bool))
    cli(echo(np.zeros(3, bool)), "-i", tmp_path / "x.npy", "-o", tmp_path / "out")
    assert list(np.load(next((tmp_path / "out").iterdir())).view(np.uint8)) == [0, 1, 1]


def test_an_npy_file_of_an_unknown_version_is_refused(tmp_path, echo):
    (tmp_path / "x.npy").write_bytes(b"\x93NUMPY\4\0" + bytes(120))
    assert "its version is 4" in cli(echo(rand(2)), "-i", tmp_path / "x.npy", code=1).stderr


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


@pytest.mark.parametrize("text", [b"a\0", b"\xf4\x90\x80\x80"])
def test_a_string_that_numpy_would_not_read_back_is_refused(text, tmp_path):
    model = Model([], {"x": np.array([""], object)}, outputs="x").save(tmp_path)
    tensor = TensorProto(data_type=TensorProto.STRING, dims=[1], string_data=[text])
    (tmp_path / "x.pb").write_bytes(tensor.SerializeToString())
    assert "use --format pb" in cli(model, "-i", tmp_path / "x.pb", "-o", tmp_path / "out", code=1).stderr


def test_a_named_float_may_be_written_as_an_integer_past_int64(tmp_path):
    model = Model([], {"x": np.zeros(1)}, outputs="x").save(tmp_path)
    (tmp_path / "x.json").write_text(json.dumps({"x": [10**20]}))
    assert result(model, "-i", tmp_path / "x.json")["data"] == [1e20]
