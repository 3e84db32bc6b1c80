"""What `attn train` computes, and what it says."""

import math
import os
import pty
import re

import numpy as np
import pytest
import sentencepiece
from command_support import (
    NO_DROPOUT,
    REPEATABLE,
    TINY,
    TINY_TRANSFORMER,
    Corpus,
    asset,
    checkpoint,
    floats,
    generate,
    read_until,
    tensors,
    text_of,
)


def described(attn, path):
    return dict(line.split(": ") for line in attn.run("info", path).lines)


def test_it_learns_to_translate_unseen_sentences(attn, model, unseen):
    result = attn.run("translate", "--model", model, input=text_of(s for s, _ in unseen))
    right = sum(line == target for line, (_, target) in zip(result.lines, unseen, strict=True))
    assert right >= 36


@pytest.mark.long_training
def test_the_default_recipe_gives_a_small_corpus_enough_updates(attn, corpus, tmp_path):
    path = tmp_path / "m"
    narrow = ["--embedding-dim", 32, "--encoder-dim", 32]
    attn.run("train", *corpus.flags, "--model", path, *narrow, *REPEATABLE)
    lines = attn.run("translate", "--model", path, "--source", corpus.source).lines
    assert sum(line == pair[1] for line, pair in zip(lines, corpus.pairs, strict=True)) >= 80


def test_the_best_model_is_kept_and_its_perplexity_is_true(attn, corpus, tmp_path):
    # The validation pairs are in the wrong order, so learning soon makes them less likely.
    wrong = [(s, " ".join(reversed(t.split()))) for s, t in generate(30, seed=5)]
    valid, path = Corpus(tmp_path, wrong), tmp_path / "m"
    flags = [*corpus.flags, *valid.valid_flags, *TINY, *NO_DROPOUT, "--learning-rate", 0.03]
    result = attn.run("train", *flags, "--model", path, "--epochs", 80, "--patience", 2)
    perplexities = [float(epoch["perplexity"]) for epoch in result.epochs]
    best = perplexities.index(min(perplexities))
    assert "Stopped early" in result.err
    assert len(perplexities) - 1 - best == math.ceil(2 * 50 / 12)  # Twelve updates an epoch.
    assert [bool(epoch["saved"]) for epoch in result.epochs[best:]].count(True) == 1

    scored = attn.run("align", "--model", path, *valid.flags, "--format", "jsonl").records
    scores = [score for record in scored for score in record["token_scores"]]
    assert math.exp(-np.mean(scores)) == pytest.approx(min(perplexities), abs=2e-3)


def test_an_epoch_sees_each_pair_once_but_none_that_is_held_out(attn, tmp_path):
    pairs = list(dict.fromkeys(generate(500, seed=6)))[:403]
    data, path, held = Corpus(tmp_path, pairs), tmp_path / "m", tmp_path / "held.tsv"
    frozen = ["--learning-rate", 0, *NO_DROPOUT, "--sort-batches", 3, "--save-holdout", held]
    result = attn.run("train", *data.flags, "--model", path, *TINY, *frozen, "--epochs", 2)
    held_out = {tuple(line.split("\t")) for line in held.read_text("utf-8").splitlines()}
    assert len(held_out) == 20 and held_out < set(pairs)
    assert [epoch["update"] for epoch in result.epochs] == ["48", "96"]

    # The model never changed, so an epoch's loss is its loss on the pairs that it saw.
    kept = Corpus(tmp_path / "kept", [pair for pair in pairs if pair not in held_out])
    scored = attn.run("align", "--model", path, *kept.flags, "--format", "jsonl").records
    loss = -np.mean([score for record in scored for score in record["token_scores"]])
    assert [float(epoch["loss"]) for epoch in result.epochs] == pytest.approx([loss] * 2, abs=6e-4)


