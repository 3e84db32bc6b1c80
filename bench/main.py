"""Prints libattn's speed beside PyTorch's and ONNX Runtime's, as Markdown tables."""

import argparse
import functools
import importlib.metadata
import os
import re
from collections.abc import Callable
from pathlib import Path

# First, so that libattn binds to its own BLAS: conda's NumPy makes MKL's symbols global.
import attn  # isort: skip

import layers
from contest import probe
from growth import growth
from model import whole_model
from rounding import attention_in_bfloat16

TABLES: dict[str, Callable[[argparse.Namespace], None]] = {
    "layers": functools.partial(layers.against_peers, "Layers, in ms", layers.MAIN),
    "odd": functools.partial(layers.against_peers, "Odd shapes, in ms", layers.ODD),
    "backward": functools.partial(layers.against_peers, "Backward passes, in ms", layers.BACKWARD),
    "c": layers.from_c,
    "modes": layers.gemm_modes,
    "bfloat16": attention_in_bfloat16,
    "growth": growth,
    "model": whole_model,
}


def describe_machine(threads: int) -> None:
    context = attn.current_context()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = (f"{name} {importlib.metadata.version(name)}" for name in ("torch", "onnxruntime"))
    print(f"{processor[1] if processor else os.uname().machine}, {context.isa}, {threads} threads")
    print(f"FMA peak {probe('peak', threads):.0f} GFLOP/s", *versions, context.blas, sep="; ")


def main() -> None:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument(
        "what",
        nargs="*",
        default=list(TABLES),
        help=f"tables ({', '.join(TABLES)}), or workloads such as gru:1,30,256,256; all by default",
    )
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3, help="the best round counts")
    parser.add_argument("--data", type=Path, help="a folder that holds multi30k/")
    parser.add_argument("--model", type=Path, help="from attn train --preset small; else one epoch")
    options = parser.parse_args()
    own = [name for name in options.what if ":" in name]
    for name in set(options.what) - {*own, *TABLES}:
        parser.error(f"there is no table {name}")

    describe_machine(options.threads)
    if own:
        layers.against_peers("Workloads, in ms", own, options)
    for name in options.what:
        if name in TABLES:
            TABLES[name](options)


if __name__ == "__main__":
    main()
