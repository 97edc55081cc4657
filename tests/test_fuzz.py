"""A short seeded round of each fuzz target, without libFuzzer. Their findings are in test_extremes.py."""

import os
import subprocess

import pytest
from fuzz import seeds

from harness import BINARY, EMULATOR

ENVIRONMENT = os.environ | {"ASAN_OPTIONS": "intercept_tls_get_addr=0"}  # see harness.py
ROUNDS = {
    "run": (lambda: seeds.drawn_models(1), 12),
    "load": (lambda: seeds.drawn_models(1), 4),
    "value": (seeds.values, 20),
    "fact": (seeds.facts, 500),
    "file": (seeds.files, 10),
}


@pytest.mark.parametrize("target", ROUNDS)
def test_mutants_give_a_result_or_an_error(target, tmp_path):
    make, mutants = ROUNDS[target]
    seeds.write(make(), tmp_path / "seeds")
    files = sorted((tmp_path / "seeds").iterdir())
    command = [*EMULATOR, BINARY.with_name(f"fuzz_{target}"), str(mutants), *files]
    done = subprocess.run(
        command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, errors="replace", timeout=600
    )
    assert done.returncode == 0, f"on {tmp_path / 'input'}:\n{done.stderr[-4000:]}"
    assert done.stdout == f"{len(files)} files\n"
