"""Ctrl-C during a long call.

Python runs signal handlers only between the main thread's bytecodes, but it also writes each
signal's number to a wakeup descriptor at once. During a long call that descriptor is a pipe, whose
reader cancels the call. The call then returns, and Python raises KeyboardInterrupt as usual.
"""

import contextlib
import os
import select
import signal
import threading
from collections.abc import Callable

from ._handle import Pointer
from ._library import lib


class _Watcher:
    """A thread that sleeps until a signal arrives during a watched call."""

    def __init__(self) -> None:
        self.context: Pointer | None = None
        self._cancelled = False
        self._displaced = -1  # The program's own wakeup descriptor, such as asyncio's.
        self._lock = threading.Lock()
        self._reader, self._writer = os.pipe()
        os.set_blocking(self._reader, False)
        os.set_blocking(self._writer, False)
        threading.Thread(target=self._serve, name="attn Ctrl-C", daemon=True).start()

    def watch(self, function: Callable[..., int], context: Pointer, *args: object) -> int:
        try:
            self.context = context
            self._displaced = signal.set_wakeup_fd(self._writer)
            return function(context, *args)
        finally:
            try:
                signal.set_wakeup_fd(self._displaced)
            finally:
                self._stand_down(context)

    def close(self) -> None:
        if self.context is not None:
            signal.set_wakeup_fd(self._displaced)
        os.close(self._reader)
        os.close(self._writer)

    def _stand_down(self, context: Pointer) -> None:
        with self._lock:
            self.context = None
            if self._cancelled:
                lib.attn_context_resume(context)
                self._cancelled = False
            self._relay()  # A signal left in the pipe would cancel the next call.

    def _serve(self) -> None:
        poller = select.poll()
        poller.register(self._reader, select.POLLIN)
        while poller.poll()[0][1] == select.POLLIN:
            with self._lock:
                if signal.SIGINT in self._relay() and self.context is not None:
                    self._cancelled = True
                    lib.attn_context_cancel(self.context)

    def _relay(self) -> bytes:
        """Take the signals from the pipe, and pass them on to the program's own descriptor."""
        signals = b""
        with contextlib.suppress(OSError):
            signals = os.read(self._reader, 4096)
            if self._displaced >= 0:
                os.write(self._displaced, signals)
        return signals


_watchers: list[_Watcher] = []  # One, from the first long call on.


def _forget_watcher() -> None:
    while _watchers:
        _watchers.pop().close()


os.register_at_fork(after_in_child=_forget_watcher)


def interruptible(function: Callable[..., int], context: Pointer, *args: object) -> int:
    """Call `function`, and cancel it if Ctrl-C is going to raise KeyboardInterrupt here."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        return function(context, *args)
    if not _watchers:
        _watchers.append(_Watcher())
    if _watchers[0].context is not None:  # This is a signal handler, inside a watched call.
        return function(context, *args)
    return _watchers[0].watch(function, context, *args)
