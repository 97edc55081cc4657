"""Models run with the caller's allocator, arena, threads and read-only weights, and with no system at all."""

import re

import numpy as np
import onnx
import pytest
from building import BUILD, build, output_of, release_only, undefined_symbols
from test_determinism import MODELS
from test_models import needs_shared

from harness import ROOT, SHARED, Const, op, rand, write_data_set
from suites import BACKEND_CASES, TRAINING

DIGITS = ROOT / "models/digits.onnx"

# These open other libraries, for which the system's loader allocates.
OPENS_A_LIBRARY = re.compile("image_decoder|regex_full_match|strnorm")


def failures(*folders, program=BUILD / "run_embedded"):
    return output_of(program, *folders)


def saved(model, folder):
    model.save(folder)
    write_data_set(folder / "test_data_set_0", model.feeds)
    return folder


def test_the_backend_suite():
    names = [name for name in BACKEND_CASES if name not in TRAINING and not OPENS_A_LIBRARY.search(name)]
    assert failures(*(BACKEND_CASES[name] for name in names)) == ""


@needs_shared
def test_whole_models():
    assert failures(*(path.parent for path in SHARED.glob("models/*/model.onnx"))) == ""


@pytest.mark.parametrize("name", MODELS)
def test_work_that_threads_share(name, tmp_path):
    assert failures(saved(MODELS[name](), tmp_path)) == ""


def test_a_long_sort(tmp_path):
    words = np.array([str(i * 7919 % 1000) for i in range(3000)], object)
    model = op("Unique", words)
    model.check(np.array(sorted(set(words)), object))
    assert failures(saved(model, tmp_path)) == ""


@pytest.mark.parametrize("name", ["Add", "MatMul", "Gemm"])
def test_external_weights(name, tmp_path):
    path = saved(op(name, rand(70, 70), Const(rand(70, 70, seed=1))), tmp_path) / "model.onnx"
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    assert (tmp_path / "weights").stat().st_size == 70 * 70 * 4
    assert failures(tmp_path) == ""


def test_only_the_default_allocator_can_reach_the_heap():
    allocating = {
        "malloc",
        "aligned_alloc",
        "calloc",
        "realloc",
        "strdup",
        "strndup",
        "qsort",
        "qsort_r",
        "asprintf",
        "fopen64",
    }
    assert not undefined_symbols(BUILD / "libonnxrun.a") & allocating


def check_example(program):
    with DIGITS.open("rb") as model:
        assert output_of(program, stdin=model).startswith("a one, with probability 0.99")


def test_the_example():
    check_example(BUILD / "own_resources")


@pytest.fixture(scope="module")
def bare():
    return build("bare", "-DORUN_BARE=ON", targets=["onnxrun"]) / "libonnxrun.a"


def linked(source, library, folder):
    output_of("cc", "-Iinclude", source, library, "-lprotobuf-c", "-lm", "-o", folder / "program")
    return folder / "program"


@release_only
def test_a_bare_build_asks_only_for_strings_numbers_and_the_default_allocator(bare):
    libm = output_of("cc", "-print-file-name=libm.so.6").strip()
    mathematics = set(re.findall(r" [TWi] (\w+)", output_of("nm", "--dynamic", libm)))
    allowed = re.compile(  # the second line is protobuf-c and what the compiler calls
        r"(__)?(mem|str(?!error)|stpcpy|v?snprintf)\w*|(new|use|free)locale|bsearch|memalign|free"
        r"|protobuf_c_\w+|__cpu_\w+|__[a-z]+[23]|__stack_chk_fail|__errno_location|__assert_fail|_GLOBAL_OFFSET_TABLE_"
    )
    assert {name for name in undefined_symbols(bare) - mathematics if not allowed.fullmatch(name)} == set()


@release_only
def test_a_bare_build_runs_models_and_uses_the_callers_threads(bare, tmp_path):
    check_example(linked("examples/own_resources.c", bare, tmp_path))
    program = linked("tests/run_embedded.c", bare, tmp_path)
    assert failures(saved(MODELS["Winograd"](), tmp_path), program=program) == ""


@release_only
def test_a_bare_build_says_why_it_reads_no_file(bare, tmp_path):
    with pytest.raises(
        AssertionError, match="has ORUN_BARE on, and reads no files; use orun_model_load_memory"
    ):
        output_of(linked("examples/first_inference.c", bare, tmp_path))
