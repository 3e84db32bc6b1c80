"""Each option of a tokenizer.json gives the ids of Transformers, or is refused by name."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import attn

hf = pytest.importorskip("transformers")
folders = pytest.importorskip("tokenizer_folders")

Description = dict[str, Any]
Edit = Callable[[Description], object]
BASES = {"unigram": "t5", "bpe": "nllb", "bytes": "codet5"}
OWN = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "</s>", "unk_token": "<unk>"}
FIXED_PADDING = {"strategy": {"Fixed": 40}, "direction": "Right", "pad_id": 0, "pad_type_id": 0}


def stages(**values: object) -> Edit:
    return lambda described: described.update(values)


def model(**values: object) -> Edit:
    return lambda described: described["model"].update(values)


def metaspace(scheme: str, split: bool = True) -> Description:
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}


def after_white_space(scheme: str) -> Edit:
    steps = [{"type": "WhitespaceSplit"}, metaspace(scheme)]
    return stages(pre_tokenizer={"type": "Sequence", "pretokenizers": steps})


def merges_as_strings(described: Description) -> None:
    described["model"]["merges"] = [" ".join(pair) for pair in described["model"]["merges"]]


def without_rare_bytes(described: Description) -> None:
    """As a tokenizer is that was learnt with no initial alphabet."""
    ids = described["model"]["vocab"]
    merged = {letter for pair in described["model"]["merges"] for letter in "".join(pair)}
    for name in [name for name in ids if len(name) == 1 and name not in merged]:
        ids[f"unused{name}"] = ids.pop(name)


def with_one_byte(described: Description) -> None:
    described["model"]["vocab"][500][0] = "<0xD0>"


def framed_twice(described: Description) -> None:
    steps = [described["post_processor"]] * 2
    described["post_processor"] = {"type": "Sequence", "processors": steps}


def text_twice(described: Description) -> None:
    described["post_processor"]["single"] *= 2


FOLLOWED = {
    "first": ("unigram", [stages(pre_tokenizer=metaspace("first"))]),
    "never": ("unigram", [stages(pre_tokenizer=metaspace("never"))]),
    "unsplit": ("unigram", [stages(pre_tokenizer=metaspace("always", split=False))]),
    "never-after-white-space": ("unigram", [after_white_space("never")]),
    "no-frame": ("unigram", [stages(post_processor=None)]),
    "padding": ("unigram", [stages(padding=FIXED_PADDING | {"pad_token": "<pad>"})]),
    "unigram-fallback-without-bytes": ("unigram", [model(byte_fallback=True)]),
    "bpe-fallback-without-bytes": ("bpe", [model(byte_fallback=True)]),
    "unfused": ("bpe", [model(fuse_unk=False)]),
    "merges-as-strings": ("bytes", [merges_as_strings]),
    "dropped-bytes": ("bytes", [without_rare_bytes]),
    "unknown-bytes": ("bytes", [without_rare_bytes, model(unk_token="<unk>")]),
    "fused-bytes": ("bytes", [without_rare_bytes, model(unk_token="<unk>", fuse_unk=True)]),
}
REFUSED = {
    "ignore_merges": ("bytes", [model(ignore_merges=True)]),
    "without an unk_token": ("bpe", [model(unk_token=None)]),
    "unknown id '1'": ("bpe", [model(unk_token="<pad>")]),
    "unknown id '0'": ("unigram", [model(unk_id=0)]),
    "some of the bytes": ("unigram", [with_one_byte, model(byte_fallback=True)]),
    "setting 'byte_fallback'": ("bytes", [without_rare_bytes, model(byte_fallback=True)]),
    "prepend_scheme 'first'": ("unigram", [after_white_space("first")]),
    "second post-processor": ("bytes", [framed_twice]),
    "exactly one text": ("unigram", [text_twice]),
    "decoder 'WordPiece'": ("unigram", [stages(decoder={"type": "WordPiece", "prefix": "##"})]),
}


@pytest.fixture(scope="module")
def bases(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Each kind's tokenizer.json, beside a T5 with rows enough."""
    root = tmp_path_factory.mktemp("bases")
    for kind, family in BASES.items():
        tokenizer = folders.write_folder(root / family, *folders.FAMILIES[family][:2])
        tokenizer.save_pretrained(root / kind)
        folders.write_model(root / kind, "t5", tokenizer)
    return root


def write(base: Path, folder: Path, edits: list[Edit], config: Description) -> None:
    shutil.copytree(base, folder, dirs_exist_ok=True)
    described = json.loads((base / "tokenizer.json").read_text("utf-8"))
    for edit in edits:
        edit(described)
    folders.write_json(folder / "tokenizer.json", described)
    folders.write_json(folder / "tokenizer_config.json", config)


def assert_same_ids(folder: Path, unknown: str = "<unk>") -> None:
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    texts = [x.replace("<unk>", unknown) for x in folders.random_texts(150, seed=1, markers=True)]
    assert folders.differences(attn.Model.load(folder), tokenizer, texts, {}) == []


@pytest.mark.parametrize("name", FOLLOWED)
def test_what_is_followed(bases: Path, tmp_path: Path, name: str) -> None:
    kind, edits = FOLLOWED[name]
    write(bases / kind, tmp_path, edits, OWN)
    assert_same_ids(tmp_path)


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_refused(bases: Path, tmp_path: Path, cause: str) -> None:
    kind, edits = REFUSED[cause]
    write(bases / kind, tmp_path, edits, OWN)
    with pytest.raises(ValueError, match=f"{cause}.* is not supported"):
        attn.Model.load(tmp_path).tokenize("a")


def test_barts_class_drops_the_bytes_that_it_lacks(bases: Path, tmp_path: Path) -> None:
    config = json.loads((bases / "bytes" / "tokenizer_config.json").read_text())
    write(bases / "bytes", tmp_path, [without_rare_bytes], config)
    assert_same_ids(tmp_path)


@pytest.mark.parametrize("family", ["t5", "codet5", "byt5"])
def test_split_special_tokens(tmp_path: Path, family: str) -> None:
    folders.write_folder(tmp_path, *folders.FAMILIES[family][:2], resaved=True)
    config = json.loads((tmp_path / "tokenizer_config.json").read_text())
    folders.write_json(tmp_path / "tokenizer_config.json", config | {"split_special_tokens": True})
    # Transformers would fuse a written <unk> with the unknown characters beside it.
    assert_same_ids(tmp_path, unknown=" <unk> ")
