"""attn align --reverse-model"""

import resource

import pytest
from command_support import QUICK, TINY, Corpus
from folders import write_marian, write_t5


@pytest.fixture(scope="module")
def reverse(attn, lessons, tmp_path_factory):
    path = tmp_path_factory.mktemp("reverse") / "model"
    exchanged = "--source", lessons.target, "--target", lessons.source
    attn.run("train", *exchanged, "--model", path, *QUICK, "--schedule-epochs", 6)
    return path


@pytest.fixture
def align(attn, model, reverse):
    def run(pairs, *options, models=(model, reverse), **keywords):
        rows = "".join(f"{source}\t{target}\n" for source, target in pairs)
        flags = "--model", models[0], "--reverse-model", models[1], "--tsv", "-", *options
        return attn.run("align", *flags, input=rows, **keywords)

    return run


def links_of(line):
    return {tuple(map(int, link.split("-"))) for link in line.split()}


def test_the_evidence_outweighs_the_diagonal(align, unseen):
    """The models are weak, and differ by processor, so a few pairs may have a wrong link."""
    wrong = 0
    for line, (source, _) in zip(align(unseen).lines, unseen, strict=True):
        count = len(source.split())
        wrong += len(links_of(line) ^ {(count - 1 - j, j) for j in range(count)})
    assert wrong <= 2


def test_exchanging_the_sides_exchanges_the_links(align, model, reverse, unseen):
    pairs = [(f"{source} catdog", f"thé {target} vert") for source, target in unseen]
    back = align([pair[::-1] for pair in pairs], models=(reverse, model)).lines
    assert [{link[::-1] for link in links_of(line)} for line in back] == [
        links_of(line) for line in align(pairs).lines
    ]


def test_unknown_names_are_linked_by_their_spelling(align):
    pairs = [("Kwij Xyzzy", "XYZZY Kwij"), ("Kwij Xyzzy", "Kwij XYZZY")]
    crossed, straight = map(links_of, align(pairs).lines)
    assert crossed and crossed <= {(1, 0), (0, 1)}
    assert straight and straight <= {(0, 0), (1, 1)}


def test_a_threshold_keeps_the_surer_links(align, unseen):
    pairs = [(f"{source} {source}", target) for source, target in unseen]
    sure, every = (
        {(i, link) for i, line in enumerate(align(pairs, *flags).lines) for link in line.split()}
        for flags in (["--threshold", 0.9], [])
    )
    assert set() < sure < every


def test_a_blank_or_overlong_pair_has_no_links(align):
    pairs = [("", "chat"), ("cat", "chat"), ("cat", " "), ("cat " * 5000, "chat")]
    assert align(pairs, status=1).lines == ["", "0-0", "", ""]


def test_a_prefix_and_a_language_code_get_no_links(align, tmp_path_factory):
    marian, t5 = (write(tmp_path_factory.mktemp("folder")) for write in (write_marian, write_t5))
    (line,) = align([(">>fra<< cat", ">>fra<< cat")], models=(marian, t5)).lines
    assert {source for source, _ in links_of(line)} == {1}
    (line,) = align([("cat", "cat")], "--source-prefix", "big dog ", models=(t5, marian)).lines
    assert line == "0-0"


def test_a_model_that_is_no_reverse_is_refused(attn, align, model, unseen, tmp_path):
    assert "the same way" in align(unseen, models=(model, model), status=1).err
    blind, flags = tmp_path / "blind", Corpus(tmp_path, unseen).flags
    attn.run("train", *flags, "--model", blind, *TINY, "--updates", 1, "--attention", "none")
    assert "reverse model has no attention" in align(unseen, models=(model, blind), status=1).err


def test_a_long_pair_takes_quadratic_time(align):
    def seconds(count):
        names = " ".join(f"Q{i * 7919 % 1000:03}" for i in range(count))
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        assert links_of(align([(names, names)]).out)
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before

    assert seconds(320) < 24 * seconds(80)
