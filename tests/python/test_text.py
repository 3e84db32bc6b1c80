"""Models on text. The rules are libattn-text's, and have their own tests."""

import copy
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from plain import assert_close

import attn
from attn import _library


@pytest.fixture(scope="module")
def french(trained):
    return attn.Model.load(trained)


def texts_of(hypotheses):
    return [hypothesis.text for hypothesis in hypotheses]


def test_text(translator, corpus):
    assert texts_of(translator.translate(corpus[0], beam=5)) == corpus[1]
    (best,) = translator.translate(["一二三"])
    assert best.pieces == ["▁one", "▁two", "▁three", "</s>"]
    assert best.source_pieces == ["▁", "一", "二", "三", "</s>"]
    assert best.tokens.tolist() == translator.tokenize("one two three", "target")
    assert best.source_tokens.tolist() == translator.tokenize("一二三")
    assert "text='one two three'" in repr(best)
    right, wrong = translator.score(["一二三"] * 2, ["one two three", "three two one"])
    assert wrong.score < right.score == pytest.approx(best.log_probability, abs=1e-4)
    assert_close(right.weights, best.weights)
    assert translator.translate(["一二三"], keep_weights=False)[0].weights is None


def test_one_result_for_each_line(translator):
    found = translator.translate(iter(["一二三\n", "", "   ", "\x85", "五四三"]))
    assert texts_of(found) == ["one two three", "", "", "", "five four three"]
    assert found[1].weights.shape == (0, 0) and found[1].pieces == found[1].source_pieces == []
    assert [len(each) for each in translator.translate(["", "一二三"], n_best=2)] == [1, 2]
    assert translator.translate(["一\0二三"])[0].source_pieces[-3:] == ["二", "三", "</s>"]


def test_text_and_ids_mix_and_keep_their_own_options(translator):
    ids, five = translator.tokenize("一二三"), translator.tokenize("five", "target")[:-1]
    two, _ = translator.tokenize("two", "target")
    found = translator.translate(["一二三", ids] * 3, prefixes=["four", "two", five, five, [], ""])
    firsts = [text.split()[0] for text in texts_of(found)]
    assert firsts == ["four", "two", "five", "five", "one", "one"]
    assert texts_of(translator.translate(["一二三", ids], end_id=two)) == ["one", "one"]
    limits = {"max_length": 0, "max_length_ratio": 1, "source_lengths": [1, 2, 2, 1]}
    found = translator.translate(["一二三", ids] * 2, **limits)
    assert [(len(h.tokens), h.cut_off) for h in found] == [(n, True) for n in (1, 2, 2, 1)]
    scored = translator.score(["一二三", ids, "一二三"], ["five", "five", [*five, 3]])
    assert [h.score for h in scored] == pytest.approx([scored[0].score] * 3, abs=1e-4)
    assert texts_of(scored) == ["five"] * 3


def test_spans_index_the_strings(french):
    source = "Tea  👍 café runs."
    (best,) = french.translate([source])
    assert "".join(source[a:b] for a, b in best.source_spans).split()[0].startswith("Tea")
    assert source[slice(*best.source_spans[-2])].endswith(".")
    (best,) = french.translate(["Tea cat runs."])
    assert "".join(best.text[a:b] for a, b in best.spans) == best.text == "Thé chat court."


def test_sentences_are_split(french):
    (best,) = french.translate(["Red cat. Dog runs."])
    assert (best.text, best.remarks) == ("Rouge chat. Chien court.", ("split",))
    assert best.weights.shape == (len(best.pieces), len(best.source_pieces))
    (whole,) = french.translate(["Red cat. Dog runs."], split=False)
    assert whole.text != best.text and whole.source_pieces.count("</s>") == 1


def test_capitals_are_lowered(french):
    (best,) = french.translate(["RED CAT RUNS."])
    assert (best.text.lower(), best.remarks) == ("rouge chat court.", ("lowered",))
    assert french.translate(["RED CAT RUNS."], lower=False)[0].remarks == ()


def test_what_the_model_cannot_read_is_carried_or_reported(french):
    (best,) = french.translate(["Red 👍 cat {count}."])
    assert (best.carried, best.lost) == (("👍", "{count}"), ())
    assert "👍" in best.text and "{count}" in best.text
    (best,) = french.translate(["Red 👍 cat."], carry=False)
    assert (best.carried, best.lost) == ((), ("👍",)) and "lost=('👍',)" in repr(best)


def test_source_prefix(translator):
    model, whole = copy.copy(translator), translator.tokenize("一 二三")
    assert model.tokenize("二三", source_prefix="一 ") == whole
    model.assets["source.prefix"] = "五 ".encode()
    assert model.tokenize("二三") == translator.tokenize("五 二三")
    for found in (
        model.translate(["二三"], source_prefix="一 "),
        model.translate([whole]),
        model.score(["二三"], ["one"], source_prefix="一 "),
        model.score(["二三"], [[3]], source_prefix="一 "),
    ):
        assert found[0].source_tokens.tolist() == whole


