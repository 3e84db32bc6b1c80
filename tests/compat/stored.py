"""What earlier releases stored in tests/data, and what is measured on it.

A release adds its files once, with its own package and command. They are never made again.

    stored.py make FOLDER    writes pickles, and the checkpoints of trainings that were stopped
    stored.py record         adds to scores.json what it lacks
"""

import ctypes
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np

import attn
from attn import _errors, _hypothesis, _library, _marshal, _structs

DATA = Path(__file__).resolve().parents[1] / "data"
SCORES = DATA / "scores.json"
SOURCES = [[4, 5, 6, 7, 3], [6, 3], [7, 7, 4, 3]]
TARGETS = [[5, 4, 3], [6, 7, 5, 4, 6, 3], [3]]
LINE, ANSWER = "Red cat, green tea.", "Chat rouge, 苹果 vert."
TRAINING = ["--tsv", "1.1/pairs.tsv", "--threads", "1", "--deterministic"]


def names(pattern):
    return sorted(str(path.relative_to(DATA)) for path in DATA.rglob(pattern))


SPEECH, ENCODERS = names("whisper*.safetensors"), names("encoder.safetensors")
EXPORTS = names("exported")  # Folders for Transformers.
FILES = sorted({*names("*.safetensors")} - {*names("layers.*"), *names("exported/*")})
MODELS = sorted({*FILES, *EXPORTS} - {*SPEECH, *ENCODERS})
# Since 1.2, a file has its languages and its search.
WITH_SETTINGS = [name for name in MODELS if not name.startswith(("format1", "1.0/", "1.1/"))]
CHECKPOINTS = [name for name in MODELS if "checkpoint" in name]
STOPPED = [name for name in CHECKPOINTS if "/" in name]  # The command's own.
PICKLES = names("*.pickle")


def token_scores(model):
    return np.concatenate([pair.token_scores for pair in model.score(SOURCES, TARGETS)]).tolist()


def opened(name):
    return token_scores(attn.Model.load(DATA / name))


def tokenized(name):
    model = attn.Model.load(DATA / name)
    sides = [side for side in ("source", "target") if f"{side}.tokenizer" in model.assets]
    return [model.tokenize(LINE, side) for side in sides]


def scored(name):
    """A pair of texts, with the file's tokenizers, prefix and languages."""
    (pair,) = attn.Model.load(DATA / name).score([LINE], [ANSWER])
    return [*pair.source_tokens.tolist(), *pair.tokens.tolist(), *pair.token_scores.tolist()]


def searched(name):
    """The search that the file asks for."""
    (best,) = attn.Model.load(DATA / name).generate([LINE], break_loops=False)
    return [*best.tokens.tolist(), best.score]


def encoded(name):
    return attn.Model.load(DATA / name).encode(SOURCES[1:2])[0].ravel().tolist()


def tones():
    with wave.open(str(DATA / "1.2/tones.wav")) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)


def heard(name):
    """The token scores of a speech model, which only the C library gives."""
    model, results = attn.Model.load(DATA / name), _hypothesis.new_results()
    source, target = tones()[None], np.array(TARGETS[1:2], np.int32)
    batch = _marshal.sized(_structs.Batch)
    batch.source, batch.target = (ctypes.pointer(_marshal.view(x, "")) for x in (source, target))
    context = attn.current_context()._handle
    _errors.check(_library.lib.attn_model_score(context, model._handle, batch, results))
    return _hypothesis.read_results(results)[0][0].token_scores.tolist()


def transcribed(name):
    transcript = attn.Model.load(DATA / name).transcribe(tones(), words=True)
    return [transcript.language, *(word.text for word in transcript.segments[0].words)]


def trained_on(trainer):
    for _ in range(3):
        trainer.step(SOURCES, TARGETS)
    return token_scores(trainer.model)


