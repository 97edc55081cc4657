"""The ONNX backend suite, as the pinned onnx package ships it."""

import json
import shutil

import pytest

from harness import WAYS
from suites import BACKEND_CASES, NOISY, SET_ASIDE, check_cases

CHECKED = [folder for name, folder in BACKEND_CASES.items() if name not in SET_ASIDE]


def test_the_cases_are_accounted_for():
    assert SET_ASIDE.keys() <= BACKEND_CASES.keys()
    assert (len(CHECKED), len(SET_ASIDE)) == (1884, 21)


@pytest.mark.parametrize(("isa", "flags"), WAYS, ids=str)
def test_each_case_passes(isa, flags):
    check_cases(CHECKED, *flags, isa=isa)


@pytest.mark.parametrize(("isa", "flags"), WAYS, ids=str)
def test_the_noisy_cases_pass_at_the_size_of_their_noise(tmp_path, isa, flags):
    folders = [shutil.copytree(BACKEND_CASES[name], tmp_path / name) for name in NOISY]
    for folder in folders:
        (folder / "data.json").write_text(json.dumps({"rtol": 1e-3, "atol": 1e-6}))
    check_cases(folders, *flags, isa=isa)
