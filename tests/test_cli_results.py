"""What `onnx-run MODEL` shows: labels, many files, values from inside a model, and where a NaN began."""

import json
import os
import resource
import subprocess

import numpy as np
import pytest

from harness import BINARY, Const, Model, cli, node, rand


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "cat\nred fox\nbär\n"),
        ("a.txt", "\ufeffcat\r\n red fox \r\nbär"),
        ("a.txt", "cat\rred fox\rbär\r"),
        ("a.txt", "\ncat\n  \nred fox\n\nbär\n\n\n"),
        ("a.JSON", '["cat", "red fox", "bär"]'),
        ("a.json", '{"2": ["n3", "bär"], "1": ["n2", "red fox"], "0": ["n1", "cat"]}'),
        ("config.json", '{"id2label": {"0": "cat", "1": "red fox", "2": "bär"}, "layers": 6}'),
    ],
)
def test_labels_name_the_top_positions_however_they_are_saved(tmp_path, echo, name, text):
    (tmp_path / name).write_bytes(text.encode())
    (line,) = lines(cli(echo(rand(1, 3)), "-i", "[1, 3, 2]", "--labels", tmp_path / name, "--json"))
    assert [each["label"] for each in line["outputs"][0]["top"][0]] == ["red fox", "bär", "cat"]


def test_labels_show_in_the_summary_and_in_csv(tmp_path, echo):
    (tmp_path / "a.txt").write_text("a\n \n=c\n")
    arguments = [echo(rand(1, 3)), "-i", "[1, 2, 3]", "--labels", tmp_path / "a.txt"]
    assert cli(*arguments, "--top", 1).stdout.split() == ["x:", "float32[1,3]", "2:", "3", "=c"]
    assert cli(*arguments, "--csv").stdout == '"x[a]","x[ ]","x[=c]"\n1,2,3\n'
    assert cli(*arguments, "--csv", "--top", 1).stdout == '"x top 1","x top 1 value"\n"\'=c",3\n'


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (
            "a.txt",
            b"background\na\nb\nc\n",
            "has 4 labels, and no output has rows of that many numbers; a row of 'x' has 3",
        ),
        ("a.txt", b"a\nb\xe4r\nc\n", "line 2: the byte 0xE4 is not valid in UTF-8"),
        ("a.txt", b"", "no labels"),
        ("a.json", b'{"1": "a", "2": "b", "3": "c"}', "none for 0"),
    ],
)
def test_labels_that_would_be_misread_are_refused(tmp_path, echo, name, data, message):
    (tmp_path / name).write_bytes(data)
    assert message in cli(echo(rand(1, 3)), "--random", "--labels", tmp_path / name, code=1).stderr


@pytest.mark.parametrize("top", [1, 16, 17, 50])
def test_top_is_a_stable_sort(tmp_path, echo, top):
    row = np.float32(rand(40, dtype=np.int8, low=0, high=9))
    (line,) = lines(cli(echo(row), "-i", json.dumps(row.tolist()), "--top", top, "--json"))
    assert [each["index"] for each in line["outputs"][0]["top"][0]] == list(
        np.argsort(-row, kind="stable")[:top]
    )


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    for name, text in {
        "2.json": "[2]",
        "10.json": "[10]",
        "3.json": "[3",
        "sub/2.json": "[20]",
        "README.txt": "",
    }.items():
        (tmp_path / "in" / name).write_text(text)
    return tmp_path / "in"


@pytest.fixture
def scale(tmp_path):
    return Model([node("Mul", "x by", "y")], {"x": rand(1), "by": rand(1)}).save(tmp_path)


@pytest.mark.parametrize("form", ["{}", "--input={}", "--input=x={}"])
def test_a_folder_gives_a_line_for_each_file_and_goes_on_after_a_bad_one(tmp_path, folder, scale, form):
    done = cli(scale, "-i", "by=[2]", form.format(folder), "-o", tmp_path / "out", "--json", code=1)
    assert [
        (
            os.path.relpath(line["file"], folder),
            line["outputs"][0]["data"] if "outputs" in line else line["error"][:8],
        )
        for line in lines(done)
    ] == [
        ("2.json", [4]),
        ("3.json", "not JSON"),
        ("10.json", [20]),
        ("sub/2.json", [40]),
    ]
    assert (
        "1 of 4 files failed" in done.stderr
        and "passed over 1 file" in done.stderr
        and "\r" not in done.stderr
    )
    assert [np.load(tmp_path / "out" / name / "output_0.npy") for name in ("2.json", "sub/2.json")] == [4, 40]


