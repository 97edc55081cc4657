"""Compares the shapes that onnx-run, onnx.shape_inference and ONNX Runtime infer with those of a run.

Each model loses its value_info and the shapes of its outputs. A rank or a dimension counts as resolved if
it is a number or an expression in the inputs' symbols, and equals what a run on the first data set gives.
The command fails if onnx-run contradicts the run, or leaves open what a peer resolves.
"""

import argparse
import copy
import functools
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
import sympy
from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

OURS, ONNX, ORT = TOOLS = "onnx-run", "onnx", "ONNX Runtime"

Dim = int | str | None
Shapes = dict[str, list[Dim]]  # by value; one of unknown rank is absent
Sizes = dict[str, int]  # by symbol

# Where a peer states what need not hold, and the run happens to bear it out.
GUESSES = {
    (ONNX, "Einsum"),  # both take a label's size from one operand, where it may be a 1 that broadcasts
    (ORT, "Einsum"),
    (ORT, "If"),  # it takes the shape of one branch
    (ONNX, "Scan"),  # it takes a state to keep its initial shape, though the body may broadcast it
}


@dataclass
class Bench:
    """Runs onnx-run on models that it saves in a scratch folder."""

    program: Path
    folder: Path

    def call(self, command: list[str], model: onnx.ModelProto, *flags: str | Path) -> str:
        onnx.save(model, self.folder / "model.onnx")
        arguments = [self.program, *command, self.folder / "model.onnx", *flags]
        return subprocess.run(arguments, capture_output=True, text=True, check=True).stdout

    def infer(self, model: onnx.ModelProto) -> Shapes:
        info = json.loads(self.call(["info"], model, "--json"))
        values = info["values"] + info["outputs"]
        return {each["name"]: each["shape"] for each in values if each["shape"] is not None}

    def run(self, model: onnx.ModelProto, data: Path) -> dict[str, list[int]]:
        """The real shape of each tensor that a node of the main graph computes."""
        names = [
            name for node in model.graph.node if node.op_type != "Constant" for name in node.output if name
        ]
        exposed = copy.deepcopy(model)
        del exposed.graph.output[:]
        exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        summary = self.call([], exposed, "--data", data, "--threads", "1") if names else ""
        found = re.findall(r"^(\S.*): \w+\[([\d,]*)\]$", summary, re.MULTILINE)
        return {name: json.loads(f"[{dims}]") for name, dims in found if name in names}


def declared_shapes(model: onnx.ModelProto) -> Shapes:
    return {
        each.name: [
            dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None
            for dim in each.type.tensor_type.shape.dim
        ]
        for each in [*model.graph.output, *model.graph.value_info]
        if each.type.tensor_type.HasField("shape")
    }


def infer_with_onnx(model: onnx.ModelProto) -> Shapes:
    with suppress(onnx.shape_inference.InferenceError):
        return declared_shapes(onnx.shape_inference.infer_shapes(model, data_prop=True))
    return {}


def infer_with_onnx_runtime(model: onnx.ModelProto) -> Shapes:
    """Its entry point throws everything away if one node fails. This keeps what it had found by then."""
    peer = SymbolicShapeInference(2**31 - 1, auto_merge=False, guess_output_rank=False, verbose=0)
    peer._preprocess(model)
    with suppress(Exception):
        while peer.run_:
            peer._infer_impl()
    return declared_shapes(peer.out_mp_)


def strip(graph: onnx.GraphProto) -> None:
    del graph.value_info[:]
    for output in graph.output:
        held = output.type
        while (kind := held.WhichOneof("value")) in ("optional_type", "sequence_type"):
            held = getattr(held, kind).elem_type
        if kind == "tensor_type":
            held.tensor_type.ClearField("shape")
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                strip(attribute.g)


def fed_tensors(graph: onnx.GraphProto, data: Path) -> Iterator[tuple[onnx.ValueInfoProto, onnx.TensorProto]]:
    defaults = {each.name for each in graph.initializer}
    required = [each for each in graph.input if each.name not in defaults]
    for index, port in enumerate(required):
        if port.type.HasField("tensor_type"):
            tensor = onnx.load_tensor(data / f"input_{index}.pb")
            yield next((each for each in graph.input if each.name == tensor.name), port), tensor


def name_dimensions(graph: onnx.GraphProto, data: Path, everywhere: bool) -> Sizes:
    """Gives each open dimension of the inputs, or each dimension, a symbol that all three tools can print."""
    symbols: dict[tuple[object, int], str] = {}
    for port, tensor in fed_tensors(graph, data):
        for axis, (dim, size) in enumerate(zip(port.type.tensor_type.shape.dim, tensor.dims, strict=False)):
            if everywhere or dim.dim_value != size:
                key = dim.dim_param if dim.dim_param.isidentifier() else (port.name, axis)
                dim.dim_param = symbols.setdefault((key, size), f"size{len(symbols)}")
    return {symbol: size for (_, size), symbol in symbols.items()}


