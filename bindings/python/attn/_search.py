"""Beam search and sampling, as a loop that the caller drives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _structs as c
from ._arrays import (
    INT32,
    ArrayLike,
    Integers,
    copy_from,
    floats,
    integers,
    optional_floats,
    padded,
)
from ._batches import listed, token_row
from ._claims import claimed
from ._context import run
from ._errors import check
from ._handle import Handle, Pointer
from ._hypothesis import Hypothesis, new_results, read_results
from ._keywords import check_keywords
from ._library import lib
from ._marshal import flags, integer, options, packer, seed_or_random

if TYPE_CHECKING:
    from typing_extensions import Unpack

_advance_args = packer(c.SearchArgs)


class SearchOptions(TypedDict, total=False):
    """The keywords of `Search`, `Decoder.search` and `Model.translate`.

    One that is left out is a model's stored setting, or else the default.

    Attributes:
        beam: 5 by default, 1 in generating, and at least `n_best`. 1 is greedy search.
        start_id: The first step's input. Only a model has a default.
        end_id: The token that ends a hypothesis. Only a model has a default.
        end_ids: Further tokens that do.
        min_length: How many tokens must come before the end token.
        max_length: A hypothesis is cut off at max_length + max_length_ratio * its source's length.
        max_length_ratio: 0 by default if `max_length` is given. Without either the limit is
            10 + 2 n, or what covered a model's training text, or in generating 512.
        length_penalty: Finished hypotheses are ranked by log-probability over 1 ("none"),
            length ** alpha ("average", the default) or ((5 + length) / 6) ** alpha ("gnmt").
        length_alpha: That alpha; 1 by default.
        stopping: "beam_ended" stops when `beam` hypotheses have ended. "beam_settled", the default,
            also waits until no live one outranks the best of those. "exact" waits until none can
            still enter the n best.
        coverage_penalty: Adds this times the sum over keys of log min(1, total weight).
        no_repeat_ngram: No run of this many tokens comes twice.
        repetition_penalty: Above 1, makes the tokens that a hypothesis has less likely.
        break_loops: Whether to stop a run of tokens from coming a fourth time in a row. That is the
            default for text, and not for token ids.
        banned: Tokens that are never chosen.
        banned_phrases: Runs of tokens that never come. With text, they may be words or phrases.
        prompts: For each item, tokens that come first and count as certain, such as a language.
        prefixes: For each item, the tokens that its hypotheses start with.
        sample: Whether to draw `beam` independent samples in place of searching.
        temperature: Sampling divides the logits by it.
        top_k: Sampling keeps the k likeliest tokens.
        top_p: Then it keeps the fewest whose probability reaches p.
        seed: For sampling; random by default.
        streams: An integer for each item, on which its draws depend.
        source_lengths: For each item, in place of what the decoder or model knows, or of 0.
        keep_weights: Whether a decoder or model keeps the attention weights; by default it does.
        skip_unsupported: Whether to search without a model's stored settings that libattn lacks, in
            place of raising NotImplementedError.
    """

    beam: int
    start_id: int
    end_id: int
    end_ids: ArrayLike
    min_length: int
    max_length: int
    max_length_ratio: float
    length_penalty: Literal["none", "average", "gnmt"]
    length_alpha: float
    stopping: Literal["beam_ended", "exact", "beam_settled"]
    coverage_penalty: float
    no_repeat_ngram: int
    repetition_penalty: float
    break_loops: bool
    banned: ArrayLike
    banned_phrases: Iterable[str | ArrayLike]
    prompts: Iterable[ArrayLike]
    prefixes: Iterable[ArrayLike]
    sample: bool
    temperature: float
    top_k: int
    top_p: float
    seed: int | None
    streams: ArrayLike
    source_lengths: ArrayLike
    keep_weights: bool
    skip_unsupported: bool


def search_options(given: Mapping[str, Any], has_weights: bool, **more: int) -> c.SearchOptions:
    """Build the C options from `SearchOptions` and `more` of its fields. The rest stay unset."""
    check_keywords(given, SearchOptions.__annotations__)
    values = {name: value for name, value in given.items() if value is not None}
    values["flags"] = flags(
        c.SEARCH_FLAGS,
        sample_unset="sample" not in values,
        keep_weights=values.pop("keep_weights", True) and has_weights,
        **{name: values.pop(name, False) for name in ("sample", "break_loops", "skip_unsupported")},
    )
    values["seed"] = seed_or_random(values.get("seed"))
    for name in values.keys() & ("banned", "end_ids", "streams", "source_lengths"):
        is_set = isinstance(values[name], set | frozenset)
        values[name] = integers(list(values[name]) if is_set else values[name], name)
    for name in values.keys() & ("prefixes", "prompts", "banned_phrases"):
        rows = enumerate(listed(values[name], name))
        values[name] = padded([token_row(row, f"{name}[{i}]") for i, row in rows], -1)
    return options(c.SearchOptions, lib.attn_search_options_unset, **values, **more)


class Search(Handle):
    """A search over any model's steps, for `items` sources and `vocabulary` tokens.

    A row is a live hypothesis. The first step has one for each item. The loop is::

        search = attn.Search(items, vocabulary, start_id=2, end_id=3, beam=5)
        while search.rows:
            state = cell(embedding(search.tokens), state[search.parents])
            search.advance(output(state), logits=True)
        hypotheses = search.finish()

    The keywords are those of `SearchOptions`, how many hypotheses to return for each item, and the
    width of the attachments.
    """

    def __init__(
        self,
        items: int,
        vocabulary: int,
        *,
        n_best: int = 1,
        attachment_dim: int = 0,
        **options: Unpack[SearchOptions],
    ) -> None:
        settings = search_options(options, False, n_best=n_best, attachment_dim=attachment_dim)
        sizes = integer(items, "items"), integer(vocabulary, "vocabulary")
        self._handle = Pointer(lib.attn_search_free)
        check(lib.attn_search_create(settings, *sizes, self._handle))

    @property
    def rows(self) -> int:
        """The number of live rows; 0 when the search is done."""
        return int(claimed((self._handle,), (), lib.attn_search_rows, self._handle))

    @property
    def tokens(self) -> Integers:
        """Each live row's last token."""
        return self._per_row(lib.attn_search_tokens)

    @property
    def parents(self) -> Integers:
        """The row of the step before that each live row continues; at first, its item."""
        return self._per_row(lib.attn_search_parents)

    @property
    def items(self) -> Integers:
        """Each live row's item."""
        return self._per_row(lib.attn_search_items)

    def advance(
        self,
        scores: ArrayLike,
        *,
        logits: bool = False,
        weights: ArrayLike = None,
        attachments: ArrayLike = None,
    ) -> None:
        """Extend the live rows by one token.

        Args:
            scores: Log-probabilities [rows, vocabulary].
            logits: Whether the scores are logits, of which the search takes the log-softmax.
            weights: Attention weights [rows, keys] to keep with each token; at every step or none.
            attachments: Vectors [rows, attachment_dim] to keep with each token.
        """
        scores = floats(scores, "scores")
        args = _advance_args(
            flags(c.SEARCH_ARGS_FLAGS, are_logits=logits),
            scores,
            optional_floats(weights, "weights"),
            optional_floats(attachments, "attachments"),
        )
        run((), (self._handle,), lib.attn_search_advance, self._handle, args)

    def finish(self) -> list[list[Hypothesis]]:
        """Return each item's `n_best` hypotheses, best first. Rows still live count as cut off."""
        results = new_results()
        check(claimed((self._handle,), (), lib.attn_search_finish, self._handle, results))
        return read_results(results)

    def _per_row(self, function: Callable[[Pointer], int]) -> Integers:
        def read() -> Integers:
            return copy_from(function(self._handle), (lib.attn_search_rows(self._handle),), INT32)

        return claimed((self._handle,), (), read)

    def __repr__(self) -> str:
        return f"<attn.Search rows={self.rows}>"
