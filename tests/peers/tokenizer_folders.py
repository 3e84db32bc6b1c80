"""A folder of each family around a tiny model, and text to try their tokenizers on.

But for T5's, BART's and Whisper's, the pieces are learnt here, in each family's layout.
"""

import functools
import io
import json
import os
import random
import shutil
from pathlib import Path

import pytest
import tokenizers
import transformers as hf
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

T5_IDS = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
TAGS = ("<2de>", "<2fr>", "<2zh_Hant>")
BLOCKS = [
    (0x20, 0x7E), (0x20, 0x7E), (0x01, 0xFF), (0x100, 0x24F), (0x300, 0x36F), (0x370, 0x4FF),
    (0x590, 0x6FF), (0x900, 0x97F), (0xE00, 0xE7F), (0x1100, 0x11FF), (0x1E00, 0x1FFF),
    (0x2000, 0x27BF), (0x3000, 0x33FF), (0x4E00, 0x4FFF), (0xAC00, 0xACFF), (0xFB00, 0xFFFF),
    (0x1D400, 0x1D7FF), (0x1F1E6, 0x1F64F),
]  # fmt: skip
FRAGMENTS = [
    " ", " ", " ", "  ", "\n", "\t", "\r\n", " \n ", "\xa0", "\x85", "\u200d", "\u2581", "the",
    " and", "'s", "'re", "'T", "000", "2024", "...", "e\u0301", "ﬁ", "Zorblat", "ñ", "qq", "[x]",
]  # fmt: skip
MARKERS = ["</s>", "<s>", "<pad>", "<unk>", "<extra_id_0>", "<extra_id_12>", "<hl>", "<mask_1>"]


def corpus(name):
    """The lines of the news, or both sides of Tatoeba."""
    if "ATTN_DATA" not in os.environ:
        pytest.skip("ATTN_DATA does not name the folder of corpora")
    folder = Path(os.environ["ATTN_DATA"], name)
    texts = [path.read_text("utf-8") for path in sorted(folder.iterdir())]
    lines = [line for text in texts for line in text.split("\n")[:-1]]
    return [side for line in lines for side in line.split("\t")[:2] if side.strip()]


def random_texts(count, seed, markers=False):
    rng = random.Random(seed)
    fragments = FRAGMENTS + MARKERS * markers

    def part():
        if rng.random() < 0.55:
            return rng.choice(fragments)
        block = rng.choice(BLOCKS)
        return "".join(chr(rng.randint(*block)) for _ in range(rng.randint(1, 4)))

    # White space around a text is dropped before the tokenizer sees it.
    return ["a" + "".join(part() for _ in range(rng.randint(1, 12))) + "." for _ in range(count)]


@functools.cache
def lessons():
    return corpus("news")[::40] + corpus("tatoeba")[::400]


@functools.cache
def learn(**settings):
    settings = {key: list(x) if isinstance(x, tuple) else x for key, x in settings.items()}
    SentencePieceTrainer.train(
        sentence_iterator=iter(lessons()), model_writer=(file := io.BytesIO()), minloglevel=2,
        **{"vocab_size": 1200, "num_threads": 1} | settings,
    )  # fmt: skip
    return file.getvalue()


def names_in(model):
    pieces = SentencePieceProcessor(model_proto=model)
    return [pieces.id_to_piece(i) for i in range(len(pieces))]


def write_json(path, value):
    path.write_text(json.dumps(value))


def write_files(folder, name, files, **config):
    for file, contents in files.items():
        if isinstance(contents, bytes):
            (folder / file).write_bytes(contents)
        else:
            write_json(folder / file, {name: i for i, name in enumerate(contents)})
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": f"{name}Tokenizer"} | config)


def t5(folder):
    write_files(folder, "T5", {"spiece.model": learn(**T5_IDS)})


def with_bytes(folder):
    """As mT5, UMT5 and MADLAD have them."""
    model = learn(**T5_IDS, byte_fallback=True, user_defined_symbols=TAGS)
    write_files(folder, "T5", {"spiece.model": model}, extra_ids=0)


def umt5(folder):
    with_bytes(folder)
    hf.T5Tokenizer.from_pretrained(folder).save_pretrained(folder)
    described = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    described["model"]["byte_fallback"] = True
    described["pre_tokenizer"] = described["pre_tokenizer"]["pretokenizers"][1]
    write_json(folder / "tokenizer.json", described)


def pegasus(folder):
    write_files(folder, "Pegasus", {"spiece.model": learn(**T5_IDS)})


def byt5(folder):
    write_files(folder, "ByT5", {})


def mbart(folder, name="MBart"):
    write_files(folder, name, {"sentencepiece.bpe.model": learn()})


def nllb(folder, **config):
    codes = hf.models.nllb.tokenization_nllb.FAIRSEQ_LANGUAGE_CODES
    model = learn(model_type="bpe")
    added = enumerate([*codes, "<mask>"], len(names_in(model)) + 1)
    listed = {i: {"content": name, "special": True, "normalized": False} for i, name in added}
    files = {"sentencepiece.bpe.model": model}
    write_files(folder, "Nllb", files, added_tokens_decoder=listed, **config)


