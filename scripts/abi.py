#!/usr/bin/env python3
"""Holds the libraries to their recorded ABI, or records it anew. Needs GCC and abigail-tools."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as xml
from pathlib import Path

from public_api import HEADERS, LIBRARIES, ROOT, TEXT, Item, Library, declared, version_nodes

PINS = ROOT / "tests" / "abi" / "layout.inc"


def baseline_path(library: Library) -> Path:
    return PINS.with_name(f"lib{library.name}.abi")


def released_paths(library: Library) -> list[Path]:
    """The baselines as they were released, which no update rewrites."""
    return sorted(ROOT.glob(f"tests/data/*/lib{library.name}.abi"))


def symbols_path(library: Library) -> Path:
    return ROOT / "packaging" / "debian" / f"{library.debian_package}.symbols"


def run(*command: str | Path) -> str:
    """Return a command's output, or exit with it."""
    environment = {**os.environ, "CC": "gcc", "CXX": "g++"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode:
        sys.exit(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def build_library(build: Path, library: Library) -> Path:
    """Build with the debugging information that abidw reads."""
    options = [
        "--buildtype=debug",
        "-Dauto_features=disabled",
        "-Dtext=enabled",
        "-Dtext_unity=true",
    ]
    if not (build / TEXT.folder).exists():
        shutil.rmtree(build, ignore_errors=True)
        run("meson", "setup", build, ROOT, *options)
    run("meson", "compile", "-C", build, f"{library.name}:shared_library")
    return build / library.folder / f"lib{library.name}.so"


def describe(library: Path, public_structs: set[str]) -> str:
    """abidw's XML of the exported functions and the types that they reach, handles being opaque.

    abidw would tell private types by their header's base name, which lib/ and include/ share.
    """
    options = ["--no-architecture", "--no-elf-needed", "--no-corpus-path", "--no-show-locs"]
    options += ["--no-parameter-names", "--type-id-style", "hash", "--exported-interfaces-only"]
    corpus = xml.fromstring(run("abidw", *options, library))
    types = {each.attrib["id"]: each for each in corpus.iterfind("abi-instr/*[@id]")}
    functions = {
        each.attrib["elf-symbol-id"]: each for each in corpus.iterfind("*/*[@elf-symbol-id]")
    }
    reached: dict[str, xml.Element] = {}
    pending = list(functions.values())
    while pending:
        element = pending.pop()
        if element.tag == "class-decl" and element.get("name") not in public_structs:
            del element[:]
            element.attrib.pop("size-in-bits", None)
            element.set("is-declaration-only", "yes")
        for user in element.iter():
            if (key := user.get("type-id", "")) in types and key not in reached:
                reached[key] = types[key]
                pending.append(types[key])

    # One unit, in sorted order, so that moving code between files changes nothing.
    units = corpus.findall("abi-instr")
    merged = xml.SubElement(corpus, "abi-instr", {"path": "libattn", "language": "LANG_C11"})
    for unit in units:
        merged.set("address-size", unit.attrib["address-size"])
        corpus.remove(unit)
    merged.extend(reached[key] for key in sorted(reached))
    merged.extend(functions[key] for key in sorted(functions))
    xml.indent(corpus)
    return _text(corpus)


def _text(corpus: xml.Element) -> str:
    return xml.tostring(corpus, encoding="unicode").replace('"', "'") + "\n"


def _structs(corpus: xml.Element) -> list[xml.Element]:
    return [each for each in corpus.iter("class-decl") if each.find("data-member") is not None]


def _fields(struct: xml.Element) -> list[str]:
    return [member[0].attrib["name"] for member in struct]


def _without_growth(old: str, new: str) -> str:
    """Cut each size-prefixed struct back to its old size.

    abidiff's own rule for members added at the end would hide any other change to that struct.
    """
    released = {struct.get("name"): struct for struct in _structs(xml.fromstring(old))}
    corpus = xml.fromstring(new)
    for struct in _structs(corpus):
        former = released.get(struct.get("name"))
        if former is None or _fields(former)[0] != "size":
            continue
        # A field inserted before the last must not pass for a renaming of that one.
        if _fields(struct)[: len(former)] != _fields(former):
            continue
        size = former.attrib["size-in-bits"]
        added = struct[len(former) :]
        if added and int(added[0].attrib["layout-offset-in-bits"]) >= int(size):
            del struct[len(former) :]
            struct.set("size-in-bits", size)
    return _text(corpus)


def breaks(old: str, new: str) -> str:
    """abidiff's report of what would break a program built against `old`; empty if nothing."""
    if "<function-decl" not in new:
        return "The library has no debugging information, so its types cannot be compared."
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "old.abi"), Path(folder, "new.abi")
        before.write_text(old, encoding="utf-8")
        after.write_text(_without_growth(old, new), encoding="utf-8")
        command = ["abidiff", "--no-default-suppression", "--no-added-syms", before, after]
        result = subprocess.run([*map(str, command)], capture_output=True, text=True)
    if result.returncode == 0:
        return ""
    return f"{result.stdout}{result.stderr}abidiff's status: {result.returncode}"


def _layout(struct: Item, pointer_size: int) -> list[tuple[int, int]]:
    """Each field's offset and size, by the rule that structs have no padding."""
    sizes = {"float": 4, "double": 8, "int32_t": 4, "uint32_t": 4, "int64_t": 8, "uint64_t": 8}
    sizes["size_t"] = pointer_size
    lengths = {each.name: each.value for each in declared("constant")}
    layout, offset = [], 0
    for member in struct.members:
        size = pointer_size if "*" in member.declaration else sizes[member.declaration.split()[0]]
        for length in re.findall(r"\[(\w+)\]", member.declaration):
            size *= lengths.get(length) or int(length)
        layout.append((offset, size))
        offset += size
    return layout


def pins() -> str:
    """The lines that tests/abi/layout.c turns into static assertions."""
    lines = ["/* Written by scripts/abi.py. Once released, a line never changes. */"]
    for struct in declared("struct"):
        layouts = zip(struct.members, _layout(struct, 8), _layout(struct, 4), strict=True)
        lines += [
            f"FIELD({struct.name}, {member.name}, {wide[0]}, {wide[1]}, {narrow[0]}, {narrow[1]})"
            for member, wide, narrow in layouts
        ]
    values = [member for enum in declared("enum") for member in enum.members]
    lines += [f"VALUE({each.name}, {each.declaration.partition('= ')[2]})" for each in values]
    lines += [
        f"VALUE({each.name}, {each.value})"
        for each in declared("constant")
        if each.name not in ("ATTN_VERSION_MINOR", "ATTN_VERSION_PATCH")
    ]
    return "\n".join(lines) + "\n"


def symbols(library: Library) -> str:
    """Debian's symbols file: each symbol with the release that brought it."""
    nodes = version_nodes(library)
    nodes |= {node: node for node in nodes.values()}
    lines = [f"lib{library.name}.so.1 {library.debian_package} #MINVER#"]
    lines += [f"* Build-Depends-Package: lib{library.name}-dev"]
    lines += [f" {name}@{node} {node.split('_')[-1]}.0" for name, node in sorted(nodes.items())]
    return "\n".join(lines) + "\n"


def broken_pins() -> str:
    """The compiler's report of pinned layouts and values that have changed."""
    command = ["gcc", "-fsyntax-only", f"-I{HEADERS.parent}", str(PINS.with_suffix(".c"))]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stderr if result.returncode else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "update"])
    parser.add_argument(
        "--force", action="store_true", help="update even over a break of what is unreleased"
    )
    arguments = parser.parse_args()

    build = Path(os.environ.get("ATTN_BUILD_DIR", ROOT / "build-checks"), "abi")
    structs = {each.name for each in declared("struct")}
    current = {each: describe(build_library(build, each), structs) for each in LIBRARIES}
    is_forced = arguments.action == "update" and arguments.force
    report = "" if is_forced else broken_pins()
    for library, description in current.items():
        for path in released_paths(library) + [baseline_path(library)] * (not is_forced):
            report += breaks(path.read_text(encoding="utf-8"), description)
    if report:
        sys.exit(f"{report}\nThis breaks the ABI. See docs/stability.md.")
    print("The ABI is compatible with the baselines.")
    if arguments.action == "update":
        files = {PINS: pins()}
        for library, description in current.items():
            files |= {baseline_path(library): description, symbols_path(library): symbols(library)}
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
            print("Wrote", path.relative_to(ROOT))


if __name__ == "__main__":
    main()
