"""`attn translate` and `attn align`: their options, their output, and how they stream."""

import os
import pty
import random
import time
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
import sentencepiece
from command_support import TIMEOUT, TINY, Corpus, asset, generate, read_until, text_of

SVG = "{http://www.w3.org/2000/svg}"
SENTENCE = "big red cat sleeps"  # "dort chat rouge grand"


@pytest.fixture
def translate(attn, model):
    def run(*flags, input=SENTENCE, **options):
        words = ["translate", "--model", model, "--deterministic", *flags]
        return attn.run(*words, input=input, **options)

    return run


@pytest.fixture
def hypotheses(translate):
    return lambda *flags: translate("--format", "jsonl", *flags).records[0]["hypotheses"]


def test_batches_and_threads_change_nothing(translate):
    sources = [source for source, _ in generate(100, seed=7)]
    flags = ["--format", "jsonl", "--weights"]
    alone = translate(*flags, "--batch", 1, "--threads", 1, input=text_of(sources))
    assert [record["source"] for record in alone.records] == sources
    assert translate(*flags, "--batch", 2, "--threads", 2, input=text_of(sources)) == alone
    assert translate(*flags, "--batch", 32, "--threads", 2, input=text_of(sources)) == alone


def test_lines_that_arrive_at_random_are_answered_as_a_file_is(attn, translate, model):
    """A small batch makes the queue wrap around, and blank and refused lines end out of turn."""
    chance = random.Random(1)
    lines = [chance.choice([s, s, s, "", "cat " * 9]) for s, _ in generate(300, seed=9)]
    flags, data = ["--max-tokens", 8, "--format", "jsonl"], text_of(lines).encode()
    expected = translate(*flags, input=data, status=1)
    assert [record["source"] for record in expected.records] == lines
    with attn.start("translate", "--model", model, "--deterministic", "--batch=2", *flags) as run:
        cuts = sorted(chance.sample(range(len(data)), 30))
        for start, end in pairwise([0, *cuts, len(data)]):
            run.stdin.write(data[start:end])
            time.sleep(chance.choice([0, 0.005]))
        assert run.communicate(timeout=TIMEOUT)[0].decode() == expected.out


def test_the_tokens_are_those_of_plain_sentencepiece(translate, model):
    text = "fine café red 🍎"
    record = translate("--format", "jsonl", "--carry", "no", input=text).records[0]
    source, target = (
        sentencepiece.SentencePieceProcessor(model_proto=asset(model, f"{side}.tokenizer"))
        for side in ("source", "target")
    )
    assert record["source_tokens"] == source.id_to_piece(source.encode(text, add_eos=True))
    assert record["text"] == target.decode(target.piece_to_id(record["hypotheses"][0]["tokens"]))


def test_a_slow_pipe_is_answered_line_by_line(attn, model):
    with attn.start("translate", "--model", model) as process:
        for sent, answer in (b"\n", b"\n"), (b"red cat\r\ndog", b"chat rouge\n"):
            process.stdin.write(sent)
            assert read_until(process.stdout, rb"\n") == answer
        assert process.communicate(b" runs", timeout=TIMEOUT)[0] == b"court chien\n"


def test_a_terminal_is_answered_at_once_and_the_plot_is_ready(attn, model, tmp_path):
    keyboard, terminal = pty.openpty()
    plot = tmp_path / "plot.svg"
    with attn.start("translate", "--model", model, "--plot", plot, stdin=terminal) as process:
        os.write(keyboard, b"red cat\n")
        assert read_until(process.stdout, rb"\n") == b"chat rouge\n"
        assert len(maps(plot)) == 1
        os.write(keyboard, b"\x04")
        assert process.wait(TIMEOUT) == 0
    os.close(keyboard)
    os.close(terminal)


def test_n_best(translate, hypotheses):
    best = hypotheses("--n-best", 7)
    assert len({tuple(hypothesis["tokens"]) for hypothesis in best}) == 7
    assert [h["score"] for h in best] == sorted((h["score"] for h in best), reverse=True)
    assert translate("--n-best", 7).lines == ["\t".join(h["text"] for h in best)]


