"""The bytes stored with a model."""

import ctypes
import itertools
from collections.abc import Iterator, Mapping, MutableMapping

from ._claims import claimed
from ._errors import check
from ._handle import Handle, Pointer
from ._lexicon import Lexicon
from ._library import lib
from ._marshal import Bytes, bytes_at, c_bytes, c_string


class Assets(Handle, MutableMapping[str, bytes]):
    """A model's assets, as a mapping from names to bytes."""

    def __init__(self, model: Pointer) -> None:
        self._handle = model
        self._lexicon: Lexicon | None = None

    def lexicon(self, sizes: Mapping[str, int]) -> Lexicon:
        """Return what the assets now say about the tokens, of which each side has that many."""

        def read() -> Lexicon:
            self._lexicon = Lexicon(self._handle, self, sizes)
            return self._lexicon

        return self._lexicon or claimed((self._handle,), (), read)

    def _store(self, name: str, data: bytes | None, size: int) -> None:
        def store() -> None:
            self._lexicon = None
            check(lib.attn_model_set_asset(self._handle, c_string(name, "name"), data, size))

        claimed((), (self._handle,), store)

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
