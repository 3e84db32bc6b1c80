"""Requests from any thread, decoded together."""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from . import _structs as c
from ._arrays import ArrayLike
from ._claims import claimed, pinned
from ._context import new_context
from ._errors import check
from ._handle import Pointer
from ._hypothesis import Hypothesis, new_results, read_results
from ._library import lib, text_library
from ._marshal import TENSOR, bytes_at, options, real, sized, view
from ._request import Request, TranslateOptions
from ._runnable import Runnable
from ._text_results import TextResults, check_text
from ._translator import encoded

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Waiting(NamedTuple):
    future: Future[Any]
    read: Callable[[int, int], list[Hypothesis]]  # Takes the status, and owns the results.
    is_best_alone: bool
    on_part: Callable[[str], object] | None


# The callbacks find their request by its key. They are the module's, and so outlive every engine.
_waiting: dict[int, _Waiting] = {}
_keys = itertools.count(1)


def _settle(key: int, status: int, results: int) -> None:
    future, read, is_best_alone, _ = _waiting.pop(key)
    try:
        found = read(status, results)
        settle = functools.partial(future.set_result, found[0] if is_best_alone else found)
    except Exception as error:
        settle = functools.partial(future.set_exception, error)
    # A future counts as running only now, since one that runs cannot be cancelled.
    if future.set_running_or_notify_cancel():
        settle()


def _pass_on(key: int, item: int, text: int, size: int) -> int:
    if size and (on_part := _waiting[key].on_part):
        on_part(bytes_at(text, size).decode())
    return 0


_done = type(c.Request().done)(_settle)
_part = type(c.TextOptions().stream)(_pass_on)


class Engine:
    """Decodes requests together as they come, from any thread. Each gets a future.

    A future's `cancel` ends its request even if that is running, and `asyncio.wrap_future` makes
    it awaitable. A thread of the engine's does the work, and runs the futures' callbacks, for as
    long as there are requests. The model cannot be changed until the engine is closed.

    Args:
        model: A `Model` or an `Ensemble`.
        max_rows: The most hypotheses that step together; 160 by default. A request has `beam`.
        max_requests: With this many running or waiting, 1024 by default, one more is refused with
            `QueueFullError`.
        max_megabytes: Requests wait while those that run need this much; 1024 by default.
    """

    def __init__(
        self,
        model: Runnable,
        *,
        max_rows: int | None = None,
        max_requests: int | None = None,
        max_megabytes: int | None = None,
    ) -> None:
        if not isinstance(model, Runnable):
            raise TypeError(f"model: must be a Model or an Ensemble, not {type(model).__name__}")
        limits = {"max_rows": max_rows, "max_requests": max_requests}
        settings = options(
            c.EngineOptions, lib.attn_engine_options_init, **limits, max_megabytes=max_megabytes
        )
        self._model, self._process = model, os.getpid()
        self._handle, self._context = Pointer(lib.attn_engine_free), new_context()._handle
        self._lock = threading.RLock()  # For the four below.
        self._futures: set[Future[Any]] = set()
        self._thread: threading.Thread | None = None
        self._is_open = True
        self._has_news = False  # Whether a request came since the last step began.
        pin = "an attn.Engine or a stream is open on it", next(_keys)
        self._unpin = weakref.finalize(self, pinned.pop, pin, None)

        def create(handle: Pointer) -> None:
            check(lib.attn_engine_create(handle, settings, self._handle))
            pinned[pin] = model._uses

        claimed(model._uses, (), create, model._ready())

    @overload
    def translate(
        self, source: str | ArrayLike, *, n_best: None = None, **options: Unpack[TranslateOptions]
    ) -> Future[Hypothesis]: ...

    @overload
    def translate(
        self, source: str | ArrayLike, *, n_best: int, **options: Unpack[TranslateOptions]
    ) -> Future[list[Hypothesis]]: ...

    def translate(
        self, source: str | ArrayLike, *, n_best: int | None = None, **options: Any
    ) -> Future[Any]:
        """Queue one text or one row of token ids, with the keywords of `Model.translate`.

        Bad options and a full queue are raised here, and a later failure by the future.
        """
        return self._submit(source, Request(self._model, options, TranslateOptions), n_best)

    @overload
    def generate(
        self, source: str | ArrayLike, *, n_best: None = None, **options: Unpack[TranslateOptions]
    ) -> Future[Hypothesis]: ...

    @overload
    def generate(
        self, source: str | ArrayLike, *, n_best: int, **options: Unpack[TranslateOptions]
    ) -> Future[list[Hypothesis]]: ...

    def generate(
        self, source: str | ArrayLike, *, n_best: int | None = None, **options: Any
    ) -> Future[Any]:
        """As `translate`, for `Model.generate`."""
        return self._submit(source, Request(self._model, options, TranslateOptions, True), n_best)

    def close(self, *, cancel: bool = False) -> None:
        """Take no more requests, and wait for those that are left, or `cancel` them.

        The end of a `with` block does this, and cancels if the block raised an exception.
        """
        if os.getpid() != self._process:
            return
        with self._lock:
            self._is_open, thread, futures = False, self._thread, list(self._futures)
            if thread is None:
                self._release()
        try:
            for future in futures if cancel else ():
                future.cancel()
            if thread and thread is not threading.current_thread():
                thread.join()
        except BaseException:  # Ctrl-C must not leave the program waiting for them at its exit.
            for future in futures:
                future.cancel()
            raise

    def __enter__(self) -> Engine:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self.close(cancel=kind is not None)

    def _submit(
        self,
        source: Any,
        request: Request,
        n_best: int | None,
        on_part: Callable[[str], object] | None = None,
    ) -> Future[Any]:
        if os.getpid() != self._process:
            raise RuntimeError("the engine belongs to the process that this one was forked from")
        key, number, future = next(_keys), ctypes.c_int64(), Future[Any]()
        prepare = _for_text if request.is_text(source) else _for_ids
        submit, read = prepare(request, source, 1 if n_best is None else n_best, key, bool(on_part))
        with self._lock:
            if not self._is_open:
                raise RuntimeError("the engine is closed")
            try:
                _waiting[key] = _Waiting(future, read, n_best is None, on_part)
                submit(self._handle, number)
            finally:
                if number.value:
                    self._futures.add(future)
                    future.add_done_callback(functools.partial(self._forget, number.value))
                    self._start()
                else:
                    _waiting.pop(key, None)
        return future

    def _forget(self, number: int, future: Future[Any]) -> None:
        with self._lock:
            self._futures.discard(future)
            if future.cancelled() and self._thread:
                lib.attn_engine_cancel(self._handle, number)

    def _start(self) -> None:
        self._has_news = True
        if self._thread is None:
            thread = threading.Thread(target=self._serve, name="attn.Engine", daemon=False)
            thread.start()
            self._thread = thread

    def _serve(self) -> None:
        pending = ctypes.c_int32()
        while True:
            with self._lock:
                if self._thread is not threading.current_thread():
                    return  # Ctrl-C struck while this one was being started.
                if not (pending.value or self._has_news):
                    self._thread = None
                    if not self._is_open:
                        self._release()
                    return
                self._has_news = False
            check(lib.attn_engine_step(self._context, self._handle, 0, pending))

    def _release(self) -> None:
        """Free the memory and the workers now: a future that is kept keeps its engine."""
        self._handle = self._context = Pointer(id)
        self._unpin()

    def __repr__(self) -> str:
        return f"<attn.Engine requests={len(self._futures)}{' closed' * (not self._is_open)}>"


