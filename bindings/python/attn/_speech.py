"""What a speech model does with recordings."""

import contextlib
import ctypes
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _structs as c
from ._arrays import ArrayLike, Floats
from ._audio import parts_of_array, parts_of_file
from ._context import run_long
from ._handle import Pointer
from ._interrupt import ctrl_c
from ._library import lib, text_library
from ._marshal import bytes_at, c_string, flags, integer, real, sized
from ._runnable import Runnable
from ._text_results import check_text


@dataclass(frozen=True)
class Word:
    """A word with its punctuation, and when it is said, in seconds."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Segment:
    """A sentence or so, and when it is said, in seconds. It has words if they were asked for."""

    start: float
    end: float
    text: str
    words: list[Word]


@dataclass(frozen=True)
class Transcript:
    """What a recording says. Its language is that of most of the text, or else the one given."""

    text: str
    language: str | None
    segments: list[Segment]


class Transcribing(Runnable):
    """The method of a model that hears."""

    def transcribe(
        self,
        audio: "str | os.PathLike[str] | ArrayLike",
        *,
        language: str | None = None,
        translate: bool = False,
        words: bool = False,
        beam: int = 5,
        prompt: str | None = None,
        rate: float | None = None,
        timeout: float | None = None,
    ) -> Transcript:
        """Write down the speech in a recording of any length, with Whisper.

        Args:
            audio: A file's path, which needs the modules soundfile and soxr. Or samples: floats
                from -1 to 1, or int16. Channels, on either axis, are averaged.
            language: The code of what is spoken, such as "en". By default it is found.
            translate: Whether to write English, whatever is spoken.
            words: Whether to give each word's times too.
            beam: How many hypotheses to keep; 1 is greedy search.
            prompt: Text that shows how to spell names and terms.
            rate: The samples to a second of an array. Any but 16,000, the default, needs soxr.
            timeout: The seconds after which the call ends with CancelledError.
        """
        request = sized(c.SpeechRequest)
        request.flags = flags(c.SPEECH_FLAGS, translate=translate, words=words)
        request.beam = integer(beam, "beam")
        if request.beam < 1:
            raise ValueError(f"beam: {beam}, but must be at least 1")
        request.language = None if language is None else c_string(language, "language")
        request.prompt = None if prompt is None else c_string(prompt, "prompt")
        model = self._ready()
        transcriber = self._assets._derive("transcriber", lambda: _new_transcriber(model))
        with _parts_of(audio, rate) as parts:
            call = _Call(transcriber, request, parts)
            run_long(self._uses, timeout, call.run)
        spoken = max(call.languages, key=call.languages.__getitem__, default=language)
        return Transcript("".join(call.texts), spoken, call.segments)


def _new_transcriber(model: Pointer) -> Pointer:
    handle = Pointer(text_library().attn_transcriber_free)
    check_text(text_library().attn_transcriber_create(model, handle))
    return handle


def _parts_of(
    audio: Any, rate: float | None
) -> contextlib.AbstractContextManager[Iterator[Floats]]:
    if not isinstance(audio, str | os.PathLike):
        rate = c.SPEECH_RATE if rate is None else real(rate, "rate")
        return contextlib.nullcontext(parts_of_array(audio, rate))
    if rate is not None:
        raise ValueError("rate: is for an array, as a file has its own")
    return parts_of_file(audio)


class _Call:
    """Feeds one request, and gathers its segments."""

    def __init__(self, transcriber: Pointer, request: c.SpeechRequest, parts: Iterator[Floats]):
        self.segments: list[Segment] = []
        self.texts: list[str] = []
        self.languages: Counter[str] = Counter()  # Each with its bytes of text.
        self._transcriber, self._request = transcriber, request
        self._parts, self._part = parts, np.zeros(0, np.float32)
        self._raised: list[BaseException] = []

    def run(self, context: Pointer) -> None:
        """Ctrl-C would be lost if it struck a callback, so those never run on the main thread."""
        if threading.current_thread() is not threading.main_thread():
            self._transcribe(context)
            return
        is_over = threading.Event()
        interrupt = type(ctrl_c)(lambda _: is_over.is_set())
        lib.attn_context_set_interrupt(context, interrupt, None)  # run_long() undoes this.
        with ThreadPoolExecutor(1, "attn.transcribe") as worker:
            try:
                worker.submit(self._transcribe, context).result()
            finally:
                is_over.set()

    def _transcribe(self, context: Pointer) -> None:
        request = type(self._request).from_buffer_copy(self._request)
        request.read = type(request.read)(self._guarded(self._read))
        request.segment = type(request.segment)(self._guarded(self._take))
        status = text_library().attn_speech_transcribe(context, self._transcriber, request)
        if self._raised:
            raise self._raised.pop()
        check_text(status)

    def _guarded(self, callback: Callable[..., int]) -> Callable[..., int]:
        def guarded(_user: object, *args: Any) -> int:
            try:
                return callback(*args)
            except BaseException as error:
                self._raised.append(error)
                return -1

        return guarded

    def _read(self, address: int, room: int) -> int:
        if not len(self._part):
            self._part = next(filter(len, self._parts), self._part)
        given, self._part = self._part[:room], self._part[room:]
        ctypes.memmove(address, given.tobytes(), given.nbytes)
        return len(given)

    def _take(self, address: Any) -> int:
        found = ctypes.cast(address, ctypes.POINTER(c.Segment)).contents
        text = bytes_at(found.text, found.text_size)
        spans = ctypes.cast(found.words, ctypes.POINTER(ctypes.c_int32))
        times = ctypes.cast(found.word_times, ctypes.POINTER(ctypes.c_double))
        words = [
            Word(times[i], times[i + 1], text[spans[i] : spans[i + 1]].decode())
            for i in range(0, 2 * found.word_count, 2)
        ]
        self.segments.append(Segment(found.start, found.end, text.decode(), words))
        self.texts.append((found.separator + text).decode())
        self.languages[found.language.decode()] += len(text)
        return 0
