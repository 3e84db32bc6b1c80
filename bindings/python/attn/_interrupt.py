"""Ctrl-C during a long call.

Python runs signal handlers only between the main thread's bytecodes, but it also writes each
signal's number to a wakeup descriptor at once. During a long call that descriptor is a socket,
whose reader cancels the call. The call then returns, and Python raises KeyboardInterrupt as usual.

The reader and its socket last for one call, so nothing stays for `fork` or `closerange` to meet.
"""

import _socket
import contextlib
import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable

from ._handle import Pointer
from ._library import lib

# Python's own threads cannot start in `atexit`, and Ctrl-C can strike halfway through their start.
_libc = ctypes.CDLL(None)
_Routine = ctypes.CFUNCTYPE(None, ctypes.py_object)
# No signal has this number. The socket stays open behind it, as another thread may yet write one.
_END = b"\0"


class _Watch:
    """A thread that sleeps until a signal arrives during one call."""

    def __init__(self, context: Pointer) -> None:
        self._context = context
        self._thread = ctypes.c_void_p()
        self._displaced: list[int] = []  # The program's own wakeup descriptor, such as asyncio's.

    def run(self, function: Callable[..., int], *args: object) -> int:
        # KeyboardInterrupt may come after any call here. So each step is one C call, which also
        # records that it was made, and each undoing has a `finally` of its own.
        self._reader, writer = _socket.socketpair()
        try:
            writer.setblocking(False)
            _libc.pthread_create(ctypes.byref(self._thread), None, _serve, ctypes.py_object(self))
            if self._thread:
                self._displaced.extend(map(signal.set_wakeup_fd, [writer.fileno()]))
            return function(self._context, *args)
        finally:
            try:
                if self._displaced:
                    signal.set_wakeup_fd(self._displaced[0])
            finally:
                try:
                    writer.send(_END)
                finally:
                    try:
                        if self._thread:
                            _libc.pthread_join(self._thread, None)
                    finally:
                        list(map(_socket.socket.close, (writer, self._reader)))

    def serve(self) -> None:
        cancelled, signals = False, b""
        self._reader.setblocking(True)  # Whatever socket.setdefaulttimeout says.
        while _END not in signals:
            signals = self._reader.recv(4096) or _END
            if signal.SIGINT in signals:
                cancelled = True
                lib.attn_context_cancel(self._context)
            if passed_on := signals.replace(_END, b""):
                with contextlib.suppress(OSError):
                    os.write(self._displaced[0], passed_on)
        if cancelled:
            lib.attn_context_resume(self._context)

    def abandon(self) -> None:
        """In a forked child, whose signals are not to cancel its parent's call."""
        self._thread.value = None
        if self._displaced:
            signal.set_wakeup_fd(self._displaced.pop())


_serve = _Routine(_Watch.serve)
_running: list[_Watch] = []  # One at most.


def _after_fork() -> None:
    while _running:
        _running.pop().abandon()


os.register_at_fork(after_in_child=_after_fork)


def interruptible(function: Callable[..., int], context: Pointer, *args: object) -> int:
    """Call `function`, and cancel it if Ctrl-C is going to raise KeyboardInterrupt here."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
        or sys.is_finalizing()
        or _running  # This is a signal handler, inside a watched call.
    ):
        return function(context, *args)
    try:
        _running.append(watch := _Watch(context))
        return watch.run(function, *args)
    finally:
        _running.clear()
