"""Draws LSTM, GRU and RNN."""

import numpy as np
from onnx import helper

from differential.draw import (
    Draw,
    chance,
    draw_opset,
    draw_size,
    draw_type,
    draw_values,
    integer,
    pick,
    tolerances,
)
from harness import ORT, op

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
USUAL = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}

# Each function, and the defaults of the parameters that it takes.
FUNCTIONS = {
    "Relu": (lambda x: np.maximum(x, 0), []),
    "Tanh": (np.tanh, []),
    "Sigmoid": (lambda x: np.exp(-np.logaddexp(0, -x)), []),
    "Affine": (lambda x, alpha, beta: alpha * x + beta, [1, 0]),
    "LeakyRelu": (lambda x, alpha: np.where(x >= 0, x, alpha * x), [0.01]),
    "ThresholdedRelu": (lambda x, alpha: np.where(x >= alpha, x, 0), [1]),
    "ScaledTanh": (lambda x, alpha, beta: alpha * np.tanh(beta * x), [1, 1]),
    "HardSigmoid": (lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1), [0.2, 0.5]),
    "Elu": (lambda x, alpha: np.where(x >= 0, x, alpha * np.expm1(np.minimum(x, 0))), [1]),
    "Softsign": (lambda x: x / (1 + np.abs(x)), []),
    "Softplus": (lambda x: np.logaddexp(0, x), []),
}


def _functions(names, attributes):
    queues = [list(attributes.get(f"activation_{name}", [])) for name in ("alpha", "beta")]
    for name in names:
        function, defaults = FUNCTIONS[name]
        taken = [queues[i].pop(0) if queues[i] else np.float32(each) for i, each in enumerate(defaults)]
        yield lambda x, function=function, taken=taken: function(x, *taken)


def _step(kind, attributes, functions, given, h, c, r, r_bias, p):
    """The equations of the specification, for one sequence. `given` is what the input adds to each gate."""
    limit = attributes.get("clip", np.inf)
    f, g = (lambda x, each=each: each(np.clip(x, -limit, limit)) for each in (functions * 2)[:2])
    recurring = r @ h + r_bias
    sums = given + recurring
    if kind == "RNN":
        return f(sums[0]), c
    if kind == "GRU":
        update, reset = f(sums[:2])
        linear = attributes.get("linear_before_reset")
        candidate = g(given[2] + (reset * recurring[2] if linear else r[2] @ (reset * h) + r_bias[2]))
        return (1 - update) * candidate + update * h, c
    admit = f(sums[0] + p[0] * c)
    c = (1 - admit if attributes.get("input_forget") else f(sums[2] + p[2] * c)) * c + admit * g(sums[3])
    return f(sums[1] + p[1] * c) * functions[2](c), c


def by_equations(model, feeds):
    """The outputs of a model of one recurrent node, computed in float64."""
    (node,) = model.graph.node
    kind, attributes = node.op_type, {each.name: helper.get_attribute_value(each) for each in node.attribute}
    x, w, r, bias, lengths, *initial, p = (
        feeds[name].astype(np.float64) if name else None for name in [*node.input, *[""] * 8][:8]
    )
    batch_first = attributes.get("layout", 0)
    x, *initial = (None if each is None else each.swapaxes(0, batch_first) for each in (x, *initial))
    (times, batch, _), (directions, _, hidden), gates = x.shape, r.shape, GATES[kind]
    bias = np.zeros((directions, 2 * gates * hidden)) if bias is None else bias
    p = np.zeros((directions, 3 * hidden)) if p is None else p
    h, c = (np.zeros((directions, batch, hidden)) if each is None else each for each in initial)
    names = [name.decode() for name in attributes.get("activations", [])] or USUAL[kind] * directions
    functions, count = list(_functions(names, attributes)), len(USUAL[kind])
    y = np.zeros((times, directions, batch, hidden))
    for d, row in np.ndindex(directions, batch):
        length = times if lengths is None else int(lengths[row])
        w_bias, r_bias = bias[d].reshape(2, gates, hidden)
        weights = r[d].reshape(gates, hidden, hidden), r_bias, p[d].reshape(3, hidden)
        state = (h[d, row], c[d, row]) if length else (0, 0)
        for t in range(length)[:: -1 if d or attributes.get("direction") == b"reverse" else 1]:
            given = (w[d] @ x[t, row]).reshape(gates, hidden) + w_bias
            state = _step(kind, attributes, functions[d * count :][:count], given, *state, *weights)
            y[t, d, row] = state[0]
        h[d, row], c[d, row] = state
    outputs = [y.transpose(2, 0, 1, 3), h.swapaxes(0, 1), c.swapaxes(0, 1)] if batch_first else [y, h, c]
    dtype = feeds[node.input[0]].dtype
    return [each.astype(dtype) for each, name in zip(outputs, node.output, strict=False) if name]


