"""Depthwise convolutions and max pools whose windows roll along the rows, against ONNX Runtime.

A process is slower to start than a node is to run, so each model holds many nodes side by side.
"""

import itertools

import numpy as np
import pytest

from harness import ISAS, ORT, Const, Model, node, op, rand, some

# Each form of src/kernels/vector/rolling.c: operator, kernel, strides, outputs for each input channel.
FORMS = {
    "3": ("Conv", 3, [1, 1], 1),
    "3, doubling the channels": ("Conv", 3, [1, 1], 2),
    "3, tripling the channels": ("Conv", 3, [1, 1], 3),
    "3, quadrupling the channels": ("Conv", 3, [1, 1], 4),
    "3, a row at a time": ("Conv", 3, [2, 1], 1),
    "3, strided": ("Conv", 3, [2, 2], 1),
    "5": ("Conv", 5, [1, 1], 1),
    "5, a row at a time": ("Conv", 5, [3, 1], 1),
    "5, strided": ("Conv", 5, [2, 2], 1),
    "7": ("Conv", 7, [1, 1], 1),
    "max of 2": ("MaxPool", 2, [2, 2], 1),
    "max of 3": ("MaxPool", 3, [2, 2], 1),
}
ROLLING = {"Conv": "rolling_depthwise", "MaxPool": "rolling_pool"}


def side_by_side(form, cases, tail=None):
    """A node for each pair of an input shape and attributes. `tail` is an operator to follow each."""
    operator, kernel, strides, repeats = FORMS[form]
    nodes, values = [], {}
    for i, (shape, attributes) in enumerate(cases):
        attributes = {
            "kernel_shape": [kernel] * 2,
            "strides": strides,
            "pads": [kernel // 2] * 4,
        } | attributes
        inputs = {f"x{i}": rand(*shape, high=1 if operator == "Conv" else -0.1)}  # padding must not win
        if operator == "Conv":
            outputs = shape[1] * repeats
            inputs |= {f"w{i}": Const(rand(outputs, 1, kernel, kernel)), f"b{i}": Const(rand(outputs))}
            attributes["group"] = shape[1]
        nodes += [node(operator, inputs, f"y{i}", **attributes)]
        nodes += [node(tail, f"y{i}", f"z{i}")] if tail else []
        values |= inputs
    return Model(nodes, values)


def check(form, cases, rolling=None, tail=None):
    """At least `rolling` of the nodes must roll on each instruction set. The default is all."""
    model = side_by_side(form, cases, tail)
    for isa in some(ISAS):
        assert model.kernels(isa=isa).count(ROLLING[FORMS[form][0]]) >= (rolling or len(cases)), isa
    model.check(atol=5e-6)


@pytest.mark.parametrize("form", FORMS)
def test_every_tail_of_channels(form):
    """Where partial vectors are slow, fewer channels than one vector holds take the general kernel."""
    check(form, [((1, channels, 12, 6), {}) for channels in range(2, 34)], rolling=26)


@pytest.mark.parametrize("form", FORMS)
def test_every_tail_of_rows_and_columns(form):
    check(form, [((2, 17, height, width), {}) for height in range(9, 14) for width in (8, 9)])


@pytest.mark.parametrize("form", FORMS)
def test_tiny_images(form):
    """The general kernel, which skips the padding, is faster for the flattest."""
    sizes = itertools.product(range(1, 8), range(1, 5))
    check(form, [((2, 9, height, width), {}) for height, width in sizes], rolling=8)


@pytest.mark.parametrize("form", FORMS)
def test_padding_on_each_side(form):
    widest = FORMS[form][1] - 1
    check(form, [((1, 9, 14, 9), {"pads": pads}) for pads in itertools.product([0, widest], repeat=4)])


@pytest.mark.parametrize("form", [name for name, form in FORMS.items() if form[2][1] == 1])
def test_dilation(form):
    reach = FORMS[form][1] // 2
    cases = [
        (
            (1, 9, 25, 14),
            {"dilations": [down, across], "pads": [reach * down, reach * across, 1, reach * across]},
        )
        for down, across in [(2, 2), (1, 3), (3, 1), (2, 5)]
    ]
    check(form, cases)


@pytest.mark.parametrize("form", ["3", "3, doubling the channels", "5, strided"])
@pytest.mark.parametrize("activation", ["Relu", "HardSwish"])
def test_an_activation_is_applied_once_to_every_row(form, activation):
    dilated = {"dilations": [2, 1]} if FORMS[form][2] == [1, 1] else {}
    check(form, [((2, 19, 13, 7), {}), ((1, 19, 17, 7), dilated)], tail=activation)


@pytest.mark.parametrize("form", ["max of 2", "max of 3"])
def test_the_last_window_may_hang_over_the_edge(form):
    sizes = itertools.product([7, 8], repeat=2)
    check(form, [((1, 9, *size), {"ceil_mode": 1, "pads": [0] * 4}) for size in sizes])


@pytest.mark.parametrize("form", ["3", "3, doubling the channels", "5, strided", "7", "max of 2", "max of 3"])
def test_nan_reaches_its_windows_and_no_others(form):
    operator, kernel, strides, repeats = FORMS[form]
    model = side_by_side(form, [((1, 19, 12, 11), {})])
    (clean,) = ORT(model.proto, model.feeds)
    x = model.feeds["x0"]
    x[0, range(19), np.arange(19) % 12, np.arange(19) % 11] = np.nan
    padded = np.pad(np.isnan(x), [(0, 0), (0, 0), *[(kernel // 2, kernel // 2)] * 2])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel), (2, 3))
    reached = windows.any((4, 5))[:, :, :: strides[0], :: strides[1]].repeat(repeats, 1)
    assert ROLLING[operator] in model.check(np.where(reached, np.nan, clean), atol=5e-6).kernels()


@pytest.mark.parametrize("weight", [np.inf, np.nan])
@pytest.mark.parametrize("kernel", [3, 4])
@pytest.mark.parametrize("held", [Const, np.asarray])
def test_a_weight_that_is_not_finite_makes_nan_of_the_padding(weight, kernel, held):
    x, w = np.ones((1, 16, 5, 6), np.float32), np.ones((16, 1, kernel, kernel), np.float32)
    w[3, 0, 0, 0] = w[9, 0, -1, -1] = weight
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    with np.errstate(invalid="ignore"):
        taps = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel), (2, 3)) * w[:, None]
    op("Conv", x, held(w), group=16, pads=[1, 1, 1, 1]).check(taps.sum((4, 5)))
