"""Batches of sequences on the command line. test_batch.c tests the forms themselves."""

import json

import numpy as np
import pytest

from harness import Const, Model, cli, node, rand

WEIGHTS = np.float32([[1, -2, 3], [4, 5, -6]])
SEQUENCES = [rand(length, 2, dtype=np.int8).astype(np.float32) for length in (3, 0, 1)]
ROWS = np.concatenate(SEQUENCES)


def alone(x):
    """Each row is added to the one before it."""
    return (x + np.pad(x, ((1, 0), (0, 0)))[:-1]) @ WEIGHTS + 7


def padded(sequences):
    return np.stack([np.pad(each, ((0, 4 - len(each)), (0, 0))) for each in sequences])


@pytest.fixture
def run(tmp_path):
    nodes = [
        node("Pad", "x shift", "before"),
        node("Add", "x before", "both"),
        node("Gemm", "both w bias", "y"),
    ]
    values = {"x": ROWS, "bias": np.float32([7]), "shift": Const([1, 0, -1, 0]), "w": Const(WEIGHTS)}
    path = Model(nodes, values, dims={"x": "rows,2"}).save(tmp_path)

    def run(*arguments, code=0):
        done = cli(path, "-i", "bias=[7]", "--gap", 1, "--json", *arguments, code=code, cwd=tmp_path)
        return done.stderr if code else [json.loads(line) for line in done.stdout.splitlines()]

    return run


def array(output):
    return np.float32(output["data"]).reshape(output["shape"])


@pytest.mark.parametrize("sequences", [SEQUENCES, SEQUENCES[1:2], []], ids=["mixed", "empty", "none"])
def test_json_lists_come_back_as_lists(run, sequences):
    (result,) = run("-i", json.dumps([each.tolist() for each in sequences]))
    for item, x in zip(result["outputs"][0]["items"], sequences, strict=True):
        np.testing.assert_array_equal(array(item), alone(x), strict=True)


def test_several_files_each_get_their_results(run, tmp_path):
    np.savetxt(tmp_path / "a.csv", SEQUENCES[0], delimiter=",")
    np.save(tmp_path / "b.npy", SEQUENCES[1].astype(np.float64))
    (tmp_path / "c.json").write_text(json.dumps(SEQUENCES[2].tolist()))
    names = ["a.csv", "b.npy", "c.json"]
    for result, name, x in zip(run(*names, "-o", "out"), names, SEQUENCES, strict=True):
        assert result["file"] == name
        np.testing.assert_array_equal(
            np.load(tmp_path / "out" / name / "output_0.npy"), alone(x), strict=True
        )


@pytest.mark.parametrize(
    ("arrange", "flags"),
    [(np.concatenate, []), (padded, []), (lambda each: padded(each).swapaxes(0, 1), ["--time-major"])],
    ids=["ragged", "batch-major", "time-major"],
)
def test_one_tensor_with_lengths_comes_back_in_its_form(run, arrange, flags, tmp_path):
    np.save(tmp_path / "x.npy", arrange(SEQUENCES))
    np.save(tmp_path / "lengths.npy", np.int32([3, 0, 1]))
    for value, lengths in ("x=x.npy", "3,0,1"), (json.dumps(arrange(SEQUENCES).tolist()), "lengths.npy"):
        (result,) = run("-i", value, "--lengths", lengths, *flags)
        np.testing.assert_array_equal(array(result["outputs"][0]), arrange([alone(x) for x in SEQUENCES]))


def test_plain_rows_are_one_sequence(run):
    (result,) = run("-i", json.dumps(ROWS.tolist()))
    np.testing.assert_array_equal(array(result["outputs"][0]), alone(ROWS))


@pytest.mark.parametrize(
    ("arguments", "code", "fragment"),
    [
        ("-i rows.npy --lengths 3,2", 1, "the lengths add up to 5, but the batch has 4 rows"),
        ("-i padded.npy", 1, "needs --lengths"),
        ("-i padded.npy --time-major", 2, "--time-major needs --lengths"),
        ("rows.npy padded.npy", 1, "'rows.npy' is float32[4,2] and 'padded.npy' is float32[3,4,2]"),
        ("rows.npy rows.npy --lengths 4,4", 1, "not for several files"),
        ("rows.npy absent.npy", 1, "absent.npy"),
        ("-i [[[1,2]],[[3]]]", 1, "their rows must be alike"),
        ("-i [[1,2],[3]]", 1, "not of float32[2] and float32[1]"),
        ("", 1, "needs a batch"),
    ],
)
def test_a_bad_batch_is_explained(run, arguments, code, fragment, tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    np.save(tmp_path / "padded.npy", padded(SEQUENCES))
    assert fragment in run(*arguments.split(), code=code)
