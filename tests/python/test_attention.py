import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import assert_close

import attn

SIZES = st.sampled_from([1, 2, 3, 7, 16, 17, 33, 70])
SEEDS = st.integers(0, 2**32)
MODES = st.sampled_from(["auto", "blas", "deterministic"])
CAUSAL = st.sampled_from([False, True, "top_left", "bottom_right"])
LAYOUTS = {
    "packed": lambda x: x,
    "transposed": np.asfortranarray,
    "strided": lambda x: x.repeat(2, -1)[..., ::2],
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "float64": lambda x: x.astype(np.float64),
}


@given(st.data(), SEEDS, MODES, st.integers(1, 3), st.integers(2, 4), CAUSAL)
def test_function_matches_the_equations(data, seed, mode, threads, rank, causal):
    attn.set_gemm_mode(mode)
    attn.set_num_threads(threads)
    rng = np.random.default_rng(seed)
    batch, key_heads, group = (data.draw(st.integers(1, 3)) for _ in range(3))
    queries, keys, width, value_width = (data.draw(SIZES) for _ in range(4))

    def array(heads, *shape):
        layout = LAYOUTS[data.draw(st.sampled_from(list(LAYOUTS)))]
        return layout(rng.standard_normal((batch, heads)[: rank - 2] + shape, np.float32))

    q = array(key_heads * group, queries, width)
    k, v = array(key_heads, keys, width), array(key_heads, keys, value_width)
    options = {"causal": causal, "scale": data.draw(st.sampled_from([None, 0.3]))}
    if rank > 2 and data.draw(st.booleans()):
        options["key_lengths"] = rng.integers(0, keys + 1, batch)
    if kind := data.draw(st.sampled_from([None, "bool", "float"])):
        shape = [data.draw(st.sampled_from([1, n])) for n in (*q.shape[:-1], keys)]
        mask = rng.standard_normal(shape[data.draw(st.integers(0, rank - 1)) :])
        options["mask"] = mask > -0.5 if kind == "bool" else mask

    output, weights = plain.attention(q, k, v, **options)
    assert_close(attn.attention(q, k, v, **options), output)
    got = attn.attention(q, k, v, **options, return_weights=True)
    assert_close(got[0], output)
    assert_close(got[1], weights)


@given(st.data(), SEEDS, st.sampled_from(["scaled", "dot", "additive", "general"]), CAUSAL)
def test_layer_matches_the_equations(data, seed, score, causal):
    rng = np.random.default_rng(seed)
    most_group = 1 if score == "additive" else 2
    key_heads, group, width = (data.draw(st.integers(1, n)) for n in (2, most_group, 9))
    heads, queries, keys = key_heads * group, data.draw(SIZES), data.draw(SIZES)
    extra = data.draw(st.sets(st.sampled_from(["value", "output"])))
    layer = attn.Attention(
        score,
        query_dim=5,
        key_dim=7,
        value_dim=6,
        hidden_dim=heads * width,
        heads=heads,
        key_heads=key_heads,
        projections=["query", "key", *extra],
        biases=data.draw(st.booleans()),
        seed=seed,
    )
    q, k, v = (rng.standard_normal((3, *s)) for s in ((queries, 5), (keys, 7), (keys, 6)))
    lengths = rng.integers(0, keys + 1, 3)
    output, weights = plain.attention_layer(layer, q, k, v, key_lengths=lengths, causal=causal)
    for got in (
        layer(q, k, v, key_lengths=lengths, causal=causal, return_weights=True),
        layer(q, layer.prepare(k, v, key_lengths=lengths), causal=causal, return_weights=True),
    ):
        assert_close(got[0], output)
        assert_close(got[1], weights)


def test_keys_default_to_queries_and_values_to_keys(normal):
    q, k = normal(2, 3, 8), normal(2, 5, 8)
    assert_close(attn.attention(q), plain.attention(q, q, q)[0])
    assert_close(attn.attention(q, k, score="dot"), plain.attention(q, k, k, scale=1)[0])
    assert_close(attn.attention(q, v=k[:, :3, :5]), plain.attention(q, q, k[:, :3, :5])[0])


