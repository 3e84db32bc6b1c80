"""Sentences as rows of token ids, and those as the library's batches."""

import ctypes
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from . import _structs as c
from ._arrays import INT64, Array, padded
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


def checked_size(batch_size: int) -> int:
    if integer(batch_size, "batch_size") < 1:
        raise ValueError(f"batch_size: {batch_size}, but must be at least 1")
    return batch_size


def by_length(rows: Mapping[int, Sized], size: int) -> Iterator[list[int]]:
    """Yield the keys of rows of like length, each batch's longest last."""
    order = sorted(rows, key=lambda i: len(rows[i]))
    for first in range(0, len(order), size):
        yield order[first : first + size]


def pack_batch(sources: list[Array], targets: list[Array] | None) -> ctypes.Structure:
    def side(rows: list[Array]) -> tuple[Array, Array]:
        return padded(rows, 0), np.fromiter(map(len, rows), INT64)

    return _batch_args(0, *side(sources), *((None, None) if targets is None else side(targets)))
