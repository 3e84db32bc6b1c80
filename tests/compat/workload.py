"""A program written against 1.0. In deterministic mode, every version must give it the same bits.

workload.py create FOLDER RESULTS.npz    trains, and leaves models, checkpoints and pickles
workload.py reopen FOLDER RESULTS.npz    uses what another version left there
"""

import pickle
import sys
from pathlib import Path

import numpy as np

import attn

VOCABULARY, END = 71, 3
SIZES = {"embedding_dim": 19, "encoder_dim": 21, "readout_dim": 19}
TIED = {"tie_output": True, "readout_activation": "tanh"}
DROPOUT = {"embedding_dropout": 0.3, "annotation_dropout": 0.2, "readout_dropout": 0.3}

# The options of a model, and of its trainer.
MODELS = {
    "rnnsearch": ({}, {}),
    "paper": ({"cell": "gru_reset_before"}, {"optimizer": "adadelta"}),
    "default-recipe": (
        {"wiring": "conditional", "first_state": "mean", **TIED},
        {"label_smoothing": 0.1, "average_decay": 0.9, **DROPOUT},
    ),
    "wide": (  # Several panels, and several blocks of depth.
        {"embedding_dim": 150, "encoder_dim": 270, "readout_dim": 150, **TIED},
        DROPOUT,
    ),
    "luong-lstm": (
        {"wiring": "luong", "cell": "lstm", "score": "general", "first_state": "last"}
        | {"encoder_layers": 2, "decoder_layers": 2, "readout_dim": 0},
        {"optimizer": "sgd", "beta1": 0.9, "learning_rate": 0.1, "weight_decay": 0.01},
    ),
    "all-tied": ({"tie_source": True, "score": "dot", **TIED}, {"clip_norm": 0.1, **DROPOUT}),
    "source-tied": ({"tie_source": True, "cell": "rnn", "bidirectional": False}, {}),
    "heads": ({"score": "scaled", "heads": 3, "attention_dim": 21, "cell": "rnn_relu"}, {}),
    "location": ({"score": "location", "wiring": "conditional", "cell": "lstm"}, {}),
    "no-attention": ({"score": "none", "first_state": "zero"}, {"weight_decay": 0.1}),
    "hard": ({"mode": "hard"}, {}),
    "reinforce": ({"mode": "sample"}, {"estimator": "reinforce"}),
}
SEARCHES = {
    "greedy": {"beam": 1},
    "beam": {"beam": 5, "n_best": 3},
    "exact": {"beam": 3, "stopping": "exact", "length_penalty": "gnmt", "length_alpha": 0.6},
    "constrained": {"min_length": 4, "no_repeat_ngram": 2, "banned": [5], "prefixes": [[7]] * 9},
    "coverage": {"coverage_penalty": 0.2},
    "sample": {"beam": 2, "n_best": 2, "sample": True, "top_k": 9, "top_p": 0.9},
}


def pairs(seed):
    rng = np.random.default_rng(seed)
    rows = [rng.integers(4, VOCABULARY, rng.integers(1, 12)).tolist() for _ in range(9)]
    return [[*row, END] for row in rows], [[*row[::-1], END] for row in rows]


def train(trainer, seeds):
    yield "reports", [trainer.step(*pairs(seed)) for seed in seeds]
    yield from trainer.model.state_dict().items()
    if trainer.config["average_decay"]:
        yield from under("average", trainer.average().state_dict().items())


def under(prefix, results):
    return ((f"{prefix}/{name}", value) for name, value in results)


def described(hypotheses):
    for field in "tokens", "token_scores", "score", "cut_off", "weights":
        values = [getattr(each, field) for each in hypotheses]
        yield field, np.concatenate([np.ravel([] if x is None else x) for x in values])


def decode(model):
    sources, targets = pairs(0)
    for name, options in SEARCHES.items():
        if name != "coverage" or model.config["score"] != "none":
            options = {"stopping": "beam_ended", "n_best": 1, "seed": 1, "beam": 2} | options
            yield from under(name, described(np.concatenate(model.translate(sources, **options))))
    yield from under("scored", described(model.score(sources, targets)))


