"""Wrong command lines, wrong model files, and the manuals' agreement with --help."""

import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from command_support import asset, checkpoint, floats

ROOT = Path(__file__).parents[2]
COMMANDS = ["train", "translate", "generate", "align", "convert", "info"]
TRAIN = ["train", "--tsv", "-", "--model", "m"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Usage: attn COMMAND"),
        (["fly"], "unknown command 'fly'"),
        (["info"], "attn info FILE"),
        (["info", "a", "b"], "unexpected argument 'b'"),
        (["translate"], "--model is needed"),
        (["translate", "--bea", 3], "unknown option '--bea'"),
        (["translate", "--model", "--beam", 3], "--model needs a value"),
        (["translate", "--beam", "3x"], "--beam takes a whole number from 1 to 4096, not '3x'"),
        (["translate", "--beam", 4097], "from 1 to 4096"),
        (["translate", "--beam", 2, "--n-best", 3], "--n-best 3 needs a --beam"),
        (["translate", "--top-k", 3], "need --sample"),
        (["translate", "--length-alpha", "nan"], "--length-alpha takes a number"),
        (["translate", "--seed", -1], "--seed takes a whole number"),
        (["translate", "--format", "xml"], "--format takes text or jsonl"),
        (["generate", "--num-beams", 4], "here it is --beam"),
        (["generate", "--max_new_tokens=9"], "here it is --max-length"),
        (["translate", "--do_sample"], "here it is --sample"),
        (["convert", "--top_p", 0.9], "here it is --top-p"),
        (["align", "--num-beams", 4], "see 'attn align --help'"),
        (["generate", "--length-penalty", 2], "its exponent is --length-alpha"),
        (["generate", "--jsonl", "-"], "--field KEY go together"),
        (["generate", "--jsonl", "-", "--source", "a"], "only one of"),
        (["align", "--jsonl", "-"], "needs --fields"),
        (["align", "--jsonl", "-", "--fields", "a"], "--fields takes two names"),
        (["align", "--tsv", "-", "--fields", "a,b"], "--fields applies to --jsonl"),
        (["align", "--source", "-", "--target", "-"], "only one file can be standard input"),
        (["train", "--source", "a", "--model", "m"], "either --source and --target, or --tsv"),
        ([*TRAIN, "--valid-source", "a"], "--valid-source and --valid-target"),
        ([*TRAIN, "--columns", "0,1"], "--columns takes two column numbers"),
        ([*TRAIN, "--epochs", 0], "--epochs takes a whole number from 1"),
        ([*TRAIN, "--vocab", 10**7], "to 1000000"),
        ([*TRAIN, "--precision", "int8"], "attn convert --precision int8"),
        ([*TRAIN, "--preset", "transformer", "--cell", "gru"], "--cell does not apply to a Tr"),
        ([*TRAIN, "--architecture", "transformer", "--hard"], "--hard does not apply to a Tr"),
        ([*TRAIN, "--feed-forward-dim", 8], "does not apply to a recurrent model"),
        ([*TRAIN, "--preset", "small", "--architecture", "transformer"], "contradicts --preset"),
        ([*TRAIN, "--preset", "transformer", "--attention", "additive"], "scaled or dot"),
        ([*TRAIN, "--hard=no"], "--hard takes no value"),
        ([*TRAIN, "--estimator", "reinforce"], "add --hard"),
        ([*TRAIN, "--attention", "dot", "--decoder-dim", 7], "these options give no model"),
    ],
)
def test_a_wrong_command_line_is_explained(attn, tmp_path, words, message):
    result = attn.run(*words, status=2, cwd=tmp_path)
    assert message in result.err and result.out == ""
    assert not list(tmp_path.iterdir())


def test_info_counts_the_parameters(attn, model):
    for path in model, checkpoint(model):
        lines = attn.run("info", "--parameters", path).lines
        assert f"parameters: {len(floats(model))}" in lines
        assert "parameter bridge.weight: 32 x 32" in lines


def test_a_damaged_model_is_refused(attn, model, tmp_path):
    data, path = model.read_bytes(), tmp_path / "m"
    flipped = data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]
    for damaged in b"", b"red cat\n" * 9, data[:100], data[:-1], flipped:
        path.write_bytes(damaged)
        for words in ["info", path], ["translate", "--model", path]:
            result = attn.run(*words, input="cat\n", status=1)
            assert str(path) in result.err and result.out == ""


def test_tokenizer_bytes_that_sentencepiece_rejects_give_an_error(attn, model, tmp_path):
    data, tokenizer = model.read_bytes(), asset(model, "source.tokenizer")
    (digits,) = re.findall(rb'crc32": ?"([0-9a-f]{8})"', data)
    data = data.replace(tokenizer, b"\xff" * len(tokenizer))
    checksum = zlib.crc32(data.replace(digits, b"0" * 8, 1))
    (tmp_path / "m").write_bytes(data.replace(digits, b"%08x" % checksum, 1))
    result = attn.run("translate", "--model", tmp_path / "m", status=1)
    assert "source.tokenizer is not a SentencePiece model" in result.err


def listed_flags(attn, command):
    return set(re.findall(r"^  (--[\w-]+)", attn.run(command, "--help").out, re.MULTILINE))


def test_the_guides_name_only_flags_that_exist(attn):
    known = {"--help"}.union(*(listed_flags(attn, command) for command in COMMANDS))
    for page in "command", "training", "fine-tuning":
        guide = (ROOT / f"docs/{page}.md").read_text("utf-8")
        named = set(re.findall(r"`(--[\w-]+)", guide))
        assert named and {n for n in named - known if n.replace("no-", "") not in known} == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_page_has_every_flag(attn, command):
    assert max(map(len, attn.run(command, "--help").lines)) <= 80
    flags = listed_flags(attn, command)
    assert flags
    words = [sys.executable, "manual.py", "attn.1.in", "1.0.0", attn.path]
    page = subprocess.check_output(words, cwd=ROOT / "tools", text=True).replace("\\-", "-")
    heading = "translate" if command == "generate" else command  # They share their options.
    section = page.split(f".SH ATTN {heading.upper()}")[1].split(".SH")[0]
    assert flags == set(re.findall(r"^\.TP\n\\fB\\&(--[\w-]+)", section, re.MULTILINE))


def test_completion(attn, marian):
    def complete(*words):
        script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _attn; echo "${COMPREPLY[@]}"'
        line = ["bash", "-c", script, ROOT / "tools/attn.bash", attn.path, *words]
        return set(subprocess.check_output(line, text=True).split())

    assert complete("tr") == {"train", "translate", "transcribe"}
    assert complete("align", "--") == listed_flags(attn, "align") | {"--help"}
    assert complete("train", "--preset", "") == {
        *["default", "small", "paper", "transformer", "fine-tuning"]
    }
    assert complete("train", "--cell", "=", "gru") == {"gru", "gru_reset_before"}
    assert complete("translate", "--beam", "") == set()
    assert complete("generate", "--model", marian, "--target-language", "") == {"fra", "deu"}
