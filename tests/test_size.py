"""The size of the library, stripped, as the release preset builds it for x86-64."""

import platform
import subprocess

import pytest

from harness import BINARY

CACHE = (BINARY.parent / "CMakeCache.txt").read_text()


@pytest.mark.skipif(
    "CMAKE_BUILD_TYPE:STRING=Release" not in CACHE or platform.machine() != "x86_64",
    reason="the limit is that of an optimized build for x86-64",
)
def test_the_whole_library_is_at_most_2_mib(tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "stripped", BINARY.parent / "libonnxrun.so"], check=True)
    assert (tmp_path / "stripped").stat().st_size <= 2 << 20
