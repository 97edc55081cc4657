"""A new sequence length or image size on every call, against the same shapes repeated."""

import argparse
import ctypes
import itertools
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import onnx

from .cases import Array, Case, Refused, Suite
from .engines import Job, Session

# There are more of each than a session keeps plans for.
LENGTHS = [(length,) for length in range(8, 129, 3)]
IMAGE_SIZES = list(itertools.product(range(96, 289, 32), repeat=2))
FEWEST_ROUNDS = 3

Inputs = dict[str, Array]


def resized_inputs(case: Case) -> list[Inputs]:
    """The case's inputs, cut or repeated along the axes after the first that the model leaves open."""
    open_axes = {
        port.name: [
            axis for axis, dim in enumerate(port.type.tensor_type.shape.dim) if axis and dim.dim_value < 1
        ]
        for port in case.model.graph.input
    }
    count = max(len(open_axes[name]) for name in case.inputs)
    if count not in (1, 2):
        raise Refused("it has neither a sequence length nor an image size to vary")

    def resized(name: str, sizes: tuple[int, ...]) -> Array:
        array: Array = case.inputs[name]
        for axis, size in zip(open_axes[name], sizes, strict=False):
            array = np.take(array, range(size), axis, mode="wrap")
        return array

    every_size: list[tuple[int, ...]] = list(LENGTHS if count == 1 else IMAGE_SIZES)
    return [{name: resized(name, sizes) for name in case.inputs} for sizes in every_size]


def timed_run(session: Session, plans: bool) -> float:
    before, start = session.plans_built(), time.perf_counter()
    session.run()
    microseconds = (time.perf_counter() - start) * 1e6
    if (session.plans_built() > before) != plans:
        raise Refused("its plans do not follow from its shapes alone")
    return microseconds


def measure(case: Case, library: ctypes.CDLL, options: argparse.Namespace) -> list[tuple[float, float]]:
    """For each shape, the median microseconds of a call that has to plan and of the call after it."""
    with ExitStack() as cleanup:
        job = Job(
            case,
            Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "model.onnx",
            options.threads,
            cleanup,
        )
        every_input = [{name: job.copy(x) for name, x in inputs.items()} for inputs in resized_inputs(case)]
        onnx.save(case.model, job.path)
        session = Session(library, job)
        samples: list[list[tuple[float, float]]] = [[] for _ in every_input]
        deadline = time.monotonic() + options.seconds
        while len(samples[0]) < FEWEST_ROUNDS or time.monotonic() < deadline:
            for inputs, pairs in zip(every_input, samples, strict=True):
                session.set_inputs(inputs)
                pairs.append((timed_run(session, plans=True), timed_run(session, plans=False)))
    return [
        (statistics.median(new for new, _ in pairs), statistics.median(again for _, again in pairs))
        for pairs in samples
    ]


def run_shapes(suite: Suite, options: argparse.Namespace) -> int:
    library, measured = ctypes.CDLL(str(options.library.resolve())), 0
    headings = "".join(f"{heading:>10}" for heading in ("slower", "smallest", "largest"))
    print(f"{'mean microseconds':28}{'new shape':>12}{'repeated':>12}{headings}")
    for name, build in suite:
        try:
            times = measure(build(), library, options)
        except Refused as refusal:
            print(f"{name:28}skipped: {str(refusal).splitlines()[0]}")
            continue
        new, repeated = map(statistics.mean, zip(*times, strict=True))
        pairs = (new, repeated), times[0], times[-1]
        slower = "".join(f"{first / second - 1:10.1%}" for first, second in pairs)
        print(f"{name:28}{new:12,.1f}{repeated:12,.1f}{slower}", flush=True)
        measured += 1
    return measured
