"""Decodes greedily with examples/greedy_decoder.c and with ONNX Runtime, and compares tokens and speed.

The folder is one that models/export_decoders.py has filled. Each engine runs its own encoder. It fails unless
the tokens of the float32 models agree. It needs Linux and GNU time.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime

PREFILL_TOKENS = 128
PREFILL_SECONDS = 0.3

Feeds = dict[str, np.ndarray]


@dataclass
class Turn:
    """What one engine does in one round."""

    tokens: list[int]
    token_ms: float
    prefill_ms: float
    peak_bytes: int = 0


class Peer:
    def __init__(self, folder: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.heard: Feeds = {}
        if (folder / "encoder.onnx").exists():
            encoder = onnxruntime.InferenceSession(folder / "encoder.onnx", options)
            heard = encoder.run(None, {"features": np.load(folder / "features.npy")})
            self.heard = {port.name: each for port, each in zip(encoder.get_outputs(), heard, strict=True)}
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options)
        self.shapes = {port.name: port.shape for port in self.session.get_inputs()}
        self.pasts = [
            port.name.replace("present", "past_key_values") for port in self.session.get_outputs()[1:]
        ]
        self.prefill = self.feeds(list(range(PREFILL_TOKENS)), 0, self.cache(0))

    def cache(self, length: int) -> list[np.ndarray]:
        return [
            np.zeros((1, self.shapes[name][1], length, self.shapes[name][3]), np.float32)
            for name in self.pasts
        ]

    def feeds(self, ids: list[int], seen: int, cache: list[np.ndarray]) -> Feeds:
        rows = {
            "input_ids": ids[seen:],
            "position_ids": range(seen, len(ids)),
            "attention_mask": [1] * len(ids),
        }
        feeds = {name: np.array([row], np.int64) for name, row in rows.items() if name in self.shapes}
        return feeds | self.heard | dict(zip(self.pasts, cache, strict=True))

    def time_prefill(self) -> float:
        """The first run only warms up."""
        times = [time.perf_counter()]
        while len(times) < 3 or times[-1] - times[1] < PREFILL_SECONDS:
            self.session.run(None, self.prefill)
            times.append(time.perf_counter())
        return float(np.median(np.diff(times[1:]))) * 1e3

    def take_turn(self, prompt: list[int], count: int) -> Turn:
        prefill_ms = self.time_prefill()
        ids, seen, cache, times = list(prompt), 0, self.cache(0), []
        for _ in range(count):
            logits, *cache = self.session.run(None, self.feeds(ids, seen, cache))
            seen = len(ids)
            ids.append(int(logits[0, -1].argmax()))
            times.append(time.perf_counter())
        return Turn(ids[len(prompt) :], float(np.diff(times).mean()) * 1e3, prefill_ms)


def run(*command: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done


def take_turn(programs: Path, folder: Path, prompt: list[int], count: int, prefill: Feeds) -> Turn:
    program, model = programs / "onnx-run", folder / "model.onnx"
    with tempfile.TemporaryDirectory() as heard, tempfile.TemporaryDirectory() as data:
        if (folder / "encoder.onnx").exists():
            run(
                program, folder / "encoder.onnx", "-i", folder / "features.npy", "-o", heard, "--format", "pb"
            )
        decoder = [programs / "greedy_decoder", model, count, *Path(heard).glob("*.pb"), *prompt]
        done = run("time", "--format", "%M", *decoder)
        for index, (name, tensor) in enumerate(prefill.items()):
            onnx.save_tensor(onnx.numpy_helper.from_array(tensor, name), Path(data, f"input_{index}.pb"))
        bench = run(program, "bench", model, "--data", data, "--seconds", PREFILL_SECONDS, "--json")
    _, token_ms, peak_kib = re.findall(r"[\d.]+", done.stderr)
    tokens = [int(line) for line in done.stdout.split()]
    return Turn(tokens, float(token_ms), json.loads(bench.stdout)["median_us"] / 1e3, int(peak_kib) * 1024)


def medians(rounds: list[tuple[Turn, Turn]], field: str) -> Any:
    return np.median([[getattr(turn, field) for turn in turns] for turns in rounds], axis=0)


def compare(folder: Path, options: argparse.Namespace) -> bool:
    """Prints a row of the table, and says whether the tokens agree."""
    prompt, count = json.loads((folder / "prompt.json").read_text()), options.tokens
    peer = Peer(folder, options.threads)
    rounds = [
        (take_turn(options.programs, folder, prompt, count, peer.prefill), peer.take_turn(prompt, count))
        for _ in range(options.rounds)
    ]
    ours, theirs = 1e3 / medians(rounds, "token_ms")
    row = f"{folder.name:22}{ours:8.1f}{theirs:8.1f}{ours / theirs:7.2f}x"
    ours, theirs = medians(rounds, "prefill_ms")
    row += f"{ours:10.1f}{theirs:8.1f}{theirs / ours:7.2f}x"
    state = [*peer.cache(len(prompt) + count), *peer.heard.values()]
    needed = (folder / "model.onnx").stat().st_size + sum(tensor.nbytes for tensor in state)
    peak = max(turn.peak_bytes for turn, _ in rounds)
    row += f"{peak / 1e6:10.1f}{needed / 1e6:8.1f}{peak / needed:7.2f}x"
    same = np.all([np.equal(ours.tokens, theirs.tokens) for ours, theirs in rounds], axis=0)
    print(row, "  the same" if same.all() else f"  differ after {same.argmin()}", flush=True)
    return bool(same.all())


def main() -> int:
    cpus = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokens", type=int, default=64, help="how many to decode")
    parser.add_argument("--threads", type=int, default=len(cpus), help="for each engine")
    parser.add_argument("--rounds", type=int, default=3, help="how many turns each engine takes")
    parser.add_argument("--programs", type=Path, default=Path("build/release"), help="the build folder")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.folder.rglob("prompt.json"))
    if not folders:
        parser.error(f"{options.folder} holds no exported decoder")
    if options.tokens < 2 or options.rounds < 1 or not 1 <= options.threads <= len(cpus):
        parser.error(f"it takes at least 2 tokens, at least 1 round, and from 1 to {len(cpus)} threads")
    # Both engines get the same CPUs, and onnx-run starts a thread for each.
    os.sched_setaffinity(0, cpus[-options.threads :])
    print(f"{'':22}{'tokens per second':>24}{'prefill, ms':>26}{'memory, MB':>26}   tokens")
    print(f"{'':22}{'ours':>8}{'ORT':>8}{'':8}{'ours':>10}{'ORT':>8}{'':8}{'peak':>10}{'needed':>8}")
    differing = [folder for folder in folders if not compare(folder, options)]
    return int(any("_q4" not in folder.name for folder in differing))


if __name__ == "__main__":
    sys.exit(main())
