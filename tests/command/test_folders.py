"""Pretrained folders: their tokenizers, and `attn convert`."""

import json

import pytest
from command_support import text_of
from folders import POSITIONS, pieces_of, write_marian

LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 791656\n"
SHORT = ["--beam", 1, "--max-length", 6, "--deterministic"]


@pytest.fixture
def record(attn):
    def run(folder, text, *flags):
        words = ["translate", "--model", folder, *SHORT, "--format", "jsonl", *flags]
        return attn.run(*words, input=text).records[0]

    return run


def test_t5_gets_its_prefix_and_a_whole_line(record, t5):
    found = record(t5, "cat. dog.", "--source-prefix", "red tea ")
    pieces = pieces_of(t5 / "spiece.model").encode("red tea cat. dog.", out_type=str)
    assert found["source_tokens"] == [*pieces, "</s>"] and "unsplit" not in found
    found = record(t5, "cat </s> 👍 dog", "--source-prefix", "translate: ")
    assert found["source_tokens"].count("</s>") == 1 and "👍" in found["text"]


def test_ids_beyond_the_pieces_have_names_and_no_text_in_a_translation(attn, t5):
    words = ["--model", t5, "--sample", "--temperature", 99, "--n-best", 50, "--format", "jsonl"]
    drawn = attn.run("translate", *words, "--source-prefix", "translate: ", input="cat").records[0][
        "hypotheses"
    ]
    pieces = pieces_of(t5 / "spiece.model")
    names = {name for each in drawn for name in each["tokens"]}
    assert {"<extra", "<unused"} <= {name.split("_")[0] for name in names}
    for each in drawn:
        kept = [name for name in each["tokens"] if "_" not in name and name != "<unk>"]
        assert each["text"] == pieces.decode(pieces.piece_to_id(kept))


def test_a_token_that_a_user_added(record, t5):
    added = {"141": {"content": "{x}", "special": False}}
    (t5 / "tokenizer_config.json").write_text(json.dumps({"added_tokens_decoder": added}))
    assert record(t5, "cat{x}dog")["source_tokens"] == ["▁cat", "{x}", "▁dog", "</s>"]


def as_json(t5, **changes):
    pieces = pieces_of(t5 / "spiece.model")
    vocabulary = [[pieces.id_to_piece(i), pieces.get_score(i)] for i in range(len(pieces))]
    tokenizer = {
        "added_tokens": [{"id": i, "content": vocabulary[i][0], "special": True} for i in range(3)],
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        "model": {"type": "Unigram", "unk_id": 2, "vocab": vocabulary},
    }
    (t5 / "tokenizer.json").write_text(json.dumps(tokenizer | changes))
    (t5 / "spiece.model").unlink()


def test_a_unigram_tokenizer_json_serves_alike(record, t5):
    text = "bigcat  waterdog </s> Ж."
    expected = record(t5, text)
    as_json(t5)
    found = record(t5, text)
    assert found["source_tokens"] == expected["source_tokens"]
    # Their tokens differ in name, as this file has no sentinels.
    assert found["hypotheses"][0]["token_scores"] == expected["hypotheses"][0]["token_scores"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"type": "BPE"}}, "the model 'BPE' is not supported"),
        ({"normalizer": {"type": "Lowercase"}}, "the normalizer 'Lowercase' is not supported"),
        ({"pre_tokenizer": {"type": "ByteLevel"}}, "'ByteLevel' is not supported"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "*"}}, "Base64"),
        ({"model": {"unk_id": 0, "vocab": [["a"]]}}, "piece 0"),
        ({"added_tokens": [{"id": 10**12, "content": "a"}]}, "does not fit"),
    ],
)
def test_another_tokenizer_json_is_refused(attn, t5, changes, message):
    as_json(t5, **changes)
    refusal = attn.run("translate", "--model", t5, status=1).err
    assert "tokenizer.json" in refusal and message in refusal


def test_marian_splits_and_repeats_its_language(attn, record, marian):
    expected = [">>fra<<", "▁red", "▁tea", ".", "</s>", ">>fra<<", "▁dog", ".", "</s>"]
    assert record(marian, ">>fra<< red tea. dog.")["source_tokens"] == expected
    assert (
        record(marian, "red tea. dog.", "--source-prefix", ">>fra<<")["source_tokens"] == expected
    )
    own = record(marian, ">>deu<< cat", "--source-prefix", ">>fra<< ")["source_tokens"]
    assert own == [">>deu<<", "▁cat", "</s>"]
    words = ["translate", "--model", marian, "--source-prefix", ">>xyz<< "]
    assert ">>xyz<< is not among" in attn.run(*words, input="cat", status=1).err


