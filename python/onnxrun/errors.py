"""The exceptions, under the names that ONNX Runtime gives them."""


class Error(Exception):
    """The base of all the others. A session still works after any of them."""


class Fail(Error, RuntimeError):
    """A run was refused or stopped, or passed one of the engine's limits."""


class InvalidArgument(Error, ValueError):
    """An input is missing or does not suit the model, or a name or an option is wrong."""


class NoSuchFile(Error, OSError):
    """The model or its external weights cannot be read."""


class InvalidProtobuf(Error):
    """The bytes are not ONNX, or are damaged."""


class InvalidGraph(Error):
    """The model breaks a rule of ONNX."""


class NotImplemented(Error, NotImplementedError):
    """The model is valid, but needs something that this build lacks."""


class OutOfMemory(Error, MemoryError):
    """An allocation failed."""


RuntimeException = Fail

# By orun_status, from 1.
_CLASSES = (
    OutOfMemory,
    NoSuchFile,
    InvalidProtobuf,
    InvalidGraph,
    NotImplemented,
    InvalidArgument,
    InvalidArgument,
    Fail,
    Fail,
)


def from_status(status: int, message: str) -> Error:
    return _CLASSES[status - 1](message)
