"""Prints the tables on faithful text in docs/results.md.

DATA holds multi30k/ and tatoeba/, as that page describes. Models go to FOLDER, and one that is
there already is not trained again.
"""

import argparse
import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from command import ATTN, run
from experiments import bleu, lines_of
from table import heading, row

Pairs = list[tuple[str, str]]

FULL_WIDTH = "，！？：；（）"
SHORT_SCHEDULE = "--schedule-epochs 7 --min-updates 0"
INSERTS = {
    "A word in another script": ["Иван", "Αθήνα", "東京", "مرحبا", "서울"],
    "An emoji": ["👍", "😀", "👩‍💻", "🇫🇷", "❤️"],
    "A URL": ["https://example.com/a?b=1", "www.example.org", "http://example.net/~a/b.html"],
    "A placeholder": ["{count}"],
}
SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


def text_of(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


@dataclass
class Trials:
    data: Path
    folder: Path
    threads: int

    def multi30k(self, part: str) -> Pairs:
        sides = (lines_of(self.data / "multi30k" / f"{part}.{side}") for side in ("en", "fr"))
        return list(zip(*sides, strict=True))

    def training(self, name: str, pairs: Pairs, validation: Pairs) -> list[object]:
        """Writes the text, and gives the arguments that train on it."""
        words: list[object] = ["train", "--threads", self.threads, "--overwrite"]
        for role, rows in ("", pairs), ("valid-", validation):
            path = self.folder / f"{name}.{role}tsv"
            path.write_text(text_of(["\t".join(pair) for pair in rows]), "utf-8")
            words += [f"--{role}tsv", path] if rows else []
        return words

    def train(self, name: str, pairs: Pairs, validation: Pairs, options: str = "") -> Path:
        model, partial = self.folder / f"{name}.safetensors", self.folder / "partial"
        if not model.exists():
            words = self.training(name, pairs, validation)
            run(ATTN, *words, "--model", partial, *options.split())
            partial.rename(model)
        return model

    def captions(self) -> Path:
        return self.train("multi30k", self.multi30k("train"), self.multi30k("val"))

    def translate(self, model: Path, sources: list[str], *options: object) -> list[str]:
        words = "translate", "--model", model, "--threads", self.threads, *options
        return run(ATTN, *words, text=text_of(sources)).lines


def captions(trials: Trials) -> None:
    model, test = trials.captions(), trials.multi30k("test2016")
    whole = [pair for pair in test if pair[0].endswith(".")]
    whole = whole[: len(whole) // 3 * 3]

    def threes(lines: list[str]) -> list[str]:
        return [" ".join(lines[i : i + 3]) for i in range(0, len(lines), 3)]

    def report(name: str, found: list[str], references: list[str]) -> None:
        row(name, *(f"{bleu(found, references, lowercase):.1f}" for lowercase in (False, True)))

    heading("Multi30k test2016", "Text", "BLEU", "Lowercased")
    sources, references = ([pair[side] for pair in test] for side in (0, 1))
    capitals = [source.upper() for source in sources]
    report("As it is", trials.translate(model, sources), references)
    report("In capitals", trials.translate(model, capitals), references)
    report("  with --lower no", trials.translate(model, capitals, "--lower=no"), references)
    sources, references = ([pair[side] for pair in whole] for side in (0, 1))
    joined, references = threes(sources), threes(references)
    report(f"{len(whole)} lines apart", threes(trials.translate(model, sources)), references)
    report("Joined in threes", trials.translate(model, joined), references)
    report("  with --split lines", trials.translate(model, joined, "--split=lines"), references)


def carrying(trials: Trials) -> None:
    """Each caption gets one insert, at a random gap between its words."""
    test, chance = trials.multi30k("test2016"), random.Random(1)
    heading("Captions with something unreadable", "Insert", "Kept", "Reported", "Neither", "BLEU")
    for name, choices in INSERTS.items():
        inserts, sources = [chance.choice(choices) for _ in test], []
        for (source, _), insert in zip(test, inserts, strict=True):
            words = source.split()
            words.insert(chance.randint(0, len(words)), insert)
            sources.append(" ".join(words))
        lines = trials.translate(trials.captions(), sources, "--format=jsonl")
        pairs: list[tuple[Any, str]] = list(zip(map(json.loads, lines), inserts, strict=True))
        kept = sum(insert in record["text"] for record, insert in pairs)
        reported = sum(
            insert not in record["text"] and any(insert in part for part in record.get("lost", []))
            for record, insert in pairs
        )
        rest = [record["text"].replace(insert, "") for record, insert in pairs]
        score = bleu(rest, [target for _, target in test], lowercase=True)
        row(name, str(kept), str(reported), str(len(test) - kept - reported), f"{score:.1f}")


def tatoeba_parts(data: Path) -> tuple[Pairs, Pairs, Pairs]:
    """Grouped by English sentence. No sentence of the last two parts is in the first."""
    rows = [line.split("\t") for line in lines_of(data / "tatoeba" / "cmn-eng.tsv") if line]
    pairs = [(english, mandarin) for english, mandarin, _ in rows]
    order = sorted({english for english, _ in pairs})
    random.Random(1).shuffle(order)
    test, validation = (
        [pair for pair in pairs if pair[0] in chosen]
        for chosen in ({*order[:2000]}, {*order[2000:2500]})
    )
    seen = {sentence for pair in test + validation for sentence in pair}
    return [pair for pair in pairs if seen.isdisjoint(pair)], validation, test


def tatoeba(trials: Trials) -> None:
    import sacrebleu

    heading("Tatoeba", "Direction", "Text", "BLEU", f"Lines with {FULL_WIDTH}", "With ASCII's")
    for name, step in ("en-zh", 1), ("zh-en", -1):
        train, validation, test = (
            [(pair[::step][0], pair[::step][1]) for pair in part]
            for part in tatoeba_parts(trials.data)
        )
        references = [target for _, target in test]
        model = trials.train(name, train, validation, SHORT_SCHEDULE)
        outputs = {"The references": references}
        outputs["The default recipe"] = trials.translate(model, [source for source, _ in test])
        outputs["With its rules off"] = trials.translate(
            model, [source for source, _ in test], "--split=lines", "--lower=no", "--carry=no"
        )
        for label, found in outputs.items():
            tokens = "zh" if name == "en-zh" else "13a"
            score = sacrebleu.corpus_bleu(found, [references], tokenize=tokens).score
            counts = (
                sum(bool(re.search(f"[{marks}]", line)) for line in found)
                for marks in (FULL_WIDTH, ",!?:;()")
            )
            row(name, label, f"{score:.1f}", *map(str, counts))


def spelled(number: int) -> str:
    for size, name in (1000, "thousand"), (100, "hundred"):
        if number >= size:
            rest = number % size
            tail = f"{' and' * (rest < 100)} {spelled(rest)}" if rest else ""
            return f"{spelled(number // size)} {name}{tail}"
    if number < 20:
        return SMALL.split()[number]
    return TENS.split()[number // 10 - 2] + (f"-{spelled(number % 10)}" if number % 10 else "")


def numbers(trials: Trials) -> None:
    pairs = [(str(n), spelled(n)) for n in random.Random(1).sample(range(10_000), 3300)]
    test, rules = pairs[:300], ["beam_settled", "beam_ended"]
    heading("Of 300 unseen numbers, spelled rightly", "Tokens", *rules)
    narrow = "--tokenizer char --embedding-dim 64 --encoder-dim 64"
    for name, options in ("subwords", ""), ("characters", narrow):
        model = trials.train(f"numbers-{name}", pairs[300:], [], options)
        found = (trials.translate(model, [s for s, _ in test], "--stopping", r) for r in rules)
        row(name, *(str(len({*enumerate(f)} & {*enumerate(t for _, t in test)})) for f in found))


PARTS: dict[str, Callable[[Trials], None]] = {
    part.__name__: part for part in (captions, carrying, tatoeba, numbers)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for name in given.only:
        PARTS[name](Trials(given.data, given.folder, given.threads))


if __name__ == "__main__":
    main()
