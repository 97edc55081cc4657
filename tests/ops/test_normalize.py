"""Softmax, the normalization operators and the losses, against their formulas in float64."""

import numpy as np
import pytest

from harness import REFERENCE, UNRANKED, Const, Model, node, op, rand

INF, NAN = np.inf, np.nan


def log_softmax(x, axes):
    with np.errstate(invalid="ignore"):
        shifted = x.astype(np.float64) - x.max(axes, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axes, keepdims=True))


def softmax(x, axes):
    return np.exp(log_softmax(x, axes)).astype(x.dtype)


def standardize(x, axes, epsilon=1e-5):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def float32(x):
    return np.asarray(x, np.float32)


def channels_last(op_type, x, *others, **attributes):
    """The operator on `x`, which reaches it as a view with axis 1 innermost."""
    values = {"stored": np.moveaxis(x, 1, -1).copy()} | {f"x{i}": other for i, other in enumerate(others)}
    restore = node("Transpose", "stored", "x", perm=[0, x.ndim - 1, *range(1, x.ndim - 1)])
    return Model([restore, node(op_type, ["x", *list(values)[1:]], "y", **attributes)], values)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((3, 37), -1), ((101, 2), 1), ((2, 5, 35), 1), ((2, 50, 3), -2), ((4, 1), 1), ((3, 2, 2), 0)],
)
def test_softmax_along_any_axis(shape, axis):
    x = rand(*shape, low=-20, high=20)
    op("Softmax", x, axis=axis).check(softmax(x, axis))
    op("LogSoftmax", x, axis=axis).check(float32(log_softmax(x, axis)))


