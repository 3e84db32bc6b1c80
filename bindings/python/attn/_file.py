"""Anyone's safetensors file."""

import ctypes
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from . import _structs as c
from ._arrays import Array
from ._errors import check
from ._handle import Handle, Pointer
from ._library import lib
from ._marshal import Bytes, Path, bytes_at, c_bytes, c_path, c_string, shape_of, view


class File(Handle, Mapping[str, Array]):
    """A safetensors file, as a read-only mapping from names to arrays.

    `source` is a path, or the file's bytes. Each tensor is read when it is asked for, in its stored
    type; bfloat16, which NumPy lacks, is widened to float32.
    """

    def __init__(self, source: "Path | Bytes") -> None:
        self._handle = handle = Pointer(lib.attn_file_free)
        if isinstance(source, Bytes):
            check(lib.attn_file_open_memory(*c_bytes(source), handle))
        else:
            check(lib.attn_file_open(c_path(source), handle))
        count = lib.attn_file_count(handle)
        self._names = dict.fromkeys(lib.attn_file_name(handle, i).decode() for i in range(count))

    def metadata(self, key: str) -> str | None:
        """Return the metadata under `key`, or None."""
        handle, size = self._open_handle(), ctypes.c_size_t()
        address = lib.attn_file_metadata(handle, c_string(key, "key"), size)
        return bytes_at(address, size.value).decode() if address else None

    def close(self) -> None:
        """Close the file, as dropping the last reference to it does."""
        self._handle = Pointer(lib.attn_file_free)

    def _open_handle(self) -> Pointer:
        if not (handle := self._handle):
            raise ValueError("the file is closed")
        return handle

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(name)
        handle, stored = self._open_handle(), c.Tensor()
        check(lib.attn_file_describe(handle, name.encode(), stored))
        dtype = c.TYPE[stored.type].replace("bfloat16", "float32")
        array = np.empty(shape_of(stored), dtype)
        check(lib.attn_file_read(handle, name.encode(), view(array, name)))
        return array

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __enter__(self) -> "File":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<attn.File tensors={len(self)}{'' if self._handle else ' closed'}>"


def saved_bytes(save: Callable[[str], None]) -> bytes:
    """Return the file that `save` writes, given a path."""
    with tempfile.TemporaryDirectory() as folder:
        save(path := os.path.join(folder, "file"))
        with open(path, "rb") as file:
            return file.read()