@pytest.mark.parametrize(
    ("flags", "divisor"),
    [
        ([], lambda n: n),
        (["--length-penalty", "none", "--stopping", "exact"], lambda n: 1),
        (["--length-penalty", "gnmt", "--length-alpha", 0.6], lambda n: ((5 + n) / 6) ** 0.6),
    ],
)
def test_length_penalties(hypotheses, flags, divisor):
    (best,) = hypotheses(*flags)
    assert best["log_probability"] == pytest.approx(sum(best["token_scores"]), rel=1e-5)
    assert best["score"] == pytest.approx(best["log_probability"] / divisor(len(best["tokens"])))


def test_coverage_penalty(hypotheses):
    (best,) = hypotheses("--coverage-penalty", 0.01, "--length-penalty", "none", "--weights")
    penalty = 0.01 * np.log(np.minimum(1, np.sum(best["weights"], axis=0))).sum()
    assert best["score"] == pytest.approx(best["log_probability"] + penalty, abs=1e-4)


def test_lengths_and_repeats(hypotheses):
    (short,) = hypotheses("--max-length", 2, "--beam", 1)
    assert (short["text"], short["cut_off"]) == ("dort chat", True)
    (scaled,) = hypotheses("--max-length", 1, "--max-length-ratio", 0.5, "--beam", 1)
    assert scaled["text"] == "dort chat rouge"  # The source has five tokens.
    (long,) = hypotheses("--min-length", 15, "--no-repeat-ngram", 1)
    assert len(set(long["tokens"])) == len(long["tokens"]) > 15


def test_bans_prefixes_and_end_ids(translate, hypotheses, model, tmp_path):
    assert not {"chat", "rouge"} & set(translate("--ban", "chat", "--ban", "▁rouge").out.split())
    assert "not one of the model's tokens" in translate("--ban", "zebra", status=1).err
    assert translate("--prefix", "thé vert").out.startswith("thé vert")
    (tmp_path / "prefixes").write_text("été\n\n", "utf-8")
    lines = translate("--prefix-file", tmp_path / "prefixes", input=text_of([SENTENCE] * 2)).lines
    assert lines[0].startswith("été") and lines[1] == "dort chat rouge grand"
    end = asset(model, "target.vocabulary").decode().split("\n").index("▁rouge")
    assert translate("--end-id", end, "--beam", 1).lines == ["dort chat"]
    assert hypotheses("--start-id", end) != hypotheses()


def test_sampling(translate):
    hot = ["--sample", "--temperature", 3, "--n-best", 6]
    drawn = translate(*hot, "--seed", 1).out
    assert len(set(drawn.strip("\n").split("\t"))) > 1
    assert translate(*hot, "--seed", 1).out == drawn != translate(*hot, "--seed", 2).out
    for narrow in ["--top-k", 1], ["--top-p", 0.001]:
        assert set(translate(*hot, *narrow).lines[0].split("\t")) == {"dort chat rouge grand"}


def maps(path):
    return ElementTree.parse(path).findall(f"{SVG}g[@class='map']")


def test_the_plot_shows_the_weights_in_grey(translate, tmp_path):
    plot = tmp_path / "plot.svg"
    text = text_of([SENTENCE, "", "tea water", "red dog"])
    result = translate("--plot", plot, "--plot-limit", 2, "--format=jsonl", "--weights", input=text)
    assert "first 2 sentences" in result.err
    for drawn, record in zip(maps(plot), result.records[::2], strict=True):
        weights = np.array(record["hypotheses"][0]["weights"])
        background, *cells = drawn.iter(f"{SVG}rect")
        side = int(background.get("width")) // weights.shape[1]
        greys = np.zeros_like(weights)
        for cell in cells:
            place = int(cell.get("y")) // side, int(cell.get("x")) // side
            greys[place] = int(cell.get("fill")[1:3], 16) / 255
        np.testing.assert_allclose(greys, weights, atol=0.51 / 255)
        tokens = record["source_tokens"] + record["hypotheses"][0]["tokens"]
        labels = [record["source"], record["text"], *(token.lstrip("▁") for token in tokens)]
        assert [label.text for label in drawn.iter(f"{SVG}text")] == labels


