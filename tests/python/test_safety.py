"""Lifetimes, threads and processes."""

import copy
import gc
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from plain import assert_close, succeeds

import attn

SOURCES, TARGETS = [[4, 5, 6, 3], [7, 3]], [[5, 3], [6, 7, 3]]


def test_parts_outlive_their_owners(normal):
    trainer = attn.Trainer(attn.Model(8, 8))
    trainer.model.assets["note"] = b"kept"
    trainer.backward(SOURCES, TARGETS)
    flat, assets = trainer.gradients.flat[1:], trainer.model.assets
    expected = flat.copy()
    del trainer
    gc.collect()
    attn.Gradients(attn.Model(8, 8)).flat[:] = 7  # It would take the freed memory.
    np.testing.assert_array_equal(flat, expected)
    assert assets["note"] == b"kept"


def test_handles_are_freed():
    growth = succeeds("""
        import resource, attn, numpy as np
        def use():
            layer, tape = attn.Attention("additive", query_dim=256), attn.Tape()
            x = np.ones((1, 200, 256), np.float32)
            layer(x[:, :1], layer.prepare(x), tape=tape)
            attn.Gradients(layer).flat[:] = 1
            attn.Trainer(attn.Model(8, 8, encoder_dim=32, readout_dim=32)).step([[3]], [[3]])
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peaks = [use() for _ in range(110)]
        print(peaks[-1] - peaks[10])
    """)
    assert int(growth) < 10_000  # In kilobytes; the smallest of those handles has 400.


def test_handles_that_cannot_be_copied_say_so(normal):
    layer = attn.Attention()
    handles = (
        attn.Tape(),
        attn.Gradients(layer),
        layer.prepare(normal(2, 3)),
        attn.current_context(),
    )
    for handle in (*handles, attn.Search(1, 2, start_id=0)):
        assert repr(handle).startswith(f"<attn.{type(handle).__name__} ")
        with pytest.raises(TypeError, match="cannot pickle or copy"):
            copy.copy(handle)


def test_wrong_handles_are_refused(normal):
    layer, other, tape, x = attn.Linear(2, 2), attn.Linear(2, 2), attn.Tape(), normal(1, 2)
    with pytest.raises(TypeError, match=r"tape: must be an attn\.Tape"):
        layer(x, tape=attn.Gradients(layer))
    with pytest.raises(ValueError, match="tape: holds no forward pass"):
        layer.backward(tape, x)
    layer(x, tape=tape)
    with pytest.raises(ValueError, match="tape: holds no forward pass"):
        other.backward(tape, x)
    with pytest.raises(ValueError, match="gradients"):
        layer.backward(tape, x, gradients=attn.Gradients(other))
    with pytest.raises(ValueError, match="memory"):
        attn.Attention()(x, attn.Attention().prepare(x))
    with pytest.raises(TypeError, match=r"model: must be an attn\.Model"):
        attn.Trainer(layer)


def test_what_is_older_than_the_parameters_is_refused(normal):
    layer, tape, x = attn.Attention("additive", query_dim=2), attn.Tape(), normal(1, 3, 2)
    decoder = attn.Decoder("gru", layer, hidden_dim=2, vocabulary=3, input_dim=2)
    memory = layer.prepare(x)
    state = decoder.start(memory)
    layer(x, tape=tape)
    decoder.set_parameter("attention.v", [1, 2])
    for use in (
        lambda: layer(x, memory),
        lambda: layer.backward(tape, x),
        lambda: decoder.step(state, [0]),
    ):
        with pytest.raises(attn.StaleError):
            use()


def test_each_thread_has_a_context_with_the_settings():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(attn.current_context).result()
        attn.set_num_threads(3)
        attn.set_gemm_mode("blas")
        theirs = pool.submit(attn.current_context).result()
    assert theirs is not attn.current_context()
    assert (theirs.threads, theirs.gemm_mode) == (3, "blas")
    assert theirs.isa in ("baseline", "avx2", "avx512") and theirs.blas
    for bad in (lambda: attn.set_num_threads(-1), lambda: attn.set_gemm_mode("fast")):
        with pytest.raises(ValueError):
            bad()
    assert (attn.get_num_threads(), attn.get_gemm_mode()) == (3, "blas")


def test_cancel_and_resume(normal):
    attn.current_context().cancel()
    with pytest.raises(attn.CancelledError):
        attn.attention(normal(1, 2))
    attn.current_context().resume()
    assert_close(attn.attention([[1, 2]]), [[1, 2]])


def test_threads_share_a_fresh_model(model):
    def scores(_):
        return [h.score for h in model.translate(SOURCES, min_length=3)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(scores, range(40))) == [scores(None)] * 40


def while_repeating(change, check):
    """Run `check` in two threads, for as long as a third takes to `change` things 50 times."""
    done = threading.Event()

    def repeat():
        count = 0
        while not done.is_set():
            check()
            count += 1
        return count

    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(repeat) for _ in range(2)]
        try:
            for step in range(50):
                change(step)
        finally:
            done.set()
        assert sum(future.result() for future in futures) > 0


def test_no_call_sees_half_set_parameters():
    attn.set_num_threads(1)
    layer, x = attn.Linear(256, 512), np.ones((16, 256), np.float32)

    def change(step):
        layer.load_state_dict({n: np.full(s, step) for n, s in layer.parameter_shapes.items()})

    def check():
        assert np.ptp(layer(x)) == 0
        assert np.ptp(np.append(*layer.state_dict().values())) == 0

    change(0)
    while_repeating(change, check)


def test_memory_grows_while_it_is_read():
    attn.set_num_threads(1)
    layer, x = attn.Attention(), np.ones((2, 16, 64), np.float32)
    memory = layer.prepare(x)
    while_repeating(lambda _: memory.append(x), lambda: assert_close(layer(x, memory), x, 1e-4))


def test_model_trains_while_it_translates(model):
    trainer = attn.Trainer(model)

    def change(step):
        attn.set_num_threads(1 + step % 2)
        trainer.step(SOURCES, TARGETS)

    while_repeating(change, lambda: model.translate(SOURCES))
    assert trainer.updates == 50


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_multiprocessing(normal, method):
    attn.set_num_threads(2)
    layer, x = attn.Attention(query_dim=128, projections=True), normal(4, 512, 128)
    expected = layer(x)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_close(pool.apply_async(layer, [x]).get(120), expected)
    assert_close(layer(x), expected)