def m2m_100(folder):
    model = learn(model_type="bpe")
    names = ["<s>", "<pad>", "</s>", "<unk>", *sorted(names_in(model)[3:-20])]
    write_files(folder, "M2M100", {"sentencepiece.bpe.model": model, "vocab.json": names})


def marian(folder):
    """Its vocab.json lacks some pieces, and has characters that are none."""
    pieces = sorted({*names_in(learn())[3:-50], "ñ", "€"})
    names = ["</s>", "<unk>", ">>fra<<", ">>deu<<", *pieces, "<pad>"]
    files = {"source.spm": learn(), "target.spm": learn(**T5_IDS), "vocab.json": names}
    write_files(folder, "Marian", files)


def codet5(folder):
    learner = tokenizers.ByteLevelBPETokenizer()
    specials = ["<pad>", "<s>", "</s>", "<unk>", "<mask>", *(f"<extra_id_{i}>" for i in range(20))]
    learner.train_from_iterator(lessons(), 1200, show_progress=False, special_tokens=specials)
    learner.save_model(str(folder))
    write_files(folder, "Roberta", {}, additional_special_tokens=specials[5:])


def copy_of(original, *files):
    def write(folder):
        for file in files:
            shutil.copy(original / file, folder)

    return write


# Each one's model_type, what writes its tokenizer's first files, and its languages.
FAMILIES = {
    "t5": ("t5", t5, {}),
    "mt5": ("mt5", with_bytes, {}),
    "umt5": ("umt5", umt5, {}),
    "madlad": ("t5", with_bytes, {"target": "fr"}),
    "byt5": ("t5", byt5, {}),
    "codet5": ("t5", codet5, {}),
    "pegasus": ("pegasus", pegasus, {}),
    "marian": ("marian", marian, {"target": "deu"}),
    "m2m100": ("m2m_100", m2m_100, {"source": "de", "target": "zu"}),
    "nllb": ("m2m_100", nllb, {"source": "deu_Latn", "target": "zul_Latn"}),
    "nllb-legacy": (
        "m2m_100",
        functools.partial(nllb, legacy_behaviour=True),
        {"source": "deu_Latn", "target": "zul_Latn"},
    ),
    "mbart": ("mbart", mbart, {"source": "de_DE", "target": "zh_CN"}),
    "mbart50": (
        "mbart",
        functools.partial(mbart, name="MBart50"),
        {"source": "de_DE", "target": "sl_SI"},
    ),
}


def write_model(folder, model_type, tokenizer, rows=None):
    ids = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    ids |= {"decoder_start_token_id": tokenizer.pad_token_id}
    if model_type.endswith("t5"):
        sizes = {"d_kv": 2, "d_ff": 2, "num_heads": 1, "num_layers": 1, "num_decoder_layers": 1}
    else:
        each = {"layers": 1, "attention_heads": 1, "ffn_dim": 2}
        sizes = {f"{stack}_{key}": each[key] for stack in ("encoder", "decoder") for key in each}
        ids |= {"forced_eos_token_id": None}
    rows = rows or max(tokenizer.get_vocab().values()) + 120
    config = hf.AutoConfig.for_model(model_type, vocab_size=rows, d_model=4, **sizes, **ids)
    hf.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)


def write_folder(folder, model_type, write, resaved=False, rows=None):
    """Return Transformers' tokenizer of the folder. With `resaved` it adds tokens, and saves."""
    first = folder / "first" if resaved else folder
    first.mkdir(parents=True, exist_ok=True)
    write(first)
    write_json(first / "config.json", {"model_type": model_type})
    tokenizer = hf.AutoTokenizer.from_pretrained(first)
    if resaved:
        stripping = hf.AddedToken("[x]", lstrip=True, rstrip=True, normalized=False)
        tokenizer.add_tokens(["Zorblat", "ñ", stripping])
        tokenizer.add_tokens(["<hl>"], special_tokens=True)
        if tokenizer.is_fast:  # The others lose such a token's neighbours.
            tokenizer.add_tokens([hf.AddedToken("qq", single_word=True)])
        tokenizer.save_pretrained(folder)
    write_model(folder, model_type, tokenizer, rows)
    return hf.AutoTokenizer.from_pretrained(folder) if resaved else tokenizer


def their_ids(tokenizer, texts, languages):
    """The sources' ids."""
    if "source" in languages:
        tokenizer.src_lang = languages["source"]
    elif languages:
        tag = ">>{}<<" if isinstance(tokenizer, hf.MarianTokenizer) else "<2{}> "
        texts = [tag.format(languages["target"]) + text for text in texts]
    return tokenizer(texts)["input_ids"]


def options_for(languages):
    return {f"{side}_language": code for side, code in languages.items()}


def differences(model, tokenizer, texts, languages):
    """The sources to which a model of ours gives other ids than the tokenizer does."""
    texts, options = [text.strip() for text in texts], options_for(languages)
    expected = their_ids(tokenizer, texts, languages)
    pairs = zip(texts, expected, strict=True)
    return [text for text, ids in pairs if model.tokenize(text, **options) != ids]
