"""What backward passes add to."""

import ctypes
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _structs as c
from ._arrays import FLOAT32, Floats, Shape, empty
from ._claims import Pointers, claimed
from ._errors import check
from ._handle import Handle, Pointer, expect
from ._library import lib
from ._marshal import view
from ._module import Module


class Gradients(Handle, Mapping[str, Floats]):
    """Sums of gradients for a module's parameters, as a mapping from names to copies.

    They start at zero. A backward pass that is given them as `gradients=` adds to them.
    """

    def __init__(self, module: Module) -> None:
        self._shapes: dict[str, Shape] = expect(module, Module, "module")._shapes
        self._handle = Pointer(lib.attn_gradients_free)
        check(claimed(module._uses, (), lib.attn_gradients_create, module._table, self._handle))

    @property
    def flat(self) -> Floats:
        """All the gradients as one writable vector, not a copy: in order, row-major, no gaps.

        Sum it across processes in place. No other thread may run a backward pass meanwhile.
        """
        handle, tensor = self._handle, c.Tensor()
        check(claimed((), (handle,), lib.attn_gradients_view, handle, tensor))
        if not tensor.shape[0]:
            return empty((0,))
        storage: Any = (ctypes.c_float * tensor.shape[0]).from_address(tensor.data)
        storage.owner = handle
        return np.frombuffer(storage, FLOAT32)

    def zero(self) -> None:
        """Set every gradient to zero."""
        check(claimed((), (self._handle,), lib.attn_gradients_clear, self._handle))

    def __getitem__(self, name: str) -> Floats:
        value = empty(self._shapes[name])
        args = self._handle, name.encode(), view(value, name)
        check(claimed((self._handle,), (), lib.attn_gradients_get, *args))
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)

    def __repr__(self) -> str:
        return f"<attn.Gradients of {', '.join(self) or 'no parameters'}>"


def added_to(gradients: Gradients | None) -> tuple[int | None, Pointers]:
    """Return the address of optional gradients, and what a call that adds to them claims."""
    if gradients is None:
        return None, ()
    handle = expect(gradients, Gradients, "gradients")._handle
    return handle.value, (handle,)
