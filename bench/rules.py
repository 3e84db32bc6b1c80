"""Prints the figures of docs/rules.md, for t5-small translating into French.

A message of messages/ has its literals between ⟦ and ⟧. After a tab comes a pattern that the
translation matches if they are in the right places, with ① for the first and so on. A model wrote
both, before seeing any translation; wording that a pattern did not foresee counts as a miss.
"""

import argparse
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from command import ATTN, run
from experiments import bleu, lines_of

PREFIX = "translate English to French: "
LITERAL = re.compile("⟦(.*?)⟧")


def translate(command: Path, options: argparse.Namespace, lines: list[str]) -> list[str]:
    flags = ["--model", options.model, "--precision", options.precision, "--source-prefix", PREFIX]
    return run(command, "translate", *flags, text="".join(f"{line}\n" for line in lines)).lines


def numbered(translation: str, literals: list[str]) -> str | None:
    """Has a number for each literal; None if any is missing, changed or repeated."""
    for index, literal in sorted(enumerate(literals), key=lambda each: -len(each[1])):
        if literal not in translation:
            return None
        translation = translation.replace(literal, chr(ord("①") + index), 1)
    return None if any(literal in translation for literal in literals) else translation


def try_messages(command: Path, options: argparse.Namespace) -> None:
    path = Path(__file__).parent / "messages" / ("tuning.tsv" if options.tuning else "test.tsv")
    rows = [line.split("\t") for line in lines_of(path)]
    sources = [LITERAL.sub(r"\1", marked) for marked, _ in rows]
    intact = placed = 0
    for (marked, pattern), text in zip(rows, translate(command, options, sources), strict=True):
        found = numbered(text, LITERAL.findall(marked))
        is_placed = found is not None and re.search(pattern, found, re.IGNORECASE) is not None
        intact += found is not None
        placed += is_placed
        if options.verbose and not is_placed:
            print(f"  {'misplaced' if found else 'damaged'}: {marked} -> {text}")
    print(f"{command}: of {len(rows)} messages, {intact} intact and {placed} in the right place")


def in_fours(lines: list[str]) -> list[str]:
    return [" ".join(lines[first : first + 4]) for first in range(0, len(lines), 4)]


def try_news(options: argparse.Namespace) -> None:
    name = "newstest2013" if options.tuning else "newstest2014"
    sources, references = (
        # Runs of four lines from all through the set.
        [line for i, line in enumerate(lines_of(path)) if i // 4 % options.every == 0]
        for path in (options.data / "news" / f"{name}.{side}" for side in ("en", "fr"))
    )
    with ThreadPoolExecutor(options.jobs) as pool:
        apart = pool.submit(translate, ATTN, options, sources)
        joined = pool.submit(translate, ATTN, options, in_fours(sources))
        earlier = options.release and pool.submit(translate, options.release, options, sources)
    print(f"{len(sources)} lines of {name}: BLEU {bleu(apart.result(), references):.2f}")
    if earlier:
        print(f"  by {options.release}: {bleu(earlier.result(), references):.2f}")
    scores = (
        bleu(each, in_fours(references)) for each in (in_fours(apart.result()), joined.result())
    )
    print("  in fours: {:.2f} translated apart, {:.2f} joined".format(*scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["messages", "news"])
    parser.add_argument("model", type=Path, help="the folder of t5-small")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds news/")
    parser.add_argument("--release", type=Path, help="an earlier command, to compare with")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--every", type=int, default=1, help="take one in so many of the news")
    parser.add_argument("--jobs", type=int, default=1, help="translations to run at a time")
    parser.add_argument("--tuning", action="store_true", help="use the sets that are tuned on")
    parser.add_argument("--verbose", action="store_true", help="show the messages that fail")
    options = parser.parse_args()
    if options.trial == "news":
        try_news(options)
    else:
        for command in filter(None, (ATTN, options.release)):
            try_messages(command, options)


if __name__ == "__main__":
    main()
