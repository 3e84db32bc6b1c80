"""The command still has each option that release 1.1 had."""

import os
import re
import subprocess

import pytest
from stored import DATA

FLAGS = dict(line.split(": ") for line in (DATA / "1.1/flags.txt").read_text().splitlines())


@pytest.mark.parametrize("command", FLAGS)
def test_no_option_is_gone(command):
    if not (program := os.environ.get("ATTN_COMMAND")):
        pytest.skip("ATTN_COMMAND does not name the attn program")
    shown = subprocess.check_output([program, command, "--help"], encoding="utf-8")
    assert not set(FLAGS[command].split()) - set(re.findall(r"--[\w-]+", shown))
