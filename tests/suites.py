"""The cases of the backend suite, and a way to run folders of cases in the ONNX test layout."""

import functools
import json
import re
from pathlib import Path

import onnx

from harness import EMULATOR, cli

_DATA = Path(onnx.__file__).parent / "backend/test/data"
BACKEND_SUITES = [_DATA / name for name in ("node", "simple", "pytorch-converted", "pytorch-operator")]
BACKEND_CASES = {case.name: case for suite in BACKEND_SUITES for case in sorted(suite.glob("test_*"))}

TRAINING = [
    "test_adagrad",
    "test_adagrad_multiple",
    "test_adam",
    "test_adam_multiple",
    "test_gradient_of_add",
    "test_gradient_of_add_and_mul",
    "test_momentum",
    "test_momentum_multiple",
    "test_nesterov_momentum",
]
RANDOM = [
    "test_bernoulli",
    "test_bernoulli_double",
    "test_bernoulli_double_expanded",
    "test_bernoulli_expanded",
    "test_bernoulli_seed",
    "test_bernoulli_seed_expanded",
    "test_training_dropout",
    "test_training_dropout_default",
    "test_training_dropout_default_mask",
    "test_training_dropout_mask",
]
NOISY = ["test_dft_inverse", "test_dft_inverse_opset19"]
SET_ASIDE = {
    **dict.fromkeys(TRAINING, "it is for training"),
    **dict.fromkeys(RANDOM, "it stores numpy's random stream; ops/test_random.py tests the distribution"),
    **dict.fromkeys(NOISY, "it stores rounding noise where the answer is 0, and is checked at atol 1e-6"),
}
_WITHOUT_LIBRARY = re.compile(r"FAIL .*\n.* but this build has ORUN_(LEPTONICA|PCRE2|UTF8PROC) off\n")


@functools.cache
def operators():
    return json.loads(cli("ops", "--json").stdout)["operators"]


def check_cases(folders, *flags, isa):
    """Every case passes, but for those that an emulated build has no library for."""
    report = cli("test", *folders, *flags, isa=isa, code=[0, 1]).stdout
    report, excused = _WITHOUT_LIBRARY.subn("", report) if EMULATOR else (report, 0)
    faults = "".join(line for line in report.splitlines(keepends=True) if not line.startswith("PASS "))
    assert folders and faults == f"{len(folders) - excused} passed, {excused} failed, 0 skipped\n", faults
