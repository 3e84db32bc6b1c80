"""The stated limits, under caps on memory and processor time; and memory that stays flat."""

import gzip
import re
import subprocess
from pathlib import Path

import pytest
from command_support import TINY, Corpus, generate, read_until, text_of

LINE_BYTES, SENTENCE_TOKENS, BEAM = 1 << 20, 2048, 4096


@pytest.fixture
def capped(attn):
    options = attn.capped(megabytes=700, cpu_seconds=30)
    return lambda *words, **more: attn.run(*words, "--threads", 1, **options, **more)


def test_a_line_at_the_limit_is_read(capped, model):
    line = "red" + " " * (LINE_BYTES - 6) + "cat"
    assert capped("translate", "--model", model, input=line + "\r\n").lines == ["chat rouge"]
    for longer in line + " ", "ж" * 3 * LINE_BYTES:
        result = capped(
            "translate", "--model", model, input=f"dog runs\n{longer}\nred cat", status=1
        )
        assert "line 2: longer than the limit of 1 MiB" in result.err
        assert result.lines == ["court chien", "", "chat rouge"]


def test_a_million_letters_are_refused_alone_in_little_memory(attn, model, t5):
    text = text_of(["red cat", "a" * 10**6, "dog runs"])
    options = attn.capped(megabytes=250, cpu_seconds=3)
    for command, path in ("translate", model), ("generate", t5):
        words = [command, "--model", path, "--threads", 1, "--max-length", 4, "--format", "jsonl"]
        result = attn.run(*words, input=text, status=1, **options)
        assert [len(record["hypotheses"]) for record in result.records] == [1, 0, 1]
        assert "line 2: longer than the limit of 2048 tokens" in result.err


def test_an_endless_line_is_refused(capped, model, tmp_path):
    bomb = tmp_path / "bomb.gz"
    bomb.write_bytes(gzip.compress(b"a" * (1 << 24)) * 256)  # 4 GiB
    for path, cause in (bomb, "limit of 1 MiB"), ("/dev/zero", "NUL"):
        for words in ["train", "--model", tmp_path / "m"], ["align", "--model", model]:
            assert cause in capped(*words, "--tsv", path, status=1).err
        assert cause in capped("translate", "--model", model, "--source", path, status=1).err


def test_a_sentence_at_the_limit_runs_and_a_longer_one_holds_up_no_other(capped, model, tmp_path):
    lengths = [2, SENTENCE_TOKENS, SENTENCE_TOKENS + 1, 200_000, 2]
    data = Corpus(tmp_path, [("cat " * length, "chat " * length) for length in lengths])
    plot = ["--plot", tmp_path / "plot.svg"]
    for words in ["translate", "--source", data.source], ["align", *data.flags]:
        result = capped(*words, "--model", model, *plot, status=1)
        assert [bool(line) for line in result.lines] == [1, 1, 0, 0, 1]
        assert re.findall(r"line (\d): longer than the limit of 2048", result.err) == ["3", "4"]


def test_the_limit_on_tokens_is_an_option(capped, model):
    words = ["translate", "--model", model, "--beam", 1, "--max-length", 1, "--max-tokens"]
    assert "limit of 2 tokens" in capped(*words, 2, input="red cat runs", status=1).err
    assert capped(*words, 0, input="cat " * 3000).lines != [""]


@pytest.mark.parametrize(
    "unit", ["a. ", "! * ", "<b>", "{", "%", "a@", "\u0301\u0323", "(Ж) ", "A\u200b", "<b>a</b>"]
)
def test_no_rule_is_slow_on_the_longest_line(capped, corpus, tmp_path, unit):
    path = tmp_path / "m"
    capped("train", *corpus.flags, "--model", path, *TINY, "--updates", 1)
    line = "cat " + unit * (LINE_BYTES // len(unit.encode()) - 20) + " cat"
    words = ["translate", "--model", path, "--beam", 1, "--max-length", 1, "--max-tokens", 1]
    assert capped(*words, input=f"cat cat. {line}", status=1).lines == [""]


def test_the_widest_beam_runs(capped, model):
    lines = capped("translate", "--model", model, "--beam", BEAM, input="red cat\n" * 3).lines
    assert lines == ["chat rouge"] * 3


def test_training_skips_overlong_pairs_and_counts_them(capped, corpus, tmp_path):
    long = [("cat " * 10, "chat"), ("cat " * 11, "chat"), ("cat", "chat " * 200_000)]
    data = Corpus(tmp_path, corpus.pairs + long)
    flags = [*data.flags, *TINY, "--epochs", 1, "--max-length", 10]
    result = capped("train", *flags, "--model", tmp_path / "m")
    assert "skipped 2 pairs longer than 10 tokens" in result.err
    assert "Training on 97 pairs" in result.err


def test_a_model_too_large_for_memory_is_refused(capped, corpus, tmp_path):
    flags = [*corpus.flags, "--model", tmp_path / "m", "--encoder-dim", 16384]
    assert "memory" in capped("train", *flags, status=1).err


def peak_kilobytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def test_training_memory_does_not_grow_with_the_corpus(attn, tmp_path):
    attn.skip_if_sanitized()
    rows = text_of("\t".join(pair) for pair in generate(1000, seed=8))
    peaks = []
    for thousands in 5, 250:
        path = tmp_path / f"{thousands}.tsv"
        path.write_text(rows * thousands, "utf-8")
        flags = ["--tsv", path, *TINY, "--tokenizer-sample", 2000, "--report-updates", 200]
        with attn.start("train", *flags, "--model", tmp_path / str(thousands)) as process:
            read_until(process.stderr, rb"update 200/")
            peaks.append(peak_kilobytes(process))
    assert peaks[1] - peaks[0] < 900  # Under four bytes a pair.


def test_translation_memory_does_not_grow_with_the_stream(attn, model):
    attn.skip_if_sanitized()
    block, peaks = b"red cat\n" * 1000, []
    words = ["translate", "--model", model, "--beam", 1, "--threads", 1]
    with attn.start(*words, stderr=subprocess.DEVNULL) as process:
        for _ in range(40):
            process.stdin.write(block)
            answered = 0
            while answered < 1000:
                answers = process.stdout.read(1 << 16)
                assert answers
                answered += answers.count(b"\n")
            peaks.append(peak_kilobytes(process))
    assert peaks[-1] - peaks[4] < 1000
