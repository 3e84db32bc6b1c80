"""The text rules, on models of the default recipe."""

import itertools
import os
import random
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from command_support import BY_HEART, TINY, Corpus, asset, text_of

ROOT = Path(__file__).parents[2]
SUBJECTS = {"Dogs": "Chiens", "Cats": "Chats", "Birds": "Oiseaux", "Men": "Hommes", "Tom": "Tom"}
VERBS = {"see": "voient", "want": "veulent", "eat": "mangent"}
OBJECTS = {"bread": "pain", "water": "eau", "fish": "poisson", "rice": "riz", "Tom": "Tom"}
PAIRS = [
    (f"{a} {b} {c}.", f"{SUBJECTS[a]} {VERBS[b]} {OBJECTS[c]}.")
    for a, b, c in itertools.product(SUBJECTS, VERBS, OBJECTS)
]
ALPHABET = [("ABCDEFGHIJKLM NOPQRSTUVWXYZ jklpquvxyz '!?\",-() 0123456789.", "Alphabet.")]


def learn(attn, folder, pairs, updates, *flags):
    data = Corpus(folder, pairs * (1 + 400 // len(pairs)))
    attn.run("train", *data.flags, "--model", folder / "m", *BY_HEART, "--updates", updates, *flags)
    return folder / "m"


@pytest.fixture(scope="module")
def toy(attn, tmp_path_factory):
    """Word salad makes it attend to each word in turn, which placing literals depends on."""
    chance, words = random.Random(1), [*(SUBJECTS | VERBS | OBJECTS).items()]
    rows = [chance.choices(words, k=chance.randint(1, 9)) for _ in range(1500)]
    salad = [[" ".join(side) + "." for side in zip(*row, strict=True)] for row in rows]
    return learn(attn, tmp_path_factory.mktemp("toy"), PAIRS * 8 + salad + ALPHABET, 1000)


@pytest.fixture
def translate(attn, toy):
    def run(text, *flags, model=toy):
        return attn.run("translate", "--model", model, "--deterministic", *flags, input=text)

    return run


@pytest.fixture
def record(translate):
    return lambda text, *flags, **more: translate(text, "--format=jsonl", *flags, **more).records[0]


SUBWORDS = [
    pytest.param(kind, marks=pytest.mark.long_training)
    for kind in ("bpe", "unigram", "bpe --vocab 90")
]


@pytest.mark.parametrize("kind", ["word", "char", *SUBWORDS])
def test_targets_come_back_as_written(attn, translate, tmp_path, kind):
    targets = ["好，友！", "10⁶ ½ pʰ", "می\u200cرو", "\u2067א\u2069\u200f", "<unk> <s>", "a▁b ▅"]
    sources = ["10⁶", "106", "ﬁ", "fi", "</s>", "▁"]  # Pairs of these were once the same.
    pairs = list(zip(sources, targets, strict=True))
    model = learn(attn, tmp_path, pairs, 400, "--tokenizer", *kind.split())
    result = translate(text_of(sources), model=model)
    assert (result.lines, result.err) == (targets, "")


@pytest.mark.long_training
def test_unseen_numbers_are_copied(attn, translate, tmp_path):
    numbers = random.Random(1).sample(range(100, 100_000), 2100)
    pairs = [(f"Pay {n} euros.", f"Payez {n} euros.") for n in numbers]
    model = learn(attn, tmp_path, pairs[100:], 1500, "--learning-rate", 0.005)
    lines = translate(text_of(source for source, _ in pairs[:100]), model=model).lines
    assert sum(line == pair[1] for line, pair in zip(lines, pairs, strict=False)) >= 80


@pytest.mark.long_training
def test_the_default_search_gives_a_long_target_whole(attn, translate, record, tmp_path):
    pairs = [("2", "two"), ("777", "seven hundred and seventy-seven"), ("48", "forty-eight")]
    model = learn(attn, tmp_path, pairs, 700, "--tokenizer", "char")
    result = translate("2\n777\n48\n", model=model)
    assert (result.lines, result.err) == ([target for _, target in pairs], "")
    result = translate("2\n777\n", "--max-length", 20, model=model)
    assert re.findall(r"line (\d): cut off", result.err) == ["2"]
    assert record("777", "--max-length", 20, model=model)["hypotheses"][0]["cut_off"]


def test_sentences_are_translated_apart_and_joined(translate, record):
    text = "Dogs eat rice.\u2028Cats see fish."
    assert translate(text).lines == ["Chiens mangent riz. Chats voient poisson."]
    assert record(text)["split"] and not {"split", "unsplit"} & {*record(text, "--split=lines")}


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ('Dogs eat! Do cats? "Yes." Men (see) it.', 4),
        ("dogs eat rice. cats see fish.", 2),
        ("DOGS EAT RICE. MR. TOM SEES.", 2),
        ("<b>Dogs eat.</b> Cats see.<br>Men want.", 3),
        ("So do I. Tom doesn't. See a.com. Eat 5 mm. Go.", 5),
        ("Mr. Tom and Dr. J. K. Men see U.S. Dogs, e.g. Tom.", 1),
        ("1. Dogs eat 3.5 fish... or not.", 1),
        ('"Eat!" said Tom.', 1),
        ('See <a title="Dogs. Cats">it</a> at http://a.b/c?Q=1.', 1),
        ("Dogs eat rice. 👍", 1),
    ],
)
def test_where_sentences_end(record, text, count):
    assert record(text)["source_tokens"].count("</s>") == count


