"""The subcommands of `onnx-run`, and what they share: usage, exit codes and escaping."""

import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

from harness import ISAS, ROOT, Const, Default, Maybe, Model, cli, node, op, rand, write_data_set
from suites import operators

DIGITS = ROOT / "models/digits.onnx"


@pytest.mark.parametrize("command", ["", "info", "bench", "test", "ops", "generate"])
def test_each_command_has_help_and_a_version(command):
    assert "Examples:\n  onnx-run " + command in cli(*command.split(), "--help").stdout
    assert cli(*command.split(), "--version").stdout.startswith("onnx-run 0.")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "expected onnx-run MODEL"),
        ("bench m x.png", "an input goes after -i"),
        ("benhc m", "did you mean 'bench'?"),
        ("m --crop 224", "above 0 and up to 1"),
        ("m --keep id", "--csv"),
        ("m --frobnicate", "unknown option '--frobnicate'"),
        ("m --thraeds=2", "unknown option '--thraeds'; did you mean '--threads'?"),
        ("m -threads 2", "did you mean '--threads'?"),
        ("m --precision bf61", "did you mean 'bf16'?"),
        ("m --json=yes", "--json takes no value"),
        ("info m -i x", "unknown option '-i'"),
        ("m --top", "--top needs a value"),
        ("m --threads 0", "--threads: expected a whole number"),
        ("m --dim N", "--dim: expected a name"),
        ("m --std 1,0,1", "non-zero"),
        ("m -o d --format xml", "expected one of npy pb json csv"),
        ("m --format csv", "-o DIR"),
        ("bench m --seconds soon", "number of seconds"),
        ("info m --json --dot", "one of"),
    ],
)
def test_bad_usage_exits_with_2(arguments, message):
    done = cli(*arguments.split(), code=2)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("command", ["", "info", "bench", "test"])
def test_a_missing_file_exits_with_1(command):
    assert "absent" in cli(*command.split(), "absent", code=1).stderr


def verdict(folder, given, expected, code, **tolerance):
    Model([], {"x": given}, outputs="x").save(folder)
    write_data_set(folder / "test_data_set_0", {"x": given}, [expected])
    (folder / "data.json").write_text(json.dumps(tolerance))
    return cli("test", folder, code=code).stdout


@pytest.mark.parametrize(
    ("given", "expected", "tolerance"),
    [
        ([np.nan, np.inf, 1000.0], [np.nan, np.inf, 1000.9], {}),
        ([1.0], [1.09], {"rtol": 0.1}),
        ([0.0], [0.9], {"atol": 1}),
    ],
)
def test_test_accepts_floats_within_the_tolerance(tmp_path, given, expected, tolerance):
    assert verdict(tmp_path, given, expected, 0, **tolerance).endswith("1 passed, 0 failed, 0 skipped\n")


@pytest.mark.parametrize(
    ("given", "expected", "message"),
    [
        ([[1.0, 2.0, 3.0]], [[1.0, 2.01, 4.0]], "output 'x': got 2 at [0,1], expected 2.01 (2 of 3"),
        ([np.nan], [1.0], "got NaN"),
        ([1.0], [np.nan], "expected NaN"),
        ([3e38], [np.inf], "expected Infinity"),
        ([2**62], [2**62 + 1], f"expected {2**62 + 1}"),
        ([True], [False], "got true"),
        (["a"], ["ab"], 'got "a" at [0], expected "ab"'),
        ([1 + 1j], [1 - 1j], "expected 1-1j"),
        ([1.0], [1], "got float32[1], expected int64[1]"),
        ([1.0], [[1.0]], "got float32[1], expected float32[1,1]"),
        ([rand(1)], [rand(1), rand(1)], "got sequence of 1, expected sequence of 2"),
        ([rand(1), rand(2)], [rand(1), -rand(2)], "item 1: got"),
        ({1: 1.0}, {2: 1.0}, "key 2 is missing"),
        (Maybe([1.0]), Maybe(None), "expected none"),
    ],
)
def test_test_shows_the_first_mismatch(tmp_path, given, expected, message):
    report = verdict(tmp_path, given, expected, 1)
    assert message in report and report.endswith("0 passed, 1 failed, 0 skipped\n")