def test_hard_attention_takes_the_best_key(normal):
    q, k, v = normal(4, 8), normal(9, 8), normal(9, 3)
    assert_close(attn.attention(q, k, v, mode="hard"), v[(q @ k.T).argmax(1)])


def test_sampling_follows_the_softmax_and_the_seed(normal):
    q, k = normal(1, 4).repeat(4000, 0), normal(3, 4)

    def draw(seed):
        return attn.attention(q, k, np.eye(3), mode="sample", seed=seed)

    np.testing.assert_allclose(draw(1).mean(0), plain.attention(q, k, k)[1][0], atol=0.03)
    np.testing.assert_array_equal(draw(2**64 - 1), draw(2**64 - 1))
    assert (draw(1) != draw(2)).any()
    assert (draw(None) != draw(None)).any()


def test_items_share_a_memory(normal):
    layer = attn.Attention("additive", query_dim=4, key_dim=6)
    q, k, items = normal(5, 1, 4), normal(2, 7, 6), [1, 0, 0, 1, 1]
    assert_close(layer(q, layer.prepare(k), items=items), layer(q, k[items]))


def test_appending_step_by_step_is_causal_self_attention(normal):
    layer, x = attn.Attention(query_dim=8, heads=2, projections=True), normal(2, 5, 8)
    memory, steps = layer.prepare(x[:, :0]), []
    for step in np.split(x, 5, 1):
        memory.append(step)
        steps.append(layer(step, memory))
    assert (memory.items, memory.length) == (2, 5)
    assert_close(np.concatenate(steps, 1), layer(x, causal=True))
    memory.reorder([1, 1])
    assert_close(layer(x, memory), layer(x, x[[1, 1]]))


def test_location_score_reads_the_history(normal):
    layer = attn.Attention("location", query_dim=4, location_filters=2, location_window=3)
    q, k, history = normal(1, 1, 4), normal(1, 6, 4), normal(1, 2, 6)
    p = layer.state_dict()
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(history[0], [(0, 0), (1, 1)]), 3, 1)
    located = np.einsum("fcw,ckw->kf", p["location.filters"], windows) @ p["location.weight"].T
    hidden = plain.linear(p, "query.", q) + plain.linear(p, "key.", k) + located
    tape = attn.Tape()
    output = layer(q, k, history=history, tape=tape)
    assert_close(output, plain.softmax(np.tanh(hidden) @ p["v"])[:, None] @ k)
    assert layer.backward(tape, output).history.shape == history.shape


@pytest.mark.parametrize("prepared", [False, True])
def test_backward_returns_each_given_inputs_gradient(normal, prepared):
    q, k, v, given = normal(2, 3, 4), normal(2, 5, 4), normal(2, 5, 4), normal(2, 3, 4)
    layer, tape = attn.Attention("dot"), attn.Tape()

    def gradients(*memory):
        layer(q.tolist(), *([layer.prepare(*memory)] if prepared else memory), tape=tape)
        return layer.backward(tape, given)  # The tape must have kept the copy of the list.

    weights = plain.attention(q, k, v, scale=1)[1]
    by_weight = given @ v.swapaxes(1, 2)
    by_score = weights * (by_weight - (weights * by_weight).sum(-1, keepdims=True))
    got = gradients(k, v)
    assert_close(got.q, by_score @ k)
    assert_close(got.k, by_score.swapaxes(1, 2) @ q)
    assert_close(got.v, weights.swapaxes(1, 2) @ given)

    apart, shared = gradients(k, k.copy()), gradients(k)
    assert shared.v is None and shared.history is None
    assert_close(shared.k, apart.k + apart.v)


