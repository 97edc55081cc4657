"""Times onnx-run on a long table and on a folder of photos, beside a script that does the same in Python.

python tools/time_files.py build/release/onnx-run
"""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from PIL import Image

ROWS, COLUMNS, PHOTOS = 1_000_000, 13, 1000
DATA_LIMIT = 32 << 20

# So cheap that the time is all in the files.
TABLE_MODEL = f"""g (float[N,{COLUMNS}] x) => (float[N,3] y)
    {{ w = Constant <value = float[{COLUMNS},3] {{{", ".join(str(i / 500) for i in range(COLUMNS * 3))}}}> ()
       t = MatMul (x, w)  y = Softmax (t) }}"""
PHOTO_MODEL = "g (float[1,3,224,224] x) => (y) { y = GlobalAveragePool (x) }"


def save_model(text: str, path: Path) -> onnxruntime.InferenceSession:
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {text}'), path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_LIMIT, DATA_LIMIT))


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and its children."""
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def compare(title: str, arguments: list[str | Path], peer: Callable[[], object]) -> None:
    command = [sys.argv[1], *arguments, "--csv", "--threads", "1"]
    ours = cpu_seconds(
        lambda: subprocess.run(command, stdout=subprocess.DEVNULL, preexec_fn=limit_memory, check=True)
    )
    print(f"{title}: onnx-run {ours:.2f} s of CPU, Python {cpu_seconds(peer):.2f} s")


def time_table(folder: Path) -> None:
    session, table = save_model(TABLE_MODEL, folder / "table.onnx"), folder / "table.csv"
    np.savetxt(table, np.random.default_rng(0).uniform(0, 20, (ROWS // 100, COLUMNS)), "%.5g", ",")
    table.write_text(table.read_text() * 100)

    def peer() -> None:
        (scores,) = session.run(None, {"x": np.loadtxt(table, np.float32, delimiter=",")})
        np.savetxt(os.devnull, scores, "%.8g", ",")

    compare(f"{ROWS} rows of {COLUMNS} columns", [folder / "table.onnx", table], peer)


def time_photos(folder: Path, count: int, size: tuple[int, int]) -> None:
    session = save_model(PHOTO_MODEL, folder / "photo.onnx")
    noise = np.random.default_rng(0).integers(0, 256, (size[1] // 8, size[0] // 8, 3), np.uint8)
    Image.fromarray(noise).resize(size).save(folder / "photo.jpg", quality=90)

    def peer() -> None:
        for _ in range(count):
            photo = Image.open(folder / "photo.jpg").resize((224, 224), Image.Resampling.BILINEAR)
            session.run(None, {"x": np.asarray(photo, np.float32).transpose(2, 0, 1)[None] / 255})

    compare(
        f"{count} photos of {size[0]}x{size[1]}",
        [folder / "photo.onnx", *[folder / "photo.jpg"] * count],
        peer,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_table(Path(scratch))
        time_photos(Path(scratch), PHOTOS, (500, 375))
        time_photos(Path(scratch), PHOTOS // 50, (4000, 3000))
