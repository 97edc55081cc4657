"""Times the refusal of a model that is past each default limit, under a cap of 1 GiB on memory.

The command fails unless each gives exit code 1 and a message within a second.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import TensorProto, helper, parser

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
GRAPH, DOC_STRING = 7, 6  # fields of a model
NODE, VALUE_INFO = 1, 13  # fields of a graph


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, payload: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def model(body: str = "y = Neg(x)", functions: str = "", more: bytes = b"") -> bytes:
    """`more` is fields to add to the graph."""
    proto = parser.parse_model(f"{HEADER} g(float[1] x) => (y) {{ {body} }} {functions}")
    return bytes(proto.SerializeToString()) + field(GRAPH, more)


def nested_branches(depth: int) -> bytes:
    graph = b""
    for _ in range(depth):
        graph = field(NODE, field(4, b"If") + field(5, field(1, b"then_branch") + field(6, graph)))
    return graph


def nested_types(depth: int) -> bytes:
    held = b""
    for _ in range(depth):
        held = field(4, field(1, held))
    return field(VALUE_INFO, field(2, held))


def calls(levels: int, last: str) -> bytes:
    """Each function calls the next twice."""
    bodies = [f"t = local.F{level + 1}(a) b = local.F{level + 1}(t)" for level in range(levels)] + [last]
    functions = (f'<domain: "local"> F{level}(a) => (b) {{ {body} }}' for level, body in enumerate(bodies))
    return model("y = local.F0(x)", " ".join(functions))


def sparse_weights(count: int, size: int) -> bytes:
    graph = onnx.GraphProto()
    for index in range(count):
        values = helper.make_tensor(f"w{index}", TensorProto.UINT8, [0], [])
        graph.sparse_initializer.add(values=values, dims=[size])
    return model(more=graph.SerializeToString())


def external_weights(count: int, size: int) -> bytes:
    graph = onnx.GraphProto()
    for index in range(count):
        tensor = graph.initializer.add(name=f"w{index}", data_type=TensorProto.UINT8, dims=[size])
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="zeros")
    return model(more=graph.SerializeToString())


def shaped(dims: list[int], body: str) -> bytes:
    return model(f"shape = Constant<value_ints = {dims}>() {body}")


def endless(start: str, turn: str, outputs: str = "y", results: str = "b") -> bytes:
    """A loop from `a` to `b`. It may read `row`, which takes 1 MiB."""
    loop = f'{outputs} = Loop(turns, "", first) <body = turn(i, go, a) => (go, {results}) {{ {turn} }}>'
    return shaped(
        [2**18], f"turns = Constant<value_int = {2**24}>() row = Expand(x, shape) first = {start} {loop}"
    )


def long_description(path: Path, size: int) -> Path:
    with path.open("wb") as file:
        file.write(model() + varint(DOC_STRING << 3 | 2) + varint(size))
        file.truncate(file.tell() + size)
    return path


def cases(folder: Path) -> Iterator[tuple[str, bytes | Path]]:
    large = long_description(
        folder / "zeros", 2**35
    )  # it takes no room on the disk, and serves as weights too
    yield "subgraphs 5,000 deep", model(more=nested_branches(5000))
    yield "types 5,000 deep", model(more=nested_types(5000))
    yield "a function that calls itself", calls(0, "b = local.F0(a)")
    node = helper.make_node(
        "Selu", ["an input"], ["an output"], "a name", alpha=1.0, gamma=1.0
    ).SerializeToString()
    yield "three million nodes", model(more=field(NODE, node) * 3_000_000)
    yield "ten million declarations", model(more=field(VALUE_INFO, field(1, b"a name")) * 10_000_000)
    yield "functions that double 22 times", calls(22, "b = Neg(a)")
    yield "functions that double 60 times", calls(60, "b = Constant<value_int = 1>()")
    yield "a sparse weight of 1 TiB", sparse_weights(1, 2**40)
    yield "1,000 sparse weights of 100 MiB", sparse_weights(1000, 100 << 20)
    yield "a weight of 32 GiB", external_weights(1, 2**35)
    yield "1,000 weights of 500 MiB", external_weights(1000, 500 << 20)
    yield "a constant result of 4 TiB", shaped([2**20, 2**20], "y = ConstantOfShape(shape)")
    yield "a computed result of 4 TiB", shaped([2**20, 2**20], "y = Expand(x, shape)")
    sums = [f"s{index} = CumSum(s{index - 1}, axis)" for index in range(1, 20)]
    alive = f"axis = Constant<value_int = 0>() s0 = Expand(x, shape) {' '.join(sums)}"
    yield "20 results of 8 GiB", shaped([2**31], f"{alive} y = Sum({', '.join(f's{i}' for i in range(20))})")
    yield "a result of rank 13", shaped([1] * 13, "y = Reshape(x, shape)")
    yield "a value that doubles for ever", endless("Neg(x)", "b = Concat<axis = 0>(a, a)")
    yield "rows stacked for ever", endless("Neg(x)", "b = Neg(a) c = Add(row, a)", "last, y", "b, c")
    yield (
        "a sequence that grows for ever",
        endless("SequenceEmpty()", "c = Neg(row) b = SequenceInsert(a, c)"),
    )
    yield "a description of 32 GiB", large
    yield "a stream with no end", Path("/dev/zero")


def refuse(program: str, path: Path) -> tuple[float, int, str]:
    """Its seconds, its KiB at the peak, and its message, which is empty unless it exits with 1."""
    capped = ["prlimit", f"--as={2**30}", program, str(path), "--random", "--threads", "1"]
    start = time.perf_counter()
    done = subprocess.run(["time", "--quiet", "--format=%M", *capped], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    *message, peak = done.stderr.splitlines()
    return seconds, int(peak), " ".join(message) if done.returncode == 1 else ""


def main() -> int:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--program", default="build/release/onnx-run", help="default: %(default)s")
    arguments.add_argument("--filter", default="", help="a regular expression for the names of the cases")
    options = arguments.parse_args()
    passed = True
    print("| model | time | peak memory | refused for |\n| --- | ---: | ---: | --- |")
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "model.onnx")
        for name, data in cases(Path(folder)):
            if not re.search(options.filter, name):
                continue
            saved.write_bytes(data if isinstance(data, bytes) else b"")
            seconds, peak, message = refuse(options.program, data if isinstance(data, Path) else saved)
            cause = re.search(r"`\w+`|rank|out of memory|limit of .*", message)
            passed &= seconds < 1 and cause is not None
            print(
                f"| {name} | {seconds:.2f} s | {peak >> 10} MiB | {cause[0] if cause else message} |",
                flush=True,
            )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
