"""Ownership of the library's handles."""

import ctypes
from collections.abc import Callable
from typing import NoReturn, TypeVar


class Pointer(ctypes.c_void_p):
    """A handle, which is freed when Python's last reference to it goes.

    A running call holds its arguments, so no other thread can free one under it. The pointer is
    made before the call that fills it in, so an exception at any moment leaks nothing.
    """

    def __init__(self, free: Callable[["Pointer"], None]) -> None:
        super().__init__()
        self._free = free

    def __del__(self) -> None:
        self._free(self)
        self.value = None  # Another finalizer may yet use it, and the library refuses NULL.


def borrowed(address: int, owner: Pointer) -> Pointer:
    """Wrap a handle that is part of `owner`, and keep that alive."""

    def release(_: Pointer, _owner: Pointer = owner) -> None:
        pass

    pointer = Pointer(release)
    pointer.value = address
    return pointer


class Handle:
    """An object of the library."""

    _handle: Pointer

    def __getstate__(self) -> NoReturn:
        raise TypeError(f"cannot pickle or copy attn.{type(self).__name__}")


Kind = TypeVar("Kind")


def expect(value: object, kind: type[Kind], name: str) -> Kind:
    """Check an argument's class: in C, a handle of another kind would be misread."""
    if not isinstance(value, kind):
        raise TypeError(f"{name}: must be an attn.{kind.__name__}, not {type(value).__name__}")
    return value
