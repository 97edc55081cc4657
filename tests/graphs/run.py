"""Holds random graphs, optimized for each instruction set, against `--no-optimize` on portable kernels."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import numpy as np
from graphs import floats, quantized
from graphs.graph import Graph

from harness import BINARY, EMULATOR, ISAS

BATCH = 500
FAMILIES = floats.FAMILIES | quantized.FAMILIES
SCHEDULE = [family for family, share in FAMILIES.items() for _ in range(share)]


def write_case(root, seed, index):
    family, graph = SCHEDULE[index % len(SCHEDULE)], Graph(np.random.default_rng([seed, index]))
    folder = root / f"{family.__name__}-{index}"
    graph.save(folder, family(graph))
    return folder


def check_batch(folders, counts):
    """Returns a complaint for each folder that fails, and adds to the counts of rewrites and kernels."""
    complaints = {}
    while folders:
        command = [*EMULATOR, BINARY.parent / "run_optimized", ",".join(ISAS), *folders]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        begun = 0
        for kind, subject, text in (line.split("\t") for line in done.stdout.splitlines()):
            if kind == "begun":
                begun += 1
            elif kind in ("rewrite", "kernel"):
                counts[kind][subject] += int(text)
            else:
                complaints[Path(subject)] = f"{kind}, {text}"
        if done.returncode:
            complaints[folders[begun - 1]] = f"exited with {done.returncode}: {done.stderr}"
        folders = folders[begun:] if begun else []
    return complaints


def run(draws, seed=0, first=0):
    """Returns the counts, and a description of each failure. The folder of a failure is kept."""
    root = Path(tempfile.mkdtemp(prefix="onnx-run-graphs-"))
    counts, failures = defaultdict(Counter), []
    for start in range(first, first + draws, BATCH):
        folders = [write_case(root, seed, index) for index in range(start, min(start + BATCH, first + draws))]
        complaints = check_batch(folders, counts)
        failures += [f"{folder}: {complaint}" for folder, complaint in complaints.items()]
        for folder in set(folders) - set(complaints):
            shutil.rmtree(folder)
    if not failures:
        root.rmdir()
    return counts, failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of a draw ends its folder's name")
    options = parser.parse_args()
    counts, failures = run(options.draws, options.seed, options.first)
    for kind, counter in counts.items():
        print(f"{kind}s:", ", ".join(f"{name} {count}" for name, count in counter.most_common()))
    print(*failures, f"{options.draws - len(failures)} passed, {len(failures)} failed", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
