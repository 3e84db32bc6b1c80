"""A model's text side: libattn-text, which holds the tokenizers and all the rules."""

import ctypes
import itertools
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from . import _structs as c
from ._arrays import INT32, Array, Integers
from ._handle import Pointer
from ._library import lib, text_library
from ._marshal import choice, flags, options, sized
from ._text_results import TextResults, check_text

Side: TypeAlias = Literal["source", "target"]


class Translator:
    """The tokenizers and rules that were among a model's assets when this was made."""

    def __init__(self, model: Pointer) -> None:
        self._lib = text_library()
        self.handle = Pointer(self._lib.attn_translator_free)
        self.handle._owner = model
        check_text(self._lib.attn_translator_create(model, self.handle))
        self.sides = [side for side in c.TEXT_SIDE if self._piece(side, 0) is not None]
        self.takes_languages = bool(self._lib.attn_text_language(self.handle, _code("source"), 0))
        self._pieces: dict[str, dict[int, str]] = {side: {} for side in self.sides}

    def tokenize(self, text: str, side: Side, settings: c.TextOptions | None) -> Integers:
        data, results = encoded(text, "text"), TextResults()
        args = _code(side), data, len(data), settings, results.handle
        check_text(self._lib.attn_text_tokenize(self.handle, *args))
        return results.tokens()

    def detokenize(self, tokens: Array, side: Side) -> TextResults:
        narrow, results = tokens.astype(INT32), TextResults()
        for token in tokens[narrow != tokens]:
            raise ValueError(f"tokens: {token} is out of range")
        args = _code(side), narrow.tobytes(), len(narrow), results.handle
        check_text(self._lib.attn_text_detokenize(self.handle, *args))
        return results

    def pieces(self, tokens: Integers, side: Side) -> list[str]:
        known, ids = self._pieces[side], tokens.tolist()
        for token in ids:
            if token not in known:
                known[token] = self._piece(side, token).decode(errors="replace")
        return [known[token] for token in ids]

    def languages(self, side: Side) -> list[str]:
        args = self.handle, _code(side)
        codes = (self._lib.attn_text_language(*args, index) for index in itertools.count())
        return [code.decode() for code in itertools.takewhile(bool, codes)]

    def start_id(self, settings: c.TextOptions | None) -> int:
        """Return the decoder's first input if that is its target language, or else -1."""
        search = options(c.SearchOptions, lib.attn_search_options_unset)
        search.flags = flags(c.SEARCH_FLAGS, skip_unsupported=True)
        check_text(self._lib.attn_text_resolve_search(self.handle, settings, search))
        return int(search.start_id)

    def _piece(self, side: str, token: int) -> Any:
        return self._lib.attn_text_piece(self.handle, _code(side), token)


def _code(side: str) -> int:
    return choice(side, "side", c.TEXT_SIDE)


def encoded(text: str, name: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{name}: must be a str, not {type(text).__name__}")
    return text.encode()


def pack_texts(sources: Sequence[str], targets: Sequence[str | None]) -> c.Texts:
    texts = sized(c.Texts)
    texts.count = len(sources)
    texts.sources, texts.source_sizes = _c_strings(sources, "sources")
    if any(target is not None for target in targets):
        texts.targets, texts.target_sizes = _c_strings(targets, "targets")
    return texts


def _c_strings(texts: Sequence[str | None], name: str) -> tuple[Any, Any]:
    """Return C arrays of the texts and of their sizes, as a text may hold a NUL."""
    data = [None if text is None else encoded(text, name) for text in texts]
    sizes = (len(text or b"") for text in data)
    return (ctypes.c_char_p * len(data))(*data), (ctypes.c_size_t * len(data))(*sizes)
