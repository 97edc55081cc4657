"""Control flow, sequences and optionals, in small graphs from tensors to tensors."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from ..cases import Case
from .make import Constant, Family, Size, floats, graph

PORT_TYPES = {"turn": TensorProto.INT64, "going": TensorProto.BOOL, "again": TensorProto.BOOL}


def node(name: str, inputs: str, outputs: str = "y", **attributes: Any) -> onnx.NodeProto:
    return helper.make_node(name, inputs.split(), outputs.split(), **attributes)


def body(inputs: str, outputs: str, *nodes: onnx.NodeProto) -> onnx.GraphProto:
    """A port is a float32 tensor, unless it is in PORT_TYPES or its name ends in "list"."""

    def port(name: str) -> onnx.ValueInfoProto:
        if name.endswith("list"):
            return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)
        shape: list[int] | None = [] if name in PORT_TYPES else None
        return helper.make_tensor_value_info(name, PORT_TYPES.get(name, TensorProto.FLOAT), shape)

    return helper.make_graph(nodes, "body", [*map(port, inputs.split())], [*map(port, outputs.split())])


def branch(size: Size) -> Case:
    then, otherwise = (body("", name, node(name, "x x", name)) for name in ("Add", "Mul"))
    choice = node("If", "which", then_branch=then, else_branch=otherwise)
    return graph([choice], {"which": np.array(True), "x": floats(*size.tokens)}, ["y"])


def loop(turns: int, state: tuple[int, ...], stacks: bool) -> Case:
    nodes = [node("Identity", "going", "again"), node("Add", "sum x", "next")]
    nodes += [node("Neg", "next", "slice")] * stacks
    turn = body("turn going sum", "again next" + " slice" * stacks, *nodes)
    outputs = ["y", "slices"][: 1 + stacks]
    given = {"turns": np.array(turns), "start": np.array(True), "x": floats(*state)}
    return graph([node("Loop", "turns start x", " ".join(outputs), body=turn)], dict(given), outputs)


def scan(axis: int, size: Size) -> Case:
    turns, batch, features = size((16, 1, 16), (256, 8, 256))
    turn = body("sum row", "next slice", node("Add", "sum row", "next"), node("Neg", "next", "slice"))
    axes = {"scan_input_axes": [axis], "scan_output_axes": [axis]}
    x = floats(*((batch, turns) if axis else (turns, batch)), features)
    only = node("Scan", "start x", "y slices", body=turn, num_scan_inputs=1, **axes)
    return graph([only], {"start": floats(batch, features), "x": x}, ["y", "slices"])


def append_in_loop(size: Size) -> Case:
    nodes = [node("Identity", "going", "again"), node("SequenceInsert", "list x", "next_list")]
    turn = body("turn going list", "again next_list", *nodes)
    nodes = [node("SequenceEmpty", "", "none"), node("Loop", "turns start none", "all", body=turn)]
    nodes.append(node("ConcatFromSequence", "all", axis=0, new_axis=1))
    return graph(nodes, {"turns": np.array(size(8, 256)), "start": np.array(True), "x": floats(768)}, ["y"])


def on_tokens(nodes: Sequence[onnx.NodeProto], size: Size) -> Case:
    given = {"x": floats(*size.tokens), "one": Constant(1), "part": Constant(size.tokens[1] // 8)}
    read = {name for each in nodes for name in each.input}
    return graph(nodes, {name: value for name, value in given.items() if name in read}, ["y"])


CONSTRUCT = node("SequenceConstruct", "x x x", "list")
SPLIT = node("SplitToSequence", "x part", "list", axis=1)
JOIN = node("ConcatFromSequence", "changed", axis=1)
ON_TOKENS = {
    "SequenceConstruct": [CONSTRUCT, node("SequenceAt", "list one")],
    "SequenceAt": [SPLIT, node("SequenceAt", "list one")],
    "SequenceLength": [SPLIT, node("SequenceLength", "list")],
    "SequenceInsert": [SPLIT, node("SequenceInsert", "list x one", "changed"), JOIN],
    "SequenceErase": [SPLIT, node("SequenceErase", "list one", "changed"), JOIN],
    "SequenceMap": [
        SPLIT,
        node("SequenceMap", "list", "changed", body=body("a", "b", node("Neg", "a", "b"))),
        JOIN,
    ],
    "SplitToSequence": [node("SplitToSequence", "x", "changed", axis=1), JOIN],
    "ConcatFromSequence": [CONSTRUCT, node("ConcatFromSequence", "list", axis=-1, new_axis=1)],
    "Optional": [node("Optional", "x", "maybe"), node("OptionalGetElement", "maybe")],
    "OptionalGetElement": [node("OptionalGetElement", "x")],
    "OptionalHasElement": [node("Optional", "x", "maybe"), node("OptionalHasElement", "maybe")],
}

CASES: Family = {
    "If": branch,
    "Loop/turns": lambda size: loop(size(8, 1000), (16,), stacks=False),
    "Loop/state": lambda size: loop(8, size.tokens, stacks=False),
    "Loop/stacking": lambda size: loop(size(8, 256), size((16,), (8, 256)), stacks=True),
    "Scan": partial(scan, 0),
    "Scan/batch_major": partial(scan, 1),
    "SequenceEmpty": append_in_loop,
    **{name: partial(on_tokens, nodes) for name, nodes in ON_TOKENS.items()},
}
