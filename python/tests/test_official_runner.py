"""The count of conforming cases, as ONNX's own runner finds it through onnxrun.backend."""

import unittest

import numpy as np
import onnx
import pytest
from onnx.backend.test import BackendTest

from onnxrun import backend, errors
from suites import SET_ASIDE

# Its result is a sequence with a scalar in it, of which the runner takes the length.
INCOMPARABLE = "test_loop16_seq_none"


def run_cases(runner, chosen):
    """The number that ran, and why each failure failed. The runner's real models are downloads."""
    result = unittest.TestResult()
    for case in runner.test_suite:
        if case.id().endswith("_cpu") and "OnnxBackendRealModelTest" not in case.id() and chosen in case.id():
            case.run(result)
    assert not result.skipped
    failures = result.errors + result.failures
    return result.testsRun, {case.id().split(".")[-1].removesuffix("_cpu"): why for case, why in failures}


def test_only_the_cases_set_aside_fail():
    count, failed = run_cases(BackendTest(backend), "")
    assert "Unable to compare" in failed.pop(INCOMPARABLE)
    assert {name: why for name, why in failed.items() if name not in SET_ASIDE} == {}
    assert (count, count - len(failed)) == (1905, 1884)


def test_the_case_that_the_runner_cannot_compare_passes_member_by_member():
    class ByMember(BackendTest):
        @classmethod
        def assert_similar_outputs(cls, expected, got, **tolerances):
            with pytest.raises(TypeError, match="Unable to compare"):
                BackendTest.assert_similar_outputs(expected, expected, **tolerances)
            assert len(got) == len(expected) == 1
            BackendTest.assert_similar_outputs(expected[0], got[0], **tolerances)

    assert run_cases(ByMember(backend), INCOMPARABLE) == (1, {})


def test_a_lone_node_runs():
    node = onnx.helper.make_node("Clip", ["x", "", "most"], ["y"])
    assert backend.run_node(node, [np.int32([1, 5]), np.int32(3)])["y"].tolist() == [1, 3]


def test_only_the_cpu_is_a_device():
    assert backend.supports_device("CPU:0") and not backend.supports_device("CUDA")
    with pytest.raises(errors.NotImplemented, match="CUDA"):
        backend.prepare(onnx.ModelProto(), "CUDA")
