"""Folders as Transformers writes them, with random weights, and what Transformers makes of them."""

import io
import json
import random

import numpy as np
import torch
import transformers as hf
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

VOCABULARY = 97
TOLERANCE = 1e-3

# Heads times their width is not the model's, and the buckets run out within a sentence.
T5 = {
    "vocab_size": VOCABULARY, "d_model": 38, "d_kv": 7, "num_heads": 3, "d_ff": 75, "num_layers": 3,
    "num_decoder_layers": 2, "relative_attention_num_buckets": 12,
    "relative_attention_max_distance": 21, "decoder_start_token_id": 0,
}  # fmt: skip
BART = {
    "vocab_size": VOCABULARY, "d_model": 42, "encoder_layers": 3, "decoder_layers": 2,
    "encoder_attention_heads": 3, "decoder_attention_heads": 3, "encoder_ffn_dim": 67,
    "decoder_ffn_dim": 67, "max_position_embeddings": 83,
}  # fmt: skip
PAD = VOCABULARY - 1
MARIAN = BART | {
    "pad_token_id": PAD, "decoder_start_token_id": PAD, "eos_token_id": 0, "forced_eos_token_id": 0,
}  # fmt: skip

# Each family's configuration, and what its generation_config.json adds.
FAMILIES = {
    "t5": (hf.T5Config(**T5), {}),
    "t5-gated-untied": (
        hf.T5Config(**T5, feed_forward_proj="gated-gelu", tie_word_embeddings=False),
        {"suppress_tokens": list(range(40, 70))},
    ),
    "t5-gated-silu": (
        hf.T5Config(**T5, feed_forward_proj="gated-silu", layer_norm_epsilon=0.1),
        {},
    ),
    "mt5": (hf.MT5Config(**T5), {}),
    "umt5": (hf.UMT5Config(**T5, tie_word_embeddings=False), {}),
    "umt5-tied": (hf.UMT5Config(**T5), {}),
    "marian": (
        hf.MarianConfig(**MARIAN, activation_function="swish", scale_embedding=True),
        {"bad_words_ids": [[PAD]]},
    ),
    "marian-two-vocabularies": (
        hf.MarianConfig(
            **MARIAN,
            activation_function="relu",
            share_encoder_decoder_embeddings=False,
            decoder_vocab_size=VOCABULARY + 6,
        ),
        {"bad_words_ids": [[PAD], [7]]},
    ),
    "bart": (hf.BartConfig(**BART), {"forced_bos_token_id": 0}),
    "bart-scaled": (
        hf.BartConfig(**BART, scale_embedding=True, activation_function="gelu_new"),
        {},
    ),
    "m2m_100": (hf.M2M100Config(**BART | {"d_model": 39}), {"forced_bos_token_id": 90}),
    "mbart": (
        hf.MBartConfig(**BART, scale_embedding=True, decoder_start_token_id=2),
        {"forced_bos_token_id": 90},
    ),
    "pegasus": (hf.PegasusConfig(**BART, scale_embedding=True, activation_function="relu"), {}),
}
# One of each model_type, and those whose output layer is a matrix of its own.
MAIN = ["t5", "mt5", "umt5", "marian", "bart", "m2m_100", "mbart", "pegasus"]
UNTIED = ["t5-gated-untied", "mt5", "umt5"]

WORDS = {
    "red": "rouge", "green": "vert", "cat": "chat", "dog": "chien", "tea": "thé", "water": "eau",
    "summer": "été", "runs": "court", "sleeps": "dort", "Big": "Grand", "café": "bistro",
}  # fmt: skip


def sentences(count):
    chance = random.Random(1)
    rows = [chance.sample(list(WORDS), chance.randint(1, 7)) for _ in range(count)]
    return [" ".join(row) + "." for row in rows], [" ".join(map(WORDS.get, row)) for row in rows]


@torch.no_grad()
def random_model(family):
    """Every bias and gain matters, and the best token changes from step to step."""
    config, generation = FAMILIES[family]
    torch.manual_seed(1)
    model = hf.AutoModelForSeq2SeqLM.from_config(config)
    if family in UNTIED:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    for name, value in model.named_parameters():
        if value.ndim == 1 and name.endswith("weight"):  # Gains of one sign would echo the input.
            value.normal_(1, 0.2).mul_(torch.randn_like(value).sign())
        elif value.ndim == 1:
            value.normal_(0, 0.1)
        elif "relative_attention_bias" in name or name == "shared.weight":
            value.normal_()
        elif config.model_type in ("marian", "pegasus") and "embed_positions" in name:
            continue  # The sinusoids.
        else:
            is_table = "shared" in name or "embed" in name
            value.normal_(0, 0.4 if is_table else value.shape[1] ** -0.5)
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_(0, 0.3)
    if config.model_type == "marian":
        model.final_logits_bias[0, PAD] += 9  # It would win if it were not banned.
    model.generation_config.update(**generation)
    return model


