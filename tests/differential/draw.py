"""What a generator of the differential test returns, and helpers to draw its parts.

A family's module lists its generators. One that is listed twice is drawn twice as often.

    from differential.draw import Draw, draw_axis, draw_opset, draw_shape, draw_type, draw_values
    from harness import op

    def draw_flatten(rng):
        opset = draw_opset(rng, "Flatten")
        x = draw_values(rng, draw_shape(rng, min_rank=1), draw_type(rng, "Flatten", opset))
        return Draw(op("Flatten", x, axis=draw_axis(rng, x.ndim, negative=opset >= 11), opset=opset))

    GENERATORS = [draw_flatten]

Draw only what the specification allows. The runner itself makes inputs constant, strided or symbolic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import onnx
from onnx import helper

from harness import ORT, REFERENCE, Model


@dataclass
class Draw:
    """A model, and who says what it gives.

    Where the specification shows a peer to be wrong, leave it out of `trust`, or put an `oracle` in the place
    of both: the list of outputs, or a function of (model, feeds) that gives it. Say why in `reason`.
    """

    model: Model
    rtol: float = 1e-4
    atol: float = 1e-6
    trust: tuple = (ORT, REFERENCE)
    oracle: Callable | list | None = None
    reason: str = ""

    def __post_init__(self):
        if (self.oracle is not None or len(self.trust) < 2) and not self.reason:
            raise ValueError("a draw that sets a peer aside must give the reason")

    def oracles(self):
        if self.oracle is None:
            return list(self.trust)
        return [self.oracle if callable(self.oracle) else lambda model, feeds: self.oracle]


def pick(rng, options):
    """One of the options, as the Python object that it is."""
    options = list(options)
    return options[rng.integers(len(options))]


def chance(rng, probability=0.5):
    return bool(rng.random() < probability)


def integer(rng, low, high):
    """From `low` to `high`, both included."""
    return int(rng.integers(low, high + 1))


@cache
def _versions(op_type, domain):
    schemas = onnx.defs.get_all_schemas_with_history()
    mine = [each for each in schemas if (each.name, each.domain) == (op_type, domain)]
    return sorted(each.since_version for each in mine if not each.deprecated)


def draw_opset(rng, op_type, low=1, high=None, domain=""):
    """An opset in which the operator has a new version, or `low` if that falls within one."""
    versions = [each for each in _versions(op_type, domain) if high is None or each <= high]
    return pick(rng, sorted({max(each, low) for each in versions}))


@cache
def allowed_types(op_type, opset, constraint=None, domain=""):
    """The dtypes of the tensors that a type constraint allows, by default that of the first input."""
    schema = onnx.defs.get_schema(op_type, opset, domain)
    constraint = constraint or schema.inputs[0].type_str
    by_name = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    names = sorted(text[7:-1] for text in by_name.get(constraint, [constraint]) if text.startswith("tensor("))
    return [helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(name.upper())) for name in names]


def draw_type(rng, op_type, opset, constraint=None, domain="", among=None):
    """One of allowed_types that is also `among` the given ones; float32 more often than the others."""
    types = [each for each in allowed_types(op_type, opset, constraint, domain) if not among or each in among]
    return np.dtype(np.float32) if np.float32 in types and chance(rng, 0.3) else pick(rng, types)


def draw_size(rng, largest=6, empty=True):
    """The size of an axis: now and then 0, and often 1."""
    if empty and chance(rng, 0.04):
        return 0
    return 1 if chance(rng, 0.15) else integer(rng, 1, largest)


def draw_shape(rng, min_rank=0, max_rank=4, largest=6, empty=True):
    """A list of sizes. Now and then one is long enough to fill a few vectors."""
    shape = [draw_size(rng, largest, empty) for _ in range(integer(rng, min_rank, max_rank))]
    if shape and chance(rng, 0.15):
        shape[rng.integers(len(shape))] = integer(rng, 7, 70)
    return shape


def draw_axis(rng, rank, negative=True):
    return integer(rng, -rank if negative else 0, rank - 1)


def draw_axes(rng, rank, count=None, negative=True):
    """Different axes in any order; by default at least one, if there is one."""
    count = integer(rng, min(rank, 1), rank) if count is None else count
    return [int(axis) - rank * (negative and chance(rng)) for axis in rng.permutation(rank)[:count]]


def draw_values(rng, shape, dtype=np.float32, low=None, high=None):
    """Uniform in [low, high): by default [-2, 2) for floats, and what fits of [-100, 100) for integers."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "O":
        words = np.array(["", "a", "b", "ab", "Zebra", "two words", "größe", "数"], object)
        return np.asarray(words[rng.integers(len(words), size=shape)], object)
    if dtype.kind == "c":
        real, imaginary = (draw_values(rng, shape, np.float64, low, high) for _ in range(2))
        return np.asarray(real + 1j * imaginary, dtype)
    if "int" in dtype.name:
        bits = int(dtype.name.partition("int")[2])
        least = 0 if dtype.name.startswith("u") else -(2 ** (bits - 1))
        low, high = -100 if low is None else low, 100 if high is None else high
        values = rng.integers(
            max(low, least), min(high, least + 2**bits), shape, "u8" if least == 0 else "i8"
        )
        return np.asarray(values).astype(dtype)
    values = np.asarray(rng.uniform(-2 if low is None else low, 2 if high is None else high, shape))
    return np.asarray(np.abs(values) if "e8m0" in dtype.name else values).astype(dtype)


def tolerances(dtype, scale=1):
    """Keyword arguments for a Draw whose results are rounded a few times in this type."""
    rtol, atol = {"float16": (4e-3, 2e-3), "bfloat16": (3e-2, 2e-2), "float64": (1e-9, 1e-11)}.get(
        np.dtype(dtype).name, (1e-4, 1e-5)
    )
    return {"rtol": rtol * scale, "atol": atol * scale}


def draw_tensor(rng, op_type, **shape_options):
    """An opset of the operator, and a tensor for its first input. The options are those of draw_shape."""
    opset = draw_opset(rng, op_type)
    return opset, draw_values(rng, draw_shape(rng, **shape_options), draw_type(rng, op_type, opset))
