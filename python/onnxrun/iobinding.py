"""OrtValue and IOBinding, for programs that use them. On a CPU they are no faster than plain arrays."""

import ctypes
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from onnxrun import _values, errors


def _check_device(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise errors.NotImplemented(f"onnxrun has no device {device_type!r}, only 'cpu'")


def _dtype(element_type: DTypeLike | int) -> np.dtype[Any]:
    return _values.dtype_of(element_type) if isinstance(element_type, int) else np.dtype(element_type)


def _array_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> NDArray[Any]:
    dtype = _dtype(element_type)
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class OrtValue:
    """Wraps an array, and shares its memory."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(
        cls, array: NDArray[Any], device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        _check_device(device_type)
        return cls(np.asarray(array, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: DTypeLike | int, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        return cls.ortvalue_from_numpy(np.zeros(shape, _dtype(element_type)), device_type)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def numpy(self) -> NDArray[Any]:
        return self._array

    def update_inplace(self, array: NDArray[Any]) -> None:
        if (array.dtype, array.shape) != (self._array.dtype, self._array.shape):
            raise errors.InvalidArgument(
                f"{array.dtype}{list(array.shape)} does not fit a buffer of {self._array.dtype}{self.shape()}"
            )
        self._array[...] = array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def element_type(self) -> int:
        return _values.element_of(self._array.dtype)

    def data_type(self) -> str:
        return _values.tensor_text(self.element_type())

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return isinstance(self._array, np.ndarray)

    def has_value(self) -> bool:
        return self._array is not None


class IOBinding:
    """The inputs and outputs of run_with_iobinding. A result is copied into its bound buffer."""

    def __init__(self, session: object = None) -> None:
        self._inputs: dict[str, Any] = {}
        self._buffers: dict[str, OrtValue | None] = {}
        self._results: list[OrtValue] = []

    def _run(self, run: Callable[[list[str], dict[str, Any]], list[Any]]) -> None:
        if not self._buffers:
            raise errors.InvalidArgument("no output is bound")
        results = []
        for buffer, result in zip(
            self._buffers.values(), run(list(self._buffers), self._inputs), strict=True
        ):
            if buffer:
                buffer.update_inplace(result)
            results.append(buffer or OrtValue(result))
        self._results = results

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue.numpy()

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _check_device(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._buffers[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _check_device(device_type)
        if buffer_ptr is None:
            self._buffers[name] = None
        elif element_type is None or shape is None:
            raise errors.InvalidArgument(f"the buffer for output {name!r} needs an element type and a shape")
        else:
            self._buffers[name] = OrtValue(_array_at(buffer_ptr, element_type, shape))

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [value.numpy().copy() if value.has_value() else None for value in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs = {}

    def clear_binding_outputs(self) -> None:
        self._buffers, self._results = {}, []

    def synchronize_inputs(self) -> None:
        """Does nothing, as there is no device to wait for."""

    synchronize_outputs = synchronize_inputs
