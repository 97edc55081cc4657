"""Builds a C and a C++ program outside the checkout, as users do, and checks what they print."""

import shutil

from building import FLAGS, output_of

from harness import ROOT

CPP_PROGRAM = """
#include <onnxrun/onnxrun.h>
#include <cstdio>
#include <vector>

int main() {
    std::vector<float> pixels(28 * 28);
    for (int at = 5 * 28 + 13; at < 23 * 28; at += 28)
        pixels[at] = pixels[at + 1] = pixels[at + 2] = 1;
    orun_value image{ORUN_FLOAT32, {4, {1, 1, 28, 28}}, pixels.data(), ORUN_TENSOR, 0, nullptr};
    orun_model *model;
    orun_session *session;
    if (orun_model_load("models/digits.onnx", nullptr, &model, nullptr) ||
        orun_session_create(model, nullptr, &session, nullptr) ||
        orun_set_input(session, "image", &image, nullptr) || orun_run(session, nullptr))
        return 1;
    for (int digit = 0; digit < 10; digit++)
        std::printf("%d: %.3f\\n", digit, static_cast<const float *>(orun_output(session, 0)->data)[digit]);
    orun_session_free(session);
    orun_model_free(model);
}
"""


def write_programs(folder):
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "examples/first_inference.c", folder / "user.c")
    (folder / "user.cpp").write_text(CPP_PROGRAM)


def check_program(path, **variables):
    """It sees a 1 in a vertical stroke."""
    assert max(output_of(path, **variables).splitlines(), key=lambda line: line[3:]).startswith("1: ")


def check_pkg_config(prefix, folder, static):
    write_programs(folder)
    pkgconfig = next(prefix.rglob("onnxrun.pc")).parent
    query = ["pkg-config", "--cflags", "--libs", *["--static"] * static, "onnxrun"]
    flags = [*output_of(*query, PKG_CONFIG_PATH=pkgconfig).split(), *["-static"] * static, *FLAGS.split()]
    for compiler, standard, source in ("gcc", "c11", "user.c"), ("g++", "c++11", "user.cpp"):
        strict = [f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        output_of(compiler, *strict, source, *flags, "-o", "user", cwd=folder)
        check_program(folder / "user", LD_LIBRARY_PATH=pkgconfig.parent)


def write_project(folder, adoption, libraries):
    """`adoption` is the CMake code that brings the libraries in."""
    write_programs(folder)
    lines = ["cmake_minimum_required(VERSION 3.21)", "project(user C CXX)", adoption]
    for library in libraries:
        for language in "c", "cpp":
            lines.append(f"add_executable(user_{language}_{library} user.{language})")
            lines.append(f"target_link_libraries(user_{language}_{library} PRIVATE onnxrun::{library})")
    (folder / "CMakeLists.txt").write_text("\n".join(lines))


def check_project(folder, *options):
    build = folder / "build"
    output_of("cmake", "-S", folder, "-B", build, "-G", "Ninja", *options, CFLAGS=FLAGS, CXXFLAGS=FLAGS)
    output_of("cmake", "--build", build)
    programs = list(build.glob("user_*"))
    assert programs
    for program in programs:
        check_program(program)
