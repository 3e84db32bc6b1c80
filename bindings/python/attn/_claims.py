"""Turn-taking between threads: many may read a handle, or one may write it.

Each call queues a claim on all the handles it uses, and waits for the earlier claims that conflict
with it. First come is first served, so nobody starves and there is no order of locks to get wrong.
"""

import os
from _thread import LockType, allocate_lock, get_ident
from collections.abc import Callable
from typing import TypeAlias, TypeVar

from ._handle import Pointer

Pointers: TypeAlias = tuple[Pointer, ...]
_Claim: TypeAlias = tuple[int, Pointers, Pointers]  # A thread, what it reads, what it writes.
Result = TypeVar("Result")

# In order of arrival. A claim's lock is held until the claim ends.
_queue: dict[LockType, _Claim] = {}
#: What nothing may change now, by the reason. It is in use for longer than a writer could wait:
#: by an open engine, or by the call that the writer, a signal handler, has interrupted.
pinned: dict[tuple[str, int], Pointers] = {}
os.register_at_fork(after_in_child=_queue.clear)
os.register_at_fork(after_in_child=pinned.clear)


def claimed(
    reads: Pointers, writes: Pointers, function: Callable[..., Result], *args: object
) -> Result:
    """Call `function` once no other thread writes `reads`, or uses `writes`."""
    # This is no context manager, as Ctrl-C can strike inside one that is written in Python.
    lock = allocate_lock()
    with lock:
        try:
            _queue[lock] = claim = (get_ident(), reads, writes)
            if len(_queue) > 1:
                _await_turn(claim)
            if writes and pinned:
                _refuse_pinned(writes)
            return function(*args)
        finally:
            _queue.pop(lock, None)


def _refuse_pinned(writes: Pointers) -> None:
    for (reason, _), handles in pinned.copy().items():
        if any(written is handle for written in writes for handle in handles):
            raise RuntimeError(f"the model cannot be changed while {reason}")


def _conflict(first: _Claim, second: _Claim) -> bool:
    return any(
        written is used
        for writer, user in ((first, second), (second, first))
        for written in writer[2]
        for used in user[1] + user[2]
    )


def _await_turn(claim: _Claim) -> None:
    # A signal handler may run inside its thread's claim. Neither that one nor those that wait
    # for it can end before the handler does.
    suspended: list[_Claim] = []
    for lock, earlier in _queue.copy().items():
        if earlier is claim:
            return
        if earlier[0] == claim[0] or any(_conflict(earlier, other) for other in suspended):
            suspended.append(earlier)
        elif (earlier[2] or claim[2]) and _conflict(earlier, claim):
            with lock:
                pass
