"""The node cases that the installed onnx generates from Python. scripts/test-newest runs this file."""

import json
import re
import shutil

import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from harness import REFERENCE, ROOT, WAYS, op, rand
from suites import NOISY, RANDOM, TRAINING, check_cases

pytestmark = [pytest.mark.newest, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

CASES = ROOT / "build/newest/cases"

# Cases that no engine can pass along with the pinned suite, by patterns of their names.
IMPOSSIBLE = {
    r"test_cast(like)?_FLOAT(16)?_to_U?INT[24](_expanded)?": "out of range is undefined: 1.22 wraps",
    r"test_resize_downsample_scales_(linear|cubic)_align_corners": "1.22 expects other values of this model",
    r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": "the same",
}

# Run node by node, the softmax that these write out rounds differently from the one whose values they store.
ONLY_OPTIMIZED = re.compile(
    r"test_attention_4d_causal_fp16_expanded|test_logsoftmax_small_log_probability_.*_expanded(_ver18)?"
)


def encode(value, port):
    if not isinstance(value, onnx.TensorProto):
        value = {
            "tensor_type": numpy_helper.from_array,
            "sequence_type": numpy_helper.from_list,
            "optional_type": numpy_helper.from_optional,
            "map_type": numpy_helper.from_dict,
        }[port.type.WhichOneof("value")](value, port.name)
    return value.SerializeToString()


def write_case(case):
    folder, graph = CASES / case.name, case.model.graph
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir(parents=True, exist_ok=True)
        for side, values, ports in ("input", inputs, graph.input), ("output", outputs, graph.output):
            for index, value in enumerate(values):
                (data / f"{side}_{index}.pb").write_bytes(encode(value, ports[index]))
    onnx.save(case.model, folder / "model.onnx")
    atol = 1e-6 if case.name in NOISY else case.atol
    # The suite's own runner allows a bfloat16 two units in the last place. Only Attention needs them.
    coarse = any(port.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for port in graph.output)
    rtol = max(case.rtol, 2**-6) if coarse and "attention" in case.name else case.rtol
    (folder / "data.json").write_text(json.dumps({"rtol": rtol, "atol": atol}))
    return folder


@pytest.fixture(scope="module")
def folders():
    shutil.rmtree(CASES, ignore_errors=True)
    cases = collect_testcases()
    aside = re.compile("|".join([*TRAINING, *RANDOM, *IMPOSSIBLE]))
    return [write_case(case) for case in cases if not aside.fullmatch(case.name)]


@pytest.mark.parametrize(("isa", "flags"), WAYS, ids=str)
def test_each_case_passes(folders, isa, flags):
    if "--no-optimize" in flags:
        folders = [each for each in folders if not ONLY_OPTIMIZED.fullmatch(each.name)]
    check_cases(folders, *flags, isa=isa)


def packed_formats():
    """The name, elements and bytes of each, from the table in the schema."""
    text = onnx.defs.get_schema("DequantizePacked").doc if onnx.defs.has("DequantizePacked") else ""
    return re.findall(r"(gguf:\w+) \| \w+ \| (\d+) \| (\d+)", text)


@pytest.mark.parametrize(("name", "elements", "size"), packed_formats())
def test_random_blocks_of_each_packed_format_decode_exactly(name, elements, size):
    blocks, shape = rand(500 * int(size), dtype="u1", high=256), [500, int(elements)]
    op("DequantizePacked", blocks, format=name, shape=shape, opset=29).check(REFERENCE, rtol=0, atol=0)
