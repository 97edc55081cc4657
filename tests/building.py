"""Builds of the library with options of their own, for the tests of those options."""

import platform
import re
import subprocess

import pytest

from harness import BINARY, ROOT

BUILD = BINARY.parent

release_only = pytest.mark.skipif(
    "CMAKE_BUILD_TYPE:STRING=Release" not in (BUILD / "CMakeCache.txt").read_text()
    or platform.machine() != "x86_64",
    reason="this is for the optimized build on x86-64",
)


def output_of(*command, **options):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(name, *options, targets):
    """The tree stays beside the main one, so that the next run has little to do."""
    folder = BUILD.parent / name
    output_of("cmake", "-B", folder, "-G", "Ninja", "-DORUN_WERROR=ON", *options)
    output_of("cmake", "--build", folder, "--target", *targets)
    return folder


def stripped_size(library, folder):
    output_of("strip", "-o", folder / "stripped", library)
    return (folder / "stripped").stat().st_size


def undefined_symbols(library):
    return set(re.findall(r" U (\w+)", output_of("nm", "--undefined-only", library)))