_Prepared = tuple[Callable[[Pointer, Any], None], Callable[[int, int], list[Hypothesis]]]


def _for_text(request: Request, source: str, n_best: int, key: int, streams: bool) -> _Prepared:
    """Return the function that submits a request, and the one that reads its results."""
    (prefix,), translator = request.prefixes(1), request.model._translator("source")
    settings = request.text_search(n_best, None if isinstance(prefix, str | None) else [prefix])
    settings.timeout = real(request.timeout or 0, "timeout")
    if streams:
        settings.stream, settings.user = _part, key
    args = sized(c.TextRequest)
    args.options, args.done, args.user = ctypes.pointer(settings), _done, key
    args.source, args.source_size = _sized_text(source, "source")
    if isinstance(prefix, str):
        args.target, args.target_size = _sized_text(prefix, "prefixes")

    def submit(engine: Pointer, number: Any) -> None:
        check_text(text_library().attn_text_submit(engine, translator.handle, args, number))

    def read(status: int, address: int) -> list[Hypothesis]:
        check_text(status)
        results = TextResults()
        results.handle.value = address
        return list(map(request.model._spell, results.hypotheses(0, source, request.has_weights)))

    return submit, read


def _for_ids(request: Request, source: Any, n_best: int, key: int, streams: bool) -> _Prepared:
    """As `_for_text`."""
    row, args = request.source_row(source, "source"), sized(c.Request)
    args.source, args.done, args.user = TENSOR(view(row.tokens, "source")), _done, key
    args.search = ctypes.pointer(request.id_search(n_best, request.prefixes(1)))
    args.timeout = real(request.timeout or 0, "timeout")

    def read(status: int, address: int) -> list[Hypothesis]:
        check(status)
        results = new_results()
        results.value = address
        return request.finish(read_results(results)[0], row)

    return lambda engine, number: check(lib.attn_engine_submit(engine, args, number)), read


def _sized_text(text: str, name: str) -> tuple[ctypes.c_void_p, int]:
    data = encoded(text, name)
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p), len(data)