def test_the_seed_decides_the_model_and_the_threads_do_not(attn, corpus, tmp_path):
    def trained(name, *flags):
        attn.run("train", *corpus.flags, "--model", tmp_path / name, *TINY, "--epochs", 2, *flags)
        return floats(tmp_path / name)

    first = trained("a")
    assert np.array_equal(first, trained("b", "--threads", 3))
    assert not np.array_equal(first, trained("c", "--seed", 2))


def test_bfloat16_training_stays_close_and_resumes_in_float32(attn, corpus, tmp_path):
    words = ["train", *corpus.flags, *TINY, "--resume", "--model"]
    plain = attn.run(*words, tmp_path / "a", "--epochs", 2)
    narrow = ["--epochs", 1, "--precision", "bfloat16"]
    first = attn.run(*words, tmp_path / "b", *narrow, env={**os.environ, "ATTN_ISA": "baseline"})
    assert "will be slower" in first.err and "slower" not in plain.err
    second = attn.run(*words, tmp_path / "b", "--epochs", 2)
    losses = [float(epoch["loss"]) for epoch in plain.epochs + first.epochs + second.epochs]
    assert losses[2:] == pytest.approx(losses[:2], abs=0.02)
    assert 1e-5 < np.abs(floats(tmp_path / "a") - floats(tmp_path / "b")).max() < 0.05


def test_accumulated_batches_equal_one_large_batch(attn, corpus, tmp_path):
    flags = [*corpus.flags, *TINY, *NO_DROPOUT, "--updates", 3, "--optimizer", "sgd"]
    attn.run("train", *flags, "--model", tmp_path / "a", "--batch", 96)
    attn.run("train", *flags, "--model", tmp_path / "b", "--batch", 20, "--accumulate", 5)
    np.testing.assert_allclose(floats(tmp_path / "a"), floats(tmp_path / "b"), atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "share"),
    [
        (["--warmup", 10], 0.4),
        (["--decay", "none"], 1),
        (["--decay", "linear", "--final-rate", 0.2], 0.2 + 0.8 * 0.75),
        (["--decay", "cosine", "--final-rate", 0], (1 + math.cos(math.pi / 4)) / 2),
        (["--decay", "inverse_sqrt", "--warmup", 1], 0.5),
    ],
)
def test_the_fourth_update_has_the_scheduled_rate(attn, corpus, tmp_path, flags, share):
    # Under SGD with every gradient clipped, a step is as long as the rate times the clipped norm.
    path = tmp_path / "m"
    sgd = ["--optimizer", "sgd", "--learning-rate", 2, "--clip-norm", 0.01, "--average-decay", 0]
    span = ["--schedule-epochs", 1, "--min-updates", 0, "--warmup", 0]
    words = ["train", *corpus.flags, "--model", path, *TINY, *sgd, *span, *flags, "--resume"]
    attn.run(*words, "--updates", 3)
    before = floats(path)
    attn.run(*words, "--updates", 4)
    assert np.linalg.norm(floats(path) - before) == pytest.approx(2 * share * 0.01, rel=1e-3)


def test_the_small_preset_is_the_small_rnnsearch(attn, corpus, tmp_path):
    path = tmp_path / "m"
    attn.run("train", *corpus.flags, "--model", path, "--preset", "small", "--updates", 1)
    assert set(attn.run("info", "--recipe", path).lines) >= {
        "--vocab=5000", "--merges-per-pair=0.25", "--embedding-dim=256", "--encoder-dim=256",
        "--cell=gru", "--wiring=bahdanau", "--attention=additive", "--readout=maxout",
        "--first-state=bridge", "--no-tie-output", "--batch=64", "--min-batches=0",
        "--sort-batches=20", "--optimizer=adam", "--learning-rate=0.001", "--warmup=0",
        "--decay=none", "--clip-norm=1", "--label-smoothing=0.1", "--embedding-dropout=0.3",
        "--annotation-dropout=0", "--readout-dropout=0.3", "--average-decay=0",
    }  # fmt: skip
    assert described(attn, path)["readout-dim"] == "256"

    default = tmp_path / "default"
    attn.run("train", *corpus.flags, "--model", default, *TINY, "--updates", 1)
    for name in "source.tokenizer", "target.tokenizer":
        assert asset(path, name) == asset(default, name)


