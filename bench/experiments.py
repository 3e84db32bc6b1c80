"""Trains and scores models, keeping each in a folder so that an interrupted series can go on."""

import argparse
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from command import ATTN, run, training_speeds


class Trained(NamedTuple):
    path: Path
    parameters: int
    perplexities: list[float]  # On the validation set, after each epoch.
    seconds: float
    tokens_per_second: float
    megabytes: float
    log: str


def lines_of(path: Path) -> list[str]:
    return path.read_text("utf-8-sig").removesuffix("\n").split("\n")


def bleu(translations: list[str], references: list[str], lowercase: bool = False) -> float:
    import sacrebleu

    return float(sacrebleu.corpus_bleu(translations, [references], lowercase=lowercase).score)


class Laboratory:
    def __init__(self, data: Path, folder: Path, threads: int) -> None:
        self.data, self.folder, self.threads = data, folder, threads
        folder.mkdir(parents=True, exist_ok=True)

    def multi30k(self, part: str) -> list[tuple[str, str]]:
        sides = (lines_of(self.data / "multi30k" / f"{part}.{side}") for side in ("en", "fr"))
        return list(zip(*sides, strict=True))

    def news(self) -> list[tuple[str, str]]:
        sides = (
            [line for path in sorted(self.data.glob(f"news/*.{side}")) for line in lines_of(path)]
            for side in ("en", "fr")
        )
        return list(zip(*sides, strict=True))

    def text(self, name: str, pairs: list[tuple[str, str]], role: str = "") -> list[str]:
        """Writes the pairs, and gives the options that name them; `role` may be "valid-"."""
        options = []
        for side, lines in zip(("source", "target"), zip(*pairs, strict=True), strict=True):
            path = self.folder / f"{name}.{role}{side}"
            path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
            options += [f"--{role}{side}", str(path)]
        return options

    def train(
        self,
        name: str,
        options: str,
        pairs: list[tuple[str, str]],
        validation: list[tuple[str, str]] | None = None,
    ) -> Trained:
        model, record = self.folder / f"{name}.safetensors", self.folder / f"{name}.json"
        if not record.exists() or json.loads(record.read_text())["options"] != options:
            text = self.text(name, pairs)
            text += self.text(name, validation, "valid-") if validation else []
            common = "--model", model, "--threads", self.threads, "--overwrite"
            done = run(ATTN, "train", *text, *common, *options.split())
            record.write_text(json.dumps({"options": options, **done._asdict()}))
        kept = json.loads(record.read_text())
        return Trained(
            model,
            int(re.findall(r"(\d+) parameters", kept["log"])[0]),
            [float(x) for x in re.findall(r"epoch \d+:.*perplexity ([\d.]+)", kept["log"])],
            kept["seconds"],
            max(training_speeds(kept["log"])),
            kept["megabytes"],
            kept["log"],
        )

    def translate(self, model: Trained, sources: list[str], *options: object) -> list[str]:
        command = ATTN, "translate", "--model", model.path, "--threads", self.threads
        return run(*command, *options, text="".join(f"{line}\n" for line in sources)).lines

    def score(self, model: Trained, pairs: list[tuple[str, str]]) -> tuple[float, float]:
        """BLEU with a beam of 5: cased, and lowercased."""
        translations = self.translate(model, [source for source, _ in pairs], "--beam", 5)
        references = [target for _, target in pairs]
        return bleu(translations, references), bleu(translations, references, lowercase=True)


def run_parts(script: str, description: str, *parts: Callable[[Laboratory], None]) -> None:
    known = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(f"bench/run {script}", description=description)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", choices=known, default=known)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    for name in options.only:
        known[name](Laboratory(options.data, options.folder, options.threads))


def download(name: str, parent: Path) -> Path:
    import huggingface_hub

    folder = parent / name.split("/")[1]
    wanted = ["*.json", "model.safetensors", "spiece.model", "merges.txt"]
    if not (folder / "model.safetensors").exists():
        huggingface_hub.snapshot_download(name, local_dir=folder, allow_patterns=wanted)
    return folder
