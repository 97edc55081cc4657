"""Where a model comes from, and how it travels in a pickle to a machine that lacks its files."""

import os
import pickle
from dataclasses import dataclass, field
from pathlib import Path

from onnxrun import _core, errors
from onnxrun.options import GraphOptimizationLevel, SessionOptions

ModelSource = str | os.PathLike[str] | bytes | bytearray | memoryview

_DATA_FOLDER = "session.model_external_initializers_file_folder_path"


@dataclass
class _File:
    """A file that was loaded. The engine keeps no copy, so a pickle must read it again."""

    path: Path

    def __post_init__(self) -> None:
        self.path = self.path.absolute()
        self.loaded = self.stamp()

    def stamp(self) -> tuple[int, int] | None:
        if not os.path.isfile(self.path):
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def read(self) -> bytes:
        content = self.path.read_bytes() if self.stamp() else b""
        if not self.loaded or self.stamp() != self.loaded:
            raise pickle.PicklingError(f"{self.path} no longer holds what the session loaded")
        return content


@dataclass
class Source:
    """A model and its external weights, by the locations that it gives them."""

    model: _File | bytes
    weights: dict[str, _File | bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, source: ModelSource) -> "Source":
        if isinstance(source, bytes | bytearray | memoryview):
            return cls(bytes(source))
        if isinstance(source, str | os.PathLike):
            return cls(_File(Path(source)))
        raise TypeError(f"a model is a path or bytes, not {type(source).__name__}")

    def load(self, options: SessionOptions) -> _core.Model:
        if options.precision not in ("float32", "bfloat16"):
            raise errors.InvalidArgument(
                f"the precision must be float32 or bfloat16, not {options.precision!r}"
            )
        if not all(0 <= limit < 2**64 for limit in options.limits):  # C would take any other modulo 2**64
            raise errors.InvalidArgument(
                f"each limit must be from 0 to 2**64 - 1, unlike in {options.limits}"
            )
        folder = options._entries.get(_DATA_FOLDER, "")
        folders = [Path(folder)]
        if isinstance(self.model, _File):
            path, content = bytes(self.model.path), b""
            folders = [self.model.path.parent, Path(os.path.realpath(self.model.path)).parent]
        else:
            path, content = b"", self.model
        optimize = options.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL
        dims = tuple(options._dims.items())
        files = tuple((os.fsencode(location), _content(data)) for location, data in self.weights.items())
        model = _core.Model(
            path, content, os.fsencode(folder), files, optimize, options.precision, dims, options.limits
        )
        for location in model.data_files():
            if location not in self.weights:
                self.weights[location] = _File(
                    folders[0 if (folders[0] / location).exists() else -1] / location
                )
        return model

    def portable(self) -> "Source":
        """The same, with every file read."""
        return Source(_content(self.model), {name: _content(data) for name, data in self.weights.items()})


def _content(data: _File | bytes) -> bytes:
    return data.read() if isinstance(data, _File) else data
