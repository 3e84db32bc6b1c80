"""A decoder's state."""

from __future__ import annotations

from . import _structs as c
from ._arrays import ArrayLike, Floats, Shape, empty, floats, integers
from ._claims import Pointers, claimed
from ._errors import check
from ._handle import Handle, Pointer, expect
from ._library import lib
from ._marshal import view
from ._memory import Memory
from ._module import Module
from ._replay import Replays


class _Part:
    """An attribute that reads as a read-only copy of a part of the state, and can be assigned."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name
        self._code = c.STATE_PART.index(name)

    def __get__(self, state: State | None, owner: type | None = None) -> Floats:
        if state is None:
            return self  # type: ignore[return-value]
        value = empty(state._shape(self._name))
        args = state._handle, self._code, view(value, self._name)
        check(claimed((*state._uses, state._handle), (), lib.attn_state_get, *args))
        value.flags.writeable = False  # Writing to the copy would look like setting the state.
        return value

    def __set__(self, state: State, value: ArrayLike) -> None:
        args = state._handle, self._code, view(floats(value, self._name), self._name)
        check(claimed(state._uses, (state._handle,), lib.attn_state_set, *args))


class State(Handle):
    """A decoder's state for a batch of rows. Get it from `Decoder.start`.

    Each part reads as a copy, and is set by assignment. One that the decoder lacks is a ValueError.
    """

    hidden = _Part("[rows, hidden_dim], or with more layers [layers, rows, hidden_dim].")
    cell = _Part("An LSTM's cell state, shaped like `hidden`.")
    context = _Part("[rows, context_dim]: the last step's context, or without attention the fixed.")
    weights = _Part("[rows, keys]: the last step's attention weights, the heads' mean.")
    weight_sum = _Part("[rows, keys]: their running sum, under the location score.")
    combined = _Part("[rows, hidden_dim]: the attentional state of the Luong wiring.")

    def __init__(self, decoder: Module, sizes: c.DecoderOptions, memory: Memory | None) -> None:
        self._decoder = decoder
        self._sizes = sizes
        self._memory = memory
        self._steps = Replays()
        self._uses: Pointers = decoder._uses + (() if memory is None else (memory._handle,))
        self._handle = Pointer(lib.attn_state_free)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return int(claimed((self._handle,), (), lib.attn_state_rows, self._handle))

    def reorder(self, parents: ArrayLike) -> None:
        """Make row i a copy of the former row `parents[i]`. The number of rows may change."""
        order = view(integers(parents, "parents"), "parents")
        check(claimed(self._uses, (self._handle,), lib.attn_state_reorder, self._handle, order))

    def copy(self) -> State:
        """Return an independent copy, over the same decoder and memory."""
        twin = State(self._decoder, self._sizes, self._memory)
        reads = (*self._uses, self._handle)
        check(claimed(reads, (), lib.attn_state_copy, self._handle, twin._handle))
        return twin

    def __copy__(self) -> State:
        return self.copy()

    def __deepcopy__(self, memo: object) -> State:
        return self.copy()

    @property
    def _keys(self) -> int:
        return 0 if self._memory is None else self._memory.length

    def _shape(self, part: str) -> Shape:
        sizes = self._sizes
        if part in ("hidden", "cell") and sizes.layers > 1:
            return sizes.layers, self.rows, sizes.hidden_dim
        widths = {"context": sizes.context_dim, "weights": self._keys, "weight_sum": self._keys}
        return self.rows, widths.get(part, sizes.hidden_dim)

    def __repr__(self) -> str:
        return f"<attn.State rows={self.rows} keys={self._keys}>"


def state_of(decoder: Module, state: object) -> State:
    checked = expect(state, State, "state")
    if checked._decoder is not decoder:
        raise ValueError("state: belongs to another decoder")
    return checked
