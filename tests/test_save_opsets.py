"""A node keeps its meaning in a later opset, or the error names it. Each case is judged in its own opset."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from saving import check_results, program, with_newer_node

from harness import ORT, REFERENCE, SYMBOLIC, Const, Model, node, op, rand, some, subgraph

X, IMAGE = rand(2, 3, 4), rand(1, 2, 4, 6)
EDGES = np.array([-np.inf, -1e300, -1, 0.5, 1e300, np.inf])
STATISTICS = [Const(rand(3, low=0.5, seed=seed)) for seed in range(4)]
NOTHING = Const(np.float32([]))
BOXES = np.float32([[0, 0, 3, 2]]), np.int64([0])


def scales(*numbers):
    return Const(np.float32(numbers))


def save_in(model, opset, folder, domain="", code=0):
    onnx.save(with_newer_node(model.proto, opset, domain), folder / "original.onnx")
    return program("run_builder", "save", folder / "original.onnx", folder / "model.onnx", code=code)


def declare_outputs(model, results):
    for output, result in zip(model.proto.graph.output, results, strict=True):
        kind = onnx.helper.np_dtype_to_tensor_dtype(result.dtype)
        output.type.CopyFrom(onnx.helper.make_tensor_type_proto(kind, [None] * result.ndim))


KEPT = [
    op("Add", X, rand(4), broadcast=1, opset=6),
    op("BatchNormalization", X, *STATISTICS, spatial=1, opset=7),
    op("Clip", X, min=-0.5, opset=6),
    op("Clip", X.astype(np.float16), min=-0.5, max=0.25, opset=6),
    op("DFT", rand(2, 4, 3, 1), opset=17),
    op("DFT", rand(2, 4, 3, 1), axis=2, opset=17),
    Model([node("Dropout", "x", "y mask", ratio=0.3)], {"x": X}, outputs="y", opset=7),
    op("GridSample", IMAGE, rand(1, 3, 3, 2), mode="bicubic", opset=16),
    op("Hardmax", X, opset=11),
    op("LogSoftmax", X, axis=0, opset=11),
    op("Softmax", X, opset=11, dims=SYMBOLIC),
    op("Softmax", rand(2, 3, 0), axis=-2, opset=11, dims=SYMBOLIC),
    op("Softmax", rand(2, 3), opset=7),
    op("MeanVarianceNormalization", IMAGE, opset=13),
    op("Pad", X, pads=[0, 1, 0, 0, 0, 2], value=1.5, opset=7),
    op("ReduceMean", X, axes=[0, -1], keepdims=0, opset=11),
    op("ReduceSum", X, axes=[1], opset=11),
    op("ReduceMax", X, opset=11),
    op("Resize", IMAGE, scales(1, 1, 1.5, 2.5), opset=10),
    op("Resize", IMAGE, scales(1, 1, 0.75, 0.4), opset=10),
    op("Resize", IMAGE, scales(1, 1, 1.5, 0.5), mode="linear", opset=10),
    op("Resize", IMAGE, NOTHING, NOTHING, Const([1, 2, 7, 5]), opset=11),
    op("RoiAlign", IMAGE, *BOXES, output_height=2, output_width=2, opset=10),
    op("Scatter", rand(3, 2), np.int64([[2, 0]]), rand(1, 2), opset=9),
    op("Slice", X, starts=[1, -3], ends=[2**63 - 1, -1], axes=[0, 2], opset=9),
    op("Split", X, axis=2, outputs=2, opset=11),
    op("Split", X, axis=1, split=[1, 2], outputs=2, opset=11),
    op("Squeeze", rand(1, 3, 1), axes=[-1], opset=11),
    op("Squeeze", rand(1, 3, 1), opset=11),
    op("TopK", X, k=2, outputs=2, opset=9),
    op("Unsqueeze", X, axes=[0, 4], opset=11),
    op("Upsample", IMAGE, scales=[1.0, 1.0, 1.5, 2.0], opset=7),
    op("Upsample", IMAGE, np.float32([1, 1, 2, 1.5]), mode="linear", opset=9),
]


def name_of(model):
    return f"{model.proto.graph.node[0].op_type}-{model.proto.opset_import[0].version}"


@pytest.mark.parametrize("model", KEPT, ids=name_of)
def test_a_node_keeps_its_meaning(model, tmp_path):
    own = model.proto.opset_import[0].version
    expected = (REFERENCE if name_of(model) == "Add-6" else ORT)(model.proto, model.feeds)
    declare_outputs(model, expected)
    for opset in some([each for each in (10, 11, 13) if each > own][:2] + [21]):
        save_in(model, opset, tmp_path)
        saved = check_results(tmp_path / "model.onnx", model.feeds, expected, rtol=1e-4, atol=1e-5)
        assert saved.opset_import[0].version in ((13, 14) if opset == 13 else (opset,))


def test_the_default_bounds_of_clip_stay_those_of_float32(tmp_path):
    model, largest = op("Clip", EDGES, opset=6), float(np.finfo(np.float32).max)
    declare_outputs(model, [EDGES])
    save_in(model, 21, tmp_path)
    check_results(tmp_path / "model.onnx", model.feeds, [EDGES.clip(-largest, largest)])


def test_nodes_in_subgraphs_are_restated_too(tmp_path):
    result = {"r": (TensorProto.FLOAT, None)}
    branches = {
        "then_branch": subgraph("", "r", node("Softmax", "x", "r"), **result),
        "else_branch": subgraph("", "x", x=result["r"]),
    }
    model = Model([node("If", "c", "y", **branches)], {"x": X, "c": np.array(True)}, opset=11)
    declare_outputs(model, [X])
    save_in(model, 21, tmp_path)
    check_results(tmp_path / "model.onnx", model.feeds, [np.exp(X) / np.exp(X).sum((1, 2), keepdims=True)])
    check_results(tmp_path / "model.onnx", model.feeds | {"c": np.array(False)}, [X])


@pytest.mark.parametrize(
    "model",
    [
        op("Add", X, rand(3), broadcast=1, axis=1, opset=6),
        op("Attention", IMAGE, IMAGE, IMAGE, rand(4, 1), opset=23),
        op("BatchNormalization", X, *STATISTICS, outputs=5, opset=9),
        op("Cast", X, to=TensorProto.FLOAT8E5M2FNUZ, opset=21),
        op("Dropout", X, outputs=2, opset=7),
        op("Erf", np.int32([1]), opset=9),
        op("GroupNormalization", rand(1, 4, 2), rand(2), rand(2), num_groups=2, opset=18),
        op("OneHot", [-1], Const(3), Const([0, 1]), opset=9),
        op("PRelu", X, rand(3), opset=6),
        op("Resize", IMAGE, scales(1, 1, 2, 0.5), opset=10),
        op(
            "Resize",
            IMAGE,
            NOTHING,
            scales(1, 1, 2, 2),
            coordinate_transformation_mode="tf_half_pixel_for_nn",
            opset=11,
        ),
        op("Selu", X, opset=1),
    ],
    ids=name_of,
)
def test_a_node_that_cannot_keep_its_meaning_is_named(model, tmp_path):
    (tmp_path / "model.onnx").write_text("old")
    message = save_in(model, 24, tmp_path, code=1).stderr
    assert f"{model.proto.graph.node[0].op_type} changed in opset" in message
    assert (tmp_path / "model.onnx").read_text() == "old"


def test_other_domains_are_held_to_their_changes(tmp_path):
    model = op("LabelEncoder", ["b"], classes_strings=["a", "b"], domain="ai.onnx.ml", opset=1)
    assert "LabelEncoder changed in opset 2" in save_in(model, 3, tmp_path, "ai.onnx.ml", code=1).stderr


@pytest.mark.parametrize("dtype", some([np.int8, np.uint16]))
@pytest.mark.parametrize(
    ("name", "reduce"),
    [
        ("ReduceSum", np.sum),
        ("ReduceProd", np.prod),
        ("ReduceMax", np.max),
        ("ReduceMin", np.min),
        ("ReduceMean", lambda x, axis: np.trunc(x.mean(axis)).astype(np.int64)),
        ("ReduceL1", lambda x, axis: np.abs(x).sum(axis)),
        ("ReduceL2", lambda x, axis: np.sqrt((x * x).sum(axis)).astype(np.int64)),
        ("ReduceSumSquare", lambda x, axis: (x * x).sum(axis)),
    ],
)
def test_a_reduction_of_small_integers_is_saved_with_casts(name, reduce, dtype, tmp_path):
    x = rand(3, 4, dtype=dtype, high=60, low=-60 if dtype == np.int8 else 0)
    model, expected = op(name, x, Const([1]), keepdims=0), [reduce(x.astype(np.int64), axis=1).astype(dtype)]
    declare_outputs(model, expected)
    np.testing.assert_array_equal(model.run()[0], expected[0])
    save_in(model, 21, tmp_path)
    check_results(tmp_path / "model.onnx", model.feeds, expected)


@pytest.mark.parametrize(("name", "limit"), [("ReduceMax", -32768), ("ReduceMin", 32767)])
def test_the_extreme_of_no_small_integers_stays_the_limit_of_their_type(name, limit, tmp_path):
    model = op(name, np.zeros((1, 0), np.int16), Const([1]), keepdims=0)
    declare_outputs(model, [np.int16([limit])])
    save_in(model, 21, tmp_path)
    check_results(tmp_path / "model.onnx", model.feeds, [np.int16([limit])])
