"""Running a model on a list of sentences. Text goes to libattn-text, and token ids to libattn.

Each library gets the whole list, with a blank in each place that is not for it. So the options
that have an entry for each source, and the places that messages name, need no translating.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._arrays import INT32, Floats, empty
from ._batches import batches, pack_batch
from ._context import run_long
from ._errors import check
from ._handle import Pointer
from ._hypothesis import Hypothesis, new_results, read_results
from ._library import lib, text_library
from ._marshal import view
from ._request import Request, Row
from ._runnable import Runnable
from ._text_results import Link, TextResults, check_text
from ._translator import Side, pack_texts

_BLANK = Row(np.empty(0, INT32))


class Inference(Request):
    """One call of `Model.translate`, `generate`, `score`, `align` or `encode`."""

    _context: Pointer

    def translate(self, sources: list[Any], n_best: int) -> list[list[Hypothesis]]:
        prefixes = self.prefixes(len(sources))

        def work() -> dict[int, list[Hypothesis]]:
            texts = [i for i, source in enumerate(sources) if self.is_text(source)]
            by_ids = {i for i in texts if not isinstance(prefixes[i], str | None)}
            # A call takes its prefixes in one form.
            found = self._search_text(sources, prefixes, {*texts} - by_ids, n_best, False)
            found |= self._search_text(sources, prefixes, by_ids, n_best, True)
            return found | self._search_ids(sources, prefixes, _others(sources, found), n_best)

        return self._in_order(work)

    def score(self, sources: list[Any], targets: list[Any]) -> list[Hypothesis]:
        def work() -> dict[int, Hypothesis]:
            found = self._score_text(sources, targets)
            return found | self._score_ids(sources, targets, _others(sources, found))

        return self._in_order(work)

    def align(
        self, sources: list[str], targets: list[str], reverse_model: Runnable | None
    ) -> list[dict[Link, float]]:
        def work() -> dict[int, dict[Link, float]]:
            self.model._translator("source")
            self.model._translator("target")
            if not self.is_text(*sources, *targets):
                raise TypeError("sources and targets: must be text, as links join words")
            reverse = None if reverse_model is None else reverse_model._translator("target").handle
            args = reverse, pack_texts(sources, targets), self.text_options()
            results = self._on_text(text_library().attn_text_align, *args)
            return {i: results.links(i) for i in self._in_time(range(len(sources)))}

        self.has_weights = False
        return self._in_order(work, *filter(None, [reverse_model]))

    def encode(self, sources: list[Any]) -> list[Floats]:
        config = self.model._config
        width = config["embedding_dim"]
        if "encoder_dim" in config:
            width = config["encoder_dim"] * (1 + config["bidirectional"])

        def work() -> dict[int, Floats]:
            rows = self._rows(sources, "source", range(len(sources)))
            found: dict[int, Floats] = {}
            for chosen in batches(rows, self.batch_size):
                given = [rows[i].tokens for i in chosen]
                states = empty((len(given), max(map(len, given)), width))
                self._on_ids(lib.attn_model_encode, pack_batch(given, None), view(states, "states"))
                found |= {i: states[n, : len(given[n])].copy() for n, i in enumerate(chosen)}
            return found

        return self._in_order(work)

    def seconds_left(self) -> float:
        return float(lib.attn_context_deadline(self._context))

    def _search_text(
        self, sources: list[Any], prefixes: list[Any], chosen: set[int], n_best: int, by_ids: bool
    ) -> dict[int, list[Hypothesis]]:
        if not chosen:
            return {}
        texts = _only(chosen, sources, "")
        if by_ids:
            args = pack_texts(texts, []), self.text_search(n_best, _only(chosen, prefixes, []))
        else:
            args = pack_texts(texts, _only(chosen, prefixes, None)), self.text_search(n_best, None)
        results = self._on_text(text_library().attn_text_translate, *args)
        return {i: self._read(results, i, texts[i]) for i in self._in_time(chosen)}

    def _search_ids(
        self, sources: list[Any], prefixes: list[Any], chosen: list[int], n_best: int
    ) -> dict[int, list[Hypothesis]]:
        if not chosen:
            return {}
        rows = {i: self.source_row(sources[i], f"sources[{i}]") for i in self._in_time(chosen)}
        batch = pack_batch([rows.get(i, _BLANK).tokens for i in range(len(sources))], None)
        search = self.id_search(n_best, prefixes)
        self._on_ids(lib.attn_model_translate, batch, search, results := new_results())
        found = read_results(results)
        return {i: self.finish(found[i], rows[i]) for i in self._in_time(chosen)}

    def _score_text(self, sources: list[Any], targets: list[Any]) -> dict[int, Hypothesis]:
        chosen = {i for i, source in enumerate(sources) if self.is_text(source, targets[i])}
        if not chosen:
            return {}
        texts = pack_texts(_only(chosen, sources, ""), _only(chosen, targets, ""))
        results = self._on_text(text_library().attn_text_score, texts, self.text_options())
        return {i: self._read(results, i, sources[i])[0] for i in self._in_time(chosen)}

    def _score_ids(
        self, sources: list[Any], targets: list[Any], places: list[int]
    ) -> dict[int, Hypothesis]:
        given, wanted = self._rows(sources, "source", places), self._rows(targets, "target", places)
        found, start_id = {}, self.start_id()
        for chosen in batches(wanted, self.batch_size):
            sides = [[rows[i].tokens for i in chosen] for rows in (given, wanted)]
            batch = pack_batch(sides[0], sides[1], start_id)
            self._on_ids(lib.attn_model_score, batch, results := new_results())
            for i, only in zip(chosen, read_results(results), strict=True):
                (found[i],) = self.finish(only, given[i])
        return found

    def _in_order(self, work: Callable[[], dict[int, Any]], *others: Runnable) -> list[Any]:
        def run(context: Pointer) -> dict[int, Any]:
            self._context = context
            return work()

        for model in self.model, *others:
            model._ready()
        found = run_long(sum((each._uses for each in others), self.model._uses), self.timeout, run)
        return [found[i] for i in range(len(found))]

    def _in_time(self, places: Iterable[int]) -> Iterable[int]:
        """A long list takes time in Python too."""
        for place in places:
            check(lib.attn_context_poll(self._context))
            yield place

    def _rows(self, sentences: list[Any], side: Side, places: Iterable[int]) -> dict[int, Row]:
        return {i: self.row(sentences[i], side, f"{side}s[{i}]") for i in self._in_time(places)}

    def _on_ids(self, function: Callable[..., int], *args: object) -> None:
        check(function(self._context, self.model._handle, *args))

    def _on_text(self, function: Callable[..., int], *args: object) -> TextResults:
        translator, results = self.model._translator("source"), TextResults()
        check_text(function(self._context, translator.handle, *args, results.handle))
        return results

    def _read(self, results: TextResults, item: int, source: str) -> list[Hypothesis]:
        return list(map(self.model._spell, results.hypotheses(item, source, self.has_weights)))


def _only(chosen: set[int], values: list[Any], blank: object) -> list[Any]:
    return [value if i in chosen else blank for i, value in enumerate(values)]


def _others(sources: list[Any], done: dict[int, Any]) -> list[int]:
    return [i for i in range(len(sources)) if i not in done]
