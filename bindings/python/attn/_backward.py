"""What backward passes read and write: tapes and gradients."""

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


class Tape(Handle):
    """What a forward pass keeps for its backward pass.

    Pass it to a layer as `tape=`, and then to that layer's `backward`. It holds the last call that
    it was given to, and can be played backward more than once.
    """

    def __init__(self) -> None:
        self._recording: tuple[Module | None, Any] = (None, None)
        self._handle = Pointer(lib.attn_tape_free)
        check(lib.attn_tape_create(self._handle))

    def __repr__(self) -> str:
        layer = self._recording[0]
        return f"<attn.Tape {'empty' if layer is None else f'of {layer!r}'}>"


def notes_on(tape: Tape, layer: Module) -> Any:
    """Return what the layer's forward pass noted beside the tape, such as its inputs' shapes."""
    recorder, notes = expect(tape, Tape, "tape")._recording
    if recorder is not layer:
        raise ValueError("tape: holds no forward pass of this layer")
    return notes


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


def written(value: Handle | None, kind: type[Handle], name: str) -> tuple[int | None, Pointers]:
    """Return the address of an optional tape or gradients, and what a call on it claims."""
    if value is None:
        return None, ()
    handle = expect(value, kind, name)._handle
    return handle.value, (handle,)
