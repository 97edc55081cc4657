"""Generators for the operators on sequences and optionals."""

import numpy as np

from differential.draw import (
    Draw,
    chance,
    draw_axis,
    draw_opset,
    draw_shape,
    draw_size,
    draw_tensor,
    draw_type,
    draw_values,
    integer,
    pick,
)
from harness import Maybe, Model, node, op


def draw_edits(rng):
    """Inserts into and erases from sequences that share members, and reads them all at the end."""
    dtype = draw_type(rng, "SequenceConstruct", 11)
    values = {f"x{index}": draw_values(rng, draw_shape(rng, max_rank=2), dtype) for index in range(4)}
    tensors = list(values)
    sequences = [tensors[: integer(rng, 1, 3)]]
    nodes = [node("SequenceConstruct", sequences[0], "s0")]
    for step in range(1, integer(rng, 2, 10)):
        source = integer(rng, max(step - 3, 0), step - 1)
        members = list(sequences[source])
        inserts = len(members) == 1 or chance(rng, 0.7)
        last = len(members) - (not inserts)
        position = pick(rng, [0, last, integer(rng, -len(members), last)])
        inputs = [f"s{source}", *[pick(rng, tensors)] * inserts]
        if inserts:
            members.insert(position, inputs[1])
        else:
            members.pop(position)
        if position != last or chance(rng):
            values[f"p{step}"] = np.array(position, pick(rng, [np.int32, np.int64]))
            inputs.append(f"p{step}")
        nodes.append(node("SequenceInsert" if inserts else "SequenceErase", inputs, f"s{step}"))
        sequences.append(members)
    values["at"] = np.array(integer(rng, -len(members), len(members) - 1))
    nodes += [node("SequenceAt", f"s{step} at", "member"), node("SequenceLength", f"s{step}", "length")]
    outputs = [*(f"s{index}" for index in range(step + 1)), "member", "length"]
    expected = [[values[name] for name in each] for each in sequences]
    expected += [expected[-1][values["at"]], np.array(len(members))]
    reason = "onnx.reference inserts at the front when the position is the length"
    return Draw(Model(nodes, values, outputs, opset=11), oracle=expected, reason=reason)


def draw_split(rng):
    opset, x = draw_tensor(rng, "SplitToSequence", min_rank=1)
    axis = draw_axis(rng, x.ndim)
    length = x.shape[axis]
    cuts = np.sort(rng.integers(0, length + 1, integer(rng, 0, 3)))
    split = pick(rng, [None, integer(rng, 1, length + 1), np.diff([0, *cuts, length])])
    split = split if split is None else np.asarray(split, pick(rng, [np.int32, np.int64]))
    keepdims = 1 if split is not None else integer(rng, 0, 1)
    return Draw(
        op("SplitToSequence", x, *[split] * (split is not None), axis=axis, keepdims=keepdims, opset=opset)
    )


def draw_concat(rng):
    new_axis, dtype = integer(rng, 0, 1), draw_type(rng, "SequenceConstruct", 11)
    shape = draw_shape(rng, min_rank=1 - new_axis)
    axis = draw_axis(rng, len(shape) + new_axis)
    members = []
    for _ in range(integer(rng, 1, 4)):
        if not new_axis:
            shape[axis] = draw_size(rng)
        members.append(draw_values(rng, shape, dtype))
    return Draw(op("ConcatFromSequence", members, axis=axis, new_axis=new_axis, opset=11))


def draw_optional(rng):
    op_type = pick(rng, ["Optional", "OptionalHasElement", "OptionalGetElement"])
    opset = draw_opset(rng, op_type)
    held = draw_values(rng, draw_shape(rng), draw_type(rng, "Optional", 15))
    held = [held] * integer(rng, 1, 3) if chance(rng) else held
    if op_type == "Optional":
        model = op(op_type, held, opset=opset)
        return Draw(model, oracle=[held], reason="onnx.reference wraps an optional in a list")
    given = held if opset >= 18 and chance(rng) else Maybe(held)
    if op_type == "OptionalHasElement" and chance(rng):
        given = Maybe(None, like=held)
    return Draw(op(op_type, given, opset=opset))


GENERATORS = [draw_edits, draw_split, draw_concat, draw_optional]
