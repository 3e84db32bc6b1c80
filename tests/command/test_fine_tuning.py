"""attn train --init and --freeze, and attn translate --ensemble."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command_support import (
    QUICK,
    REPEATABLE,
    TIMEOUT,
    Corpus,
    assert_same_training,
    asset,
    checkpoint,
    floats,
    generate,
    tensors,
    text_of,
)
from folders import write_marian, write_t5

ROOT = Path(__file__).resolve().parents[2]


def in_dialect(pairs):
    return [(source, target.replace("chat", "chien")) for source, target in pairs]


@pytest.fixture(scope="module")
def dialect(tmp_path_factory):
    return Corpus(tmp_path_factory.mktemp("dialect"), in_dialect(generate(300, seed=5)))


@pytest.fixture
def tune(dialect):
    flags = [*dialect.flags, *REPEATABLE]
    return lambda init, path, *more: ["train", *flags, "--init", init, "--model", path, *more]


@pytest.fixture
def t5(tmp_path):
    (folder := tmp_path / "t5-small").mkdir()
    return write_t5(folder)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def first_perplexity(result):
    return float(re.search(r"epoch 0: .* perplexity ([\d.]+), saved\n", result.err)[1])


def test_a_model_learns_a_dialect(attn, tune, model, unseen, tmp_path):
    before, path = model.read_bytes(), tmp_path / "m"
    result = attn.run(*tune(model, path, "--learning-rate", 0.003, "--log", "/dev/stdout"))
    epochs = [record for record in result.records if record["event"] == "epoch"]
    assert (epochs[0]["epoch"], epochs[0]["update"]) == (0, 0)
    assert epochs[0]["perplexity"] == pytest.approx(first_perplexity(result), abs=0.01)
    found = attn.run("translate", "--model", path, input=text_of(s for s, _ in unseen)).lines
    assert sum(map(str.__eq__, found, (t for _, t in in_dialect(unseen)))) >= 36
    assert asset(path, "target.tokenizer") == asset(model, "target.tokenizer")
    assert model.read_bytes() == before


def test_a_worse_model_is_never_saved(attn, tune, model, validation, tmp_path):
    words = tune(model, tmp_path / "m", *validation.valid_flags, "--learning-rate", 0.03)
    for more in ["--updates", 25], ["--updates", 50, "--resume"]:
        assert "No update bettered" in attn.run(*words, *more).err
        assert np.array_equal(floats(tmp_path / "m"), floats(model))


@pytest.mark.parametrize("write", [write_t5, write_marian])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_folder_improves_and_resumes_exactly(attn, tune, tmp_path, write, precision):
    (folder := tmp_path / "folder").mkdir()
    before, whole, parts = contents(write(folder)), tmp_path / "whole", tmp_path / "parts"
    flags = ["--precision", precision, "--learning-rate", 0.03, "--source-prefix", "red "]
    result = attn.run(*tune(folder, whole, *flags, "--updates", 30))
    assert float(result.epochs[-1]["perplexity"]) < 0.8 * first_perplexity(result)
    attn.run(*tune(folder, parts, *flags, "--updates", 7))
    attn.run(*tune(folder, parts, *flags, "--updates", 30, "--resume"))
    assert_same_training(whole, parts)
    assert asset(whole, "source.prefix") == b"red " and contents(folder) == before


def test_frozen_parameters_stay_and_take_no_state(attn, tune, model, tmp_path):
    frozen, free, prefixes = tmp_path / "frozen", tmp_path / "free", ("encoder.", "bridge.w")
    attn.run(*tune(model, frozen, "--updates", 9, *(f"--freeze={each}" for each in prefixes)))
    attn.run(*tune(model, frozen, "--updates", 18, "--resume"))
    attn.run(*tune(model, free, "--updates", 1))
    old = {name: array for name, array in tensors(model).items() if array.dtype == np.float32}
    same = {name for name in old if np.array_equal(old[name], tensors(frozen)[name])}
    assert same == {name for name in old if name.startswith(prefixes)}
    spared = len(floats(checkpoint(free))) - len(floats(checkpoint(frozen)))
    assert spared == 2 * sum(old[name].size for name in same)
    refused = attn.run(*tune(model, frozen, "--resume", "--freeze", "decoder."), status=1)
    assert "--freeze cannot change" in refused.err


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--freeze", "encoders"], 2, "starts with 'encoders'"),
        (["--heads", 2], 2, "--heads 2 contradicts the model"),
        (["--architecture", "recurrent"], 2, "contradicts the model"),
        (["--vocab", 50], 2, "contradicts the model"),
        (["--cell", "lstm"], 2, "--cell"),
        (["--preset", "paper"], 2, "--init"),
    ],
)
def test_contradictions_are_refused(attn, tune, t5, tmp_path, flags, status, message):
    assert message in attn.run(*tune(t5, tmp_path / "m", *flags), status=status).err
    assert list(tmp_path.iterdir()) == [t5]


def test_what_init_names_is_never_written(attn, tune, t5, model, tmp_path):
    (copy := tmp_path / "m.checkpoint").write_bytes(model.read_bytes())
    before = contents(t5)
    for words in [
        tune(t5, t5 / "model.safetensors"),
        tune(t5, t5 / "new"),
        tune(t5, tmp_path / "other", "--log", t5 / "config.json"),
        tune(copy, copy),
        tune(copy, tmp_path / "m"),
    ]:
        assert "an input of this command" in attn.run(*words, "--overwrite", status=1).err
    assert contents(t5) == before and copy.read_bytes() == model.read_bytes()


def test_resuming_refuses_another_start(attn, tune, t5, model, tmp_path):
    attn.run(*tune(model, tmp_path / "m", "--updates", 1))
    assert "did not start from" in attn.run(*tune(t5, tmp_path / "m", "--resume"), status=1).err


def test_an_ensemble_averages_probabilities(attn, model, lessons, t5, tmp_path):
    other = tmp_path / "other"
    attn.run("train", *lessons.flags, "--model", other, *QUICK, "--updates", 30, "--seed", 2)
    words = ["translate", "--format", "jsonl", "--prefix", "chat rouge", "--beam", 1]

    def probabilities(*models):
        (record,) = attn.run(*words, "--model", *models, input="red cat").records
        return np.exp(record["hypotheses"][0]["token_scores"][:2])

    mean = (2 * probabilities(model) + probabilities(other)) / 3
    together = probabilities(model, "--ensemble", other, "--ensemble", model)
    np.testing.assert_allclose(together, mean, atol=1e-4)
    assert str(t5) in attn.run(*words, "--model", model, "--ensemble", t5, status=1).err


def test_the_guide(attn, t5, dialect, tmp_path):
    (tmp_path / "mine.en").symlink_to(dialect.source)
    (tmp_path / "mine.fr").symlink_to(dialect.target)
    (tmp_path / "test.en").write_text("red cat\n")
    (tmp_path / "tasks.jsonl").write_text('{"prompt": "red\\ncat", "answer": "{1}"}\n')
    environment = os.environ | {"PATH": f"{attn.path.parent}:{os.environ['PATH']}"}
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/fine-tuning.md").read_text(), re.S)
    assert len(blocks) == 5
    for language, code in blocks:
        if language == "python":
            attn.skip_if_sanitized()
        program = {"sh": ["sh", "-e"], "python": [sys.executable]}[language]
        options = {"cwd": tmp_path, "env": environment, "timeout": TIMEOUT}
        assert subprocess.check_output([*program, "-c", code], **options).endswith(b"\n")
