"""Times engines on the same work in alternating rounds, each in a process of its own."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

engine: Callable[..., Any]  # A process's own.


def _start(make: Callable[..., Callable[..., Any]], arguments: Sequence[Any]) -> None:
    global engine
    engine = make(*arguments)


def _timed(*arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = engine(*arguments)
    return time.perf_counter() - start, result


class Runner:
    """A process that holds the engine `make(*arguments)`."""

    def __init__(self, make: Callable[..., Callable[..., Any]], *arguments: Any) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.process = ProcessPoolExecutor(1, spawn, _start, (make, arguments))

    def run(self, *arguments: Any) -> tuple[float, Any]:
        """The seconds that the engine takes on the arguments, and its result."""
        outcome = self.process.submit(_timed, *arguments).result()
        time.sleep(0.2)  # Until its threads stop spinning.
        return outcome


def race(jobs: Sequence[tuple[Runner, Sequence[Any]]], rounds: int) -> list[tuple[float, Any]]:
    """Each runner's fastest run on its arguments. The runners end with it."""
    runs = [[runner.run(*arguments) for runner, arguments in jobs] for _ in range(rounds)]
    for runner, _ in jobs:
        runner.process.shutdown()
    return [min(each, key=lambda run: run[0]) for each in zip(*runs, strict=True)]
