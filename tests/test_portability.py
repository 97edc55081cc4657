"""What differs between CPUs. scripts/test-cross runs this on each that it emulates."""

import json
import re

import numpy as np
import pytest

from harness import BINARY, ISAS, ROOT, Const, Model, cli, node, op, rand

ELF_CLASS = 4  # the byte that is 1 in a 32-bit program
only_32_bits = pytest.mark.skipif(BINARY.read_bytes()[ELF_CLASS] != 1, reason="addresses have 64 bits")

# Long enough for several stretches, of which some have no subnormal number.
TINY = rand(1030) * np.where(np.arange(1030) % 700 < 9, np.float32(1e-39), np.float32(1))


def test_the_best_instruction_set_is_chosen():
    report = cli("bench", ROOT / "models/digits.onnx", "--seconds", 0, "--json").stdout
    assert json.loads(report)["isa"] == ISAS[-1]


@pytest.mark.parametrize("isa", sorted({"avx2", "avx512", "neon"} - set(ISAS)))
def test_an_instruction_set_that_the_cpu_lacks_is_refused(isa):
    assert isa in cli("bench", ROOT / "models/digits.onnx", isa=isa, code=[1, 2]).stderr


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (op("Add", TINY, TINY), TINY + TINY),
        (op("Mul", TINY, Const(1e30)), TINY * np.float32(1e30)),
        (op("Mul", TINY, Const(1e-38)), TINY * np.float32(1e-38)),
        (op("Div", TINY, TINY), np.ones_like(TINY)),
        (op("Relu", TINY), np.maximum(TINY, 0)),
        (op("Sign", TINY), np.sign(TINY)),
        (op("Floor", TINY), np.floor(TINY)),
        (op("Sqrt", abs(TINY)), np.sqrt(abs(TINY))),
        (op("ReduceMax", TINY[:9]), TINY[:9].max(keepdims=True)),
        (op("ArgMin", TINY[:9]), TINY[:9].argmin(keepdims=True)),
    ],
    ids=lambda value: value.proto.graph.node[0].op_type if isinstance(value, Model) else "",
)
def test_subnormal_numbers_are_kept(model, expected):
    model.check(expected, rtol=0, atol=0)


def test_every_float16_survives_float32():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    op("Cast", halves, to=1).check(halves.astype(np.float32), rtol=0, atol=0)
    op("Cast", halves.astype(np.float32), to=10).check(halves, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("dtype", "numbers"),
    [(np.int64, [2**53 + 1, -(2**63) + 1, 2**63 - 1]), (np.uint64, [2**53 + 1, 2**63 + 1, 2**64 - 1])],
)
def test_the_command_keeps_every_digit_of_an_integer(tmp_path, dtype, numbers):
    model = op("Identity", np.array(numbers, dtype))
    printed = cli(model.save(tmp_path), "-i", json.dumps([str(each) for each in numbers]), "--json").stdout
    assert set(re.findall(r"-?\d+", printed)) >= {str(each) for each in numbers}
    with pytest.raises(AssertionError, match="3 of 3 elements differ"):
        model.check(np.array(numbers, dtype) - dtype(1))


def expanded(value, shape, *nodes, **values):
    return Model([node("Expand", "x shape", "wide"), *nodes], {"x": value, "shape": Const(shape), **values})


@only_32_bits
@pytest.mark.parametrize("count", [2**29, 2**30 + 1, 2**32 + 1])
def test_a_result_beyond_the_address_space_is_refused(count):
    expanded(rand(1), [count]).refuses("Expand", str(count), "too large to address")


@only_32_bits
def test_an_arena_beyond_the_address_space_is_refused():
    nodes = [node("CumSum", "wide axis", "sums"), node("ReduceMax", "sums", "y")]
    expanded(rand(1), [2**28 + 1], *nodes, axis=Const(0)).refuses("32-bit address space")


@only_32_bits
def test_working_memory_whose_size_would_wrap_is_refused():
    top = node("TopK", "wide k", "values indices")
    expanded(rand(1), [2**27], top, k=Const([2**26])).refuses("memory")
