"""Weights and products in fewer bits."""

import pickle
from pathlib import Path

import numpy as np
import plain
import pytest
from plain import assert_same_arrays

import attn

SOURCES, TARGETS = [[4, 5, 6, 3], [7, 3]], [[6, 5, 4, 3], [7, 3]]
X = np.random.default_rng(0).standard_normal((2, 3, 64), np.float32)


def scores(model):
    return np.concatenate([found.token_scores for found in model.score(SOURCES, TARGETS)])


def decoder():
    layer = attn.Attention("additive", query_dim=64, seed=1)
    return attn.Decoder("gru", layer, hidden_dim=64, input_dim=64, output_dim=9, seed=1)


def model(**options):
    return attn.Model(8, 8, embedding_dim=64, encoder_dim=64, seed=1, **options)


# How to make a module, and how to get numbers from it.
MODULES = {
    "linear": (lambda: attn.Linear(64, 70, seed=1), lambda m: m(X)),
    "embedding": (lambda: attn.Embedding(9, 64, seed=1), lambda m: m([1, 8])),
    "encoder": (lambda: attn.Encoder("lstm", 64, 33, seed=1), lambda m: m(X)[0]),
    "attention": (lambda: attn.Attention(query_dim=64, projections=True, seed=1), lambda m: m(X)),
    "decoder": (decoder, lambda m: m(m.start(m.attention.prepare(X)), X)),
    "recurrent": (model, scores),
    "transformer": (lambda: model(architecture="transformer"), scores),
}
every_precision = pytest.mark.parametrize("precision", ["bfloat16", "int8"])


@every_precision
@pytest.mark.parametrize("name", MODULES)
def test_converted_module_is_close_and_pickles_as_it_is(name, precision):
    make, run = MODULES[name]
    attn.set_gemm_mode("deterministic")
    module, exact = make(), run(make())
    assert module.precision == "float32"
    assert module.convert(precision) is module and module.precision == precision
    assert 0 < abs(run(module) - exact).max() < 0.03 * abs(exact).max()
    twin = pickle.loads(pickle.dumps(module))
    assert twin.precision == precision
    np.testing.assert_array_equal(run(twin), run(module))


@every_precision
def test_loading(precision, tmp_path):
    (original := model()).save(tmp_path / "whole")
    original.convert(precision).save(tmp_path / "small")
    assert (tmp_path / "small").stat().st_size < 0.6 * (tmp_path / "whole").stat().st_size
    for twin in (
        attn.Model.load(tmp_path / "small"),
        attn.Model.load(tmp_path / "whole", precision=precision),
        attn.Model.load((tmp_path / "whole").read_bytes(), precision=precision),
    ):
        assert twin.precision == precision
        assert_same_arrays(twin.state_dict(), original.state_dict())
    assert attn.Model.load(tmp_path / "small", precision="float32").precision == "float32"


def test_conversion_makes_memories_stale():
    layer = attn.Attention("additive", query_dim=64)
    memory = layer.prepare(X)
    layer(X, memory)
    with pytest.raises(attn.StaleError):
        layer.convert("int8")(X, memory)


def test_attention_in_bfloat16(normal):
    q, k = normal(2, 70, 64), normal(2, 90, 64)
    expected, _ = plain.attention(q, k, k)
    layer = pickle.loads(pickle.dumps(attn.Attention(precision="bfloat16")))
    assert abs(attn.attention(q, k) - expected).max() < 1e-5
    assert abs(attn.attention(q, k, precision="bfloat16") - expected).max() < 0.03
    assert 1e-4 < abs(layer(q, layer.prepare(k)) - expected).max() < 0.03
    with pytest.raises(NotImplementedError, match="precision"):
        attn.attention(q, k, precision="int8")
    with pytest.raises(NotImplementedError, match="precision"):
        attn.Attention("additive", query_dim=64, precision="bfloat16")


def test_training_in_bfloat16_goes_on_exactly_from_checkpoints_and_pickles(tmp_path):
    attn.set_gemm_mode("deterministic")
    batch = SOURCES * 20, TARGETS * 20
    trainer = attn.Trainer(model(), precision="bfloat16")
    exact = attn.Trainer(model()).step(*batch).loss
    assert 0 < abs(trainer.step(*batch).loss - exact) < 0.01 * exact
    trainer.save(path := tmp_path / "checkpoint")
    assert attn.Trainer.load(path).config["precision"] == trainer.model.precision == "float32"
    twins = attn.Trainer.load(path, precision="bfloat16"), pickle.loads(pickle.dumps(trainer))
    report = trainer.step(*batch)
    assert [(t.config, t.step(*batch)) for t in twins] == [(trainer.config, report)] * 2
    with pytest.raises((ValueError, NotImplementedError), match="precision"):
        attn.Trainer(model(), precision="int8")


def test_context_knows_the_processors_bfloat16():
    has_instructions = "bf16" in Path("/proc/cpuinfo").read_text()
    assert attn.current_context().has_bfloat16 in (False, has_instructions)


def test_unknown_precision():
    for use in model().convert, lambda name: attn.Model.load("absent", precision=name):
        with pytest.raises(ValueError, match="precision: 'float16' is not one of 'float32'"):
            use("float16")
