"""Checks each model's outputs, then times it on onnx-run, ONNX Runtime and OpenVINO.

A ratio is the faster peer's median time over ours, so above 1 we are ahead.
"""

import argparse
import ctypes
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import onnx

from . import engines
from .batches import run_batches
from .cases import Case, Refused, Suite, folder_suite, reduce_suite, save_case, static_model
from .operators import operator_suite
from .shapes import run_shapes
from .startup import run_startup
from .timing import median_microseconds

OURS = "onnx-run"
GENERATED = {"reduce": reduce_suite, "operators": operator_suite}
NAME_WIDTH = 48
Engine = Callable[[engines.Job], engines.Ready]
Engines = dict[str, Engine]


@dataclass
class Result:
    times: dict[str, float] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)
    wrong: set[str] = field(default_factory=set)

    def ratio(self) -> float | None:
        peers = [time for name, time in self.times.items() if name != OURS]
        return min(peers) / self.times[OURS] if peers and OURS in self.times else None

    def cell(self, engine: str) -> str:
        if engine not in self.times:
            return "refused " if engine in self.refusals else "WRONG "
        return f"{self.times[engine]:,.1f}{'*' if engine in self.wrong else ' '}"


def prepare_either(engine: Engine, static: engines.Job, original: engines.Job) -> engines.Ready:
    """Fixed shapes can make an engine reject a branch that is never taken."""
    try:
        return engine(static)
    except Refused:
        return engine(original)


def measure(case: Case, contestants: Engines, options: argparse.Namespace) -> Result:
    """A peer whose outputs miss the tolerance is still timed. We are not."""
    result, runs = Result(), {}
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        static, original = (engines.Job(case, folder / f"{i}.onnx", options.threads, cleanup) for i in (0, 1))
        onnx.save(static_model(case), static.path)
        onnx.save(case.model, original.path)
        for name, prepare in contestants.items():
            try:
                ready = prepare_either(prepare, static, original)
            except Refused as refusal:
                result.refusals[name] = str(refusal)
                continue
            if not case.accepts(ready.outputs):
                result.wrong.add(name)
            if name != OURS or name not in result.wrong:
                runs[name] = ready.run
        if runs:
            result.times = median_microseconds(runs, options.seconds, options.threads)
    return result


def summarize(results: dict[str, Result]) -> None:
    for name, result in results.items():
        for engine, reason in result.refusals.items():
            print(f"{engine} refused {name}: {' '.join(reason.split())[:160]!r}")
    if any(result.wrong - {OURS} for result in results.values()):
        print("* its outputs miss the tolerance")
    ratios = {name: ratio for name, result in results.items() if (ratio := result.ratio())}
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        print(f"geometric mean {mean:.2f}x over {len(ratios)} of {len(results)}; ", end="")
        print(f"worst {ratios[worst]:.2f}x ({worst})")
    for size in ("small", "large"):
        if part := [ratio for name, ratio in ratios.items() if name.endswith(f"/{size}")]:
            print(f"geometric mean {statistics.geometric_mean(part):.2f}x over the {len(part)} {size} cases")


def run_suite(title: str, suite: Suite, contestants: Engines, options: argparse.Namespace) -> list[Result]:
    print(f"\n{title}: median microseconds, {options.threads} thread{'s' * (options.threads > 1)}")
    print(f"{'':{NAME_WIDTH}}{''.join(f'{name:>14} ' for name in contestants)}{'ratio':>8}")
    results = {}
    for name, build in suite:
        try:
            result = results[name] = measure(build(), contestants, options)
        except Refused as refusal:
            print(f"{name:{NAME_WIDTH}}skipped: {refusal}")
            continue
        ratio = f"{result.ratio():.2f}x" if result.ratio() else "-"
        print(
            f"{name:{NAME_WIDTH}}{''.join(f'{result.cell(each):>15}' for each in contestants)}{ratio:>8}",
            flush=True,
        )
    summarize(results)
    return list(results.values())


def chosen(title: str, options: argparse.Namespace) -> Suite:
    suite = GENERATED[title]() if title in GENERATED else folder_suite(Path(title))
    return ((name, build) for name, build in suite if re.search(options.filter, name))


def save_cases(cases: Suite, options: argparse.Namespace) -> bool:
    saved = [save_case(build(), options.save / name) for name, build in cases]
    return bool(saved)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", default=["reduce"], metavar="SUITE", help="`reduce`, `operators` or a folder"
    )
    parser.add_argument("--threads", type=int, default=1, help="for every engine (default: 1)")
    parser.add_argument("--filter", default="", metavar="REGEX", help="only the cases whose names match")
    parser.add_argument("--seconds", type=float, default=1.0, help="for each case (default: 1)")
    library = Path(__file__).parents[2] / "build/release/libonnxrun.so"
    parser.add_argument("--library", type=Path, default=library, help="the libonnxrun.so to time")
    instead = parser.add_mutually_exclusive_group()
    for flag, mode, purpose in [
        ("--startup", run_startup, "time whole processes to their first result, beside ONNX Runtime"),
        ("--batches", run_batches, "time batches of sequences through an MLP, beside ONNX Runtime"),
        ("--shapes", run_shapes, "time a new shape on every call, beside the same shapes repeated"),
    ]:
        instead.add_argument(flag, dest="mode", action="store_const", const=mode, help=purpose)
    instead.add_argument("--save", type=Path, metavar="FOLDER", help="write the cases out, to profile them")
    parser.add_argument("--onnxruntime", type=Path, help="the library for --startup (default: the wheel's)")
    options = parser.parse_args()
    if options.threads < 1:
        parser.error("--threads must be at least 1")
    if options.save:
        options.mode = save_cases
    return options


def main() -> None:
    options = parse_options()
    if options.mode:
        cases = (case for title in options.suites for case in chosen(title, options))
        sys.exit(0 if options.mode(cases, options) else "no case was measured")
    sys.path.insert(0, str(options.library.parent / "python"))  # the package that was built with it
    results = []
    for title in options.suites:
        contestants: Engines = {
            OURS: partial(engines.onnx_run, ctypes.CDLL(str(options.library.resolve()))),
            "ONNX Runtime": engines.onnx_runtime,
        }
        if title != "operators":  # OpenVINO lacks many of them, and narrows int64 and float64
            contestants["OpenVINO"] = partial(engines.openvino, engines.load_openvino())
        results += run_suite(title, chosen(title, options), contestants, options)
    if not results:
        sys.exit("no case was found")
    if any(OURS in result.wrong for result in results):
        sys.exit("onnx-run gave wrong outputs")


if __name__ == "__main__":
    main()
