"""The structs and constants of the headers, under the same names less their prefix.

Written by scripts/declarations.py from the headers. Do not edit.
"""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_float,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import ClassVar

VERSION_MAJOR = 1
VERSION_MINOR = 2
VERSION_PATCH = 0
MAX_THREADS = 256
MAX_BEAM = 4096
UNSET = -1073741824
SPEECH_RATE = 16000
SPEECH_LATER = -2
MAX_RANK = 4

# The names of an enum's values from 0, or of a set's bits from the lowest.
SCORE = ("scaled", "dot", "additive", "general", "location", "none")
MODE = ("soft", "hard", "sample")
CAUSAL = ("none", "top_left", "bottom_right")
PROJECTION = ("query", "key", "value", "output")
ATTENTION_FLAGS = ("no_sum",)
STATUS_CODE = (
    "ok",
    "invalid_argument",
    "unsupported",
    "out_of_memory",
    "io_error",
    "bad_file",
    "stale",
    "cancelled",
    "not_finite",
    "queue_full",
)
CELL_KIND = ("rnn", "rnn_relu", "gru", "gru_reset_before", "lstm")
CELL_FLAGS = ("no_bias",)
GEMM_MODE = ("auto", "blas", "deterministic")
WIRING = ("bahdanau", "luong", "conditional")
READOUT_INPUTS = ("state", "input", "context")
DECODER_FLAGS = ("context_first", "one_hot", "tie_output", "no_input_feeding", "combine_bias")
ENCODER_FLAGS = ("no_bias", "bidirectional")
REQUEST_FLAGS = ("follow_up", "same_source")
OPTIMIZER = ("adam", "adadelta", "sgd")
HYPOTHESIS_FLAGS = ("cut_off", "looped")
ACTIVATION = ("none", "tanh", "relu", "maxout", "gelu", "gelu_tanh", "silu")
LINEAR_FLAGS = ("no_bias", "gated")
ARCHITECTURE = ("recurrent", "transformer", "ensemble")
POSITIONS = ("sinusoidal", "learned", "relative", "relative_by_layer", "fairseq")
FIRST_STATE = ("bridge", "last", "zero", "mean")
FIXED_CONTEXT = ("both", "forward", "none")
MODEL_FLAGS = (
    "unidirectional",
    "tie_output",
    "tie_source",
    "post_norm",
    "rms_norm",
    "embedding_norm",
    "gated",
    "no_bias",
    "scale_embedding",
    "scale_output",
    "no_output_bias",
)
NORM_FLAGS = ("no_bias", "rms")
INITIALIZATION = ("uniform", "paper")
PRECISION = ("float32", "bfloat16", "int8")
ASSIGN_FLAGS = ("missing", "extra")
LENGTH_PENALTY = ("none", "average", "gnmt")
STOPPING = ("beam_ended", "exact", "beam_settled")
SEARCH_FLAGS = (
    "sample",
    "keep_weights",
    "sample_unset",
    "break_loops",
    "skip_unsupported",
    "times",
)
SEARCH_ARGS_FLAGS = ("are_logits",)
SPEECH_FLAGS = ("translate", "words")
STATE_PART = ("hidden", "cell", "context", "weights", "weight_sum", "combined")
TYPE = ("", "float32", "int32", "int64", "bool", "float16", "bfloat16", "float64", "uint8")
TEXT_SIDE = ("source", "target")
TEXT_RULE = ("auto", "off", "on")
TEXT_FLAGS = ("weights", "links", "skip_long", "generate", "truncate", "keep_loops", "plain")
TEXT_RESULT_FLAGS = (
    "cut_off",
    "too_long",
    "split",
    "unsplit",
    "lowered",
    "truncated",
    "looped",
    "unknown",
)
ESTIMATOR = ("straight_through", "reinforce")


class Struct(Structure):
    #: Each field that holds an enum, and the names of its values.
    enums: ClassVar[tuple[tuple[str, tuple[str, ...]], ...]] = ()


class AttentionOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("score", c_int32),
        ("mode", c_int32),
        ("projections", c_uint32),
        ("biases", c_uint32),
        ("query_dim", c_int32),
        ("key_dim", c_int32),
        ("value_dim", c_int32),
        ("hidden_dim", c_int32),
        ("output_dim", c_int32),
        ("heads", c_int32),
        ("key_heads", c_int32),
        ("location_filters", c_int32),
        ("location_window", c_int32),
        ("scale", c_float),
        ("precision", c_int32),
    )
    enums = (("score", SCORE), ("mode", MODE), ("precision", PRECISION))


