"""Random models of Softmax, the normalization operators and the losses."""

import numpy as np

from differential.draw import (
    Draw,
    chance,
    draw_axes,
    draw_axis,
    draw_opset,
    draw_shape,
    draw_tensor,
    draw_type,
    draw_values,
    integer,
    pick,
    tolerances,
)
from harness import op

ROUNDED = "the peers round at each step in the narrow types, lose a small variance, and lack some opsets"


def by_formula(model, dtype, *outputs):
    """A draw whose outputs were worked out in float64. The first has type `dtype`."""
    expected = [np.asarray(outputs[0]).astype(dtype), *outputs[1:]]
    return Draw(model, **tolerances(dtype), oracle=expected, reason=ROUNDED)


def moments(x, axes):
    x = x.astype(np.float64)
    count = max(np.prod([x.shape[axis] for axis in axes]), 1)
    mean = x.sum(axes, keepdims=True) / count
    return mean, ((x - mean) ** 2).sum(axes, keepdims=True) / count


def standardize(x, axes, epsilon):
    mean, variance = moments(x, axes)
    return (x.astype(np.float64) - mean) / np.sqrt(variance + epsilon)


def draw_epsilon(rng):
    return float(np.float32(pick(rng, [1e-5, 1e-2])))


def draw_weights(rng, shape, dtype, count=2, **limits):
    """Tensors of the type, and the same in float64."""
    weights = [draw_values(rng, shape, dtype, **limits) for _ in range(count)]
    return weights, [each.astype(np.float64) for each in weights]


def draw_softmax(rng):
    name = pick(rng, ["Softmax", "LogSoftmax", "Hardmax"])
    opset, x = draw_tensor(rng, name, min_rank=1)
    axis = draw_axis(rng, x.ndim, negative=opset >= 11)
    model = op(name, x, axis=axis, opset=opset)
    if opset >= 13 and x.dtype == np.float32 or not x.size:
        return Draw(model, **tolerances(x.dtype))
    lines = x.astype(np.float64)
    if opset < 13:
        lines, axis = lines.reshape(*x.shape[:axis], -1), -1
    y = lines - np.log(np.exp(lines).sum(axis, keepdims=True))
    if name == "Hardmax":
        y = np.indices(lines.shape)[axis] == lines.argmax(axis, keepdims=True)
    return by_formula(model, x.dtype, (np.exp(y) if name == "Softmax" else y).reshape(x.shape))


def draw_layer_normalization(rng):
    name = pick(rng, ["LayerNormalization", "RMSNormalization"])
    opset, x = draw_tensor(rng, name, min_rank=1)
    axis, epsilon = draw_axis(rng, x.ndim), draw_epsilon(rng)
    axes = tuple(range(axis % x.ndim, x.ndim))
    shape = (
        x.shape[axis:]
        if chance(rng)
        else [pick(rng, [1, size]) for size in x.shape[integer(rng, 0, x.ndim) :]]
    )
    weights, (scale, bias) = draw_weights(rng, shape, x.dtype)
    attributes = {"axis": axis, "epsilon": epsilon, "opset": opset}
    mean, variance = moments(x, axes)
    if name == "RMSNormalization":
        y = x.astype(np.float64) / np.sqrt(variance + mean**2 + epsilon) * scale
        return by_formula(op(name, x, weights[0], **attributes), x.dtype, y)
    biased, outputs = chance(rng), integer(rng, 1, 3) if x.size and x.dtype != np.float64 else 1
    y = standardize(x, axes, epsilon) * scale + biased * bias
    statistics = [mean.astype(np.float32), (1 / np.sqrt(variance + epsilon)).astype(np.float32)]
    model = op(name, x, *weights[: 1 + biased], outputs=outputs, **attributes)
    return by_formula(model, x.dtype, y, *statistics[: outputs - 1])


def draw_batch_normalization(rng):
    opset, x = draw_tensor(rng, "BatchNormalization", min_rank=2)
    training, epsilon = opset >= 14 and x.size > 0 and chance(rng), draw_epsilon(rng)
    weights, wide = draw_weights(rng, x.shape[1:2], x.dtype, 4, low=0.1)
    scale, bias, *given = (each.reshape(each.shape + (1,) * (x.ndim - 2)) for each in wide)
    mean, variance = batch = moments(x, (0, *range(2, x.ndim))) if training else given
    y = (x.astype(np.float64) - mean) / np.sqrt(variance + epsilon) * scale + bias
    running = [
        (0.75 * old + 0.25 * new).ravel().astype(x.dtype) for old, new in zip(given, batch, strict=True)
    ]
    attributes = {"training_mode": 1, "momentum": 0.75, "outputs": 3} if training else {}
    attributes |= {"is_test": 1} if opset < 7 else {}
    attributes |= {"consumed_inputs": [0, 0, 0, 1, 1]} if opset < 6 else {}
    model = op("BatchNormalization", x, *weights, epsilon=epsilon, opset=opset, **attributes)
    return by_formula(model, x.dtype, y, *running[: 2 * training])


