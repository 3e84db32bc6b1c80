"""The headers, the version script and both libraries have one list of functions."""

import re

import abi
import public_api
import pytest


@pytest.fixture(scope="module")
def functions():
    return {item.name: f"ATTN_{item.since}" for item in public_api.declared("function")}


def defined(*arguments):
    lines = map(str.split, abi.run("nm", "--defined-only", *arguments).splitlines())
    return {line[2] for line in lines if len(line) == 3 and line[1] != "A"}


def test_the_compiler_sees_the_same_functions_in_attn_h(functions):
    headers = public_api.HEADERS
    text = abi.run("gcc", "-E", "-P", f"-I{headers.parent}", headers / "attn.h")
    assert set(re.findall(r"\b(attn_\w+)\(", text)) == set(functions)


def test_each_function_is_in_the_node_of_its_since_tag(functions):
    assert public_api.version_nodes() == functions


def test_the_shared_library_exports_just_those(build, functions):
    expected = {f"{name}@@{node}" for name, node in functions.items()}
    assert defined("--dynamic", build / "lib" / "libattn.so") == expected


def test_the_static_library_exports_just_those(build, functions):
    assert defined("--extern-only", build / "lib" / "static" / "libattn.a") == set(functions)


def test_debians_symbols_are_all_exported():
    assert set(abi.SYMBOLS.read_text().splitlines()) <= set(abi.symbols().splitlines())


def test_the_stripped_library_is_at_most_one_mebibyte(build, tmp_path):
    abi.run("strip", "-o", tmp_path / "stripped", build / "lib" / "libattn.so")
    assert (tmp_path / "stripped").stat().st_size <= 1 << 20


def test_the_soname_and_no_cpp_runtime(build):
    dynamic = abi.run("readelf", "--dynamic", build / "lib" / "libattn.so")
    assert re.search(r"\(SONAME\).*\[libattn\.so\.1\]", dynamic)
    assert "c++" not in dynamic


def test_every_file_has_the_same_version():
    numbers = [item for item in public_api.declared("constant") if "_VERSION_" in item.name]
    version = ".".join(item.declaration.split()[-1] for item in numbers)
    for path, pattern in [
        ("meson.build", r" version: '(.*)'"),
        ("packaging/debian/changelog", r"libattn \((.*)-"),
        ("packaging/libattn.spec", r"Version: *(.*)"),
    ]:
        assert re.search(pattern, (public_api.ROOT / path).read_text())[1] == version, path
