"""Tests operators through `onnx-run`, which is $ORUN_BINARY or else build/release/onnx-run.

    from harness import Model, Const, node, op, rand, REFERENCE

    op("Relu", rand(2, 3)).check()                              # against ONNX Runtime
    op("Relu", x).check(np.maximum(x, 0))                       # against given outputs
    op("ReduceSum", x, Const([1]), keepdims=0, opset=13).check(REFERENCE, rtol=1e-5)
    op("Clip", x, None, Const(6.0)).check()                     # None leaves an input out
    op("Split", x, outputs=2, num_outputs=2).check(x[:1], x[1:])
    op("Add", rand(2), rand(3)).refuses("Add", "[2]", "[3]")    # exit code 1, and these in the message

    nodes = [node("Mul", "x w", "t"), node("Relu", "t", "y")]
    model = Model(nodes, {"x": x, "w": Const(w)}, dims={"x": "N,3"})
    model.check(sets=[{"x": rand(5, 3)}, ({"x": x2}, [y2])])    # more data sets, on the same session
    model.operators() == ["Mul", "Relu"]                        # what the optimizer leaves
    model.shapes()["y"] == ["N", 3]                             # from model.info(), which is `info --json`
    model.kernels()                                             # the steps of a run
    (y,) = model.run()

A value is a numpy array, or a Python number or list of them (ints are int64, floats float32). A list of
arrays is a sequence, a dict is a map, and `Maybe(value)` is an optional. A value is fed at run time unless it
is a `Const` (an initializer) or a `Default` (an initializer that is also an input). `op` names its inputs x0,
x1... and its outputs y0, y1... A `Model`'s outputs are the values that no node reads, or else its `outputs`.

`dims` declares inputs less exactly than their data: all of them or, in a dict, some. It is a list such as
"N,?,3", or SYMBOLIC (a symbol for each axis), DYNAMIC (each axis unknown) or UNRANKED (no shape).

`check` runs on each instruction set of this CPU, then with two threads, then unoptimized on the portable
kernels. Types and shapes must match, floats within `rtol` and `atol`, and all else exactly.
"""

import json
import os
import random
import shutil
import subprocess
import tempfile
import zlib
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[1]
BINARY = Path(os.environ.get("ORUN_BINARY", ROOT / "build/release/onnx-run")).resolve()
SHARED = Path(os.environ.get("ORUN_SHARED", ROOT.parent / "shared"))  # published models; it may be absent
EMULATOR = os.environ.get("ORUN_EMULATOR", "").split()  # whose CPU has $ORUN_CPU_FLAGS
OPSET = 21
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

CPU_FLAGS = set(os.environ.get("ORUN_CPU_FLAGS", Path("/proc/cpuinfo").read_text()).split())
_NEEDS = {
    "": "scalar",
    "avx2 fma f16c": "avx2",
    "avx512f avx512bw avx512dq avx512vl": "avx512",
    "asimd": "neon",
    "neon": "neon",
}
ISAS = [isa for flags, isa in _NEEDS.items() if CPU_FLAGS.issuperset(flags.split())]
WAYS = [
    *((isa, ["--threads", 1]) for isa in ISAS),
    (ISAS[-1], ["--threads", 2]),
    ("scalar", ["--threads", 1, "--no-optimize"]),
]


