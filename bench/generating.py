#!/usr/bin/env python3
"""Compare what libattn generates by default with what Transformers does.

    generating.py {prompts,summaries,sentinels} --models FOLDER --data FOLDER --answers FILE

prompts     flan-t5-small on 200 model-made prompts, with symbols, emoji, breaks and long answers
summaries   t5-small with "summarize: " on the articles, cut to 500 words
sentinels   t5-small filling spans that were cut from the news

Transformers' answers are computed once, and kept in the file that --answers names.
"""

import argparse
import itertools
import json
import random
from collections import Counter
from pathlib import Path
from typing import Any

UNKNOWN = 2
TEMPLATES = {
    "Answer yes or no. Is {}?": [
        "3 < 5", "10 > 12", "2^3 = 8", "{1} a set", "50% ≥ 1/2",
        "~7 about 7", "π > 3", "a\\b a path", "x ≠ x", "5 € money",
    ],
    "Review: {}\nIs this review positive or negative?": [
        "I loved it 😍", "Awful 👎👎", "Best ★★★★★", "Broke in a day 😡",
        "So good ❤️", "Meh… 😐", "Great <b>value</b>",
        "Never again!!!", "10/10 🎉", "Cost 99¢ & works",
    ],
    "Explain how to {}.": [
        "bake bread", "change a tyre", "plant a tree", "make tea",
        "tie a knot", "learn French", "paint a wall",
        "wash a dog", "boil an egg", "write a résumé",
    ],
    "Write an email to {}.": [
        "my landlord", "my teacher", "a customer", "the mayor", "my bank",
        "a friend", "Señor Muñoz", "my boss", "the team 🚀", "a doctor",
    ],
    "Write a story about {}.": [
        "a dragon", "a lost key", "two sisters", "a robot 🤖", "the sea",
        "a king", "a storm", "a cat", "Zoë's garden", "a train",
    ],
    "Question: What is the capital of {}?\n\nAnswer:": [
        "France", "España", "日本", "Peru", "Kenya",
        "Canada", "Türkiye", "Italy", "Россия", "Egypt",
    ],
    "Answer step by step.\nTom has {} and gives away half. How many are left?": [
        "10 apples", "$1000000", "8 🍎", "2×6 pens", "40 books",
        "100 coins", "6 eggs", "12 cats", "½ a pie", "64 GB",
    ],
    "Repeat this: {}": [
        "jalapeño", "a < b", "{name}", "1000000", "no no no",
        "naïve café", "x_1 + x_2", "C:\\temp", "ok 👍", "Dvořák",
    ],
    "Summarize:\r\n- {}\r\n- The meeting is on Friday.\r\n- Bring a laptop.": [
        "Sales rose 5%", "Costs fell by 3¢", "We hired José", "The site is down ⚠️",
        "Q3 ends soon", "R&D has moved", "It is 20 °C",
        "Use <div> tags", "Ann left", "Prices are in ¥",
    ],
    "What does this code do?\n\n\t{}": [
        "print(1)", "x = [1, 2]", "if (a < b) { b--; }", "ls -l", "return `x`",
        "i += 1", "SELECT * FROM t", "a ^= b", "cd ~", "while True: pass",
    ],
}  # fmt: skip
LEADS = ["", "Please help. "]

Ids = list[int]


def prompts(data: Path) -> list[str]:
    filled = [form.format(word) for form, words in TEMPLATES.items() for word in words]
    return [lead + text for lead, text in itertools.product(LEADS, filled)]


def summaries(data: Path) -> list[str]:
    lines = (data / "articles/articles.jsonl").read_text("utf-8").splitlines()
    return [" ".join(json.loads(line)["text"].split()[:500]) for line in lines]


def sentinels(data: Path) -> list[str]:
    draw = random.Random(0)
    lines = [
        line.split() for line in (data / "news/newstest2008.en").read_text("utf-8").splitlines()
    ]
    texts = []
    for words in draw.sample([words for words in lines if len(words) >= 10], 60):
        for number, at in enumerate(
            sorted(draw.sample(range(0, len(words), 2), draw.randint(1, 3)))
        ):
            words[at] = f"<extra_id_{number}>"
        texts.append(" ".join(words))
    return texts


TRIALS = {
    "prompts": (prompts, "flan-t5-small", ""),
    "summaries": (summaries, "t5-small", "summarize: "),
    "sentinels": (sentinels, "t5-small", ""),
}


def ends_in_loop(ids: Ids, times: int = 4) -> bool:
    return any(ids[-times * n :] == ids[-n:] * times for n in range(1, len(ids) // times + 1))


def loops(ids: Ids) -> bool:
    return any(ends_in_loop(ids[:end]) for end in range(len(ids) + 1))


def reference(folder: Path, prefix: str, texts: list[str]) -> list[dict[str, Any]]:
    """Transformers' answers, each ended once it is well into a loop."""
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    model, tokenizer = (
        AutoModelForSeq2SeqLM.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )
    tasks = json.loads((folder / "config.json").read_text()).get("task_specific_params", {})
    settings = next((task for task in tasks.values() if task.pop("prefix") == prefix), None) or {
        "max_new_tokens": 512,
        "stopping_criteria": [lambda ids, _: torch.tensor([ends_in_loop(ids[0].tolist(), 6)])],
    }
    answers = []
    for text in texts:
        ids = model.generate(**tokenizer(prefix + text, return_tensors="pt"), **settings)[
            0, 1:
        ].tolist()
        answers.append({"ids": ids, "text": tokenizer.decode(ids, skip_special_tokens=True)})
    return answers


def kind_of(ours: Any, theirs: dict[str, Any]) -> str:
    if list(ours.tokens) != theirs["ids"]:
        return "Transformers loops" if loops(theirs["ids"]) else "other tokens"
    if UNKNOWN in theirs["ids"]:
        return "the same tokens, with an unknown one"
    if "<extra_id_" in ours.text:  # Transformers' text leaves those out.
        return "the same tokens, with sentinels"
    if ours.text == theirs["text"]:
        return "the same tokens and text"
    is_respaced = ours.text.replace(" ", "") == theirs["text"].replace(" ", "")
    return "the same tokens, spaced otherwise" if is_respaced else "other text"


def compare(folder: Path, prefix: str, texts: list[str], wanted: list[dict[str, Any]]) -> None:
    import attn

    found = attn.Model.load(folder).translate(texts, source_prefix=prefix)
    counts: Counter[str] = Counter()
    for text, ours, theirs in zip(texts, found, wanted, strict=True):
        kind = kind_of(ours, theirs)
        counts[kind] += 1
        if kind.startswith("other"):
            print(f"{text[:70]!r}\n  libattn      {ours.text!r}\n  Transformers {theirs['text']!r}")
        if ours.cut_off or loops(list(ours.tokens)):
            counts["libattn is cut off, or repeats a run"] += 1
            print(f"{text[:70]!r}\n  libattn      {ours.text!r}")
    for kind, count in counts.most_common():
        print(f"{count:4} of {len(texts)}: {kind}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trial", choices=TRIALS)
    for name in "--models", "--data", "--answers":
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument(
        "--reference-only", action="store_true", help="only write Transformers' answers"
    )
    options = parser.parse_args()
    read, name, prefix = TRIALS[options.trial]
    folder, texts = options.models / name, read(options.data)
    if not options.answers.exists():
        options.answers.write_text(json.dumps(reference(folder, prefix, texts)))
    if not options.reference_only:
        compare(folder, prefix, texts, json.loads(options.answers.read_text()))


if __name__ == "__main__":
    main()