def draw_group_normalization(rng):
    name, opset = pick(
        rng,
        [
            ("InstanceNormalization", 6),
            ("InstanceNormalization", 22),
            ("GroupNormalization", 18),
            ("GroupNormalization", 21),
        ],
    )
    grouped = name == "GroupNormalization"
    batch, *sizes = draw_shape(rng, min_rank=2, max_rank=3)
    groups, members, epsilon = (
        pick(rng, [1, 2, 3, 20]),
        integer(rng, 1, 4) if grouped else 1,
        draw_epsilon(rng),
    )
    x = draw_values(rng, [batch, groups * members, *sizes], draw_type(rng, name, opset))
    weights, wide = draw_weights(rng, [groups if opset == 18 else groups * members], x.dtype)
    scale, bias = (each.reshape(groups, -1, 1) for each in wide)
    y = standardize(x.reshape(batch, groups, members, np.prod(sizes)), (2, 3), epsilon) * scale + bias
    model = op(name, x, *weights, epsilon=epsilon, num_groups=groups if grouped else None, opset=opset)
    return by_formula(model, x.dtype, y.reshape(x.shape))


def draw_lp_normalization(rng):
    opset, x = draw_tensor(rng, "LpNormalization", min_rank=1)
    axis, p, wide = draw_axis(rng, x.ndim), integer(rng, 1, 2), x.astype(np.float64)
    norm = (abs(wide) ** p).sum(axis, keepdims=True) ** (1 / p)
    model = op("LpNormalization", x, axis=axis, p=p, opset=opset)
    return by_formula(model, x.dtype, wide / np.where(norm == 0, 1, norm))


def draw_mean_variance_normalization(rng):
    opset, x = draw_tensor(rng, "MeanVarianceNormalization", min_rank=1)
    axes = draw_axes(rng, x.ndim, negative=opset >= 13)
    mean, variance = moments(x, tuple(axes))
    y = (x.astype(np.float64) - mean) / (np.sqrt(variance) + float(np.float32(1e-9)))
    return by_formula(op("MeanVarianceNormalization", x, axes=axes, opset=opset), x.dtype, y)


def draw_lrn(rng):
    opset, x = draw_tensor(rng, "LRN", min_rank=2)
    size, alpha, beta, bias = (
        integer(rng, 1, 9),
        pick(rng, [0.125, 2.0]),
        pick(rng, [0.0, 0.75]),
        pick(rng, [1.0, 2.5]),
    )
    wide, sums = x.astype(np.float64), np.zeros(x.shape)
    for channel in range(x.shape[1]):
        sums[:, channel] = (wide[:, max(channel - (size - 1) // 2, 0) : channel + size // 2 + 1] ** 2).sum(1)
    model = op("LRN", x, size=size, alpha=alpha, beta=beta, bias=bias, opset=opset)
    return by_formula(model, x.dtype, wide / (bias + alpha / size * sums) ** beta)


def draw_loss(rng):
    name = pick(rng, ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
    opset, classes, shape = draw_opset(rng, name), integer(rng, 1, 20), draw_shape(rng, 1, 3, empty=False)
    x = draw_values(rng, [shape[0], classes, *shape[1:]], draw_type(rng, name, opset))
    labels = draw_values(rng, shape, pick(rng, [np.int32, np.int64]), 0, classes)
    ignored, weighted, reduction = pick(rng, [None, 0, -5]), chance(rng), pick(rng, ["none", "sum", "mean"])
    weights, wide = draw_values(rng, [classes], x.dtype, low=0.1), x.astype(np.float64)
    if name == "SoftmaxCrossEntropyLoss":
        wide -= np.log(np.exp(wide).sum(1, keepdims=True))
    losses = -np.take_along_axis(wide, labels[:, None], 1)[:, 0]
    factors = weights.astype(np.float64)[labels] if weighted else np.ones(shape)
    if ignored is not None:
        labels[labels == 0] = ignored
        factors[labels == ignored] = 0
    total = (losses * factors).sum()
    y = {"none": losses * factors, "sum": total, "mean": total / (factors.sum() or np.nan)}[reduction]
    model = op(
        name, x, labels, weights if weighted else None, ignore_index=ignored, reduction=reduction, opset=opset
    )
    return by_formula(model, x.dtype, y)


GENERATORS = [
    draw_softmax,
    draw_layer_normalization,
    draw_batch_normalization,
    draw_group_normalization,
    draw_lp_normalization,
    draw_mean_variance_normalization,
    draw_lrn,
    draw_loss,
]