def freeze_parameters(model: onnx.ModelProto, data: Path) -> None:
    """Makes constants of the scalars and lists after the first input: axes, shapes, scales and the like."""
    model.ir_version = max(model.ir_version, 4)  # before 4, every initializer had to be an input
    for port, tensor in list(fed_tensors(model.graph, data))[1:]:
        if len(tensor.dims) < 2:
            tensor.name = port.name
            model.graph.initializer.append(tensor)
            model.graph.input.remove(port)


@functools.cache
def parse(expression: str, tool: str) -> sympy.Expr | None:
    with suppress(SyntaxError, TypeError, ValueError):
        return sympy.sympify(
            expression.replace("/", "//") if tool == OURS else expression, {"min": sympy.Min}
        )
    return None


def verdicts(tool: str, inferred: list[Dim] | None, real: list[int], sizes: Sizes) -> list[str]:
    """For the rank and then for each dimension: "resolved", "wrong" or "open"."""
    if inferred is None or len(inferred) != len(real):
        return ["open" if inferred is None else "wrong"] + ["open"] * len(real)
    result = ["resolved"]
    for dim, size in zip(inferred, real, strict=True):
        expression = parse(str(dim), tool)
        value = None if expression is None else expression.subs(sizes)
        result.append(
            "open" if value is None or not value.is_finite else "resolved" if value == size else "wrong"
        )
    return result


def compare(
    bench: Bench, model: onnx.ModelProto, real: dict[str, list[int]], sizes: Sizes, tally: Counter[object]
) -> Iterator[str]:
    """Adds to the tally, and yields the faults that follow neither from an earlier one nor from a guess."""
    shapes = {OURS: bench.infer(model), ONNX: infer_with_onnx(model), ORT: infer_with_onnx_runtime(model)}
    behind: set[str] = set()
    for node in model.graph.node:
        for name in filter(real.__contains__, node.output):
            found = {tool: verdicts(tool, shapes[tool].get(name), real[name], sizes) for tool in TOOLS}
            tally.update((tool, verdict) for tool in TOOLS for verdict in found[tool])
            where = f"{node.op_type} {name!r} is {real[name]}: we infer {shapes[OURS].get(name)}"
            if "wrong" in found[OURS]:
                yield f"{where}, with {sizes}"
            for peer in ONNX, ORT:
                if ("open", "resolved") in zip(found[OURS], found[peer], strict=True):
                    behind.add(name)
                    if behind.isdisjoint(node.input) and (peer, node.op_type) not in GUESSES:
                        yield f"{where}, and {peer} {shapes[peer][name]}"
        if not behind.isdisjoint(node.input):
            behind.update(node.output)


def examine(bench: Bench, case: Path, symbolic: bool, tally: Counter[object]) -> Iterator[str]:
    model, data = onnx.load(case / "model.onnx"), case / "test_data_set_0"
    strip(model.graph)
    try:
        real = bench.run(model, data)
    except subprocess.CalledProcessError:
        tally["skipped"] += 1
        return
    tally["models"] += 1
    sizes = name_dimensions(model.graph, data, symbolic)
    if symbolic:
        freeze_parameters(model, data)
    try:
        yield from compare(bench, model, real, sizes, tally)
    except subprocess.CalledProcessError as refusal:
        yield f"it runs, but inference refuses it: {refusal.stderr}"


def row(name: str, tally: Counter[object]) -> str:
    total = sum(tally[OURS, verdict] for verdict in ("resolved", "wrong", "open"))
    counts = [f"{tally[tool, 'resolved']:,} ({tally[tool, 'wrong']:,})" for tool in TOOLS]
    return f"| {name} | {tally['models']:,} | {tally['skipped']:,} | {total:,} | {' | '.join(counts)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="+", type=Path, help="cases in the ONNX test layout, or folders of them"
    )
    parser.add_argument("--program", type=Path, default="build/release/onnx-run", help="default: %(default)s")
    parser.add_argument(
        "--symbolic",
        action="store_true",
        help="make each size of the inputs a symbol, and scalars and lists after the first input constant",
    )
    options = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    rows, faults = [], 0
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.program, Path(scratch))
        for folder in options.folders:
            tally: Counter[object] = Counter()
            for path in sorted(folder.rglob("model.onnx")):
                for fault in examine(bench, path.parent, options.symbolic, tally):
                    print(f"{path.parent.name}: {fault}", file=sys.stderr)
                    faults += 1
            rows.append(row(folder.name, tally))
    print(f"| folder | models | not run | ranks and dimensions | {' (wrong) | '.join(TOOLS)} (wrong) |")
    print("| --- |" + " ---: |" * 6, *rows, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
