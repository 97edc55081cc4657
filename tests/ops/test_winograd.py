"""Convolutions that take Winograd's method, against ONNX Runtime's plain sums."""

import numpy as np
import pytest

from harness import ISAS, ORT, Const, Model, node, op, rand, some

# The sums here have a deviation of 1/3. The largest tiles err by up to 3e-5 of that, and plain sums by 2e-6.
ATOL = 1.5e-5


def weights(*shape, seed=0):
    return Const(rand(*shape, seed=seed) / np.float32(np.prod(shape[1:]) ** 0.5))


def conv(x, outputs, kernel, **attributes):
    return op("Conv", rand(*x), weights(outputs, x[1], *kernel), Const(rand(outputs)), **attributes)


def check(model, count=1, **options):
    for isa in some(ISAS):
        assert model.kernels(isa=isa).count("winograd") == count, isa
    model.check(atol=ATOL, **options)


@pytest.mark.parametrize("size", range(2, 10))
@pytest.mark.parametrize("form", ["square", "column", "row", "1-D"])
def test_each_kernel(form, size):
    kernel = {"square": (size, size), "column": (size, 1), "row": (1, size), "1-D": (size,)}[form]
    x = (1, 128, 127) if form == "1-D" else (1, 64, 17, 19) if form == "square" else (1, 128, 13, 14)
    check(conv(x, x[1], kernel, auto_pad="SAME_UPPER"), count=form != "square" or size < 6)


# input, output channels, kernel, attributes
GEOMETRIES = {
    "no padding": ((1, 48, 20, 21), 48, (3, 3), {}),
    "wide and deep": ((1, 48, 18, 21), 80, (3, 3), {"pads": [1, 1, 1, 1]}),
    "padding before": ((1, 48, 15, 17), 48, (3, 3), {"pads": [2, 1, 0, 0]}),
    "padding after": ((1, 48, 15, 17), 48, (3, 3), {"pads": [0, 0, 1, 2]}),
    "the widest padding": ((1, 48, 9, 11), 48, (5, 5), {"pads": [4, 4, 4, 4]}),
    "unlike sides": ((1, 48, 15, 17), 48, (2, 5), {"pads": [1, 0, 0, 3]}),
    "dilated": ((1, 48, 23, 22), 48, (3, 3), {"dilations": [2, 2], "pads": [2, 2, 2, 2]}),
    "dilated unevenly": ((1, 48, 17, 35), 48, (3, 3), {"dilations": [1, 3], "pads": [0, 5, 1, 2]}),
    "dilated in 1-D": ((2, 96, 203), 96, (7,), {"dilations": [5], "pads": [30, 0]}),
    "blocks that span images": ((11, 48, 11, 7), 48, (3, 3), {"pads": [1, 1, 1, 1]}),
    "an image in one tile": ((24, 64, 4, 3), 64, (3, 3), {"pads": [1, 1, 1, 1]}),
    "many blocks": ((1, 32, 70, 75), 32, (3, 3), {"pads": [1, 1, 1, 1]}),
    "3-D with a flat kernel": ((2, 48, 3, 9, 10), 48, (1, 3, 3), {"pads": [0, 1, 1, 0, 1, 1]}),
}


@pytest.mark.parametrize("name", GEOMETRIES)
def test_each_geometry(name):
    x, outputs, kernel, attributes = GEOMETRIES[name]
    check(conv(x, outputs, kernel, **attributes))


@pytest.mark.parametrize("inputs", [31, 32, 33, 63, 64, 65, 129])
def test_channels_around_vectors_and_panels(inputs):
    counts = [31, 32, 33, 47, 49, 63, 64, 65, 129]
    nodes = [node("Conv", f"x w{count} b{count}", f"y{count}", pads=[1] * 4) for count in counts]
    values = {f"w{count}": weights(count, inputs, 3, 3) for count in counts}
    values |= {f"b{count}": Const(rand(count)) for count in counts}
    check(Model(nodes, {"x": rand(1, inputs, 11, 12)} | values), len(counts))


