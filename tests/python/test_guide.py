"""The guide's snippets run, in order, as one program. So do those of each release's guide."""

import inspect
import re
from pathlib import Path

import pytest
from plain import run_python

import attn

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/python.md").read_text("utf-8")

RELEASED = sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("tests/data/*/python.md"))


@pytest.mark.parametrize("page", ["docs/python.md", *RELEASED])
def test_snippets(page, tmp_path, command):
    pytest.importorskip("matplotlib")
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
    program = f"import os; os.chdir({str(tmp_path)!r})\n" + "".join(snippets)
    result = run_python(program, MPLBACKEND="agg")
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == re.findall(r"print\(.*  # (.*)", program)


@pytest.mark.parametrize("name", attn.__all__)
def test_public_name_is_documented(name):
    assert re.search(rf"\b{name}\b", GUIDE)
    if callable(public := getattr(attn, name)):
        members = [m for n, m in vars(public).items() if n[0] != "_" or n == "__call__"]
        methods = [m for m in members if inspect.isfunction(m) or isinstance(m, property)]
        assert all(thing.__doc__ for thing in (public, *methods))
