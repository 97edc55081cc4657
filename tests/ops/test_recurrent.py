"""LSTM, GRU and RNN."""

import numpy as np
import pytest

from differential.recurrent import FUNCTIONS, GATES, by_equations
from harness import ORT, UNRANKED, Const, Model, node, op, rand


def layer(kind, times, batch, hidden, dtype=np.float32, weight=Const, lengths=None, dims=None, **attributes):
    """With five inputs, a bias and initial states. `weight` wraps each weight."""
    directions, gates = 1 + (attributes.get("direction") == "bidirectional"), GATES[kind]
    w, r = (
        (rand(directions, gates * hidden, depth, seed=1) / depth**0.5).astype(dtype) for depth in (5, hidden)
    )
    x, h, c = (
        rand(*shape, dtype=dtype, seed=seed)
        for seed, shape in enumerate([(times, batch, 5), *[(directions, batch, hidden)] * 2])
    )
    x, h, c = (each.swapaxes(0, attributes.get("layout", 0)) for each in (x, h, c))
    inputs = [x, weight(w), weight(r), weight(rand(directions, 2 * gates * hidden, dtype=dtype))]
    inputs += [None if lengths is None else np.int32(lengths), h, *[c] * (kind == "LSTM")]
    if attributes.pop("peepholes", False):
        inputs.append(weight(rand(directions, 3 * hidden, dtype=dtype)))
    return op(kind, *inputs, outputs=2 + (kind == "LSTM"), dims=dims, hidden_size=hidden, **attributes)


BOTH = {"direction": "bidirectional"}

# operator, times, batch, hidden size, options
LAYERS = {
    "one step": ("LSTM", 1, 1, 128, {}),
    "two directions": ("LSTM", 9, 2, 48, BOTH),
    "several blocks": ("LSTM", 4, 31, 19, BOTH),
    "weights that are fed": ("LSTM", 3, 3, 21, BOTH | {"weight": np.asarray}),
    "peepholes": ("LSTM", 5, 3, 7, BOTH | {"peepholes": True}),
    "coupled gates": ("LSTM", 5, 3, 7, {"input_forget": 1}),
    "the clip spares the cell": ("LSTM", 5, 3, 7, {"clip": 0.3, "peepholes": True}),
    "ragged LSTM": ("LSTM", 4, 6, 5, BOTH | {"lengths": [4, 1, 0, 3, 4, 2]}),
    "hard gates": (
        "LSTM",
        4,
        2,
        17,
        {
            "activations": ["HardSigmoid", "LeakyRelu", "Softsign"],
            "activation_alpha": [0.3, 0.1],
            "activation_beta": [0.4],
        },
    ),
    "tiny and long": ("GRU", 33, 1, 4, BOTH | {"linear_before_reset": 1}),
    "tiny and wide": ("GRU", 1, 33, 8, {"linear_before_reset": 1}),
    "reset before the product": ("GRU", 6, 7, 35, BOTH),
    "ragged GRU": ("GRU", 4, 4, 5, {"direction": "reverse", "lengths": [2, 4, 0, 1]}),
    "RNN": ("RNN", 6, 5, 33, BOTH),
    "a function for each direction": ("RNN", 3, 2, 6, BOTH | {"activations": ["Relu", "Sigmoid"]}),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer(name):
    *arguments, options = LAYERS[name]
    layer(*arguments, **options).check(ORT, atol=1e-5)


@pytest.mark.parametrize("kind", GATES)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float16, 1e-3)])
def test_batch_first_in_other_types(kind, dtype, tolerance):
    model = layer(kind, 4, 3, 9, dtype, np.asarray, [2, 4, 3], layout=1, **BOTH)
    model.check(by_equations, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_functions_have_the_defaults_of_their_operators(function):
    layer("RNN", 2, 2, 18, weight=np.asarray, activations=[function]).check(by_equations, atol=1e-5)


def test_no_times_leave_a_state_of_zeros():
    layer("GRU", 0, 2, 3).check(np.zeros((0, 1, 2, 3), np.float32), np.zeros((1, 2, 3), np.float32))


def test_transposes_around_a_layer_cost_nothing():
    nodes = [
        node("Transpose", "x", "t", perm=[1, 0, 2]),
        node("GRU", "t w r", "s", hidden_size=4, **BOTH),
        node("Transpose", "s", "y", perm=[2, 0, 1, 3]),
    ]
    model = Model(nodes, {"x": rand(3, 6, 5), "w": Const(rand(2, 12, 5)), "r": Const(rand(2, 12, 4))})
    assert len(model.check(atol=1e-5).kernels()) == 2


def test_shapes_flow_both_ways():
    shapes = layer("LSTM", 4, 3, 6, dims={"x0": "T,N,?", "x5": UNRANKED, "x6": "?,?,?"}, **BOTH).shapes()
    assert [shapes[name] for name in ("x0", "x5", "y0", "y2")] == [
        ["T", "N", 5],
        [2, "N", 6],
        ["T", 2, "N", 6],
        [2, "N", 6],
    ]


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"lengths": [1, 4]}, "range"),
        ({"lengths": [-1, 2]}, "range"),
        ({"direction": "up"}, "'direction'"),
        ({"activations": ["Tanh"]}, "needs 2"),
        ({"activations": ["Tanh", "Swish"]}, "'Swish'"),
        ({"clip": -1.0}, "'clip'"),
        ({"layout": 2}, "'layout'"),
        ({"input_forget": 1}, "input_forget"),
    ],
)
def test_refusals(options, fragment):
    layer("GRU", 3, 2, 4, **options).refuses("GRU", fragment)
