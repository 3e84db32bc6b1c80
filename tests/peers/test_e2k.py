"""examples/e2k.c gives the katakana of the package e2k."""

import numpy as np
import originals
import pytest


@pytest.fixture(scope="module")
def package():
    return originals.e2k()


def test_a_thousand_words(package, words, run_example):
    convert, path = package
    assert run_example("e2k", "-n", 64, path, lines=words) == [convert(word) for word in words]


@pytest.mark.parametrize("name", ["model-c2k", "model-c2k-turbo"])
def test_odd_lines_alone(name, words, run_example):
    convert, path = originals.e2k(name)
    lines = ["", "A", "O'Clock", "ice cream", "naïve 42", "abracadabra" * 5, *words[::50]]
    assert run_example("e2k", path, lines=lines) == [convert(line) for line in lines]


def test_old_release_divides_the_scores_by_16(words, run_example, tmp_path):
    """Its own code is slow, so it is bench/imported.py that gives it all the words."""
    pytest.importorskip("safetensors")
    convert, path = originals.old_e2k(tmp_path)
    expected = [convert(word) for word in words[::20]]

    def ours(*options):
        # This release drops the sixteenth token even if it is not the end token.
        return [kana[:15] for kana in run_example("e2k", *options, path, lines=words[::20])]

    assert ours("-n", 50, "-s", 1 / 16) == expected
    assert ours("-n", 50) != expected


def test_beam_search_over_the_packages_own_step(words, run_example):
    convert, path = originals.e2k("model-c2k-turbo")
    beam, end = 3, convert.s2s.eos_idx

    def next_scores(source, prefix):
        seen, forced = [], iter([*prefix, end])
        convert.s2s.forward(source, lambda logits: seen.append(logits) or next(forced))
        return seen[-1] - np.logaddexp.reduce(seen[-1])

    def search(word):
        source = np.array([convert.s2s.sos_idx, *map(convert.in_table.get, word), end])
        live, ended = [(0.0, [])], []
        while len(ended) < beam:
            grown = [
                (total + score, [*prefix, token])
                for total, prefix in live
                for token, score in enumerate(next_scores(source, prefix))
            ]
            grown.sort(reverse=True)
            ended += [(total / len(t), t) for total, t in grown[:beam] if t[-1] == end]
            live = [(total, t) for total, t in grown if t[-1] != end][:beam]
        return "".join(convert.out_table[token] for token in max(ended)[1][:-1])

    # The words on which the beam matters are those that need states to follow their parents.
    plain = [word for word in words[::4] if word.isascii() and len(word) < 9]
    greedy, wide = (run_example("e2k", "-n", 32, "-b", b, path, lines=plain) for b in (1, beam))
    chosen = [(word, w) for word, g, w in zip(plain, greedy, wide, strict=True) if g != w][:4]
    assert chosen
    assert [(word, search(word)) for word, _ in chosen] == chosen


def test_bad_input_is_named(package, run_example):
    path = package[1]
    assert "absent" in run_example("e2k", path.with_name("absent"), status=1)
    assert "e_emb.weight" in run_example("e2k", path.with_name("accent.safetensors"), status=1)
    assert "usage" in run_example("e2k", "-b", "wide", path, status=1)
    assert "at most 1024" in run_example("e2k", "-b", 5, "-n", 300, path, status=1)
    assert "too long" in run_example("e2k", path, lines=["a" * 127], status=1)
