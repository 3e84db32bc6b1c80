"""Statuses as exceptions."""

import errno
import os
from collections.abc import Callable

from ._library import lib
from ._structs import STATUS_CODE


class BadFileError(ValueError):
    """A file is damaged, or is not of the expected kind."""


class StaleError(RuntimeError):
    """A memory, state or tape is older than its layer's parameters."""


class CancelledError(RuntimeError):
    """The call was ended by `Context.cancel`, or by its timeout."""


class QueueFullError(RuntimeError):
    """An engine has as many requests as it takes. The same request may succeed later."""


class NotFiniteError(FloatingPointError):
    """A weight, a model's scores, a loss or a gradient was infinite or NaN. Nothing was updated."""


EXCEPTIONS: dict[int, type[Exception]] = {
    STATUS_CODE.index(name): kind
    for name, kind in (
        ("invalid_argument", ValueError),
        ("unsupported", NotImplementedError),
        ("out_of_memory", MemoryError),
        ("io_error", OSError),
        ("bad_file", BadFileError),
        ("stale", StaleError),
        ("cancelled", CancelledError),
        ("not_finite", NotFiniteError),
        ("queue_full", QueueFullError),
    )
}


def check(status: int, last_error: Callable[[], bytes] = lib.attn_last_error) -> None:
    """Raise the exception for a failed call, which must be this thread's last."""
    if not status:
        return
    message = (last_error() or lib.attn_status_name(status)).decode(errors="replace")
    kind = EXCEPTIONS.get(status, RuntimeError)
    if kind is OSError:
        # The message ends with the system's reason, whose code picks FileNotFoundError and such.
        for code in errno.errorcode:
            if message.endswith(": " + os.strerror(code)):
                raise OSError(code, message)
    raise kind(message)
