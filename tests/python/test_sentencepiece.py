"""SentencePiece models give the ids and the text that its own library gives."""

import io
import random
from pathlib import Path

import pytest

import attn

sentencepiece = pytest.importorskip("sentencepiece")

SIDES = ["source", "target"]
KINDS = ["unigram", "bpe", "char", "word"]
WORDS = ["the", "cat", "cats", "tea", "eat", "Été", "été", "1000", "20", "кот", "猫", "a.b", "ﬁt"]
ODD = [" ", "  ", "\t", "\n", "\xa0", "\u2581", "e\u0301", "<s>", "<unk>", "<0x41>", "[x]", "ﬁ!"]
BLOCKS = [(1, 0x17F), (0x300, 0x4FF), (0x1100, 0x11FF), (0x2000, 0x33FF), (0xFB00, 0x1F64F)]
SETTINGS = {
    "default": {},
    "bytes": {"byte_fallback": True, "vocab_size": 330},
    "symbols": {"user_defined_symbols": ["[x]", "ﬁ!", "ca"], "control_symbols": ["<c>"]},
    "identity": {"normalization_rule_name": "identity", "split_digits": True},
    "nfkc": {"normalization_rule_name": "nfkc", "add_dummy_prefix": False},
    "folded": {"normalization_rule_name": "nmt_nfkc_cf", "split_by_whitespace": False},
    "spaces": {"normalization_rule_name": "nfkc_cf", "remove_extra_whitespaces": False},
    "bare": {"add_dummy_prefix": False, "remove_extra_whitespaces": False},
    "suffix": {"treat_whitespace_as_suffix": True},
}


def texts(count, seed, odd=0.4):
    rng = random.Random(seed)

    def part():
        if rng.random() >= odd:
            return rng.choice(["", " ", " "]) + rng.choice(WORDS)
        return rng.choice([rng.choice(ODD), chr(rng.randint(*rng.choice(BLOCKS)))])

    return ["".join(part() for _ in range(rng.randint(0, 12))) + "." for _ in range(count)]


def learn(kind, **settings):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts(60, 0, odd=0)), model_writer=(file := io.BytesIO()),
        model_type=kind, hard_vocab_limit=False, minloglevel=2, num_threads=1,
        **{"vocab_size": 70} | settings,
    )  # fmt: skip
    return file.getvalue()


def model_of(proto):
    size = len(sentencepiece.SentencePieceProcessor(model_proto=proto))
    model = attn.Model(size, size, embedding_dim=2, encoder_dim=2, readout_dim=2)
    model.assets["source.tokenizer"] = model.assets["target.tokenizer"] = proto
    return model


def assert_alike(proto):
    theirs, ours = sentencepiece.SentencePieceProcessor(model_proto=proto), model_of(proto)
    # Later releases break the tie of 00 0 with 0 00 otherwise.
    arrange = list if sentencepiece.__version__.startswith("0.1.") else sorted
    known = [i for i in range(len(theirs)) if not theirs.is_unknown(i)]
    rng = random.Random(2)
    for text in (f"a{text}" for text in texts(80, 1)):
        ids = theirs.encode(text)
        assert arrange(ours.tokenize(text)[:-1]) == arrange(ids), text
        for tokens in [i for i in ids if i in known], rng.choices(known, k=6):
            assert ours.detokenize(tokens) == theirs.decode(tokens), tokens


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_model(kind, settings):
    assert_alike(learn(kind, **SETTINGS[settings]))


def test_a_users_rules_both_ways(tmp_path):
    there, back = tmp_path / "there.tsv", tmp_path / "back.tsv"
    there.write_text("63 61\t6B\n63 61 74 73\t\n74\t20 54 20\n")
    back.write_text("6B\t63 61\n20 54 20\t74\n")
    assert_alike(learn("bpe", normalization_rule_tsv=there, denormalization_rule_tsv=back))


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_unused_pieces(kind):
    pieces = sentencepiece.SentencePieceProcessor(model_proto=learn(kind))
    pieces.set_vocabulary([pieces.id_to_piece(i) for i in range(0, len(pieces), 2)])
    assert any(pieces.is_unused(i) for i in range(len(pieces)))
    assert_alike(pieces.serialized_model_proto())


def test_the_stored_models():
    paths = (Path(__file__).parents[1] / "data").glob("1.*/*.safetensors")
    models = [attn.Model.load(path) for path in paths if path.stem != "layers"]
    protos = {model.assets.get(f"{side}.tokenizer") for model in models for side in SIDES} - {None}
    assert protos
    for proto in protos:
        assert_alike(proto)


def test_no_damaged_byte_does_harm():
    """Most of the file is the table of normalizations, whose links a damaged byte sends astray."""
    proto = learn("unigram")
    model, rng, refused = model_of(proto), random.Random(3), 0
    text = "".join(texts(30, 4, odd=0.9))
    for _ in range(60):
        damaged = bytearray(proto)
        damaged[rng.randrange(len(proto))] ^= 0x80
        model.assets["source.tokenizer"] = bytes(damaged)
        try:
            assert model.tokenize(text)
        except ValueError as error:
            assert "source.tokenizer" in str(error)
            refused += 1
    assert 0 < refused < 60
