"""The bytes stored with a model, and the tokenizers among them."""

import ctypes
import itertools
from collections.abc import Iterator, MutableMapping
from typing import Any

from ._arrays import Array
from ._claims import claimed
from ._errors import BadFileError, check
from ._handle import Handle, Pointer
from ._library import lib
from ._marshal import Bytes, bytes_at, c_bytes, c_string


class Assets(Handle, MutableMapping[str, bytes]):
    """A model's assets, as a mapping from names to bytes."""

    def __init__(self, model: Pointer) -> None:
        self._handle = model
        self._lexicons: dict[str, Lexicon] = {}

    def lexicon(self, side: str, size: int) -> "Lexicon":
        """Return what the assets say about the "source" or "target" tokens."""
        lexicons = self._lexicons
        if side not in lexicons:
            tokenizer, names = self.get(f"{side}.tokenizer"), self.get(f"{side}.vocabulary")
            lexicons[side] = Lexicon(side, size, tokenizer, names)
        return lexicons[side]

    def _store(self, name: str, data: bytes | None, size: int) -> None:
        args = self._handle, c_string(name, "name"), data, size
        check(claimed((), (self._handle,), lib.attn_model_set_asset, *args))
        self._lexicons = {}

    def __getitem__(self, name: str) -> bytes:
        def read() -> bytes:
            size = ctypes.c_size_t()
            if address := lib.attn_model_asset(self._handle, c_string(name, "name"), size):
                return bytes_at(address, size.value)
            raise KeyError(name)

        return claimed((self._handle,), (), read)

    def __setitem__(self, name: str, value: Bytes) -> None:
        self._store(name, *c_bytes(value))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._store(name, None, 0)

    def __iter__(self) -> Iterator[str]:
        names = (lib.attn_model_asset_name(self._handle, index) for index in itertools.count())
        found: list[bytes] = claimed((self._handle,), (), list, itertools.takewhile(bool, names))
        return (name.decode() for name in found)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<assets {list(self)}>"


class Lexicon:
    """One side's tokens as text. Token ids work without the sentencepiece package."""

    def __init__(self, side: str, size: int, tokenizer: bytes | None, names: bytes | None) -> None:
        self._side = side
        self._has_tokenizer = tokenizer is not None
        self._processor = None if tokenizer is None else _processor(side, size, tokenizer)
        self._names = None if names is None else names.decode(errors="replace").split("\n")[:-1]
        if self._names is not None and len(self._names) != size:
            raise BadFileError(f"{side}.vocabulary: {len(self._names)} tokens, but must be {size}")

    def encode(self, text: str) -> list[int]:
        if not self._has_tokenizer:
            raise ValueError(f"the model has no asset {self._side}.tokenizer, so give it token ids")
        if self._processor is None:
            raise ImportError("text needs SentencePiece: pip install sentencepiece")
        return list(self._processor.encode(text.encode()))

    def decode(self, tokens: list[int]) -> str | None:
        return None if self._processor is None else str(self._processor.decode(tokens))

    def pieces(self, tokens: Array) -> list[str] | None:
        if self._names is not None:
            return [self._names[token] for token in tokens.tolist()]
        if self._processor is not None:
            return [self._processor.id_to_piece(token) for token in tokens.tolist()]
        return None


def _processor(side: str, size: int, tokenizer: bytes) -> Any:
    try:
        import sentencepiece
    except ImportError:
        return None
    processor = sentencepiece.SentencePieceProcessor()
    try:
        processor.LoadFromSerializedProto(tokenizer)
    except (RuntimeError, OSError, ValueError) as error:
        raise BadFileError(f"{side}.tokenizer: not a SentencePiece model: {error}") from None
    if len(processor) != size:
        raise BadFileError(f"{side}.tokenizer: {len(processor)} tokens, but must be {size}")
    return processor
