"""Linear layers and embeddings."""

from typing import Any, Literal, TypeAlias

from . import _structs as c
from ._arrays import ArrayLike, Floats, empty, floats, integers, output
from ._context import ELEMENT, run
from ._errors import check
from ._gradients import Gradients, added_to
from ._handle import Pointer, expect
from ._library import lib
from ._marshal import flags, options, view
from ._module import Module
from ._replay import Call
from ._tape import Tape, notes_on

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
        return self._replays.call(self._describe, self._uses, (), (x,), out, tape)[0]

    def _describe(self, x: ArrayLike, out: ArrayLike, tape: int | None) -> Call:
        given = floats(x, "input")
        y = output(out, (*given.shape[:-1], self._output_dim))
        args = self._ready(), view(given, "input"), view(y, "out"), tape
        cost = given.size * self._output_dim + ELEMENT * (given.size + y.size)
        return Call(lib.attn_linear_forward, args, [y], cost, (self, (given.shape, cost)))

    def backward(
        self, tape: Tape, output_gradient: ArrayLike, *, gradients: Gradients | None = None
    ) -> Floats:
        """Return the gradient of the recorded input, and add the parameters' to `gradients`."""
        shape, cost = notes_on(tape, self)
        result = empty(shape)
        given = view(floats(output_gradient, "output_gradient"), "output_gradient")
        sums, writes = added_to(gradients)
        args = self._handle, tape._handle, given, view(result, "input_gradient"), sums
        reads = (*self._uses, tape._handle)
        run(2 * cost, reads, writes, lib.attn_linear_backward, *args)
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
        return self._replays.call(self._describe, self._uses, (), (tokens,), out)[0]

    def _describe(self, tokens: ArrayLike, out: ArrayLike, tape: None) -> Call:
        ids = integers(tokens, "tokens")
        y = output(out, (*ids.shape, self._dim))
        args = self._ready(), view(ids, "tokens"), view(y, "out")
        return Call(lib.attn_embedding_forward, args, [y], ELEMENT * y.size)

    def backward(
        self, tokens: ArrayLike, output_gradient: ArrayLike, *, gradients: Gradients
    ) -> None:
        """Add `output_gradient` [..., dim] to the rows of `gradients` that `tokens` name."""
        ids, given = integers(tokens, "tokens"), floats(output_gradient, "output_gradient")
        sums = expect(gradients, Gradients, "gradients")._handle
        args = self._ready(), view(ids, "tokens"), view(given, "output_gradient"), sums
        run(ELEMENT * given.size, self._uses, (sums,), lib.attn_embedding_backward, *args)
