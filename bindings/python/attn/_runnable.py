"""What a call needs of a model or an ensemble: its handle, and its tokens' text and names."""

import contextlib
import ctypes
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from . import _structs as c
from ._arrays import INT32, Array, ArrayLike, Integers
from ._assets import Assets
from ._batches import pack_batch, paired, token_row
from ._claims import Pointers
from ._errors import BadFileError
from ._handle import Pointer
from ._hypothesis import Hypothesis
from ._marshal import choice
from ._translator import Side, Translator

#: Each sentence is text, or token ids that end with the end token.
Sentences: TypeAlias = Iterable[str | ArrayLike]


class Runnable:
    """The base of whatever has an `attn_model` for its handle."""

    _handle: Pointer
    _uses: Pointers
    _assets: Assets
    _config: dict[str, Any]

    def _ready(self) -> Pointer:
        """Return the handle, once the parameters have values."""
        raise NotImplementedError

    def _translator(self, side: Side) -> Translator:
        """Return the translator, which must have a tokenizer for that side."""
        choice(side, "side", c.TEXT_SIDE)
        reason = ""
        try:
            if (translator := self._assets.translator()) and side in translator.sides:
                return translator
        except NotImplementedError as error:
            reason = f": {error}"
        raise ValueError(f"the model has no asset {side}.tokenizer, so give it token ids{reason}")

    def _has_tokenizer(self, side: Side) -> bool:
        """Token ids need neither a tokenizer nor the text library."""
        with contextlib.suppress(ImportError, NotImplementedError):
            return side in getattr(self._assets.translator(), "sides", ())
        return False

    def _has_languages(self) -> bool:
        """Whether the decoder is given its language, as in M2M100, NLLB and mBART."""
        return self._has_tokenizer("target") and self._translator("target").takes_languages

    def _spell(self, hypothesis: Hypothesis) -> Hypothesis:
        """Give a hypothesis the names of its tokens, and its text if it has none."""
        if hypothesis.text is None and self._has_tokenizer("target"):
            # Any token may be the one that ends a search, and it has no text then.
            ends = int(not hypothesis.cut_off and len(hypothesis.tokens) > 0)
            spoken = hypothesis.tokens[: len(hypothesis.tokens) - ends]
            results = self._translator("target").detokenize(spoken, "target")
            hypothesis.text, spans = results.text_and_spans()
            hypothesis.remarks += results.remarks()
            hypothesis.spans = np.vstack([spans, np.full((ends, 2), len(hypothesis.text), INT32)])
        hypothesis.pieces = self._pieces(hypothesis.tokens, "target")
        hypothesis.source_pieces = self._pieces(hypothesis.source_tokens, "source")
        return hypothesis

    def _pieces(self, tokens: "Integers | None", side: Side) -> list[str] | None:
        if tokens is None:
            return None
        if (names := self._assets.vocabulary(side)) is None:
            has_names = self._has_tokenizer(side)
            return self._translator(side).pieces(tokens, side) if has_names else None
        if len(names) != (size := self._config[f"{side}_vocabulary"]):
            raise BadFileError(f"{side}.vocabulary: {len(names)} tokens, but must be {size}")
        return [names[token] for token in tokens.tolist()]

    def _token_row(
        self, sentence: Any, side: Side, name: str, settings: c.TextOptions | None = None
    ) -> Array:
        if isinstance(sentence, str):
            return self._translator(side).tokenize(sentence, side, settings)
        return token_row(sentence, name)

    def _batch(self, sources: Sentences, targets: Sentences) -> ctypes.Structure:
        sides = paired(sources, targets)
        return pack_batch(
            [self._token_row(each, "source", f"sources[{i}]") for i, each in enumerate(sides[0])],
            [self._token_row(each, "target", f"targets[{i}]") for i, each in enumerate(sides[1])],
            self._translator("target").start_id(None) if self._has_languages() else -1,
        )
