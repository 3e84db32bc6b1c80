"""Each thread's context, and the calls that run on it."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Literal, TypeAlias, TypeVar

from . import _structs as c
from ._arrays import ArrayLike, Floats, floats, output
from ._claims import Pointers, claimed, pinned
from ._errors import check
from ._handle import Handle, Pointer
from ._interrupt import ctrl_c, running_handlers
from ._library import lib
from ._marshal import choice, options, real, view

GemmMode: TypeAlias = Literal["auto", "blas", "deterministic"]
Result = TypeVar("Result")


def _is_main_thread() -> bool:
    """Only that one gets signals."""
    return threading.current_thread() is threading.main_thread()


class Context(Handle):
    """The worker threads and scratch memory that serve one Python thread's calls.

    Get it from `current_context`.
    """

    def __init__(self, threads: int, gemm_mode: GemmMode) -> None:
        choice(gemm_mode, "mode", c.GEMM_MODE)
        self._options = options(
            c.ContextOptions, lib.attn_context_options_init, threads=threads, gemm_mode=gemm_mode
        )
        self._gemm_mode = gemm_mode
        self._cancelled = False
        self._handle  # noqa: B018  Bad options are refused now.

    @functools.cached_property
    def _handle(self) -> Pointer:  # type: ignore[override]
        """Made anew after `_stop_workers`."""
        handle = Pointer(lib.attn_context_free)
        check(lib.attn_context_create(self._options, handle))
        if _is_main_thread():
            lib.attn_context_set_interrupt(handle, ctrl_c, None)
        return handle

    @property
    def threads(self) -> int:
        """The number of threads that a call may use."""
        return int(lib.attn_context_threads(self._handle))

    @property
    def gemm_mode(self) -> GemmMode:
        """Where matrix products run; see `set_gemm_mode`."""
        return self._gemm_mode

    @property
    def isa(self) -> str:
        """The instruction set in use: "baseline", "avx2" or "avx512"."""
        return str(lib.attn_context_isa(self._handle).decode())

    @property
    def blas(self) -> str:
        """A description of the BLAS in use."""
        return str(lib.attn_context_blas(self._handle).decode(errors="replace"))

    @property
    def has_bfloat16(self) -> bool:
        """Whether the processor multiplies bfloat16 faster than float32."""
        return bool(lib.attn_context_has_bfloat16(self._handle))

    def cancel(self) -> None:
        """From any thread, end the running call and all until `resume` with CancelledError."""
        self._cancelled = True
        lib.attn_context_cancel(self._handle)

    def resume(self) -> None:
        """Undo `cancel`."""
        lib.attn_context_resume(self._handle)
        self._cancelled = False

    def __repr__(self) -> str:
        return (
            f"<attn.Context threads={self.threads} gemm_mode={self.gemm_mode!r} "
            f"isa={self.isa!r} blas={self.blas!r}>"
        )


class _Settings:
    """Replacing the settings drops every thread's context, each as soon as it is idle."""

    def __init__(self, threads: int, gemm_mode: GemmMode) -> None:
        self.threads = threads
        self.gemm_mode = gemm_mode
        self.local = threading.local()

    def new_context(self) -> Context:
        self.local.context = context = Context(self.threads, self.gemm_mode)
        return context


_settings = _Settings(0, "auto")


def _configure(threads: int, gemm_mode: GemmMode) -> None:
    global _settings
    settings = _Settings(threads, gemm_mode)
    settings.new_context()  # Bad values are refused before they are in force.
    _settings = settings


def current_context() -> Context:
    """Return the calling thread's context. It serves until the threads or GEMM mode are set."""
    return getattr(_settings.local, "context", None) or _settings.new_context()


def new_context() -> Context:
    """Return a context that belongs to no thread, with the settings now in force."""
    context = Context(_settings.threads, _settings.gemm_mode)
    lib.attn_context_set_interrupt(context._handle, type(ctrl_c)(), None)
    return context


def _stop_workers() -> None:
    """Let a program that started no thread fork with none: Python warns if there are others."""
    context = getattr(_settings.local, "context", None)
    if context is not None and not context._cancelled and threading.active_count() == 1:
        vars(context).pop("_handle", None)


os.register_at_fork(before=_stop_workers)


def set_num_threads(n: int) -> None:
    """Set how many threads each call may use, in every Python thread.

    0, the default, is as many as the process has CPUs, by its affinity and its cgroup's quota.
    """
    _configure(n, _settings.gemm_mode)


def get_num_threads() -> int:
    """Return how many threads each call may use."""
    return current_context().threads


def set_gemm_mode(mode: GemmMode) -> None:
    """Set where matrix products run, in every Python thread.

    "auto", the default, picks the faster of the BLAS and libattn's kernels. "blas" sends every
    product to the BLAS. "deterministic" gives the same bits whatever the thread count, and in
    inference whatever the batch and its padding.
    """
    _configure(_settings.threads, mode)


def get_gemm_mode() -> GemmMode:
    """Return where matrix products run."""
    return _settings.gemm_mode


def run(reads: Pointers, writes: Pointers, function: Callable[..., int], *args: object) -> None:
    """Call a function that takes a context first, and raise its failure."""
    context = current_context()._handle
    if reads or writes:
        check(claimed(reads, writes, function, context, *args))
    else:
        check(function(context, *args))


def run_long(reads: Pointers, timeout: float | None, work: Callable[[Pointer], Result]) -> Result:
    """Give `work` a context for any number of calls that only read, within one time limit.

    They may last for hours, so signal handlers run inside them, and get a context of their own.
    """
    context, local = current_context(), _settings.local
    handle, pin = context._handle, ("a signal handler is inside a call on it", id(context))

    def with_handlers() -> Result:
        try:
            pinned[pin] = reads
            return running_handlers(handle, work)
        finally:
            pinned.pop(pin, None)

    try:
        local.context = None
        check(lib.attn_context_set_deadline(handle, real(timeout or 0, "timeout")))
        if _is_main_thread():
            return claimed(reads, (), with_handlers)
        return claimed(reads, (), work, handle)
    finally:
        lib.attn_context_set_deadline(handle, 0)
        local.context = context


def gemm(
    a: ArrayLike, b: ArrayLike, *, alpha: float = 1.0, beta: float = 0.0, out: ArrayLike = None
) -> Floats:
    """Return `alpha * a @ b + beta * out` for matrices, in `out` if it is given."""
    left, right = floats(a, "a"), floats(b, "b")
    if out is None and beta:
        raise ValueError("beta: must be 0 without out")
    result = output(out, left.shape[:1] + right.shape[-1:])
    args = real(alpha, "alpha"), view(left, "a"), view(right, "b"), real(beta, "beta")
    run((), (), lib.attn_gemm, *args, view(result, "out"))
    return result
