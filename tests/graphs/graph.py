"""A random graph in the making, with inputs for several runs.

A size is a number, or a tuple of what it is in each run. A stage is a function of a Graph and a Value that
adds a few nodes and returns their result. Stages keep to functions that do not magnify rounding errors.
"""

from dataclasses import dataclass

import numpy as np
from onnx import helper

from differential.draw import chance, draw_size, draw_values, integer, pick
from harness import DYNAMIC, UNRANKED, Const, Model, node, write_data_set

RUNS = 3
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0]


@dataclass
class Value:
    name: str
    shape: list

    @property
    def rank(self):
        return len(self.shape)


def size_in(size, run):
    return size[run] if isinstance(size, tuple) else size


def compute(function, *sizes):
    """A function of sizes, run by run."""
    results = tuple(function(*(size_in(size, run) for size in sizes)) for run in range(RUNS))
    return results[0] if len(set(results)) == 1 else results


def least(size):
    return min(size) if isinstance(size, tuple) else size


def is_fixed(*sizes):
    return all(isinstance(size, int) and size > 0 for size in sizes)


class Graph:
    def __init__(self, rng):
        self.rng = rng
        self.nodes, self.constants, self.declared, self.outputs = [], {}, {}, []
        self.feeds = [{} for _ in range(RUNS)]
        self.opset, self.tolerance, self.names = pick(rng, [13, 18, 21, 23]), 1e-4, 0
        self.miss_rate, self.leak_rate = pick(rng, [0, 0.05, 0.2]), pick(rng, [0, 0, 0.05, 0.2])
        self.special_rate, self.vague_rate = pick(rng, [0, 0, 0.5]), pick(rng, [0, 0, 0.1, 0.4])
        self.varies = chance(rng, 0.6)

    def pick(self, *options):
        return pick(self.rng, options)

    def chance(self, probability=0.5):
        return chance(self.rng, probability)

    def integer(self, low, high):
        return integer(self.rng, low, high)

    def usually(self, wanted, *near_misses):
        """What a pattern needs, or now and then something that must keep it from being taken for one."""
        return self.pick(*near_misses) if self.chance(self.miss_rate) else wanted

    def size(self, largest=6, smallest=0):
        """A size that may change from run to run."""
        sizes = [max(smallest, draw_size(self.rng, largest)) for _ in range(RUNS)]
        return compute(int, tuple(sizes)) if self.varies and self.chance(0.7) else sizes[0]

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def _declare(self, size):
        if self.chance(self.vague_rate):
            return self.pick(None, self.name(), "reused")
        return "size_" + "_".join(map(str, size)) if isinstance(size, tuple) else size

    def input(self, shape, dtype=np.float32, low=None, high=None, specials=SPECIALS):
        value = Value(self.name(), list(shape))
        self.declared[value.name] = [self._declare(size) for size in shape]
        if self.chance(self.vague_rate / 4):
            self.declared[value.name] = self.pick(DYNAMIC, UNRANKED)
        for run, feeds in enumerate(self.feeds):
            data = draw_values(self.rng, [size_in(size, run) for size in shape], dtype, low, high)
            while data.size and data.dtype.kind == "f" and specials and self.chance(self.special_rate):
                data.flat[self.rng.integers(data.size)] = self.pick(*specials)
            feeds[value.name] = data
        return value

    def constant(self, data, dtype=np.float32):
        data = np.asarray(data, dtype)
        value = Value(self.name(), list(data.shape))
        self.constants[value.name] = Const(data)
        return value

    def ints(self, *numbers):
        return self.constant(numbers, np.int64)

    def weight(self, shape, scale=1.0, dtype=np.float32, specials=SPECIALS):
        """Now and then it is an input instead, or holds one of the specials."""
        if not all(isinstance(size, int) for size in shape) or self.usually(False, True, False, False):
            return self.input(shape, dtype, -scale, scale, specials)
        data = draw_values(self.rng, shape, dtype, -scale, scale)
        if data.size and specials and self.chance(self.special_rate / 8):
            data.flat[self.rng.integers(data.size)] = self.pick(*specials)
        return self.constant(data, dtype)

    def operand(self, x, shape=None):
        """A weight or an input that broadcasts to x."""
        if shape is None:
            shape = [size if self.chance(0.6) else 1 for size in x.shape[self.integer(0, x.rank) :]]
        return self.weight(shape) if self.chance(0.7) else self.input(shape)

    def add(self, op_type, *inputs, shape=None, **attributes):
        """A number among the inputs is a constant. The default shape is that of the first Value."""
        shape = next(each.shape for each in inputs if isinstance(each, Value)) if shape is None else shape
        return self.add_many(op_type, inputs, [shape], **attributes)[0]

    def add_many(self, op_type, inputs, shapes, **attributes):
        inputs = [self.constant(each) if isinstance(each, int | float) else each for each in inputs]
        results = [Value(self.name(), list(shape)) for shape in shapes]
        names = [each.name if each else "" for each in inputs]
        self.nodes.append(node(op_type, names, [each.name for each in results], **attributes))
        for result in results:
            if self.chance(self.leak_rate):
                self.leak(result)
        return results

    def leak(self, value):
        """Makes a value an output, or gives it a second reader."""
        name = value.name
        if self.chance():
            name = self.name()
            self.nodes.append(node("Transpose", [value.name], [name]))
        self.outputs.append(name)

    def commute(self, op_type, a, b):
        """With the shape of a."""
        return self.add(op_type, *self.pick((a, b), (b, a)), shape=a.shape)

    def reduce(self, op_type, x, axes):
        shape = [1 if {axis, axis - x.rank} & set(axes) else size for axis, size in enumerate(x.shape)]
        if self.opset < 18 and op_type != "ReduceSum":
            return self.add(op_type, x, shape=shape, axes=axes)
        return self.add(op_type, x, self.ints(*axes), shape=shape)

    def transpose(self, x, order):
        return self.add("Transpose", x, shape=[x.shape[axis] for axis in order], perm=order)

    def slice(self, x, axis, start, end, step=1):
        shape = list(x.shape)
        shape[axis] = compute(lambda size: len(range(size)[start:end:step]), shape[axis])
        return self.add("Slice", x, *map(self.ints, (start, end, axis, step)), shape=shape)

    def concat(self, parts, axis):
        shape = list(parts[0].shape)
        shape[axis] = compute(lambda *sizes: sum(sizes), *(part.shape[axis] for part in parts))
        return self.add("Concat", *parts, shape=shape, axis=axis)

    def size_of(self, x, axis):
        """As a list of one, worked out in the graph."""
        return self.add("Gather", self.add("Shape", x, shape=[x.rank]), self.ints(axis), shape=[1])

    def save(self, folder, result):
        outputs = list(dict.fromkeys([result.name, *self.outputs]))
        model = Model(self.nodes, self.feeds[0] | self.constants, outputs, self.opset, self.declared)
        helper.set_model_props(model.proto, {"tolerance": str(self.tolerance)})
        model.save(folder)
        for run, feeds in enumerate(self.feeds):
            write_data_set(folder / f"test_data_set_{run}", feeds)
