"""Each public header stands alone, and its structs are laid out alike everywhere."""

import platform
import shutil

import abi
import public_api
import pytest

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
INCLUDE = f"-I{public_api.HEADERS.parent}"


def require(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_each_header_compiles_alone_and_twice(tmp_path, compiler, language, standard):
    require(compiler)
    sources = []
    for header in public_api.HEADERS.glob("*.h"):
        sources.append(tmp_path / header.stem)
        sources[-1].write_text(f"#include <attn/{header.name}>\n" * 2)
    abi.run(compiler, "-x", language, f"-std={standard}", *STRICT, INCLUDE, *sources)


def test_each_header_gives_c_linkage():
    for header in public_api.HEADERS.glob("*.h"):
        outside, _, rest = header.read_text().partition("\nATTN_BEGIN_DECLS\n")
        assert "\nATTN_API" not in outside + rest.partition("\nATTN_END_DECLS\n")[2], header


# i386 aligns 8-byte fields to 4 bytes; with -malign-double to 8, as the other 32-bit ABIs do.
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 compiler")
@pytest.mark.parametrize("target", ["-m64", "-m32", "-m32 -malign-double"])
def test_layouts_are_as_pinned_and_have_no_padding(tmp_path, target):
    command = ["gcc", *target.split(), "-ffreestanding", *STRICT, INCLUDE]
    abi.run(*command, abi.PINS.with_suffix(".c"))
    # layout.c pins the size of attn_tensor, whose end may be padded.
    (tmp_path / "padding.c").write_text(
        '#include <attn/tensor.h>\n#pragma GCC diagnostic error "-Wpadded"\n'
        "#include <attn/speech.h>\n"
    )
    abi.run(*command, tmp_path / "padding.c")


def test_every_struct_but_the_tensor_starts_with_its_size():
    first = {item.name: item.members[0].declaration for item in public_api.declared("struct")}
    assert [name for name in first if first[name] != "uint32_t size"] == ["attn_tensor"]


def test_every_function_is_documented():
    assert [item.name for item in public_api.declared("function") if not item.text] == []
