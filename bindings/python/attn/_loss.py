"""The loss and the dropout, for training an architecture of your own."""

import ctypes

from ._arrays import ArrayLike, Floats, empty, floats, integers
from ._context import run
from ._library import lib
from ._marshal import integer, real, view


def cross_entropy(
    logits: ArrayLike, targets: ArrayLike, *, label_smoothing: float = 0.0
) -> tuple[Floats, Floats]:
    """Return the loss of each row of `logits` [..., classes], and the gradient of their sum.

    `targets` [...] are class numbers. A negative one's row is ignored: both results are 0 there.
    """
    scores, classes = floats(logits, "logits"), integers(targets, "targets")
    losses, gradient = empty(scores.shape[:-1]), empty(scores.shape)
    given = (
        view(scores, "logits"),
        view(classes, "targets"),
        real(label_smoothing, "label_smoothing"),
    )
    made = view(losses, "losses"), view(gradient, "gradient")
    run((), (), lib.attn_cross_entropy, *given, *made)
    return losses, gradient


def dropout(x: ArrayLike, rate: float, *, seed: int) -> Floats:
    """Zero each element with the probability `rate`, and divide the others by 1 - rate.

    The mask follows from the seed and the shape alone, so the backward pass is the same call on
    the gradient. Use another seed at each place and step.
    """
    array = floats(x, "x")
    result = empty(array.shape)
    args = view(array, "x"), real(rate, "rate"), integer(seed, "seed", ctypes.c_uint64)
    run((), (), lib.attn_dropout, *args, view(result, "output"))
    return result
