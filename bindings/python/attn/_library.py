"""Finding and loading the shared library."""

import ctypes
import os

from ._functions import SIGNATURES
from ._structs import VERSION_MAJOR, VERSION_MINOR

_SONAME = f"libattn.so.{VERSION_MAJOR}"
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


def _declare(library: ctypes.CDLL, name: str) -> None:
    function = getattr(library, name)
    function.restype, *function.argtypes = SIGNATURES[name]


def _load(path: str, advice: str) -> ctypes.CDLL:
    needed = f"libattn {VERSION_MAJOR}.{VERSION_MINOR} or a later {VERSION_MAJOR}.x"
    try:
        library = ctypes.CDLL(path)
        _declare(library, "attn_version")
        _declare(library, "attn_check_version")
        if library.attn_check_version(VERSION_MAJOR, VERSION_MINOR) != 0:
            raise OSError(f"it is version {library.attn_version().decode()}")
        for name in SIGNATURES:
            _declare(library, name)
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"attn needs {needed}, and cannot use {path}: {error}\n{advice}"
        ) from None
    return library


path, _advice = _locate()
lib = _load(path, _advice)