def _draw_activations(rng, kind, directions):
    names = [pick(rng, FUNCTIONS) for _ in USUAL[kind] * directions]
    attributes = {"activations": names}
    for index, key in enumerate(["activation_alpha", "activation_beta"]):
        count = sum(len(FUNCTIONS[name][1]) > index for name in names)
        attributes[key] = rng.uniform(0.1, 0.7, count).tolist() if count and chance(rng, 0.7) else None
    return attributes


def _draw_attributes(rng, kind, opset, direction):
    options = {"clip": pick(rng, [0.25, 1.0]) if chance(rng, 0.2) else None, "direction": direction}
    if opset >= 14 and chance(rng):
        options["layout"] = integer(rng, 0, 1)
    if kind == "LSTM" and chance(rng, 0.2):
        options["input_forget"] = integer(rng, 0, 1)
    if kind == "GRU" and opset >= 3 and chance(rng, 0.7):
        options["linear_before_reset"] = integer(rng, 0, 1)
    return options | (
        _draw_activations(rng, kind, 1 + (direction == "bidirectional")) if chance(rng, 0.3) else {}
    )


def _draw(rng, kind):
    opset = draw_opset(rng, kind)
    dtype = np.dtype(np.float32) if chance(rng) else draw_type(rng, kind, opset)
    direction = pick(rng, [None, "forward", "reverse", "bidirectional", "bidirectional"])
    attributes = _draw_attributes(rng, kind, opset, direction)
    directions, gates = 1 + (direction == "bidirectional"), GATES[kind]
    times = draw_size(rng, 3 if "activations" in attributes else 7)
    batch, width, hidden = (draw_size(rng, pick(rng, [5, 5, most]), most < 70) for most in (30, 40, 70))

    def values(*shape, depth=1, present=1.0):
        bound = 1 / max(depth, 1) ** 0.5
        return draw_values(rng, shape, dtype, -bound, bound) if chance(rng, present) else None

    x, h, c = values(times, batch, width), *(values(directions, batch, hidden, present=0.6) for _ in "hc")
    if attributes.get("layout"):
        x, h, c = (None if each is None else each.swapaxes(0, 1) for each in (x, h, c))
    w, r = (values(directions, gates * hidden, depth, depth=depth) for depth in (width, hidden))
    lengths = rng.integers(0, times + 1, batch, np.int32) if chance(rng, 0.3) else None
    inputs = [x, w, r, values(directions, 2 * gates * hidden, depth=4, present=0.7), lengths, h]
    inputs += [c, values(directions, 3 * hidden, present=0.3)] * (kind == "LSTM")
    names = ["y", "h", "c"][: 2 + (kind == "LSTM")]
    kept = pick(rng, names) if opset >= 7 else "h"
    outputs = [name if name == kept or chance(rng, 0.7) else "" for name in names]
    model = op(kind, *inputs, outputs=outputs, opset=opset, hidden_size=hidden, **attributes)
    options = {"reason": "onnx.reference ignores most attributes", **tolerances(dtype)}
    plain = not attributes.get("layout") and "activations" not in attributes
    if dtype == np.float32 and opset >= 7 and plain and x.size and chance(rng):
        return Draw(model, trust=(ORT,), **options)
    return Draw(model, oracle=by_equations, **options)


def draw_lstm(rng):
    return _draw(rng, "LSTM")


def draw_gru(rng):
    return _draw(rng, "GRU")


def draw_rnn(rng):
    return _draw(rng, "RNN")


GENERATORS = [draw_lstm, draw_gru, draw_rnn]
