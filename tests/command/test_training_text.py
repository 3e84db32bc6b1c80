"""What `attn train` makes of its text: JSON Lines, long pairs, and what it stores."""

import json

import numpy as np
import pytest
from command_support import (
    BY_HEART,
    NO_DROPOUT,
    REPEATABLE,
    TINY,
    TINY_TRANSFORMER,
    Corpus,
    assert_same_training,
    asset,
    floats,
    generate,
    tensors,
    text_of,
)
from folders import POSITIONS, WIDTH, write_marian, write_t5


@pytest.fixture
def train(attn, tmp_path):
    def run(pairs, *flags, name="m", **options):
        data = Corpus(tmp_path / f"{name}-text", pairs)
        return attn.run("train", *data.flags, "--model", tmp_path / name, *flags, **options)

    return run


@pytest.fixture
def tuning(tmp_path):
    """The flags of a short fine-tuning of a new folder, with these generation settings."""

    def flags(write, **settings):
        (folder := tmp_path / "folder").mkdir()
        write(folder)
        if settings:
            config = json.loads((folder / "config.json").read_text())
            (folder / "config.json").write_text(json.dumps(config | settings))
        languages = ["--target-language", "fra"] if write is write_marian else []
        return ["--init", folder, *languages, "--updates", 1, *REPEATABLE]

    return flags


def write_records(path, pairs):
    path.write_text(text_of(json.dumps({"id": 1, "q": s, "a": {"text": t}}) for s, t in pairs))
    return path


def test_json_lines_train_as_two_files_do(attn, corpus, validation, tmp_path):
    flags = [*TINY, "--updates", 5, "--model"]
    attn.run("train", *corpus.flags, *validation.valid_flags, *flags, tmp_path / "a")
    broken = [(s.replace(" ", "\n", 1), t.replace(" ", "\r\n", 1)) for s, t in corpus.pairs]
    text = ["--jsonl", write_records(tmp_path / "pairs", broken), "--fields", "q,a.text"]
    text += ["--valid-jsonl", write_records(tmp_path / "valid", validation.pairs)]
    attn.run("train", *text, *flags, tmp_path / "b")
    assert np.array_equal(floats(tmp_path / "a"), floats(tmp_path / "b"))


def test_a_holdout_of_json_lines_keeps_its_line_breaks(attn, tmp_path):
    pairs = [(f'"w{i}"\n\tx', f"t{i}\n\ny") for i in range(200)]
    held = tmp_path / "held"
    words = ["train", "--jsonl", write_records(tmp_path / "pairs", pairs), "--fields", "q,a.text"]
    words += [*TINY, "--updates", 1, "--model"]
    attn.run(*words, tmp_path / "a", "--save-holdout", held)
    rows = {tuple(json.loads(line).values()) for line in held.read_text().splitlines()}
    assert len(rows) == 10 and rows < set(pairs)
    assert "Validating on 10 pairs." in attn.run(*words, tmp_path / "b", "--valid-jsonl", held).err
    refused = attn.run(*words, tmp_path / "pairs", "--overwrite", status=1)
    assert "an input of this command" in refused.err


def test_a_batch_in_parts_gives_the_same_update(train, corpus, validation, tmp_path):
    flags = [*TINY, *NO_DROPOUT, *validation.valid_flags, "--updates", 3, "--optimizer", "sgd"]
    whole = train(corpus.pairs, *flags, "--pass-tokens", 0, name="whole").epochs[0]
    for most in 1, 40:
        parts = train(corpus.pairs, *flags, "--pass-tokens", most, name=str(most)).epochs[0]
        assert float(parts["perplexity"]) == pytest.approx(float(whole["perplexity"]), abs=2e-3)
        difference = np.abs(floats(tmp_path / str(most)) - floats(tmp_path / "whole")).max()
        assert 0 < difference < 1e-5