def test_files_may_be_given_as_a_shell_expands_them(folder, scale, tmp_path):
    files = [folder / "2.json", folder / "10.json"]
    for arguments in [*files], ["-i", *files]:
        assert [line["outputs"][0]["data"] for line in lines(cli(scale, *arguments, "-i", "by=[1]"))] == [
            [2],
            [10],
        ]
    assert "No such file" in lines(cli(scale, "-i", "by=[1]", "absent.json", *files, code=1))[0]["error"]
    assert not cli(scale, "-i", "bye=[1]", *files, code=1).stdout
    assert (
        len(lines(cli(Model([], {"x": rand(1)}, outputs="x").save(tmp_path), "-i", files[0], "-i", files[1])))
        == 2
    )


def test_a_terminal_shows_progress_and_is_left_clean(folder, scale):
    ours, theirs = os.openpty()
    subprocess.run([BINARY, scale, "-i", "by=[1]", folder], stdout=subprocess.DEVNULL, stderr=theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "0%  0 files" in shown and "files\033[Konnx-run" not in shown


def test_a_full_disk_is_an_error(folder, scale):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [BINARY, scale, "-i", "by=[1]", folder], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 1 and "cannot write the result" in done.stderr


@pytest.mark.parametrize("extension", ["png", "wav", "flac", "csv", "pb", "raw"])
def test_a_file_that_does_not_fit_is_not_written(tmp_path, echo, extension):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    flags = ["--random", "--rate", 8000, "-o", tmp_path / "out", "--format", extension]
    assert "cannot write" in cli(echo(rand(2, 2000)), *flags, code=1, preexec_fn=limit_file_size).stderr
    assert not list((tmp_path / "out").iterdir())


def test_a_link_or_a_pipe_is_written_through_and_not_replaced(tmp_path, echo):
    model, path = echo(rand(1)), tmp_path / "output_0.csv"
    (tmp_path / "kept.csv").write_text("earlier")
    path.symlink_to("kept.csv")
    cli(model, "-i", "[7]", "-o", tmp_path, "--format", "csv")
    assert path.is_symlink() and (tmp_path / "kept.csv").read_text() == "7\n"
    path.unlink()
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        cli(model, "-i", "[8]", "-o", tmp_path, "--format", "csv")
        assert path.is_fifo() and pipe.read() == "8\n"


def test_no_output_is_written_unless_all_are(tmp_path):
    model = Model([node("Relu", "x", "a"), node("SequenceConstruct", "x", "b")], {"x": rand(1)}).save(
        tmp_path
    )
    cli(model, "--random", "-o", tmp_path / "out", code=1)
    assert not list((tmp_path / "out").iterdir())


@pytest.fixture
def layers(tmp_path):
    nodes = [
        node("MatMul", "x weights", "product", name="dense"),
        node("Relu", "product", "positive"),
        node("Log", "positive", "logarithm"),
        node("Mul", "logarithm positive", "entropy", name="weigh"),
        node("Neg", "entropy", "y"),
    ]
    return Model(nodes, {"x": rand(1, 2), "weights": Const(np.float32([[1, 0], [1, 1]]))}).save(tmp_path)


def test_dump_gives_any_value_even_one_that_would_be_fused_away(layers):
    dumps = [f"--dump={name}" for name in ["product", "weights", "x", "y", "product"]]
    (line,) = lines(cli(layers, "-i", "[3, -1]", *dumps, "--json"))
    assert [(each["name"], each["data"]) for each in line["outputs"][1:]] == [
        ("product", [[2, -1]]),
        ("weights", [[1, 0], [1, 1]]),
        ("x", [[3, -1]]),
    ]
    assert "did you mean 'product'?" in cli(layers, "--dump", "prodcut", code=1).stderr
    assert "is a node; did you mean its output 'product'?" in cli(layers, "--dump", "dense", code=1).stderr


def test_check_nan_names_the_first_node_that_makes_one(layers):
    assert cli(layers, "-i", "[1, 1]", "--check-nan").stdout.count("float32") == 1
    made = cli(layers, "-i", "[3, -1]", "--check-nan", code=1).stderr
    assert (
        "node 'weigh' (Mul) makes a NaN, in 'entropy' at [0,1]; it reads an infinity in 'logarithm'" in made
    )
    given = cli(layers, "-i", '[1, "NaN"]', "--check-nan", code=1).stderr
    assert "node 'dense' (MatMul) is the first to pass one on, from 'x' at [0,1]" in given


def test_check_nan_allows_a_missing_value_that_is_filled_in(tmp_path):
    nodes = [node("Neg", "x", "t"), node("IsNaN", "t", "missing"), node("Where", "missing zero t", "y")]
    cli(Model(nodes, {"x": rand(1), "zero": Const(0.0)}).save(tmp_path), "-i", '["NaN"]', "--check-nan")