def test_without_text_rules_the_tokenizer_is_sentencepieces_own(attn, corpus, tmp_path):
    path, plain = tmp_path / "m", ["--no-text-rules", "--vocab", 5000]
    attn.run("train", *corpus.flags, "--model", path, *TINY, *plain, "--updates", 1)
    sentencepiece.SentencePieceTrainer.train(
        input=corpus.target, model_prefix=tmp_path / "plain", vocab_size=5000, model_type="bpe",
        character_coverage=1.0, pad_id=0, unk_id=1, bos_id=2, eos_id=3, hard_vocab_limit=False,
        minloglevel=2,
    )  # fmt: skip
    plain = sentencepiece.SentencePieceProcessor(str(tmp_path / "plain.model"))
    assert asset(path, "target.vocabulary").decode() == text_of(
        plain.id_to_piece(list(range(len(plain))))
    )


def test_the_paper_preset_has_whole_words(attn, corpus, tmp_path):
    path = tmp_path / "m"
    narrow = [*TINY, "--readout-dim", 4, "--updates", 2]
    attn.run("train", *corpus.flags, "--model", path, "--preset", "paper", *narrow)
    words = {"▁" + word for _, target in corpus.pairs for word in target.split()}
    assert set(asset(path, "target.vocabulary").decode().split()[4:]) == words
    assert described(attn, path)["cell"] == "gru_reset_before"
    listed = " ".join(attn.run("train", "--preset", "paper", "--help").out.split())
    for value in "[30000]", "[620]", "[1000]", "[500]", "[80]", "[adadelta]":
        assert value in listed


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--attention", "none"], {"attention": "none", "wiring": "bahdanau"}),
        (["--attention", "dot"], {"attention": "dot", "decoder-dim": "16"}),
        (["--attention", "scaled", "--heads", 2], {"attention": "scaled", "heads": "2"}),
        (["--attention", "general", "--wiring", "luong"], {"wiring": "luong"}),
        (["--attention", "location"], {"attention": "location"}),
        (["--hard"], {"attention-mode": "hard"}),
        (["--hard", "--estimator", "reinforce"], {"attention-mode": "hard"}),
        (["--cell", "lstm", "--decoder-layers", 2], {"cell": "lstm", "decoder-layers": "2"}),
        (["--cell", "rnn", "--unidirectional"], {"cell": "rnn", "unidirectional": "yes"}),
        (["--encoder-layers", 2, "--first-state", "zero"], {"encoder-layers": "2"}),
        (["--tie-source"], {"tie-source": "yes"}),
        (["--readout-dim", 0], {"readout-dim": "0", "tie-output": "no"}),
        (["--tokenizer", "unigram", "--optimizer", "adadelta"], {}),
    ],
)
def test_each_kind_of_model_trains_and_translates(attn, corpus, tmp_path, flags, expected):
    path = tmp_path / "m"
    result = attn.run("train", *corpus.flags, "--model", path, *TINY, "--epochs", 4, *flags)
    assert float(result.epochs[-1]["loss"]) < float(result.epochs[0]["loss"])
    assert described(attn, path).items() >= expected.items()
    assert len(attn.run("translate", "--model", path, input="red cat\n").lines) == 1


