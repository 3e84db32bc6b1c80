"""Models and trainers, on token ids and on text."""

import copy
import io
import pickle

import numpy as np
import pytest
from plain import assert_close, assert_same_arrays

import attn

END = 3
SOURCES = [[4, 5, 6, 7, 8, END], [9, END], [10, 11, 4, END]]
TARGETS = [[5, END], [6, 7, 8, 9, 13, END], [END]]


def tokens_of(hypotheses):
    return [hypothesis.tokens.tolist() for hypothesis in hypotheses]


def test_translations_keep_their_order_and_equal_forced_decoding(model):
    found = model.translate(SOURCES, beam=3, batch_size=2, min_length=2)
    forced = model.score(SOURCES, tokens_of(found), batch_size=2)
    for source, hypothesis, pair in zip(SOURCES, found, forced, strict=True):
        (alone,) = model.translate([np.array(source)], beam=3, min_length=2)
        assert tokens_of([alone, pair]) == tokens_of([hypothesis] * 2)
        assert hypothesis.weights.shape == (len(hypothesis.tokens), len(source))
        assert hypothesis.text is None and hypothesis.pieces is None
        assert hypothesis.log_probability == pytest.approx(pair.score, abs=1e-4)
        assert_close(hypothesis.token_scores, pair.token_scores)
        assert_close(hypothesis.weights, pair.weights)


def test_n_best_that_are_cut_off(model):
    options = {"beam": 4, "max_length": 3, "max_length_ratio": 0, "banned": [END]}
    (found,) = model.translate(SOURCES[:1], n_best=4, **options)
    assert [(h.cut_off, h.weights.shape) for h in found] == [(True, (3, 6))] * 4
    assert [h.score for h in found] == sorted((h.score for h in found), reverse=True)
    assert model.translate(SOURCES, keep_weights=False)[0].weights is None


def test_options_follow_their_source_through_batching(model):
    prefixes = [[4], [5, 6], [7]]
    options = {"source_lengths": [3, 4, 2], "max_length": 1, "max_length_ratio": 1, "banned": [END]}
    found = tokens_of(model.translate(SOURCES, prefixes=prefixes, batch_size=2, **options))
    assert [(t[0], len(t)) for t in found] == [(4, 4), (5, 5), (7, 3)]
    with pytest.raises(ValueError, match="prefixes: 2 entries for 3 sources"):
        model.translate(SOURCES, prefixes=prefixes[:2])


def test_deterministic_mode_ignores_the_batch_and_the_threads(model):
    attn.set_gemm_mode("deterministic")
    results = set()
    for threads in (1, 2):
        attn.set_num_threads(threads)
        for others in ([], [[5] * n + [END] for n in range(3, 34)]):
            best = model.translate([SOURCES[1], *others], min_length=3)[0]
            results.add((best.tokens.tobytes(), best.token_scores.tobytes(), best.score))
    assert len(results) == 1


def test_default_search_waits_for_a_better_hypothesis(model):
    """The end is the second best token at every step, so a beam's worth soon ends."""
    bias = np.full(14, -9.0)
    bias[[5, END]] = 3, 0
    model.set_parameter("decoder.output.bias", bias)
    found = {
        rule: len(model.translate(SOURCES[:1], beam=2, **options)[0].tokens)
        for rule, options in {"default": {}, "ended": {"stopping": "beam_ended"}}.items()
    }
    assert found == {"default": 22, "ended": 2}


def test_bad_sentences(model):
    assert model.translate([]) == model.score([], []) == []
    with pytest.raises(TypeError, match="sources: must be a list, not one str"):
        model.translate("A dog runs.")
    with pytest.raises(ValueError, match=r"no asset source\.tokenizer"):
        model.translate(["A dog runs."])
    with pytest.raises(ValueError, match=r"sources\[0\]: rank 0"):
        model.translate([4, END])
    with pytest.raises(ValueError, match="token id 12"):
        model.translate([[12, END]])
    with pytest.raises(ValueError, match="3 sources, but 2 targets"):
        model.score(SOURCES, TARGETS[:2])
    with pytest.raises(ValueError, match="batch_size"):
        model.translate(SOURCES, batch_size=0)


def test_assets(model):
    names = [f"t{i}" for i in range(14)]
    model.assets.update({"target.vocabulary": "\n".join([*names, ""]).encode(), "empty": b""})
    model.assets["note"] = bytearray(b"a\0b")
    assert (model.assets.pop("note"), model.assets["empty"]) == (b"a\0b", b"")
    assert sorted(model.assets) == ["empty", "target.vocabulary"]
    assert model.score([[END]], [[5, END]])[0].pieces == ["t5", "t3"]
    with pytest.raises(KeyError):
        del model.assets["note"]


