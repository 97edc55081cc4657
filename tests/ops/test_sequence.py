"""Sequences and optionals."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import UNRANKED, Const, Maybe, Model, node, op, rand, subgraph

A, B, C, D = rand(2, 3), rand(1, 3), rand(0, 3), rand(4)
MEMBERS = [A, B, C]


def fact(model):
    return model.info()["outputs"][0]["fact"]


@pytest.mark.parametrize("position", range(-3, 3))
def test_positions_count_from_either_end(position):
    rest = list(MEMBERS)
    op("SequenceAt", MEMBERS, np.int32(position)).check(rest.pop(position))
    op("SequenceErase", MEMBERS, position).check(rest)
    op("SequenceInsert", MEMBERS, D, position).check([*MEMBERS[:position], D, *MEMBERS[position:]])


def test_the_default_position_is_the_back():
    op("SequenceInsert", MEMBERS, D).check([A, B, C, D])
    op("SequenceErase", MEMBERS).check([A, B])
    op("SequenceLength", MEMBERS).check(3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (op("SequenceAt", MEMBERS, 3), "position 3 is out of range"),
        (op("SequenceAt", MEMBERS, -(2**63)), "out of range"),
        (op("SequenceAt", MEMBERS, [0, 1]), "must be 1"),
        (op("SequenceErase", MEMBERS, -4), "out of range"),
        (op("SequenceInsert", MEMBERS, D, 4), "out of range"),
        (op("SequenceInsert", MEMBERS, 1), "one type"),
        (op("SequenceInsert", MEMBERS, MEMBERS), "must be a tensor"),
        (op("SequenceLength", A), "must be a sequence"),
        (op("SequenceLength", [{1: 1.0}]), "holds maps"),
        (op("SequenceConstruct"), "at least one input"),
        (op("SequenceEmpty", dtype=99), "no element type"),
        (Model([node("SequenceEmpty", "", "e"), node("SequenceErase", "e", "y")], {}), "length 0"),
        (Model([node("SequenceEmpty", "", "e"), node("ConcatFromSequence", "e", "y", axis=0)], {}), "empty"),
        (op("ConcatFromSequence", MEMBERS, axis=1), "do not fit"),
        (op("ConcatFromSequence", [A, D], axis=1), "do not fit"),
        (op("ConcatFromSequence", MEMBERS, axis=0, new_axis=1), "do not fit"),
        (op("ConcatFromSequence", MEMBERS, axis=2), "out of range"),
        (op("ConcatFromSequence", [np.zeros([1] * 12)], axis=0, new_axis=1), "limit"),
        (op("SplitToSequence", A, 0), "must be positive"),
        (op("SplitToSequence", A, [3, -1]), "add up to 2"),
        (op("SplitToSequence", A, [-1, 3]), "negative"),
        (op("SplitToSequence", A, [[2]]), "rank 2"),
        (op("OptionalGetElement", Maybe(None, like=A)), "holds nothing"),
        (op("Optional"), "'type'"),
    ],
)
def test_refusals(model, message):
    model.refuses(message)


@pytest.mark.parametrize("op_type", ["Neg", "Shape", "RandomNormalLike"])
def test_an_operator_on_tensors_refuses_containers(op_type):
    op(op_type, MEMBERS).refuses("must be a tensor, but is sequence<float32")
    op(op_type, Maybe(None, like=A)).refuses("must be a tensor, but holds nothing")


def test_sequences_that_share_members_stay_apart():
    nodes = [
        node("SequenceConstruct", "a", "one"),
        node("SequenceInsert", "one b", "base"),
        node("SequenceInsert", "base c", "back"),
        node("SequenceInsert", "base d", "other_back"),
        node("SequenceInsert", "base c zero", "front"),
        node("SequenceInsert", "base d zero", "other_front"),
        node("SequenceErase", "base", "popped"),
        node("SequenceInsert", "popped d", "replaced"),
        node("SequenceErase", "base zero", "shifted"),
        node("SequenceInsert", "shifted d zero", "new_head"),
    ]
    outputs = "base back other_back front other_front replaced new_head"
    model = Model(nodes, {"a": A, "b": B, "c": C, "d": D, "zero": Const(0)}, outputs)
    model.check([A, B], [A, B, C], [A, B, D], [C, A, B], [D, A, B], [A, D], [D, B])


@pytest.mark.parametrize(
    ("split", "attributes", "parts", "inferred"),
    [
        (None, {}, [A[:1], A[1:]], "[1,3]"),
        (None, {"axis": -1, "keepdims": 0}, list(A.T), "[2]"),
        (Const(2), {"axis": 1, "keepdims": 0}, [A[:, :2], A[:, 2:]], "[2,?]"),
        (Const(2**62), {}, [A], "[2,3]"),
        (Const([1, 1]), {}, [A[:1], A[1:]], "[1,3]"),
        (np.int32([1, 0, 2]), {"axis": 1}, [A[:, :1], A[:, :0], A[:, 1:]], "[2,?]"),
    ],
)
def test_split(split, attributes, parts, inferred):
    assert fact(op("SplitToSequence", A, split, **attributes).check(parts)) == f"sequence<float32{inferred}>"


def test_concat_joins_or_stacks():
    model = op("ConcatFromSequence", MEMBERS, axis=-2, dims="?,3").check(np.vstack(MEMBERS))
    assert fact(model) == "float32[?,3]"
    model = op("ConcatFromSequence", [A, -A], axis=-1, new_axis=1, dims="2,3").check(np.stack([A, -A], -1))
    assert fact(model) == "float32[2,3,?]"


def test_strings_survive_splitting_and_joining():
    words = np.array([["a", "bc"], ["", "def"]], object)
    nodes = [node("SplitToSequence", "x", "s", axis=1), node("ConcatFromSequence", "s", "y", axis=0)]
    Model(nodes, {"x": words}).check(words.T.reshape(4, 1))


def test_a_sequence_has_the_shape_that_its_members_share():
    assert fact(op("SequenceConstruct", A, B).check([A, B])) == "sequence<float32[?,3]>"
    assert fact(op("SequenceInsert", [A], D, dims={"x0": "2,3"})) == "sequence<float32>"
    assert fact(op("SequenceEmpty", dtype=TensorProto.INT8).check([])) == "sequence<int8>"


def test_taking_a_member_says_nothing_of_the_others():
    nodes = [node("SequenceAt", "s i", "m"), node("Transpose", "m", "y", perm=[1, 0])]
    model = Model(nodes, {"s": [A, D], "i": 0}, dims={"s": UNRANKED}).check(A.T)
    assert model.shapes()["s"] is None


@pytest.mark.parametrize("held", [A, MEMBERS])
def test_optionals(held):
    op("OptionalHasElement", Maybe(held)).check(True, sets=[({"x0": Maybe(None)}, [False])])
    op("OptionalGetElement", Maybe(held)).check(held)
    assert fact(op("Optional", held).check(Maybe(held))).startswith("optional<")


def test_a_member_keeps_the_value_of_its_turn():
    nodes = [node("Add", "v v", "w"), node("SequenceInsert", "list w", "more")]
    nodes.append(node("SequenceInsert", "more x", "most"))
    body = subgraph("i go v list", "go w most", *nodes)
    nodes = [node("SequenceEmpty", "", "none"), node("Loop", ["n", "", "x", "none"], "last all", body=body)]
    nodes.append(node("ConcatFromSequence", "all", "y", axis=0))
    Model(nodes, {"n": 3, "x": A}, "y").check(np.concatenate([2 * A, A, 4 * A, A, 8 * A, A]))


def test_an_empty_optional_has_the_type_of_its_attribute():
    model = op("Optional", type=helper.make_tensor_type_proto(TensorProto.INT32, [2])).check(Maybe(None))
    assert fact(model) == "optional<int32[2]>"
