"""Each family on text, with its template and its languages, against Transformers."""

import copy
import functools

import numpy as np
import pytest

import attn

torch = pytest.importorskip("torch")
hf = pytest.importorskip("transformers")
folders = pytest.importorskip("tokenizer_folders")

SOURCE, TARGET = "A man sees the old house", "Two dogs run in the park"
FAMILIES = ["byt5", "codet5", "pegasus", "madlad", "marian", "m2m100", "nllb", "mbart", "mbart50"]


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """Return a function that gives a family's model, its peer, its tokenizer and its languages."""

    @functools.cache
    def make(name):
        model_type, write, languages = folders.FAMILIES[name]
        folder = tmp_path_factory.mktemp(name)
        tokenizer = folders.write_folder(folder, model_type, write)
        config = hf.AutoConfig.from_pretrained(folder, d_model=16, init_std=0.5)
        if "source" in languages:
            config.decoder_start_token_id = config.eos_token_id
        torch.manual_seed(0)
        peer = hf.AutoModelForSeq2SeqLM.from_config(config).eval()
        peer.save_pretrained(folder)
        return attn.Model.load(folder), peer, tokenizer, languages

    return make


def keywords(languages):
    return {f"{side}_language": code for side, code in languages.items()}


def their_pair(tokenizer, languages):
    (source,) = folders.their_ids(tokenizer, [SOURCE], languages)
    if "source" in languages:
        tokenizer.tgt_lang = languages["target"]
    return torch.tensor([source]), torch.tensor([tokenizer(text_target=TARGET)["input_ids"]])


@pytest.mark.parametrize("name", FAMILIES)
def test_scores(family, name):
    model, peer, tokenizer, languages = family(name)
    source, labels = their_pair(tokenizer, languages)
    with torch.no_grad():
        logits = peer(source, labels=labels).logits[0]
    ids = labels[0, : -1 if name == "mbart" else None]  # Its last is the decoder's first input.
    (found,) = model.score([SOURCE], [TARGET], **keywords(languages))
    assert list(found.source_tokens) == source[0].tolist()
    assert list(found.tokens) == ids.tolist()
    np.testing.assert_allclose(
        found.token_scores, logits.log_softmax(-1)[range(len(ids)), ids], atol=1e-3
    )


@pytest.mark.parametrize("name", FAMILIES)
def test_searches(family, name):
    model, peer, tokenizer, languages = family(name)
    source, labels = their_pair(tokenizer, languages)
    settings = {"max_new_tokens": 6, "no_repeat_ngram_size": 2, "num_beams": 1}
    settings["bad_words_ids"] = [[tokenizer.pad_token_id]]
    if name == "mbart":
        settings["decoder_start_token_id"] = labels[0, -1].item()
    elif "source" in languages:
        settings["forced_bos_token_id"] = labels[0, 0].item()
    wanted = peer.generate(source, **settings)[0, 1:].tolist()
    options = keywords(languages) | {"max_length": 6, "no_repeat_ngram": 2, "beam": 1}
    options["banned"] = [tokenizer.pad_token_id]
    (found,) = model.translate([SOURCE], **options)
    assert list(found.tokens) == wanted
    assert "".join(model.stream(SOURCE, **options)) == found.text
    if "forced_bos_token_id" in settings:
        assert found.token_scores[0] == 0
        assert list(found.spans[0]) == [0, 0]

    (forced,) = model.translate([SOURCE], prefixes=["Two"], **options)
    assert forced.text.startswith("Two")
    assert list(forced.tokens[:2]) == labels[0, :2].tolist()


@pytest.mark.parametrize("name", ["codet5", "nllb", "mbart"])
def test_aligning_links_each_word(family, name):
    model, _, _, languages = family(name)
    (links,) = model.align([SOURCE], [TARGET], **keywords(languages))
    assert sorted(target for _, target in links) == list(range(len(TARGET.split())))


