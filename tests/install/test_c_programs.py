"""After `meson install`, a program builds in each way that docs/packaging.md gives."""

import importlib.metadata
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CONSUMER = Path(__file__).resolve().parent / "consumer"
TOKENS = "▁ a b </s>\n"


def run(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_works(program, shared, **variables):
    assert run(program, **variables) == "4.000\n"
    assert ("libattn.so.1" in run("readelf", "--dynamic", program)) == shared


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Not the prefix that was configured, so this also shows that the tree can be moved."""
    if "ATTN_BUILD" not in os.environ:
        pytest.skip("ATTN_BUILD does not name a build folder")
    stage = tmp_path_factory.mktemp("stage")
    run("meson", "install", "-C", os.environ["ATTN_BUILD"], "--no-rebuild", "--destdir", stage)
    return next(stage.rglob("include/attn")).parents[1]


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("attn.pc")).parents[1]


@pytest.fixture(scope="module")
def flags(prefix, libdir):
    folder = libdir / "pkgconfig"
    for file in folder.iterdir():
        moved = file.read_text().split("\n", 1)[1]
        file.write_text(f"prefix={prefix}\n{moved}")

    def ask(*options, name="attn"):
        words = run("pkg-config", "--cflags", "--libs", *options, name, PKG_CONFIG_PATH=folder)
        return shlex.split(words)

    return ask


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -x c++ -std=c++11"])
def test_pkg_config_shared(flags, libdir, tmp_path, compiler):
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    run(*compiler.split(), *strict, CONSUMER / "main.c", "-o", tmp_path / "a", *flags())
    assert_works(tmp_path / "a", shared=True, LD_LIBRARY_PATH=libdir)


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -x c++ -std=c++11"])
def test_pkg_config_text(flags, libdir, tmp_path, compiler):
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    program = tmp_path / "a"
    run(*compiler.split(), *strict, CONSUMER / "text.c", "-o", program, *flags(name="attn-text"))
    assert run(program, LD_LIBRARY_PATH=libdir) == TOKENS


def test_pkg_config_with_both_libraries_static(flags, tmp_path):
    words = flags("--static", name="attn-text")
    words = [f"-l:lib{word[2:]}.a" if word.startswith("-lattn") else word for word in words]
    run("cc", CONSUMER / "text.c", "-o", tmp_path / "a", *words)
    assert run(tmp_path / "a") == TOKENS


def test_pkg_config_wholly_static(flags, tmp_path):
    run("cc", "-static", CONSUMER / "main.c", "-o", tmp_path / "a", *flags("--static"))
    assert_works(tmp_path / "a", shared=False)


def test_pkg_config_with_libattn_alone_static(flags, tmp_path):
    words = ["-l:libattn.a" if word == "-lattn" else word for word in flags("--static")]
    run("cc", CONSUMER / "main.c", "-o", tmp_path / "a", *words)
    assert_works(tmp_path / "a", shared=False)


@pytest.mark.parametrize("static", ["", "json-c", "jansson"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_host_with_json_c(flags, libdir, tmp_path, static, order):
    """Both JSON libraries export json_object_get() and json_object_iter_next()."""
    ours = flags("--static") if static == "jansson" else flags()
    archives = {
        f"-l{name}": f"-l:lib{name}.a" for name in [static, *["attn"] * (static == "jansson")]
    }
    words = [archives.get(word, word) for part in [["-ljson-c"], ours][::order] for word in part]
    run("cc", CONSUMER / "json_c.c", "-o", tmp_path / "a", *words)
    checkpoint = ROOT / "tests/data/format1-checkpoint.safetensors"
    assert run(tmp_path / "a", checkpoint, tmp_path / "copy", LD_LIBRARY_PATH=libdir) == "[ 1 ]\n"
    assert (tmp_path / "copy").read_bytes() == checkpoint.read_bytes()


def test_a_host_with_its_own_sentencepiece_and_icu(flags, libdir, tmp_path):
    run("c++", "-c", CONSUMER / "other_sentencepiece.cpp", "-o", tmp_path / "other.o")
    run("ar", "rc", tmp_path / "libsentencepiece.a", tmp_path / "other.o")
    whole = ["-Wl,--whole-archive", tmp_path / "libsentencepiece.a", "-l:libicuuc.a"]
    own = [*whole, "-Wl,--no-whole-archive", "-l:libicudata.a"]
    run("c++", CONSUMER / "text.c", "-o", tmp_path / "a", *own, *flags(name="attn-text"))
    assert run(tmp_path / "a", LD_LIBRARY_PATH=libdir) == TOKENS


def test_the_python_package_is_recorded_as_pip_would(prefix):
    tomllib = pytest.importorskip("tomllib")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    found = importlib.metadata.Distribution.at(next(prefix.rglob("*.dist-info")))
    assert (found.name, found.requires) == (project["name"], project["dependencies"])
    assert found.metadata["Requires-Python"] == project["requires-python"]
    assert found.metadata["License-Expression"] == project["license"]
    assert found.locate_file("attn/__init__.py").exists()


def test_cmake(prefix, tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("cmake is not installed")
    run("cmake", "-G", "Ninja", "-S", CONSUMER, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert_works(tmp_path / "shared", shared=True)
    assert_works(tmp_path / "static", shared=False)
    assert run(tmp_path / "text") == TOKENS


def test_meson_subproject(tmp_path):
    source, build = tmp_path / "source", tmp_path / "build"
    shutil.copytree(CONSUMER, source)
    (source / "subprojects").mkdir()
    (source / "subprojects" / "libattn").symlink_to(ROOT)
    options = ["--wrap-mode=forcefallback", "--buildtype=plain", "-Dlibattn:default_library=static"]
    run("meson", "setup", build, source, *options)
    run("meson", "compile", "-C", build, "consumer")
    assert_works(build / "consumer", shared=False)
    assert sorted(path.name for path in (build / "subprojects" / "libattn").iterdir()) == [
        "lib",
        "pkgconfig",
    ]


def test_every_function_has_a_man_page(prefix, libdir):
    manual = prefix / "share" / "man"
    exports = run("nm", "--dynamic", "--defined-only", *libdir.glob("libattn*.so"))
    functions = re.findall(r" T (\w+)", exports)
    assert {"attn_version", "attn_text_translate"} < set(functions)
    for name in functions:
        target = (manual / "man3" / f"{name}.3").read_text().removeprefix(".so ").strip()
        assert f"{name}(" in (manual / target).read_text()
