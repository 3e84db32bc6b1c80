"""Model.align with a reverse model, against the command and against a sum over all paths."""

import itertools
import subprocess

import numpy as np
import pytest

import attn

SOURCES = ["Red cat tea runs.", "Dog cat cat", "cat", "Chat Zorro red red."]
TARGETS = ["Rouge thé court.", "Chat chien", "chat chat Zut", "Rouge zorros chat."]
ROUNDS = [(1, (0.001, np.inf, 0), 0.4), (2, (0.01, 0.98, 3), 0.6)]


@pytest.fixture(scope="module")
def reverse(command, sentences, tiny, tmp_path_factory):
    path = tmp_path_factory.mktemp("reverse") / "model"
    attn.train(*sentences[::-1], path, **tiny, min_updates=100, progress=False)
    return path


def test_the_links_are_the_commands(command, trained, reverse):
    rows = "".join(f"{s}\t{t}\n" for s, t in zip(SOURCES, TARGETS, strict=True))
    words = [command, "align", "--model", trained, "--reverse-model", reverse, "--tsv", "-"]
    printed = subprocess.check_output(words, input=rows, encoding="utf-8")
    found = attn.Model.load(trained).align(SOURCES, TARGETS, reverse_model=attn.Model.load(reverse))
    assert all(found)
    assert printed.splitlines() == [" ".join(f"{i}-{j}" for i, j in links) for links in found]


def asked(model, source, target, prefix=""):
    """Attention, the gains of a word alone, and those of not lacking it: [3, targets, sources]"""
    sides = (source, "source"), (target, "target")
    sources, targets = (
        [model.tokenize(w, side)[:-1] for w in text.split()] for text, side in sides
    )
    end, flat = model.tokenize("")[-1:], lambda words: list(itertools.chain(*words))
    lead = model.tokenize(prefix)[:-1]
    rests = [flat(sources[:i] + sources[i + 1 :]) for i in range(len(sources))]
    given = [[*lead, *ids, *end] for ids in (flat(sources), [], *sources, *rests)]
    whole, nothing, *changed = model.score(given, [flat(targets) + end] * len(given))
    alone, without = np.split(np.array([each.token_scores for each in changed]), 2)
    columns, rows = (
        np.repeat(np.eye(len(words)), [len(word) for word in words], 0)
        for words in (sources, targets)
    )
    attention = (rows / rows.sum(0)).T @ whole.weights[:-1, len(lead) : -1] @ columns
    gains = alone - nothing.token_scores, whole.token_scores - without
    return np.log(attention + 1e-4), *(rows.T @ each.T[:-1] for each in gains)


def reached(gains, confidence, least, most, if_certain):
    """A source word's pass ends with the last target word that is in doubt."""
    in_doubt = (least < confidence) & (confidence < most)
    is_reached = np.cumsum(in_doubt[::-1], 0)[::-1] > 0
    best = gains.max(1, keepdims=True, initial=if_certain, where=is_reached)
    return np.where(is_reached, gains, best * confidence)


def likeness(*words):
    one, other = (set(itertools.pairwise(f" {word.lower()} ")) for word in words)
    return 2 * len(one & other) / (len(one) + len(other))


def over_all_paths(evidence):
    rows, columns = evidence.shape
    links, total = np.zeros_like(evidence), 0
    for path in itertools.product([None, *range(columns)], repeat=rows):
        made = [(row, column) for row, column in enumerate(path) if column is not None]
        weight, expected = 1, 0
        for row, column in made:
            jumps = 0.5 ** abs(np.arange(columns) - expected) + 0.01
            weight *= np.exp(evidence[row, column]) * jumps[column] / jumps.sum()
            expected = column + 1
        total += weight
        for link in made:
            links[link] += weight
    return links / total


def both_ways(evidence):
    return np.sqrt(over_all_paths(evidence) * over_all_paths(evidence.T).T)


@pytest.mark.parametrize(("source", "target"), list(zip(SOURCES, TARGETS, strict=True)))
@pytest.mark.parametrize("prefix", ["", "dog tea "])
def test_confidences_are_sums_over_all_paths(trained, reverse, source, target, prefix):
    model, back = attn.Model.load(trained), attn.Model.load(reverse)
    spelling = np.array([[likeness(s, t) for s in source.split()] for t in target.split()])
    forward, backward = asked(model, source, target, prefix), asked(back, target, source)
    evidence, attention = 4 * spelling, forward[0] + backward[0].T
    confidence = both_ways(evidence + 0.3 * attention + 4)
    for kind, doubt, weight in ROUNDS:
        evidence += weight * reached(forward[kind], confidence, *doubt)
        evidence += weight * reached(backward[kind], confidence.T, *doubt).T
        confidence = both_ways(evidence + 0.1 * attention + 2)
    for least in {0, *(confidence.flat - np.float64(1e-3)), *(confidence.flat + np.float64(1e-3))}:
        (links,) = model.align(
            [source], [target], reverse_model=back, threshold=least, source_prefix=prefix
        )
        assert links == [(i, j) for j, i in np.argwhere(confidence > max(least, 0.35))]
