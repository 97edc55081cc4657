"""Compares onnx-run with ONNX Runtime and onnx.reference on random models.

We must agree with one of the oracles that can run a draw. A draw that none can run must not crash us.
"""

import argparse
import importlib
import itertools
import json
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import numpy as np

from differential.draw import Draw, pick
from differential.oracles import agree, ask
from differential.vary import contradicts, vary
from harness import WAYS, Model, cli, write_data_set

BATCH = 400
ANY_CODE = range(-64, 256)
COLUMNS = ["draws", "oracles agree", "oracles differ", "one oracle", "no oracle", "failed"]


@dataclass
class Case:
    generator: str
    index: int
    folder: Path
    draw: Draw
    model: Model  # as we get it
    sizes: dict | None
    way: tuple
    answers: list = field(default_factory=list)  # the outputs of each oracle that can run it
    excuses: list = field(default_factory=list)  # of the others
    complaints: list = field(default_factory=list)
    matched: list | None = None  # the answer that we gave too

    def standing(self):
        if len(self.answers) < 2:
            return "one oracle" if self.answers else "no oracle"
        same = agree(*self.answers[:2], self.draw.rtol, self.draw.atol)
        return "oracles agree" if same else "oracles differ"


def families():
    """The names of the modules beside this one that list generators."""
    paths = sorted(Path(__file__).parent.glob("*.py"))
    return [path.stem for path in paths if re.search("^GENERATORS", path.read_text(), re.MULTILINE)]


def find_generators(only=()):
    """Pairs of a name, "family.function", and a generator. `only` holds families, functions or such names."""
    found = []
    for family in families():
        for generator in importlib.import_module(f"differential.{family}").GENERATORS:
            name = f"{family}.{generator.__name__}"
            if not only or {family, generator.__name__, name} & set(only):
                found.append((name, generator))
    return found


def make_case(name, generator, seed, index, root):
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), index])
    draw = generator(rng)
    case = Case(name, index, root / f"{name}-{index}", draw, *vary(rng, draw.model), pick(rng, WAYS))
    case.model.save(case.folder)
    (case.folder / "data.json").write_text(json.dumps({"rtol": float(draw.rtol), "atol": float(draw.atol)}))
    return case


def run_cases(cases, isa, flags):
    """What `onnx-run test` says of each case: "" for a pass, and None for a crash or a hang."""
    if not cases:
        return []
    try:
        folders, patience = [case.folder for case in cases], 10 + len(cases) / 10
        done = cli("test", *folders, *flags, isa=isa, code=ANY_CODE, timeout=patience, errors="replace")
    except subprocess.TimeoutExpired:
        done = None
    if done and done.returncode in (0, 1):
        reports = re.findall(r"^(?:PASS|FAIL) .*\n((?: .*\n)*)", done.stdout, re.MULTILINE)
        return [report.rstrip() for report in reports]
    if len(cases) == 1:
        return [None]
    half = len(cases) // 2
    return run_cases(cases[:half], isa, flags) + run_cases(cases[half:], isa, flags)


def check_values(cases):
    """Tries each oracle's answer in turn, until one matches."""
    for turn in itertools.count():
        for case in cases:
            outputs = case.answers[turn] if case.answers else []
            write_data_set(case.folder / "test_data_set_0", case.model.feeds, outputs)
        unsettled = []
        for way in WAYS:
            group = [case for case in cases if case.way is way]
            for case, report in zip(group, run_cases(group, *way), strict=True):
                if report is None:
                    case.complaints = ["     it crashed or hung"]
                elif report and case.answers:
                    case.complaints.append(report)
                    unsettled += [case] * (turn + 1 < len(case.answers))
                else:
                    case.complaints = []
                    case.matched = case.answers[turn] if case.answers else None
        cases = unsettled
        if not cases:
            return


def check_shapes(case):
    """Holds the inferred shapes against the answer that matched."""
    done = cli("info", case.folder / "model.onnx", "--json", code=ANY_CODE)
    if done.returncode:
        case.complaints.append(f"     info failed: {done.stderr}")
        return
    for output, real in zip(json.loads(done.stdout)["outputs"], case.matched, strict=True):
        if isinstance(real, np.ndarray) and contradicts(output["shape"], real.shape, case.sizes):
            case.complaints.append(f"     inferred {output['shape']} with {case.sizes}, but got {real.shape}")


def check_batch(cases):
    questions = [(case, oracle) for case in cases for oracle in case.draw.oracles()]
    answers = ask([(oracle, case.draw.model) for case, oracle in questions])
    for (case, _), answer in zip(questions, answers, strict=True):
        (case.excuses if isinstance(answer, str) else case.answers).append(answer)
    check_values(cases)
    for case in cases:
        if case.matched and case.sizes is not None:
            check_shapes(case)


def describe(case, seed):
    isa, flags = case.way
    return "\n".join(
        [
            f"{case.generator}, {case.standing()}: --only {case.generator} --seed {seed} --first {case.index}"
            " --draws 1",
            f"     ORUN_ISA={isa} onnx-run test {case.folder} {' '.join(map(str, flags))}",
            *case.complaints,
            *(f"     an oracle said: {excuse.strip()[:300]}" for excuse in case.excuses),
        ]
    )


def run(generators, draws, seed=0, first=0, show=None):
    """Returns a Counter of COLUMNS for each generator, and a description of each failure.

    The folder of a case is kept if it fails, or if `show` names its column; then it is described too.
    """
    root = Path(tempfile.mkdtemp(prefix="onnx-run-differential-"))
    indices = defaultdict(lambda: itertools.count(first))
    schedule = itertools.islice(itertools.cycle(generators), draws)
    tallies, descriptions = defaultdict(Counter), []
    while batch := list(itertools.islice(schedule, BATCH)):
        cases = [make_case(name, generator, seed, next(indices[name]), root) for name, generator in batch]
        check_batch(cases)
        for case in cases:
            standing = case.standing()
            tallies[case.generator].update(["draws", standing] + ["failed"] * bool(case.complaints))
            if case.complaints or standing == show:
                descriptions.append(describe(case, seed))
            else:
                shutil.rmtree(case.folder)
    if not descriptions:
        root.rmdir()
    return tallies, descriptions


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2000, help="in all, shared among the generators")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="families or generators")
    parser.add_argument("--first", type=int, default=0, help="the number of each generator's first draw")
    parser.add_argument("--show", choices=COLUMNS[1:-1], help="also describe and keep the draws of a column")
    options = parser.parse_args()
    generators = find_generators(options.only)
    if not generators:
        parser.error(f"no such generator; the families are {', '.join(families())}")
    tallies, descriptions = run(generators, options.draws, options.seed, options.first, options.show)
    for description in descriptions:
        print(description)
    rows = {**tallies, "total": sum(tallies.values(), Counter())}
    width = max(map(len, rows))
    print(" " * width, *COLUMNS, sep="  ")
    for name, tally in rows.items():
        print(name.ljust(width), *(str(tally[column]).rjust(len(column)) for column in COLUMNS), sep="  ")
    return 1 if rows["total"]["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
