"""Sequences of skewed lengths through a two-layer MLP: each form of batch, beside ONNX Runtime."""

import argparse
import ctypes
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import POINTER, byref, c_int, c_int64, c_size_t, c_void_p
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .cases import Array, Case, Suite
from .engines import MAX_RANK, Job, Session, Shape, Value, onnx_runtime
from .timing import median_microseconds

COUNT = 256
WIDTHS = [(32, 64, 16), (128, 256, 128)]  # of the input, the hidden layer and the output
LISTED, RAGGED, BATCH_MAJOR, TIME_MAJOR = range(1, 5)
SEQUENCE = 1


class Batch(ctypes.Structure):
    _fields_ = [("form", c_int), ("value", Value), ("lengths", c_void_p), ("count", c_size_t)]


def make_case(x: Array, weights: dict[str, Array]) -> Case:
    """The MLP on every row of `x`, whatever its rank."""
    nodes = [
        helper.make_node("MatMul", ["x", "w0"], ["product0"]),
        helper.make_node("Add", ["product0", "b0"], ["sum"]),
        helper.make_node("Relu", ["sum"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "w1"], ["product1"]),
        helper.make_node("Add", ["product1", "b1"], ["y"]),
    ]
    y = np.maximum(x @ weights["w0"] + weights["b0"], 0) @ weights["w1"] + weights["b1"]
    rows = ["rows"] if x.ndim == 2 else ["count", "longest"]
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [*rows, array.shape[-1]])]
        for name, array in (("x", x), ("y", y))
    ]
    constants = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "mlp", ports[0], ports[1], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return Case(model, {"x": x}, [y], atol=1e-4)


def pad(rows: Array, lengths: Array) -> Array:
    padded = np.zeros((len(lengths), lengths.max(), rows.shape[1]), rows.dtype)
    padded[np.arange(lengths.max()) < lengths[:, None]] = rows
    return padded


def describe(array: Array) -> Value:
    return Value(TensorProto.FLOAT, Shape(array.ndim, (c_int64 * MAX_RANK)(*array.shape)), array.ctypes.data)


def read(value: Value) -> Array:
    """A tensor, or the members of a sequence one after another."""
    if value.kind == SEQUENCE:
        return np.concatenate(
            [read(item) for item in ctypes.cast(value.items, POINTER(Value))[: value.count]]
        )
    shape = value.shape.dims[: value.shape.rank]
    return np.ctypeslib.as_array(ctypes.cast(value.data, POINTER(ctypes.c_float)), shape)


def our_runs(library: ctypes.CDLL, job: Job, lengths: Array) -> dict[str, Callable[[], object]]:
    rows, (expected,) = job.copy(job.case.inputs["x"]), job.case.expected
    items = (Value * COUNT)(*(describe(job.copy(part)) for part in np.split(rows, lengths.cumsum()[:-1])))
    job.cleanup.callback(lambda: items)
    padded, padded_result = pad(rows, lengths), pad(expected, lengths)
    forms = {
        "ragged": (RAGGED, describe(rows), expected),
        "list": (LISTED, Value(kind=SEQUENCE, count=COUNT, items=ctypes.addressof(items)), expected),
        "batch-major": (BATCH_MAJOR, describe(job.copy(padded)), padded_result),
        "time-major": (TIME_MAJOR, describe(job.copy(padded.swapaxes(0, 1))), padded_result.swapaxes(0, 1)),
    }
    runs: dict[str, Callable[[], object]] = {}
    for name, (form, value, wanted) in forms.items():
        session, results = Session(library, job), POINTER(Batch)()
        batch = Batch(form, value, lengths.ctypes.data, COUNT)
        arguments = session.handle, None, byref(batch), c_size_t(0), byref(results)
        session.call(library.orun_run_batch, *arguments)
        np.testing.assert_allclose(read(results[0].value), wanted, job.case.rtol, job.case.atol)
        runs[name] = partial(library.orun_run_batch, *arguments, None)
    return runs


def measure(widths: tuple[int, int, int], lengths: Array, options: argparse.Namespace) -> dict[str, float]:
    generator = np.random.default_rng(0)
    shapes = {"w0": widths[:2], "b0": widths[1:2], "w1": widths[1:], "b1": widths[2:]}
    weights = {name: generator.standard_normal(shape, np.float32) / 8 for name, shape in shapes.items()}
    rows = generator.standard_normal((lengths.sum(), widths[0]), np.float32)
    with ExitStack() as cleanup:
        folder, jobs = Path(cleanup.enter_context(tempfile.TemporaryDirectory())), {}
        for name, x in ("padded", pad(rows, lengths)), ("joined", rows):
            jobs[name] = Job(make_case(x, weights), folder / f"{name}.onnx", options.threads, cleanup)
            onnx.save(jobs[name].case.model, jobs[name].path)
        runs = {name: onnx_runtime(job).run for name, job in jobs.items()}
        runs |= our_runs(ctypes.CDLL(str(options.library.resolve())), jobs["joined"], lengths)
        return median_microseconds(runs, options.seconds, options.threads)


def run_batches(_: Suite, options: argparse.Namespace) -> int:
    lengths = np.random.default_rng(0).lognormal(2.5, 0.8, COUNT).astype(np.int64) + 1
    print(
        f"{COUNT} sequences, {lengths.sum()} rows: median {np.median(lengths):.0f}, longest {lengths.max()}"
    )
    for widths in WIDTHS:
        times = measure(widths, lengths, options)
        print(f"\n{f'MLP {widths}':28}{'microseconds':>14}{'vs padded':>12}{'vs joined':>12}")
        for name, time in times.items():
            ours = name not in ("padded", "joined")
            ratios = f"{times['padded'] / time:11.2f}x{times['joined'] / time:11.2f}x" if ours else ""
            print(f"{('onnx-run, ' if ours else 'ONNX Runtime, ') + name:28}{time:14,.0f}{ratios}")
    return len(WIDTHS)