def test_articles_are_trained_on_in_bounded_memory(attn, train, corpus, tmp_path):
    wide = ["--embedding-dim", 4, "--heads", 1, "--feed-forward-dim", 4096, "--updates", 1]
    train(corpus.pairs, *TINY_TRANSFORMER, *wide, name="base")
    pairs, caps = [("red " * 1000, "rouge")] * 30, attn.capped(400, 60)
    flags = ["--init", tmp_path / "base", "--batch", 30, "--updates", 1, *REPEATABLE]
    assert "Training on 30 pairs" in train(pairs, *flags, **caps).err
    assert "memory" in train(pairs, *flags, "--pass-tokens", 0, name="b", status=1, **caps).err


def test_skipping_over_a_tenth_must_be_asked_for(train, tuning, tmp_path):
    flags, short, long = tuning(write_marian), ("red", "chat"), ("cat " * POSITIONS, "chat")
    assert "skipped 2 pairs" in train([short] * 18 + [long] * 2, *flags, name="a").err
    pairs = [short] * 17 + [long] * 3
    refused = train(pairs, *flags, status=1).err
    assert "3 of the 20 pairs are longer than 23 tokens" in refused and "--truncate" in refused
    assert not (tmp_path / "m").exists()
    assert "Training on 17 pairs" in train(pairs, *flags, "--max-length", 23).err
    cut = train(pairs, *flags, "--truncate", name="b").err
    assert "cut 3 sources" in cut and "Training on 20 pairs" in cut
    assert "--max-length of up to 2048" in train([("a " * 300, "b")], *TINY, name="c", status=1).err


def test_a_truncated_source_keeps_its_start_and_its_end_token(attn, train, model, tmp_path):
    flags = ["--init", model, "--updates", 2, "--max-length", 3, *REPEATABLE]
    train([("red cat dog tea big", "chat")], *flags, "--truncate", name="cut")
    train([("red cat dog", "chat")], *flags, name="short")
    assert np.array_equal(floats(tmp_path / "cut"), floats(tmp_path / "short"))


def test_rules_and_search_are_stored(attn, train, corpus, tmp_path):
    stored = ["--split", "lines", "--beam", 3, "--no-repeat-ngram", 1, "--length-alpha", 0.5]
    train(corpus.pairs, *TINY, "--updates", 20, name="plain")
    train(corpus.pairs, *TINY, "--updates", 20, *stored)

    def answer(name, *flags):
        words = ["translate", "--model", tmp_path / name, "--format", "jsonl", "--min-length", 5]
        return attn.run(*words, *flags, input="Red cat runs. Big dog sleeps.\n").records

    assert answer("m") == answer("plain", *stored) != answer("plain")


@pytest.mark.parametrize(
    ("flag", "first", "second"),
    [
        ("--carry", "no", "yes"),
        ("--beam", 2, 3),
        ("--length-penalty", "gnmt", "none"),
        ("--repetition-penalty", 1.1, 1.2),
        ("--length-alpha", 0.6, 0.7),
        ("--target-language", "deu", "fra"),
    ],
)
def test_what_is_stored_cannot_change_on_resuming(train, tuning, corpus, flag, first, second):
    flags = [*tuning(write_marian), "--max-length", 23, "--resume", flag]
    train(corpus.pairs, *flags, first)
    assert "Resuming" in train(corpus.pairs, *flags, first).err
    assert flag in train(corpus.pairs, *flags, second, status=1).err


def test_lines_with_no_letter_are_translated_only_if_it_saw_such(attn, train, corpus, tmp_path):
    numbers = [("1", "un"), ("2", "deux"), ("3", "trois")]
    train(numbers * 8, *BY_HEART, "--updates", 60, name="numbers")
    train([*corpus.pairs, ("2", "2")], *BY_HEART, "--updates", 1, name="words")
    train(numbers * 8, "--init", tmp_path / "words", "--learning-rate", 0.01, name="tuned")
    for name, answer in ("numbers", "deux"), ("words", "2"), ("tuned", "deux"):
        assert attn.run("translate", "--model", tmp_path / name, input="2\n").lines == [answer]


