"""What a model and an ensemble do with sentences."""

from __future__ import annotations

import queue
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Any, overload

from ._arrays import ArrayLike
from ._batches import listed, paired, token_row
from ._engine import Engine
from ._hypothesis import Hypothesis
from ._inference import Inference
from ._marshal import real
from ._request import Request, SourceOptions, TokenOptions, TranslateOptions
from ._runnable import Runnable, Sentences
from ._text_results import Link
from ._translator import Side

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Translating(Runnable):
    """The methods that `Model` and `Ensemble` share."""

    def tokenize(
        self, text: str, side: Side = "source", **options: Unpack[TokenOptions]
    ) -> list[int]:
        """Return the token ids that `score` makes of `text`, with its prefix and its end token."""
        translator = self._translator(side)
        settings = Request(self, options, TokenOptions).text_options() if options else None
        return list(translator.tokenize(text, side, settings).tolist())

    def detokenize(self, tokens: ArrayLike, side: Side = "target") -> str:
        """Return the text of token ids. The end token and its like have none."""
        results = self._translator(side).detokenize(token_row(tokens, "tokens"), side)
        return results.text_and_spans()[0]

    def languages(self, side: Side = "target") -> list[str]:
        """Return the codes that `target_language`, or `source_language`, takes."""
        return self._translator(side).languages(side)

    @overload
    def translate(
        self, sources: Sentences, *, n_best: None = None, **options: Unpack[TranslateOptions]
    ) -> list[Hypothesis]: ...

    @overload
    def translate(
        self, sources: Sentences, *, n_best: int, **options: Unpack[TranslateOptions]
    ) -> list[list[Hypothesis]]: ...

    def translate(self, sources: Sentences, *, n_best: int | None = None, **options: Any) -> Any:
        """Return each source's best hypothesis, or with `n_best` a list of that many, best first.

        A model that is not for translating, with this prefix, does as in `generate`. Blank text
        gives an empty hypothesis. Token ids are used as they are, within the limits. The keywords
        are those of `SearchOptions`, where `prefixes` and `banned_phrases` may be text, and:

        Args:
            source_prefix: Text to put before each sentence, in place of the model's own.
            source_language: One of `languages("source")`, in place of the model's own.
            target_language: Likewise.
            plain: Whether the names of special tokens are mere text in generating too. Set it for
                text that strangers wrote.
            split: Whether to translate a source's sentences apart. By default, this rule and the
                next two apply if they suit the model.
            lower: Whether to give the model a sentence in capitals in ordinary case.
            carry: Whether to copy what the model cannot read into the translation.
            batch_size: The most sentences of text to run at a time; 32 by default.
            max_tokens: A longer sentence is a ValueError. By default only the model's positions
                are a limit.
            truncate: Whether such a source loses its end instead, with a remark.
            timeout: The seconds after which the call ends with CancelledError.
        """
        return _searched(Inference(self, options, TranslateOptions), sources, n_best)

    @overload
    def generate(
        self, sources: Sentences, *, n_best: None = None, **options: Unpack[TranslateOptions]
    ) -> list[Hypothesis]: ...

    @overload
    def generate(
        self, sources: Sentences, *, n_best: int, **options: Unpack[TranslateOptions]
    ) -> list[list[Hypothesis]]: ...

    def generate(self, sources: Sentences, *, n_best: int | None = None, **options: Any) -> Any:
        """Answer each source whole, as Transformers would. The keywords are those of `translate`.

        The search has the model's stored settings, or else is greedy, for up to 512 tokens.
        """
        return _searched(Inference(self, options, TranslateOptions, True), sources, n_best)

    def stream(
        self, source: str, **options: Unpack[TranslateOptions]
    ) -> Generator[str, None, Hypothesis]:
        """Yield the text that `translate` gives one source, a part at a time as it becomes final.

        Closing the generator ends the work. What it returns, to `yield from`, is the hypothesis.
        """
        if not isinstance(source, str):
            raise TypeError(f"source: must be a str, not {type(source).__name__}")
        self._translator("source")
        self._translator("target")
        return _streamed(Request(self, options, TranslateOptions), source)

    def score(
        self, sources: Sentences, targets: Sentences, **options: Unpack[SourceOptions]
    ) -> list[Hypothesis]:
        """Return each target as a hypothesis, with its log-probability and attention weights."""
        return Inference(self, options, SourceOptions).score(*paired(sources, targets))

    def align(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        reverse_model: Translating | None = None,
        threshold: float = 0.0,
        **options: Unpack[SourceOptions],
    ) -> list[list[Link]]:
        """Return each pair's links (source word, target word), as `attn align` prints them.

        Words are what white space separates, and count from 0. Each target word is linked to the
        source word that it attends to most, unless that weight is below `threshold`.

        `reverse_model` translates the other way. With it the links are far better: a word has any
        number of them, and `threshold` applies to each one's confidence.
        """
        if reverse_model is not None and not isinstance(reverse_model, Translating):
            raise TypeError(f"reverse_model: must be a Model, not {type(reverse_model).__name__}")
        least, call = real(threshold, "threshold"), Inference(self, options, SourceOptions)
        found = call.align(*paired(sources, targets), reverse_model)
        return [[link for link, weight in links.items() if weight >= least] for links in found]


def _searched(call: Inference, sources: Sentences, n_best: int | None) -> list[Any]:
    found = call.translate(listed(sources, "sources"), 1 if n_best is None else n_best)
    return [hypotheses[0] for hypotheses in found] if n_best is None else found


def _streamed(request: Request, source: str) -> Generator[str, None, Hypothesis]:
    parts: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    with Engine(request.model) as engine:
        future = engine._submit(source, request, None, parts.put)
        future.add_done_callback(lambda _: parts.put(None))
        yield from iter(parts.get, None)
        best: Hypothesis = future.result()
    return best