def test_softmax_flattens_before_opset_13():
    x = rand(2, 3, 4)
    op("Softmax", x, opset=11).check(softmax(x, (1, 2)))
    op("Softmax", x, axis=3, opset=1).check(np.ones_like(x))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_softmax_of_large_masked_and_undefined_rows(dtype):
    x = np.array([[1e4, 1e4 + 1, -1e4], [-INF, -500, -INF], [-INF] * 3, [0, NAN, 1], [0, INF, 1]], dtype)
    op("Softmax", x).check(softmax(x, 1))
    op("LogSoftmax", x.T.copy(), axis=0).check(log_softmax(x, 1).T.astype(dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_log_probability_near_zero_keeps_its_digits(dtype):
    x = np.array([[-40, 0, -40]], dtype)
    op("LogSoftmax", x).check(x - np.log1p(2 * np.exp(dtype(-40))), atol=0)


def test_hardmax_takes_the_first_of_a_tie_in_row_major_order():
    x = float32([[[0, 7], [7, 1]], [[2, 2], [NAN, NAN]]])
    op("Hardmax", x).check(float32([[[0, 1], [1, 0]], [[1, 0], [1, 0]]]))
    nodes = [node("Transpose", "x", "t", perm=[0, 2, 1]), node("Hardmax", "t", "y")]
    Model(nodes, {"x": x}, opset=11).check(float32([[[0, 1], [0, 0]], [[0, 1], [0, 0]]]))


@pytest.mark.parametrize(
    ("shape", "axis", "weights"),
    [((3, 37), -1, (37,)), ((2, 3, 7), 1, (7,)), ((4, 19), 1, (4, 1)), ((40, 3), 1, (3,)), ((5,), 0, ())],
)
def test_layer_normalization_broadcasts_and_gives_its_statistics(shape, axis, weights):
    x, scale, bias = rand(*shape), rand(*weights, seed=1), rand(*weights, seed=2)
    axes = tuple(range(axis % len(shape), len(shape)))
    op("LayerNormalization", x, Const(scale), bias, axis=axis, outputs=3).check(
        float32(standardize(x, axes) * scale + bias),
        x.mean(axes, keepdims=True),
        1 / np.sqrt(x.var(axes, keepdims=True) + np.float32(1e-5)),
    )


def test_layer_normalization_of_a_large_mean_and_a_small_spread():
    x = rand(3, 777, low=1e4, high=1e4 + 0.1)
    op("LayerNormalization", x, np.ones(777, np.float32)).check(float32(standardize(x, 1)), atol=1e-5)


def test_a_long_line_keeps_its_accuracy():
    x = np.tile(float32([0.1, 0.3]), 200_000)
    op("LayerNormalization", x, Const(1.0), outputs=2).check(float32(standardize(x, 0)), [0.2], rtol=2e-5)


def test_the_statistics_of_an_empty_line_are_nan():
    nothing = np.full((2, 1), NAN, np.float32)
    op("LayerNormalization", rand(2, 0), rand(0), outputs=3).check(rand(2, 0), nothing, nothing)


def test_float64_is_computed_in_float64():
    x = rand(3, 5, dtype=np.float64)
    exact = {"rtol": 1e-12, "atol": 0}
    op("LayerNormalization", x, x[0], epsilon=0.25).check(standardize(x, 1, 0.25) * x[0], **exact)
    op("Softmax", x).check(softmax(x, 1), **exact)


def test_rms_normalization_takes_the_type_of_its_scale():
    x, scale = rand(3, 20, low=-300, high=300, dtype=np.float16), rand(20)
    wide = x.astype(np.float64)
    expected = wide / np.sqrt((wide**2).mean(1, keepdims=True) + 1e-5) * scale
    op("RMSNormalization", x, scale, opset=23).check(float32(expected))


@pytest.mark.parametrize("wrap", [Const, np.asarray])
def test_batch_normalization_with_constant_or_fed_statistics(wrap):
    statistics = [wrap(rand(5, low=0.1, seed=seed)) for seed in range(4)]
    channels_last("BatchNormalization", rand(2, 5, 3, 4), *statistics).check()


def test_batch_normalization_joins_the_arithmetic_around_it():
    values = {"x": rand(2, 5, 4), "c": Const(rand(5, low=0.1))}
    nodes = [node("Mul", "x x", "a"), node("BatchNormalization", "a c c c c", "b"), node("Mul", "b x", "y")]
    assert Model(nodes, values).check().kernels() == ["map_chain"]


def test_batch_normalization_that_is_not_spatial_has_statistics_for_each_position():
    x, (scale, bias, mean, variance) = rand(2, 3, 4), rand(4, 3, 4, low=0.1)
    expected = (x - mean) / np.sqrt(variance + np.float32(1e-5)) * scale + bias
    op("BatchNormalization", x, scale, bias, mean, variance, spatial=0, opset=7).check(expected)


@pytest.mark.parametrize(("opset", "outputs", "training_mode"), [(9, 5, None), (15, 3, 1)])
def test_batch_normalization_in_training(opset, outputs, training_mode):
    x, (scale, bias, mean, variance) = rand(4, 3, 5), rand(4, 3, low=0.1)
    saved = [x.mean((0, 2)), x.var((0, 2))]
    y = float32(standardize(x, (0, 2)) * scale[:, None] + bias[:, None])
    expected = [y, (3 * mean + saved[0]) / 4, (3 * variance + saved[1]) / 4, *saved]
    attributes = {"momentum": 0.75, "training_mode": training_mode, "opset": opset, "outputs": outputs}
    op("BatchNormalization", x, scale, bias, mean, variance, **attributes).check(*expected[:outputs])


def test_group_normalization_scales_groups_in_opset_18_and_channels_in_21():
    x, scale, bias = rand(2, 6, 5), rand(6, 1, seed=1), rand(6, 1, seed=2)
    standard = standardize(x.reshape(2, 2, 15), 2)
    old = op("GroupNormalization", x, scale[:2, 0], bias[:2, 0], num_groups=2, opset=18)
    old.check(float32(standard * scale[:2] + bias[:2]).reshape(x.shape))
    new = channels_last("GroupNormalization", x, scale[:, 0], bias[:, 0], num_groups=2)
    new.check(float32(standard.reshape(x.shape) * scale + bias))


def test_instance_normalization_of_a_channels_last_image():
    channels_last("InstanceNormalization", rand(2, 19, 4, 5), rand(19), rand(19, seed=1)).check(atol=1e-5)


@pytest.mark.parametrize(("p", "expected"), [(1, [-3 / 7, 4 / 7]), (2, [-0.6, 0.8])])
def test_lp_normalization_leaves_zeros_as_they_are(p, expected):
    op("LpNormalization", float32([[-3, 4], [0, 0]]), p=p).check(float32([expected, [0, 0]]))


def test_mean_variance_normalization_over_scattered_axes():
    x = rand(2, 3, 4, 5)
    x[:, 1] = 2
    op("MeanVarianceNormalization", x).check(float32(standardize(x, (0, 2, 3), 1e-18)))


@pytest.mark.parametrize(
    ("size", "bias", "beta"), [(3, 2.0, 0.75), (4, 1.0, 0.5), (99, 1.0, 1.0), (1, -9.0, 2.0)]
)
def test_lrn_windows(size, bias, beta):
    x = rand(2, 6, 3)
    sums = [(x[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] ** 2).sum(1) for c in range(6)]
    expected = x / (bias + 3 / size * np.stack(sums, 1)) ** beta
    channels_last("LRN", x, size=size, alpha=3.0, bias=bias, beta=beta).check(expected)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_losses_weigh_and_ignore_labels(reduction):
    x, labels, weights = rand(2, 4, 3), np.int32([[0, -7, 3], [2, 2, -7]]), rand(4, low=0.1)
    op("NegativeLogLikelihoodLoss", x, labels, weights, ignore_index=-7, reduction=reduction).check(REFERENCE)
    op("SoftmaxCrossEntropyLoss", x, labels, ignore_index=-7, reduction=reduction, outputs=2).check(REFERENCE)


def test_the_mean_loss_of_no_samples_is_nan():
    op("SoftmaxCrossEntropyLoss", rand(2, 0, dtype=np.float64), [5, 5], ignore_index=5).check(np.array(NAN))


@pytest.mark.parametrize(
    ("model", "fragment"),
    [
        (op("Softmax", rand(2, 3), axis=2), "axis 2 is out of range"),
        (op("LayerNormalization", rand(2, 3), rand(2)), "LayerNormalization"),
        (op("LayerNormalization", rand(2, 3), rand(3), stash_type=7), "stash_type is 7"),
        (op("LayerNormalization", rand(2, 3), rand(3), stash_type=11, outputs=2), "float64"),
        (op("BatchNormalization", rand(2, 3), *rand(4, 2)), "must be equal"),
        (op("BatchNormalization", rand(2, 3), *rand(4, 3), outputs=3), "training_mode is 0"),
        (op("GroupNormalization", rand(2, 3), *rand(2, 3), num_groups=2), "do not divide"),
        (op("GroupNormalization", rand(2, 3), *rand(2, 3), num_groups=0), "num_groups is 0"),
        (op("LpNormalization", rand(2), p=3), "p is 3"),
        (op("MeanVarianceNormalization", rand(2, 3)), "out of range"),
        (op("LRN", rand(1, 2, 3), size=0), "size is 0"),
        (op("NegativeLogLikelihoodLoss", rand(2, 3), [0, 3]), "out of range"),
        (op("SoftmaxCrossEntropyLoss", rand(2, 3), [-1, 0]), "out of range"),
    ],
)
def test_refusals(model, fragment):
    model.refuses(fragment)


def test_shapes_are_inferred_both_ways():
    shapes = op("LayerNormalization", rand(2, 3, 4), Const(rand(4)), outputs=3, dims="N,S,4").shapes()
    assert (shapes["y0"], shapes["y2"]) == (["N", "S", 4], ["N", "S", 1])
    shapes = op("BatchNormalization", rand(2, 3), *map(Const, rand(4, 3)), dims="N,?").shapes()
    assert shapes["x0"] == shapes["y0"] == ["N", 3]
    dims = {"x0": UNRANKED, "x1": "N,S"}
    shapes = op("SoftmaxCrossEntropyLoss", rand(1, 3, 1), [[0]], rand(3), dims=dims).shapes()
    assert (shapes["x0"], shapes["y0"]) == (["N", 3, "S"], [])
