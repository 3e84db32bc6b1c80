"""The structs and constants of libattn's headers, under the same names less their prefix."""

from ctypes import (
    POINTER,
    Structure,
    c_double,
    c_float,
    c_int32,
    c_int64,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

VERSION_MAJOR = 1
VERSION_MINOR = 0
MAX_RANK = 4

# The names of an enum's values, from 0.
ACTIVATIONS = ("none", "tanh", "relu", "maxout")
CAUSAL = ("none", "top_left", "bottom_right")
CELLS = ("rnn", "rnn_relu", "gru", "gru_reset_before", "lstm")
ESTIMATORS = ("straight_through", "reinforce")
FIRST_STATES = ("bridge", "last", "zero", "mean")
FIXED_CONTEXTS = ("both", "forward", "none")
GEMM_MODES = ("auto", "blas", "deterministic")
INITIALIZATIONS = ("uniform", "paper")
LENGTH_PENALTIES = ("none", "average", "gnmt")
MODES = ("soft", "hard", "sample")
OPTIMIZERS = ("adam", "adadelta", "sgd")
SCORES = ("scaled", "dot", "additive", "general", "location", "none")
STATE_PARTS = ("hidden", "cell", "context", "weights", "weight_sum", "combined")
STOPPING = ("beam_ended", "exact")
WIRINGS = ("bahdanau", "luong", "conditional")

# The names of an enum's values, from 1.
TYPES = ("float32", "int32", "int64", "bool", "float16", "bfloat16", "float64", "uint8")

# The names of a set's bits, from the lowest.
ASSIGN_FLAGS = ("missing", "extra")
ATTENTION_FLAGS = ("no_sum",)
CELL_FLAGS = ("no_bias",)
DECODER_FLAGS = ("context_first", "one_hot", "tie_output", "no_input_feeding", "combine_bias")
ENCODER_FLAGS = ("no_bias", "bidirectional")
HYPOTHESIS_FLAGS = ("cut_off",)
LINEAR_FLAGS = ("no_bias",)
MODEL_FLAGS = ("unidirectional", "tie_output", "tie_source")
PROJECTIONS = ("query", "key", "value", "output")
READOUT_INPUTS = ("state", "input", "context")
SEARCH_ARGS_FLAGS = ("logits",)
SEARCH_FLAGS = ("sample", "keep_weights")


def _fields(*runs: tuple[Any, str]) -> list[tuple[str, Any]]:
    """Spell out runs of fields that share a type."""
    return [(name, kind) for kind, names in runs for name in names.split()]


class Tensor(Structure):
    _fields_ = _fields(
        (c_int32, "type rank"), (c_int64 * MAX_RANK, "shape strides"), (c_void_p, "data")
    )


TENSOR = POINTER(Tensor)


class ContextOptions(Structure):
    _fields_ = _fields((c_uint32, "size"), (c_int32, "threads gemm_mode"))


class AttentionOptions(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (c_int32, "score mode"),
        (c_uint32, "projections biases"),
        (c_int32, "query_dim key_dim value_dim hidden_dim output_dim heads key_heads"),
        (c_int32, "location_filters location_window"),
        (c_float, "scale"),
    )


class AttentionArgs(Structure):
    _fields_ = _fields(
        (c_uint32, "size"),
        (c_int32, "causal"),
        (c_uint64, "seed"),
        (TENSOR, "queries keys values"),
        (c_void_p, "memory"),
        (TENSOR, "items key_lengths mask streams history output weights"),
        (c_void_p, "tape"),
    )


class AttentionBackwardArgs(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (TENSOR, "output_gradient weights_gradient"),
        (TENSOR, "queries_gradient keys_gradient values_gradient history_gradient"),
        (c_void_p, "gradients"),
    )


class LinearOptions(Structure):
    _fields_ = _fields((c_uint32, "size flags"), (c_int32, "input_dim output_dim activation"))


class EmbeddingOptions(Structure):
    _fields_ = _fields((c_uint32, "size"), (c_int32, "vocabulary dim"))


class CellOptions(Structure):
    _fields_ = _fields((c_uint32, "size flags"), (c_int32, "kind input_dim hidden_dim layers"))


class EncoderOptions(Structure):
    _fields_ = _fields((c_uint32, "size flags"), (c_int32, "cell input_dim hidden_dim layers"))


class RecurrentArgs(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (TENSOR, "input lengths hidden cell output next_hidden next_cell"),
        (c_void_p, "tape"),
    )


class RecurrentBackwardArgs(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (TENSOR, "output_gradient next_hidden_gradient next_cell_gradient"),
        (TENSOR, "input_gradient hidden_gradient cell_gradient"),
        (c_void_p, "gradients"),
    )


class DecoderOptions(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (c_int32, "wiring cell layers vocabulary input_dim hidden_dim context_dim output_dim"),
        (c_uint32, "readout_inputs"),
        (c_int32, "readout_dim readout_activation"),
    )


class DecoderArgs(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (c_void_p, "state"),
        (TENSOR, "inputs lengths logits weights"),
        (c_void_p, "tape"),
    )


class DecoderBackwardArgs(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (TENSOR, "logits_gradient inputs_gradient hidden_gradient cell_gradient"),
        (TENSOR, "keys_gradient values_gradient context_gradient"),
        (c_void_p, "gradients"),
    )


class StateArgs(Structure):
    _fields_ = _fields(
        (c_uint32, "size"),
        (c_int32, "rows"),
        (c_uint64, "seed"),
        (c_void_p, "memory"),
        (TENSOR, "items streams hidden"),
    )


class SearchOptions(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (c_uint64, "seed"),
        (c_int32, "beam n_best start_id end_id min_length max_length"),
        (c_float, "max_length_ratio"),
        (c_int32, "length_penalty"),
        (c_float, "length_alpha"),
        (c_int32, "stopping"),
        (c_float, "coverage_penalty"),
        (c_int32, "no_repeat_ngram"),
        (c_float, "temperature"),
        (c_int32, "top_k"),
        (c_float, "top_p"),
        (c_int32, "attachment_dim"),
        (TENSOR, "banned prefixes streams source_lengths"),
    )


class SearchArgs(Structure):
    _fields_ = _fields((c_uint32, "size flags"), (TENSOR, "scores weights attachments"))


class Hypothesis(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (c_int32, "length source_length attachment_dim rank"),
        (c_float, "score log_probability"),
        (c_void_p, "tokens token_scores weights attachments"),
    )


class ModelOptions(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"),
        (c_int32, "source_vocabulary target_vocabulary start_id end_id"),
        (c_int32, "embedding_dim encoder_dim decoder_dim encoder_layers decoder_layers"),
        (c_int32, "cell wiring score mode attention_dim heads"),
        (c_int32, "readout_dim readout_activation first_state fixed_context"),
    )


class Batch(Structure):
    _fields_ = _fields(
        (c_uint32, "size flags"), (TENSOR, "source source_lengths target target_lengths")
    )


class TrainerOptions(Structure):
    _fields_ = _fields(
        (c_uint32, "size"),
        (c_int32, "optimizer"),
        (c_uint64, "seed"),
        (c_float, "learning_rate beta1 beta2 epsilon weight_decay clip_norm label_smoothing"),
        (c_float, "embedding_dropout annotation_dropout readout_dropout average_decay"),
        (c_int32, "estimator"),
    )


class Report(Structure):
    _fields_ = _fields(
        (c_uint32, "size"),
        (c_float, "gradient_norm"),
        (c_int64, "tokens"),
        (c_double, "loss cross_entropy"),
    )
