"""The whole model's table: the `attn` command against baseline.py, on the same weights."""

import argparse
import itertools
import random
import string
import sys
import tempfile
from pathlib import Path

from command import ATTN, Run, run, training_speeds
from table import heading, row

BASELINE = Path(__file__).with_name("baseline.py")
UPDATES = 100
LEAST_AGREEMENT = 0.99
# Name, beam, batch, and the stride through the test set.
SEARCHES = [
    ("Beam 5, batches of 32", 5, 32, 1),
    ("Beam 5, one sentence at a time", 5, 1, 3),
    ("Greedy, one sentence at a time", 1, 1, 2),
]


def generate_corpus(folder: Path) -> None:
    """A word-for-word cipher with Multi30k's sizes and file names."""
    draw = random.Random(1)
    words = [
        ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 7))) for _ in range(2)]
        for _ in range(6000)
    ]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for part, count in ("train", 29000), ("test2016", 1000):
        pairs = [draw.choices(words, cum_weights=zipf, k=draw.randint(5, 19)) for _ in range(count)]
        for side, language in enumerate(("en", "fr")):
            lines = (" ".join(word[side] for word in pair) + "\n" for pair in pairs)
            (folder / f"{part}.{language}").write_text("".join(lines))


def train(corpus: Path, model: Path, threads: int, updates: int) -> Run:
    text = "--source", corpus / "train.en", "--target", corpus / "train.fr"
    limits = "--updates", updates, "--threads", threads, "--overwrite"
    return run(ATTN, "train", "--preset", "small", "--model", model, *text, *limits)


def speed_of(baseline: Run) -> float:
    return float(baseline.log.split()[-1])


def report(job: str, pytorch: list[float], libattn: list[float]) -> None:
    row(job, f"{max(pytorch):,.0f}", f"{max(libattn):,.0f}", f"{max(libattn) / max(pytorch):.2f}")


def compare(corpus: Path, model: Path, scratch: Path, options: argparse.Namespace) -> None:
    baseline = sys.executable, BASELINE, model, options.threads
    rule = "--stopping", "beam_ended"  # The baseline's.
    command = ATTN, "translate", "--model", model, "--threads", options.threads, *rule
    theirs, ours = [], []
    for _ in range(options.rounds):
        text = corpus / "train.en", corpus / "train.fr"
        theirs.append(speed_of(run(*baseline, "train", *text, UPDATES)))
        ours += training_speeds(train(corpus, scratch / "timed", options.threads, UPDATES).log)
    report("Training, target tokens/s", theirs, ours)

    test = (corpus / "test2016.en").read_text("utf-8").splitlines(keepends=True)
    for name, beam, batch, stride in SEARCHES:
        lines, theirs, ours = test[::stride], [], []
        for _ in range(options.rounds):
            expected = run(*baseline, "translate", beam, batch, text="".join(lines))
            got = run(*command, "--beam", beam, "--batch", batch, text="".join(lines))
            same = sum(a == b for a, b in zip(expected.lines, got.lines, strict=True))
            if same < LEAST_AGREEMENT * len(lines):
                raise SystemExit(f"{name}: only {same} of {len(lines)} translations agree")
            theirs.append(speed_of(expected))
            ours.append(len(lines) / got.seconds)
        report(f"{name}, sentences/s", theirs, ours)

    slow, fast = (
        min((run(*start, text=test[0]) for _ in range(options.rounds)), key=lambda r: r.seconds)
        for start in ((*baseline, "translate", 5, 1), command)
    )
    cells = (f"{start.seconds:.2f} s, {start.megabytes:.0f} MB" for start in (slow, fast))
    row("Start, load, translate one line", *cells, f"{slow.seconds / fast.seconds:.1f}")


def whole_model(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        corpus = options.data / "multi30k" if options.data else scratch
        if not options.data:
            generate_corpus(corpus)
        model = options.model or scratch / "model"
        if not options.model:
            train(corpus, model, options.threads, 450)
        title = "Multi30k" if options.data else "a generated corpus"
        heading(f"The whole model, on {title}", "Job", "PyTorch", "libattn", "Ratio")
        compare(corpus, model, scratch, options)
