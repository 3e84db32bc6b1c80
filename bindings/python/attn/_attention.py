"""The attention layer."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypedDict, overload

from . import _structs as c
from ._arrays import (
    Array,
    ArrayLike,
    Floats,
    Shape,
    bools_or_floats,
    empty,
    floats,
    integers,
    optional_empty,
    optional_floats,
    output,
)
from ._claims import Pointers
from ._context import run
from ._errors import check
from ._gradients import Gradients, added_to
from ._handle import Pointer
from ._library import lib
from ._marshal import bit_set, choice, flags, options, packer, seed_or_random
from ._memory import Memory
from ._module import Module
from ._replay import Call
from ._tape import Tape, notes_on

if TYPE_CHECKING:
    from typing_extensions import Unpack

Score: TypeAlias = Literal["scaled", "dot", "additive", "general", "location"]
Mode: TypeAlias = Literal["soft", "hard", "sample"]
Products: TypeAlias = Literal["float32", "bfloat16"]
Causal: TypeAlias = bool | Literal["top_left", "bottom_right"]
Projections: TypeAlias = bool | Iterable[Literal["query", "key", "value", "output"]]

_SCORE_PROJECTIONS = {
    "additive": ["query", "key"],
    "location": ["query", "key"],
    "general": ["key"],
}
# A call's arrays in the C struct's order: each one's name in messages, and how it is read.
_INPUTS: list[tuple[str, Callable[[ArrayLike, str], Array]]] = [
    ("queries", floats),
    ("keys", floats),
    ("values", floats),
    ("items", integers),
    ("key_lengths", integers),
    ("mask", bools_or_floats),
    ("streams", integers),
    ("history", floats),
]
_forward_args = packer(c.AttentionArgs)
_backward_args = packer(c.AttentionBackwardArgs)


class SharedOptions(TypedDict, total=False):
    """For type checkers: the keywords of both the function and the layer."""

    mask: ArrayLike
    key_lengths: ArrayLike
    causal: Causal
    seed: int | None
    out: ArrayLike


class _CallOptions(SharedOptions, total=False):
    items: ArrayLike
    streams: ArrayLike
    history: ArrayLike
    tape: Tape | None


class AttentionGradients(NamedTuple):
    """The gradients of a call's inputs.

    An input that was left out has None, and the array that stood for it gets the sum of both.
    After a call on a memory, `k` and `v` belong to the arrays that it was prepared from.
    """

    q: Floats
    k: Floats | None
    v: Floats | None
    history: Floats | None


class Attention(Module):
    """An attention layer.

    Args:
        score: "scaled" (q.k / sqrt(width)), "dot", "additive" (v.tanh(W q + U k)), "general"
            (q.W k) or "location" (additive, with a convolution over earlier weights).
        query_dim: The queries' width. A layer without parameters takes any.
        key_dim: By default `query_dim`.
        value_dim: By default `key_dim` if a projection needs it, else any.
        hidden_dim: The projected queries' width over all heads; by default `query_dim`.
        output_dim: The output projection's width; by default `query_dim`.
        heads: How many heads the widths are split into.
        key_heads: Heads of keys and values; by default `heads`, as additive scores need.
        mode: "soft", "hard" (the best key) or "sample" (a key drawn from the softmax).
        projections: Which of "query", "key", "value" and "output" to have beside those that the
            score needs, or True for all, as in `torch.nn.MultiheadAttention`.
        biases: Which projections have a bias, or True for all that there are.
        scale: Multiplies the scores, in place of the score's own factor.
        location_filters: The number of filters of the location score.
        location_window: Their width, which is odd.
        location_sum: Whether they read the running sum of the weights beside the last ones.
        precision: That of a dot-product score's products and memories, as for `attn.attention`.
            The attribute of this name, and `convert`, are about the parameters alone.
        seed: For the first parameters; random by default.
    """

    def __init__(
        self,
        score: Score = "scaled",
        *,
        query_dim: int | None = None,
        key_dim: int | None = None,
        value_dim: int | None = None,
        hidden_dim: int | None = None,
        output_dim: int | None = None,
        heads: int = 1,
        key_heads: int | None = None,
        mode: Mode = "soft",
        projections: Projections = False,
        biases: Projections = False,
        scale: float | None = None,
        location_filters: int = 32,
        location_window: int = 31,
        location_sum: bool = True,
        precision: Products = "float32",
        seed: int | None = None,
    ) -> None:
        self._setup(locals())

    def _create(self, config: dict[str, Any]) -> None:
        score, self._samples = config["score"], config["mode"] == "sample"
        choice(score, "score", [name for name in c.SCORE if name != "none"])
        config["flags"] = flags(c.ATTENTION_FLAGS, no_sum=not config.pop("location_sum"))
        every = _projection_set(c.PROJECTION, "projections", 0)
        config["projections"] = _projection_set(config["projections"], "projections", every)
        present = config["projections"] | _projection_set(_SCORE_PROJECTIONS.get(score, ()), "", 0)
        config["biases"] = _projection_set(config["biases"], "biases", present)
        settings = options(c.AttentionOptions, lib.attn_attention_options_init, **config)
        handle = Pointer(lib.attn_attention_free)
        check(lib.attn_attention_create(settings, handle))
        self._adopt(handle, lib.attn_attention_parameters)
        self._reads: Pointers = self._uses if self._size else ()
        self._heads: int = settings.heads
        self._group: int = settings.heads // (settings.key_heads or settings.heads)
        self._width = 0  # Of the output, if the parameters fix it.
        if "output.weight" in self._shapes:
            self._width = self._shapes["output.weight"][0]
        elif "value.weight" in self._shapes:
            self._width = self._shapes["value.weight"][0] * self._group

    def _context_dim(self, query_dim: int) -> int:
        """Return the output's width, taking a width that is left open to be the one before."""
        widths = (self._config[name] for name in ("value_dim", "key_dim", "query_dim"))
        return self._width or next(filter(None, widths), query_dim) * self._group

    def prepare(
        self, k: ArrayLike, v: ArrayLike = None, *, key_lengths: ArrayLike = None
    ) -> Memory:
        """Project and copy keys and values once, for many calls. Their length may be 0."""
        return Memory(self, k, v, key_lengths)

    @overload
    def __call__(
        self,
        q: ArrayLike,
        k: ArrayLike = None,
        v: ArrayLike = None,
        *,
        return_weights: Literal[False] = False,
        **options: Unpack[_CallOptions],
    ) -> Floats: ...

    @overload
    def __call__(
        self,
        q: ArrayLike,
        k: ArrayLike = None,
        v: ArrayLike = None,
        *,
        return_weights: Literal[True],
        **options: Unpack[_CallOptions],
    ) -> tuple[Floats, Floats]: ...

    def __call__(
        self,
        q: ArrayLike,
        k: ArrayLike = None,
        v: ArrayLike = None,
        *,
        mask: ArrayLike = None,
        key_lengths: ArrayLike = None,
        causal: Causal = False,
        seed: int | None = None,
        items: ArrayLike = None,
        streams: ArrayLike = None,
        history: ArrayLike = None,
        return_weights: bool = False,
        out: ArrayLike = None,
        tape: Tape | None = None,
    ) -> Floats | tuple[Floats, Floats]:
        """Attend, as `attn.attention` does. `k` may be a `Memory` from `prepare`.

        A layer with heads splits the widths itself, and its weights are [batch, heads, queries,
        keys]. These arguments are the layer's alone:

        Args:
            items: For each item of the queries, the item of the keys that it reads.
            streams: An integer for each item, on which its draws depend in place of its position.
            history: For the location score: [batch, 2, keys], the last weights and their sum.
            tape: Records the call. Leave the inputs unchanged until `backward`.
        """
        reads = self._reads
        memory = prepared = None
        if isinstance(k, Memory):
            memory, k = k, None
            reads += (memory._handle,)
            length = memory._length if return_weights else None
            prepared = memory._handle.value, memory._value_width, length
        inputs = q, k, v, items, key_lengths, mask, streams, history
        describe = functools.partial(self._describe, memory, causal, seed, return_weights, reads)
        variant = causal, return_weights, prepared
        outputs = self._replays.call(describe, reads, (), inputs, out, tape, variant)
        return (outputs[0], outputs[1]) if return_weights else outputs[0]

    def _describe(
        self,
        memory: Memory | None,
        causal: Causal,
        seed: int | None,
        return_weights: bool,
        reads: Pointers,
        *arguments: Any,
    ) -> Call:
        *inputs, out, tape = arguments
        arrays = [
            None if x is None else read(x, name)
            for x, (name, read) in zip(inputs, _INPUTS, strict=True)
        ]
        queries, keys, values, *_, past = arrays
        if queries is None:
            raise ValueError("queries: must be an array, not None")
        output_shape, weights_shape = self._measure(queries, keys, values, memory)
        result = output(out, output_shape)
        weights = empty(weights_shape) if return_weights else None
        args = _forward_args(
            int(causal) if causal in (False, True) else choice(causal, "causal", c.CAUSAL),
            seed_or_random(seed) if self._samples else 0,
            *arrays[:3],
            None if memory is None else memory._handle.value,
            *arrays[3:],
            result,
            weights,
            tape,
        )
        shapes = [None if x is None else x.shape for x in (queries, keys, values, past)]
        if memory is not None and tape is not None:
            shapes[1:3] = memory._input_shapes()
        return Call(
            lib.attn_attention_forward,
            (self._ready(), args),
            [result] if weights is None else [result, weights],
            notes=(self, (args, reads, shapes)),
            repeatable=not self._samples,
        )

    def _measure(
        self, queries: Array, keys: Array | None, values: Array | None, memory: Memory | None
    ) -> tuple[Shape, Shape]:
        """Return the shapes of the output and of the weights."""
        if memory is None:
            keys = queries if keys is None else keys
            # Arrays with too few axes are left for the library to refuse.
            length, width = keys.shape[-2:] if keys.ndim > 1 else (0, 0)
            width = values.shape[-1] if values is not None and values.ndim else width
        else:
            length, width = memory._length, memory._value_width
        rows, heads = queries.shape[:-1], (self._heads,) if self._heads > 1 else ()
        shape = (*rows, self._width or width * self._group)
        return shape, (*rows[:-1], *heads, *rows[-1:], length)

    def _remind(
        self, tape: Tape, q: Array, k: Any, v: Any, mask: Any, key_lengths: Any, causal: Causal
    ) -> None:
        """Give a tape that let go of its call's arrays equal ones, for `backward`."""
        inputs = q, k, v, None, key_lengths, mask, None, None
        call = self._describe(None, causal, 0, False, self._reads, *inputs, None, None)
        tape._recording = call.notes

    def backward(
        self,
        tape: Tape,
        output_gradient: ArrayLike,
        weights_gradient: ArrayLike = None,
        *,
        gradients: Gradients | None = None,
    ) -> AttentionGradients:
        """Return the gradients of the recorded inputs, and add the parameters' to `gradients`.

        The hard modes train straight through: the scores get the softmax's gradient.
        """
        forward, reads, shapes = notes_on(tape, self)
        result = AttentionGradients(empty(shapes[0]), *map(optional_empty, shapes[1:]))
        sums, writes = added_to(gradients)
        args = _backward_args(
            0,
            floats(output_gradient, "output_gradient"),
            optional_floats(weights_gradient, "weights_gradient"),
            *result,
            sums,
        )
        call = lib.attn_attention_backward, self._handle, tape._handle, forward, args
        run((*reads, tape._handle), writes, *call)
        return result


def _projection_set(chosen: bool | Iterable[str], name: str, every: int) -> int:
    return every * chosen if isinstance(chosen, bool) else bit_set(chosen, name, c.PROJECTION)
