"""Each limit refuses by name before it takes the memory, and can be changed. Runs can be timed out."""

import json
import resource

import numpy as np
import pytest
from building import SANITIZED
from onnx import TensorProto, helper

from harness import Const, Model, cli, node, op, rand, subgraph, write_data_set

ONE = np.float32(1)


def cap_memory():
    if not SANITIZED:  # their shadow memory is far larger
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))


def run(model, folder, *flags, code=0):
    write_data_set(folder / "in", model.feeds)
    arguments = model.save(folder), "--data", folder / "in", "--threads", 2, *flags
    return cli(*arguments, code=code, preexec_fn=cap_memory).stderr


def chain(length):
    return Model([node("Neg", f"v{i}", f"v{i + 1}") for i in range(length)], {"v0": ONE})


def nested(depth):
    inner = node("Neg", "x", "y0")
    for level in range(depth):
        other = subgraph("", "z", node("Abs", "x", "z"))
        inner = node(
            "If", "c", f"y{level + 1}", then_branch=subgraph("", f"y{level}", inner), else_branch=other
        )
    return Model([inner], {"c": np.array(True), "x": ONE}, f"y{depth}")


def loop(turns, start, *nodes, stacked=""):
    body = subgraph("i go a", f"go b {stacked}", *nodes)
    return Model(
        [node("Loop", ["n", "", "x"], f"y {stacked and 'pile'}", body=body)],
        {"n": np.int64(turns), "x": start},
    )


def doubling(turns):
    return loop(turns, rand(1), node("Concat", "a a", "b", axis=0))


def piling(turns):
    return loop(turns, rand(1000), node("Neg", "a", "b"), node("Abs", "a", "c"), stacked="c")


def appending(turns):
    model = loop(turns, [rand(1000)], node("SequenceInsert", "a member", "b"))
    model.proto.graph.initializer.append(helper.make_tensor("member", TensorProto.FLOAT, [1000], [0] * 1000))
    return model


def product(size):
    nodes = [node("Expand", "x shape", "a"), node("MatMul", "a a", "b"), node("ReduceSum", "b", "y")]
    return Model(nodes, {"x": ONE, "shape": Const([size, size])})


def external_weights(count, size):
    model = op("Neg", ONE)
    for index in range(count):
        tensor = model.proto.graph.initializer.add(name=f"w{index}", data_type=TensorProto.UINT8, dims=[size])
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="absent.data")
    return model


def sparse_weights(count, size):
    model = op("Neg", ONE)
    for index in range(count):
        values = helper.make_tensor(f"w{index}", TensorProto.UINT8, [0], [])
        model.proto.graph.sparse_initializer.add(values=values, dims=[size])
    return model


def in_attributes(count):
    table = np.arange(count, dtype=np.float32)
    return op("LabelEncoder", [1.0], domain="ai.onnx.ml", opset=4, keys_tensor=table, values_tensor=table)


def many_parts(count):
    model = op("Neg", ONE)
    model.proto.graph.MergeFromString(b"\x6a\x00" * count)  # empty entries of value_info
    return model


@pytest.mark.parametrize(
    ("model", "limit", "too_little", "enough"),
    [
        (nested(5), "nesting", 4, 5),
        (chain(10), "nodes", 9, 10),
        (many_parts(70_000), "nodes", 1, 2000),
        (op("Add", rand(300), Const(rand(300))), "tensor_bytes", "1K", 1200),
        (op("Tile", rand(100), Const([3])), "tensor_bytes", 1199, 1200),
        (op("NonZero", rand(100)), "tensor_bytes", 799, 800),
        (doubling(10), "tensor_bytes", 4095, "4K"),
        (piling(10), "tensor_bytes", 39_999, 40_000),
        (op("Sum", ONE, Const(rand(200)), Const(rand(200))), "total_bytes", 1599, "1M"),
        (in_attributes(1000), "total_bytes", 7999, "1M"),
        (product(300), "total_bytes", "300K", "3M"),
        (appending(1000), "total_bytes", "1M", "1G"),
    ],
)
def test_a_limit_can_be_changed(tmp_path, model, limit, too_little, enough):
    assert f"the limit `{limit}`" in run(model, tmp_path, "--limit", f"{limit}={too_little}", code=1)
    run(model, tmp_path, "--limit", f"{limit}={enough}")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (op("ConstantOfShape", [2**17, 2**17]), "would take 68719476736 bytes, but the limit `tensor_bytes`"),
        (op("Range", 0, 2**40, 1), "the limit `tensor_bytes`"),
        (op("Pad", rand(2), [0, 2**40]), "the limit `tensor_bytes`"),
        (external_weights(20, 2**33), "the weights would take"),
        (sparse_weights(20, 2**28), "the sparse tensors would take 5368709120 bytes"),
    ],
)
def test_the_defaults_refuse_before_memory_runs_out(tmp_path, model, message):
    assert message in run(model, tmp_path, code=1)


def test_what_is_past_the_limit_of_folding_is_left_to_the_run():
    a = rand(40, 40)
    model = Model([node("MatMul", "a a", "b"), node("Mul", "b x", "y")], {"a": Const(a), "x": ONE})
    assert model.operators() == ["Mul"]
    assert len(model.operators("--limit", "folding_work=100K")) == 2
    np.testing.assert_allclose(model.run("--limit", "folding_work=100K")[0], a @ a, atol=1e-5)


def test_a_crowd_of_results_keeps_its_values_and_shares_its_room(tmp_path):
    """600 results stay alive, and between each two is one that does not."""
    count, x = 600, rand(4, 16)
    nodes = [node("Concat", [f"y{i + 1}" for i in range(count)], "y", axis=0)]
    for i in range(count):
        nodes += [node("Softmax", f"y{i}", f"t{i}"), node("MatMul", f"t{i} w", f"y{i + 1}")]
    model = Model(nodes, {"y0": x, "w": Const(rand(16, 16, low=-8, high=8) / 4)})
    model.check(atol=1e-4)
    timing = json.loads(cli("bench", model.save(tmp_path), "--seconds", 0, "--threads", 1, "--json").stdout)
    assert timing["arena_bytes"] < 1.2 * count * x.nbytes


@pytest.mark.parametrize(
    "model", [loop(2**62, ONE, node("Neg", "a", "b")), product(7000)], ids=["loop", "one step"]
)
def test_a_timeout_stops_a_run(tmp_path, model):
    assert "longer than its timeout of 0.02 s" in run(model, tmp_path, "--timeout", 0.02, code=1)


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("node=3", 2, "not one of the limits: nesting, nodes"),
        ("nodes=0", 2, "from 1 to"),
        ("nodes=", 2, "expected a whole"),
        ("nesting=257", 1, "at most 256"),
    ],
)
def test_a_bad_limit_is_refused(tmp_path, text, code, message):
    assert message in run(chain(1), tmp_path, "--limit", text, code=code)
