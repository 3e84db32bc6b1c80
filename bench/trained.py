"""Prints what trained and fine-tuned models answer when they are run with no option.

DATA holds multi30k/, as docs/results.md describes. Models go to FOLDER, and one that was trained
there from nothing is not trained again.
"""

import json
import random
from pathlib import Path

from command import ATTN, run
from experiments import Laboratory, bleu, download, run_parts
from paper import on_multi30k, small
from table import heading, row

Record = dict[str, str | int]

# Model-made. The test's names and cities are not among those that are trained on.
NAMES = "Ann Omar Li Marta Pavel Ines Tom Yuki Sara Hugo Nadia Ben Carla Ivan Rosa Amir"
CITIES = "Oslo Lima Cairo Paris Delhi Porto Quito Turin Perth Seoul Dakar Boston"
JOBS = ["nurse", "baker", "pilot", "teacher", "farmer", "lawyer", "plumber", "dentist"]
SENTENCES = [
    "{name} is a {job} in {city}, and is {age}.",
    "At {age}, {name} works as a {job} in {city}.",
    "In {city} lives {name}, a {job} aged {age}.",
    "The {job} {name}, {age}, has moved to {city}.",
]
UNSEEN = 4


def people(count: int, names: list[str], cities: list[str]) -> list[tuple[str, Record]]:
    chance, pairs = random.Random(count), []
    for _ in range(count):
        record: Record = {"name": chance.choice(names), "age": chance.randint(18, 80)}
        record |= {"job": chance.choice(JOBS), "city": chance.choice(cities)}
        pairs.append((chance.choice(SENTENCES).format(**record), record))
    return pairs


def parsed(answer: str) -> object:
    try:
        return json.loads(answer)
    except ValueError:
        return None


def writing_json(lab: Laboratory) -> None:
    lessons = people(1600, NAMES.split()[UNSEEN:], CITIES.split()[UNSEEN:])
    text, model = lab.folder / "people.jsonl", lab.folder / "people.safetensors"
    text.write_text("".join(json.dumps({"s": s, "t": json.dumps(t)}) + "\n" for s, t in lessons))
    start = "--init", download("google-t5/t5-small", lab.folder), "--updates", 100, "--overwrite"
    common = "--model", model, "--threads", lab.threads
    run(ATTN, "train", *start, "--jsonl", text, "--fields", "s,t", *common)

    test = people(100, NAMES.split()[:UNSEEN], CITIES.split()[:UNSEEN])
    answers = run(ATTN, "translate", *common, text="".join(f"{s}\n" for s, _ in test)).lines
    heading("t5-small after 100 updates on JSON", "Sentences", "Parse", "Are the record")
    right = sum(parsed(answer) == record for answer, (_, record) in zip(answers, test, strict=True))
    row(len(test), sum(isinstance(parsed(answer), dict) for answer in answers), right)


def best_of(lab: Laboratory, model: Path, *options: str) -> list[dict[str, object]]:
    text = "".join(f"{source}\n" for source, _ in lab.multi30k("test2016"))
    command = ATTN, "translate", "--model", model, "--threads", lab.threads, "--format", "jsonl"
    lines = run(*command, "--deterministic", *options, text=text).lines
    return [json.loads(line)["hypotheses"][0] for line in lines]


def has_loop(tokens: object) -> bool:
    """Whether a run of the tokens comes four times in a row."""
    assert isinstance(tokens, list)
    return any(
        tokens[at : at + size] * 4 == tokens[at : at + 4 * size]
        for size in range(1, len(tokens) // 4 + 1)
        for at in range(len(tokens) - 4 * size + 1)
    )


def loops(lab: Laboratory) -> None:
    references = [target for _, target in lab.multi30k("test2016")]
    columns = "BLEU", "With loops kept", "Lines that loop then", "Other lines that differ"
    heading("Multi30k's test2016", "Recipe", *columns)
    for name, model in (
        ("default", on_multi30k(lab, "default", "")),
        ("small", small(lab, "additive")),
    ):
        broken, kept = best_of(lab, model.path), best_of(lab, model.path, "--keep-loops")
        scores = (bleu([str(best["text"]) for best in each], references) for each in (broken, kept))
        looping = [has_loop(best["tokens"]) for best in kept]
        others = sum(
            one["text"] != other["text"] and not looped
            for one, other, looped in zip(broken, kept, looping, strict=True)
        )
        row(name, *(f"{score:.2f}" for score in scores), sum(looping), others)


if __name__ == "__main__":
    run_parts("trained", __doc__, writing_json, loops)
