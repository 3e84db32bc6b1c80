/* Handles that are freed when the test ends. */
#ifndef ATTN_TESTS_HANDLES_H
#define ATTN_TESTS_HANDLES_H

#include "support/tensors.h"

enum {
    GEMM_MODES = 3
};

attn_context *new_context(int32_t gemm_mode, int32_t threads);
attn_tape *new_tape(void);
attn_gradients *new_gradients(const attn_parameters *parameters);
attn_memory *new_memory(attn_context *context, const attn_attention *attention,
                        const attn_tensor *keys, const attn_tensor *values,
                        const attn_tensor *lengths);
attn_state *new_state(const attn_decoder *decoder, const attn_state_args *args);
attn_state *copy_state(const attn_state *state);
attn_trainer *new_trainer(attn_model *model, const attn_trainer_options *options);
attn_trainer *new_optimizer(int32_t count, attn_parameters *const *tables,
                            const attn_trainer_options *options);
attn_model *new_ensemble(int32_t count, attn_model *const *models);
attn_engine *new_engine(const attn_model *model, const attn_engine_options *options);
attn_search *new_search(const attn_search_options *options, int32_t items, int32_t vocabulary);
attn_hypotheses *translate(attn_context *context, const attn_model *model, const attn_batch *batch,
                           const attn_search_options *options);
attn_hypotheses *score_pairs(attn_context *context, const attn_model *model,
                             const attn_batch *batch);
attn_hypothesis hypothesis_of(const attn_hypotheses *hypotheses, int32_t item, int32_t rank);

/* Layers whose parameters, biases included, are drawn at a size that keeps activations near 1. */
attn_linear *new_linear(const attn_linear_options *options);
attn_norm *new_norm(const attn_norm_options *options);
attn_embedding *new_embedding(const attn_embedding_options *options);
attn_cell *new_cell(const attn_cell_options *options);
attn_encoder *new_encoder(const attn_encoder_options *options);
attn_attention *new_attention(const attn_attention_options *options);
attn_decoder *new_decoder(const attn_decoder_options *options, attn_attention *attention);
attn_model *new_model(const attn_model_options *options);

/* Declares an options struct that holds the defaults. */
#define DEFAULTS(handle, name)                                                                     \
    attn_##handle##_options name;                                                                  \
    ASSERT_OK(attn_##handle##_options_init(&(name), sizeof(name)))

attn_tensor *get_parameter(const attn_parameters *parameters, const char *name);

/* Every parameter, as one vector in the order of attn_gradients_view(). */
attn_tensor *all_parameters(const attn_parameters *parameters);

/* A live view of every gradient. */
attn_tensor *all_gradients(attn_gradients *gradients);

#endif
