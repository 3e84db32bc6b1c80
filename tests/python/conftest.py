import io
import itertools
import random
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import attn

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def default_settings():
    yield
    attn.set_gemm_mode("auto")
    attn.set_num_threads(0)


@pytest.fixture
def normal():
    rng = np.random.default_rng(0)
    return lambda *shape: rng.standard_normal(shape, np.float32)


@pytest.fixture
def model():
    """A tiny untrained model over token ids."""
    return attn.Model(12, 14, embedding_dim=6, encoder_dim=5, readout_dim=7, seed=1)


@pytest.fixture(scope="session")
def corpus():
    """Generated pairs: three digits in Chinese and in English."""
    digits = dict(zip("一二三四五", ["one", "two", "three", "four", "five"], strict=True))
    sources = ["".join(chosen) for chosen in itertools.product(digits, repeat=3)]
    return sources, [" ".join(map(digits.get, source)) for source in sources]


@pytest.fixture(scope="session")
def translator(corpus):
    """A model with tokenizers that has learnt the corpus. Tests must not change it."""
    sentencepiece = pytest.importorskip("sentencepiece")
    tokenizers, sizes = [], []
    for lines, kind in zip(corpus, ("char", "word"), strict=True):
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=(file := io.BytesIO()),
            model_type=kind,
            vocab_size=20,
            hard_vocab_limit=False,
            pad_id=0,
            unk_id=1,
            bos_id=2,
            eos_id=3,
            minloglevel=2,
        )
        tokenizers.append(file.getvalue())
        sizes.append(len(sentencepiece.SentencePieceProcessor(model_proto=tokenizers[-1])))
    model = attn.Model(*sizes, embedding_dim=16, encoder_dim=24, readout_dim=16, seed=1)
    model.assets["source.tokenizer"], model.assets["target.tokenizer"] = tokenizers
    trainer = attn.Trainer(model, learning_rate=0.02, seed=1)
    for _ in range(120):
        trainer.step(*corpus)
    return model


@pytest.fixture(scope="session")
def command():
    if not (path := shutil.which(attn._library.find_command())):
        pytest.skip("the attn command was not built")
    return path


@pytest.fixture(scope="session")
def sentences():
    """Generated pairs of single sentences, in which each word has its place."""
    words = {"red": "rouge", "cat": "chat", "tea": "thé", "runs": "court", "dog": "chien"}
    chance = random.Random(1)
    rows = [chance.sample(list(words), chance.randint(2, 4)) for _ in range(600)]
    sides = [" ".join(row) for row in rows], [" ".join(map(words.get, row)) for row in rows]
    return [[f"{line.capitalize()}." for line in side] for side in sides]


@pytest.fixture(scope="session")
def tiny():
    """Options that shrink the default recipe."""
    sizes = {"embedding_dim": 32, "encoder_dim": 32, "batch": 16, "vocab": 400}
    return sizes | {"learning_rate": 0.01, "warmup": 20, "threads": 1, "deterministic": True}


@pytest.fixture(scope="session")
def trained(command, sentences, tiny, tmp_path_factory):
    """The file of a model of the default recipe, which has learnt those sentences."""
    path = tmp_path_factory.mktemp("trained") / "model"
    attn.train(*sentences, path, **tiny, min_updates=600, progress=False)
    return path
