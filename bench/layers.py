"""The layers' tables."""

import argparse
from collections.abc import Sequence

from contest import Contender, Contest, probe
from table import heading, milliseconds, row

MAIN = [
    "scaled:8,8,8,128,128,64",
    "scaled:1,12,12,512,512,64",
    "scaled:1,4,4,4096,4096,64",
    "causal:1,8,8,2048,2048,64",
    "scaled:32,1,1,30,30,256",
    "scaled:1,32,8,1,4096,128",
    "scaled:1,1,1,1,50,512",
    "additive:32,50,50,256",
    "additive:80,1,50,1000",
    "gru:1,30,256,256",
    "gru:32,30,256,256",
    "gru:80,50,620,1000",
    "lstm:1,30,256,256",
    "lstm:32,30,256,256",
]
ODD = [
    "scaled:3,5,5,197,211,40",
    "scaled:1,1,1,1001,1001,77",
    "scaled:1,1,1,1,100003,64",
    "scaled:7,3,3,9,13,17",
    "causal:2,3,3,333,333,50",
    "additive:5,17,43,129",
    "gru:3,41,77,131",
    "lstm:7,19,100,300",
]
BACKWARD = [
    "scaled-backward:8,8,8,128,128,64",
    "scaled-backward:1,12,12,512,512,64",
    "scaled-backward:32,1,1,30,30,256",
    "scaled-backward:1,1,1,1001,1001,77",
    "causal-backward:1,8,8,2048,2048,64",
    "additive-backward:32,50,50,256",
]
MODES = [MAIN[i] for i in (1, 4, 5, 7, 9, 10, 11)]
PRODUCTS = [f"gemm:{n},{n},{n}" for n in (128, 256, 512, 1024, 2048)]
PEERS = "pytorch", "onnxruntime"


def against_peers(title: str, names: Sequence[str], options: argparse.Namespace) -> None:
    counts = sorted({options.threads, 1}, reverse=True)
    contenders = {f"{who} {n}": Contender(who, n) for n in counts for who in (*PEERS, "libattn")}
    columns = ["PyTorch", "ONNX Runtime", "libattn", "Ratio", "Of peak"]
    heading(title, "Workload", *columns, *["One thread", "Its ratio"] * (len(counts) - 1))
    with Contest(contenders) as contest:
        for name in names:
            seconds, flops = contest.run(name, options.rounds)
            cells = []
            for n in counts:
                peers = [seconds.get(f"{peer} {n}") for peer in PEERS]
                own = seconds[f"libattn {n}"]
                figures = [milliseconds(own), f"{min(filter(None, peers)) / own:.2f}"]
                if n == options.threads:
                    share = flops / own / (1e9 * probe("peak", n))
                    figures = [*map(milliseconds, peers), *figures, f"{share:.0%}"]
                cells += figures
            row(f"`{name}`", *cells)


def from_c(options: argparse.Namespace) -> None:
    keys, width = 50, 512
    name = f"scaled:1,1,1,1,{keys},{width}"
    heading("A small call from C, in ms", "Workload", "Fastest peer", "libattn", "Ratio")
    with Contest({peer: Contender(peer, options.threads) for peer in PEERS}) as contest:
        peer = min(contest.run(name, options.rounds).seconds.values())
    own = min(probe("small-call", options.threads, keys, width) for _ in range(options.rounds))
    row(f"`{name}`", milliseconds(peer), milliseconds(own), f"{peer / own:.2f}")


def gemm_modes(options: argparse.Namespace) -> None:
    threads = options.threads
    contenders = {"pytorch": Contender("pytorch", threads)}
    contenders |= {m: Contender("libattn", threads, m) for m in ("auto", "deterministic", "blas")}
    serial_blas = (("OPENBLAS_NUM_THREADS", "1"),)
    contenders["auto, OpenBLAS on 1 thread"] = Contender("libattn", threads, "auto", serial_blas)
    heading("GEMM modes, in ms", "Workload", *list(contenders)[1:])
    with Contest(contenders, untimed=["pytorch"]) as contest:
        for name in MODES + PRODUCTS:
            row(f"`{name}`", *map(milliseconds, contest.run(name, options.rounds).seconds.values()))
