"""Runs folders of cases in the ONNX test layout, and tells a missing operator from a fault."""

import functools
import json
import re
from pathlib import Path

import onnx

from harness import cli

_DATA = Path(onnx.__file__).parent / "backend/test/data"
BACKEND_SUITES = [_DATA / name for name in ("node", "simple", "pytorch-converted", "pytorch-operator")]
BACKEND_CASES = {case.name: case for suite in BACKEND_SUITES for case in sorted(suite.glob("test_*"))}

TRAINING = [
    "test_adagrad",
    "test_adagrad_multiple",
    "test_adam",
    "test_adam_multiple",
    "test_gradient_of_add",
    "test_gradient_of_add_and_mul",
    "test_momentum",
    "test_momentum_multiple",
    "test_nesterov_momentum",
]
RANDOM = [
    "test_bernoulli",
    "test_bernoulli_double",
    "test_bernoulli_double_expanded",
    "test_bernoulli_expanded",
    "test_bernoulli_seed",
    "test_bernoulli_seed_expanded",
    "test_training_dropout",
    "test_training_dropout_default",
    "test_training_dropout_default_mask",
    "test_training_dropout_mask",
]
NOISY = ["test_dft_inverse", "test_dft_inverse_opset19"]
SET_ASIDE = {
    **dict.fromkeys(TRAINING, "it is for training"),
    **dict.fromkeys(RANDOM, "it stores numpy's random stream; ops/test_random.py tests the distribution"),
    **dict.fromkeys(NOISY, "it stores rounding noise where the answer is 0, and is checked at atol 1e-6"),
}


@functools.cache
def operators():
    return json.loads(cli("ops", "--json").stdout)["operators"]


def is_implemented(domain, name, opset):
    return any(
        (each["domain"], each["name"]) == (domain, name)
        and each["since"] <= opset < (each["until"] or opset + 1)
        for each in operators()
    )


def all_nodes(nodes):
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g.node)


@functools.cache
def missing_operators(case):
    """Those in a case's model that `onnx-run ops` does not list for its opset."""
    model = onnx.load(Path(case) / "model.onnx", load_external_data=False)

    def canonical(domain):
        return "" if domain == "ai.onnx" else domain

    opsets = {canonical(each.domain): each.version for each in model.opset_import}
    used = {(canonical(node.domain), node.op_type) for node in all_nodes(model.graph.node)} - {
        ("", "Constant")
    }
    return {name for domain, name in used if not is_implemented(domain, name, opsets.get(domain, 1))}


def check_cases(folders, *flags, isa):
    """Every case passes, or is refused with the name of an operator that we lack. Returns those that pass."""
    report = cli("test", *folders, *flags, isa=isa, code=[0, 1]).stdout
    verdicts = re.findall(r"^(PASS|FAIL|SKIP) (.*)\n((?: .*\n)*)", report, re.MULTILINE)
    assert len(verdicts) == len(folders) > 0
    faults = [
        f"{case}\n{message}"
        for verdict, case, message in verdicts
        if verdict != "PASS" and not any(name in message.split(case)[-1] for name in missing_operators(case))
    ]
    assert not faults, f"{len(faults)} cases fail:\n{''.join(faults)}"
    return {Path(case).name for verdict, case, _ in verdicts if verdict == "PASS"}
