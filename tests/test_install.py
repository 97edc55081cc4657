"""What `cmake --install` and add_subdirectory give a user."""

import json
import re
from pathlib import Path

import pytest
from building import BUILD, SANITIZED, output_of

from adopting import check_pkg_config, check_project, write_project
from harness import ROOT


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


def test_the_soname_has_a_version(prefix):
    assert re.search(
        r"SONAME +libonnxrun\.so\.\d", output_of("objdump", "-p", next(prefix.rglob("libonnxrun.so")))
    )


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_programs_build_with_what_pkg_config_says(prefix, tmp_path, static):
    if static and SANITIZED:
        pytest.skip("the sanitizers cannot be linked statically")
    check_pkg_config(prefix, tmp_path, static)


def test_cmake_finds_the_package(prefix, tmp_path):
    write_project(tmp_path, "find_package(onnxrun 0.1 REQUIRED)", ["onnxrun", "onnxrun_shared"])
    check_project(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")


@pytest.mark.skipif(SANITIZED, reason="nothing is run")
def test_a_parent_project_gets_the_library_and_nothing_else(tmp_path):
    def configure(name, adoption):
        write_project(tmp_path / name, f"{adoption}\nadd_executable(unrelated user.c)", [])
        build = tmp_path / name / "build"
        output_of(
            "cmake", "-S", build.parent, "-B", build, "-G", "Ninja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        )
        cached = set(
            re.findall(r"^(\w+):(?!INTERNAL)\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
        )
        commands = json.loads((build / "compile_commands.json").read_text())
        flags = {Path(each["file"]).name: each["command"].split(" -o ")[0] for each in commands}
        return (
            build,
            {
                entry
                for entry in cached
                if not entry[0]
                .lower()
                .startswith(("orun_", "onnxrun_", "user_", "cmake_find_package_redirects"))
            },
            flags,
        )

    _, cached_alone, flags_alone = configure("alone", "find_package(PkgConfig)")
    build, cached, flags = configure("parent", f'add_subdirectory("{ROOT}" onnxrun)')
    assert {name for name, _ in cached ^ cached_alone if not name.startswith("pkgcfg_lib_ORUN_")} == set()
    assert flags["user.c"] == flags_alone["user.c"]
    assert "-O2" in flags["session.c"]
    built = output_of("ninja", "-C", build, "-t", "query", "onnxrun/all").partition("outputs:")[0].split()[3:]
    assert [name for name in built if not name.startswith("onnxrun/onnxrun_")] == ["onnxrun/libonnxrun.a"]
    assert "file(INSTALL" not in (build / "onnxrun/cmake_install.cmake").read_text()
