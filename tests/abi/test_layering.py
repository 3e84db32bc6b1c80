"""The library's folders include only from those below them."""

import re
from pathlib import Path

LIB = Path(__file__).resolve().parents[2] / "lib"
ORDER = ["core", "kernels", "parameters", "layers", "search", "io", "model", "engine"]


def includes(path):
    return re.findall(r'(?m)^#include "(\w+/[\w/]+)\.h"', path.read_text())


def test_no_folder_includes_a_later_one():
    sources = list(LIB.glob("*/**/*.[ch]"))
    assert len(sources) > 100
    for path in sources:
        own = ORDER.index(path.relative_to(LIB).parts[0])
        later = [name for name in includes(path) if ORDER.index(name.split("/")[0]) > own]
        assert not later, path


def test_the_blas_knows_nothing_of_the_gemm_core():
    for name in "blas.c", "blas.h":
        assert not [each for each in includes(LIB / "kernels" / name) if "gemm" in each]
