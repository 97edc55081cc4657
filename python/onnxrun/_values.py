"""Element types, and the unusual conversions that the extension leaves to Python."""

from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from onnxrun import errors

TENSOR, SEQUENCE = 0, 1  # orun_kind
STRING = 8

# By orun_type: the name in ONNX, and that of the dtype.
_NAMES = (
    ("undefined", ""),
    ("float", "float32"),
    ("uint8", "uint8"),
    ("int8", "int8"),
    ("uint16", "uint16"),
    ("int16", "int16"),
    ("int32", "int32"),
    ("int64", "int64"),
    ("string", "object"),
    ("bool", "bool"),
    ("float16", "float16"),
    ("double", "float64"),
    ("uint32", "uint32"),
    ("uint64", "uint64"),
    ("complex64", "complex64"),
    ("complex128", "complex128"),
    ("bfloat16", "bfloat16"),
    ("float8e4m3fn", "float8_e4m3fn"),
    ("float8e4m3fnuz", "float8_e4m3fnuz"),
    ("float8e5m2", "float8_e5m2"),
    ("float8e5m2fnuz", "float8_e5m2fnuz"),
    ("uint4", "uint4"),
    ("int4", "int4"),
    ("float4e2m1", "float4_e2m1fn"),
    ("float8e8m0", "float8_e8m0fnu"),
    ("uint2", "uint2"),
    ("int2", "int2"),
    ("float6e2m3", "float6_e2m3fn"),
    ("float6e3m2", "float6_e3m2fn"),
)
_TYPES = {dtype: element for element, (_, dtype) in enumerate(_NAMES)}
_FIRST_NARROW = _TYPES["bfloat16"]  # from here on, ml_dtypes has the dtype
_INTEGERS = {element for name, element in _TYPES.items() if "int" in name or name == "bool"}


class Port(NamedTuple):
    """An input or output, as <onnxrun/facts.h> describes it. A type that is not known is 0."""

    name: str
    kind: int
    optional: int
    element: int
    key: int
    shape: list[int | str | None] | None

    def type_text(self) -> str:
        text = tensor_text(self.element)
        if self.key:
            text = f"map({_NAMES[self.key][0]},{text})"
        if self.kind == SEQUENCE:
            text = f"seq({text})"
        return f"optional({text})" if self.optional else text


def tensor_text(element: int) -> str:
    return f"tensor({_NAMES[element][0]})"


def dtype_of(element: int) -> np.dtype[Any]:
    name = _NAMES[element][1]
    if element < _FIRST_NARROW:
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise errors.NotImplemented(f"NumPy has no {name}: install the package ml_dtypes") from None
    scalar_type: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar_type)


def element_of(dtype: np.dtype[Any]) -> int:
    element = STRING if dtype.kind in "SUT" else _TYPES.get(dtype.name)
    if not element:
        raise TypeError(f"ONNX has no element type for {dtype}")
    return element


def decode_narrow(bits: NDArray[Any], element: int) -> NDArray[Any]:
    dtype = dtype_of(element)
    return bits.astype(dtype) if element in _INTEGERS else bits.view(dtype)


def encode_string(text: object) -> bytes:
    if isinstance(text, list | tuple | dict | np.ndarray):
        raise TypeError(f"a {type(text).__name__} stands where a string should")
    # As in ONNX Runtime, anything else is printed, such as the NaN in a column of text.
    return text if isinstance(text, bytes) else str(text).encode(errors="surrogateescape")


def _make_array(value: object, element: int) -> NDArray[Any]:
    """Python's own numbers and lists have no element type, so they take the input's. Arrays keep theirs."""
    if not element or hasattr(value, "__array__") or isinstance(value, memoryview):
        return np.asarray(value)
    if element not in _INTEGERS:
        array = np.array(value, dtype_of(element))
        if np.isnan(array).any() and None in np.array(value, object):
            raise TypeError("None is not a number")  # though NumPy takes it for NaN
        return array
    given = np.asarray(value)
    # Whole numbers that NumPy took for floats may have lost digits, so those are read again.
    array = (given if given.dtype.kind in "biu" else np.array(value, object)).astype(dtype_of(element))
    if array.dtype != given.dtype and (lost := given[array != given]).size:
        raise ValueError(f"{lost[0]} does not fit {array.dtype}")
    return array


def convert(value: object, wanted: int) -> tuple[NDArray[Any], int]:
    """An array and its element type. A narrow type becomes integers, as the engine lays it out."""
    array = _make_array(value, wanted)
    element = element_of(array.dtype)
    if element >= _FIRST_NARROW:
        array = array.astype(np.int8) if element in _INTEGERS else array.view(f"i{array.itemsize}")
    return array, element


def refuse(port: Port, error: BaseException) -> NoReturn:
    if isinstance(error, TypeError | ValueError | OverflowError):
        raise errors.InvalidArgument(f"input {port.name!r} takes {port.type_text()}: {error}") from error
    raise error
