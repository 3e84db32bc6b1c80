"""The layers that take each position alone: linear layers, norms and embeddings."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from . import _structs as c
from ._arrays import ArrayLike, Floats, empty, floats, integers, output
from ._context import run
from ._errors import check
from ._gradients import Gradients, added_to
from ._handle import Pointer, expect
from ._library import lib
from ._marshal import flags, options, view
from ._module import Module
from ._replay import Call
from ._tape import Tape, notes_on

Activation: TypeAlias = Literal["none", "tanh", "relu", "maxout", "gelu", "gelu_tanh", "silu"]


class _Rowwise(Module):
    """Maps vectors to vectors. Such layers take the same arguments in C."""

    _forward: Callable[..., int]
    _backward: Callable[..., int]
    _output_dim: int

    def __call__(self, x: ArrayLike, *, out: ArrayLike = None, tape: Tape | None = None) -> Floats:
        """Map `x` [..., input width] to [..., output width]."""
        return self._replays.call(self._describe, self._uses, (), (x,), out, tape)[0]

    def _describe(self, x: ArrayLike, out: ArrayLike, tape: int | None) -> Call:
        given = floats(x, "input")
        y = output(out, (*given.shape[:-1], self._output_dim))
        args = self._ready(), view(given, "input"), view(y, "out"), tape
        return Call(self._forward, args, [y], (self, given.shape))

    def backward(
        self, tape: Tape, output_gradient: ArrayLike, *, gradients: Gradients | None = None
    ) -> Floats:
        """Return the gradient of the recorded input, and add the parameters' to `gradients`."""
        shape = notes_on(tape, self)
        result = empty(shape)
        given = view(floats(output_gradient, "output_gradient"), "output_gradient")
        sums, writes = added_to(gradients)
        args = self._handle, tape._handle, given, view(result, "input_gradient"), sums
        run((*self._uses, tape._handle), writes, self._backward, *args)
        return result


class Linear(_Rowwise):
    """y = activation(weight @ x + bias), with the parameters of `torch.nn.Linear`.

    Under "maxout" there are twice `output_dim` units t, and y[j] = max(t[j], t[j + output_dim]).
    So there are if it is `gated`, and y[j] = activation(t[j]) * t[j + output_dim].
    """

    _forward = lib.attn_linear_forward
    _backward = lib.attn_linear_backward

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        *,
        bias: bool = True,
        activation: Activation = "none",
        gated: bool = False,
        seed: int | None = None,
    ) -> None:
        self._setup(locals())

    def _create(self, config: dict[str, Any]) -> None:
        gated = config.pop("gated", False)  # The pickles of 1.0 lack it.
        config["flags"] = flags(c.LINEAR_FLAGS, no_bias=not config.pop("bias"), gated=gated)
        settings = options(c.LinearOptions, lib.attn_linear_options_init, **config)
        handle = Pointer(lib.attn_linear_free)
        check(lib.attn_linear_create(settings, handle))
        self._adopt(handle, lib.attn_linear_parameters)
        self._output_dim = settings.output_dim


class Norm(_Rowwise):
    """Normalisation along the last axis, as `torch.nn.LayerNorm`, or with `rms` as `RMSNorm`.

    By default the first has a bias, and the second has none.
    """

    _forward = lib.attn_norm_forward
    _backward = lib.attn_norm_backward

    def __init__(
        self, dim: int, *, rms: bool = False, bias: bool | None = None, epsilon: float = 1e-5
    ) -> None:
        self._setup(locals())

    def _create(self, config: dict[str, Any]) -> None:
        rms, bias = config.pop("rms"), config.pop("bias")
        config["flags"] = flags(c.NORM_FLAGS, rms=rms, no_bias=rms if bias is None else not bias)
        settings = options(c.NormOptions, lib.attn_norm_options_init, **config)
        handle = Pointer(lib.attn_norm_free)
        check(lib.attn_norm_create(settings, handle))
        self._adopt(handle, lib.attn_norm_parameters)
        self._output_dim = settings.dim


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
        return Call(lib.attn_embedding_forward, args, [y])

    def backward(
        self, tokens: ArrayLike, output_gradient: ArrayLike, *, gradients: Gradients
    ) -> None:
        """Add `output_gradient` [..., dim] to the rows of `gradients` that `tokens` name."""
        ids, given = integers(tokens, "tokens"), floats(output_gradient, "output_gradient")
        sums = expect(gradients, Gradients, "gradients")._handle
        args = self._ready(), view(ids, "tokens"), view(given, "output_gradient"), sums
        run(self._uses, (sums,), lib.attn_embedding_backward, *args)
