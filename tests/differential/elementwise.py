"""Random models of the elementwise operators."""

import functools
import math

import numpy as np

from differential.draw import (
    Draw,
    chance,
    draw_opset,
    draw_shape,
    draw_tensor,
    draw_type,
    draw_values,
    integer,
    pick,
    tolerances,
)
from harness import Model, node, op

INEXACT = "the peers lack old opsets and some types, round at each step, and differ on special values"

erf = np.vectorize(math.erf, [float])


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))
    return x * np.vectorize(math.erfc, [float])(-x / math.sqrt(2)) / 2


# The specification's formulas, for float64. A keyword is an attribute.
FUNCTIONS = {
    **{name: getattr(np, name.lower()) for name in ["Abs", "Ceil", "Floor", "Exp", "Log", "Sqrt", "Sign"]},
    **{
        name: getattr(np, name.lower())
        for name in ["Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Reciprocal"]
    },
    **{name: getattr(np, "arc" + name[1:]) for name in ["Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh"]},
    "Neg": np.negative,
    "Round": np.rint,
    "Erf": erf,
    "Sigmoid": sigmoid,
    "Gelu": gelu,
    "Relu": lambda x: np.maximum(x, 0),
    "Softplus": lambda x: np.logaddexp(0, x),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: np.clip(np.float32(alpha) * x + beta, 0, 1),
    "Swish": lambda x, alpha=1: x * sigmoid(alpha * x),
    "LeakyRelu": lambda x, alpha=0.01: np.where(x < 0, np.float32(alpha) * x, x),
    "ThresholdedRelu": lambda x, alpha=1: np.where(x > alpha, x, 0),
    "Elu": lambda x, alpha=1: np.where(x < 0, alpha * np.expm1(x), x),
    "Celu": lambda x, alpha=1: np.where(x < 0, alpha * np.expm1(x / alpha), x),
    "Selu": lambda x, alpha=1.67326319217681884765625, gamma=1.05070102214813232421875: (
        gamma * np.where(x < 0, alpha * np.expm1(x), x)
    ),
    "Shrink": lambda x, lambd=0.5, bias=0: np.where(x < -lambd, x + bias, np.where(x > lambd, x - bias, 0)),
}
PARAMETERS = {
    **dict.fromkeys(["Swish", "LeakyRelu", "ThresholdedRelu", "Elu", "Celu"], ["alpha"]),
    "HardSigmoid": ["alpha", "beta"],
    "Selu": ["alpha", "gamma"],
    "Shrink": ["lambd", "bias"],
}


def divide(a, b):
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


# For float64 and, wrapping, for integers.
BINARY = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": divide,
    "Equal": np.equal,
    "Less": np.less,
    "Greater": np.greater,
    "LessOrEqual": np.less_equal,
    "GreaterOrEqual": np.greater_equal,
    **{name: getattr(np, f"logical_{name.lower()}") for name in ["And", "Or", "Xor"]},
    **{f"Bitwise{name}": getattr(np, f"bitwise_{name.lower()}") for name in ["And", "Or", "Xor"]},
}
VARIADIC = {
    "Max": lambda *xs: functools.reduce(np.maximum, xs),
    "Min": lambda *xs: functools.reduce(np.minimum, xs),
    "Sum": lambda *xs: sum(xs),
    "Mean": lambda *xs: sum(xs) / len(xs),
}


def is_real(x):
    return "float" in x.dtype.name


def evaluate(formula, *inputs, **attributes):
    """Floats are widened to float64. The result has the type of the first input, or is bool."""
    with np.errstate(all="ignore"):
        y = np.asarray(formula(*(x.astype(float) if is_real(x) else x for x in inputs), **attributes))
        return y if y.dtype == bool else y.astype(inputs[0].dtype)


def judged(rng, model, expected, scale=1):
    """The peers judge half of the draws in float32, and the formula the rest."""
    limits = tolerances(expected.dtype, scale)
    tame = all(x.dtype == np.float32 and np.isfinite(x).all() for x in model.feeds.values())
    if tame and model.proto.opset_import[0].version >= 7 and chance(rng):
        return Draw(model, **limits)
    return Draw(model, **limits, oracle=[expected], reason=INEXACT)


