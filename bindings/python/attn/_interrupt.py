"""Signals during a call: the functions that the main thread's context asks whether to stop.

Python runs signal handlers only between the main thread's bytecodes, and ctypes discards what a
callback raises. So a callback must either run no bytecode, or all of it inside a `try`.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from operator import is_, methodcaller
from typing import TypeVar

from ._handle import Pointer
from ._library import lib

Result = TypeVar("Result")

_Interrupt = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)
_take_sigint = ctypes.PYFUNCTYPE(ctypes.c_int)(("PyOS_InterruptOccurred", ctypes.pythonapi))


def _where(conditions: Iterator[object], function: Callable[[], object]) -> Iterator[object]:
    """Yield `function() if condition else 0` for each condition, by C functions alone."""
    return map(methodcaller("__call__"), map((int, function).__getitem__, map(bool, conditions)))


_handlers = map(_signal.getsignal, repeat(_signal.SIGINT))
_pressed = _where(map(is_, _handlers, repeat(_signal.default_int_handler)), _take_sigint)
# Taking the signal was the only way to see it. Put back, it is raised when the call has returned.
_put_back = _where(_pressed, _thread.interrupt_main)

#: Stops a call if Ctrl-C is going to raise KeyboardInterrupt. No handler runs inside the call,
#: where it could find an object half changed.
ctrl_c = _Interrupt(partial(next, map(is_, _put_back, repeat(None))))


def running_handlers(context: Pointer, work: Callable[[Pointer], Result]) -> Result:
    """Do `work`, and let signal handlers run inside its calls. What one raises ends it."""
    raised: list[BaseException] = []

    def stops() -> Iterator[bool]:
        try:
            for never in repeat(False):  # noqa: UP028  `yield from` would run no handler.
                yield never
        except GeneratorExit:
            raise
        except BaseException as error:
            raised.append(error)
        yield from repeat(True)

    next(answers := stops())  # From now on it resumes inside its `try`.
    interrupt = _Interrupt(partial(next, answers))
    try:
        lib.attn_context_set_interrupt(context, interrupt, None)
        return work(context)
    finally:
        lib.attn_context_set_interrupt(context, ctrl_c, None)
        if raised:
            raise raised.pop() from None
