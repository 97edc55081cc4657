"""Builds with ORUN_OPERATORS. scripts/test-selections tries many more, each against the whole library."""

import re
import subprocess

import pytest
from building import BUILD, build, output_of, release_only, stripped_size
from test_models import needs_shared

from harness import ISAS, ROOT, SHARED, Const, op, rand
from suites import operators

pytestmark = release_only
YUNET = SHARED / "models/yunet_n"


@pytest.fixture(scope="module")
def choose(tmp_path_factory):
    """Configures a tree, and gives the operators, rewrites and traits that it would have."""
    folder = tmp_path_factory.mktemp("choice")

    def configure(*entries):
        option = ";".join(map(str, entries))
        output_of(
            "cmake", "-B", folder, "-G", "Ninja", "-DORUN_BUILD_TOOLS=OFF", f"-DORUN_OPERATORS={option}"
        )
        return listed(*folder.glob("generated/chosen*"))

    return configure


def listed(*paths):
    text = "".join(path.read_text() for path in paths)
    return set(re.findall(r"^(?:OP\(|REWRITE\(|#define (?=\w+ 1))(\w+)", text, re.MULTILINE))


def test_the_public_operators_bring_every_internal_one_and_every_rewrite(choose):
    chosen = choose(*{entry["name"] for entry in operators()})
    everything = listed(*ROOT.glob("ops/*/registry.inc"), ROOT / "src/optimize/rewrites.inc")
    assert {name for name in chosen if not name.startswith("HAS_")} == everything


@pytest.mark.parametrize(
    ("option", "present", "absent"),
    [
        ("Relu, ai.onnx.ml.Scaler", "op_relu op_scaler op_identity", "op_conv op_add make_linear"),
        ("Conv", "op_fused_conv HAS_DENSE_WINDOWS widen_halves op_cast", "op_fused_conv_transpose"),
        ("Softmax;MatMul", "recognize_attention op_fused_attention op_linear", "op_quantized_matmul"),
        ("com.microsoft.QLinearSoftmax", "op_softmax", "op_lstm"),
        ("models/digits.onnx", "op_conv HAS_DENSE_WINDOWS", "widen_halves op_cast"),
    ],
)
def test_what_comes_along(choose, option, present, absent):
    assert choose(option) & {*present.split(), *absent.split()} == set(present.split())


@pytest.mark.parametrize(
    ("weights", "attributes", "traits"),
    [
        ((8, 8, 3, 3), {"kernel_shape": [3, 3]}, {"HAS_DENSE_WINDOWS"}),
        ((8, 8, 3, 3), {"kernel_shape": [3, 3], "strides": [2, 2]}, set()),
        ((8, 1, 5, 5), {"group": 8}, {"HAS_WIDE_WINDOWS"}),
    ],
)
def test_a_models_convolutions_decide_which_fast_paths_stay(choose, tmp_path, weights, attributes, traits):
    folder = tmp_path / "a [folder]"
    op("Conv", rand(1, 8, 9, 9), Const(rand(*weights)), **attributes).save(folder)
    assert {name for name in choose(folder / "model.onnx") if name.startswith("HAS_")} == traits


@pytest.mark.parametrize(
    ("entry", "message"), [("Cnov", "'Cnov', which is not an operator"), ("README.md", "not an ONNX model")]
)
def test_a_wrong_entry_is_named(choose, entry, message):
    with pytest.raises(AssertionError, match=message.replace(" ", r"\s+")):
        choose("Relu", entry)


@pytest.fixture(scope="module")
def yunet():
    return build("yunet", f"-DORUN_OPERATORS={YUNET}/model.onnx", targets=["onnxrun_shared", "onnx-run"])


@needs_shared
def test_a_build_for_yunet_is_at_most_400_kib(yunet, tmp_path):
    assert stripped_size(yunet / "libonnxrun.so", tmp_path) <= 400 << 10


@needs_shared
@pytest.mark.parametrize("isa", ISAS)
def test_it_gives_the_right_results_by_the_same_kernels(yunet, isa):
    def kernels(folder):
        bench = ["bench", YUNET / "model.onnx", "--data", YUNET / "test_data_set_0", "--seconds", "0.01"]
        report = output_of("env", f"ORUN_ISA={isa}", folder / "onnx-run", *bench, "--profile", "--json")
        return sorted(re.findall(r'"kernel": ?"(\w+)', report))

    for flags in [], ["--no-optimize"]:
        assert "1 passed" in output_of("env", f"ORUN_ISA={isa}", yunet / "onnx-run", "test", YUNET, *flags)
    assert kernels(yunet) == kernels(BUILD) != [] or isa == "scalar"  # which is built for size


@needs_shared
def test_it_says_how_to_add_an_operator_that_it_lacks(yunet, tmp_path):
    library = [yunet / "libonnxrun.so", f"-Wl,-rpath,{yunet}"]
    output_of("cc", "-Iinclude", "examples/first_inference.c", *library, "-o", tmp_path / "program")
    done = subprocess.run([tmp_path / "program"], cwd=ROOT, capture_output=True, text=True, check=False)
    assert re.search(r"lacks .*Softmax.*\n.*left out .*ORUN_OPERATORS.* Add the model's file", done.stderr)
