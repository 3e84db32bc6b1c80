"""A model from `attn train` does in Python what it does in the command."""

import json
import os
import subprocess

import pytest

import attn


def command(*words, text=None):
    program = os.environ.get("ATTN_COMMAND", "")
    if not os.path.exists(program):
        pytest.skip("ATTN_COMMAND does not name the attn command")
    words = [program, *map(str, words), "--threads", "1", "--deterministic"]
    result = subprocess.run(words, input=text, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_same_translations_and_scores(corpus, tmp_path):
    pytest.importorskip("sentencepiece")
    source, target, path = (tmp_path / name for name in ("source", "target", "model"))
    for file, lines in zip((source, target), corpus, strict=True):
        file.write_text("\n".join(lines), "utf-8")
    sizes = ["--embedding-dim", 16, "--encoder-dim", 16, "--readout-dim", 16]
    recipe = ["--preset", "small", "--epochs", 30, "--learning-rate", 0.02]
    command("train", "--source", source, "--target", target, "--model", path, *sizes, *recipe)

    lines = [*corpus[0][::9], "五 é\N{NO-BREAK SPACE}一"]
    output = command("translate", "--model", path, "--format", "jsonl", text="\n".join(lines))
    theirs = [json.loads(line)["hypotheses"][0] for line in output.splitlines()]
    attn.set_gemm_mode("deterministic")
    ours = attn.Model.load(path).translate(lines)
    assert len({best.text for best in ours}) > 5
    assert [best.text for best in ours] == [best["text"] for best in theirs]
    assert [best.score for best in ours] == pytest.approx([b["score"] for b in theirs], abs=1e-4)