def sharpen(rng, x):
    """Now and then some elements become the extremes of their type, or ties."""
    if x.dtype.kind in "iu":
        extremes = [0, 1, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max]
    else:
        extremes = [0, -0.0, 0.5, 1, -1, 1.5, 20, -20, np.inf, -np.inf, np.nan] if is_real(x) else []
    if not extremes or chance(rng, 0.7):
        return x
    return np.where(rng.random(x.shape) < 0.3, rng.choice(np.array(extremes, x.dtype), x.shape), x)


def narrowed(rng, shape):
    """A shape that broadcasts to this one."""
    shape = shape[integer(rng, 0, len(shape)) :] if chance(rng, 0.3) else shape
    return [1 if chance(rng, 0.25) else size for size in shape]


def draw_operands(rng, name, count, low=1, constraint=None):
    opset, full = draw_opset(rng, name, low), draw_shape(rng)
    dtype = draw_type(rng, name, opset, constraint)
    shapes = [narrowed(rng, full) if opset >= (8 if name in VARIADIC else 7) else full for _ in range(count)]
    return opset, [sharpen(rng, draw_values(rng, shape, dtype)) for shape in shapes]


def draw_function(rng):
    name = pick(rng, FUNCTIONS)
    opset = draw_opset(rng, name, low=6 if name == "Selu" else 1)  # the first has rougher defaults
    x = draw_values(rng, draw_shape(rng), draw_type(rng, name, opset))
    attributes = {key: pick(rng, [0.25, 1.0, 3.0]) for key in PARAMETERS.get(name, []) if chance(rng, 0.7)}
    if name == "Gelu":
        attributes["approximate"] = pick(rng, ["none", "tanh"])
    if is_real(x) or name in ("Abs", "Neg", "Sign", "Relu"):
        x = sharpen(rng, x)
    elif name == "Shrink":  # a result that an integer cannot hold has no defined value
        attributes["bias"] = 0.0
    return judged(rng, op(name, x, opset=opset, **attributes), evaluate(FUNCTIONS[name], x, **attributes))


def draw_predicate(rng):
    name = pick(rng, ["IsNaN", "IsInf", "Not", "BitwiseNot"])
    opset, x = draw_tensor(rng, name)
    x, signs = sharpen(rng, x), {}
    if name == "IsInf":
        signs = {f"detect_{sign}": integer(rng, 0, 1) for sign in ("negative", "positive")}
    formula = {
        "IsNaN": np.isnan,
        "IsInf": lambda x: np.isinf(x) & np.where(x < 0, *signs.values()).astype(bool),
    }
    return judged(rng, op(name, x, opset=opset, **signs), evaluate(formula.get(name, np.invert), x))


def without_zeros(x):
    return x if is_real(x) else np.where(x == 0, x.dtype.type(3), x)


def draw_binary(rng):
    name = pick(rng, BINARY)
    opset, (a, b) = draw_operands(rng, name, 2)
    b = without_zeros(b) if name == "Div" else b
    if opset >= 7 or not a.size:
        return judged(rng, op(name, a, b, opset=opset), evaluate(BINARY[name], a, b))
    first = integer(rng, 0, a.ndim)
    end = integer(rng, first, a.ndim)
    b = b[tuple(slice(None) if first <= axis < end else slice(1) for axis in range(a.ndim))]
    model = op(name, a, b.reshape(a.shape[first:end]), broadcast=1, axis=first, opset=opset)
    return judged(rng, model, evaluate(BINARY[name], a, b))


def draw_mod(rng):
    opset, (a, b) = draw_operands(rng, "Mod", 2)
    fmod, b = int(is_real(a) or chance(rng)), without_zeros(b)
    return judged(rng, op("Mod", a, b, fmod=fmod, opset=opset), evaluate(np.fmod if fmod else np.mod, a, b))


def draw_bit_shift(rng):
    opset, (a, b) = draw_operands(rng, "BitShift", 2)
    b, direction = np.asarray(b % (8 * a.itemsize)), pick(rng, ["LEFT", "RIGHT"])
    expected = evaluate(getattr(np, f"{direction.lower()}_shift"), a, b)
    return judged(rng, op("BitShift", a, b, direction=direction, opset=opset), expected)