def layers():
    additive = attn.Attention("additive", query_dim=70, seed=1)
    return {
        "linear": attn.Linear(70, 131, activation="maxout", seed=1),
        "encoder": attn.Encoder("gru", 70, 33, layers=2, bidirectional=True, seed=1),
        "attention": attn.Attention(query_dim=70, heads=2, projections=True, biases=True, seed=1),
        "decoder": attn.Decoder("gru", additive, hidden_dim=70, input_dim=70, output_dim=9, seed=1),
    }


def run_layer(layer):
    x = np.random.default_rng(0).standard_normal((3, 17, 70), np.float32)
    tape, gradients = attn.Tape(), attn.Gradients(layer)
    state = [layer.start(layer.attention.prepare(x))] if isinstance(layer, attn.Decoder) else []
    y = layer(*state, x, tape=tape)
    y = y[0] if isinstance(y, tuple) else y
    back = layer.backward(tape, y, gradients=gradients)
    yield from (("output", y), ("input_gradient", back[0] if isinstance(back, tuple) else back))
    yield from gradients.items()


def search_with_defaults():
    """The end is always the second best token, so each stopping rule gives another length."""
    search = attn.Search(1, 9, start_id=2, end_id=END)
    while search.rows:
        search.advance(np.tile([-9, -9, -9, 0, 3, -9, -9, -9, -9], (search.rows, 1)), logits=True)
    return described(search.finish()[0])


def create(folder):
    yield from under("defaults", search_with_defaults())
    for name, (shape, recipe) in MODELS.items():
        model = attn.Model(VOCABULARY, VOCABULARY, **SIZES | shape, seed=1)
        model.reset_parameters("paper" if name == "paper" else "uniform", seed=1)
        model.assets["note"] = name.encode()
        trainer = attn.Trainer(model, **recipe, seed=2)
        yield from under(f"{name}/trained", train(trainer, range(4)))
        yield from under(f"{name}/decoded", decode(model))
        model.save(folder / f"{name}.model")
        trainer.save(folder / f"{name}.checkpoint", b"position")
        found = model.translate(pairs(0)[0], stopping="beam_ended", seed=1)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps((model, trainer, found)))
    for name, layer in layers().items():
        yield from under(f"{name}/layer", run_layer(layer))
        layer.save_parameters(folder / f"{name}.parameters")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(layer))


def reopen(folder):
    for name in MODELS:
        model = attn.Model.load(folder / f"{name}.model")
        trainer = attn.Trainer.load(folder / f"{name}.checkpoint")
        twin, pickled_trainer, found = pickle.loads((folder / f"{name}.pickle").read_bytes())
        assert dict(model.assets) == dict(twin.assets) == {"note": name.encode()}
        assert trainer.position == b"position" and "Hypothesis" in repr(found[0])
        assert attn.Model(**model.config).config == model.config == twin.config
        yield from under(f"{name}/opened", decode(model))
        yield from under(f"{name}/resumed", train(trainer, range(4, 6)))
        yield from under(f"{name}/unpickled/model", decode(twin))
        yield from under(f"{name}/unpickled/trainer", train(pickled_trainer, range(4, 6)))
        yield from under(f"{name}/unpickled/hypotheses", described(found))
    for name, layer in layers().items():
        layer.reset_parameters(seed=9)
        layer.load_state_dict(attn.File(folder / f"{name}.parameters"))
        yield from under(f"{name}/opened", run_layer(layer))
        twin = pickle.loads((folder / f"{name}.pickle").read_bytes())
        yield from under(f"{name}/unpickled", run_layer(twin))


if __name__ == "__main__":
    attn.set_gemm_mode("deterministic")
    job, folder, output = sys.argv[1:]
    np.savez(output, **dict({"create": create, "reopen": reopen}[job](Path(folder))))
