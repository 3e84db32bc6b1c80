"""Showing a training's progress."""

import datetime
import shutil
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

from ._marshal import Path

#: A line of the command's log.
Record: TypeAlias = dict[str, Any]

_BAR_WIDTH = 20


class Display:
    """Passes on what the command says, and draws a bar where a line can be drawn over."""

    def __init__(
        self,
        progress: bool | Callable[[Record], object],
        log: "Path | None",
        appends: bool,
        temporary: str | None,
    ) -> None:
        self._temporary = temporary  # A path that will be gone, so no remark is to name it.
        self._progress = progress
        self._shows = not callable(progress) and progress and sys.stderr is not None
        # A notebook's stream is no terminal, but heeds a carriage return.
        self._draws = self._shows and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._drawn = 0
        self._log, self._log_mode = log, "a" if appends else "w"

    def __enter__(self) -> "Display":
        return self

    def __exit__(self, *exception: object) -> None:
        self._draw("")

    def record(self, record: Record, line: str) -> None:
        if self._log is not None:  # Not before now, as a refused training must not empty it.
            with open(self._log, self._log_mode, encoding="utf-8") as file:
                print(line, file=file)
            self._log_mode = "a"
        if callable(self._progress):
            self._progress(record)
        elif self._draws and record["event"] == "update":
            self._draw(_bar(record))

    def remark(self, line: str) -> None:
        if self._temporary is not None and self._temporary in line:
            return
        if self._shows and not (self._draws and line.startswith("update ")):
            self._draw("")
            print(line, file=sys.stderr, flush=True)

    def _draw(self, bar: str) -> None:
        if bar or self._drawn:
            bar = bar[: shutil.get_terminal_size().columns - 1]  # A wrapped line would stay.
            end = "" if bar else "\r"
            print(f"\r{bar:{self._drawn or 1}}", end=end, file=sys.stderr, flush=True)
            self._drawn = len(bar)


def _bar(record: Record) -> str:
    share = min(record["update"] / record["updates"], 1)
    left = datetime.timedelta(seconds=round(record["seconds_left"] or 0))
    loss = float("nan") if record["loss"] is None else record["loss"]
    return (
        f"epoch {record['epoch']} [{'#' * int(share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {share:4.0%} "
        f"loss {loss:.3f}, {record['tokens_per_second'] or 0:.0f} tokens/s, {left} left"
    )
