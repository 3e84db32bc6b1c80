"""A model that is fine-tuned and exported gives the same scores in Transformers."""

import shutil

import numpy as np
import pytest

import attn

hf = pytest.importorskip("transformers")
import pretrained  # noqa: E402
from pretrained import FAMILIES, MAIN, Reference, assert_same_scores  # noqa: E402
from safetensors.numpy import load_file, save_file  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")


def fine_tuned(folder, reference):
    model = attn.Model.load(folder)
    trainer = attn.Trainer(model, learning_rate=0.01)
    for length in 5, 11, 17:
        trainer.step(reference.random_ids(length, 4), reference.random_ids(7, length))
    return model


def with_tokenizer(saved, family, folder):
    shutil.copytree(saved(family)[0], folder)
    is_marian = family.startswith("marian")
    (pretrained.add_marian_tokenizer if is_marian else pretrained.add_word_tokenizer)(folder)
    return folder


def assert_exports(model, folder):
    model.save(folder, format="transformers")
    theirs = Reference(folder)
    assert not any(theirs.loading.values()), theirs.loading
    assert_same_scores(model, theirs, theirs.random_ids(21, 2), theirs.random_ids(34, 9))
    (source,) = theirs.random_ids(9)
    (found,) = model.translate([source], beam=1, max_length=12)
    assert found.tokens.tolist() == theirs.greedy(source, 12)
    return theirs


@pytest.mark.parametrize("family", FAMILIES)
def test_fine_tuned(saved, family, tmp_path):
    folder, original = saved(family)
    model = fine_tuned(folder, original)
    with pytest.raises(AssertionError):
        assert_same_scores(model, original)
    theirs = assert_exports(model, tmp_path / "back")
    assert theirs.model.generation_config == original.model.generation_config
    np.testing.assert_equal(attn.Model.load(tmp_path / "back").state_dict(), model.state_dict())


def test_a_head_of_its_own_where_t5_declares_a_tie(saved, tmp_path):
    """In T5 that key also scales the output, so it stays when the head has been trained apart."""
    weights = shutil.copytree(saved("t5")[0], tmp_path / "m") / "model.safetensors"
    tensors = load_file(weights)
    save_file(tensors | {"lm_head.weight": tensors["shared.weight"][::-1].copy()}, weights)
    model = attn.Model.load(tmp_path / "m")
    assert_exports(model, tmp_path / "back")


@pytest.mark.parametrize("family", ["t5", "t5-gated-untied", "marian", "bart"])
def test_a_file_with_no_configuration(saved, family, tmp_path):
    """Release 1.1 kept neither config.json nor the settings, and no tokenizer of BART's."""
    model = attn.Model.load(with_tokenizer(saved, family, tmp_path / "m"))
    del model.assets["pretrained.config.json"], model.assets["search.settings"]
    assert_exports(model, tmp_path / "back")
    for name in {*model.assets} - {"pretrained.family"}:
        del model.assets[name]
    with pytest.raises(NotImplementedError, match="lacks its tokenizer"):
        model.save(tmp_path / "other", format="transformers")


def test_what_transformers_has_no_place_for_comes_back(saved, tmp_path):
    model = attn.Model.load(saved("t5")[0])
    own = {"source.prefix": "traduis ☃ : ".encode(), "text.rules": b"split=no\nlower=yes\n"}
    model.assets.update(own)
    model.save(tmp_path / "back", format="transformers")
    assets = attn.Model.load(tmp_path / "back").assets
    assert {name: assets[name] for name in own} == own
    # Whoever saves it again may have trained it for something else.
    Reference(tmp_path / "back").model.save_pretrained(tmp_path / "again")
    assert not own.keys() & attn.Model.load(tmp_path / "again").assets.keys()


@pytest.mark.parametrize("family", MAIN)
def test_ctranslate2_converts_it(saved, family, tmp_path):
    ctranslate2 = pytest.importorskip("ctranslate2")
    reference = saved(family)[1]
    model = fine_tuned(with_tokenizer(saved, family, tmp_path / "m"), reference)
    model.save(tmp_path / "back", format="transformers")
    converter = ctranslate2.converters.TransformersConverter(str(tmp_path / "back"))
    theirs = ctranslate2.Translator(converter.convert(str(tmp_path / "converted")))
    if family in ("marian", "mbart"):  # It starts these decoders in ways of its own.
        return
    (source,), (target,) = reference.random_ids(9), reference.random_ids(6)
    words = [[f"w{i}" for i in ids] for ids in (source, target[:-1])]
    (found,) = theirs.score_batch(words[:1], words[1:])
    (ours,) = model.score([source], [target])
    np.testing.assert_allclose(found.log_probs, ours.token_scores, atol=pretrained.TOLERANCE)
