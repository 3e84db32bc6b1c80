"""Callers' arrays as NumPy arrays of the types that the library takes."""

import ctypes
import math
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

Array: TypeAlias = "ndarray[Any, np.dtype[Any]]"
Floats: TypeAlias = "ndarray[Any, np.dtype[np.float32]]"
Integers: TypeAlias = "ndarray[Any, np.dtype[np.int32]]"
Shape: TypeAlias = tuple[int, ...]
#: An array, a nested sequence, or anything with the buffer protocol or DLPack on the CPU.
ArrayLike: TypeAlias = object

FLOAT32 = np.dtype(np.float32)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)

_CACHE_LINE = 64
_LEAST_ALIGNED = 8192  # Below this many elements, aligning costs more than it saves.


def _address_reader() -> Callable[[Array], int]:
    """Choose how to get an array's data pointer.

    `array.ctypes.data` takes over a microsecond. NumPy's C ABI keeps the pointer right after the
    object's header, where CPython lets it be read in a twentieth of that.
    """
    word = ctypes.sizeof(ctypes.c_size_t)
    after_header = ctypes.cast(object.__basicsize__, ctypes.POINTER(ctypes.c_size_t))

    def from_object(array: Array) -> int:
        return after_header[id(array) // word]  # type: ignore[no-any-return]

    probe = np.empty(2)[1:]
    if sys.implementation.name == "cpython" and from_object(probe) == probe.ctypes.data:
        return from_object
    return lambda array: array.ctypes.data


address_of = _address_reader()


def as_array(value: Any, name: str) -> Array:
    """View `value` as a plain NumPy array, without a copy if it is an array of any kind."""
    if type(value) is ndarray:
        return value
    if getattr(value, "requires_grad", False):
        value = value.detach()
    if hasattr(value, "bfloat16") and str(value.dtype).endswith("bfloat16"):
        value = value.float()  # A PyTorch tensor of a type that NumPy lacks.
    try:
        # __array__ comes first, as NumPy 1 reads DLPack neither as writable nor as bool.
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise ValueError(f"{name}: not an array on the CPU: {error}") from error


def _with_type(array: Array, dtype: "np.dtype[Any]") -> Array:
    return array if array.dtype == dtype and array.flags.aligned else array.astype(dtype)


def floats(value: ArrayLike, name: str) -> Floats:
    """Return `value` as float32."""
    if type(value) is ndarray and value.dtype is FLOAT32 and value.flags.aligned:
        return value
    array = as_array(value, name)
    if not np.can_cast(array.dtype, FLOAT32, "same_kind"):
        raise ValueError(f"{name}: type {array.dtype}, but must be real numbers")
    return _with_type(array, FLOAT32)


def integers(value: ArrayLike, name: str) -> Array:
    """Return `value` as int32 or int64."""
    array = as_array(value, name)
    if array.dtype.kind not in "iu" and array.size:  # An empty list comes as float64.
        raise ValueError(f"{name}: type {array.dtype}, but must be integers")
    return _with_type(array, INT32 if array.dtype == INT32 else INT64)


def bools_or_floats(value: ArrayLike, name: str) -> Array:
    """Return a mask."""
    array = as_array(value, name)
    if array.dtype.kind in "iu":  # Adding its ones and zeros to the scores is never what is meant.
        raise ValueError(f"{name}: type {array.dtype}, but must be bool or floating-point")
    return array if array.dtype.kind == "b" else floats(array, name)


def optional_floats(value: ArrayLike, name: str) -> "Floats | None":
    return None if value is None else floats(value, name)


def optional_integers(value: ArrayLike, name: str) -> "Array | None":
    return None if value is None else integers(value, name)


def is_writable(value: ArrayLike) -> bool:
    return type(value) is ndarray and value.flags.writeable


def writable(value: ArrayLike, name: str) -> Floats:
    """View the caller's output array, which no copy could stand for."""
    array = as_array(value, name)
    if array is not value and array.base is None:
        raise ValueError(f"{name}: must be an array, not {type(value).__name__}")
    if array.dtype != FLOAT32 or "bfloat16" in str(getattr(value, "dtype", "")):
        raise ValueError(
            f"{name}: type {getattr(value, 'dtype', array.dtype)}, but must be float32"
        )
    if not (array.flags.writeable and array.flags.aligned):
        raise ValueError(f"{name}: must be writable, and aligned for float32")
    return array


def _aligned(shape: Shape, dtype: "np.dtype[Any]") -> Floats:
    block = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE, np.uint8)
    return ndarray(shape, dtype, block, -address_of(block) % _CACHE_LINE)


def allocator(count: int) -> Callable[[Shape, "np.dtype[Any]"], Floats]:
    """A large output starts on a cache line, so that no store straddles two."""
    return np.empty if count < _LEAST_ALIGNED else _aligned


def empty(shape: Shape) -> Floats:
    """Allocate an output."""
    return allocator(math.prod(shape))(shape, FLOAT32)


def output(out: ArrayLike, shape: Shape) -> Floats:
    """Return the caller's output array, or else a new one."""
    return empty(shape) if out is None else writable(out, "out")


def optional_empty(shape: "Shape | None") -> "Floats | None":
    return None if shape is None else empty(shape)


def copy_from(address: int, shape: Shape, dtype: "np.dtype[Any]") -> Array:
    """Copy a packed array that the library owns."""
    array = np.empty(shape, dtype)
    if array.size:
        ctypes.memmove(address_of(array), address, array.nbytes)
    return array


def padded(rows: list[Array], filler: int) -> Array:
    """Stack vectors of integers that differ in length."""
    matrix = np.full((len(rows), max(map(len, rows), default=0)), filler, INT64)
    for target, row in zip(matrix, rows, strict=True):
        target[: len(row)] = row
    return matrix
