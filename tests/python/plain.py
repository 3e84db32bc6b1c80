"""The layers' equations in float64 NumPy, and what the tests share besides."""

import os
import subprocess
import sys
import textwrap

import numpy as np


def assert_close(got, expected, tolerance=2e-5):
    assert got.dtype == np.float32
    assert got.shape == np.shape(expected)
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def assert_same_arrays(got, expected):
    assert list(got) == list(expected)
    for name in expected:
        np.testing.assert_array_equal(got[name], expected[name], err_msg=name)


def run_python(code, *args, **environment):
    """Run a program in a process of its own, which a hang or a crash cannot take this one with."""
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, args)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def succeeds(code, *args):
    result = run_python(code, *args)
    assert result.returncode == 0, result.stderr
    return result.stdout


def softmax(scores):
    """A row of -inf gives zeros."""
    top = scores.max(-1, keepdims=True, initial=-np.inf)
    powers = np.exp(scores - np.where(np.isfinite(top), top, 0))
    return powers / np.maximum(powers.sum(-1, keepdims=True), 1e-300)


def masked(scores, mask=None, key_lengths=None, causal=False):
    queries, keys = scores.shape[-2:]
    lengths = np.reshape(
        keys if key_lengths is None else key_lengths, (-1, *[1] * (scores.ndim - 1))
    )
    visible = np.arange(keys) < lengths
    if causal:
        shift = lengths - queries if causal == "bottom_right" else 0
        visible = visible & (np.arange(keys) <= np.arange(queries)[:, None] + shift)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    return np.where(visible, scores, -np.inf)


def attention(q, k, v, scale=None, **limits):
    q, k, v = (np.asarray(x, np.float64) for x in (q, k, v))
    if q.ndim == 4:
        k, v = (x.repeat(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.swapaxes(-1, -2) * (q.shape[-1] ** -0.5 if scale is None else scale)
    weights = softmax(masked(scores, **limits))
    return weights @ v, weights


def linear(parameters, name, x):
    x = np.asarray(x, np.float64)
    if name + "weight" not in parameters:
        return x
    return x @ parameters[name + "weight"].T + parameters.get(name + "bias", 0)


def attention_layer(layer, q, k, v, **limits):
    """For arrays [batch, length, width]."""
    parameters, config = layer.state_dict(), layer.config
    heads, key_heads = config["heads"], config["key_heads"] or config["heads"]

    def split(name, x, count):
        x = linear(parameters, name, x)
        x = x.reshape(*x.shape[:2], count, x.shape[2] // count).swapaxes(1, 2)
        return x.repeat(heads // count, 1)

    q, k, v = split("query.", q, heads), split("key.", k, key_heads), split("value.", v, key_heads)
    if config["score"] == "additive":
        hidden = np.tanh(q[..., None, :] + k[..., None, :, :])
        scores = (hidden * parameters["v"].reshape(heads, 1, 1, -1)).sum(-1)
    else:
        scores = q @ k.swapaxes(-1, -2) / (q.shape[-1] ** 0.5 if config["score"] == "scaled" else 1)
    weights = softmax(masked(scores, **limits))
    context = np.concatenate(list((weights @ v).swapaxes(0, 1)), -1)
    return linear(parameters, "output.", context), weights if heads > 1 else weights[:, 0]


def sigmoid(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


def cell_step(kind, parameters, name, x, h, c):
    """`name` has {} in place of `weight_ih` and the like. Returns the next h and c."""
    w, u = (parameters[name.format(f"weight_{p}")].astype(np.float64) for p in ("ih", "hh"))
    b, d = (parameters.get(name.format(f"bias_{p}"), np.zeros(len(w))) for p in ("ih", "hh"))
    given, recurrent = x @ w.T + b, h @ u.T + d
    if kind.startswith("rnn"):
        return (np.tanh if kind == "rnn" else lambda t: np.maximum(t, 0))(given + recurrent), c
    if kind == "lstm":
        i, f, g, o = np.split(given + recurrent, 4, -1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        return sigmoid(o) * np.tanh(c), c
    r, z, _ = np.split(sigmoid(given + recurrent), 3, -1)
    if kind == "gru":
        recalled = r * np.split(recurrent, 3, -1)[2]
    else:
        recalled = np.split((r * h) @ u.T + d, 3, -1)[2]
    return z * h + (1 - z) * np.tanh(np.split(given, 3, -1)[2] + recalled), c


def encoder(kind, parameters, x, lengths, h, c):
    """Returns the outputs and the last h and c, which are [layers * directions, batch, hidden]."""
    ways = ["", "_reverse"] if "weight_hh_l0_reverse" in parameters else [""]
    h, c = h.astype(np.float64), c.astype(np.float64)
    for layer in range(len(h) // len(ways)):
        outputs = np.zeros((len(ways), *x.shape[:2], h.shape[-1]))
        for way, suffix in enumerate(ways):
            for item, length in enumerate(lengths):
                at = layer * len(ways) + way, item
                for step in range(length)[:: -1 if way else 1]:
                    name = f"{{}}_l{layer}{suffix}"
                    h[at], c[at] = cell_step(kind, parameters, name, x[item, step], h[at], c[at])
                    outputs[way, item, step] = h[at]
        x = np.concatenate(list(outputs), -1)
    return x, h, c
