"""Shows how time and peak memory grow with ten times the nodes, the weights or the input.

Each cell has the figure at the usual size, and by what factor the larger one exceeds it.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
FUNCTION = '<domain: "local"> Layer(a, w) => (b) { t = MatMul(a, w) b = Tanh(t) }'

# Links from {x} to {y}. Each has a weight {w} of its own, and its own values for the other names in braces.
DENSE = "{a} = MatMul({x}, {w}) {y} = Tanh({a})"
RESIDUAL = "{a} = Conv<pads = [1, 1, 1, 1]>({x}, {w}) {b} = Add({a}, {x}) {y} = Tanh({b})"
ATTENTION = (
    "{a} = MatMul({x}, {w}) {b} = Transpose<perm = [0, 2, 1]>({x}) {c} = MatMul({b}, {a}) {d} = Softmax({c})"
    " {e} = MatMul({x}, {d}) {y} = Add({e}, {x})"
)
SHAPES = "{a} = Shape({x}) {b} = Flatten<axis = 0>({x}) {c} = Softmax({b}) {y} = Reshape({c}, {a})"
BRANCH = (
    "{a} = ReduceMax<keepdims = 0>({x}) {b} = IsNaN({a}) {y} = If({b})"
    " <then_branch = g() => ({c}) {{ {c} = Neg({x}) }}, else_branch = g() => ({d}) {{ {d} = Sin({x}) }}>"
)
CALL = "{y} = local.Layer({x}, {w})"
SHARED = "{a} = Softmax({x}) {y} = Add({a}, y0)"
SELECTION = "{a} = NonZero({x}) {b} = Transpose({a}) {c} = GatherND({x}, {b}) {y} = Sin({c})"
SORT = "{a} = Shape({x}) {y}, {b} = TopK<axis = 0>({x}, {a})"
STEPS = (
    "{a} = ReduceMax<keepdims = 0>({x}) {b}, {y} = Scan({a}, {x})"
    " <num_scan_inputs = 1, body = g({c}, {d}) => ({e}, {f}) {{ {e} = Add({c}, {d}) {f} = Tanh({e}) }}>"
)


def chain(
    link: str, count: int, shape: list[int | str], weight: list[int] | None = None, gather: bool = False
) -> onnx.ModelProto:
    """With `gather`, the output joins the results of all links, which so stay alive together."""
    links = [link.format(x=f"y{i}", **{name: f"{name}{i + 1}" for name in "abcdefwy"}) for i in range(count)]
    results = ", ".join(f"y{i + 1}" for i in range(0 if gather else count - 1, count))
    dims = ", ".join(map(str, shape))
    graph = f"g(float[{dims}] y0) => (y) {{ {' '.join(links)} y = Concat<axis = 0>({results}) }}"
    model = parser.parse_model(f"{HEADER} {graph} {FUNCTION}")
    generator = np.random.default_rng(0)
    for i in range(count if weight else 0):
        values = (generator.random(weight, np.float32) - 0.5) / 8
        model.graph.initializer.append(numpy_helper.from_array(values, f"w{i + 1}"))
    return model


CASES: dict[str, Callable[[int], onnx.ModelProto]] = {
    "2,000 nodes: dense layers": lambda n: chain(DENSE, 1000 * n, [4, 16], [16, 16]),
    "2,000 nodes: convolutions": lambda n: chain(RESIDUAL, 667 * n, ["N", 8, 8, 8], [8, 8, 3, 3]),
    "2,000 nodes: attention": lambda n: chain(ATTENTION, 333 * n, ["N", 8, 16], [16, 16]),
    "2,000 nodes: shape arithmetic": lambda n: chain(SHAPES, 500 * n, ["N", 64]),
    "2,000 nodes: branches": lambda n: chain(BRANCH, 400 * n, [4, 16]),
    "2,000 nodes: functions": lambda n: chain(CALL, 1000 * n, [4, 16], [16, 16]),
    "2,000 nodes: results alive together": lambda n: chain(SHARED, 1000 * n, [4, 16], gather=True),
    "2,000 nodes: shapes that data decides": lambda n: chain(SELECTION, 500 * n, [64]),
    "32 MiB of weights: more matrices": lambda n: chain(DENSE, 8 * n, [1, 1024], [1024, 1024]),
    "32 MiB of weights: larger matrices": lambda n: chain(
        DENSE, 2, [1, side := round(2048 * n**0.5)], [side, side]
    ),
    "18 MiB of weights: more filters": lambda n: chain(RESIDUAL, 8 * n, [1, 256, 14, 14], [256, 256, 3, 3]),
    "6 MiB of input: a picture": lambda n: chain(RESIDUAL, 4, [1, 32, 224 * n, 224], [32, 32, 3, 3]),
    "1 MiB of input: a batch": lambda n: chain(ATTENTION, 4, [32 * n, 128, 64], [64, 64]),
    "1 MiB of input: selecting": lambda n: chain(SELECTION, 2, [n << 18]),
    "1 MiB of input: sorting": lambda n: chain(SORT, 1, [n << 18]),
    "10,000 steps of input: a scan": lambda n: chain(STEPS, 1, [10_000 * n]),
}


def measure(program: str, path: Path) -> list[float]:
    """Milliseconds to load, to plan and run, and to run again, and MiB at the peak."""
    command = [
        "time",
        "--format=%M",
        program,
        "bench",
        str(path),
        "--threads",
        "1",
        "--seconds",
        "0",
        "--json",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    times = json.loads(done.stdout)
    microseconds = times["load_us"], times["first_run_us"], times["min_us"]
    return [*(each / 1e3 for each in microseconds), int(done.stderr.split()[-1]) / 1024]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--program", default="build/release/onnx-run", help="default: %(default)s")
    arguments.add_argument("--filter", default="", help="a regular expression for the names of the cases")
    arguments.add_argument("--rounds", type=int, default=3, help="the best counts; default: %(default)s")
    options = arguments.parse_args()
    print("| usual size | load, ms | plan and run, ms | run again, ms | peak, MiB |\n| --- |" + " ---: |" * 4)
    with tempfile.TemporaryDirectory() as folder:
        paths = {scale: Path(folder, f"{scale}.onnx") for scale in (1, 10)}
        for name, make in CASES.items():
            if not re.search(options.filter, name):
                continue
            for scale, path in paths.items():
                onnx.save(make(scale), path)
            rounds = [
                [measure(options.program, path) for path in paths.values()] for _ in range(options.rounds)
            ]
            cells = (f"{usual:.1f} ×{large / usual:.1f}" for usual, large in np.min(rounds, axis=0).T)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
