"""Whole models: the committed one, those in $ORUN_SHARED or ../shared if there, and two from Hugging Face."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from PIL import Image, ImageDraw

from harness import BINARY, ISAS, ORT, ROOT, SHARED, WAYS, cli, rand, some, write_data_set
from suites import check_cases

SAMPLES = ["mnist_cntk", "yunet_n", "ultraface_rfb320", "magika", "super_resolution"]
IMAGENET_CATS = range(281, 286)  # tabby, tiger cat, Persian, Siamese, Egyptian

needs_shared = pytest.mark.skipif(not (SHARED / "models").is_dir(), reason=f"there is no {SHARED}")


def best_class(model, picture, *flags):
    (output,) = json.loads(cli(model, "-i", picture, "--top", 1, "--json", *flags).stdout)["outputs"]
    return output["top"][0][0]["index"]


def check_against_onnx_runtime(path, folder, data_sets, atol, ways=WAYS):
    model = onnx.load(path)
    (folder / "model.onnx").symlink_to(path)
    (folder / "data.json").write_text(json.dumps({"rtol": 1e-3, "atol": atol}))
    for index, feeds in enumerate(data_sets):
        write_data_set(folder / f"test_data_set_{index}", feeds, ORT(model, feeds))
    for isa, flags in ways:
        cli("test", folder, *flags, isa=isa)


def test_digits_agree_with_onnx_runtime(tmp_path):
    data_sets = [{"image": rand(batch, 1, 28, 28, low=0)} for batch in (1, 5, 1)]
    check_against_onnx_runtime(ROOT / "models/digits.onnx", tmp_path, data_sets, atol=1e-6)


def test_the_sample_digit_is_a_seven():
    assert best_class(ROOT / "models/digits.onnx", ROOT / "models/digit.png") == 7


# The points of one pen stroke, on a square of 100.
STROKES = {
    0: "50 15 33 25 28 50 33 75 50 85 67 75 72 50 67 25 50 15",
    1: "52 15 48 85",
    2: "30 30 40 17 58 16 68 30 60 50 30 83 74 83",
    3: "32 20 55 15 68 28 48 48 68 58 70 74 52 86 30 80",
    4: "55 15 28 62 75 62 60 62 62 35 58 88",
    5: "70 16 36 16 33 46 55 44 70 58 66 78 48 86 30 80",
    6: "60 14 40 32 31 60 38 82 56 85 69 70 60 52 44 52 32 64",
    7: "28 18 72 18 44 86",
    8: "50 48 34 34 38 18 60 16 66 32 50 48 32 66 38 84 62 84 68 66 50 48",
    9: "68 30 58 15 40 16 31 32 40 48 58 47 68 30 66 60 58 86",
}


@pytest.mark.parametrize("digit", STROKES)
@pytest.mark.parametrize(
    ("paper", "ink", "pen"), [("white", "navy", 14), ("black", "white", 28), (0, "black", 20)]
)
def test_a_drawn_digit_is_read(tmp_path, digit, paper, ink, pen):
    picture = Image.new("RGBA", (300, 300), paper)
    ImageDraw.Draw(picture).line([3 * int(each) for each in STROKES[digit].split()], ink, pen, "curve")
    picture.save(tmp_path / "digit.png")
    assert best_class(ROOT / "models/digits.onnx", tmp_path / "digit.png") == digit


def test_the_first_example_reads_a_one():
    done = subprocess.run([BINARY.parent / "first_inference"], cwd=ROOT, capture_output=True, check=True)
    assert np.argmax([float(line.split()[1]) for line in done.stdout.splitlines()]) == 1


@needs_shared
@pytest.mark.parametrize(("isa", "flags"), WAYS, ids=str)
@pytest.mark.parametrize("folder", ["models", "cases"])
def test_each_shared_case_passes(folder, isa, flags):
    cases = sorted((SHARED / folder).glob("*/"))
    check_cases(some(cases) if (folder, isa) == ("models", "scalar") else cases, *flags, isa=isa)


@needs_shared
@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("name", SAMPLES)
def test_threads_and_the_shared_library_change_no_bit(tmp_path, name, isa):
    model, data = SHARED / "models" / name / "model.onnx", SHARED / "models" / name / "test_data_set_0"
    for threads in "1", "2":
        cli(model, "--data", data, "--threads", threads, "-o", tmp_path / threads, "--format", "pb", isa=isa)
    (tmp_path / "c").mkdir()
    command = [BINARY.parent / "run_case", model, "2", tmp_path / "c", *data.glob("input_*.pb")]
    subprocess.run(command, env=os.environ | {"ORUN_ISA": isa}, check=True)
    for output in data.glob("output_*.pb"):
        assert len({(tmp_path / way / output.name).read_bytes() for way in ("1", "2", "c")}) == 1


@pytest.fixture(scope="module")
def resnet18(tmp_path_factory):
    path = tmp_path_factory.mktemp("resnet18") / "resnet18.onnx"
    subprocess.run([sys.executable, ROOT / "models/export_resnet18.py", path], check=True)
    return path


@pytest.mark.download
def test_resnet18_agrees_with_onnx_runtime(tmp_path, resnet18):
    shapes = [(1, 3, 224, 224), (3, 3, 65, 97), (1, 3, 32, 32), (3, 3, 65, 97)]
    data_sets = [{"image": rand(*shape, seed=seed)} for seed, shape in enumerate(shapes)]
    check_against_onnx_runtime(resnet18, tmp_path, data_sets, atol=1e-4)


@needs_shared
@pytest.mark.download
def test_resnet18_calls_chelsea_a_cat(resnet18):
    assert best_class(resnet18, SHARED / "inputs/chelsea.png", "--imagenet") in IMAGENET_CATS


@pytest.mark.download
def test_minilm_agrees_with_onnx_runtime(tmp_path):
    from huggingface_hub import hf_hub_download

    def sentences(batch, length):
        lengths = np.linspace(length, (length + 1) // 2, batch)  # the later ones are padded
        return {
            "input_ids": rand(batch, length, dtype=np.int64, low=1000, high=30000),
            "attention_mask": (np.arange(length) < lengths[:, None]).astype(np.int64),
            "token_type_ids": np.zeros((batch, length), np.int64),
        }

    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    data_sets = [sentences(*shape) for shape in [(1, 7), (3, 33), (1, 128), (2, 1), (1, 7)]]
    check_against_onnx_runtime(path, tmp_path, data_sets, atol=1e-4)
