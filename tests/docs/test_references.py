"""What the manual points to exists: its links, their headings, and the command's options."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = ["train", "translate", "generate", "transcribe", "align", "convert", "info"]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    text = re.sub(r"``.*?``|`[^`]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", prose(ROOT / "README.md")))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


@pytest.mark.parametrize("command", COMMANDS)
def test_options(command):
    if not (program := os.environ.get("ATTN_COMMAND")):
        pytest.skip("ATTN_COMMAND does not name the attn program")
    shown = subprocess.check_output([program, command, "--help"], encoding="utf-8")
    manual = "".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", "")
    calls = re.findall(rf"\battn(?:-mpi)? {command} ((?:[^`'|\n]|'[^'\n]*')*)", manual)
    used = re.findall(r"--(?:no-)?([\w-]+)", re.sub(r"'[^']*'", "", " ".join(calls)))
    assert used
    assert set(used) <= {"help", *re.findall(r"--(?:no-)?([\w-]+)", shown)}
