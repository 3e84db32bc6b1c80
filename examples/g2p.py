"""Pronounce English words with the weights of the PyPI package g2p-en 2.1.0.

    python3 g2p.py g2p_en/checkpoint20.npz WORD...

The model is a GRU encoder whose last state starts a GRU decoder. There is no attention and no
context, so the whole search is one call of `attn.Decoder`.
"""

import argparse
import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import attn

# The model's ids: ARPAbet in alphabetical order, with a stress on each vowel, and one bare UW.
VOWELS = "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW"
UNSTRESSED = "B CH D DH F G HH JH K L M N NG P R S SH T TH UW V W Y Z ZH"
PHONEMES = ["<pad>", "<unk>", "<s>", "</s>"] + sorted(  # noqa: RUF005
    [vowel + stress for vowel in VOWELS.split() for stress in "012"] + UNSTRESSED.split()
)
START, END = 2, 3
UNKNOWN_LETTER, END_OF_WORD = 1, 2
LETTERS = {letter: 3 + i for i, letter in enumerate(string.ascii_lowercase)}

GRU = {"w_ih": "weight_ih", "w_hh": "weight_hh", "b_ih": "bias_ih", "b_hh": "bias_hh"}
NAMES = {
    "enc_emb": "letters.weight",
    **{f"enc_{theirs}": f"encoder.{ours}" for theirs, ours in GRU.items()},
    "dec_emb": "decoder.embedding.weight",
    **{f"dec_{theirs}": f"decoder.cell.{ours}" for theirs, ours in GRU.items()},
    "fc_w": "decoder.output.weight",
    "fc_b": "decoder.output.bias",
}


class Pronouncer:
    def __init__(self, checkpoint: Path) -> None:
        with np.load(checkpoint, allow_pickle=False) as arrays:
            weights = {ours: arrays[theirs] for theirs, ours in NAMES.items()}
        letters, width = weights["letters.weight"].shape
        self.letters = attn.Embedding(letters, width)
        self.encoder = attn.Encoder("gru", width, width)
        self.decoder = attn.Decoder(
            "gru",
            vocabulary=len(PHONEMES),
            input_dim=width,
            hidden_dim=width,
            readout_inputs=["state"],
        )
        self.letters.load_state_dict(weights, prefix="letters.")
        self.encoder.load_state_dict(weights, prefix="encoder.")
        self.decoder.load_state_dict(weights, prefix="decoder.")

    def __call__(self, words: Sequence[str], beam: int = 1) -> list[list[str]]:
        """Return the phonemes of each word. A beam of 1 is the package's greedy search."""
        lengths = [len(word) + 1 for word in words]
        ids = np.full((len(words), max(lengths)), END_OF_WORD)
        for row, word in zip(ids, words, strict=True):
            row[: len(word)] = [LETTERS.get(letter, UNKNOWN_LETTER) for letter in word]
        _, last = self.encoder(self.letters(ids), lengths)
        state = self.decoder.start(hidden=last)
        found = self.decoder.search(state, beam=beam, start_id=START, end_id=END, max_length=20)
        return [[PHONEMES[token] for token in best.tokens if token != END] for (best,) in found]


def main() -> None:
    parser = argparse.ArgumentParser(description="Pronounce English words.")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("words", nargs="+", type=str.lower)
    parser.add_argument("--beam", type=int, default=1)
    args = parser.parse_args()
    for phonemes in Pronouncer(args.checkpoint)(args.words, args.beam):
        print(*phonemes)


if __name__ == "__main__":
    main()
