"""`onnx-run compile`. See also compiling.py, for the whole backend suite, and test_compile_board.py."""

import os
import random
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from compiling import Failed, Program, Refused, assert_close, check_cases, execute, reason_for
from harness import (
    ISAS,
    ORT,
    ROOT,
    SHARED,
    Const,
    Default,
    Model,
    cli,
    node,
    op,
    rand,
    subgraph,
    write_data_set,
)
from suites import BACKEND_CASES, SET_ASIDE

# These tests spend their time in the C compiler, which is the same whichever way onnx-run is built.
builds = pytest.mark.skipif(
    "ORUN_SAMPLED" in os.environ or "ORUN_EMULATOR" in os.environ, reason="it builds C"
)
DIGITS = ROOT / "models/digits.onnx"
CHECKED = ["gcc", "-O0", "-fsanitize=address"]


def add(program, model, *options, data=True, **keywords):
    folder = program.folder / f"case_{len(program.models)}"
    path = model.save(folder)
    write_data_set(folder, model.feeds)
    return program.add(path, *(["--data", folder] if data else []), *options, **keywords)


def feeds(model, **changes):
    return model.feeds | {name: np.asarray(value, model.feeds[name].dtype) for name, value in changes.items()}


def constant(name, value):
    return node("Constant", "", name, value=np.asarray(value))


def choice(condition, output, then_nodes, else_nodes):
    branches = [subgraph("", nodes[-1].output, *nodes) for nodes in (then_nodes, else_nodes)]
    return node("If", condition, output, then_branch=branches[0], else_branch=branches[1])


def loop(inputs, outputs, body_inputs, body_outputs, *nodes):
    first = {"turn": (TensorProto.INT64, []), "go": (TensorProto.BOOL, [])}
    return node(
        "Loop", inputs, outputs, body=subgraph(f"turn go {body_inputs}", body_outputs, *nodes, **first)
    )


X = rand(2, 3)
GO_ON = node("Identity", "go", "more")
SWAP = [GO_ON, node("Add", "a b", "sum"), node("Neg", "a", "minus")]
SUMS = subgraph("s a b", "t u v", node("Add", "s a", "t"), node("Mul", "t b", "u"), node("Neg", "b", "v"))

