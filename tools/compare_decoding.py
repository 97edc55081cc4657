"""Decodes greedily with examples/greedy_decoder.c and with ONNX Runtime, and fails unless the tokens agree.

The folder is one that models/export_decoders.py has filled. Each engine runs its own encoder.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime


def decode_with_peer(folder: Path, prompt: list[int], count: int) -> list[int]:
    feeds = {}
    if (folder / "encoder.onnx").exists():
        encoder = onnxruntime.InferenceSession(folder / "encoder.onnx")
        heard = encoder.run(None, {"features": np.load(folder / "features.npy")})
        feeds = {port.name: tensor for port, tensor in zip(encoder.get_outputs(), heard, strict=True)}
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    inputs = {port.name: port.shape for port in session.get_inputs()}
    pasts = [port.name.replace("present", "past_key_values") for port in session.get_outputs()[1:]]
    feeds |= {name: np.zeros((1, inputs[name][1], 0, inputs[name][3]), np.float32) for name in pasts}
    ids, seen, times = list(prompt), 0, [time.perf_counter()]
    for _ in range(count):
        rows = {
            "input_ids": ids[seen:],
            "position_ids": range(seen, len(ids)),
            "attention_mask": [1] * len(ids),
        }
        feeds |= {name: np.array([row], np.int64) for name, row in rows.items() if name in inputs}
        logits, *presents = session.run(None, feeds)
        feeds |= dict(zip(pasts, presents, strict=True))
        seen = len(ids)
        ids.append(int(logits[0, -1].argmax()))
        times.append(time.perf_counter())
    first, *rest = np.diff(times) * 1e3
    if rest:
        print(f"  ONNX Runtime: {first:.1f} ms for the prompt, then {np.mean(rest):.2f} ms for each token")
    return ids[len(prompt) :]


def decode(programs: Path, folder: Path, prompt: list[int], count: int) -> list[int]:
    with tempfile.TemporaryDirectory() as scratch:
        if (folder / "encoder.onnx").exists():
            files = [folder / "encoder.onnx", "-i", folder / "features.npy", "-o", scratch]
            subprocess.run(
                [programs / "onnx-run", *map(str, files), "--format", "pb"], check=True, capture_output=True
            )
        arguments = [folder / "model.onnx", count, *Path(scratch).glob("*.pb"), *prompt]
        done = subprocess.run(
            [programs / "greedy_decoder", *map(str, arguments)], capture_output=True, text=True
        )
    print(f"  onnx-run: {done.stderr.strip()}")
    return [int(line) for line in done.stdout.split()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokens", type=int, default=64, help="how many to decode")
    parser.add_argument("--programs", type=Path, default=Path("build/release"), help="the build folder")
    options = parser.parse_args()
    prompts = sorted(options.folder.rglob("prompt.json"))
    if not prompts:
        parser.error(f"{options.folder} holds no exported decoder")
    failed = False
    for path in prompts:
        print(path.parent.name, flush=True)
        prompt = json.loads(path.read_text())
        ours = decode(options.programs, path.parent, prompt, options.tokens)
        theirs = decode_with_peer(path.parent, prompt, options.tokens)
        print(f"  the same tokens: {ours}" if ours == theirs else f"  {ours}\n  differ from\n  {theirs}")
        failed |= ours != theirs
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
