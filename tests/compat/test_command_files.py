"""What the command of 1.0 wrote serves the new command and package as it served the old."""

import json
import random
import shutil

import pytest

WORDS = {"red": "rouge", "Cat": "Chat", "tea": "thé", "water": "水", "runs": "court", "42": "42"}
SIZES = ["--embedding-dim", 24, "--encoder-dim", 24, "--batch", 16, "--learning-rate", 0.02]
REPEATABLE = ["--threads", 1, "--deterministic"]
RECIPES = {
    "default": ["--min-updates", 150, "--warmup", 10, "--schedule-epochs", 6],
    "small": ["--preset", "small"],
    "paper": ["--preset", "paper", "--decoder-dim", 24, "--attention-dim", 24, "--readout-dim", 24],
}
# 1.0's models keep 1.0's text rules: no splitting, lowering or carrying over.
LINES = ["red Cat runs", "", "tea water. Cat runs.", "RED CAT", "42 ｒｅｄ 10⁶", "tea 👍 {count}"]
TEXT = "".join(f"{line}\n" for line in LINES)


@pytest.fixture(scope="module")
def text_flags(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("text"), random.Random(1)
    for name, count in ("train", 400), ("valid", 20):
        rows = [chance.sample(list(WORDS), chance.randint(2, 5)) for _ in range(count)]
        lines = [f"{' '.join(row)}\t{' '.join(map(WORDS.get, row[::-1]))}\n" for row in rows]
        (folder / name).write_text("".join(lines), "utf-8")
    return ["--tsv", folder / "train", "--valid-tsv", folder / "valid"]


@pytest.fixture(scope="module", params=RECIPES)
def recipe(request):
    return request.param


@pytest.fixture(scope="module")
def train(recipe, text_flags):
    flags = [*text_flags, *RECIPES[recipe], *SIZES, *REPEATABLE]
    return lambda version, model, *more: version.attn("train", "--model", model, *flags, *more)


@pytest.fixture(scope="module")
def model(old, train, tmp_path_factory):
    """Stopped inside its fifth epoch."""
    path = tmp_path_factory.mktemp("released") / "model"
    train(old, path, "--updates", 110)
    return path


def floats(path):
    """The weights and the optimizer's state, read without libattn."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    entries = json.loads(data[8:start]).items()
    spans = {name: entry["data_offsets"] for name, entry in entries if entry.get("dtype") == "F32"}
    assert spans
    return {name: data[start + first : start + end] for name, (first, end) in spans.items()}


def within(released, found):
    """Whether a JSON value is the released one, but for added members."""
    if isinstance(released, dict):
        return all(name in found and within(released[name], found[name]) for name in released)
    if isinstance(released, list):
        return len(released) == len(found) and all(map(within, released, found))
    return released == found


def assert_same_output(old, new, *arguments, text):
    assert new.attn(*arguments, input=text) == old.attn(*arguments, input=text)
    outputs = [version.attn(*arguments, "--format", "jsonl", input=text) for version in (old, new)]
    for released, found in zip(*(output.splitlines() for output in outputs), strict=True):
        assert within(json.loads(released), json.loads(found)), f"{released}\n{found}"


@pytest.mark.parametrize("search", [["--beam", 1], ["--stopping", "beam_ended"], ["--sample"]])
def test_translations(old, new, model, search):
    assert_same_output(old, new, "translate", "--model", model, *search, *REPEATABLE, text=TEXT)


def test_alignments(old, new, model):
    text = "red Cat runs\tcourt Chat rouge\n\t\ntea  water\t水 thé\n"
    assert_same_output(old, new, "align", "--model", model, "--tsv", "-", *REPEATABLE, text=text)


def test_description(old, new, model):
    for flags in [], ["--parameters"]:
        released, found = (version.attn("info", *flags, model) for version in (old, new))
        assert set(released.splitlines()) <= set(found.splitlines())


def test_text_in_python(old, new, model):
    program = """if True:
        import sys, attn
        attn.set_gemm_mode("deterministic")
        model, lines = attn.Model.load(sys.argv[1]), sys.argv[2:]
        print([model.tokenize(line, side) for line in lines for side in ("source", "target")])
        for h in model.translate(lines, stopping="beam_ended") + model.score(lines, lines):
            print(h.text, h.pieces, h.source_pieces, h.score, h.cut_off, h.tokens, h.weights)
    """
    assert new.python("-c", program, model, *LINES) == old.python("-c", program, model, *LINES)


def test_checkpoint_resumes(old, new, model, train, tmp_path):
    for name, version in ("old", old), ("new", new):
        shutil.copytree(model.parent, tmp_path / name)
        train(version, tmp_path / name / "model", "--resume", "--updates", 140)
    released, found = (floats(tmp_path / name / "model.checkpoint") for name in ("old", "new"))
    assert found == released != floats(model.with_suffix(".checkpoint"))


@pytest.mark.parametrize("recipe", ["small", "paper"], indirect=True)
def test_fixed_presets_train_as_before(new, model, train, tmp_path):
    train(new, tmp_path / "model", "--updates", 110)
    assert floats(tmp_path / "model.checkpoint") == floats(model.with_suffix(".checkpoint"))
