#!/usr/bin/env python3
"""Writes the Python package's ctypes declarations from the public headers.

    scripts/declarations.py

The results are committed, so that the package runs from a checkout. A test keeps them current.
"""

import re
from collections.abc import Iterable, Iterator

from public_api import CORE, ROOT, TEXT, Item, read_headers

PACKAGE = ROOT / "bindings" / "python" / "attn"
NOTICE = "Written by scripts/declarations.py from the headers. Do not edit."
COLUMNS = 100

HEADERS = read_headers()
ITEMS = {item.name: item for header in HEADERS for item in header.items}
_CALLBACK = re.compile(r"(.*?)\(\*\w+\)\s*\((.*)\);?", re.DOTALL)


def listed(opening: str, items: Iterable[str], closing: str) -> str:
    """Lay a tuple or a list out as ruff does: on one line, or else an item to a line."""
    entries = list(items)
    line = opening + ", ".join(entries) + "," * (len(entries) == 1 and ")" in closing) + closing
    if len(line) <= COLUMNS:
        return line
    indent = " " * (len(opening) - len(opening.lstrip()))
    return "\n".join([opening, *(f"{indent}    {entry}," for entry in entries), indent + closing])


def constant_name(name: str) -> str:
    return name.upper().removeprefix("ATTN_")


def class_name(name: str) -> str:
    return name.removeprefix("attn_").title().replace("_", "")


def value_names(enum: Item) -> list[str]:
    """An enum's names, in the order of their values, or of their bits if that is what they are.

    A name loses its library's prefix, and a first word that the whole enum shares.
    """
    values = {int(member.declaration.split("=")[1]): member.name for member in enum.members}
    names = {n: re.sub(r"^ATTN_(TEXT_)?", "", name).lower() for n, name in values.items()}
    first_words = {name[: name.find("_") + 1] for name in names.values()}
    shared = first_words.pop() if len(first_words) == 1 else ""
    if all(value.bit_count() == 1 for value in values):
        names = {value.bit_length() - 1: name for value, name in names.items()}
    return [names.get(index, "").removeprefix(shared) for index in range(max(names) + 1)]


def ctype(declared: str, scope: str = "") -> str:
    """The ctypes for a C type. `scope` is what stands before the name of a struct."""
    if callback := _CALLBACK.fullmatch(declared):
        return f"CFUNCTYPE({', '.join(signature(callback[1], callback[2], scope))})"
    name, stars = re.sub(r"\bconst\b|[\s*]", "", declared), declared.count("*")
    item = ITEMS.get(name)
    if item and item.kind == "struct":
        result = scope + class_name(name)
    elif stars and name == "char":
        result, stars = "c_char_p", stars - 1
    elif stars and name != "size_t" and (name == "void" or item or declared.startswith("const")):
        result, stars = "c_void_p", stars - 1  # Handles, bytes and arrays pass as addresses.
    elif item:
        result = ctype(item.declaration.split()[1])
    elif name == "void":
        result = "None"
    else:
        result = "c_" + (name if name == "size_t" else name.removesuffix("_t"))
    return "POINTER(" * stars + result + ")" * stars


def signature(result: str, parameters: str, scope: str) -> list[str]:
    """The result's type, and then those of the arguments."""
    each_one = re.findall(r"(?:\([^)]*\)|[^,])+", parameters) if parameters != "void" else []
    types = [re.sub(r"\w+$", "", each.strip()) for each in each_one]
    if "size_t *" in parameters:  # As c_char_p, a result would be cut at its first NUL.
        result = result.replace("char", "void")
    return [ctype(declared, scope) for declared in (result, *types)]


def field_type(declaration: str) -> str:
    if _CALLBACK.fullmatch(declaration):
        return ctype(declaration)
    ((declared, count),) = re.findall(r"^(.*?)\w+(?:\[(\w+)\])?$", declaration)
    return ctype(declared) + (f" * {constant_name(count)}" if count else "")


def struct_lines(struct: Item) -> Iterator[str]:
    yield f"\n\nclass {class_name(struct.name)}(Struct):"
    names = [member.name for member in struct.members]
    fields = []
    for member in struct.members:
        # As c_char_p, text that has a size would be cut at its first NUL.
        is_sized = f"{member.name}_size" in names
        declaration = member.declaration.replace("char", "void" if is_sized else "char")
        fields.append(f'("{member.name}", {field_type(declaration)})')
    yield listed("    _fields_ = (", fields, ")")
    # An int32_t holds the enum that its comment names first. Sets of bits are unsigned.
    enums = [
        f'("{member.name}", {constant_name(enum.name)})'
        for member in struct.members
        if member.declaration.startswith("int32_t")
        for enum in of_kind("enum", re.findall(r"attn_\w+", member.text))[:1]
    ]
    if enums:
        yield listed("    enums = (", enums, ")")


def in_order_of_use(structs: Iterable[Item]) -> Iterator[Item]:
    """Each struct after those that it refers to, perhaps more than once."""
    for struct in structs:
        names = re.findall(r"attn_\w+", " ".join(member.declaration for member in struct.members))
        yield from in_order_of_use(of_kind("struct", names))
        yield struct


def of_kind(kind: str, names: Iterable[str] = ITEMS) -> list[Item]:
    return [ITEMS[name] for name in names if name in ITEMS and ITEMS[name].kind == kind]


def module(summary: str, imports: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    used = set(re.findall(r"\b(CFUNCTYPE|POINTER|Structure|c_\w+)\b", body))
    names = sorted(used, key=lambda name: (not name.isupper(), name))
    line = f"from ctypes import {', '.join(names)}"
    from_ctypes = line if len(line) <= COLUMNS else listed("from ctypes import (", names, ")")
    return f'"""{summary}\n\n{NOTICE}\n"""\n\n{from_ctypes}\n{imports}\n\n{body}\n'


def structs_lines() -> Iterator[str]:
    for constant in of_kind("constant"):
        yield f"{constant_name(constant.name)} = {constant.value}"
    yield "\n# The names of an enum's values from 0, or of a set's bits from the lowest."
    for enum in of_kind("enum"):
        names = (f'"{name}"' for name in value_names(enum))
        yield listed(f"{constant_name(enum.name)} = (", names, ")")
    yield "\n\nclass Struct(Structure):"
    yield "    #: Each field that holds an enum, and the names of its values."
    yield "    enums: ClassVar[tuple[tuple[str, tuple[str, ...]], ...]] = ()"
    for struct in {each.name: each for each in in_order_of_use(of_kind("struct"))}.values():
        yield from struct_lines(struct)


def functions_lines() -> Iterator[str]:
    for table, library in ("SIGNATURES", CORE), ("TEXT_SIGNATURES", TEXT):
        headers = filter(library.owns, HEADERS)
        yield "\n" * (library is TEXT) + f"{table}: dict[str, tuple[Any, ...]] = {{"
        for function in of_kind("function", (item.name for h in headers for item in h.items)):
            result, parameters = function.declaration[:-1].split(f"{function.name}(")
            yield listed(f'    "{function.name}": (', signature(result, parameters, "c."), "),")
        yield "}"


def sources() -> dict[str, str]:
    """The text of each generated file, by its name."""
    return {
        "_structs.py": module(
            "The structs and constants of the headers, under the same names less their prefix.",
            "from typing import ClassVar",
            structs_lines(),
        ),
        "_functions.py": module(
            "The result and argument types of every exported function.",
            "from typing import Any\n\nfrom . import _structs as c",
            functions_lines(),
        ),
    }


if __name__ == "__main__":
    for file_name, text in sources().items():
        (PACKAGE / file_name).write_text(text, encoding="utf-8")