def test_saved_and_pickled_models_are_the_same(translator, tmp_path):
    translator.save(path := tmp_path / "model")
    for twin in (attn.Model.load(path), attn.Model.load(path.read_bytes())):
        twin = pickle.loads(pickle.dumps(twin))
        assert (twin.config, twin.assets) == (translator.config, translator.assets)
        assert_same_arrays(twin.state_dict(), translator.state_dict())
        assert pickle.loads(pickle.dumps(twin.translate(["一一五"])))[0].text == "one one five"


def test_damaged_model_is_refused(model, tmp_path):
    model.save(tmp_path / "model")
    data = (tmp_path / "model").read_bytes()
    for at in range(0, len(data), 97):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(attn.BadFileError):
                attn.Model.load(damaged)


def test_pairs_together_and_apart(model):
    together, apart = attn.Trainer(model), attn.Trainer(copy.copy(model))
    report = together.backward(SOURCES, TARGETS)
    reports = [apart.backward([s], [t]) for s, t in zip(SOURCES, TARGETS, strict=True)]
    assert report.tokens == sum(r.tokens for r in reports) == 9
    assert report.loss == pytest.approx(sum(r.loss for r in reports))
    assert_close(apart.gradients.flat, together.gradients.flat)


def test_gradients_can_be_summed_before_the_update(model):
    trainer, before = attn.Trainer(model, "sgd", clip_norm=0), model.state_dict()
    trainer.learning_rate = 0.5
    trainer.backward(SOURCES, TARGETS)
    gradients = dict(trainer.gradients)
    trainer.gradients.flat[:] *= 3
    trainer.update(tokens=6)
    for name, value in model.state_dict().items():
        assert_close(value, before[name] - gradients[name] / 4)
    assert trainer.updates == 1 and not trainer.gradients.flat.any()


def test_gradient_that_is_not_finite_changes_nothing(model):
    trainer, before = attn.Trainer(model), model.state_dict()
    trainer.backward(SOURCES, TARGETS)
    trainer.gradients.flat[0] = np.inf
    with pytest.raises(attn.NotFiniteError):
        trainer.update()
    assert_same_arrays(model.state_dict(), before)


@pytest.mark.parametrize("pickled", [False, True])
def test_resumed_training_is_exact(model, tmp_path, pickled):
    attn.set_gemm_mode("deterministic")
    options = {"embedding_dropout": 0.2, "readout_dropout": 0.3, "average_decay": 0.9, "seed": 4}
    straight, resumed = attn.Trainer(model, **options), attn.Trainer(copy.copy(model), **options)
    for step in range(20):
        if step == 7:
            resumed.save(tmp_path / "checkpoint", b"epoch\0 1")
            resumed = attn.Trainer.load(tmp_path / "checkpoint")
            resumed = pickle.loads(pickle.dumps(resumed)) if pickled else resumed
        assert straight.step(SOURCES, TARGETS) == resumed.step(SOURCES, TARGETS)
    assert (resumed.updates, resumed.position, straight.position) == (20, b"epoch\0 1", b"")
    assert resumed.config == straight.config
    assert_same_arrays(resumed.model.state_dict(), model.state_dict())
    assert_same_arrays(resumed.average().state_dict(), straight.average().state_dict())


def test_seed_decides_the_dropout(model):
    def loss(seed):
        trainer = attn.Trainer(model, readout_dropout=0.5)
        trainer.seed = seed
        return trainer.backward(SOURCES, TARGETS).loss

    assert loss(1) == loss(1) != loss(2)


@pytest.fixture
def pyplot():
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


def test_plot_of_a_hypothesis(translator, pyplot):
    (best,) = translator.translate(["一二三"])
    ax = best.plot()
    assert ax.figure is pyplot.gcf()  # A notebook shows pyplot's figures.
    np.testing.assert_array_equal(ax.images[0].get_array(), best.weights)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["one", "two", "three", "</s>"]


def test_plotted_text_stays_text(pyplot):
    ax = attn.plot_alignment([[0.2, 0.8]], ['<b>&"', r"$\oops$"], ax=pyplot.subplots()[1])
    with pyplot.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    assert "&lt;b&gt;&amp;" in svg.getvalue() and r"$\oops$" in svg.getvalue()
    with pytest.raises(ValueError, match="source: 1 labels, but the weights have 2"):
        attn.plot_alignment([[0.2, 0.8]], ["a"])
