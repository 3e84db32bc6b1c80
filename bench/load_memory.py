#!/usr/bin/env python3
"""Load a random float32 model of NLLB-600M's sizes into int8, and print the memory that it takes.

    load_memory.py

It needs 2.5 GB in the temporary folder, and tries each form of the weights in a new process.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import safetensors.torch
import torch
from transformers import M2M100Config, M2M100ForConditionalGeneration

MEASURE = """
import re, sys, attn
def megabytes(key):
    return int(re.search(key + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before = megabytes("VmRSS")
model = attn.Model.load(sys.argv[1], precision="int8")
loaded, peak = megabytes("VmRSS") - before, megabytes("VmHWM") - before
print(f"{loaded:.0f} MB once loaded, {peak:.0f} MB at the peak: {peak / loaded:.3f} times")
"""


def random_state(config: M2M100Config) -> dict[str, torch.Tensor]:
    """The tied matrix is there under each of its names."""
    with torch.device("meta"):
        shapes = M2M100ForConditionalGeneration(config).state_dict()
    shared = torch.rand(config.vocab_size, config.d_model)
    return {
        n: shared if t.shape == shared.shape else torch.rand(t.shape) for n, t in shapes.items()
    }


def main() -> None:
    config = M2M100Config(vocab_size=256206)
    state = random_state(config)
    once = {n: t for n, t in state.items() if "embed_tokens" not in n and "lm_head" not in n}
    for form in "safetensors", "zipped", "old":
        with tempfile.TemporaryDirectory() as name:
            config.save_pretrained(folder := Path(name))
            if form == "safetensors":
                safetensors.torch.save_file(once, folder / "model.safetensors")
            else:
                path = folder / "pytorch_model.bin"
                torch.save(state, path, _use_new_zipfile_serialization=form == "zipped")
            print(f"{form}: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", MEASURE, folder], check=True)


if __name__ == "__main__":
    main()
