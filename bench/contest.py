"""Times contenders on one workload after another, each contender in a process of its own."""

import multiprocessing
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
import workloads
from command import BUILD

SECONDS_EACH = 0.15
SPIN_SECONDS = 0.15  # The longest that a contender's threads spin after its last call.


class Contender(NamedTuple):
    library: str  # "libattn", "pytorch" or "onnxruntime"
    threads: int
    gemm_mode: str = "auto"
    environment: tuple[tuple[str, str], ...] = ()


class Result(NamedTuple):
    seconds: dict[str, float]  # For each contender that can do the job.
    flops: int


def probe(program: str, *arguments: int) -> float:
    """The number that one of the C programs prints."""
    command = [str(BUILD / "bench" / program), *map(str, arguments)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def median_seconds(call: Callable[[], Any]) -> float:
    call()
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS_EACH
    while len(times) < 2 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _flat(result: Any) -> workloads.Array:
    parts = result if isinstance(result, tuple) else (result,)
    return np.concatenate([np.ravel(np.asarray(part)) for part in parts])


def _serve(contender: Contender, pipe: Connection) -> None:
    """Answers a workload's name with its results, and None with its fastest call's time."""
    if contender.library == "libattn":
        import attn

        attn.set_num_threads(contender.threads)
        attn.set_gemm_mode(contender.gemm_mode)  # type: ignore[arg-type]
    elif contender.library == "pytorch":
        import torch

        torch.set_num_threads(contender.threads)
        torch.set_grad_enabled(False)
    calls: list[Callable[[], Any]] = []
    while (request := pipe.recv()) != "":
        if request is None:
            times = []
            for call in calls:
                times.append(median_seconds(call))
                time.sleep(SPIN_SECONDS)
            pipe.send(min(times))
        else:
            workload = workloads.parse(request, contender.threads)
            calls = list(getattr(workload, contender.library)())
            results = [_flat(call()) for call in calls]
            time.sleep(SPIN_SECONDS)
            pipe.send((results, workload.flops))


class Contest:
    """The first contender's results are the reference. Those of `untimed` are only compared."""

    def __init__(self, contenders: dict[str, Contender], untimed: Iterable[str] = ()) -> None:
        self.untimed = set(untimed)
        self.pipes: dict[str, Connection] = {}
        spawn = multiprocessing.get_context("spawn")
        for name, contender in contenders.items():
            self.pipes[name], far_end = spawn.Pipe()
            before = os.environ.copy()
            threads = str(contender.threads)
            os.environ.update({"OPENBLAS_NUM_THREADS": threads, **dict(contender.environment)})
            spawn.Process(target=_serve, args=(contender, far_end), daemon=True).start()
            os.environ.clear()
            os.environ.update(before)
            far_end.close()

    def __enter__(self) -> "Contest":
        return self

    def __exit__(self, *_: object) -> None:
        for pipe in self.pipes.values():
            pipe.send("")

    def _ask(self, name: str, request: str | None) -> Any:
        self.pipes[name].send(request)
        return self.pipes[name].recv()

    def run(self, workload: str, rounds: int) -> Result:
        """Checks every result, then keeps each contender's best of alternating rounds."""
        reference, seconds = None, {}
        for name in self.pipes:
            results, flops = self._ask(name, workload)
            for result in results:
                reference = result if reference is None else reference
                np.testing.assert_allclose(result, reference, 1e-4, 1e-4, err_msg=name)
                if name not in self.untimed:
                    seconds[name] = float("inf")
        for _ in range(rounds):
            for name in seconds:
                seconds[name] = min(seconds[name], self._ask(name, None))
        return Result(seconds, flops)
