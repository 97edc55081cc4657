"""Times the C of `onnx-run compile` beside that of emx-onnx-cgen, built by one compiler with the same flags.

Both get the model with its shapes fixed, and both are checked. A ratio is the peer's median time over ours.
"""

import argparse
import ctypes
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from .cases import Array, Case, Refused, folder_suite, static_model
from .timing import median_microseconds

BINARY = Path(__file__).resolve().parents[2] / "build/release/onnx-run"
Run = Callable[[], object]


def execute(*command: object) -> None:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode:
        raise Refused((done.stdout + done.stderr).strip().splitlines()[-1])


def build(source: Path, options: argparse.Namespace) -> ctypes.CDLL:
    library = source.with_suffix(".so")
    execute(
        *shlex.split(options.cc),
        "-shared",
        "-fPIC",
        "-fno-semantic-interposition",
        source,
        "-lm",
        "-o",
        library,
    )
    return ctypes.CDLL(str(library))


def pointers(arrays: list[Array]) -> list[ctypes.c_void_p]:
    return [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]


def ours(model: Path, inputs: list[Array], outputs: list[Array], options: argparse.Namespace) -> Run:
    execute(BINARY, "compile", model, "--name", "ours", "-o", model.parent, *shlex.split(options.options))
    run = build(model.with_name("ours.c"), options).ours_run
    size = model.with_name("ours.h").read_text().partition("_ARENA_BYTES")[2].split()[0]
    arena = ctypes.create_string_buffer(int(size))
    given, wanted = ((ctypes.c_void_p * len(arrays))(*pointers(arrays)) for arrays in (inputs, outputs))
    return lambda: run(given, wanted, arena)


def peer(model: Path, inputs: list[Array], outputs: list[Array], options: argparse.Namespace) -> Run:
    source = model.with_name("peer.c")
    execute(options.peer, "compile", model, source, "--model-name", "peer", "--large-weight-threshold", 0)
    run, arguments = build(source, options).peer, pointers(inputs + outputs)
    return lambda: run(*arguments)


def settled_model(case: Case) -> onnx.ModelProto:
    """The peer needs every shape stated, and takes a named dimension for an argument."""
    model = static_model(case)
    del model.graph.value_info[:]
    for port, array in zip(model.graph.output, case.expected, strict=True):
        port.type.CopyFrom(onnx.helper.make_tensor_type_proto(port.type.tensor_type.elem_type, array.shape))
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def measure(case: Case, folder: Path, options: argparse.Namespace) -> str:
    onnx.save(settled_model(case), folder / "model.onnx")
    inputs = [np.ascontiguousarray(array) for array in case.inputs.values()]
    runs, notes = {}, ""
    for name, compiler in ("emx-onnx-cgen", peer), ("onnx-run", ours):
        outputs = [np.zeros_like(array) for array in case.expected]
        try:
            runs[name] = compiler(folder / "model.onnx", inputs, outputs, options)
        except Refused as refusal:
            return f"  {name} refuses: {str(refusal)[:90]}"
        runs[name]()
        notes += "" if case.accepts(outputs) else f"  {name} is outside the tolerance"
    theirs, mine = median_microseconds(runs, options.seconds, threads=1).values()
    return f"{mine:14,.1f}{theirs:16,.1f}{theirs / mine:8.1f}{notes}"


def keep_freed_memory() -> None:
    """The peer allocates in each run, and should not pay for fresh pages."""
    trim_threshold, most_mappings = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(most_mappings, 0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-compiled", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="that hold cases in the ONNX test layout")
    parser.add_argument("--cc", default="gcc -O2", help="the compiler and its flags (default: %(default)s)")
    parser.add_argument("--options", default="", help="for onnx-run compile, as in --options='--target avx2'")
    parser.add_argument("--peer", default=Path(sys.executable).with_name("emx-onnx-cgen"), help="its path")
    parser.add_argument("--seconds", type=float, default=1, help="for each model (default: %(default)s)")
    options = parser.parse_args()
    keep_freed_memory()
    print(f"{'microseconds':24}{'onnx-run':>14}{'emx-onnx-cgen':>16}{'ratio':>8}")
    for name, load in (entry for folder in options.folders for entry in folder_suite(folder)):
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"{name:24}{measure(load(), Path(folder), options)}", flush=True)
            except Refused as refusal:
                print(f"{name:24}  {refusal}")


if __name__ == "__main__":
    main()
