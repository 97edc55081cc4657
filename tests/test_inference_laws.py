"""What inference promises, on seeded random graphs. ONNX Runtime says which run, and with which shapes."""

import os
from contextlib import suppress

import numpy as np
import pytest
from onnx import helper

from differential.draw import chance, draw_axes, draw_axis, integer, pick
from differential.vary import contradicts
from harness import ORT, UNRANKED, Const, Model, cli, node, rand

SEEDS = range(int(os.environ.get("ORUN_GRAPHS", 60)))  # set it for a longer search
STEPS, LARGEST = 10, 5


class Graph:
    """Grows by steps that are drawn blindly, and kept if they run."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.values, self.shapes = [], {}, {}
        self.feed([integer(self.rng, 1, LARGEST) for _ in range(integer(self.rng, 1, 4))])
        for _ in range(STEPS):
            before = list(self.nodes), dict(self.values), dict(self.shapes)
            x = pick(self.rng, list(self.shapes)[-3:])
            y = pick(self.rng, MOVES if self.shapes[x] else [unsqueeze])(self, x, self.shapes[x])
            shape = self.run({}).get(y)
            if shape is not None and len(shape) < 6 and np.prod(shape) < 5000:
                self.shapes[y] = shape
            else:
                self.nodes, self.values, self.shapes = before
        if not self.nodes:
            self.add("Relu", "v0")

    def name(self):
        return f"v{len(self.nodes) + len(self.values)}"

    def feed(self, shape):
        name = self.name()
        self.values[name], self.shapes[name] = rand(*shape), tuple(shape)
        return name

    def constant(self, value):
        name = self.name()
        self.values[name] = Const(value)
        return name

    def add(self, op_type, *inputs, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(node(op_type, names, [self.name()], **attributes))
        return self.nodes[-1].output[0]

    def partner(self, shape):
        """A value of this shape, old or new."""
        old = [name for name, each in self.shapes.items() if each == tuple(shape)]
        if old and chance(self.rng):
            return pick(self.rng, old)
        return self.feed(shape) if chance(self.rng) else self.constant(rand(*shape))

    def model(self, dims, **feeds):
        return Model(self.nodes, self.values | feeds, [each.output[0] for each in self.nodes], dims=dims)

    def run(self, feeds):
        """The shape of each value; nothing if the graph does not run. ONNX Runtime skips its checks on
        empty tensors, so those count as not running."""
        model = self.model(UNRANKED, **feeds)
        with suppress(Exception):
            results = zip(model.proto.graph.output, ORT(model.proto, model.feeds), strict=True)
            values = model.feeds | {port.name: value for port, value in results}
            if all(each.size for each in values.values()):
                return {name: each.shape for name, each in values.items()}
        return {}

    def declare(self):
        """True but loose declarations of the inputs, and the sizes of their symbols."""
        dims, sizes = {}, {}
        for name in (name for name, value in self.values.items() if not isinstance(value, Const)):
            dims[name] = []
            for axis, size in enumerate(self.shapes[name]):
                dim = pick(self.rng, [size, None, f"shared{size}", f"shared{size}", f"{name}_{axis}"])
                dims[name].append(dim)
                sizes |= {dim: size} if isinstance(dim, str) else {}
        return dims, sizes


def broadcast(g, x, shape):
    other = [1 if chance(g.rng, 0.3) else size if size > 1 else 3 for size in shape[integer(g.rng, 0, 1) :]]
    return g.add(pick(g.rng, ["Add", "Max"]), *g.rng.permutation([x, g.partner(other)]).tolist())


def reduce(g, x, shape):
    return g.add("ReduceMax", x, draw_axes(g.rng, len(shape)), keepdims=integer(g.rng, 0, 1))


def transpose(g, x, shape):
    return g.add("Transpose", x, perm=g.rng.permutation(len(shape)).tolist() if chance(g.rng) else None)


def unsqueeze(g, x, shape):
    return g.add("Unsqueeze", x, [draw_axis(g.rng, len(shape) + 1)])


def squeeze(g, x, shape):
    """Nothing reads a result whose rank varies, since ONNX Runtime lets some wrong ranks pass."""
    g.add("Squeeze", x)
    return g.add("Squeeze", x, [shape.index(1)]) if 1 in shape else g.add("Relu", x)


def flatten(g, x, shape):
    return g.add("Flatten", x, axis=draw_axis(g.rng, len(shape)))


def concat(g, x, shape):
    axis = integer(g.rng, 0, len(shape) - 1)
    other = [pick(g.rng, [size, 2]) if at == axis else size for at, size in enumerate(shape)]
    return g.add("Concat", x, g.partner(other), axis=axis)


def gather(g, x, shape):
    return g.add("Gather", x, pick(g.rng, [0, [0, -1], [[0], [0]]]), axis=draw_axis(g.rng, len(shape)))


def cut(g, x, shape):
    start, end = pick(g.rng, [0, 1, -2, 100]), pick(g.rng, [-1, 3, -100, 2**62])
    return g.add("Slice", x, [start], [end], [draw_axis(g.rng, len(shape))], [1 - 2 * chance(g.rng, 0.2)])


def multiply(g, x, shape):
    if len(shape) == 2 and chance(g.rng):
        return g.add("Gemm", x, g.partner([3, shape[1]]), g.partner([3]), transB=1)
    return g.add("MatMul", x, g.partner([*shape[: -2 if chance(g.rng) else 0], shape[-1], 2]))


def window(g, x, shape):
    spatial = max(len(shape) - 2, 1)
    kernel, strides = ([integer(g.rng, 1, 2) for _ in range(spatial)] for _ in range(2))
    if chance(g.rng) and len(shape) > 2:
        pads = [integer(g.rng, 0, 1)] * 2 * spatial
        return g.add("Conv", x, g.partner([2, shape[1], *kernel]), strides=strides, pads=pads)
    return g.add("MaxPool", x, kernel_shape=kernel, strides=strides, auto_pad="SAME_UPPER")


def sizes_of(g, x, shape):
    """A list of some of the sizes of a value, as exporters compute it."""
    return g.add(
        "Gather", g.add("Shape", x), draw_axes(g.rng, len(shape), integer(g.rng, 1, min(len(shape), 2)))
    )


def reshape(g, x, shape):
    known = sizes_of(g, x, shape) if chance(g.rng, 0.7) else [pick(g.rng, [0, 1, 2])]
    return g.add("Reshape", x, g.add("Concat", known, [-1], axis=0))


def compute_shape(g, x, shape):
    sizes = g.add(pick(g.rng, ["Add", "Sub", "Mul", "Div", "Min", "Max"]), sizes_of(g, x, shape), [2])
    return g.add("Expand", x, sizes) if chance(g.rng) else g.add("ConstantOfShape", sizes)


MOVES = [broadcast, broadcast, reduce, transpose, unsqueeze, squeeze, flatten, concat, gather, cut]
MOVES += [multiply, window, reshape, compute_shape]


def assert_covers(inferred, real, sizes):
    assert real
    for name, shape in real.items():
        assert not contradicts(inferred[name], shape, sizes), f"{name} is {shape} with {sizes}"


@pytest.mark.parametrize("seed", SEEDS)
def test_each_shape_of_a_run_is_more_precise_than_the_inferred_one(seed):
    graph = Graph(seed)
    dims, sizes = graph.declare()
    model = graph.model(dims)
    inferred, sets = model.shapes(), []
    assert_covers(inferred, graph.run({}), sizes)
    for _ in range(6):
        others = {name: pick(graph.rng, [size, size, 1, size + 1, 2 * size]) for name, size in sizes.items()}
        feeds = {
            name: rand(*(others.get(dim, size) for dim, size in zip(dims[name], value.shape, strict=True)))
            for name, value in model.feeds.items()
        }
        if real := graph.run(feeds):
            assert_covers(inferred, real, others)
            sets.append(feeds)
    model.check(sets=sets, atol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_true_declarations_draw_no_warning_and_no_false_conclusion(seed):
    graph = Graph(seed)
    dims, sizes = graph.declare()
    model, real = graph.model({name: pick(graph.rng, [dims[name], UNRANKED]) for name in dims}), graph.run({})
    for port in model.proto.graph.output:
        if chance(graph.rng):
            port.CopyFrom(helper.make_tensor_value_info(port.name, 0, real[port.name]))
    assert_covers(model.shapes("--strict"), real, sizes)


@pytest.mark.parametrize("seed", SEEDS)
def test_making_a_dimension_dyn_never_turns_acceptance_into_rejection(seed, tmp_path):
    graph = Graph(seed)
    dims, _ = graph.declare()
    places = [(name, axis) for name in dims for axis in range(len(dims[name]))]
    for name, axis in places:  # some are made false, so that the walk starts among the rejected too
        if chance(graph.rng, 0.3):
            dims[name][axis] = integer(graph.rng, 1, LARGEST)
    accepted = False
    for place in graph.rng.permutation(len(places)):
        accepted = not cli(
            "info", graph.model(dims).save(tmp_path), code=0 if accepted else [0, 1]
        ).returncode
        name, axis = places[place]
        dims[name][axis] = None
    cli("info", graph.model(dims).save(tmp_path))
