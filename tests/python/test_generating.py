"""Generating, stored settings, limits and folders, on small pretrained models of random weights."""

import fcntl
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from plain import assert_close, run_python, succeeds

import attn

pytest.importorskip("sentencepiece")
sys.path.append(str(Path(__file__).parents[1] / "command"))
from folders import POSITIONS, WIDTH, write_marian, write_model, write_t5

END = 3


@pytest.fixture
def t5(tmp_path):
    (folder := tmp_path / "t5").mkdir()
    return write_t5(folder)


@pytest.fixture
def marian(tmp_path):
    (folder := tmp_path / "marian").mkdir()
    return attn.Model.load(write_marian(folder))


@pytest.fixture
def parrot(model):
    """Token 5 is the likeliest at every step, and then 6."""
    bias = np.full(14, -9.0)
    bias[[5, 6]] = 9, 6
    model.set_parameter("decoder.output.bias", bias)
    return model


def with_settings(folder, **settings):
    (folder / "generation_config.json").write_text(json.dumps(settings))
    return attn.Model.load(folder)


def tokens_of(found):
    return found[0].tokens.tolist()


@pytest.mark.parametrize("as_ids", [False, True])
def test_the_callers_setting_comes_before_the_folders(t5, as_ids):
    model = with_settings(t5, min_new_tokens=7, max_new_tokens=7)
    sources = [model.tokenize("red cat") if as_ids else "red cat"]
    for search in model.generate, model.translate:
        assert len(tokens_of(search(sources, break_loops=False))) == 7
        assert len(tokens_of(search(sources, max_length=3, min_length=3, break_loops=False))) == 3


def test_a_folder_that_samples_does_so_unless_told_not_to(t5):
    model = with_settings(t5, do_sample=True, temperature=50.0, max_new_tokens=8)

    def answers(**options):
        return {(*tokens_of(model.generate(["red cat"], seed=n, **options)),) for n in range(4)}

    assert len(answers()) > 1 == len(answers(sample=False))


def test_an_unsupported_setting_refuses_the_search_until_it_is_skipped(t5):
    model = with_settings(t5, num_beams=4, num_beam_groups=2, diversity_penalty=1.0)
    with pytest.raises(NotImplementedError, match="skip_unsupported"):
        model.generate(["red cat"])
    assert tokens_of(model.generate(["red cat"], skip_unsupported=True, max_length=2))


def test_generating_is_greedy_for_512_tokens_on_ids_too(parrot, t5):
    (best,) = parrot.generate([[4, END]])
    assert best.tokens.tolist() == [5] * 512 and best.cut_off and not best.remarks
    model = attn.Model.load(t5)
    options = {"banned": [1], "break_loops": False}
    found = model.generate(["red cat", model.tokenize("red cat")], **options)
    greedy = model.generate(["red cat"], beam=1, max_length=512, **options)
    assert [each.tokens.tolist() for each in found] == [tokens_of(greedy)] * 2


def test_an_unset_beam_is_as_wide_as_n_best(model):
    assert len(model.translate([[4, END]], n_best=8)[0]) == 8
    assert len(model.generate([[4, END]], n_best=3, max_length=4)[0]) == 3


def test_rules_on_repeats(parrot):
    def found(**options):
        return parrot.translate([[4, END]], beam=1, max_length=6, **options)

    assert tokens_of(found()) == [5] * 6
    assert tokens_of(found(banned_phrases=[[5, 5, 5]])) == [5, 5, 6] * 2
    assert tokens_of(found(repetition_penalty=3.0))[:2] == [5, 6]
    assert tokens_of(found(prompts=[[7]], end_ids=[5])) == [7, 5]
    (broken,) = found(break_loops=True)
    assert broken.tokens.tolist()[:4] == [5, 5, 5, 6]
    assert broken.remarks == ("looped",) and " looped" in repr(broken)


