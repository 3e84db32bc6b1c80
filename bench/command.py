"""Runs programs, and measures them from outside."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BUILD = Path(os.environ.get("ATTN_BUILD", "build")).resolve()
ATTN = BUILD / "tools" / "attn"


class Run(NamedTuple):
    lines: list[str]
    log: str
    seconds: float
    megabytes: float  # The peak of resident memory.


def run(*command: object, text: str = "") -> Run:
    # GNU time, because a child's peak memory starts at that of the process that forks it.
    with tempfile.NamedTemporaryFile("r") as report:
        words = ["/usr/bin/time", "-f", "%M", "-o", report.name, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(words, input=text, capture_output=True, encoding="utf-8")
        seconds = time.perf_counter() - start
        if done.returncode:
            raise SystemExit(f"{' '.join(words[5:])} failed:\n{done.stderr}")
        peak = int(report.read()) * 1024 / 1e6
    return Run(done.stdout.split("\n")[:-1], done.stderr, seconds, peak)


def training_speeds(log: str) -> list[float]:
    """Each epoch's target tokens a second, from the log of `attn train`."""
    return [float(speed) for speed in re.findall(r"(\d+) target tokens/s", log)]
