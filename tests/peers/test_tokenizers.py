"""Each family's ids and text are those of Transformers. bench/token_ids.py tries more text."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

import attn

hf = pytest.importorskip("transformers")
folders = pytest.importorskip("tokenizer_folders")


@pytest.fixture(scope="module")
def lines():
    if "ATTN_DATA" not in os.environ:
        pytest.skip("ATTN_DATA does not name the folder of corpora")
    return folders.corpus("news")[::400] + folders.corpus("tatoeba")[::1200]


@pytest.fixture(scope="module")
def bart():
    """The folder of bart-large-cnn's tokenizer, without its weights."""
    hub = pytest.importorskip("huggingface_hub")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "libattn")
    folder, files = cache / "bart-large-cnn", ["tokenizer.json", "vocab.json", "merges.txt"]
    if not all((folder / file).exists() for file in files):
        hub.snapshot_download("facebook/bart-large-cnn", local_dir=folder, allow_patterns=files)
    return folder


def assert_same_ids(folder, tokenizer, lines, languages):
    # A source's markers are tokens only where it is not translated.
    texts = lines + folders.random_texts(200, seed=1, markers=not languages)
    assert folders.differences(attn.Model.load(folder), tokenizer, texts, languages) == []


@pytest.mark.parametrize("resaved", [False, True], ids=["first-files", "resaved"])
@pytest.mark.parametrize("family", folders.FAMILIES)
def test_a_familys_sources(lines, tmp_path, family, resaved):
    model_type, write, languages = folders.FAMILIES[family]
    tokenizer = folders.write_folder(tmp_path, model_type, write, resaved)
    assert_same_ids(tmp_path, tokenizer, lines, languages)


@pytest.mark.parametrize(
    ("name", "file"),
    [("google-t5/t5-small", "spiece.model"), ("google/flan-t5-small", "tokenizer.json")],
)
def test_t5(download, lines, tmp_path, name, file):
    write = folders.copy_of(download(name), file, "tokenizer_config.json")
    assert_same_ids(tmp_path, folders.write_folder(tmp_path, "t5", write), lines, {})