def some(choices, one_in=3):
    """All the choices, or with $ORUN_SAMPLED a share of them, which is the same in each run of a test.

    That is for the sanitizers, under which starting a process takes longer than all the rest of most tests.
    """
    if not os.environ.get("ORUN_SAMPLED"):
        return choices
    generator = random.Random(os.environ.get("PYTEST_CURRENT_TEST", ""))
    return generator.sample(choices, -(-len(choices) // one_in))


SYMBOLIC, DYNAMIC, UNRANKED = "<symbolic>", "<dynamic>", "<unranked>"

# A sanitizer's report must not pass for a refusal, whose exit code is 1. Undefined behaviour raises SIGILL.
# The leak checker can crash on its guess of where a library that was loaded late keeps its thread-local data.
for _name, _options in {
    "ASAN_OPTIONS": "exitcode=99:handle_sigill=2:allocator_may_return_null=1:intercept_tls_get_addr=0",
    "UBSAN_OPTIONS": "exitcode=99",
}.items():
    os.environ[_name] = f"{_options}:{os.environ.get(_name, '')}"


def cli(*arguments, isa=None, code=0, timeout=120, **options):
    """Runs onnx-run, and returns the finished process. `code` is the exit code to expect, or a list."""
    environment = os.environ | ({"ORUN_ISA": isa} if isa else {})
    command = [str(part) for part in (*EMULATOR, BINARY, *arguments)]
    done = subprocess.run(
        command,
        env=environment,
        capture_output=True,
        text=True,
        timeout=timeout * (20 if EMULATOR else 1),
        **options,
    )
    if done.returncode not in np.atleast_1d(code):
        shown = f"ORUN_ISA={isa or ''} {' '.join(command)}"
        raise AssertionError(f"{shown}\nexited with {done.returncode}:\n{done.stdout[-4000:]}{done.stderr}")
    return done


def rand(*shape, dtype=np.float32, low=None, high=None, seed=0):
    """Uniform in [low, high): by default [-1, 1) for floats, and what fits of [-100, 100) for integers.

    They depend only on the arguments, so give two arrays of one shape different seeds.
    """
    dtype = np.dtype(dtype)
    generator = np.random.default_rng([seed, zlib.crc32(repr(tuple(map(int, shape))).encode())])
    if dtype.kind == "b":
        return np.asarray(generator.random(shape) < 0.5)
    if dtype.kind in "iu":
        low = max(-100, np.iinfo(dtype).min) if low is None else low
        return np.asarray(generator.integers(low, 100 if high is None else high, shape, dtype))
    values = generator.uniform(-1 if low is None else low, 1 if high is None else high, shape)
    return np.asarray(values).astype(dtype)


@dataclass
class Const:
    value: object


class Default(Const):
    pass


@dataclass
class Maybe:
    """An optional. An empty one needs `like`, a value of the type that it would hold."""

    value: object
    like: object = None


def _normalize(value):
    if isinstance(value, Maybe):
        return Maybe(_normalize(value.value), _normalize(value.like))
    if value is None or isinstance(value, dict):
        return value
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray | dict):
        return [_normalize(item) for item in value]
    array = np.asarray(value)
    if array.dtype.kind in "US":
        return array.astype(object)
    if array.dtype == np.float64 and not isinstance(value, np.ndarray | np.generic):
        return array.astype(np.float32 if array.size else np.int64)
    return array


def _type_of(value, dims=None, name=""):
    if isinstance(value, Maybe):
        held = value.like if value.value is None else value.value
        return helper.make_optional_type_proto(_type_of(held, dims, name))
    if isinstance(value, list):
        return helper.make_sequence_type_proto(_type_of(value[0], dims or UNRANKED, name))
    if isinstance(value, dict):
        key, item = (_type_of(_normalize(part)) for part in next(iter(value.items())))
        return helper.make_map_type_proto(key.tensor_type.elem_type, item)
    shapes = {
        None: value.shape,
        SYMBOLIC: [f"{name}_{axis}" for axis in range(value.ndim)],
        DYNAMIC: [None] * value.ndim,
        UNRANKED: None,
    }
    if isinstance(dims, str) and dims not in shapes:
        dims = [None if dim == "?" else int(dim) if dim.isdigit() else dim for dim in dims.split(",") if dim]
    shape = dims if isinstance(dims, list | tuple) else shapes[dims]
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def to_proto(value, name=""):
    """The message that a .pb file holds for a value."""
    if isinstance(value, Maybe):
        return numpy_helper.from_optional(_normalize(value.value), name)
    if isinstance(value, dict):
        key_type = _type_of(value).map_type.key_type
        keys = [key.encode() if isinstance(key, str) else key for key in value]
        return helper.make_map(name, key_type, keys, to_proto([_normalize(each) for each in value.values()]))
    if not isinstance(value, list) or (value and not isinstance(value[0], np.ndarray | dict)):
        return numpy_helper.from_array(_normalize(value), name)
    kind = onnx.SequenceProto.MAP if value and isinstance(value[0], dict) else onnx.SequenceProto.TENSOR
    return helper.make_sequence(name, kind, [to_proto(item) for item in value])


def read_pb(path, fact=""):
    """The value in a .pb file. `fact` is the text that `info` gives for it."""
    message, convert = {
        "sequence": (onnx.SequenceProto, numpy_helper.to_list),
        "optional": (onnx.OptionalProto, numpy_helper.to_optional),
        "map": (onnx.MapProto, numpy_helper.to_dict),
    }.get(fact.partition("<")[0], (onnx.TensorProto, numpy_helper.to_array))
    return convert(message.FromString(Path(path).read_bytes()))


def write_data_set(folder, inputs, outputs=()):
    """Writes a dict of inputs and a list of outputs as input_N.pb and output_N.pb."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, (name, value) in enumerate(inputs.items()):
        (folder / f"input_{index}.pb").write_bytes(to_proto(_normalize(value), name).SerializeToString())
    for index, value in enumerate(outputs):
        (folder / f"output_{index}.pb").write_bytes(to_proto(value).SerializeToString())


def _plain(feeds):
    return {name: value.value if isinstance(value, Maybe) else value for name, value in feeds.items()}


def ORT(model, feeds):
    """The outputs of ONNX Runtime, with its optimizer off."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, _plain(feeds))


def REFERENCE(model, feeds):
    """The outputs of onnx.reference."""
    from onnx.reference import ReferenceEvaluator

    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, _plain(feeds))


