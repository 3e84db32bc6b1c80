"""`attn generate`, a folder's settings, and the flags that shape a search."""

import numpy as np
import pytest
from command_support import text_of
from folders import POSITIONS, change_weights, favour, set_generation

FRENCH = ["--target-language", "fra"]


@pytest.fixture
def record(attn):
    def run(command, folder, text, *flags):
        words = [command, "--model", folder, "--deterministic", "--format", "jsonl", *flags]
        return attn.run(*words, input=text).records[0]

    return run


@pytest.fixture
def tokens(record, t5):
    def run(*flags):
        return record("generate", t5, "red cat", "--keep-loops", *flags)["hypotheses"][0]["tokens"]

    return run


def test_generating_takes_a_line_whole_and_inserts_nothing(record, t5):
    text, prefix = "Red tea. Big 👍 dog.", ["--source-prefix", "translate: ", "--max-length", 4]
    generated = record("generate", t5, text, *prefix)
    assert generated["source_tokens"].count("</s>") == 1 and "carried" not in generated
    translated = record("translate", t5, text, *prefix)
    assert translated["source_tokens"].count("</s>") == 2 and "👍" in translated["text"]
    assert record("translate", t5, text, *prefix[2:]) == record("generate", t5, text, *prefix[2:])


def test_markers_are_tokens_unless_they_are_called_plain(record, t5):
    words = ["generate", t5, "cat <extra_id_0> dog</s>red", "--max-length", 1]
    marked, plain = (record(*words, *more)["source_tokens"] for more in ([], ["--plain"]))
    assert "<extra_id_0>" in marked and marked.count("</s>") == 2
    assert "<extra_id_0>" not in plain and plain.count("</s>") == 1


def test_a_folders_settings_apply_until_a_flag_overrides_them(tokens, t5):
    flags = ["--beam", 3, "--min-length", 9, "--max-length", 9, "--no-repeat-ngram", 1]
    expected, greedy = tokens(*flags), tokens("--max-length", 9)
    set_generation(t5, num_beams=3, min_new_tokens=9, max_new_tokens=9, no_repeat_ngram_size=1)
    assert tokens() == expected != greedy and len(set(expected)) == 9
    assert tokens("--beam", 1, "--min-length", 0, "--no-repeat-ngram", 0) == greedy


def test_a_folder_that_samples_needs_no_flag_for_it(tokens, t5):
    short, hot = ["--max-length", 8], ["--temperature", 50, "--top-k", 0]
    greedy, drawn = tokens(*short), tokens(*short, *hot, "--sample")
    set_generation(t5, do_sample=True)
    assert tokens(*short, *hot) == drawn != greedy == tokens(*short, "--no-sample")


def test_an_unsupported_setting_can_be_skipped(attn, tokens, t5):
    expected = tokens("--max-length", 4)
    set_generation(t5, penalty_alpha=0.6, top_k=4)
    result = attn.run("generate", "--model", t5, input="cat\ndog\n", status=1)
    assert result.err.count("penalty_alpha") == 1 and "--skip-unsupported" in result.err
    assert tokens("--max-length", 4, "--skip-unsupported") == expected


def test_a_loop_is_broken_with_a_remark(attn, record, marian):
    favour(marian, {"▁chat": 200, "</s>": 100})
    words = ["generate", "--model", marian, *FRENCH, "--max-length", 9]
    result = attn.run(*words, input="cat")
    assert result.lines == ["chat chat chat"]
    assert "line 1: " in result.err and "loop" in result.err and "cut off" not in result.err
    assert record("generate", marian, "cat", *FRENCH)["looped"]
    kept = attn.run(*words, "--keep-loops", input="cat")
    assert kept.out.count("chat") >= 8 and "cut off" in kept.err


def test_a_repetition_penalty_divides_the_logits_of_what_was_written(attn, marian):
    favour(marian, {"▁chat": 400, "▁chien": 300, "</s>": 150})
    words = ["generate", "--model", marian, *FRENCH, "--repetition-penalty", 4]
    assert attn.run(*words, input="cat").lines == ["chat chien"]


def test_a_banned_phrase_leaves_its_words_free(attn, model):
    words = ["translate", "--model", model, "--ban-phrase", "chat rouge", "--ban-phrase", "thé"]
    lines = attn.run(*words, input="red cat\nred dog\nbig cat\ngreen tea\n").lines
    assert "chat rouge" not in lines[0] and "thé" not in lines[3]
    assert lines[1:3] == ["chien rouge", "chat grand"]


def test_an_unknown_token_is_dropped_with_a_remark(attn, record, marian):
    favour(marian, {"<unk>": 400, "▁chat": 300, "</s>": 200})
    flags = [*FRENCH, "--no-repeat-ngram", 1]
    result = attn.run("generate", "--model", marian, *flags, input="cat")
    assert result.lines == ["chat"] and "unknown token" in result.err
    assert record("generate", marian, "cat", *flags)["unknown"]


def test_truncation_is_offered_and_says_what_it_drops(attn, record, marian):
    kept = "cat " * (POSITIONS - 2)  # Beside the language and the end.
    words = ["generate", "--model", marian, *FRENCH]
    assert "--truncate" in attn.run(*words, input=kept + "red dog", status=1).err
    assert "did not get ' red dog'" in attn.run(*words, "--truncate", input=kept + "red dog").err
    assert "(400 characters)" in attn.run(*words, "--truncate", input=kept[:-1] + " dog" * 100).err
    found = record("generate", marian, kept + "red dog", *FRENCH, "--truncate")
    assert found["truncated"] and found["lost"] == [" red dog"]
    assert found["hypotheses"] == record("generate", marian, kept, *FRENCH)["hypotheses"]


def test_a_mistyped_tag_harms_no_other_line(attn, marian):
    rows = [">>fra<< cat\tchat", ">>fre<< cat\tchat", ">>deu<< dog\tchien"]
    for command in "translate", "align":
        words = [command, "--model", marian, "--tsv", "-", "--format", "jsonl", "--deterministic"]
        result = attn.run(*words, input=text_of(rows), status=1)
        assert "line 2: " in result.err and "fra" in result.records[1]["error"]
        others = attn.run(*words, input=text_of([rows[0], "", rows[2]])).records
        assert result.records[::2] == others[::2]


def test_a_language_is_checked_before_any_text(attn, record, marian):
    assert record("translate", marian, "cat", *FRENCH)["source_tokens"][0] == ">>fra<<"
    for command in ["translate"], ["align", "--tsv", "-"]:
        refusal = attn.run(*command, "--model", marian, "--target-language", "fre", status=1).err
        assert "fre" in refusal and "fra" in refusal


def test_a_weight_that_is_no_number_is_named(attn, t5):
    change_weights(t5, "decoder.final_layer_norm.weight", lambda weight: weight.put(1, np.nan))
    result = attn.run("generate", "--model", t5, input="cat\n", status=1)
    assert "norm.weight" in result.err and "cut off" not in result.err and result.out == ""