def test_loops_in_text_are_broken_unless_they_are_kept(translator):
    digits = [translator.tokenize(word, "target")[0] for word in ("two", "three", "four", "five")]
    options = {"banned": [0, 1, 2, *digits], "min_length": 8, "max_length": 8, "beam": 1}
    assert translator.translate(["一"], **options, break_loops=False)[0].text.count("one") == 8
    options["banned"].pop()
    options |= {"prefixes": ["one one one"]}
    assert "one one one one" not in translator.translate(["一一一"], **options)[0].text


def test_phrases_are_banned_as_text_or_as_ids(translator):
    phrase = translator.tokenize("two three", "target")[:-1]
    for banned in ["two three"], [phrase], ["five five", phrase]:
        (best,) = translator.translate(["一二三"], banned_phrases=banned)
        assert "two three" not in best.text
    with pytest.raises(TypeError, match="banned_phrases: must be a list"):
        translator.translate(["一二三"], banned_phrases="two three")
    with pytest.raises(TypeError, match="must be token ids"):
        translator.translate([[4, END]], banned_phrases=["two"])


@pytest.mark.parametrize(
    ("given", "ours"),
    [
        ({"num_beams": 4}, "beam"),
        ({"max_new_tokens": 9}, "max_length"),
        ({"do_sample": True}, "sample"),
        ({"num_return_sequences": 2}, "n_best"),
        ({"length_penalty": 2.0}, "length_alpha"),
    ],
)
def test_a_keyword_of_transformers_is_told_ours(model, given, ours):
    for call in model.translate, model.generate, lambda _, **more: attn.Search(1, 9, **more):
        with pytest.raises((TypeError, ValueError), match=f"Transformers'.* {ours}$"):
            call([[4, END]], **given)


def test_sentinels_are_tokens_unless_the_text_is_plain(t5):
    model, text = attn.Model.load(t5), "red <extra_id_0> cat"
    assert "<extra_id_0>" in model.detokenize(model.tokenize(text), "source")
    assert "<extra_id_0>" in model.generate([text], max_length=1)[0].source_pieces
    assert "<extra_id_0>" not in model.generate([text], max_length=1, plain=True)[0].source_pieces


def test_detokenize(translator):
    assert translator.detokenize(translator.tokenize("one two", "target")) == "one two"
    assert translator.detokenize([]) == ""
    for token in -1, 99, 2**32 + 4:
        with pytest.raises(ValueError, match=str(token)):
            translator.detokenize([token])


def test_languages(marian):
    assert sorted(code.strip("<>") for code in marian.languages()) == ["deu", "fra"]
    assert marian.languages("source") == []
    for code in marian.languages():
        (best,) = marian.translate(["red cat"], target_language=code, max_length=2)
        assert code in best.source_pieces[0]
        assert best.source_tokens.tolist() == marian.tokenize("red cat", target_language=code)
    with pytest.raises(ValueError, match=r"frs.*fra"):
        marian.translate(["red cat"], target_language="frs")


@pytest.mark.parametrize("as_ids", [False, True])
def test_a_source_beyond_the_positions_is_refused_or_truncated(marian, as_ids):
    text, options = "red cat " * POSITIONS, {} if as_ids else {"target_language": "fra"}
    source = marian.tokenize(text, target_language="fra") if as_ids else text
    with pytest.raises(ValueError, match=r"sources\[0\].*truncate"):
        marian.translate([source], **options)
    (best,) = marian.translate([source], truncate=True, **options)
    assert "truncated" in best.remarks and best.source_pieces[-1] == "</s>"
    assert len(best.source_tokens) == len(marian.encode([source], truncate=True, **options)[0])
    assert len(best.source_tokens) == POSITIONS


def test_limits_hold_for_token_ids(model):
    long = [4] * 10 + [END]
    assert model.translate([long], max_tokens=10)[0].remarks == ()
    with pytest.raises(ValueError, match=r"^sources\[1\]: 10 tokens, but the most is 9"):
        model.translate([[END], long], max_tokens=9)
    with pytest.raises(ValueError, match=r"^targets\[0\]: 10 tokens"):
        model.score([[END]], [long], max_tokens=9, truncate=True)
    with pytest.raises(attn.CancelledError):
        model.translate([long], min_length=10**6, max_length=10**6, timeout=0.01)
    with pytest.raises(attn.CancelledError):
        model.score([long * 10**4], [long * 10**4], timeout=0.01)
    assert model.translate([long])[0].source_tokens.tolist() == long


