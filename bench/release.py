"""Prints this build's speed beside an earlier release's, and what fewer bits add to it.

CHECKOUT is that release's tree, built in its folder build/. DATA holds multi30k/, and MODEL is the
default recipe's on that. With --reverse-model, aligning is compared instead: DATA holds hansards/,
and the two models are those that `bench/run alignments` trains.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import layers
from alignments import TUNING, alignment_error, parsed
from command import ATTN, BUILD, run, training_speeds
from contest import Contender, Contest
from experiments import bleu, lines_of
from table import heading, milliseconds, row

UPDATES = 40
Command = tuple[object, ...]


def compare_layers(options: argparse.Namespace) -> None:
    """The release's own Python package calls both libraries."""
    sys.path.insert(0, str(options.checkout / "bindings" / "python"))
    builds = {"Release": options.checkout / "build", "Now": BUILD}
    contenders = {
        name: Contender(
            "libattn",
            options.threads,
            environment=(("ATTN_LIBRARY", str(build / "lib" / "libattn.so.1")),),
        )
        for name, build in builds.items()
    }
    heading("Layers, in ms", "Workload", *builds, "Ratio")
    with Contest(contenders) as contest:
        for name in layers.MAIN + layers.ODD + layers.BACKWARD + layers.PRODUCTS:
            before, now = contest.run(name, options.rounds).seconds.values()
            row(f"`{name}`", milliseconds(before), milliseconds(now), f"{before / now:.2f}")


def best_speeds(
    options: argparse.Namespace,
    job: str,
    commands: dict[str, Command],
    measure: Callable[[Command], float],
) -> None:
    """The first command is the one to beat."""
    rounds = [[measure(each) for each in commands.values()] for _ in range(options.rounds)]
    best = [max(speeds) for speeds in zip(*rounds, strict=True)]
    for name, speed in zip(commands, best, strict=True):
        row(job, name, f"{speed:,.0f}", f"{speed / best[0]:.2f}")


def commands_of(options: argparse.Namespace, verb: str, *precisions: str) -> dict[str, Command]:
    commands: dict[str, Command] = {
        "release": (options.checkout / "build" / "tools" / "attn", verb)
    }
    return commands | {name: (ATTN, verb, "--precision", name) for name in precisions}


def compare_training(options: argparse.Namespace) -> None:
    corpus = options.data / "multi30k"
    heading("Training --preset small", "Job", "Build", "Target tokens/s", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        arguments = (
            *(
                "--preset",
                "small",
                "--source",
                corpus / "train.en",
                "--target",
                corpus / "train.fr",
            ),
            *("--model", Path(scratch) / "model", "--overwrite", "--holdout", 50),
            *("--updates", UPDATES, "--threads", options.threads),
        )
        commands = commands_of(options, "train", "float32", "bfloat16")
        best_speeds(
            options,
            f"{UPDATES} updates",
            commands,
            lambda words: training_speeds(run(*words, *arguments).log)[0],
        )


def compare_translating(options: argparse.Namespace) -> None:
    """Start-up counts."""
    text = (options.data / "multi30k" / "test2016.en").read_text("utf-8")
    references = lines_of(options.data / "multi30k" / "test2016.fr")
    commands = commands_of(options, "translate", "float32", "bfloat16", "int8")
    found: dict[Command, list[str]] = {}
    heading("Translating test2016 with a beam of 5", "Job", "Build", "Sentences/s", "Ratio")
    for job, batch in ("Batches of 32", 32), ("One at a time", 1):

        def measure(words: Command, batch: int = batch) -> float:
            done = run(
                *words,
                "--model",
                options.model,
                "--batch",
                batch,
                "--threads",
                options.threads,
                text=text,
            )
            found[words] = done.lines
            return len(done.lines) / done.seconds

        best_speeds(options, job, commands, measure)
    heading("Its quality", "Build", "Lowercased BLEU")
    for name, words in commands.items():
        row(name, f"{bleu(found[words], references, lowercase=True):.2f}")


def compare_aligning(options: argparse.Namespace) -> None:
    text = options.data / "hansards" / "test"
    arguments = "--model", options.model, "--reverse-model", options.reverse_model
    sides = "--source", text.with_suffix(".en"), "--target", text.with_suffix(".fr")
    commands = commands_of(options, "align", "float32", "int8")
    commands["release, int8"] = (*commands["release"], "--precision", "int8")
    found: dict[Command, list[str]] = {}

    def measure(words: Command) -> float:
        done = run(*words, *arguments, *sides, "--threads", options.threads)
        found[words] = done.lines
        return len(done.lines) / done.seconds

    heading("Aligning the Hansards", "Job", "Build", "Pairs/s", "Ratio")
    best_speeds(options, "Both ways", commands, measure)
    heading("Its quality", "Build", "Error rate on the test pairs")
    gold = lines_of(text.with_suffix(".align"))[TUNING:]
    for name, words in commands.items():
        row(name, f"{alignment_error(parsed(found[words][TUNING:]), gold):.2%}")


def main() -> None:
    parts = {
        "layers": compare_layers,
        "training": compare_training,
        "translating": compare_translating,
    }
    parser = argparse.ArgumentParser("bench/run release", description=__doc__)
    for name in "checkout", "data", "model":
        parser.add_argument(name, type=Path, metavar=name.upper())
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3, help="the best round counts")
    parser.add_argument("--reverse-model", type=Path)
    options = parser.parse_args()
    if options.reverse_model:
        compare_aligning(options)
        return
    for part in options.only or parts:
        parts[part](options)


if __name__ == "__main__":
    main()
