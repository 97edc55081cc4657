"""Generators for control flow."""

import numpy as np
from onnx import TensorProto, helper

from differential.draw import (
    Draw,
    chance,
    draw_axis,
    draw_opset,
    draw_shape,
    draw_size,
    draw_type,
    draw_values,
    integer,
    pick,
)
from harness import ORT, Model, node, subgraph

ARITHMETIC = [np.float32, np.float64, np.int32, np.int64]


def typed(dtype, names):
    """Declarations with no shape, which ONNX Runtime needs for a subgraph's inputs and outputs."""
    return dict.fromkeys(names.split(), (helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), None))


def draw_change(rng, source, other, result):
    """A node that makes `result` from two values that differ in their first axis at most."""
    return pick(
        rng,
        [
            node("Identity", source, result),
            node("Identity", other, result),
            node("Concat", [source, other], result, axis=0),
        ],
    )


def draw_pair(rng, opset):
    """Of a type that both Concat and control flow take."""
    dtype = draw_type(rng, "Concat", opset if opset >= 16 else min(opset, 11))
    shape = draw_shape(rng, max_rank=2)
    return dtype, {name: draw_values(rng, [draw_size(rng), *shape], dtype) for name in "xz"}


def draw_if(rng):
    opset = draw_opset(rng, "If")
    dtype, values = draw_pair(rng, opset)

    def choice(output, depth):
        condition = f"{output}_condition"
        values[condition] = draw_values(rng, pick(rng, [[], [1]]), bool)
        branches = {}
        for side in "then", "else":
            result = f"{output}_{side}"
            inner = choice(result, depth - 1) if depth and chance(rng) else draw_change(rng, "x", "z", result)
            branches[f"{side}_branch"] = subgraph("", result, inner, **typed(dtype, result))
        return node("If", condition, output, **branches)

    return Draw(Model([choice("y", 2)], values, opset=opset))


def draw_loop(rng):
    """Two carried values that may grow or swap, and scan outputs of the turn's number and an outer value."""
    opset = draw_opset(rng, "Loop", low=9)
    dtype, values = draw_pair(rng, opset)
    values |= {
        "n": np.array(integer(rng, -1, 5)),
        "c": np.array(chance(rng, 0.9)),
        "stop": np.array(integer(rng, 0, 5)),
    }
    limit = pick(rng, ["n", ""])
    nodes = [
        node("Identity", "go", "more") if limit and chance(rng) else node("Less", "i stop", "more"),
        draw_change(rng, "a", "b", "p"),
        draw_change(rng, "b", pick(rng, "ax"), "q"),
        node("Identity", "i", "turn"),
        node("Identity", "z", "outer"),
    ]
    declared = typed(dtype, "a b p q outer") | dict.fromkeys(["i", "turn"], (TensorProto.INT64, []))
    declared |= dict.fromkeys(["go", "more"], (TensorProto.BOOL, []))
    # With no turn, the specification does not say what size an unknown axis has. ONNX Runtime loses
    # the strings of an outer value once it has stacked them.
    turns = values["c"] and (not limit or values["n"] > 0)
    scanned = ["turn", "outer"] if turns and dtype.kind != "O" else ["turn"]
    body = subgraph("i go a b", ["more", "p", "q", *scanned], *nodes, **declared)
    loop = node("Loop", [limit, "c", "x", "z"], [f"y{index}" for index in range(2 + len(scanned))], body=body)
    reason = "onnx.reference joins scan outputs along their first axis, and does not stack them"
    return Draw(Model([loop], values, opset=opset), trust=(ORT,), reason=reason)


def draw_scan(rng):
    """A running sum of several scan inputs."""
    opset, dtype = draw_opset(rng, "Scan", low=9), pick(rng, ARITHMETIC)
    shape, length, count = draw_shape(rng, max_rank=3), draw_size(rng, empty=False), integer(rng, 1, 3)
    axes = [draw_axis(rng, len(shape) + 1, negative=opset >= 11) for _ in range(count + 1)]
    directions = [integer(rng, 0, 1) for _ in axes]
    values = {"start": draw_values(rng, shape, dtype)}
    for index in range(count):
        values[f"x{index}"] = np.moveaxis(draw_values(rng, [length, *shape], dtype), 0, axes[index]).copy()
    nodes = [node("Add", f"s{index} e{index}", f"s{index + 1}") for index in range(count)]
    inputs, outputs = " ".join(["s0", *(f"e{index}" for index in range(count))]), f"s{count} copy"
    body = subgraph(
        inputs, outputs, *nodes, node("Identity", f"s{count}", "copy"), **typed(dtype, f"{inputs} {outputs}")
    )
    scan = node(
        "Scan",
        values,
        "last all",
        body=body,
        num_scan_inputs=count,
        scan_input_axes=axes[:-1],
        scan_input_directions=directions[:-1],
        scan_output_axes=axes[-1:],
        scan_output_directions=directions[-1:],
    )
    return Draw(
        Model([scan], values, opset=opset),
        atol=1e-5,
        trust=(ORT,),
        reason="onnx.reference refuses other axes and directions",
    )


def draw_batched_scan(rng):
    dtype, shape = pick(rng, ARITHMETIC), draw_shape(rng, min_rank=1, max_rank=2)
    batches, longest = draw_size(rng, empty=False), draw_size(rng, empty=False)
    values = {
        "start": draw_values(rng, [batches, *shape], dtype),
        "x": draw_values(rng, [batches, longest, *shape], dtype),
    }
    if chance(rng):
        values["lengths"] = rng.integers(1, longest + 1, batches)
    declared = dict.fromkeys("setu", (helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
    body = subgraph("s e", "t u", node("Add", "s e", "t"), node("Identity", "t", "u"), **declared)
    inputs = ["lengths" * ("lengths" in values), "start", "x"]
    scan = node("Scan", inputs, "last all", body=body, num_scan_inputs=1, directions=[integer(rng, 0, 1)])
    return Draw(
        Model([scan], values, opset=8), atol=1e-5, trust=(ORT,), reason="onnx.reference has no batches"
    )


def draw_sequence_map(rng):
    dtype, count, shape = (
        draw_type(rng, "SequenceConstruct", 11),
        integer(rng, 1, 4),
        draw_shape(rng, max_rank=2),
    )
    first, second = (
        [draw_values(rng, [draw_size(rng), *shape], dtype) for _ in range(count)] for _ in range(2)
    )
    nodes = [draw_change(rng, "a", "b", "p"), draw_change(rng, "b", "a", "q")]
    body = subgraph("a b", "p q", *nodes, **typed(dtype, "a b p q"))
    values = {"x": first, "z": second if chance(rng) else second[0]}
    return Draw(Model([node("SequenceMap", "x z", "y0 y1", body=body)], values, opset=17))


GENERATORS = [draw_if, draw_loop, draw_scan, draw_batched_scan, draw_sequence_map]
