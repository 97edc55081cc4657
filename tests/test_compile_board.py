"""Compiled models on a Cortex-M4. These need the packages that examples/cortex-m4/run names."""

import os
import re
import subprocess

import numpy as np
import onnx
import pytest

from compiling import Program, execute
from harness import BINARY, ORT, ROOT, Const, Model, node, rand

pytestmark = pytest.mark.board
EXAMPLE = ROOT / "examples/cortex-m4"


def test_the_example_agrees_with_onnx_runtime(tmp_path):
    environment = os.environ | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        [EXAMPLE / "run", tmp_path],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, "")
    rows = re.findall(r'"([.#]{14})"', (EXAMPLE / "main.c").read_text())
    image = np.kron([[pixel == "#" for pixel in row] for row in rows], np.ones((2, 2))).astype(np.float32)
    ((expected,),) = ORT(onnx.load(ROOT / "models/digits.onnx"), {"image": image[None, None]})
    printed = [float(number) for number in re.findall(r"^\d: (\S+)$", done.stdout, re.MULTILINE)]
    assert np.argmax(printed) == 3
    np.testing.assert_allclose(printed, expected, atol=2e-6)


def mnist():
    """The layers of the MNIST model of the ONNX Model Zoo."""
    nodes, weights, x = [], {"flat": [1, 256], "dense": rand(256, 10), "bias": rand(10)}, "image"
    for i, (inputs, outputs, pool) in enumerate([(1, 8, 2), (8, 16, 3)]):
        weights |= {f"w{i}": rand(outputs, inputs, 5, 5), f"b{i}": rand(outputs)}
        nodes += [
            node("Conv", f"{x} w{i} b{i}", f"sum{i}", auto_pad="SAME_UPPER"),
            node("Relu", f"sum{i}", f"active{i}"),
            node("MaxPool", f"active{i}", x := f"pooled{i}", kernel_shape=[pool] * 2, strides=[pool] * 2),
        ]
    nodes += [node("Reshape", f"{x} flat", "features"), node("Gemm", "features dense bias", "scores")]
    return Model(
        nodes, {"image": rand(1, 1, 28, 28)} | {name: Const(value) for name, value in weights.items()}
    )


@pytest.mark.parametrize(("target", "level"), [("scalar", "-O2"), ("portable", "-Os")])
def test_mnist_fits_in_24_kib_of_code_and_16_of_arena(tmp_path, target, level):
    """Linked with what it needs of the C library, and with no help from the linker in dropping code."""
    model = Program(tmp_path).add(mnist().save(tmp_path), "--target", target, name="mnist")
    compiler = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mfloat-abi=hard", level, "-Wall", "-Wextra"]
    execute(
        *compiler,
        model.source,
        "-nostartfiles",
        "--specs=nano.specs",
        "-Wl,-e,mnist_run",
        "-lm",
        "-o",
        tmp_path / "elf",
    )
    flash, data, zeroed = map(
        int, execute("arm-none-eabi-size", tmp_path / "elf").splitlines()[1].split()[:3]
    )
    weights = int(re.search(r"(\d+) bytes of weights", model.report)[1])
    assert flash - weights <= 24 << 10 and model.arena_bytes <= 16 << 10 and data == zeroed == 0