def train(model, *options):
    words = [os.environ["ATTN_COMMAND"], "train", "--model", model, *TRAINING, *options]
    done = subprocess.run(list(map(str, words)), cwd=DATA, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Path(f"{model}.checkpoint")


def resumed(name):
    """The scores after the command has gone on for longer than an epoch."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(DATA / name, f"{folder}/model.checkpoint")
        updates = attn.Trainer.load(DATA / name).updates + 12
        return opened(train(f"{folder}/model", "--resume", "--updates", updates))


def used(thing):
    """Numbers that depend on all of an unpickled object."""
    if isinstance(thing, attn.Model | attn.Ensemble):
        return token_scores(thing)
    if isinstance(thing, attn.Trainer):
        return trained_on(thing)
    if isinstance(thing, attn.Hypothesis):
        assert "Hypothesis" in repr(thing)
        numbers = [thing.score, *thing.tokens.tolist(), *thing.weights.ravel().tolist()]
        return numbers + [len(each) for each in (*thing.remarks, *thing.lost)]
    if isinstance(thing, attn.Transcript):
        parts = [part for segment in thing.segments for part in (segment, *segment.words)]
        times = [number for part in parts for number in (part.start, part.end, len(part.text))]
        return [len(thing.text), len(thing.language), *times]
    if isinstance(thing, attn.Optimizer):  # Its layer comes next, and shows the step.
        thing.gradients.flat[:] = 0.5
        return [thing.step(1)]
    x = np.sin(np.arange(24)).reshape(2, 3, 4)
    state = [thing.start(thing.attention.prepare(x))] if isinstance(thing, attn.Decoder) else []
    y = thing(*state, x)
    return (y[0] if isinstance(y, tuple) else y)[:, -1].ravel().tolist()


def unpickled(name):
    things = pickle.loads((DATA / name).read_bytes())
    return [number for thing in things for number in used(thing)]


#: Each measure, and the files that it is taken of.
MEASURES = {
    "opened": (opened, MODELS),
    "tokenized": (tokenized, sorted({*MODELS} - {*WITH_SETTINGS})),
    "scored": (scored, WITH_SETTINGS),
    "searched": (searched, sorted({*WITH_SETTINGS} - {*CHECKPOINTS})),
    "encoded": (encoded, ENCODERS),
    "heard": (heard, SPEECH),
    "transcribed": (transcribed, SPEECH),
    "trained_on": (lambda name: trained_on(attn.Trainer.load(DATA / name)), CHECKPOINTS),
    "resumed": (resumed, STOPPED),
    "unpickled": (unpickled, PICKLES),
}


def things_to_pickle():
    model = attn.Model(8, 8, embedding_dim=4, encoder_dim=3, readout_dim=4, seed=1)
    trainer = attn.Trainer(model, learning_rate=0.05, seed=1)
    trainer.step(SOURCES, TARGETS)
    additive = attn.Attention("additive", query_dim=4, seed=1)
    yield from (model, trainer, model.translate(SOURCES, max_length=3)[0], additive)
    yield attn.Linear(4, 6, activation="maxout", seed=1)
    yield attn.Encoder("gru", 4, 3, bidirectional=True, seed=1)
    yield attn.Decoder("gru", additive, hidden_dim=4, input_dim=4, output_dim=5, seed=1)
    if hasattr(attn, "Ensemble"):
        transformer = attn.Model(8, 8, architecture="transformer", embedding_dim=4, seed=1)
        optimizer = attn.Optimizer([norm := attn.Norm(4)], learning_rate=0.05)
        optimizer.gradients.flat[:] = 1
        optimizer.step(1)
        yield from (transformer, attn.Ensemble([model, transformer]), optimizer, norm)
    if hasattr(attn, "Transcript"):
        pretrained = attn.Model.load(DATA / "1.2/umt5.safetensors")
        yield pretrained
        yield pretrained.generate([LINE], max_tokens=4, truncate=True)[0]
        yield attn.Model.load(DATA / "1.2/whisper.safetensors").transcribe(tones(), words=True)


def small_tokenizers(folder):
    """Options that name tokenizers without the half megabyte of a normalizer's table."""
    file = attn.File(DATA / "1.1/text-rules.safetensors")
    for side in "source", "target":
        (name,) = (name for name in file if name.endswith(f"{side}.tokenizer"))
        (folder / side).write_bytes(file[name].tobytes())
        yield f"--{side}-spm={folder / side}"


def make(folder):
    (folder / "objects.pickle").write_bytes(pickle.dumps(list(things_to_pickle())))
    sizes = "--embedding-dim", 8, "--encoder-dim", 8, "--batch", 16
    rest = "--decoder-dim", 8, "--attention-dim", 8, "--readout-dim", 8
    for name, options in ("default", ["--warmup", 5]), ("small", ["--preset", "small", *rest]):
        with tempfile.TemporaryDirectory() as scratch:
            given = *options, *sizes, *small_tokenizers(Path(scratch))
            saved = train(f"{scratch}/m", *given, "--learning-rate", 0.02, "--updates", 7)
            shutil.copy(saved, folder / f"{name}-checkpoint.safetensors")


def record():
    scores = json.loads(SCORES.read_text()) if SCORES.exists() else {}
    for measure, (function, files) in MEASURES.items():
        for name in files:
            if (key := f"{measure} {name}") not in scores:
                found = function(name)
                scores[key] = [round(x, 5) if isinstance(x, float) else x for x in found]
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(scores.items()))
    SCORES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]))
    else:
        record()
