"""Runs programs from PyPI on ONNX Runtime, and again with that import redirected to onnxrun.

It fails unless they give the same answers, and prints their times. scripts/test-clients runs it.
"""

import argparse
import importlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

ROOT = Path(__file__).resolve().parents[1]
SCORE_TOLERANCE = 1e-4
LINES = [
    "An inference engine in C",
    "Invoice 2027-0042, total 1,318.75",
    "The quick brown fox jumps over the lazy dog",
    "Platform 9 at 14:35",
    "Keep this side up",
]

# What must be equal, and scores that may differ by rounding.
Answer = tuple[list[Any], list[float]]
Task = Callable[[], Answer]


def magika() -> Task:
    """Names the types of a sample of this project's files."""
    client = importlib.import_module("magika").Magika()
    paths = [
        path
        for folder in ("docs", "models", "scripts", "examples")
        for path in sorted(ROOT.glob(f"{folder}/*"))
    ]

    def task() -> Answer:
        results = client.identify_paths(paths)
        return [str(result.output.label) for result in results], [result.score for result in results]

    return task


def rapidocr() -> Task:
    """Reads a page whose last line is upside down, on one thread, lest three sessions compete for CPUs."""
    from PIL import Image, ImageDraw, ImageFont

    page = Image.new("RGB", (800, 70 * len(LINES)), "white")
    for row, text in enumerate(LINES):
        line = Image.new("RGB", (800, 70), "white")
        ImageDraw.Draw(line).text((20, 15), text, "black", ImageFont.load_default(32))
        page.paste(line.rotate(180 if text == LINES[-1] else 0), (0, 70 * row))
    client = importlib.import_module("rapidocr_onnxruntime").RapidOCR(intra_op_num_threads=1)

    def task() -> Answer:
        found, _ = client(np.array(page))
        return [(box, text) for box, text, _ in found], [float(score) for *_, score in found]

    return task


def speak(text: str, rate: int) -> np.ndarray:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["espeak-ng", "-w", file.name, text], check=True)
        with wave.open(file.name) as sound:
            samples = np.frombuffer(sound.readframes(sound.getnframes()), np.int16) / 32768
            places = np.arange(0, len(samples), sound.getframerate() / rate)
    return np.asarray(np.interp(places, np.arange(len(samples)), samples))


def silero(rate: int = 16000, opset: int = 16, sequence: bool = False) -> Task:
    """Finds the speech in sentences with pauses between them."""
    client, torch = importlib.import_module("silero_vad"), importlib.import_module("torch")
    sound = np.concatenate([part for text in LINES for part in (np.zeros(rate), speak(text, rate))])
    audio = torch.from_numpy(
        (sound + np.random.default_rng(0).normal(0, 0.003, len(sound))).astype(np.float32)
    )
    model = client.load_silero_vad(onnx=True, opset_version=opset, sequence=sequence)
    find = client.get_speech_timestamps_sequence if sequence else client.get_speech_timestamps
    scores = np.ravel(model.audio_forward(audio.numpy() if sequence else audio, rate)).tolist()
    return lambda: (find(audio, model, sampling_rate=rate), scores)


CLIENTS: dict[str, Callable[[], Task]] = {
    "magika": magika,
    "rapidocr-onnxruntime": rapidocr,
    "silero-vad": silero,
    "silero-vad at 8 kHz": partial(silero, 8000),
    "silero-vad in opset 15": partial(silero, opset=15),
    "silero-vad by sequence": partial(silero, sequence=True),
}


@dataclass
class Outcome:
    answer: Answer
    first_ms: float
    best_ms: float


def run_client(name: str, engine: str, rounds: int) -> Outcome:
    sys.modules["onnxruntime"] = importlib.import_module(engine)
    task, times = CLIENTS[name](), []
    for _ in range(rounds):
        start = time.perf_counter()
        answer = task()
        times.append(1e3 * (time.perf_counter() - start))
    return Outcome(answer, times[0], min(times))


def in_new_process(name: str, engine: str, rounds: int) -> Outcome:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run_client, name, engine, rounds).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", nargs="?", default="", help="of the names of the clients to run")
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    print("| client | answers | scores differ by | onnxrun, ms: first, best | ONNX Runtime | gain |")
    for name in filter(lambda name: name.startswith(arguments.prefix), CLIENTS):
        ours, theirs = (
            in_new_process(name, engine, arguments.rounds) for engine in ("onnxrun", "onnxruntime")
        )
        if not theirs.answer[0] or ours.answer[0] != theirs.answer[0]:
            sys.exit(f"{name} gives {ours.answer[0]}, but on ONNX Runtime {theirs.answer[0]}")
        difference = np.abs(np.subtract(ours.answer[1], theirs.answer[1])).max()
        times = " | ".join(f"{each.first_ms:.0f}, {each.best_ms:.0f}" for each in (ours, theirs))
        gain = theirs.best_ms / ours.best_ms
        print(f"| {name} | {len(ours.answer[0])} | {difference:.0e} | {times} | {gain:.1f}x |", flush=True)
        if not difference <= SCORE_TOLERANCE:
            sys.exit(f"the scores of {name} differ by more than {SCORE_TOLERANCE}")


if __name__ == "__main__":
    main()
