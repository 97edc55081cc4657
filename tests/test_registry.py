"""Holds the registry of operators against the schemas of the installed onnx package."""

import functools
import json
import re
import subprocess
import sys
from collections import defaultdict

import onnx
import pytest
from onnx import defs

from harness import BINARY, ROOT, cli

LAST_OPSET = {
    domain: defs.C.schema_version_map()[domain][1] for domain in ("", "ai.onnx.ml", "ai.onnx.preview")
}
SCHEMAS = defaultdict(list)
for schema in sorted(defs.get_all_schemas_with_history(), key=lambda each: each.since_version):
    if schema.domain in LAST_OPSET:
        SCHEMAS[schema.domain, schema.name].append(schema)

SMALL_INTEGERS = {"int8", "uint8", "int16", "uint16"}
VARIADIC = defs.OpSchema.FormalParameterOption.Variadic


@functools.cache
def registry():
    descriptors = defaultdict(list)
    for each in json.loads(cli("ops", "--json").stdout)["operators"]:
        descriptors[each["domain"], each["name"]].append(each)
    return dict(descriptors)


def versions(domain, name):
    """Each opset in which the operator exists, with its schema and our descriptor."""
    for opset in range(SCHEMAS[domain, name][0].since_version, LAST_OPSET[domain] + 1):
        schema = [each for each in SCHEMAS[domain, name] if each.since_version <= opset][-1]
        descriptors = registry().get((domain, name), [])
        ours = [each for each in descriptors if each["since"] <= opset < (each["until"] or opset + 1)]
        if len(ours) != 1 and (ours or not schema.deprecated):
            pytest.fail(f"{name} has {len(ours)} descriptors in opset {opset}")
        if ours:
            yield opset, schema, ours[0]


def element_types(schema, place):
    """The types of the tensors that a place takes or holds. For a map, those are its values."""
    constraints = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    names = {re.search(r"(\w+)\)+$", text)[1] for text in constraints.get(place.type_str, [place.type_str])}
    return {{"float": "float32", "double": "float64"}.get(name, name) for name in names}


def type_faults(opset, schema, descriptor):
    types = [each for each in descriptor["types"] if each["since"] <= opset][-1]
    for side in "inputs", "outputs":
        places = getattr(schema, side)
        for index, place in enumerate(places):
            listed = types[side][index:] or (types[side][-1:] if places[-1].option == VARIADIC else [])
            ours, theirs = set(listed[0] if listed else []), element_types(schema, place)
            if theirs - ours:
                yield f"{place.name} lacks {sorted(theirs - ours)}"
            if extra := ours - theirs - (SMALL_INTEGERS if schema.name.startswith("Reduce") else set()):
                yield f"{place.name} must not take {sorted(extra)}"


def attribute_faults(schema, descriptor):
    ours = {each["name"]: each for each in descriptor["attributes"]}
    for name, attribute in schema.attributes.items():
        kind = {"SPARSE_TENSOR": "tensor", "TYPE_PROTO": "type"}.get(attribute.type.name, attribute.type.name)
        if name not in ours:
            yield f"attribute {name} is missing"
        elif ours[name]["type"] != kind.lower():
            yield f"attribute {name} must be of type {kind}"
    # The first LpPool lets kernel_shape be left out, but does not say what that means.
    for name, attribute in ours.items() if (schema.name, schema.since_version) != ("LpPool", 1) else []:
        if attribute["required"] and not (name in schema.attributes and schema.attributes[name].required):
            yield f"attribute {name} must be optional"


# The loader turns a Constant into a value, so it has no descriptor.
@pytest.mark.parametrize(("domain", "name"), sorted(SCHEMAS.keys() - {("", "Constant")}))
def test_each_version_has_the_attributes_and_types_of_its_schema(domain, name):
    faults = defaultdict(list)
    for opset, schema, descriptor in versions(domain, name):
        for fault in [*attribute_faults(schema, descriptor), *type_faults(opset, schema, descriptor)]:
            faults[fault].append(opset)
    assert not faults, "\n".join(f"{name} {opsets}: {fault}" for fault, opsets in faults.items())


def test_no_operator_is_older_than_its_schema():
    for (domain, name), descriptors in registry().items():
        since = min(each["since"] for each in descriptors)
        if since <= LAST_OPSET.get(domain, 0) and name != "SimplifiedLayerNormalization":  # ONNX Runtime's
            assert defs.has(name, since, domain), f"onnx {onnx.__version__} has no {name} in opset {since}"


def test_the_page_of_operators_is_current():
    command = [sys.executable, ROOT / "tools/list_operators.py", "--program", BINARY]
    page = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    stored = (ROOT / "docs/operators.md").read_text()
    assert page == stored, "run tools/list_operators.py > docs/operators.md"