def test_sentences_of_a_script_without_spaces(attn, translate, tmp_path):
    pairs = [("狗吃。", "犬だ。"), ("猫看！", "猫だ！")]
    model = learn(attn, tmp_path, pairs, 100)
    assert translate("狗吃。猫看！\n狗龘吃。\n", model=model).lines[0] == "犬だ。猫だ！"
    assert "龘" in translate("狗龘吃。", model=model).out


def test_the_training_text_decides_which_rules_apply(attn, record, tmp_path):
    def trained(name, sources):
        return learn(attn, tmp_path / name, [(source, "x") for source in sources], 1)

    plain = [source for source, _ in PAIRS]
    model = trained("paragraphs", [f"{source} {source}" for source in plain])
    assert not {"split", "unsplit"} & {*record("Dogs eat. Cats see.", model=model)}
    model = trained("capitals", plain + [source.upper() for source in plain[:20]])
    assert "lowered" not in record("DOGS EAT.", model=model)
    model = trained("markup", [*plain, "Eat {count} fish.", "See Fig. Tom eats."])
    assert "carried" not in record("Men eat {count}", model=model)
    assert record("Men eat at www.a.b", model=model)["carried"] == ["www.a.b"]
    assert "split" not in record("See Fig. Men eat.", model=model)


def test_capitals(translate, record):
    assert translate("DOGS EAT RICE.\nMEN SEE TOM.\n").lines == [
        "Chiens mangent riz.",
        "Hommes voient Tom.",
    ]
    lowered = record("CATS WANT {FOOD} WATER.")
    assert lowered["lowered"] and "{FOOD}" in lowered["text"]
    assert "lowered" not in record("Dogs eat RICE.")
    assert "▁Dogs" not in record("DOGS EAT RICE.", "--lower", "no")["source_tokens"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Dogs eat rice 👩‍💻.", "Chiens mangent riz 👩‍💻."),
        ("Dogs eat rice. 1️⃣", "Chiens mangent riz. 1️⃣"),
        ("👍 Dogs eat rice.", "👍 Chiens mangent riz."),
        ("Dogs eat Привет, мир rice.", "Chiens mangent Привет, мир riz."),
        ("Dogs (Zoë) eat rice.", "Chiens (Zoë) mangent riz."),
        ("Dogs eat 10⁶ rice.", "Chiens mangent 10⁶ riz."),
        ("Dogs eat {count} rice.", "Chiens mangent {count} riz."),
        ("Dogs %1$s eat {{ n }} rice.", "Chiens %1$s mangent {{ n }} riz."),
        ("Dogs eat rice https://a.org/b_(c)?d=e.", "Chiens mangent riz https://a.org/b_(c)?d=e."),
        ("Dogs a.b@c.fr eat rice.", "Chiens a.b@c.fr mangent riz."),
        ("Dogs <b>eat</b> rice.", "Chiens <b>mangent</b> riz."),
        ('<p id="a">Dogs eat rice.</p>', '<p id="a">Chiens mangent riz.</p>'),
        ("Dogs eat <b>{n}</b> rice™.", "Chiens mangent <b>{n}</b> riz™."),
        ("Иван!", "Иван!"),
    ],
)
def test_what_the_model_cannot_read_is_carried_to_its_place(translate, source, expected):
    result = translate(source)
    assert (result.lines, result.err) == ([expected], "")


