"""Pretrained folders give what Transformers gives."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import attn

hf = pytest.importorskip("transformers")
import pretrained  # noqa: E402
import torch  # noqa: E402
from pretrained import FAMILIES, MAIN, TOLERANCE, Reference, assert_same_scores  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

RULES_OFF = {"split": False, "lower": False, "carry": False, "break_loops": False}


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("family", FAMILIES)
def test_token_scores(saved, family, dtype):
    folder, reference = saved(family, dtype)
    assert_same_scores(attn.Model.load(folder), reference)


@pytest.mark.parametrize("family", MAIN)
def test_encoder_states(saved, family):
    folder, reference = saved(family)
    sources = reference.random_ids(1, 9, 80, 33)
    assert_same_states(attn.Model.load(folder), reference.model.get_encoder(), sources)


@torch.inference_mode()
def assert_same_states(model, encoder, sources):
    for source, found in zip(sources, model.encode(sources), strict=True):
        expected = encoder(torch.tensor([source])).last_hidden_state[0]
        np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("family", ["t5", "mt5", "umt5"])
def test_an_encoder_alone_loads_and_exports(saved, family, tmp_path):
    folder, reference = saved(family)
    kind, sources = getattr(hf, f"{family.upper()}EncoderModel"), reference.random_ids(7, 30)
    kind.from_pretrained(folder).save_pretrained(tmp_path / "encoder")
    model = attn.Model.load(tmp_path / "encoder")
    assert_same_states(model, reference.model.get_encoder(), sources)
    model.save(tmp_path / "back", format="transformers")
    assert_same_states(model, kind.from_pretrained(tmp_path / "back"), sources)


@pytest.mark.parametrize("family", FAMILIES)
def test_greedy_output(saved, family):
    """With the forced first token, the bans, and the end that is forced at the limit."""
    folder, reference = saved(family)
    sources = reference.random_ids(1, 9, 40, 33, 2, 14)
    found = attn.Model.load(folder).translate(sources, beam=1, max_length=25)
    assert [h.tokens.tolist() for h in found] == [reference.greedy(row, 25) for row in sources]


@pytest.mark.parametrize("family", ["t5", "umt5", "marian", "bart", "m2m_100"])
def test_each_hypothesis_of_a_beam_has_its_own_past(saved, family):
    """Keys and values that followed the wrong parent would give other scores."""
    folder, reference = saved(family)
    sources = reference.random_ids(12, 3, 27)
    found = attn.Model.load(folder).translate(sources, beam=5, n_best=5, max_length=30)
    left_out = [pretrained.PAD] if family == "marian" else []  # Of a search's softmax.
    for source, hypotheses in zip(sources, found, strict=True):
        assert len({h.tokens.tobytes() for h in hypotheses}) == 5
        for hypothesis in hypotheses:
            scores, _ = reference.score(source, hypothesis.tokens.tolist(), left_out)
            free = slice(1, 29)  # The first token and the last may be forced.
            np.testing.assert_allclose(hypothesis.token_scores[free], scores[free], atol=TOLERANCE)


@pytest.mark.parametrize("family", ["t5", "marian", "bart"])
def test_weights_are_the_cross_attentions(saved, family):
    folder, reference = saved(family)
    model, (source,) = attn.Model.load(folder), reference.random_ids(13)
    (best,) = model.translate([source], beam=3, max_length=9)
    _, layers = reference.score(source, best.tokens.tolist())
    for found in best, model.score([source], [best.tokens])[0]:
        errors = [abs(found.weights - weights).max() for weights in (*layers, layers.mean(0))]
        assert min(errors) < 1e-4


@pytest.mark.parametrize("family", ["t5-gated-untied", "marian", "bart"])
def test_shards_in_the_hubs_cache(saved, family, tmp_path):
    folder, reference = saved(family, max_shard_size="60KB")
    assert len(list(folder.glob("*.safetensors"))) > 2
    (snapshot := tmp_path / "snapshots/main").mkdir(parents=True)
    (tmp_path / "blobs").mkdir()
    for number, file in enumerate(folder.iterdir()):
        (tmp_path / f"blobs/{number}").write_bytes(file.read_bytes())
        (snapshot / file.name).symlink_to(f"../../blobs/{number}")
    assert_same_scores(attn.Model.load(snapshot), reference)


@pytest.mark.parametrize("family", FAMILIES)
def test_files_and_pickles_keep_the_model(saved, family, tmp_path):
    folder, reference = saved(family)
    model, sources = attn.Model.load(folder), reference.random_ids(9, 4)
    model.save(tmp_path / "model")
    for twin in attn.Model.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (twin.config, twin.assets) == (model.config, model.assets)
        assert_same_scores(twin, reference)
        found = twin.translate(sources, beam=1, max_length=12)
        assert [h.tokens.tolist() for h in found] == [reference.greedy(row, 12) for row in sources]


@pytest.mark.parametrize("family", ["marian", "marian-two-vocabularies"])
def test_marian_on_text(family, tmp_path):
    tokenizer = pretrained.add_marian_tokenizer(pretrained.save(family, tmp_path))
    model, reference = attn.Model.load(tmp_path), Reference(tmp_path)
    sources, targets = pretrained.sentences(6)
    sources += ["red  Zebra 水 cat", ">>fra<< Big dog" if family == "marian" else "dog"]
    ids = tokenizer(sources).input_ids
    assert [model.tokenize(line) for line in sources] == ids
    expected = tokenizer(text_target=targets).input_ids
    assert [model.tokenize(line, "target") for line in targets] == expected
    assert [h.text for h in model.score(ids[:6], expected)] == targets

    found = model.translate(sources, beam=1, max_length=15, **RULES_OFF)
    assert [h.tokens.tolist() for h in found] == [reference.greedy(row, 15) for row in ids]


PREFIX = "translate English to French: "
LINES = [
    "A dog runs.",
    "The committee met on 3 May 2019, but it couldn't agree on a budget of €1.5 million.",
    "  Where is the   nearest station, Zoë?",
]


@pytest.fixture(scope="module", params=["google-t5/t5-small", "google/flan-t5-small"])
def downloaded(request, download):
    folder = download(request.param)
    return attn.Model.load(folder), hf.AutoTokenizer.from_pretrained(folder), Reference(folder)


def test_real_model_on_ids(downloaded):
    model, tokenizer, reference = downloaded
    sources = tokenizer([PREFIX + line for line in LINES]).input_ids
    targets = [reference.greedy(source, 40) for source in sources]
    assert [h.tokens.tolist() for h in model.translate(sources, beam=1, max_length=40)] == targets
    assert_same_scores(model, reference, sources * 2, targets + targets[::-1])


def test_real_model_on_text(downloaded):
    model, tokenizer, reference = downloaded
    ids = [reference.greedy(tokenizer(PREFIX + line).input_ids, 40) for line in LINES]
    found = model.translate(LINES, source_prefix=PREFIX, beam=1, max_length=40, **RULES_OFF)
    assert [h.tokens.tolist() for h in found] == ids
    assert found[0].text == tokenizer.decode(ids[0], skip_special_tokens=True)
    assert "chien" in found[0].text


def test_real_tokenizer_on_news(downloaded):
    if not (data := os.environ.get("ATTN_DATA")):
        pytest.skip("ATTN_DATA does not name the corpora")
    model, tokenizer, _ = downloaded
    for side, suffix in ("source", "en"), ("target", "fr"):
        lines = Path(data, f"news/newstest2014.{suffix}").read_text("utf-8").split("\n")[:-1]
        assert [model.tokenize(line, side) for line in lines] == tokenizer(lines).input_ids
