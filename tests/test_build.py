"""Models from the builder are standard, and mean the same to ONNX Runtime. test_builder.c tests the calls."""

import math

import numpy as np
import onnx
import pytest
from saving import check_results, checked, ports, program

from harness import ORT, ROOT, rand


@pytest.fixture
def built(tmp_path):
    def build(sample):
        program("run_builder", "build", sample, tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return build


def test_mixed_types_get_their_casts(built):
    data, half = np.uint8([[0, 51, 255], [200, 7, 50]]), np.float16([0.5, -2, 3])
    expected = [
        data / np.float32(255),
        half + np.float16(1.5),
        data.astype(np.int16) - data.astype(np.int8),
        np.where(data > 50, data, half),
        2**half,
        np.minimum(data, 40),
        data,
    ]
    model = check_results(built("promoted"), {"bytes": data, "half": half}, expected, rtol=1e-3)
    assert ports(model.graph.output)["scaled"] == ["N", 3]
    assert [(each.key, each.value) for each in model.metadata_props] == [("author", "nobody")]


def test_a_reduction_of_bytes_is_saved_with_casts(built):
    model = check_results(built("reduced"), {"x": np.int8([[100, 100], [1, -3]])}, [np.int8([-56, -2])])
    assert [each.op_type for each in model.graph.node] == ["Cast", "ReduceSum", "Cast"]


def test_old_forms_are_saved_as_the_opset_has_them(built):
    x = rand(2, 4)
    check_results(built("old_fashioned"), {"x": x}, [(x[:, :2] - x[:, 2:]).repeat(2, 0)[None, None]])


def test_later_operators_and_other_domains_bring_their_opsets(built):
    x = rand(3, 2)
    scaled = (x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * [1, 2] - [0.5, 0]) * [2, 3]
    gelu = scaled * (1 + np.vectorize(math.erf)(scaled / math.sqrt(2))) / 2
    model = check_results(built("mixed"), {"x": x}, [gelu.astype(np.float32)], rtol=1e-4, atol=1e-5)
    assert {each.domain: each.version for each in model.opset_import} == {
        "": 23,
        "ai.onnx.ml": 4,
        "com.microsoft": 1,
    }


@pytest.mark.parametrize("flip", [False, True])
def test_subgraphs_read_the_values_around_them(built, flip):
    feeds = {"x": rand(5), "turns": np.array(3), "flip": np.array(flip)}
    check_results(built("controlled"), feeds, [feeds["x"] * (-8 if flip else 8)])


def test_strings_and_containers_are_declared(built):
    words, nothing = ORT(checked(built("contained")), {"words": np.array(["a", "b"], object)})
    assert [each.tolist() for each in words] == [["a", "b"], ["a!", "b!"]] and nothing is None


def test_the_example_wraps_a_classifier(tmp_path):
    program("wrap_classifier", ROOT / "models/digits.onnx", tmp_path / "model.onnx")
    images = np.full((2, 28, 28, 1), 255, np.uint8)
    images[0, 5:23, 13:16] = images[1, 6:9, 7:21] = images[1, 6:23, 18:21] = 0
    pixels = (images.transpose(0, 3, 1, 2) / np.float32(255) - 0.5) / 0.5
    (scores,) = ORT(onnx.load(ROOT / "models/digits.onnx"), {"image": pixels})
    classes = np.argsort(-scores)[:, :3]
    best = [np.take_along_axis(scores, classes, 1), classes]
    model = check_results(tmp_path / "model.onnx", {"image": images}, best, rtol=1e-3)
    assert ports(model.graph.input) == {"image": ["batch", 28, 28, 1]}


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("promote_types uint64 int8 float16", "float16\n"),
        ("promote_types uint8 1.5", "float32\n"),
        ("residual_block", "it takes float32[rows,2], and maps [3, 4] to [6, 8]\n"),
        ("ragged_batch", "sequence 0: 1 3 5\nsequence 1:\nsequence 2: 10 30\n"),
    ],
)
def test_an_example_prints_what_it_should(command, output):
    assert program(*command.split()).stdout == output
