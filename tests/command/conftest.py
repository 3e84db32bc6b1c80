"""Fixtures for the command's tests: the program, generated text, and one tiny trained model."""

import os
import signal
from pathlib import Path

import pytest
from command_support import QUICK, Command, Corpus, generate
from folders import write_marian, write_t5

# A shell's background job ignores SIGINT, and the command would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def attn():
    path = os.environ.get("ATTN_COMMAND")
    if not path:
        pytest.skip("ATTN_COMMAND does not name the attn program")
    return Command(Path(path).resolve())


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Few enough pairs that none is held out."""
    return Corpus(tmp_path_factory.mktemp("corpus"), generate(96, seed=1))


@pytest.fixture(scope="session")
def validation(tmp_path_factory):
    return Corpus(tmp_path_factory.mktemp("validation"), generate(24, seed=2))


@pytest.fixture(scope="session")
def lessons(tmp_path_factory):
    return Corpus(tmp_path_factory.mktemp("lessons"), generate(1500, seed=3))


@pytest.fixture(scope="session")
def unseen(lessons):
    return [pair for pair in generate(120, seed=4) if pair not in lessons.pairs][:40]


@pytest.fixture(scope="session")
def model(attn, lessons):
    """Has learnt the generated language."""
    path = lessons.folder / "model"
    attn.run("train", *lessons.flags, "--model", path, *QUICK, "--schedule-epochs", 6)
    return path


@pytest.fixture
def t5(tmp_path_factory):
    return write_t5(tmp_path_factory.mktemp("t5"))


@pytest.fixture
def marian(tmp_path_factory):
    return write_marian(tmp_path_factory.mktemp("marian"))
