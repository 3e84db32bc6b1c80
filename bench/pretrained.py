"""Prints the tables on pretrained models in docs/performance.md and docs/results.md.

DATA holds news/, as docs/results.md describes. The models are downloaded into FOLDER.
"""

import argparse
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import engines
from command import ATTN, run
from contest import probe
from engines import PREFIX, Search
from experiments import bleu, download, lines_of
from racing import Runner, race
from table import heading, row

PRECISIONS = {"float32": 4, "bfloat16": 2, "int8": 1}  # Bytes for each weight.
# Each with the number of lines that it is timed on.
SEARCHES = {
    "Beam 4, batches of 16": (Search(4, 16), 128),
    "Beam 4, one at a time": (Search(4, 1), 16),
    "Greedy, one at a time": (Search(1, 1), 24),
}


def serving(name: str, *arguments: Any) -> engines.Engine:
    """That engine of engines.py, called by as many clients as the search has."""
    engine: engines.Engine = getattr(engines, name)(*arguments)

    def translate(lines: list[str], search: Search) -> list[str]:
        if not search.clients:
            return engine(lines, search)
        with ThreadPoolExecutor(search.clients) as clients:
            return list(clients.map(lambda line: engine([line], search)[0], lines))

    return translate


class Trials:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.t5 = download("google-t5/t5-small", self.options.folder)

    def news(self, year: int, side: str = "en") -> list[str]:
        return lines_of(self.options.data / "news" / f"newstest{year}.{side}")

    def lines(self, count: int) -> list[str]:
        lines = self.news(2013)
        return lines[:: len(lines) // count][:count]

    def start(self, name: str, precision: str, search: Search) -> Runner:
        if name == "ctranslate2":
            engines.convert_for_ctranslate2(self.t5, precision)
        runner = Runner(serving, name, self.t5, precision, self.options.threads, search)
        runner.run(["Hello."], search)
        return runner

    def translations(
        self, name: str, precision: str, lines: list[str], search: Search
    ) -> list[str]:
        return list(race([(self.start(name, precision, search), (lines, search))], 1)[0][1])

    def work_of(self, lines: list[str], found: list[str]) -> tuple[float, float]:
        """The weights multiplied for the sources' tokens, and for one row of the targets'.

        Left out are the matrices after a ReLU, of which little is read, and steps past the winner.
        """
        import attn

        model = attn.Model.load(self.t5, precision="int8")
        sizes = {name: value.size for name, value in model.state_dict().items() if value.ndim == 2}
        dense = {name: n for name, n in sizes.items() if "feed_forward.output" not in name}
        source = sum(n for name, n in dense.items() if name[0] == "e" or ".source." in name)
        pairs = model.score([PREFIX + line for line in lines], found)
        source_tokens = sum(pair.weights.shape[1] for pair in pairs if pair.weights is not None)
        steps = sum(len(pair.token_scores) for pair in pairs)
        return source * source_tokens, (sum(dense.values()) - source) * steps

    def speed(self) -> None:
        threads = self.options.threads
        peak, bandwidth = probe("peak", threads) * 1e9 / 2, probe("bandwidth", threads) * 1e9
        print(f"{peak / 1e9:.0f} G multiply-adds/s in float32, and {bandwidth / 1e9:.0f} GB/s")
        columns = "CTranslate2", "libattn", "Ratio", "Of the float32 peak", "Of the bandwidth"
        heading("t5-small, in sentences a second", "Search", "Precision", *columns)
        for title, (search, count) in SEARCHES.items():
            lines = self.lines(count)
            names = [("ctranslate2", "float32"), ("ctranslate2", "int8")]
            names += [("libattn", precision) for precision in PRECISIONS]
            jobs = [(self.start(*name, search), (lines, search)) for name in names]
            results = dict(zip(names, race(jobs, self.options.rounds), strict=True))
            encoding, decoding = self.work_of(lines, results["libattn", "float32"][1])
            for precision, size in PRECISIONS.items():
                own, peer = (
                    results["libattn", precision][0],
                    results.get(("ctranslate2", precision)),
                )
                row(
                    title,
                    precision,
                    f"{count / peer[0]:.1f}" if peer else "",
                    f"{count / own:.1f}",
                    f"{peer[0] / own:.2f}" if peer else "",
                    f"{(encoding + search.beam * decoding) / own / peak:.0%}",
                    f"{decoding * size / own / bandwidth:.0%}" if search.batch == 1 else "",
                )

    def memory(self) -> None:
        heading(
            "The command on t5-small, in MB", "Precision", "File", "Peak, beam 4, one at a time"
        )
        text = "".join(f"{line}\n" for line in self.news(2013)[::150])
        for precision in PRECISIONS:
            path = self.options.folder / f"t5-small-{precision}.safetensors"
            path.unlink(missing_ok=True)
            run(
                ATTN,
                "convert",
                "--model",
                self.t5,
                "--output",
                path,
                "--precision",
                precision,
                "--source-prefix",
                PREFIX,
            )
            done = run(ATTN, "translate", "--model", path, "--beam", 4, "--batch", 1, text=text)
            row(precision, f"{path.stat().st_size / 1e6:.0f}", f"{done.megabytes:.0f}")
            path.unlink()

    def greedy(self) -> None:
        lines = self.news(2013)[:300]
        names = "transformers", "libattn"
        found = [self.translations(name, "float32", lines, Search(1, 16)) for name in names]
        same = sum(a == b for a, b in zip(*found, strict=True))
        print(f"\n{same} of {len(lines)} greedy translations are Transformers'.")

    def quality(self) -> None:
        heading("t5-small on newstest2014, beam 4", "Engine", "Precision", "BLEU")
        for name, precision in (
            ("ctranslate2", "float32"),
            ("libattn", "float32"),
            ("libattn", "int8"),
        ):
            found = self.translations(name, precision, self.news(2014), Search(4, 16))
            row(name, precision, f"{bleu(found, self.news(2014, 'fr')):.2f}")

    def agreement(self) -> None:
        """Each prefix of float32's greedy translation is forced, and the next token compared."""
        import attn

        folder = download("google/flan-t5-small", self.options.folder)
        sources = [PREFIX + line for line in self.news(2013)[::100]]
        wide = attn.Model.load(folder)
        targets = [list(best.tokens) for best in wide.translate(sources, beam=1, carry=False)]
        heading("flan-t5-small", "Precision", "Top tokens that agree", "Of", "Greedy, sentences/s")
        for precision in PRECISIONS:
            model = attn.Model.load(folder, precision=precision)  # type: ignore[arg-type]
            agreed = sum(agreeing(model, *pair) for pair in zip(sources, targets, strict=True))
            start = time.perf_counter()
            model.translate(sources, beam=1, batch_size=1, keep_weights=False)
            speed = len(sources) / (time.perf_counter() - start)
            total = sum(map(len, targets))
            row(precision, f"{agreed / total:.1%}", total, f"{speed:.1f}")


def agreeing(model: Any, source: str, target: list[int]) -> int:
    """Greedy search follows the target up to a disagreement, which a prefix then forces past."""
    done = misses = 0
    while done < len(target):
        options = {"prefixes": [target[:done]], "max_length": len(target), "carry": False}
        found = list(model.translate([source], beam=1, **options)[0].tokens)
        pairs = enumerate(zip(found, target, strict=False))
        done = next((i for i, (one, other) in pairs if one != other), len(target))
        misses += done < len(target)
        done += 1
    return len(target) - misses


def parser_for(script: str, description: str, parts: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"bench/run {script}", description=description)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3, help="the best round counts")
    return parser


def main() -> None:
    parts = "speed", "memory", "greedy", "quality", "agreement"
    options = parser_for("pretrained", __doc__, parts).parse_args()
    trials = Trials(options)
    for part in options.only or parts:
        getattr(trials, part)()


if __name__ == "__main__":
    main()
