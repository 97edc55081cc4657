"""Shape inference, as `onnx-run info` shows it. The algebra of facts is in test_facts.c."""

import json
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import BINARY, ROOT, UNRANKED, Const, Model, cli, node, op, rand, some, subgraph
from suites import BACKEND_CASES

X = rand(2, 3, 4)


def declare(model, **shapes):
    """Declares float32 values, in value_info or among the outputs."""
    graph = model.proto.graph
    for name, shape in shapes.items():
        place = next((each for each in graph.output if each.name == name), None) or graph.value_info.add()
        place.CopyFrom(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    return model


def text(shape):
    return UNRANKED if shape is None else ",".join("?" if dim is None else str(dim) for dim in shape)


def inferred(name, declared, *others, **attributes):
    """One node. Its first input has only a declaration, as nothing is run."""
    return op(name, rand(1), *others, dims={"x0": declared}, **attributes)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (inferred("Flatten", "N,S,4", axis=2), "N*S,4"),
        (inferred("Reshape", "N,S,6", Const([0, -1, 2])), "N,3*S,2"),
        (inferred("MaxPool", "N,1,H", kernel_shape=[3], strides=[2], pads=[1, 1]), "N,1,(H+1)/2"),
        (inferred("Slice", "S", Const([0]), Const([512])), "min(S,512)"),
        (op("Concat", X, X, axis=1, dims={"x0": "N,past,4", "x1": "N,S,4"}), "N,past+S,4"),
        (op("Add", X, X, dims={"x0": "N,1,?", "x1": "S,4"}), "N,S,4"),
        (op("Add", X, X, dims={"x0": "N", "x1": "S"}), "?"),
        (inferred("Squeeze", "2,N,4", [1]), "2,4"),
        (inferred("Squeeze", "M,N,4", [1]), "?,?"),
        (inferred("Squeeze", "2,N,4"), UNRANKED),
        (inferred("Split", "0", [0, 0], outputs=2), "0"),
        (inferred("Gemm", UNRANKED, Const(rand(7, 3))), "?,3"),
    ],
    ids=lambda each: each if isinstance(each, str) else each.proto.graph.node[0].op_type,
)
def test_forwards(model, shape):
    assert text(model.shapes()["y0"]) == shape


@pytest.mark.parametrize(
    ("model", "output", "shape"),
    [
        (inferred("MatMul", "N,?", Const(rand(7, 3))), None, "N,7"),
        (inferred("MatMul", "N,K", Const(rand(7, 3))), None, "N,7"),
        (inferred("MatMul", UNRANKED, Const(rand(7, 3))), [2, 5, 3], "2,5,7"),
        (inferred("Gemm", UNRANKED, Const(rand(7, 3)), transA=1), [5, 3], "7,5"),
        (inferred("Conv", UNRANKED, Const(rand(8, 3, 2, 2))), [5, 8, None, None], "5,3,?,?"),
        (inferred("Concat", "?,?", Const(rand(2, 7)), axis=0), None, "?,7"),
        (inferred("Concat", UNRANKED, Const(rand(2, 7)), axis=0), [5, 7], "3,7"),
        (inferred("Squeeze", UNRANKED, Const([1])), [5, 7], "5,1,7"),
        (inferred("Unsqueeze", UNRANKED, Const([0, -1])), [1, 5, 1], "5"),
        (inferred("Gather", UNRANKED, Const([[0, 0]]), axis=1), [5, 1, 2, 7], "5,?,7"),
        (inferred("Flatten", "?,2,?"), [5, 14], "5,2,7"),
        (inferred("Reshape", "?,4", Const([2, 6])), None, "3,4"),
        (inferred("Transpose", UNRANKED, perm=[2, 0, 1]), [7, 5, 6], "5,6,7"),
        (inferred("ReduceSum", UNRANKED, Const([0, 2]), keepdims=0), [5], "?,5,?"),
        (inferred("ReduceSum", UNRANKED, keepdims=0, noop_with_empty_axes=1), [5], "5"),
        (inferred("Softmax", UNRANKED), [5, 7], "5,7"),
        (inferred("Add", "?", Const(rand(1))), [4], "4"),
        # Only what must hold: each of these inputs may be 1, or have any rank.
        (inferred("Add", "?", Const(rand(4))), [4], "?"),
        (inferred("Add", "N", Const(rand(4))), [4], "N"),
        (inferred("Add", UNRANKED, Const(rand(4))), [4], UNRANKED),
        (inferred("ReduceSum", UNRANKED, keepdims=0), [], UNRANKED),
    ],
    ids=lambda each: each.proto.graph.node[0].op_type if isinstance(each, Model) else str(each),
)
def test_backwards(model, output, shape):
    assert text(declare(model, y0=output).shapes("--strict")["x0"]) == shape


