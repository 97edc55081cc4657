"""The ONNX backend suite, as the pinned onnx package ships it."""

from pathlib import Path

import onnx
import pytest

from harness import WAYS
from suites import check_folder

DATA = Path(onnx.__file__).parent / "backend/test/data"
MUST_PASS = ("test_reduce_", "test_argmax_", "test_argmin_")


@pytest.mark.parametrize(("isa", "flags"), WAYS, ids=str)
@pytest.mark.parametrize("suite", ["node", "simple", "pytorch-converted", "pytorch-operator"])
def test_each_case_passes_or_lacks_an_operator(suite, isa, flags):
    passed = check_folder(DATA / suite, *flags, isa=isa)
    assert {case.name for case in (DATA / suite).iterdir() if case.name.startswith(MUST_PASS)} <= passed
