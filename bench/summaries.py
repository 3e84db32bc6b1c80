"""Summarise articles with no option: the speed beside CTranslate2's, and the quality.

    bench/run summaries {speed,quality} bart-large-cnn ARTICLES.jsonl [RESULTS]

Each line of the articles has a `text`, which is cut to 500 words, and its `summaries`. RESULTS is a
folder that keeps each engine's summaries, so that a stopped run goes on where it was.
"""

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import engines
from racing import Runner, race
from table import heading, row

ENGINES = ("float32", "int8", "transformers")


def ctranslate2(folder: Path) -> Callable[[str], str]:
    """In int8, and with the folder's settings, which it does not read itself."""
    from tokenizers import Tokenizer

    model = engines.import_ctranslate2().Translator(
        str(engines.converted(folder, "int8")),
        compute_type="int8",
        intra_threads=len(os.sched_getaffinity(0)),
    )
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    stored = json.loads((folder / "generation_config.json").read_bytes())
    search = {name: stored[name] for name in ("length_penalty", "no_repeat_ngram_size")}
    search |= {f"{end}_decoding_length": stored[f"{end}_length"] - 1 for end in ("min", "max")}
    search["beam_size"] = stored["num_beams"]
    search["target_prefix"] = [[tokenizer.id_to_token(stored["forced_bos_token_id"])]]

    def summarise(text: str) -> str:
        best = model.translate_batch([tokenizer.encode(text).tokens], **search)[0].hypotheses[0]
        return str(tokenizer.decode([tokenizer.token_to_id(piece) for piece in best]))

    return summarise


def summariser(engine: str, folder: Path) -> Callable[[str], str]:
    if engine == "ctranslate2":
        return ctranslate2(folder)
    if engine != "transformers":
        import attn

        model = attn.Model.load(folder, precision="int8" if engine == "int8" else "float32")
        return lambda text: str(model.generate([text])[0].text)
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    theirs = AutoModelForSeq2SeqLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return lambda text: tokenizer.decode(
        theirs.generate(**tokenizer(text, return_tensors="pt"))[0], skip_special_tokens=True
    )


def summaries(engine: str, folder: Path, texts: list[str], kept: Path) -> list[str]:
    found = kept.read_text("utf-8").splitlines() if kept.exists() else []
    if len(found) < len(texts):
        summarise = summariser(engine, folder)
        for text in texts[len(found) :]:
            found.append(" ".join(summarise(text).split()))
            kept.write_text("".join(f"{line}\n" for line in found), "utf-8")
    return found


def speed(a: argparse.Namespace, _: list[Any], texts: list[str]) -> None:
    engines.convert_for_ctranslate2(a.folder, "int8")
    heading("One article in int8, in seconds", "Article", "CTranslate2", "libattn", "Ratio")
    for number, text in enumerate(texts[:2], 1):
        jobs = [(Runner(summariser, name, a.folder), [text]) for name in ("ctranslate2", "int8")]
        peer, own = (seconds for seconds, _text in race(jobs, 3))
        row(number, f"{peer:.2f}", f"{own:.2f}", f"{peer / own:.2f}")


def quality(a: argparse.Namespace, articles: list[Any], texts: list[str]) -> None:
    from rouge_score.rouge_scorer import RougeScorer

    a.results.mkdir(exist_ok=True)
    found = {name: summaries(name, a.folder, texts, a.results / f"{name}.txt") for name in ENGINES}
    scorer = RougeScorer(["rougeL"], use_stemmer=True)
    for engine, lines in found.items():
        same = sum(
            ours == theirs for ours, theirs in zip(lines, found["transformers"], strict=True)
        )
        rouge = mean(
            mean(scorer.score(summary, line)["rougeL"].fmeasure for summary in article["summaries"])
            for article, line in zip(articles, lines, strict=True)
        )
        print(
            f"{engine}: Transformers' summary on {same} of {len(lines)}, ROUGE-L {100 * rouge:.2f}"
        )


def main() -> None:
    trials = {trial.__name__: trial for trial in (speed, quality)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trial", choices=trials)
    for name in "folder", "articles":
        parser.add_argument(name, type=Path)
    parser.add_argument("results", type=Path, nargs="?", default=Path("summaries"))
    a = parser.parse_args()
    articles = [json.loads(line) for line in a.articles.read_text("utf-8").splitlines()]
    trials[a.trial](a, articles, [" ".join(each["text"].split()[:500]) for each in articles])


if __name__ == "__main__":
    main()
