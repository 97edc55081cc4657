"""Times loading and inference on graphs of 10,000 and 100,000 nodes. Linear time gives a ratio of 10."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIZES = 10_000, 100_000
CONSTANTS = {"w": np.ones((8, 8), np.float32), "first": np.array([0]), "rest": np.array([-1])}

SUMMED = "all values read by one"

# Each makes the nodes of one link of a chain, from x to y, as (operator, inputs, output).
Link = Callable[[str, str], list[tuple[str, str, str]]]
LINKS: dict[str, Link] = {
    "layers": lambda x, y: [("MatMul", f"{x} w", f"{y}m"), ("Relu", f"{y}m", y)],
    "backwards": lambda x, y: [("Transpose", x, f"{y}t"), ("Softmax", f"{y}t", y)],
    "one value read by all": lambda x, y: [("Max", f"{x} v0", y)],
    SUMMED: lambda x, y: [("Relu", x, y)],
    "shape arithmetic": lambda x, y: [
        ("Shape", x, f"{y}s"),
        ("Gather", f"{y}s first", f"{y}n"),
        ("Concat", f"{y}n rest", f"{y}c"),
        ("Reshape", f"{x} {y}c", f"{y}r"),
        ("Softmax", f"{y}r", y),
    ],
}


def chain(link: Link, size: int, summed: bool) -> onnx.ModelProto:
    """The input's second size is Dyn, and only the product at the far end may tell it."""
    links = size // len(link("x", "y"))
    steps = [step for i in range(links) for step in link(f"v{i}", f"v{i + 1}")]
    if summed:
        steps.append(("Sum", " ".join(f"v{i}" for i in range(links)), "sum"))
    nodes = [
        helper.make_node(op, inputs.split(), [output], axis=0 if op == "Concat" else None)
        for op, inputs, output in [*steps, ("MatMul", f"v{links} w", "y")]
    ]
    graph = helper.make_graph(
        nodes,
        "chain",
        [helper.make_tensor_value_info("v0", TensorProto.FLOAT, ["N", None])],
        [onnx.ValueInfoProto(name="y")],
        [numpy_helper.from_array(value, name) for name, value in CONSTANTS.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


def load_milliseconds(program: str, path: Path, *flags: str) -> float:
    command = [program, "bench", str(path), "-i", str([[1] * 8]), "--seconds", "0", "--json", *flags]
    return float(json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["load_us"]) / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/release/onnx-run", help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=5, help="the best counts; default: %(default)s")
    parser.add_argument("--optimize", action="store_true", help="time the rewrites too")
    options = parser.parse_args()
    flags = [] if options.optimize else ["--no-optimize"]
    print(f"| graph | {SIZES[0]:,} nodes | {SIZES[1]:,} nodes | ratio |\n| --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{size}.onnx") for size in SIZES]
        for name, link in LINKS.items():
            for size, path in zip(SIZES, paths, strict=True):
                onnx.save(chain(link, size, name == SUMMED), path)
            rounds = [
                [load_milliseconds(options.program, path, *flags) for path in paths]
                for _ in range(options.rounds)
            ]
            small, large = np.min(rounds, axis=0)
            print(f"| {name} | {small:.1f} ms | {large:.1f} ms | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
