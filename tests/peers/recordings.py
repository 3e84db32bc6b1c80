"""Sounds for the tests of speech: real recordings, and noises that are made here."""

import functools
import io
import os
import re
from pathlib import Path

import numpy as np
import pytest

RATE = 16000


def path_of(name):
    if "ATTN_DATA" not in os.environ:
        pytest.skip("ATTN_DATA does not name the folder of corpora")
    return Path(os.environ["ATTN_DATA"], "speech", name)


@functools.cache
def clip(number, rate=RATE):
    """One of LJ Speech's first clips, and its words."""
    import soundfile
    import soxr

    name = f"LJ001-{number:04}.flac"
    lines = path_of("ljspeech/text.tsv").read_text("utf-8").splitlines()
    samples = soxr.resample(*soundfile.read(path_of(f"ljspeech/{name}"), dtype="float32"), rate)
    return samples, words_of(dict(line.split("\t") for line in lines)[name])


def words_of(text):
    return re.findall(r"\w+", text.lower())


def errors(said, heard):
    """The words to add, drop or change."""
    row = list(range(len(heard) + 1))
    for i, word in enumerate(said):
        above, row = row, [i + 1]
        for j, other in enumerate(heard):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def hiss(seconds, level, slope=0.0):
    """White noise, or with a slope of 0.5 pink, or of 1 brown."""
    count = round(seconds * RATE)
    spectrum = np.fft.rfft(np.random.default_rng(count).normal(size=count))
    noise = np.fft.irfft(
        spectrum / np.maximum(np.fft.rfftfreq(count, 1 / RATE), 10) ** slope, count
    )
    return (level * noise / noise.std()).astype(np.float32)


def hum(seconds, level, pitch=50):
    phase = 2 * np.pi * pitch * np.arange(round(seconds * RATE)) / RATE
    return (level * sum(np.sin(k * phase) / k for k in range(1, 10))).astype(np.float32)


def tune(seconds, beat, overtones):
    """Plucked notes of a major scale, at random."""
    time = np.arange(round(beat * RATE)) / RATE
    steps = np.random.default_rng(overtones).choice([0, 2, 4, 5, 7, 9, 11], round(seconds / beat))
    phases = 2 * np.pi * 220 * 2 ** (steps[:, None] / 12) * time
    notes = sum(np.sin(k * phases) / k for k in range(1, overtones + 2)) * np.exp(-4 * time)
    return (0.2 * notes).astype(np.float32).ravel()


def encoded(samples, form, rate=RATE):
    import soundfile

    soundfile.write(file := io.BytesIO(), samples, rate, format=form)
    return file.getvalue()


def mp3s_that_understate(samples):
    """Files that end with these samples, after the length that their first frames give."""
    first, last = encoded(silence(2), "MP3"), encoded(samples, "MP3")
    tag, old_tag = b"ID3\3\0\0\0\0\1\0" + bytes(128), b"TAG" + bytes(125)
    falling = encoded(np.r_[hiss(4, 0.2), silence(20), samples], "MP3")
    return {
        "joined": first + last,
        "tagged": tag + first + old_tag + tag + last + old_tag,
        "headless": falling[falling.index(falling[:2], 4) :],
    }


def with_an_unreadable_end():
    """libsndfile reads neither a second Ogg stream, nor a change of rate."""
    noise = hiss(4, 0.1)
    return {
        "chained.ogg": encoded(noise, "OGG") + encoded(noise, "OGG"),
        "rates.mp3": encoded(noise, "MP3") + encoded(noise, "MP3", 22050),
    }


@functools.cache
def whisper_tiny():
    """The folder of openai/whisper-tiny, which is downloaded once."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "libattn")
    folder = cache / "whisper-tiny"
    if not all((folder / name).exists() for name in ("model.safetensors", "tokenizer.json")):
        patterns = ["*.json", "*.txt", "model.safetensors"]
        pytest.importorskip("huggingface_hub").snapshot_download(
            "openai/whisper-tiny", local_dir=folder, allow_patterns=patterns
        )
    return folder