def test_what_one_reader_learns_reaches_the_others():
    nodes = [node("Neg", "x", "early"), node("Transpose", "x", "t"), node("MatMul", "t w", "y")]
    for dims in "?,N", "K,N":
        assert Model(nodes, {"x": rand(7, 2), "w": Const(rand(7, 3))}, dims=dims).shapes()["early"] == [
            7,
            "N",
        ]


def test_a_chain_of_shape_arithmetic_resolves():
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape zero", "n"),
        node("Gather", "shape one", "s"),
        node("Mul", "n s", "rows"),
        node("Concat", "rows rest", "target", axis=0),
        node("Reshape", "x target", "y"),
    ]
    model = Model(
        nodes, {"x": X, "zero": Const([0]), "one": Const([1]), "rest": Const([-1, 2])}, dims="N,S,4"
    )
    assert model.shapes()["y"] == ["N*S", 2, 2]
    assert model.shapes("--dim", "N=5")["y"] == ["5*S", 2, 2]
    assert model.shapes("--shape", "x=5,3,8")["y"] == [15, 4, 2]


def test_the_first_member_of_a_sequence_sets_its_shape():
    nodes = [
        node("SequenceEmpty", "", "none"),
        node("SequenceInsert", "none a", "one"),
        node("SequenceInsert", "one b", "two"),
    ]
    shapes = Model(nodes, {"a": rand(2, 3), "b": rand(5, 3)}).shapes()
    assert (shapes["one"], shapes["two"]) == ([2, 3], [None, 3])


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (op("Relu", X, dims="?,3,4"), "it follows from 'x0': its declaration leaves it open"),
        (op("Reshape", X, [4, 6]), "elements that are known only in a run"),
        (op("Add", X, X, dims={"x0": "N", "x1": "S"}), "either of which may be 1"),
        (op("Squeeze", X, dims="N,3,4"), "no axes are given"),
    ],
)
def test_what_stays_dyn_has_a_reason(model, reason):
    assert reason in model.info()["outputs"][0]["why_dyn"]


def test_what_stays_dyn_is_checked_in_the_run():
    model = op("Add", rand(3), Const(rand(4)), dims="?")
    assert model.shapes("--strict")["y0"] == [4]
    model.refuses("sizes 3 and 4 do not broadcast")


def two_layers(width=5, dims="N,3"):
    nodes = [
        node("MatMul", "x w1", "h", name="first"),
        node("Relu", "h", "a", name="gate"),
        node("MatMul", "a w2", "y", name="second"),
    ]
    return Model(nodes, {"x": rand(2, 3), "w1": Const(rand(3, 5)), "w2": Const(rand(width, 2))}, dims=dims)


def test_a_contradiction_names_the_node_both_facts_and_their_origins(tmp_path):
    assert cli("info", two_layers(width=6).save(tmp_path), code=1).stderr.splitlines() == [
        "onnx-run: node 'second' (MatMul): axis 1 of input 0 is 5 and axis 0 of input 1 is 6, "
        "but they must be equal",
        "  input 0, 'a', is float32[N,5], from node 'gate' (Relu)",
        "    the 5 on axis 1 comes from the constant 'w1'",
        "  input 1, 'w2', is float32[6,2]",
        "    the 6 on axis 0 comes from the constant 'w2'",
    ]