@pytest.mark.parametrize("files", [["tokenizer.json"], ["vocab.json", "merges.txt"]])
def test_bart(bart, lines, tmp_path, files):
    """Its model has no row for <mask>, which is then text."""
    tokenizer = folders.write_folder(tmp_path, "bart", folders.copy_of(bart, *files), rows=50264)
    assert_same_ids(tmp_path, tokenizer, lines, {})
    model = attn.Model.load(tmp_path)
    assert model.detokenize(model.tokenize("a <mask>")) == "a <mask>"
    for start in range(4, 50264, 503):  # Some of these spell no whole character.
        ids = [start, 100 + start % 97, 50263 - start // 2]
        assert model.detokenize(ids) == tokenizer.decode(ids, clean_up_tokenization_spaces=False)


@pytest.mark.parametrize("family", ["codet5", "m2m100", "nllb", "mbart50"])
def test_a_familys_targets(lines, tmp_path, family):
    model_type, write, languages = folders.FAMILIES[family]
    tokenizer = folders.write_folder(tmp_path, model_type, write)
    tokenizer.tgt_lang = languages.get("target")
    model, options = attn.Model.load(tmp_path), folders.options_for(languages)
    for line in lines[:50]:
        ids = tokenizer(text_target=line)["input_ids"]
        assert model.tokenize(line, "target", **options) == ids
        expected = tokenizer.decode(ids[1:], skip_special_tokens=True)
        assert model.detokenize(ids).split() == expected.split()


@pytest.mark.parametrize("keep", ["tokenizer.json", "tokenizer_config.json", "added_tokens.json"])
def test_added_tokens_are_read_wherever_they_are(lines, tmp_path, keep):
    tokenizer = folders.write_folder(tmp_path, "t5", folders.t5, resaved=True)
    shutil.copy(tmp_path / "first" / "spiece.model", tmp_path)
    word, marker = tokenizer.convert_tokens_to_ids(["Zorblat", "<hl>"])
    listed = {i: token.__getstate__() for i, token in tokenizer.added_tokens_decoder.items()}
    contents = {
        "tokenizer_config.json": {"added_tokens_decoder": listed},
        "added_tokens.json": {"Zorblat": word, "<hl>": marker},
    }
    (tmp_path / "tokenizer_config.json").unlink()
    if keep in contents:
        (tmp_path / "tokenizer.json").unlink()
        folders.write_json(tmp_path / keep, contents[keep])
        folders.write_json(
            tmp_path / "special_tokens_map.json", {"additional_special_tokens": ["<hl>"]}
        )
    model, text = attn.Model.load(tmp_path), "the Zorblat <hl> a"
    ids = model.tokenize(text)
    assert ids == tokenizer(text)["input_ids"] and {word, marker} < set(ids)
    assert model.detokenize(ids) == tokenizer.decode(ids[:-1])
    assert {word, marker} & set(model.tokenize(text, plain=True)) == {word}


@pytest.mark.parametrize(
    ("family", "resaved"),
    [("t5", False), ("t5", True), ("marian", True), ("nllb", True), ("codet5", True)],
)
def test_a_fine_tuning_spells_its_targets(lines, tmp_path, family, resaved):
    model_type, write, languages = folders.FAMILIES[family]
    folders.write_folder(tmp_path / "base", model_type, write, resaved)
    gap = "  " if resaved else " "  # Only beside an added token is a run of spaces kept.
    targets = ['{"a": {"б": 1}}', f"un niño, la tienda Zorblat{gap}[x] .", "if a:\n    b\tЖЖ Ж"]
    pairs = tmp_path / "pairs.jsonl"
    pairs.write_text("".join(json.dumps({"s": "a", "t": each}) + "\n" for each in targets))
    flags = [x for side, code in languages.items() for x in (f"--{side}-language", code)]
    words = ["--init", tmp_path / "base", "--jsonl", pairs, "--fields", "s,t", "--updates", "1"]
    words += ["--model", tmp_path / "tuned", "--threads", "1", *flags]
    subprocess.run([os.environ["ATTN_COMMAND"], "train", *words], check=True)
    model = attn.Model.load(tmp_path / "tuned")
    model.save(tmp_path / "back", format="transformers")
    tokenizer = hf.AutoTokenizer.from_pretrained(tmp_path / "back")
    for target in targets:
        ids = model.tokenize(target, "target")
        assert model.detokenize(ids) == target
        text = tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        assert text == target
    sources = [*lines[:20], *targets[:2]]
    assert folders.differences(model, tokenizer, sources, languages) == []


def test_byt5_ends_a_text_once(tmp_path):
    tokenizer = folders.write_folder(tmp_path, *folders.FAMILIES["byt5"][:2])
    model = attn.Model.load(tmp_path)
    with pytest.warns(UserWarning, match="already has"):
        assert folders.differences(model, tokenizer, ["a</s>", "a </s></s>", "</s>a"], {}) == []
    assert model.tokenize("a</s>", "target") == [ord("a") + 3, 1]


@pytest.mark.parametrize("family", ["t5", "byt5", "codet5", "pegasus"])
def test_spaces_are_cleaned_up_where_transformers_does(tmp_path, family):
    model_type, write, _ = folders.FAMILIES[family]

    def write_cleaning(folder):
        write(folder)
        config = json.loads((folder / "tokenizer_config.json").read_text())
        config["clean_up_tokenization_spaces"] = True
        folders.write_json(folder / "tokenizer_config.json", config)

    tokenizer = folders.write_folder(tmp_path, model_type, write_cleaning)
    model, chance = attn.Model.load(tmp_path), random.Random(1)
    parts = [" "] * 6 + [*".?!,''ntsma", "n't", "'ve", "'re"]
    for _ in range(150):
        text = "a" + "".join(chance.choices(parts, k=12)) + "a"
        ids = tokenizer(text).input_ids
        wanted = tokenizer.decode(ids, skip_special_tokens=True)
        assert model.detokenize(ids) == wanted
        forced = {"prefixes": [ids], "max_length": len(ids)}
        (found,) = model.generate(["a"], **forced)
        assert found.text == "".join(model.stream("a", **forced)) == wanted
        assert "".join(wanted[a:b] for a, b in found.spans) == wanted
