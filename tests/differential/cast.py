"""Random models of Cast, CastLike and BitCast. They stay in range, outside which most casts are undefined."""

import numpy as np
from onnx import helper

from differential.draw import Draw, allowed_types, chance, draw_opset, draw_shape, draw_values, integer, pick
from harness import op

EXACT = {"rtol": 0, "atol": 0}


def draw_conversion(rng):
    name = pick(rng, ["Cast", "Cast", "CastLike"])
    opset = draw_opset(rng, name, low=6)
    types = [each for each in allowed_types(name, opset) if each.kind != "O"]
    source, target = pick(rng, types), pick(rng, types)
    truncates = "float" in source.name and "int" in target.name
    low = 0 if "e8m0" in target.name or truncates and "uint" in target.name else None
    high = 1 if truncates and target.name.endswith("int2") else None
    x = draw_values(rng, draw_shape(rng), source, low, high)
    attributes = {"saturate": integer(rng, 0, 1)} if opset >= 19 and "float8e" in target.name else {}
    if "e8m0" in target.name:
        x = np.asarray(abs(x.astype(float)) + 1).astype(source) if "float" in source.name else np.ones_like(x)
        attributes["round_mode"] = pick(rng, ["up", "down", "nearest"])
    if name == "Cast":
        model = op(name, x, to=helper.np_dtype_to_tensor_dtype(target), opset=opset, **attributes)
    else:
        model = op(name, x, np.ones([integer(rng, 0, 2)], target), opset=opset, **attributes)
    if truncates:
        expected = np.trunc(x.astype(float)).astype(np.int64).astype(target)
        return Draw(model, oracle=[expected], reason="ONNX Runtime rounds to the narrow integers")
    return Draw(model, **EXACT)


def draw_through_text(rng):
    """A number survives being printed and read back."""
    dtype = pick(rng, [each for each in allowed_types("Cast", 13) if each.kind not in "Ob"])
    x = draw_values(rng, draw_shape(rng), dtype)
    if "float" in dtype.name and chance(rng):
        x = np.asarray(x.astype(float) * 10.0 ** integer(rng, -4, 4)).astype(dtype)
    model = op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(object)), opset=13)
    graph = model.proto.graph
    graph.node[0].output[0] = "text"
    graph.node.append(helper.make_node("Cast", ["text"], ["y0"], to=helper.np_dtype_to_tensor_dtype(dtype)))
    return Draw(model, **EXACT, oracle=[x], reason="ONNX Runtime prints too few digits")


def draw_bit_cast(rng):
    types = [each for each in allowed_types("BitCast", 26) if each.kind in "iufc"]
    source = pick(rng, types)
    target = pick(rng, [each for each in types if each.itemsize == source.itemsize])
    model = op(
        "BitCast",
        draw_values(rng, draw_shape(rng), source),
        to=helper.np_dtype_to_tensor_dtype(target),
        opset=26,
    )
    return Draw(model, **EXACT)


GENERATORS = [*[draw_conversion] * 4, draw_through_text, draw_bit_cast]
