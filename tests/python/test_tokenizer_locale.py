"""A tokenizer.json is read alike under any locale."""

import json
import os
import shutil
import subprocess
import sys

import pytest

PASHTO = 'LC_NUMERIC\ndecimal_point "<U066B>"\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
PROGRAM = """
import locale, sys, attn
locale.setlocale(locale.LC_NUMERIC, "odd")
model = attn.Model(8, 8, embedding_dim=2, encoder_dim=2, readout_dim=2, end_id=1)
model.assets["pretrained.family"] = b"t5"
model.assets["pretrained.tokenizer.json"] = sys.stdin.buffer.read()
print(model.tokenize("a"), ascii(locale.localeconv()["decimal_point"]))
"""


def test_a_decimal_point_of_several_bytes(tmp_path):
    (tmp_path / "source").write_text(PASHTO)
    if shutil.which("localedef"):  # It fails for the missing categories, but writes this one.
        words = ["--quiet", "-c", "-f", "UTF-8", "-i", tmp_path / "source", tmp_path / "odd"]
        subprocess.run(["localedef", *words], check=False)
    if not (tmp_path / "odd" / "LC_NUMERIC").exists():
        pytest.skip("needs localedef and its character maps")
    pieces = [["<pad>", 0], ["</s>", 0], ["<unk>", 0], ["▁", -1.75], ["a", -1.75], ["▁a", -3.25]]
    tokenizer = {
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
        "model": {"type": "Unigram", "unk_id": 2, "vocab": pieces},
    }
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM],
        input=json.dumps(tokenizer),
        env=os.environ | {"LOCPATH": str(tmp_path), "LC_CTYPE": "C.UTF-8"},
        encoding="utf-8",
    )
    assert output == "[5, 1] '\\u066b'\n"
