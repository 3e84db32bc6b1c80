"""A model's constructor arguments as C options, and back."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from . import _structs as c
from ._library import lib
from ._linear import Activation
from ._marshal import flags, names_in, options, values_in


class TransformerOptions(TypedDict, total=False):
    """The keywords that only a Transformer takes. `Model` describes them."""

    feed_forward_dim: int
    activation: Activation
    gated: bool
    bias: bool
    output_bias: bool
    decoder_heads: int
    decoder_feed_forward_dim: int
    positions: Literal["sinusoidal", "learned", "relative", "relative_by_layer", "fairseq"]
    max_positions: int
    position_buckets: int
    position_distance: int
    post_norm: bool
    rms_norm: bool
    embedding_norm: bool
    norm_epsilon: float
    scale_embedding: bool
    scale_output: bool
    mel_bins: int


_FOREIGN = {
    "recurrent": {"architecture", *TransformerOptions.__annotations__},
    "transformer": {
        "encoder_dim", "decoder_dim", "bidirectional", "cell", "wiring", "readout_dim",
        "readout_activation", "first_state", "fixed_context",
    },
}  # fmt: skip
_NEGATED = {"unidirectional": "bidirectional", "no_bias": "bias", "no_output_bias": "output_bias"}


def model_options(config: Mapping[str, Any]) -> c.ModelOptions:
    values = dict(config)
    if values.get("score") is None:
        values["score"] = "scaled" if values.get("architecture") == "transformer" else "additive"
    switches = {
        name: not values.pop(_NEGATED[name], True) if name in _NEGATED else values.pop(name, False)
        for name in c.MODEL_FLAGS
    }
    values["flags"] = flags(c.MODEL_FLAGS, **switches)
    return options(c.ModelOptions, lib.attn_model_options_init, **values)


def model_config(settings: c.ModelOptions) -> dict[str, Any]:
    """Return the arguments that the model's architecture takes."""
    config = values_in(settings)
    on = names_in(config.pop("flags"), c.MODEL_FLAGS)
    config |= {_NEGATED.get(n, n): (n in on) != (n in _NEGATED) for n in c.MODEL_FLAGS}
    return {n: value for n, value in config.items() if n not in _FOREIGN[config["architecture"]]}