def test_markup_stays_text(attn, tmp_path):
    markup = '<b>&"\\ ]]> 苹果'
    data = Corpus(tmp_path, [(markup, markup)] * 8)
    path, plot = tmp_path / "m", tmp_path / "plot.svg"
    attn.run("train", *data.flags, "--model", path, *TINY, "--updates", 1, "--tokenizer", "word")
    line = markup + "\x1b\x7f\uffff"
    for words in ["translate", "--prefix", markup], ["align", "--target", data.target]:
        flags = ["--model", path, "--source", "-", "--plot", plot, "--format", "jsonl"]
        result = attn.run(*words, *flags, input=text_of([line] * 8))
        assert result.records[0]["source"] == line and "\x1b" not in result.out
        labels = [label.text for label in maps(plot)[0].iter(f"{SVG}text")]
        assert labels[0].startswith(markup) and '<b>&"\\' in labels


def test_align_finds_the_reversed_order(attn, model, unseen, tmp_path):
    lines = attn.run("align", "--model", model, *Corpus(tmp_path, unseen).flags).lines
    right = total = 0
    for line, (source, _) in zip(lines, unseen, strict=True):
        count = len(source.split())
        right += len(set(line.split()) & {f"{count - 1 - j}-{j}" for j in range(count)})
        total += count
    assert right / total > 0.8


@pytest.mark.parametrize("threshold", [0, 0.6])
def test_align_joins_subword_weights_into_words(attn, model, threshold):
    row = "catdog red waterteabig summer\tétéchat thé vertrougedort\n"
    flags = ["--model", model, "--tsv", "-", "--threshold", threshold]
    (record,) = attn.run("align", *flags, "--format", "jsonl", "--weights", input=row).records
    columns, rows = (
        np.cumsum([token.startswith("▁") for token in record[name][:-1]]) - 1
        for name in ("source_tokens", "tokens")
    )
    assert len(columns) > 4 and len(rows) > 3
    weights = np.array(record["weights"])[:-1, :-1]
    words = np.array(
        [[weights[rows == j][:, columns == i].sum(1).mean() for i in range(4)] for j in range(3)]
    )
    links = [[words[j].argmax(), j] for j in range(3) if words[j].max() >= threshold]
    assert record["links"] == links
    assert attn.run("align", *flags, input=row).lines == [" ".join(f"{i}-{j}" for i, j in links)]


def test_a_model_without_attention_has_nothing_to_show(attn, corpus, tmp_path):
    path = tmp_path / "m"
    attn.run("train", *corpus.flags, "--model", path, *TINY, "--updates", 1, "--attention", "none")
    for words in ["align", *corpus.flags], ["translate", "--plot", tmp_path / "plot.svg"]:
        assert "has no attention" in attn.run(*words, "--model", path, status=1).err


def test_a_failed_write_is_a_failed_run(attn, model, corpus, tmp_path):
    for words in [
        ["translate", "--model", model, "--source", corpus.source],
        ["align", "--model", model, *corpus.flags],
        ["info", model],
        ["train", "--help"],
    ]:
        with open("/dev/full", "wb") as full:
            result = attn.run(*words, stdout=full, status=1)
        assert "cannot write to standard output: No space left" in result.err
        attn.run(*words, preexec_fn=lambda: os.close(1), status=1)
    for plot in "/dev/full", tmp_path / "missing" / "plot.svg":
        result = attn.run("translate", "--model", model, "--plot", plot, input=SENTENCE, status=1)
        assert result.out == "" and f"cannot write {plot}" in result.err
