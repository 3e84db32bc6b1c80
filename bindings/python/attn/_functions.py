"""The result and argument types of every function that libattn exports."""

from ctypes import (
    POINTER,
    c_char_p,
    c_float,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

from . import _structs as c
from ._structs import TENSOR

STATUS = c_int32
HANDLE = CONTEXT = BYTES = c_void_p
NEW = POINTER(c_void_p)  # Receives a handle.
TEXT = c_char_p
SIZE_OUT = POINTER(c_size_t)
ATTENTION_ARGS = POINTER(c.AttentionArgs)
BATCH = POINTER(c.Batch)
REPORT = POINTER(c.Report)
SEARCH_OPTIONS = POINTER(c.SearchOptions)

SIGNATURES: dict[str, tuple[Any, ...]] = {
    # base.h
    "attn_version": (TEXT,),
    "attn_check_version": (STATUS, c_int32, c_int32),
    "attn_status_name": (TEXT, STATUS),
    "attn_last_error": (TEXT,),
    # tensor.h
    "attn_tensor_1d": (TENSOR, TENSOR, c_int32, BYTES, c_int64),
    "attn_tensor_2d": (TENSOR, TENSOR, c_int32, BYTES, c_int64, c_int64),
    "attn_tensor_3d": (TENSOR, TENSOR, c_int32, BYTES, c_int64, c_int64, c_int64),
    "attn_tensor_4d": (TENSOR, TENSOR, c_int32, BYTES, c_int64, c_int64, c_int64, c_int64),
    # context.h
    "attn_context_options_init": (STATUS, POINTER(c.ContextOptions), c_size_t),
    "attn_context_create": (STATUS, POINTER(c.ContextOptions), NEW),
    "attn_context_free": (None, CONTEXT),
    "attn_context_threads": (c_int32, CONTEXT),
    "attn_context_isa": (TEXT, CONTEXT),
    "attn_context_blas": (TEXT, CONTEXT),
    "attn_context_cancel": (None, CONTEXT),
    "attn_context_resume": (None, CONTEXT),
    "attn_gemm": (STATUS, CONTEXT, c_float, TENSOR, TENSOR, c_float, TENSOR),
    # parameters.h
    "attn_parameters_count": (c_int32, HANDLE),
    "attn_parameters_name": (TEXT, HANDLE, c_int32),
    "attn_parameters_describe": (STATUS, HANDLE, TEXT, TENSOR),
    "attn_parameters_get": (STATUS, HANDLE, TEXT, TENSOR),
    "attn_parameters_set": (STATUS, HANDLE, TEXT, TENSOR),
    "attn_parameters_assign": (STATUS, HANDLE, c_int32, POINTER(TEXT), TENSOR, TEXT, c_uint32),
    "attn_parameters_initialize": (STATUS, HANDLE, c_int32, c_uint64),
    # file.h
    "attn_file_open": (STATUS, TEXT, NEW),
    "attn_file_open_memory": (STATUS, BYTES, c_size_t, NEW),
    "attn_file_free": (None, HANDLE),
    "attn_file_count": (c_int32, HANDLE),
    "attn_file_name": (TEXT, HANDLE, c_int32),
    "attn_file_metadata": (BYTES, HANDLE, TEXT, SIZE_OUT),
    "attn_file_describe": (STATUS, HANDLE, TEXT, TENSOR),
    "attn_file_read": (STATUS, HANDLE, TEXT, TENSOR),
    "attn_parameters_load": (STATUS, HANDLE, HANDLE, TEXT, c_uint32),
    "attn_parameters_save": (STATUS, HANDLE, TEXT),
    # tape.h
    "attn_tape_create": (STATUS, NEW),
    "attn_tape_free": (None, HANDLE),
    # gradients.h
    "attn_gradients_create": (STATUS, HANDLE, NEW),
    "attn_gradients_free": (None, HANDLE),
    "attn_gradients_clear": (STATUS, HANDLE),
    "attn_gradients_get": (STATUS, HANDLE, TEXT, TENSOR),
    "attn_gradients_view": (STATUS, HANDLE, TENSOR),
    # attention.h
    "attn_attention_options_init": (STATUS, POINTER(c.AttentionOptions), c_size_t),
    "attn_attention_create": (STATUS, POINTER(c.AttentionOptions), NEW),
    "attn_attention_free": (None, HANDLE),
    "attn_attention_parameters": (HANDLE, HANDLE),
    "attn_attention_forward": (STATUS, CONTEXT, HANDLE, ATTENTION_ARGS),
    "attn_attention_backward": (
        STATUS,
        CONTEXT,
        HANDLE,
        HANDLE,
        ATTENTION_ARGS,
        POINTER(c.AttentionBackwardArgs),
    ),
    # memory.h
    "attn_memory_create": (STATUS, CONTEXT, HANDLE, TENSOR, TENSOR, TENSOR, NEW),
    "attn_memory_free": (None, HANDLE),
    "attn_memory_items": (c_int64, HANDLE),
    "attn_memory_length": (c_int64, HANDLE),
    "attn_memory_append": (STATUS, CONTEXT, HANDLE, TENSOR, TENSOR, TENSOR),
    "attn_memory_reorder": (STATUS, HANDLE, TENSOR),
    # linear.h
    "attn_linear_options_init": (STATUS, POINTER(c.LinearOptions), c_size_t),
    "attn_linear_create": (STATUS, POINTER(c.LinearOptions), NEW),
    "attn_linear_free": (None, HANDLE),
    "attn_linear_parameters": (HANDLE, HANDLE),
    "attn_linear_forward": (STATUS, CONTEXT, HANDLE, TENSOR, TENSOR, HANDLE),
    "attn_linear_backward": (STATUS, CONTEXT, HANDLE, HANDLE, TENSOR, TENSOR, HANDLE),
    # embedding.h
    "attn_embedding_options_init": (STATUS, POINTER(c.EmbeddingOptions), c_size_t),
    "attn_embedding_create": (STATUS, POINTER(c.EmbeddingOptions), NEW),
    "attn_embedding_free": (None, HANDLE),
    "attn_embedding_parameters": (HANDLE, HANDLE),
    "attn_embedding_forward": (STATUS, CONTEXT, HANDLE, TENSOR, TENSOR),
    "attn_embedding_backward": (STATUS, CONTEXT, HANDLE, TENSOR, TENSOR, HANDLE),
    # cell.h
    "attn_cell_options_init": (STATUS, POINTER(c.CellOptions), c_size_t),
    "attn_cell_create": (STATUS, POINTER(c.CellOptions), NEW),
    "attn_cell_free": (None, HANDLE),
    "attn_cell_parameters": (HANDLE, HANDLE),
    "attn_cell_forward": (STATUS, CONTEXT, HANDLE, POINTER(c.RecurrentArgs)),
    "attn_cell_backward": (STATUS, CONTEXT, HANDLE, HANDLE, POINTER(c.RecurrentBackwardArgs)),
    # encoder.h
    "attn_encoder_options_init": (STATUS, POINTER(c.EncoderOptions), c_size_t),
    "attn_encoder_create": (STATUS, POINTER(c.EncoderOptions), NEW),
    "attn_encoder_free": (None, HANDLE),
    "attn_encoder_parameters": (HANDLE, HANDLE),
    "attn_encoder_forward": (STATUS, CONTEXT, HANDLE, POINTER(c.RecurrentArgs)),
    "attn_encoder_backward": (STATUS, CONTEXT, HANDLE, HANDLE, POINTER(c.RecurrentBackwardArgs)),
    # decoder.h
    "attn_decoder_options_init": (STATUS, POINTER(c.DecoderOptions), c_size_t),
    "attn_decoder_create": (STATUS, POINTER(c.DecoderOptions), HANDLE, NEW),
    "attn_decoder_free": (None, HANDLE),
    "attn_decoder_parameters": (HANDLE, HANDLE),
    "attn_decoder_step": (STATUS, CONTEXT, HANDLE, HANDLE, TENSOR, TENSOR),
    "attn_decoder_forward": (STATUS, CONTEXT, HANDLE, POINTER(c.DecoderArgs)),
    "attn_decoder_backward": (STATUS, CONTEXT, HANDLE, HANDLE, POINTER(c.DecoderBackwardArgs)),
    "attn_decoder_search": (STATUS, CONTEXT, HANDLE, HANDLE, SEARCH_OPTIONS, NEW),
    # state.h
    "attn_state_create": (STATUS, HANDLE, POINTER(c.StateArgs), NEW),
    "attn_state_copy": (STATUS, HANDLE, NEW),
    "attn_state_free": (None, HANDLE),
    "attn_state_rows": (c_int64, HANDLE),
    "attn_state_get": (STATUS, HANDLE, c_int32, TENSOR),
    "attn_state_set": (STATUS, HANDLE, c_int32, TENSOR),
    "attn_state_reorder": (STATUS, HANDLE, TENSOR),
    # search.h
    "attn_search_options_init": (STATUS, SEARCH_OPTIONS, c_size_t),
    "attn_search_create": (STATUS, SEARCH_OPTIONS, c_int32, c_int32, NEW),
    "attn_search_free": (None, HANDLE),
    "attn_search_rows": (c_int32, HANDLE),
    "attn_search_tokens": (c_void_p, HANDLE),
    "attn_search_parents": (c_void_p, HANDLE),
    "attn_search_items": (c_void_p, HANDLE),
    "attn_search_advance": (STATUS, CONTEXT, HANDLE, POINTER(c.SearchArgs)),
    "attn_search_finish": (STATUS, HANDLE, NEW),
    # hypotheses.h
    "attn_hypotheses_free": (None, HANDLE),
    "attn_hypotheses_items": (c_int32, HANDLE),
    "attn_hypotheses_count": (c_int32, HANDLE, c_int32),
    "attn_hypotheses_get": (STATUS, HANDLE, c_int32, c_int32, POINTER(c.Hypothesis)),
    # model.h
    "attn_model_options_init": (STATUS, POINTER(c.ModelOptions), c_size_t),
    "attn_model_create": (STATUS, POINTER(c.ModelOptions), NEW),
    "attn_model_load": (STATUS, TEXT, NEW),
    "attn_model_load_memory": (STATUS, BYTES, c_size_t, NEW),
    "attn_model_save": (STATUS, HANDLE, TEXT),
    "attn_model_free": (None, HANDLE),
    "attn_model_get_options": (STATUS, HANDLE, POINTER(c.ModelOptions)),
    "attn_model_parameters": (HANDLE, HANDLE),
    "attn_model_set_asset": (STATUS, HANDLE, TEXT, BYTES, c_size_t),
    "attn_model_asset": (BYTES, HANDLE, TEXT, SIZE_OUT),
    "attn_model_asset_name": (TEXT, HANDLE, c_int32),
    "attn_model_translate": (STATUS, CONTEXT, HANDLE, BATCH, SEARCH_OPTIONS, NEW),
    "attn_model_score": (STATUS, CONTEXT, HANDLE, BATCH, NEW),
    # trainer.h
    "attn_trainer_options_init": (STATUS, POINTER(c.TrainerOptions), c_size_t),
    "attn_trainer_create": (STATUS, HANDLE, POINTER(c.TrainerOptions), NEW),
    "attn_trainer_free": (None, HANDLE),
    "attn_trainer_get_options": (STATUS, HANDLE, POINTER(c.TrainerOptions)),
    "attn_trainer_set_learning_rate": (STATUS, HANDLE, c_float),
    "attn_trainer_set_seed": (STATUS, HANDLE, c_uint64),
    "attn_trainer_updates": (c_int64, HANDLE),
    "attn_trainer_step": (STATUS, CONTEXT, HANDLE, BATCH, REPORT),
    "attn_trainer_backward": (STATUS, CONTEXT, HANDLE, BATCH, REPORT),
    "attn_trainer_gradients": (HANDLE, HANDLE),
    "attn_trainer_update": (STATUS, CONTEXT, HANDLE, c_int64, REPORT),
    "attn_trainer_average": (STATUS, HANDLE, NEW),
    "attn_trainer_save": (STATUS, HANDLE, TEXT, BYTES, c_size_t),
    "attn_trainer_load": (STATUS, TEXT, NEW, NEW),
    "attn_trainer_position": (BYTES, HANDLE, SIZE_OUT),
}
