"""Pretrained folders, written with random weights."""

import io
import json

import numpy as np
import sentencepiece
from command_support import generate

WIDTH, POSITIONS = 4, 24
PAIRS = generate(200, seed=1)


def write_model(folder, config, shapes):
    rng, header, data = np.random.default_rng(0), {}, b""
    for name, shape in shapes.items():
        values = rng.standard_normal(shape, np.float32).tobytes()
        offsets = [len(data), len(data) + len(values)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += values
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    (folder / "config.json").write_text(json.dumps(config))


def write_pieces(path, side, **ids):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(pair[side] + "." for pair in PAIRS), model_writer=(file := io.BytesIO()),
        vocab_size=40, hard_vocab_limit=False, minloglevel=2, **ids,
    )  # fmt: skip
    path.write_bytes(file.getvalue())
    return pieces_of(path)


def pieces_of(path):
    return sentencepiece.SentencePieceProcessor(str(path))


def write_t5(folder):
    size = len(write_pieces(folder / "spiece.model", 0, pad_id=0, eos_id=1, unk_id=2, bos_id=-1))
    shapes = {"shared.weight": [size + 128, WIDTH]}
    for stack, kinds in (
        ("encoder", ["SelfAttention"]),
        ("decoder", ["SelfAttention", "EncDecAttention"]),
    ):
        layer = f"{stack}.block.0.layer"
        shapes[f"{stack}.final_layer_norm.weight"] = [WIDTH]
        shapes[f"{layer}.0.SelfAttention.relative_attention_bias.weight"] = [32, 1]
        for i, kind in enumerate([*kinds, "DenseReluDense"]):
            shapes[f"{layer}.{i}.layer_norm.weight"] = [WIDTH]
            for name in "qkvo" if kind in kinds else ["wi", "wo"]:
                shapes[f"{layer}.{i}.{kind}.{name}.weight"] = [WIDTH, WIDTH]
    config = {"model_type": "t5", "vocab_size": size + 128, "num_layers": 1, "num_heads": 1}
    config |= dict.fromkeys(["d_model", "d_kv", "d_ff"], WIDTH)
    write_model(folder, config | {"decoder_start_token_id": 0, "eos_token_id": 1}, shapes)
    return folder


def write_marian(folder, tags=(">>fra<<", ">>deu<<")):
    sides = [write_pieces(folder / f"{n}.spm", i) for i, n in enumerate(["source", "target"])]
    pieces = sorted({side.id_to_piece(i) for side in sides for i in range(3, len(side))})
    names = ["</s>", "<unk>", *tags, *pieces, "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({name: i for i, name in enumerate(names)}))
    shapes = {"model.shared.weight": [len(names), WIDTH], "final_logits_bias": [1, len(names)]}
    config = {"model_type": "marian", "vocab_size": len(names), "d_model": WIDTH}
    for stack, kinds in ("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"]):
        config |= {f"{stack}_layers": 1, f"{stack}_attention_heads": 1, f"{stack}_ffn_dim": WIDTH}
        linear = ["fc1", "fc2", *(f"{k}.{n}_proj" for k in kinds for n in ("q", "k", "v", "out"))]
        for name in [*linear, *(f"{kind}_layer_norm" for kind in [*kinds, "final"])]:
            shapes[f"model.{stack}.layers.0.{name}.weight"] = [WIDTH] * (1 + (name in linear))
            shapes[f"model.{stack}.layers.0.{name}.bias"] = [WIDTH]
    config |= dict.fromkeys(["pad_token_id", "decoder_start_token_id"], len(names) - 1)
    config |= {"eos_token_id": 0, "forced_eos_token_id": 0, "max_position_embeddings": POSITIONS}
    write_model(folder, config, shapes)
    return folder


def change_weights(folder, name, change):
    """Has `change` edit a tensor in place, as a vector."""
    path = folder / "model.safetensors"
    data = bytearray(path.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    first, end = json.loads(data[8:start])[name]["data_offsets"]
    change(np.frombuffer(data, np.float32, (end - first) // 4, start + first))
    path.write_bytes(data)


def favour(marian, biases):
    """Makes a Marian folder write the tokens with the highest biases, whatever its source."""
    ids = json.loads((marian / "vocab.json").read_text())
    places = [ids[name] for name in biases]
    change_weights(marian, "final_logits_bias", lambda bias: bias.put(places, [*biases.values()]))


def set_generation(folder, **settings):
    config = json.loads((folder / "config.json").read_text())
    ids = {key: value for key, value in config.items() if key.endswith("_token_id")}
    (folder / "generation_config.json").write_text(json.dumps(ids | settings))