def test_a_marian_of_several_languages_needs_one(attn, marian):
    result = attn.run("translate", "--model", marian, input="cat\n>>deu<< cat\n", status=1)
    assert "line 1" in result.err and "needs a target language; it has" in result.err
    assert "deu" in result.err and "line 2: the model needs" not in result.err


def test_marians_text_is_its_tokens(record, marian):
    (best,) = record(marian, ">>fra<< red cat", "--min-length", 5, "--ban", "<unk>")["hypotheses"]
    assert best["cut_off"] and best["tokens"][-1] == "</s>"
    assert best["text"] == "".join(best["tokens"][:-1]).replace("▁", " ").lstrip()


def test_a_source_longer_than_the_positions_holds_up_no_other(attn, tmp_path):
    marian = write_marian(tmp_path, tags=())
    rows = [f"{'cat ' * count}\tchat" for count in (POSITIONS - 1, POSITIONS, 1)]
    for command in ["translate", "--min-length", 3], ["align"]:
        words = [*command, "--model", marian, "--tsv", "-", "--format", "jsonl"]
        result = attn.run(*words, input=text_of(rows), status=1)
        assert [len(each["source_tokens"]) for each in result.records] == [POSITIONS, 0, 2]
        assert "line 2: longer than" in result.err and "positions" in result.err


def cut_after_a_piece(data):
    end = 0
    for _ in range(20):
        end += 2 + data[end + 1]
    return data[:end]


@pytest.mark.parametrize(
    ("family", "name", "damage", "message"),
    [
        ("t5", "spiece.model", lambda data: LFS, "Git LFS pointer"),
        ("t5", "spiece.model", lambda data: data[:-99], "damaged"),
        ("t5", "spiece.model", cut_after_a_piece, "cut short"),
        ("t5", "spiece.model", None, "came without"),
        ("marian", "target.spm", lambda data: LFS, "Git LFS pointer"),
        ("marian", "vocab.json", lambda data: LFS, "Git LFS pointer"),
        ("marian", "vocab.json", lambda data: data[:-9], "cut short"),
        ("marian", "vocab.json", lambda data: data[:-1] + b', "a1": 999}', "does not fit"),
        ("marian", "vocab.json", lambda data: data[:-1] + b', "a1": 5}', "id of another token"),
        ("marian", "vocab.json", lambda data: data.replace(b"<unk>", b"?"), "no <unk>"),
        ("marian", "vocab.json", lambda data: data.replace(b"</s>", b"?"), "does not fit"),
        ("marian", "vocab.json", None, "came without"),
    ],
)
def test_a_bad_tokenizer_file_is_named(attn, request, family, name, damage, message):
    path = request.getfixturevalue(family) / name
    if damage:
        path.write_bytes(damage(path.read_bytes()))
        output = path.with_name("converted")
        attn.run("convert", "--model", path.parent, "--output", output, status=1)
        assert not output.exists()
    else:
        path.unlink()
    refusal = attn.run("translate", "--model", path.parent, status=1).err
    assert name in refusal and message in refusal


def test_a_converted_folder_needs_nothing_else(attn, record, t5, tmp_path_factory):
    path = tmp_path_factory.mktemp("converted") / "m"
    words = ["convert", "--model", t5, "--output", path]
    attn.run(*words, "--source-prefix", "red ")
    assert record(path, "big cat") == record(t5, "big cat", "--source-prefix", "red ")
    assert {"family: t5", "source-prefix: red ", "precision: float32"} < {
        *attn.run("info", path).lines
    }
    assert "--overwrite" in attn.run(*words, status=1).err

    attn.run(*words, "--overwrite", "--precision", "int8")
    assert record(path, "cat") == record(t5, "cat", "--precision", "int8") != record(t5, "cat")
    assert "precision: int8" in attn.run("info", path).lines
    assert "architecture: transformer" in attn.run("info", t5).lines


def test_converting_never_replaces_a_file_of_the_folder(attn, t5):
    before = (t5 / "model.safetensors").read_bytes()
    words = ["convert", "--model", t5, "--output", t5 / "model.safetensors", "--overwrite"]
    assert "will not be overwritten" in attn.run(*words, status=1).err
    words = ["translate", "--model", t5, "--plot", t5 / "model.safetensors"]
    assert "will not be overwritten" in attn.run(*words, status=1).err
    assert (t5 / "model.safetensors").read_bytes() == before
