"""T5 in libattn, CTranslate2 and Transformers, each as a function from lines to lines.

Every engine gets batches sorted by length, and tokenizing counts. Libraries are imported inside the
functions, so that an engine's process holds no other's threads or memory.
"""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from command import run

PREFIX = "translate English to French: "
Ids = list[list[int]]


class Search(NamedTuple):
    beam: int
    batch: int
    clients: int = 0  # Threads that each ask for one line at a time.
    prefix: int = 0  # Tokens to force, after which the search ends.


Engine = Callable[[list[str], Search], list[str]]


def on_text(folder: Path, translate: Callable[[list[Ids], int], Ids]) -> Engine:
    import sentencepiece

    pieces = sentencepiece.SentencePieceProcessor(str(folder / "spiece.model"))

    def engine(lines: list[str], search: Search) -> list[str]:
        sources = pieces.encode([PREFIX + line for line in lines], add_eos=True, num_threads=1)
        order = sorted(range(len(lines)), key=lambda i: len(sources[i]), reverse=True)
        starts = range(0, len(order), search.batch)
        batches = [[sources[i] for i in order[at : at + search.batch]] for at in starts]
        found = dict(zip(order, translate(batches, search.beam), strict=True))
        known = ([token for token in found[i] if token < len(pieces)] for i in range(len(lines)))
        return [pieces.decode(tokens) for tokens in known]

    return engine


def libattn(folder: Path, precision: str, threads: int, start: Search) -> Engine:
    import attn

    attn.set_num_threads(threads)
    model = attn.Model.load(folder, precision=precision)  # type: ignore[arg-type]

    server = attn.Engine(model) if start.clients else None
    fixed: dict[str, Any] = {"source_prefix": PREFIX, "keep_weights": False, "beam": start.beam}
    fixed |= {"carry": False, "split": False}

    def engine(lines: list[str], search: Search) -> list[str]:
        if server:
            return [server.translate(line, **fixed).result().text or "" for line in lines]
        forced = [list(range(100, 100 + search.prefix))] * len(lines)
        more: Any = {"prefixes": forced, "max_length": search.prefix} if search.prefix else {}
        found = model.translate(lines, batch_size=search.batch, **fixed, **more)
        return [best.text or "" for best in found]

    return engine


def converted(folder: Path, precision: str) -> Path:
    return folder.with_name(f"{folder.name}-ctranslate2-{precision}")


def convert_for_ctranslate2(folder: Path, precision: str) -> None:
    """In a process of its own, as the converter loads PyTorch."""
    to = converted(folder, precision)
    if not to.exists():
        options = "--model", folder, "--output_dir", to, "--quantization", precision
        run(sys.executable, "-m", "ctranslate2.converters.transformers", *options)


def import_ctranslate2() -> Any:
    """With its widest instruction set, and without what only its converters need."""
    sys.modules["torch"] = sys.modules["transformers"] = None  # type: ignore[assignment]
    if "avx512f" in Path("/proc/cpuinfo").read_text():
        os.environ["CT2_FORCE_CPU_ISA"] = "AVX512"
    return importlib.import_module("ctranslate2")


def ctranslate2(folder: Path, precision: str, threads: int, search: Search) -> Engine:
    """At its fastest: with batches, one on each thread."""
    import sentencepiece

    apart = threads if search.batch > 1 or search.clients else 1
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "spiece.model"))
    model = import_ctranslate2().Translator(
        str(converted(folder, precision)),
        compute_type=precision,
        inter_threads=apart,
        intra_threads=threads // apart,
    )

    def translate(batches: list[Ids], beam: int) -> Ids:
        futures = []
        for batch in batches:
            futures += model.translate_batch(
                [pieces.id_to_piece(source) for source in batch],
                beam_size=beam,
                max_decoding_length=10 + 2 * len(batch[0]),
                asynchronous=True,
            )
        return [pieces.piece_to_id(future.result().hypotheses[0]) for future in futures]

    return on_text(folder, translate)


def transformers(folder: Path, _: str, threads: int, __: Search) -> Engine:
    import torch
    from transformers import AutoModelForSeq2SeqLM

    torch.set_num_threads(threads)
    model = AutoModelForSeq2SeqLM.from_pretrained(folder)

    def translate(batches: list[Ids], beam: int) -> Ids:
        found = []
        for batch in batches:
            longest = len(batch[0])
            ids = torch.tensor([source + [0] * (longest - len(source)) for source in batch])
            found += model.generate(
                ids, attention_mask=ids > 0, num_beams=beam, max_new_tokens=10 + 2 * longest
            ).tolist()
        return found

    return on_text(folder, translate)
