"""Where a text is cut, and what comes back between its parts."""

import json
import random
import resource

import pytest
from command_support import TINY, Corpus, text_of
from test_markup import roomy_marian

WHOLE = [
    "Sie kommt am 9. Oktober nach Bonn.",
    "Der Umbau kostet 3 Mio. Euro, inkl. Steuern, z.B. Die Maut.",
    "Im 19. Jahrhundert herrschte Wilhelm II. Kaiser war er bis zum 9. 11. 1918.",
    "Wir wohnen in der Hauptstr. 12 bei Fa. Meier.",
    "Han kom den 17. Mai til tzv. Oslo.",
    "Il a vu M. Le Pen et Mme. Dupont en janv. 2020.",
    "La Dra. Ruiz vive en la Avda. Mayor.",
    "Il dott. Rossi e l'avv. Bianchi sono qui.",
    "Cat стоит 5 тыс. Euro на ул. Cat.",
    "See [the cat. The dog](a) and **the cat. The dog.**",
    "See Fig. 3 and No. 5 of the Dept. Handbook by J. R. Smith.",
]
TWO = [
    "Sie kommt heute. Er bleibt hier.",
    "Das Spiel endete 3 zu 1. Die Fans jubelten.",
    "Es war im Jahr 1990. Berlin feierte.",
    "The dog was 9. Cats live longer.",
    "The dog saw the cat. Birds flew away.",
    "He lives in the U.S. The others do not.",
    "Red cat. Big dog.",
    "It is late. - Go home.",
    "<li>Red cats</li><li>Big dogs</li>",
    "Open `a. B` now. %s is next.",
]


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    return roomy_marian(tmp_path_factory.mktemp("marian"))


@pytest.fixture
def records(attn, model):
    def run(texts, *flags, model=model, status=0):
        lines = text_of(json.dumps({"text": text}) for text in texts)
        words = "--model", model, "--jsonl", "-", "--field", "text", "--format=jsonl", "--beam", 1
        return attn.run("translate", *words, *flags, input=lines, status=status).records

    return run


def test_ordinals_and_abbreviations_end_no_sentence(records, marian):
    found = records(WHOLE + TWO, "--max-length", 1, model=marian)
    counts = [record["source_tokens"].count("</s>") for record in found]
    assert dict(zip(WHOLE + TWO, counts, strict=True)) == {
        **dict.fromkeys(WHOLE, 1),
        **dict.fromkeys(TWO, 2),
    }


def test_line_breaks_come_back(records):
    cat, dog = "chat rouge", "chien grand"
    expected = {
        "red cat\n\nbig dog": f"{cat}\n\n{dog}",
        "\ufeff\n red cat\r\n \r\n\r\n\tbig dog\r\n": f"{cat}\r\n \r\n\r\n\t{dog}",
        "red\ncat": cat,
        "red cat\n-----\nbig dog": f"{cat}\n-----\n{dog}",
        "red cat\n```sh\nred cat\n\n  Big. Dog\n```\nbig dog": (
            f"{cat}\n```sh\nred cat\n\n  Big. Dog\n```\n{dog}"
        ),
        "<ul>\n <li>red cat</li><li>big dog</li>\n</ul>": (
            f"<ul>\n <li>{cat}</li><li>{dog}</li>\n</ul>"
        ),
    }
    assert [record["text"] for record in records(expected)] == [*expected.values()]


def test_a_lone_line_break_ends_a_sentence_where_a_space_would(records, marian):
    texts = ["red cat.\nbig dog.", "Red Mr.\nCat"]
    two, one = (record["text"] for record in records(texts, "--max-length", 2, model=marian))
    assert (two.count("\n"), one.count("\n")) == (1, 0)


def test_a_model_of_paragraphs_gets_them_one_by_one(attn, records, tmp_path):
    data, path = Corpus(tmp_path, [("Red cat. Big dog.", "x")] * 20), tmp_path / "m"
    attn.run("train", *data.flags, "--model", path, *TINY, "--updates", 1)
    (record,) = records(["Red cat. Big\ndog.\nRed cat.\n\nBig dog. Red cat."], model=path)
    assert record["source_tokens"].count("</s>") == 3 and record["text"].count("\n") == 3


def test_a_line_with_no_letter_comes_back(records, model, marian):
    texts = ["-", "...", "12:30", "1,000.5 - 3 %", "* * *", "{0} / 100"]
    for each in model, marian:
        assert [record["text"] for record in records(texts, model=each)] == texts


def test_windows_hide_no_break_and_add_none(records, marian):
    """The text is many times what is looked at in one go."""
    chance = random.Random(1)
    words = ["cat", "dog", "Mr. Cat", "é" * 30, "`A. B`", '<a b="' + "C. D" * 150 + '"/>']
    sentences = [f"Big {' '.join(chance.choices(words, k=4))} cat." for _ in range(300)]
    (record,) = records(["\n".join(sentences)], "--max-length", 1, model=marian)
    assert record["source_tokens"].count("</s>") == len(sentences)
    assert record["text"].count("\n") == len(sentences) - 1


@pytest.mark.parametrize("unit", ["-\n", "```\n", "{a}. ", "<p>1</p>"])
def test_cutting_takes_linear_time(records, unit):
    def seconds(count):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        assert records([unit * count])[0]["text"] == (unit * count).strip()
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before

    assert seconds(8000) < 24 * seconds(1000) + 0.2
