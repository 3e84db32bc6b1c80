"""`attn train --preset small` and `attn translate` in PyTorch, on the weights of a libattn file.

    baseline.py MODEL THREADS train SOURCE TARGET UPDATES
    baseline.py MODEL THREADS translate BEAM BATCH < source > translation

It takes the usual care: batches of like lengths, packed sequences, keys projected once, no readout
for padding, fused Adam, and a batched search that drops the sentences that are done. It writes its
speed to standard error, without its start-up.
"""

import random
import sys
import time
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from sentencepiece import SentencePieceProcessor
from torch.nn import functional
from torch.nn.utils import rnn

Tensor = Any
Sentences = list[list[int]]
PAD, START, END = 0, 2, 3
BATCH, SORTED_BATCHES, DROPOUT, SMOOTHING = 64, 20, 0.3, 0.1


def pad(sentences: Sentences) -> Tensor:
    longest = max(map(len, sentences))
    return torch.tensor([s + [PAD] * (longest - len(s)) for s in sentences])


class Model:
    def __init__(self, path: str, training: bool) -> None:
        tensors = load_file(path)
        self.source, self.target = (
            SentencePieceProcessor(model_proto=tensors[name].numpy().tobytes(), add_eos=True)
            for name in sorted(tensors)
            if name.endswith(".tokenizer")
        )
        weights = {n: t.clone() for n, t in tensors.items() if t.dtype == torch.float32}
        width = len(weights["bridge.weight"])
        self.encoder = torch.nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.encoder.load_state_dict(
            {name: weights.pop(f"encoder.{name}") for name in self.encoder.state_dict()}
        )
        self.w = {n.removeprefix("decoder."): t.requires_grad_() for n, t in weights.items()}
        self.training = training

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.w[f"{name}.weight"], self.w.get(f"{name}.bias"))

    def embed(self, name: str, tokens: Tensor) -> Tensor:
        vectors = functional.embedding(tokens, self.w[f"{name}.weight"])
        return functional.dropout(vectors, DROPOUT, self.training)

    def encode(self, sources: Sentences) -> tuple[Tensor, list[Tensor]]:
        """The first state, [batch, 1, width], and the keys, the annotations and the padding."""
        tokens, lengths = pad(sources), [len(s) for s in sources]
        words = self.embed("source_embedding", tokens)
        outputs, last = self.encoder(rnn.pack_padded_sequence(words, lengths, True, False))
        annotations, _ = rnn.pad_packed_sequence(outputs, batch_first=True)
        keys = self.linear("attention.key", annotations).unsqueeze(1)
        padding = torch.where(tokens == PAD, -torch.inf, 0.0).unsqueeze(1)
        return self.linear("bridge", last[1]).tanh().unsqueeze(1), [keys, annotations, padding]

    def step(self, y: Tensor, state: Tensor, memory: list[Tensor]) -> tuple[Tensor, Tensor]:
        """From [batch, beam, width] each, the next state and what the readout sees."""
        keys, annotations, padding = memory
        units = (self.linear("attention.query", state).unsqueeze(2) + keys).tanh_()
        context = (units @ self.w["attention.v"] + padding).softmax(2) @ annotations
        x = torch.cat((y, context), 2)
        cell = (self.w[f"cell.{a}_{b}_l0"] for a in ("weight", "bias") for b in ("ih", "hh"))
        state = torch.gru_cell(x.flatten(0, 1), state.flatten(0, 1), *cell).view(state.shape)
        return state, torch.cat((state, x), 2)

    def logits(self, features: Tensor) -> Tensor:
        units = torch.maximum(*self.linear("readout", features).chunk(2, -1))
        return self.linear("output", functional.dropout(units, DROPOUT, self.training))

    def loss(self, sources: Sentences, targets: Sentences) -> Tensor:
        state, memory = self.encode(sources)
        features = []
        for y in self.embed("embedding", pad([[START, *t[:-1]] for t in targets])).split(1, 1):
            state, seen = self.step(y, state, memory)
            features.append(seen)
        gold = pad(targets)
        logits = self.logits(torch.cat(features, 1)[gold != PAD])
        return functional.cross_entropy(logits, gold[gold != PAD], label_smoothing=SMOOTHING)

    def search(self, sources: Sentences, beam: int) -> Sentences:
        state, memory = self.encode(sources)
        live = list(range(len(sources)))
        finished: list[list[tuple[float, list[int]]]] = [[] for _ in live]
        paths, totals = torch.full((len(live), 1, 1), START), torch.zeros(len(live), 1)
        while live:
            length = paths.shape[2]
            state, seen = self.step(self.embed("embedding", paths[:, :, -1]), state, memory)
            scores = self.logits(seen).log_softmax(2).add_(totals.unsqueeze(2))
            totals, places = scores.flatten(1).topk(2 * beam)
            parents, tokens = places // scores.shape[2], places % scores.shape[2]
            items = torch.arange(len(live)).unsqueeze(1)
            paths = torch.cat((paths[items, parents], tokens.unsqueeze(2)), 2)
            at_limit = torch.tensor([[length >= 2 * len(sources[i]) + 10] for i in live])
            for i, rank in (at_limit | (tokens[:, :beam] == END)).nonzero().tolist():
                score = totals[i, rank].item() / length
                finished[live[i]].append((score, paths[i, rank].tolist()))
            totals, ranks = totals.masked_fill(tokens == END, -torch.inf).topk(beam)
            paths, state = paths[items, ranks], state[items, parents[items, ranks]]
            going = [i for i, source in enumerate(live) if len(finished[source]) < beam]
            if len(going) < len(live):
                live = [live[i] for i in going]
                paths, totals, state, *memory = (x[going] for x in (paths, totals, state, *memory))
        return [max(found)[1] for found in finished]


def train(model: Model, source: str, target: str, updates: str) -> float:
    """Target tokens a second."""
    sources = model.source.encode(Path(source).read_text("utf-8").splitlines())
    targets = model.target.encode(Path(target).read_text("utf-8").splitlines())
    chosen = random.Random(1).choices(range(len(sources)), k=int(updates) * BATCH)
    parameters = [*model.w.values(), *model.encoder.parameters()]
    optimizer = torch.optim.Adam(parameters, fused=True)
    start = time.perf_counter()
    for i in range(0, len(chosen), BATCH * SORTED_BATCHES):
        pool = sorted(chosen[i : i + BATCH * SORTED_BATCHES], key=lambda n: len(targets[n]))
        for j in range(0, len(pool), BATCH):
            batch = pool[j : j + BATCH]
            optimizer.zero_grad()
            model.loss([sources[n] for n in batch], [targets[n] for n in batch]).backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1, foreach=True)
            optimizer.step()
    return sum(len(targets[n]) for n in chosen) / (time.perf_counter() - start)


def translate(model: Model, beam: str, batch: str) -> float:
    """Sentences a second."""
    start, size = time.perf_counter(), int(batch)
    sources = model.source.encode(sys.stdin.read().splitlines())
    order = sorted(range(len(sources)), key=lambda n: len(sources[n]))
    found = []
    with torch.inference_mode():
        for i in range(0, len(order), size):
            found += model.search([sources[n] for n in order[i : i + size]], int(beam))
    for _, tokens in sorted(zip(order, found, strict=True)):
        print(model.target.decode(tokens))
    return len(sources) / (time.perf_counter() - start)


if __name__ == "__main__":
    path, threads, job, *rest = sys.argv[1:]
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    loaded = Model(path, training=job == "train")
    print(train(loaded, *rest) if job == "train" else translate(loaded, *rest), file=sys.stderr)
