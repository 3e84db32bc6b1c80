"""Recurrent layers: cells, which take one step, and encoders, which take sequences."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from . import _structs as c
from ._arrays import (
    ArrayLike,
    Floats,
    Shape,
    empty,
    floats,
    optional_empty,
    optional_floats,
    optional_integers,
)
from ._context import run
from ._errors import check
from ._gradients import Gradients, added_to
from ._handle import Pointer
from ._library import lib
from ._marshal import choice, flags, options, packer
from ._module import Module
from ._replay import Call
from ._tape import Tape, notes_on

CellKind: TypeAlias = Literal["rnn", "rnn_relu", "gru", "gru_reset_before", "lstm"]
#: An array, or for an LSTM the pair (hidden, cell). Types cannot tell which from a cell's name.
RecurrentState: TypeAlias = Any

_forward_args = packer(c.RecurrentArgs)
_backward_args = packer(c.RecurrentBackwardArgs)


def _batched(array: "Floats | None", axis: int) -> "Floats | None":
    """Give an array the batch axis that the library expects, `axis` places from its end."""
    if array is None or array.ndim < axis:
        return array
    return array.reshape(*array.shape[:-axis], 1, *array.shape[-axis:])


def lstm_pair(state: ArrayLike, name: str) -> tuple[ArrayLike, ArrayLike]:
    if not isinstance(state, tuple | list) or len(state) != 2:
        raise ValueError(f"{name}: an LSTM's is the pair (hidden, cell)")
    return state[0], state[1]


class _Recurrent(Module):
    """Both layers take the same arguments in C. They differ in the axis of steps."""

    _step_axes: int
    _function: Callable[..., int]

    def _note_sizes(self, hidden_dim: int) -> None:
        self._lstm = self._config["cell"] == "lstm"
        self._hidden_dim = hidden_dim

    def _split(self, state: ArrayLike, name: str) -> tuple[ArrayLike, ArrayLike]:
        return lstm_pair(state, name) if self._lstm and state is not None else (state, None)

    def _output_shapes(self, rows: Shape) -> tuple[Shape | None, Shape]:
        """From the input's shape less its width, return those of any output and of a state."""
        raise NotImplementedError

    def _describe(
        self,
        given: ArrayLike,
        counts: ArrayLike,
        hidden: ArrayLike,
        cell: ArrayLike,
        out: None,
        tape: int | None,
    ) -> Call:
        x, lengths = floats(given, "input"), optional_integers(counts, "lengths")
        output_shape, state_shape = self._output_shapes(x.shape[:-1])
        shapes = output_shape, state_shape, state_shape if self._lstm else None
        outputs = tuple(map(optional_empty, shapes))
        arrays = [x, *(optional_floats(part, "state") for part in (hidden, cell)), *outputs]
        if x.ndim == self._step_axes + 1:
            arrays = list(map(_batched, arrays, (x.ndim, 1, 1, x.ndim, 1, 1)))
            lengths = None if lengths is None else lengths.reshape(-1)
        args = self._ready(), _forward_args(0, arrays[0], lengths, *arrays[1:], tape)
        present = [output for output in outputs if output is not None]
        notes = self, (x.shape, state_shape)
        return Call(self._function, args, present, notes)

    def _backward(
        self,
        function: Callable[..., int],
        tape: Tape,
        output_gradient: ArrayLike,
        state_gradient: ArrayLike,
        gradients: Gradients | None,
    ) -> tuple[Floats, RecurrentState]:
        input_shape, state_shape = notes_on(tape, self)
        x, hidden = empty(input_shape), empty(state_shape)
        cell = empty(state_shape) if self._lstm else None
        parts = self._split(state_gradient, "state_gradient")
        arrays = [
            optional_floats(output_gradient, "output_gradient"),
            *(optional_floats(part, "state_gradient") for part in parts),
            x,
            hidden,
            cell,
        ]
        if x.ndim == self._step_axes + 1:
            arrays = list(map(_batched, arrays, (x.ndim, 1, 1, x.ndim, 1, 1)))
        sums, writes = added_to(gradients)
        call = function, self._handle, tape._handle, _backward_args(0, *arrays, sums)
        run((*self._uses, tape._handle), writes, *call)
        return x, hidden if cell is None else (hidden, cell)


