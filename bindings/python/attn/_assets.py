"""The bytes stored with a model."""

import ctypes
import itertools
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

from ._claims import claimed
from ._errors import check
from ._handle import Handle, Pointer
from ._library import lib
from ._marshal import Bytes, bytes_at, c_bytes, c_string
from ._translator import Translator


class Assets(Handle, MutableMapping[str, bytes]):
    """A model's assets, as a mapping from names to bytes."""

    def __init__(self, model: Pointer) -> None:
        self._handle = model
        self._derived: dict[str, Any] = {}  # Until an asset changes.

    def translator(self) -> Translator | None:
        """Return the translator of the assets as they are now, unless they have no tokenizer."""

        def make() -> Translator | Exception | None:
            if not any("tokenizer" in name or name.startswith("pretrained.") for name in self):
                return None
            try:
                return Translator(self._handle)
            except (ImportError, NotImplementedError) as error:
                return type(error)(*error.args)  # Calls on token ids go on, and ask again.

        found: Translator | Exception | None = self._derive("translator", make)
        if isinstance(found, Exception):
            raise type(found)(*found.args)
        return found

    def vocabulary(self, side: str) -> list[str] | None:
        """Return the names of a side's tokens, if an asset lists them."""

        def make() -> list[str] | None:
            data = self.get(f"{side}.vocabulary")
            return None if data is None else data.decode(errors="replace").split("\n")[:-1]

        names: list[str] | None = self._derive(side, make)
        return names

    def _derive(self, key: str, make: Callable[[], object]) -> Any:
        try:
            return self._derived[key]
        except KeyError:
            pass
        return claimed((self._handle,), (), lambda: self._derived.setdefault(key, make()))

    def _store(self, name: str, data: bytes | None, size: int) -> None:
        def store() -> None:
            self._derived.clear()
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
