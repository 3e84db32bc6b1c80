"""Keys and values made ready once."""

from ._arrays import ArrayLike, Shape, floats, integers, optional_floats, optional_integers
from ._claims import claimed
from ._context import run
from ._errors import check
from ._handle import Handle, Pointer
from ._library import lib
from ._marshal import optional_view, view
from ._module import Module


class Memory(Handle):
    """Projected copies of keys and values, for many calls of one attention layer.

    Get it from `Attention.prepare`, and pass it in place of the keys.
    """

    def __init__(self, layer: Module, k: ArrayLike, v: ArrayLike, key_lengths: ArrayLike) -> None:
        if layer._handle._free is not lib.attn_attention_free:
            raise TypeError("a Memory comes from Attention.prepare")
        keys, values = floats(k, "keys"), optional_floats(v, "values")
        lengths = optional_view(optional_integers(key_lengths, "key_lengths"), "key_lengths")
        self._layer = layer
        self._handle = Pointer(lib.attn_memory_free)
        args = (
            layer._ready(),
            view(keys, "keys"),
            optional_view(values, "values"),
            lengths,
            self._handle,
        )
        run(layer._uses, (), lib.attn_memory_create, *args)
        self._keys_shape = keys.shape
        self._values_shape = None if values is None else values.shape
        self._value_width = (self._values_shape or keys.shape)[-1]
        self._length: int = lib.attn_memory_length(self._handle)

    @property
    def items(self) -> int:
        """The number of items: the batch of the keys."""
        return int(claimed((self._handle,), (), lib.attn_memory_items, self._handle))

    @property
    def length(self) -> int:
        """The length of the key axis, with all that was appended."""
        return self._length

    def append(self, k: ArrayLike, v: ArrayLike = None, *, key_lengths: ArrayLike = None) -> None:
        """Add keys and values after each item's last, as step-by-step self-attention needs.

        They are shaped as they were for `prepare`, but for their length. `key_lengths` says how
        many each item takes. States over the memory become stale.
        """

        def append(context: Pointer, *args: object) -> int:
            try:
                return int(lib.attn_memory_append(context, self._handle, *args))
            finally:
                self._length = lib.attn_memory_length(self._handle)

        keys, values = floats(k, "keys"), optional_floats(v, "values")
        lengths = optional_view(optional_integers(key_lengths, "key_lengths"), "key_lengths")
        args = view(keys, "keys"), optional_view(values, "values"), lengths
        run(self._layer._uses, (self._handle,), append, *args)

    def reorder(self, parents: ArrayLike) -> None:
        """Make item i a copy of the former item `parents[i]`. States and tapes become stale."""
        order = view(integers(parents, "parents"), "parents")
        writes = (self._handle,)
        check(claimed(self._layer._uses, writes, lib.attn_memory_reorder, self._handle, order))

    def _input_shapes(self) -> tuple[Shape, Shape | None]:
        """Return the shapes of keys and values that would prepare the memory as it is now."""

        def current(shape: Shape) -> Shape:
            batch = (self.items, *shape[1:-2]) if len(shape) > 2 else ()
            return (*batch, self._length, shape[-1])

        return current(self._keys_shape), self._values_shape and current(self._values_shape)

    def __repr__(self) -> str:
        return f"<attn.Memory items={self.items} length={self.length}>"
