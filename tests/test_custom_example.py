"""The example that docs/custom-operators.md walks through."""

import subprocess
import sys

from harness import BINARY, ROOT


def test_it_prints_the_inferred_fact_and_the_norms(tmp_path):
    model = tmp_path / "row_norm.onnx"
    subprocess.run([sys.executable, ROOT / "examples/custom_operator.py", model], check=True)
    assert subprocess.check_output([BINARY.parent / "custom_operator", model]) == b"float32[N]: 5 13\n"
