"""How time and memory grow with the length and the batch."""

import argparse
import multiprocessing
import re
import time
from pathlib import Path
from typing import Any

import workloads
from table import heading, milliseconds, row

# Each is followed by ten times its length, and ten times its batch.
GROWING = [
    *("scaled:2,4,4,400,400,64", "scaled:2,4,4,4000,4000,64", "scaled:20,4,4,400,400,64"),
    *(f"scaled-backward:{b},4,4,{n},{n},64" for b, n in ((2, 400), (2, 4000), (20, 400))),
    *("additive:32,50,50,256", "additive:32,500,500,256", "additive:320,50,50,256"),
    *("gru:32,30,256,256", "gru:32,300,256,256", "gru:320,30,256,256"),
]
LONG = ["scaled:1,1,1,65536,65536,64", "scaled-backward:1,1,1,65536,65536,64"]


def _resident(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])


def _measure(name: str, threads: int) -> tuple[float, int]:
    """The best time, and the first call's peak memory beyond its inputs and results."""
    import attn

    attn.set_num_threads(threads)
    workload: Any = workloads.parse(name, threads)
    (call,) = workload.libattn()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _resident("VmRSS")
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            arrays = result if isinstance(result, tuple) else [result]
            extra = _resident("VmHWM") - before - sum(array.nbytes for array in arrays)
    return min(times), max(extra, 0)


def growth(options: argparse.Namespace) -> None:
    heading("Growth", "Workload", "ms", "MB beyond inputs and results")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in GROWING + LONG:
            seconds, extra = pool.apply(_measure, (name, options.threads))
            row(f"`{name}`", milliseconds(seconds), f"{extra / 1e6:.1f}")
