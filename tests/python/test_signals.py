"""Ctrl-C and other signals, during calls."""

import gc
import sys

import numpy as np
import pytest
from plain import succeeds

import attn

SIGNALS = """
        import os, signal, threading, time, attn, numpy as np
        attn.set_num_threads(2)
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def send(number):
            # The main thread is computing once it has used some CPU time.
            clock = time.pthread_getcpuclockid(threading.get_ident())
            start = time.clock_gettime(clock)
            def wait():
                while time.clock_gettime(clock) < start + 0.05:
                    time.sleep(0.002)
                os.kill(os.getpid(), number)
            threading.Thread(target=wait, daemon=True).start()

        def interrupt_a_call_of_hours():
            x = np.broadcast_to(np.ones(4, np.float32), (8, 2**20, 4))
            send(signal.SIGINT)
            try:
                attn.attention(x)
            except KeyboardInterrupt:
                print("interrupted", attn.attention(x[0, :8192]).mean().round(2), flush=True)
"""


def test_ctrl_c_ends_a_long_call_also_in_a_forked_child():
    code = """
        interrupt_a_call_of_hours()
        if os.fork():
            os.wait()
        interrupt_a_call_of_hours()
    """
    assert succeeds(SIGNALS + code) == "interrupted 1.0\n" * 3


def test_programs_own_wakeup_descriptor_still_gets_the_signal():
    code = """
        reader, writer = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(writer)
        interrupt_a_call_of_hours()
        print(set(os.read(reader, 9)), signal.set_wakeup_fd(-1) == writer)
    """
    assert succeeds(SIGNALS + code) == "interrupted 1.0\n{2} True\n"


def test_own_handler_may_save_a_checkpoint_and_cancels_nothing(tmp_path):
    code = """
        import sys
        trainer, batch = attn.Trainer(attn.Model(8, 8)), [[5] * 20] * 32
        signal.signal(signal.SIGINT, lambda *_: trainer.save(sys.argv[1]))
        send(signal.SIGINT)
        while not os.path.exists(sys.argv[1]):
            trainer.step(batch, batch)
        print(trainer.updates - attn.Trainer.load(sys.argv[1]).updates)
    """
    assert succeeds(SIGNALS + code, tmp_path / "checkpoint") in ("0\n", "1\n")


def test_a_call_leaves_no_thread_or_descriptor():
    code = """
        import socket
        socket.setdefaulttimeout(0.001)
        def held():
            return len(os.listdir("/proc/self/fd")), signal.set_wakeup_fd(-1)
        before = held()
        interrupt_a_call_of_hours()
        print(held() == before)
        os.closerange(3, 1024)
        interrupt_a_call_of_hours()
    """
    assert succeeds(SIGNALS + code) == "interrupted 1.0\nTrue\ninterrupted 1.0\n"


def test_a_call_at_exit():
    code = """
        import atexit, attn
        model = attn.Model(8, 8)
        atexit.register(lambda: print(model.translate([[3]], max_length=1)[0].tokens.size))
    """
    assert succeeds(code) == "1\n"


def test_fork_finds_no_thread_but_its_own():
    """Python 3.12 warns if the parent has others. OpenBLAS stops its own."""
    code = """
        import os, sys, time, warnings, attn
        warnings.simplefilter("always")
        sys.stderr = sys.stdout
        attn.set_num_threads(3)
        context, model = attn.current_context(), attn.Model(8, 8)
        for _ in range(2):
            model.translate([[4, 3]])
            if not os.fork():
                os._exit(len(model.translate([[4, 3]])))
            status = os.waitstatus_to_exitcode(os.wait()[1])
            print(len(os.listdir("/proc/self/task")), status, attn.current_context() is context)
        context.cancel()
        warnings.simplefilter("ignore")  # A context that is cancelled keeps its workers.
        os.fork() or os._exit(0)
        try:
            model.translate([[4, 3]])
        except attn.CancelledError:
            print("still cancelled")
    """
    assert succeeds(code) == "1 1 True\n" * 2 + "still cancelled\n"


def test_freeing_runs_no_bytecode():
    """A KeyboardInterrupt that struck there would be discarded."""
    layer, frames = attn.Attention(), []
    handles = [layer.prepare(np.ones((2, 3))), attn.Trainer(attn.Model(8, 8)), attn.Tape()]
    gc.collect()
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame))
    handles.clear()
    sys.setprofile(None)
    assert frames == []


def test_ctrl_c_at_any_moment_is_raised_and_leaves_nothing():
    code = """
        import os, random, signal, time, attn, numpy as np
        attn.set_num_threads(1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        layer, x = attn.Attention(), np.ones((1, 2, 4), np.float32)
        model = attn.Model(8, 8, embedding_dim=2, encoder_dim=2, readout_dim=2)
        calls = [lambda: layer.prepare(x), lambda: model.translate([[3]], max_length=1, timeout=9)]
        [call() for call in calls]
        before, swallowed = len(os.listdir("/proc/self/fd")), 0
        def until_the_alarm(call):
            signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 4e-4))
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                call()
            time.sleep(1)  # The signal may still be on its way.
        for trial in range(600):
            try:
                until_the_alarm(calls[trial % 2])
                swallowed += 1
            except KeyboardInterrupt:
                pass
        model.reset_parameters()
        print(swallowed, len(os.listdir("/proc/self/fd")) - before, signal.set_wakeup_fd(-1))
    """
    assert succeeds(code) == "0 0 -1\n"


# Each would take minutes or more.
SLOW_CALLS = {
    "additive": "attn.Attention('additive', query_dim=8, hidden_dim=512)(ones(70_000, 8))",
    "steps": "attn.Encoder('rnn', 1, 2048)(ones(50_000, 1))",
    "decoder search": "decoder.search(decoder.start(rows=1), start_id=1, max_length=10**7)",
    "long limit": "model.translate([[3]], min_length=10**7, max_length=10**7)",
    "long source": "model.score([[4] * 90_000], [[4] * 90_000])",
}
MODELS = """
        ones = lambda *shape: np.broadcast_to(np.float32(1), shape)
        model = attn.Model(8, 8, encoder_dim=2)
        decoder = attn.Decoder("gru", None, hidden_dim=256, vocabulary=4, input_dim=2)
        endless = lambda: model.translate([[3]], min_length=10**7, max_length=10**7)
"""


@pytest.mark.parametrize("name", SLOW_CALLS)
def test_ctrl_c_ends_a_slow_call(name):
    code = f"""
        send(signal.SIGINT)
        try:
            {SLOW_CALLS[name]}
        except KeyboardInterrupt:
            print(time.process_time() < 10)
    """
    assert succeeds(SIGNALS + MODELS + code) == "True\n"


def test_own_handler_runs_inside_a_search_and_may_use_the_model_but_not_change_it():
    code = """
        def handler(*_):
            print(model.translate([[3]], min_length=2, max_length=2)[0].tokens.size)
            model.reset_parameters()
        signal.signal(signal.SIGTERM, handler)
        send(signal.SIGTERM)
        try:
            endless()
        except RuntimeError as error:
            print(error)
        model.reset_parameters()
    """
    refusal = "the model cannot be changed while a signal handler is inside a call on it"
    assert succeeds(SIGNALS + MODELS + code) == f"2\n{refusal}\n"