def save(family, folder, dtype="float32", **options):
    random_model(family).to(getattr(torch, dtype)).save_pretrained(folder, **options)
    return folder


def add_word_tokenizer(folder):
    """The least that AutoTokenizer loads: a word for each id."""
    config = json.loads((folder / "config.json").read_text())
    special = {"unk_token": 3, "bos_token": 0, "pad_token": config["pad_token_id"]}
    special["eos_token"] = config["eos_token_id"]
    words = Tokenizer(WordLevel({f"w{i}": i for i in range(VOCABULARY)}, "w3"))
    names = {key: f"w{i}" for key, i in special.items()}
    hf.PreTrainedTokenizerFast(tokenizer_object=words, **names).save_pretrained(folder)


def train_pieces(path, lines, **ids):
    SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=(model := io.BytesIO()),
        vocab_size=40,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **ids,
    )
    path.write_bytes(model.getvalue())
    pieces = SentencePieceProcessor(str(path))
    return [pieces.id_to_piece(i) for i in range(len(pieces)) if not pieces.is_control(i)]


def add_marian_tokenizer(folder):
    """Its ids are in another order than the pieces' own, as those of OPUS-MT are."""
    config = json.loads((folder / "config.json").read_text())
    separate = not config["share_encoder_decoder_embeddings"]
    paths = [folder / name for name in ("source.spm", "target.spm")]
    source, target = map(train_pieces, paths, sentences(300))

    def write(name, pieces, size):
        names = ["</s>", "<unk>", *sorted({*pieces} - {"<unk>"})]
        names += [f"▁unused{i}" for i in range(len(names), size)]
        names[PAD] = "<pad>"
        (folder / name).write_text(json.dumps({name: i for i, name in enumerate(names)}))
        return str(folder / name)

    vocabulary = write("vocab.json", source if separate else [*source, *target, ">>fra<<"], PAD + 1)
    targets = write("target_vocab.json", target, config["decoder_vocab_size"]) if separate else None
    tokenizer = hf.MarianTokenizer(*map(str, paths), vocabulary, targets, separate_vocabs=separate)
    tokenizer.save_pretrained(folder)
    return tokenizer


class Reference:
    """A folder, run by Transformers in float32."""

    def __init__(self, folder):
        options = {"dtype": torch.float32, "attn_implementation": "eager"}
        self.model, self.loading = hf.AutoModelForSeq2SeqLM.from_pretrained(
            folder, output_loading_info=True, **options
        )
        self.end = self.model.generation_config.eos_token_id

    def random_ids(self, *lengths):
        chance = random.Random(sum(lengths))
        return [[*chance.choices(range(4, PAD), k=n - 1), self.end] for n in lengths]

    @torch.inference_mode()
    def score(self, source, target, left_out=()):
        """The tokens' log-probabilities, and each layer's cross-attention, the heads' mean."""
        inputs = [self.model.generation_config.decoder_start_token_id, *target[:-1]]
        output = self.model(
            input_ids=torch.tensor([source]),
            decoder_input_ids=torch.tensor([inputs]),
            output_attentions=True,
        )
        output.logits[..., list(left_out)] = -torch.inf
        scores = output.logits[0].log_softmax(-1)[range(len(target)), target]
        return scores.numpy(), torch.cat(output.cross_attentions).mean(1).numpy()

    def greedy(self, source, limit):
        ids = torch.tensor([source])
        options = {"attention_mask": torch.ones_like(ids), "num_beams": 1, "max_new_tokens": limit}
        return self.model.generate(ids, **options)[0, 1:].tolist()


def assert_same_scores(model, reference, sources=None, targets=None):
    sources = sources or reference.random_ids(1, 9, 80, 33, 2)
    targets = targets or reference.random_ids(5, 70, 17, 1, 30)
    for source, target, found in zip(sources, targets, model.score(sources, targets), strict=True):
        scores, _ = reference.score(source, target)
        np.testing.assert_allclose(found.token_scores, scores, rtol=0, atol=TOLERANCE)
