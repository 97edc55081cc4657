"""Compiles models to C, builds them into one program, and runs them.

    program = Program(folder)
    first = program.add(path, "--data", data_set)    # onnx-run compile
    program.build("gcc", "-O2")
    first.run(x) == [y]

Run as a script, it checks every case of the backend suite, or the given cases; see --help.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness import ROOT, cli
from suites import BACKEND_CASES, NOISY, SET_ASIDE

WARNINGS = ["-Wall", "-Wextra", "-Werror"]
PORT = re.compile(r"#define \w+_(INPUT|OUTPUT)_\d+_BYTES (\d+) /\* '(.*)' (\w+)\[([\d,]*)\](, fixed)?")
SECTIONS = re.compile(r'.*?(#include "\w+\.h"\n)(.*?)(/\* ---- The weights.*)', re.DOTALL)
SIGN_EXTENDED = (ml_dtypes.int4, ml_dtypes.int2)


def execute(*command):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, f"{shlex.join(map(str, command))}\n{done.stderr[:4000]}"
    return done.stdout


def in_parallel(function, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


@dataclass
class Port:
    """As the header describes it."""

    name: str
    size: int
    dtype: np.dtype
    shape: tuple
    fixed: bool

    def encode(self, array):
        array = np.asarray(array, self.dtype)
        assert array.shape == self.shape
        return (array.astype(np.int8) if self.dtype in SIGN_EXTENDED else array).tobytes()

    def decode(self, data):
        stored = np.int8 if self.dtype in SIGN_EXTENDED else self.dtype
        return np.frombuffer(data, stored).astype(self.dtype).reshape(self.shape)


def read_ports(header, wanted):
    def dtype(name):
        name = {"float32": "float", "float64": "double"}.get(name, name)
        return helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(name.upper()))

    return [
        Port(name, int(size), dtype(kind), tuple(map(int, filter(None, dims.split(",")))), bool(fixed))
        for side, size, name, kind, dims, fixed in PORT.findall(header)
        if side == wanted
    ]


class Refused(Exception):
    """onnx-run would not compile a model."""


class Failed(Exception):
    """A run returned an error, whose name in the header is the argument."""


class Compiled:
    def __init__(self, program, name, report):
        self.program, self.name, self.report = program, name, report
        self.source = program.folder / f"{name}.c"
        self.header = self.source.with_suffix(".h").read_text()
        self.inputs, self.outputs = read_ports(self.header, "INPUT"), read_ports(self.header, "OUTPUT")
        self.arena_bytes = int(re.search(r"_ARENA_BYTES (\d+)", self.header)[1])

    def table_row(self):
        sizes = ", ".join(str(port.size) for port in self.inputs + self.outputs)
        counts = ", ".join(
            f"{self.name.upper()}_{macro}" for macro in ("ARENA_BYTES", "INPUT_COUNT", "OUTPUT_COUNT")
        )
        return f"{{{self.name}_run, {counts}, (const size_t[]){{{sizes}}}}},\n"

    def run(self, *inputs):
        program = self.program
        with tempfile.TemporaryDirectory() as folder:
            for index, (port, array) in enumerate(zip(self.inputs, inputs, strict=True)):
                Path(folder, f"input_{index}.bin").write_bytes(port.encode(array))
            command = [*program.emulator, program.folder / "driver", str(program.models.index(self)), folder]
            done = subprocess.run(command, capture_output=True, text=True, timeout=600)
            if error := re.search(rf"_ERROR_(\w+) {done.returncode} ", self.header):
                assert not done.stderr, done.stderr
                raise Failed(error[1])
            assert done.returncode == 0 and not done.stderr, f"exited with {done.returncode}\n{done.stderr}"
            return [
                port.decode(Path(folder, f"output_{i}.bin").read_bytes())
                for i, port in enumerate(self.outputs)
            ]


@dataclass
class Program:
    folder: Path
    emulator: list = field(default_factory=list)
    models: list = field(default_factory=list)

    def add(self, path, *options, name=None):
        name = name or f"model_{len(self.models)}"
        done = cli("compile", path, "--name", name, "-o", self.folder, *options, code=[0, 1])
        if done.returncode:
            raise Refused(done.stderr)
        model = Compiled(self, name, done.stdout)
        self.models.append(model)
        return model

    def units(self, merge):
        """The files to build. Merged, models with the same kernels share a copy, which saves time."""
        if not merge:
            return [model.source for model in self.models]
        plans = defaultdict(list)
        for model in self.models:
            include, kernels, plan = SECTIONS.fullmatch(model.source.read_text()).groups()
            plans[kernels].append(include + plan)
        paths = [self.folder / f"unit_{index}.c" for index in range(len(plans))]
        for path, (kernels, parts) in zip(paths, plans.items(), strict=True):
            path.write_text(kernels + "".join(parts))
        return paths

    def build(self, *compiler, linter=(), merge=False):
        """Any warning is an error, from the compiler or from a second one."""
        includes = "".join(f'#include "{model.name}.h"\n' for model in self.models)
        rows = "".join(model.table_row() for model in self.models)
        table = f"{includes}static const struct model models[] = {{\n{rows}}};\n"
        (self.folder / "models.inc").write_text(table)
        units = self.units(merge)
        objects = [unit.with_suffix(".o") for unit in units]
        commands = [[*compiler, *WARNINGS, "-c", unit, "-o", unit.with_suffix(".o")] for unit in units]
        commands += [[*linter, *WARNINGS, "-fsyntax-only", *units]] if linter else []
        in_parallel(lambda command: execute(*command), commands)
        driver = ["-I", self.folder, "-x", "c", ROOT / "tests/compiled/driver.c.in", "-x", "none"]
        execute(*compiler, *WARNINGS, *driver, *objects, "-lm", "-o", self.folder / "driver")
        return self


def assert_close(actual, expected, rtol=1e-4, atol=1e-6):
    for one, other in zip(actual, map(np.asarray, expected), strict=True):
        assert (one.dtype, one.shape) == (other.dtype, other.shape)
        if one.dtype.kind in "biu":
            np.testing.assert_array_equal(one, other)
        else:
            wide = np.complex128 if one.dtype.kind == "c" else np.float64
            np.testing.assert_allclose(one.astype(wide), other.astype(wide), rtol, atol)


def read_tensors(data_set, side):
    paths = sorted(data_set.glob(f"{side}_*.pb"), key=lambda path: int(path.stem.partition("_")[2]))
    return [(tensor.name, numpy_helper.to_array(tensor)) for tensor in map(onnx.load_tensor, paths)]


def check_case(model, case):
    """Checks the first data set, and any others that have its shapes and its fixed inputs."""
    tolerance = {"rtol": 1e-3, "atol": 1e-6 if case.name in NOISY else 1e-7}
    if (case / "data.json").exists():
        tolerance |= {
            key: value
            for key, value in json.loads((case / "data.json").read_text()).items()
            if key in tolerance
        }
    first = None
    for data_set in sorted(case.glob("test_data_set_*")):
        given = read_tensors(data_set, "input")
        if len(given) != len(model.inputs) and first:
            continue
        inputs = [
            dict(given).get(port.name, array) for port, (_, array) in zip(model.inputs, given, strict=True)
        ]
        key = [
            (array.shape, port.fixed and array.tobytes())
            for port, array in zip(model.inputs, inputs, strict=True)
        ]
        first = key if first is None else first
        if key == first:
            assert_close(
                model.run(*inputs), [array for _, array in read_tensors(data_set, "output")], **tolerance
            )


def check_cases(cases, folder, compiler, *options, linter=(), emulator=()):
    """Returns the messages of the cases that were refused, and of those that went wrong."""
    program, models, refused, wrong = Program(folder, list(emulator)), {}, {}, {}
    for case in cases:
        try:
            models[case] = program.add(case / "model.onnx", "--data", case / "test_data_set_0", *options)
        except Refused as refusal:
            refused[case.name] = str(refusal).strip()
    if models:
        program.build(*compiler, linter=linter, merge=True)
    for case, model in models.items():
        try:
            check_case(model, case)
        except (AssertionError, Failed) as error:
            wrong[case.name] = str(error).strip()
    return refused, wrong


OUT_OF_SCOPE = {
    "strings": r"strings|it is string",
    "sequences, maps or optionals": r"sequences, maps|it is (sequence|map|optional)",
    "a shape that depends on the data": r"shape of its result depends on the data",
}


def reason_for(message):
    """None unless a refusal is for something that the compiler is not meant to do."""
    return next((reason for reason, pattern in OUT_OF_SCOPE.items() if re.search(pattern, message)), None)


def main():
    parser = argparse.ArgumentParser(description="Compiles cases to C, builds them and checks their outputs.")
    parser.add_argument(
        "cases", nargs="*", type=Path, help="in the ONNX test layout (default: the backend suite)"
    )
    parser.add_argument("-k", default="", metavar="REGEX", help="only cases with such a name")
    parser.add_argument("--cc", default="gcc -O0", help="the compiler and its flags (default: %(default)s)")
    parser.add_argument(
        "--lint", default="clang", help="another, for its warnings alone (default: %(default)s)"
    )
    parser.add_argument("--emulator", default="", help="what runs the program, such as qemu-aarch64")
    parser.add_argument("--options", default="", help="for onnx-run compile, as in --options='--target avx2'")
    arguments = parser.parse_args()
    cases = arguments.cases or [
        case for name, case in BACKEND_CASES.items() if name not in SET_ASIDE or name in NOISY
    ]
    cases = [case for case in cases if re.search(arguments.k, case.name)]
    counts, batch = Counter(), 200
    for start in range(0, len(cases), batch):
        with tempfile.TemporaryDirectory() as folder:
            refused, wrong = check_cases(
                cases[start : start + batch],
                Path(folder),
                arguments.cc.split(),
                *arguments.options.split(),
                linter=arguments.lint.split(),
                emulator=arguments.emulator.split(),
            )
        wrong |= {name: message for name, message in refused.items() if not reason_for(message)}
        counts.update(f"out of scope: {reason}" for reason in map(reason_for, refused.values()) if reason)
        counts.update(passed=len(cases[start : start + batch]) - len(refused | wrong), failed=len(wrong))
        for name, message in wrong.items():
            print(f"FAIL {name}: {message}", flush=True)
    for outcome, count in sorted(counts.items()):
        print(f"{count:5} {outcome}")
    return counts["failed"] > 0


if __name__ == "__main__":
    sys.exit(main())
