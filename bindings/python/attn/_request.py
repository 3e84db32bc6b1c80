"""The keywords of a call on sentences, as the libraries' options."""

import ctypes
from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

import numpy as np

from . import _structs as c
from ._arrays import INT32, Array
from ._batches import checked_size, listed
from ._errors import check
from ._hypothesis import Hypothesis
from ._keywords import check_keywords
from ._library import lib, text_library
from ._marshal import c_string, flags, integer, options, seed_or_random
from ._runnable import Runnable
from ._search import SearchOptions, search_options
from ._text_results import check_text
from ._translator import Side

_RULES = {None: "auto", False: "off", True: "on"}
_PER_SOURCE = "prefixes", "prompts", "streams", "source_lengths"
_GENERATED_TOKENS = 512


class TokenOptions(TypedDict, total=False):
    """The keywords that decide a text's tokens. `Model.translate` describes all of these."""

    source_prefix: str | None
    source_language: str | None
    target_language: str | None
    plain: bool


class SourceOptions(TokenOptions, total=False):
    """The keywords of every call that runs a model on sentences."""

    batch_size: int
    max_tokens: int | None
    truncate: bool
    timeout: float | None


class TranslateOptions(SourceOptions, SearchOptions, total=False):
    """The keywords of every call that searches."""

    split: bool | None
    lower: bool | None
    carry: bool | None


class Row(NamedTuple):
    """A sentence's token ids, within the limits."""

    tokens: Array
    is_truncated: bool = False


