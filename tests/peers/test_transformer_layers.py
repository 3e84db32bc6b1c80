"""Norms and feed-forward layers give PyTorch's outputs and gradients, from its parameters."""

import functools

import numpy as np
import pytest

import attn

torch = pytest.importorskip("torch")
nn, functional = torch.nn, torch.nn.functional

WIDTH, HIDDEN = 37, 53
ACTIVATIONS = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": functools.partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
}
NORMS = {
    "layer": (lambda: nn.LayerNorm(WIDTH), {}),
    "layer without bias": (
        lambda: nn.LayerNorm(WIDTH, 0.1, bias=False),
        {"bias": False, "epsilon": 0.1},
    ),
    "rms": (lambda: nn.RMSNorm(WIDTH, 1e-6), {"rms": True, "epsilon": 1e-6}),
}


def assert_same(theirs, ours, after=lambda y: y, scale=1.0):
    torch.manual_seed(1)
    for parameter in theirs.double().parameters():
        nn.init.normal_(parameter, 0, 0.5)
    ours.load_state_dict(theirs.state_dict())
    x = (scale * (torch.randn(3, 5, WIDTH) + 2)).double().requires_grad_()
    y = after(theirs(x))
    y.backward(given := torch.randn_like(y))

    tape, gradients = attn.Tape(), attn.Gradients(ours)
    pairs = [(ours(x), y), (ours(x, tape=tape), y)]
    pairs += [(ours.backward(tape, given, gradients=gradients), x.grad)]
    pairs += [(gradients[name], value.grad) for name, value in theirs.named_parameters()]
    for found, expected in pairs:
        expected = expected.detach().numpy()
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
@pytest.mark.parametrize("name", NORMS)
def test_norm(name, scale):
    make, options = NORMS[name]
    assert_same(make(), attn.Norm(WIDTH, **options), scale=scale)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(name):
    layer = attn.Linear(WIDTH, HIDDEN, activation=name)
    assert_same(nn.Linear(WIDTH, HIDDEN), layer, ACTIVATIONS[name])


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_gated(name):
    def gate(units):
        return ACTIVATIONS[name](units[..., :HIDDEN]) * units[..., HIDDEN:]

    layer = attn.Linear(WIDTH, HIDDEN, activation=name, gated=True, bias=False)
    assert_same(nn.Linear(WIDTH, 2 * HIDDEN, bias=False), layer, gate)


def test_the_layers_compose_into_pytorchs_encoder_layer():
    torch.manual_seed(1)
    theirs = nn.TransformerEncoderLayer(36, 3, HIDDEN, 0, "gelu", batch_first=True, norm_first=True)
    for parameter in theirs.parameters():
        nn.init.normal_(parameter, 0, 0.3)
    ours = {
        "norm1": attn.Norm(36),
        "self_attn": attn.Attention(query_dim=36, heads=3, projections=True, biases=True),
        "norm2": attn.Norm(36),
        "linear1": attn.Linear(36, HIDDEN, activation="gelu"),
        "linear2": attn.Linear(HIDDEN, 36),
    }
    for name, layer in ours.items():
        layer.load_state_dict(theirs.state_dict(), prefix=f"{name}.")
    x = torch.randn(2, 7, 36)
    y = x.numpy() + ours["self_attn"](ours["norm1"](x))
    y += ours["linear2"](ours["linear1"](ours["norm2"](y)))
    np.testing.assert_allclose(y, theirs(x).detach(), atol=2e-5)
