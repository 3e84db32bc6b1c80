"""JSON Lines as input, and answers that can be matched with their inputs."""

import gzip
import json

import pytest
from command_support import TINY, text_of

FORMS = {
    "escaped": lambda rows: text_of(map(json.dumps, rows)).encode(),
    "compact": lambda rows: text_of(
        json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows
    ).encode(),
    "Windows": lambda rows: "\r\n".join(map(json.dumps, rows)).encode("utf-8-sig"),
    "gzipped UTF-16": lambda rows: gzip.compress(text_of(map(json.dumps, rows)).encode("utf-16")),
    "other fields": lambda rows: text_of(
        json.dumps({"id": 2**70, "x": [None, "\0\u2028"], **dict(reversed(row.items()))})
        for row in rows
    ).encode(),
}


@pytest.fixture
def translate(attn, model):
    def run(rows, field, *flags, **options):
        lines = text_of(row if isinstance(row, str) else json.dumps(row) for row in rows)
        words = ["translate", "--model", model, "--jsonl", "-", "--field", field, *flags]
        return attn.run(*words, input=lines, **options)

    return run


@pytest.mark.parametrize("form", FORMS)
def test_fields_give_what_plain_files_give(attn, model, corpus, form):
    data = FORMS[form]([{"en": source, "fr": target} for source, target in corpus.pairs])
    for command, plain, fields in [
        ("translate", ["--source", corpus.source], ["--field", "en"]),
        ("align", corpus.flags, ["--fields", "en,fr"]),
    ]:
        words = [command, "--model", model, "--deterministic", "--format", "jsonl"]
        assert attn.run(*words, "--jsonl", "-", *fields, input=data) == attn.run(*words, *plain)


def test_training_on_fields_gives_the_same_model(attn, corpus, tmp_path):
    data = FORMS["Windows"]([{"translation": {"en": s, "fr": t}} for s, t in corpus.pairs])
    words = ["train", *TINY, "--updates", 2, "--model"]
    fields = ["--jsonl", "-", "--fields", "translation.en,translation.fr"]
    attn.run(*words, tmp_path / "a", *fields, input=data)
    attn.run(*words, tmp_path / "b", *corpus.flags)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("row", "field", "source"),
    [
        ({"a": {"b": "cat"}}, "a.b", "cat"),
        ({"a": {"b": "cat"}, "a.b": "dog"}, "a.b", "dog"),
        ({"a": [{"b": "cat"}, {"b": "dog"}]}, "a.1.b", "dog"),
        (["cat", "dog"], "0", "cat"),
        ({"é": "🍎\t\\n"}, "é", "🍎\t\\n"),
        ({"a": -42}, "a", "-42"),
        ({"a": None}, "a", ""),
    ],
)
def test_a_field_is_found(translate, row, field, source):
    assert translate([row], field, "--format", "jsonl").records[0]["source"] == source


def test_an_answer_with_line_breaks_stays_on_its_line(translate):
    rows = [{"a": "red cat\n\ndog runs"}, "", {"a": "big cat"}]
    assert translate(rows, "a").lines == [r"chat rouge\n\ncourt chien", "", "chat grand"]
    records = translate(rows, "a", "--format", "jsonl").records
    texts = ["chat rouge\n\ncourt chien", "", "chat grand"]
    assert [(record["line"], record["text"]) for record in records] == list(enumerate(texts, 1))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"b": "cat", "c": 1}, "no field 'a'; the keys there are 'b', 'c'"),
        ({"a": ["cat"]}, "such as 'a.0'"),
        ({"a": {"en": "cat"}}, "as 'a.KEY'; the keys there are 'en'"),
        ({"a": 1.5}, "not a string"),
        ({"a": "c\0t"}, "NUL"),
        ([{"a": "cat"}], "jq -c '.[]'"),
        ("{", "whole on one line"),
        ("{'a': 'cat'}", "not valid JSON at character 2"),
        ('{"a": "cat", "a": "dog"}', "duplicate"),
        ("[" * 100_000, "depth"),
    ],
    ids=range(10),
)
def test_a_bad_record_is_refused_alone_unless_it_is_the_first(translate, row, cause):
    good = {"a": "red cat"}
    result = translate([good, row, good], "a", status=1)
    assert result.lines == ["chat rouge", "", "chat rouge"]
    assert "standard input, line 2: " in result.err and cause in result.err
    result = translate([row, good], "a", status=1)
    assert result.lines == [] and cause in result.err


def test_a_bad_record_stops_a_training(attn, tmp_path):
    words = ["train", "--model", tmp_path / "m", "--jsonl", "-", "--fields", "a,b"]
    result = attn.run(*words, input='{"a": "cat", "b": "chat"}\n{"a": "dog"}\n', status=1)
    assert "line 2: no field 'b'" in result.err


def test_records_that_are_read_as_text_get_a_remark(attn, model):
    words = ["translate", "--model", model, "--format", "jsonl"]
    assert attn.run(*words, input='{"a": "cat"}\n' * 2).err.count("--jsonl") == 1
    assert attn.run(*words, input="{name} runs\n").err == ""
