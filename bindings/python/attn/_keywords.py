"""Refusing a keyword that a call does not take."""

from collections.abc import Collection, Mapping
from typing import Any

#: What Transformers' `generate`, its pipelines and its tokenizers call ours.
_OURS = {
    "bad_words_ids": "banned_phrases",
    "decoder_input_ids": "prefixes",
    "decoder_start_token_id": "start_id",
    "do_sample": "sample",
    "early_stopping": "stopping",
    "eos_token_id": "end_id",
    "forced_bos_token_id": "target_language, or prompts",
    "max_new_tokens": "max_length",
    "max_time": "timeout",
    "min_new_tokens": "min_length",
    "no_repeat_ngram_size": "no_repeat_ngram",
    "num_beams": "beam",
    "num_return_sequences": "n_best",
    "output_attentions": "keep_weights",
    "prefix": "source_prefix",
    "split_special_tokens": "plain",
    "src_lang": "source_language",
    "streamer": "Model.stream",
    "suppress_tokens": "banned",
    "tgt_lang": "target_language",
    "truncation": "truncate",
}


def check_keywords(given: Mapping[str, Any], known: Collection[str]) -> None:
    for name in given:
        if name in known:
            continue
        if name in _OURS:
            raise TypeError(f"{name!r} is Transformers' keyword; here it is {_OURS[name]}")
        if "beam" in known:
            raise TypeError(f"{name!r} is not a search option; see attn.SearchOptions")
        raise TypeError(f"{name!r} is not one of the keywords {', '.join(known)}")
    if isinstance(number := given.get("length_penalty"), int | float):
        raise ValueError(
            f"length_penalty: {number} is Transformers' meaning of it; here that is length_alpha"
        )