class Request:
    """One call's keywords, which must be those of `kind`. What is not given stays unset."""

    def __init__(
        self, model: Runnable, given: Mapping[str, Any], kind: Any, generate: bool = False
    ) -> None:
        check_keywords(given, kind.__annotations__)
        self.model = model
        self.given = {name: value for name, value in given.items() if value is not None}
        self.batch_size = checked_size(self.given.get("batch_size", 32))
        self.timeout: float | None = self.given.get("timeout")
        self.has_weights = model._config["score"] != "none" and self.given.get("keep_weights", True)
        self._generate = generate
        self._max_tokens = integer(self.given.get("max_tokens", 0), "max_tokens")
        if self._max_tokens < 0:
            raise ValueError(f"max_tokens: {self._max_tokens}, but must be at least 0")
        for name in self.given.keys() & {"banned_phrases", *_PER_SOURCE}:
            self.given[name] = listed(self.given[name], name)

    def prefixes(self, count: int) -> list[Any]:
        """Return each source's prefix: text, token ids or None."""
        for name in self.given.keys() & _PER_SOURCE:
            if len(self.given[name]) != count:
                raise ValueError(f"{name}: {len(self.given[name])} entries for {count} sources")
        return list(self.given.get("prefixes", [None] * count))

    def is_text(self, *sentences: object) -> bool:
        """Whether the text library can run these: it needs both tokenizers."""
        if not all(isinstance(each, str) for each in sentences):
            return False
        return self.model._has_tokenizer("source") and self.model._has_tokenizer("target")

    def text_options(self) -> c.TextOptions:
        given = self.given
        values: dict[str, Any] = {"batch": self.batch_size, "max_tokens": self._max_tokens}
        for name, _ in c.TextOptions.enums:
            if (switch := given.get(name)) not in _RULES:
                raise ValueError(f"{name}: {switch!r} is not one of None, True, False")
            values[name] = _RULES[switch]
        values["flags"] = flags(
            c.TEXT_FLAGS,
            weights=self.has_weights,
            generate=self._generate,
            keep_loops=not given.get("break_loops", True),
            truncate=given.get("truncate"),
            plain=given.get("plain"),
        )
        settings = options(c.TextOptions, text_library().attn_text_options_init, **values)
        for name in given.keys() & {"source_prefix", "source_language", "target_language"}:
            setattr(settings, name, c_string(given[name], name))
        return settings

    def text_search(self, n_best: int, prefix_ids: list[Any] | None) -> c.TextOptions:
        """Return the options for searching on text, whose prefixes as text go with the sources."""
        settings, phrases = self.text_options(), self.given.get("banned_phrases", [])
        words = [c_string(each, "banned_phrases") for each in phrases if isinstance(each, str)]
        settings.banned_phrases = (ctypes.c_char_p * (len(words) + 1))(*words)
        runs = [each for each in phrases if not isinstance(each, str)]
        search = self._search(n_best, prefixes=prefix_ids, banned_phrases=runs or None)
        settings.search = ctypes.pointer(search)
        return settings

    def id_search(self, n_best: int, prefixes: list[Any]) -> c.SearchOptions:
        """Return the options for searching on token ids, with the defaults that text would have."""
        if any(isinstance(each, str) for each in self.given.get("banned_phrases", ())):
            raise TypeError("banned_phrases: must be token ids, as the sources are")
        own = {}
        if any(prefix is not None for prefix in prefixes):
            own["prefixes"] = [self._target_start(prefix) for prefix in prefixes]
        if "prompts" not in self.given and len(prompt := self._language_prompt()):
            own["prompts"] = [prompt] * len(prefixes)
        search = self._search(n_best, **own)
        if self.model._has_tokenizer("target"):
            args = self.model._translator("target").handle, self.text_options(), search
            check_text(text_library().attn_text_resolve_search(*args))
        elif self._generate:
            _resolve_without_tokenizer(self.model, search)
        return search

    def start_id(self) -> int:
        """Return the decoder's first input, or -1 for the model's own."""
        if not self.model._has_languages():
            return -1
        return self.model._translator("target").start_id(self.text_options())

    def seconds_left(self) -> float:
        """Return what is left of the timeout, or 0 without one."""
        return self.timeout or 0

    def row(self, sentence: Any, side: Side, name: str) -> Row:
        settings = None
        if isinstance(sentence, str) and self.model._has_tokenizer(side):
            settings = self.text_options()
            settings.timeout = self.seconds_left()
        tokens = self.model._token_row(sentence, side, name, settings)
        positions = self.model._config.get("max_positions", 0)
        # As for text, neither limit counts the end token.
        most = min((n for n in (self._max_tokens, positions - 1) if n > 0), default=len(tokens))
        if len(tokens) - 1 <= most:
            return Row(tokens)
        if side == "source" and self.given.get("truncate"):
            return Row(np.append(tokens[:most], tokens[-1]), True)
        advice = "; truncate=True drops the rest" * (side == "source")
        raise ValueError(f"{name}: {len(tokens) - 1} tokens, but the most is {most}{advice}")

    def source_row(self, source: Any, name: str) -> Row:
        """As `row`, but blank text has nothing to search for."""
        row = self.row(source, "source", name)
        return Row(row.tokens[:0]) if isinstance(source, str) and not source.strip() else row

    def finish(self, hypotheses: list[Hypothesis], source: Row) -> list[Hypothesis]:
        """Complete what was found for token ids."""
        for hypothesis in hypotheses:
            hypothesis.source_tokens = source.tokens.astype(INT32)
            hypothesis.remarks += ("truncated",) * source.is_truncated
            hypothesis.text = None if len(source.tokens) else ""
            self.model._spell(hypothesis)
        return hypotheses

    def _search(self, n_best: int, **own: Any) -> c.SearchOptions:
        # A call's sources may go to the libraries in groups, which must share the seed.
        self.given["seed"] = seed_or_random(self.given.get("seed"))
        given = {n: value for n, value in self.given.items() if n in SearchOptions.__annotations__}
        return search_options(given | {"prefixes": None} | own, self.has_weights, n_best=n_best)

    def _target_start(self, prefix: Any) -> Any:
        if isinstance(prefix, str):
            return self.row(prefix, "target", "prefixes").tokens[:-1]
        return [] if prefix is None else prefix

    def _language_prompt(self) -> Any:
        """It is empty without a language, and for a decoder that starts from that instead."""
        is_given = "target_language" in self.given
        if self.model._has_languages():
            is_chosen = is_given or "target.language" in self.model._assets
            return self._target_start("") if is_chosen else []
        if is_given:
            self._target_start("")  # This names a code that the model lacks.
            raise ValueError("target_language: this model takes it only with sources that are text")
        return []


def _resolve_without_tokenizer(model: Runnable, search: c.SearchOptions) -> None:
    """Generating's defaults are the text library's, which takes no such model."""
    check(lib.attn_model_search_options(model._handle, None, search))
    if search.beam == c.UNSET:
        search.beam = search.n_best
    if search.max_length == search.max_length_ratio == c.UNSET:
        search.max_length = _GENERATED_TOKENS
