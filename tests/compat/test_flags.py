"""The command still has each option that a release had."""

import os
import re
import subprocess

import pytest
from stored import DATA, names

LINES = [line for name in names("flags.txt") for line in (DATA / name).read_text().splitlines()]
FLAGS = [line.split(": ") for line in LINES]


@pytest.mark.parametrize(("command", "flags"), FLAGS, ids=[command for command, _ in FLAGS])
def test_no_option_is_gone(command, flags):
    if not (program := os.environ.get("ATTN_COMMAND")):
        pytest.skip("ATTN_COMMAND does not name the attn program")
    shown = subprocess.check_output([program, command, "--help"], encoding="utf-8")
    assert not set(flags.split()) - set(re.findall(r"--[\w-]+", shown))
