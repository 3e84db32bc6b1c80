"""The text library's results as Python's objects."""

from typing import TypeAlias

import numpy as np

from . import _structs as c
from ._arrays import FLOAT32, INT32, Integers, copy_from
from ._errors import check
from ._handle import Pointer
from ._hypothesis import Hypothesis
from ._library import text_library
from ._marshal import bytes_at, names_in, sized

Link: TypeAlias = tuple[int, int]


def check_text(status: int) -> None:
    check(status, text_library().attn_text_last_error)


class TextResults:
    """An `attn_text_results`, whose `handle` a call fills in."""

    def __init__(self) -> None:
        self.handle = Pointer(text_library().attn_text_results_free)

    def tokens(self) -> Integers:
        found = self._get(0)
        return copy_from(found.tokens, (found.length,), INT32)

    def text_and_spans(self) -> tuple[str, Integers]:
        return _text_and_spans(self._get(0))

    def remarks(self) -> tuple[str, ...]:
        return tuple(names_in(self._get(0).flags, c.TEXT_RESULT_FLAGS))

    def hypotheses(self, item: int, source: str, has_weights: bool) -> list[Hypothesis]:
        ranks = range(text_library().attn_text_results_count(self.handle, item))
        return [_hypothesis(self._get(item, rank), source, has_weights) for rank in ranks]

    def links(self, item: int) -> dict[Link, float]:
        """Return a pair's links, in the target's order, and their weights."""
        found = self._get(item)
        links = copy_from(found.links, (found.link_count, 2), INT32).tolist()
        weights = copy_from(found.link_weights, (found.link_count,), FLOAT32).tolist()
        return {(i, j): weight for (i, j), weight in zip(links, weights, strict=True)}

    def _get(self, item: int, rank: int = 0) -> c.TextResult:
        found = sized(c.TextResult)
        check_text(text_library().attn_text_results_get(self.handle, item, rank, found))
        return found


def _spans(text: str, address: int, count: int, width: int = 2) -> Integers:
    """Copy spans of UTF-8, as indices of the str."""
    offsets = copy_from(address, (count, width), INT32)[:, :2]
    if text.isascii() or not count:
        return offsets
    starts = np.flatnonzero(np.frombuffer(text.encode(), np.uint8) & 0xC0 != 0x80)
    return starts.searchsorted(offsets).astype(INT32)


def _text_and_spans(found: c.TextResult) -> tuple[str, Integers]:
    text = bytes_at(found.text, found.text_size).decode() if found.text_size else ""
    return text, _spans(text, found.spans, found.length)


def _hypothesis(found: c.TextResult, source: str, has_weights: bool) -> Hypothesis:
    def parts(address: int, count: int, width: int = 2) -> tuple[str, ...]:
        spans = _spans(source, address, count, width).tolist() if count else ()
        return tuple(source[first:end] for first, end in spans)

    (text, spans), said = _text_and_spans(found), names_in(found.flags, c.TEXT_RESULT_FLAGS)
    shape = found.length, found.source_length
    has_weights = (has_weights and bool(found.weights)) or not found.length
    return Hypothesis(
        tokens=copy_from(found.tokens, shape[:1], INT32),
        token_scores=copy_from(found.token_scores, shape[:1], FLOAT32),
        log_probability=found.log_probability,
        score=found.score,
        cut_off="cut_off" in said,
        weights=copy_from(found.weights, shape, FLOAT32) if has_weights else None,
        text=text,
        spans=spans,
        source_tokens=copy_from(found.source_tokens, shape[1:], INT32),
        source_spans=_spans(source, found.source_spans, found.source_length),
        remarks=tuple(name for name in said if name != "cut_off"),
        carried=parts(found.carried, found.carried_count, 4),
        respelt=parts(found.respelt, found.respelt_count),
        lost=parts(found.lost, found.lost_count),
    )
