"""External weights, and files that are not whole models."""

import gzip
import io
import os
import pickle
import struct
import zipfile

import pytest
from onnx import TensorProto, numpy_helper

from harness import Const, cli, op, rand, read_pb
from loading import X, assert_same, floats, holding, outputs_of, refusal, save

# External data


def external(location, **entries):
    tensor = floats([3], data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def test_external_data_in_several_files_and_past_4_gib(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.bin").write_bytes(X.tobytes() + (2 * X).tobytes())
    with (tmp_path / "b.bin").open("wb") as file:
        file.seek(2**32 + 1)
        file.write((3 * X).tobytes())
    tensors = (
        external("sub/a.bin"),
        external("b.bin", offset=2**32 + 1),
        external("sub/a.bin", offset=12, length=12),
    )
    assert_same(outputs_of(holding(*tensors).save(tmp_path), tmp_path), [X, 3 * X, 2 * X])


@pytest.mark.parametrize("location", ["weights", "blob"])
def test_a_linked_model_finds_data_beside_its_target(tmp_path, location):
    target = holding(external(location)).save(tmp_path / "blobs")
    (tmp_path / "blobs/blob").write_bytes(X.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to(target)
    (tmp_path / "snapshot/weights").symlink_to("../blobs/blob")
    assert_same(outputs_of(tmp_path / "snapshot/model.onnx", tmp_path), [X])


@pytest.mark.parametrize(
    ("location", "entries", "cause"),
    [
        ("../model-not/data", {}, "outside the model's folder"),
        ("../absent", {}, "the path has '..'"),
        ("data\0more", {}, "zero byte"),
        ("data", {"offset": "0\0 and more"}, "zero byte"),
        ("..absent..", {}, "No such file"),
        ("link", {}, "outside the model's folder"),
        ("{}/model/data", {}, "must be relative"),
        ("absent", {}, "No such file"),
        ("pipe", {}, "not a regular file"),
        (".", {}, "outside the model's folder"),
        ("", {}, "has no location"),
        ("data", {"offset": 1}, "it has 12 bytes, but the tensor needs 12 from offset 1"),
        ("data", {"offset": 2**64 - 4}, "cut short"),
        ("data", {"offset": -4}, "its offset is '-4', which is no size"),
        ("data", {"length": 8}, "its length is 8 bytes, but the tensor's type and shape need 12"),
        ("pointer", {"offset": 4096}, "Git LFS pointer"),
    ],
)
def test_bad_external_data_is_refused(tmp_path, location, entries, cause):
    path = holding(external(location.format(tmp_path), **entries)).save(tmp_path / "model")
    (tmp_path / "model-not").mkdir()
    for folder in "model", "model-not":
        (tmp_path / folder / "data").write_bytes(X.tobytes())
    (tmp_path / "model/link").symlink_to("../model-not/data")
    (tmp_path / "model/pointer").write_bytes(POINTER)
    os.mkfifo(tmp_path / "model/pipe")
    assert cause in refusal(path)


# Files


def archive():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as file:
        file.writestr("archive/data.pkl", pickle.dumps({}))
    return stream.getvalue()


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 1000\n"
GOOD = op("Add", X, Const(rand(400, 3))).proto
FOREIGN = {
    "an empty file": b"",
    "Git LFS pointer": POINTER,
    "HTML": b"\n\n<!DOCTYPE html>\n<html><head><title>model.onnx</title></head></html>",
    "zip archive": archive(),
    "PyTorch checkpoint": pickle.dumps({"weight": 1}, protocol=2),
    "gzip": gzip.compress(GOOD.SerializeToString(), mtime=0),
    "TensorFlow Lite": b"\x1c\0\0\0TFL3" + bytes(32),
    ".ort format": b"\x14\0\0\0ORTM" + bytes(32),
    "safetensors": struct.pack("<Q", 19) + b'{"__metadata__":{}}',
    "GGUF": b"GGUF\3\0\0\0" + bytes(16),
    "a TensorProto": numpy_helper.from_array(X, "x").SerializeToString(),
    "written as text": str(GOOD).encode(),
    "JSON text": b'{"error": "Entry not found"}',
    "damaged or is not ONNX": bytes(100),
    "defined twice": GOOD.SerializeToString() * 2,
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_recognized(tmp_path, kind):
    assert kind in refusal(save(tmp_path, FOREIGN[kind]))


def test_a_path_that_is_no_file(tmp_path):
    assert "folder" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent.onnx")
    assert "a\\x1bb: " in cli("info", tmp_path / "a\x1bb", code=1).stderr


@pytest.mark.parametrize("length", [2, 3, 4, 100, -100, -7, -6, -1])
def test_a_file_that_is_cut_short_says_so(tmp_path, length):
    assert "cut short" in refusal(save(tmp_path, GOOD.SerializeToString()[:length]))


def test_a_model_comes_through_a_pipe(tmp_path):
    weights = rand(100_000)
    data = holding(numpy_helper.from_array(weights)).proto.SerializeToString()
    cli("/dev/stdin", "-o", tmp_path, "--format", "pb", input=data.decode("latin-1"), encoding="latin-1")
    assert_same([read_pb(tmp_path / "output_0.pb")], [weights])
