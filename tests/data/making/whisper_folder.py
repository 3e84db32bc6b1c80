"""A tiny Whisper, random but for a decoder that is taught to name one synthetic sound."""

import json
import wave

import numpy as np
import torch
import transformers as hf
from text_folders import learn_bytes, write_files

RATE, SAID = 16000, " Red cat."
MARKERS = "endoftext startoftranscript en fr translate transcribe startoflm startofprev nospeech"
IDS = {f"<|{name}|>": i for i, name in enumerate([*MARKERS.split(), "notimestamps"], 300)}
END, START, ENGLISH, _, _, TRANSCRIBE, *_, NO_TIMES = IDS.values()
FIRST_TIME, TIMES = NO_TIMES + 1, 1501


def write_tones(path):
    """Two notes in a second. Returns the samples as they are read back."""
    time = np.arange(RATE) / RATE
    notes = np.sin(2 * np.pi * np.where(time < 0.5, 440, 660) * time)
    samples = (12000 * notes * np.sin(2 * np.pi * time) ** 4).astype("<i2")
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return samples / np.float32(32768)


def teach(model, features, text):
    tokens = torch.tensor([START, ENGLISH, TRANSCRIBE, FIRST_TIME, *text, FIRST_TIME + 50, END])
    with torch.no_grad():
        heard = model.model.encoder(features)
    adam = torch.optim.Adam(model.model.decoder.parameters(), 0.02)
    for _ in range(200):
        logits = model(encoder_outputs=heard, decoder_input_ids=tokens[None, :-1]).logits[0]
        adam.zero_grad()
        torch.nn.functional.cross_entropy(logits, tokens[1:]).backward()
        adam.step()


def write_folder(folder, samples):
    """Returns Transformers' model, and the samples' features."""
    folder.mkdir()
    learn_bytes(folder)
    (folder / "added_tokens.json").write_text(json.dumps(IDS))
    write_files(folder, "Whisper", {}, additional_special_tokens=list(IDS)[1:])
    ids = {f"{name}_token_id": END for name in ("bos", "eos", "pad")}
    ids["decoder_start_token_id"] = START
    config = hf.WhisperConfig(
        vocab_size=FIRST_TIME + TIMES, d_model=8, encoder_layers=1, decoder_layers=1,
        encoder_attention_heads=1, decoder_attention_heads=2, encoder_ffn_dim=8, decoder_ffn_dim=16,
        init_std=0.2, begin_suppress_tokens=None, **ids,
    )  # fmt: skip
    torch.manual_seed(1)
    model = hf.WhisperForConditionalGeneration(config).eval()
    extractor = hf.WhisperFeatureExtractor()
    features = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    tokenizer = hf.WhisperTokenizer.from_pretrained(folder)
    teach(model, features, tokenizer.encode(SAID, add_special_tokens=False))
    model.generation_config = hf.GenerationConfig(
        **ids, no_timestamps_token_id=NO_TIMES, max_initial_timestamp_index=50, max_length=448,
        alignment_heads=[[0, 1]], is_multilingual=True, suppress_tokens=[1, 2],
        begin_suppress_tokens=[END],
    )  # fmt: skip
    model.save_pretrained(folder)
    return model, features