def test_test_searches_folders_and_counts_each_outcome(tmp_path):
    verdict(tmp_path / "a/b/good", [1], [1], 0)
    op("Relu", rand(1)).save(tmp_path / "a/no_data")
    op("Relu", rand(1)).save(tmp_path / "no_outputs")
    write_data_set(tmp_path / "no_outputs/test_data_set_0", {"x0": rand(1)})
    op("Unheard", rand(1)).save(tmp_path / "unsupported")
    write_data_set(tmp_path / "unsupported/test_data_set_0", {"x0": rand(1)}, [rand(1)])
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "empty").mkdir()
    report = cli("test", tmp_path, code=1).stdout
    assert "Unheard" in report and report.endswith("1 passed, 2 failed, 1 skipped\n")
    assert "holds no case" in cli("test", tmp_path / "empty", code=1).stderr


def test_test_binds_by_name_or_position_and_forgets_between_data_sets(tmp_path):
    nodes = [node("Sub", "a b", "t"), node("Mul", "t scale", "y")]
    Model(nodes, {"a": 0.0, "b": 0.0, "scale": Default(1.0)}).save(tmp_path)
    write_data_set(tmp_path / "test_data_set_0", {"scale": 10.0, "b": 2.0, "a": 5.0}, [30.0])
    write_data_set(tmp_path / "test_data_set_1", {"": 5.0, "stranger": 2.0}, [3.0])
    cli("test", tmp_path)
    write_data_set(tmp_path / "test_data_set_2", {"a": 5.0}, [3.0])
    assert "test_data_set_2: missing input 'b'" in cli("test", tmp_path, code=1).stdout


def dense_layer():
    nodes = [node("MatMul", "x w", "t", name="dense"), node("Relu", "t", "y")]
    return Model(nodes, {"x": rand(2, 3), "w": Const(rand(3, 5))}, dims="N,3")


def test_info_gives_shapes_and_costs(tmp_path):
    model = dense_layer()
    info = model.info()
    assert [(each["name"], each["dtype"], each["shape"]) for each in info["inputs"] + info["outputs"]] == [
        ("x", "float32", ["N", 3]),
        ("y", "float32", ["N", 5]),
    ]
    assert (info["parameters"], info["flops"], info["arena_bytes"]) == (15, None, None)
    assert model.shapes("--shape", "x=?,3")["t"] == [None, 5]
    fixed = model.info("--dim", "N=4")
    assert fixed["nodes"][0]["flops"] == 2 * 4 * 3 * 5 and fixed["arena_bytes"] is not None
    text = cli("info", model.save(tmp_path)).stdout
    assert "MatMul 'dense': float32[N,3], float32[3,5] -> float32[N,5]" in text
    assert "opsets      ai.onnx 21" in text and "parameters  15 (60 B)" in text


def test_info_says_why_a_shape_is_unknown(tmp_path):
    model = op("Reshape", rand(6), [2, 3], dims={"x1": "?"})
    (output,) = model.info()["outputs"]
    assert output["shape"] is None
    assert output["why_dyn"] in cli("info", model.save(tmp_path)).stdout


def test_info_warns_of_a_false_declaration_and_strict_fails_on_it(tmp_path):
    model = dense_layer()
    cli("info", model.save(tmp_path), "--strict")
    model.proto.graph.value_info.append(
        onnx.helper.make_tensor_value_info("t", onnx.TensorProto.FLOAT, [1, 9])
    )
    assert "warning" in cli("info", model.save(tmp_path)).stderr
    assert "1 declaration disagrees" in cli("info", model.save(tmp_path), "--strict", code=1).stderr


NAME = 'a"\\N&lt;<b>\x1b[2J\u009b\n%s'


@pytest.fixture
def awkward(tmp_path):
    return Model([node("Relu", [NAME], [NAME * 2], name=NAME)], {NAME: rand(2)}).save(tmp_path)


@pytest.mark.parametrize("command", ["--random", "info", "info --dot", "bench --seconds 0 --profile"])
def test_names_cannot_drive_the_terminal(awkward, command):
    done = cli(*command.split(), awkward)
    assert "\\x1b[2J" in done.stdout
    assert (done.stdout + done.stderr).replace("\n", "").isprintable()


