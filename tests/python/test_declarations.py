"""The generated ctypes declarations are current, and say what the headers do."""

import ctypes
import graphlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import attn
from attn import _errors, _functions, _structs

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "scripts"))
import declarations  # noqa: E402


@pytest.mark.parametrize("name", ["_functions.py", "_structs.py"])
def test_files_are_current(name):
    committed = (declarations.PACKAGE / name).read_text()
    assert committed == declarations.sources()[name], "run scripts/declarations.py"


def test_every_export_is_declared():
    exported = re.findall(r"(attn_\w+);", (ROOT / "lib/libattn.map").read_text())
    assert sorted(_functions.SIGNATURES) == sorted(exported)


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("uint64_t seed", "c_uint64"),
        ("size_t size", "c_size_t"),
        ("attn_status status", "c_int32"),
        ("int64_t shape[ATTN_MAX_RANK]", "c_int64 * MAX_RANK"),
        ("size_t *size", "POINTER(c_size_t)"),
        ("const float *weights", "c_void_p"),
        ("const char *const *names", "POINTER(c_char_p)"),
        ("const attn_tensor *keys", "POINTER(Tensor)"),
        ("attn_model **model", "POINTER(c_void_p)"),
        ("void (*call)(void *user, int32_t item)", "CFUNCTYPE(None, c_void_p, c_int32)"),
    ],
)
def test_types(declaration, expected):
    assert declarations.field_type(declaration) == expected


def test_every_function_is_reachable():
    sources = Path(attn.__file__).parent.glob("*.py")
    used = set(re.findall(r"\.(attn_\w+)", "".join(path.read_text() for path in sources)))
    # Python fills in an attn_tensor, counts references and keeps an engine's model by itself.
    needless = {"attn_model_retain", "attn_engine_model"}
    needless |= {"attn_translator_load", "attn_model_load", "attn_model_load_as"}  # Short forms.
    needless |= {"attn_search_options_init", "attn_text_search_options"}
    needless |= {"attn_text_generates", "attn_engine_poll"}
    needless |= {"attn_model_create_like"}
    needless |= {"attn_speech_language", "attn_speech_submit"}
    needless |= {"attn_model_set_search"}  # The settings are JSON among the assets.
    needless |= {f"attn_tensor_{n}d" for n in (1, 2, 3, 4)}
    assert (_functions.SIGNATURES | _functions.TEXT_SIGNATURES).keys() - used == needless


def test_layouts_and_constants_are_the_compilers():
    compiler = shlex.split(os.environ.get("CC", "cc"))
    if not shutil.which(compiler[0]):
        pytest.skip("there is no C compiler")
    facts = [
        f"{item.name} == {getattr(_structs, declarations.constant_name(item.name))}"
        for item in declarations.of_kind("constant")
    ]
    for enum in declarations.of_kind("enum"):
        names = getattr(_structs, declarations.constant_name(enum.name))
        is_set = enum.name.endswith(("_flags", "_inputs", "_projection", "_rules"))
        for member in enum.members:
            name = max((n for n in names if n and member.name.endswith(f"_{n.upper()}")), key=len)
            facts.append(f"{member.name} == {'1 << ' * is_set}{names.index(name)}")
    for item in declarations.of_kind("struct"):
        struct = getattr(_structs, declarations.class_name(item.name))
        facts.append(f"sizeof({item.name}) == {ctypes.sizeof(struct)}")
        for field, kind in struct._fields_:
            facts.append(f"offsetof({item.name}, {field}) == {getattr(struct, field).offset}")
            facts.append(f"sizeof((({item.name} *)0)->{field}) == {ctypes.sizeof(kind)}")
    program = "".join(f"#include <attn/{header.name}.h>\n" for header in declarations.HEADERS)
    program += "".join(f'_Static_assert({fact}, "");\n' for fact in facts)
    command = [*compiler, "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"]
    subprocess.run(command, input=program, text=True, check=True)


def test_no_module_imports_itself_through_others():
    sources = {
        path.stem: path.read_text() for path in Path(attn.__file__).parent.glob("_[a-z]*.py")
    }
    pattern = r"(?m)^ *from \.(?: import )?(\w+)"
    graph = {name: re.findall(pattern, text) for name, text in sources.items()}
    assert "_library" in graph["_model"]
    graphlib.TopologicalSorter(graph).prepare()  # It raises CycleError.


def test_version():
    (version,) = re.findall(r"\bversion: '([\d.]+)'", (ROOT / "meson.build").read_text())
    assert attn.__version__ == attn.library_version == version


def test_statuses():
    raised = {attn._library.lib.attn_status_name(n): kind for n, kind in _errors.EXCEPTIONS.items()}
    assert len(raised) == len(_structs.STATUS_CODE) - 1
    assert raised[b"invalid argument"] is ValueError
    assert raised[b"out of memory"] is MemoryError
