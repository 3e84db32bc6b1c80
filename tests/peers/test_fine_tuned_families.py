"""`attn train --init` on each family: its loss is Transformers', on the folder that it exports."""

import json
import math
import os
import subprocess
from pathlib import Path

import pytest

hf = pytest.importorskip("transformers")
import torch  # noqa: E402
from tokenizer_folders import FAMILIES, write_folder, write_model  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

PAIRS = [("The house is red.", "La maison est rouge."), ("a ☃b ☂", "un ☂o, ☃☃ et {x}")]


def attn(*words):
    command = [Path(os.environ["ATTN_BUILD"], "tools", "attn"), *map(str, words)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def fine_tune(folder, work, *flags, pairs=PAIRS):
    """Exports to work/back, and returns the last validation loss."""
    (text := work / "pairs").write_text("".join(f"{s}\t{t}\n" for s, t in pairs), "utf-8")
    flags += "--tsv", text, "--valid-tsv", text, "--updates", 3, "--learning-rate", 0.02
    log = attn("train", "--init", folder, "--model", work / "m", "--log", "/dev/stdout", *flags)
    attn("convert", "--model", work / "m", "--format", "transformers", "--output", work / "back")
    saved = [record for record in map(json.loads, log.splitlines()) if record.get("saved")]
    assert saved[-1]["update"] > 0
    return math.log(saved[-1]["perplexity"])


@torch.inference_mode()
def their_loss(folder, tag, pairs):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    total = tokens = 0
    for source, target in pairs:
        batch = tokenizer(tag + source, text_target=target, return_tensors="pt")
        assert tokenizer.unk_token_id not in [*batch.input_ids[0], *batch.labels[0]]
        logits = model(**batch).logits[0].log_softmax(-1)
        scores = logits[range(len(logits)), batch.labels[0]]
        if model.config.model_type == "mbart" and batch.labels[0, -1] != tokenizer.eos_token_id:
            scores = scores[:-1]  # The language that it starts from is not written.
        total, tokens = total - float(scores.sum()), tokens + len(scores)
    return total / tokens


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "nllb-legacy"])
def test_each_family(family, tmp_path):
    model_type, write, languages = FAMILIES[family]
    folder = tmp_path / "folder"
    tokenizer = write_folder(folder, model_type, write, resaved=True)
    if family != "m2m100":  # With no rows to spare, the matrices must grow. Its tags follow these.
        write_model(folder, model_type, tokenizer, max(tokenizer.get_vocab().values()) + 1)
    if model_type in ("m2m_100", "mbart"):  # As the published ones do.
        for file in folder / "config.json", folder / "generation_config.json":
            start = {"decoder_start_token_id": tokenizer.eos_token_id}
            file.write_text(json.dumps(json.loads(file.read_text()) | start))
    # M2M100's tokenizer can take new characters only as added tokens, and moves the spaces at them.
    pairs = PAIRS[: 1 if family == "m2m100" else None]
    flags = (f"--{side}-language={code}" for side, code in languages.items())
    loss = fine_tune(folder, tmp_path, *flags, pairs=pairs)
    tag = {"marian": ">>deu<<", "madlad": "<2fr> "}.get(family, "")
    assert their_loss(tmp_path / "back", tag, pairs) == pytest.approx(loss, abs=1e-3)


def test_an_adapter_is_merged_first(tmp_path):
    peft = pytest.importorskip("peft")
    write_folder(base := tmp_path / "base", *FAMILIES["t5"][:2], resaved=True)
    config = peft.LoraConfig(r=2, target_modules=["q", "v"], init_lora_weights=False)
    adapted = peft.get_peft_model(hf.AutoModelForSeq2SeqLM.from_pretrained(base), config)
    adapted.save_pretrained(tmp_path / "adapter")
    frozen = "--freeze=encoder.layers", "--freeze=encoder.positions"
    fine_tune(base, tmp_path, "--adapter", tmp_path / "adapter", *frozen)
    tuned = hf.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "back")
    merged = adapted.merge_and_unload()
    torch.testing.assert_close(tuned.encoder.block.state_dict(), merged.encoder.block.state_dict())