def _names(names):
    return names.split() if isinstance(names, str) else list(names)


def node(op_type, inputs, outputs, **attributes):
    """Names come in a list or between spaces. An array makes a tensor attribute; None leaves one out."""
    for key, value in attributes.items():
        if isinstance(value, np.ndarray):
            attributes[key] = numpy_helper.from_array(value)
    empty = [key for key, value in attributes.items() if isinstance(value, list | tuple) and not value]
    result = helper.make_node(op_type, _names(inputs), _names(outputs), **attributes | dict.fromkeys(empty))
    result.attribute.extend(
        helper.make_attribute(key, [], attr_type=onnx.AttributeProto.INTS) for key in empty
    )
    return result


def subgraph(inputs, outputs, *nodes, **declared):
    """For a graph attribute. `declared` gives some of its inputs and outputs an element type and a shape."""

    def ports(names):
        return [
            helper.make_tensor_value_info(name, *declared[name])
            if name in declared
            else onnx.ValueInfoProto(name=name)
            for name in _names(names)
        ]

    return helper.make_graph(nodes, "subgraph", ports(inputs), ports(outputs))


def op(op_type, *inputs, outputs=1, opset=None, domain="", dims=None, **attributes):
    """A model of one node. `outputs` is their number, or their names with "" for one that is left out."""
    names = ["" if value is None else f"x{index}" for index, value in enumerate(inputs)]
    results = [f"y{index}" for index in range(outputs)] if isinstance(outputs, int) else outputs
    only = node(op_type, names, results, domain=domain, **attributes)
    values = {name: value for name, value in zip(names, inputs, strict=True) if name}
    return Model([only], values, opset={domain: opset} if opset else OPSET, dims=dims)


