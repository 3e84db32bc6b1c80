"""The results of a search."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from . import _structs as c
from ._arrays import FLOAT32, INT32, Floats, Integers, copy_from
from ._errors import check
from ._handle import Pointer
from ._library import lib
from ._marshal import names_in, sized
from ._plot import plot_alignment

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FAULTS = "truncated", "looped", "unknown"


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Hypothesis:
    """One output sequence. Its arrays have a row for each token, the end token included.

    Attributes:
        tokens: The token ids.
        token_scores: Their log-probabilities under the model.
        log_probability: The sum of those.
        score: What the hypothesis was ranked by, penalties included.
        cut_off: Whether it reached the length limit without the end token.
        weights: The attention weights [tokens, source length], if they were kept. A source of
            many sentences has none, as they would grow with the square of their number.
        attachments: The vectors given to `Search.advance`, [tokens, attachment_dim].
        text: The text, from a model that has a target tokenizer.
        pieces: The name of each token, from a model that knows them.
        source_pieces: The name of each source token, alike.
        source_tokens: The source's token ids, from a model.
        spans: [tokens, 2]: where each token starts and ends in `text`, as indices of the str.
        source_spans: [source tokens, 2]: alike, in a source that was given as text.
        remarks: "split" if the source was translated as several sentences, "lowered" if its
            capitals were lowered, "truncated" if `truncate` dropped some of it, "looped" if the
            model was stopped from a loop, and "unknown" if an unknown token of its has no text.
        carried: The parts of the source that the model cannot read, and that were copied.
        respelt: Those that it got in another form, such as a straight quotation mark.
        lost: Those that it cannot read, or that were truncated, and are missing from the answer.
    """

    tokens: Integers
    token_scores: Floats
    log_probability: float
    score: float
    cut_off: bool
    weights: Floats | None = None
    attachments: Floats | None = None
    text: str | None = None
    pieces: list[str] | None = None
    source_pieces: list[str] | None = None
    source_tokens: Integers | None = None
    spans: Integers | None = None
    source_spans: Integers | None = None
    remarks: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()
    respelt: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the attention weights; see `attn.plot_alignment`."""
        if self.weights is None:
            raise ValueError("the hypothesis has no attention weights")
        target = self.pieces or [str(token) for token in self.tokens]
        return plot_alignment(self.weights, self.source_pieces, target, ax=ax)

    def __repr__(self) -> str:
        content = f"tokens={self.tokens.tolist()}" if self.text is None else f"text={self.text!r}"
        faults = " cut off" * self.cut_off + f" lost={self.lost!r}" * bool(self.lost)
        faults += "".join(f" {name}" for name in self.remarks if name in _FAULTS)
        return f"<attn.Hypothesis {content} score={self.score:.4f}{faults}>"


def new_results() -> Pointer:
    return Pointer(lib.attn_hypotheses_free)


def read_results(results: Pointer) -> list[list[Hypothesis]]:
    """Copy each item's hypotheses, best first."""
    return [
        [_read(results, item, rank) for rank in range(lib.attn_hypotheses_count(results, item))]
        for item in range(lib.attn_hypotheses_items(results))
    ]


def _read(results: Pointer, item: int, rank: int) -> Hypothesis:
    found = sized(c.Hypothesis)
    check(lib.attn_hypotheses_get(results, item, rank, found))
    said = names_in(found.flags, c.HYPOTHESIS_FLAGS)

    def rows(address: int | None, width: int) -> Floats | None:
        return copy_from(address, (found.length, width), FLOAT32) if address else None

    return Hypothesis(
        tokens=copy_from(found.tokens, (found.length,), INT32),
        token_scores=copy_from(found.token_scores, (found.length,), FLOAT32),
        log_probability=found.log_probability,
        score=found.score,
        cut_off="cut_off" in said,
        remarks=tuple(name for name in said if name != "cut_off"),
        weights=rows(found.weights, found.source_length),
        attachments=rows(found.attachments, found.attachment_dim),
    )
