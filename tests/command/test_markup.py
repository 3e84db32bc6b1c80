"""What counts as markup, and that it comes out whole whatever the model writes."""

import json
import random
import re

import pytest
from command_support import text_of
from folders import write_marian

FIELDS = r"""
    %s %d %5.2f %-10s %lld %zu %@ %1$s %(name)s %<n>d %{name} %#@files@ %1 %L1 %PATH% %count
    %Y-%m-%d {} {0} {name!r:>10} {{name}} ${name} #{name} $HOME $1 $@ $(date) $name$ $env:Path
    :name @maria \(name) [[name]] <%=name%>
"""
TAGS = r"<body> <file-name> <br/> <!--Note--> <?php?> &amp; &#39; &#x27; &nbsp; \n"
CODE = "--dry-run --level=3 -v max_size __init__ std::vector os.path.join print() get_name(id)"
PLACES = r"""
    /etc/hosts ~/.ssh/id_rsa ../a/b.c src/main lib/a.so.1 C:\Users\me\data.txt \\host\share
    %APPDATA%\a\b.ini $HOME/bin /users/{id}/posts README.md *.txt .gitignore a.b@c.fr
    https://a.org/b_(c)?d=e&f git+ssh://a.b/c example.de/a www.a.b
"""
SPACED = [
    "`git  commit -m 'A. B'`",
    "``a ` b``",
    "<code>x = a < b</code>",
    "{% if user %}",
    "{ $name }",
    "{n, plural, one {# file} other {# files}}",
    "<input disabled>",
    '<img alt="a > b. C" src=x>',
    r"C:\Program Files (x86)\My App\a.exe",
]
LITERALS = [*FIELDS.split(), *TAGS.split(), *CODE.split(), *PLACES.split(), *SPACED]
PROSE = """
    and/or km/h he/she/they 1/2/2020 24/7 50% 5%-10% $5.99 $20 US$3 R&D AT&T; file(s) U.S.A. D.C.
    e.g. 3.5 12:30 a<b 2*3*4 well-known --- (a) [sic] [1][2] A-1 ...and
"""


def roomy_marian(folder):
    """Its positions are computed, so it can have any number."""
    path = write_marian(folder, tags=()) / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"max_position_embeddings": 1024}))
    return folder


@pytest.fixture(scope="module")
def records(attn, tmp_path_factory):
    """Its weights are random, so that no literal owes anything to the model."""
    folder = roomy_marian(tmp_path_factory.mktemp("marian"))

    def run(lines, *flags):
        words = "--model", folder, "--format=jsonl", "--beam", 1, "--max-length", 12, *flags
        return attn.run("translate", *words, input=text_of(lines)).records

    return run


@pytest.mark.parametrize("frame", ["big {} cat", "the cat sees {}.", "the dog ({}), the cat"])
def test_each_kind_comes_out_as_it_went_in(records, frame):
    found = records(frame.format(literal) for literal in LITERALS)
    wrong = {
        literal: record["carried"]
        for literal, record in zip(LITERALS, found, strict=True)
        if literal not in record["text"] or not any(literal in each for each in record["carried"])
    }
    assert wrong == {}


def test_prose_is_no_markup(records):
    words = [*PROSE.split(), "$5 million", "a<b and c>d", "5 % of", "red - big"]
    lines = [f"big {word} cat" for word in words]
    for word, record, plain in zip(
        words, records(lines), records(lines, "--carry", "no"), strict=True
    ):
        assert record["source_tokens"] == plain["source_tokens"], word


def test_a_price_is_told_from_an_argument(records):
    arguments = {
        "the cat sees $5": [],
        "the cat costs $2 or $3": [],
        "the dog pays $4, the cat $12": [],
        "the cat sees $2": ["$2"],
        "the cat pays $1 and $5": ["$1", "$5"],
        "$4 sees $5": ["$4", "$5"],
    }
    plain = records(arguments, "--carry", "no")
    for line, record, unruled in zip(arguments, records(arguments), plain, strict=True):
        if arguments[line]:
            assert sorted(record["carried"]) == arguments[line]
        else:
            assert record["source_tokens"] == unruled["source_tokens"], line


@pytest.mark.parametrize(
    ("source", "ends"),
    [
        ("the [big cat](http://a.b/c_(d)) sees", ["[", "](http://a.b/c_(d))"]),
        ("the ![big cat](a.png) sees", ["![", "](a.png)"]),
        ("the [big cat][dog] sees", ["[", "][dog]"]),
        ("the **big cat** sees", ["**", "**"]),
        ("the [b]big cat[/b] sees", ["[b]", "[/b]"]),
    ],
)
def test_a_link_is_translated_but_for_its_target(records, source, ends):
    (record,) = records([source])
    assert record["carried"] == ends
    assert "big▁cat" in "".join(record["source_tokens"])


def random_markup(chance, depth=0):
    parts = []
    for _ in range(chance.randint(1, 4)):
        if depth < 3 and chance.random() < 0.35:
            name = f"t{chance.randrange(10**6)}"
            parts.append(f"<{name}>{random_markup(chance, depth + 1)}</{name}>")
        else:
            parts.append(chance.choice(["red", "cat", "big dog", "sees", "%s", "%d", "{name}"]))
    return " ".join(parts)


def nested_tags(text):
    """Fails if any cross."""
    found, within = [], []
    for closes, name in re.findall(r"<(/?)(t\d+)>", text):
        if closes:
            assert within and within.pop() == name, text
            found.append(name)
        else:
            within.append(name)
    assert not within, text
    return sorted(found)


def test_tags_nest_and_arguments_keep_their_order(records):
    chance = random.Random(1)
    sources = [random_markup(chance) for _ in range(300)]
    for source, record in zip(sources, records(sources), strict=True):
        text = record["text"]
        assert nested_tags(text) == nested_tags(source), (source, text)
        assert re.findall("%[sd]", text) == re.findall("%[sd]", source), (source, text)
        assert text.count("{name}") == source.count("{name}"), (source, text)
