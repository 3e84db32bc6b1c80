"""examples/g2p.py gives the pronunciations of g2p-en's own NumPy model."""

import sys

import originals
import pytest

example = originals.example("g2p")


@pytest.fixture(scope="module")
def package():
    return originals.g2p()


def test_a_thousand_words(package, words):
    predict, checkpoint = package
    assert len(set(words)) == 1000
    assert example.Pronouncer(checkpoint)(words) == [predict(word) for word in words]


def test_odd_words_alone(package):
    predict, checkpoint = package
    pronounce = example.Pronouncer(checkpoint)
    endless = "pneumonoultramicroscopicsilicovolcanoconiosis"
    for word in ["", "a", "o'clock", "naïve", endless, "ab" * 30]:
        assert pronounce([word]) == [predict(word)], word


def test_command(package, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["g2p.py", str(package[1]), "Cat", "station", "--beam=3"])
    example.main()
    assert capsys.readouterr().out == "K AE1 T\nS T EY1 SH AH0 N\n"
