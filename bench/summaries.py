#!/usr/bin/env python3
"""Summarise articles with no option, and compare with Transformers' summaries and the references.

    summaries.py bart-large-cnn ARTICLES.jsonl RESULTS

Each line of the articles has a `text`, which is cut to 500 words, and its `summaries`. RESULTS is a
folder that keeps each engine's summaries, so that a stopped run goes on where it was.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from rouge_score.rouge_scorer import RougeScorer

import attn

ENGINES = ("float32", "int8", "transformers")


def summariser(engine: str, folder: Path) -> Callable[[str], str]:
    if engine != "transformers":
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "folder", "articles", "results":
        parser.add_argument(name, type=Path)
    a = parser.parse_args()
    articles = [json.loads(line) for line in a.articles.read_text("utf-8").splitlines()]
    texts = [" ".join(article["text"].split()[:500]) for article in articles]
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


if __name__ == "__main__":
    main()
