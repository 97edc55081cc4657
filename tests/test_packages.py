"""The packages, as users get them. Those marked `packages` build the project again, from its last commit."""

import shutil
import sys
import tarfile
import zipfile

import pytest
from building import BUILD, SANITIZED, output_of

from adopting import check_pkg_config, check_project, write_project
from harness import ROOT

PYTHON_PROGRAM = """
import sys
import numpy as np
import onnxrun as ort

image = np.zeros((1, 1, 28, 28), np.float32)
image[..., 5:23, 13:16] = 1
assert ort.__file__.startswith(sys.prefix)
print(ort.InferenceSession(sys.argv[1]).run(None, {"image": image})[0].argmax())
"""

pytestmark = pytest.mark.skipif(SANITIZED, reason="packages are made from the release build")


def pack(config, folder, pattern):
    output_of("cpack", "--config", BUILD / config, "-B", folder)
    return next(folder.glob(pattern))


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="it needs dpkg-dev")
def test_the_debian_package_serves_the_command_and_programs(tmp_path):
    package = pack("CPackConfig.cmake", tmp_path, "onnxrun_*.deb")
    assert "libprotobuf-c1" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    assert "probabilities" in output_of(
        prefix / "bin/onnx-run", "models/digits.onnx", "-i", "models/digit.png"
    )
    check_pkg_config(prefix, tmp_path / "user", static=False)


@pytest.mark.packages
def test_the_source_archive_has_the_sources_and_no_build(tmp_path):
    with tarfile.open(pack("CPackSourceConfig.cmake", tmp_path, "onnxrun-*.tar.gz")) as archive:
        files = {member.name.partition("/")[2] for member in archive if member.isfile()}
    assert files == set(
        output_of("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    )


@pytest.mark.packages
def test_fetch_content_builds_the_library_from_a_git_url(tmp_path):
    commit = output_of("git", "rev-parse", "HEAD").strip()
    adoption = f"""
        include(FetchContent)
        FetchContent_Declare(onnxrun GIT_REPOSITORY "{ROOT.as_uri()}" GIT_TAG {commit})
        FetchContent_MakeAvailable(onnxrun)
    """
    write_project(tmp_path, adoption, ["onnxrun"])
    check_project(tmp_path)
    assert not list(tmp_path.rglob("libonnxrun.so")) and not list(
        tmp_path.glob("build/_deps/*-build/onnx-run")
    )


def check_pip(folder, requirement):
    output_of(sys.executable, "-m", "venv", folder / "venv")
    output_of(folder / "venv/bin/pip", "install", requirement, cwd=folder)
    model, picture = ROOT / "models/digits.onnx", ROOT / "models/digit.png"
    assert output_of(folder / "venv/bin/python", "-I", "-c", PYTHON_PROGRAM, model, cwd=folder) == "1\n"
    assert "probabilities" in output_of(folder / "venv/bin/onnx-run", model, "-i", picture, cwd=folder)


@pytest.mark.packages
def test_pip_installs_a_wheel_that_is_built_from_the_sdist(tmp_path):
    output_of("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    output_of(sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "clone", cwd=tmp_path)
    (wheel,) = tmp_path.glob("onnxrun-*-cp310-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"onnxrun/py.typed", "onnxrun/_core.pyi"} < set(archive.namelist())
        extension = archive.extract("onnxrun/_core.abi3.so", tmp_path / "unpacked")
    assert "protobuf" not in output_of("objdump", "-p", extension)
    check_pip(tmp_path, wheel)


@pytest.mark.packages
def test_pip_installs_from_a_git_url(tmp_path):
    check_pip(tmp_path, f"git+{ROOT.as_uri()}")
