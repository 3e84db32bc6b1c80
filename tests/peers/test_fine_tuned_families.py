"""`attn train --init` on each family: its loss is Transformers', on the folder that it exports."""

import json
import math
import os
import subprocess
from pathlib import Path

import pytest

from attn import Model

hf = pytest.importorskip("transformers")
import torch  # noqa: E402
from tokenizer_folders import FAMILIES, lessons, write_folder, write_model  # noqa: E402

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


def folder_of(family, folder, resaved):
    model_type, write, _ = FAMILIES[family]
    tokenizer = write_folder(folder, model_type, write, resaved)
    if family != "m2m100":  # With no rows to spare, the matrices must grow. Its tags follow these.
        write_model(folder, model_type, tokenizer, max(tokenizer.get_vocab().values()) + 1)
    if model_type in ("m2m_100", "mbart"):  # As the published ones do.
        for file in folder / "config.json", folder / "generation_config.json":
            start = {"decoder_start_token_id": tokenizer.eos_token_id}
            file.write_text(json.dumps(json.loads(file.read_text()) | start))
    return folder


def language_flags(family):
    return [f"--{side}-language={code}" for side, code in FAMILIES[family][2].items()]


@pytest.mark.parametrize(
    ("family", "resaved"),
    [(name, True) for name in FAMILIES if name != "nllb-legacy"]
    + [(name, False) for name in ("t5", "mt5", "pegasus", "nllb", "mbart50")],
)
def test_each_family(family, resaved, tmp_path):
    """A folder that was not saved again has a SentencePiece model, and no tokenizer.json."""
    folder = folder_of(family, tmp_path / "folder", resaved)
    pairs = PAIRS[: 1 if family == "m2m100" else None]
    loss = fine_tune(folder, tmp_path, *language_flags(family), pairs=pairs)
    tag = {"marian": ">>deu<<", "madlad": "<2fr> "}.get(family, "")
    assert their_loss(tmp_path / "back", tag, pairs) == pytest.approx(loss, abs=1e-3)
    if not resaved:
        texts = lessons()[::20]
        before, after = (hf.AutoTokenizer.from_pretrained(tmp_path / f) for f in ("folder", "back"))
        if "source" in FAMILIES[family][2]:
            before.src_lang = after.src_lang
        ours = Model.load(tmp_path / "m")
        for text, ids in zip(texts, before(texts).input_ids, strict=True):
            if before.unk_token_id not in ids:
                assert after(text).input_ids == ours.tokenize(text) == ids


def test_m2m100_reads_and_writes_new_characters_alike(tmp_path):
    """It numbers its languages after vocab.json, so those characters can only be added tokens."""
    fine_tune(folder_of("m2m100", tmp_path / "folder", True), tmp_path, *language_flags("m2m100"))
    ours, theirs = Model.load(tmp_path / "m"), hf.AutoTokenizer.from_pretrained(tmp_path / "back")
    source, target = PAIRS[1]
    assert theirs(source).input_ids == ours.tokenize(source)
    assert theirs.unk_token_id not in ours.tokenize(source)
    assert theirs.decode(ours.tokenize(target, "target")[1:], skip_special_tokens=True) == target
    forced = hf.GenerationConfig.from_pretrained(tmp_path / "back").forced_bos_token_id
    assert forced == theirs.get_lang_id("zu")


@pytest.mark.parametrize(("target", "cleaned"), [("Oui, merci.", "Oui?"), ("Et toi ?", "Oui ?")])
def test_spaces_that_the_targets_have_are_not_cleaned_up(tmp_path, target, cleaned):
    config = folder_of("t5", tmp_path / "folder", False) / "tokenizer_config.json"
    cleaning = {"clean_up_tokenization_spaces": True}
    config.write_text(json.dumps(json.loads(config.read_text()) | cleaning))
    fine_tune(config.parent, tmp_path, pairs=[("Well?", target)])
    ours, theirs = Model.load(tmp_path / "m"), hf.AutoTokenizer.from_pretrained(tmp_path / "back")
    ids = ours.tokenize("Oui ?", "target")
    assert ours.detokenize(ids) == theirs.decode(ids, skip_special_tokens=True) == cleaned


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