def test_length_limit_is_an_option(translator):
    line = "一" * 3000
    assert len(translator.translate([line], max_length=1, beam=1)[0].source_tokens) == 3002
    lines = ["一"] * 20 + [line] + ["一二"] * 20
    with pytest.raises(ValueError, match=r"^sources\[20\]: 3001 tokens.*2048"):
        translator.translate(lines, max_tokens=2048, batch_size=1)
    for use in translator.score, translator.align:
        with pytest.raises(ValueError, match=r"^sources\[21\]: 3001 tokens.*2048"):
            use(["一", *lines], ["one"] * 42, max_tokens=2048, batch_size=1)


def test_signal_handlers_run_before_a_long_list_is_done(translator, corpus):
    def stop(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGVTALRM, stop)
    options = {"min_length": 10**5, "max_length": 10**5, "break_loops": False}
    try:
        with pytest.raises(TimeoutError):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            translator.translate(corpus[0], timeout=60, **options)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def test_timeout_and_cancelling(translator):
    with pytest.raises(attn.CancelledError):
        translator.translate(
            ["一二三"], min_length=10**6, max_length=10**6, break_loops=False, timeout=0.01
        )
    attn.current_context().cancel()
    with pytest.raises(attn.CancelledError):
        translator.translate(["一二三"])
    attn.current_context().resume()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"split": "lines"}, ValueError, "split: 'lines' is not one of None, True, False"),
        ({"source_prefix": b"x"}, TypeError, "source_prefix: must be a str"),
        ({"max_tokens": -1}, ValueError, "max_tokens"),
        ({"beam": 0}, ValueError, "beam"),
        ({"splitt": True}, TypeError, "'splitt' is not a search option"),
    ],
)
def test_bad_options_are_named(translator, options, error, message):
    with pytest.raises(error, match=message):
        translator.translate(["一二三"], **options)


def test_text_needs_no_python_package(translator, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    assert texts_of(copy.copy(translator).translate(["一二三"])) == ["one two three"]


def test_token_ids_need_no_text_library(translator, monkeypatch):
    ids, (expected,) = translator.tokenize("一二三"), translator.translate(["一二三"])
    monkeypatch.setattr(_library, "_companion", lambda *_: "/absent/libattn-text.so.1")
    _library.text_library.cache_clear()
    model = copy.copy(translator)
    np.testing.assert_array_equal(model.translate([ids])[0].tokens, expected.tokens)
    with pytest.raises(ImportError, match="text needs libattn-text, and cannot use /absent"):
        model.translate(["一二三"])


def test_one_tokenizer_alone(translator):
    model, ids = copy.copy(translator), translator.tokenize("一二三")
    del model.assets["target.tokenizer"]
    best, blank = model.translate(["一二三", " "])
    assert (
        best.text is None and best.tokens.tolist() == translator.translate([ids])[0].tokens.tolist()
    )
    assert blank.text == ""
    with pytest.raises(ValueError, match=r"no asset target\.tokenizer"):
        model.score(["一二三"], ["one"])
    model = copy.copy(translator)
    del model.assets["source.tokenizer"]
    assert texts_of(model.translate([ids])) == ["one two three"]


def test_bad_tokenizers(translator):
    model = copy.copy(translator)
    model.translate(["一"])
    for data in (b"no tokenizer", b"", model.assets["target.tokenizer"]):
        model.assets["source.tokenizer"] = data
        with pytest.raises(attn.BadFileError, match=r"source\.tokenizer"):
            model.translate(["一"])


def test_threads_translate_while_the_assets_change(translator):
    attn.set_num_threads(1)
    model = copy.copy(translator)

    def work(number):
        if number % 4 == 0:
            model.assets["source.tokenizer"] = translator.assets["source.tokenizer"]
        return model.translate(["一二三"])[0].text

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(100))) == {"one two three"}


def records(command, *words, lines):
    words = [command, *words, "--format=jsonl", "--threads=1", "--deterministic"]
    output = subprocess.check_output(words, input="\n".join(lines), encoding="utf-8")
    return list(map(json.loads, output.splitlines()))


def test_translations_are_the_commands(command, trained, french, sentences):
    lines = [*sentences[0][:20], "Red\N{NO-BREAK SPACE}é 👍. CAT RUNS.", "dog " * 30]
    found = records(command, "translate", "--model", trained, lines=lines)
    theirs = [record["hypotheses"][0] for record in found]
    attn.set_gemm_mode("deterministic")
    ours = french.translate(lines)
    assert texts_of(ours) == [best["text"] for best in theirs]
    assert [best.score for best in ours] == pytest.approx([b["score"] for b in theirs], abs=1e-4)


@pytest.mark.parametrize("threshold", [0, 0.7])
def test_links_are_the_commands(command, trained, french, sentences, threshold):
    pairs = [*zip(*(side[:20] for side in sentences), strict=True), ("", "Chat.")]
    flags = "--model", trained, "--tsv=-", f"--threshold={threshold}"
    theirs = records(command, "align", *flags, lines=map("\t".join, pairs))
    attn.set_gemm_mode("deterministic")
    ours = french.align(*zip(*pairs, strict=True), threshold=threshold)
    assert ours == [list(map(tuple, record["links"])) for record in theirs]
    assert any(ours)
    with pytest.raises(TypeError, match="must be text"):
        french.align([[4, 3]], ["Chat."])
