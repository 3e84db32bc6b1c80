"""Prints the engine's figures in docs/performance.md: t5-small under many clients.

DATA holds news/, as docs/results.md describes. The model is downloaded into FOLDER. CHECKOUT is an
earlier release's tree, built in its folder build/.
"""

import os
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from engines import PREFIX, Search
from pretrained import Trials, parser_for
from racing import Runner, race
from table import heading, row

CLIENTS = Search(1, 1, clients=16)
BATCHES = Search(1, 16)


class Serving(Trials):
    def best_speeds(self, lines: list[str], jobs: list[tuple[Runner, Search]]) -> list[float]:
        best = race([(runner, (lines, search)) for runner, search in jobs], self.options.rounds)
        return [len(lines) / seconds for seconds, _ in best]

    def clients(self) -> None:
        columns = "Sorted batches of 16", "16 clients", "Share", "CTranslate2, 16 clients", "Ratio"
        heading("Greedy, in sentences a second", "Precision", *columns)
        for precision in "int8", "float32":
            jobs = [(self.start("libattn", precision, each), each) for each in (BATCHES, CLIENTS)]
            batches, served = self.best_speeds(self.lines(128), jobs)
            job = self.start("ctranslate2", precision, CLIENTS), CLIENTS
            (peer,) = self.best_speeds(self.lines(128)[::4], [job])
            share = f"{served / batches:.0%}"
            row(
                precision,
                f"{batches:.1f}",
                f"{served:.1f}",
                share,
                f"{peer:.1f}",
                f"{served / peer:.1f}",
            )

    def latency(self) -> None:
        """Requests come at random, at half the rate that 16 clients reach."""
        import attn

        job = self.start("libattn", "int8", CLIENTS), CLIENTS
        rate = self.best_speeds(self.lines(64), [job])[0] / 2
        waits: list[float] = []
        chance = random.Random(1)

        def note_wait(due: float, _: object) -> None:
            waits.append(time.perf_counter() - due)

        with attn.Engine(attn.Model.load(self.t5, precision="int8")) as engine:
            due, futures = time.perf_counter(), []
            for line in self.lines(400):
                due += chance.expovariate(rate)
                time.sleep(max(0, due - time.perf_counter()))
                futures.append(engine.translate(line, source_prefix=PREFIX, beam=1))
                futures[-1].add_done_callback(partial(note_wait, due))
            wait(futures)
        median, worst = np.percentile(waits, [50, 99]) * 1e3
        print(f"\nAt {rate:.1f} requests a second: median {median:.0f} ms, 99% {worst:.0f} ms")

    def stopping(self) -> None:
        import attn

        model = attn.Model.load(self.t5)
        article = " ".join(self.news(2013)[:60])
        ids = list(model.tokenize(article))[:1846]
        capitals = "RED CAT DOG. " * 150000
        jobs: dict[str, Callable[..., Any]] = {
            "1,846 token ids": lambda **o: model.translate([ids], **o),
            "Generating from an article": lambda **o: model.generate([article], **o),
            "Scoring it": lambda **o: model.score([ids], [ids], **o),
            "150,000 sentences": lambda **o: model.translate([capitals], source_prefix=PREFIX, **o),
        }
        heading("Milliseconds past a timeout, at worst", "Work", "Late by")
        for name, job in jobs.items():
            late = []
            for timeout in 0.01, 0.05, 0.13, 0.3, 0.7:
                start = time.perf_counter()
                with suppress(attn.CancelledError):
                    job(timeout=timeout)
                late.append(time.perf_counter() - start - timeout)
            row(name, f"{max(late) * 1e3:.0f}")

    def start_release(self, precision: str, search: Search) -> Runner:
        """Its own Python package calls its library."""
        tree = self.options.release
        library = {"ATTN_LIBRARY": str(tree / "build" / "lib" / "libattn.so.1")}
        with (
            mock.patch.dict(os.environ, library),
            mock.patch("sys.path", [str(tree / "bindings" / "python"), *sys.path]),
        ):
            return self.start("libattn", precision, search)

    def release(self) -> None:
        heading("Beside the release, in float32", "Sentences a second", "Release", "Now", "Ratio")
        for name, search, count in (
            ("Greedy, one at a time", Search(1, 1), 12),
            ("Beam 4, one at a time", Search(4, 1), 10),
            ("Beam 4, sorted batches of 16", Search(4, 16), 64),
            ("A prefix of 200 tokens", Search(1, 1, prefix=200), 2),
        ):
            workers = (
                self.start_release("float32", search),
                self.start("libattn", "float32", search),
            )
            before, now = self.best_speeds(self.lines(count), [(each, search) for each in workers])
            row(name, f"{before:.2f}", f"{now:.2f}", f"{now / before:.2f}")


def main() -> None:
    parts = ["clients", "latency", "stopping", "release"]
    parser = parser_for("serving", __doc__, parts)
    parser.add_argument("--release", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    trials = Serving(options)
    for part in options.only or parts[: None if options.release else -1]:
        getattr(trials, part)()


if __name__ == "__main__":
    main()
