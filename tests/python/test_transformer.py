"""Transformers and their layers. tests/peers holds them to PyTorch and to pretrained folders."""

import copy
import pickle

import numpy as np
import pytest
from plain import assert_close, assert_same_arrays

import attn

SOURCES, TARGETS = [[4, 5, 6, 3], [7, 3]], [[6, 5, 4, 3], [7, 3]]
SHAPES = {
    "plain": {},
    "t5": {"positions": "relative", "rms_norm": True, "bias": False, "gated": True, "score": "dot"},
    "bart": {
        "positions": "learned",
        "max_positions": 30,
        "post_norm": True,
        "embedding_norm": True,
    },
}


def transformer(shape="plain"):
    options = {"architecture": "transformer", "embedding_dim": 16, "heads": 2, "seed": 1}
    return attn.Model(8, 8, **options, **SHAPES[shape])


@pytest.mark.parametrize("shape", SHAPES)
def test_config_and_copies_keep_the_architecture(shape):
    model = transformer(shape)
    model.note, model.assets["note"] = "kept", b"too"
    assert model.config.items() >= SHAPES[shape].items() and "cell" not in model.config
    for twin in eval(repr(model), vars(attn).copy()), attn.Model(**model.config):
        assert (twin.config, twin.parameter_shapes) == (model.config, model.parameter_shapes)
    for twin in copy.copy(model), pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model)))):
        assert (twin.config, twin.note, twin.assets["note"]) == (model.config, "kept", b"too")
        assert_same_arrays(twin.state_dict(), model.state_dict())


def test_it_learns():
    trainer = attn.Trainer(transformer(), learning_rate=0.01)
    for _ in range(60):
        trainer.step(SOURCES, TARGETS)
    assert [best.tokens.tolist() for best in trainer.model.translate(SOURCES)] == TARGETS


def test_bad_options_are_named(model):
    assert "architecture" not in model.config
    with pytest.raises(TypeError, match="unexpected keyword argument 'head'"):
        attn.Model(8, 8, head=2)
    with pytest.raises(ValueError, match="positions: 'rotary' is not one of"):
        attn.Model(8, 8, architecture="transformer", positions="rotary")
    with pytest.raises(ValueError, match="Transformer"):
        attn.Model(8, 8, feed_forward_dim=32)
    with pytest.raises(ValueError, match="30"):
        transformer("bart").translate([[4] * 31])


@pytest.mark.parametrize("rms", [False, True])
def test_norm(normal, rms):
    layer, x = attn.Norm(5, rms=rms, epsilon=0.1), normal(2, 3, 5)
    centred = x - (not rms) * x.mean(-1, keepdims=True)
    expected = centred / np.sqrt((centred**2).mean(-1, keepdims=True) + 0.1)
    assert list(layer.parameter_shapes) == ["weight", "bias"][: 2 - rms]
    for _ in range(2):
        assert_close(layer(x), expected)
    layer.set_parameter("weight", gain := normal(5))
    assert_close(pickle.loads(pickle.dumps(layer))(x), gain * expected)
