"""Changes only how a model gets its inputs: as constants, as strided views, or with symbolic sizes."""

import copy
import re

import numpy as np
from onnx import helper, numpy_helper

from differential.draw import allowed_types, chance, integer
from harness import node


def _stride(rng, graph, name, value, opset):
    """Puts a Transpose or a backward Slice in front of an input. Returns what to feed as `name`_stored."""
    if opset >= 10 and value.dtype in allowed_types("Slice", opset) and chance(rng, 0.3):
        axis = integer(rng, 0, value.ndim - 1)
        bounds = {f"{name}_starts": -1, f"{name}_ends": -(2**63), f"{name}_axes": axis, f"{name}_steps": -1}
        graph.initializer.extend(numpy_helper.from_array(np.array([v]), key) for key, v in bounds.items())
        graph.node.insert(0, node("Slice", [f"{name}_stored", *bounds], [name]))
        return np.flip(value, axis)
    order = [0, *range(2, value.ndim), 1] if value.ndim > 2 and chance(rng) else rng.permutation(value.ndim)
    graph.node.insert(0, node("Transpose", [f"{name}_stored"], [name], perm=np.argsort(order).tolist()))
    return value.transpose(order)


def _loosen(rng, shape, sizes):
    """A less exact shape. Each new symbol goes in `sizes`."""
    if chance(rng, 0.1):
        return None
    dims = list(shape)
    for axis, size in enumerate(shape):
        if chance(rng, 0.6):
            dims[axis] = f"size{len(sizes)}"
            sizes[dims[axis]] = size
        elif chance(rng, 0.2):
            dims[axis] = None
    return dims


def vary(rng, original):
    """A changed copy of a Model, and the sizes of its symbols; None for those if it declares none loosely."""
    model = copy.copy(original)
    model.proto, model.feeds = copy.deepcopy(original.proto), {}
    graph = model.proto.graph
    opset = next(each.version for each in model.proto.opset_import if not each.domain)
    sizes = {} if chance(rng, 0.3) else None
    for name, value in original.feeds.items():
        declared = next(each for each in graph.input if each.name == name)
        if not isinstance(value, np.ndarray):
            model.feeds[name] = value
        elif chance(rng, 0.5 if value.dtype == np.int64 else 0.25):
            graph.input.remove(declared)
            graph.initializer.append(numpy_helper.from_array(value, name))
        else:
            if value.ndim and value.dtype in allowed_types("Transpose", opset) and chance(rng, 0.35):
                name, value = f"{name}_stored", _stride(rng, graph, name, value, opset).copy()
            shape = value.shape if sizes is None else _loosen(rng, value.shape, sizes)
            element = declared.type.tensor_type.elem_type
            declared.CopyFrom(helper.make_tensor_value_info(name, element, shape))
            model.feeds[name] = value
    return model, sizes


def contradicts(inferred, real, sizes):
    """Whether a shape from `info --json` rules out a real one, given the sizes of the symbols."""
    if inferred is None:
        return False
    names = {"__builtins__": {}, "min": min, "max": max} | sizes

    def differs(dim, size):
        if dim is None or not names.keys() >= set(re.findall(r"[A-Za-z_]\w*", str(dim))):
            return False
        try:
            return eval(str(dim).replace("/", "//"), names) != size
        except ZeroDivisionError:  # the expression says nothing of such sizes
            return False

    return len(inferred) != len(real) or any(map(differs, inferred, real))
