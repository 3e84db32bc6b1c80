"""Finding the library, and what is said when that fails."""

import ctypes.util
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from plain import run_python

import attn

SHOW = "import attn; print(attn.library_path)"


@pytest.fixture
def library():
    """The path of the library that this process has loaded."""
    mapped = Path("/proc/self/maps").read_text().splitlines()
    return next(line.split(maxsplit=5)[-1] for line in mapped if "/libattn.so" in line)


def test_order_of_the_lookup(library, tmp_path):
    package = Path(attn.__file__).parent
    shutil.copytree(package, tmp_path / "attn", ignore=shutil.ignore_patterns("*.so"))
    (tmp_path / "libattn.so.1").symlink_to(library)
    wheels_own = package.parent / "libattn.libs"
    folders = f"{tmp_path}:{wheels_own}:{os.environ.get('LD_LIBRARY_PATH', '')}"

    def found(chosen):
        variables = {"PYTHONPATH": str(tmp_path), "LD_LIBRARY_PATH": folders}
        return run_python(SHOW, ATTN_LIBRARY=chosen, **variables).stdout.strip()

    assert found("") == "libattn.so.1"
    (bundled := tmp_path / "attn/libattn.so").symlink_to(library)
    assert found("") == str(bundled)
    assert found(library) == library


@pytest.mark.parametrize("path", ["/absent/libattn.so.1", ctypes.util.find_library("m")])
def test_missing_or_foreign_library(path):
    message = run_python(SHOW, ATTN_LIBRARY=path).stderr
    needed = attn.__version__.rpartition(".")[0]
    assert f"ImportError: attn needs libattn {needed} or a later 1.x" in message
    assert f"and cannot use {path}" in message
    assert "Set ATTN_LIBRARY to the path of libattn.so.1" in message


def test_library_of_another_version(tmp_path):
    compiler = shlex.split(os.environ.get("CC", "cc"))
    if not shutil.which(compiler[0]):
        pytest.skip("there is no C compiler")
    source = """
        const char *attn_version(void) { return "2.3.0"; }
        int attn_check_version(int major, int minor) { return major != 2 || minor > 3; }
    """
    command = [*compiler, "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "other.so"]
    subprocess.run(command, input=source, text=True, check=True)
    assert "it is version 2.3.0" in run_python(SHOW, ATTN_LIBRARY=str(tmp_path / "other.so")).stderr


def test_meson_installs_every_file_of_the_package():
    folder = Path(__file__).parents[2] / "bindings/python"
    listed = (folder / "meson.build").read_text()
    files = [*folder.glob("attn/*.py"), folder / "attn/py.typed"]
    assert [file.name for file in files if f"'attn/{file.name}'" not in listed] == []
