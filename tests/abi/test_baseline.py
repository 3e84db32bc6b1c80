"""The library keeps its recorded ABI, and the check tells a break from an addition."""

import platform
import subprocess
import sys

import abi
import pytest

MINIATURE = """
enum { SHAPE = 4 };
struct options { unsigned size; int width; int depth; float scale; };
struct tensor { int rank; int shape[SHAPE]; };
struct args { unsigned size; int flags; const struct tensor *input; };
struct handle { int hidden; };
int create(const struct options *options, struct handle **handle) { return 0; }
int forward(const struct handle *handle, const struct args *args, int rows) { return 1; }
int count(void) { return 2; }
"""

GROW_OPTIONS = ("float scale;", "float scale; int added;")
GROW_ARGS = ("*input;", "*input; long added;")

ADDITIONS = {
    "a field at the end": [GROW_OPTIONS, GROW_ARGS],
    "a function": [("int count", "int added(void) { return 3; } int count")],
    "anything in a handle": [("int hidden;", "double first; char hidden;")],
}

# Each with a word that the report must have.
BREAKS = {
    "a function removed": ("count", [("int count(void)", "static int count(void)")]),
    "a parameter widened": ("forward", [("int rows", "long rows")]),
    "a parameter added": ("count", [("count(void)", "count(int item)")]),
    "a result's type": ("count", [("int count", "float count")]),
    "a field inserted": ("depth", [("int depth;", "int added; int depth;")]),
    "a field before the last": ("scale", [("float scale;", "float added; float scale;")]),
    "the last field removed": ("scale", [("float scale;", "")]),
    "fields swapped": ("width", [("int width; int depth;", "int depth; int width;")]),
    "a field's type, beside growth": ("width", [GROW_OPTIONS, ("int width", "float width")]),
    "the tensor grown": ("tensor", [("shape[SHAPE];", "shape[SHAPE]; int added;")]),
    "the tensor changed, behind growth": ("shape", [GROW_ARGS, ("SHAPE = 4", "SHAPE = 5")]),
}


def describe(folder, edits=(), options=("-g",)):
    source = MINIATURE
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    (folder / "miniature.c").write_text(source)
    abi.run("gcc", *options, "-shared", "-fPIC", "-o", folder / "lib.so", folder / "miniature.c")
    return abi.describe(folder / "lib.so", {"options", "tensor", "args"})


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return describe(tmp_path_factory.mktemp("original"))


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "aarch64"), reason="the baseline is of a 64-bit build"
)
def test_the_library_is_compatible_with_the_baseline():
    result = subprocess.run([sys.executable, abi.__file__, "check"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("change", ADDITIONS)
def test_an_addition_passes(original, tmp_path, change):
    assert abi.breaks(original, describe(tmp_path, ADDITIONS[change])) == ""


@pytest.mark.parametrize("change", BREAKS)
def test_a_break_is_reported(original, tmp_path, change):
    word, edits = BREAKS[change]
    assert word in abi.breaks(original, describe(tmp_path, edits))


def test_a_new_soname_is_reported(tmp_path):
    named = [describe(tmp_path, options=["-g", f"-Wl,-soname,lib.so.{n}"]) for n in (1, 2)]
    assert "SONAME" in abi.breaks(*named)


def test_a_library_without_types_does_not_pass(original, tmp_path):
    assert "no debugging information" in abi.breaks(original, describe(tmp_path, options=[]))