@pytest.mark.long_training
def test_a_transformer_learns_with_the_tokenizers_of_the_default(attn, lessons, unseen, tmp_path):
    path, default = tmp_path / "m", tmp_path / "default"
    attn.run("train", *lessons.flags, "--model", path, *TINY_TRANSFORMER, "--schedule-epochs", 20)
    lines = attn.run("translate", "--model", path, input=text_of(s for s, _ in unseen)).lines
    assert sum(line == target for line, (_, target) in zip(lines, unseen, strict=True)) >= 30
    assert described(attn, path)["feed-forward-dim"] == "128"
    attn.run("train", *lessons.flags, "--model", default, *TINY, "--updates", 1)
    for name in "source.tokenizer", "target.tokenizer", "text.rules":
        assert asset(path, name) == asset(default, name)


def test_a_transformer_starts_with_embeddings_of_unit_length(attn, corpus, tmp_path):
    still = [*TINY_TRANSFORMER, "--learning-rate", 0, "--updates", 1]
    attn.run("train", *corpus.flags, "--model", tmp_path / "m", *still)
    for stack in "encoder", "decoder":
        rows = tensors(tmp_path / "m")[f"{stack}.embedding.weight"].reshape(-1, 32)
        assert np.mean(np.sum(rows**2, axis=1)) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("flags", [[*TINY, "--cell", "lstm"], TINY_TRANSFORMER])
def test_the_printed_recipe_repeats_the_training(attn, corpus, tmp_path, flags):
    first, second = tmp_path / "a", tmp_path / "b"
    attn.run("train", *corpus.flags, "--model", first, *flags, "--updates", 5)
    recipe = attn.run("info", "--recipe", first).lines
    attn.run("train", *corpus.flags, "--model", second, *recipe, *REPEATABLE, "--updates", 5)
    assert first.read_bytes() == second.read_bytes()


def test_the_vocabulary_is_an_upper_bound_even_below_the_alphabet(attn, tmp_path):
    pairs = [("的" + chr(0x4E00 + i) + chr(0x5000 + i % 7), f"word {i % 9}") for i in range(150)]
    data, path = Corpus(tmp_path, pairs), tmp_path / "m"
    result = attn.run("train", *data.flags, "--model", path, *TINY, "--updates", 1, "--vocab", 40)
    assert "the rarest will be unknown" in result.err
    tokens = asset(path, "source.vocabulary").decode().split()
    assert len(tokens) <= 40 and "的" in tokens


def test_one_pair_is_enough(attn, tmp_path):
    data = Corpus(tmp_path, [("a", "b")])
    assert attn.run("train", *data.flags, "--model", tmp_path / "m", *TINY, "--epochs", 1).epochs


def test_divergence_never_reaches_a_file(attn, corpus, validation, tmp_path):
    path = tmp_path / "m"
    wild = ["--learning-rate", 1e30, "--clip-norm", 0, "--optimizer", "sgd", "--cell", "rnn_relu"]
    flags = [*corpus.flags, *validation.valid_flags, *TINY, *wild, "--checkpoint-seconds", 0]
    result = attn.run("train", *flags, "--model", path, status=1)
    assert "diverged" in result.err and "--learning-rate" in result.err
    assert np.isfinite(floats(checkpoint(path))).all()
    assert not path.exists()


def test_a_terminal_gets_a_bar_and_a_log_gets_lines(attn, corpus, tmp_path):
    words = ["train", *corpus.flags, *TINY, "--epochs", 1]
    log = attn.run(*words, "--model", tmp_path / "a", "--report-updates", 5).err
    assert "\r" not in log and "\033" not in log
    lines = re.findall(r"^update (\d+)/12: loss [\d.]+, \d+ tokens/s, \d+:\d\d left$", log, re.M)
    assert lines == ["5", "10"]

    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with attn.start(*words, "--model", tmp_path / "b", stderr=terminal, env=environment):
        os.close(terminal)
        with open(screen, "rb", buffering=0) as stream:
            shown = read_until(stream, rb"The model is in").decode()
    bar = re.search(r"\r(epoch 1/1 \[[#-]+\] +\d+% loss [\d.]+, \d+ tokens/s, \S+ left)", shown)
    assert bar and len(bar[1]) < 80
    assert "\r\033[Kepoch 1: " in shown
