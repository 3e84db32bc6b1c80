"""A tiny folder of each text family, with random weights and pieces learnt from 1.1/pairs.tsv."""

import io
import json
import tempfile
from pathlib import Path

import tokenizers
import torch
import transformers as hf
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

PAIRS = Path(__file__).resolve().parents[1] / "1.1/pairs.tsv"
# Only Latin letters, so that the Chinese of the pairs is left for a fine-tuning to add.
LESSONS = PAIRS.read_text("utf-8").encode("latin-1", "ignore").decode("latin-1").split("\t")
LESSONS = [" ".join(line.split()) for text in LESSONS for line in text.splitlines()]
T5_IDS = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}


def learn(size=70, **settings):
    """A SentencePiece model, with a normalizer of one rule in place of the usual half megabyte."""
    with tempfile.NamedTemporaryFile("w", prefix="rule", dir=".") as rules:
        rules.write("A0\t20\n")
        rules.flush()
        SentencePieceTrainer.train(
            sentence_iterator=iter(LESSONS), model_writer=(file := io.BytesIO()), minloglevel=2,
            vocab_size=size, hard_vocab_limit=False, character_coverage=1, num_threads=1,
            normalization_rule_tsv=Path(rules.name).name, **settings,
        )  # fmt: skip
    return file.getvalue()


def names_in(model):
    pieces = SentencePieceProcessor(model_proto=model)
    return [pieces.id_to_piece(i) for i in range(len(pieces))]


def write_files(folder, name, files, **config):
    for file, contents in files.items():
        if isinstance(contents, list):
            contents = json.dumps({name: i for i, name in enumerate(contents)}).encode()
        (folder / file).write_bytes(contents)
    config["tokenizer_class"] = f"{name}Tokenizer"
    (folder / "tokenizer_config.json").write_text(json.dumps(config))


def learn_bytes(folder, specials=()):
    learner = tokenizers.ByteLevelBPETokenizer()
    learner.train_from_iterator(LESSONS, 300, show_progress=False, special_tokens=list(specials))
    learner.save_model(str(folder))


def t5(folder):
    write_files(folder, "T5", {"spiece.model": learn(**T5_IDS)}, extra_ids=4)


def t5_json(folder):
    t5(folder)
    hf.T5Tokenizer.from_pretrained(folder).save_pretrained(folder)
    (folder / "spiece.model").unlink()


def with_bytes(folder):
    model = learn(330, **T5_IDS, byte_fallback=True, user_defined_symbols=["<2de>", "<2fr>"])
    write_files(folder, "T5", {"spiece.model": model}, extra_ids=0)


def umt5(folder):
    with_bytes(folder)
    hf.T5Tokenizer.from_pretrained(folder).save_pretrained(folder)
    described = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    described["model"]["byte_fallback"] = True
    described["pre_tokenizer"] = described["pre_tokenizer"]["pretokenizers"][1]
    (folder / "tokenizer.json").write_text(json.dumps(described))


def bart(folder):
    learn_bytes(folder, ["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    write_files(folder, "Bart", {})


def marian(folder):
    names = ["</s>", "<unk>", ">>fra<<", ">>deu<<", *sorted(names_in(learn())[3:]), "<pad>"]
    files = {"source.spm": learn(), "target.spm": learn(**T5_IDS), "vocab.json": names}
    write_files(folder, "Marian", files)


def m2m100(folder):
    model = learn(model_type="bpe")
    names = ["<s>", "<pad>", "</s>", "<unk>", *sorted(names_in(model)[3:])]
    write_files(folder, "M2M100", {"sentencepiece.bpe.model": model, "vocab.json": names})


def nllb(folder):
    model, codes = learn(model_type="bpe"), ["deu_Latn", "eng_Latn", "fra_Latn"]
    added = enumerate([*codes, "<mask>"], len(names_in(model)) + 1)
    listed = {i: {"content": name, "special": True, "normalized": False} for i, name in added}
    config = {"added_tokens_decoder": listed, "additional_special_tokens": codes}
    write_files(folder, "Nllb", {"sentencepiece.bpe.model": model}, **config)


def pieces_alone(name, file, **ids):
    return lambda folder: write_files(folder, name, {file: learn(**ids)})


MBART_PIECES, MBART_CODES = "sentencepiece.bpe.model", {"source": "en_XX", "target": "fr_XX"}
#: Each one's model_type, what writes its tokenizer, and its languages.
FAMILIES = {
    "t5": ("t5", t5, {}),
    "t5-json": ("t5", t5_json, {}),
    "mt5": ("mt5", with_bytes, {}),
    "umt5": ("umt5", umt5, {}),
    "madlad": ("t5", with_bytes, {"target": "fr"}),
    "byt5": ("t5", lambda folder: write_files(folder, "ByT5", {}), {}),
    "bart": ("bart", bart, {}),
    "pegasus": ("pegasus", pieces_alone("Pegasus", "spiece.model", **T5_IDS), {}),
    "marian": ("marian", marian, {"target": "fra"}),
    "m2m100": ("m2m_100", m2m100, {"source": "en", "target": "fr"}),
    "nllb": ("m2m_100", nllb, {"source": "eng_Latn", "target": "fra_Latn"}),
    "mbart": ("mbart", pieces_alone("MBart", MBART_PIECES), MBART_CODES),
    "mbart50": ("mbart", pieces_alone("MBart50", MBART_PIECES), MBART_CODES),
}
BART_SEARCH = {
    "num_beams": 3, "min_length": 6, "no_repeat_ngram_size": 2, "length_penalty": 2.0,
    "early_stopping": True, "forced_bos_token_id": 0, "forced_eos_token_id": 2,
    "suppress_tokens": [5, 6, 7],
}  # fmt: skip


def config_of(model_type, tokenizer):
    end, pad = tokenizer.eos_token_id, tokenizer.pad_token_id
    settings = {"eos_token_id": end, "pad_token_id": pad, "d_model": 6}
    settings["decoder_start_token_id"] = end if model_type in ("bart", "mbart", "m2m_100") else pad
    ids = [*tokenizer.get_vocab().values(), *getattr(tokenizer, "lang_token_to_id", {}).values()]
    settings["vocab_size"] = max(ids) + 1
    if model_type.endswith("t5"):
        settings |= {"d_kv": 3, "d_ff": 6, "num_heads": 2, "num_layers": 2, "num_decoder_layers": 1}
        settings |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 16}
    else:
        each = {"layers": 1, "attention_heads": 2, "ffn_dim": 6}
        settings |= {
            f"{stack}_{key}": each[key] for stack in ("encoder", "decoder") for key in each
        }
        settings |= {"max_position_embeddings": 64, "forced_eos_token_id": None}
        settings["scale_embedding"] = model_type != "bart"
    return hf.AutoConfig.for_model(model_type, **settings)


@torch.no_grad()
def write_folder(folder, family, kind=hf.AutoModelForSeq2SeqLM):
    """Returns Transformers' model and tokenizer."""
    model_type, write, _ = FAMILIES[family]
    folder.mkdir()
    write(folder)
    (folder / "config.json").write_text(json.dumps({"model_type": model_type}))
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    torch.manual_seed(list(FAMILIES).index(family))
    model = kind.from_config(config_of(model_type, tokenizer)).eval()
    for value in model.parameters():
        if value.requires_grad:  # The others are sinusoids.
            value.normal_(0, 0.7)
    if model.can_generate():
        model.generation_config.update(max_length=12, **BART_SEARCH if family == "bart" else {})
    model.save_pretrained(folder)
    return model, tokenizer
