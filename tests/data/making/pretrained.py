"""Stores what the command makes of pretrained folders, and holds each family to Transformers.

pretrained.py FOLDER     with the Python of scripts/install-peers, and ATTN_COMMAND
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers as hf
import whisper_folder
from text_folders import FAMILIES, write_folder

sys.path.append(str(Path(__file__).resolve().parents[2] / "compat"))
import stored

SETTINGS = """--source-prefix=red: --split=lines --lower=yes --carry=no --beam=3 --min-length=5
    --max-length=4 --max-length-ratio=0.5 --length-alpha=0.7 --stopping=exact
    --coverage-penalty=0.1 --no-repeat-ngram=2 --repetition-penalty=1.4"""
# A fine-tuning keeps new characters as pieces, as added tokens or in tokenizer.json.
GROWN = {"marian": "pieces", "nllb": "tokens", "t5-json": "json"}


def convert(source, output, *options):
    command = [os.environ["ATTN_COMMAND"], "convert", "--model", source, "--output", output]
    subprocess.run([*command, *options], check=True)


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)


def scores_of(peer, target, **source):
    inputs = torch.tensor([[peer.config.decoder_start_token_id, *target[:-1]]])
    logits = peer(**source, decoder_input_ids=inputs).logits[0]
    return logits.log_softmax(-1)[range(len(target)), target]


@torch.no_grad()
def check_text(path, family, peer, tokenizer):
    if family == "mbart":  # It starts from its target language.
        language = FAMILIES[family][2]["target"]
        peer.config.decoder_start_token_id = tokenizer.convert_tokens_to_ids(language)
    pairs = zip(stored.SOURCES, stored.TARGETS, strict=True)
    theirs = [scores_of(peer, target, input_ids=torch.tensor([ids])) for ids, target in pairs]
    assert_close(stored.opened(path), torch.cat(theirs))
    if language := FAMILIES[family][2].get("source"):
        tokenizer.src_lang = language
    tag = {"marian": ">>fra<<", "madlad": "<2fr> "}.get(family, "")
    ids = tokenizer(tag + stored.LINE)["input_ids"]
    assert stored.scored(path)[: len(ids)] == ids, family


def store_text(out):
    for family, (_, _, languages) in FAMILIES.items():
        peer, tokenizer = write_folder(Path(family), family)
        options = [f"--{side}-language={code}" for side, code in languages.items()]
        if not family.startswith("t5"):  # Release 1.1 stored a plain T5.
            convert(family, path := out / f"{family}.safetensors", *options)
            check_text(path, family, peer, tokenizer)
        if family in GROWN:
            options += "--init", Path(family).resolve(), "--learning-rate", 0.02, "--updates", 7
            saved = stored.train(Path(f"{family}.tuned").resolve(), *options)
            shutil.copy(saved, out / f"grown-{GROWN[family]}-checkpoint.safetensors")
    convert("t5", out / "settings.safetensors", *SETTINGS.split())
    convert("t5", out / "exported", "--format=transformers", *SETTINGS.split()[:5])


@torch.no_grad()
def store_encoder(out):
    peer, _ = write_folder(Path("encoder"), "t5", hf.AutoModelForTextEncoding)
    convert("encoder", path := out / "encoder.safetensors")
    assert_close(stored.encoded(path), peer(torch.tensor(stored.SOURCES[1:2]))[0].ravel())


def store_speech(out):
    samples = whisper_folder.write_tones(out / "tones.wav")
    peer, features = whisper_folder.write_folder(Path("whisper"), samples)
    convert("whisper", path := out / "whisper.safetensors")
    convert("whisper", out / "whisper-int8.safetensors", "--precision=int8")
    with torch.no_grad():
        theirs = scores_of(peer, stored.TARGETS[1], input_features=features)
    assert_close(stored.heard(path), theirs)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        for store in store_text, store_encoder, store_speech:
            store(folder)
