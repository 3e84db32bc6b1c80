"""Linear layers and embeddings."""

from typing import Any, Literal, TypeAlias

from . import _structs as c
from ._arrays import ArrayLike, Floats, empty, floats, integers, writable
from ._backward import Gradients, Tape, notes_on, written
from ._context import run
from ._errors import check
from ._handle import Pointer, expect
from ._library import lib
from ._marshal import flags, options, view
from ._module import Module

Activation: TypeAlias = Literal["none", "tanh", "relu", "maxout"]


class Linear(Module):
    """y = activation(weight @ x + bias), with the parameters of `torch.nn.Linear`.

    Under "maxout" there are twice `output_dim` units t, and y[j] = max(t[j], t[j + output_dim]).
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        *,
        bias: bool = True,
        activation: Activation = "none",
        seed: int | None = None,
    ) -> None:
        self._setup(locals())

    def _create(self, config: dict[str, Any]) -> None:
        config["flags"] = flags(c.LINEAR_FLAGS, no_bias=not config.pop("bias"))
        settings = options(c.LinearOptions, lib.attn_linear_options_init, **config)
        handle = Pointer(lib.attn_linear_free)
        check(lib.attn_linear_create(settings, handle))
        self._adopt(handle, lib.attn_linear_parameters)
        self._output_dim: int = settings.output_dim

    def __call__(self, x: ArrayLike, *, out: ArrayLike = None, tape: Tape | None = None) -> Floats:
        """Map `x` [..., input_dim] to [..., output_dim]."""
        plain = out is None and tape is None
        if plain and (again := self._replays.run(self._uses, (), None, (x,))):
            return again[0]
        given = floats(x, "input")
        y = empty((*given.shape[:-1], self._output_dim)) if out is None else writable(out, "out")
        recorder, writes = written(tape, Tape, "tape")
        tensors = view(given, "input"), view(y, "out")
        call = lib.attn_linear_forward, self._ready(), *tensors, recorder
        run(cost := given.size * self._output_dim, self._uses, writes, *call)
        if tape is not None:
            tape._recording = self, given.shape
        elif plain:
            self._replays.record(cost, None, (x,), (y,), tensors, call)
        return y

    def backward(
        self, tape: Tape, output_gradient: ArrayLike, *, gradients: Gradients | None = None
    ) -> Floats:
        """Return the gradient of the recorded input, and add the parameters' to `gradients`."""
        result = empty(notes_on(tape, self))
        given = view(floats(output_gradient, "output_gradient"), "output_gradient")
        sums, writes = written(gradients, Gradients, "gradients")
        args = self._handle, tape._handle, given, view(result, "input_gradient"), sums
        reads = (*self._uses, tape._handle)
        run(result.size * self._output_dim, reads, writes, lib.attn_linear_backward, *args)
        return result


class Embedding(Module):
    """A vector for each token id, with the parameter of `torch.nn.Embedding`."""

    def __init__(self, vocabulary: int, dim: int, *, seed: int | None = None) -> None:
        self._setup(locals())

    def _create(self, config: dict[str, Any]) -> None:
        settings = options(c.EmbeddingOptions, lib.attn_embedding_options_init, **config)
        handle = Pointer(lib.attn_embedding_free)
        check(lib.attn_embedding_create(settings, handle))
        self._adopt(handle, lib.attn_embedding_parameters)
        self._dim: int = settings.dim

    def __call__(self, tokens: ArrayLike, *, out: ArrayLike = None) -> Floats:
        """Map integer `tokens` [...] to [..., dim]."""
        if out is None and (again := self._replays.run(self._uses, (), None, (tokens,))):
            return again[0]
        ids = integers(tokens, "tokens")
        y = empty((*ids.shape, self._dim)) if out is None else writable(out, "out")
        tensors = view(ids, "tokens"), view(y, "out")
        call = lib.attn_embedding_forward, self._ready(), *tensors
        run(y.size, self._uses, (), *call)
        if out is None:
            self._replays.record(y.size, None, (tokens,), (y,), tensors, call)
        return y

    def backward(
        self, tokens: ArrayLike, output_gradient: ArrayLike, *, gradients: Gradients
    ) -> None:
        """Add `output_gradient` [..., dim] to the rows of `gradients` that `tokens` name."""
        ids, given = integers(tokens, "tokens"), floats(output_gradient, "output_gradient")
        sums = expect(gradients, Gradients, "gradients")._handle
        args = self._ready(), view(ids, "tokens"), view(given, "output_gradient"), sums
        run(given.size, self._uses, (sums,), lib.attn_embedding_backward, *args)
