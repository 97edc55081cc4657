"""Random models of the Reduce operators, ArgMax and ArgMin, the global pools and the running totals."""

import numpy as np

from differential.draw import chance, draw_axes, draw_axis, draw_tensor, draw_values, integer, pick
from differential.elementwise import evaluate, is_real, judged, sharpen
from harness import op


def extreme(x, largest):
    """The value that an empty set gives to a minimum, or to a maximum."""
    if x.dtype.kind in "iu":
        return np.iinfo(x.dtype).max if largest else np.iinfo(x.dtype).min
    return largest if x.dtype == bool else np.inf if largest else -np.inf


def mean(x, axis, keepdims):
    return x.sum(axis, float, keepdims=keepdims) / np.prod([x.shape[each] for each in axis])


# For float64 and, wrapping, for integers.
REDUCERS = {
    "L1": lambda x, **how: np.abs(x).sum(**how),
    "L2": lambda x, **how: np.sqrt(np.square(x, dtype=float).sum(**how)),
    "LogSum": lambda x, **how: np.log(x.sum(**how)),
    "LogSumExp": lambda x, **how: np.logaddexp.reduce(np.asarray(x, float), **how),
    "Max": lambda x, **how: x.max(initial=extreme(x, False), **how),
    "Mean": mean,
    "Min": lambda x, **how: x.min(initial=extreme(x, True), **how),
    "Prod": np.prod,
    "Sum": np.sum,
    "SumSquare": lambda x, **how: np.square(x).sum(**how),
}


def draw_reduce(rng):
    name = pick(rng, REDUCERS)
    opset, x = draw_tensor(rng, f"Reduce{name}", max_rank=5)
    if not is_real(x) and name in ("LogSum", "LogSumExp", "Mean"):  # an integer holds no infinity and no NaN
        x = draw_values(rng, [size or 1 for size in x.shape], x.dtype, low=1)
    elif name == "LogSum":  # a sum near 0 has an ill-conditioned logarithm
        x = np.asarray(abs(x))
    elif name in ("Max", "Min"):
        x = sharpen(rng, x)
    axes = draw_axes(rng, x.ndim, negative=opset >= 11) if chance(rng, 0.8) else []
    how = {"keepdims": integer(rng, 0, 1), "opset": opset}
    if opset >= (13 if name == "Sum" else 18):
        how["noop_with_empty_axes"] = integer(rng, 0, 1)
        model = op(f"Reduce{name}", x, *[np.array(axes, np.int64)] * (bool(axes) or chance(rng)), **how)
    else:
        model = op(f"Reduce{name}", x, axes=axes or None, **how)
    axes = axes if axes or how.get("noop_with_empty_axes") else range(x.ndim)
    return judged(
        rng, model, evaluate(REDUCERS[name], x, axis=tuple(axes), keepdims=bool(how["keepdims"])), 4
    )


def draw_position(rng):
    name = pick(rng, ["ArgMax", "ArgMin"])
    opset, x = draw_tensor(rng, name, min_rank=1, empty=False)
    x = np.asarray(x.astype(int) % 3).astype(x.dtype) if chance(rng) else x
    axis, keepdims = draw_axis(rng, x.ndim, opset >= 11), integer(rng, 0, 1)
    last = integer(rng, 0, 1) if opset >= 12 else None
    found = getattr(np, name.lower())(
        (np.flip(x, axis) if last else x).astype(float), axis, keepdims=keepdims
    )
    model = op(name, x, axis=axis, keepdims=keepdims, select_last_index=last, opset=opset)
    return judged(rng, model, np.asarray(x.shape[axis] - 1 - found if last else found))


def draw_global_pool(rng):
    name = pick(rng, ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
    opset, x = draw_tensor(rng, name, min_rank=3, max_rank=5, empty=False)
    p = integer(rng, 1, 3)
    formula = {
        "GlobalAveragePool": np.mean,
        "GlobalMaxPool": np.max,
        "GlobalLpPool": lambda x, **how: (abs(x) ** p).sum(**how) ** (1 / p),
    }[name]
    model = op(name, x, p=None if name != "GlobalLpPool" else p if opset > 1 else float(p), opset=opset)
    return judged(rng, model, evaluate(formula, x, axis=tuple(range(2, x.ndim)), keepdims=True))


def draw_running_total(rng):
    name = pick(rng, ["CumSum", "CumProd"])
    opset, x = draw_tensor(rng, name, min_rank=1)
    axis, exclusive, reverse = draw_axis(rng, x.ndim), integer(rng, 0, 1), integer(rng, 0, 1)

    def formula(x):
        lines = np.moveaxis(x, axis, 0)[:: 1 - 2 * reverse]
        start = np.full((exclusive, *lines.shape[1:]), name == "CumProd", x.dtype)
        totals = getattr(np, name.lower())(np.concatenate([start, lines]), 0)[: len(lines)]
        return np.moveaxis(totals[:: 1 - 2 * reverse], 0, axis)

    where = np.array(axis, pick(rng, [np.int32, np.int64]))
    return judged(
        rng, op(name, x, where, exclusive=exclusive, reverse=reverse, opset=opset), evaluate(formula, x)
    )


GENERATORS = [*[draw_reduce] * 5, draw_position, draw_global_pool, draw_running_total]
