"""What `attn train` makes of its corpus, how it validates, and what it logs."""

import json
import random
import re
import signal

import numpy as np
import pytest
import sentencepiece
from command_support import (
    TIMEOUT,
    TINY,
    Corpus,
    asset,
    checkpoint,
    floats,
    read_until,
    text_of,
)


@pytest.fixture
def train(attn, corpus, tmp_path):
    def run(*flags, data=corpus, name="m", **options):
        return attn.run("train", *data.flags, "--model", tmp_path / name, *TINY, *flags, **options)

    return run


def events(path):
    return [json.loads(line, parse_constant=pytest.fail) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("preset", ["default", "small", "paper"])
def test_a_source_is_held_out_with_all_its_pairs(attn, train, tmp_path, preset):
    pairs = [(f"w{i}" + " " * (copy % 2), f"t{i} {copy}") for copy in range(4) for i in range(200)]
    data, held = Corpus(tmp_path, pairs), tmp_path / "held.tsv"
    result = train("--preset", preset, "--updates", 1, "--save-holdout", held, data=data)
    rows = [tuple(line.split("\t")) for line in held.read_text().splitlines()]
    sources = {source.strip() for source, _ in rows}
    assert sorted(rows) == sorted(pair for pair in pairs if pair[0].strip() in sources)
    assert len(rows) == 40 and "Training on 760 pairs" in result.err
    assert "flatters" not in result.err

    remark = train("--updates", 1, "--holdout-by", "pair", data=data, name="b").err
    assert "sources of 40 of the 40 validation pairs" in remark


def test_validation_text_that_is_trained_on_gets_a_remark(train, corpus, tmp_path):
    valid = Corpus(tmp_path, [*corpus.pairs[:3], ("cat", "chat")])
    assert "sources of 3 of the 4 validation" in train("--updates", 1, *valid.valid_flags).err


@pytest.mark.parametrize("start", [None, 1, 101, 1700])
def test_sides_out_of_step_get_a_remark(train, tmp_path, start):
    chance = random.Random(1)
    lengths = [chance.randint(2, 24) for _ in range(2000)]
    sources = ["ab " * length for length in lengths]
    targets = ["xyz " * max(1, length + chance.randint(-3, 3)) for length in lengths]
    if start:
        targets.append(targets.pop(start - 1))
    data = Corpus(tmp_path, list(zip(sources, targets, strict=True)))
    found = re.findall(r"from about line (\d+)", train("--updates", 1, data=data).err)
    assert [int(line) for line in found] == pytest.approx([start] if start else [], abs=40)


def test_a_given_schedule_wins_over_the_least_updates(train):
    assert len(train("--schedule-epochs", 2).epochs) == 2
    assert len(train("--schedule-epochs", 2, "--min-updates", 48, name="b").epochs) == 4


@pytest.mark.parametrize("rules", ["--text-rules", "--no-text-rules"])
@pytest.mark.parametrize("kind", ["bpe", "unigram", "word", "char"])
def test_text_with_nothing_to_learn_is_refused(train, tmp_path, rules, kind):
    data = Corpus(tmp_path, [("\x01\x02", "chat"), ("\u200b\x7f", "chien")] * 9)
    result = train(rules, "--tokenizer", kind, data=data, status=1)
    assert "cannot learn a vocabulary from the sources" in result.err


def test_an_exit_inside_sentencepiece_is_explained(train, tmp_path):
    data = Corpus(tmp_path, [("▁ \ufffd", "chat")] * 9)  # NFKC leaves nothing of these.
    result = train("--no-text-rules", "--tokenizer", "unigram", data=data, status=1)
    assert "cannot learn a vocabulary" in result.err


def own_tokenizer(text, path, **options):
    sentencepiece.SentencePieceTrainer.train(
        input=text, model_prefix=path, vocab_size=40, hard_vocab_limit=False, minloglevel=2,
        **options,
    )  # fmt: skip
    return path.with_suffix(".model")


@pytest.mark.parametrize("ids", [{}, {"bos_id": -1, "eos_id": -1}, {"unk_id": 2, "eos_id": 0}])
def test_the_users_own_tokenizers(attn, train, lessons, unseen, tmp_path, ids):
    source = own_tokenizer(lessons.source, tmp_path / "s")
    target = own_tokenizer(lessons.target, tmp_path / "t", **ids)
    own = ["--source-spm", source, "--target-spm", target]
    train(*own, "--updates", 1, data=lessons)
    assert asset(tmp_path / "m", "source.tokenizer") == source.read_bytes()
    pair = Corpus(tmp_path / "pair", unseen[:1])
    words = ["align", "--model", tmp_path / "m", *pair.flags, "--format", "jsonl"]
    (record,) = attn.run(*words).records
    for name, path, text in zip(("source_tokens", "tokens"), own[1::2], unseen[0], strict=True):
        pieces = sentencepiece.SentencePieceProcessor(str(path)).encode(text, out_type=str)
        assert record[name][:-1] == pieces and re.fullmatch("</s>|<end.*>", record[name][-1])
    train(*own, "--updates", 2, "--resume", data=lessons)
    assert "another tokenizer" in train("--source-spm", target, "--resume", status=1).err


def test_start_and_end_are_the_tokenizers_under_any_name(attn, train, corpus, tmp_path):
    marks = {"bos_id": 2, "bos_piece": "[GO]", "eos_id": 1, "eos_piece": "[STOP]"}
    own = own_tokenizer(corpus.target, tmp_path / "t", control_symbols=["<s>", "</s>"], **marks)
    train("--target-spm", own, "--updates", 1)
    assert "start-id: 2\nend-id: 1\n" in attn.run("info", tmp_path / "m").out


def test_one_own_tokenizer_and_bad_ones(train, corpus, tmp_path):
    own = own_tokenizer(corpus.source, tmp_path / "s")
    train("--source-spm", own, "--updates", 1)
    assert "▁chat" in asset(tmp_path / "m", "target.vocabulary").decode().split()
    train("--source-spm", own, "--tie-source", "--updates", 1, name="joint")
    assert asset(tmp_path / "joint", "target.tokenizer") == own.read_bytes()
    for path, cause in (own.with_suffix(".vocab"), "not a SentencePiece"), (tmp_path, "directory"):
        refusal = train("--target-spm", path, name="bad", status=1).err
        assert str(path) in refusal and cause in refusal


def test_the_log(train, validation, tmp_path):
    log = tmp_path / "log"
    flags = [*validation.valid_flags, "--log", log, "--report-updates", 6]
    result = train(*flags, "--epochs", 1)
    start, *updates, epoch, end = events(log)
    assert start.items() >= {"event": "start", "pairs": 96, "updates": 12, "epochs": 1}.items()
    assert [(each["update"], each["epoch"]) for each in updates] == [(6, 1), (12, 1)]
    assert updates[0]["learning_rate"] == pytest.approx(0.002, rel=0.01)
    assert epoch["perplexity"] == pytest.approx(float(result.epochs[0]["perplexity"]), abs=1e-3)
    assert (epoch["score"], epoch["saved"]) == (None, True)
    assert end == {"event": "end", "update": 12, "reason": "finished"}

    train(*flags, "--epochs", 2, "--resume")
    assert [each["update"] for each in events(log) if each["event"] == "start"] == [0, 12]
    before = log.read_bytes()
    assert "--overwrite" in train(*flags, name="other", status=1).err
    assert log.read_bytes() == before


def test_the_log_harms_no_other_file_and_no_training(train, corpus, tmp_path):
    assert "will not be overwritten" in train("--log", corpus.source, "--overwrite", status=1).err
    assert "another output" in train("--log", f"{tmp_path}/./m", status=2).err
    assert not list(tmp_path.iterdir())
    assert "goes on without it" in train("--log", "/dev/full", "--epochs", 1).err
    assert (tmp_path / "m").exists()


def scripted(folder, *answers):
    """A command that keeps its input, and runs the next of some shell commands each time."""
    (folder / "answers").write_text(text_of(answers))
    return f"cd '{folder}'; cat >seen; echo >>calls; eval \"$(sed -n $(wc -l <calls)p answers)\""


def test_the_highest_score_chooses_the_model(attn, train, validation, tmp_path):
    valid = Corpus(tmp_path / "valid", [*validation.pairs[:9], ("", ""), ("cat " * 300, "chat")])
    command = scripted(tmp_path, "echo 1", "cp seen best; echo note; echo 3.5", "echo -2")
    result = train(*valid.valid_flags, "--valid-command", command, "--epochs", 2)
    more = train(*valid.valid_flags, "--valid-command", command, "--epochs", 3, "--resume")
    epochs = [(epoch["score"], bool(epoch["saved"])) for epoch in result.epochs + more.epochs]
    assert epochs == [("1", True), ("3.5", True), ("-2", False)]
    words = ["translate", "--model", tmp_path / "m", "--source", valid.source, "--deterministic"]
    assert attn.run(*words).out == (tmp_path / "best").read_text()


@pytest.mark.parametrize("failure", ["exit 3", "echo BLEU = 9", "echo nan", "kill -9 $$", "true"])
def test_a_command_that_fails_loses_no_training(train, validation, tmp_path, failure):
    flags = [*validation.valid_flags, "--epochs", 3]
    result = train(*flags, "--valid-command", scripted(tmp_path, "echo 5", failure, failure))
    assert result.err.count("--valid-command failed") == 2
    train(*flags, name="plain")
    assert np.array_equal(floats(tmp_path / "m"), floats(tmp_path / "plain"))


def test_a_signal_ends_a_command_that_hangs(attn, corpus, validation, tmp_path):
    path, log = tmp_path / "m", tmp_path / "log"
    flags = [*corpus.flags, *validation.valid_flags, "--model", path, *TINY, "--log", log]
    with attn.start("train", *flags, "--valid-command", "echo waiting >&2; sleep 999") as process:
        read_until(process.stderr, rb"waiting")
        process.terminate()
        process.communicate(timeout=TIMEOUT)
    assert process.returncode == -signal.SIGTERM and checkpoint(path).exists()
    assert events(log)[-1] == {"event": "end", "update": 12, "reason": "interrupted"}


def test_a_command_needs_something_to_validate_on(train):
    assert "--valid-command needs text" in train("--valid-command", "echo 1", status=1).err