class Tensor(Struct):
    _fields_ = (
        ("type", c_int32),
        ("rank", c_int32),
        ("shape", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
        ("data", c_void_p),
    )
    enums = (("type", TYPE),)


class AttentionArgs(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("causal", c_int32),
        ("seed", c_uint64),
        ("queries", POINTER(Tensor)),
        ("keys", POINTER(Tensor)),
        ("values", POINTER(Tensor)),
        ("memory", c_void_p),
        ("items", POINTER(Tensor)),
        ("key_lengths", POINTER(Tensor)),
        ("mask", POINTER(Tensor)),
        ("streams", POINTER(Tensor)),
        ("history", POINTER(Tensor)),
        ("output", POINTER(Tensor)),
        ("weights", POINTER(Tensor)),
        ("tape", c_void_p),
    )
    enums = (("causal", CAUSAL),)


class AttentionBackwardArgs(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("output_gradient", POINTER(Tensor)),
        ("weights_gradient", POINTER(Tensor)),
        ("queries_gradient", POINTER(Tensor)),
        ("keys_gradient", POINTER(Tensor)),
        ("values_gradient", POINTER(Tensor)),
        ("history_gradient", POINTER(Tensor)),
        ("gradients", c_void_p),
    )


class CellOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("kind", c_int32),
        ("input_dim", c_int32),
        ("hidden_dim", c_int32),
        ("layers", c_int32),
    )
    enums = (("kind", CELL_KIND),)


class RecurrentArgs(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("input", POINTER(Tensor)),
        ("lengths", POINTER(Tensor)),
        ("hidden", POINTER(Tensor)),
        ("cell", POINTER(Tensor)),
        ("output", POINTER(Tensor)),
        ("next_hidden", POINTER(Tensor)),
        ("next_cell", POINTER(Tensor)),
        ("tape", c_void_p),
    )


class RecurrentBackwardArgs(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("output_gradient", POINTER(Tensor)),
        ("next_hidden_gradient", POINTER(Tensor)),
        ("next_cell_gradient", POINTER(Tensor)),
        ("input_gradient", POINTER(Tensor)),
        ("hidden_gradient", POINTER(Tensor)),
        ("cell_gradient", POINTER(Tensor)),
        ("gradients", c_void_p),
    )


class ContextOptions(Struct):
    _fields_ = (("size", c_uint32), ("threads", c_int32), ("gemm_mode", c_int32))
    enums = (("gemm_mode", GEMM_MODE),)


class DecoderOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("wiring", c_int32),
        ("cell", c_int32),
        ("layers", c_int32),
        ("vocabulary", c_int32),
        ("input_dim", c_int32),
        ("hidden_dim", c_int32),
        ("context_dim", c_int32),
        ("output_dim", c_int32),
        ("readout_inputs", c_uint32),
        ("readout_dim", c_int32),
        ("readout_activation", c_int32),
    )
    enums = (("wiring", WIRING), ("cell", CELL_KIND), ("readout_activation", ACTIVATION))


class DecoderArgs(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("state", c_void_p),
        ("inputs", POINTER(Tensor)),
        ("lengths", POINTER(Tensor)),
        ("logits", POINTER(Tensor)),
        ("weights", POINTER(Tensor)),
        ("tape", c_void_p),
    )


class DecoderBackwardArgs(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("logits_gradient", POINTER(Tensor)),
        ("inputs_gradient", POINTER(Tensor)),
        ("hidden_gradient", POINTER(Tensor)),
        ("cell_gradient", POINTER(Tensor)),
        ("keys_gradient", POINTER(Tensor)),
        ("values_gradient", POINTER(Tensor)),
        ("context_gradient", POINTER(Tensor)),
        ("gradients", c_void_p),
    )


class EmbeddingOptions(Struct):
    _fields_ = (("size", c_uint32), ("vocabulary", c_int32), ("dim", c_int32))


class EncoderOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("cell", c_int32),
        ("input_dim", c_int32),
        ("hidden_dim", c_int32),
        ("layers", c_int32),
    )
    enums = (("cell", CELL_KIND),)


class EngineOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("max_rows", c_int32),
        ("max_requests", c_int32),
        ("max_megabytes", c_int32),
    )


class SearchOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("seed", c_uint64),
        ("beam", c_int32),
        ("n_best", c_int32),
        ("start_id", c_int32),
        ("end_id", c_int32),
        ("min_length", c_int32),
        ("max_length", c_int32),
        ("max_length_ratio", c_float),
        ("length_penalty", c_int32),
        ("length_alpha", c_float),
        ("stopping", c_int32),
        ("coverage_penalty", c_float),
        ("no_repeat_ngram", c_int32),
        ("temperature", c_float),
        ("top_k", c_int32),
        ("top_p", c_float),
        ("attachment_dim", c_int32),
        ("banned", POINTER(Tensor)),
        ("prefixes", POINTER(Tensor)),
        ("streams", POINTER(Tensor)),
        ("source_lengths", POINTER(Tensor)),
        ("progress", CFUNCTYPE(c_int32, c_void_p, c_int32, c_void_p, c_int32)),
        ("user", c_void_p),
        ("banned_phrases", POINTER(Tensor)),
        ("prompts", POINTER(Tensor)),
        ("repeatable", POINTER(Tensor)),
        ("end_ids", POINTER(Tensor)),
        ("repetition_penalty", c_double),
    )
    enums = (("length_penalty", LENGTH_PENALTY), ("stopping", STOPPING))


class Request(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("timeout", c_double),
        ("source", POINTER(Tensor)),
        ("search", POINTER(SearchOptions)),
        ("done", CFUNCTYPE(None, c_void_p, c_int32, c_void_p)),
        ("user", c_void_p),
    )


class Hypothesis(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("length", c_int32),
        ("source_length", c_int32),
        ("attachment_dim", c_int32),
        ("rank", c_int32),
        ("score", c_float),
        ("log_probability", c_float),
        ("tokens", c_void_p),
        ("token_scores", c_void_p),
        ("weights", c_void_p),
        ("attachments", c_void_p),
    )


class LinearOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("input_dim", c_int32),
        ("output_dim", c_int32),
        ("activation", c_int32),
    )
    enums = (("activation", ACTIVATION),)


class ModelOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("source_vocabulary", c_int32),
        ("target_vocabulary", c_int32),
        ("start_id", c_int32),
        ("end_id", c_int32),
        ("embedding_dim", c_int32),
        ("encoder_dim", c_int32),
        ("decoder_dim", c_int32),
        ("encoder_layers", c_int32),
        ("decoder_layers", c_int32),
        ("cell", c_int32),
        ("wiring", c_int32),
        ("score", c_int32),
        ("mode", c_int32),
        ("attention_dim", c_int32),
        ("heads", c_int32),
        ("readout_dim", c_int32),
        ("readout_activation", c_int32),
        ("first_state", c_int32),
        ("fixed_context", c_int32),
        ("architecture", c_int32),
        ("feed_forward_dim", c_int32),
        ("activation", c_int32),
        ("decoder_heads", c_int32),
        ("decoder_feed_forward_dim", c_int32),
        ("positions", c_int32),
        ("max_positions", c_int32),
        ("position_buckets", c_int32),
        ("position_distance", c_int32),
        ("norm_epsilon", c_float),
        ("mel_bins", c_int32),
    )
    enums = (
        ("cell", CELL_KIND),
        ("wiring", WIRING),
        ("score", SCORE),
        ("mode", MODE),
        ("readout_activation", ACTIVATION),
        ("first_state", FIRST_STATE),
        ("fixed_context", FIXED_CONTEXT),
        ("architecture", ARCHITECTURE),
        ("activation", ACTIVATION),
        ("positions", POSITIONS),
    )


class Batch(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("source", POINTER(Tensor)),
        ("source_lengths", POINTER(Tensor)),
        ("target", POINTER(Tensor)),
        ("target_lengths", POINTER(Tensor)),
        ("starts", POINTER(Tensor)),
    )


class LoadArgs(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("precision", c_void_p),
        ("adapter", c_char_p),
    )


class NormOptions(Struct):
    _fields_ = (("size", c_uint32), ("flags", c_uint32), ("dim", c_int32), ("epsilon", c_float))


