"""attn.Engine and Model.stream. The scheduling is the library's, and has its own tests."""

import asyncio
import concurrent.futures
import copy
import gc
import random
import threading

import pytest
from plain import succeeds

import attn

ENDLESS = {"min_length": 10**6, "max_length": 10**6, "beam": 1, "keep_weights": False}
PATIENCE = 60


def bits(hypothesis):
    return hypothesis.text, hypothesis.pieces, hypothesis.token_scores.tobytes(), hypothesis.score


def test_each_thread_gets_what_its_request_gives_alone(translator, corpus):
    attn.set_gemm_mode("deterministic")
    chance, requests = random.Random(1), []
    for text in chance.sample(corpus[0], 60):
        options = {"beam": chance.randint(1, 4), "seed": 1, "sample": chance.random() < 0.3}
        options |= chance.choice([{}, {"prefixes": ["five"]}, {"banned": [5]}, {"max_length": 2}])
        requests.append((chance.choice([text, translator.tokenize(text)]), options))
    with attn.Engine(translator, max_rows=8) as engine:
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            futures = list(pool.map(lambda each: engine.translate(each[0], **each[1]), requests))
        assert all(isinstance(future, concurrent.futures.Future) for future in futures)
    for future, (source, options) in zip(futures, requests, strict=True):
        assert bits(future.result(0)) == bits(translator.translate([source], **options)[0])


def test_n_best_generating_and_an_ensemble(translator):
    with attn.Engine(attn.Ensemble([translator, translator])) as engine:
        several, blank = engine.translate("一二三", n_best=7), engine.translate(" ")
        assert engine.generate("一二三").result().text == "one two three"
    assert len(several.result()) == 7 and several.result()[0].text == "one two three"
    assert blank.result().text == ""


@pytest.mark.parametrize("as_ids", [False, True])
def test_a_short_request_passes_a_long_one_which_can_be_cancelled(translator, as_ids):
    source = translator.tokenize("一") if as_ids else "一"
    with attn.Engine(translator) as engine:
        long = engine.translate(source, **ENDLESS, break_loops=False)
        assert engine.translate("一二三").result(PATIENCE).text == "one two three"
        assert long.cancel()
        assert concurrent.futures.wait([long], PATIENCE).done == {long}


def test_a_failure_touches_no_other_request(translator):
    with attn.Engine(translator) as engine:
        late = engine.translate([4, 3], **ENDLESS, timeout=0.01)
        late_text = engine.translate("一", **ENDLESS, break_loops=False, timeout=0.01)
        long, good = engine.translate("一" * 99, max_tokens=9), engine.translate("一二三")
        with pytest.raises(ValueError, match="beam"):
            engine.translate("一", beam=0)
        with pytest.raises(TypeError, match="here it is beam"):
            engine.generate("一", num_beams=2)
    assert type(late.exception()) is type(late_text.exception()) is attn.CancelledError
    assert isinstance(long.exception(), ValueError) and "100 tokens" in str(long.exception())
    assert good.result().text == "one two three"


def test_a_full_queue_refuses_until_there_is_room(model):
    with attn.Engine(model, max_requests=1) as engine:
        first = engine.translate([4, 3], **ENDLESS)
        with pytest.raises(attn.QueueFullError):
            engine.translate([4, 3])
        first.cancel()
        concurrent.futures.wait([first], PATIENCE)
        for _ in range(50):  # A request that is done has left.
            assert len(engine.translate([4, 3], max_length=1).result().tokens) == 1


def test_asyncio_awaits_and_cancels(translator):
    async def serve(engine):
        long = engine.translate([4, 3], **ENDLESS)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(long), 0.02)
        best = await asyncio.wrap_future(engine.translate("一二三"))
        return best.text, long.cancelled()

    with attn.Engine(translator) as engine:
        assert asyncio.run(serve(engine)) == ("one two three", True)


def test_a_callback_may_use_the_model_and_the_engine(translator):
    seen, called = [], threading.Event()

    def again(_):
        seen.extend([translator.translate(["五四三"])[0], engine.translate("一二三")])
        engine.close()
        called.set()

    engine = attn.Engine(translator)
    engine.translate([4, 3], **ENDLESS, timeout=0.1).add_done_callback(again)
    assert called.wait(PATIENCE)
    assert (seen[0].text, seen[1].result(PATIENCE).text) == ("five four three", "one two three")


def test_an_exception_in_the_block_cancels_and_leaves_no_thread(model):
    with pytest.raises(KeyError), attn.Engine(model) as engine:
        future = engine.translate([4, 3], **ENDLESS)
        raise KeyError
    assert future.cancelled() and "attn.Engine" not in [t.name for t in threading.enumerate()]
    with pytest.raises(RuntimeError, match="closed"):
        engine.translate([4, 3])


def test_the_model_cannot_change_under_an_open_engine(model):
    trainer = attn.Trainer(model)
    with attn.Engine(model):
        for change in model.reset_parameters, lambda: trainer.step([[4, 3]], [[4, 3]]):
            with pytest.raises(RuntimeError, match=r"while an attn\.Engine"):
                change()
    attn.Engine(model)
    gc.collect()
    trainer.step([[4, 3]], [[4, 3]])
    assert trainer.updates == 1


def test_an_engine_that_is_never_closed_ends_with_the_program_and_is_not_inherited():
    code = """
        import os, attn
        engine = attn.Engine(attn.Model(8, 8, embedding_dim=4, encoder_dim=4, readout_dim=4))
        if not os.fork():
            try:
                engine.translate([4, 3])
            except RuntimeError:
                os._exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        future = engine.translate([4, 3], min_length=500, max_length=500)
        future.add_done_callback(lambda done: print(len(done.result().tokens)))
    """
    assert succeeds(code) == "7\n500\n"


def test_a_stream_adds_up_to_the_text(trained):
    model, source = attn.Model.load(trained), "Tea cat runs. Red 👍 dog.\n\nDog tea."
    for beam in 1, 4:
        parts = list(model.stream(source, beam=beam))
        assert "".join(parts) == model.translate([source], beam=beam)[0].text
        assert len(parts) > 2 and all(parts)
    assert list(model.stream("")) == []


def test_a_stream_returns_its_hypothesis_and_raises_its_failure(translator):
    def remarks():
        best = yield from translator.stream("一二三", max_length=2)
        yield best.cut_off

    assert list(remarks())[-1] is True
    with pytest.raises(ValueError, match="100 tokens"):
        list(translator.stream("一" * 99, max_tokens=9))


def test_closing_a_stream_ends_its_work(translator):
    model = copy.copy(translator)
    stream = model.stream("一二三", **ENDLESS, break_loops=False)
    assert next(stream)
    stream.close()
    assert "attn.Engine" not in [thread.name for thread in threading.enumerate()]
    assert model.convert("int8").precision == "int8"