class Cell(_Recurrent):
    """One step of stacked recurrent cells, as `torch.nn.RNNCell`, `GRUCell` and `LSTMCell`.

    "gru" is PyTorch's GRU, and "gru_reset_before" that of Bahdanau et al. and ONNX. The parameters
    have the names of `torch.nn.GRU`; with one layer, those of `torch.nn.GRUCell` load too.
    """

    _step_axes = 0
    _function = lib.attn_cell_forward

    def __init__(
        self,
        cell: CellKind,
        input_dim: int,
        hidden_dim: int,
        *,
        layers: int = 1,
        bias: bool = True,
        seed: int | None = None,
    ) -> None:
        self._setup(locals())

    def _create(self, config: dict[str, Any]) -> None:
        choice(config["cell"], "cell", c.CELL_KIND)
        config["kind"] = config.pop("cell")
        config["flags"] = flags(c.CELL_FLAGS, no_bias=not config.pop("bias"))
        settings = options(c.CellOptions, lib.attn_cell_options_init, **config)
        handle = Pointer(lib.attn_cell_free)
        check(lib.attn_cell_create(settings, handle))
        self._adopt(handle, lib.attn_cell_parameters)
        self._note_sizes(settings.hidden_dim)
        self._stack: Shape = (settings.layers,) if settings.layers > 1 else ()

    def __call__(
        self, x: ArrayLike, state: ArrayLike = None, *, tape: Tape | None = None
    ) -> RecurrentState:
        """Return the state after a step on `x` [batch, input_dim], from `state` or from zero.

        A state is [batch, hidden_dim], or with more layers [layers, batch, hidden_dim], whose last
        is the output. An LSTM's is the pair (hidden, cell). All may leave out the batch axis.
        """
        inputs = (x, None, *self._split(state, "state"))
        results = self._replays.call(self._describe, self._uses, (), inputs, None, tape)
        return tuple(results) if self._lstm else results[0]

    def _output_shapes(self, rows: Shape) -> tuple[None, Shape]:
        return None, (*self._stack, *rows, self._hidden_dim)

    def backward(
        self, tape: Tape, state_gradient: ArrayLike, *, gradients: Gradients | None = None
    ) -> tuple[Floats, RecurrentState]:
        """Return the gradients of the recorded input and state, from that of the next state.

        The parameters' are added to `gradients`.
        """
        return self._backward(lib.attn_cell_backward, tape, None, state_gradient, gradients)


class Encoder(_Recurrent):
    """Stacked recurrent layers, as `torch.nn.RNN`, `GRU` and `LSTM` with `batch_first=True`.

    The parameters have PyTorch's names, shapes and gate order. "gru" is PyTorch's GRU, and
    "gru_reset_before" that of Bahdanau et al. and ONNX.
    """

    _step_axes = 1
    _function = lib.attn_encoder_forward

    def __init__(
        self,
        cell: CellKind,
        input_dim: int,
        hidden_dim: int,
        *,
        layers: int = 1,
        bidirectional: bool = False,
        bias: bool = True,
        seed: int | None = None,
    ) -> None:
        self._setup(locals())

    def _create(self, config: dict[str, Any]) -> None:
        both = bool(config.pop("bidirectional"))
        config["flags"] = flags(c.ENCODER_FLAGS, no_bias=not config.pop("bias"), bidirectional=both)
        settings = options(c.EncoderOptions, lib.attn_encoder_options_init, **config)
        handle = Pointer(lib.attn_encoder_free)
        check(lib.attn_encoder_create(settings, handle))
        self._adopt(handle, lib.attn_encoder_parameters)
        self._note_sizes(settings.hidden_dim)
        self._states: int = settings.layers * (1 + both)
        self._output_dim: int = settings.hidden_dim * (1 + both)

    def __call__(
        self,
        x: ArrayLike,
        lengths: ArrayLike = None,
        state: ArrayLike = None,
        *,
        tape: Tape | None = None,
    ) -> tuple[Floats, RecurrentState]:
        """Encode `x` [batch, steps, input_dim], and return the outputs and the last state.

        The outputs are [batch, steps, directions * hidden_dim], and zero past a sequence's length.
        A state is [layers * directions, batch, hidden_dim]; an LSTM's is the pair (hidden, cell).
        All may leave out the batch axis.
        """
        inputs = (x, lengths, *self._split(state, "state"))
        results = self._replays.call(self._describe, self._uses, (), inputs, None, tape)
        return results[0], tuple(results[1:]) if self._lstm else results[1]

    def _output_shapes(self, rows: Shape) -> tuple[Shape, Shape]:
        return (*rows, self._output_dim), (self._states, *rows[:-1], self._hidden_dim)

    def backward(
        self,
        tape: Tape,
        output_gradient: ArrayLike = None,
        state_gradient: ArrayLike = None,
        *,
        gradients: Gradients | None = None,
    ) -> tuple[Floats, RecurrentState]:
        """Return the gradients of the recorded input and first state.

        A gradient that is left out counts as zero. The parameters' are added to `gradients`.
        """
        function = lib.attn_encoder_backward
        return self._backward(function, tape, output_gradient, state_gradient, gradients)