def test_one_session_takes_images_that_need_other_tiles():
    model = conv((1, 48, 24, 24), 48, (3, 3), pads=[1] * 4, dims="N,48,H,W")
    sizes = [(1, 48, 8, 8), (9, 48, 2, 30), (1, 48, 1, 1), (2, 48, 12, 4), (1, 48, 24, 24)]
    check(model, sets=[{"x0": rand(*size, seed=1)} for size in sizes])


ACTIVATIONS = {
    "none": node("Identity", "s", "y"),
    "Relu": node("Relu", "s", "y"),
    "Clip": node("Clip", "s low high", "y"),
    "LeakyRelu": node("LeakyRelu", "s", "y", alpha=0.2),
    "Sigmoid": node("Sigmoid", "s", "y"),
}


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("residual", ["x", "r"])
def test_a_residual_comes_before_the_activation(residual, activation):
    nodes = [
        node("Conv", "x w b", "c", pads=[2, 1, 2, 1], dilations=[2, 1]),
        node("Add", f"c {residual}", "s"),
    ]
    values = {"x": rand(2, 70, 11, 10), "r": rand(2, 70, 11, 10, seed=1), "w": weights(70, 70, 3, 3)}
    values |= {"b": Const(rand(70)), "low": Const(-0.25), "high": Const(0.5)}
    model = Model([*nodes, ACTIVATIONS[activation]], values)
    assert len(model.operators()) == 1
    check(model)


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("kernel", [(3, 3), (1, 5), (2, 2)])
def test_nan_and_infinity_never_turn_finite(kernel, poison):
    """They may spread over their tiles, which have at most eight points a side, but no further."""
    model = conv((9, 64, 20, 21), 64, kernel, auto_pad="SAME_UPPER")
    x = model.feeds["x0"]
    for image in range(8):
        x[image, 9 * image, image, 20 - image] = poison
    (expected,) = ORT(model.proto, model.feeds)
    far = np.ones(expected.shape, bool)
    for image in range(8):
        far[image, :, : image + 8, 13 - image :] = False
    for isa in some(ISAS):
        assert "winograd" in model.kernels(isa=isa)
        (y,) = model.run(isa=isa)
        assert not np.isfinite(y[~np.isfinite(expected)]).any()
        np.testing.assert_allclose(y[far], expected[far], rtol=0, atol=ATOL)


@pytest.mark.parametrize("activation", ["Relu", "Clip"])
def test_a_clamp_passes_nan_on(activation):
    x = rand(1, 64, 12, 12)
    x[0, 5, 6, 6] = np.nan
    values = {"x": x, "w": weights(64, 64, 3, 3), "low": Const(0.0), "high": Const(6.0)}
    model = Model([node("Conv", "x w", "s", pads=[1] * 4), ACTIVATIONS[activation]], values)
    for isa in some(ISAS):
        assert "winograd" in model.kernels(isa=isa)
        assert np.isnan(model.run(isa=isa)[0][0, :, 5:8, 5:8]).all()


@pytest.mark.parametrize(
    ("kernel", "attributes"),
    [((3, 3), {"strides": [2, 1]}), ((8, 8), {}), ((1, 1), {}), ((3, 3), {"pads": [3, 0, 0, 0]})],
)
def test_other_windows_are_summed_plainly(kernel, attributes):
    check(conv((1, 48, 20, 21), 48, kernel, **attributes), 0)


def test_weights_that_come_at_run_time_are_not_transformed():
    check(op("Conv", rand(1, 48, 20, 21), weights(48, 48, 3, 3).value), 0)


def test_an_unoptimized_model_is_summed_plainly():
    assert "winograd" not in conv((1, 48, 20, 21), 48, (3, 3)).kernels("--no-optimize")


def test_a_quantized_model_is_summed_plainly():
    """Every product and sum is then exact here, so no result may move across a rounding boundary."""
    nodes = [node("DequantizeLinear", "q scale", "x"), node("Conv", "x w", "y", pads=[1] * 4)]
    w = rand(48, 48, 3, 3, dtype=np.int8).astype(np.float32)
    model = Model(nodes, {"q": rand(1, 48, 20, 21, dtype=np.int8), "scale": Const(0.5), "w": Const(w)})
    assert "winograd" not in model.check(rtol=0, atol=0).kernels()
