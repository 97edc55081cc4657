"""The build that is being tested, and further builds with options of their own."""

import os
import platform
import re
import subprocess

import pytest

from harness import BINARY, ROOT

BUILD = BINARY.parent


def setting(name):
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


FLAGS = setting("CMAKE_C_FLAGS")
SANITIZED = "-fsanitize" in FLAGS

release_only = pytest.mark.skipif(
    setting("CMAKE_BUILD_TYPE") != "Release" or platform.machine() != "x86_64",
    reason="this is for the optimized build on x86-64",
)


def output_of(*command, cwd=ROOT, stdin=None, **variables):
    """Runs a command that must succeed, with these variables added to its environment."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=cwd, stdin=stdin, env=environment, capture_output=True, text=True)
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
