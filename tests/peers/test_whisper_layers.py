"""Whisper's states, scores, times and alignment heads in the core, against Transformers."""

import copy
import ctypes
import os
from pathlib import Path

import numpy as np
import pytest

import attn
from attn import _structs as c
from attn._context import current_context
from attn._errors import check
from attn._hypothesis import new_results, read_results
from attn._library import lib
from attn._marshal import options, view

torch = pytest.importorskip("torch")
hub = pytest.importorskip("huggingface_hub")
hf = pytest.importorskip("transformers")
processors = pytest.importorskip("transformers.generation.logits_process")

START, END, NO_TIMES, VOCABULARY = 21, 20, 25, 90
HEADS = [[1, 2], [0, 1]]
KEEP_WEIGHTS, TIMES = 2, 32


def sound(count):
    """A rising tone in bursts, over faint noise."""
    time = np.arange(count) / 16000
    tone = np.sin(2 * np.pi * (200 + 130 * time) * time) * (np.sin(5 * time) > 0)
    return (0.6 * tone + np.random.default_rng(count).normal(0, 1e-3, count)).astype(np.float32)


def features_of(samples, bins):
    extractor = hf.WhisperFeatureExtractor(feature_size=bins)
    return extractor(samples, sampling_rate=16000, return_tensors="pt").input_features


def pointer(array):
    return ctypes.pointer(view(array, "array"))


def run(function, model, samples, target=None, search=()):
    batch = c.Batch(size=ctypes.sizeof(c.Batch), source=pointer(samples[None]))
    if target:
        batch.target = pointer(np.array([target], np.int32))
    check(
        function(current_context()._handle, model._handle, batch, *search, found := new_results())
    )
    return read_results(found)[0][0]


@pytest.fixture(scope="module")
@torch.no_grad()
def tiny(tmp_path_factory):
    """A random model with 128 bins, in libattn and in Transformers."""
    sizes = {"d_model": 30, "encoder_ffn_dim": 41, "decoder_ffn_dim": 37, "num_mel_bins": 128}
    sizes |= {"encoder_layers": 1, "decoder_layers": 2, "vocab_size": VOCABULARY}
    sizes |= {"encoder_attention_heads": 2, "decoder_attention_heads": 3}
    ids = {"decoder_start_token_id": START, "eos_token_id": END, "pad_token_id": END}
    config = hf.WhisperConfig(**sizes, **ids, bos_token_id=END, begin_suppress_tokens=None)
    config._attn_implementation = "eager"
    torch.manual_seed(1)
    peer = hf.WhisperForConditionalGeneration(config).eval()
    for value in peer.parameters():
        value.add_(torch.randn_like(value) * 0.25)
    peer.model.decoder.layer_norm.weight.normal_()  # Gains of one sign would echo the input.
    peer.generation_config = hf.GenerationConfig(
        **ids, no_timestamps_token_id=NO_TIMES, max_initial_timestamp_index=5, alignment_heads=HEADS
    )
    folder = tmp_path_factory.mktemp("whisper")
    peer.save_pretrained(folder)
    return attn.Model.load(folder), peer


@torch.inference_mode()
def forward(peer, samples, tokens):
    start = peer.config.decoder_start_token_id
    features = features_of(samples, peer.config.num_mel_bins)
    inputs = torch.tensor([[start, *tokens[:-1]]])
    return peer(features, decoder_input_ids=inputs, output_attentions=True)


def assert_same_scores(model, peer, samples, target):
    expected = forward(peer, samples, target).logits[0].log_softmax(-1)[range(len(target)), target]
    found = run(lib.attn_model_score, model, samples, target)
    np.testing.assert_allclose(found.token_scores, expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("count", [480000, 479901, 33333, 150])
@torch.inference_mode()
def test_each_frames_state(tiny, count):
    """The features count in each state, up to the mirrored ends of the sound."""
    model, peer = tiny
    samples, states = sound(count)[None], np.empty((1, 1500, peer.config.d_model), np.float32)
    batch = c.Batch(size=ctypes.sizeof(c.Batch), source=pointer(samples))
    check(lib.attn_model_encode(current_context()._handle, model._handle, batch, view(states, "")))
    expected = peer.model.encoder(features_of(samples[0], peer.config.num_mel_bins))
    np.testing.assert_allclose(states, expected.last_hidden_state, rtol=0, atol=1e-3)


def test_a_random_models_scores(tiny):
    assert_same_scores(*tiny, sound(200000), [22, 5, 80, 3, 3, END])


@torch.no_grad()
def test_an_adapter(tiny, tmp_path):
    peft, base = pytest.importorskip("peft"), copy.deepcopy(tiny[1])
    base.save_pretrained(tmp_path / "base")
    config = peft.LoraConfig(r=3, target_modules="all-linear", init_lora_weights=False)
    peer = peft.get_peft_model(base, config).eval()
    peer.save_pretrained(tmp_path / "adapter")
    model = attn.Model.load(tmp_path / "base", adapter=tmp_path / "adapter")
    assert_same_scores(model, peer, sound(200000), [22, 5, 80, 3, 3, END])


def test_whisper_tinys_scores():
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "libattn")
    files = ["*.json", "*.txt", "model.safetensors"]
    whisper_tiny = hub.snapshot_download(
        "openai/whisper-tiny", local_dir=cache / "whisper-tiny", allow_patterns=files
    )
    peer = hf.WhisperForConditionalGeneration.from_pretrained(
        whisper_tiny, attn_implementation="eager"
    )
    target = [50259, 50359, 50364, 440, 1808, 13, 50464, 50257]
    assert_same_scores(attn.Model.load(whisper_tiny), peer, sound(70000), target)


@pytest.mark.parametrize("prompt", [[22], [23, 24], [3, 40, 22], [7, 22]])
def test_times_and_alignment_heads(tiny, prompt):
    model, peer = tiny
    samples = sound(50000 * len(prompt))
    settings = {"beam": 1, "max_length": 24, "min_length": 20, "length_penalty": "none"}
    search = options(
        c.SearchOptions,
        lib.attn_search_options_unset,
        **settings,
        prompts=np.array([prompt], np.int32),
    )
    search.flags = TIMES | KEEP_WEIGHTS
    found = run(lib.attn_model_translate, model, samples, search=[search])
    tokens = list(map(int, found.tokens))
    output = forward(peer, samples, tokens)
    rule = processors.WhisperTimeStampLogitsProcessor(peer.generation_config, 1 + len(prompt))
    total = 0
    for i in range(len(prompt), len(tokens)):
        logits = output.logits[:, i].clone()
        logits[0, END] -= np.inf if i < 20 else 0
        scores = rule(torch.tensor([[START, *tokens[:i]]]), logits)[0]
        assert tokens[i] == scores.argmax()
        total += scores.log_softmax(-1).max().item()
    assert found.score == pytest.approx(total, abs=1e-3)
    assert min(tokens[len(prompt) :]) < END
    assert sum(token > NO_TIMES for token in tokens[len(prompt) :]) > 2
    weights = torch.cat([output.cross_attentions[layer][0, head] for layer, head in HEADS], 1)
    np.testing.assert_allclose(found.weights, weights, rtol=1e-2, atol=1e-6)
