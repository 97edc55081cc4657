"""Stages for a float32 value of any rank from 1. One that does not suit the value returns it as it is."""

import math

import numpy as np
from graphs.graph import Value, compute, is_fixed, least
from onnx import TensorProto

from harness import subgraph


def activate(g, x):
    names = ["Relu", "Relu", "Sigmoid", "Tanh", "Softplus", "LeakyRelu", "Elu", "HardSigmoid", "Clip", "Clip"]
    name = g.pick(*names, *(["HardSwish", "Mish"] * (g.opset >= 18)), *(["Gelu"] * (g.opset >= 21)))
    if name == "Clip":
        bounds = g.usually(g.pick(0, -1, None), 7, -np.inf), g.usually(g.pick(6, 0.5, None), np.inf)
        y = g.add(name, x, *bounds)
        if None not in bounds:
            return y
        g.leak(y)  # It may be the largest float, and whether sums of those overflow depends on their order.
        return g.add("Tanh", y)
    if name == "Gelu":
        return g.add(name, x, approximate=g.pick("none", "tanh"))
    takes_alpha = name in ("LeakyRelu", "Elu", "HardSigmoid")
    return g.add(name, x, alpha=g.pick(None, 0.25, 0.0, 1.5, -0.5) if takes_alpha else None)


def arithmetic(g, x):
    name = g.pick("Add", "Add", "Sub", "Mul", "Mul", "Div", "Max", "Min", "Sum", "Abs", "Neg", "Where")
    if name in ("Abs", "Neg"):
        return g.add(name, x)
    if name == "Div":
        return g.add(name, x, g.pick(2, -3, 0.5))
    if name == "Where":
        # One number in every place would leave a later normalization only its rounding errors to magnify.
        condition = g.input(x.shape[g.integer(0, x.rank) :], bool)
        return g.add(name, condition, x, g.input(x.shape), shape=x.shape)
    return g.commute(name, x, g.usually(g.operand(x), x, 0, 1))


def scale_channels(g, x, axis=None):
    axis = g.usually(min(1, x.rank - 1) if axis is None else axis, g.integer(0, x.rank - 1)) % x.rank
    shape = [1] * g.integer(0, axis) + [x.shape[axis]] + [1] * (x.rank - 1 - axis)
    return g.commute(g.pick("Add", "Sub", "Mul"), x, g.weight(shape))


def batch_norm(g, x):
    if x.rank < 2 or not is_fixed(x.shape[1]):
        return x
    variance = g.constant(g.rng.uniform(0.5, 2, x.shape[1]))
    return g.add("BatchNormalization", x, *(g.weight(x.shape[1:2]) for _ in range(3)), variance)


def residual(g, x):
    """The other operand may be narrower in some runs only."""
    shape = [
        g.usually(size, 1, compute(lambda n, kept: n if kept else 1, size, (1, 0, 1))) for size in x.shape
    ]
    other = g.input(shape)
    y = g.commute(g.pick("Add", "Add", "Sum"), x, other)
    ones = [compute(lambda n, kept: n if n != 1 else kept, size, (1, 3, 2)) for size in x.shape]
    return g.add("Add", y, g.input(ones), shape=ones) if g.usually(False, True) else y


def written_activation(g, x):
    def times(a, b):
        return g.commute("Mul", a, b)

    def plus(a, b):
        return g.commute("Add", a, b)

    other = g.usually(x, None) or g.input(x.shape)
    form = g.pick("erf", "tanh", "swish", "clip", "hard")
    if form == "swish":
        return times(g.add("Sigmoid", times(other, g.pick(1.702, -1, 0)) if g.chance() else other), x)
    if form == "hard":
        return times(g.add("HardSigmoid", other, alpha=g.pick(1 / 6, 0.2, -0.3)), x)
    if form == "clip":
        ramp = g.add("Clip", plus(other, g.usually(3, 2)), g.usually(0, -1), g.usually(6, 5, None))
        return g.add("Div", times(ramp, x), 6) if g.chance() else times(g.add("Div", ramp, 6), x)
    if form == "erf":
        curve = g.add("Erf", g.add("Div", other, g.usually(math.sqrt(2), 1.4)))
    else:
        cube = g.add("Pow", x, g.usually(3, 2)) if g.chance() else times(times(x, x), x)
        curve = g.add(
            "Tanh", times(plus(times(cube, g.usually(0.044715, 0.05)), other), math.sqrt(2 / math.pi))
        )
    curve, half = plus(curve, g.usually(1, 0.9)), g.usually(0.5, 0.6)
    return times(times(curve, x), half) if g.chance() else times(times(x, half), curve)


