"""What `cmake --install` gives a user."""

import re
import subprocess

import pytest

from harness import BINARY, ROOT

BUILD = BINARY.parent


def output_of(*command):
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def setting(name):
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1].split()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", path)
    return path


def test_the_command_runs(prefix):
    assert output_of(prefix / "bin/onnx-run", "--version").startswith("onnx-run ")


@pytest.mark.parametrize(
    ("library", "table"), [("libonnxrun.a", "--extern-only"), ("libonnxrun.so", "--dynamic")]
)
def test_a_library_exports_the_api_and_nothing_else(prefix, library, table):
    headers = "".join(path.read_text() for path in prefix.glob("include/onnxrun/*.h"))
    declared = set(re.findall(r"^ORUN_API [^(]*\b(orun_\w+)\(", headers, re.MULTILINE))
    symbols = output_of("nm", table, "--defined-only", next(prefix.rglob(library)))
    assert "orun_run" in declared
    assert set(re.findall(r"^[0-9a-f]+ \w (\S+)", symbols, re.MULTILINE)) == declared


@pytest.mark.parametrize("library", ["libonnxrun.a", "libonnxrun.so"])
def test_the_example_builds_against_a_library(prefix, tmp_path, library):
    path = next(prefix.rglob(library))
    links = ["-lprotobuf-c", "-lm", "-pthread"] if path.suffix == ".a" else [f"-Wl,-rpath,{path.parent}"]
    compiler = [*setting("CMAKE_C_COMPILER"), *setting("CMAKE_C_FLAGS"), "-std=c11", "-Wpedantic", "-Werror"]
    output_of(
        *compiler, f"-I{prefix}/include", "examples/first_inference.c", path, *links, "-o", tmp_path / "a"
    )
    assert output_of(tmp_path / "a") == output_of(BUILD / "first_inference")


def test_cmake_finds_the_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(user C)
        find_package(onnxrun 0.1 REQUIRED)
        foreach(library onnxrun onnxrun_shared)
          add_executable(${{library}} "{ROOT}/examples/first_inference.c")
          target_link_libraries(${{library}} PRIVATE onnxrun::${{library}})
        endforeach()
    """)
    same = [f"-D{name}={' '.join(setting(name))}" for name in ("CMAKE_C_COMPILER", "CMAKE_C_FLAGS")]
    output_of("cmake", "-S", tmp_path, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", *same)
    output_of("cmake", "--build", tmp_path)
    for program in "onnxrun", "onnxrun_shared":
        assert output_of(tmp_path / program) == output_of(BUILD / "first_inference")


def test_the_header_is_cpp_too(prefix, tmp_path):
    (tmp_path / "a.cpp").write_text("#include <onnxrun/onnxrun.h>\nint main() { return !orun_version(); }\n")
    flags = ["-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{prefix}/include"]
    output_of("g++", *flags, "-c", tmp_path / "a.cpp", "-o", tmp_path / "a.o")
    assert "U orun_version\n" in output_of("nm", tmp_path / "a.o")
