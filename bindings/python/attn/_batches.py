"""Sentences as rows of token ids, and those as the library's batches."""

import ctypes
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _structs as c
from ._arrays import INT64, Array, ArrayLike, integers, padded
from ._marshal import integer, packer

_batch_args = packer(c.Batch)


def listed(values: Iterable[Any], name: str) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"{name}: must be a list, not one {type(values).__name__}")
    return list(values)


def paired(sources: Iterable[Any], targets: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    sides = listed(sources, "sources"), listed(targets, "targets")
    if len(sides[0]) != len(sides[1]):
        raise ValueError(f"there are {len(sides[0])} sources, but {len(sides[1])} targets")
    return sides


def token_row(value: ArrayLike, name: str) -> Array:
    row = integers(value, name)
    if row.ndim != 1:
        raise ValueError(f"{name}: rank {row.ndim}, but must be a sequence of token ids")
    return row


def checked_size(batch_size: int) -> int:
    if integer(batch_size, "batch_size") < 1:
        raise ValueError(f"batch_size: {batch_size}, but must be at least 1")
    return batch_size


def batches(rows: Mapping[int, tuple[Array, bool]], size: int) -> Iterator[list[int]]:
    """Yield the keys of rows whose tokens, their first part, are of like length.

    Scoring and encoding run all of a batch at once, and pad it to its longest.
    """
    order = sorted(rows, key=lambda i: len(rows[i][0]))
    for first in range(0, len(order), size):
        yield order[first : first + size]


def pack_batch(
    sources: list[Array], targets: list[Array] | None, start_id: int = -1
) -> ctypes.Structure:
    """A negative `start_id` is the model's own."""

    def side(rows: list[Array]) -> tuple[Array, Array]:
        return padded(rows, 0), np.fromiter(map(len, rows), INT64)

    wanted = (None, None) if targets is None else side(targets)
    starts = None if start_id < 0 else np.full(len(sources), start_id, INT64)
    return _batch_args(0, *side(sources), *wanted, starts)