def written_normalization(g, x):
    last = list(range(-g.integer(1, min(2, x.rank)), 0))
    centred = g.chance()
    d = g.add("Sub", x, g.reduce("ReduceMean", x, g.usually(last, [0], [-1]))) if centred else x
    squares = g.add("Pow", d, g.usually(2, 4)) if g.chance(0.7) else g.add("Mul", d, d)
    root = g.add("Sqrt", g.commute("Add", g.reduce("ReduceMean", squares, g.usually(last, [0], [-1])), 0.1))
    if centred or g.chance():
        y = g.add("Div", d, root)
    else:
        y = g.commute(
            "Mul", d, g.add("Reciprocal", root) if g.chance() else g.add("Div", g.usually(1, 2), root)
        )
    for name in g.pick(["Mul", "Add"], ["Add", "Mul"], ["Mul", "Mul"], []):
        y = g.commute(name, y, g.weight(g.usually(x.shape[last[0] :], [1], x.shape[-1:])))
    return y


def written_softmax(g, x):
    axes = g.usually([g.integer(-x.rank, x.rank - 1)], list(range(x.rank)))
    d = g.add("Sub", x, g.reduce("ReduceMax", x, axes))
    powers = g.add("Exp", d)
    total = g.reduce("ReduceSum", powers, g.usually(axes, list(range(x.rank))))
    return g.add("Div", powers, total) if g.chance() else g.add("Sub", d, g.add("Log", total))


def linear(g, x, columns=None):
    depth, columns = x.shape[-1], columns or g.pick(1, 3, 8, 17, 40)
    if not isinstance(depth, int):
        return x
    scale, shape = 1.5 / math.sqrt(depth or 1), [*x.shape[:-1], columns]
    if x.rank != 2 or g.chance():
        y = g.add("MatMul", x, g.weight([depth, columns], scale), shape=shape)
    else:
        flipped = g.integer(0, 1)
        weights = g.weight([columns, depth] if flipped else [depth, columns], scale)
        bias = g.weight(g.usually([columns], [1, columns], [], shape, [shape[0], 1])) if g.chance() else None
        factors = {"alpha": g.usually(1.0, 0.5), "beta": g.usually(1.0, 0.5)}
        y = g.add("Gemm", x, weights, bias, shape=shape, transB=flipped, **factors)
    return finish_layer(g, y, -1)


def finish_layer(g, y, axis):
    """What a layer can take in, in any order."""
    for _ in range(g.integer(0, 3)):
        stage = g.pick(scale_channels, batch_norm, residual, activate, activate, written_activation)
        y = stage(g, y, axis) if stage is scale_channels else stage(g, y)
    return y


def view(g, x):
    axis, form = g.integer(0, x.rank - 1), g.pick("transpose", "slice", "split", "expand", "flatten")
    if form == "transpose":
        return g.transpose(x, g.rng.permutation(x.rank).tolist())
    if form == "slice":
        return g.slice(x, axis, *g.pick((0, 2, 1), (1, 99, 1), (0, 99, 2), (-1, -99, -1)))
    if form == "split" and is_fixed(x.shape[axis]):
        sizes = [first := g.integer(0, x.shape[axis]), x.shape[axis] - first]
        shapes = [[*x.shape[:axis], size, *x.shape[axis + 1 :]] for size in sizes]
        parts = g.add_many("Split", [x, g.ints(*sizes)], shapes, axis=axis)
        return g.concat([g.pick(activate, identity)(g, part) for part in reversed(parts)], axis)
    if form == "expand" and x.rank < 4:
        return g.add("Expand", x, g.ints(2, *[1] * x.rank), shape=[2, *x.shape])
    shape = [compute(lambda *sizes: math.prod(sizes), *part) for part in (x.shape[:axis], x.shape[axis:])]
    return g.add("Flatten", x, shape=shape, axis=axis)


