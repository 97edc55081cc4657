"""Random models of Einsum, Det, FusedMatMul and GroupedMatMul."""

import numpy as np

from differential.draw import (
    Draw,
    chance,
    draw_shape,
    draw_size,
    draw_type,
    draw_values,
    integer,
    pick,
    tolerances,
)
from harness import ORT, op

WIDENED = "the peers lack types and opsets, and round their sums in the narrow types"


def widen(x):
    return x.astype(np.int64 if x.dtype.kind in "iu" else np.float64)


def by_numpy(model, dtype, y, scale=1):
    return Draw(model, **tolerances(dtype, scale), oracle=[np.asarray(y).astype(dtype)], reason=WIDENED)


def draw_term(rng, sizes, dotted):
    """Its text and its shape. Letters may repeat, and any axis may broadcast."""
    letters = [pick(rng, sizes) for _ in range(integer(rng, 0, 4))]
    own = {letter: 1 if chance(rng, 0.05) else sizes[letter] for letter in letters}
    shape = [own[letter] for letter in letters]
    if dotted is not None and chance(rng, 0.8):
        at = integer(rng, 0, len(letters))
        letters.insert(at, "...")
        shape[at:at] = [pick(rng, [1, size, size]) for size in dotted]
    return pick(rng, ["", "", " "]).join(letters), shape


def draw_einsum(rng):
    dtype = draw_type(rng, "Einsum", 12)
    sizes = {letter: draw_size(rng, 5) for letter in "abZ"} | {"k": draw_size(rng, 20), "B": 2}
    dotted = draw_shape(rng, max_rank=2, largest=3) if chance(rng, 0.3) else None
    terms, shapes = zip(
        *(draw_term(rng, sizes, dotted) for _ in range(pick(rng, [1, 2, 2, 2, 3, 4]))), strict=True
    )
    equation = ",".join(terms)
    if chance(rng, 0.8):
        output = [letter for letter in sizes if letter in equation and chance(rng)] + ["..."] * (
            "..." in equation
        )
        equation += "->" + "".join(rng.permutation(output))
    inputs = [draw_values(rng, shape, dtype, *((-1, 1) if dtype.kind == "f" else ())) for shape in shapes]
    y = np.einsum(equation.replace(" ", ""), *map(widen, inputs))
    return by_numpy(op("Einsum", *inputs, equation=equation or " "), dtype, y, scale=4)


def draw_det(rng):
    dtype, size = draw_type(rng, "Det", 22), draw_size(rng, 9)
    x = draw_values(rng, [*draw_shape(rng, max_rank=2), size, size], dtype, -1, 1)
    return by_numpy(op("Det", x, opset=22), dtype, np.linalg.det(widen(x)))


def draw_fused_matmul(rng):
    batch = draw_shape(rng, max_rank=2, largest=3, empty=False)
    rows, depth, columns = (draw_size(rng, 20, empty=False) for _ in range(3))
    options, inputs = {"alpha": pick(rng, [1.0, -0.5])}, []
    for name, shape in ("A", [rows, depth]), ("B", [depth, columns]):
        x = draw_values(rng, batch + shape)
        options |= {f"trans{name}": integer(rng, 0, 1), f"transBatch{name}": int(bool(batch) and chance(rng))}
        x = x.swapaxes(-1, -2) if options[f"trans{name}"] else x
        inputs.append(np.moveaxis(x, -2, 0) if options[f"transBatch{name}"] else x)
    model = op("FusedMatMul", *inputs, domain="com.microsoft", **options)
    return Draw(model, atol=2e-5, trust=(ORT,), reason="the operator is ONNX Runtime's own")


def draw_grouped_matmul(rng):
    dtype, groups, flip = draw_type(rng, "Det", 22), integer(rng, 1, 4), integer(rng, 0, 1)
    rows, choices, depth, columns = (draw_size(rng, largest) for largest in (80, 3, 20, 150))
    x, w, bias = (
        draw_values(rng, shape, dtype)
        for shape in ([rows, depth], [groups, depth, columns], [groups, columns])
    )
    indices, bias = (
        rng.integers(groups, size=(rows, choices), dtype=pick(rng, ["i4", "i8"])),
        pick(rng, [bias, None]),
    )
    y = np.einsum("mk,mskn->msn", widen(x), widen(w)[indices]) + (0 if bias is None else widen(bias)[indices])
    return by_numpy(
        op("GroupedMatMul", x, w.swapaxes(1, 2) if flip else w, indices, bias, transB=flip, opset=29),
        dtype,
        y,
    )


GENERATORS = [*[draw_einsum] * 4, draw_det, draw_fused_matmul, draw_grouped_matmul]