class SearchArgs(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("scores", POINTER(Tensor)),
        ("weights", POINTER(Tensor)),
        ("attachments", POINTER(Tensor)),
    )


class Segment(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("word_count", c_int32),
        ("start", c_double),
        ("end", c_double),
        ("text", c_void_p),
        ("text_size", c_size_t),
        ("separator", c_char_p),
        ("language", c_char_p),
        ("words", c_void_p),
        ("word_times", c_void_p),
    )


class SpeechRequest(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("beam", c_int32),
        ("timeout", c_float),
        ("samples", c_void_p),
        ("count", c_size_t),
        ("read", CFUNCTYPE(c_int32, c_void_p, POINTER(c_float), c_int32)),
        ("language", c_char_p),
        ("prompt", c_char_p),
        ("segment", CFUNCTYPE(c_int32, c_void_p, POINTER(Segment))),
        ("done", CFUNCTYPE(None, c_void_p, c_int32)),
        ("user", c_void_p),
    )


class StateArgs(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("rows", c_int32),
        ("seed", c_uint64),
        ("memory", c_void_p),
        ("items", POINTER(Tensor)),
        ("streams", POINTER(Tensor)),
        ("hidden", POINTER(Tensor)),
    )


class TextOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("split", c_int32),
        ("lower", c_int32),
        ("carry", c_int32),
        ("batch", c_int32),
        ("max_tokens", c_int32),
        ("timeout", c_float),
        ("search", POINTER(SearchOptions)),
        ("source_prefix", c_char_p),
        ("stream", CFUNCTYPE(c_int32, c_void_p, c_int32, c_void_p, c_size_t)),
        ("user", c_void_p),
        ("source_language", c_char_p),
        ("target_language", c_char_p),
        ("banned_phrases", POINTER(c_char_p)),
    )
    enums = (("split", TEXT_RULE), ("lower", TEXT_RULE), ("carry", TEXT_RULE))


class Texts(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("count", c_int32),
        ("sources", POINTER(c_char_p)),
        ("targets", POINTER(c_char_p)),
        ("source_sizes", POINTER(c_size_t)),
        ("target_sizes", POINTER(c_size_t)),
    )


class TextRequest(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("source", c_void_p),
        ("source_size", c_size_t),
        ("target", c_void_p),
        ("target_size", c_size_t),
        ("options", POINTER(TextOptions)),
        ("done", CFUNCTYPE(None, c_void_p, c_int32, c_void_p)),
        ("user", c_void_p),
    )


class TextResult(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("flags", c_uint32),
        ("score", c_float),
        ("log_probability", c_float),
        ("length", c_int32),
        ("source_length", c_int32),
        ("word_count", c_int32),
        ("source_word_count", c_int32),
        ("link_count", c_int32),
        ("carried_count", c_int32),
        ("respelt_count", c_int32),
        ("lost_count", c_int32),
        ("text_size", c_size_t),
        ("text", c_void_p),
        ("tokens", c_void_p),
        ("token_scores", c_void_p),
        ("spans", c_void_p),
        ("source_tokens", c_void_p),
        ("source_spans", c_void_p),
        ("weights", c_void_p),
        ("words", c_void_p),
        ("source_words", c_void_p),
        ("links", c_void_p),
        ("link_weights", c_void_p),
        ("carried", c_void_p),
        ("respelt", c_void_p),
        ("lost", c_void_p),
    )


class TrainerOptions(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("optimizer", c_int32),
        ("seed", c_uint64),
        ("learning_rate", c_float),
        ("beta1", c_float),
        ("beta2", c_float),
        ("epsilon", c_float),
        ("weight_decay", c_float),
        ("clip_norm", c_float),
        ("label_smoothing", c_float),
        ("embedding_dropout", c_float),
        ("annotation_dropout", c_float),
        ("readout_dropout", c_float),
        ("average_decay", c_float),
        ("estimator", c_int32),
        ("residual_dropout", c_float),
        ("activation_dropout", c_float),
    )
    enums = (("optimizer", OPTIMIZER), ("estimator", ESTIMATOR))


class Report(Struct):
    _fields_ = (
        ("size", c_uint32),
        ("gradient_norm", c_float),
        ("tokens", c_int64),
        ("loss", c_double),
        ("cross_entropy", c_double),
    )
