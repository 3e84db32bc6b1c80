"""Cells, attention and a readout, wired into a decoder."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, overload

from . import _structs as c
from ._arrays import (
    Array,
    ArrayLike,
    Floats,
    Shape,
    as_array,
    empty,
    floats,
    integers,
    optional_empty,
    optional_floats,
    optional_integers,
    output,
)
from ._attention import Attention
from ._claims import claimed
from ._context import run
from ._errors import check
from ._gradients import Gradients, added_to
from ._handle import Pointer, expect
from ._hypothesis import Hypothesis, new_results, read_results
from ._library import lib
from ._linear import Activation
from ._marshal import bit_set, flags, integer, options, packer, seed_or_random, view
from ._memory import Memory
from ._module import Module
from ._recurrent import CellKind, lstm_pair
from ._replay import Call
from ._search import SearchOptions, search_options
from ._state import State, state_of
from ._tape import Tape, notes_on

if TYPE_CHECKING:
    from typing_extensions import Unpack

Wiring: TypeAlias = Literal["bahdanau", "luong", "conditional"]

_state_args = packer(c.StateArgs)
_forward_args = packer(c.DecoderArgs)
_backward_args = packer(c.DecoderBackwardArgs)


class DecoderGradients(NamedTuple):
    """The gradients of a pass's input vectors, first state, memory's arrays and fixed context.

    What the pass did not have is None. If the keys stood for the values, `k` is the sum of both.
    """

    inputs: Floats | None
    hidden: Floats | None
    cell: Floats | None
    k: Floats | None
    v: Floats | None
    context: Floats | None


class Decoder(Module):
    """A recurrent decoder over any memory. Below, y is the input, s the state and c the context.

    Args:
        cell: The kind of cell, as for `Cell`.
        attention: A layer that takes queries of `hidden_dim`. The decoder shares it, and lists its
            parameters under "attention.". Without it the context is fixed, or there is none.
        hidden_dim: The width of s.
        vocabulary: The number of input tokens. Without it the decoder takes vectors only.
        input_dim: The width of y.
        context_dim: The width of c; by default that of the attention layer's output.
        output_dim: The number of logits; by default the vocabulary.
        layers: The number of stacked cells.
        wiring: "bahdanau" attends with s, then steps on [y; c]. "luong" steps on [y; h~], attends
            with the new s, and makes h~ = tanh(W [c; s]). "conditional" steps on y, attends, and
            steps a second cell on c.
        readout_inputs: Which of "state", "input" and "context" the readout sees; by default all,
            or h~ alone in the Luong wiring.
        readout_dim: The width of a layer before the output projection, if there is one.
        readout_activation: That layer's activation.
        context_first: Whether the cell reads [c; y] or [h~; y].
        one_hot: Whether a token is a one-hot vector, in place of an embedding.
        tie_output: Whether the embedding is the output matrix too.
        input_feeding: In the Luong wiring, whether the cell reads h~.
        combine_bias: In the Luong wiring, whether h~ has a bias.
        seed: For the first parameters; random by default.
    """

    def __init__(
        self,
        cell: CellKind,
        attention: Attention | None = None,
        *,
        hidden_dim: int,
        vocabulary: int | None = None,
        input_dim: int | None = None,
        context_dim: int | None = None,
        output_dim: int | None = None,
        layers: int = 1,
        wiring: Wiring = "bahdanau",
        readout_inputs: Iterable[Literal["state", "input", "context"]] = (),
        readout_dim: int | None = None,
        readout_activation: Activation = "maxout",
        context_first: bool = False,
        one_hot: bool = False,
        tie_output: bool = False,
        input_feeding: bool = True,
        combine_bias: bool = False,
        seed: int | None = None,
    ) -> None:
        self._setup(locals())

    def _create(self, config: dict[str, Any]) -> None:
        layer = config.pop("attention")
        self._attention = layer = None if layer is None else expect(layer, Attention, "attention")
        config["no_input_feeding"] = not config.pop("input_feeding")
        config["flags"] = flags(c.DECODER_FLAGS, **{n: config.pop(n) for n in c.DECODER_FLAGS})
        config["readout_inputs"] = bit_set(
            config["readout_inputs"], "readout_inputs", c.READOUT_INPUTS
        )
        if layer is not None and config["context_dim"] is None:
            config["context_dim"] = layer._context_dim(config["hidden_dim"])
        self._sizes = options(c.DecoderOptions, lib.attn_decoder_options_init, **config)
        shared = () if layer is None else layer._uses
        handle = Pointer(lib.attn_decoder_free)
        args = self._sizes, None if layer is None else layer._handle, handle
        check(claimed((), shared, lib.attn_decoder_create, *args))
        self._adopt(handle, lib.attn_decoder_parameters)
        self._uses += shared
        self._output_dim: int = self._sizes.output_dim or self._sizes.vocabulary

    def _draw(self, seed: int) -> None:
        if self._attention is None or not self._attention._size:
            super()._draw(seed)
            return
        # Drawing the whole table would overwrite the attention layer, which may be in use.
        self._attention._draw_if_needed()
        config = self.config
        config["attention"] = Attention(**self._attention.config)
        twin = Decoder(**config)
        twin.reset_parameters(seed=seed)
        for name, value in twin.state_dict().items():
            if not name.startswith("attention."):
                check(lib.attn_parameters_set(self._table, name.encode(), view(value, name)))

    def _mark_set(self) -> None:
        super()._mark_set()
        if self._attention is not None:
            self._attention._mark_set()

    @property
    def attention(self) -> Attention | None:
        """The attention layer, whose `prepare` makes the decoder's memories."""
        return self._attention

    def start(
        self,
        memory: Memory | None = None,
        hidden: ArrayLike = None,
        *,
        rows: int | None = None,
        items: ArrayLike = None,
        streams: ArrayLike = None,
        seed: int | None = None,
    ) -> State:
        """Return a first state. Assign to its parts to set more, such as a fixed context.

        Args:
            memory: From `attention.prepare`, on keys [items, length, width].
            hidden: The first hidden state, or for an LSTM the tuple (hidden, cell); by default 0.
            rows: By default one for each of `items`, of the memory's items, or of `hidden`.
            items: Each row's item of the memory.
            streams: An integer for each row, on which sampled attention's draws depend.
            seed: For sampled attention; random by default.
        """
        cell = None
        if isinstance(hidden, tuple) and self._config["cell"] == "lstm":
            hidden, cell = lstm_pair(hidden, "hidden")
        first = optional_floats(hidden, "hidden")
        if rows is None and items is None and first is not None and first.ndim > 1:
            rows = first.shape[-2] if memory is None else None
        state = State(
            self, self._sizes, None if memory is None else expect(memory, Memory, "memory")
        )
        args = _state_args(
            integer(rows or 0, "rows"),
            seed_or_random(seed),
            None if memory is None else memory._handle.value,
            optional_integers(items, "items"),
            optional_integers(streams, "streams"),
            first,
        )
        check(claimed(state._uses, (), lib.attn_state_create, self._ready(), args, state._handle))
        if cell is not None:
            state.cell = cell
        return state

    def step(self, state: State, input: ArrayLike, *, out: ArrayLike = None) -> Floats:
        """Advance `state` on tokens [rows] or vectors [rows, input_dim], and return the logits."""
        steps, describe = (
            state_of(self, state)._steps,
            functools.partial(self._describe_step, state),
        )
        return steps.call(describe, state._uses, (state._handle,), (input,), out)[0]

    def _describe_step(self, state: State, input: ArrayLike, out: ArrayLike, tape: None) -> Call:
        given = _tokens_or_vectors(input, "input")
        logits = output(out, (*given.shape[:1], self._output_dim))
        args = self._handle, state._handle, view(given, "input"), view(logits, "out")
        return Call(lib.attn_decoder_step, args, [logits])

    @overload
    def __call__(
        self,
        state: State,
        inputs: ArrayLike,
        lengths: ArrayLike = None,
        *,
        return_weights: Literal[False] = False,
        tape: Tape | None = None,
    ) -> Floats: ...

    @overload
    def __call__(
        self,
        state: State,
        inputs: ArrayLike,
        lengths: ArrayLike = None,
        *,
        return_weights: Literal[True],
        tape: Tape | None = None,
    ) -> tuple[Floats, Floats]: ...

    def __call__(
        self,
        state: State,
        inputs: ArrayLike,
        lengths: ArrayLike = None,
        *,
        return_weights: bool = False,
        tape: Tape | None = None,
    ) -> Floats | tuple[Floats, Floats]:
        """Run from `state`, which is not changed, over given inputs (teacher forcing).

        `inputs` are tokens [batch, steps] or vectors [batch, steps, input_dim]. Returns the logits
        [batch, steps, output_dim], and on request the weights [batch, steps, keys].
        """
        reads = (*state_of(self, state)._uses, state._handle)
        describe = functools.partial(self._describe, state, return_weights)
        outputs = self._replays.call(describe, reads, (), (inputs, lengths), None, tape)
        return (outputs[0], outputs[1]) if return_weights else outputs[0]

    def _describe(
        self,
        state: State,
        return_weights: bool,
        inputs: ArrayLike,
        lengths: ArrayLike,
        out: None,
        tape: int | None,
    ) -> Call:
        given, steps = _tokens_or_vectors(inputs, "inputs"), optional_integers(lengths, "lengths")
        logits = empty((*given.shape[:2], self._output_dim))
        weights = empty((*given.shape[:2], state._keys)) if return_weights else None
        args = _forward_args(0, state._handle.value, given, steps, logits, weights, tape)
        shapes = None if tape is None else self._gradient_shapes(state, given)
        return Call(
            lib.attn_decoder_forward,
            (self._handle, args),
            [logits] if weights is None else [logits, weights],
            notes=(self, (state._uses, shapes)),
            repeatable=False,  # Each state is another call.
        )

    def backward(
        self, tape: Tape, logits_gradient: ArrayLike, *, gradients: Gradients | None = None
    ) -> DecoderGradients:
        """Return the gradients of the recorded pass, and add the parameters' to `gradients`."""
        reads, shapes = notes_on(tape, self)
        result = DecoderGradients(*map(optional_empty, shapes))
        sums, writes = added_to(gradients)
        args = _backward_args(0, floats(logits_gradient, "logits_gradient"), *result, sums)
        call = lib.attn_decoder_backward, self._handle, tape._handle, args
        run((*reads, tape._handle), writes, *call)
        return result

    def search(
        self, state: State, *, n_best: int = 1, **options: Unpack[SearchOptions]
    ) -> list[list[Hypothesis]]:
        """Decode from `state`, which is not changed, and return each row's `n_best` hypotheses.

        The keywords are those of `SearchOptions`, and `start_id` is needed.
        """
        if options.get("start_id") is None:
            raise ValueError("start_id: must be given, as only a model has a default")
        state, results = state_of(self, state), new_results()
        settings = search_options(options, self._attention is not None, n_best=n_best)
        call = lib.attn_decoder_search, self._handle, state._handle, settings, results
        run((*state._uses, state._handle), (), *call)
        return read_results(results)

    def _gradient_shapes(self, state: State, inputs: Array) -> list[Shape | None]:
        hidden, memory = state._shape("hidden"), state._memory
        return [
            inputs.shape if inputs.dtype.kind == "f" else None,
            hidden,
            hidden if self._config["cell"] == "lstm" else None,
            *((None, None) if memory is None else memory._input_shapes()),
            state._shape("context") if memory is None and self._sizes.context_dim else None,
        ]


def _tokens_or_vectors(value: ArrayLike, name: str) -> Array:
    array = as_array(value, name)
    return integers(array, name) if array.dtype.kind in "iu" else floats(array, name)
