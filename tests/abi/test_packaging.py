"""What the recipes in packaging/ and pyproject.toml repeat is what the project says."""

import re

import public_api
import pytest
from public_api import ROOT

CONTROL, SPEC = "packaging/debian/control", "packaging/libattn.spec"
DEBIAN_NAMES = {
    "icu-uc": "libicu-dev",
    "jansson": "libjansson-dev",
    "sentencepiece": "libsentencepiece-dev",
    "sndfile": "libsndfile1-dev",
}


def read(*patterns):
    return "".join(path.read_text("utf-8") for each in patterns for path in ROOT.glob(each))


def test_every_file_has_the_same_version():
    numbers = [item for item in public_api.declared("constant") if "_VERSION_" in item.name]
    version = ".".join(item.declaration.split()[-1] for item in numbers)
    for path, pattern in [
        ("meson.build", r" version: '(.*)'"),
        ("CHANGELOG.md", r"## ([\d.]*)"),
        ("packaging/debian/changelog", r"libattn \((.*)-"),
        (SPEC, r"Version: *(.*)"),
        (SPEC, r"%changelog\n.* - (.*)-"),
    ]:
        assert re.search(pattern, read(path))[1] == version, path


def test_the_recipes_ask_for_mesons_least_versions():
    meson = read("lib/meson.build", "text/meson.build", "tools/**/meson.build")
    asked = re.findall(r"dependency\(\s*'([\w-]+)',\s*version: '>=(.*?)'", meson)
    least = dict(sorted(asked, key=lambda each: [*map(int, each[1].split("."))]))
    assert least.keys() == DEBIAN_NAMES.keys()
    for name, version in least.items():
        assert set(re.findall(rf" {DEBIAN_NAMES[name]}(.*),", read(CONTROL))) == {
            f" (>= {version})"
        }
        assert f"pkgconfig({name}) >= {version}\n" in read(SPEC)


@pytest.mark.parametrize("recipe", ["packaging/debian/*.docs", SPEC])
def test_the_packages_hold_the_manual(recipe):
    left_out = {"architecture.md", "packaging.md", "performance.md", "results.md"}
    pages = {path.name for path in ROOT.glob("docs/*.md")} - left_out
    assert set(re.findall(r"docs/(\S+)", read(recipe))) == pages


def test_the_mpi_package_has_fedoras_names():
    """The serial package's and program's, each with the MPI's suffix, in that MPI's folder."""
    files = re.search(r"%files -n attn-tools-openmpi\n(.*?)\n\n", read(SPEC), re.S)[1].split()
    assert "%{_libdir}/openmpi/bin/attn_openmpi" in files
    assert all(file.startswith("%{_libdir}/openmpi/") for file in files)


def test_the_page_for_pypi_has_no_relative_link():
    page = read(re.search(r'readme = "(.*)"', read("pyproject.toml"))[1])
    assert page.startswith("# libattn")
    prose = re.sub(r"```.*?```", "", page, flags=re.S)
    assert not re.findall(r"(?:\]\(|\]: |href=\"|src=\")(?!https://)\S+", prose)