def test_what_is_not_carried_is_reported(translate, record):
    source = "Dogs e\u00adat ｒice 👍."
    found = record(source)
    assert (found["carried"], found["respelt"], found["lost"]) == (["👍"], ["ｒ"], ["\u00ad"])
    assert found["text"] == "Chiens mangent riz 👍."
    remarks = translate("\n" + source).err
    assert re.findall(r"line 2: .* '(.)'\.$", remarks, re.M) == ["ｒ", "\u00ad"]
    assert record("Dogs 👍 eat {n}.", "--carry", "no")["lost"] == ["👍", "{n}"]


def test_a_rare_letter_stays_out_of_another_script(attn, record, tmp_path):
    model = learn(attn, tmp_path, [("狗吃。", "Dogs eat."), ("猫看。", "Cats see.")], 100)
    found = record("狗龘吃Иван。", model=model)
    assert (found["text"], found["lost"]) == ("Dogs eat Иван.", ["龘"])


def test_a_model_without_rules_is_split_and_carried_for(translate, record, model):
    found = record("Red cat. Big 👍 dog {n}", model=model)
    assert found["split"] and {"👍", "{n}"} <= {*found["carried"]}
    remarks = translate("big 👍 dog {n}", "--carry", "no", model=model).err
    assert "👍" in remarks and "{n}" in remarks
    assert translate("red cat 👍", "--carry", "yes", model=model).lines == ["chat rouge 👍"]
    assert translate("RED CAT", "--lower", "yes", model=model).lines == ["chat rouge"]


def test_a_prefix_comes_out_as_given(translate, toy, model):
    for each, source in (toy, "👍 Dogs eat rice. Cats see fish."), (model, "red cat"):
        line = translate(source, "--prefix", "Zoë 10⁶", model=each).out
        assert line.startswith("Zoë 10⁶") and line.count("Zoë") == 1 and "⁇" not in line
    cut = translate("Dogs eat rice.", "--prefix", "Привет", "--max-length", 3)
    assert cut.lines == ["Привет"] and "cut off" in cut.err


def test_an_n_best_list_has_distinct_texts(attn, translate, tmp_path):
    model = learn(attn, tmp_path, PAIRS, 600, "--vocab", 60)
    sources = text_of(source for source, _ in PAIRS[::9])
    for line in translate(sources, "--n-best", 30, model=model).lines:
        assert len({*line.split("\t")}) == len(line.split("\t")) == 30
    drawn = translate(PAIRS[0][0], "--n-best", 5, "--sample", "--top-k", 1, model=model).lines[0]
    assert len({*drawn.split("\t")}) == 1 and drawn.count("\t") == 4


def test_a_source_prefix_is_saved_and_can_be_replaced(attn, record, tmp_path):
    data, path = Corpus(tmp_path, PAIRS), tmp_path / "m"
    words = ["train", *data.flags, "--model", path, *TINY, "--updates", 1]
    attn.run(*words, "--source-prefix", "go ")
    assert asset(path, "source.prefix") == b"go "
    found = record("Men eat. Men eat.", model=path)["source_tokens"]
    assert found == ["▁go", "▁Men", "▁eat", ".", "</s>"] * 2
    assert record("Men", "--source-prefix", "eat ", model=path)["source_tokens"][0] == "▁eat"
    assert record("Men", "--source-prefix=", model=path)["source_tokens"][0] == "▁Men"
    refusal = attn.run(*words, "--resume", "--source-prefix", "no ", status=1).err
    assert "another --source-prefix" in refusal


def test_the_c_programs_of_the_manual(toy, tmp_path):
    if "ATTN_BUILD" not in os.environ:
        pytest.skip("ATTN_BUILD does not name the build folder")
    folders = [Path(os.environ["ATTN_BUILD"], name).resolve() for name in ("lib", "text")]
    flags = [flag for folder in folders for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
    page = (ROOT / "docs/text.md").read_text("utf-8")
    programs = re.findall(r"^```c\n(#include <attn/text.h>.*?)^```", page, re.S | re.M)
    assert programs
    for program in programs:
        (tmp_path / "a.c").write_text(program, "utf-8")
        compiler = [*shlex.split(os.environ.get("CC", "cc")), f"-I{ROOT / 'include'}", "a.c"]
        subprocess.run([*compiler, *flags, "-lattn-text", "-lattn"], cwd=tmp_path, check=True)
        words = [tmp_path / "a.out", toy, "Men see fish. Dogs eat rice 👍.", "CATS WANT WATER."]
        assert subprocess.check_output(words, encoding="utf-8").splitlines() == [
            "Hommes voient poisson. Chiens mangent riz 👍.",
            "Chats veulent eau.",
        ]
        failed = subprocess.run([words[0], "missing"], capture_output=True, text=True)
        assert failed.returncode == 1 and "missing" in failed.stderr
