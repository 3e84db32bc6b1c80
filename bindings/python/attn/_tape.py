"""What a forward pass keeps for its backward pass."""

from typing import Any

from ._errors import check
from ._handle import Handle, Pointer, expect
from ._library import lib


class Tape(Handle):
    """What a forward pass keeps for its backward pass.

    Pass it to a layer as `tape=`, and then to that layer's `backward`. It holds the last call that
    it was given to, and can be played backward more than once.
    """

    def __init__(self) -> None:
        self._recording: tuple[object, Any] = (None, None)
        self._handle = Pointer(lib.attn_tape_free)
        check(lib.attn_tape_create(self._handle))

    def __repr__(self) -> str:
        layer = self._recording[0]
        return f"<attn.Tape {'empty' if layer is None else f'of {layer!r}'}>"


def notes_on(tape: Tape, layer: object) -> Any:
    """Return what the layer's forward pass noted beside the tape, such as its inputs' shapes."""
    recorder, notes = expect(tape, Tape, "tape")._recording
    if recorder is not layer:
        raise ValueError("tape: holds no forward pass of this layer")
    return notes
