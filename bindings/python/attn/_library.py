"""Finding and loading the shared libraries, and finding the command."""

import ctypes
import functools
import os
from collections.abc import Mapping
from typing import Any

from ._functions import SIGNATURES, TEXT_SIGNATURES
from ._structs import VERSION_MAJOR, VERSION_MINOR

_SONAME = f"libattn.so.{VERSION_MAJOR}"
_TEXT_SONAME = f"libattn-text.so.{VERSION_MAJOR}"
_BUNDLED = os.path.join(os.path.dirname(__file__), "libattn.so")


def _locate() -> tuple[str, str]:
    """Return the library to load, and what to do if it turns out to be unusable."""
    if chosen := os.environ.get("ATTN_LIBRARY"):
        return chosen, f"Set ATTN_LIBRARY to the path of {_SONAME}, or unset it."
    if os.path.exists(_BUNDLED):
        return _BUNDLED, "Install any library named above, or reinstall the libattn package."
    return _SONAME, (
        "Install or upgrade your distribution's libattn package (after `meson install`, run "
        f"`ldconfig`), or set ATTN_LIBRARY to the path of {_SONAME}."
    )


def _declare(library: ctypes.CDLL, signatures: Mapping[str, tuple[Any, ...]]) -> None:
    for name, signature in signatures.items():
        function = getattr(library, name)
        function.restype, *function.argtypes = signature


def _load(path: str, advice: str) -> ctypes.CDLL:
    needed = f"libattn {VERSION_MAJOR}.{VERSION_MINOR} or a later {VERSION_MAJOR}.x"
    try:
        library = ctypes.CDLL(path)
        _declare(library, {n: SIGNATURES[n] for n in ("attn_version", "attn_check_version")})
        if library.attn_check_version(VERSION_MAJOR, VERSION_MINOR) != 0:
            raise OSError(f"it is version {library.attn_version().decode()}")
        _declare(library, SIGNATURES)
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"attn needs {needed}, and cannot use {path}: {error}\n{advice}"
        ) from None
    return library


path, _advice = _locate()
lib = _load(path, _advice)
_folder = os.path.dirname(os.path.realpath(path)) if os.sep in path else None


def _companion(name: str, *places: str) -> str:
    """Find a file that came with the library: in the package, a prefix or a build folder.

    Failing that, its bare name leaves the search to the system.
    """
    paths = (os.path.normpath(os.path.join(_folder, place)) for place in places if _folder)
    return next(filter(os.path.isfile, paths), name)


@functools.cache
def text_library() -> ctypes.CDLL:
    """Load libattn-text, which only text needs."""
    found = _companion(_TEXT_SONAME, "libattn-text.so", _TEXT_SONAME, f"../text/{_TEXT_SONAME}")
    try:
        library = ctypes.CDLL(found)
        _declare(library, TEXT_SIGNATURES)
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"text needs libattn-text, and cannot use {found}: {error}\n"
            "Install it beside libattn, or give the model token ids."
        ) from None
    return library


def find_command() -> str:
    return _companion("attn", "attn", "../tools/attn", "../bin/attn", "../../bin/attn")
