"""Recordings as the library takes them: in parts, as floats, in one channel and at its rate."""

import contextlib
import importlib
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ._arrays import ArrayLike, Floats
from ._errors import BadFileError
from ._structs import SPEECH_RATE

_BLOCK_FRAMES = 1 << 15
_MOST_CHANNELS = 8
_UNKNOWN_SIZE = 0x7F000000  # A program that writes to a pipe gives at least this many bytes.
_UNKNOWN_FRAMES = 2**63 - 1
_LONGEST_HEADER = 1 << 13
_LONGEST_TAG = 1 << 14
_OLD_TAG = 128  # ID3v1, which follows the frames.
_REMNANT = 1 << 12  # A frame or two, which cannot be opened.


def _module(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {name}: pip install soundfile soxr") from error


def _resampled(blocks: Iterable[Floats], rate: float) -> Iterator[Floats]:
    if rate == SPEECH_RATE:
        yield from blocks
        return
    stream = _module("soxr", f"audio at {rate:g} Hz").ResampleStream(rate, SPEECH_RATE, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def parts_of_array(samples: ArrayLike, rate: float) -> Iterator[Floats]:
    """Only int16 has a scale that can be trusted: wider integers often hold 16 or 24 bits."""
    array = np.asarray(samples)
    if array.dtype.kind != "f" and array.dtype.str[1:] != "i2":
        raise TypeError(f"audio: must be a path, floats from -1 to 1, or int16, not {array.dtype}")
    if not 0 < rate < np.inf:
        raise ValueError(f"rate: {rate}, but must be above 0")
    if array.ndim not in (1, 2) or (array.ndim == 2 and min(array.shape) > _MOST_CHANNELS):
        raise ValueError(
            f"audio: shape {array.shape}, but must be one recording, of at most "
            f"{_MOST_CHANNELS} channels"
        )
    frames = array[:, None] if array.ndim == 1 else array.T if len(array) < len(array.T) else array
    scale = np.float32(1 if array.dtype.kind == "f" else 1 / 32768)
    starts = range(0, len(frames) if frames.size else 0, _BLOCK_FRAMES)
    blocks = (frames[start : start + _BLOCK_FRAMES].astype(np.float32) for start in starts)
    return _resampled((scale * block.mean(axis=1) for block in blocks), rate)


def _states_length(descriptor: int, start: int) -> bool:
    """An MP3 has its length in its first frame, after any ID3 tag. Without that, it is a guess."""
    head = os.pread(descriptor, 10, start)
    tag_size = 10 + sum(byte << 7 * i for i, byte in enumerate(reversed(head[6:])))
    frame = os.pread(descriptor, 64, start + (tag_size if head.startswith(b"ID3") else 0))
    return b"Xing" in frame or b"Info" in frame


def _more_mp3(file: Any, start: int, size: int) -> int:
    """Return where an MP3 that is read to its end goes on, or 0.

    libsndfile stops at the length that the first frame states or suggests, though files may have
    been joined, or the bit rate may fall.
    """
    if not size or file.format != "MP3" or (end := os.lseek(file.name, 0, os.SEEK_CUR)) <= start:
        return 0
    end += _OLD_TAG if os.pread(file.name, 3, end) == b"TAG" else 0
    return end if re.match(rb"ID3|\xff[\xe0-\xff]", os.pread(file.name, 3, end)) else 0


def _opened(descriptor: int) -> Any:
    """libsndfile starts at the descriptor's offset, and closes one that it fails to open."""
    file = _module("soundfile", "reading a file").SoundFile(os.dup(descriptor))
    file.seekable = lambda: False  # Else it seeks after each read, which garbles an MP3.
    return file


def _rest(file: Any, start: int) -> Any:
    """Return an MP3's frames from `start`, or None unless they have the same rate."""
    end = os.lseek(file.name, 0, os.SEEK_CUR)
    os.lseek(file.name, start, os.SEEK_SET)
    with contextlib.suppress(RuntimeError):
        if (rest := _opened(file.name)).samplerate == file.samplerate:
            return rest
        rest.close()
    os.lseek(file.name, end, os.SEEK_SET)
    return None


def _damage(file: Any, frames: int, start: int, size: int) -> str | None:
    """What is wrong with a file that is read to its end. libsndfile tells some only in its log."""
    stopped = "libsndfile reads no further; ffmpeg may"
    unread = size and size - os.lseek(file.name, 0, os.SEEK_CUR)
    # It reads only the first of an Ogg file's streams.
    if unread > _REMNANT and (file.format == "OGG" or _more_mp3(file, start, size)):
        return stopped
    if size and file.format == "MP3" and not _states_length(file.name, start):
        return stopped if unread > _LONGEST_TAG else None
    log = file.extra_info
    labels = "riff|Riff size|data|SSND|Data Size"
    promise = re.search(rf"(?m)^ *(?:{labels}) +: (-?\d+)( \(should be)?", log)
    if promise and not 0 <= int(promise[1]) < _UNKNOWN_SIZE:
        return None
    if (promise and promise[2]) or frames < file.frames < _UNKNOWN_FRAMES:
        return "it has less sound than its header says"
    if "end-of-stream" in log.lower():
        return "its last page is missing"
    if frames == 0 and size > _LONGEST_HEADER:
        return "its header says that it has no sound"
    return None


def _blocks(file: Any, name: str, size: int) -> Iterator[Floats]:
    frames = earlier = start = 0
    try:
        while True:
            while len(block := file.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                frames += len(block)
                yield block.mean(axis=1)
            more = _more_mp3(file, start, size)
            if not more or (rest := _rest(file, more)) is None:
                break
            file.close()
            file, start, earlier = rest, more, frames
        damage = _damage(file, frames - earlier, start, size)
    except RuntimeError as error:
        damage = str(error)
    finally:
        file.close()
    if damage:
        raise BadFileError(f"{name}: cut or damaged at {frames / file.samplerate:.1f} s: {damage}")


@contextlib.contextmanager
def parts_of_file(path: "str | os.PathLike[str]") -> Iterator[Iterator[Floats]]:
    """A file with no bytes is a recording with no sound."""
    name = os.fsdecode(path)
    with open(path, "rb") as raw:
        soundfile, size = _module("soundfile", "reading a file"), os.fstat(raw.fileno()).st_size
        if size == 0 and os.path.isfile(path):
            yield iter(())
            return
        try:
            file = _opened(raw.fileno())
        except soundfile.LibsndfileError as error:
            raise BadFileError(
                f"{name}: cut or damaged, or not in a format that libsndfile reads, such as WAV, "
                f"FLAC, Ogg or MP3 ({error.error_string}) For AAC or video, first run: "
                f"ffmpeg -i {shlex.quote(name)} sound.wav"
            ) from None
        with file:
            yield _resampled(_blocks(file, name, size), file.samplerate)
