import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import assert_close

import attn

SIZES = st.sampled_from([1, 2, 5, 16, 17, 35])
SEEDS = st.integers(0, 2**32)
CELLS = ["rnn", "rnn_relu", "gru", "gru_reset_before", "lstm"]
ACTIVATIONS = {
    "none": lambda t: t,
    "tanh": np.tanh,
    "relu": lambda t: np.maximum(t, 0),
    "maxout": lambda t: np.maximum(*np.split(t, 2, -1)),
}


@given(SEEDS, st.sampled_from(["auto", "blas", "deterministic"]), SIZES, SIZES, SIZES)
def test_gemm(seed, mode, m, n, k):
    attn.set_gemm_mode(mode)
    rng = np.random.default_rng(seed)
    a, b, c = (rng.standard_normal(shape, np.float32) for shape in ((m, k), (n, k), (m, n)))
    product = a.astype(np.float64) @ b.T
    assert_close(attn.gemm(a, b.T), product)
    expected = 2 * product - c
    assert attn.gemm(a, b.T, alpha=2, beta=-1, out=c) is c
    assert_close(c, expected)


def test_gemm_refuses_to_read_a_missing_output():
    with pytest.raises(ValueError, match="beta"):
        attn.gemm([[1]], [[1]], beta=1)


@given(
    SEEDS,
    st.lists(st.integers(0, 3), max_size=3),
    SIZES,
    SIZES,
    st.sampled_from(list(ACTIVATIONS)),
    st.booleans(),
)
def test_linear(seed, rows, input_dim, output_dim, activation, bias):
    layer = attn.Linear(input_dim, output_dim, activation=activation, bias=bias, seed=seed)
    x = np.random.default_rng(seed).standard_normal((*rows, input_dim))
    assert ("bias" in layer.state_dict()) == bias
    assert_close(layer(x), ACTIVATIONS[activation](plain.linear(layer.state_dict(), "", x)))


def test_gradients_add_up_until_zeroed(normal):
    layer, x, given = attn.Linear(3, 2), normal(4, 3), normal(4, 2)
    tape, gradients = attn.Tape(), attn.Gradients(layer)
    layer(x, tape=tape)
    for _ in range(2):
        got = layer.backward(tape, given, gradients=gradients)
        assert_close(got, given @ layer.get_parameter("weight"))
    assert_close(gradients.flat, 2 * np.append(given.T @ x, given.sum(0)))
    gradients.flat[:] = 1
    assert_close(gradients["weight"], np.ones((2, 3)))
    gradients.zero()
    assert not gradients.flat.any()


def test_embedding(normal):
    layer, tokens = attn.Embedding(5, 3), np.array([[4, 0], [4, 1]], np.uint8)
    assert_close(layer(tokens), layer.get_parameter("weight")[tokens])
    assert_close(layer(2), layer.get_parameter("weight")[2])
    gradients = attn.Gradients(layer)
    layer.backward(tokens, np.ones((2, 2, 3)), gradients=gradients)
    assert_close(gradients["weight"][:, 0], [1, 1, 0, 0, 2])
    with pytest.raises(ValueError, match="token id 77"):
        layer([1, 77])


def as_state(cell, hidden, memory):
    return (hidden, memory) if cell == "lstm" else hidden


def assert_state(got, expected):
    assert isinstance(got, tuple) == isinstance(expected, tuple)
    assert_close(np.asarray(got), np.asarray(expected))


@given(SEEDS, st.sampled_from(CELLS), SIZES, SIZES, st.integers(1, 3), st.booleans(), st.booleans())
def test_encoder(seed, cell, input_dim, hidden_dim, layers, both, bias):
    rng = np.random.default_rng(seed)
    options = {"layers": layers, "bidirectional": both, "bias": bias, "seed": seed}
    layer = attn.Encoder(cell, input_dim, hidden_dim, **options)
    x, lengths = rng.standard_normal((3, 5, input_dim)), rng.integers(0, 6, 3)
    h, c = rng.standard_normal((2, layers * (1 + both), 3, hidden_dim))
    expected, last_h, last_c = plain.encoder(cell, layer.state_dict(), x, lengths, h, c)

    outputs, state = layer(x, lengths, as_state(cell, h, c))
    assert_close(outputs, expected)
    assert_state(state, as_state(cell, last_h, last_c))
    outputs, state = layer(x[1], lengths[1], as_state(cell, h[:, 1], c[:, 1]))
    assert_close(outputs, expected[1])
    assert_state(state, as_state(cell, last_h[:, 1], last_c[:, 1]))


