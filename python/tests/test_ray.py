"""The example that scores Parquet files, on a local Ray with two workers."""

import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from harness import ROOT
from small_models import DIGITS

FILES, ROWS = 4, 300


@pytest.mark.ray
def test_each_row_gets_its_scores(tmp_path):
    import pyarrow as pa
    from pyarrow import parquet

    images = np.random.default_rng(0).random((FILES * ROWS, 1, 28, 28))
    (tmp_path / "in").mkdir()
    for part, rows in enumerate(np.arange(len(images)).reshape(FILES, ROWS)):
        table = pa.table({"row": rows, "image": list(images[rows].reshape(ROWS, -1))})
        parquet.write_table(table, tmp_path / f"in/{part}.parquet")
    command = [sys.executable, ROOT / "examples/score_parquet.py", DIGITS, tmp_path / "in", tmp_path / "out"]
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    subprocess.run([*command, "--workers", "2"], env=environment, check=True, timeout=600)

    scored = parquet.read_table(tmp_path / "out").sort_by("row")
    (expected,) = onnxruntime.InferenceSession(DIGITS).run(None, {"image": images.astype(np.float32)})
    assert scored["row"].to_pylist() == list(range(len(images)))
    np.testing.assert_allclose(scored["probabilities"].to_pylist(), expected, rtol=1e-4, atol=1e-7)
