"""Whole processes that load a model and run it once: `onnx-run`, and a C program on ONNX Runtime."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import onnxruntime
from onnx import helper

from .cases import Case, Refused, Suite

Command = list[str | Path]
FEWEST_ROUNDS = 5


def wheel_library() -> Path:
    return min(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))


def build_peer(library: Path, folder: Path) -> Path:
    # The wheel has no file of the name that the library gives itself.
    (folder / "libonnxruntime.so.1").symlink_to(library.resolve())
    source, program = Path(__file__).with_name("peer_first_result.c"), folder / "peer"
    search = f"-Wl,-rpath,{library.resolve().parent}:{folder}"
    subprocess.run(["cc", "-O2", source, library, search, "-o", program], check=True)
    return program


def execute(command: Command) -> str:
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise Refused(done.stderr.strip() or f"{command[0]} failed")
    return done.stderr


def peak_mebibytes(command: Command) -> float:
    """Through GNU time, since a child's peak starts at the size of its parent."""
    return int(execute(["time", "--format=%M", *command]).split()[-1]) / 1024


def median_milliseconds(commands: list[Command], seconds: float) -> list[float]:
    samples: list[list[float]] = [[] for _ in commands]
    deadline = time.monotonic() + seconds
    while len(samples[0]) < FEWEST_ROUNDS or time.monotonic() < deadline:
        for command, times in zip(commands, samples, strict=True):
            start = time.perf_counter()
            execute(command)
            times.append((time.perf_counter() - start) * 1e3)
    return list(map(statistics.median, samples))


def commands_for(case: Case, peer: Path, options: argparse.Namespace) -> list[Command]:
    if not case.folder or len(case.inputs) != 1:
        raise Refused("this takes a model from a folder, with one input")
    [(name, array)] = case.inputs.items()
    model, raw, threads = case.folder / "model.onnx", peer.with_name("input"), str(options.threads)
    ours = options.library.with_name("onnx-run")
    execute([ours, "test", case.folder])
    array.tofile(raw)
    description = str(helper.np_dtype_to_tensor_dtype(array.dtype)), ",".join(map(str, array.shape))
    return [
        [ours, model, "--data", case.folder / "test_data_set_0", "--threads", threads],
        [peer, model, threads, name, raw, *description, *(port.name for port in case.model.graph.output)],
    ]


def run_startup(suite: Suite, options: argparse.Namespace) -> int:
    print(f"{'':28}{'onnx-run':>20}{'ONNX Runtime':>20}{'sooner':>9}{'memory':>9}")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        peer = build_peer(options.onnxruntime or wheel_library(), Path(folder))
        for name, build in suite:
            try:
                commands = commands_for(build(), peer, options)
                peaks = list(map(peak_mebibytes, commands))
                times = median_milliseconds(commands, options.seconds)
            except Refused as refusal:
                print(f"{name:28}skipped: {refusal}")
                continue
            ratios.append((times[1] / times[0], peaks[0] / peaks[1]))
            cells = "".join(f"{ms:7.1f} ms{peak:6.1f} MiB" for ms, peak in zip(times, peaks, strict=True))
            print(f"{name:28}{cells}{ratios[-1][0]:8.2f}x{ratios[-1][1]:8.2f}x", flush=True)
    if ratios:
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print(f"{'geometric mean':68}{''.join(f'{mean:8.2f}x' for mean in means)}")
    return len(ratios)