@pytest.mark.parametrize(
    ("model", "fragments"),
    [
        (two_layers(dims="N,4"), ["'first'", "the 4 on axis 1 comes from the declaration of input 'x'"]),
        (op("Add", X, X.astype(np.int32)), ["int32", "float32", "its type comes from the declaration of"]),
        (op("Sqrt", np.int32([1])), ["input 0 is int32", "opset 21", "float32"]),
        (op("Gemm", X, X), ["has rank 3, but must have rank 2", "its rank comes from"]),
        (
            Model(
                [node("MatMul", "x v", "p", name="binder"), node("MatMul", "x w", "q", name="victim")],
                {"x": rand(3), "v": Const(rand(3)), "w": Const(rand(4))},
                dims="K",
            ),
            ["node 'victim'", "the 3 on axis 0 comes from node 'binder'"],
        ),
    ],
)
def test_what_cannot_run_is_rejected_at_load(model, fragments, tmp_path):
    message = cli("info", model.save(tmp_path), code=1).stderr
    assert [each for each in fragments if each not in message] == [], message


@pytest.mark.parametrize(
    ("declared", "warning"),
    [
        ({"h": [None, 9]}, "'h' is declared as float32[?,9], but is float32[N,5]"),
        ({"a": [5]}, "'a' is declared as float32[5], but is float32[N,5]"),
        ({"y": [1, 7]}, "'y' is declared as float32[1,7], but is float32[N,2]"),
    ],
)
def test_the_computed_shape_wins_over_a_false_declaration(declared, warning, tmp_path):
    expected, model = two_layers().run(), declare(two_layers(), **declared)
    assert model.info()["warnings"] == [warning]
    assert model.shapes()["y"] == ["N", 2]
    assert warning in cli("info", model.save(tmp_path), "--strict", code=1).stderr
    model.check(*expected)


def test_a_declaration_that_contradicts_a_later_node_is_dropped():
    nodes = [node("Relu", "x", "t"), node("Add", "t w", "y")]
    model = declare(Model(nodes, {"x": rand(4), "w": Const(rand(4))}, dims="?"), t=[3])
    (warning,) = model.info()["warnings"]
    assert "which leads to a contradiction at the Add" in warning
    assert model.shapes()["x"] == [None]


def test_declared_symbols_are_labels_that_never_bind():
    model = declare(two_layers(), h=["size", "size"], y=[1, "size"])
    assert model.shapes("--strict") == two_layers().shapes()


def test_inputs_may_use_one_name_for_different_sizes():
    model = op("Concat", rand(3, 2), Const(rand(1, 2)), axis=0, dims="size,size")
    model.check(np.concatenate([rand(3, 2), rand(1, 2)]))


def test_an_unverified_declaration_decides_no_rewrite_and_no_buffer():
    nodes = [node("Relu", "x", "t"), node("Shape", "t", "shape"), node("Reshape", "t flat", "y")]
    model = declare(Model(nodes, {"x": X, "flat": Const([-1])}, dims=UNRANKED), t=[2], y=[2])
    assert model.shapes("--strict")["x"] == [2]
    model.check(X.shape, np.maximum(X, 0).ravel())


def test_the_drawing_has_shapes_on_its_edges_and_frames_around_subgraphs(tmp_path):
    branch = subgraph("", "t", node("Neg", "x", "t"))
    nodes = [node("If", "c", "y", then_branch=branch, else_branch=branch)]
    drawing = cli(
        "info", Model(nodes, {"x": X, "c": True}, dims={"x": "N,3,4"}).save(tmp_path), "--dot"
    ).stdout
    assert drawing.count('[label=" float32[N,3,4]"]') == 3 and drawing.count("subgraph cluster") == 2


@pytest.mark.download
def test_minilm_has_no_dyn_dimension():
    from huggingface_hub import hf_hub_download

    info = json.loads(
        cli("info", hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), "--json").stdout
    )
    assert [each["name"] for each in info["values"] if each["shape"] is None or None in each["shape"]] == []
    assert info["outputs"][0]["shape"] == ["batch_size", "sequence_length", 384]


@pytest.mark.parametrize("flags", [[], ["--symbolic"]], ids=str)
def test_the_backend_cases_resolve_all_that_the_peers_do(flags):
    command = [sys.executable, ROOT / "tools/compare_inference.py", "--program", BINARY, *flags]
    done = subprocess.run([*command, *some(list(BACKEND_CASES.values()), 12)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
