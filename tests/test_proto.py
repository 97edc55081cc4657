"""Holds proto/onnx.proto against the descriptors of the onnx package."""

import subprocess

import onnx
import pytest
from google.protobuf import descriptor_pb2

from harness import ROOT


def index(messages, prefix=""):
    """Messages by their dotted names, the nested ones included."""
    found = {}
    for message in messages:
        found[prefix + message.name] = message
        found |= index(message.nested_type, f"{prefix}{message.name}.")
    return found


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    path = tmp_path_factory.mktemp("proto") / "onnx.desc"
    folder = ROOT / "proto"
    subprocess.run(["protoc-c", f"-I{folder}", f"--descriptor_set_out={path}", "onnx.proto"], check=True)
    return index(descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file[0].message_type)


@pytest.fixture(scope="module")
def official():
    files = [each.DESCRIPTOR.file.serialized_pb for each in (onnx.ModelProto, onnx.SequenceProto)]
    return index(
        m for file in files for m in descriptor_pb2.FileDescriptorProto.FromString(file).message_type
    )


def fields(message):
    def oneof(field):
        return message.oneof_decl[field.oneof_index].name if field.HasField("oneof_index") else None

    return {
        (f.name, f.number, f.type, f.type_name, f.label, f.options.packed, f.default_value, oneof(f))
        for f in message.field
    }


def constants(message):
    return {(enum.name, value.name, value.number) for enum in message.enum_type for value in enum.value}


def test_every_field_and_constant_is_the_standard_one(ours, official):
    assert {"ModelProto", "TypeProto.Tensor", "OptionalProto"} <= ours.keys()
    for name, message in ours.items():
        assert fields(message) <= fields(official[name]), name
        assert constants(message) <= constants(official[name]), name


def test_field_numbers_fit_the_bit_set_of_the_wire_pass(ours):
    assert max(field.number for message in ours.values() for field in message.field) < 64