def test_a_language_that_is_missing_or_unknown_is_named(family):
    model = family("nllb")[0]
    with pytest.raises(ValueError, match="needs a target language"):
        model.translate([SOURCE], source_language="deu_Latn")
    with pytest.raises(ValueError, match=r"fra_Latin is not among.*fra_Latn"):
        model.translate([SOURCE], source_language="deu_Latn", target_language="fra_Latin")


@pytest.mark.parametrize(("name", "tag"), [("marian", ">>{}<<"), ("madlad", "<2{}>")])
def test_a_tag_goes_before_each_sentence(family, name, tag):
    model, _, _, languages = family(name)
    text, code = "A man sees. Dogs run.", languages["target"]
    other = tag.format("fra" if name == "marian" else "de")

    def sent(source, **options):
        return list(model.translate([source], max_length=1, **options)[0].source_tokens)

    wanted = [i for part in ("A man sees.", "Dogs run.") for i in sent(part, target_language=code)]
    assert sent(text, target_language=code) == wanted
    assert sent(text, source_prefix=tag.format(code)) == wanted
    assert sent(f"{tag.format(code)} {text}", source_prefix=other) == wanted
    assert sent(text, source_prefix=other) != wanted
    with pytest.raises(ValueError, match=rf"sources\[1\]: .*prt.* is not among.*{code}"):
        model.translate([text, f"{tag.format('prt')} {text}"], source_prefix=other)
    with pytest.raises(ValueError, match=rf"needs a target language.*{code}"):
        model.translate([text])


def test_mbart_translates_only_into_a_language(family):
    model, _, _, languages = family("mbart50")
    text = "A man sees. Dogs run."
    assert "split" in model.translate([text], max_length=2, **keywords(languages))[0].remarks
    assert "split" not in model.translate([text], max_length=2)[0].remarks


def with_stored(model, languages):
    stored = copy.deepcopy(model)
    stored.assets.update({f"{side}.language": code.encode() for side, code in languages.items()})
    return stored


@pytest.mark.parametrize("name", ["m2m100", "nllb", "mbart", "mbart50"])
def test_token_ids_get_the_language_that_text_gets(family, name):
    model, _, _, languages = family(name)
    options, stored = keywords(languages), with_stored(model, languages)
    (text,) = model.score([SOURCE], [TARGET], **options)
    ids = [text.source_tokens], [text.tokens]
    for found in model.score(*ids, **options), stored.score(*ids):
        np.testing.assert_allclose(found[0].token_scores, text.token_scores, atol=1e-5)
    for pair in ids, ([SOURCE], [TARGET]):
        report = attn.Trainer(stored).backward(*pair)
        assert report.cross_entropy == pytest.approx(-text.log_probability, abs=1e-3)
    (wanted,) = model.translate([SOURCE], max_length=5, **options)
    for each, given in (model, options), (stored, {}):
        (found,) = each.translate(ids[0], max_length=5, break_loops=True, **given)
        assert list(found.tokens) == list(wanted.tokens)
        np.testing.assert_allclose(found.token_scores, wanted.token_scores, atol=1e-5)


@pytest.mark.parametrize("name", ["m2m100", "nllb", "mbart", "mbart50"])
def test_an_export_writes_its_stored_language_in_transformers(family, name, tmp_path):
    model, _, tokenizer, languages = family(name)
    stored = with_stored(model, languages)
    stored.save(tmp_path, format="transformers")
    source = hf.AutoTokenizer.from_pretrained(tmp_path)(SOURCE, return_tensors="pt")
    peer = hf.AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    theirs = peer.generate(**source, max_new_tokens=4)[0].tolist()
    (ours,) = stored.generate([SOURCE], max_length=4, break_loops=False)
    assert source.input_ids[0].tolist() == list(ours.source_tokens)
    assert theirs[1:] == list(ours.tokens)
    assert theirs[name != "mbart"] == their_pair(tokenizer, languages)[1][0, -(name == "mbart")]
