"""Text as people bring it, for train, translate and align alike."""

import bz2
import csv
import gzip
import io
import lzma
import os
import unicodedata

import pytest
from command_support import TINY, Corpus, floats, text_of


def two_members(text):
    data = text.encode()
    return gzip.compress(data[:101]) + gzip.compress(data[101:])


FORMS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "marks of joined files": lambda text: text.replace("\n", "\n\ufeff").encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "some CRLF": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16LE": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text[:-1].encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").encode(),
    "loose spaces": lambda text: text.replace(" ", "  ").replace("\n", " \n").encode(),
    "stray CR": lambda text: text.replace(" ", "\r").encode(),
    "other separators": lambda text: text.replace(" ", "\u2028", 9).replace(" ", "\f").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip members": two_members,
    "gzip and zeros": lambda text: two_members(text) + bytes(70_000),
    "gzipped UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
}


@pytest.fixture(scope="module")
def outcome(attn, model, tmp_path_factory):
    """What the three commands make of some text."""

    def run(pair_flags, source_flags, **options):
        path = tmp_path_factory.mktemp("outcome") / "m"
        attn.run("train", *pair_flags, "--model", path, *TINY, "--epochs", 1, **options)
        common = ["--model", model, "--deterministic"]
        translated = attn.run("translate", *source_flags, *common, **options).out
        return path.read_bytes(), translated, attn.run("align", *pair_flags, *common, **options).out

    return run


@pytest.fixture(scope="module")
def clean(outcome, corpus):
    return outcome(corpus.flags, ["--source", corpus.source])


@pytest.mark.parametrize("form", FORMS)
def test_a_file_saved_another_way_gives_the_same(outcome, clean, corpus, tmp_path, form):
    data = Corpus(tmp_path, corpus.pairs)
    for path in data.source, data.target:
        path.write_bytes(FORMS[form](path.read_text("utf-8")))
    assert outcome(data.flags, ["--source", data.source]) == clean


def test_chosen_columns_from_a_gzipped_pipe_give_the_same(outcome, clean, corpus):
    rows = ["id\tfr\ten\tcredit"] + [f"{i}\t{t}\t{s}\tx" for i, (s, t) in enumerate(corpus.pairs)]
    data = gzip.compress(text_of(rows).encode("utf-8-sig"))
    tsv = ["--tsv", "-", "--header"]
    assert outcome([*tsv, "--columns", "3,2"], [*tsv, "--column", 3], input=data) == clean


def test_the_chosen_columns_are_named(attn, pair_command):
    flags = ["--tsv", "-", "--header", "--columns", "2,1"]
    shown = attn.run(*pair_command, *flags, input="fr\ten\nchat\tcat\n").err
    assert "the source is column 2, 'en'" in shown and "the target is column 1, 'fr'" in shown


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_quoted_fields_give_the_same(attn, outcome, model, corpus, tmp_path, quoting):
    odd = [('"red" cat', 'chat "rouge"'), ("big\tdog", '"'), ("", "thé")]
    data, table = Corpus(tmp_path, odd + corpus.pairs), io.StringIO()
    csv.writer(table, "excel-tab", quoting=quoting).writerows([("en", "fr"), *data.pairs])
    tsv = ["--tsv", "-", "--header", "--quoted"]
    expected = outcome(data.flags, ["--source", data.source])
    assert outcome(tsv, tsv, input=table.getvalue()) == expected
    records = attn.run("align", "--model", model, *tsv, "--format=jsonl", input=table.getvalue())
    assert [(record["source"], record["target"]) for record in records.records] == data.pairs


def test_quotation_marks_are_text_but_get_a_warning_if_they_look_added(attn, model):
    words = ["translate", "--model", model, "--tsv", "-", "--format", "jsonl"]
    added, own = '"a ""red"" cat"\tchat\n', '"red" cat\tchat\n'
    result = attn.run(*words, input="dog\tchien\n" + added * 2)
    assert result.records[1]["source"] == '"a ""red"" cat"'
    assert "line 2: " in result.err and result.err.count("--quoted") == 1
    assert attn.run(*words, input=own + added).err == ""


def test_odd_file_names_give_the_same(outcome, clean, corpus, tmp_path):
    source, target = b"-a b,c%s\n.gz", b"\xe9t\xe9 'x'"
    for name, path in (source, corpus.source), (target, corpus.target):
        (tmp_path / os.fsdecode(name)).write_bytes(path.read_bytes())
    flags = ["--source", source, b"--target=" + target]
    assert outcome(flags, flags[:2], cwd=tmp_path) == clean


def test_long_files_cross_every_buffer_boundary(attn, model):
    lines = [f"{'🍎' * (i % 5)}é{' ' * 997}{i}" for i in range(150)]
    quick = ["--beam", 1, "--max-length", 1, "--max-length-ratio", 0, "--format", "jsonl"]
    for form in "UTF-16LE", "gzip members", "CR":
        result = attn.run("translate", "--model", model, *quick, input=FORMS[form](text_of(lines)))
        assert [record["source"] for record in result.records] == lines


def test_each_line_gets_a_line(attn, model, tmp_path):
    path = tmp_path / "text"
    path.write_text("red cat\n\n   \n\u200b\ndog runs", "utf-8")
    expected = ["chat rouge", "", "", "", "court chien"]
    assert attn.run("translate", "--model", model, "--source", path).lines == expected
    records = attn.run("translate", "--model", model, "--source", path, "--format", "jsonl").records
    assert [(record["line"], record["text"]) for record in records] == list(enumerate(expected, 1))
    flags = ["--model", model, "--source", path, "--target", path]
    assert [bool(line) for line in attn.run("align", *flags).lines] == [1, 0, 0, 0, 1]
    assert [len(r["links"]) for r in attn.run("align", *flags, "--format", "jsonl").records] == [
        2, 0, 0, 0, 2
    ]  # fmt: skip
    assert attn.run("translate", "--model", model).out == ""