def identity(g, x):
    name = g.pick("Identity", "Dropout", "Cast", "Reshape", "Expand")
    if name in ("Identity", "Dropout", "Cast"):
        return g.add(name, x, to=TensorProto.FLOAT if name == "Cast" else None)
    if is_fixed(*x.shape) and g.chance():
        return g.add(name, x, g.ints(*x.shape))
    twin = g.pick(x, g.input(x.shape))
    return g.add(name, x, g.concat([g.size_of(g.pick(x, twin), axis) for axis in range(x.rank)], 0))


def count_sizes(g, x):
    """Sizes that come out as data show whether two were wrongly taken to be the same."""
    others = [x, g.input(x.shape), g.input([g.size() for _ in x.shape])]
    sizes = [g.size_of(g.pick(*others), g.integer(0, x.rank - 1)) for _ in range(3)]
    sizes += [g.add(g.pick("Add", "Mul", "Sub", "Min"), g.pick(*sizes), g.pick(*sizes)) for _ in range(2)]
    g.leak(g.concat(sizes, 0))
    return x


def fork(g, x):
    branches = [g.pick(activate, arithmetic, identity, batch_norm)(g, x) for _ in range(g.integer(1, 3))]
    branches.insert(g.integer(0, len(branches)), g.pick(x, branches[0]))
    if g.chance(0.3):
        return g.add(g.pick("Add", "Mul", "Max"), *branches[:2])
    return g.concat(branches, g.integer(-x.rank, x.rank - 1))


def reduce(g, x):
    axis = g.integer(0, x.rank - 1)
    if g.chance(0.3):
        return g.add(g.pick("Softmax", "LogSoftmax"), x, axis=axis)
    if not least(x.shape[axis]):
        return x
    return g.commute("Sub", x, g.reduce(g.pick("ReduceMean", "ReduceMax"), x, [axis]))


def tangle(g, x):
    """More elementwise nodes and operands than one chain holds, which read each other in no order."""
    values = [x, g.add("Tanh", x)]
    for _ in range(g.integer(4, 30)):
        name = g.pick("Add", "Sub", "Max", "Min", "Mul", "Sin", "Neg", "Cast")
        y = g.pick(*values[-3:], g.pick(*values))
        if name == "Cast":
            y = g.add(name, g.add(name, y, to=TensorProto.DOUBLE), to=TensorProto.FLOAT)
        elif name in ("Sin", "Neg"):
            y = g.add(name, g.add("Tanh", y))
        else:
            y = g.commute(name, y, g.pick(values[1], g.operand(x)) if name == "Mul" else g.pick(*values))
        values.append(y)
    g.leak(g.pick(*values))
    return g.add("Sum", *values[-3:])


def nested(g, x):
    """The name of the result of a stage that keeps the shape, and its nodes, for a subgraph."""
    outer, g.nodes, g.outputs = (g.nodes, g.outputs), [], []
    y = g.pick(activate, written_activation, arithmetic, identity, batch_norm, written_softmax)(g, x)
    y = g.add("Identity", y) if y is x else y
    inner, (g.nodes, g.outputs) = g.nodes, outer
    return y.name, inner


def loop(g, x):
    turn, going, carried = g.name(), g.name(), Value(g.name(), x.shape)
    result, nodes = nested(g, g.pick(carried, carried, x))
    body = subgraph([turn, going, carried.name], [going, result], *nodes)
    return g.add("Loop", g.constant(g.integer(0, 2), np.int64), None, x, shape=x.shape, body=body)


def branch(g, x):
    def body():
        result, nodes = nested(g, x)
        return subgraph([], [result], *nodes)

    condition = g.constant(g.chance(), bool) if g.chance() else g.input([], bool)
    if g.chance(0.3):
        condition = g.add("Greater", g.size_of(x, 0), g.ints(2))
    return g.add("If", condition, shape=x.shape, then_branch=body(), else_branch=body())


STAGES = [
    *(activate, activate, arithmetic, arithmetic, arithmetic, scale_channels, residual, linear, linear, view),
    *(written_activation, written_normalization, written_softmax, view, identity, count_sizes, fork, reduce),
    *(branch, loop, tangle),
]


def go_on(g, x, most=3):
    for _ in range(g.integer(0, most)):
        x = g.pick(*STAGES)(g, x) if x.rank else x
    return x
