"""The table of scaled attention in bfloat16."""

import argparse
import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from contest import SPIN_SECONDS, median_seconds
from table import heading, milliseconds, row

import attn

SHAPES = [(1, 12, 512, 64), (1, 4, 4096, 64)]


def attention_in_bfloat16(options: argparse.Namespace) -> None:
    """Errors are the root mean square, over that of float32's result."""
    import torch

    attn.set_num_threads(options.threads)
    torch.set_num_threads(options.threads)
    columns = "float32", "bfloat16", "Ratio", "Error", "PyTorch's bfloat16", "Its error"
    heading("Scaled attention in bfloat16, in ms", "Batch, heads, positions, width", *columns)
    for shape in SHAPES:
        arrays = np.random.default_rng(0).standard_normal((3, *shape), np.float32)
        tensors = torch.from_numpy(arrays).bfloat16()
        calls: list[Callable[[], Any]] = [
            functools.partial(attn.attention, *arrays),
            functools.partial(attn.attention, *arrays, precision="bfloat16"),
            functools.partial(torch.nn.functional.scaled_dot_product_attention, *tensors),
        ]
        best = [float("inf")] * len(calls)
        for i in list(range(len(calls))) * options.rounds:
            best[i] = min(best[i], median_seconds(calls[i]))
            time.sleep(SPIN_SECONDS)
        exact = calls[0]()
        errors = [
            f"{np.linalg.norm(found - exact) / np.linalg.norm(exact):.2%}"
            for found in (calls[1](), calls[2]().float().numpy())
        ]
        wide, narrow, peer = map(milliseconds, best)
        sizes = ", ".join(map(str, shape))
        row(sizes, wide, narrow, f"{best[0] / best[1]:.2f}", errors[0], peer, errors[1])