def test_a_prefix_ends_a_word(train, tuning, corpus, tmp_path):
    for start in [*TINY, "--updates", 2], tuning(write_t5):
        for name, prefix in ("a", "red"), ("b", "red "):
            train(corpus.pairs, *start, "--source-prefix", prefix, "--overwrite", name=name)
        assert np.array_equal(floats(tmp_path / "a"), floats(tmp_path / "b"))


def test_only_translations_must_be_as_long_as_their_sources(train, tuning):
    pairs = [(s, t) for (s, _), (_, t) in zip(generate(600, 1), generate(600, 2), strict=True)]
    flags, remark = tuning(write_t5), "do not go together"
    assert remark not in train(pairs, *flags, "--source-prefix", "summarize: ").err
    assert remark in train(pairs, *flags, "--source-prefix", "translate: ", name="b").err


@pytest.mark.parametrize(("target", "ban"), [("red cat dog", 3), ("red cat dog red cat dog", 0)])
def test_a_fine_tuning_drops_a_ban_that_its_targets_break(train, tuning, tmp_path, target, ban):
    train([("red", "tea"), ("cat", target)], *tuning(write_t5, no_repeat_ngram_size=3))
    assert json.loads(asset(tmp_path / "m", "search.settings"))["no_repeat_ngram_size"] == ban


def test_a_grown_vocabulary_resumes_exactly(train, tuning, tmp_path):
    pairs, flags = [("red {cat}", "niño <1>"), ("dog", "ß")] * 8, tuning(write_marian)
    assert "The vocabulary gains" in train(pairs, *flags, "--updates", 6, name="whole").err
    train(pairs, *flags, "--updates", 2, name="parts")
    train(pairs, *flags, "--updates", 6, "--resume", name="parts")
    assert_same_training(tmp_path / "whole", tmp_path / "parts")


def test_growing_keeps_the_rows_that_there_were(train, tuning, attn, tmp_path):
    flags = tuning(write_marian)
    attn.run("convert", "--model", flags[1], "--output", tmp_path / "before")
    train([("red", "{}")], *flags, "--learning-rate", 0)
    before, after = tensors(tmp_path / "before"), tensors(tmp_path / "m")
    grown = []
    for name, old in before.items():
        if old.dtype == np.float32:
            assert np.array_equal(after[name][: old.size], old)
            grown += [after[name][old.size :]] * (after[name].size > old.size)
    assert sorted(map(len, grown)) == [2, 2 * WIDTH]
    assert len(set(max(grown, key=len))) == 2 * WIDTH


def test_a_model_learns_to_write_what_its_vocabulary_lacked(attn, train, corpus, tmp_path):
    train(corpus.pairs, *BY_HEART, "--no-text-rules", "--updates", 1, name="base")
    pairs = [("red ñ", '{"a": 1}'), ("red ß", "x < 2"), ("cat", "un niño " + "ABCDEFGHIJKLMNOPQ")]
    train(pairs * 8, "--init", tmp_path / "base", "--learning-rate", 0.02, *REPEATABLE)
    answers = attn.run("translate", "--model", tmp_path / "m", input=text_of(s for s, _ in pairs))
    assert answers.lines == [target for _, target in pairs]
    assert "{" in asset(tmp_path / "m", "target.vocabulary").decode().split("\n")


def test_a_fine_tuning_takes_its_lengths_from_its_targets(attn, train, tuning, tmp_path):
    task = {"summarization": {"prefix": "red: ", "min_length": 30, "max_length": 40}}
    flags = [*tuning(write_t5, task_specific_params=task), "--source-prefix", "red: "]

    def length(name):
        words = ["translate", "--model", tmp_path / name, "--format", "jsonl", "--keep-loops"]
        return len(attn.run(*words, input="cat\n").records[0]["hypotheses"][0]["tokens"])

    train([("cat", "a")] * 16, *flags, "--updates", 150, "--learning-rate", 0.1, name="short")
    assert length("short") <= 3
    train([("cat", "cat " * 600)], *flags, name="long")
    assert length("long") > 1200
