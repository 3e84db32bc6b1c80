"""Checks the g2p-en and e2k examples against their originals on 1,000 words, then times both.

    ATTN_BUILD=build python3 bench/imported.py [--words N] [--rounds N]

It needs NumPy, safetensors, pip and Debian's wamerican. All runs on one CPU. Loading is not timed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from table import heading, milliseconds, row

ROOT = Path(__file__).parents[1]
BUILD = Path(os.environ.get("ATTN_BUILD", "build")).resolve()
BATCH = 64
#: A function from words to their results.
Runner = Callable[[list[str]], list[Any]]


def in_batches(run: Runner, size: int) -> Runner:
    return lambda words: [r for i in range(0, len(words), size) for r in run(words[i : i + size])]


def one_by_one(function: Callable[[str], Any]) -> Runner:
    return lambda words: [function(word) for word in words]


def e2k_program(arguments: list[str], kept: int, words: list[str]) -> list[str]:
    command = [str(BUILD / "examples/e2k"), *arguments]
    given = "".join(f"{word}\n" for word in words)
    output = subprocess.check_output(command, input=given, encoding="utf-8")
    return [kana[:kept] for kana in output.splitlines()]


def contests(originals: Any, scratch: str) -> dict[str, list[Runner]]:
    """For each model: its original, then libattn on one word at a time, and on batches."""
    predict, checkpoint = originals.g2p()
    pronounce = originals.example("g2p").Pronouncer(checkpoint)
    runners = {
        "g2p-en 2.1.0, Python": [
            one_by_one(predict),
            *(in_batches(pronounce, n) for n in (1, BATCH)),
        ]
    }
    # The old release has its own scale, and never keeps a sixteenth token.
    for name, (convert, path), options, kept in (
        ("e2k 0.8.1, C", originals.e2k(), [], 16),
        ("e2k 0.6.2, C", originals.old_e2k(scratch), ["-s0.0625"], 15),
    ):
        ours = [partial(e2k_program, [f"-n{n}", *options, str(path)], kept) for n in (1, BATCH)]
        runners[name] = [one_by_one(convert), *ours]
    return runners


def seconds(run: Runner, words: list[str]) -> float:
    start = time.perf_counter()
    run(words)
    return time.perf_counter() - start


def seconds_per_word(runners: list[Runner], words: list[str], rounds: int) -> list[float]:
    """The best of alternating rounds, less the best time on no words, which is the start-up."""
    times = [[(seconds(run, words), seconds(run, [])) for run in runners] for _ in range(rounds)]
    return [
        (min(full for full, _ in own) - min(empty for _, empty in own)) / len(words)
        for own in zip(*times, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare imported models with their originals.")
    parser.add_argument("--words", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3, help="0 only checks the results")
    args = parser.parse_args()

    # NumPy and libattn read these when they are imported.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ.setdefault("ATTN_LIBRARY", str(BUILD / "lib/libattn.so.1"))
    sys.path += [str(ROOT / "bindings/python"), str(ROOT / "tests/peers")]
    import originals  # type: ignore[import-not-found]

    words = originals.words(args.words)
    with tempfile.TemporaryDirectory() as scratch:
        models = contests(originals, scratch)
        for name, (original, *ours) in models.items():
            expected = original(words)
            for run in ours:
                results = zip(words, run(words), expected, strict=True)
                if wrong := [word for word, got, wanted in results if got != wanted]:
                    sys.exit(f"{name}: other results than the original's for {wrong}")
            print(f"{name}: the original's result on all {len(words)} words", flush=True)
        if args.rounds > 0:
            columns = "Original (NumPy)", "libattn, one at a time", f"libattn, {BATCH} at a time"
            heading("Milliseconds a word, on one CPU", "Model", *columns)
            for name, runners in models.items():
                row(name, *map(milliseconds, seconds_per_word(runners, words, args.rounds)))


if __name__ == "__main__":
    main()
