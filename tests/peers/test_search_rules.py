"""A folder's search settings, on token ids, against Transformers' `generate`."""

import json

import pytest

import attn

torch = pytest.importorskip("torch")
pretrained = pytest.importorskip("pretrained")

BEAM = {"num_beams": 3, "early_stopping": True}
SETTINGS = [
    {"repetition_penalty": 1.7},
    {"repetition_penalty": 1.7, **BEAM},
    {"no_repeat_ngram_size": 2, "min_length": 12, "length_penalty": 2.0, **BEAM},
    {"no_repeat_ngram_size": 2, "min_new_tokens": 6, "renormalize_logits": True, **BEAM},
    {"bad_words_ids": [[a, b] for a in range(4, 90, 2) for b in range(4, 90, 3)], **BEAM},
    {"suppress_tokens": list(range(4, 40)), "begin_suppress_tokens": list(range(40, 80))},
    {"eos_token_id": None, "min_new_tokens": 3, **BEAM},
    {"max_length": 7, "max_new_tokens": None, **BEAM},
]


@pytest.fixture(scope="module", params=["t5-gated-untied", "bart"])
def folder(request, tmp_path_factory):
    folder = pretrained.save(request.param, tmp_path_factory.mktemp(request.param))
    return folder, json.loads((folder / "generation_config.json").read_text())


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: "+".join(settings))
def test_the_tokens_are_those_of_generate(folder, settings):
    path, own = folder
    settings = own | {"max_new_tokens": 20} | settings
    settings["eos_token_id"] = settings["eos_token_id"] or [own["eos_token_id"], *range(10, 30)]
    (path / "generation_config.json").write_text(json.dumps(settings))
    reference = pretrained.Reference(path)
    reference.end = own["eos_token_id"]
    sources = reference.random_ids(3, 9, 14, 30)
    beam = {} if "num_beams" in settings else {"beam": 1}
    found = attn.Model.load(path).translate(sources, **beam)
    for source, best in zip(sources, found, strict=True):
        ids = torch.tensor([source])
        expected = reference.model.generate(ids, attention_mask=torch.ones_like(ids))
        assert list(best.tokens) == expected[0, 1:].tolist()


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_start_token_counts_in_a_run(saved, size):
    path, reference = saved("t5-gated-untied")
    config, (source,) = reference.model.config, reference.random_ids(9)
    start = config.decoder_start_token_id
    opening, model = [start] * (size - 1), attn.Model.load(path)
    for other in range(4, 12):
        banned = [i for i in range(config.vocab_size) if i not in (start, other)]
        theirs = reference.model.generate(
            torch.tensor([source]),
            attention_mask=torch.ones(1, len(source)),
            decoder_input_ids=torch.tensor([[start, *opening]]),
            no_repeat_ngram_size=size,
            suppress_tokens=banned,
            max_new_tokens=1,
        )
        options = {"no_repeat_ngram": size, "banned": banned, "max_length": size}
        (ours,) = model.translate([source], prefixes=[opening], n_best=2, **options)
        assert [list(each.tokens) for each in ours] == [theirs[0, 1:].tolist()]
