"""Sounds for the tests of speech: real recordings, and noises that are made here."""

import functools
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
