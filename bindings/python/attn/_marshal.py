"""Python values as C arguments. ctypes truncates what does not fit, so everything is checked."""

import ctypes
import operator
import os
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy import ndarray

from ._arrays import Array, Shape, address_of
from ._errors import check
from ._structs import MAX_RANK, TYPE, Struct, Tensor

Path: TypeAlias = "str | os.PathLike[str]"
Bytes: TypeAlias = bytes | bytearray | memoryview
Kind = TypeVar("Kind", bound=Struct)

TENSOR = ctypes.POINTER(Tensor)
_TYPE_CODES = {np.dtype(n): code for code, n in enumerate(TYPE) if n not in ("", "bfloat16")}
_TENSOR_SIZE = ctypes.sizeof(Tensor)
_HEAD = struct.Struct(f"ii{MAX_RANK}q{MAX_RANK}q")  # All of a tensor but its data pointer.
_write_tensor = struct.Struct(f"{_HEAD.size}sP").pack_into

_MOST_HEADS = 4096
_heads: dict[tuple[Shape, Shape, object], bytes] = {}


def _new_head(array: Array, name: str) -> bytes:
    if array.ndim > MAX_RANK:
        raise ValueError(f"{name}: rank {array.ndim}, but must be at most {MAX_RANK}")
    unused = (0,) * (MAX_RANK - array.ndim)
    strides = [stride // array.itemsize for stride in array.strides]
    head = _HEAD.pack(
        _TYPE_CODES[array.dtype], array.ndim, *array.shape, *unused, *strides, *unused
    )
    if len(_heads) >= _MOST_HEADS:
        _heads.clear()
    _heads[array.shape, array.strides, array.dtype] = head
    return head


def view(array: Array, name: str) -> Tensor:
    """Describe an aligned array. The description keeps it alive."""
    tensor = Tensor()
    tensor.kept = array
    head = _heads.get((array.shape, array.strides, array.dtype)) or _new_head(array, name)
    _write_tensor(tensor, 0, head, address_of(array))
    return tensor


def optional_view(array: "Array | None", name: str) -> Tensor | None:
    return None if array is None else view(array, name)


def shape_of(tensor: Tensor) -> Shape:
    return tuple(tensor.shape[: tensor.rank])


def packer(kind: type[ctypes.Structure]) -> Callable[..., ctypes.Structure]:
    """Make a function that builds an args struct, several times faster than ctypes would.

    It takes the fields after `size`, in order: integers, addresses, arrays, and None for NULL.
    The arrays are described in spare room behind the struct, which keeps them alive. Each call
    gets a struct of its own, so a signal handler or a finalizer may call the library too.
    """
    names, types = zip(*(field[:2] for field in kind._fields_), strict=True)
    size = ctypes.sizeof(kind)
    write = struct.Struct("".join("P" if t is TENSOR else t._type_ for t in types)).pack_into
    start = size + -size % ctypes.alignment(Tensor)
    tensor_fields = [name for name, each in zip(names, types, strict=True) if each is TENSOR]
    room = {"_fields_": [("tensors", Tensor * len(tensor_fields))], "__slots__": ("kept",)}
    roomy = type(kind.__name__, (kind,), room | {"tensor_fields": tensor_fields})
    addressof = ctypes.addressof

    def pack(*fields: Any) -> ctypes.Structure:
        args: ctypes.Structure = roomy()
        args.kept = fields
        base = addressof(args)
        offset = start
        values = [size]
        for field in fields:
            if field is None:
                values.append(0)
            elif type(field) is ndarray:
                head = _heads.get((field.shape, field.strides, field.dtype))
                head = head or _new_head(field, names[len(values)])
                _write_tensor(args, offset, head, address_of(field))
                values.append(base + offset)
                offset += _TENSOR_SIZE
            else:
                values.append(field)
        write(args, 0, *values)
        return args

    return pack


def integer(value: Any, name: str, kind: Any = ctypes.c_int32) -> int:
    """Check that `value` is an integer that fits the C type."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name}: must be an integer, not {type(value).__name__}") from None
    if kind(number).value != number:
        raise ValueError(f"{name}: {number} is out of range")
    return number


def real(value: Any, name: str) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name}: must be a number, not {type(value).__name__}")
    return float(value)


def seed_or_random(seed: int | None) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(8), "little")
    return integer(seed, "seed", ctypes.c_uint64)


def choice(value: object, name: str, names: Sequence[str]) -> int:
    """Return the value of an enum."""
    if not isinstance(value, str) or value not in names:
        raise ValueError(f"{name}: {value!r} is not one of {', '.join(map(repr, names))}")
    return names.index(value)


def bit_set(values: Iterable[str], name: str, names: Sequence[str]) -> int:
    """Return the set of bits that has the given names."""
    chosen = [values] if isinstance(values, str) else values
    return sum({1 << choice(value, name, names) for value in chosen})


def flags(names: Sequence[str], **switches: object) -> int:
    """Return the set of bits whose switch is true."""
    return bit_set([name for name, on in switches.items() if on], "flags", names)


def names_in(bits: int, names: Sequence[str]) -> list[str]:
    """Undo `bit_set`."""
    return [name for bit, name in enumerate(names) if bits >> bit & 1]


def options(kind: type[Kind], initialize: Callable[..., int], /, **values: Any) -> Kind:
    """Build an options struct. Enums go by name. Elsewhere None leaves the library's default."""
    result = kind()
    check(initialize(result, ctypes.sizeof(kind)))
    types, enums = {field[0]: field[1] for field in kind._fields_}, dict(kind.enums)
    for name, value in values.items():
        if name in enums:
            setattr(result, name, choice(value, name, enums[name]))
        elif value is None:
            continue
        elif types[name] is TENSOR:
            setattr(result, name, TENSOR(view(value, name)))
        elif types[name] in (ctypes.c_float, ctypes.c_double):
            setattr(result, name, real(value, name))
        else:
            setattr(result, name, integer(value, name, types[name]))
    return result


def values_in(settings: Struct) -> dict[str, Any]:
    """Undo `options`."""
    values = {field[0]: getattr(settings, field[0]) for field in settings._fields_[1:]}
    return values | {name: names[values[name]] for name, names in settings.enums}


def sized(kind: type[Kind]) -> Kind:
    """Make a struct for the library to fill in."""
    return kind(ctypes.sizeof(kind))


def c_string(value: str, name: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{name}: must be a str, not {type(value).__name__}")
    if "\0" in value:
        raise ValueError(f"{name}: {value!r} has a null character")
    return value.encode(errors="surrogateescape")


def c_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"path: {path!r} has a null character")
    return encoded


def c_bytes(value: Bytes) -> tuple[bytes, int]:
    """Return the pointer and size arguments for a buffer."""
    data = value if isinstance(value, bytes) else memoryview(value).tobytes()
    return data, len(data)


def bytes_at(address: int, size: int) -> bytes:
    return bytes((ctypes.c_char * size).from_address(address))
