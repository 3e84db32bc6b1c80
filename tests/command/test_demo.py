"""scripts/demo, on a build that is already there."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command_support import QUICK, Command

DEMO = Command(Path(__file__).parents[2] / "scripts/demo")


@pytest.fixture
def demo(attn, tmp_path):
    """Runs it with stand-ins for the tools that would install and build."""
    tools = tmp_path / "the build" / "tools"
    tools.mkdir(parents=True)
    (tools / "attn").symlink_to(attn.path)
    for name, line in ("dpkg-query", "echo installed"), ("meson", ":"), ("ninja", ":"):
        (tools / name).write_text(f"#!/bin/sh\n{line}\n")
        (tools / name).chmod(0o755)
    settings = {"ATTN_DEMO_DIR": str(tools.parent), "PATH": f"{tools}:{os.environ['PATH']}"}
    return lambda *words, **more: DEMO.run(*words, env={**os.environ, **settings}, **more)


def shown_pairs(result):
    """Each source, its translation and its reference, once the picture is found to have them."""
    shown = re.findall(r"^(.+)\n  model: +(.*)\n  reference: (.+)$", result.out, re.MULTILINE)
    picture = ElementTree.parse(re.search(r"^Open (.+) in a browser", result.out, re.MULTILINE)[1])
    assert len(shown) == 5
    assert {source for source, _, _ in shown} <= set(picture.getroot().itertext())
    return shown


def test_it_translates_sentences_that_it_has_not_seen(demo, tmp_path):
    result = demo()
    shown = shown_pairs(result)
    assert "synthetic" in result.out and shown[0][:2] == ("我爱吃苹果", "I love to eat apples")
    assert sum(translation == reference for _, translation, reference in shown) >= 4
    (seen,) = tmp_path.rglob("train.zh")
    assert not {source for source, _, _ in shown} & set(seen.read_text("utf-8").split())


def test_it_does_the_same_on_given_files(demo, lessons):
    shown = shown_pairs(demo(lessons.source, lessons.target, *QUICK, "--schedule-epochs", 4))
    assert sum(translation == reference for _, translation, reference in shown) >= 4
    assert "cannot read missing" in demo(lessons.source, "missing", status=1).err