def draw_pow(rng):
    opset, (a, b) = draw_operands(rng, "Pow", 2, low=7)
    dtype = draw_type(rng, "Pow", opset, "T1") if opset >= 12 else a.dtype
    exponents = [0, 1, 2, 3, 4, 5]
    if not is_real(a):
        a = draw_values(rng, a.shape, a.dtype, -9, 10)
    elif dtype.kind != "u":
        exponents += [-1, -2, -3] + [0.5, -0.5, 1.25] * (dtype.kind != "i")
    b = np.asarray(rng.choice(exponents, b.shape if chance(rng) else ())).astype(dtype)
    return judged(rng, op("Pow", a, b, opset=opset), evaluate(np.float_power, a, b))


def draw_variadic(rng):
    name = pick(rng, VARIADIC)
    opset, inputs = draw_operands(rng, name, integer(rng, 1, 4))
    return judged(rng, op(name, *inputs, opset=opset), evaluate(VARIADIC[name], *inputs))


def draw_prelu(rng):
    opset, x = draw_tensor(rng, "PRelu")
    slope = draw_values(rng, narrowed(rng, x.shape) if opset >= 7 else x.shape, x.dtype)
    expected = evaluate(lambda x, slope: np.where(x < 0, x * slope, x), x, slope)
    return judged(rng, op("PRelu", x, slope, opset=opset), expected)


def draw_clip(rng):
    opset, x = draw_tensor(rng, "Clip")
    bounds = [draw_values(rng, [], np.float32 if opset < 11 else x.dtype) for _ in range(2)]
    low, high = (bound if chance(rng, 0.8) else None for bound in bounds)
    expected = x
    for limit, bound in (np.maximum, low), (np.minimum, high):
        expected = expected if bound is None else evaluate(limit, expected, bound)
    if opset >= 11:
        return judged(rng, op("Clip", x, low, high, opset=opset), expected)
    low, high = (None if bound is None else float(bound) for bound in (low, high))
    return judged(rng, op("Clip", x, min=low, max=high, opset=opset), expected)


def draw_where(rng):
    opset, (a, b, like) = draw_operands(rng, "Where", 3, constraint="T")
    condition = draw_values(rng, like.shape, bool)
    return judged(rng, op("Where", condition, a, b, opset=opset), np.where(condition, a, b))


def draw_dropout(rng):
    opset, x = draw_tensor(rng, "Dropout")
    if opset < 10:
        return judged(rng, op("Dropout", x, is_test=1 if opset < 7 else None, opset=opset), x)
    model = op(
        "Dropout", x, *[np.float32(0.25), False][: integer(rng, 0, 2) * (opset >= 12)], outputs=2, opset=opset
    )
    return Draw(model, oracle=[x, np.ones(x.shape, bool)], reason="ONNX Runtime leaves the old mask unset")


def draw_chain(rng):
    """Operators in a row are fused into one loop, in which values may be used twice or be outputs."""
    full = draw_shape(rng)
    values = {f"x{i}": draw_values(rng, narrowed(rng, full) if i else full) for i in range(3)}
    names, nodes = list(values), []
    for i in range(integer(rng, 2, 12)):
        name = pick(
            rng, ["Add", "Sub", "Mul", "Max", "Min", "Relu", "Sigmoid", "Tanh", "Neg", "Softsign", "Erf"]
        )
        inputs = [pick(rng, names[-2:])] + [pick(rng, names)] * (name not in FUNCTIONS)
        nodes.append(node(name, rng.permutation(inputs).tolist(), f"t{i}"))
        names.append(f"t{i}")
    outputs = [name for name in names[3:-1] if chance(rng, 0.15)] + names[-1:]
    return Draw(Model(nodes, values, outputs), rtol=1e-3, atol=1e-4)


GENERATORS = [
    *[draw_function] * 3,
    *[draw_binary] * 2,
    draw_predicate,
    draw_mod,
    draw_bit_shift,
    draw_pow,
    draw_variadic,
    draw_prelu,
    draw_clip,
    draw_where,
    draw_dropout,
    draw_chain,
]