def test_training_drops_empty_pairs_on_both_sides_and_counts_them(attn, corpus, tmp_path):
    gaps = [("", "chat"), ("cat", " \u00a0"), ("", "")]
    data = Corpus(tmp_path, corpus.pairs[:5] + gaps + corpus.pairs[5:])
    flags = [*TINY, "--epochs", 1]
    result = attn.run("train", *data.flags, "--model", tmp_path / "a", *flags)
    assert "skipped 3 pairs with an empty side" in result.err
    attn.run("train", *corpus.flags, "--model", tmp_path / "b", *flags)
    assert (floats(tmp_path / "a") == floats(tmp_path / "b")).all()


@pytest.fixture(params=["train", "align"])
def pair_command(request, model, tmp_path):
    if request.param == "train":
        return ["train", "--model", tmp_path / "m", *TINY, "--updates", 1]
    return ["align", "--model", model]


def test_unequal_files_are_named_with_their_counts(attn, pair_command, tmp_path):
    data = Corpus(tmp_path, [("cat", "chat")] * 100)
    data.target.write_text("chat\n" * 99)
    result = attn.run(*pair_command, *data.flags, status=1)
    assert f"{data.source} has 100 lines but {data.target} has 99" in result.err
    data.target.write_text("chat\n" * 100 + "\n \n")
    attn.run(*pair_command, *data.flags)


SIX_LINES = b"red cat\n" * 6


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (SIX_LINES + b"caf\xe9\n", 7, "not valid UTF-8 (0xE9 at byte 4)"),
        (SIX_LINES + b"\xed\xa0\x80\n", 7, "not valid UTF-8"),
        (SIX_LINES + b"\xc0\xaf", 7, "not valid UTF-8"),
        (SIX_LINES + b"a\0b\n", 7, "NUL"),
        ("cat\n".encode("utf-16-le"), 1, "UTF-16 without a byte-order mark"),
        ("cat\ndog\n".encode("utf-16")[:-1], 2, "ends inside a character"),
        ("cat\n".encode("utf-16") + b"\x00\xd8a\0\n\0", 2, "surrogate"),
        ("cat\n".encode("utf-32"), 1, "UTF-32"),
        (gzip.compress(SIX_LINES)[:-4], 7, "cut short"),
        (gzip.compress(SIX_LINES) + b"junk", 7, "damaged"),
        (lzma.compress(SIX_LINES), 1, "xzcat"),
        (bz2.compress(SIX_LINES, 1), 1, "bzcat"),
        (bz2.compress(SIX_LINES, 9), 1, "bzcat"),
        (b"a".ljust(257, b"\0") + b"ustar\x0000", 1, "tar archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_text_is_refused_with_file_line_and_cause(attn, model, tmp_path, data, line, cause):
    path = tmp_path / "bad"
    path.write_bytes(data)
    for words in [
        ["train", "--model", tmp_path / "m", "--target", path],
        ["align", "--model", model, "--target", path],
        ["translate", "--model", model],
    ]:
        result = attn.run(*words, "--source", path, status=1)
        assert f"{path}, line {line}: " in result.err and cause in result.err
    assert len(result.lines) == line - 1  # What came before was translated.
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ("a\tb\nc\n", [], "line 2: 1 tab-separated column, but column 2 is needed"),
        ("a\tb\nc\td\te\n", [], "line 2: 3 tab-separated columns, but line 1 has 2"),
        ("a\tb\nc\td\te\n", ["--header"], "line 2: 3 tab-separated columns, but line 1 has 2"),
        ("Title\t\nen\tfr\n", ["--header"], "line 1: the header has no name for column 2"),
        ('a\t"b\nc"\n', ["--quoted"], "line 1: column 2 starts with a quotation mark"),
        ('"a" b\tc\n', ["--quoted"], "line 1: column 1 starts with a quotation mark"),
    ],
)
def test_a_doubtful_row_is_refused(attn, pair_command, rows, flags, message):
    result = attn.run(*pair_command, "--tsv", "-", *flags, input=rows, status=1)
    assert f"standard input, {message}" in result.err


@pytest.mark.parametrize(
    ("row", "flags", "cause"),
    [
        ("red cat,chat rouge", [], "CSV"),
        ('"red cat";"chat rouge"', ["--quoted"], "CSV"),
        ("en,fr", ["--header"], "CSV"),
        ('{"en": "red cat", "fr": "chat rouge"}', [], "JSON Lines"),
        ('<?xml version="1.0"?>', [], "TMX"),
        ("red cat, big ||| chat rouge", [], "'|||'"),
    ],
)
def test_another_kind_of_table_is_named(attn, pair_command, row, flags, cause):
    result = attn.run(*pair_command, "--tsv", "-", *flags, input=text_of([row] * 2), status=1)
    assert "line 1: no tab" in result.err and cause in result.err


def test_missing_and_empty_files(attn, tmp_path):
    words = ["train", "--model", tmp_path / "m", "--tsv"]
    assert "No such file" in attn.run(*words, tmp_path / "missing", status=1).err
    assert "Is a directory" in attn.run(*words, tmp_path, status=1).err
    assert "no pair has text" in attn.run(*words, "-", input="\n\n", status=1).err


def test_a_file_name_cannot_drive_the_terminal(attn, model):
    result = attn.run("translate", "--model", model, "--source", b"\033[2J\xc2\x9b\xff", status=1)
    assert r"cannot open \x1b[2J\xc2\x9b\xff: " in result.err
