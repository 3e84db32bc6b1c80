"""`attn convert`: the settings that it stores, adapters, and folders for Transformers."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from command_support import Command, tensors
from folders import WIDTH, change_weights, set_generation, write_model

TEXT = "Red tea. BIG DOG 👍.\n"


@pytest.fixture
def answer(attn):
    def run(model, *flags):
        words = ["translate", "--model", model, "--deterministic", "--format", "jsonl"]
        return attn.run(*words, *flags, input=TEXT).records

    return run


@pytest.mark.parametrize(
    "settings",
    [
        {"split": "lines"},
        {"lower": "yes", "carry": "no"},
        {"beam": 2, "length-alpha": 0.5, "no-repeat-ngram": 2, "repetition-penalty": 1.3},
        {"length-penalty": "gnmt", "coverage-penalty": 0.2, "stopping": "exact"},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_stored_settings_act_as_their_flags(attn, answer, marian, tmp_path, settings):
    flags = [f"--{name}={value}" for name, value in settings.items()]
    german = ["--target-language", "deu"]
    attn.run("convert", "--model", marian, "--output", tmp_path / "m", *german, *flags)
    assert answer(tmp_path / "m") == answer(marian, *german, *flags) != answer(marian, *german)
    shown = {f"{name}: {value}" for name, value in settings.items()} | {"target-language: deu"}
    assert shown < set(attn.run("info", tmp_path / "m").lines)


def test_stored_lengths_bound_what_is_generated(attn, answer, t5, tmp_path):
    attn.run(
        "convert", "--model", t5, "--output", tmp_path / "m", "--min-length=3", "--max-length=3"
    )
    assert len(answer(tmp_path / "m")[0]["hypotheses"][0]["tokens"]) == 3
    assert {"min-length: 3", "max-length: 3"} < set(attn.run("info", tmp_path / "m").lines)


def test_converting_again_changes_only_what_is_given(attn, t5, tmp_path):
    set_generation(t5, num_beams=3, no_repeat_ngram_size=2)
    first, second = tmp_path / "first", tmp_path / "second"
    attn.run("convert", "--model", t5, "--output", first, "--split=lines", "--lower=yes")
    attn.run("convert", "--model", first, "--output", second, "--split=sentences", "--beam=2")
    shown = set(attn.run("info", second).lines)
    assert {"split: sentences", "lower: yes", "beam: 2", "no-repeat-ngram: 2"} < shown
    assert not [line for line in shown if line.startswith(("carry", "min-length", "sample"))]


def test_info_lists_the_languages_and_convert_stores_no_other(attn, marian, tmp_path):
    shown = dict(line.split(": ") for line in attn.run("info", "--model", marian).lines)
    assert sorted(shown["target-languages"].split()) == ["deu", "fra"]
    assert shown["task"] == "translate" and "source-languages" not in shown
    words = ["convert", "--model", marian, "--output", tmp_path / "m"]
    assert "fra" in attn.run(*words, "--target-language", "fre", status=1).err
    assert not list(tmp_path.iterdir())


def test_an_adapter_is_merged(attn, t5, tmp_path):
    layer, adapter = "encoder.block.0.layer.0.SelfAttention.v", tmp_path / "adapter"
    adapter.mkdir()
    a, b = (f"base_model.model.{layer}.lora_{part}.weight" for part in "AB")
    config = {"peft_type": "LORA", "r": 2, "lora_alpha": 4, "target_modules": ["v"]}
    write_model(adapter, config, {a: [2, WIDTH], b: [WIDTH, 2]})
    factors = tensors(adapter / "model.safetensors")
    for name in "config.json", "model.safetensors":
        (adapter / name).rename(adapter / f"adapter_{name}")
    merged = shutil.copytree(t5, tmp_path / "merged")
    change = 2 * factors[b].reshape(WIDTH, 2) @ factors[a].reshape(2, WIDTH)
    change_weights(merged, f"{layer}.weight", lambda w: np.add(w, change.ravel(), out=w))

    def scores(*model):
        words = ["align", "--model", *model, "--tsv", "-", "--format", "jsonl"]
        return attn.run(*words, input="red cat\tbig dog").records[0]["token_scores"]

    words = ["convert", "--model", t5, "--adapter", adapter, "--overwrite", "--output"]
    attn.run(*words, tmp_path / "m")
    expected = pytest.approx(scores(merged), abs=1e-4)
    assert scores(t5, "--adapter", adapter) == expected and scores(tmp_path / "m") == expected
    assert scores(t5) != expected
    assert "is an input" in attn.run(*words, adapter / "adapter_model.safetensors", status=1).err


def export(model, folder, *flags):
    return ["convert", "--model", model, "--format", "transformers", "--output", folder, *flags]


def test_an_export_is_the_same_model_with_its_settings(attn, answer, t5, tmp_path):
    flags, folder = ["--beam", 3, "--max-length", 7], tmp_path / "out"
    attn.run(*export(t5, f"{folder}/", *flags))
    assert answer(folder) == answer(t5, *flags)
    assert json.loads((folder / "generation_config.json").read_text())["num_beams"] == 3
    assert "--overwrite" in attn.run(*export(t5, folder), status=1).err
    attn.run(*export(t5, folder, "--overwrite"))
    assert "num_beams" not in (folder / "generation_config.json").read_text()
    assert list(tmp_path.iterdir()) == [folder]


def test_an_export_replaces_no_input_and_nothing_of_the_users(attn, t5, tmp_path):
    folder, link, notes = tmp_path / "out", tmp_path / "link", tmp_path / "notes"
    attn.run(*export(t5, folder))
    link.symlink_to(folder)
    for spelling in folder, link, f"{folder}/.", tmp_path:
        assert "is an input" in attn.run(*export(folder, spelling, "--overwrite"), status=1).err
    for precious, output in (notes, notes), (folder / "notes", folder):
        precious.write_text("precious")
        attn.run(*export(t5, output, "--overwrite"), status=1)
        assert precious.read_text() == "precious"


def test_a_folder_that_may_not_be_written_is_named_as_such(attn, t5, tmp_path):
    tmp_path.chmod(0o555)
    if os.geteuid() == 0:  # Which may write anywhere, until it gives up that right.
        attn = Command(attn.path, ["setpriv", "--bounding-set=-dac_override"])
        if (
            subprocess.run([*attn.launcher, "mkdir", "-p", tmp_path / "a"], check=False).returncode
            == 0
        ):
            pytest.skip("root may write anywhere")
    for words in export(t5, tmp_path / "m"), ["convert", "--model", t5, "--output", tmp_path / "m"]:
        assert "Permission denied" in attn.run(*words, status=1).err