def test_names_survive_json(awkward):
    assert json.loads(cli("info", awkward, "--json").stdout)["inputs"][0]["name"] == NAME
    assert json.loads(cli(awkward, "--random", "--json").stdout)["outputs"][0]["name"] == NAME * 2


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_names_and_shapes(awkward):
    graph = cli("info", awkward, "--dot").stdout
    picture = subprocess.run(["dot", "-Tsvg"], input=graph, capture_output=True, text=True, check=True).stdout
    labels = [each.text.strip() for each in ElementTree.fromstring(picture).findall(".//{*}text")]
    assert labels.count("float32[2]") == 2
    assert r'a"\N&lt;<b>\x1b[2J\xc2\x9b\x0a%s' in labels


def test_bench_reports_times_and_a_profile_that_adds_up():
    arguments = ["bench", DIGITS, "--seconds", 0.01, "--threads", 2, "--profile"]
    done = cli(*arguments, "--json", isa=ISAS[-1])
    report = json.loads(done.stdout)
    assert "seeded" in done.stderr
    assert (report["isa"], report["threads"]) == (ISAS[-1], 2)
    assert 0 < report["min_us"] <= report["median_us"] <= report["p99_us"]
    assert min(report["load_us"], report["first_run_us"], report["arena_bytes"]) > 0
    assert sum(kernel["steps"] for kernel in report["kernels"]) == len(report["steps"])
    for key in "steps", "kernels":
        assert sum(each["share"] for each in report[key]) == pytest.approx(1)
    assert "GFLOP/s" in cli(*arguments).stdout


def test_bench_finds_no_idle_cpu_time_without_other_threads():
    arguments = ["bench", DIGITS, "--seconds", 0, "--threads", 1, "--idle"]
    report = json.loads(cli(*arguments, "--json").stdout)
    assert report["settling_cpu_us"] == report["idle_cpu_us"] == 0
    assert "idle CPU" in cli(*arguments).stdout


def test_ops_lists_opsets_attributes_and_types():
    assert ["ReduceSum", "ai.onnx", "1+"] in [line.split() for line in cli("ops").stdout.splitlines()]
    concat = next(each for each in operators() if each["name"] == "Concat" and each["until"] is None)
    assert [(each["name"], each["type"]) for each in concat["attributes"]] == [("axis", "int")]
    assert [each["since"] for each in concat["types"] if "bfloat16" in each["outputs"][0]][0] == 13


def test_bench_writes_a_trace_whose_steps_nest_in_runs(tmp_path):
    report = json.loads(
        cli("bench", DIGITS, "--seconds", 0, "--profile", "--json", "--trace", tmp_path / "t.json").stdout
    )
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert {event["ph"] for event in events} == {"X"}
    runs, steps = ([event for event in events if event["cat"] == kind] for kind in ("run", "step"))
    assert [step["args"]["kernel"] for step in steps] == [step["kernel"] for step in report["steps"]] * len(
        runs
    )
    for step in steps:
        assert any(run["ts"] <= step["ts"] <= run["ts"] + run["dur"] - step["dur"] + 1e-3 for run in runs)


def options_of(*command):
    return set(re.findall(r"^  (?:-., |    )(--[a-z-]+)", cli(*command, "--help").stdout, re.MULTILINE))


def test_the_man_page_has_every_option():
    page = cli("generate", "man").stdout.replace("\\-", "-")
    for command in [], ["info"], ["bench"]:
        assert all(f"{option}\\fR" in page for option in options_of(*command))


def test_bash_completes_commands_options_and_choices(tmp_path):
    def complete(line):
        words = line.split(" ")
        call = f"COMP_WORDS=({line}); COMP_CWORD={len(words) - 1}; "
        call += f"_onnx_run onnx-run '{words[-1]}' '{words[-2]}'"
        script = f'{cli("generate", "bash").stdout}\n{call}\necho "${{COMPREPLY[@]}}"'
        return set(subprocess.check_output(["bash", "-c", script], text=True, cwd=tmp_path).split())

    (tmp_path / "best.onnx").touch()
    assert complete("onnx-run be") == {"bench", "best.onnx"}
    assert complete("onnx-run m --") == options_of()
    assert complete("onnx-run info --") == options_of("info")
    assert complete("onnx-run m --format p") == {"pb", "png"}


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_accept_their_completion(shell):
    script = cli("generate", shell).stdout
    assert all(option[2:] in script for option in options_of())
    if shutil.which(shell):
        subprocess.run([shell, "-n"], input=script, text=True, check=True)