# For each: the model, other inputs to run it on, and how many C loops it takes.
CONTROL = {
    "an If takes either branch": (
        Model(
            [choice("c", "y", [node("Neg", "x", "a")], [node("Add", "x x", "b")]), node("Mul", "y x", "z")],
            {"c": True, "x": X},
        ),
        [{"c": False}],
        0,
    ),
    "branches may give constants": (
        Model([choice("c", "y", [constant("a", X)], [constant("b", -X)])], {"c": True}),
        [{"c": False}],
        0,
    ),
    "a Loop counts its turns as it runs, and its values may change places": (
        Model(
            [loop(["n", "", "x", "w"], "p q", "a b", "more minus sum", *SWAP)], {"n": 3, "x": X, "w": X + 1}
        ),
        [{"n": 0}, {"n": 6}],
        1,
    ),
    "a Loop stops on its condition": (
        Model(
            [
                loop(
                    ["", "c", "x"],
                    "y",
                    "a",
                    "more twice",
                    node("Add", "a a", "twice"),
                    node("Less", "twice top", "more"),
                )
            ],
            {"c": True, "x": 1.0, "top": 100.0},
        ),
        [{"c": False}, {"top": 5}],
        1,
    ),
    "what a Loop reads from outside lasts through its turns": (
        Model(
            [
                node("Neg", "x", "outer"),
                loop(
                    ["n", "", "x"],
                    "y all",
                    "a",
                    "more next mixed",
                    GO_ON,
                    node("Add", "a outer", "sum"),
                    node("Transpose", "sum", "turned"),
                    node("Concat", "turned turned", "mixed", axis=0),
                    node("Add", "sum a", "next"),
                ),
            ],
            {"n": Const(4), "x": X},
        ),
        [],
        1,
    ),
    "Loops nest, and hold Ifs": (
        Model(
            [
                loop(
                    ["n", "", "x"],
                    "y",
                    "a",
                    "more picked",
                    GO_ON,
                    node(
                        "Loop",
                        ["turn", "", "a"],
                        "inner",
                        body=subgraph(
                            "i on b",
                            "still c",
                            node("Identity", "on", "still"),
                            node("Add", "b x", "c"),
                            i=(TensorProto.INT64, []),
                            on=(TensorProto.BOOL, []),
                        ),
                    ),
                    node("Less", "turn two", "early"),
                    choice("early", "picked", [node("Neg", "inner", "d")], [node("Identity", "inner", "e")]),
                )
            ],
            {"n": 4, "x": X, "two": Const(2)},
        ),
        [{"n": 1}],
        2,
    ),
    "a value that grows has its turns written out": (
        Model(
            [loop(["n", "", "x"], "y", "a", "more b", GO_ON, node("Concat", "a x", "b", axis=1))],
            {"n": 3, "x": X},
        ),
        [{"x": X * 2}],
        0,
    ),
    "a Scan goes along any axis, either way": (
        Model(
            [
                node(
                    "Scan",
                    "start p q",
                    "last us vs",
                    body=SUMS,
                    num_scan_inputs=2,
                    scan_input_axes=[1, -1],
                    scan_input_directions=[1, 0],
                    scan_output_axes=[2, 0],
                    scan_output_directions=[0, 1],
                )
            ],
            {"start": X, "p": rand(2, 5, 3), "q": rand(2, 3, 5)},
        ),
        [],
        1,
    ),
    "a Scan of opset 8 has batches": (
        Model(
            [
                node(
                    "Scan",
                    ["", "start", "p", "q"],
                    "last us vs",
                    body=SUMS,
                    num_scan_inputs=2,
                    directions=[0, 1],
                )
            ],
            {"start": X, "p": rand(2, 5, 3), "q": rand(2, 5, 3, seed=1)},
            opset=8,
        ),
        [],
        2,
    ),
}
RESHAPE = op("Reshape", X, [3, -1])
MISFIT = Model(
    [choice("c", "y", [node("Neg", "x", "a")], [node("Reshape", "x seven", "b")])],
    {"c": True, "x": X, "seven": Const([7])},
    dims={"x": "N,3"},
)
HOSTILE = '*/ #error "\\\n??/ %s @ \u202e'
OTHERS = {
    "reshape": RESHAPE,
    "misfit": MISFIT,
    "gather": op("Gather", X, [1]),
    "divide": op("Div", [7], [2]),
    "default": op("Add", X, Default(X)),
    "random": Model(
        [node("RandomNormalLike", "x", "y"), node("Multinomial", "y", "z", seed=1.0)], {"x": X}, "y z"
    ),
    "hostile": Model([node("Neg", [HOSTILE], [HOSTILE * 2], name=HOSTILE)], {HOSTILE: X}),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """All the small models, linked into one program."""
    program = Program(tmp_path_factory.mktemp("compiled"))
    models = {name: add(program, model) for name, (model, _, _) in CONTROL.items()}
    models |= {name: add(program, model) for name, model in OTHERS.items()}
    models["typed"] = add(program, OTHERS["divide"], "-i", "x1=[3]")
    models["overridden"] = add(program, OTHERS["default"], "-i", "x1=[[1, 1, 1], [2, 2, 2]]")
    models["clashing"] = add(program, OTHERS["hostile"], name="map")
    program.build(*CHECKED, merge=True)
    return models


@builds
@pytest.mark.parametrize("name", CONTROL)
def test_control_flow(built, name):
    model, changes, _ = CONTROL[name]
    for inputs in (feeds(model, **change) for change in [{}, *changes]):
        assert_close(built[name].run(*inputs.values()), ORT(model.proto, inputs))


@pytest.mark.parametrize("name", CONTROL)
def test_turns_are_a_loop_in_c_where_one_plan_serves_them(tmp_path, name):
    model, _, loops = CONTROL[name]
    assert add(Program(tmp_path), model).source.read_text().count("for (int64_t turn_") == loops


@builds
def test_an_input_that_decides_shapes_is_fixed_and_checked(built):
    model = built["reshape"]
    assert [port.fixed for port in model.inputs] == [False, True] and "fixed  input 'x1'" in model.report
    assert_close(model.run(-X, [3, -1]), [-X.reshape(3, 2)])
    with pytest.raises(Failed, match="FIXED"):
        model.run(X, [2, -1])


@builds
def test_an_input_that_is_typed_is_fixed(built):
    assert_close(built["typed"].run([10], [3]), [[3]])
    with pytest.raises(Failed, match="FIXED"):
        built["typed"].run([10], [2])


@builds
def test_a_default_is_a_constant_unless_it_is_given(built):
    given = np.float32([[1, 1, 1], [2, 2, 2]])
    assert_close(built["default"].run(X), [2 * X])
    assert_close(built["overridden"].run(X, given), [X + given])


@builds
@pytest.mark.parametrize(
    ("name", "inputs", "error"),
    [("gather", [X, [2]], "INDEX"), ("divide", [[1], [0]], "DIVISION"), ("misfit", [False, X], "BRANCH")],
)
def test_a_run_reports_bad_data(built, name, inputs, error):
    built[name].run(*OTHERS[name].feeds.values())
    with pytest.raises(Failed, match=error):
        built[name].run(*inputs)


@builds
@pytest.mark.parametrize("name", ["hostile", "clashing"])
def test_names_cannot_break_the_code(built, name):
    assert_close(built[name].run(X), [-X])
    assert built[name].source.read_text().isascii() and built[name].header.isascii()


@builds
def test_random_operators_draw_what_a_session_does(built):
    assert_close(built["random"].run(X), OTHERS["random"].run())


UNEQUAL = choice("c", "y", [node("Neg", "x", "a")], [node("Transpose", "x", "b")])
REFUSALS = {
    "an open shape": (op("Neg", X, dims="N,3"), ["'x0'", "float32[N,3]", "--shape"]),
    "an input that decides shapes": (RESHAPE, ["Reshape", "fix input 'x1'"]),
    "branches of two shapes": (
        Model([UNEQUAL], {"c": True, "x": X}),
        ["If", "[2,3]", "[3,2]", "fix input 'c'"],
    ),
    "a shape from data": (op("NonZero", X), ["NonZero", "depends on the data"]),
    "strings": (op("Cast", X, to=TensorProto.STRING), ["Cast", "strings"]),
    "sequences": (op("SplitToSequence", X), ["SplitToSequence", "sequences"]),
    "a string input": (op("Identity", ["a"]), ["'x0'", "string[1]"]),
}


@pytest.mark.parametrize(("model", "fragments"), REFUSALS.values(), ids=REFUSALS)
def test_what_cannot_be_compiled_is_named(tmp_path, model, fragments):
    with pytest.raises(Refused) as refusal:
        add(Program(tmp_path), model, data=False)
    assert all(fragment in str(refusal.value) for fragment in fragments)
    assert not list(tmp_path.glob("*.[ch]"))


def test_large_inputs_are_never_fixed_unasked(tmp_path):
    nodes = [node("ArgMax", "x", "size"), node("ConstantOfShape", "size", "y")]
    with pytest.raises(Refused, match="ConstantOfShape.*elements of 'size'$"):
        add(Program(tmp_path), Model(nodes, {"x": rand(100)}))


@pytest.mark.parametrize("name", ["", "9lives", "../up", "a-b", "_hidden", "é"])
def test_the_name_must_be_an_identifier(tmp_path, name):
    assert "is not a letter" in cli("compile", DIGITS, "--name", name, "-o", tmp_path / "out", code=1).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("target", ["portable", "scalar", "avx2", "avx512", "neon"])
def test_the_code_is_the_same_whatever_runs_the_compiler(tmp_path, target):
    for isa in {ISAS[0], ISAS[-1]}:
        cli("compile", DIGITS, "--dim", "batch=1", "--target", target, "-o", tmp_path / isa, isa=isa)
    assert (tmp_path / ISAS[0] / "model.c").read_bytes() == (tmp_path / ISAS[-1] / "model.c").read_bytes()


@builds
def test_each_target_reads_digits(tmp_path):
    program, image = Program(tmp_path), rand(2, 1, 28, 28, low=0)
    models = [program.add(DIGITS, "--dim", "batch=2", "--target", target) for target in ISAS]
    program.build("gcc", "-O0", linter=["clang"])
    expected = ORT(onnx.load(DIGITS), {"image": image})
    for model in models:
        assert_close(model.run(image), expected, rtol=1e-3)


@builds
def test_the_optimized_object_exports_only_its_run_and_needs_no_heap(tmp_path):
    program, image = Program(tmp_path), rand(1, 1, 28, 28, low=0)
    model = program.add(DIGITS, "--dim", "batch=1", name="digits")
    program.build("gcc", "-O2", "-march=native", "-ffp-contract=fast", "-fno-stack-protector")
    assert_close(model.run(image), ORT(onnx.load(DIGITS), {"image": image}), rtol=1e-3)
    symbols = {line.split()[-1] for line in execute("nm", "-g", tmp_path / "digits.o").splitlines()}
    assert symbols - {"memcpy", "memmove", "memset", "sqrtf", "fmaxf", "_GLOBAL_OFFSET_TABLE_"} == {
        "digits_run"
    }


def test_fast_math_is_refused(tmp_path):
    source = add(Program(tmp_path), op("Exp", X)).source
    done = subprocess.run(["gcc", "-ffast-math", "-E", source], capture_output=True, text=True)
    assert done.returncode and "without -ffast-math" in done.stderr


def sample(count, seed):
    return random.Random(seed).sample(
        [case for name, case in BACKEND_CASES.items() if name not in SET_ASIDE], count
    )


@builds
@pytest.mark.parametrize(
    ("cases", "compiler", "target"),
    [(sample(16, 1), "gcc -O0 -fshort-enums", "scalar"), (sample(6, 2), "clang -O1", "portable")],
    ids=["gcc", "clang"],
)
def test_a_sample_of_the_backend_suite(tmp_path, cases, compiler, target):
    refused, wrong = check_cases(cases, tmp_path, compiler.split(), "--target", target)
    assert not wrong and all(map(reason_for, refused.values()))


@builds
@pytest.mark.skipif(not (SHARED / "models").is_dir(), reason=f"there is no {SHARED}")
def test_real_models(tmp_path):
    cases = [
        SHARED / "models" / name for name in ("mnist_int8", "gtcrn_stream", "silero_vad", "nnsplit_bilstm")
    ]
    assert check_cases(cases, tmp_path, ["gcc", "-O0"], "--target", "scalar") == ({}, {})
