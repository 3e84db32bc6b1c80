"""Decoders, their states, and searches."""

import copy
from itertools import chain, pairwise, product

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import assert_close

import attn

START, END = 0, 1


def make_decoder(cell="gru", score="additive", seed=1, **options):
    layer = attn.Attention(score, query_dim=6, key_dim=5, seed=seed) if score else None
    return attn.Decoder(cell, layer, hidden_dim=6, vocabulary=7, input_dim=4, seed=seed, **options)


@given(
    st.integers(0, 2**32),
    st.sampled_from(["rnn", "gru", "gru_reset_before", "lstm"]),
    st.sampled_from(["additive", "general"]),
    st.sampled_from(["bahdanau", "luong", "conditional"]),
)
def test_steps_match_the_equations(seed, cell, score, wiring):
    rng, decoder = np.random.default_rng(seed), make_decoder(cell, score, seed, wiring=wiring)
    k, h, tokens = rng.normal(size=(2, 3, 5)), rng.normal(size=(2, 6)), rng.integers(7, size=(2, 4))
    p, c, combined = decoder.state_dict(), 0 * h, 0 * h

    def attend(query):
        results = plain.attention_layer(decoder.attention, query[:, None], k, k, key_lengths=[3, 2])
        return (result[:, 0] for result in results)

    def advance(name, *inputs):
        return plain.cell_step(cell, p, name + ".{}_l0", np.hstack(inputs), h, c)

    state = decoder.start(decoder.attention.prepare(k, key_lengths=[3, 2]), h)
    all_logits, all_weights = decoder(state, tokens, return_weights=True)
    for step, y in enumerate(p["embedding.weight"][tokens.T]):
        if wiring == "bahdanau":
            context, weights = attend(h)
            h, c = advance("cell", y, context)
        elif wiring == "luong":
            h, c = advance("cell", y, combined)
            context, weights = attend(h)
            combined = np.tanh(plain.linear(p, "combine.", np.hstack([context, h])))
        else:
            h, c = advance("cell", y)
            context, weights = attend(h)
            h, c = advance("second_cell", context)
        seen = combined if wiring == "luong" else np.hstack([h, y, context])
        logits = plain.linear(p, "output.", seen)
        assert_close(decoder.step(state, y if step % 2 else tokens[:, step]), logits)
        assert_close(all_logits[:, step], logits)
        assert_close(all_weights[:, step], weights)
        parts = {"hidden": h, "context": context, "weights": weights}
        parts |= {"cell": c} if cell == "lstm" else {}
        parts |= {"combined": combined} if wiring == "luong" else {}
        for name, expected in parts.items():
            assert_close(getattr(state, name), expected)


def test_state_is_copied_set_and_reordered(normal):
    decoder = make_decoder("lstm", "location", layers=2)
    state = decoder.start(decoder.attention.prepare(normal(2, 3, 5)), items=[0, 1, 1])
    state.cell = normal(2, 3, 6)
    decoder.step(state, [1, 2, 3])
    assert_close(state.weight_sum, state.weights)
    twin = copy.copy(state)
    twin.reorder([2, 0])
    assert (state.rows, twin.rows, twin.hidden.shape) == (3, 2, (2, 2, 6))
    assert_close(decoder.step(twin, [4, 4]), decoder.step(state, [4, 4, 4])[[2, 0]])
    with pytest.raises(ValueError, match="read-only"):
        state.hidden[0] = 0
    with pytest.raises(ValueError):
        state.combined = normal(3, 6)


@pytest.mark.parametrize("score", ["additive", None])
def test_backward_gives_the_slope_along_each_input(normal, score):
    decoder = make_decoder("lstm", score, context_dim=5)
    inputs = {"inputs": normal(2, 3, 4), "hidden": normal(2, 6), "cell": normal(2, 6)}
    inputs |= {"k": normal(2, 4, 5), "v": normal(2, 4, 5)} if score else {"context": normal(2, 5)}
    given, tape = normal(2, 3, 7), attn.Tape()

    def objective(x, tape=None):
        memory = decoder.attention.prepare(x["k"], x["v"]) if score else None
        state = decoder.start(memory, x["hidden"])
        state.cell = x["cell"]
        if not score:
            state.context = x["context"]
        return (decoder(state, x["inputs"], [3, 2], tape=tape) * given).sum()

    objective(inputs, tape)
    found = {n: g for n, g in decoder.backward(tape, given)._asdict().items() if g is not None}
    assert found.keys() == inputs.keys()
    for name, gradient in found.items():
        norm = np.linalg.norm(gradient)
        up, down = (inputs | {name: inputs[name] + h * gradient / norm} for h in (0.02, -0.02))
        assert (objective(up) - objective(down)) / 0.04 == pytest.approx(norm, rel=0.01), name