def test_encode_gives_the_states_of_the_encoder_layer(model):
    sources = [[4, 5, 6, END], [END], [7, END]]
    weights = model.state_dict()
    encoder = attn.Encoder("gru", 6, 5, bidirectional=True)
    encoder.load_state_dict(weights, prefix="encoder.")
    (table,) = (value for name, value in weights.items() if value.shape == (12, 6))
    for source, states in zip(sources, model.encode(sources, batch_size=2), strict=True):
        assert_close(states, encoder(table[source])[0])


def test_encode_takes_text(t5):
    model = attn.Model.load(t5)
    ids = model.tokenize("cat", source_prefix="red ")
    of_text, of_ids = model.encode(["cat", ids], source_prefix="red ")
    assert of_ids.shape == (len(ids), WIDTH)
    assert_close(of_text, of_ids)


def test_an_adapter_is_merged(t5, tmp_path):
    (adapter := tmp_path / "adapter").mkdir()
    name = "base_model.model.encoder.block.0.layer.0.SelfAttention.q.lora_{}.weight"
    write_model(adapter, {}, {name.format("A"): [2, WIDTH], name.format("B"): [WIDTH, 2]})
    (adapter / "config.json").unlink()
    (adapter / "model.safetensors").rename(adapter / "adapter_model.safetensors")
    config = {"peft_type": "LORA", "r": 2, "lora_alpha": 6, "target_modules": ["q"]}
    (adapter / "adapter_config.json").write_text(json.dumps(config))
    low = attn.File(adapter / "adapter_model.safetensors")
    before, after = (attn.Model.load(t5, adapter=each).state_dict() for each in (None, adapter))
    (change,) = (after[n] - before[n] for n in before if not np.array_equal(before[n], after[n]))
    assert_close(change[:WIDTH], 3 * low[name.format("B")] @ low[name.format("A")])
    assert attn.Model.load(t5, adapter=adapter, precision="int8").precision == "int8"


def test_an_exported_folder_loads_as_the_same_model(t5, model, tmp_path):
    tuned, pair = attn.Model.load(t5), (["red cat"], ["cat red"])
    attn.Trainer(tuned, learning_rate=0.1).step(*pair)
    tuned.save(tmp_path / "exported", format="transformers")
    again = attn.Model.load(tmp_path / "exported")
    assert_close(again.score(*pair)[0].token_scores, tuned.score(*pair)[0].token_scores)
    with pytest.raises(NotImplementedError):
        model.save(tmp_path / "recurrent", format="transformers")
    with pytest.raises(ValueError, match="format: 'onnx'"):
        tuned.save(tmp_path / "other", format="onnx")


def test_saving_over_a_folders_weights_is_refused(t5):
    before = (t5 / "model.safetensors").read_bytes()
    with pytest.raises(OSError, match=r"model\.safetensors"):
        attn.Model.load(t5, precision="int8").save(t5 / "model.safetensors")
    assert (t5 / "model.safetensors").read_bytes() == before


def test_saving_over_the_file_of_a_running_training_is_refused(tmp_path):
    (path := tmp_path / "model").write_bytes(b"best so far")
    code = "import sys, attn; attn.Model(8, 8).save(sys.argv[1])"
    with open(tmp_path / ".model.attn-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "OSError" in run_python(code, path).stderr
    assert path.read_bytes() == b"best so far"


def test_a_long_string_takes_linear_memory(trained):
    code = """
        import resource, sys, attn
        model = attn.Model.load(sys.argv[1])
        for count in 50, 2000:
            (best,) = model.translate(["Red cat runs. " * count], beam=1)
            print(best.text.count("."), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
    """
    (_, before), (sentences, after) = map(
        str.split, succeeds(code, os.fspath(trained)).splitlines()
    )
    # One matrix of weights would be 400 MB or more.
    assert int(sentences) == 2000 and int(after) - int(before) < 50
