"""Turn an RNNsearch trained in PyTorch into a model file that `attn translate` runs.

    python3 convert_rnnsearch.py WEIGHTS.safetensors SOURCE.model TARGET.model OUTPUT

The weights are the state dict of a module with the layers that `NAMES` lists: a bidirectional GRU
encoder, a first state from its backward direction, additive attention from the previous state, a
GRU cell on [word; context], and maxout on [state; word; context]. That is `attn.Model`'s default
wiring, so only names change. The other two inputs are its SentencePiece tokenizers.
"""

import argparse
from pathlib import Path

import attn

NAMES = {
    "source": "source_embedding",
    "encoder": "encoder",
    "bridge": "bridge",
    "target": "decoder.embedding",
    "query": "decoder.attention.query",
    "key": "decoder.attention.key",
    "cell": "decoder.cell",
    "maxout": "decoder.readout",
    "output": "decoder.output",
}


def convert(weights: attn.File, attention: bool) -> attn.Model:
    source_vocabulary, embedding_dim = weights["source.weight"].shape
    target_vocabulary, readout_dim = weights["output.weight"].shape
    decoder_dim, encoder_dim = weights["bridge.weight"].shape
    model = attn.Model(
        source_vocabulary,
        target_vocabulary,
        embedding_dim=embedding_dim,
        encoder_dim=encoder_dim,
        decoder_dim=decoder_dim,
        readout_dim=readout_dim,
        score="additive" if attention else "none",
        attention_dim=len(weights["key.weight"]) if attention else None,
    )
    renamed = {}
    for name, value in weights.items():
        layer, _, part = name.partition(".")
        if layer in ("query", "key", "v") and not attention:
            continue
        if layer == "v":  # PyTorch keeps it as a matrix of one row.
            renamed["decoder.attention.v"] = value[0]
        else:
            renamed[f"{NAMES.get(layer, layer)}.{part}"] = value
    model.load_state_dict(renamed)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description="Convert a PyTorch RNNsearch.")
    for name in ("weights", "source_tokenizer", "target_tokenizer", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--no-attention", action="store_true", help="it has a fixed context")
    args = parser.parse_args()
    model = convert(attn.File(args.weights), not args.no_attention)
    model.assets["source.tokenizer"] = args.source_tokenizer.read_bytes()
    model.assets["target.tokenizer"] = args.target_tokenizer.read_bytes()
    model.save(args.output)


if __name__ == "__main__":
    main()
