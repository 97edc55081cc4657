"""Extreme sizes and settings give a result or an error, at a cost in proportion. Most are from fuzzing."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto

from harness import REFERENCE, Const, Model, cli, node, op, rand, subgraph, write_data_set

VAST = 2**40
FAR = 2**31 - 1


def empty(*shape, dtype=np.float32):
    return np.empty(shape, dtype)


def run_within_limits(model, folder, code=0):
    write_data_set(folder / "in", model.feeds)
    limits = "--limit", "total_bytes=8M", "--limit", "tensor_bytes=1M", "--threads", 1
    return cli(model.save(folder), "--data", folder / "in", *limits, code=code, timeout=30).stderr


def convolve(x, w, pads, strides, dilations):
    """Tap by tap, with no padded copy."""
    sizes, kernel = np.array(x.shape[2:]), np.array(w.shape[2:])
    before, after = np.reshape(pads, (2, -1))
    outputs = (before + sizes + after - (kernel - 1) * dilations - 1) // strides + 1
    y = np.zeros((len(x), len(w), *outputs), x.dtype)
    for output, tap in itertools.product(np.ndindex(*outputs), np.ndindex(*kernel)):
        at = np.multiply(output, strides) + np.multiply(tap, dilations) - before
        if np.all((at >= 0) & (at < sizes)):
            y[(..., *output)] += x[(..., *at)] @ w[(..., *tap)].T
    return y


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
@pytest.mark.parametrize(
    ("pads", "strides", "dilations"),
    [
        ([FAR] * 4, [FAR, FAR], [1, 1]),
        ([10**5] * 4, [1, 2], [10**5, 10**5]),
        ([1, 10**8, 1, 10**8 + 9], [1, 10**8 // 3], [2, 1]),
    ],
)
def test_a_convolution_does_not_pay_for_padding_that_it_skips(tmp_path, dtype, pads, strides, dilations):
    x, w = rand(2, 3, 4, 5, dtype=dtype), rand(5, 3, 3, 3, dtype=dtype)
    window = {"pads": pads, "strides": strides, "dilations": dilations}
    if dtype == np.uint8:
        model = op("ConvInteger", x, Const(w), np.uint8(7), **window)
        x, w = x.astype(np.int32) - 7, w.astype(np.int32)
    else:
        model = op("Conv", x, Const(w), **window)
    run_within_limits(model, tmp_path)
    model.check(convolve(x, w, **window), atol=1e-5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (op("SplitToSequence", empty(2**27, 0)), "strings and containers"),
        (op("StringConcat", np.full((200, 1), "a" * 999, object), np.full(200, "b", object)), "strings and"),
        (op("DFT", rand(1, 2, 1), np.int64(2**17 - 1)), "the plan's tables"),
    ],
)
def test_one_node_cannot_pass_the_limit_on_memory(tmp_path, model, message):
    refusal = run_within_limits(model, tmp_path, code=1)
    assert message in refusal and "the limit `total_bytes`" in refusal


def test_scan_does_not_visit_countless_empty_batches():
    body = subgraph("a x", "b", node("Add", "a x", "b"))
    state = empty(VAST, 0)
    scan = node("Scan", ["", "state", "xs"], "y", body=body, num_scan_inputs=1)
    Model([scan], {"state": state, "xs": empty(VAST, 0, 1)}, opset=8).check(state)


@pytest.mark.parametrize("name", ["Max", "Mean", "Sum", "Concat"])
def test_a_variadic_operator_needs_an_input(name):
    op(name, **({"axis": 0} if name == "Concat" else {})).refuses("at least one input")


def test_constant_strings_can_be_cast():
    op("Cast", Const(np.array(["1.5", "-2"], object)), to=TensorProto.FLOAT).check(np.float32([1.5, -2]))
    op("Cast", Const([3, 4]), to=TensorProto.STRING).check(np.array(["3", "4"], object))


def test_folding_checks_what_a_run_would():
    sizes = Const([4, 1, 4]), Const([2, 1, 1])
    op("Col2Im", Const(rand(1, 4, 10)), *sizes, pads=[2**24] * 6).refuses("too many to count")


def test_a_rewrite_takes_no_memory_for_channels_that_are_only_declared():
    nodes = [node("Conv", "x w", "c"), node("Add", "c k", "y")]
    values = {"x": rand(1, 1, 1), "w": rand(1, 1, 1), "k": Const(np.float32(2))}
    assert Model(nodes, values, dims={"w": f"{VAST},1,1"}).operators() == ["Conv", "Add"]


@pytest.mark.parametrize("group", [1, 2, 4])
def test_skipped_padding_holds_the_zero_point_in_any_grouping(group):
    window = {"pads": [200, 201, 202, 203], "strides": [100, 67], "dilations": [1, 2], "group": group}
    x, w = rand(1, 4, 4, 5, dtype=np.int8), Const(rand(4, 4 // group, 3, 3, dtype=np.int8))
    op("ConvInteger", x, w, np.int8(-9), **window).check(REFERENCE)
    op("Conv", rand(*x.shape), Const(rand(*w.value.shape)), **window).check(atol=1e-5)
