"""A library's headers, its version script and its built forms have one list of functions."""

import re

import abi
import public_api
import pytest


@pytest.fixture(params=public_api.LIBRARIES, ids=lambda library: library.name)
def library(request):
    return request.param


def functions(library):
    return {
        each.name: library.node(each.since) for each in public_api.declared("function", library)
    }


def defined(*arguments):
    lines = map(str.split, abi.run("nm", "--defined-only", *arguments).splitlines())
    return {line[2] for line in lines if len(line) == 3 and line[1] != "A"}


def test_the_compiler_sees_the_same_functions(library):
    headers = public_api.HEADERS
    text = abi.run("gcc", "-E", "-P", f"-I{headers.parent}", headers / f"{library.header}.h")
    expected = functions(public_api.CORE) | functions(library)
    assert set(re.findall(r"\b(attn_\w+)\(", text)) == set(expected)


def test_each_function_is_in_the_node_of_its_since_tag(library):
    assert public_api.version_nodes(library) == functions(library)


def test_a_released_node_never_changes(library):
    nodes = public_api.version_nodes(library)
    for path in abi.released_paths(library):
        released = dict(re.findall(r"<elf-symbol name='(\w+)' version='(.*?)'", path.read_text()))
        assert library.node(path.parent.name) in released.values()
        assert released == {name: node for name, node in nodes.items() if node in released.values()}


def test_the_shared_library_exports_just_those(build, library):
    expected = {f"{name}@@{node}" for name, node in functions(library).items()}
    assert defined("--dynamic", build / library.folder / f"lib{library.name}.so") == expected


def test_the_static_library_exports_just_those(build):
    archive = build / "lib" / "static" / "libattn.a"
    assert defined("--extern-only", archive) == set(functions(public_api.CORE))


def test_debians_symbols_are_all_exported(library):
    listed = abi.symbols_path(library).read_text()
    assert set(listed.splitlines()) <= set(abi.symbols(library).splitlines())


def test_the_text_library_borrows_no_name_that_json_c_has_too(build):
    needed = abi.run("nm", "--dynamic", "--undefined-only", build / "text" / "libattn-text.so")
    assert "json_loadb" in needed
    assert not re.search(r"\bjson_object_(get|iter_next)\b", needed)


def test_the_stripped_library_is_at_most_1280_kibibytes(build, tmp_path):
    abi.run("strip", "-o", tmp_path / "stripped", build / "lib" / "libattn.so")
    assert (tmp_path / "stripped").stat().st_size <= 1280 << 10


def test_the_soname_and_no_cpp_runtime(build):
    dynamic = abi.run("readelf", "--dynamic", build / "lib" / "libattn.so")
    assert re.search(r"\(SONAME\).*\[libattn\.so\.1\]", dynamic)
    assert not re.search(r"c\+\+|libicu|sentencepiece", dynamic)
    text = abi.run("readelf", "--dynamic", build / "text" / "libattn-text.so")
    assert "sentencepiece" not in text, "a host may have loaded one with another ABI"
    assert re.search(r"\(SONAME\).*\[libattn-text\.so\.1\]", text)
