"""Literals through t5-small, which copies its stand-ins and its unknown tokens."""

import pytest

import attn

FRENCH = {"source_prefix": "translate English to French: ", "beam": 1}


@pytest.fixture(scope="module")
def model(download):
    return attn.Model.load(download("google-t5/t5-small"), precision="int8")


@pytest.mark.parametrize(
    ("source", "part"),
    [
        ("The file %(filename)s is open.", "fichier %(filename)s est"),
        ("You have {count} new messages.", "avez {count} nouveaux messages"),
        ("The <body> element is empty.", "élément <body> est"),
        (r"The data is in C:\Users\me\data.txt.", r" C:\Users\me\data.txt."),
        ("Type `red  cat` to begin.", " `red  cat` pour"),
        ("Read [the guide](http://a.b/red) first.", "guide](http://a.b/red)"),
        ("Move the <i>red</i> <b>box</b>.", "<b>boîte</b> <i>rouge</i>"),
        ("Privacy &amp; security", "&amp; sécurité"),
        ("It weighs 5&nbsp;kg.", "5&nbsp;kg"),
        ("Mr. Muñoz is here.", "Muñoz"),
    ],
)
def test_a_literal_takes_its_place(model, source, part):
    assert part in model.translate([source], **FRENCH)[0].text


def test_arguments_keep_their_order_where_words_do_not(model):
    text = model.translate(["%s's profile on %d"], **FRENCH)[0].text
    assert text.count("%") == 2 and text.index("%s") < text.index("%d")


@pytest.mark.parametrize(
    "start", ["Mr. Muñoz said", "The user %s said", "<p>He said", "The <b>%s</b> team said"]
)
def test_a_sentence_with_a_literal_streams(model, start):
    source = f"{start} that the new bridge over the river would be finished before the winter."
    parts = list(model.stream(source, **FRENCH))
    assert len(parts) >= 10
    assert "".join(parts) == model.translate([source], **FRENCH)[0].text
