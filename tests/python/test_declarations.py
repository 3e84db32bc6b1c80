"""The ctypes declarations say what the headers do."""

import ctypes
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import attn
from attn import _errors, _functions, _structs

ROOT = Path(__file__).parents[2]
HEADERS = "".join(path.read_text() for path in sorted(ROOT.glob("include/attn/*.h")))
CODE = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.S)

STRUCTS = dict(re.findall(r"typedef struct (\w+) \{(.*?)\}", CODE, re.S))
ENUMS = {
    name: {constant: int(value) for constant, value in re.findall(r"(\w+) =\s+(\d+)", body)}
    for name, body in re.findall(r"enum attn_(\w+) \{(.*?)\}", CODE, re.S)
}


def python_struct(name):
    return getattr(_structs, name.removeprefix("attn_").title().replace("_", ""))


def python_type(declared):
    name, stars = re.sub(r"const|[\s*]", "", declared), declared.count("*")
    if name in STRUCTS:
        return ctypes.POINTER(python_struct(name))
    if name == "void" and not stars:
        return None
    if name == "attn_status":
        return ctypes.c_int32
    if stars and name != "size_t":  # Text, handles, and the library's arrays.
        pointer = ctypes.c_char_p if name == "char" else ctypes.c_void_p
        return pointer if stars == 1 else ctypes.POINTER(pointer)
    scalar = getattr(ctypes, "c_" + (name if name == "size_t" else name.removesuffix("_t")))
    return ctypes.POINTER(scalar) if stars else scalar


def test_functions():
    expected = {}
    for result, name, arguments in re.findall(
        r"^ATTN_API ([\w\s*]*?)(\w+)\(([^)]*)\);", CODE, re.M
    ):
        types = [re.sub(r"\w+$", "", a) for a in arguments.split(",") if a != "void"]
        if "size_t *" in arguments:  # As c_char_p, a result would be cut at its first NUL.
            result = result.replace("char", "void")
        expected[name] = tuple(map(python_type, [result, *types]))
    exported = re.findall(r"(attn_\w+);", (ROOT / "lib/libattn.map").read_text())
    assert sorted(expected) == sorted(exported)
    assert expected == _functions.SIGNATURES


def test_every_function_is_reachable():
    sources = Path(attn.__file__).parent.glob("*.py")
    used = set(re.findall(r"\.(attn_\w+)", "".join(path.read_text() for path in sources)))
    # These only fill in an attn_tensor, which Python does by itself.
    assert _functions.SIGNATURES.keys() - used == {f"attn_tensor_{n}d" for n in (1, 2, 3, 4)}


@pytest.mark.parametrize("name", STRUCTS)
def test_struct_fields(name):
    fields = re.findall(r"([\w\s*]+?)(\w+)(\[ATTN_MAX_RANK\])?;", STRUCTS[name])
    expected = [
        (field, python_type(kind) * _structs.MAX_RANK if array else python_type(kind))
        for kind, field, array in fields
    ]
    assert python_struct(name)._fields_ == expected


def test_layouts_and_constants_are_the_compilers():
    compiler = shlex.split(os.environ.get("CC", "cc"))
    if not shutil.which(compiler[0]):
        pytest.skip("there is no C compiler")
    facts = [f"ATTN_{n} == {getattr(_structs, n)}" for n in ("MAX_RANK", "VERSION_MAJOR")]
    facts.append(f"ATTN_VERSION_MINOR == {_structs.VERSION_MINOR}")
    for name in STRUCTS:
        struct = python_struct(name)
        facts.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        facts += [
            f"offsetof({name}, {f}) == {getattr(struct, f).offset}" for f, _ in struct._fields_
        ]
    program = "#include <attn/attn.h>\n" + "".join(f'_Static_assert({f}, "");\n' for f in facts)
    command = [*compiler, "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"]
    subprocess.run(command, input=program, text=True, check=True)


def test_version():
    parts = re.findall(r"#define ATTN_VERSION_\w+ (\d+)", CODE)
    assert attn.__version__ == attn.library_version == ".".join(parts)


COUNTED = {
    "activation": "ACTIVATIONS",
    "causal": "CAUSAL",
    "cell_kind": "CELLS",
    "estimator": "ESTIMATORS",
    "first_state": "FIRST_STATES",
    "fixed_context": "FIXED_CONTEXTS",
    "gemm_mode": "GEMM_MODES",
    "initialization": "INITIALIZATIONS",
    "length_penalty": "LENGTH_PENALTIES",
    "mode": "MODES",
    "optimizer": "OPTIMIZERS",
    "score": "SCORES",
    "state_part": "STATE_PARTS",
    "stopping": "STOPPING",
    "wiring": "WIRINGS",
}


@pytest.mark.parametrize("enum", [name for name in ENUMS if name != "status_code"])
def test_enum(enum):
    if enum in COUNTED:
        declared = dict(enumerate(getattr(_structs, COUNTED[enum])))
    elif enum == "type":
        declared = dict(enumerate(_structs.TYPES, 1))
    else:
        names = getattr(_structs, "PROJECTIONS" if enum == "projection" else enum.upper())
        declared = {1 << bit: name for bit, name in enumerate(names)}
    assert sorted(declared) == sorted(ENUMS[enum].values())
    for constant, value in ENUMS[enum].items():
        assert constant.endswith("_" + declared[value].upper())


def test_statuses():
    raised = {name: _errors.EXCEPTIONS.get(code) for name, code in ENUMS["status_code"].items()}
    assert raised == {
        "ATTN_OK": None,
        "ATTN_INVALID_ARGUMENT": ValueError,
        "ATTN_UNSUPPORTED": NotImplementedError,
        "ATTN_OUT_OF_MEMORY": MemoryError,
        "ATTN_IO_ERROR": OSError,
        "ATTN_BAD_FILE": attn.BadFileError,
        "ATTN_STALE": attn.StaleError,
        "ATTN_CANCELLED": attn.CancelledError,
        "ATTN_NOT_FINITE": attn.NotFiniteError,
    }
