"""What real models give by default. The prompts are model-made."""

import re
import time

import pytest

import attn

FRENCH = "translate English to French: "


@pytest.fixture(scope="module")
def flan(download):
    return attn.Model.load(download("google/flan-t5-small"))


@pytest.fixture(scope="module")
def t5(download):
    return attn.Model.load(download("google-t5/t5-small"))


def test_nothing_is_inserted_into_an_answer(flan):
    review = "Review: I loved it 😍\nIs this review positive or negative?"
    found = flan.translate(["Answer yes or no. Is 3 < 5?", review])
    assert [each.text for each in found] == ["no", "positive"]


def test_a_long_answer_is_whole_and_a_loop_is_broken(flan):
    prompts = ["Explain how to bake bread.", "Write an email to my landlord."]
    bread, email = flan.generate(prompts, beam=5)
    assert len(bread.tokens) > 10 + 2 * len(bread.source_tokens)
    assert not bread.cut_off and not email.cut_off
    loop = re.compile(r"(.{6,}?)\1{3}")
    assert "looped" in email.remarks and not loop.search(email.text)
    assert loop.search(flan.generate(prompts[1:], beam=5, break_loops=False, max_length=40)[0].text)


def test_an_unknown_token_leaves_a_remark_and_no_mark(flan):
    options = {"source_prefix": "translate English to Spanish: ", "beam": 5}
    (found,) = flan.translate(["I bought eggs and a cake."], **options)
    assert 2 in found.tokens and "unknown" in found.remarks
    assert not re.search("⁇|<unk>|  ", found.text)
    assert "".join(flan.stream("I bought eggs and a cake.", **options)) == found.text


def test_sentinels_are_tokens_only_in_generating(t5):
    text = "The <extra_id_0> is barking."
    (found,) = t5.translate([text], max_length=8)
    assert 32099 in found.source_tokens
    assert found.text.startswith("<extra_id_0>")
    assert t5.detokenize(found.tokens) == found.text
    assert list(t5.score([text], [found.text])[0].tokens[:-1]) == [
        i for i in found.tokens if i != 1
    ]
    assert 32099 not in t5.generate([text], plain=True, max_length=1)[0].source_tokens
    assert 32099 not in t5.tokenize(text, source_prefix=FRENCH)


@pytest.mark.parametrize(
    ("prefix", "translates"),
    [(FRENCH, True), ("TRANSLATE to French:", True), ("<2fr>", True), ("translated: ", False)],
)
def test_the_prefix_chooses(t5, prefix, translates):
    (found,) = t5.translate(["It rains. We stay."], source_prefix=prefix, max_length=1)
    assert ("split" in found.remarks) == translates


def test_a_task_of_the_folder_applies_by_its_prefix(t5):
    (found,) = t5.translate(["It rains all day."], source_prefix="summarize:", beam=1)
    assert len(found.tokens) >= 30


def test_a_carried_letter_does_not_hold_up_the_stream(t5):
    text = "Mr Muñoz walked to the old market and bought three red apples for his sister."
    parts = list(t5.stream(text, source_prefix=FRENCH, beam=1))
    assert "".join(parts) == t5.translate([text], source_prefix=FRENCH, beam=1)[0].text
    assert "Muñoz" in "".join(parts)
    assert len(parts) > 10


def test_the_service_answers_each_client(t5, download, run_example):
    lines = ["Thank you.", "", "Good morning. It rains.", "a" * 100_000]
    found = run_example("service", download("google-t5/t5-small"), FRENCH, lines=lines)
    assert found[:3] == [each.text for each in t5.translate(lines[:3], source_prefix=FRENCH)]
    assert found[3].startswith("error: source: 100000 bytes")


def test_spaces_are_cleaned_up_only_in_generating(t5):
    (summary,) = t5.translate(
        ["It rains all day, and we stay at home."], source_prefix="summarize:"
    )
    assert "." in summary.text and " ." not in summary.text
    assert "▁." in "".join(summary.pieces)
    ids = t5.tokenize("Et toi ?", "target")
    assert t5.translate(["And you?"], source_prefix=FRENCH, prefixes=[ids])[0].text == "Et toi ?"


def test_a_timeout_ends_tokenizing(t5):
    text, started = "red cat dog " * 2_000_000, time.process_time()
    with pytest.raises(attn.CancelledError):
        t5.encode([text], timeout=0.02)
    assert time.process_time() - started < 0.5