@given(SEEDS, st.sampled_from(CELLS), SIZES, SIZES, st.integers(1, 3), st.booleans())
def test_cell(seed, cell, input_dim, hidden_dim, layers, batched):
    rng = np.random.default_rng(seed)
    layer = attn.Cell(cell, input_dim, hidden_dim, layers=layers, seed=seed)
    x, zeros = rng.standard_normal((3, 2, input_dim)), np.zeros((layers, 3, hidden_dim))
    _, h, c = plain.encoder(cell, layer.state_dict(), x, [2] * 3, zeros, zeros)
    rows = slice(None) if batched else 1
    kept = (slice(None) if layers > 1 else 0, rows)
    assert_state(layer(x[rows, 1], layer(x[rows, 0])), as_state(cell, h[kept], c[kept]))


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_backward_through_cells_is_that_of_the_encoder(normal, cell):
    encoder, cells = attn.Encoder(cell, 3, 4, layers=2), attn.Cell(cell, 3, 4, layers=2)
    cells.load_state_dict(encoder.state_dict())
    x, given = normal(2, 3), as_state(cell, normal(2, 4), normal(2, 4))
    tape, expected = attn.Tape(), attn.Gradients(encoder)
    encoder(x, tape=tape)
    by_input, by_state = encoder.backward(tape, None, given, gradients=expected)

    tapes, gradients = [attn.Tape(), attn.Tape()], attn.Gradients(cells)
    cells(x[1], cells(x[0], tape=tapes[0]), tape=tapes[1])
    for step in (1, 0):
        got, given = cells.backward(tapes[step], given, gradients=gradients)
        assert_close(got, by_input[step])
    assert_state(given, by_state)
    assert expected.flat.any()
    assert_close(gradients.flat, expected.flat)


def test_padding_affects_nothing(normal):
    attn.set_gemm_mode("deterministic")
    layer, x = attn.Encoder("gru", 3, 4, layers=2, bidirectional=True), normal(1, 5, 3)
    alone = layer(x[:, :2])
    x[:, 2:] = np.nan
    outputs, state = layer(x, [2])
    np.testing.assert_array_equal(outputs, np.pad(alone[0], [(0, 0), (0, 3), (0, 0)]))
    np.testing.assert_array_equal(state, alone[1])


@pytest.mark.parametrize("cell", CELLS)
def test_stream_in_chunks(normal, cell):
    layer, x = attn.Encoder(cell, 3, 4, layers=2), normal(2, 9, 3)
    state, chunks = None, []
    for chunk in np.split(x, [1, 5, 5], 1):
        outputs, state = layer(chunk, state=state)
        chunks.append(outputs)
    assert_close(np.concatenate(chunks, 1), layer(x)[0])
    assert_state(state, layer(x)[1])


@pytest.mark.parametrize(("cell", "expected"), [("gru", 0.2311), ("gru_reset_before", 0.3808)])
def test_the_two_grus_differ(cell, expected):
    layer = attn.Cell(cell, 1, 1)
    zeros = {name: np.zeros(shape) for name, shape in layer.parameter_shapes.items()}
    layer.load_state_dict(zeros | {"bias_hh_l0": [0, 0, 1]})
    assert_close(layer([[0]]), [[expected]], 1e-4)


def test_floating_point_mode_is_restored():
    layer = attn.Encoder("rnn", 1, 1, bias=False)
    layer.load_state_dict({"weight_ih_l0": [[0]], "weight_hh_l0": [[0.5]]})
    assert layer(np.zeros((500, 1)), state=[[1]])[1] == 0
    assert (np.float32(1e-30) * np.float32(1e-9)).view(np.int32) != 0


def test_lstm_state_is_a_pair(normal):
    with pytest.raises(ValueError, match="state: an LSTM's is the pair"):
        attn.Cell("lstm", 3, 4)(normal(2, 3), normal(2, 4))


@pytest.mark.parametrize("kind", [attn.Cell, attn.Encoder])
@pytest.mark.parametrize("shape", [(), (5,), (2, 5), (2, 2, 5), (1, 1, 1, 3), (1,) * 5])
def test_misshapen_input_is_named(kind, shape):
    with pytest.raises(ValueError, match="input: "):
        kind("gru", 3, 4)(np.zeros(shape))
