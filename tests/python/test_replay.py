"""A call that repeats an earlier one's layout takes a short cut, and must behave no differently."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plain
import pytest
from plain import assert_close

import attn
from attn import _replay


def attention(**options):
    return attn.Attention("additive", query_dim=4, seed=1, **options)


def with_memory():
    layer = attention()
    memory = layer.prepare(np.arange(40.0).reshape(2, 5, 4) / 40)
    return lambda q, items: layer(q, memory, items=items, return_weights=True)


def with_every_array():
    layer = attn.Attention("location", query_dim=4, location_window=3, seed=1)
    names = "q", "k", "v", "mask", "key_lengths", "history", "out"
    return lambda *arrays: layer(**dict(zip(names, arrays, strict=True)), return_weights=True)


def lstm_cell():
    cell = attn.Cell("lstm", 3, 4, layers=2, seed=1)
    return lambda x, *state: cell(x, state)


def encoder():
    return attn.Encoder("gru", input_dim=3, hidden_dim=4, bidirectional=True, seed=1)


# How to make a callable, and its arguments: a shape for floats, or in a list for small integers.
CALLS = {
    "linear": (lambda: attn.Linear(3, 5, seed=1), [(2, 3)]),
    "large output": (lambda: attn.Linear(3, 500, seed=1), [(20, 3)]),
    "embedding": (lambda: attn.Embedding(3, 5, seed=1), [[(2, 4)]]),
    "cell": (lambda: attn.Cell("gru", 3, 4, seed=1), [(3,), (4,)]),
    "lstm cell": (lstm_cell, [(5, 3), (2, 5, 4), (2, 5, 4)]),
    "encoder": (encoder, [(6, 2, 3), [(6,)], (2, 6, 4)]),
    "unbatched encoder": (encoder, [(2, 3)]),
    "self-attention": (attn.Attention, [(2, 3, 4)]),
    "memory": (with_memory, [(6, 1, 4), [(6,)]]),
    "every array": (
        with_every_array,
        [(6, 1, 4), (6, 3, 4), (6, 3, 2), (6, 1, 3), [(6,)], (6, 2, 3), (6, 1, 2)],
    ),
}


@pytest.fixture
def long_ways(monkeypatch):
    """The calls that took the long way."""
    calls, record = [], _replay.Replays.record
    monkeypatch.setattr(_replay.Replays, "record", lambda *a: (calls.append(1), record(*a)))
    return calls


def draw(shapes, seed):
    rng = np.random.default_rng(seed)
    return [
        rng.integers(2, size=s[0]) if isinstance(s, list) else rng.standard_normal(s, np.float32)
        for s in shapes
    ]


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("name", CALLS)
def test_repeated_call_gives_a_first_calls_result(long_ways, name):
    make, shapes = CALLS[name]
    layer = make()
    results = [layer(*draw(shapes, seed)) for seed in range(3)]
    assert len(long_ways) == 1
    for seed, result in enumerate(results):
        expected = make()(*draw(shapes, seed))
        for got, wanted in zip(as_tuple(result), as_tuple(expected), strict=True):
            assert_close(got, wanted, 1e-6)


@pytest.mark.parametrize("name", CALLS)
def test_no_array_is_kept(name):
    make, shapes = CALLS[name]
    layer = make()
    for seed in range(2):
        arrays = draw(shapes, seed)
        arrays += as_tuple(layer(*arrays))
        references = list(map(weakref.ref, arrays))
        del arrays
        assert [reference() for reference in references] == [None] * len(references)


def test_steps_of_a_state_that_changes_its_rows(normal, long_ways):
    decoder = attn.Decoder("gru", attention(), hidden_dim=4, vocabulary=5, input_dim=3, seed=1)
    state = decoder.start(decoder.attention.prepare(normal(2, 3, 4)))
    tokens = np.array([[1, 2, 3], [4, 0, 1]])
    expected = decoder(state, tokens)
    assert_close(np.stack([decoder.step(state, step) for step in tokens.T], 1), expected)
    assert len(long_ways) == 1
    state.reorder([0])
    with pytest.raises(ValueError, match="input"):
        decoder.step(state, tokens[:, 0])


def test_other_options_strides_and_types_are_other_calls(normal):
    layer, x = attn.Attention(), normal(4, 4)
    for _ in range(2):
        for q in (x, x.T, x[::-1], x.astype(">f4"), (4 * x).astype(np.int32)):
            for causal in (False, True):
                output, weights = plain.attention(q, q, q, causal=causal)
                assert_close(layer(q, causal=causal), output)
                assert_close(layer(q, causal=causal, return_weights=True)[1], weights)


def test_growing_memory(normal):
    layer, q, k = attn.Attention(), normal(1, 4), normal(9, 4)
    memory = layer.prepare(k[:0])
    for length in range(1, 10):
        memory.append(k[length - 1 : length])
        output, weights = plain.attention(q, k[:length], k[:length])
        assert_close(layer(q, memory), output)
        assert_close(layer(q, memory, return_weights=True)[1], weights)


def test_every_check_still_holds(normal):
    layer, q, out = attention(), normal(3, 4), normal(3, 4)
    memory, embedding = layer.prepare(q), attn.Embedding(3, 2)
    expected = layer(q, memory, out=out).copy()
    unaligned = np.ndarray(q.shape, q.dtype, bytearray(q.nbytes + 1), 1)
    unaligned[...] = q
    assert_close(layer(unaligned, memory, out=out), expected)
    read_only = np.frombuffer(bytes(q.nbytes), q.dtype).reshape(q.shape)
    for bad in (unaligned, read_only, q):
        with pytest.raises(ValueError, match=r"^out"):
            layer(q, memory, out=bad)

    embedding(np.array([2]))
    with pytest.raises(ValueError, match="tokens"):
        embedding(np.array([3]))

    attn.current_context().cancel()
    with pytest.raises(attn.CancelledError):
        layer(q, memory, out=out)
    attn.current_context().resume()
    layer.reset_parameters()
    with pytest.raises(attn.StaleError):
        layer(q, memory, out=out)


def test_threads_with_one_layout_get_their_own_results():
    attn.set_num_threads(1)
    layer = attn.Attention()

    def is_right(number):
        x = np.full((16, 16), number, np.float32)
        return all(abs(layer(x) - number).max() < 1e-3 for _ in range(300))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(4)))


def test_short_lived_threads_leave_nothing_behind(normal, long_ways):
    layer, x = attn.Linear(2, 2), normal(1, 2)
    for _ in range(5):
        (thread := threading.Thread(target=layer, args=[x])).start()
        thread.join()
    assert len(long_ways) == 1