def test_own_loop_gives_the_decoders_search(normal):
    decoder = make_decoder()
    state = decoder.start(decoder.attention.prepare(normal(2, 4, 5)))
    options = {"start_id": START, "end_id": END, "beam": 3, "n_best": 2, "min_length": 2}
    expected = decoder.search(state, **options)

    search = attn.Search(2, 7, attachment_dim=7, source_lengths=[4, 4], **options)
    assert search.items.tolist() == [0, 1]
    while search.rows:
        state.reorder(search.parents)
        logits = decoder.step(state, search.tokens)
        search.advance(logits, logits=True, weights=state.weights, attachments=logits)
    for got, wanted in zip(chain(*search.finish()), chain(*expected), strict=True):
        assert got.tokens.tolist() == wanted.tokens.tolist()
        assert got.score == pytest.approx(wanted.score, abs=1e-5)
        assert_close(got.weights, wanted.weights)
        chosen = np.log(plain.softmax(got.attachments))[range(len(got.tokens)), got.tokens]
        assert_close(got.token_scores, chosen)


def bigram_search(table, items=1, **options):
    options = {"start_id": START, "end_id": END, "max_length": 4} | options
    search = attn.Search(items, len(table), **options)
    while search.rows:
        search.advance(table[search.tokens])
    return search.finish()


@pytest.fixture
def table(normal):
    return np.log(plain.softmax(normal(4, 4)))


@pytest.mark.parametrize(
    ("options", "divisor"),
    [
        ({"length_penalty": "none"}, lambda n: 1),
        ({}, lambda n: n),
        ({"length_penalty": "gnmt", "length_alpha": 0.6}, lambda n: ((5 + n) / 6) ** 0.6),
    ],
)
def test_wide_beam_is_exhaustive_search(table, options, divisor):
    every = [t for n in range(1, 5) for t in product(range(4), repeat=n)]
    whole = [t for t in every if END not in t[:-1] and (t[-1] == END or len(t) == 4)]
    scores = {t: table[(START, *t[:-1]), t].sum() / divisor(len(t)) for t in whole}
    (found,) = bigram_search(table, beam=256, n_best=5, stopping="exact", **options)
    assert [h.score for h in found] == pytest.approx(sorted(scores.values())[:-6:-1], abs=1e-5)
    assert [h.score for h in found] == pytest.approx(
        [scores[tuple(h.tokens)] for h in found], abs=1e-5
    )


def test_constraints(table):
    options = {"beam": 4, "n_best": 4, "banned": {3}, "min_length": 3, "no_repeat_ngram": 2}
    first, second = bigram_search(table, 2, prefixes=[[3, 3], []], **options)
    assert all(h.tokens[:2].tolist() == [3, 3] and 3 not in h.tokens[2:] for h in first)
    for tokens in (h.tokens.tolist() for h in second):
        assert len(tokens) == 4 and 3 not in tokens
        assert len(set(pairwise(tokens))) == 3


def test_sampling(table):
    def draw(**options):
        found = bigram_search(table, 20, sample=True, beam=1, min_length=3, **options)
        return [h.tokens.tolist() for (h,) in found]

    assert draw(seed=1) == draw(seed=1) != draw(seed=2)
    assert draw() != draw()
    assert draw(seed=1, streams=[5] * 20) == [draw(seed=1)[5]] * 20
    greedy = bigram_search(table, beam=1, min_length=3)[0][0].tokens.tolist()
    assert draw(top_k=1) == draw(top_p=1e-3) == draw(temperature=1e-4) == [greedy] * 20


def test_max_length_alone_is_the_whole_limit(normal):
    decoder = make_decoder("gru", "additive")
    state = decoder.start(decoder.attention.prepare(normal(1, 7, 5)))
    options = {"start_id": START, "end_id": END, "banned": [END]}
    limits = (
        {},
        {"max_length": 3},
        {"max_length_ratio": 1},
        {"max_length": 3, "max_length_ratio": 1},
    )
    lengths = [len(decoder.search(state, **options, **limit)[0][0].tokens) for limit in limits]
    assert lengths == [24, 3, 17, 10]
    with pytest.raises(ValueError, match="start_id: must be given"):
        decoder.search(state)


@pytest.mark.parametrize("layers", [1, 2])
def test_lstm_starts_from_an_encoders_pair(normal, layers):
    decoder = attn.Decoder("lstm", hidden_dim=4, layers=layers, vocabulary=5, input_dim=2)
    _, pair = attn.Encoder("lstm", 2, 4, layers=layers)(normal(3, 6, 2))
    state = decoder.start(hidden=pair)
    for got, part in zip((state.hidden, state.cell), pair, strict=True):
        assert_close(got.reshape(part.shape), part, 0)
    if layers == 2:  # One layer's pair is not two layers' hidden states.
        with pytest.raises(ValueError, match="hidden"):
            decoder.start(hidden=(normal(3, 4), normal(3, 4)))


def test_bad_search_options():
    with pytest.raises(TypeError, match="'beams' is not a search option"):
        attn.Search(1, 4, start_id=0, beams=2)
    with pytest.raises(ValueError, match="start_id"):
        attn.Search(1, 4)
    with pytest.raises(ValueError, match="stopping: 'soon'"):
        attn.Search(1, 4, start_id=0, stopping="soon")
    with pytest.raises(ValueError, match=r"prefixes\[0\]: rank 0"):
        attn.Search(1, 4, start_id=0, prefixes=[2])