def test_query_that_sees_no_key(normal):
    q, k, v = normal(2, 4), normal(3, 4), normal(3, 4)
    allowed = np.array([[True] * 3, [False] * 3])
    for mask in (allowed, np.where(allowed, 0, -np.inf)):
        layer, tape = attn.Attention(), attn.Tape()
        output, weights = layer(q, k, v, mask=mask, return_weights=True, tape=tape)
        assert not output[1].any() and not weights[1].any()
        assert_close(attn.attention(q, k, v, mask=mask), output, 1e-6)
        assert not any(x.any() for x in layer.backward(tape, [[0] * 4, [1] * 4])[:3])


@pytest.mark.parametrize(("causal", "expected"), [(True, 1), ("top_left", 1), ("bottom_right", 3)])
def test_causal_corners(causal, expected):
    assert_close(attn.attention([[0]], [[0]] * 3, [[1], [2], [6]], causal=causal), [[expected]])


def test_lengths_belong_to_items_when_axes_are_equally_long():
    q, v = np.zeros((2, 2, 1)), np.array([[[1], [2], [6]]] * 2)
    assert_close(attn.attention(q, v * 0, v, key_lengths=[3, 1]), [[[3], [3]], [[1], [1]]])
    with pytest.raises(ValueError, match=r"mask.*\[2, 4\].*\[2, 2, 3\]"):
        attn.attention(q, v, mask=np.ones((2, 4), bool))


@pytest.mark.parametrize("level", [1e4, -1e4])
def test_large_scores(normal, level):
    k, v = level + np.arange(5.0)[:, None] / 2, normal(5, 3)
    assert_close(attn.attention([[1]], k, v), plain.attention([[1]], k, v)[0], 1e-5)


def test_large_additive_inputs(normal):
    layer = attn.Attention("additive", query_dim=4)
    layer.load_state_dict({"query.weight": np.eye(4), "key.weight": np.eye(4), "v": normal(4)})
    q, k, v = 100 + normal(1, 9, 4).round(), normal(1, 9, 4).round() - 100, normal(1, 9, 2)
    assert_close(layer(q, k, v), plain.attention_layer(layer, q, k, v)[0], 1e-5)


def test_nan_score_under_hard_attention(normal):
    q = np.full((1, 4), np.nan)
    _, weights = attn.attention(q, normal(3, 4), mode="hard", return_weights=True)
    assert sorted(weights[0]) in ([0, 0, 0], [0, 0, 1])


@pytest.mark.parametrize(("batch", "queries", "keys"), [(0, 2, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_axes(normal, batch, queries, keys):
    output = attn.attention(normal(batch, queries, 4), normal(batch, keys, 4))
    assert_close(output, np.zeros((batch, queries, 4)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "additive"}, "score: 'additive' is not one of 'scaled', 'dot'"),
        ({"mode": "firm"}, "mode: 'firm'"),
        ({"causal": "left"}, "causal: 'left'"),
        ({"mode": "sample", "seed": -1}, "seed: -1"),
        ({"mask": np.ones((3, 3), int)}, "mask: type int"),
        ({"key_lengths": [1.5, 2]}, "key_lengths: type float64"),
        ({"key_lengths": [1, 4]}, "key_lengths: entry 1 is 4"),
        ({"key_lengths": [1, 2**32 + 1]}, "key_lengths: entry 1 is 4294967297"),
        ({"k": np.zeros((2, 3, 5))}, "keys: .*5.*4"),
        ({"k": np.zeros(4)}, "keys: rank 1"),
        ({"v": 1.0}, "values: rank 0"),
        ({"q": 1.0}, "queries: rank 0"),
        ({"q": np.zeros((1,) * 5)}, "queries: rank 5"),
        ({"q": np.zeros((3, 4), complex)}, "queries: type complex128"),
        ({"q": "text"}, "queries: type <U4"),
        ({"q": None}, "queries: must be an array"),
        ({"q": [[1, 2], [3]]}, "queries: "),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        attn.attention(**{"q": np.zeros((2, 3, 4))} | options)