class Model:
    """A graph with values for its inputs. `opset` is that of ai.onnx, or a dict by domain.

    Outputs have no declared type, so all that is known of them is inferred. `proto` may be edited.
    """

    def __init__(self, nodes, values, outputs=None, opset=OPSET, dims=None):
        self.feeds = {name: _normalize(v) for name, v in values.items() if not isinstance(v, Const)}
        constants = {name: _normalize(v.value) for name, v in values.items() if isinstance(v, Const)}
        defaults = {name: v for name, v in constants.items() if isinstance(values[name], Default)}
        dims = dims if isinstance(dims, dict) else dict.fromkeys(self.feeds, dims)
        if outputs is None:
            read = {name for each in nodes for name in each.input}
            outputs = [name for each in nodes for name in each.output if name and name not in read]
        graph = helper.make_graph(
            nodes,
            "test",
            [
                helper.make_value_info(name, _type_of(value, dims.get(name), name))
                for name, value in (self.feeds | defaults).items()
            ],
            [onnx.ValueInfoProto(name=name) for name in _names(outputs)],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        opsets = {each.domain: 1 for each in nodes} | {"": OPSET}
        opsets |= opset if isinstance(opset, dict) else {"": opset}
        imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
        self.proto = helper.make_model(graph, opset_imports=imports, ir_version=10)

    def save(self, folder):
        """Writes folder/model.onnx, and returns its path."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.onnx").write_bytes(self.proto.SerializeToString())
        return folder / "model.onnx"

    def _feeds(self, changes):
        return self.feeds | {name: _normalize(value) for name, value in changes.items()}

    @contextmanager
    def _saved(self):
        """A folder with the model and its inputs. It is left behind if the test fails, to be run again."""
        folder = Path(tempfile.mkdtemp(prefix="onnx-run-"))
        write_data_set(folder / "test_data_set_0", self.feeds)
        yield folder, self.save(folder)
        shutil.rmtree(folder)

    def check(self, *expected, sets=(), rtol=1e-4, atol=1e-6):
        """`expected` is the outputs, or one function of (model, feeds) that gives them. The default is ORT.

        Each of `sets` is a dict of the inputs that differ, or a pair of that and a list of its outputs.
        """
        oracle = expected[0] if expected and callable(expected[0]) else ORT
        first = ({}, expected) if expected and oracle is not expected[0] else {}
        with self._saved() as (folder, _):
            (folder / "data.json").write_text(json.dumps({"rtol": float(rtol), "atol": float(atol)}))
            for index, data in enumerate([first, *sets]):
                changes, outputs = (data, None) if isinstance(data, dict) else data
                feeds = self._feeds(changes)
                outputs = oracle(self.proto, feeds) if outputs is None else outputs
                write_data_set(folder / f"test_data_set_{index}", feeds, outputs)
            for isa, flags in some(WAYS):
                assert cli("test", folder, *flags, isa=isa).stdout.endswith("1 passed, 0 failed, 0 skipped\n")
        return self

    def refuses(self, *fragments):
        """Loading or running fails, optimized or not, with a message that holds every fragment."""
        with self._saved() as (folder, path):
            for flags in [], ["--no-optimize"]:
                message = cli(path, "--data", folder / "test_data_set_0", *flags, code=1).stderr
                assert message.strip()
                for fragment in fragments:
                    assert fragment in message
        return message

    def run(self, *flags, isa=None, **changes):
        """The outputs, in a list. Keyword arguments replace inputs."""
        with self._saved() as (folder, path):
            write_data_set(folder / "in", self._feeds(changes))
            cli(path, "--data", folder / "in", "-o", folder, "--format", "pb", *flags, isa=isa)
            facts = [each["fact"] for each in json.loads(cli("info", path, "--json").stdout)["outputs"]]
            outputs = [read_pb(folder / f"output_{index}.pb", fact) for index, fact in enumerate(facts)]
        return outputs

    def info(self, *flags):
        """What `onnx-run info --json` prints."""
        with self._saved() as (_, path):
            text = cli("info", path, "--json", *flags).stdout
        return json.loads(text)

    def shapes(self, *flags):
        """The inferred shape of each value, by name."""
        info = self.info(*flags)
        return {each["name"]: each["shape"] for key in ("values", "inputs", "outputs") for each in info[key]}

    def operators(self, *flags):
        """The operators that are left after optimizing, in order."""
        return [each["op"] for each in self.info("--optimized", *flags)["nodes"]]

    def kernels(self, *flags, isa=None):
        """The kernel of each step of a run, in order."""
        with self._saved() as (folder, path):
            arguments = ["--data", folder / "test_data_set_0", "--seconds", 0, "--profile", "--json", *flags]
            text = cli("bench", path, *arguments, isa=isa).stdout
        return [step["kernel"] for step in json.loads(text)["steps"]]
